/*
 * The state of a running grid. From the outside in: a worker (a host thread) runs a cluster of a grid for one time
 * slice. A launch without clusters has clusters of one block. A block has warps, and a warp's lanes follow one or more
 * paths.
 */
#pragma once

#include "sass/sass.h"
#include "softgpu/sm/hazard.h"
#include "softgpu/sm/levels.h"
#include "softgpu/sm/sm.h"
#include "util/list.h"

#include <setjmp.h>
#include <stdatomic.h>

enum {
    WARP_LANES = 32,
    MAX_BLOCK_WARPS = 32,
    MAX_CLUSTER_BLOCKS = 16,
    MAX_REGISTERS = 255,
    RESERVED_REGISTERS = 2, /* the hardware keeps the top two of those that a kernel declares */
    BLOCK_BARRIERS = 16,
    WINDOW_BITS = 24, /* of a local address, and of a shared one without the block's rank */
    WINDOW_BYTES = 1 << WINDOW_BITS,
    SHARED_SLACK_BYTES = 128, /* after a block's shared memory, so that a vector can be read from any of its words */
    TURN_JUMPS = 256,
    TRAILS = 128,
    HOST_USUAL_MODES = 0x1f80, /* MXCSR: round to nearest, keep subnormals, and trap on nothing */
};

#define ALL_LANES UINT32_MAX

/* What registers and memory hold before their first write: a NaN as one float or two halves, and no valid address. */
#define JUNK 0xffbaffadu

/* One 32-bit value for each lane. */
struct row {
    _Alignas(HOST_CACHE_LINE_BYTES) uint32_t lane[WARP_LANES];
};

/*
 * All of a warp's registers are rows of one array. A uniform register is a row with the same value in every lane, so
 * that one handler serves every form of an instruction and its uniform twin.
 */
enum {
    WIDEST_OPERAND = 8,
    ROW_ZERO = 0,                                /* RZ and URZ as sources */
    ROW_DISCARD = ROW_ZERO + WIDEST_OPERAND,     /* and as destinations */
    ROW_CONSTANT = ROW_DISCARD + WIDEST_OPERAND, /* an operand from a constant bank, fetched just before */
    ROW_THREAD_INDEX = ROW_CONSTANT + 2,         /* x, y and z */
    ROW_CONVERGENCE = ROW_THREAD_INDEX + 3,      /* B0 to B15: the lanes that each lane expects at its BSYNC */
    ROW_UNIFORM = ROW_CONVERGENCE + SASS_BARRIER_COUNT,
    ROW_REGISTER = ROW_UNIFORM + SASS_MOST_UNIFORMS,
    ROW_COUNT = ROW_REGISTER + MAX_REGISTERS,
};

/* A predicate is a mask of lanes. A uniform one has all bits equal. */
enum {
    PREDICATE_TRUE = SASS_TRUE_PREDICATE,
    PREDICATE_UNIFORM = 8,
    PREDICATE_DISCARD = PREDICATE_UNIFORM + SASS_TRUE_PREDICATE,
    PREDICATE_COUNT,
};

/* ---- Decoded code ---- */

/* A source's value is (row & keep) ^ flip. That gives |x|, -x and ~x, and an immediate is the zero row, flipped. */
struct source {
    uint32_t keep, flip;
    uint16_t row;
    uint8_t predicate;
    bool exists : 1;
    bool increment : 1; /* completes the negation of an integer */
};

struct destination {
    uint16_t row;
    uint8_t predicate;
    int8_t always; /* -1 for a uniform register: as a mask, the lanes that are written whether active or not */
};

struct warp;
struct step;

/* Executes an instruction for `lanes`, which is never empty. */
typedef void handler_fn(struct warp *warp, const struct step *step, uint32_t lanes);

/*
 * The same as a link of a chain (chain.h). It goes on with the `active` lanes until a step steers or needs more than
 * `registers`, and gives the step at which the warp then stands. NULL ends the warp's turn.
 */
