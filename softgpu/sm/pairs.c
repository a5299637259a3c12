/* Arithmetic on pairs of registers: integers of 64 bits, and two floats side by side. */
#include "softgpu/sm/floats.h"

/* The immediate of an opcode with a type is sign-extended, whatever the type. A minus applies to all 64 bits. */
INLINE void read_long(const struct warp *warp, const struct step *step, unsigned source, struct row *restrict words)
{
    const struct sass_operand *operand = &step->instruction->sources[source];
    struct input from = input(warp, step, source);
    bool extends = operand->kind != SASS_IMMEDIATE || step->modifiers.type != SASS_TYPE_DEFAULT;
    uint64_t flip = extends ? (int32_t)from.flip : operand->value;
    FOR_EACH_LANE (lane) {
        words[0].lane[lane] = from.rows[0].lane[lane] ^ (uint32_t)flip;
        words[1].lane[lane] = from.rows[1].lane[lane] ^ (uint32_t)(flip >> 32);
    }
}

static void iadd(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { CARRY_IN = 3 };
    unsigned words = step->modifiers.type == SASS_U64 || step->modifiers.type == SASS_S64 ? 2 : 1;
    uint32_t carry_in = has_flag(step, SASS_X) ? condition(warp, step, CARRY_IN) : 0;
    struct row a[2], b[2], carries;
    read_long(warp, step, 0, a);
    read_long(warp, step, 1, b);
    FOR_EACH_LANE (lane)
        carries.lane[lane] = has_lane(carry_in, lane) + step->sources[0].increment + step->sources[1].increment;
    for (unsigned word = 0; word < words; word++) {
        FOR_EACH_LANE (lane) {
            uint32_t sum = carries.lane[lane], count = 0;
            accumulate(&sum, &count, a[word].lane[lane]);
            accumulate(&sum, &count, b[word].lane[lane]);
            a[word].lane[lane] = sum;
            carries.lane[lane] = count;
        }
    }
    write_results(warp, step, a, words, lanes);
    write_predicate(warp, step, 1, LANES_WHERE(lane, carries.lane[lane]), lanes);
}

static void mov_64(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d[2];
    read_long(warp, step, 0, d);
    FOR_EACH_LANE (lane)
        d[1].lane[lane] |= immediate(step, 1);
    write_results(warp, step, d, 2, lanes);
}

static void choose_long(struct warp *warp, const struct step *step, uint32_t takes_a, uint32_t lanes)
{
    struct row a[2], d[2];
    read_long(warp, step, 0, a);
    read_long(warp, step, 1, d);
    FOR_EACH_UNROLLED (word, 2)
        select_row(&d[word], &a[word], takes_a);
    write_results(warp, step, d, 2, lanes);
}

static void sel_64(struct warp *warp, const struct step *step, uint32_t lanes)
{
    choose_long(warp, step, condition(warp, step, 2), lanes);
}

struct order compare_longs(const struct warp *warp, const struct step *step)
{
    uint32_t flip = step->modifiers.type == SASS_S64 ? SIGN_BIT : 0;
    struct row a[2], b[2];
    read_long(warp, step, 0, a);
    read_long(warp, step, 1, b);
    uint32_t equal = LANES_WHERE(lane, a[1].lane[lane] == b[1].lane[lane]);
    return (struct order){LANES_WHERE(lane, (a[1].lane[lane] ^ flip) < (b[1].lane[lane] ^ flip)) |
                              (equal & LANES_WHERE(lane, a[0].lane[lane] < b[0].lane[lane])),
                          equal & LANES_WHERE(lane, a[0].lane[lane] == b[0].lane[lane])};
}

void long_extreme(struct warp *warp, const struct step *step, uint32_t lanes)
{
    choose_long(warp, step, ~(compare_longs(warp, step).less ^ condition(warp, step, 2)), lanes);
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
