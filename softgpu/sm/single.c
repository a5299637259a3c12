/* Single precision. */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/floats.h"

#include <float.h>

enum operation { ADD, MULTIPLY, MULTIPLY_ADD };

INLINE float compute(enum operation operation, float a, float b, float c)
{
    return operation == ADD ? a + b : operation == MULTIPLY ? a * b : fmaf(a, b, c);
}

/* The low bits of the forms here. The first means that a source has a minus or bars, or is an immediate. */
enum { MODIFIES = 1, FLUSHES = 2, OWN_FORM = 4 };

static unsigned form_of_sources(const struct step *step)
{
    return form_if(modifies_any(step), MODIFIES) | form_if(has_flag(step, SASS_FTZ | SASS_FMZ), FLUSHES);
}

INLINE void read_floats(const struct warp *warp, const struct step *step, unsigned source, unsigned form,
                        struct row *restrict values)
{
    struct input from = form & MODIFIES ? input(warp, step, source) : bare_input(source_rows(warp, step, source));
    FOR_EACH_PART (part)
        PARTS(values)[part] = form & FLUSHES ? flush_singles(part_of(from, part)) : part_of(from, part);
}

/* A product is too small if it would be with no bound on the exponent, even where subnormal rounding gives FLT_MIN. */
INLINE void flush_results(enum operation operation, const struct row *a, const struct row *b, const struct row *c,
                          struct row *restrict d)
{
    FOR_EACH_PART (part)
        PARTS(d)[part] = flush_singles(PARTS(d)[part]);
    if (operation == ADD || LIKELY(!LANES_WHERE(lane, fabsf(as_float(d->lane[lane])) == FLT_MIN)))
        return;
    FOR_EACH_LANE (lane) {
        float doubled = 2 * fma(as_float(a->lane[lane]), as_float(b->lane[lane]), as_float(c->lane[lane]));
        bool is_too_small = (fabsf(as_float(d->lane[lane])) == FLT_MIN) & (fabsf(doubled) < 2 * FLT_MIN);
        d->lane[lane] &= is_too_small ? SIGN_BIT : UINT32_MAX;
    }
}

INLINE void any_arithmetic(struct warp *warp, const struct step *step, uint32_t lanes, enum operation operation)
{
    static const double scales[] = {[SASS_SCALE_D2] = 0.5, [SASS_SCALE_D4] = 0.25, [SASS_SCALE_D8] = 0.125,
                                    [SASS_SCALE_M2] = 2,   [SASS_SCALE_M4] = 4,    [SASS_SCALE_M8] = 8};
    unsigned form = form_of_sources(step);
    struct row a, b, c, d;
    read_floats(warp, step, 0, form, &a);
    read_floats(warp, step, 1, form, &b);
    read_floats(warp, step, 2, form, &c);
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
    if (form & FLUSHES)
        flush_results(operation, &a, &b, &c, &d);
    if (has_flag(step, SASS_SAT))
        FOR_EACH_LANE (lane)
            d.lane[lane] = float_bits(saturate(as_float(d.lane[lane])));
    write_result(warp, step, &d, lanes);
}

enum { SATURATES = OWN_FORM, SCALES_OR_CLEARS = 2 * OWN_FORM };

static unsigned arithmetic_form(const struct step *step)
{
    return form_of_sources(step) | form_if(has_flag(step, SASS_SAT), SATURATES) |
           form_if(has_flag(step, SASS_FMZ) || step->modifiers.mode != SASS_SCALE_NONE, SCALES_OR_CLEARS);
}

/* Twice the bits of the least magnitude but zero, less one. */
INLINE uint32_t least_magnitude(const struct row *sources, unsigned count, const struct row *result, unsigned lane)
{
    uint32_t least = 2 * result->lane[lane] - 1;
    FOR_EACH_UNROLLED (source, count)
        least = MIN(least, 2 * sources[source].lane[lane] - 1);
    return least;
}

/* Few numbers need flushing. To ask whether one does is quicker than to do it, since the host guesses and goes on. */
INLINE bool usual_arithmetic(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form,
                             enum operation operation)
{
    struct row in[3], d;
    FOR_EACH_UNROLLED (source, COUNT_OF(in))
        read_floats(warp, step, source, form & ~FLUSHES, &in[source]);
    FOR_EACH_LANE (lane)
        d.lane[lane] = float_bits(
            compute(operation, as_float(in[0].lane[lane]), as_float(in[1].lane[lane]), as_float(in[2].lane[lane])));
    unsigned sources = operation == MULTIPLY_ADD ? 3 : 2;
    if (form & FLUSHES &&
        UNLIKELY(lanes & LANES_WHERE(lane, least_magnitude(in, sources, &d, lane) <= 2 * float_bits(FLT_MIN))))
        return false;
    FOR_EACH_LANE (lane)
        d.lane[lane] = single_result(as_float(d.lane[lane]));
    if (form & SATURATES)
        FOR_EACH_LANE (lane)
            d.lane[lane] = float_bits(saturate(as_float(d.lane[lane])));
    write_result(warp, step, &d, lanes);
    return true;
}

#define ARITHMETIC(name, operation)                                                             \
    static void name##_handler(struct warp *warp, const struct step *step, uint32_t lanes)      \
    {                                                                                           \
        any_arithmetic(warp, step, lanes, operation);                                           \
    }                                                                                           \
    static unsigned name##_form(const struct step *step)                                        \
    {                                                                                           \
        return arithmetic_form(step);                                                           \
    }                                                                                           \
    INLINE bool name(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form) \
    {                                                                                           \
        return usual_arithmetic(warp, step, lanes, form, operation);                            \
    }                                                                                           \
    SPECIALISE_SHORTCUT(name, 8)

