#include "jit/passes/polls.h"

enum { LARGEST_SLICE = 32 };

bool calls_quietly(const struct compilation *compilation, const struct ir_instruction *call)
{
    const struct ir_function *callee = known_callee(compilation, call);
    return callee && !callee->code.may_yield;
}

/* Whether it may be looking for what another thread does. */
static bool polls(const struct compilation *compilation, const struct ir_instruction *instruction)
{
    if (instruction->opcode == IR_CALL)
        return !calls_quietly(compilation, instruction);
    unsigned properties = properties_of(instruction);
    if (!(properties & SASS_LOADS && properties & SASS_STORES) && instruction->opcode != SASS_SYNCS)
        return false;
    FOR_EACH_RESULT (result, instruction)
        if (uses_of(compilation, *result))
            return true;
    return false;
}

static bool has_results_used_elsewhere(const struct compilation *compilation, const struct ir_block *block)
{
    int64_t uses = 0;
    FOR_EACH_INSTRUCTION (instruction, block) {
        FOR_EACH_RESULT (result, instruction)
            uses += uses_of(compilation, *result);
        FOR_EACH_USE (use, instruction)
            uses -= definition_of(compilation, *use)->block == block;
    }
    return uses;
}

/* The block, if it polls, or NULL. The loop that stands for an atomic operation on shared memory is no wait, since
 * some thread wins each round: it counts as one instruction of the block before it. */
static struct ir_block *place_of_poll(const struct compilation *compilation, struct ir_block *block)
{
    struct ir_block *place = NULL;
    FOR_EACH_INSTRUCTION (instruction, block) {
        if (instruction->opcode == SASS_ATOMS && instruction->modifiers.mode == SASS_ATOMIC_CAST_SPIN &&
            block->loop == block)
            return has_results_used_elsewhere(compilation, block) ? block->dominator : NULL;
        place = polls(compilation, instruction) ? block : place;
    }
    return place;
}

/* Whether the way that the branch takes follows from what was known on entering the loop. */
static bool is_foregone(const struct compilation *compilation, const struct ir_block *header,
                        struct ir_instruction *branch)
{
    struct ir_instruction *slice[LARGEST_SLICE] = {branch};
    for (unsigned next = 0, count = 1; next < count; next++) {
        FOR_EACH_USE (use, slice[next]) {
            struct ir_instruction *maker = definition_of(compilation, *use);
            bool is_seen = !is_in_loop(maker->block, header);
            for (unsigned i = 0; i < count; i++)
                is_seen |= slice[i] == maker;
            if (is_seen)
                continue;
            if (count == LARGEST_SLICE || !is_pure(maker) || (maker->opcode == IR_PHI && maker->block != header))
                return false;
            slice[count++] = maker;
        }
    }
    return true;
}

/* For each header, whether the loop ends after a number of trips that no other thread can change. */
static bool *find_counted_loops(struct compilation *compilation)
{
    uint32_t count = compilation->function->blocks.count;
    bool *is_counted = SCRATCH(compilation, bool, count), *is_open = SCRATCH(compilation, bool, count);
    FOR_EACH_BLOCK (block, compilation->function) {
        for (uint32_t i = 0; i < block->successors.count; i++) {
            for (const struct ir_block *header = block->loop; header && !is_in_loop(block->successors.items[i], header);
                 header = header->outer_loop) {
                is_open[header->index] = is_open[header->index] || block->loop != header ||
                                         !dominates(block, latch_of(header)) ||
                                         !is_foregone(compilation, header, block->last);
                is_counted[header->index] = !is_open[header->index];
            }
        }
    }
    return is_counted;
}

/* The test of an mbarrier mostly succeeds, if need be after a pause. Its loop need yield only when it fails. */
static bool waits_by_itself(const struct ir_block *block)
{
    FOR_EACH_INSTRUCTION (instruction, block)
        if (tests_phase(instruction))
            return true;
    return false;
}

void find_yields(struct compilation *compilation, const struct divergence *divergence, bool *yields)
{
    const bool *is_counted = NULL;
    FOR_EACH_BLOCK (block, compilation->function) {
        const struct ir_block *place = place_of_poll(compilation, block);
        compilation->function->code.may_yield |= place != NULL;
        if (place && !divergence->is_irreducible) {
            is_counted = is_counted ? is_counted : find_counted_loops(compilation);
            for (place = place->loop; place && is_counted[place->index];)
                place = place->outer_loop;
        }
        if (!place || divergence->agrees[place->index])
            continue;
        if (place == block && waits_by_itself(block) && !divergence->is_irreducible)
            place = latch_of(place);
        yields[place->index] = true;
    }
}
