/* What the checker keeps for a running grid, its clusters and their warps. One worker at a time touches a cluster. */
#pragma once

#include "softgpu/check/shadow.h"
#include "softgpu/sm/watcher.h"
#include "util/array.h"

/* A warp's time rises whenever it lets others know of its accesses. A clock holds, for each warp of a cluster, the last
 * time of that warp which comes before something. One more word says whether that has read a flag in global memory. */

struct watched_grid {
    struct standing standing;
    struct range shared; /* the program's own part */
    struct range code;   /* of the kernel */
    bool is_of_library;
    _Atomic bool has_signalled_host;
    _Atomic unsigned answers; /* to interruptions */

    /* For each cluster, once it has any: two clocks, of the writes and of the reads that other clusters may follow. */
    _Atomic uint32_t *_Atomic *_Atomic published;
    uint64_t published_count;
};

/* Words of shared memory that an asynchronous operation writes or reads. */
struct flight {
    touch *touches;
    uint32_t words, group;
    uint16_t warp;
    bool writes;
};
typedef ARRAY(struct flight) flight_list;

/* Asynchronous operations that a warp waits for in groups, which are numbered from 0. */
struct flight_queue {
    flight_list flights;
    uint32_t committed, completed;
};

struct transaction_watch {
    uint32_t address;
    uint32_t *clock;
    flight_list flights;
};

/* An instruction that one thread has executed. */
struct footprint {
    uint64_t address;
    uint8_t warp, lane;
};

/* A block has a clock for each barrier, one for the warps that have exited, and one for each warpgroup. */
enum {
    GROUP_WARPS = 4,
    CLOCK_OF_EXITS = BLOCK_BARRIERS,
    CLOCK_OF_GROUPS,
    BLOCK_CLOCKS = CLOCK_OF_GROUPS + MAX_BLOCK_WARPS / GROUP_WARPS
};

struct watched_block {
    uint8_t *undefined;
    touch *touches;
    uint32_t *clocks; /* BLOCK_CLOCKS of them */

    /* barriers.c */
    struct footprint first_arrival, other_arrival;
    struct footprint exited_after, bypassed_store, bypassed_barrier;
};

enum { RECENT_REGIONS = 16, RECENT_LOADS = 4 };

struct watched_cluster {
    struct watched_grid *grid;
    unsigned clock_words;
    uint32_t first_block, blocks, block_warps;
    uint32_t *fenced, *arrived, *passed; /* clocks: of all fences, and of the cluster barrier's phase and the last */
    ARRAY(struct transaction_watch) transactions;
    void *held; /* a search tree of regions */
    struct region *regions[RECENT_REGIONS];
    unsigned next_region;
    unsigned interruption; /* the last that it has answered */
    struct watched_block each[MAX_CLUSTER_BLOCKS];
};

enum heap_function { HEAP_MALLOC, HEAP_ALIGNED_MALLOC, HEAP_FREE, HEAP_NONE };

struct watched_warp {
    struct watched_cluster *cluster;
    struct watched_block *block;
    unsigned number; /* in its cluster */
    uint32_t time;
    uint32_t *known; /* the clock of what all its lanes follow */
    uint16_t awaited_barriers;
    bool awaits_cluster, awaits_group, follows_fence;

    /* After a meeting of some lanes: the time of the second lane that the first follows. */
    uint32_t partial_time;
    uint32_t (*lane_times)[WARP_LANES];

    struct bits *bits; /* NULL until a register holds uninitialised bits */
    bool has_undefined;
    uint8_t *local_undefined;
    uint32_t stack_top;

    struct flight_queue copies, products;
    flight_list issued; /* by this step, for a transaction barrier */
    uint8_t copy_scoreboards;
    uint32_t awaited_products; /* the groups that are complete when it runs again */
    bool owes_sums;
    uint32_t last_sums_group, sums_group[MAX_REGISTERS]; /* one more than the group that writes the register */

