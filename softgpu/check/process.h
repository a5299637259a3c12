/* What the checker knows of the whole process: its code, its allocations and its streams, and how it reports. */
#pragma once

#include "softgpu/check/check.h"
#include "softgpu/check/findings.h"
#include "softgpu/symbols/symbols.h"
#include "util/observer.h"

#include <stdatomic.h>
#include <stdio.h>

/* ---- start.c ---- */

extern struct check_options {
    char *fifo;
    bool is_strict, finds_leaks, checks_libraries;
} check_options;

extern const struct symbols *symbols;

/* One recursive lock guards all that this header declares, but for the shadow of memory. */
void check_lock(void);
void check_unlock(void);

/* Zeroed. A checker that has lost track would mislead, so without memory it says so and ends the process. */
__attribute__((returns_nonnull)) void *check_allocate(size_t bytes);
void check_require_memory(bool is_there);

/* ---- stacks.c: the host's ---- */

struct stack;

/* Equal stacks are kept once, and for ever. Call it without the lock. */
const struct stack *stack_capture(void);
void stack_print(FILE *text, const struct stack *stack);

/* Whether CUDA was called by one of NVIDIA's libraries. */
bool stack_is_of_library(const struct stack *stack);

/* ---- code.c ---- */

/* It is never freed. */
struct code {
    struct range_node node; /* first, so that a node is its code */
    struct code *next;
    const void *module, *image; /* NULL once it is unloaded */
    size_t image_bytes;
    const char *instructions, *collective_offsets, *collective_masks;
    size_t collective_count;
    bool is_internal, is_of_library;
    bool is_searched, asks_for_reserve; /* see code_asks_for_reserve */
    char name[];
};

void code_placed(const struct observed_code *placed);
void code_removed(const void *module);
void code_is_internal(uint64_t address);
const struct code *code_at(uint64_t address);

struct sass_instruction;
bool code_instruction_at(const struct code *code, uint64_t offset, struct sass_instruction *instruction);

/* Whether the function around `address` looks up where the driver's part of shared memory lies. */
bool code_asks_for_reserve(uint64_t address);

/* The innermost first. There is at least one, and the last is the function that holds the address. */
enum { MOST_FRAMES = 16 };
unsigned code_frames(uint64_t address, struct frame frames[MOST_FRAMES]);

/* A site is a short number for the address of an instruction. 0 is an unknown one. */
enum { SITE_BITS = 18 };
uint32_t site_of(uint64_t address);
uint64_t site_address(uint32_t site);

/* ---- streams.c ---- */

/* Streams past this number share a slot, and so count as ordered with each other. */
enum { STREAM_SLOTS = 128 };

/* How many operations of each stream come before something. */
struct stream_clock {
    uint32_t ticks[STREAM_SLOTS];
    bool is_gated; /* it also follows what the checker cannot see */
};

enum operation_kind { OPERATION_KERNEL, OPERATION_COPY, OPERATION_FILL, OPERATION_ALLOCATE, OPERATION_FREE };

/* A piece of a stream's work. They are numbered from 1, and never freed. */
struct operation {
    uint32_t number, tick;
    uint8_t slot, kind;
    _Atomic bool has_fenced;
    bool is_late; /* what follows it in its stream, such as a free, may have been told of already */
    uint32_t grid[3];
    uint16_t block[3];
    uint8_t cluster[3];
    const struct code *code;
    const struct stack *stack;
};

/* This needs no lock. */
enum { OPERATION_CHUNK_BITS = 14 };
extern struct operation *operation_chunks[];
static inline struct operation *operation_at(uint32_t number)
{
    return &operation_chunks[number >> OPERATION_CHUNK_BITS][number % (1U << OPERATION_CHUNK_BITS)];
}

/* An operation with all that comes before it. */
struct standing {
    struct operation *operation;
    struct stream_clock clock;
};

