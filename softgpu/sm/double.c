/* Double precision. */
#include "softgpu/sm/chain.h"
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

/* A row of doubles in the order that is quickest to make: of each part the even lanes, then the odd ones. */
struct doubles {
    _Alignas(struct row) double at[WARP_LANES];
};

INLINE void read_doubles(struct input from, struct doubles *values)
{
    FOR_EACH_PART (part) {
        struct pairs pairs = join_words(PARTS(from.rows)[part], (PARTS(from.rows + 1)[part] & from.keep) ^ from.flip);
        ((pair_vector *)values)[2 * part] = pairs.even;
        ((pair_vector *)values)[2 * part + 1] = pairs.odd;
    }
}

INLINE void to_rows(const struct doubles *values, struct row rows[2])
{
    const pair_vector *pairs = (const pair_vector *)values;
    FOR_EACH_PART (part)
        split_pairs((struct pairs){pairs[2 * part], pairs[2 * part + 1]}, &PARTS(rows)[part], &PARTS(rows + 1)[part]);
}

enum operation { ADD, MULTIPLY, MULTIPLY_ADD };

static unsigned arithmetic_form(const struct step *step)
{
    return step->instruction->opcode == SASS_DADD   ? ADD
           : step->instruction->opcode == SASS_DMUL ? MULTIPLY
                                                    : MULTIPLY_ADD;
}

/* Gives the lanes whose result is a NaN, which is then not yet the right one. */
INLINE uint32_t compute(const struct warp *warp, const struct step *step, enum operation operation, struct row d[2])
{
    struct doubles a, b, c;
    read_doubles(input(warp, step, 0), &a);
    read_doubles(input(warp, step, 1), &b);
    read_doubles(input(warp, step, 2), &c);
    FOR_EACH_LANE (place)
        a.at[place] = operation == ADD        ? a.at[place] + b.at[place]
                      : operation == MULTIPLY ? a.at[place] * b.at[place]
                                              : fma(a.at[place], b.at[place], c.at[place]);
    to_rows(&a, d);
    const uint32_t quiet = double_bits(NAN) >> 32;
    return LANES_WHERE(lane, (d[1].lane[lane] & quiet) == quiet);
}

static void any_arithmetic(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d[2];
    FOR_EACH_BIT (lane, compute(warp, step, arithmetic_form(step), d) & lanes)
        set_pair(d, lane, choose_nan(warp, step, lane));
    write_results(warp, step, d, 2, lanes);
}

INLINE bool arithmetic(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct row d[2];
    if (compute(warp, step, form, d) & lanes)
        return false;
    write_results(warp, step, d, 2, lanes);
    return true;
}
SPECIALISE_SHORTCUT(arithmetic, 4)

/* DSETP.MIN and .MAX say whether a is the result, and then whether both are NaN. */
static void choose_extreme(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    bool minimum = step->modifiers.compare == SASS_COMPARE_MIN;
    uint32_t a_is_nan = LANES_WHERE(lane, isnan(double_at(a, lane))),
             b_is_nan = LANES_WHERE(lane, isnan(double_at(b, lane)));
    uint32_t less = LANES_WHERE(lane, double_at(a, lane) < double_at(b, lane)) |
                    (LANES_WHERE(lane, double_at(a, lane) == double_at(b, lane)) &
                     LANES_WHERE(lane, double_bits_at(a, lane) >> 63));
    uint32_t takes_a = ~a_is_nan & (b_is_nan | (minimum ? less : ~less)), both_nan = a_is_nan & b_is_nan;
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
    write_comparison(warp, step,
                     LANES_THAT_COMPARE(lane, step->modifiers.compare, double_at(a, lane), double_at(b, lane)), lanes,
                     false);
}

const struct behaviour double_behaviours[] = {
    {SASS_DADD, any_arithmetic, 0, FLOATS | ROUNDS, arithmetic_link},
    {SASS_DMUL, any_arithmetic, 0, FLOATS | ROUNDS, arithmetic_link},
    {SASS_DFMA, any_arithmetic, 0, FLOATS | ROUNDS, arithmetic_link},
    {SASS_DSETP, dsetp, 0, FLOATS},
    {0},
};
