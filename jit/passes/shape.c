/* Gives the control-flow graph the shape that jit/passes/flow.h promises. There are no phis yet. */
#include "jit/passes/flow.h"

static struct ir_block *new_block_to(struct ir_function *function, struct ir_block *target)
{
    struct ir_builder builder = {function, ir_new_block(function)};
    if (only_exits(target))
        ir_emit(&builder, IR_EXIT, IR_PLAIN, IR_EMPTY, IR_EMPTY);
    else
        ir_jump(&builder, target);
    return builder.block;
}

static void find_predecessors(struct ir_function *function)
{
    FOR_EACH_BLOCK (block, function)
        block->predecessors.count = 0;
    FOR_EACH_BLOCK (block, function) {
        for (uint32_t i = 0; i < block->successors.count; i++) {
            block->edge = block->successors.items[i]->predecessors.count;
            ARENA_PUSH(&function->arena, &block->successors.items[i]->predecessors, block);
        }
    }
}

/* Threads that end need not meet first, so each way out gets its own exit. */
static void split_edges(struct ir_function *function)
{
    FOR_EACH_BLOCK (block, function) {
        if (block->last->opcode == IR_JUMP && only_exits(block->successors.items[0])) {
            block->last->opcode = IR_EXIT;
            block->successors.count = 0;
        }
    }
    FOR_EACH_BLOCK (block, function)
        for (uint32_t i = 0; block->last->opcode != IR_JUMP && i < block->successors.count; i++)
            if (block->successors.items[i]->predecessors.count > 1)
                block->successors.items[i] = new_block_to(function, block->successors.items[i]);
}

/* Leads all edges that come back to a loop's header, or all that enter it, through one new block. */
static void funnel(struct ir_function *function, struct ir_block *header, bool coming_back)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < header->predecessors.count; i++)
        count += dominates(header, header->predecessors.items[i]) == coming_back;
    if (count < 2)
        return;
    struct ir_block *between = new_block_to(function, header);
    for (uint32_t i = 0; i < header->predecessors.count; i++)
        if (dominates(header, header->predecessors.items[i]) == coming_back)
            header->predecessors.items[i]->successors.items[0] = between;
}

/* A guard cannot stand on an instruction that threads meet at, nor on one that runs once for the warp. */
static bool needs_branch(const struct ir_instruction *instruction)
{
    return is_guarded(instruction) && (instruction->flags & (IR_ALIGNED | IR_MEMBERS) ||
                                       runs_once_per_warp(instruction) || instruction->opcode == SASS_BPT);
}

/* The source asks for it once for each thread. */
static bool needs_turns(const struct ir_instruction *instruction)
{
    return runs_once_per_warp(instruction) && instruction->source_count && !(instruction->flags & IR_ALIGNED);
}

/* A loop in which the lowest lane that is left runs the instruction, and leaves. */
static void take_turns(struct ir_function *function, struct ir_instruction *instruction, struct ir_block *start,
                       struct ir_block *rest)
{
    struct ir_builder builder = {function, start};
    struct ir_block *run = ir_new_block(function), *next = ir_new_block(function);
    struct ir_operand here =
        ir_compute(&builder, SASS_VOTE, IR_WITH(.mode = SASS_VOTE_ANY), 1, IR_LIST(ir_boolean(true)));
    struct ir_operand lower = ir_compute(&builder, SASS_S2R, IR_PLAIN, 1, IR_LIST(ir_special(SASS_SR_LTMASK)));
    struct ir_operand waits = ir_new_value(function, IR_PREDICATE);
    ir_emit(&builder, SASS_LOP3, IR_PLAIN, IR_LIST(IR_NOTHING, waits),
            IR_LIST(here, lower, ir_immediate(0), ir_immediate(TABLE_A & TABLE_B)))
        ->flags |= IR_AWAITS_TURN;
    ir_branch(&builder, waits, next, run);
    move_instruction(instruction, run, NULL);
    ir_jump(&(struct ir_builder){function, run}, next);
    ir_branch(&(struct ir_builder){function, next}, waits, start, rest);
}

/* From the end, so that no instruction moves twice. */
static void branch_around_guarded(struct ir_function *function, struct ir_block *block)
{
    for (struct ir_instruction *instruction = block->last; instruction;
         instruction = step_in_walk(instruction, false)) {
        if (!needs_branch(instruction) && !needs_turns(instruction))
            continue;
        struct ir_block *rest = split_block(function, instruction), *taken = ir_new_block(function);
        struct ir_operand guard = is_guarded(instruction) ? *ir_guard(instruction) : ir_boolean(true);
        *ir_guard(instruction) = IR_NOTHING;
        if (needs_turns(instruction)) {
            take_turns(function, instruction, taken, rest);
        } else {
            move_instruction(instruction, taken, NULL);
            ir_jump(&(struct ir_builder){function, taken}, rest);
        }
        ir_branch(&(struct ir_builder){function, block}, guard, taken, rest);
        instruction = block->last;
    }
}

void shape_flow(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    FOR_EACH_BLOCK (block, function) {
        struct ir_builder builder = {function, block};
        if (!block->last || block->last->opcode < IR_JUMP)
            ir_emit(&builder, IR_EXIT, IR_PLAIN, IR_EMPTY, IR_EMPTY);
        if (function->is_kernel && block->last->opcode == IR_RETURN)
            block->last->opcode = IR_EXIT;
    }
    compilation->ordered_blocks = function->blocks.count;
    for (uint32_t index = 0; index < compilation->ordered_blocks; index++)
        branch_around_guarded(function, function->blocks.items[index]);
    find_predecessors(function);
    split_edges(function);
    find_predecessors(function);
    analyze_flow(compilation);

    FOR_EACH_BLOCK (block, function) {
        if (block->loop == block) {
            funnel(function, block, true);
            funnel(function, block, false);
        }
    }
    if (function->blocks.count != compilation->ordered_blocks) {
        find_predecessors(function);
        analyze_flow(compilation);
    }
}
