/* Single precision, and the special function unit. */
#include "softgpu/sm/floats.h"

#include <float.h>

enum operation { ADD, MULTIPLY, MULTIPLY_ADD };

INLINE float float_at(struct input input, unsigned lane)
{
    return as_float(value_at(input, lane));
}

INLINE float compute(enum operation operation, float a, float b, float c)
{
    return operation == ADD ? a + b : operation == MULTIPLY ? a * b : fmaf(a, b, c);
}

/* A source, flushed if the step says so. */
static void read_floats(const struct warp *warp, const struct step *step, unsigned source, struct row *restrict values)
{
    struct input from = input(warp, step, source);
    bool flushes = has_flag(step, SASS_FTZ | SASS_FMZ);
    FOR_EACH_LANE (lane)
        values->lane[lane] = flushes ? flush_single(value_at(from, lane)) : value_at(from, lane);
}

/* A product is too small if it would be with no bound on the exponent, even where subnormal rounding gives FLT_MIN. */
static void flush_results(enum operation operation, const struct row *a, const struct row *b, const struct row *c,
                          struct row *restrict d)
{
    uint32_t on_the_edge = 0;
    FOR_EACH_LANE (lane) {
        d->lane[lane] = flush_single(d->lane[lane]);
        on_the_edge |= lane_if(fabsf(as_float(d->lane[lane])) == FLT_MIN, lane);
    }
    FOR_EACH_BIT (lane, operation == ADD ? 0 : on_the_edge) {
        float doubled = 2 * fma(as_float(a->lane[lane]), as_float(b->lane[lane]), as_float(c->lane[lane]));
        if (fabsf(doubled) < 2 * FLT_MIN)
            d->lane[lane] &= SIGN_BIT;
    }
}

static void modified_arithmetic(struct warp *warp, const struct step *step, uint32_t lanes, enum operation operation)
{
    static const double scales[] = {[SASS_SCALE_D2] = 0.5, [SASS_SCALE_D4] = 0.25, [SASS_SCALE_D8] = 0.125,
                                    [SASS_SCALE_M2] = 2,   [SASS_SCALE_M4] = 4,    [SASS_SCALE_M8] = 8};
    struct row a, b, c, d;
    read_floats(warp, step, 0, &a);
    read_floats(warp, step, 1, &b);
    read_floats(warp, step, 2, &c);
    if (has_flag(step, SASS_FMZ))
        FOR_EACH_LANE (lane)
            if (!(a.lane[lane] & ~SIGN_BIT) || !(b.lane[lane] & ~SIGN_BIT))
                a.lane[lane] = b.lane[lane] = 0;
    if (step->modifiers.mode != SASS_SCALE_NONE)
        FOR_EACH_LANE (lane)
            d.lane[lane] =
                single_result(scales[step->modifiers.mode] * as_float(a.lane[lane]) * as_float(b.lane[lane]));
    else
        FOR_EACH_LANE (lane)
            d.lane[lane] = single_result(
                compute(operation, as_float(a.lane[lane]), as_float(b.lane[lane]), as_float(c.lane[lane])));
    if (has_flag(step, SASS_FTZ | SASS_FMZ))
        flush_results(operation, &a, &b, &c, &d);
    if (has_flag(step, SASS_SAT))
        FOR_EACH_LANE (lane)
            d.lane[lane] = float_bits(saturate(as_float(d.lane[lane])));
    write_result(warp, step, &d, lanes);
}

INLINE void arithmetic(struct warp *warp, const struct step *step, uint32_t lanes, enum operation operation)
{
    if (UNLIKELY(step->modifiers.flags || (operation == MULTIPLY && step->modifiers.mode))) {
        modified_arithmetic(warp, step, lanes, operation);
        return;
    }
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = single_result(compute(operation, float_at(a, lane), float_at(b, lane), float_at(c, lane)));
    write_result(warp, step, &d, lanes);
}

