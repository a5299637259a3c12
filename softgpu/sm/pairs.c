/* Arithmetic on pairs of registers: integers of 64 bits, and two floats side by side. */
#include "softgpu/sm/floats.h"

/* The immediate of an opcode with a type is sign-extended, whatever the type. A minus applies to all 64 bits. */
static uint64_t long_at(const struct warp *warp, const struct step *step, unsigned source, unsigned lane)
{
    const struct sass_operand *operand = &step->instruction->sources[source];
    struct input from = input(warp, step, source);
    if (operand->kind != SASS_IMMEDIATE)
        return pair_at(from.rows, lane) ^ (uint64_t)(int32_t)from.flip;
    bool extends = step->modifiers.type != SASS_TYPE_DEFAULT;
    return extends ? (int32_t)operand->value : operand->value;
}

static void iadd(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { CARRY_IN = 3 };
    unsigned bits = sass_type_bits(step->modifiers.type);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    uint32_t carry_in = has_flag(step, SASS_X) ? condition(warp, step, CARRY_IN) : 0, carry_out = 0;
    struct row d[2];
    FOR_EACH_LANE (lane) {
        unsigned __int128 sum = has_lane(carry_in, lane) + step->sources[0].increment + step->sources[1].increment;
        sum += long_at(warp, step, 0, lane) & mask;
        sum += long_at(warp, step, 1, lane) & mask;
        set_pair(d, lane, sum);
        carry_out |= lane_if(sum >> bits, lane);
    }
    write_results(warp, step, d, bits / 32, lanes);
    write_predicate(warp, step, 1, carry_out, lanes);
}

static void mov_64(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d[2];
    FOR_EACH_LANE (lane)
        set_pair(d, lane, long_at(warp, step, 0, lane) | (uint64_t)immediate(step, 1) << 32);
    write_results(warp, step, d, 2, lanes);
}

static void choose_long(struct warp *warp, const struct step *step, uint32_t takes_a, uint32_t lanes)
{
    struct row d[2];
    FOR_EACH_LANE (lane)
        set_pair(d, lane, long_at(warp, step, !has_lane(takes_a, lane), lane));
    write_results(warp, step, d, 2, lanes);
}

static void sel_64(struct warp *warp, const struct step *step, uint32_t lanes)
{
    choose_long(warp, step, condition(warp, step, 2), lanes);
}

void compare_longs(const struct warp *warp, const struct step *step, uint32_t *less, uint32_t *equal)
{
    uint64_t flip = step->modifiers.type == SASS_S64 ? (uint64_t)SIGN_BIT << 32 : 0;
    *less = *equal = 0;
    FOR_EACH_LANE (lane) {
        uint64_t a = long_at(warp, step, 0, lane) ^ flip, b = long_at(warp, step, 1, lane) ^ flip;
        *less |= lane_if(a < b, lane);
        *equal |= lane_if(a == b, lane);
    }
}

void long_extreme(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t less, equal;
    compare_longs(warp, step, &less, &equal);
    choose_long(warp, step, ~(less ^ condition(warp, step, 2)), lanes);
}

/* Each half runs as an ordinary instruction, into the discarded rows until both have read their sources. */
static void float_pairs(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum sass_opcode opcode = step->instruction->opcode;
    handler_fn *run = find_behaviour(opcode == SASS_FADD2   ? SASS_FADD
                                     : opcode == SASS_FMUL2 ? SASS_FMUL
                                                            : SASS_FFMA)
                          ->run;
    for (unsigned half = 0; half < 2; half++) {
        struct step part = *step;
        part.destinations[0].row = ROW_DISCARD + half;
        for (unsigned source = 0; source < 3; source++) {
            const struct sass_operand *operand = &step->instruction->sources[source];
            part.sources[source].row += operand->swizzle == SASS_HI_LO ? half : operand->swizzle == SASS_LO_HI && !half;
            if (operand->invert) /* .NP: only the high half is negated */
                part.sources[source].flip ^= half ? ~SIGN_BIT : UINT32_MAX;
        }
        run(warp, &part, lanes);
    }
    struct row d[] = {warp->rows[ROW_DISCARD], warp->rows[ROW_DISCARD + 1]};
    write_results(warp, step, d, 2, lanes);
}

const struct behaviour pair_behaviours[] = {
    {SASS_IADD, iadd, SASS_X},
    {SASS_MOV_64, mov_64},
    {SASS_SEL_64, sel_64},
    {SASS_FADD2, float_pairs, SASS_FTZ, FLOATS | ROUNDS},
    {SASS_FMUL2, float_pairs, SASS_FTZ | SASS_FMZ, FLOATS | ROUNDS},
    {SASS_FFMA2, float_pairs, SASS_FTZ | SASS_FMZ, FLOATS | ROUNDS},
    {0},
};
