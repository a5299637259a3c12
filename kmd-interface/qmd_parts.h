/* The fields of a QMD that are the same on the plain path and on Hopper's own, in the places of version 4.0. Private to
 * this folder. */
#pragma once

#include "kmd-interface/abi/qmd.h"
#include "kmd-interface/grid.h"

enum {
    LOWEST_PRIORITY_GROUP = 0x3f, /* the scheduler serves groups of lower numbers first */
    MIN_REGISTERS = 16,
    BANK_ADDRESS_SHIFT = 6,
    BANK_SIZE_UNIT = 16,
    SHARED_CONFIG_UNIT_KIB = 4,
    USUAL_SHARED_CONFIG_BYTES = 32 << 10, /* kernels that agree on a split can share an SM */
    PERCENT = 100,
    SASS_MAJOR_SHIFT = 4,
};

static inline void set_bank(struct qmd *qmd, unsigned index, uint64_t address, uint32_t bytes)
{
    qmd_set(qmd, qmd_element(QMD_CONSTANT_BUFFER_VALID, index), true);
    qmd_set(qmd, qmd_element(QMD_CONSTANT_BUFFER_ADDRESS_SHIFTED6, index), address >> BANK_ADDRESS_SHIFT);
    qmd_set(qmd, qmd_element(QMD_CONSTANT_BUFFER_SIZE_SHIFTED4, index), divide_up(bytes, BANK_SIZE_UNIT));
}

static inline unsigned shared_config_code(unsigned kib)
{
    return kib / SHARED_CONFIG_UNIT_KIB + 1;
}

/* What all launches of a kernel share. */
static inline void describe_kernel(const struct kmd_gpu *gpu, const struct kmd_kernel *kernel, struct qmd *qmd)
{
    const struct target_limits *limits = &gpu->target->limits;
    qmd_set(qmd, QMD_MAJOR_VERSION, gpu->generation->qmd_layout->major);
    qmd_set(qmd, QMD_MINOR_VERSION, gpu->generation->qmd_layout->minor);
    if (gpu->generation->states_versions)
        qmd_set(qmd, QMD_SASS_VERSION, gpu->target->major << SASS_MAJOR_SHIFT | gpu->target->minor);
    qmd_set(qmd, QMD_API_VISIBLE_CALL_LIMIT, true); /* no limit */
    qmd_set(qmd, QMD_SAMPLER_INDEX, true);          /* the texture's own */
    qmd_set(qmd, QMD_INVALIDATE_TEXTURE_HEADER_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_TEXTURE_SAMPLER_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_TEXTURE_DATA_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_SHADER_DATA_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_SHADER_CONSTANT_CACHE, true);
    qmd_set(qmd, QMD_CWD_MEMBAR_TYPE, QMD_SYSTEM_MEMBAR);
    qmd_set(qmd, QMD_MAX_SM_CONFIG_SHARED_MEM_SIZE,
            shared_config_code(limits->shared_configs_kib[limits->shared_config_count - 1]));
    qmd_set(qmd, QMD_REGISTER_COUNT, MAX(kernel->registers, MIN_REGISTERS));
    qmd_set(qmd, QMD_BARRIER_COUNT, MAX(kernel->barriers, 1));
    qmd_set(qmd, QMD_PROGRAM_ADDRESS, kernel->code_address);
    set_bank(qmd, 0, 0, bank_bytes(kernel));
    for (unsigned bank = 1; bank < KMD_CONSTANT_BANKS; bank++)
        if (kernel->banks[bank].bytes)
            set_bank(qmd, bank, kernel->banks[bank].address, kernel->banks[bank].bytes);
}

/* The smallest split of the L1, from `index` on, that has that much shared memory, else the largest. */
static inline unsigned find_shared_config(const struct target_limits *limits, unsigned index, uint64_t bytes)
{
    while (index + 1 < limits->shared_config_count && limits->shared_configs_kib[index] * KIB < bytes)
        index++;
    return index;
}

