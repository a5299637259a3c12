/* Floating-point formats of any width. A double holds every value of every other format, so all go through it. */
#pragma once

#include "softgpu/sm/instructions.h"

#include <math.h>

/* What a tensor copy may put in each half of an element that is out of bounds: a NaN in every format. */
enum { OUT_OF_BOUNDS_NAN = 0x7ff7 };

#define HALF_SIGNS 0x80008000u
#define SINGLE_NAN 0x7fffffffu /* the one NaN that arithmetic gives */
#define SINGLE_EXPONENT 0x7f800000u

enum {
    SINGLE_FRACTION_BITS = 23,
    SINGLE_BIAS = 127,
    DOUBLE_FRACTION_BITS = 52,
    DOUBLE_BIAS = 1023,
    TF32_UNUSED_BITS = 13
};

INLINE float as_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE double as_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE uint32_t single_result(float value)
{
    return value != value ? SINGLE_NAN : float_bits(value);
}

/* A subnormal becomes a zero of its sign. */
INLINE uint32_t flush_single(uint32_t bits)
{
    return bits & SINGLE_EXPONENT ? bits : bits & SIGN_BIT;
}

INLINE word_vector flush_singles(word_vector bits)
{
    return bits & (((bits & SINGLE_EXPONENT) != 0) | SIGN_BIT);
}

/* Clamps to [+0, 1]. NaN gives 0. */
INLINE float saturate(float value)
{
    return value > 1 ? 1 : value > 0 ? value : 0;
}

