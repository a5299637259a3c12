/* IEEE division, reciprocal and square root, by Markstein's method: refine MUFU's estimate with Newton's steps, take
 * the exact remainder with a fused multiply-add, and let a last one round.
 *
 * That holds while nothing under- or overflows. Rounding to nearest does it in line and tests the range. Operands out
 * of range, and the other rounding modes, go to a routine that scales them first. */
#include "jit/lower/lowering.h"

#include <float.h>
#include <math.h>

/* Of the word that holds the exponent. */
struct format {
    unsigned fraction_bits;
    int bias;
    uint32_t infinity;
    uint32_t least_safe; /* below it, a remainder could underflow */
    int upscale;         /* an even exponent that lifts any subnormal past `least_safe` */
};

static const struct format formats[] = {
    [1] = {23, 127, 0x7f800000, 0x0d000000, 64},
    [2] = {20, 1023, 0x7ff00000, 0x03600000, 128},
};

/* `value + remainder * slope` is the true result to far more bits than the format has. */
struct estimate {
    datum value, slope;
};

static const struct format *format_of(datum value)
{
    return &formats[ir_width(&value)];
}

static datum with_high_word(struct lowering *self, datum value, datum high)
{
    return is_long(value) ? pair(self, low_word(value), high) : high;
}

static datum fused(struct lowering *self, datum a, datum b, datum c)
{
    return float_fused(self, IR_PLAIN, a, b, c);
}

static datum product(struct lowering *self, datum a, datum b)
{
    return float_multiply(self, IR_PLAIN, a, b);
}

/* The number that an immediate stands for, or 0. */
static double known_number(datum value)
{
    if (low_word(value).kind != IR_IMMEDIATE || high_word(value).kind != IR_IMMEDIATE)
        return 0;
    union {
        uint32_t words[2];
        float narrow;
        double wide;
    } number = {{low_word(value).number, high_word(value).number}};
    return is_long(value) ? number.wide : number.narrow;
}

/* It and its reciprocal are normal in both formats. */
static bool is_moderate(double number)
{
    return fabs(number) >= FLT_MIN && fabs(number) <= 1 / FLT_MIN;
}

/* Rounded to nearest, unless it is out of range. */
static datum inverse_of(struct lowering *self, datum b)
{
    double known = known_number(b);
    if (is_moderate(known))
        return float_like(self, b, is_long(b) ? 1 / known : 1 / (float)known);
    datum one = float_like(self, b, 1);
    datum inverse = WORD(self, MUFU, IR_WITH(.mode = is_long(b) ? SASS_MUFU_RCP64H : SASS_MUFU_RCP), high_word(b));
    if (is_long(b)) { /* the low bit breaks the tie for a divisor whose fraction is all ones */
        inverse = pair(self, ir_immediate(1), inverse);
        datum error = fused(self, ir_negated(b), inverse, one);
        inverse = fused(self, inverse, fused(self, error, error, error), inverse);
    }
    return fused(self, inverse, fused(self, ir_negated(b), inverse, one), inverse);
}

static struct estimate nearest_quotient(struct lowering *self, datum a, datum b)
{
    datum inverse = inverse_of(self, b), rough = product(self, a, inverse);
    return (struct estimate){fused(self, inverse, fused(self, ir_negated(b), rough, a), rough), inverse};
}

static datum root_range_key(struct lowering *self, datum a)
{
    return subtract(self, high_word(a), ir_immediate(format_of(a)->least_safe));
}

static struct estimate nearest_root(struct lowering *self, datum a)
{
    datum inverse = WORD(self, MUFU, IR_WITH(.mode = is_long(a) ? SASS_MUFU_RSQ64H : SASS_MUFU_RSQ), high_word(a));
    if (is_long(a))
        inverse = refine_inverse_root(self, a, pair(self, root_range_key(self, a), inverse));
    datum rough = product(self, a, inverse);
    datum one_binade = ir_immediate(1U << format_of(a)->fraction_bits);
    datum slope = with_high_word(self, inverse, subtract(self, high_word(inverse), one_binade));
    return (struct estimate){fused(self, fused(self, ir_negated(rough), rough, a), slope, rough), slope};
}

/* ---- The routines ---- */

static datum power_of_two(struct lowering *self, datum model, datum exponent)
{
    const struct format *format = format_of(model);
    datum high = shift_left(self, add(self, exponent, ir_immediate(format->bias)), ir_immediate(format->fraction_bits));
    return is_long(model) ? pair(self, ZERO, high) : high;
}

static datum is_small(struct lowering *self, datum a)
{
    return compare(self, SASS_COMPARE_LT, masked(self, high_word(a), ~SIGN_BIT), ir_immediate(format_of(a)->least_safe),
                   false);
}

static datum scaled_if(struct lowering *self, datum condition, datum a, int exponent)
{
    return product(self, a, choose(self, condition, float_like(self, a, ldexp(1, exponent)), float_like(self, a, 1)));
}