typedef const struct step *link_fn(struct warp *warp, const struct step *step, uint32_t lanes, uint32_t active,
                                   int registers);

/*
 * The same for the warps from `first` to before `end` (gang.h). It gives the step at which they then stand, or NULL
 * once the gang has ended and each member has its address. `rows` are the step's main_rows.
 */
typedef const struct step *gang_fn(struct warp *first, const struct step *step, struct warp *end, int registers,
                                   uint64_t rows);

struct links {
    link_fn *alone;
    gang_fn *together;
};

/* An instruction, ready to run. A lone warp's arithmetic reads only the first of its cache lines. */
struct step {
    _Alignas(HOST_CACHE_LINE_BYTES) link_fn *enter; /* for the active lanes, whatever the guard says */
    int16_t registers; /* the least count that a kernel must declare for it, or STEP_UNDECODED */
    uint8_t guard : 7;
    bool steers : 1; /* it may change warp->next or warp->active */
    int8_t guard_flip;
    union {
        struct { /* of an access */
            uint8_t address_shift, tlb_entry;
            uint16_t high_row; /* of its base */
        };
        struct { /* of a constant */
            uint16_t offset;
            uint8_t bank;
        };
        int32_t distance; /* of a branch, in steps */
    } memo;
    struct destination destinations[SASS_MAX_DESTINATIONS];
    struct source sources[SASS_MAX_SOURCES];
    uint32_t note;                   /* a watcher's; 0 after decoding */
    link_fn *work;                   /* once the guard is applied and a constant is fetched */
    gang_fn *gang_enter, *gang_work; /* as `enter` and `work` */
    uint64_t main_rows;              /* see gang.h */
    uint8_t trail;                   /* its index among each warp's */
    struct sass_modifiers modifiers;
    handler_fn *run;     /* this step alone, for a watcher */
    handler_fn *handler; /* of its opcode: it takes the modifiers and operands as they are now, and prepares nothing */
    uint64_t address;
    struct sass_instruction *instruction; /* in a struct decoded */
};

enum { STEP_UNDECODED = INT16_MAX, STEP_BY_STEP = -1 };

/* What few runs of a step need. */
struct decoded {
    struct sass_instruction instruction;
    link_fn *rounded; /* the work, once the rounding mode is set */
    struct hazard_instruction prepared;
};

static inline struct decoded *decoded_of(const struct step *step)
{
    return CONTAINER_OF(step->instruction, struct decoded, instruction);
}

/* ---- Threads ---- */

enum path_state {
    PATH_READY,         /* subject: whether it has yielded */
    PATH_AT_BSYNC,      /* subject: the convergence barrier */
    PATH_AT_WARPSYNC,   /* subject: the mask */
    PATH_AT_EXCLUSIVE,  /* the same, but it goes on apart from the lanes of other masks */
    PATH_AT_COLLECTIVE, /* the same */
    PATH_AT_BARRIER,    /* subject: the block's barrier */
    PATH_AT_CLUSTER,
    PATH_AT_GROUP, /* subject: enum group_count */
};

/* What the four warps of a warpgroup count, each for itself, so that one can wait until the others have come as far. */
enum group_count { GROUP_ARRIVALS, GROUP_PRODUCTS, GROUP_COUNTS };

/* Lanes that stand at one instruction and are not running. */
struct path {
    uint64_t address;
    uint32_t lanes, subject;
    enum path_state state;
};

/* The BSSY that last set a convergence barrier. */
struct barrier_claim {
    uint64_t address;
    uint32_t lanes;
};

/* Addresses from `start` on that are known to lie at `memory`. */
struct window {
    uint8_t *memory;
    uint32_t start, bytes;
};

/* Where a step of a warp has read global memory, by the low words of the host's addresses. See trail.h. */
struct trail {
    uint32_t last, first; /* in the present block */
    uint32_t block_stride, round_stride;
    uint16_t block, rounds, rounds_before; /* how often it has run again, in this block and in the last */
};

