/* Turns a branch between two short arms into straight code. What has an effect runs under the condition, the rest
 * runs anyway, and phis become choices. That saves the jumps and the barrier, and lets loads start early. */
#include "jit/passes/flow.h"

enum {
    MOST_COST = 14,
    SLOW_COST = 3,
    REFUSED = MOST_COST + 1,
};

static unsigned cost_of(const struct ir_block *arm)
{
    unsigned cost = 0;
    if (arm->last->opcode != IR_JUMP)
        return REFUSED;
    for (const struct ir_instruction *at = arm->first; at != arm->last && cost < REFUSED; at = at->next) {
        unsigned properties = properties_of(at);
        if (properties & (SASS_ORDERS | SASS_JUMPS | SASS_COLLECTIVE | SASS_VOLATILE))
            return REFUSED;
        cost += properties == SASS_WAITED ? SLOW_COST : at->opcode != IR_PHI && at->opcode != IR_COPY;
    }
    return cost;
}

static void add_guard(struct compilation *compilation, struct ir_instruction *instruction, struct ir_operand condition)
{
    struct ir_builder builder = builder_before(compilation, instruction);
    if (is_guarded(instruction))
        condition =
            ir_test(&builder, SASS_PLOP3, IR_PLAIN,
                    IR_LIST(*ir_guard(instruction), condition, ir_boolean(true), ir_immediate(TABLE_A & TABLE_B)));
    *ir_guard(instruction) = condition;
}

/* Lets the instruction that makes `value` in the arm leave `other` there when it does not run. */
static bool merge_in_place(struct compilation *compilation, const struct ir_block *arm, struct ir_operand condition,
                           struct ir_operand value, struct ir_operand other)
{
    struct ir_instruction *maker = definition_of(compilation, value);
    if (!maker || maker->block != arm || value.file != IR_REGISTER || maker->opcode >= SASS_OPCODE_COUNT)
        return false;
    /* The others have got the condition already, perhaps along with that of an inner branch. */
    bool needs_guard = is_speculable(maker);
    if (needs_guard &&
        (uses_of(compilation, value) != 1 || (is_guarded(maker) && !same_operand(*ir_guard(maker), condition))))
        return false;
    /* The other value must be there before, and be worth a register of its own. */
    const struct ir_instruction *other_maker = definition_of(compilation, other);
    if ((other.kind == IR_VALUE && !other_maker) ||
        (!is_guarded(maker) && (!other_maker || !has_one_result(maker) || maker->results[0].kind != IR_VALUE)) ||
        (other_maker && other_maker->block->predecessors.count == 1 && other_maker->block->dominator == arm->dominator))
        return false;
    for (unsigned i = 0; i < maker->result_count; i++) {
        for (unsigned j = 0; j < ir_width(&maker->results[i]); j++) {
            if (!same_operand(ir_word(maker->results[i], j), value))
                continue;
            add_fallbacks(compilation, maker);
            struct ir_operand *fallback = &ir_words(&ir_fallbacks(maker)[i])[j];
            if (fallback->kind != IR_NONE && !same_operand(*fallback, other))
                return false;
            *fallback = other;
        }
    }
    if (needs_guard)
        *ir_guard(maker) = condition;
    return true;
}

static struct ir_operand choose(struct compilation *compilation, struct ir_block *block, struct ir_instruction *phi)
{
    struct ir_block *const *arms = block->successors.items;
    struct ir_operand condition = block->last->sources[0];
    struct ir_operand if_true = phi->sources[arms[0]->edge], if_false = phi->sources[arms[1]->edge];
    if (if_true.kind == IR_NONE || if_false.kind == IR_NONE || same_operand(if_true, if_false))
        return if_true.kind == IR_NONE ? if_false : if_true;
    if (merge_in_place(compilation, arms[0], condition, if_true, if_false))
        return if_true;
    if (merge_in_place(compilation, arms[1], ir_inverted(condition), if_false, if_true))
        return if_false;
    struct ir_builder builder = builder_before(compilation, arms[1]->last);
    if (phi->results[0].file == IR_PREDICATE)
        return ir_test(&builder, SASS_PLOP3, IR_PLAIN,
                       IR_LIST(if_true, if_false, condition, ir_immediate((TABLE_A & TABLE_C) | (TABLE_B & ~TABLE_C))));
    return ir_compute(&builder, SASS_SEL, IR_PLAIN, 1, IR_LIST(if_true, if_false, condition));
}

static bool convert(struct compilation *compilation, struct ir_block *block)
{
    if (block->last->opcode != IR_BRANCH)
        return false;
    struct ir_block *arms[] = {block->successors.items[0], block->successors.items[1]};
    if (cost_of(arms[0]) + cost_of(arms[1]) > MOST_COST || arms[0]->successors.items[0] != arms[1]->successors.items[0])
        return false;
    struct ir_block *join = arms[0]->successors.items[0];
    struct ir_operand condition = block->last->sources[0];
    for (unsigned i = 0; i < COUNT_OF(arms); i++)
        FOR_EACH_INSTRUCTION (instruction, arms[i])
            if (instruction != arms[i]->last && !is_speculable(instruction))
                add_guard(compilation, instruction, i ? ir_inverted(condition) : condition);
    FOR_EACH_PHI (phi, join)
        phi->sources[arms[0]->edge] = choose(compilation, block, phi);
    remove_predecessor(join, arms[1]);
    join->predecessors.items[block->edge = arms[0]->edge] = block;
    for (unsigned i = 0; i < COUNT_OF(arms); i++) {
        while (arms[i]->first != arms[i]->last)
            move_instruction(arms[i]->first, block, block->last);
        arms[i]->successors.count = 0;
    }
    remove_instruction(block->last);
    ir_jump(&(struct ir_builder){compilation->function, block}, join);
    /* So that the whole can be an arm in turn. */
    if (cost_of(join) <= MOST_COST)
        absorb_successor(block);
    return true;
}

void convert_ifs(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    bool changed = false;
    index_values(compilation);
    for (uint32_t index = function->blocks.count; index--;)
        changed |= convert(compilation, function->blocks.items[index]);
    if (changed)
        analyze_flow(compilation);
}
