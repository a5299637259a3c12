/* cvt. F2FP and I2FP run at full rate but know few cases; F2F, I2F and F2I know the rest. */
#include "jit/lower/lowering.h"

#include <math.h>

#define ANY_INTEGER_TYPES (INTEGER_TYPES | BYTE_INTEGER_TYPES)
#define SCALAR_FLOAT_TYPES (FLOAT_TYPES | TYPE_SET(F16) | TYPE_SET(BF16))
#define BYTE_PAIR_TYPES (TYPE_SET(E4M3X2) | TYPE_SET(E5M2X2))
#define PACKED_FLOAT_TYPES (TYPE_SET(F16X2) | TYPE_SET(BF16X2) | BYTE_PAIR_TYPES)

enum { TF32_DROPPED_BITS = 13 };

static datum convert(struct lowering *self, unsigned opcode, struct sass_modifiers modifiers, enum ptx_type to,
                     enum ptx_type from, datum value)
{
    modifiers.type = machine_type(to);
    modifiers.source_type = machine_type(from);
    return ir_compute(&self->builder, opcode, modifiers, type_words(to), IR_LIST(value));
}

static enum sass_round need_rounding(struct lowering *self, enum ptx_modifier nearest)
{
    return SASS_RN + (need_one(self, nearest, nearest + (DOT_RZ - DOT_RN)) - nearest);
}

static uint64_t largest_of(enum ptx_type type)
{
    return UINT64_MAX >> (64 - type_bits(type) + is_signed(type));
}

static datum integer_to_integer(struct lowering *self, enum ptx_type to, enum ptx_type from, datum value,
                                bool is_extended)
{
    if (take(self, DOT_SAT)) {
        value = extended(self, value, from);
        if (largest_of(from) > largest_of(to))
            value = extreme(self, value, number_like(self, value, largest_of(to)), is_signed(from), true);
        if (is_signed(from) && (!is_signed(to) || type_bits(to) < type_bits(from)))
            value = extreme(self, value, number_like(self, value, is_signed(to) ? ~largest_of(to) : 0), true, false);
    } else {
        if (type_bits(from) < type_bits(to))
            value = extended(self, value, from);
        if (is_extended && type_bits(to) < WORD_BITS)
            value = extended(self, low_word(value), to);
    }
    if (type_words(to) == 1)
        return low_word(value);
    return is_long(value) ? value : ir_extend(&self->builder, value, is_signed(from));
}

static datum saturated(struct lowering *self, enum ptx_type type, datum value)
{
    if (type == TYPE_BF16 || !take(self, DOT_SAT))
        return value;
    if (type == TYPE_F32)
        return float_add(self, IR_WITH(SASS_SAT), ZERO, value);
    if (type == TYPE_F16)
        return WORD(self, HADD2, IR_WITH(SASS_SAT), value, NEGATIVE_HALF_ZEROS);
    value = double_extreme(self, float_like(self, value, 0), value, false);
    return double_extreme(self, value, float_like(self, value, 1), true);
}

static datum integer_to_float(struct lowering *self, enum ptx_type to, enum ptx_type from, datum value)
{
    struct sass_modifiers modifiers = {.round = need_rounding(self, DOT_RN)};
    if (to == TYPE_F32)
        take(self, DOT_FTZ); /* no integer is subnormal */
    if (type_bits(from) < WORD_BITS) {
        value = extended(self, value, from);
        from = is_signed(from) ? TYPE_S32 : TYPE_U32;
        if (to == TYPE_F32)
            modifiers.round = SASS_RN; /* it is exact */
    }
    bool is_fast = to == TYPE_F32 && !is_long(value) && (modifiers.round == SASS_RN || modifiers.round == SASS_RZ);
    return saturated(self, to,
                     convert(self, is_fast && sass_has(target_of(self), SASS_I2FP) ? SASS_I2FP : SASS_I2F, modifiers,
                             to, from, value));
}

static datum float_to_integer(struct lowering *self, enum ptx_type to, enum ptx_type from, datum value)
{
    struct sass_modifiers modifiers = {.round = need_rounding(self, DOT_RNI)};
    take(self, DOT_SAT); /* it always saturates */
    bool flushes = from == TYPE_F32 && take(self, DOT_FTZ);
    if (type_words(to) == 1 && type_words(from) == 1)
        modifiers.flags = SASS_NTZ | (flushes ? SASS_FTZ : 0);
    else if (flushes)
        value = float_flushed(self, value);
    value = convert(self, SASS_F2I, modifiers, to, from, value);
    return from == TYPE_F64 ? extended(self, value, to) : value; /* only the others extend their results */
}