struct warp {
    uint32_t predicates[PREDICATE_COUNT];
    uint32_t alive;          /* lanes that exist and have not exited */
    uint32_t active;         /* the running path; empty when all paths wait */
    const struct step *next; /* while it runs: what follows the current step; NULL ends the warp's turn */
    uint64_t address;        /* between turns: where the running path stands */
    struct worker *worker;
    struct block *block;
    struct window shared, stacks; /* the second is made at the first access, and has a part for each lane */
    uint32_t stack_stride;
    bool has_had_turn;                /* it ended while the warp was in a gang */
    bool is_last;                     /* of its block */
    uint16_t blocks_run;              /* it wraps */
    unsigned index, registers, jumps; /* the last in this turn */
    const void *last_polled;          /* the flag that it read last */

    unsigned path_count;
    struct path paths[WARP_LANES];
    bool has_yielded;                        /* so its convergence barriers may be out of date */
    uint64_t collective_returns[WARP_LANES]; /* where each lane goes after ENDCOLLECTIVE */

    uint32_t arrived[BLOCK_BARRIERS]; /* lanes that are at a barrier before the rest of the warp */
    uint16_t partly_arrived;          /* the barriers that have such lanes */
    uint32_t reduction;               /* the result of the last BAR.RED */
    uint32_t cluster_arrived;         /* lanes that have arrived in the current phase of the cluster's barrier */
    uint64_t group_counts[GROUP_COUNTS];
    bool repeats_step; /* it had to wait, and is counted and checked already */

    struct history *history;      /* if hazards are checked */
    struct watched_warp *watched; /* set by a watcher */
    struct trail trails[TRAILS];
    uint16_t claimed; /* the claims that are valid */
    struct barrier_claim claims[SASS_BARRIER_COUNT];
    struct row rows[ROW_COUNT];
};

struct barrier {
    uint32_t warps;               /* a bit for each that has arrived */
    unsigned arrivals, expected;  /* in warps; none expected: all that are alive */
    unsigned threads, true_votes; /* for BAR.RED */
    enum sass_bar_mode reduction;
};

struct block {
    struct cluster *cluster;
    uint32_t index[3];
    unsigned rank, live_warps;
    bool has_group_waits; /* so far */
    uint8_t *shared;
    struct barrier barriers[BLOCK_BARRIERS];
    struct warp *warps[MAX_BLOCK_WARPS]; /* they lie side by side */
};

/* wave.h: the first lines of memory that a cluster has read as read-only, as a hash set. */
enum { WAVE_SLOTS = 256 };

struct wave_member {
    enum { WAVE_BEFORE_STORE, WAVE_WAITS, WAVE_PAST } state;
    unsigned line_count;
    uint32_t lines[WAVE_SLOTS];
};

struct cluster {
    struct list link; /* in its grid, between slices */
    struct grid *grid;
    uint64_t number;
    unsigned live_threads, arrived_threads;
    unsigned turn; /* the warp that runs next, counted through all blocks */
    struct wave_member wave;
    struct storage *storage;         /* of its warps and its shared memory */
    struct watched_cluster *watched; /* set by a watcher */
    struct block blocks[];
};

struct grid {
    struct sm_launch launch;
    unsigned block_threads, block_warps, cluster_blocks;
    unsigned gang_warps; /* the most that run together */
    uint32_t clusters[3];
    uint64_t cluster_count;
    _Atomic uint64_t next_cluster;
    _Atomic bool stopping;
    _Atomic bool runs_in_waves; /* see wave.h */

    /* Under the scheduler's lock. */
    struct list link, parked, gathered; /* the last are clusters that wait for their wave */
    unsigned gathered_count;
    unsigned resident, most_resident; /* clusters that have started and not ended */
    unsigned running;                 /* workers */
    unsigned starting;                /* those of them that run a cluster's first slice */
    uint64_t slices;
    bool wants_more; /* a cluster seems to wait, perhaps for one that has not started */
    struct sm_fault fault;
};

/* ---- Workers ---- */

