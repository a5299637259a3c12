/* The control-flow graph. From shape_flow on, no edge leads from a block with several successors to one with several
 * predecessors, so there is always a place for what must happen on an edge. A loop has one way in and one way back. */
#pragma once

#include "jit/passes/pass.h"

typedef ARENA_ARRAY(struct ir_block *) block_list;

/* Drops what cannot be reached, joins blocks that always follow each other, and finds dominators and loops. It sorts
 * the blocks so that only the edges that close cycles lead backwards, and otherwise keeps their order. */
void analyze_flow(struct compilation *compilation);

static inline bool dominates(const struct ir_block *a, const struct ir_block *b)
{
    return a->first_below <= b->first_below && b->first_below <= a->last_below;
}

static inline bool is_in_loop(const struct ir_block *block, const struct ir_block *header)
{
    const struct ir_block *loop = block->loop;
    while (loop && loop->loop_depth > header->loop_depth)
        loop = loop->outer_loop;
    return loop == header;
}

/* The block that leads back to the header. */
static inline const struct ir_block *latch_of(const struct ir_block *header)
{
    return header->predecessors.items[header->predecessors.items[0] == header->dominator];
}

static inline bool closes_cycle(const struct ir_block *block)
{
    for (uint32_t i = 0; i < block->predecessors.count; i++)
        if (block->predecessors.items[i]->index >= block->index)
            return true;
    return false;
}

/* A guess at how often a block runs. */
static inline float frequency_of(const struct ir_block *block)
{
    enum { LOG_TRIPS = 3, DEEPEST = 8 };
    return 1 << LOG_TRIPS * MIN(block->loop_depth, DEEPEST);
}

/* The block does nothing but end the thread. */
static inline bool only_exits(const struct ir_block *block)
{
    return block->first->opcode == IR_EXIT;
}

/* Forgets a predecessor, and its source in each phi. */
void remove_predecessor(struct ir_block *block, const struct ir_block *predecessor);

/* Makes the block's one successor part of it, if nothing else leads there. Its phis are then copies. */
bool absorb_successor(struct ir_block *block);

/* Moves the instructions after this one, and the successors, to a new block. The old one is left with no end. */
struct ir_block *split_block(struct ir_function *function, struct ir_instruction *last);
