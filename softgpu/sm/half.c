/* Arithmetic on pairs of 16-bit floats, F16 or BF16. */
#include "softgpu/sm/floats.h"

enum { HALF_COUNT = 2 * WARP_LANES }; /* the low halves of all lanes, then the high ones */

struct halves {
    uint32_t bits[HALF_COUNT];
};

struct numbers {
    double value[HALF_COUNT];
};

static struct format format_of_step(const struct step *step)
{
    return format_of(step->modifiers.type == SASS_F32 ? SASS_F16 : step->modifiers.type);
}

/* A float as a source is cut short, whatever the host's rounding mode: on sm_75 ptxas makes cvt.rz of it. */
static uint32_t truncated(double value, struct format format)
{
    if (isnormal(value)) {
        double last_place = power_of_two(MAX(ilogb(value), least_exponent(format)) - format.fraction_bits);
        value = trunc(value / last_place) * last_place;
    }
    return narrow(value, format, SASS_RZ);
}

static void split(const struct step *step, unsigned source, struct input from, struct halves *restrict halves)
{
    enum sass_swizzle swizzle = step->instruction->sources[source].swizzle;
    struct format format = format_of_step(step);
    if (swizzle == SASS_AS_F32) {
        FOR_EACH_LANE (lane)
            halves->bits[lane] = halves->bits[WARP_LANES + lane] = truncated(as_float(value_at(from, lane)), format);
    } else {
        unsigned low_shift = swizzle == SASS_H1_H1 ? 16 : 0, high_shift = swizzle == SASS_H0_H0 ? 0 : 16;
        uint32_t high_flip = swizzle == SASS_H0_NH1 ? HALF_SIGNS & UINT16_MAX : 0;
        FOR_EACH_LANE (lane) {
            halves->bits[lane] = value_at(from, lane) >> low_shift & UINT16_MAX;
            halves->bits[WARP_LANES + lane] = (value_at(from, lane) >> high_shift & UINT16_MAX) ^ high_flip;
        }
    }
    if (has_flag(step, SASS_FTZ | SASS_FMZ))
        for (unsigned i = 0; i < HALF_COUNT; i++)
            halves->bits[i] = flush(halves->bits[i], format);
}

static void read_numbers(const struct warp *warp, const struct step *step, unsigned source,
                         struct numbers *restrict numbers)
{
    struct format format = format_of_step(step);
    struct halves halves;
    split(step, source, input(warp, step, source), &halves);
    for (unsigned i = 0; i < HALF_COUNT; i++)
        numbers->value[i] = widen(halves.bits[i], format);
}

static void write_halves(struct warp *warp, const struct step *step, const struct halves *halves, uint32_t lanes)
{
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = halves->bits[WARP_LANES + lane] << 16 | halves->bits[lane];
    write_result(warp, step, &d, lanes);
}

static void write_numbers(struct warp *warp, const struct step *step, struct numbers *numbers, uint32_t lanes)
{
    enum { RELU_CONDITION = 3 }; /* the source that says in which lanes .RELU applies */
    if (has_flag(step, SASS_SAT))
        for (unsigned i = 0; i < HALF_COUNT; i++)
            numbers->value[i] = saturate(numbers->value[i]);
    if (has_flag(step, SASS_RELU)) {
        uint32_t clamped = condition(warp, step, RELU_CONDITION);
        for (unsigned i = 0; i < HALF_COUNT; i++)
            numbers->value[i] = (clamped >> i % WARP_LANES & 1) && numbers->value[i] <= 0 ? 0 : numbers->value[i];
    }
    if (step->modifiers.type == SASS_F32) {
        struct row d;
        FOR_EACH_LANE (lane)
            d.lane[lane] = single_result(numbers->value[lane]);
        write_result(warp, step, &d, lanes);
        return;
    }
    struct format format = format_of_step(step);
    struct halves d;
    if (has_flag(step, SASS_FTZ | SASS_FMZ)) {
        /* What would round up to the least normal number, with no bound on the exponent, stays. */
        double least = power_of_two(least_exponent(format)) * (1 - power_of_two(-2 - (int)format.fraction_bits));
        for (unsigned i = 0; i < HALF_COUNT; i++)
            numbers->value[i] = fabs(numbers->value[i]) < least ? copysign(0, numbers->value[i]) : numbers->value[i];
    }
    for (unsigned i = 0; i < HALF_COUNT; i++)
        d.bits[i] = narrow(numbers->value[i], format, SASS_RN);
    write_halves(warp, step, &d, lanes);
}

/* A sum whose last bit is set if it is not exact, so that rounding it again gives what one rounding would. */
INLINE double sum_rounded_to_odd(double a, double b)
{
    double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    uint64_t inexact = fabs(error) > 0, too_large = (double_bits(error) ^ double_bits(sum)) >> 63;
    return as_double((double_bits(sum) - (inexact & too_large)) | inexact);
}

static void hadd2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct numbers a, b;
    read_numbers(warp, step, 0, &a);
    read_numbers(warp, step, 1, &b);
    for (unsigned i = 0; i < HALF_COUNT; i++)
        a.value[i] += b.value[i];
    write_numbers(warp, step, &a, lanes);
}

static void clear_out_of_bounds(const struct warp *warp, const struct step *step, struct numbers *results)
{
    for (unsigned factor = 0; factor < 2; factor++) {
        struct halves halves;
        split(step, factor, input(warp, step, factor), &halves);
        for (unsigned i = 0; i < HALF_COUNT; i++)
            results->value[i] = (halves.bits[i] & ~HALF_SIGNS) == OUT_OF_BOUNDS_NAN ? 0 : results->value[i];
    }
}

