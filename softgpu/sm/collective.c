/* Instructions that pass values between the lanes of a warp. They see the lanes that run them and no others. */
#include "softgpu/sm/atomic.h"
#include "softgpu/sm/chain.h"
#include "softgpu/sm/floats.h"

INLINE void vote(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    uint32_t ballot = condition(warp, step, 0) & lanes;
    enum sass_vote_mode mode = step->modifiers.mode;
    bool holds = mode == SASS_VOTE_ANY ? ballot : ballot == lanes || (mode == SASS_VOTE_EQ && !ballot);
    write_same(warp, step, ballot, lanes);
    write_predicate(warp, step, 1, holds ? ALL_LANES : 0, lanes);
}
SPECIALISE_ONCE(vote)

static unsigned shfl_form(const struct step *step)
{
    return step->modifiers.mode;
}

/* A lane that does not take part gives zero. */
INLINE void shfl(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    enum { LANE_MASK = WARP_LANES - 1, SEGMENT_SHIFT = 8 };
    struct input a = integer_input(warp, step, 0, false), b = integer_input(warp, step, 1, false),
                 c = integer_input(warp, step, 2, false);
    enum sass_shfl_mode mode = form;
    struct row from, in_range, offered, d;
    FOR_EACH_LANE (lane) {
        int own = (int)lane_numbers.lane[lane], operand = value_at(b, lane) & LANE_MASK,
            segment = value_at(c, lane) >> SEGMENT_SHIFT & LANE_MASK;
        int bound = (own & segment) | (value_at(c, lane) & LANE_MASK & ~segment);
        int source = mode == SASS_SHFL_IDX    ? (own & segment) | (operand & ~segment)
                     : mode == SASS_SHFL_UP   ? own - operand
                     : mode == SASS_SHFL_DOWN ? own + operand
                                              : own ^ operand;
        bool valid = mode == SASS_SHFL_UP ? source >= bound : source <= bound;
        from.lane[lane] = valid ? source : own;
        in_range.lane[lane] = -(uint32_t)valid;
    }
    FOR_EACH_PART (part)
        PARTS(&offered)[part] = blend(lanes, part, part_of(a, part), same_words(0));
    FOR_EACH_PART (part)
        PARTS(&d)[part] = permute_among(PARTS(&offered), ROW_PARTS, PARTS(&from)[part]);
    write_result(warp, step, &d, lanes);
    if (wants_predicate(step, 1))
        write_predicate(warp, step, 1, lanes_with_sign(&in_range), lanes);
}
SPECIALISE(shfl, 4)

static void match(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct row *low = source_rows(warp, step, 0);
    const struct row *high = step->modifiers.type == SASS_U64 ? low + 1 : &warp->rows[ROW_ZERO];
    struct row d = {0};
    for (uint32_t left = lanes, same; left; left &= ~same) {
        unsigned own = first_lane(left);
        same = lanes & LANES_WHERE(lane, (low->lane[lane] == low->lane[own]) & (high->lane[lane] == high->lane[own]));
        FOR_EACH_PART (part)
            PARTS(&d)[part] = blend(same, part, same_words(same), PARTS(&d)[part]);
    }
    if (step->modifiers.mode == SASS_VOTE_ANY) {
        write_result(warp, step, &d, lanes);
        return;
    }
    bool all_same = d.lane[first_lane(lanes)] == lanes;
    write_same(warp, step, all_same ? lanes : 0, lanes);
    write_predicate(warp, step, 1, all_same ? ALL_LANES : 0, lanes);
}

static void redux(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct row *a = source_rows(warp, step, 0);
    uint32_t result = a->lane[first_lane(lanes)];
    FOR_EACH_BIT (lane, lanes & (lanes - 1))
        result = atomic_combine(operation_of(step), result, a->lane[lane]);
    write_same(warp, step, result, lanes);
}

static void credux(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (step->modifiers.type != SASS_F32) {
        redux(warp, step, lanes);
        return;
    }
    const struct row *a = source_rows(warp, step, 0);
    uint32_t kept = has_flag(step, SASS_MAGNITUDE) ? ~SIGN_BIT : UINT32_MAX, result = a->lane[first_lane(lanes)] & kept;
    FOR_EACH_BIT (lane, lanes)
        result = extreme(result, a->lane[lane] & kept, format_of(SASS_F32), step->modifiers.mode == SASS_ATOMIC_MIN,
                         step->modifiers.flags);
    write_same(warp, step, result, lanes);
}

static void elect(struct warp *warp, const struct step *step, uint32_t lanes)
{
    bool by_mask = step->instruction->sources[0].kind == SASS_UNIFORM;
    uint32_t candidates = lanes & (by_mask ? uniform(warp, step, 0) : condition(warp, step, 0));
    write_same(warp, step, candidates ? first_lane(candidates) : 0, lanes);
    write_predicate(warp, step, 1, candidates & -candidates, lanes);
}

const struct behaviour collective_behaviours[] = {
    {SASS_VOTE, SPECIALISED(vote, 0)},
    {SASS_VOTEU, SPECIALISED(vote, 0)},
    {SASS_SHFL, SPECIALISED(shfl, 0)},
    {SASS_MATCH, match},
    {SASS_REDUX, redux},
    {SASS_CREDUX, credux, SASS_KEEP_NAN | SASS_MAGNITUDE},
    {SASS_ELECT, elect},
    {0},
};
