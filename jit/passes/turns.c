/* An instruction that runs once for a warp stands in a loop in which the lanes take turns; see shape.c. Where only the
 * lane that `elect` has chosen can be, or where all lanes ask for the same store, one turn serves. No lane then waits
 * for a lower one, and the simplifier removes the loop. */
#include "jit/passes/divergence.h"
#include "jit/passes/fold.h"

enum { DEEPEST_CONDITION = 4, MOST_DOMINATORS = 32 };

static bool implies_election(const struct compilation *compilation, struct ir_operand condition, unsigned depth)
{
    const struct ir_instruction *maker = definition_of(compilation, condition);
    if (!maker || is_guarded(maker) || depth == DEEPEST_CONDITION)
        return false;
    if (maker->opcode == SASS_ELECT)
        return !condition.invert && equals_number(ir_source(maker, IR_MEMBER_MASK), ALL_LANES);
    if (!made_by(compilation, condition, SASS_PLOP3))
        return false;
    static const uint8_t COLUMNS[LOGIC_INPUTS] = {TABLE_A, TABLE_B, TABLE_C};
    unsigned holds = maker->sources[LOGIC_INPUTS].number ^ (condition.invert ? TABLE_TRUE : 0);
    for (unsigned i = 0; i < LOGIC_INPUTS; i++)
        if ((!(holds & ~COLUMNS[i]) && implies_election(compilation, maker->sources[i], depth + 1)) ||
            (!(holds & COLUMNS[i]) && implies_election(compilation, ir_inverted(maker->sources[i]), depth + 1)))
            return true;
    return false;
}

static bool has_one_lane(const struct compilation *compilation, const struct ir_block *block)
{
    for (unsigned steps = 0; block->dominator && steps < MOST_DOMINATORS; steps++, block = block->dominator) {
        const struct ir_block *above = block->dominator;
        if (block->predecessors.count != 1 || above->last->opcode != IR_BRANCH)
            continue;
        struct ir_operand condition = above->last->sources[0];
        if (implies_election(compilation, above->successors.items[0] == block ? condition : ir_inverted(condition), 0))
            return true;
    }
    return false;
}

/* Doing it again would change nothing. */
static bool is_idempotent(const struct ir_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    return opcode == SASS_UTMASTG || opcode == SASS_UTMAPF || opcode == SASS_UBLKPF || opcode == SASS_UTMACCTL ||
           (opcode == SASS_UBLKCP && instruction->modifiers.mode == SASS_BULK_GLOBAL_FROM_SHARED);
}

static bool all_ask_the_same(struct compilation *compilation, const struct ir_block *block, struct divergence *found)
{
    const struct ir_instruction *request = block->last->opcode == IR_BRANCH ? block->successors.items[1]->first : NULL;
    if (!request || !is_idempotent(request))
        return false;
    if (!found->varies)
        *found = analyze_divergence(compilation);
    FOR_EACH_USE (use, request)
        if (!is_uniform(found, *use))
            return false;
    return true;
}

void drop_turns(struct compilation *compilation)
{
    if (!compilation->function->may_have[SASS_VOTE])
        return;
    index_values(compilation);
    struct divergence divergence = {0};
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->flags & IR_AWAITS_TURN &&
                (has_one_lane(compilation, block) || all_ask_the_same(compilation, block, &divergence))) {
                instruction->flags = 0;
                instruction->results[0] = instruction->results[1];
                become_copy(compilation, instruction, ir_boolean(false));
            }
        }
    }
}
