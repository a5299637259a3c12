/* Integer division, which the machine lacks. A floating-point reciprocal gives 2^N / divisor from below to 22 bits,
 * Newton's method refines it, and the product with the dividend is short of the quotient by at most 2.
 * Division by zero gives all ones, for the quotient and the remainder alike. */
#include "jit/lower/lowering.h"

enum { F32_FRACTION_BITS = 23, RECIPROCAL_ERROR_ULPS = 2, MOST_CORRECTIONS = 2 };

struct division {
    datum quotient, remainder;
};

static datum estimate_reciprocal(struct lowering *self, datum divisor)
{
    unsigned words = ir_width(&divisor);
    enum sass_type type = words == 2 ? SASS_U64 : SASS_U32;
    datum rounded_up = WORD(self, I2F, IR_WITH(.type = SASS_F32, .source_type = type, .round = SASS_RP), divisor);
    datum inverse = WORD(self, MUFU, IR_WITH(.mode = SASS_MUFU_RCP), rounded_up);
    datum scaled = add(self, inverse, ir_immediate((words * WORD_BITS << F32_FRACTION_BITS) - RECIPROCAL_ERROR_ULPS));
    struct sass_modifiers truncate = {words == 1 ? SASS_FTZ | SASS_NTZ : 0, type, SASS_F32, .round = SASS_RZ};
    datum estimate = ir_compute(&self->builder, SASS_F2I, truncate, words, IR_LIST(scaled));

    datum minus_divisor = negative(self, divisor);
    for (unsigned step = 0; step < words; step++) {
        datum error = multiply(self, estimate, minus_divisor);
        estimate = words == 1
                       ? WORD(self, IMAD_HI, IR_WITH(.type = SASS_U32), estimate, error, pair(self, ZERO, estimate))
                       : add(self, estimate, multiply_high(self, estimate, error, false));
    }
    return estimate;
}

static struct division complete(struct lowering *self, datum dividend, datum divisor, datum quotient)
{
    return (struct division){quotient, multiply_add(self, quotient, negative(self, divisor), dividend)};
}

static struct division divide_unsigned(struct lowering *self, datum dividend, datum divisor)
{
    datum estimate = multiply_high(self, dividend, estimate_reciprocal(self, divisor), false);
    struct division division = complete(self, dividend, divisor, estimate);
    for (unsigned step = 0; step < MOST_CORRECTIONS; step++) {
        datum is_short = compare(self, SASS_COMPARE_GE, division.remainder, divisor, false);
        datum next = add(self, division.quotient, number_like(self, divisor, 1));
        division.quotient = choose(self, is_short, next, division.quotient);
        division.remainder = choose(self, is_short, subtract(self, division.remainder, divisor), division.remainder);
    }
    return division;
}

void build_long_divide(struct lowering *self)
{
    datum dividend = new_words(self, 2), divisor = new_words(self, 2);
    emit(self, IR_PARAMETERS, IR_PLAIN, IR_LIST(dividend, divisor), IR_EMPTY);
    struct division division = divide_unsigned(self, dividend, divisor);
    emit(self, IR_RETURN, IR_PLAIN, IR_EMPTY, IR_LIST(division.quotient, division.remainder));
}

/* Granlund and Montgomery's method: the multiplier has one bit more than a word, and that bit is added apart. */
static struct division divide_by_constant(struct lowering *self, datum dividend, uint64_t divisor)
{
    datum divisor_value = number_like(self, dividend, divisor);
    if (is_power_of_two(divisor))
        return (struct division){shift_right(self, dividend, ir_immediate(__builtin_ctzll(divisor)), false),
                                 both(self, dividend, number_like(self, dividend, divisor - 1))};
    unsigned bits = ir_width(&dividend) * WORD_BITS, logarithm = 64 - __builtin_clzll(divisor);
    uint64_t multiplier = ((((unsigned __int128)1 << logarithm) - divisor) << bits) / divisor + 1;
    datum high = multiply_high(self, dividend, number_like(self, dividend, multiplier), false);
    datum half = add(self, shift_right(self, subtract(self, dividend, high), ir_immediate(1), false), high);
    return complete(self, dividend, divisor_value, shift_right(self, half, ir_immediate(logarithm - 1), false));
}

static struct division divide_by_variable(struct lowering *self, datum dividend, datum divisor)
{
    if (!is_long(dividend))
        return divide_unsigned(self, dividend, divisor);
    struct division division = {new_words(self, 2), new_words(self, 2)};
    call_routine(self, ROUTINE_DIVIDE_U64, IR_LIST(division.quotient, division.remainder), IR_LIST(dividend, divisor));
    return division;
}

/* The magnitude of a constant divisor, or 0. */
static uint64_t known_divisor(datum divisor, bool with_sign)
{
    if (low_word(divisor).kind != IR_IMMEDIATE || high_word(divisor).kind != IR_IMMEDIATE)
        return 0;
    uint64_t bits =
        low_word(divisor).number | (is_long(divisor) ? (uint64_t)high_word(divisor).number << WORD_BITS : 0);
    if (!with_sign || !(high_word(divisor).number & SIGN_BIT))
        return bits;
    return is_long(divisor) ? -bits : (uint32_t)-bits;
}

void lower_integer_divide(struct lowering *self)
{
    enum ptx_type type = take_type(self, INTEGER_TYPES);
    datum a = extended(self, source(self, 1, type), type), b = extended(self, source(self, 2, type), type);
    bool with_sign = is_signed(type), wants_quotient = self->opcode == PTX_DIV;
    datum dividend = with_sign ? magnitude(self, a) : a;
    uint64_t constant = known_divisor(b, with_sign);
    struct division division = constant ? divide_by_constant(self, dividend, constant)
                                        : divide_by_variable(self, dividend, with_sign ? magnitude(self, b) : b);
    datum value = wants_quotient ? division.quotient : division.remainder;
    if (with_sign) {
        datum sign = wants_quotient ? differ(self, high_word(a), high_word(b)) : high_word(a);
        datum is_negative = compare(self, SASS_COMPARE_LT, sign, ZERO, true);
        value = choose(self, is_negative, negative(self, value), value);
    }
    if (!constant)
        value = choose(self, compare(self, SASS_COMPARE_NE, b, number_like(self, b, 0), false), value,
                       number_like(self, b, -1));
    result(self, type, value);
}
