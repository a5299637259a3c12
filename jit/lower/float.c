/* Single and double precision, but for division and the approximations. */
#include "jit/lower/lowering.h"

#include <float.h>
#include <math.h>

enum { F64_QUIET_BIT = 1 << 19 }; /* in the high word */

datum float_like(struct lowering *self, datum model, double number)
{
    union {
        float narrow;
        double wide;
        uint64_t bits;
    } value = {.bits = 0};
    if (is_long(model))
        value.wide = number;
    else
        value.narrow = (float)number;
    return number_like(self, model, value.bits);
}

static datum float_operation(struct lowering *self, unsigned single, unsigned wide, struct sass_modifiers modifiers,
                             const datum *sources, unsigned count)
{
    return ir_compute(&self->builder, is_long(*sources) ? wide : single, modifiers, ir_width(sources), sources, count);
}

datum float_add(struct lowering *self, struct sass_modifiers modifiers, datum a, datum b)
{
    return float_operation(self, SASS_FADD, SASS_DADD, modifiers, IR_LIST(a, b));
}

datum float_multiply(struct lowering *self, struct sass_modifiers modifiers, datum a, datum b)
{
    return float_operation(self, SASS_FMUL, SASS_DMUL, modifiers, IR_LIST(a, b));
}

datum float_fused(struct lowering *self, struct sass_modifiers modifiers, datum a, datum b, datum c)
{
    return float_operation(self, SASS_FFMA, SASS_DFMA, modifiers, IR_LIST(a, b, c));
}

datum float_compare(struct lowering *self, enum sass_compare relation, datum a, datum b)
{
    return ir_test(&self->builder, is_long(a) ? SASS_DSETP : SASS_FSETP, IR_WITH(.compare = relation),
                   IR_LIST(a, b, ALWAYS));
}

datum float_flushed(struct lowering *self, datum word)
{
    return float_add(self, IR_WITH(SASS_FTZ), word, float_like(self, word, -0.0));
}

bool take_rounding(struct lowering *self, struct sass_modifiers *modifiers)
{
    enum ptx_modifier rounding = take_one(self, DOT_RN, DOT_RZ);
    modifiers->round = rounding ? SASS_RN + (rounding - DOT_RN) : SASS_RN;
    return rounding;
}

static uint64_t take_flush(struct lowering *self, enum ptx_type type)
{
    return type == TYPE_F32 ? take_flag(self, DOT_FTZ, SASS_FTZ) : 0;
}

static void lower_two_floats(struct lowering *self)
{
    take_type(self, TYPE_SET(F32X2));
    struct sass_modifiers modifiers = {take_flush(self, TYPE_F32)};
    bool is_rounded = take_rounding(self, &modifiers), is_fused = self->opcode == PTX_FMA;
    if (is_fused && !is_rounded)
        need_one(self, DOT_RN, DOT_RZ);
    datum a = source(self, 1, TYPE_B64), b = source(self, 2, TYPE_B64), c = is_fused ? source(self, 3, TYPE_B64) : b,
          halves[2];
    for (unsigned half = 0; half < COUNT_OF(halves); half++) {
        datum x = ir_word(a, half), y = ir_word(b, half);
        halves[half] = is_fused ? float_fused(self, modifiers, x, y, ir_word(c, half))
                       : self->opcode == PTX_MUL
                           ? float_multiply(self, modifiers, x, y)
                           : float_add(self, modifiers, x, self->opcode == PTX_SUB ? ir_negated(y) : y);
    }
    result(self, TYPE_B64, pair(self, halves[0], halves[1]));
}

void lower_float_arithmetic(struct lowering *self)
{
    if (peek_type(self) == TYPE_F32X2 && self->opcode != PTX_MAD) {
        lower_two_floats(self);
        return;
    }
    enum ptx_type type = take_type(self, FLOAT_TYPES);
    struct sass_modifiers modifiers = {take_flush(self, type)};
    modifiers.flags |= type == TYPE_F32 ? take_flag(self, DOT_SAT, SASS_SAT) : 0;
    bool is_rounded = take_rounding(self, &modifiers);
    datum a = source(self, 1, type), b = source(self, 2, type), value;
    if (self->opcode == PTX_FMA || self->opcode == PTX_MAD) {
        if (!is_rounded && self->opcode == PTX_FMA)
            need_one(self, DOT_RN, DOT_RZ);
        value = float_fused(self, modifiers, a, b, source(self, 3, type));
    } else {
        value = self->opcode == PTX_MUL ? float_multiply(self, modifiers, a, b)
                                        : float_add(self, modifiers, a, self->opcode == PTX_SUB ? ir_negated(b) : b);
        self->builder.block->last->flags |= is_rounded ? 0 : IR_MAY_FUSE;
    }
    result(self, type, value);
}

