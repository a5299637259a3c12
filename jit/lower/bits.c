/* Logic, shifts and bit fields. */
#include "jit/lower/lowering.h"

enum { FIELD_OPERAND_MASK = 0xff }; /* of the position and length of a 32-bit field */

void lower_logic(struct lowering *self)
{
    enum ptx_type type = take_type(self, self->opcode == PTX_CNOT ? BITS_TYPES : BITS_TYPES | TYPE_SET(PRED));
    datum a = source(self, 1, type);
    switch (self->opcode) {
    case PTX_AND: result(self, type, both(self, a, source(self, 2, type))); break;
    case PTX_OR: result(self, type, either(self, a, source(self, 2, type))); break;
    case PTX_XOR: result(self, type, differ(self, a, source(self, 2, type))); break;
    case PTX_NOT: result(self, type, type == TYPE_PRED ? ir_inverted(a) : logic(self, ~TABLE_A, a, ZERO, ZERO)); break;
    default: {
        datum zero = number_like(self, a, 0);
        datum is_zero = compare(self, SASS_COMPARE_EQ, extended(self, a, type), zero, false);
        result(self, type, choose(self, is_zero, number_like(self, a, 1), zero));
    }
    }
}

void lower_lop3(struct lowering *self)
{
    enum ptx_modifier join = take_one(self, DOT_AND, DOT_OR);
    enum ptx_type type = take_type(self, TYPE_SET(B32));
    datum a = source(self, 1, type), b = source(self, 2, type), c = source(self, 3, type);
    datum value = logic(self, constant_of(self, take_operand(self, 4), INT32_MIN, UINT32_MAX), a, b, c);
    const struct ptx_operand *test = NULL, *word = take_operand(self, 0);
    if (join)
        word = split_pair(word, &test);
    if (test) {
        datum is_set = compare(self, SASS_COMPARE_NE, value, ZERO, false);
        write_operand(self, test, TYPE_PRED,
                      (join == DOT_AND ? both : either)(self, is_set, source(self, 5, TYPE_PRED)));
    }
    write_operand(self, word, type, value);
}

void lower_shift(struct lowering *self)
{
    bool is_left = self->opcode == PTX_SHL;
    enum ptx_type type = take_type(self, is_left ? BITS_TYPES : BITS_TYPES | INTEGER_TYPES);
    datum a = source(self, 1, type), count = source(self, 2, TYPE_U32);
    result(self, type,
           is_left ? shift_left(self, a, count) : shift_right(self, extended(self, a, type), count, is_signed(type)));
}

static uint64_t take_wrap(struct lowering *self)
{
    return need_one(self, DOT_CLAMP, DOT_WRAP) == DOT_WRAP ? SASS_WRAP : 0;
}

void lower_funnel_shift(struct lowering *self)
{
    uint64_t direction = need_one(self, DOT_L, DOT_R) == DOT_L ? SASS_HI : SASS_RIGHT;
    struct sass_modifiers modifiers = {direction | take_wrap(self), .type = SASS_U32};
    enum ptx_type type = take_type(self, TYPE_SET(B32));
    datum low = source(self, 1, type), high = source(self, 2, type);
    result(self, type, WORD(self, SHF, modifiers, low, source(self, 3, TYPE_U32), high));
}

/* All ones if no bit is set. With `from_top`, the number of zeros above the bit. */
static datum highest_bit(struct lowering *self, datum a, bool from_top)
{
    struct sass_modifiers modifiers = {from_top ? SASS_SH : 0, .type = SASS_U32};
    datum in_high = WORD(self, FLO, modifiers, high_word(a));
    if (!is_long(a))
        return in_high;
    datum in_low = WORD(self, FLO, modifiers, low_word(a));
    datum *farther = from_top ? &in_low : &in_high;
    *farther = either(self, *farther, ir_immediate(WORD_BITS));
    return choose(self, compare(self, SASS_COMPARE_NE, high_word(a), ZERO, false), in_high, in_low);
}

void lower_count_bits(struct lowering *self)
{
    enum ptx_type type = take_type(self, WIDE_BITS_TYPES);
    datum a = source(self, 1, type);
    if (self->opcode == PTX_CLZ) {
        result(self, TYPE_U32, subtract(self, ir_immediate(type_bits(type) - 1), highest_bit(self, a, false)));
        return;
    }
    datum count = WORD(self, POPC, IR_PLAIN, low_word(a));
    result(self, TYPE_U32, is_long(a) ? add(self, count, WORD(self, POPC, IR_PLAIN, high_word(a))) : count);
}

void lower_find_bit(struct lowering *self)
{
    bool from_top = take(self, DOT_SHIFTAMT);
    enum ptx_type type = take_type(self, WORD_INTEGER_TYPES | LONG_INTEGER_TYPES);
    datum a = source(self, 1, type);
    if (is_signed(type))
        a = differ(self, a, shift_right(self, a, ir_immediate(type_bits(type) - 1), true));
    result(self, TYPE_U32, highest_bit(self, a, from_top));
}

