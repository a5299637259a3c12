#include "libcuda/launch/occupancy.h"

#include "libcuda/launch/limits.h"

enum { MAX_CLUSTERED_BLOCKS_PER_SM = 8 };

static const struct target_limits *limits_of(const struct module_function *function)
{
    return &function->device->gpu->target->limits;
}

/* An SM gives shared memory the smallest of its configurations that meets the preference and holds one block. */
static unsigned blocks_within_carveout(const struct module_function *function, size_t block_bytes)
{
    enum { WHOLE = 100 };
    static const int percent_for[] = {[CU_FUNC_CACHE_PREFER_NONE] = WHOLE,
                                      [CU_FUNC_CACHE_PREFER_SHARED] = WHOLE,
                                      [CU_FUNC_CACHE_PREFER_L1] = 0,
                                      [CU_FUNC_CACHE_PREFER_EQUAL] = WHOLE / 2};
    const struct target_limits *limits = limits_of(function);
    int percent = function->function.carveout_percent;
    if (percent == KMD_NO_CARVEOUT)
        percent = percent_for[function->function.cache_config ?: function->function.context->cache_config];

    const unsigned *config = limits->shared_configs_kib, *largest = config + limits->shared_config_count - 1;
    while (config < largest && *config * KIB < MAX(*largest * KIB * percent / WHOLE, block_bytes))
        config++;
    return *config * KIB / MAX(block_bytes, 1); /* Turing reserves nothing */
}

static size_t shared_bytes_of_block(const struct module_function *function, size_t dynamic_bytes)
{
    const struct target_limits *limits = limits_of(function);
    return align_up(function->source->shared_bytes + limits->reserved_shared_bytes + dynamic_bytes,
                    limits->shared_unit_bytes);
}

/* Launch bounds do not count here, as on NVIDIA's driver. */
static unsigned resident_blocks_in(struct launch_modes modes, const struct module_function *function, unsigned threads,
                                   size_t dynamic_bytes)
{
    if (threads > limits_of(function)->max_block_threads ||
        dynamic_bytes > dynamic_shared_limit(&function->function, modes))
        return 0;
    unsigned blocks = kmd_resident_blocks(limits_of(function), &function->function.kernel, threads, dynamic_bytes);
    return MIN(blocks, blocks_within_carveout(function, shared_bytes_of_block(function, dynamic_bytes)));
}

unsigned resident_blocks(const struct module_function *function, unsigned threads, size_t dynamic_bytes)
{
    return resident_blocks_in((struct launch_modes){0}, function, threads, dynamic_bytes);
}

unsigned resident_clusters(const struct module_function *function, const struct kmd_partition *partition,
                           const CUlaunchConfig *config, uint64_t size)
{
    uint64_t threads = (uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ;
    unsigned blocks =
        resident_blocks_in(modes_of_launch(config), function, MIN(MAX(threads, 1), UINT32_MAX), config->sharedMemBytes);
    return kmd_resident_clusters(function->device->gpu, partition, MIN(blocks, MAX_CLUSTERED_BLOCKS_PER_SM), size);
}