INLINE double power_of_two(int64_t exponent)
{
    return as_double((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
}

/* A format narrower than a double. */
struct format {
    unsigned exponent_bits, fraction_bits;
    bool lacks_infinity; /* the top exponent holds numbers, and only all ones is a NaN */
};

INLINE struct format format_of(enum sass_type type)
{
    switch (type) {
    case SASS_F16:
    case SASS_F16X2:
    case SASS_F16X4:
    case SASS_F16X8: return (struct format){5, 10};
    case SASS_BF16:
    case SASS_BF16X2:
    case SASS_BF16X4:
    case SASS_BF16X8: return (struct format){8, 7};
    case SASS_TF32: return (struct format){8, 10};
    case SASS_E4M3: return (struct format){4, 3, true};
    case SASS_E5M2: return (struct format){5, 2};
    default: return (struct format){8, SINGLE_FRACTION_BITS};
    }
}

INLINE unsigned sign_position(struct format format)
{
    return format.exponent_bits + format.fraction_bits;
}

INLINE uint32_t nan_of(struct format format)
{
    return (1u << sign_position(format)) - 1;
}

INLINE uint32_t largest_of(struct format format)
{
    return nan_of(format) - (format.lacks_infinity ? 1 : 1u << format.fraction_bits);
}

/* Of the least normal number. */
INLINE int least_exponent(struct format format)
{
    return 2 - (1 << (format.exponent_bits - 1));
}

INLINE uint32_t flush(uint32_t bits, struct format format)
{
    return (bits & nan_of(format)) >> format.fraction_bits ? bits : bits & ~nan_of(format);
}

/* Bits above the format's are ignored. */
INLINE double widen(uint32_t bits, struct format format)
{
    uint32_t magnitude = bits & nan_of(format), one = 1u << format.fraction_bits;
    int32_t biased = magnitude >> format.fraction_bits, scale = MAX(biased, 1) - 1;
    double value =
        (int32_t)(magnitude - scale * one) * power_of_two(scale + least_exponent(format) - (int)format.fraction_bits);
    uint64_t payload = (uint64_t)(magnitude & (one - 1)) << (DOUBLE_FRACTION_BITS - format.fraction_bits);
    if (magnitude > largest_of(format))
        value = payload ? as_double(double_bits(NAN) | payload) : INFINITY;
    return as_double(double_bits(value) | (uint64_t)(bits >> sign_position(format) & 1) << 63);
}

/* Whether a result too large for its format becomes infinite, or the largest finite number. */
INLINE bool overflows_to_infinity(enum sass_round round, bool negative)
{
    return round == SASS_RN || round == (negative ? SASS_RM : SASS_RP);
}

/* Rounds once. The host's rounding mode must be `round`. */
INLINE uint32_t narrow(double value, struct format format, enum sass_round round)
{
    const int64_t beyond_any_format = 200;
    uint64_t bits = double_bits(value);
    bool negative = bits >> 63;
    int64_t exponent = (int64_t)(bits << 1 >> (DOUBLE_FRACTION_BITS + 1)) - DOUBLE_BIAS;
    int64_t clamped = MIN(MAX(exponent, least_exponent(format)), beyond_any_format);

    /* Adding a number whose last place is the result's makes the host round, and leaves the significand in the low
     * bits. */
    double lever = copysign(power_of_two(clamped + DOUBLE_FRACTION_BITS - format.fraction_bits), value);
    uint64_t significand = double_bits(value + lever) - double_bits(lever);
    uint64_t magnitude = ((uint64_t)(clamped - least_exponent(format)) << format.fraction_bits) + significand;
    if (magnitude > largest_of(format))
        magnitude = largest_of(format) + (exponent > DOUBLE_BIAS || overflows_to_infinity(round, negative));
    return value != value ? nan_of(format) : (uint32_t)magnitude | (uint32_t)negative << sign_position(format);
}

/* ---- Whole rows of the formats that a single holds exactly. The host has operations for the common ones. ---- */

/* As widen, but a NaN may lose its payload. */
INLINE void widen_to_singles(enum sass_type type, struct row *row)
{
    struct format format = format_of(type);
    if (format.exponent_bits == format_of(SASS_F32).exponent_bits) {
        FOR_EACH_PART (part)
            PARTS(row)[part] <<= SINGLE_FRACTION_BITS - format.fraction_bits;
#if VECTOR_BYTES > 16
    } else if (format.exponent_bits == format_of(SASS_F16).exponent_bits) {
        FOR_EACH_PART (part)
            PARTS(row)
        [part] = halves_to_floats(PARTS(row)[part] << (format_of(SASS_F16).fraction_bits - format.fraction_bits));
#endif
    } else {
        /* In a single's fields the number is too small by the difference of the biases, even if it is subnormal. */
        float scale = power_of_two(least_exponent(format) - least_exponent(format_of(SASS_F32)));
        FOR_EACH_LANE (lane) {
            uint32_t magnitude = row->lane[lane] & nan_of(format);
            uint32_t moved = magnitude << (SINGLE_FRACTION_BITS - format.fraction_bits);
            row->lane[lane] =
                (magnitude > largest_of(format) ? moved | SINGLE_EXPONENT : float_bits(as_float(moved) * scale)) |
                row->lane[lane] >> sign_position(format) << 31;
        }
    }
}

/* As narrow, to the nearest. */
INLINE void narrow_singles(enum sass_type type, struct row *row)
{
    struct format format = format_of(type);
    struct row narrowed;
    if (format.exponent_bits == format_of(SASS_F32).exponent_bits) {
        unsigned lost = SINGLE_FRACTION_BITS - format.fraction_bits;
        FOR_EACH_PART (part)
            PARTS(&narrowed)
        [part] = (PARTS(row)[part] + ((1U << (lost - 1)) - 1) + (PARTS(row)[part] >> lost & 1)) >> lost;
#if VECTOR_BYTES > 16
    } else if (format.fraction_bits == format_of(SASS_F16).fraction_bits) {
        FOR_EACH_PART (part)
            PARTS(&narrowed)[part] = floats_to_halves(PARTS(row)[part]);
#endif
    } else {
        FOR_EACH_LANE (lane)
            narrowed.lane[lane] = narrow(as_float(row->lane[lane]), format, SASS_RN);
    }
    FOR_EACH_LANE (lane)
        row->lane[lane] = isnan(as_float(row->lane[lane])) ? nan_of(format) : narrowed.lane[lane];
}

/* ---- Extremes ---- */

/* The minimum or maximum of two numbers of any format, as FMNMX and HMNMX2 define it: -0 is less than +0. */
INLINE uint32_t extreme(uint32_t a, uint32_t b, struct format format, bool minimum, uint64_t flags)
{
    uint32_t nan = nan_of(format), sign = nan + 1, infinity = largest_of(format) + 1;
    bool a_is_nan = (a & nan) > infinity, b_is_nan = (b & nan) > infinity;
    int32_t a_order = a & sign ? ~(a & nan) : a & nan, b_order = b & sign ? ~(b & nan) : b & nan;
    uint32_t result = b_is_nan | (!a_is_nan & ((a_order < b_order) == minimum)) ? a : b;
    bool gives_nan = flags & SASS_KEEP_NAN ? a_is_nan | b_is_nan : a_is_nan & b_is_nan;
    return gives_nan ? nan : result & (nan | sign);
}

/* For .XORSIGN: a result that is no NaN takes the sign of a product of the sources, before their bars. */
INLINE uint32_t with_sign_of(uint32_t result, uint32_t signs, struct format format)
{
    uint32_t nan = nan_of(format);
    return result == nan ? nan : (result & nan) | (signs & (nan + 1));
}