static inline bool standing_follows(const struct standing *standing, uint32_t number)
{
    const struct operation *earlier = operation_at(number);
    return earlier->tick <= standing->clock.ticks[earlier->slot] || standing->clock.is_gated || earlier->is_late;
}

void streams_observe(struct observer *observer);

/* Finds the launch that releases one of these. One that the driver has not told of follows everything. */
void streams_take_launch(const struct sm_space *space, const struct check_release *releases, unsigned count,
                         struct standing *standing, struct range *shared);

/* Carries out, on the shadow, the transfers, allocations and frees whose turn in their streams has come. */
void streams_catch_up(void);

/* The kernel has signalled the host, which may go on without a call that waits. */
void streams_show_to_host(const struct standing *standing);
void operation_print(FILE *text, const struct operation *operation);

/* ---- regions.c ---- */

/* An allocation. A freed one stays until its addresses serve again. */
struct region {
    struct range_node node; /* first, so that a node is its region */
    struct range extent;
    enum observed_kind kind;
    const void *context;
    char *name;
    const struct stack *made_by, *freed_by;
    uint64_t made_at, freed_at; /* in their place, for a block of the heap: the calls in a kernel */
    _Atomic bool is_freed;
    _Atomic bool is_shared;       /* others write it unseen, so all of it counts as initialised */
    bool is_listed;               /* in the tree */
    unsigned holders;             /* clusters that use its shadow */
    uint32_t birth;               /* the operation that allocated it, or 0 */
    uint32_t users[STREAM_SLOTS]; /* the last operation of each stream that touched it */
    uint64_t origin;              /* the address of its first page */
    struct page *pages;
};

void regions_observe(struct observer *observer);
struct region *region_add(const struct observed_memory *memory, const struct stack *stack, uint32_t birth);

/* Past a limit, blocks go unchecked, since the shadow of each takes a page. */
void region_add_block(const struct observed_memory *memory, uint64_t call);

/* `standing` is NULL for a free that has waited for all work. */
void regions_free(struct range range, const struct stack *stack, const struct standing *standing);

/* The region that holds the address, else the nearest one in whose gaps it lies, else NULL. */
struct region *region_around(uint64_t address);

/* Notes that an operation uses the region, and reports it if that may come before the allocation. */
void region_note_user(struct region *region, const struct standing *standing);
void region_release(struct region *region);

/* Says where an address lies, relative to the nearest allocation, and who made and freed that. */
void region_print(FILE *text, uint64_t address);
void regions_report_leaks(const void *context, const char *when);

/* ---- transfers.c ---- */

void transfer_apply(const struct observed_transfer *transfer, const struct standing *standing);

/* ---- report.c ---- */

struct report {
    enum finding_kind kind;
    char *summary;
    FILE *text, *places; /* of the details, and of what tells it from other findings */
    char *text_bytes, *places_bytes;
    size_t text_size, places_size;
    struct frame place; /* the function is the kernel */
};

/* Whether this is the first finding of its kind at these two places. It needs no lock. */
bool report_is_new(enum finding_kind kind, uint64_t first, uint64_t second);

/* Whether the kind is reported for a kernel, or for a call from that stack. */
bool report_is_wanted(enum finding_kind kind, bool of_library);

/* The lock is held from the first of these to the second. */
PRINTF_LIKE(3, 4) void report_begin(struct report *report, enum finding_kind kind, const char *format, ...);
void report_end(struct report *report);

/* Adds the frames of an instruction. The first to be added is the finding's own place. */
void report_add_code(struct report *report, uint64_t address);
void report_add_stack(struct report *report, const struct stack *stack);
void frame_print(FILE *text, unsigned depth, const struct frame *frame);

/* ---- calls.c ---- */

void call_refused(const char *symbol, const char *result, const char *reason);

/* ---- signals.c ---- */

void signals_take(void);

/* While a signal's handler waits for them, it is odd, and the workers say where their warps stand. */
extern _Atomic unsigned signals_interruption;
extern _Atomic unsigned signals_running_grids;
