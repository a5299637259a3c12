#include "kmd-interface/qmd4/descriptor.h"

#include "kmd-interface/bank.h"

enum {
    LOWEST_PRIORITY_GROUP = 0x3f, /* the scheduler serves groups of lower numbers first */
    COOPERATIVE_GROUP = 0x8,
    MIN_REGISTERS = 16,
    BANK_ADDRESS_SHIFT = 6,
    BANK_SIZE_UNIT = 16,
    MAX_BANK_PREFETCH_UNITS = 8,
    MAX_CODE_PREFETCH_UNITS = 64,
    SHARED_CONFIG_UNIT_KIB = 4,
    USUAL_SHARED_CONFIG_BYTES = 32 << 10, /* kernels that agree on a split can share an SM */
    PERCENT = 100,
    SASS_MAJOR_SHIFT = 4,
};

static void set_bank(struct qmd *qmd, unsigned index, uint64_t address, uint32_t bytes)
{
    qmd_set(qmd, qmd_element(QMD_CONSTANT_BUFFER_VALID, index), true);
    qmd_set(qmd, qmd_element(QMD_CONSTANT_BUFFER_ADDRESS_SHIFTED6, index), address >> BANK_ADDRESS_SHIFT);
    qmd_set(qmd, qmd_element(QMD_CONSTANT_BUFFER_SIZE_SHIFTED4, index), divide_up(bytes, BANK_SIZE_UNIT));
}

static unsigned shared_config_code(unsigned kib)
{
    return kib / SHARED_CONFIG_UNIT_KIB + 1;
}

static void prepare_descriptor(const struct target *target, const struct kmd_kernel *kernel, struct qmd *qmd)
{
    const struct target_limits *limits = &target->limits;
    qmd_set(qmd, QMD_MAJOR_VERSION, QMD_VERSION_MAJOR);
    qmd_set(qmd, QMD_SASS_VERSION, target->major << SASS_MAJOR_SHIFT | target->minor);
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
    qmd_set(qmd, QMD_PROGRAM_PREFETCH_ADDRESS_SHIFTED, kernel->code_address / QMD_PREFETCH_UNIT);
    qmd_set(qmd, QMD_PROGRAM_PREFETCH_SIZE,
            MIN((kernel->code_bytes + KMD_CODE_PREFETCH_BYTES) / QMD_PREFETCH_UNIT, MAX_CODE_PREFETCH_UNITS));

    set_bank(qmd, 0, 0, bank_bytes(kernel));
    qmd_set(qmd, QMD_CONSTANT_BUFFER_PREFETCH, true); /* before the grid starts */
    qmd_set(qmd, QMD_CONSTANT_BUFFER_PREFETCH_PRE_MAX_SIZE_SHIFTED8,
            MIN(divide_up(bank_bytes(kernel), QMD_PREFETCH_UNIT), MAX_BANK_PREFETCH_UNITS));
    for (unsigned bank = 1; bank < KMD_CONSTANT_BANKS; bank++)
        if (kernel->banks[bank].bytes)
            set_bank(qmd, bank, kernel->banks[bank].address, kernel->banks[bank].bytes);
}

void qmd4_prepare_kernel(const struct kmd_space *space, struct kmd_kernel *kernel)
{
    struct qmd qmd = {0};
    prepare_descriptor(space->gpu->target, kernel, &qmd);
    memcpy(kernel->descriptor, &qmd, sizeof qmd);
    bank_prepare(&QMD4_BANK, space, kernel);
}

/* The smallest split of the L1, from `index` on, that has that much shared memory, else the largest. */
static unsigned find_shared_config(const struct target_limits *limits, unsigned index, uint64_t bytes)
{
    while (index + 1 < limits->shared_config_count && limits->shared_configs_kib[index] * KIB < bytes)
        index++;
    return index;
}

/* By default the split has room for as many blocks as threads and registers allow, and the rest is cache. */
static void describe_shared_memory(const struct target_limits *limits, const struct kmd_grid *grid, struct qmd *qmd)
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

