/* Integer sums, products and their kin. */
#include "jit/lower/lowering.h"

enum { SHORT_FACTOR_BITS = 24 };

#define PACKED_TYPES (TYPE_SET(U16X2) | TYPE_SET(S16X2))

/* A difference is the sum with the complement and a carry, so the flag after it means "no borrow". */
static datum add_with_carries(struct lowering *self, datum a, datum b, bool subtracts, bool takes_carry,
                              bool gives_carry)
{
    datum carry = takes_carry ? self->carry : subtracts ? ALWAYS : IR_NOTHING;
    datum sum = new_words(self, ir_width(&a));
    for (unsigned index = 0; index < ir_width(&a); index++) {
        datum term = ir_word(b, index), carry_out = new_predicate(self);
        if (subtracts)
            term = term.kind == IR_IMMEDIATE ? ir_immediate(~term.number) : ir_inverted(term);
        ir_emit(&self->builder, SASS_IADD3, IR_WITH(carry.kind == IR_NONE ? 0 : SASS_X),
                IR_LIST(ir_word(sum, index), carry_out), IR_LIST(ir_word(a, index), term, ZERO, carry));
        carry = carry_out;
    }
    if (gives_carry)
        assign(self, self->carry, carry);
    return sum;
}

void lower_integer_add(struct lowering *self)
{
    bool subtracts = self->opcode == PTX_SUB || self->opcode == PTX_SUBC;
    bool takes_carry = self->opcode == PTX_ADDC || self->opcode == PTX_SUBC, gives_carry = take(self, DOT_CC);
    enum ptx_type type = take_type(self, takes_carry || gives_carry ? WORD_INTEGER_TYPES | LONG_INTEGER_TYPES
                                         : subtracts                ? INTEGER_TYPES
                                                                    : INTEGER_TYPES | PACKED_TYPES);
    datum a = source(self, 1, type), b = source(self, 2, type);
    if (takes_carry || gives_carry)
        result(self, type, add_with_carries(self, a, b, subtracts, takes_carry, gives_carry));
    else if (is_among(type, PACKED_TYPES))
        result(self, type, WORD(self, VIADD, IR_WITH(.type = SASS_U16X2), a, b));
    else if (type == TYPE_S32 && take(self, DOT_SAT))
        result(self, type, add_saturating(self, a, b, subtracts));
    else
        result(self, type, (subtracts ? subtract : add)(self, a, b));
}

static void multiply_to_wide(struct lowering *self, bool adds)
{
    enum ptx_type type = take_type(self, INTEGER_TYPES & ~LONG_INTEGER_TYPES), wide = type + 1;
    datum a = extended(self, source(self, 1, type), type), b = extended(self, source(self, 2, type), type);
    if (type_words(wide) == 2) {
        a = ir_extend(&self->builder, a, is_signed(type));
        b = ir_extend(&self->builder, b, is_signed(type));
    }
    result(self, wide, multiply_add(self, a, b, adds ? source(self, 3, wide) : number_like(self, a, 0)));
}

static datum high_product(struct lowering *self, datum a, datum b, enum ptx_type type)
{
    if (type_bits(type) != HALF_BITS)
        return multiply_high(self, a, b, is_signed(type));
    a = extended(self, a, type);
    return shift_right(self, multiply(self, a, extended(self, b, type)), ir_immediate(HALF_BITS), false);
}

static datum accumulate(struct lowering *self, datum product, enum ptx_type type, bool is_high)
{
    datum c = source(self, 3, type);
    return is_high && type == TYPE_S32 && take(self, DOT_SAT) ? add_saturating(self, product, c, false)
                                                              : add(self, product, c);
}

void lower_integer_multiply(struct lowering *self)
{
    bool adds = self->opcode != PTX_MUL, takes_carry = self->opcode == PTX_MADC;
    enum ptx_modifier part = need_one(self, DOT_LO, takes_carry ? DOT_HI : DOT_WIDE);
    if (part == DOT_WIDE) {
        multiply_to_wide(self, adds);
        return;
    }
    bool gives_carry = adds && take(self, DOT_CC), uses_carry = takes_carry || gives_carry;
    enum ptx_type type = take_type(self, uses_carry ? WORD_INTEGER_TYPES | LONG_INTEGER_TYPES : INTEGER_TYPES);
    datum a = source(self, 1, type), b = source(self, 2, type);
    if (part == DOT_LO && adds && !uses_carry) {
        result(self, type, multiply_add(self, a, b, source(self, 3, type)));
        return;
    }
    datum value = part == DOT_LO ? multiply(self, a, b) : high_product(self, a, b, type);
    if (uses_carry)
        value = add_with_carries(self, value, source(self, 3, type), false, takes_carry, gives_carry);
    else if (adds)
        value = accumulate(self, value, type, true);
    result(self, type, value);
}

