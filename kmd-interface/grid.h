/* What describing a grid needs besides a QMD of some version. Private to this folder. */
#pragma once

#include "kmd-interface/ring.h"

/* Where the parts of one launch lie. */
struct grid_place {
    uint64_t descriptor, bank, workspace;
    uint64_t id;
};

static const struct grid_workspace fresh_workspace = {.bytes = sizeof(struct grid_workspace), .grid_count = 1};

static inline size_t bank_bytes(const struct kmd_kernel *kernel)
{
    return align_up(kernel->parameter_base + kernel->parameter_bytes, LINE_BYTES);
}

/* One grid of a network. The next begins after its bank, and after the alternatives of a choice. */
struct network_node {
    struct descriptor descriptor;
    struct grid_workspace workspace;
    _Alignas(KMD_BANK_ALIGNMENT) uint8_t bank[];
};

static inline void store_node_parameters(const struct kmd_grid *grid, struct network_node *memory)
{
    memcpy(memory->bank + grid->kernel->parameter_base, grid->parameters, grid->kernel->parameter_bytes);
}

static inline uint64_t block_shared_bytes(const struct target_limits *limits, const struct kmd_kernel *kernel,
                                          size_t dynamic_bytes)
{
    return align_up(limits->reserved_shared_bytes + kernel->static_shared_bytes + dynamic_bytes,
                    limits->shared_unit_bytes);
}

static inline unsigned blocks_in_warps(const struct target_limits *limits, unsigned warps, unsigned block_threads)
{
    return MIN(warps / (unsigned)divide_up(block_threads, TARGET_WARP_THREADS), limits->blocks_per_sm);
}

/* GCC makes `rep movs` of a memcpy of this size, which is slow to start and to read back from. */
static inline void copy_template(void *to, const void *from, size_t bytes)
{
#pragma GCC unroll 64
    for (size_t i = 0; i < bytes / sizeof(__m128i); i++)
        _mm_storeu_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
}