/* Gives a number from 1 to 2 with the same fraction and the given sign, and the biased exponent that it lacks. */
static datum normalize(struct lowering *self, datum a, datum sign, datum *exponent)
{
    const struct format *format = format_of(a);
    datum was_small = is_small(self, a);
    a = scaled_if(self, was_small, a, format->upscale);
    datum field = shift_right(self, masked(self, high_word(a), ~SIGN_BIT), ir_immediate(format->fraction_bits), false);
    *exponent = subtract(self, field, choose(self, was_small, ir_immediate(format->upscale), ZERO));
    datum fraction = masked(self, high_word(a), (1U << format->fraction_bits) - 1);
    return with_high_word(self, a,
                          logic(self, TABLE_A | TABLE_B | TABLE_C, fraction, high_word(float_like(self, a, 1)), sign));
}

static datum is_finite_and_not_zero(struct lowering *self, datum a)
{
    datum is_finite = float_compare(self, SASS_COMPARE_LT, ir_absolute(a), float_like(self, a, INFINITY));
    return both(self, is_finite, float_compare(self, SASS_COMPARE_NE, a, float_like(self, a, 0)));
}

/* With a zero, an infinity or a NaN about, only the sign and the class of 1 / b matter, and a product does the rest. */
static datum special_quotient(struct lowering *self, datum a, datum b, datum b_is_ordinary)
{
    datum one = either(self, masked(self, high_word(b), SIGN_BIT), high_word(float_like(self, b, 1)));
    datum flipped = differ(self, high_word(b), ir_immediate(format_of(b)->infinity));
    datum high = choose(self, b_is_ordinary, one, flipped);
    datum inverse = is_long(b) ? pair(self, ZERO, high) : high;
    return product(self, a, choose(self, float_compare(self, SASS_COMPARE_NAN, b, b), b, inverse));
}

/* Scaling into the subnormals rounds a second time. That is harmless in a fixed direction. To nearest it errs only if
 * the first result lies halfway between two subnormals, and then the remainder knows the side. */
static datum scale_quotient(struct lowering *self, datum quotient, datum remainder, datum exponent,
                            enum sass_round round)
{
    int limit = 2 * (format_of(quotient)->bias - 2);
    exponent =
        extreme(self, extreme(self, exponent, ir_immediate(limit), true, true), ir_immediate(-limit), true, false);
    datum first = shift_right(self, exponent, ir_immediate(1), true), second = subtract(self, exponent, first);
    datum halfway = product(self, quotient, power_of_two(self, quotient, first));
    datum factor = power_of_two(self, quotient, second);
    datum rounded = float_multiply(self, IR_WITH(.round = round), halfway, factor);
    if (round != SASS_RN)
        return rounded;

    datum up = float_multiply(self, IR_WITH(.round = SASS_RP), halfway, factor);
    datum down = float_multiply(self, IR_WITH(.round = SASS_RM), halfway, factor);
    datum sum = float_add(self, IR_PLAIN, up, down), zero = float_like(self, sum, 0);
    datum middle = product(self, sum, power_of_two(self, quotient, subtract(self, ALL_ONES, second)));
    datum is_tie = float_compare(self, SASS_COMPARE_EQ, middle, halfway);
    datum is_false_tie = both(self, is_tie, float_compare(self, SASS_COMPARE_NE, remainder, zero));
    return choose(self, is_false_tie, choose(self, float_compare(self, SASS_COMPARE_GT, remainder, zero), up, down),
                  rounded);
}

static void return_value(struct lowering *self, datum value)
{
    emit(self, IR_RETURN, IR_PLAIN, IR_EMPTY, IR_LIST(value));
}

void build_float_divide(struct lowering *self, unsigned words, enum sass_round round)
{
    datum a = new_words(self, words), b = new_words(self, words), a_exponent, b_exponent;
    emit(self, IR_PARAMETERS, IR_PLAIN, IR_LIST(a, b), IR_EMPTY);
    datum b_is_ordinary = is_finite_and_not_zero(self, b);
    struct ir_block *special = begin_if(self, both(self, is_finite_and_not_zero(self, a), b_is_ordinary));

    datum sign = masked(self, differ(self, high_word(a), high_word(b)), SIGN_BIT);
    datum top = normalize(self, a, sign, &a_exponent), bottom = normalize(self, b, ZERO, &b_exponent);
    struct estimate nearest = nearest_quotient(self, top, bottom);
    datum remainder = fused(self, ir_negated(bottom), nearest.value, top);
    datum quotient = round == SASS_RN
                         ? nearest.value
                         : float_fused(self, IR_WITH(.round = round), remainder, nearest.slope, nearest.value);
    return_value(self, scale_quotient(self, quotient, remainder, subtract(self, a_exponent, b_exponent), round));

    enter_block(self, special);
    return_value(self, special_quotient(self, a, b, b_is_ordinary));
}

