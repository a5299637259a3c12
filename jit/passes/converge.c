/* Keeps the threads of a warp together. Convergence barriers do that for speed, where they can. What must have the
 * whole warp, or the members of a mask, gets a WARPSYNC unless they are known to be there. */
#include "jit/passes/polls.h"

struct convergence {
    struct compilation *compilation;
    struct divergence divergence;
    bool *leaves_together; /* for each block */
    bool *yields;          /* for each block: it polls, and must let the other paths of its warp run */
    bool *may_wait;        /* for each block: threads may stop in it until others have done something, or break out */
    bool *has_events;      /* for each block: threads may meet or part in it */

    /* For each collective opcode, the block that has it where threads may be apart; or whether several do. */
    const struct ir_block *site[SASS_OPCODE_COUNT];
    bool has_rival_sites[SASS_OPCODE_COUNT];
    bool calls_rivals;
};

static bool is_meeting(const struct ir_instruction *instruction)
{
    return instruction->flags & (IR_ALIGNED | IR_MEMBERS);
}

static bool wants_whole_warp(const struct ir_instruction *instruction)
{
    return instruction->flags & IR_ALIGNED ||
           (instruction->flags & IR_MEMBERS && equals_number(instruction->sources[IR_MEMBER_MASK], ALL_LANES));
}

static void survey(struct convergence *convergence, struct ir_block *block)
{
    struct compilation *compilation = convergence->compilation;
    bool agrees = convergence->divergence.agrees[block->index], waits = convergence->yields[block->index];
    convergence->has_events[block->index] = waits;
    FOR_EACH_INSTRUCTION (instruction, block) {
        unsigned opcode = instruction->opcode;
        if (instruction->flags & IR_MEMBERS && !(agrees && wants_whole_warp(instruction))) {
            convergence->has_rival_sites[opcode] |= convergence->site[opcode] && convergence->site[opcode] != block;
            convergence->site[opcode] = block;
        }
        bool calls_others = opcode == IR_CALL && !calls_quietly(compilation, instruction);
        convergence->calls_rivals |= calls_others;
        waits |= is_meeting(instruction) || opcode == SASS_NANOSLEEP || calls_others;
        convergence->has_events[block->index] |= is_meeting(instruction) || may_switch_paths(instruction);
    }
    compilation->function->code.may_yield |= waits;
    convergence->may_wait[block->index] |= waits;
}

/* ---- Who is together ---- */

static bool needs_barrier(const struct convergence *convergence, const struct ir_block *join)
{
    const struct region *region = convergence->divergence.regions[join->index];
    if (!region || is_entered_as_one(&convergence->divergence, join))
        return false;
    for (uint32_t i = 0; i < region->blocks.count; i++)
        if (parts_threads(&convergence->divergence, region->blocks.items[i]))
            return true;
    return false;
}

/* After some threads have broken out of a barrier, the ones around it may let a part of the warp pass. */
static void distrust_breaks(struct convergence *convergence, const struct ir_block *join)
{
    const struct region *region = convergence->divergence.regions[join->index];
    if (!region || !region->exits.count || !needs_barrier(convergence, join))
        return;
    for (uint32_t i = 0; i < region->exits.count; i++) {
        const struct ir_block *outside = region->exits.items[i];
        if (is_entered_as_one(&convergence->divergence, outside))
            continue;
        convergence->may_wait[outside->index] = convergence->may_wait[join->index] = true;
        convergence->compilation->function->code.may_yield = true;
    }
}

static bool enters_together(const struct convergence *convergence, const struct ir_block *block)
{
    if (!convergence->divergence.agrees[block->index])
        return false;
    if (is_entered_as_one(&convergence->divergence, block)) {
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            if (!convergence->leaves_together[block->predecessors.items[i]->index])
                return false;
        return true;
    }
    /* BSYNC does not wait for threads that are waiting themselves. */
    const struct region *region = convergence->divergence.regions[block->index];
    for (uint32_t i = 1; i < region->blocks.count; i++)
        if (convergence->may_wait[region->blocks.items[i]->index])
            return false;
    return convergence->leaves_together[region->start->index];
}

static bool together_after(const struct convergence *convergence, const struct ir_instruction *instruction,
                           bool together)
{
    if (wants_whole_warp(instruction))
        return convergence->divergence.agrees[instruction->block->index];
    if (instruction->opcode == IR_CALL)
        return together && calls_quietly(convergence->compilation, instruction);
    return together && instruction->opcode != SASS_NANOSLEEP;
}