static datum round_in_place(struct lowering *self, enum ptx_type type, datum value)
{
    uint64_t flush = type == TYPE_F32 ? take_flag(self, DOT_FTZ, SASS_FTZ) : 0;
    enum ptx_modifier rounding = take_one(self, DOT_RNI, DOT_RZI);
    if (rounding)
        return ir_compute(&self->builder, SASS_FRND,
                          IR_WITH(flush, machine_type(type), .round = SASS_RN + (rounding - DOT_RNI)), type_words(type),
                          IR_LIST(value));
    if (type_bits(type) == HALF_BITS)
        return WORD(self, HADD2, IR_WITH(.type = half_pair_type(type)), value, NEGATIVE_HALF_ZEROS);
    return flush ? float_flushed(self, value) : value;
}

static datum widen_float(struct lowering *self, enum ptx_type to, enum ptx_type from, datum value)
{
    bool flushes = (to == TYPE_F32 || from == TYPE_F32) && take(self, DOT_FTZ);
    if (from == TYPE_BF16)
        take_one(self, DOT_RN, DOT_RZ);
    if (to == TYPE_F64)
        return convert(self, SASS_F2F, IR_PLAIN, to, from, flushes ? float_flushed(self, value) : value);
    if (from == TYPE_BF16) {
        value = shift_left(self, value, ir_immediate(HALF_BITS));
        return flushes ? float_flushed(self, value) : value;
    }
    value.swizzle = SASS_H0_H0;
    return WORD(self, HADD2, IR_WITH(.type = SASS_F32), ir_negated(ZERO), value);
}

static struct sass_modifiers take_packing(struct lowering *self, enum sass_round round, enum ptx_type to)
{
    enum sass_type type = to == TYPE_F16X2 ? SASS_F16 : to == TYPE_BF16X2 ? SASS_BF16 : machine_type(to);
    uint64_t flags = take_flag(self, DOT_RELU, SASS_RELU) | take_flag(self, DOT_SATFINITE, SASS_SATFINITE);
    return (struct sass_modifiers){flags, type, SASS_F32, .mode = SASS_PACK_AB, .round = round};
}

static datum narrow_float(struct lowering *self, enum ptx_type to, enum ptx_type from, datum value)
{
    struct sass_modifiers modifiers = {0};
    if (type_bits(to) == type_bits(from))
        take_rounding(self, &modifiers);
    else
        modifiers.round = need_rounding(self, DOT_RN);
    bool flushes = (to == TYPE_F32 || from == TYPE_F32) && take(self, DOT_FTZ);
    if (flushes && to == TYPE_BF16) /* NVIDIA's compiler does not flush on the way to f16 */
        value = float_flushed(self, value);
    if (from == TYPE_F32 && (modifiers.round == SASS_RN || modifiers.round == SASS_RZ))
        return WORD(self, F2FP, take_packing(self, modifiers.round, to), ZERO, value);
    datum narrow = convert(self, SASS_F2F, modifiers, to, from, value);
    if (!flushes || to != TYPE_F32)
        return narrow;
    /* A result is tiny if, rounded to 24 bits with no bound on the exponent, it is below the least normal number. */
    datum scaled =
        convert(self, SASS_F2F, modifiers, to, from, float_multiply(self, IR_PLAIN, value, float_like(self, value, 2)));
    datum is_tiny = float_compare(self, SASS_COMPARE_LT, ir_absolute(scaled), float_like(self, scaled, 0x1p-125));
    return choose(self, is_tiny, masked(self, narrow, SIGN_BIT), narrow);
}

static datum to_tensor_float(struct lowering *self, datum value)
{
    datum unit = ir_immediate(1 << TF32_DROPPED_BITS), infinity = float_like(self, value, INFINITY);
    if (take(self, DOT_RNA)) {
        datum is_finite = float_compare(self, SASS_COMPARE_LT, ir_absolute(value), infinity);
        value = choose(self, is_finite, add(self, value, ir_immediate(unit.number / 2)), value);
        value = masked(self, value, -unit.number);
    } else {
        enum sass_round round = take(self, DOT_RZ) ? SASS_RZ : (need(self, DOT_RN), SASS_RN);
        if (has(self, DOT_SATFINITE))
            need_target(self, 100);
        value = WORD(
            self, F2FP,
            IR_WITH(take_flag(self, DOT_RELU, SASS_RELU), SASS_TF32, SASS_F32, .mode = SASS_PACK_B, .round = round),
            IR_NOTHING, value);
    }
    if (!take(self, DOT_SATFINITE))
        return value;
    return choose(self, float_compare(self, SASS_COMPARE_LT, ir_absolute(value), infinity), value,
                  subtract(self, value, unit));
}

