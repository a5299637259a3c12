#include "libcuda/launch/check.h"

#include "libcuda/launch/limits.h"
#include "libcuda/launch/references.h"
#include "loader/variables.h"

#include <string.h>

enum { AXES = 3, PREFER_L1_PERCENT = 0, PREFER_EQUAL_PERCENT = 50, PREFER_SHARED_PERCENT = 100 };

#define SHAPE "%ux%ux%u"
#define SHAPE_OF(sizes) (sizes)[0], (sizes)[1], (sizes)[2]

static uint64_t volume(const uint32_t sizes[AXES])
{
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

static bool fits(const uint32_t sizes[AXES], const unsigned limits[AXES])
{
    return sizes[0] - 1 < limits[0] && sizes[1] - 1 < limits[1] && sizes[2] - 1 < limits[2];
}

static int carveout_of(const struct function *function)
{
    static const int percents[] = {
        [CU_FUNC_CACHE_PREFER_NONE] = KMD_NO_CARVEOUT,
        [CU_FUNC_CACHE_PREFER_SHARED] = PREFER_SHARED_PERCENT,
        [CU_FUNC_CACHE_PREFER_L1] = PREFER_L1_PERCENT,
        [CU_FUNC_CACHE_PREFER_EQUAL] = PREFER_EQUAL_PERCENT,
    };
    if (function->carveout_percent != KMD_NO_CARVEOUT)
        return function->carveout_percent;
    return percents[function->cache_config ? function->cache_config : function->context->cache_config];
}

static CUresult refuse_attribute(const CUlaunchAttribute *attribute)
{
    return fail(CUDA_ERROR_INVALID_VALUE, "%d is no attribute of a launch", attribute->id);
}

/* For an attribute whose value is an enumerator from 0 to `last`. */
static CUresult check_choice(const CUlaunchAttribute *attribute, unsigned since, unsigned last)
{
    unsigned choice;
    memcpy(&choice, &attribute->value, sizeof choice);
    if (!driver_offers(since))
        return refuse_attribute(attribute);
    if (choice > last)
        return fail(CUDA_ERROR_INVALID_VALUE, "launch attribute %d goes from 0 to %u, not %u", attribute->id, last,
                    choice);
    return CUDA_SUCCESS;
}

/* Those that fire an event early or place data are hints, and running in plain stream order obeys them. */
static CUresult apply_attribute(const CUlaunchAttribute *attribute, struct kmd_grid *grid)
{
    const CUlaunchAttributeValue *value = &attribute->value;
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: grid->cooperative = value->cooperative; break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: memcpy(grid->cluster, &value->clusterDim, sizeof grid->cluster); break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        grid->starts_early = value->programmaticStreamSerializationAllowed;
        break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY: grid->priority = -clamp_priority(value->priority); break;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        if ((int)value->sharedMemCarveout < KMD_NO_CARVEOUT || (int)value->sharedMemCarveout > PREFER_SHARED_PERCENT)
            return fail(CUDA_ERROR_INVALID_VALUE, "a carveout is a percentage");
        grid->carveout_percent = value->sharedMemCarveout;
        break;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
        if (value->deviceUpdatableKernelNode.deviceUpdatable)
            return fail(CUDA_ERROR_NOT_SUPPORTED, "a kernel cannot update the nodes of a graph");
        break;
    case CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE:
        return check_choice(attribute, CUDA_13_2, CU_LAUNCH_PORTABLE_CLUSTER_MODE_ALLOW_NON_PORTABLE);
    case CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE:
        return check_choice(attribute, CUDA_13_2, CU_SHARED_MEMORY_MODE_PREFER_OVERSIZED_SHARED_MEMORY);
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        return check_choice(attribute, 0, CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN: return check_choice(attribute, 0, CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE);
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING: return check_choice(attribute, 0, true);
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT: break;
    default: return refuse_attribute(attribute);
    }
    return CUDA_SUCCESS;
}

static CUresult count_blocks(const struct target_limits *limits, struct kmd_grid *grid)
{
    for (unsigned axis = 0; axis < AXES; axis++)
        if (grid->grid[axis] > limits->max_grid[axis] / grid->cluster[axis])
            return fail(CUDA_ERROR_INVALID_VALUE, SHAPE " clusters of " SHAPE " blocks are too large a grid",
                        SHAPE_OF(grid->grid), SHAPE_OF(grid->cluster));
    for (unsigned axis = 0; axis < AXES; axis++)
        grid->grid[axis] *= grid->cluster[axis];
    return CUDA_SUCCESS;
}

static CUresult check_clusters(const struct target_limits *limits, const struct function *function,
                               struct launch_modes modes, struct kmd_grid *grid)
{
    const uint32_t *required = function->required_cluster;
    bool given = grid->cluster[0] || grid->cluster[1] || grid->cluster[2];
    if (required[0] && given && memcmp(grid->cluster, required, sizeof grid->cluster) != 0)
        return fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "%s needs clusters of " SHAPE, function->name, SHAPE_OF(required));
    if (required[0])
        memcpy(grid->cluster, required, sizeof grid->cluster);
    else if (!given)
        return function->cluster_must_be_set
                   ? fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "%s needs a cluster size", function->name)
                   : CUDA_SUCCESS;

    if (!limits->max_cluster_blocks) { /* a cluster of one block is as good as none */
        bool is_lone = volume(grid->cluster) == 1;
        memset(grid->cluster, 0, sizeof grid->cluster);
        return is_lone ? CUDA_SUCCESS : fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "GPUs before sm_90 have no clusters");
    }
    unsigned limit = cluster_limit(function, modes);
    if (!fits(grid->cluster, (const unsigned[]){limit, limit, limit}) || volume(grid->cluster) > limit)
        return fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "a cluster of %s has 1 to %u blocks, not " SHAPE, function->name,
                    limit, SHAPE_OF(grid->cluster));
    if (function->grid_counts_clusters)
        return count_blocks(limits, grid);
    for (unsigned axis = 0; axis < AXES; axis++)
        if (grid->grid[axis] % grid->cluster[axis])
            return fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "clusters of " SHAPE " do not divide a grid of " SHAPE,
                        SHAPE_OF(grid->cluster), SHAPE_OF(grid->grid));
    return CUDA_SUCCESS;
}

