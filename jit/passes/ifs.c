/* Turns a branch between two short arms into straight code. What has an effect runs under the condition, the rest
 * runs anyway, and phis become choices. That saves the jumps and the barrier, and lets loads start early. */
#include "jit/passes/flow.h"

enum {
    MOST_COST = 14,
    SLOW_COST = 3,
    LONGEST_TEST = 4,
    REFUSED = MOST_COST + 1,
};

static unsigned cost_of(const struct ir_block *arm)
{
    unsigned cost = 0;
    if (arm->last->opcode != IR_JUMP)
        return REFUSED;
    for (const struct ir_instruction *at = arm->first; at != arm->last && cost < REFUSED; at = at->next) {
        unsigned properties = properties_of(at);
        bool arrives = at->opcode == SASS_SYNCS && !runs_once_per_warp(at) && !tests_phase(at);
        if (properties & (SASS_ORDERS | SASS_JUMPS | SASS_COLLECTIVE | SASS_VOLATILE) && !arrives)
            return REFUSED;
        cost += properties == SASS_WAITED ? SLOW_COST : at->opcode != IR_PHI && at->opcode != IR_COPY;
    }
    return cost;
}

static void add_guard(struct compilation *compilation, struct ir_instruction *instruction, struct ir_operand condition)
{
    *ir_guard(instruction) =
        is_guarded(instruction) ? emit_both(compilation, instruction, *ir_guard(instruction), condition) : condition;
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
    if (needs_guard && uses_of(compilation, value) != 1)
        return false;
    /* An inner `if` that leaves the same value needs only the stricter guard. */
    if (needs_guard && is_guarded(maker) && !same_operand(*ir_guard(maker), condition)) {
        bool leaves_same = maker->has_fallbacks && has_one_result(maker) && same_operand(*ir_fallbacks(maker), other);
        if (leaves_same)
            add_guard(compilation, maker, condition);
        return leaves_same;
    }
    for (unsigned i = 0; i < 2 && maker->opcode == SASS_SEL && !is_guarded(maker); i++) {
        if (same_operand(maker->sources[i], other)) {
            struct ir_operand takes_new = i ? maker->sources[2] : ir_inverted(maker->sources[2]);
            takes_new = emit_both(compilation, maker, takes_new, condition);
            maker->sources[2] = i ? takes_new : ir_inverted(takes_new);
            return true;
        }
    }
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

/* The phi of an inner `if` has become a copy. It hides nothing if this is its only use. */
static struct ir_operand behind_copy(const struct compilation *compilation, struct ir_operand value)
{
    const struct ir_instruction *copy = made_by(compilation, value, IR_COPY);
    return copy && value.file == IR_REGISTER && uses_of(compilation, value) == 1 ? copy->sources[0] : value;
}

static struct ir_operand choose(struct compilation *compilation, struct ir_block *block, struct ir_instruction *phi)
{
    struct ir_block *const *arms = block->successors.items;
    struct ir_operand condition = block->last->sources[0];
    struct ir_operand if_true = phi->sources[arms[0]->edge], if_false = phi->sources[arms[1]->edge];
    if (if_true.kind == IR_NONE || if_false.kind == IR_NONE || same_operand(if_true, if_false))
        return if_true.kind == IR_NONE ? if_false : if_true;
    if_true = behind_copy(compilation, if_true), if_false = behind_copy(compilation, if_false);
    if (merge_in_place(compilation, arms[0], condition, if_true, if_false))
        return if_true;
    if (merge_in_place(compilation, arms[1], ir_inverted(condition), if_false, if_true))
        return if_false;
    struct ir_builder builder = builder_before(compilation, arms[1]->last);
    if (phi->results[0].file == IR_PREDICATE)
        return ir_test(&builder, SASS_PLOP3, IR_PLAIN,
                       IR_LIST(if_true, if_false, condition, ir_immediate((TABLE_A & TABLE_C) | (TABLE_B & ~TABLE_C))));
    struct ir_operand chosen = ir_compute(&builder, SASS_SEL, IR_PLAIN, 1, IR_LIST(if_true, if_false, condition));
    index_results(compilation, builder.before->previous);
    compilation->values.items[chosen.number].uses = 1;
    return chosen;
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

/* Whether both are empty ways to one block, whose phis cannot tell them apart. */
static bool lead_alike(const struct ir_block *a, const struct ir_block *b)
{
    if (a->first->opcode != IR_JUMP || b->first->opcode != IR_JUMP || a->successors.items[0] != b->successors.items[0])
        return false;
    FOR_EACH_PHI (phi, a->successors.items[0])
        if (!same_operand(phi->sources[a->edge], phi->sources[b->edge]))
            return false;
    return true;
}

static bool is_short_test(const struct ir_block *block)
{
    unsigned count = 0;
    for (const struct ir_instruction *at = block->first; at != block->last; at = at->next)
        if (!is_speculable(at) || properties_of(at) & SASS_WAITED || ++count > LONGEST_TEST)
            return false;
    return block->last->opcode == IR_BRANCH;
}

/* `a || b` needs only one branch, if b is cheap and has no effect. */
static bool join_branches(struct compilation *compilation, struct ir_block *block)
{
    for (unsigned way = 0; way < 4 && block->last->opcode == IR_BRANCH; way++) {
        unsigned first = way / 2, second = way % 2;
        struct ir_block *shortcut = block->successors.items[first], *test = block->successors.items[!first];
        if (!is_short_test(test) || !lead_alike(shortcut, test->successors.items[second]))
            continue;
        struct ir_operand a = block->last->sources[0], b = test->last->sources[0];
        struct ir_operand goes_on =
            emit_both(compilation, test->last, first ? a : ir_inverted(a), second ? b : ir_inverted(b));
        test->last->sources[0] = second ? goes_on : ir_inverted(goes_on);
        remove_predecessor(shortcut->successors.items[0], shortcut);
        shortcut->successors.count = 0;
        remove_instruction(block->last);
        ir_jump(&(struct ir_builder){compilation->function, block}, test);
        return absorb_successor(block);
    }
    return false;
}

void convert_ifs(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    bool changed = false;
    index_values(compilation);
    for (uint32_t index = function->blocks.count; index--;) {
        struct ir_block *block = function->blocks.items[index];
        changed |= join_branches(compilation, block);
        changed |= convert(compilation, block);
    }
    if (changed)
        analyze_flow(compilation);
}