void lower_multiply_24(struct lowering *self)
{
    bool is_high = need_one(self, DOT_LO, DOT_HI) == DOT_HI;
    enum ptx_type type = take_type(self, WORD_INTEGER_TYPES);
    struct sass_modifiers modifiers = {.type = machine_type(type)};
    datum a = WORD(self, SGXT, modifiers, source(self, 1, type), ir_immediate(SHORT_FACTOR_BITS));
    datum b = WORD(self, SGXT, modifiers, source(self, 2, type), ir_immediate(SHORT_FACTOR_BITS));
    datum value = is_high ? low_word(shift_right(self, multiply_wide(self, a, b, is_signed(type)),
                                                 ir_immediate(2 * SHORT_FACTOR_BITS - WORD_BITS), false))
                          : multiply(self, a, b);
    result(self, type, self->opcode == PTX_MAD24 ? accumulate(self, value, type, is_high) : value);
}

void lower_absolute_difference(struct lowering *self)
{
    enum ptx_type type = take_type(self, INTEGER_TYPES);
    datum a = extended(self, source(self, 1, type), type), b = extended(self, source(self, 2, type), type);
    datum c = source(self, 3, type);
    if (!is_long(a) && sass_has(target_of(self), SASS_VABSDIFF)) {
        result(self, type, WORD(self, VABSDIFF, IR_WITH(.type = is_signed(type) ? SASS_S32 : SASS_U32), a, b, c));
        return;
    }
    datum larger = extreme(self, a, b, is_signed(type), false), smaller = extreme(self, a, b, is_signed(type), true);
    result(self, type, add(self, subtract(self, larger, smaller), c));
}

void lower_integer_sign(struct lowering *self)
{
    enum ptx_type type = take_type(self, SIGNED_TYPES);
    datum a = source(self, 1, type);
    result(self, type, self->opcode == PTX_NEG ? negative(self, a) : magnitude(self, extended(self, a, type)));
}

void lower_integer_extreme(struct lowering *self)
{
    enum ptx_type type = take_type(self, INTEGER_TYPES | PACKED_TYPES);
    datum a = extended(self, source(self, 1, type), type), b = extended(self, source(self, 2, type), type);
    bool is_minimum = self->opcode == PTX_MIN;
    uint64_t flags = type == TYPE_S32 || type == TYPE_S16X2 ? take_flag(self, DOT_RELU, SASS_RELU) : 0;
    if (flags || is_among(type, PACKED_TYPES))
        result(self, type,
               WORD(self, VIMNMX, IR_WITH(flags, .type = machine_type(type)), a, b, ir_boolean(is_minimum)));
    else
        result(self, type, extreme(self, a, b, is_signed(type), is_minimum));
}

void lower_dot_product(struct lowering *self)
{
    bool a_is_signed = is_signed(take_type(self, WORD_INTEGER_TYPES));
    bool b_is_signed = is_signed(take_type(self, WORD_INTEGER_TYPES));
    struct sass_modifiers modifiers = {.source_type = a_is_signed ? SASS_S8 : SASS_U8,
                                       .second_type = b_is_signed ? SASS_S8 : SASS_U8};
    if (self->opcode == PTX_DP2A) {
        modifiers.mode = need_one(self, DOT_LO, DOT_HI) == DOT_LO ? SASS_IDP_2A_LO : SASS_IDP_2A_HI;
        modifiers.source_type = a_is_signed ? SASS_S16 : SASS_U16;
    }
    datum a = source(self, 1, TYPE_U32), b = source(self, 2, TYPE_U32);
    result(self, TYPE_U32, WORD(self, IDP, modifiers, a, b, source(self, 3, TYPE_U32)));
}
