/* Writes the driver's words of constant bank 0. Each caller names its layout as a constant, so that these functions
 * come down to plain stores. Private to this folder. */
#pragma once

#include "kmd-interface/grid.h"

enum {
    MODULE_BANK = 3,
    ADDRESS_BANK = 4,
    STACK_TOP = 1 << 24,
    CLUSTER_SHARED_STRIDE = 1 << 24,
    RESERVED_SHARED_END = 0x120,
};

static inline void bank_put(uint8_t *bank, unsigned offset, const void *value, size_t bytes)
{
    if (offset != BANK_ABSENT)
        memcpy(bank + offset, value, bytes);
}

static inline void bank_put_32(uint8_t *bank, unsigned offset, uint32_t value)
{
    bank_put(bank, offset, &value, sizeof value);
}

static inline void bank_put_64(uint8_t *bank, unsigned offset, uint64_t value)
{
    bank_put(bank, offset, &value, sizeof value);
}

static inline void bank_put_size(uint8_t *bank, unsigned offset, const uint32_t size[3])
{
    bank_put(bank, offset, size, 3 * sizeof *size);
}

/* The words that all launches of a kernel share. */
static inline void bank_prepare(const struct bank_layout *layout, const struct kmd_space *space,
                                struct kmd_kernel *kernel)
{
    static const uint32_t ones[] = {1, 1, 1}; /* without clusters, each block is one */
    static const float inverses[] = {1, 1, 1};
    uint8_t *bank = memset(kernel->driver_bank, 0, sizeof kernel->driver_bank);
    bank_put_64(bank, layout->shared_window, space->shared_window);
    bank_put_64(bank, layout->local_window, space->local_window);
    bank_put_32(bank, layout->stack_top, STACK_TOP - KMD_STACK_GUARD_BYTES);
    bank_put_32(bank, layout->reserved_shared_end, RESERVED_SHARED_END);
    bank_put_64(bank, layout->bank_1_address, kernel->banks[1].address);
    bank_put_64(bank, layout->constants_address, kernel->banks[MODULE_BANK].address);
    bank_put_64(bank, layout->address_bank_address, kernel->banks[ADDRESS_BANK].address);
    bank_put_32(bank, layout->sm_id_limit, space->gpu->sm_count);
    bank_put_32(bank, layout->sm_count, space->gpu->sm_count);
    bank_put_32(bank, layout->reserved_shared_bytes, space->gpu->target->limits.reserved_shared_bytes);
    bank_put_32(bank, layout->parameters_end, kernel->parameter_base + kernel->parameter_bytes);
    bank_put_64(bank, layout->code_address, kernel->code_address);
    bank_put_size(bank, layout->cluster_size, ones);
    bank_put(bank, layout->cluster_size_inverse, inverses, sizeof inverses);
    bank_put_32(bank, layout->cluster_shared_stride, CLUSTER_SHARED_STRIDE);
    bank_put_64(bank, layout->cluster_shared_window, space->shared_window);
    bank_put_32(bank, layout->cluster_blocks, 1);
}

/* Those, and the words of one launch, as if it had no clusters and were not cooperative. */
static inline void bank_describe_grid(const struct bank_layout *layout, const struct target_limits *limits,
                                      const struct kmd_grid *grid, const struct grid_place *place, uint8_t *bank)
{
    const struct kmd_kernel *kernel = grid->kernel;
    const uint64_t parameters = place->bank + kernel->parameter_base, end = parameters + kernel->parameter_bytes;
    copy_template(bank, kernel->driver_bank, layout->parameters);
    bank_put_size(bank, layout->block_size, grid->block);
    bank_put_size(bank, layout->grid_size, grid->grid);
    bank_put_size(bank, layout->cluster_count, grid->grid);
    bank_put_32(bank, layout->dynamic_shared_bytes, grid->dynamic_shared_bytes);
    bank_put_32(bank, layout->all_shared_bytes,
                limits->reserved_shared_bytes + kernel->static_shared_bytes + grid->dynamic_shared_bytes);
    bank_put_64(bank, layout->grid_id, place->id);
    bank_put_64(bank, layout->qmd_address, place->descriptor);
    bank_put_64(bank, layout->bank_0_address, place->bank);
    bank_put_64(bank, layout->parameters_address, parameters);
    bank_put_64(bank, layout->parameters_end_address, end);
}

/* Before Hopper, the driver's shared memory lies behind the program's. Cooperative groups keep their scratch there. */
static inline void bank_describe_trailing_reserve(const struct bank_layout *layout, const struct target_limits *limits,
                                                  const struct kmd_grid *grid, uint8_t *bank)
{
    uint32_t start =
        block_shared_bytes(limits, grid->kernel, grid->dynamic_shared_bytes) - limits->reserved_shared_bytes;
    bank_put_32(bank, layout->reserved_shared_1, start);
    bank_put_32(bank, layout->reserved_shared_end, start + RESERVED_SHARED_END);
}

/* Kernels divide by multiplying with this float and rounding down, so it must not be too small. Integers make it, as
 * they are free of the caller's floating-point modes. */
static inline uint32_t reciprocal_not_below(unsigned divisor)
{
    enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127 };
    unsigned shift = divisor > 1 ? UINT32_WIDTH - __builtin_clz(divisor - 1) : 0;
    uint32_t significand = divide_up((uint64_t)1 << (FRACTION_BITS + shift), divisor);
    return ((EXPONENT_BIAS - shift) << FRACTION_BITS) + significand - (1U << FRACTION_BITS);
}

/* `count` is the size of the grid in clusters. */
static inline void bank_describe_clusters(const struct bank_layout *layout, const uint32_t size[3],
                                          const uint32_t count[3], uint8_t *bank)
{
    const uint32_t inverse[] = {reciprocal_not_below(size[0]), reciprocal_not_below(size[1]),
                                reciprocal_not_below(size[2])};
    bank_put_32(bank, layout->is_explicit_cluster, true);
    bank_put_size(bank, layout->cluster_size, size);
    bank_put_size(bank, layout->cluster_size_inverse, inverse);
    bank_put_size(bank, layout->cluster_count, count);
    bank_put_32(bank, layout->cluster_blocks, size[0] * size[1] * size[2]);
}

static inline void bank_describe_cooperation(const struct bank_layout *layout, uint64_t workspace, uint8_t *bank)
{
    bank_put_32(bank, layout->is_cooperative, true);
    bank_put_32(bank, layout->workspace_high, workspace >> UINT32_WIDTH);
    bank_put_32(bank, layout->workspace_low, workspace);
}

/* After all else. See BANK_SECOND_SHAPE. */
static inline void bank_repeat_shape(const struct bank_layout *layout, uint8_t *bank)
{
    if (layout->parameters == bank_of_sm_100.parameters)
        memcpy(bank + layout->environment - BANK_SECOND_SHAPE, bank + layout->environment,
               layout->cluster_blocks + sizeof(uint32_t) - layout->environment);
}