void lower_float_sign(struct lowering *self)
{
    enum ptx_type type = take_type(self, FLOAT_TYPES);
    datum a = source(self, 1, type);
    result(self, type,
           float_add(self, IR_WITH(take_flush(self, type)), float_like(self, a, -0.0),
                     self->opcode == PTX_NEG ? ir_negated(a) : ir_absolute(a)));
}

/* DSETP says which operand to take, and whether both are NaN; then the second is taken, and made quiet. */
datum double_extreme(struct lowering *self, datum a, datum b, bool is_minimum)
{
    datum takes_first = new_predicate(self), is_nan = new_predicate(self);
    ir_emit(&self->builder, SASS_DSETP, IR_WITH(.compare = is_minimum ? SASS_COMPARE_MIN : SASS_COMPARE_MAX),
            IR_LIST(takes_first, is_nan), IR_LIST(a, b, ALWAYS));
    datum chosen = choose(self, takes_first, a, b);
    datum quiet = either(self, high_word(b), ir_immediate(F64_QUIET_BIT));
    return pair(self, low_word(chosen), choose(self, is_nan, quiet, high_word(chosen)));
}

void lower_float_extreme(struct lowering *self)
{
    enum ptx_type type = take_type(self, FLOAT_TYPES);
    datum a = source(self, 1, type), b = source(self, 2, type);
    bool is_minimum = self->opcode == PTX_MIN;
    if (type == TYPE_F64) {
        result(self, type, double_extreme(self, a, b, is_minimum));
        return;
    }
    struct sass_modifiers modifiers = {take_flush(self, type) | take_flag(self, DOT_KEEP_NAN, SASS_KEEP_NAN)};
    if (operand_count(self) > 3) {
        need_target(self, PTX_SM_100);
        datum c = source(self, 3, type);
        if (take(self, DOT_ABS))
            a = ir_absolute(a), b = ir_absolute(b), c = ir_absolute(c);
        a = WORD(self, FMNMX, modifiers, a, b, ir_boolean(is_minimum));
        b = c;
    } else if (take(self, DOT_XORSIGN)) {
        need(self, DOT_ABS);
        modifiers.flags |= SASS_XORSIGN;
        a = ir_absolute(a);
        b = ir_absolute(b);
    }
    result(self, type, WORD(self, FMNMX, modifiers, a, b, ir_boolean(is_minimum)));
}

void lower_copy_sign(struct lowering *self)
{
    enum ptx_type type = take_type(self, FLOAT_TYPES);
    datum sign = source(self, 1, type), size = source(self, 2, type);
    datum high = logic(self, (TABLE_A & ~TABLE_B) | (TABLE_C & TABLE_B), high_word(size), ir_immediate(SIGN_BIT),
                       high_word(sign));
    result(self, type, type == TYPE_F64 ? pair(self, low_word(size), high) : high);
}

/* PTX counts zero as normal. */
void lower_test_float(struct lowering *self)
{
    enum ptx_modifier property = need_one(self, DOT_FINITE, DOT_SUBNORMAL);
    enum ptx_type type = take_type(self, FLOAT_TYPES);
    datum size = ir_absolute(source(self, 1, type)), infinity = float_like(self, size, INFINITY);
    static const uint8_t relations[] = {SASS_COMPARE_LT, SASS_COMPARE_EQ, SASS_COMPARE_NUM, SASS_COMPARE_NAN};
    if (property < DOT_NORMAL) {
        result(self, TYPE_PRED, float_compare(self, relations[property - DOT_FINITE], size, infinity));
        return;
    }
    datum is_tiny =
        float_compare(self, SASS_COMPARE_LT, size, float_like(self, size, is_long(size) ? DBL_MIN : FLT_MIN));
    datum is_subnormal = both(self, is_tiny, float_compare(self, SASS_COMPARE_GT, size, float_like(self, size, 0)));
    result(self, TYPE_PRED,
           property == DOT_SUBNORMAL
               ? is_subnormal
               : both(self, ir_inverted(is_subnormal), float_compare(self, SASS_COMPARE_LT, size, infinity)));
}