static void find_who_is_together(struct convergence *convergence)
{
    struct ir_function *function = convergence->compilation->function;
    memcpy(convergence->leaves_together, convergence->divergence.agrees, function->blocks.count);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_BLOCK (block, function) {
            bool together = enters_together(convergence, block);
            if (convergence->has_events[block->index])
                FOR_EACH_INSTRUCTION (instruction, block)
                    together = together_after(convergence, instruction, together);
            changed |= together != convergence->leaves_together[block->index];
            convergence->leaves_together[block->index] = together;
        }
    }
}

/* ---- The instructions ---- */

static struct ir_instruction *emit_meeting(struct compilation *compilation, struct ir_instruction *before,
                                           struct ir_operand mask, enum sass_warpsync_mode mode)
{
    struct ir_builder builder = builder_before(compilation, before);
    return ir_emit(&builder, SASS_WARPSYNC, IR_WITH(.mode = mode), IR_EMPTY,
                   IR_LIST(equals_number(mask, ALL_LANES) ? IR_NOTHING : mask));
}

static void drop_members(struct ir_instruction *instruction)
{
    instruction->sources[IR_MEMBER_MASK] = IR_NOTHING;
    instruction->flags &= ~IR_MEMBERS;
}

/* Members may be at another such instruction. The expansion gives this one a slow path that can meet them. */
static void add_check(struct compilation *compilation, struct ir_instruction *instruction)
{
    struct ir_builder builder = builder_before(compilation, instruction);
    struct ir_operand mask = instruction->sources[IR_MEMBER_MASK], check;
    if (is_number(mask) && sass_source_accepts(compilation->target, SASS_BRA, 2) & 1 << SASS_UNIFORM) {
        check = ir_new_value(compilation->function, IR_UNIFORM);
        emit_move(&builder, check, mask);
    } else {
        struct sass_modifiers any = {.mode = SASS_VOTE_ANY};
        struct ir_operand here = ir_compute(&builder, SASS_VOTE, any, 1, IR_LIST(ir_boolean(true)));
        struct ir_operand differs = ir_new_value(compilation->function, IR_PREDICATE);
        /* A shuffle does not mind strangers. */
        unsigned table = instruction->opcode == SASS_SHFL ? TABLE_A & ~TABLE_B : TABLE_A ^ TABLE_B;
        ir_emit(&builder, SASS_LOP3, IR_PLAIN, IR_LIST(IR_NOTHING, differs),
                IR_LIST(mask, here, ir_immediate(0), ir_immediate(table)));
        check = ir_new_value(compilation->function, IR_PREDICATE);
        ir_emit(&builder, SASS_VOTE, any, IR_LIST(IR_NOTHING, check), IR_LIST(differs));
    }
    set_source(compilation, instruction, COLLECTIVE_CHECK, check);
}

/* `met` is the mask whose members have met since the last instruction that could part them. */
static void gather_members(struct convergence *convergence, struct ir_instruction *instruction, bool together,
                           struct ir_operand *met)
{
    struct compilation *compilation = convergence->compilation;
    struct ir_operand mask = instruction->sources[IR_MEMBER_MASK];
    unsigned opcode = instruction->opcode;
    bool all_come = convergence->divergence.agrees[instruction->block->index] && wants_whole_warp(instruction);
    bool has_rivals =
        !compilation->function->is_kernel || convergence->calls_rivals || convergence->has_rival_sites[opcode];
    /* Where the lanes have masks of their own, each group must run it alone. */
    bool by_groups = opcode != SASS_SHFL && opcode != SASS_WARPSYNC && !is_uniform(&convergence->divergence, mask);
    /* No instruction will take this mask, which is seldom right. One that never runs keeps it for a checker. */
    if (together && mask.kind == IR_IMMEDIATE && !equals_number(mask, ALL_LANES))
        *ir_guard(emit_meeting(compilation, instruction, mask, SASS_WARPSYNC_PLAIN)) = ir_boolean(false);
    if (opcode == SASS_WARPSYNC) {
        drop_members(instruction);
        instruction->sources[0] = together || equals_number(mask, ALL_LANES) ? IR_NOTHING : mask;
    } else if (!together && !all_come && has_rivals && !runs_once_per_warp(instruction)) {
        add_check(compilation, instruction);
        mask = IR_NOTHING;
    } else if (by_groups) {
        drop_members(instruction);
        struct ir_instruction *meeting =
            emit_meeting(compilation, instruction, mask, exclusive_meeting(compilation->target));
        emit_barrier(compilation, COLLECTIVE_BARRIER, meeting, instruction->next);
    } else {
        drop_members(instruction);
        if (!together && !same_operand(mask, *met))
            emit_meeting(compilation, instruction, mask, SASS_WARPSYNC_PLAIN);
    }
    *met = mask;
}

/* If one lane needs the slow path all turn to it, so that the quick one needs no barrier. They part there, by the
 * lane's own condition, which becomes the last source. */