/* HMUL2 and HFMA2. A double holds the product exactly. */
static void multiply(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct numbers a, b;
    read_numbers(warp, step, 0, &a);
    read_numbers(warp, step, 1, &b);
    if (has_flag(step, SASS_FMZ))
        for (unsigned i = 0; i < HALF_COUNT; i++)
            if (a.value[i] == 0 || b.value[i] == 0)
                a.value[i] = b.value[i] = 0;
    for (unsigned i = 0; i < HALF_COUNT; i++)
        a.value[i] *= b.value[i];
    if (step->instruction->opcode != SASS_HMUL2) {
        read_numbers(warp, step, 2, &b);
        for (unsigned i = 0; i < HALF_COUNT; i++)
            a.value[i] = sum_rounded_to_odd(a.value[i], b.value[i]);
    }
    if (has_flag(step, SASS_OOB))
        clear_out_of_bounds(warp, step, &a);
    write_numbers(warp, step, &a, lanes);
}

/* ptxas loads constants as -0 * 0 + c, which is c unless a half is a NaN. */
static void hfma2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct source *sources = step->sources;
    uint32_t constant = immediate(step, 2);
    struct format format = format_of_step(step);
    uint32_t larger_half = MAX(constant & nan_of(format), constant >> 16 & nan_of(format));
    bool is_move = sources[0].row == ROW_ZERO && sources[0].flip == HALF_SIGNS && sources[1].row == ROW_ZERO &&
                   !sources[1].flip && step->instruction->sources[2].kind == SASS_IMMEDIATE && !step->modifiers.flags &&
                   step->modifiers.type != SASS_F32 && larger_half <= largest_of(format);
    if (is_move)
        write_same(warp, step, constant, lanes);
    else
        multiply(warp, step, lanes);
}

/* HMNMX2, and VHMNMX with its third source. */
static void hmnmx2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct format format = format_of_step(step);
    unsigned sources = step->instruction->opcode == SASS_VHMNMX ? 3 : 2;
    uint32_t minimum = condition(warp, step, sources);
    struct halves d, other, signs = {0};
    split(step, 0, input(warp, step, 0), &d);
    for (unsigned source = 1; source < sources; source++) {
        split(step, source, input(warp, step, source), &other);
        for (unsigned i = 0; i < HALF_COUNT; i++)
            d.bits[i] =
                extreme(d.bits[i], other.bits[i], format, has_lane(minimum, i % WARP_LANES), step->modifiers.flags);
    }
    for (unsigned source = 0; source < sources && has_flag(step, SASS_XORSIGN); source++) {
        struct input without_bars = input(warp, step, source);
        without_bars.keep = UINT32_MAX;
        split(step, source, without_bars, &other);
        for (unsigned i = 0; i < HALF_COUNT; i++) {
            signs.bits[i] ^= other.bits[i];
            d.bits[i] = with_sign_of(d.bits[i], signs.bits[i], format);
        }
    }
    write_halves(warp, step, &d, lanes);
}

static void compare_halves(const struct warp *warp, const struct step *step, uint32_t holds[2])
{
    struct numbers a, b;
    read_numbers(warp, step, 0, &a);
    read_numbers(warp, step, 1, &b);
    for (unsigned half = 0; half < 2; half++) {
        uint32_t less = 0, equal = 0, greater = 0;
        FOR_EACH_LANE (lane) {
            float x = a.value[half * WARP_LANES + lane], y = b.value[half * WARP_LANES + lane];
            less |= lane_if(x < y, lane);
            equal |= lane_if(x == y, lane);
            greater |= lane_if(x > y, lane);
        }
        holds[half] = comparison(step, less, equal, greater);
    }
}

static void hsetp2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t holds[2];
    compare_halves(warp, step, holds);
    if (has_flag(step, SASS_H_AND)) {
        write_comparison(warp, step, holds[0] & holds[1], lanes);
        return;
    }
    uint32_t low = joined(warp, step, holds[0]), high = joined(warp, step, holds[1]);
    write_predicate(warp, step, 0, low, lanes);
    write_predicate(warp, step, 1, high, lanes);
}

static void hset2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t holds[2], truth = has_flag(step, SASS_BF) ? narrow(1, format_of_step(step), SASS_RN) : UINT16_MAX;
    compare_halves(warp, step, holds);
    uint32_t low = joined(warp, step, holds[0]), high = joined(warp, step, holds[1]);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = (has_lane(high, lane) ? truth << 16 : 0) | (has_lane(low, lane) ? truth : 0);
    write_result(warp, step, &d, lanes);
}

const struct behaviour half_behaviours[] = {
    {SASS_HADD2, hadd2, SASS_FTZ | SASS_SAT, HALVES},
    {SASS_HMUL2, multiply, SASS_FTZ | SASS_FMZ | SASS_SAT, HALVES},
    {SASS_HFMA2, hfma2, SASS_FTZ | SASS_FMZ | SASS_SAT | SASS_RELU | SASS_OOB, HALVES},
    {SASS_HFMA2_MMA, hfma2, SASS_FTZ | SASS_FMZ | SASS_SAT | SASS_RELU, HALVES},
    {SASS_HMNMX2, hmnmx2, SASS_FTZ | SASS_KEEP_NAN | SASS_XORSIGN, HALVES},
    {SASS_VHMNMX, hmnmx2, SASS_FTZ | SASS_KEEP_NAN | SASS_XORSIGN, HALVES},
    {SASS_HSET2, hset2, SASS_FTZ | SASS_BF, HALVES},
    {SASS_HSETP2, hsetp2, SASS_FTZ | SASS_H_AND, HALVES},
    {0},
};
