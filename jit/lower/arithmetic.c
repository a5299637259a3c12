/* Integer operations on words and on pairs, from which the handlers build theirs. */
#include "jit/lower/lowering.h"

static enum sass_type word_type(bool with_sign)
{
    return with_sign ? SASS_S32 : SASS_U32;
}

datum number_like(struct lowering *self, datum model, int64_t number)
{
    return is_long(model) ? long_immediate(self, number) : ir_immediate(number);
}

datum copy_of(struct lowering *self, datum value)
{
    datum copy = value.file == IR_PREDICATE ? new_predicate(self) : new_words(self, ir_width(&value));
    ir_copy(&self->builder, copy, value);
    return copy;
}

datum multiply_add(struct lowering *self, datum a, datum b, datum c)
{
    return ir_compute(&self->builder, is_long(a) ? IR_MULTIPLY_ADD_64 : SASS_IMAD, IR_PLAIN, ir_width(&a),
                      IR_LIST(a, b, c));
}

datum multiply(struct lowering *self, datum a, datum b)
{
    return multiply_add(self, a, b, number_like(self, a, 0));
}

datum add(struct lowering *self, datum a, datum b)
{
    return is_long(a) ? multiply_add(self, b, long_immediate(self, 1), a) : WORD(self, IADD3, IR_PLAIN, a, b, ZERO);
}

datum subtract(struct lowering *self, datum a, datum b)
{
    if (is_long(a))
        return multiply_add(self, b, long_immediate(self, UINT64_MAX), a);
    return add(self, a, b.kind == IR_IMMEDIATE ? ir_immediate(-b.number) : ir_negated(b));
}

datum add_saturating(struct lowering *self, datum a, datum b, bool subtracts)
{
    datum wrapped = (subtracts ? subtract : add)(self, a, b);
    unsigned terms_agree = subtracts ? TABLE_A ^ TABLE_B : ~(TABLE_A ^ TABLE_B);
    datum signs = logic(self, terms_agree & (TABLE_A ^ TABLE_C), a, b, wrapped);
    datum limit = differ(self, shift_right(self, a, ir_immediate(WORD_BITS - 1), true), ir_immediate(INT32_MAX));
    return choose(self, compare(self, SASS_COMPARE_LT, signs, ZERO, true), limit, wrapped);
}

datum negative(struct lowering *self, datum a)
{
    return subtract(self, number_like(self, a, 0), a);
}

datum magnitude(struct lowering *self, datum a)
{
    if (!is_long(a))
        return WORD(self, IABS, IR_PLAIN, a);
    datum is_negative = compare(self, SASS_COMPARE_LT, high_word(a), ZERO, true);
    return choose(self, is_negative, negative(self, a), a);
}

datum multiply_wide(struct lowering *self, datum a, datum b, bool with_sign)
{
    a = ir_extend(&self->builder, a, with_sign);
    return multiply(self, a, ir_extend(&self->builder, b, with_sign));
}

/* Long multiplication with words for digits. */
static datum multiply_high_long(struct lowering *self, datum a, datum b)
{
    const struct sass_modifiers plain = {.type = SASS_U32}, with_carry = {SASS_X, .type = SASS_U32};
    datum middle = new_words(self, 2), middle_carry = new_predicate(self), low_carry = new_predicate(self);
    datum cross = ir_compute(&self->builder, SASS_IMAD_WIDE, plain, 2, IR_LIST(low_word(a), high_word(b)));
    ir_emit(&self->builder, SASS_IMAD_WIDE, plain, IR_LIST(middle, middle_carry),
            IR_LIST(high_word(a), low_word(b), cross));
    datum lowest = ir_compute(&self->builder, SASS_IMAD_WIDE, plain, 2, IR_LIST(low_word(a), low_word(b)));
    ir_emit(&self->builder, SASS_IADD3, IR_PLAIN, IR_LIST(IR_NOTHING, low_carry),
            IR_LIST(high_word(lowest), low_word(middle)));
    datum upper = pair(self, high_word(middle), choose(self, middle_carry, ir_immediate(1), ZERO));
    return ir_compute(&self->builder, SASS_IMAD_WIDE, with_carry, 2,
                      IR_LIST(high_word(a), high_word(b), upper, low_carry));
}

static datum if_negative(struct lowering *self, datum tested, datum value)
{
    datum signs = shift_right(self, high_word(tested), ir_immediate(WORD_BITS - 1), true);
    return both(self, value, pair(self, signs, signs));
}

datum multiply_high(struct lowering *self, datum a, datum b, bool with_sign)
{
    if (!is_long(a))
        return WORD(self, IMAD_HI, IR_WITH(.type = word_type(with_sign)), a, b, long_immediate(self, 0));
    datum high = multiply_high_long(self, a, b);
    if (!with_sign)
        return high;
    high = subtract(self, high, if_negative(self, a, b));
    return subtract(self, high, if_negative(self, b, a));
}

datum extreme(struct lowering *self, datum a, datum b, bool with_sign, bool is_minimum)
{
    if (!is_long(a))
        return ir_compute(&self->builder, sass_has(target_of(self), SASS_VIMNMX) ? SASS_VIMNMX : SASS_IMNMX,
                          IR_WITH(.type = word_type(with_sign)), 1, IR_LIST(a, b, ir_boolean(is_minimum)));
    return choose(self, compare(self, is_minimum ? SASS_COMPARE_LT : SASS_COMPARE_GT, a, b, with_sign), a, b);
}

