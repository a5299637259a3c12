/* Where the threads of a warp may part, and where they can be made to meet again. */
#pragma once

#include "jit/passes/flow.h"

/* The paths from `start` to a join that it dominates. BSSY at the end of the start notes who enters, BREAK excuses
 * those who take an edge out, and BSYNC at the join waits for the rest. Regions need not nest: no two can each hold
 * the other's join, so waiting never goes in a circle. */
struct region {
    struct ir_block *start;
    block_list blocks; /* the start and all between, without the join */
    block_list exits;  /* where the edges out lead */
    unsigned barrier;
};

struct divergence {
    struct region **regions; /* by the index of the join; NULL where there is none */
    bool *agrees;            /* for each block: whenever one live thread of a warp runs it, all do */
    bool *varies;            /* for each value: it may differ between the threads of a warp */
    bool is_irreducible;
};

struct divergence analyze_divergence(struct compilation *compilation);

static inline bool is_uniform(const struct divergence *divergence, struct ir_operand operand)
{
    return operand.kind != IR_VALUE || !divergence->varies[operand.number];
}

/* Whether threads that run the block together can go on to different blocks. */
bool parts_threads(const struct divergence *divergence, const struct ir_block *block);

/* Whether all threads take the same edge into the block. */
bool is_entered_as_one(const struct divergence *divergence, const struct ir_block *block);