static void repair_together(const struct convergence *convergence, struct ir_instruction *repair)
{
    struct ir_builder builder = builder_before(convergence->compilation, repair);
    struct ir_operand *guard = ir_guard(repair), any = ir_new_value(builder.function, IR_PREDICATE);
    ir_emit(&builder, SASS_VOTE, IR_WITH(.mode = SASS_VOTE_ANY), IR_LIST(IR_NOTHING, any), guard, 1);
    struct ir_operand own = *guard;
    *guard = any;
    set_source(convergence->compilation, repair, repair->source_count, own);
}

/* Programs shuffle a value that all lanes have anyway, to tell the compiler so. */
static bool shuffles_equals(const struct convergence *convergence, const struct ir_instruction *instruction)
{
    return instruction->opcode == SASS_SHFL && has_one_result(instruction) &&
           instruction->results[0].kind == IR_VALUE && wants_whole_warp(instruction) &&
           convergence->divergence.agrees[instruction->block->index] &&
           is_uniform(&convergence->divergence, instruction->sources[0]);
}

static void converge_block(struct convergence *convergence, struct ir_block *block)
{
    struct compilation *compilation = convergence->compilation;
    bool together = block->is_converged = enters_together(convergence, block);
    if (!convergence->has_events[block->index])
        return;
    struct ir_operand met = IR_NOTHING;
    FOR_EACH_INSTRUCTION (instruction, block) {
        bool afterwards = together_after(convergence, instruction, together);
        if (instruction->flags & IR_MEMBERS) {
            bool is_idle = shuffles_equals(convergence, instruction);
            gather_members(convergence, instruction, together, &met);
            if (is_idle)
                rewrite(compilation, instruction, SASS_MOV, IR_PLAIN, 1, instruction->sources, 1);
        } else if (instruction->flags & IR_ALIGNED) {
            if (!together && !equals_number(met, ALL_LANES))
                emit_meeting(compilation, instruction, ir_immediate(ALL_LANES), SASS_WARPSYNC_PLAIN);
            met = ir_immediate(ALL_LANES);
        } else if (may_switch_paths(instruction)) {
            met = IR_NOTHING;
            if (is_repair(instruction))
                repair_together(convergence, instruction);
            else if (instruction->opcode == IR_CALL)
                gather_after_call(compilation, instruction, instruction, instruction->next);
        }
        together = afterwards;
        block->is_converged &= together;
    }
}

/* The pass `uniform` has a use for these only where operands must be uniform. */
static void mark_agreed_results(const struct convergence *convergence)
{
    FOR_EACH_BLOCK (block, convergence->compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            struct ir_operand result = ir_result(instruction, 0);
            if (result.kind == IR_VALUE && is_uniform(&convergence->divergence, result))
                instruction->flags |= IR_AGREED;
        }
    }
}

void converge(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    index_values(compilation);
    struct convergence *convergence = SCRATCH(compilation, struct convergence, 1);
    *convergence = (struct convergence){compilation, analyze_divergence(compilation)};
    convergence->leaves_together = SCRATCH(compilation, bool, function->blocks.count);
    convergence->yields = SCRATCH(compilation, bool, function->blocks.count);
    convergence->has_events = SCRATCH(compilation, bool, function->blocks.count);
    find_yields(compilation, &convergence->divergence, convergence->yields);
    convergence->may_wait = arena_copy(compilation->scratch, convergence->yields, function->blocks.count);
    FOR_EACH_BLOCK (block, function) {
        survey(convergence, block);
        distrust_breaks(convergence, block);
    }
    find_who_is_together(convergence);
    if (has_warpgroup_products(function))
        mark_agreed_results(convergence);
    FOR_EACH_BLOCK (block, function) {
        if (convergence->yields[block->index]) {
            struct ir_builder builder = builder_before(compilation, first_after_phis(block));
            ir_emit(&builder, SASS_YIELD, IR_PLAIN, IR_EMPTY, IR_EMPTY);
        }
        converge_block(convergence, block);
    }

    struct region **regions = convergence->divergence.regions;
    FOR_EACH_BLOCK (block, function) {
        if (needs_barrier(convergence, block))
            emit_barrier(compilation, regions[block->index]->barrier, regions[block->index]->start->last,
                         first_after_phis(block));
        else
            regions[block->index] = NULL;
    }
    /* A thread leaves one region before it waits at the end of another, and an inner one before an outer one. */
    for (uint32_t index = function->blocks.count; index--;) {
        const struct region *region = regions[index];
        for (uint32_t i = 0; region && i < region->exits.count; i++) {
            struct ir_builder builder = builder_before(compilation, region->exits.items[i]->first);
            ir_emit(&builder, SASS_BREAK, IR_PLAIN, IR_EMPTY, IR_LIST(barrier_register(region->barrier)));
        }
    }
}