static void fadd_lanes(struct warp *warp, const struct step *step, uint32_t lanes)
{
    arithmetic(warp, step, lanes, ADD);
}

static void fmul_lanes(struct warp *warp, const struct step *step, uint32_t lanes)
{
    arithmetic(warp, step, lanes, MULTIPLY);
}

static void ffma_lanes(struct warp *warp, const struct step *step, uint32_t lanes)
{
    arithmetic(warp, step, lanes, MULTIPLY_ADD);
}

static void fmnmx(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row a, b, d;
    read_floats(warp, step, 0, &a);
    read_floats(warp, step, 1, &b);
    bool has_three = step->instruction->opcode == SASS_FMNMX3;
    uint32_t minimum = condition(warp, step, 2 + has_three);
    uint64_t flags = step->modifiers.flags;
    FOR_EACH_LANE (lane)
        d.lane[lane] = extreme(a.lane[lane], b.lane[lane], format_of(SASS_F32), has_lane(minimum, lane), flags);
    if (has_three) {
        read_floats(warp, step, 2, &a);
        FOR_EACH_LANE (lane)
            d.lane[lane] = extreme(d.lane[lane], a.lane[lane], format_of(SASS_F32), has_lane(minimum, lane), flags);
    }
    if (flags & SASS_XORSIGN)
        FOR_EACH_LANE (lane)
            d.lane[lane] = with_sign_of(d.lane[lane],
                                        source_rows(warp, step, 0)->lane[lane] ^ source_rows(warp, step, 1)->lane[lane],
                                        format_of(SASS_F32));
    write_result(warp, step, &d, lanes);
}

static void fsel(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row a, d;
    read_floats(warp, step, 0, &a);
    read_floats(warp, step, 1, &d);
    write_row(&d, &a, condition(warp, step, 2));
    write_result(warp, step, &d, lanes);
}

static uint32_t compare_floats(const struct warp *warp, const struct step *step)
{
    struct row a, b;
    read_floats(warp, step, 0, &a);
    read_floats(warp, step, 1, &b);
    uint32_t less = 0, equal = 0, greater = 0;
    FOR_EACH_LANE (lane) {
        float x = as_float(a.lane[lane]), y = as_float(b.lane[lane]);
        less |= lane_if(x < y, lane);
        equal |= lane_if(x == y, lane);
        greater |= lane_if(x > y, lane);
    }
    return comparison(step, less, equal, greater);
}

static void fsetp(struct warp *warp, const struct step *step, uint32_t lanes)
{
    write_comparison(warp, step, compare_floats(warp, step), lanes);
}

static void fset(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t holds = joined(warp, step, compare_floats(warp, step));
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = has_lane(holds, lane) ? float_bits(1) : 0;
    write_result(warp, step, &d, lanes);
}

INLINE int exponent_of(uint32_t bits)
{
    return (int)((bits & SINGLE_EXPONENT) >> SINGLE_FRACTION_BITS) - SINGLE_BIAS;
}

/* True where the reciprocal, the quotient or the remainder of a / b might not be a normal number. */
static void fchk(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { LEAST = 1 - SINGLE_BIAS, MOST = SINGLE_BIAS };
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    uint32_t unsafe = 0;
    FOR_EACH_LANE (lane) {
        int x = exponent_of(value_at(a, lane)), y = exponent_of(value_at(b, lane));
        unsafe |= lane_if((x <= LEAST + SINGLE_FRACTION_BITS) | (x > MOST) | (y <= LEAST) | (y >= MOST - 2) |
                              (x - y <= LEAST + 1) | (x - y >= MOST),
                          lane);
    }
    write_predicate(warp, step, 0, unsafe, lanes);
}

/* ---- MUFU. The hardware is a unit or two off in the last place; these results are rounded from the exact ones. ----
 */

