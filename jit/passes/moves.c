/* Moves between registers. */
#include "jit/passes/pass.h"

static void move_to_predicate(struct ir_builder *builder, struct ir_operand to, struct ir_operand from)
{
    if (!is_predicate_file(from.file)) {
        ir_emit(builder, SASS_ISETP, IR_WITH(.compare = SASS_COMPARE_NE, .type = SASS_U32), IR_LIST(to),
                IR_LIST(zero_register(), from));
    } else if (to.file == IR_UNIFORM_PREDICATE && from.kind != IR_BOOLEAN && from.file == IR_PREDICATE) {
        ir_emit(builder, SASS_VOTEU, IR_WITH(.mode = SASS_VOTE_ANY), IR_LIST(IR_NOTHING, to), IR_LIST(from));
    } else {
        /* Only the third source can be uniform. */
        unsigned table = from.invert ? TABLE_TRUE & ~TABLE_C : TABLE_C;
        from = from.kind == IR_BOOLEAN ? IR_NOTHING : without_modifiers(from);
        ir_emit(builder, to.file == IR_PREDICATE ? SASS_PLOP3 : SASS_UPLOP3, IR_PLAIN, IR_LIST(to),
                IR_LIST(IR_NOTHING, IR_NOTHING, from, ir_immediate(table & TABLE_A & TABLE_B), ir_immediate(0)));
    }
}

void emit_move(struct ir_builder *builder, struct ir_operand to, struct ir_operand from)
{
    bool from_register = (from.kind == IR_VALUE || from.kind == IR_PHYSICAL) && from.file == IR_REGISTER;
    if (is_predicate_file(to.file))
        move_to_predicate(builder, to, from);
    else if (is_predicate_file(from.file))
        ir_emit(builder, SASS_SEL, IR_PLAIN, IR_LIST(to), IR_LIST(zero_register(), ir_immediate(1), ir_inverted(from)));
    else if (from.kind == IR_CONSTANT)
        ir_emit(builder, to.file == IR_UNIFORM ? SASS_ULDC : SASS_LDC, IR_PLAIN, IR_LIST(to), IR_LIST(from));
    else if (to.file == IR_UNIFORM)
        ir_emit(builder, from_register ? SASS_R2UR : SASS_UMOV, IR_PLAIN, IR_LIST(to), IR_LIST(from));
    else
        ir_emit(builder, SASS_MOV, IR_PLAIN, IR_LIST(to), IR_LIST(is_zero(from) ? zero_register() : from));
}

static bool is_register(struct ir_operand operand, struct ir_operand wanted)
{
    return operand.kind == IR_PHYSICAL && operand.file == wanted.file && operand.number == wanted.number;
}

/* Three exclusive ors, since no register need be free. */
static void exchange(struct ir_builder *builder, struct ir_operand a, struct ir_operand b)
{
    static const uint16_t OPCODES[] = {[IR_REGISTER] = SASS_LOP3,
                                       [IR_PREDICATE] = SASS_PLOP3,
                                       [IR_UNIFORM] = SASS_ULOP3,
                                       [IR_UNIFORM_PREDICATE] = SASS_UPLOP3};
    for (unsigned i = 0; i < 3; i++)
        ir_emit(builder, OPCODES[a.file], IR_PLAIN, IR_LIST(i == 1 ? b : a),
                IR_LIST(a, b, IR_NOTHING, ir_immediate(TABLE_A ^ TABLE_B)));
}

static bool is_still_read(const struct move *moves, unsigned count, unsigned index)
{
    for (unsigned i = 0; i < count; i++)
        if (i != index && is_register(moves[i].from, moves[index].to))
            return true;
    return false;
}

void emit_parallel_moves(struct ir_builder *builder, struct move *moves, unsigned count)
{
    while (count) {
        unsigned before = count;
        for (unsigned i = count; i--;) {
            struct move move = moves[i];
            bool is_idle = move.to.kind == IR_NONE || move.from.kind == IR_NONE ||
                           (is_register(move.from, move.to) && !move.from.invert);
            if (!is_idle && is_still_read(moves, count, i))
                continue;
            if (!is_idle)
                emit_move(builder, move.to, move.from);
            moves[i] = moves[--count];
        }
        if (count < before)
            continue;
        /* Only cycles are left. */
        struct ir_operand a = moves[0].to, b = without_modifiers(moves[0].from);
        exchange(builder, a, b);
        for (unsigned i = 0; i < count; i++)
            if (is_register(moves[i].from, a) || is_register(moves[i].from, b))
                moves[i].from.number ^= a.number ^ b.number;
    }
}
