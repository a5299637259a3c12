/* The cuOccupancy* calls: how many blocks, or clusters of them, the GPU holds at once. */
#include "libcuda/launch/occupancy.h"
#include "libcuda/api.h"
#include "libcuda/launch/limits.h"
#include "libcuda/stream/stream.h"
#include "loader/variables.h"

#include <string.h>

CUresult api_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle, int threads,
                                                                  size_t dynamic_bytes, unsigned flags)
{
    struct module_function *function;
    if (!blocks || threads <= 0 || flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    *blocks = resident_blocks(function, threads, dynamic_bytes);
    return CUDA_SUCCESS;
}

CUresult api_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                         size_t dynamic_bytes)
{
    return api_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, dynamic_bytes, 0);
}

/* The stream is only a hint to these calls, so a wrong one is no error. */
static const struct kmd_partition *partition_in(CUstream handle)
{
    struct stream *stream;
    if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return partition_of(green_meant_by(NULL));
    return stream_from_handle(handle, &stream) ? NULL : stream->partition;
}

/* Of the block sizes that keep the most threads resident, this gives the largest. */
CUresult api_cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction handle,
                                                       CUoccupancyB2DSize bytes_for_block, size_t dynamic_bytes,
                                                       int limit, unsigned flags)
{
    struct module_function *function;
    if (!grid || !block || limit < 0 || flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    unsigned warp = TARGET_WARP_THREADS, most = function_max_threads(function);
    most = limit ? MIN(most, (unsigned)limit) : most;

    unsigned best_threads = 0, best_blocks = 0;
    for (unsigned whole_warps = align_up(most, warp); whole_warps; whole_warps -= warp) {
        unsigned threads = MIN(whole_warps, most);
        unsigned blocks =
            resident_blocks(function, threads, bytes_for_block ? bytes_for_block(threads) : dynamic_bytes);
        if (blocks * threads > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = threads;
        }
    }
    *grid = best_blocks * kmd_sm_count(function->device->gpu, partition_in(NULL));
    *block = best_threads;
    return CUDA_SUCCESS;
}

CUresult api_cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction handle,
                                              CUoccupancyB2DSize bytes_for_block, size_t dynamic_bytes, int limit)
{
    return api_cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, handle, bytes_for_block, dynamic_bytes, limit, 0);
}

CUresult api_cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction handle, int blocks, int threads)
{
    struct module_function *function;
    if (!bytes || blocks <= 0 || threads <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    const struct target_limits *limits = &function->device->gpu->target->limits;
    size_t whole = limits->shared_configs_kib[limits->shared_config_count - 1] * KIB;
    size_t share = align_down(whole / blocks, limits->shared_unit_bytes);
    if (resident_blocks(function, threads, 0) < (unsigned)blocks)
        return fail(CUDA_ERROR_INVALID_VALUE, "an SM cannot hold %d blocks of `%s`", blocks, function->function.name);
    /* NVIDIA's driver leaves each block's reserved bytes out of this sum, and programs are tuned to its answer. */
    *bytes = MIN(share - function->source->shared_bytes,
                 dynamic_shared_limit(&function->function, (struct launch_modes){0}));
    return CUDA_SUCCESS;
}

static uint64_t required_cluster(const struct module_function *function)
{
    const uint32_t *size = function->function.required_cluster;
    return (uint64_t)size[0] * size[1] * size[2];
}

CUresult api_cuOccupancyMaxPotentialClusterSize(int *size, CUfunction handle, const CUlaunchConfig *config)
{
    struct module_function *function;
    if (!size || !config)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    uint64_t blocks = required_cluster(function) ?: cluster_limit(&function->function, modes_of_launch(config));
    while (blocks && !resident_clusters(function, partition_in(config->hStream), config, blocks))
        blocks = required_cluster(function) ? 0 : blocks - 1;
    *size = blocks;
    return CUDA_SUCCESS;
}

/* `shape` comes with the size that holds if the launch names none. */
static CUresult read_cluster(const CUlaunchConfig *config, uint32_t shape[3], unsigned limit, uint64_t *size)
{
    if (!config->gridDimX || !config->gridDimY || !config->gridDimZ)
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t required = (uint64_t)shape[0] * shape[1] * shape[2];
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(shape, &config->attrs[i].value.clusterDim, sizeof config->attrs[i].value.clusterDim);
    *size = (uint64_t)shape[0] * shape[1] * shape[2];
    /* cuBLAS tries every size at start-up. */
    if (*size && (*size > limit || (required && *size != required) || config->gridDimX % shape[0] ||
                  config->gridDimY % shape[1] || config->gridDimZ % shape[2]))
        return expected_refusal(CUDA_ERROR_INVALID_CLUSTER_SIZE);
    return CUDA_SUCCESS;
}

/* No manual has this form. From driver 13.4 on, cuBLAS asks so where it used to ask about a kernel that fills an SM's
 * shared memory and may have clusters of any size, and it uses the answer alike. */
static CUresult count_clusters_of_whole_sms(int *clusters, const CUlaunchConfig *config)
{
    struct stream *stream;
    uint64_t size;
    TRY(stream_from_handle(config->hStream, &stream));
    const struct kmd_gpu *gpu = stream->context->device->gpu;
    TRY(read_cluster(config, (uint32_t[3]){0}, gpu->target->limits.max_cluster_blocks, &size));
    *clusters = size ? kmd_resident_clusters(gpu, stream->partition, 1, size) : 0;
    return CUDA_SUCCESS;
}

CUresult api_cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle, const CUlaunchConfig *config)
{
    struct module_function *function;
    uint32_t shape[3];
    uint64_t size;
    if (!clusters || !config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;
    if (!handle && driver_offers(CUDA_13_4))
        return count_clusters_of_whole_sms(clusters, config);
    TRY(function_from_handle(handle, &function));
    memcpy(shape, function->function.required_cluster, sizeof shape);
    /* With non-portable clusters NVIDIA's driver answers for any size, even one that cannot be launched. cuBLAS asks up
     * to 32, and if one is refused it forgets all the answers and chooses slower kernels. */
    const struct target_limits *limits = &function->device->gpu->target->limits;
    unsigned limit = cluster_limit(&function->function, modes_of_launch(config));
    bool is_unbounded = limit > limits->portable_cluster_blocks && !function->function.max_cluster_blocks;
    TRY(read_cluster(config, shape, is_unbounded ? UINT32_MAX : limit, &size));
    *clusters = size ? resident_clusters(function, partition_in(config->hStream), config, size) : 0;
    return CUDA_SUCCESS;
}
