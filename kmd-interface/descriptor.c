#include "kmd-interface/descriptor.h"

enum {
    LOWEST_PRIORITY_GROUP = 0x3f, /* the scheduler serves groups of lower numbers first */
    COOPERATIVE_GROUP = 0x8,
    MIN_REGISTERS = 16,
    MODULE_BANK = 3,
    ADDRESS_BANK = 4,
    BANK_ADDRESS_SHIFT = 6,
    BANK_SIZE_UNIT = 16,
    MAX_BANK_PREFETCH_UNITS = 8,
    MAX_CODE_PREFETCH_UNITS = 64,
    SHARED_CONFIG_UNIT_KIB = 4,
    USUAL_SHARED_CONFIG_BYTES = 32 << 10, /* kernels that agree on a split can share an SM */
    STACK_TOP = 1 << 24,
    CLUSTER_SHARED_STRIDE = 1 << 24,
    RESERVED_SHARED_END = 0x120,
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

static void prepare_descriptor(const struct kmd_generation *generation, const struct kmd_kernel *kernel,
                               struct qmd *qmd)
{
    qmd_set(qmd, QMD_MAJOR_VERSION, QMD_VERSION_MAJOR);
    qmd_set(qmd, QMD_SASS_VERSION, generation->major << SASS_MAJOR_SHIFT | generation->minor);
    qmd_set(qmd, QMD_API_VISIBLE_CALL_LIMIT, true); /* no limit */
    qmd_set(qmd, QMD_SAMPLER_INDEX, true);          /* the texture's own */
    qmd_set(qmd, QMD_INVALIDATE_TEXTURE_HEADER_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_TEXTURE_SAMPLER_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_TEXTURE_DATA_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_SHADER_DATA_CACHE, true);
    qmd_set(qmd, QMD_INVALIDATE_SHADER_CONSTANT_CACHE, true);
    qmd_set(qmd, QMD_CWD_MEMBAR_TYPE, QMD_SYSTEM_MEMBAR);
    qmd_set(qmd, QMD_MAX_SM_CONFIG_SHARED_MEM_SIZE,
            shared_config_code(generation->shared_configs_kib[generation->shared_config_count - 1]));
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

/* Each partition of an SM has its own share of the registers. */
unsigned kmd_resident_warps(const struct kmd_generation *generation, unsigned registers)
{
    unsigned warp_registers = align_up((uint64_t)MAX(registers, 1) * KMD_WARP_THREADS, generation->warp_register_unit);
    unsigned by_registers =
        generation->registers_per_sm / generation->sm_partitions / warp_registers * generation->sm_partitions;
    return MIN(by_registers, generation->threads_per_sm / KMD_WARP_THREADS);
}

void kmd_kernel_prepare(const struct kmd_space *space, struct kmd_kernel *kernel)
{
    const struct kmd_gpu *gpu = space->gpu;
    kernel->parameter_base = MAX(kernel->parameter_base, KMD_DRIVER_BANK_BYTES);
    kernel->resident_warps = kmd_resident_warps(gpu->generation, kernel->registers);
    struct qmd qmd = {0};
    prepare_descriptor(gpu->generation, kernel, &qmd);
    struct driver_bank bank = {
        .shared_window = space->shared_window,
        .local_window = space->local_window,
        .stack_pointer = STACK_TOP - KMD_STACK_GUARD_BYTES,
        .reserved_shared_end = RESERVED_SHARED_END,
        .bank_1_address = kernel->banks[1].address,
        .bank_3_address = kernel->banks[MODULE_BANK].address,
        .bank_4_address = kernel->banks[ADDRESS_BANK].address,
        .sm_id_limit = gpu->sm_count,
        .sm_count = gpu->sm_count,
        .reserved_shared_bytes = gpu->generation->reserved_shared_bytes,
        .code_address = kernel->code_address,
        .cluster = {1, 1, 1},
        .cluster_reciprocal = {1, 1, 1},
        .cluster_shared_stride = CLUSTER_SHARED_STRIDE,
        .cluster_shared_window = space->shared_window,
        .cluster_blocks = 1,
    };
    memcpy(kernel->descriptor, &qmd, sizeof qmd);
    memcpy(kernel->driver_bank, &bank, sizeof bank);
}

static uint64_t block_shared_bytes(const struct kmd_generation *generation, const struct kmd_kernel *kernel,
                                   size_t dynamic_bytes)
{
    return align_up(generation->reserved_shared_bytes + kernel->static_shared_bytes + dynamic_bytes,
                    generation->shared_unit_bytes);
}

static unsigned blocks_in_warps(const struct kmd_generation *generation, unsigned warps, unsigned block_threads)
{
    return MIN(warps / (unsigned)divide_up(block_threads, KMD_WARP_THREADS), generation->blocks_per_sm);
}

unsigned kmd_resident_blocks(const struct kmd_generation *generation, const struct kmd_kernel *kernel,
                             unsigned block_threads, size_t dynamic_shared_bytes)
{
    if (!block_threads || block_threads > generation->max_block_threads ||
        dynamic_shared_bytes > generation->max_shared_bytes)
        return 0;
    unsigned by_shared = (generation->max_shared_bytes + generation->reserved_shared_bytes) /
                         (unsigned)block_shared_bytes(generation, kernel, dynamic_shared_bytes);
    return MIN(by_shared,
               blocks_in_warps(generation, kmd_resident_warps(generation, kernel->registers), block_threads));
}

/* The smallest split of the L1 that has that much shared memory, else the largest. */
static unsigned shared_config_for(const struct kmd_generation *generation, uint64_t bytes)
{
    unsigned index = 0;
    while (index + 1 < generation->shared_config_count && generation->shared_configs_kib[index] * KIB < bytes)
        index++;
    return shared_config_code(generation->shared_configs_kib[index]);
}

/* By default the split has room for as many blocks as threads and registers allow, and the rest is cache. */
static void describe_shared_memory(const struct kmd_generation *generation, const struct kmd_grid *grid,
                                   struct qmd *qmd)
{
    uint64_t bytes = block_shared_bytes(generation, grid->kernel, grid->dynamic_shared_bytes);
    uint64_t least = bytes * blocks_in_warps(generation, grid->kernel->resident_warps,
                                             grid->block[0] * grid->block[1] * grid->block[2]);
    uint64_t wanted = MAX(least, USUAL_SHARED_CONFIG_BYTES);
    if (grid->carveout_percent != KMD_NO_CARVEOUT && !grid->cooperative)
        least = wanted = MAX(bytes, (uint64_t)generation->max_shared_bytes * grid->carveout_percent / PERCENT);
    qmd_set(qmd, QMD_SHARED_MEMORY_SIZE, bytes);
    qmd_set(qmd, QMD_MIN_SM_CONFIG_SHARED_MEM_SIZE, shared_config_for(generation, least));
    qmd_set(qmd, QMD_TARGET_SM_CONFIG_SHARED_MEM_SIZE, shared_config_for(generation, wanted));
}

/* Kernels divide by multiplying with this float and rounding down, so it must not be too small. Integers make it, as
 * they are free of the caller's floating-point modes. */
static uint32_t reciprocal_not_below(unsigned divisor)
{
    enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127 };
    unsigned shift = divisor > 1 ? UINT32_WIDTH - __builtin_clz(divisor - 1) : 0;
    uint32_t significand = divide_up((uint64_t)1 << (FRACTION_BITS + shift), divisor);
    return ((EXPONENT_BIAS - shift) << FRACTION_BITS) + significand - (1U << FRACTION_BITS);
}

static void describe_clusters(const struct kmd_grid *grid, struct qmd *qmd, struct driver_bank *bank)
{
    bank->explicit_cluster = true;
    for (unsigned axis = 0; axis < COUNT_OF(grid->cluster); axis++) {
        bank->cluster[axis] = grid->cluster[axis];
        bank->cluster_reciprocal[axis] = reciprocal_not_below(grid->cluster[axis]);
        bank->clusters[axis] /= grid->cluster[axis];
        bank->cluster_blocks *= grid->cluster[axis];
    }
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
static void describe_cooperation(const struct kmd_grid *grid, uint64_t workspace, struct qmd *qmd,
                                 struct driver_bank *bank)
{
    bank->cooperative = true;
    bank->workspace_high = workspace >> UINT32_WIDTH;
    bank->workspace_low = workspace;
    qmd_set(qmd, QMD_TYPE, grid->cluster[0] ? QMD_COOPERATIVE_CLUSTERS : QMD_COOPERATIVE_GRID);
    qmd_set(qmd, QMD_GROUP_ID, COOPERATIVE_GROUP);
    qmd_set(qmd, QMD_GPU_CGA_WIDTH, bank->clusters[0]);
    qmd_set(qmd, QMD_GPU_CGA_HEIGHT, bank->clusters[1]);
    qmd_set(qmd, QMD_GPU_CGA_DEPTH, bank->clusters[2]);
    set_grid_size(qmd, (const uint32_t[]){1, 1, 1});
}

/* GCC makes `rep movs` of a memcpy of this size, which is slow to start and to read back from. */
static inline void copy_template(void *to, const void *from, size_t bytes)
{
#pragma GCC unroll 64
    for (size_t i = 0; i < bytes / sizeof(__m128i); i++)
        _mm_storeu_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
}
_Static_assert(sizeof(struct qmd) % sizeof(__m128i) == 0 && KMD_DRIVER_BANK_BYTES % sizeof(__m128i) == 0, "no rest");

void describe_grid(const struct kmd_generation *generation, const struct kmd_grid *grid, const struct grid_place *place,
                   struct qmd *qmd, struct driver_bank *bank)
{
    const struct kmd_kernel *kernel = grid->kernel;
    copy_template(qmd, kernel->descriptor, sizeof *qmd);
    copy_template(bank, kernel->driver_bank, sizeof *bank);

    memcpy(bank->block, grid->block, sizeof bank->block);
    memcpy(bank->grid, grid->grid, sizeof bank->grid);
    memcpy(bank->clusters, grid->grid, sizeof bank->clusters);
    bank->dynamic_shared_bytes = grid->dynamic_shared_bytes;
    bank->all_shared_bytes =
        generation->reserved_shared_bytes + kernel->static_shared_bytes + grid->dynamic_shared_bytes;
    bank->grid_id = place->id;
    bank->descriptor_address = place->descriptor;
    bank->bank_0_address = place->bank;
    bank->parameters_start = place->bank + kernel->parameter_base;
    bank->parameters_end = bank->parameters_start + kernel->parameter_bytes;

    qmd_set(qmd, QMD_TYPE, QMD_PLAIN_GRID);
    qmd_set(qmd, QMD_GROUP_ID, LOWEST_PRIORITY_GROUP - grid->priority);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION0, grid->block[0]);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION1, grid->block[1]);
    qmd_set(qmd, QMD_CTA_THREAD_DIMENSION2, grid->block[2]);
    qmd_set(qmd, QMD_CONSTANT_BUFFER_ADDRESS_SHIFTED6, place->bank >> BANK_ADDRESS_SHIFT);
    qmd_set(qmd, QMD_SHADER_LOCAL_MEMORY_HIGH_SIZE, grid->stack_bytes ? grid->stack_bytes + KMD_STACK_GUARD_BYTES : 0);
    describe_shared_memory(generation, grid, qmd);
    if (grid->cluster[0])
        describe_clusters(grid, qmd, bank);
    set_grid_size(qmd, bank->clusters);
    if (grid->cooperative)
        describe_cooperation(grid, place->workspace, qmd, bank);
}
