/* Double precision. */
#include "softgpu/sm/floats.h"

INLINE double double_at(struct input input, unsigned lane)
{
    return as_double(double_bits_at(input, lane));
}

/* A NaN among the sources is the result, made quiet but without its minus or bars. The first source has the last claim.
 */
static uint64_t choose_nan(const struct warp *warp, const struct step *step, unsigned lane)
{
    static const uint8_t order[] = {1, 2, 0};
    for (unsigned i = 0; i < COUNT_OF(order); i++) {
        struct input from = input(warp, step, order[i]);
        uint64_t bits = from.rows == &warp->rows[ROW_ZERO] ? double_bits_at(from, lane) : pair_at(from.rows, lane);
        if (isnan(as_double(bits)))
            return bits | double_bits(NAN);
    }
    return double_bits(-NAN);
}

INLINE void write_doubles(struct warp *warp, const struct step *step, struct row d[2], uint32_t lanes)
{
    uint32_t not_finite = 0, exponent = double_bits(INFINITY) >> 32;
    FOR_EACH_LANE (lane)
        not_finite |= lane_if((d[1].lane[lane] & exponent) == exponent, lane);
    FOR_EACH_BIT (lane, not_finite & lanes)
        if (isnan(as_double(pair_at(d, lane))))
            set_pair(d, lane, choose_nan(warp, step, lane));
    write_results(warp, step, d, 2, lanes);
}

static void dadd_lanes(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    struct row d[2];
    FOR_EACH_LANE (lane)
        set_pair(d, lane, double_bits(double_at(a, lane) + double_at(b, lane)));
    write_doubles(warp, step, d, lanes);
}

static void dmul_lanes(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    struct row d[2];
    FOR_EACH_LANE (lane)
        set_pair(d, lane, double_bits(double_at(a, lane) * double_at(b, lane)));
    write_doubles(warp, step, d, lanes);
}

static void dfma_lanes(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    struct row d[2];
    FOR_EACH_LANE (lane)
        set_pair(d, lane, double_bits(fma(double_at(a, lane), double_at(b, lane), double_at(c, lane))));
    write_doubles(warp, step, d, lanes);
}

/* DSETP.MIN and .MAX say whether a is the result, and then whether both are NaN. */
static void choose_extreme(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    bool minimum = step->modifiers.compare == SASS_COMPARE_MIN;
    uint32_t takes_a = 0, both_nan = 0;
    FOR_EACH_LANE (lane) {
        double x = double_at(a, lane), y = double_at(b, lane);
        bool less = x < y || (x == y && signbit(x));
        takes_a |= lane_if(!isnan(x) && (isnan(y) || less == minimum), lane);
        both_nan |= lane_if(isnan(x) && isnan(y), lane);
    }
    takes_a = joined(warp, step, takes_a);
    both_nan = joined(warp, step, both_nan);
    write_predicate(warp, step, 0, takes_a, lanes);
    write_predicate(warp, step, 1, both_nan, lanes);
}

static void dsetp(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (step->modifiers.compare >= SASS_COMPARE_MIN) {
        choose_extreme(warp, step, lanes);
        return;
    }
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    uint32_t less = 0, equal = 0, greater = 0;
    FOR_EACH_LANE (lane) {
        double x = double_at(a, lane), y = double_at(b, lane);
        less |= lane_if(x < y, lane);
        equal |= lane_if(x == y, lane);
        greater |= lane_if(x > y, lane);
    }
    write_comparison(warp, step, comparison(step, less, equal, greater), lanes);
}

const struct behaviour double_behaviours[] = {
    {SASS_DADD, dadd_lanes, 0, FLOATS | ROUNDS},
    {SASS_DMUL, dmul_lanes, 0, FLOATS | ROUNDS},
    {SASS_DFMA, dfma_lanes, 0, FLOATS | ROUNDS},
    {SASS_DSETP, dsetp, 0, FLOATS},
    {0},
};