static uint64_t resident_on_gpu(const struct kmd_gpu *gpu, const struct kmd_grid *grid)
{
    unsigned per_sm =
        kmd_resident_blocks(&gpu->target->limits, grid->kernel, volume(grid->block), grid->dynamic_shared_bytes);
    uint64_t cluster_blocks = volume(grid->cluster) ?: 1;
    return kmd_resident_clusters(gpu, grid->partition, per_sm, cluster_blocks) * cluster_blocks;
}

static CUresult check_shape(const struct function *function, struct launch_modes modes, struct kmd_grid *grid)
{
    const struct kmd_gpu *gpu = function->context->device->gpu;
    const struct target_limits *limits = &gpu->target->limits;
    unsigned max_threads =
        function->bound_threads ? MIN(function->bound_threads, limits->max_block_threads) : limits->max_block_threads;
    if (UNLIKELY(function->required_block[0]) && volume(grid->block) == CU_LAUNCH_KERNEL_REQUIRED_BLOCK_DIM)
        memcpy(grid->block, function->required_block, sizeof grid->block);
    if (!fits(grid->grid, limits->max_grid))
        return fail(CUDA_ERROR_INVALID_VALUE, "a grid of " SHAPE " is empty or over " SHAPE, SHAPE_OF(grid->grid),
                    SHAPE_OF(limits->max_grid));
    if (!fits(grid->block, limits->max_block) || volume(grid->block) > max_threads)
        return fail(CUDA_ERROR_INVALID_VALUE, "a block of %s has 1 to %u threads within " SHAPE ", not " SHAPE,
                    function->name, max_threads, SHAPE_OF(limits->max_block), SHAPE_OF(grid->block));
    if (function->required_block[0] && memcmp(grid->block, function->required_block, sizeof grid->block) != 0)
        return fail(CUDA_ERROR_INVALID_VALUE, "%s needs blocks of " SHAPE, function->name,
                    SHAPE_OF(function->required_block));
    if (grid->dynamic_shared_bytes > dynamic_shared_limit(function, modes))
        return fail(CUDA_ERROR_INVALID_VALUE,
                    "%s may have %u bytes of dynamic shared memory, not %u; raise "
                    "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
                    function->name, dynamic_shared_limit(function, modes), grid->dynamic_shared_bytes);
    TRY(check_clusters(limits, function, modes, grid));

    if (volume(grid->block) > (uint64_t)grid->kernel->resident_warps * TARGET_WARP_THREADS)
        return fail(
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
            "%lu threads of %s, with %u registers each, do not fit an SM; use smaller blocks or __launch_bounds__",
            volume(grid->block), function->name, grid->kernel->registers);
    if ((uint64_t)grid->kernel->static_shared_bytes + grid->dynamic_shared_bytes > limits->max_shared_bytes)
        return fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "the %u bytes of shared memory in %s do not fit an SM",
                    grid->kernel->static_shared_bytes, function->name);
    if (UNLIKELY(grid->partition) && grid->cluster[0] && !resident_on_gpu(gpu, grid))
        return fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the green context has no %lu SMs in one GPC for a cluster of %s",
                    volume(grid->cluster), function->name);
    if (UNLIKELY(grid->cooperative) && volume(grid->grid) > resident_on_gpu(gpu, grid))
        return fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "the SMs hold %lu blocks of %s at once, not %lu",
                    resident_on_gpu(gpu, grid), function->name, volume(grid->grid));
    return CUDA_SUCCESS;
}

