/* Kernels and grids, as far as they are the same for every version of the QMD. */
#include "kmd-interface/grid.h"

void kmd_kernel_prepare(const struct kmd_space *space, struct kmd_kernel *kernel)
{
    const struct kmd_gpu *gpu = space->gpu;
    kernel->parameter_base = MAX(kernel->parameter_base, gpu->target->bank->parameters);
    kernel->resident_warps = target_resident_warps(&gpu->target->limits, kernel->registers);
    gpu->generation->qmd->prepare_kernel(space, kernel);
}

unsigned kmd_resident_blocks(const struct target_limits *limits, const struct kmd_kernel *kernel,
                             unsigned block_threads, size_t dynamic_shared_bytes)
{
    if (!block_threads || block_threads > limits->max_block_threads || dynamic_shared_bytes > limits->max_shared_bytes)
        return 0;
    unsigned by_shared = (limits->max_shared_bytes + limits->reserved_shared_bytes) /
                         (unsigned)MAX(block_shared_bytes(limits, kernel, dynamic_shared_bytes), 1);
    return MIN(by_shared, blocks_in_warps(limits, target_resident_warps(limits, kernel->registers), block_threads));
}

unsigned kmd_resident_clusters(const struct kmd_gpu *gpu, const struct kmd_partition *partition, unsigned blocks_per_sm,
                               uint64_t cluster_blocks)
{
    const unsigned *sm_counts = partition ? partition->gpc_sm_counts : gpu->gpc_sm_counts;
    unsigned clusters = 0;
    for (unsigned gpc = 0; gpc < gpu->gpc_count; gpc++)
        clusters += sm_counts[gpc] < cluster_blocks ? 0 : sm_counts[gpc] * blocks_per_sm / cluster_blocks;
    return clusters;
}

void kmd_push_grid(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done, bool follows)
{
    channel->qmd->push_grid(channel, grid, done, follows);
}

void kmd_push_timed_grid(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done)
{
    channel->qmd->push_timed_grid(channel, time, done);
}