static void describe_clusters(const struct kmd_grid *grid, struct qmd *qmd)
{
    qmd_set(qmd, QMD_TYPE, QMD_CLUSTER_GRID);
    qmd_set(qmd, QMD_GPC_CGA_WIDTH, grid->cluster[0]);
    qmd_set(qmd, QMD_GPC_CGA_HEIGHT, grid->cluster[1]);
    qmd_set(qmd, QMD_GPC_CGA_DEPTH, grid->cluster[2]);
    qmd_set(qmd, QMD_CGA_CTA_DISTRIBUTION_MODE, true); /* spread over the SMs */
}

static void set_grid_size(struct qmd *qmd, const uint32_t size[3])
{
    qmd_set(qmd, QMD_GRID_WIDTH, size[0]);
    qmd_set(qmd, QMD_GRID_HEIGHT, size[1]);
    qmd_set(qmd, QMD_GRID_DEPTH, size[2]);
}

/* The whole grid becomes one group that the scheduler starts only when all of it fits. */
static void describe_cooperation(const struct kmd_grid *grid, const uint32_t clusters[3], struct qmd *qmd)
{
    qmd_set(qmd, QMD_TYPE, grid->cluster[0] ? QMD_COOPERATIVE_CLUSTERS : QMD_COOPERATIVE_GRID);
    qmd_set(qmd, QMD_GROUP_ID, COOPERATIVE_GROUP);
    qmd_set(qmd, QMD_GPU_CGA_WIDTH, clusters[0]);
    qmd_set(qmd, QMD_GPU_CGA_HEIGHT, clusters[1]);
    qmd_set(qmd, QMD_GPU_CGA_DEPTH, clusters[2]);
    set_grid_size(qmd, (const uint32_t[]){1, 1, 1});
}

/* It stays out of line, which leaves the usual launch more registers. */
__attribute__((noinline)) static void describe_groups(const struct kmd_grid *grid, const struct grid_place *place,
                                                      struct qmd *qmd, uint8_t *bank)
{
    uint32_t clusters[3];
    memcpy(clusters, grid->grid, sizeof clusters);
    if (grid->cluster[0]) {
        for (unsigned axis = 0; axis < COUNT_OF(clusters); axis++)
            clusters[axis] /= grid->cluster[axis];
        describe_clusters(grid, qmd);
        bank_describe_clusters(&QMD4_BANK, grid->cluster, clusters, bank);
    }
    set_grid_size(qmd, clusters);
    if (grid->cooperative) {
        describe_cooperation(grid, clusters, qmd);
        bank_describe_cooperation(&QMD4_BANK, place->workspace, bank);
    }
}

_Static_assert(sizeof(struct qmd) % sizeof(__m128i) == 0, "copy_template leaves no rest");

void qmd4_describe_grid(const struct target_limits *limits, const struct kmd_grid *grid, const struct grid_place *place,
                        struct qmd *qmd, uint8_t *bank)
{
    const struct kmd_kernel *kernel = grid->kernel;
    copy_template(qmd, kernel->descriptor, sizeof *qmd);
    bank_describe_grid(&QMD4_BANK, limits, grid, place, bank);

    qmd_set(qmd, QMD_TYPE, QMD_PLAIN_GRID);
    qmd_set(qmd, QMD_GROUP_ID, LOWEST_PRIORITY_GROUP - grid->priority);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION0, grid->block[0]);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION1, grid->block[1]);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION2, grid->block[2]);
    qmd_set(qmd, QMD_CONSTANT_BUFFER_ADDRESS_SHIFTED6, place->bank >> BANK_ADDRESS_SHIFT);
    qmd_set(qmd, QMD_SHADER_LOCAL_MEMORY_HIGH_SIZE, grid->stack_bytes ? grid->stack_bytes + KMD_STACK_GUARD_BYTES : 0);
    describe_shared_memory(limits, grid, qmd);
    if (UNLIKELY(grid->cluster[0] || grid->cooperative))
        describe_groups(grid, place, qmd, bank);
    else
        set_grid_size(qmd, grid->grid);
}