/* Searching down is searching up in the reversed mask. The place is found by halving. */
void lower_find_nth_bit(struct lowering *self)
{
    enum ptx_type type = take_type(self, TYPE_SET(B32));
    datum mask = source(self, 1, type), base = source(self, 2, type), offset = source(self, 3, type);
    datum top = ir_immediate(WORD_BITS - 1), goes_down = compare(self, SASS_COMPARE_LT, offset, ZERO, true);
    mask = choose(self, goes_down, WORD(self, BREV, IR_PLAIN, mask), mask);
    base = choose(self, goes_down, subtract(self, top, base), base);
    datum span = choose(self, compare(self, SASS_COMPARE_EQ, offset, ZERO, false), ir_immediate(1), ALL_ONES);
    mask = both(self, mask, shift_left(self, span, base));
    datum wanted = extreme(self, magnitude(self, offset), ir_immediate(1), false, false), place = ZERO;
    for (unsigned step = WORD_BITS / 2; step; step /= 2) {
        datum further = add(self, place, ir_immediate(step));
        datum below = WORD(self, POPC, IR_PLAIN, both(self, mask, WORD(self, BMSK, IR_PLAIN, ZERO, further)));
        place = choose(self, compare(self, SASS_COMPARE_LT, below, wanted, false), further, place);
    }
    datum is_found = compare(self, SASS_COMPARE_GE, WORD(self, POPC, IR_PLAIN, mask), wanted, false);
    result(self, type, choose(self, is_found, choose(self, goes_down, subtract(self, top, place), place), ALL_ONES));
}

void lower_reverse_bits(struct lowering *self)
{
    enum ptx_type type = take_type(self, WIDE_BITS_TYPES);
    datum a = source(self, 1, type), low = WORD(self, BREV, IR_PLAIN, high_word(a));
    result(self, type, is_long(a) ? pair(self, low, WORD(self, BREV, IR_PLAIN, low_word(a))) : low);
}

static datum long_ones_above(struct lowering *self, datum length)
{
    if (length.kind == IR_IMMEDIATE)
        return long_immediate(self, length.number < 2 * WORD_BITS ? UINT64_MAX << length.number : 0);
    return shift_left(self, long_immediate(self, UINT64_MAX), length);
}

void lower_extract_bits(struct lowering *self)
{
    enum ptx_type type = take_type(self, WORD_INTEGER_TYPES | LONG_INTEGER_TYPES);
    datum a = source(self, 1, type), position = source(self, 2, TYPE_U32), length = source(self, 3, TYPE_U32);
    if (!is_long(a)) {
        datum shifted = shift_right(self, a, masked(self, position, FIELD_OPERAND_MASK), is_signed(type));
        length = masked(self, length, FIELD_OPERAND_MASK);
        result(self, type, WORD(self, SGXT, IR_WITH(.type = machine_type(type)), shifted, length));
        return;
    }
    datum shifted = shift_right(self, a, position, is_signed(type)), above = long_ones_above(self, length);
    datum field = logic(self, TABLE_A & ~TABLE_B, shifted, above, ZERO);
    if (is_signed(type)) {
        datum sign = shift_right(self, field, subtract(self, length, ir_immediate(1)), false);
        datum is_negative = compare(self, SASS_COMPARE_NE, low_word(sign), ZERO, false);
        field = choose(self, is_negative, either(self, field, above), field);
    }
    result(self, type, field);
}

void lower_insert_bits(struct lowering *self)
{
    enum ptx_type type = take_type(self, WIDE_BITS_TYPES);
    datum field = source(self, 1, type), whole = source(self, 2, type);
    datum position = source(self, 3, TYPE_U32), length = source(self, 4, TYPE_U32), mask;
    if (is_long(whole)) {
        mask = shift_left(self, logic(self, ~TABLE_A, long_ones_above(self, length), ZERO, ZERO), position);
    } else {
        position = masked(self, position, FIELD_OPERAND_MASK);
        mask = WORD(self, BMSK, IR_PLAIN, position, masked(self, length, FIELD_OPERAND_MASK));
    }
    field = shift_left(self, field, position);
    result(self, type, logic(self, (TABLE_A & TABLE_B) | (TABLE_C & ~TABLE_B), field, mask, whole));
}

void lower_bit_mask(struct lowering *self)
{
    enum ptx_type type = take_type(self, TYPE_SET(B32));
    datum position = source(self, 1, type), length = source(self, 2, type);
    result(self, type, WORD(self, BMSK, IR_WITH(take_wrap(self)), position, length));
}

void lower_extend_bits(struct lowering *self)
{
    enum ptx_type type = take_type(self, WORD_INTEGER_TYPES);
    datum a = source(self, 1, type), bits = source(self, 2, TYPE_U32);
    result(self, type, WORD(self, SGXT, IR_WITH(take_wrap(self), .type = machine_type(type)), a, bits));
}

void lower_permute(struct lowering *self)
{
    enum ptx_type type = take_type(self, TYPE_SET(B32));
    enum ptx_modifier mode = take_one(self, DOT_F4E, DOT_RC16);
    datum first = source(self, 1, type), second = source(self, 2, type);
    struct sass_modifiers modifiers = {.mode = mode ? SASS_PRMT_F4E + (mode - DOT_F4E) : SASS_PRMT_INDEX};
    result(self, type, WORD(self, PRMT, modifiers, first, source(self, 3, type), second));
}
