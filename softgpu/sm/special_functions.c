/* MUFU. The hardware is a unit or two off in the last place; these results are rounded from the exact ones. */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/floats.h"

#include <float.h>

/* glibc has these for vectors too, and they are then right to within 4 units of the last place. */
#if VECTOR_BYTES > 16 && __GLIBC_PREREQ(2, 35) && !defined(__clang__)
__attribute__((simd("notinbranch"), const)) double sin(double), exp2(double), log2(double);
#endif

/* The sine and cosine take whole turns. */
INLINE double special_function(enum sass_mufu_mode mode, double x)
{
    switch (mode) {
    case SASS_MUFU_COS: return sin(2 * M_PI * (0.25 - fabs(x - rint(x))));
    case SASS_MUFU_SIN: return sin(2 * M_PI * (x == 0 ? x : x - rint(x)));
    case SASS_MUFU_EX2: return exp2(x);
    case SASS_MUFU_LG2: return log2(x);
    case SASS_MUFU_RCP:
    case SASS_MUFU_RCP64H: return 1 / x;
    case SASS_MUFU_RSQ:
    case SASS_MUFU_RSQ64H: return 1 / sqrt(x);
    case SASS_MUFU_SQRT: return sqrt(x);
    default: return tanh(x);
    }
}

/* From the high word of a double to the high word of the result. */
INLINE uint32_t special_high_word(enum sass_mufu_mode mode, uint32_t high)
{
    double x = as_double((uint64_t)high << 32);
    double result = special_function(mode, fabs(x) < DBL_MIN ? copysign(0, x) : x);
    return result != result ? SINGLE_NAN : double_bits(fabs(result) < DBL_MIN ? copysign(0, result) : result) >> 32;
}

static uint32_t special_half(const struct step *step, enum sass_type type, uint32_t word)
{
    const struct sass_operand *source = &step->instruction->sources[0];
    struct format format = format_of(type);
    bool flushes = type == SASS_BF16 && step->modifiers.mode != SASS_MUFU_TANH;
    double x = widen(source->swizzle == SASS_WHOLE ? word : word >> 16, format);
    x = source->absolute ? fabs(x) : x;
    uint32_t result = narrow(special_function(step->modifiers.mode, source->negate ? -x : x), format, SASS_RN);
    return flushes ? flush(result, format) : result;
}

/* Never in a vector. */
__attribute__((noinline)) static double one_special_function(enum sass_mufu_mode mode, double x)
{
    return special_function(mode, x);
}

/* Where a vector's result lies so near the middle between two singles that its error could matter, it is made again. */
INLINE void special_singles(enum sass_mufu_mode mode, struct input a, uint32_t lanes, struct row *restrict d)
{
    enum { LOST_BITS = DOUBLE_FRACTION_BITS - SINGLE_FRACTION_BITS, MIDDLE = 1 << (LOST_BITS - 1), MARGIN = 16 };
    struct row x, low_words;
    double results[WARP_LANES];
    FOR_EACH_PART (part) /* an idle lane may hold a NaN, which is slow */
        PARTS(&x)[part] = blend(lanes, part, flush_singles(part_of(a, part)), same_words(float_bits(1)));
    FOR_EACH_LANE (lane)
        results[lane] = special_function(mode, as_float(x.lane[lane]));
    FOR_EACH_LANE (lane) {
        d->lane[lane] = flush_single(single_result(results[lane]));
        low_words.lane[lane] = double_bits(results[lane]);
    }
    if (mode == SASS_MUFU_RSQ) /* a vector's root and quotient are exact too */
        return;
    FOR_EACH_BIT (lane, LANES_WHERE(lane, (low_words.lane[lane] - MIDDLE + MARGIN) % (1 << LOST_BITS) < 2 * MARGIN ||
                                              (d->lane[lane] & ~SIGN_BIT) == float_bits(FLT_MIN)))
        d->lane[lane] = flush_single(single_result(one_special_function(mode, as_float(x.lane[lane]))));
}

/* The form is the mode, or this for 16 bits. */
static uint32_t special_halves(const struct step *step, uint32_t word)
{
    enum sass_type type = step->modifiers.type;
    if (type == SASS_F16 || type == SASS_BF16)
        return special_half(step, type, word);
    type = type == SASS_F16X2 ? SASS_F16 : SASS_BF16;
    return special_half(step, type, word) | special_half(step, type, word >> 16) << 16;
}

enum { OF_HALF = 16 };

static unsigned mufu_form(const struct step *step)
{
    return step->modifiers.type == SASS_F32 ? step->modifiers.mode : OF_HALF;
}

INLINE void mufu(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input a = input(warp, step, 0);
    struct row d;
    switch (form) {
    case SASS_MUFU_COS: special_singles(SASS_MUFU_COS, a, lanes, &d); break;
    case SASS_MUFU_SIN: special_singles(SASS_MUFU_SIN, a, lanes, &d); break;
    case SASS_MUFU_EX2: special_singles(SASS_MUFU_EX2, a, lanes, &d); break;
    case SASS_MUFU_LG2: special_singles(SASS_MUFU_LG2, a, lanes, &d); break;
    case SASS_MUFU_RSQ: special_singles(SASS_MUFU_RSQ, a, lanes, &d); break;
    case SASS_MUFU_RCP:
        FOR_EACH_LANE (lane)
            d.lane[lane] = flush_single(single_result(1 / as_float(flush_single(value_at(a, lane)))));
        break;
    case SASS_MUFU_SQRT:
        FOR_EACH_LANE (lane)
            d.lane[lane] = single_result(sqrtf(as_float(flush_single(value_at(a, lane)))));
        break;
    case SASS_MUFU_RCP64H:
        FOR_EACH_LANE (lane)
            d.lane[lane] = special_high_word(SASS_MUFU_RCP64H, value_at(a, lane));
        break;
    case SASS_MUFU_RSQ64H:
        FOR_EACH_LANE (lane)
            d.lane[lane] = special_high_word(SASS_MUFU_RSQ64H, value_at(a, lane));
        break;
    case SASS_MUFU_TANH:
        broadcast(&d, 0);
        FOR_EACH_BIT (lane, lanes)
            d.lane[lane] = single_result(tanhf(as_float(value_at(a, lane))));
        break;
    default:
        broadcast(&d, 0);
        FOR_EACH_BIT (lane, lanes)
            d.lane[lane] = special_halves(
                step, a.rows->lane[lane] | (step->instruction->sources[0].kind == SASS_IMMEDIATE ? a.flip : 0));
    }
    write_result(warp, step, &d, lanes);
}
SPECIALISE(mufu, 8)

const struct behaviour special_function_behaviours[] = {
    {SASS_MUFU, SPECIALISED(mufu, 0, FLOATS)},
    {0},
};