/* By default the split has room for as many blocks as threads and registers allow, and the rest is cache. */
static inline void describe_shared_memory(const struct target_limits *limits, const struct kmd_grid *grid,
                                          struct qmd *qmd)
{
    uint64_t bytes = block_shared_bytes(limits, grid->kernel, grid->dynamic_shared_bytes);
    uint64_t least =
        bytes * blocks_in_warps(limits, grid->kernel->resident_warps, grid->block[0] * grid->block[1] * grid->block[2]);
    uint64_t wanted = MAX(least, USUAL_SHARED_CONFIG_BYTES);
    if (grid->carveout_percent != KMD_NO_CARVEOUT && !grid->cooperative)
        least = wanted = MAX(bytes, (uint64_t)limits->max_shared_bytes * grid->carveout_percent / PERCENT);
    unsigned least_config = find_shared_config(limits, 0, least),
             wanted_config = find_shared_config(limits, least_config, wanted);
    qmd_set(qmd, QMD_SHARED_MEMORY_SIZE, bytes);
    qmd_set(qmd, QMD_MIN_SM_CONFIG_SHARED_MEM_SIZE, shared_config_code(limits->shared_configs_kib[least_config]));
    qmd_set(qmd, QMD_TARGET_SM_CONFIG_SHARED_MEM_SIZE, shared_config_code(limits->shared_configs_kib[wanted_config]));
}

static inline void set_grid_size(struct qmd *qmd, const uint32_t size[3])
{
    qmd_set(qmd, QMD_GRID_WIDTH, size[0]);
    qmd_set(qmd, QMD_GRID_HEIGHT, size[1]);
    qmd_set(qmd, QMD_GRID_DEPTH, size[2]);
}

/* It turns `size` from blocks into clusters. */
static inline void describe_clusters(const struct kmd_grid *grid, struct qmd *qmd, uint32_t size[3])
{
    for (unsigned axis = 0; axis < COUNT_OF(grid->cluster); axis++)
        size[axis] /= grid->cluster[axis];
    qmd_set(qmd, QMD_TYPE, QMD_CLUSTER_GRID);
    qmd_set(qmd, QMD_GPC_CGA_WIDTH, grid->cluster[0]);
    qmd_set(qmd, QMD_GPC_CGA_HEIGHT, grid->cluster[1]);
    qmd_set(qmd, QMD_GPC_CGA_DEPTH, grid->cluster[2]);
}

/* The first release, which is made first: whoever sees a fence in the second then finds the time too. */
static inline void release_time(struct qmd *qmd, struct kmd_time_request time)
{
    qmd_set(qmd, QMD_RELEASE_ENABLE, true);
    qmd_set(qmd, QMD_RELEASE_STRUCTURE_SIZE, RELEASE_FOUR_WORDS);
    qmd_set(qmd, QMD_RELEASE_PAYLOAD64B, false);
    qmd_set(qmd, QMD_RELEASE_ADDRESS, time.address);
    qmd_set(qmd, QMD_RELEASE_PAYLOAD, time.serial);
}

static inline void describe_partition(const struct kmd_partition *partition, struct qmd *qmd)
{
    qmd_set(qmd, QMD_TPC_DISABLE_MASK_VALID, true);
    for (unsigned word = 0; word < COUNT_OF(partition->disabled); word++)
        qmd_set(qmd, qmd_element(QMD_TPC_DISABLE_MASK, word), partition->disabled[word]);
}

/* All of one launch but its size. */
static inline void describe_blocks(const struct target_limits *limits, const struct kmd_grid *grid,
                                   const struct grid_place *place, struct qmd *qmd)
{
    qmd_set(qmd, QMD_TYPE, QMD_PLAIN_GRID);
    qmd_set(qmd, QMD_GROUP_ID, LOWEST_PRIORITY_GROUP - grid->priority);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION0, grid->block[0]);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION1, grid->block[1]);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION2, grid->block[2]);
    qmd_set(qmd, QMD_CONSTANT_BUFFER_ADDRESS_SHIFTED6, place->bank >> BANK_ADDRESS_SHIFT);
    qmd_set(qmd, QMD_SHADER_LOCAL_MEMORY_HIGH_SIZE, grid->stack_bytes ? grid->stack_bytes + KMD_STACK_GUARD_BYTES : 0);
    describe_shared_memory(limits, grid, qmd);
    if (UNLIKELY(grid->partition))
        describe_partition(grid->partition, qmd);
}
