/* The hardware checks no dependence itself. scoreboards.c covers the instructions of variable latency, and stalls.c
 * then counts out the cycles for the others. */
#pragma once

#include "jit/passes/pass.h"

/* All registers of all kinds, numbered in one row. */
enum {
    FIRST_UNIFORM_CELL = 256,
    FIRST_PREDICATE_CELL = FIRST_UNIFORM_CELL + 64,
    FIRST_UNIFORM_PREDICATE_CELL = FIRST_PREDICATE_CELL + 8,
    FIRST_BARRIER_CELL = FIRST_UNIFORM_PREDICATE_CELL + 8,
    CELL_COUNT = FIRST_BARRIER_CELL + SASS_BARRIER_COUNT,
};

static inline unsigned cell_of(struct sass_access access)
{
    static const uint16_t FIRST[] = {[SASS_UNIFORM] = FIRST_UNIFORM_CELL,
                                     [SASS_PREDICATE] = FIRST_PREDICATE_CELL,
                                     [SASS_UNIFORM_PREDICATE] = FIRST_UNIFORM_PREDICATE_CELL,
                                     [SASS_BARRIER] = FIRST_BARRIER_CELL};
    return FIRST[access.kind] + access.index;
}

/* What one instruction reads, and after that what it writes. */
struct footprint {
    const struct sass_access *accesses;
    uint8_t read_count, count;
    uint16_t late_kinds; /* from sass_late_kinds */
};

void set_scoreboards(struct compilation *compilation, const struct footprint *footprints);
void set_stalls(struct compilation *compilation, const struct footprint *footprints);

static inline bool is_unguarded(const struct sass_instruction *sass)
{
    return sass->guard.kind == SASS_NONE;
}

static inline bool falls_through(const struct sass_instruction *sass)
{
    bool leaves = sass->opcode == SASS_EXIT || sass->opcode == SASS_RET || sass->opcode == SASS_BRX ||
                  (sass->opcode == SASS_BRA && sass->modifiers.mode == SASS_BRA_PLAIN);
    return !leaves || !is_unguarded(sass);
}

/* Unknown code runs next, so nothing may be left in flight. */
static inline bool leaves_function(const struct sass_instruction *sass)
{
    return sass->opcode == SASS_CALL || sass->opcode == SASS_RET;
}

/* The same holds where the threads may next run another instance of a collective, or any row of a table. */
static inline bool needs_quiet(const struct sass_instruction *sass)
{
    return leaves_function(sass) || sass->opcode == SASS_BRX || sass->opcode == SASS_ENDCOLLECTIVE ||
           (sass->opcode == SASS_WARPSYNC && sass->modifiers.mode == SASS_WARPSYNC_COLLECTIVE);
}
