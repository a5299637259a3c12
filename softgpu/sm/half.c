/* Arithmetic on pairs of 16-bit floats, F16 or BF16. */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/floats.h"

/* The low halves of all lanes, and the high ones: as bits, or widened to singles. */
struct halves {
    struct row of[2];
};

#define FOR_EACH_HALF(half) FOR_EACH_UNROLLED (half, 2)

/* The bits of a form. The last stands for any flag, and for a source that is a single. */
enum { OF_BF16 = 1, GIVES_SINGLE = 2, UNUSUAL = 4 };

static unsigned form_of_halves(const struct step *step)
{
    bool is_unusual = step->modifiers.flags;
    for (unsigned source = 0; source < 3; source++)
        is_unusual |= step->instruction->sources[source].swizzle == SASS_AS_F32;
    return form_if(format_of(step->modifiers.type).fraction_bits == format_of(SASS_BF16).fraction_bits, OF_BF16) |
           form_if(step->modifiers.type == SASS_F32, GIVES_SINGLE) | form_if(is_unusual, UNUSUAL);
}

INLINE struct format format_of_form(unsigned form)
{
    return form & OF_BF16 ? format_of(SASS_BF16) : format_of(SASS_F16);
}

INLINE bool has_unusual(const struct step *step, unsigned form, uint64_t flag)
{
    return form & UNUSUAL && has_flag(step, flag);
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

INLINE void split(const struct step *step, unsigned source, struct input from, unsigned form,
                  struct halves *restrict halves)
{
    enum sass_swizzle swizzle = step->instruction->sources[source].swizzle;
    struct format format = format_of_form(form);
    if (form & UNUSUAL && swizzle == SASS_AS_F32) {
        FOR_EACH_LANE (lane)
            halves->of[0].lane[lane] = halves->of[1].lane[lane] = truncated(as_float(value_at(from, lane)), format);
    } else {
        unsigned low_shift = swizzle == SASS_H1_H1 ? 16 : 0, high_shift = swizzle == SASS_H0_H0 ? 0 : 16;
        uint32_t high_flip = swizzle == SASS_H0_NH1 ? HALF_SIGNS & UINT16_MAX : 0;
        FOR_EACH_PART (part) {
            PARTS(&halves->of[0])[part] = part_of(from, part) >> low_shift & UINT16_MAX;
            PARTS(&halves->of[1])[part] = (part_of(from, part) >> high_shift & UINT16_MAX) ^ high_flip;
        }
    }
    if (has_unusual(step, form, SASS_FTZ | SASS_FMZ))
        FOR_EACH_HALF (half)
            FOR_EACH_LANE (lane)
                halves->of[half].lane[lane] = flush(halves->of[half].lane[lane], format);
}

INLINE void read_numbers(const struct warp *warp, const struct step *step, unsigned source, unsigned form,
                         struct halves *restrict numbers)
{
    split(step, source, input(warp, step, source), form, numbers);
    FOR_EACH_HALF (half)
        form &OF_BF16 ? widen_to_singles(SASS_BF16, &numbers->of[half])
                      : widen_to_singles(SASS_F16, &numbers->of[half]);
}

INLINE void write_halves(struct warp *warp, const struct step *step, const struct halves *halves, uint32_t lanes)
{
    struct row d;
    FOR_EACH_PART (part)
        PARTS(&d)[part] = PARTS(&halves->of[1])[part] << 16 | PARTS(&halves->of[0])[part];
    write_result(warp, step, &d, lanes);
}

INLINE float number_at(const struct halves *numbers, unsigned half, unsigned lane)
{
    return as_float(numbers->of[half].lane[lane]);
}

static void clamp_and_flush(const struct warp *warp, const struct step *step, unsigned form, struct row *numbers)
{
    enum { RELU_CONDITION = 3 }; /* the source that says in which lanes .RELU applies */
    struct format format = format_of_form(form);
    uint32_t clamped = has_flag(step, SASS_RELU) ? condition(warp, step, RELU_CONDITION) : 0;
    bool saturates = has_flag(step, SASS_SAT), flushes = has_flag(step, SASS_FTZ | SASS_FMZ) && !(form & GIVES_SINGLE);

    /* What would round up to the least normal number, with no bound on the exponent, stays. */
    float least =
        flushes ? power_of_two(least_exponent(format)) * (1 - power_of_two(-2 - (int)format.fraction_bits)) : 0;
    FOR_EACH_LANE (lane) {
        float value = saturates ? saturate(as_float(numbers->lane[lane])) : as_float(numbers->lane[lane]);
        value = (has_lane(clamped, lane) & (value <= 0)) ? 0 : value;
        numbers->lane[lane] = float_bits(value) & (fabsf(value) < least ? SIGN_BIT : UINT32_MAX);
    }
}

INLINE void write_numbers(struct warp *warp, const struct step *step, unsigned form, struct halves *numbers,
                          uint32_t lanes)
{
    if (form & UNUSUAL)
        FOR_EACH_HALF (half)
            clamp_and_flush(warp, step, form, &numbers->of[half]);
    if (form & GIVES_SINGLE) {
        struct row d;
        FOR_EACH_LANE (lane)
            d.lane[lane] = single_result(number_at(numbers, 0, lane));
        write_result(warp, step, &d, lanes);
        return;
    }
    FOR_EACH_HALF (half)
        form &OF_BF16 ? narrow_singles(SASS_BF16, &numbers->of[half]) : narrow_singles(SASS_F16, &numbers->of[half]);
    write_halves(warp, step, numbers, lanes);
}

/* A sum whose last bit is set if it is not exact, so that rounding it again gives what one rounding would. */
INLINE double sum_rounded_to_odd(double a, double b)
{
    double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    uint64_t inexact = fabs(error) > 0, too_large = (double_bits(error) ^ double_bits(sum)) >> 63;
    return as_double((double_bits(sum) - (inexact & too_large)) | inexact);
}

static unsigned hadd2_form(const struct step *step)
{
    return form_of_halves(step);
}

/* A single has more than twice the bits, so rounding a sum or a product to it first changes nothing. */
INLINE void hadd2(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct halves a, b;
    read_numbers(warp, step, 0, form, &a);
    read_numbers(warp, step, 1, form, &b);
    FOR_EACH_HALF (half)
        FOR_EACH_LANE (lane)
            a.of[half].lane[lane] = float_bits(number_at(&a, half, lane) + number_at(&b, half, lane));
    write_numbers(warp, step, form, &a, lanes);
}
SPECIALISE(hadd2, 4)

static void clear_out_of_bounds(const struct warp *warp, const struct step *step, unsigned form, struct halves *results)
{
    for (unsigned factor = 0; factor < 2; factor++) {
        struct halves halves;
        split(step, factor, input(warp, step, factor), form, &halves);
        FOR_EACH_HALF (half)
            FOR_EACH_LANE (lane)
                if ((halves.of[half].lane[lane] & ~HALF_SIGNS) == OUT_OF_BOUNDS_NAN)
                    results->of[half].lane[lane] = 0;
    }
}

/*
 * A fused sum that is rounded to a single first goes wrong only if that lands in the middle between two halves. Such a
 * single, and any that is subnormal as a half, takes one step towards the exact sum.
 */
INLINE void multiply_add(struct format format, const struct row *a, const struct row *b, struct row *restrict c)
{
    uint32_t middle = 1U << (SINGLE_FRACTION_BITS - format.fraction_bits - 1);
    uint32_t least_normal = float_bits(power_of_two(least_exponent(format)));
    struct row d, doubts;
    FOR_EACH_LANE (lane) {
        uint32_t sum = d.lane[lane] =
            float_bits(fmaf(as_float(a->lane[lane]), as_float(b->lane[lane]), as_float(c->lane[lane])));
        doubts.lane[lane] = -((sum % (2 * middle) == middle) |
                              (((sum & ~SIGN_BIT) - 1 < least_normal - 1) & (sum % (middle / 2) == 0)));
    }
    if (UNLIKELY(lanes_with_sign(&doubts))) {
        FOR_EACH_LANE (lane) {
            double product = (double)as_float(a->lane[lane]) * as_float(b->lane[lane]),
                   near = fabsf(as_float(d.lane[lane]));
            double exact = fabs(sum_rounded_to_odd(product, as_float(c->lane[lane])));
            d.lane[lane] += ((exact > near) - (exact < near)) & doubts.lane[lane];
        }
    }
    FOR_EACH_PART (part)
        PARTS(c)[part] = PARTS(&d)[part];
}

INLINE void multiply(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form, bool adds)
{
    struct halves a, b, d;
    read_numbers(warp, step, 0, form, &a);
    read_numbers(warp, step, 1, form, &b);
    if (adds)
        read_numbers(warp, step, 2, form, &d);
    FOR_EACH_HALF (half) {
        if (has_unusual(step, form, SASS_FMZ))
            FOR_EACH_LANE (lane)
                if (number_at(&a, half, lane) == 0 || number_at(&b, half, lane) == 0)
                    a.of[half].lane[lane] = b.of[half].lane[lane] = 0;
        FOR_EACH_LANE (lane)
            if (!adds)
                d.of[half].lane[lane] = float_bits(number_at(&a, half, lane) * number_at(&b, half, lane));
            else if (form & GIVES_SINGLE)
                d.of[half].lane[lane] =
                    float_bits(fmaf(number_at(&a, half, lane), number_at(&b, half, lane), number_at(&d, half, lane)));
        if (adds && !(form & GIVES_SINGLE))
            multiply_add(format_of_form(form), &a.of[half], &b.of[half], &d.of[half]);
    }
    if (has_unusual(step, form, SASS_OOB))
        clear_out_of_bounds(warp, step, form, &d);
    write_numbers(warp, step, form, &d, lanes);
}

static unsigned hmul2_form(const struct step *step)
{
    return form_of_halves(step);
}

INLINE void hmul2(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    multiply(warp, step, lanes, form, false);
}
SPECIALISE(hmul2, 2)

enum { MOVES = OF_BF16 | GIVES_SINGLE }; /* which no step has both */

/* ptxas loads constants as -0 * 0 + c, which is c unless a half is a NaN. */
static unsigned hfma2_form(const struct step *step)
{
    const struct source *sources = step->sources;
    uint32_t constant = immediate(step, 2);
    unsigned form = form_of_halves(step);
    struct format format = format_of_form(form);
    uint32_t larger_half = MAX(constant & nan_of(format), constant >> 16 & nan_of(format));
    bool is_move = sources[0].row == ROW_ZERO && sources[0].flip == HALF_SIGNS && sources[1].row == ROW_ZERO &&
                   !sources[1].flip && step->instruction->sources[2].kind == SASS_IMMEDIATE && !step->modifiers.flags &&
                   !(form & GIVES_SINGLE) && larger_half <= largest_of(format);
    return is_move ? MOVES : form;
}

INLINE void hfma2(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    if (form == MOVES)
        write_same(warp, step, immediate(step, 2), lanes);
    else
        multiply(warp, step, lanes, form, true);
}
SPECIALISE(hfma2, 4)

/* HMNMX2, and VHMNMX with its third source. */
static void hmnmx2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned form = form_of_halves(step), sources = step->instruction->opcode == SASS_VHMNMX ? 3 : 2;
    struct format format = format_of_form(form);
    uint32_t minimum = condition(warp, step, sources);
    struct halves d, other, signs = {0};
    split(step, 0, input(warp, step, 0), form, &d);
    for (unsigned source = 1; source < sources; source++) {
        split(step, source, input(warp, step, source), form, &other);
        FOR_EACH_HALF (half)
            FOR_EACH_LANE (lane)
                d.of[half].lane[lane] = extreme(d.of[half].lane[lane], other.of[half].lane[lane], format,
                                                has_lane(minimum, lane), step->modifiers.flags);
    }
    for (unsigned source = 0; source < sources && has_flag(step, SASS_XORSIGN); source++) {
        struct input without_bars = input(warp, step, source);
        without_bars.keep = UINT32_MAX;
        split(step, source, without_bars, form, &other);
        FOR_EACH_HALF (half) {
            FOR_EACH_LANE (lane) {
                signs.of[half].lane[lane] ^= other.of[half].lane[lane];
                d.of[half].lane[lane] = with_sign_of(d.of[half].lane[lane], signs.of[half].lane[lane], format);
            }
        }
    }
    write_halves(warp, step, &d, lanes);
}

