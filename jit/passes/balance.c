/* The integer pipe takes a warp every other cycle, and so does the half of the floating-point pipe that multiplies
 * integers. Moves, plain sums and some choices can run on either, and go to the one that a block uses less. */
#include "jit/passes/fold.h"

static bool is_register(struct ir_operand operand)
{
    return operand.kind == IR_PHYSICAL && operand.file == IR_REGISTER;
}

static bool is_absent(struct ir_operand operand)
{
    return operand.kind == IR_NONE || same_operand(operand, zero_register());
}

static bool move_copy(struct compilation *compilation, struct ir_instruction *copy, struct ir_operand from)
{
    if (!is_register(from) && from.kind != IR_IMMEDIATE && from.file != IR_UNIFORM)
        return false;
    rewrite(compilation, copy, SASS_IMAD, IR_WITH(.type = SASS_U32), 1,
            IR_LIST(zero_register(), zero_register(), from));
    return true;
}

/* A guard is read earlier than an operand. */
static bool is_ready_as_guard(const struct ir_instruction *user, struct ir_operand predicate)
{
    enum { DISTANCE = 6 };
    for (unsigned i = 0; i < DISTANCE && (user = user->previous); i++)
        for (unsigned j = 0; j < user->result_count; j++)
            if (same_operand(user->results[j], without_modifiers(predicate)))
                return false;
    return true;
}

/* A choice that may leave its register as it is, is a guarded move. */
static bool move_choice(struct compilation *compilation, struct ir_instruction *choice)
{
    struct ir_operand condition = ir_source(choice, 2);
    for (unsigned i = 0; i < 2 && condition.kind == IR_PHYSICAL && !is_guarded(choice); i++) {
        if (same_operand(choice->sources[i], choice->results[0]) && is_ready_as_guard(choice, condition) &&
            move_copy(compilation, choice, choice->sources[!i])) {
            *ir_guard(choice) = i ? condition : ir_inverted(condition);
            return true;
        }
    }
    return false;
}

static bool move_sum(struct compilation *compilation, struct ir_instruction *sum)
{
    struct ir_operand a = ir_source(sum, 0), b = ir_source(sum, 1), carry = ir_source(sum, 3);
    if (has_modifier(a) && is_register(b))
        swap_operands(&a, &b);
    if (has_modifier(a) || !is_absent(ir_source(sum, 2)) || ir_source(sum, 4).kind != IR_NONE)
        return false;
    if (sum->modifiers.flags & SASS_X) {
        if (!is_register(b) && !is_absent(a))
            return false;
        rewrite(compilation, sum, SASS_IMAD, sum->modifiers, 1,
                IR_LIST(a, is_absent(a) ? a : ir_immediate(1), b, carry));
    } else if (b.invert) {
        return false;
    } else if (is_register(b)) {
        rewrite(compilation, sum, SASS_IMAD, IR_PLAIN, 1, IR_LIST(a, ir_immediate(1), b));
    } else if (sass_has(compilation->target, SASS_VIADD)) {
        rewrite(compilation, sum, SASS_VIADD, IR_PLAIN, 1, IR_LIST(a, b));
    } else {
        return false;
    }
    return true;
}

static bool move_shifted_sum(struct compilation *compilation, struct ir_instruction *sum)
{
    struct ir_operand a = sum->sources[0], b = sum->sources[1];
    if (sum->modifiers.flags || has_modifier(a) || !is_register(b) || b.invert)
        return false;
    rewrite(compilation, sum, SASS_IMAD, IR_PLAIN, 1,
            IR_LIST(a, ir_immediate(1U << sum->sources[LEA_SHIFT].number), b));
    return true;
}

static bool move_to_multiplier(struct compilation *compilation, struct ir_instruction *instruction)
{
    if (!has_one_result(instruction))
        return false;
    switch (instruction->opcode) {
    case SASS_MOV: return move_copy(compilation, instruction, instruction->sources[0]);
    case SASS_SEL: return move_choice(compilation, instruction);
    case SASS_IADD3: return move_sum(compilation, instruction);
    case SASS_LEA: return move_shifted_sum(compilation, instruction);
    default: return false;
    }
}

static bool can_leave_half_pipe(const struct ir_instruction *instruction)
{
    if (instruction->opcode != SASS_HFMA2 || instruction->modifiers.type == SASS_F32 ||
        instruction->modifiers.flags & SASS_OOB)
        return false;
    for (unsigned i = 0; i < instruction->source_count; i++)
        if (instruction->sources[i].swizzle)
            return false;
    return true;
}

/* Products of halves can also run on the pipe for doubles, which takes longer but doubles the rate. */
void balance_halves(struct compilation *compilation)
{
    enum { FEWEST = 8 };
    if (!compilation->function->may_have[SASS_HFMA2] || !sass_has(compilation->target, SASS_HFMA2_MMA))
        return;
    FOR_EACH_BLOCK (block, compilation->function) {
        int on_pipe[SASS_PIPE_COUNT] = {0}, all = 0, movable = 0;
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode < SASS_OPCODE_COUNT)
                on_pipe[sass_opcodes[instruction->opcode].pipe]++, all++;
            movable += can_leave_half_pipe(instruction);
        }
        /* The pipe takes a warp every other cycle, so it keeps up with half of the instructions. */
        int excess = on_pipe[SASS_PIPE_F16] - all / 2, moved = MIN(on_pipe[SASS_PIPE_F16] / 2, movable), owed = 0;
        if (excess <= 0 || movable < FEWEST || on_pipe[SASS_PIPE_F64] || on_pipe[SASS_PIPE_TENSOR])
            continue;
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (can_leave_half_pipe(instruction) && (owed += moved) >= movable) {
                instruction->opcode = SASS_HFMA2_MMA;
                owed -= movable;
            }
        }
    }
}

void balance_pipes(struct compilation *compilation)
{
    FOR_EACH_BLOCK (block, compilation->function) {
        int excess = 0; /* cycles of the integer pipe over those of the other */
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode >= SASS_OPCODE_COUNT)
                continue;
            unsigned pipe = sass_opcodes[instruction->opcode].pipe;
            int cycles = sass_issue_interval(compilation->target, &(struct sass_instruction){instruction->opcode});
            excess += pipe == SASS_PIPE_ALU ? cycles : pipe == SASS_PIPE_FMA ? -cycles : 0;
        }
        /* Only after another instruction of the integer pipe, which makes a run of moves alternate. */
        FOR_EACH_INSTRUCTION (instruction, block) {
            const struct ir_instruction *previous = instruction->previous;
            bool follows_integer = previous && previous->opcode < SASS_OPCODE_COUNT &&
                                   sass_opcodes[previous->opcode].pipe == SASS_PIPE_ALU;
            if (excess > 2 && (follows_integer || instruction->opcode != SASS_MOV) &&
                move_to_multiplier(compilation, instruction))
                excess -= 4;
        }
    }
}