/* The sine and cosine take whole turns. */
static double special_function(enum sass_mufu_mode mode, double x)
{
    switch (mode) {
    case SASS_MUFU_COS: return sin(2 * M_PI * (0.25 - fabs(x - rint(x))));
    case SASS_MUFU_SIN: return x == 0 ? x : sin(2 * M_PI * (x - rint(x)));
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
static uint32_t special_high_word(enum sass_mufu_mode mode, uint32_t high)
{
    double x = as_double((uint64_t)high << 32);
    double result = special_function(mode, fabs(x) < DBL_MIN ? copysign(0, x) : x);
    return result != result ? SINGLE_NAN : double_bits(fabs(result) < DBL_MIN ? copysign(0, result) : result) >> 32;
}

static uint32_t special_half(const struct step *step, uint32_t word)
{
    const struct sass_operand *source = &step->instruction->sources[0];
    struct format format = format_of(step->modifiers.type);
    bool flushes = step->modifiers.type == SASS_BF16 && step->modifiers.mode != SASS_MUFU_TANH;
    double x = widen(source->swizzle == SASS_WHOLE ? word : word >> 16, format);
    x = source->absolute ? fabs(x) : x;
    uint32_t result = narrow(special_function(step->modifiers.mode, source->negate ? -x : x), format, SASS_RN);
    return flushes ? flush(result, format) : result;
}

static void mufu(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0);
    enum sass_mufu_mode mode = step->modifiers.mode;
    struct row d = {0};
    if (step->modifiers.type == SASS_F16 || step->modifiers.type == SASS_BF16) {
        uint32_t constant = step->instruction->sources[0].kind == SASS_IMMEDIATE ? a.flip : 0;
        FOR_EACH_BIT (lane, lanes)
            d.lane[lane] = special_half(step, a.rows->lane[lane] | constant);
    } else if (mode == SASS_MUFU_RCP64H || mode == SASS_MUFU_RSQ64H) {
        FOR_EACH_BIT (lane, lanes)
            d.lane[lane] = special_high_word(mode, value_at(a, lane));
    } else if (mode == SASS_MUFU_RCP) {
        FOR_EACH_LANE (lane)
            d.lane[lane] = flush_single(single_result(1 / as_float(flush_single(value_at(a, lane)))));
    } else if (mode == SASS_MUFU_RSQ) {
        FOR_EACH_LANE (lane)
            d.lane[lane] = single_result(1 / sqrt(as_float(flush_single(value_at(a, lane)))));
    } else if (mode == SASS_MUFU_TANH) {
        FOR_EACH_BIT (lane, lanes)
            d.lane[lane] = single_result(tanhf(float_at(a, lane)));
    } else {
        FOR_EACH_BIT (lane, lanes)
            d.lane[lane] =
                flush_single(single_result(special_function(mode, as_float(flush_single(value_at(a, lane))))));
    }
    write_result(warp, step, &d, lanes);
}

const struct behaviour single_behaviours[] = {
    {SASS_FADD, fadd_lanes, SASS_FTZ | SASS_SAT, FLOATS | ROUNDS},
    {SASS_FMUL, fmul_lanes, SASS_FTZ | SASS_FMZ | SASS_SAT, FLOATS | ROUNDS},
    {SASS_FFMA, ffma_lanes, SASS_FTZ | SASS_FMZ | SASS_SAT, FLOATS | ROUNDS},
    {SASS_FMNMX, fmnmx, SASS_FTZ | SASS_KEEP_NAN | SASS_XORSIGN, FLOATS},
    {SASS_FMNMX3, fmnmx, SASS_FTZ | SASS_KEEP_NAN, FLOATS},
    {SASS_FSEL, fsel, SASS_FTZ, FLOATS},
    {SASS_FSET, fset, SASS_FTZ | SASS_BF, FLOATS},
    {SASS_FSETP, fsetp, SASS_FTZ, FLOATS},
    {SASS_FCHK, fchk, 0, FLOATS},
    {SASS_MUFU, mufu, 0, FLOATS},
    {0},
};