ARITHMETIC(fadd_lanes, ADD)
ARITHMETIC(fmul_lanes, MULTIPLY)
ARITHMETIC(ffma_lanes, MULTIPLY_ADD)

/*
 * A matrix product is mostly plain FFMAs in a row. Going from one link to the next takes longer than one of them, so
 * this link loops while the next step has it too.
 */
static LINK(ffma_run)
{
    do {
        chain_look_ahead(step);
        ffma_lanes(warp, step, lanes, 0);
        lanes = active;
        step++;
    } while (step->enter == ffma_run && step->registers <= registers);
    return chain_enter(warp, step, active, registers);
}

static struct links ffma_link(struct step *step)
{
    struct links links = ffma_lanes_link(step);
    return (struct links){arithmetic_form(step) ? links.alone : ffma_run, links.together};
}

enum { CHOOSES_OTHERWISE = OWN_FORM };

static unsigned fmnmx_form(const struct step *step)
{
    return form_of_sources(step) |
           form_if(step->instruction->opcode == SASS_FMNMX3 || has_flag(step, SASS_KEEP_NAN | SASS_XORSIGN),
                   CHOOSES_OTHERWISE);
}

INLINE void fmnmx(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct row a, b, d;
    read_floats(warp, step, 0, form, &a);
    read_floats(warp, step, 1, form, &b);
    bool has_three = form & CHOOSES_OTHERWISE && step->instruction->opcode == SASS_FMNMX3;
    uint32_t minimum = condition(warp, step, 2 + has_three);
    uint64_t flags = form & CHOOSES_OTHERWISE ? step->modifiers.flags : 0;
    FOR_EACH_LANE (lane)
        d.lane[lane] = extreme(a.lane[lane], b.lane[lane], format_of(SASS_F32), has_lane(minimum, lane), flags);
    if (has_three) {
        read_floats(warp, step, 2, form, &a);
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
SPECIALISE(fmnmx, 4)

static unsigned fsel_form(const struct step *step)
{
    return form_of_sources(step);
}

INLINE void fsel(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct row a, d;
    read_floats(warp, step, 0, form, &a);
    read_floats(warp, step, 1, form, &d);
    select_row(&d, &a, condition(warp, step, 2));
    write_result(warp, step, &d, lanes);
}
SPECIALISE(fsel, 4)

/* The form is the comparison, and above it whether the sources are flushed. */
enum { COMPARISONS = SASS_COMPARE_T + 1 };

static unsigned fsetp_form(const struct step *step)
{
    return step->modifiers.compare | form_if(has_flag(step, SASS_FTZ), COMPARISONS);
}

INLINE uint32_t compare_floats(const struct warp *warp, const struct step *step, unsigned form)
{
    struct row a, b;
    read_floats(warp, step, 0, MODIFIES | form_if(form & COMPARISONS, FLUSHES), &a);
    read_floats(warp, step, 1, MODIFIES | form_if(form & COMPARISONS, FLUSHES), &b);
    return LANES_THAT_COMPARE(lane, form, as_float(a.lane[lane]), as_float(b.lane[lane]));
}

INLINE void fsetp(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    write_comparison(warp, step, compare_floats(warp, step, form), lanes, joins_simply(step));
}
SPECIALISE(fsetp, 32)

static void fset(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t holds = joined(warp, step, compare_floats(warp, step, fsetp_form(step)));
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
INLINE void fchk(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    enum { LEAST = 1 - SINGLE_BIAS, MOST = SINGLE_BIAS };
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    struct row is_unsafe;
    FOR_EACH_LANE (lane) {
        int x = exponent_of(value_at(a, lane)), y = exponent_of(value_at(b, lane));
        is_unsafe.lane[lane] = -((x <= LEAST + SINGLE_FRACTION_BITS) | (x > MOST) | (y <= LEAST) | (y >= MOST - 2) |
                                 (x - y <= LEAST + 1) | (x - y >= MOST));
    }
    write_predicate(warp, step, 0, lanes_with_sign(&is_unsafe), lanes);
}
SPECIALISE_ONCE(fchk)

const struct behaviour single_behaviours[] = {
    {SASS_FADD, SPECIALISED(fadd_lanes, SASS_FTZ | SASS_SAT, FLOATS | ROUNDS)},
    {SASS_FMUL, SPECIALISED(fmul_lanes, SASS_FTZ | SASS_FMZ | SASS_SAT, FLOATS | ROUNDS)},
    {SASS_FFMA, ffma_lanes_handler, SASS_FTZ | SASS_FMZ | SASS_SAT, FLOATS | ROUNDS, ffma_link},
    {SASS_FMNMX, SPECIALISED(fmnmx, SASS_FTZ | SASS_KEEP_NAN | SASS_XORSIGN, FLOATS)},
    {SASS_FMNMX3, SPECIALISED(fmnmx, SASS_FTZ | SASS_KEEP_NAN, FLOATS)},
    {SASS_FSEL, SPECIALISED(fsel, SASS_FTZ, FLOATS)},
    {SASS_FSET, fset, SASS_FTZ | SASS_BF, FLOATS},
    {SASS_FSETP, SPECIALISED(fsetp, SASS_FTZ, FLOATS)},
    {SASS_FCHK, SPECIALISED(fchk, 0, FLOATS)},
    {0},
};
