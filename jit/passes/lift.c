/* Starts loads early. The scheduler stops at a branch, but all threads that enter an `if` also reach its end, so a
 * load from there can go in front of it, with the arithmetic of its address.
 *
 * A chain is a row of blocks with such branches between them. Its loads gather at the end of its first block. */
#include "jit/passes/occupancy.h"

enum {
    LONGEST_CHAIN = 256, /* instructions */
    LARGEST_SLICE = 8,
    REGISTERS_TO_SPARE = 2, /* for the operands that the legalizer will move to registers */
};

struct chain {
    struct ir_block *home, *end;
    unsigned length, written_spaces;
    unsigned lifted_words;
    bool is_closed;
};

/* A load and what must go with it, users first. */
struct slice {
    struct ir_instruction *members[LARGEST_SLICE];
    unsigned count;
};

struct lifter {
    struct compilation *compilation;
    struct liveness liveness; /* these three are found for the first load that could move */
    const uint32_t *pressure;
    uint32_t room;
};

static void pass_over(struct chain *chain, const struct ir_instruction *instruction)
{
    unsigned properties = instruction == instruction->block->last ? 0 : properties_of(instruction);
    /* A shuffle or a vote waits for other lanes, but not for their accesses. */
    if (instruction->flags & IR_MEMBERS)
        properties = sass_opcodes[instruction->opcode].properties;
    chain->length++;
    chain->is_closed |= properties & (SASS_ORDERS | SASS_JUMPS | SASS_VOLATILE) || chain->length > LONGEST_CHAIN;
    if (properties & SASS_STORES)
        chain->written_spaces |= spaces_of(instruction);
}

/* Follows the chain to where all paths from its end meet. False if one of them exits or loops first. */
static bool extend(const struct ir_function *function, struct chain *chain)
{
    uint32_t meeting = 0;
    for (uint32_t index = chain->end->index; !chain->is_closed; index++) {
        struct ir_block *block = function->blocks.items[index];
        if (block != chain->end && closes_cycle(block))
            return false;
        if (block != chain->end && index == meeting) {
            bool follows = block->dominator == chain->end && block->loop == chain->end->loop;
            chain->end = block;
            return follows;
        }
        if (!block->successors.count)
            return false;
        for (uint32_t i = 0; i < block->successors.count; i++) {
            if (block->successors.items[i]->index <= index)
                return false;
            meeting = MAX(meeting, block->successors.items[i]->index);
        }
        if (block != chain->end)
            FOR_EACH_INSTRUCTION (instruction, block)
                pass_over(chain, instruction);
    }
    return false;
}

static bool can_pass(const struct chain *chain, const struct ir_instruction *load)
{
    return (load->opcode == SASS_LDG || load->opcode == SASS_LD) && !(properties_of(load) & SASS_STORES) &&
           !(spaces_of(load) & chain->written_spaces);
}

/* A maker that several members need is listed after each of them. */
static bool find_slice(const struct compilation *compilation, const struct chain *chain, struct slice *slice)
{
    for (unsigned i = 0; i < slice->count; i++) {
        FOR_EACH_USE (use, slice->members[i]) {
            struct ir_instruction *maker = definition_of(compilation, *use);
            if (dominates(maker->block, chain->home) || maker == slice->members[slice->count - 1])
                continue;
            if (!is_speculable(maker) || slice->count == LARGEST_SLICE)
                return false;
            slice->members[slice->count++] = maker;
        }
    }
    return true;
}

/* What the slice keeps in registers on the way: the load's results, and those with other users. */
static unsigned words_held(const struct compilation *compilation, const struct slice *slice)
{
    unsigned words = 0;
    for (unsigned i = 0; i < slice->count; i++)
        FOR_EACH_RESULT (result, slice->members[i])
            words += !i || uses_of(compilation, *result) > 1;
    return words;
}

static bool has_room(struct lifter *lifter, const struct chain *chain, const struct ir_instruction *load)
{
    if (!lifter->pressure) {
        lifter->liveness = analyze_liveness(lifter->compilation);
        lifter->pressure = find_pressure(lifter->compilation, &lifter->liveness, IR_REGISTER);
        lifter->room = room_under(least_register_goal(lifter->compilation, &lifter->liveness, lifter->pressure));
    }
    for (uint32_t slot = chain->home->last->position; slot < load->position; slot++)
        if (lifter->pressure[slot] + chain->lifted_words + REGISTERS_TO_SPARE > lifter->room)
            return false;
    return true;
}

static void lift(struct lifter *lifter, struct chain *chain, struct ir_instruction *load)
{
    struct slice slice = {{load}, 1};
    if (!find_slice(lifter->compilation, chain, &slice))
        return;
    chain->lifted_words += words_held(lifter->compilation, &slice);
    chain->is_closed = !has_room(lifter, chain, load);
    for (unsigned i = slice.count; i-- && !chain->is_closed;)
        if (slice.members[i]->block != chain->home)
            move_instruction(slice.members[i], chain->home, chain->home->last);
}

void lift_loads(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    if (function->blocks.count == 1)
        return;
    struct lifter lifter = {compilation};
    bool *is_in_chain = SCRATCH(compilation, bool, function->blocks.count);
    FOR_EACH_BLOCK (home, function) {
        struct chain chain = {home, home};
        if (is_in_chain[home->index] || home->last->opcode != IR_BRANCH)
            continue;
        while (extend(function, &chain)) {
            FOR_EACH_INSTRUCTION (instruction, chain.end) {
                if (chain.is_closed)
                    break;
                if (can_pass(&chain, instruction)) {
                    if (!compilation->values.count)
                        index_values(compilation);
                    lift(&lifter, &chain, instruction);
                } else {
                    pass_over(&chain, instruction);
                }
            }
            is_in_chain[chain.end->index] = !chain.is_closed;
        }
    }
}