    uint32_t loaded[RECENT_LOADS][WARP_LANES]; /* the inverted addresses of its last loads from shared memory */
    unsigned load_count;

    uint64_t asked_bytes[HEAP_FREE][WARP_LANES];
    uint64_t last_call, last_store, reported_step;
    uint32_t last_store_lanes;
    struct array_read {
        uint32_t row, elements, unmatched;
    } array_read;
};

static inline struct watched_grid *watched_grid_of(const struct warp *warp)
{
    return warp->watched->cluster->grid;
}

/* ---- steps.c ---- */

/* What an instruction means to the checker. It lies above the site in a step's note. */
enum role {
    ROLE_UNKNOWN,
    ROLE_NONE,
    ROLE_LOAD,
    ROLE_STORE,
    ROLE_ATOMIC,
    ROLE_ASYNC_COPY,
    ROLE_MOVE,       /* of an array's element, whose number stands in place of the site */
    ROLE_COLLECTIVE, /* the row of its mask stands there */
    ROLE_OTHER,
    ROLE_HEAP, /* the first instruction of malloc or free, or a return from one */
};

static inline uint32_t step_site(const struct step *step)
{
    return step->note % (1U << SITE_BITS);
}

static inline enum role step_role(const struct step *step)
{
    return step->note >> SITE_BITS;
}

handler_fn watch_step;

/* ---- grid.c ---- */

/* Begins a finding of the current step, with its thread and its frames, unless it has been made before or is not
 * wanted. `other` tells findings at one instruction apart. */
PRINTF_LIKE(6, 7)
bool report_in_thread(struct report *report, struct warp *warp, unsigned lane, enum finding_kind kind, uint64_t other,
                      const char *format, ...);
void report_add_thread(struct report *report, const struct operation *operation, uint32_t block, unsigned warp,
                       unsigned lane);

/* ---- access.c: these run the step too ---- */

handler_fn access_load, access_store, access_atomic, access_async_copy;
void access_copy(struct warp *warp, unsigned lane, struct watched_side to, struct watched_side from, unsigned bytes,
                 unsigned written_bytes);
void access_matrix(struct warp *warp, uint32_t address);

struct region *access_find_region(struct watched_cluster *cluster, uint64_t address);

/* Checks where a transaction barrier lies, and counts it as initialised and as a flag. */
void access_barrier(struct warp *warp, unsigned lane, uint32_t address);

/* ---- quick.c: false leaves the step to access.c. The second runs it otherwise. ---- */

bool quick_load(struct warp *warp, const struct step *step, uint32_t lanes, struct access access, bool is_tile)
    PER_LEVEL(quick_load);
bool quick_store(struct warp *warp, const struct step *step, uint32_t lanes, struct access access)
    PER_LEVEL(quick_store);

/* ---- order.c ---- */

void order_meet(struct warp *warp, uint32_t lanes);
void order_release(struct watched_warp *watch, uint32_t *clock);
void order_acquire(struct watched_warp *watch, const uint32_t *clock);
void order_fence(struct warp *warp, enum sass_scope scope);

/* A strong access that others may see, and one that may have seen another's. */
void order_signal(struct warp *warp);
void order_observe(struct warp *warp, bool is_global);

void order_arrive(struct warp *warp, const struct step *step, uint32_t lanes);
uint32_t *order_group_clock(const struct warp *warp);
void order_exit(struct warp *warp);
void order_complete_barrier(struct block *block, unsigned number);
void order_complete_cluster_barrier(struct cluster *cluster);

/* Whether an access of another cluster or grid comes before what the warp does now. */
bool order_follows_foreign(const struct watched_warp *watch, touch earlier, bool is_write);

/* ---- flights.c ---- */