struct sm_space {
    const struct sm_model *model;
    sm_translate_fn *translate;
    void *owner;
    _Atomic uint64_t mapping_version, code_version; /* no two spaces ever share a version */
};

static inline const struct sm_model *model_of(const struct grid *grid)
{
    return grid->launch.space->model;
}

enum {
    TLB_ENTRIES = 256,
    CODE_BUCKETS = 1024,
    PAGE_STEPS = 256,
    CODE_PAGE_BYTES = PAGE_STEPS * SASS_INSTRUCTION_BYTES
};

struct worker {
    struct grid *grid;
    const struct step *step; /* the current one, for the report of a fault */
    int budget;              /* jumps until the slice ends */
    bool polled;             /* the slice has read memory as one does who waits for another */
    uint64_t mapping_version, code_version;
    struct window banks[SM_CONSTANT_BANKS]; /* each is empty until the slice reads it */
    struct sm_mapping tlb[TLB_ENTRIES];
    uint64_t page_address;
    const struct step *page_steps; /* NULL at the start of a slice */
    struct code_page *code[CODE_BUCKETS];
    unsigned code_pages, trails_given; /* steps take the trails in turn */
    struct storage *spares;            /* of clusters that it has ended */
    size_t spare_bytes;
    struct list link;
    jmp_buf on_stop; /* for a fault, or a wait for the wave */
    struct sm_fault fault;
    struct sm_counts counts; /* of this slice */
};

/* ---- cluster.c ---- */

/* Works out the sizes that follow from grid->launch, or stops the grid if no SM could run it. */
void grid_measure(struct grid *grid);

/* Gives NULL when memory runs out. The cluster is empty until cluster_start. */
struct cluster *cluster_create(struct worker *worker, struct grid *grid);
void cluster_destroy(struct worker *worker, struct cluster *cluster);
void cluster_start(struct cluster *cluster, uint64_t number);

/* Runs until every thread has exited, and then gives true, or until the worker's budget is spent. */
bool cluster_run(struct worker *worker, struct cluster *cluster);

void fill_with_junk(void *memory, size_t bytes);

/* ---- warp.c ---- */

/* Gives one turn to each of these neighbours. If there are several, they must be fit for a gang (gang.h). */
void warps_run(struct worker *worker, struct warp *first, unsigned count);

/* ---- counts.c ---- */

/* Call it before the step. Only the step itself knows whether it diverges, so it counts that. */
handler_fn counts_note_step;
void counts_add(struct sm_counts *total, const struct sm_counts *part);

/* ---- code.c ---- */

/* The step for an address. It may not be decoded yet, and is valid until the slice ends. */
const struct step *code_search(struct warp *warp, uint64_t address);

/* The same, quickly if it lies in the page of the last search. */
static inline const struct step *code_find(struct warp *warp, uint64_t address)
{
    const struct worker *worker = warp->worker;
    uint64_t offset = address - worker->page_address;
    if (LIKELY(!(offset & ~(uint64_t)(CODE_PAGE_BYTES - SASS_INSTRUCTION_BYTES)) && worker->page_steps))
        return &worker->page_steps[offset / SASS_INSTRUCTION_BYTES];
    return code_search(warp, address);
}

void code_decode(struct warp *warp, struct step *step);

/* Bounds the memory of a worker's decoded code. Call it between slices. */
void code_trim(struct worker *worker);

/* ---- fault.c: these end the worker's slice and stop the grid ---- */

#define FAULTS __attribute__((noreturn, cold))

FAULTS PRINTF_LIKE(4, 5) void fault(struct warp *warp, unsigned lane, enum sm_fault_kind kind, const char *format, ...);
FAULTS void fault_access(struct warp *warp, unsigned lane, enum sm_fault_kind kind, const char *space, uint64_t address,
                         unsigned bytes, bool is_write);
FAULTS void fault_unsupported(struct warp *warp, const char *what);

/* Stops a grid for a cause that lies in no thread. It returns. */
void fault_of_grid(struct grid *grid, enum sm_fault_kind kind, const char *cause);