void build_float_root(struct lowering *self, unsigned words, enum sass_round round)
{
    datum a = new_words(self, words);
    emit(self, IR_PARAMETERS, IR_PLAIN, IR_LIST(a), IR_EMPTY);
    datum is_negative = float_compare(self, SASS_COMPARE_LT, a, float_like(self, a, 0));
    struct ir_block *special = begin_if(self, both(self, is_finite_and_not_zero(self, a), ir_inverted(is_negative)));

    int upscale = format_of(a)->upscale;
    datum was_small = is_small(self, a), scaled = scaled_if(self, was_small, a, upscale);
    struct estimate nearest = nearest_root(self, scaled);
    datum root = nearest.value;
    if (round != SASS_RN)
        root = float_fused(self, IR_WITH(.round = round), fused(self, ir_negated(root), root, scaled), nearest.slope,
                           root);
    return_value(self, scaled_if(self, was_small, root, -upscale / 2));

    enter_block(self, special);
    datum invalid = number_like(self, a, is_long(a) ? (int64_t)0xfff8000000000000 : INT32_MAX); /* the machine's NaNs */
    return_value(self, choose(self, is_negative, invalid, float_add(self, IR_PLAIN, a, a)));
}

/* ---- The instructions ---- */

/* The high word of a double, read as a float, orders as the double does; from 2^1017 on it reads as infinite or NaN. */
static datum quotient_is_sound(struct lowering *self, datum a, datum b, datum quotient)
{
    const struct format *format = format_of(a);
    bool is_reciprocal = known_number(a) == 1;
    if (!is_long(a) && is_reciprocal)
        return TEST(self, FSETP, IR_WITH(.compare = SASS_COMPARE_LT), ir_absolute(b), float_like(self, b, 1 / FLT_MIN),
                    float_compare(self, SASS_COMPARE_GE, ir_absolute(b), float_like(self, b, FLT_MIN)));
    if (!is_long(a))
        return ir_inverted(TEST(self, FCHK, IR_PLAIN, a, b));
    datum sound = ALWAYS;
    if (!is_moderate(known_number(a)))
        sound = float_compare(self, SASS_COMPARE_GE, ir_absolute(high_word(a)), ir_immediate(format->least_safe));
    if (!is_moderate(known_number(b)))
        sound = TEST(self, FSETP, IR_WITH(.compare = SASS_COMPARE_LT), ir_absolute(high_word(b)),
                     ir_immediate(formats[1].infinity), sound);
    return TEST(self, FSETP, IR_WITH(.compare = SASS_COMPARE_GT), ir_absolute(high_word(quotient)),
                ir_immediate(1U << format->fraction_bits), sound);
}

struct rounding {
    enum sass_round mode;
    bool flushes;
};

static struct rounding need_rounding(struct lowering *self, enum ptx_type type)
{
    enum sass_round mode = SASS_RN + (need_one(self, DOT_RN, DOT_RZ) - DOT_RN);
    bool flushes = (type == TYPE_F32 || self->opcode == PTX_RCP) && take(self, DOT_FTZ);
    return (struct rounding){mode, flushes && type == TYPE_F32};
}

/* `value` stands unless `is_sound` is false. */
static datum finish_in_routine(struct lowering *self, unsigned routine, struct rounding rounding, datum value,
                               datum is_sound, datum *arguments, unsigned count)
{
    if (rounding.mode == SASS_RN && !rounding.flushes) {
        *ir_guard(call_routine(self, routine + rounding.mode, IR_LIST(value), arguments, count)) =
            ir_inverted(is_sound);
        return value;
    }
    struct ir_block *end = rounding.mode == SASS_RN ? begin_if(self, ir_inverted(is_sound)) : NULL;
    for (unsigned index = 0; rounding.flushes && index < count; index++)
        arguments[index] = float_flushed(self, arguments[index]);
    call_routine(self, routine + rounding.mode, IR_LIST(value), arguments, count);
    if (rounding.flushes)
        ir_copy(&self->builder, value, float_flushed(self, value));
    if (end)
        enter_block(self, end);
    return value;
}

void lower_float_divide(struct lowering *self)
{
    enum ptx_type type = take_type(self, FLOAT_TYPES);
    struct rounding rounding = need_rounding(self, type);
    datum first = source(self, 1, type);
    bool is_reciprocal = self->opcode == PTX_RCP;
    datum a = is_reciprocal ? float_like(self, first, 1) : first, b = is_reciprocal ? first : source(self, 2, type);
    datum quotient = known_number(a) == 1 ? copy_of(self, inverse_of(self, b)) : nearest_quotient(self, a, b).value;
    result(self, type,
           finish_in_routine(self, type == TYPE_F32 ? ROUTINE_DIVIDE_F32 : ROUTINE_DIVIDE_F64, rounding, quotient,
                             quotient_is_sound(self, a, b, quotient), (datum[]){a, b}, 2));
}

void lower_float_root(struct lowering *self)
{
    enum ptx_type type = take_type(self, FLOAT_TYPES);
    struct rounding rounding = need_rounding(self, type);
    datum a = source(self, 1, type), span = ir_immediate(format_of(a)->infinity - format_of(a)->least_safe);
    datum is_sound = compare(self, SASS_COMPARE_LT, root_range_key(self, a), span, false);
    result(self, type,
           finish_in_routine(self, type == TYPE_F32 ? ROUTINE_ROOT_F32 : ROUTINE_ROOT_F64, rounding,
                             nearest_root(self, a).value, is_sound, &a, 1));
}