void flight_add(flight_list *flights, struct flight flight);
void flights_wait_for_copies(struct watched_warp *watch, unsigned most_pending);
void flights_wait_for_products(struct warp *warp);
void flights_note_product(struct warp *warp, const struct step *step);
void flights_check_sums(struct warp *warp, const struct step *step, uint32_t lanes);
void flights_signal(struct warp *warp, uint32_t address);
void flights_see_flag(struct watched_warp *watch, uint32_t address);

/* SYNCS and ARRIVES. It runs the step too. */
handler_fn flights_use_barrier;

/* ---- masks.c ---- */

/* Gives ROW_ZERO if the mask is full or unknown. */
unsigned masks_find_row(const struct step *step);
void masks_synchronize(struct warp *warp, const struct step *step, uint32_t lanes);
handler_fn masks_run_collective;

/* ---- arrays.c ---- */

bool array_is_indexed(struct warp *warp, const struct step *step, uint32_t *element);
void array_note_move(struct warp *warp, const struct step *step, uint32_t lanes);

/* ---- heap.c ---- */

enum heap_function heap_function_of(const struct code *code);
void heap_enter(struct warp *warp, enum heap_function function, uint32_t lanes);
void heap_leave(struct warp *warp, enum heap_function function, uint32_t lanes);

/* ---- barriers.c ---- */

void barriers_note_arrival(struct warp *warp, const struct step *step, uint32_t lanes);
void barriers_note_store(struct warp *warp, const struct step *step, uint32_t lanes);
void barriers_note_exit(struct warp *warp, uint32_t lanes);
void barriers_judge(struct block *block, unsigned number);

/* ---- bits.c and propagate.c ---- */

enum origin_kind { ORIGIN_GLOBAL, ORIGIN_SHARED, ORIGIN_STACK, ORIGIN_SHUFFLE, ORIGIN_ARRAY };

/* Where uninitialised bits came from. A register has one for all its lanes. */
struct origin {
    uint64_t instruction, address;
    enum origin_kind kind;
};

struct bits {
    struct warp shadow;        /* its rows and predicates have a bit set for each that is uninitialised */
    uint32_t lanes[ROW_COUNT]; /* in which a row has any */
    unsigned row_count;        /* that have any */
    struct origin rows[ROW_COUNT], predicates[PREDICATE_COUNT];
};

/* Before a step of a warp that has such bits: reports their use, and passes them on to its results. */
handler_fn bits_follow;
void bits_write_row(struct watched_warp *watch, unsigned row, const struct row *undefined, uint32_t lanes,
                    const struct origin *origin);
void bits_report(struct warp *warp, unsigned lane, const struct origin *origin, const char *use);

void bits_spoil(struct warp *warp, unsigned row, uint32_t lanes, enum origin_kind kind);

/* What is uninitialised in the results of a step. */
struct outcome {
    uint32_t lanes; /* in which all bits of all result registers are */
    struct row row; /* and these of the first */
    uint32_t predicates[SASS_MAX_DESTINATIONS];
};

/* `sources` are the lanes in which each source has uninitialised bits. */
void propagate(struct warp *warp, const struct step *step, uint32_t lanes, const uint32_t sources[SASS_MAX_SOURCES],
               struct outcome *outcome);

/* Runs a step that only moves bits on other data: the shadow, or else `data`. Bit i of `controls` marks a source that
 * says how. */
void propagate_by_handler(struct warp *warp, const struct step *step, uint32_t lanes, unsigned controls,
                          const struct row *data, struct row *result);
/* Of a source of one word, which may be a constant that the step has not fetched yet. */
void read_values(struct warp *warp, const struct step *step, unsigned index, struct row *values);
struct bits *bits_of(struct watched_warp *watch);

/* A uniform instruction means what its twin does. */
static inline enum sass_opcode plain_opcode(const struct step *step)
{
    enum sass_opcode opcode = step->instruction->opcode;
    return (sass_opcodes[opcode].pipe == SASS_PIPE_UNIFORM ? sass_vector_twin(opcode) : SASS_INVALID) ?: opcode;
}
