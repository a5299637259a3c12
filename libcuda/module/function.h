/* A kernel that is loaded in one context: what the loader in module/ fills in and a launch reads. */
#pragma once

#include "kmd-interface/kernel.h"
#include "libcuda/context/context.h"

struct function_parameter {
    uint32_t offset, bytes;
};

/* Where a launch puts the handle of a texture or surface reference. The offset counts as a parameter's does. */
struct function_reference {
    uint32_t offset;
    struct reference *reference;
};

struct function {
    struct context *context;
    const char *name;
    uint32_t journal_name;    /* 0 until it is first recorded */
    struct kmd_kernel kernel; /* prepared */
    uint32_t parameter_bytes; /* the program's. Those of `kernel` include the references */
    unsigned parameter_count, reference_count;
    const struct function_parameter *parameters;
    struct function_reference *references;

    bool uses_stack;      /* it, or anything that it may call, touches local memory */
    uint32_t stack_bytes; /* as far as the compiler knew; a launch gives at least the context's limit */

    uint32_t bound_threads;       /* .maxntid, multiplied out, or 0 */
    uint32_t required_block[3];   /* .reqntid, or all 0 */
    uint32_t required_cluster[3]; /* compiled in or set as an attribute, or all 0 */
    uint32_t max_cluster_blocks;  /* .maxclusterrank, or 0 */
    bool cluster_must_be_set, non_portable_clusters;
    bool grid_counts_clusters; /* __block_size__ */

    uint32_t max_dynamic_shared_bytes;
    CUsharedMemoryMode shared_memory_mode;
    int carveout_percent; /* or KMD_NO_CARVEOUT */
    CUfunc_cache cache_config;
};

/* Finds the function of a CUfunction or CUkernel handle in `context`, and loads it at its first use.
 * Once it is loaded this takes no lock. */
MUST_CHECK CUresult function_resolve(CUfunction handle, struct context *context, struct function **function);

/* Whether it, or code that it names, has a load of system scope, by which it may hear from the host while it runs. */
bool function_listens(const struct function *function);