static datum to_packed_float(struct lowering *self, enum ptx_type to)
{
    bool to_bytes = is_among(to, BYTE_PAIR_TYPES);
    enum ptx_type from = take_type(self, TYPE_SET(F32) | (to_bytes           ? TYPE_SET(F16X2)
                                                          : to == TYPE_F16X2 ? BYTE_PAIR_TYPES
                                                                             : 0));
    enum sass_round round =
        !to_bytes && from == TYPE_F32 && take(self, DOT_RZ) ? SASS_RZ : (need(self, DOT_RN), SASS_RN);
    struct sass_modifiers modifiers = take_packing(self, round, to);
    if (to_bytes && !(modifiers.flags & SASS_SATFINITE))
        need(self, DOT_SATFINITE);
    datum first = read_loosely(self, take_operand(self, 1), from);
    if (from == TYPE_F32) {
        modifiers.mode = to_bytes ? SASS_PACK_AB_MERGE_C : SASS_PACK_AB;
        return WORD(self, F2FP, modifiers, first, source(self, 2, from), to_bytes ? ZERO : IR_NOTHING);
    }
    modifiers.mode = to_bytes ? SASS_UNPACK_B_MERGE_C : SASS_UNPACK_B;
    modifiers.source_type = to_bytes ? SASS_F16 : machine_type(from);
    return WORD(self, F2FP, modifiers, IR_NOTHING, first, to_bytes ? ZERO : IR_NOTHING);
}

static void pack_integers(struct lowering *self)
{
    need(self, DOT_SAT);
    enum ptx_type to = take_type(self, BYTE_INTEGER_TYPES | TYPE_SET(U16) | TYPE_SET(S16) | TYPE_SET(U4) |
                                           TYPE_SET(S4) | TYPE_SET(U2) | TYPE_SET(S2));
    enum ptx_type from = take_type(self, TYPE_SET(S32));
    datum a = source(self, 1, from), b = source(self, 2, from);
    datum rest = type_bits(to) < HALF_BITS ? source(self, 3, take_type(self, TYPE_SET(B32))) : ZERO;
    result(self, TYPE_U32, WORD(self, I2IP, IR_WITH(SASS_SAT, machine_type(to), SASS_S32), a, b, rest));
}

static datum float_to_float(struct lowering *self, enum ptx_type to, enum ptx_type from, datum value)
{
    value = to == from                        ? round_in_place(self, to, value)
            : type_bits(to) > type_bits(from) ? widen_float(self, to, from, value)
                                              : narrow_float(self, to, from, value);
    return saturated(self, to, value);
}

static datum convert_scalar(struct lowering *self, enum ptx_type to, bool is_extended)
{
    enum ptx_type from = take_type(self, to == TYPE_TF32 ? TYPE_SET(F32) : ANY_INTEGER_TYPES | SCALAR_FLOAT_TYPES);
    datum value = read_loosely(self, take_operand(self, 1), from);
    if (to == TYPE_TF32)
        return to_tensor_float(self, value);
    if (is_float(to))
        return (is_float(from) ? float_to_float : integer_to_float)(self, to, from, value);
    return is_float(from) ? float_to_integer(self, to, from, value)
                          : integer_to_integer(self, to, from, value, is_extended);
}

void lower_convert(struct lowering *self)
{
    if (take(self, DOT_PACK)) {
        pack_integers(self);
        return;
    }
    enum ptx_type to = take_type(self, ANY_INTEGER_TYPES | SCALAR_FLOAT_TYPES | PACKED_FLOAT_TYPES | TYPE_SET(TF32));
    const struct ptx_operand *destination = take_operand(self, 0);
    bool is_extended = destination->kind == OPERAND_REGISTER && type_bits(destination->symbol->type) > type_bits(to);
    datum value = is_among(to, PACKED_FLOAT_TYPES) ? to_packed_float(self, to) : convert_scalar(self, to, is_extended);
    write_loosely(self, destination, to, is_extended && is_float(to) ? extended(self, value, to) : value);
}