datum logic(struct lowering *self, unsigned table, datum a, datum b, datum c)
{
    datum truths = ir_immediate(table & TABLE_ALL);
    if (a.file == IR_PREDICATE)
        return TEST(self, PLOP3, IR_PLAIN, a, b, c, truths, ZERO);
    datum low = WORD(self, LOP3, IR_PLAIN, low_word(a), low_word(b), low_word(c), truths);
    return is_long(a) ? pair(self, low, WORD(self, LOP3, IR_PLAIN, high_word(a), high_word(b), high_word(c), truths))
                      : low;
}

static datum unused_like(datum model)
{
    return model.file == IR_PREDICATE ? ALWAYS : ZERO;
}

datum both(struct lowering *self, datum a, datum b)
{
    return logic(self, TABLE_A & TABLE_B, a, b, unused_like(a));
}

datum either(struct lowering *self, datum a, datum b)
{
    return logic(self, TABLE_A | TABLE_B, a, b, unused_like(a));
}

datum differ(struct lowering *self, datum a, datum b)
{
    return logic(self, TABLE_A ^ TABLE_B, a, b, unused_like(a));
}

datum masked(struct lowering *self, datum word, uint32_t mask)
{
    return word.kind == IR_IMMEDIATE ? ir_immediate(word.number & mask) : both(self, word, ir_immediate(mask));
}

datum shift_left(struct lowering *self, datum a, datum count)
{
    bool is_known = count.kind == IR_IMMEDIATE;
    if (is_long(a) && is_known && count.number < WORD_BITS)
        return multiply(self, a, long_immediate(self, (uint64_t)1 << count.number));
    if (is_long(a) && is_known)
        return pair(self, ZERO, shift_left(self, low_word(a), ir_immediate(count.number - WORD_BITS)));
    if (is_known && (count.number == 0 || count.number >= WORD_BITS))
        return count.number ? ZERO : a;
    datum low = WORD(self, SHF, IR_WITH(.type = SASS_U32), low_word(a), count, ZERO);
    if (!is_long(a))
        return low;
    return pair(self, low, WORD(self, SHF, IR_WITH(SASS_HI, .type = SASS_U64), low_word(a), count, high_word(a)));
}

datum shift_right(struct lowering *self, datum a, datum count, bool with_sign)
{
    bool is_known = count.kind == IR_IMMEDIATE;
    if (is_known && count.number == 0)
        return a;
    if (is_known && count.number >= WORD_BITS) {
        if (is_long(a))
            return ir_extend(&self->builder,
                             shift_right(self, high_word(a), ir_immediate(count.number - WORD_BITS), with_sign),
                             with_sign);
        if (!with_sign)
            return ZERO;
        count.number = WORD_BITS - 1;
    }
    datum high =
        WORD(self, SHF, IR_WITH(SASS_RIGHT | SASS_HI, .type = word_type(with_sign)), ZERO, count, high_word(a));
    if (!is_long(a))
        return high;
    struct sass_modifiers modifiers = {SASS_RIGHT, .type = with_sign ? SASS_S64 : SASS_U64};
    return pair(self, WORD(self, SHF, modifiers, low_word(a), count, high_word(a)), high);
}

datum permute(struct lowering *self, datum first, datum second, unsigned selector)
{
    return WORD(self, PRMT, IR_PLAIN, first, ir_immediate(selector), second);
}

datum extract(struct lowering *self, datum word, unsigned first, unsigned bytes, bool with_sign)
{
    if (word.kind == IR_IMMEDIATE) {
        uint32_t at_top = word.number << 8 * (WORD_BYTES - first - bytes), spare = 8 * (WORD_BYTES - bytes);
        return ir_immediate(with_sign ? (uint32_t)((int32_t)at_top >> spare) : at_top >> spare);
    }
    if (first + bytes == WORD_BYTES)
        return shift_right(self, word, ir_immediate(8 * first), with_sign);
    if (!first && !with_sign)
        return masked(self, word, (1U << 8 * bytes) - 1);
    unsigned selector = 0, filler = with_sign ? PICK_SIGN | (first + bytes - 1) : PICK_SECOND;
    for (unsigned byte = 0; byte < WORD_BYTES; byte++)
        selector |= (byte < bytes ? first + byte : filler) << 4 * byte;
    return permute(self, word, ZERO, selector);
}

datum insert(struct lowering *self, datum word, unsigned first, unsigned bytes, datum part)
{
    unsigned selector = 0;
    for (unsigned byte = 0; byte < WORD_BYTES; byte++)
        selector |= (byte - first < bytes ? PICK_SECOND + byte - first : byte) << 4 * byte;
    return permute(self, word, part, selector);
}

datum extended(struct lowering *self, datum value, enum ptx_type type)
{
    return type_bits(type) < WORD_BITS ? extract(self, value, 0, type_bytes(type), is_signed(type)) : value;
}

datum compare(struct lowering *self, enum sass_compare relation, datum a, datum b, bool with_sign)
{
    struct sass_modifiers modifiers = {.type = word_type(with_sign), .compare = relation};
    if (!is_long(a))
        return TEST(self, ISETP, modifiers, a, b, ALWAYS);
    datum low = compare(self, relation, low_word(a), low_word(b), false);
    modifiers.flags = SASS_X;
    return TEST(self, ISETP, modifiers, high_word(a), high_word(b), ALWAYS, low);
}

datum choose(struct lowering *self, datum condition, datum if_true, datum if_false)
{
    datum words[MAX_ACCESS_BYTES / WORD_BYTES];
    for (unsigned index = 0; index < ir_width(&if_true); index++)
        words[index] = WORD(self, SEL, IR_PLAIN, ir_word(if_true, index), ir_word(if_false, index), condition);
    return ir_vector(self->builder.function, words, ir_width(&if_true));
}