static CUresult pack_extra(const struct function *function, void *const *extra, void *buffer)
{
    const void *packed = NULL;
    const size_t *bytes = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            bytes = extra[1];
        else
            return fail(CUDA_ERROR_INVALID_VALUE, "%p is no key of a launch's extra list", extra[0]);
    if (!packed || !bytes)
        return function->parameter_count ? fail(CUDA_ERROR_INVALID_VALUE, "the extra list needs a buffer and its size")
                                         : CUDA_SUCCESS;
    if (*bytes > align_up(function->parameter_bytes, sizeof(uint64_t))) /* a struct may end in padding */
        return fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "%s takes %u bytes of parameters, not %zu", function->name,
                    function->parameter_bytes, *bytes);
    memcpy(buffer, packed, MIN(*bytes, function->parameter_bytes));
    return CUDA_SUCCESS;
}

static CUresult pack_parameters(const struct function *function, void *const *values, void *const *extra, char *buffer)
{
    memset(buffer, 0, function->kernel.parameter_bytes);
    if (values && extra)
        return fail(CUDA_ERROR_INVALID_VALUE, "a launch takes its parameters as a list or as a buffer, not both");
    if (extra)
        return pack_extra(function, extra, buffer);
    for (unsigned i = 0; i < function->parameter_count; i++) {
        if (UNLIKELY(!values || !values[i]))
            return fail(CUDA_ERROR_INVALID_VALUE, "parameter %u of %s is missing", i, function->name);
        memcpy(buffer + function->parameters[i].offset, values[i], function->parameters[i].bytes);
    }
    return CUDA_SUCCESS;
}

CUresult launch_check(struct context *context, const struct kmd_partition *partition, const CUlaunchConfig *config,
                      int priority, CUfunction handle, void **parameters, void **extra, void *buffer, struct work *work)
{
    struct function *function;
    TRY(function_resolve(handle, context, &function));
    work->kind = WORK_KERNEL;
    work->kernel = (struct kernel_work){function,
                                        {.kernel = &function->kernel,
                                         .parameters = buffer,
                                         .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                                         .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                                         .dynamic_shared_bytes = config->sharedMemBytes,
                                         .carveout_percent = carveout_of(function),
                                         .priority = -priority,
                                         .lets_start_early = true,
                                         .partition = partition}};
    if (config->numAttrs && !config->attrs)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(apply_attribute(&config->attrs[i], &work->kernel.grid));
    TRY(check_shape(function, modes_of_launch(config), &work->kernel.grid));
    return pack_parameters(function, parameters, extra, buffer);
}

CUresult launch_check_child(const struct function *function, struct kmd_grid *grid)
{
    grid->carveout_percent = carveout_of(function);
    return check_shape(function, (struct launch_modes){0}, grid);
}

CUresult work_from_launch(struct context *context, const struct kmd_partition *partition, const CUlaunchConfig *config,
                          CUfunction function, void **parameters, void **extra, void *buffer, struct work *work)
{
    TRY(launch_check(context, partition, config, 0, function, parameters, extra, buffer, work));
    return work->kernel.function->reference_count ? references_refuse_graph(work->kernel.function) : CUDA_SUCCESS;
}