static void compare_halves(const struct warp *warp, const struct step *step, uint32_t holds[2])
{
    struct halves a, b;
    read_numbers(warp, step, 0, form_of_halves(step), &a);
    read_numbers(warp, step, 1, form_of_halves(step), &b);
    FOR_EACH_HALF (half)
        holds[half] =
            LANES_THAT_COMPARE(lane, step->modifiers.compare, number_at(&a, half, lane), number_at(&b, half, lane));
}

static void hsetp2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t holds[2];
    compare_halves(warp, step, holds);
    if (has_flag(step, SASS_H_AND)) {
        write_comparison(warp, step, holds[0] & holds[1], lanes, false);
        return;
    }
    uint32_t low = joined(warp, step, holds[0]), high = joined(warp, step, holds[1]);
    write_predicate(warp, step, 0, low, lanes);
    write_predicate(warp, step, 1, high, lanes);
}

static void hset2(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t holds[2];
    uint32_t truth = has_flag(step, SASS_BF) ? narrow(1, format_of_form(form_of_halves(step)), SASS_RN) : UINT16_MAX;
    compare_halves(warp, step, holds);
    uint32_t low = joined(warp, step, holds[0]), high = joined(warp, step, holds[1]);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = (has_lane(high, lane) ? truth << 16 : 0) | (has_lane(low, lane) ? truth : 0);
    write_result(warp, step, &d, lanes);
}

const struct behaviour half_behaviours[] = {
    {SASS_HADD2, SPECIALISED(hadd2, SASS_FTZ | SASS_SAT, HALVES)},
    {SASS_HMUL2, SPECIALISED(hmul2, SASS_FTZ | SASS_FMZ | SASS_SAT, HALVES)},
    {SASS_HFMA2, SPECIALISED(hfma2, SASS_FTZ | SASS_FMZ | SASS_SAT | SASS_RELU | SASS_OOB, HALVES)},
    {SASS_HFMA2_MMA, SPECIALISED(hfma2, SASS_FTZ | SASS_FMZ | SASS_SAT | SASS_RELU, HALVES)},
    {SASS_HMNMX2, hmnmx2, SASS_FTZ | SASS_KEEP_NAN | SASS_XORSIGN, HALVES},
    {SASS_VHMNMX, hmnmx2, SASS_FTZ | SASS_KEEP_NAN | SASS_XORSIGN, HALVES},
    {SASS_HSET2, hset2, SASS_FTZ | SASS_BF, HALVES},
    {SASS_HSETP2, hsetp2, SASS_FTZ | SASS_H_AND, HALVES},
    {0},
};
