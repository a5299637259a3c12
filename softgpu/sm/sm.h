/*
 * The streaming multiprocessors of the software GPU: an interpreter on a pool of host threads.
 * The engines hand it grids and tell it how GPU addresses map to host memory. Every function may be called from any
 * thread.
 */
#pragma once

#include "target/target.h"
#include "util/macros.h"

enum { SM_CONSTANT_BANKS = 8, SM_MAX_TPCS = 128 };

/* The SMs of a chip. Of the target they use only the instruction set: their limits check the driver's. */
struct sm_model {
    const struct target *target;
    unsigned count;
    unsigned warps, blocks, shared_bytes; /* that one holds at once */
};

/* GPU addresses that are contiguous in host memory. Address and size are multiples of 4 KiB. */
struct sm_mapping {
    uint64_t address, bytes;
    void *host;
    bool read_only;
};

/* Finds the mapping around an address, or gives false. Workers call it, so it must not wait for a grid. */
typedef bool sm_translate_fn(void *owner, uint64_t address, struct sm_mapping *mapping);

/* What the SMs remember of one GPU address space: translations and decoded code. */
struct sm_space;

/* Gives NULL when memory runs out. */
MUST_CHECK struct sm_space *sm_space_create(const struct sm_model *model, sm_translate_fn *translate, void *owner);

/* No grid of the space may be running. */
void sm_space_destroy(struct sm_space *space);

/*
 * Call this after taking a mapping out of the tables and before unmapping its host memory. It returns once no worker
 * holds an older translation, so the caller must not hold a lock that `translate` takes.
 */
void sm_invalidate_mappings(struct sm_space *space);

/* Grids that start from now on read their code afresh. Without this call they may run what was at the address before.
 */
void sm_invalidate_code(struct sm_space *space);

enum sm_fault_kind {
    SM_FAULT_NONE,
    SM_FAULT_ILLEGAL_ADDRESS,     /* a global address that is not mapped, or a write to a read-only one */
    SM_FAULT_MISALIGNED,          /* an address that is no multiple of the access size */
    SM_FAULT_OUT_OF_RANGE,        /* beyond the shared memory, the local memory or a constant bank */
    SM_FAULT_ADDRESS_SPACE,       /* an operation that the space of its generic address does not have */
    SM_FAULT_ILLEGAL_INSTRUCTION, /* an unknown opcode or modifier, or a barrier beyond the declared count */
    SM_FAULT_ILLEGAL_PC,          /* a jump to an address that is misaligned or not mapped */
    SM_FAULT_REGISTER,            /* a register beyond the declared count */
    SM_FAULT_TRAP,                /* BPT.TRAP */
    SM_FAULT_HAZARD,              /* a broken stall count or scoreboard */
    SM_FAULT_DEADLOCK,            /* every thread of a block waits for another */
    SM_FAULT_NO_MEMORY,           /* the host ran out of memory or threads */
    SM_FAULT_CANCELLED,           /* by sm_cancel */
};

struct sm_fault {
    enum sm_fault_kind kind;
    uint32_t block[3], thread[3];
    uint64_t address; /* of the access, if there was one */
    bool is_write;
    uint64_t pc;
    char kernel[256];      /* from the label in front of the code (sass/label.h), else its address */
    char instruction[128]; /* as nvdisasm prints it */
    char message[768];     /* the cause and all of the above in one line, for the log */
};

/* What a grid has done. docs/software-sm.md defines each. */
struct sm_counts {
    uint64_t warp_instructions, thread_instructions;
    uint64_t branches, divergent_branches;
    uint64_t global_requests, global_sectors;
    uint64_t shared_requests, bank_conflicts;
};

/* A grid, as a QMD and the state of its channel describe it. */
struct sm_launch {
    struct sm_space *space;
    uint64_t program_address;
    uint32_t grid[3];             /* in blocks, also for a cluster or cooperative launch */
    uint32_t block[3];            /* in threads */
    uint32_t cluster[3];          /* in blocks; all 0 for a launch without clusters */
    bool cooperative;             /* every block is resident at once */
    uint8_t sms[2 * SM_MAX_TPCS]; /* that its blocks take in turn */
    uint32_t sm_count;            /* of those, or 0 for all that there are */
    uint32_t registers, barriers;
    uint32_t shared_bytes; /* with the reserved first KiB */

    /* A thread's local addresses are [0, low) and [16 MiB - high, 16 MiB). The SMs keep this memory themselves. */
    uint32_t local_low_bytes, local_high_bytes;

    /* Generic addresses. The shared window is 4 GiB and aligned to that, the local one is 16 MiB. */
    uint64_t shared_window, local_window;

    struct {
        uint64_t address;
        uint32_t bytes; /* 0: the bank is not bound */
    } constant_banks[SM_CONSTANT_BANKS];

    uint64_t texture_headers, samplers; /* the two pools, with the highest valid index of each */
    uint32_t last_texture_header, last_sampler;
    bool has_version_1_headers, has_gob_formats;

    const struct sm_watcher *watcher; /* see watcher.h; NULL for none */
    void *watched;                    /* the watcher's own */

    bool check_hazards;
    struct sm_counts *counts; /* if not NULL, the grid adds to these before `done`, and runs several times slower */

    /*
     * Called once, on a worker with no lock held, when the grid's last store is visible. `fault` is NULL after a clean
     * run. It may start further grids, but must not wait for one.
     */
    void (*done)(void *argument, const struct sm_fault *fault);
    void *argument;
};

/*
 * Starts a grid and returns at once. Grids share the workers in time slices, so one may spin on a flag that another
 * sets. Gives false, and never calls `done`, when the host has no memory or thread for it.
 */
MUST_CHECK bool sm_start(const struct sm_launch *launch);

/* Stops every grid that was started with this `argument`. It does not wait: their `done` calls follow shortly. */
void sm_cancel(const void *argument);
