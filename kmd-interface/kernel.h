/* A kernel and one launch of it, as the hardware needs to know them. */
#pragma once

#include "kmd-interface/kmd.h"

enum {
    KMD_CONSTANT_BANKS = 8,
    KMD_BANK_ALIGNMENT = 256,
    KMD_CODE_PREFETCH_BYTES = 2048, /* an SM reads this far past the last instruction */
    KMD_DESCRIPTOR_WORDS = 96,      /* hold a QMD of any version */
    KMD_NO_CARVEOUT = -1,
};

struct kmd_bank {
    uint64_t address;
    uint32_t bytes; /* 0: the kernel has no such bank */
};

struct kmd_kernel {
    uint64_t code_address;
    uint32_t code_bytes, registers, barriers;
    uint32_t static_shared_bytes;              /* the kernel's own, without the reserved bytes in front of them */
    uint32_t parameter_base, parameter_bytes;  /* in bank 0 */
    struct kmd_bank banks[KMD_CONSTANT_BANKS]; /* but bank 0, which belongs to the launch */
    bool has_constant_variables;               /* a bank that the program can write, or global memory as one */

    /* Made from the above by kmd_kernel_prepare, so that a launch only patches them. */
    uint32_t resident_warps;
    uint32_t descriptor[KMD_DESCRIPTOR_WORDS];
    uint8_t driver_bank[BANK_MAX_DRIVER_BYTES];
};

struct kmd_timestamp {
    _Alignas(16) _Atomic uint32_t serial;
    uint64_t nanoseconds;
};

struct kmd_time_request {
    uint64_t address; /* of a kmd_timestamp, which is written whole */
    uint32_t serial;
};

/* Some of a GPU's SMs. Where a pointer to one is NULL, it stands for all. */
struct kmd_partition {
    uint32_t disabled[KMD_MAX_TPCS / UINT32_WIDTH]; /* the QMD's mask */
    unsigned sm_count, gpc_sm_counts[KMD_MAX_GPCS];
};

static inline unsigned kmd_sm_count(const struct kmd_gpu *gpu, const struct kmd_partition *partition)
{
    return partition ? partition->sm_count : gpu->sm_count;
}

/* How many clusters of that many blocks they hold at once. A cluster lies in one GPC, and takes an SM for each block.
 */
unsigned kmd_resident_clusters(const struct kmd_gpu *gpu, const struct kmd_partition *partition, unsigned blocks_per_sm,
                               uint64_t cluster_blocks);

struct kmd_grid {
    const struct kmd_kernel *kernel;
    const void *parameters; /* kernel->parameter_bytes, laid out as in bank 0 */
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* all 0 unless the launch has clusters */
    uint32_t dynamic_shared_bytes;
    uint32_t stack_bytes; /* 0, or all that the group's local memory gives a thread */
    int carveout_percent; /* the preferred share of shared memory in an SM, or KMD_NO_CARVEOUT */
    unsigned priority;    /* 0 is the lowest */
    bool cooperative;
    bool starts_early;     /* programmatic dependent launch: it may start while the grid before it runs */
    bool lets_start_early; /* false for the driver's own kernels, which a program takes for copies and fills */
    const struct kmd_partition *partition;
    struct kmd_time_request end_time; /* with no address, none is written */
};

void kmd_kernel_prepare(const struct kmd_space *space, struct kmd_kernel *kernel);

/* How many such blocks an SM holds at once. 0 if not even one fits. */
unsigned kmd_resident_blocks(const struct target_limits *limits, const struct kmd_kernel *kernel,
                             unsigned block_threads, size_t dynamic_shared_bytes);
