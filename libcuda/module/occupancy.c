/* The cuOccupancy* calls: how many blocks, or clusters of them, the GPU holds at once. */
#include "libcuda/api.h"
#include "libcuda/module/module.h"

#include <string.h>

enum { MAX_CLUSTERED_BLOCKS_PER_SM = 8 };

static const struct kmd_generation *generation_of(const struct module_function *function)
{
    return function->device->gpu->generation;
}

/* An SM gives shared memory the smallest of its configurations that meets the preference and holds one block. */
static unsigned blocks_within_carveout(const struct module_function *function, size_t block_bytes)
{
    enum { WHOLE = 100 };
    static const int percent_for[] = {[CU_FUNC_CACHE_PREFER_NONE] = WHOLE,
                                      [CU_FUNC_CACHE_PREFER_SHARED] = WHOLE,
                                      [CU_FUNC_CACHE_PREFER_L1] = 0,
                                      [CU_FUNC_CACHE_PREFER_EQUAL] = WHOLE / 2};
    const struct kmd_generation *generation = generation_of(function);
    int percent = function->function.carveout_percent;
    if (percent == KMD_NO_CARVEOUT)
        percent = percent_for[function->function.cache_config ?: function->function.context->cache_config];

    const unsigned *config = generation->shared_configs_kib, *largest = config + generation->shared_config_count - 1;
    while (config < largest && *config * KIB < MAX(*largest * KIB * percent / WHOLE, block_bytes))
        config++;
    return *config * KIB / block_bytes;
}

static size_t shared_bytes_of_block(const struct module_function *function, size_t dynamic_bytes)
{
    const struct kmd_generation *generation = generation_of(function);
    return align_up(function->source->shared_bytes + generation->reserved_shared_bytes + dynamic_bytes,
                    generation->shared_unit_bytes);
}

/* Launch bounds do not count here, as on NVIDIA's driver. */
static unsigned resident_blocks(const struct module_function *function, unsigned threads, size_t dynamic_bytes)
{
    if (threads > generation_of(function)->max_block_threads ||
        dynamic_bytes > function->function.max_dynamic_shared_bytes)
        return 0;
    unsigned blocks = kmd_resident_blocks(generation_of(function), &function->function.kernel, threads, dynamic_bytes);
    return MIN(blocks, blocks_within_carveout(function, shared_bytes_of_block(function, dynamic_bytes)));
}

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

/* Of the block sizes that keep the most threads resident, this gives the largest. */
CUresult api_cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction handle,
                                                       CUoccupancyB2DSize bytes_for_block, size_t dynamic_bytes,
                                                       int limit, unsigned flags)
{
    struct module_function *function;
    if (!grid || !block || limit < 0 || flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    unsigned warp = KMD_WARP_THREADS, most = function_max_threads(function);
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
    *grid = best_blocks * function->device->gpu->sm_count;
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
    const struct kmd_generation *generation = generation_of(function);
    size_t whole = generation->shared_configs_kib[generation->shared_config_count - 1] * KIB;
    size_t share = align_down(whole / blocks, generation->shared_unit_bytes);
    if (resident_blocks(function, threads, 0) < (unsigned)blocks)
        return fail(CUDA_ERROR_INVALID_VALUE, "an SM cannot hold %d blocks of `%s`", blocks, function->function.name);
    /* NVIDIA's driver leaves each block's reserved bytes out of this sum, and programs are tuned to its answer. */
    *bytes = MIN(share - function->source->shared_bytes, function->function.max_dynamic_shared_bytes);
    return CUDA_SUCCESS;
}

/* The blocks of a cluster run in one GPC. */
static unsigned resident_clusters(const struct module_function *function, const CUlaunchConfig *config, uint64_t size)
{
    const struct kmd_gpu *gpu = function->device->gpu;
    uint64_t threads = (uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ;
    unsigned blocks = resident_blocks(function, MIN(MAX(threads, 1), UINT32_MAX), config->sharedMemBytes);
    blocks = MIN(blocks, MAX_CLUSTERED_BLOCKS_PER_SM);
    unsigned clusters = 0;
    for (unsigned gpc = 0; gpc < gpu->gpc_count; gpc++)
        clusters += gpu->gpc_sm_counts[gpc] < size ? 0 : gpu->gpc_sm_counts[gpc] * blocks / size;
    return clusters;
}

static unsigned largest_cluster(const struct module_function *function)
{
    const struct kmd_generation *generation = generation_of(function);
    unsigned blocks =
        function->function.non_portable_clusters ? generation->max_cluster_blocks : generation->portable_cluster_blocks;
    return MIN(blocks, function->function.max_cluster_blocks ?: blocks);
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
    uint64_t blocks = required_cluster(function) ?: largest_cluster(function);
    while (blocks && !resident_clusters(function, config, blocks))
        blocks = required_cluster(function) ? 0 : blocks - 1;
    *size = blocks;
    return CUDA_SUCCESS;
}

CUresult api_cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle, const CUlaunchConfig *config)
{
    struct module_function *function;
    if (!clusters || !config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    if (!config->gridDimX || !config->gridDimY || !config->gridDimZ)
        return CUDA_ERROR_INVALID_VALUE;
    uint32_t shape[3];
    memcpy(shape, function->function.required_cluster, sizeof shape);
    for (const CUlaunchAttribute *attribute = config->attrs; attribute < config->attrs + config->numAttrs; attribute++)
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(shape, &attribute->value.clusterDim, sizeof shape);
    uint64_t required = required_cluster(function), size = (uint64_t)shape[0] * shape[1] * shape[2];
    if (!size) {
        *clusters = 0;
        return CUDA_SUCCESS;
    }
    /* cuBLAS tries every size at start-up. */
    if (size > largest_cluster(function) || (required && size != required) || config->gridDimX % shape[0] ||
        config->gridDimY % shape[1] || config->gridDimZ % shape[2])
        return expected_refusal(CUDA_ERROR_INVALID_CLUSTER_SIZE);
    *clusters = resident_clusters(function, config, size);
    return CUDA_SUCCESS;
}
