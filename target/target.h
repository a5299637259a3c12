/* What a GPU of one compute capability is: its features, its limits and its layout of bank 0. Each is a row of
 * `target_table`, and whoever needs one is passed it. Code asks a target what it has, and does not compare its number.
 *
 * What differs between the cards of one row, such as the number of SMs, comes from the kernel module. */
#pragma once

#include "target/bank.h"

#include <stdbool.h>

/* The same on all of them. */
enum {
    TARGET_WARP_THREADS = 32,
    TARGET_MAX_PARAMETER_BYTES = 32764,
    TARGET_MAX_SHARED_CONFIGS = 12,
};

enum target_row {
    TARGET_SM_75,
    TARGET_SM_80,
    TARGET_SM_86,
    TARGET_SM_89,
    TARGET_SM_90,
    TARGET_SM_100,
    TARGET_SM_103,
    TARGET_SM_120,
    TARGET_SM_121,
    TARGET_COUNT
};

/* Which instructions a target has is no feature: the instruction table says that, in sass_has. */
enum target_feature {
    TARGET_HAS_CLUSTERS = 1 << 0,
    TARGET_HAS_TENSOR_MAPS = 1 << 1,
    /* The system's part of a block's shared memory comes first, and `.nv.shared` counts it. Otherwise it comes last. */
    TARGET_RESERVES_SHARED_FIRST = 1 << 2,
    TARGET_HAS_MORE_UNIFORMS = 1 << 3,      /* a uniform register has 8 bits in an instruction */
    TARGET_COPIES_TO_OTHER_BLOCKS = 1 << 4, /* a bulk copy can write to the shared memory of the whole cluster */
    TARGET_BLOCKS_AT_BARRIERS = 1 << 5,     /* ptxas never writes BAR with .DEFER_BLOCKING */
    TARGET_HAS_TENSOR_MEMORY = 1 << 6,      /* tcgen05, which neither the JIT nor the software GPU has */
};

/* Targets whose instructions take the same time. sass/ has the figures. */
enum target_timing {
    TARGET_TIMING_TURING,
    TARGET_TIMING_AMPERE,
    TARGET_TIMING_HOPPER,
    TARGET_TIMING_SM_100,
    TARGET_TIMING_SM_103,
    TARGET_TIMING_SM_120,
    TARGET_TIMING_COUNT
};

struct target_limits {
    unsigned max_block_threads, max_block[3], max_grid[3];
    unsigned sms_per_tpc, threads_per_sm, blocks_per_sm, registers_per_sm;
    unsigned sm_partitions;      /* each has its own share of the registers, and a warp lives in one */
    unsigned warp_register_unit; /* a warp's registers are allocated in these */
    unsigned default_shared_bytes, max_shared_bytes, reserved_shared_bytes, shared_unit_bytes; /* for one block */
    unsigned shared_config_count, shared_configs_kib[TARGET_MAX_SHARED_CONFIGS]; /* how an SM can split its L1 */
    unsigned portable_cluster_blocks, max_cluster_blocks;
    unsigned least_partition_sms; /* of a green context, where that is more than a TPC or a cluster */
    unsigned max_stack_bytes;
    unsigned floats_per_double; /* the ratio of their rates */
};

struct target {
    enum target_row row;
    const char *name;      /* of its generation, such as "Hopper" */
    unsigned architecture; /* 10 * major + minor, for cubins, PTX and messages */
    unsigned major, minor; /* the compute capability */
    unsigned features;     /* enum target_feature */
    bool is_offered;       /* the JIT compiles for it. Without that there are no kernels of the driver's own */
    enum target_timing timing;
    struct target_limits limits;
    const struct bank_layout *bank;
};

extern const struct target target_table[TARGET_COUNT];

/* For a tool that is told no GPU. */
#define TARGET_DEFAULT (&target_table[TARGET_SM_90])

/* NULL if there is no such row. */
const struct target *target_find(unsigned architecture);

/* Those that are offered, for messages: "sm_86, sm_90". */
struct target_list {
    char text[TARGET_COUNT * sizeof "sm_100, "];
};
struct target_list target_list(void);

static inline bool target_has(const struct target *target, enum target_feature feature)
{
    return target->features & feature;
}

/* How many warps an SM holds at once, as its threads and registers allow. */
unsigned target_resident_warps(const struct target_limits *limits, unsigned registers);

/* The most registers that a thread can have if so many warps are to fit an SM. */
unsigned target_registers_for(const struct target_limits *limits, uint64_t warps);
