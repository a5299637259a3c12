/* Which bits of a result are uninitialised, given those of the sources. By default one such bit spoils the lane's whole
 * result. The instructions with which compilers select, mask, pack and unpack are followed bit by bit. */
#include "softgpu/check/grid.h"

enum { LOW_HALF = 0xffff, HALF_BITS = 16, TABLE_ROWS = 8 };

/* A source of one word: its values, and which of their bits are uninitialised. */
struct operand {
    struct row value, undefined;
};

void read_values(struct warp *warp, const struct step *step, unsigned index, struct row *values)
{
    const struct sass_operand *source = &step->instruction->sources[index];
    struct input from = input(warp, step, index);
    struct row constant;
    if (source->kind == SASS_CONSTANT) { /* the step has not fetched it yet */
        uint32_t word;
        memcpy(&word, locate_constant(warp, 0, source->index, source->value, sizeof word), sizeof word);
        broadcast(&constant, word);
        from.rows = &constant;
    }
    FOR_EACH_LANE (lane)
        values->lane[lane] = integer_at(from, lane);
}

static const struct row *undefined_of(const struct warp *warp, const struct step *step, unsigned index)
{
    return source_rows(&warp->watched->bits->shadow, step, index);
}

static void read_operands(struct warp *warp, const struct step *step, struct operand operands[3])
{
    for (unsigned index = 0; index < 3; index++) {
        read_values(warp, step, index, &operands[index].value);
        operands[index].undefined = *undefined_of(warp, step, index);
    }
}

static uint32_t lanes_of(const struct row *row)
{
    return LANES_WHERE(lane, row->lane[lane]);
}

void propagate_by_handler(struct warp *warp, const struct step *step, uint32_t lanes, unsigned controls,
                          const struct row *data, struct row *result)
{
    struct warp *shadow = &bits_of(warp->watched)->shadow;
    struct step twin = *step;
    for (unsigned index = 0; index < 3; index++) {
        struct source *source = &twin.sources[index];
        bool is_given = controls >> index & 1 || data;
        *source = (struct source){UINT32_MAX, 0, is_given ? ROW_THREAD_INDEX + index : source->row, PREDICATE_TRUE,
                                  source->exists};
        if (controls >> index & 1) /* a shadow has no other use for these rows */
            read_values(warp, step, index, &shadow->rows[source->row]);
        else if (data)
            shadow->rows[source->row] = *data;
    }
    for (unsigned index = 0; index < SASS_MAX_DESTINATIONS; index++)
        twin.destinations[index] =
            (struct destination){ROW_DISCARD, PREDICATE_DISCARD, step->destinations[index].always};
    step->handler(shadow, &twin, lanes);
    *result = shadow->rows[ROW_DISCARD];
}

/* ---- Logic ---- */

/* A result is uninitialised where the possible values of the inputs give both answers. */
static uint32_t through_table(unsigned table, const uint32_t values[3], const uint32_t undefined[3])
{
    uint32_t gives[2] = {0};
    for (unsigned row = 0; row < TABLE_ROWS; row++) {
        uint32_t possible = UINT32_MAX;
        for (unsigned index = 0; index < 3; index++)
            possible &= undefined[index] | (row >> (2 - index) & 1 ? values[index] : ~values[index]);
        gives[table >> row & 1] |= possible;
    }
    return gives[0] & gives[1];
}

static void follow_logic(struct warp *warp, const struct step *step, struct outcome *outcome)
{
    enum { TABLE = 3 };
    struct operand in[3];
    read_operands(warp, step, in);
    FOR_EACH_LANE (lane)
        outcome->row.lane[lane] = through_table(
            immediate(step, TABLE),
            (uint32_t[]){in[0].value.lane[lane], in[1].value.lane[lane], in[2].value.lane[lane]},
            (uint32_t[]){in[0].undefined.lane[lane], in[1].undefined.lane[lane], in[2].undefined.lane[lane]});
    outcome->predicates[1] = lanes_of(&outcome->row);
}

static void follow_predicate_logic(struct warp *warp, const struct step *step, const uint32_t *sources,
                                   struct outcome *outcome)
{
    enum { FIRST_TABLE = 3 };
    uint32_t values[3], undefined[3];
    for (unsigned index = 0; index < 3; index++) {
        values[index] = condition(warp, step, index);
        undefined[index] = sources[index];
        if (step->sources[index].row != ROW_ZERO) { /* a register gives its sign */
            values[index] = undefined[index] = 0;
            FOR_EACH_LANE (lane) {
                values[index] |= lane_if(value_at(input(warp, step, index), lane) & SIGN_BIT, lane);
                undefined[index] |= lane_if(undefined_of(warp, step, index)->lane[lane] & SIGN_BIT, lane);
            }
        }
    }
    for (unsigned index = 0; index < 2; index++)
        outcome->predicates[index] = through_table(immediate(step, FIRST_TABLE + index), values, undefined);
}

static void follow_selection(struct warp *warp, const struct step *step, uint32_t doubtful, struct outcome *outcome)
{
    struct operand in[3];
    read_operands(warp, step, in);
    uint32_t takes_first = condition(warp, step, 2);
    FOR_EACH_LANE (lane) {
        uint32_t first = in[0].undefined.lane[lane], second = in[1].undefined.lane[lane];
        outcome->row.lane[lane] = has_lane(doubtful, lane)
                                      ? first | second | (in[0].value.lane[lane] ^ in[1].value.lane[lane])
                                  : has_lane(takes_first, lane) ? first
                                                                : second;
    }
}

/* The lanes in which two integers compare alike, whatever their uninitialised bits are. */
static uint32_t decided_lanes(struct warp *warp, const struct step *step)
{
    struct operand in[3];
    read_operands(warp, step, in);
    uint32_t decided = 0, sign = is_signed_type(step->modifiers.type) ? SIGN_BIT : 0;
    unsigned compare = step->modifiers.compare & (SASS_COMPARE_LT | SASS_COMPARE_GT);
    FOR_EACH_LANE (lane) {
        uint32_t a = in[0].value.lane[lane] ^ sign, b = in[1].value.lane[lane] ^ sign;
        uint32_t free_a = in[0].undefined.lane[lane], free_b = in[1].undefined.lane[lane];
        bool orders = compare == SASS_COMPARE_LT || compare == SASS_COMPARE_GT;
        bool are_apart = (a | free_a) < (b & ~free_b) || (b | free_b) < (a & ~free_a);
        decided |= lane_if(orders ? are_apart : ((a ^ b) & ~(free_a | free_b)) != 0, lane);
    }
    return decided;
}

DECLARE_LEVELS(chain_run_copy);

/* A comparison is joined with a predicate, and either may settle the result alone. */
static void follow_comparison(struct warp *warp, const struct step *step, uint32_t lanes, const uint32_t *sources,
                              struct outcome *outcome)
{
    static const uint8_t tables[] = {[SASS_AND] = 0xc0, [SASS_OR] = 0xfc, [SASS_XOR] = 0x3c};
    enum { OTHER = 2, LOW_HALF_RESULT };
    uint32_t undefined = sources[0] | sources[1] | sources[LOW_HALF_RESULT];
    if (plain_opcode(step) == SASS_ISETP)
        undefined &= ~decided_lanes(warp, step);
    struct step alone = *step;
    alone.modifiers.logic = SASS_AND;
    alone.sources[OTHER] = (struct source){UINT32_MAX, 0, ROW_ZERO, PREDICATE_TRUE};
    alone.destinations[0].predicate = alone.destinations[1].predicate = PREDICATE_DISCARD;
    FOR_HOST(chain_run_copy)(warp, &alone, lanes);
    uint32_t holds = warp->predicates[PREDICATE_DISCARD];
    for (unsigned index = 0; index < 2; index++)
        outcome->predicates[index] = through_table(
            tables[step->modifiers.logic], (uint32_t[]){index ? ~holds : holds, condition(warp, step, OTHER), 0},
            (uint32_t[]){undefined, sources[OTHER], 0});
}

/* ---- Arithmetic ---- */

/* A carry is uninitialised where the least and the greatest sum differ. */
static uint32_t through_sum(uint32_t a, uint32_t free_a, uint32_t b, uint32_t free_b)
{
    return free_a | free_b | (((a & ~free_a) + (b & ~free_b)) ^ ((a | free_a) + (b | free_b)));
}

static uint32_t through_product(uint32_t a, uint32_t free_a, uint32_t b, uint32_t free_b)
{
    if (!free_b && !(b & (b - 1)))
        return free_a * b;
    if (!free_a && !(a & (a - 1)))
        return free_b * a;
    return (free_a | free_b) | -(free_a | free_b);
}

static void follow_sum(struct warp *warp, const struct step *step, enum sass_opcode opcode, struct outcome *outcome)
{
    enum { SHIFT = 3 };
    struct operand in[3];
    read_operands(warp, step, in);
    FOR_EACH_LANE (lane) {
        uint32_t a = in[0].value.lane[lane], b = in[1].value.lane[lane], c = in[2].value.lane[lane];
        uint32_t free_a = in[0].undefined.lane[lane], free_b = in[1].undefined.lane[lane];
        uint32_t free_c = in[2].undefined.lane[lane], shift = immediate(step, SHIFT) % UINT32_WIDTH;
        outcome->row.lane[lane] = opcode == SASS_LEA ? through_sum(a << shift, free_a << shift, b, free_b)
                                  : opcode == SASS_IMAD
                                      ? through_sum(a * b, through_product(a, free_a, b, free_b), c, free_c)
                                      : through_sum(a + b, through_sum(a, free_a, b, free_b), c, free_c);
    }
}

/* ---- Parts of words ---- */

/* The bits that an instruction takes of a source, with a half in both places if it is used for both. */
static uint32_t taken_bits(uint32_t undefined, enum sass_swizzle swizzle)
{
    switch (swizzle) {
    case SASS_H0_H0: return (undefined & LOW_HALF) * (LOW_HALF + 2);
    case SASS_H1_H1: return (undefined >> HALF_BITS) * (LOW_HALF + 2);
    case SASS_H1: return undefined >> HALF_BITS;
    case SASS_B1:
    case SASS_B2:
    case SASS_B3: return undefined >> (swizzle - SASS_B1 + 1) * UINT8_WIDTH;
    case SASS_AS_F32: return undefined ? UINT32_MAX : 0;
    default: return undefined;
    }
}

static uint32_t whole_halves(uint32_t low, uint32_t high)
{
    return (low ? LOW_HALF : 0) | (high ? (uint32_t)LOW_HALF << HALF_BITS : 0);
}

static void follow_halves(struct warp *warp, const struct step *step, struct outcome *outcome)
{
    bool is_single = step->modifiers.type == SASS_F32;
    FOR_EACH_LANE (lane) {
        uint32_t taken = 0;
        for (unsigned index = 0; index < 3; index++)
            taken |= taken_bits(undefined_of(warp, step, index)->lane[lane], step->instruction->sources[index].swizzle);
        outcome->row.lane[lane] = whole_halves(taken & LOW_HALF, is_single ? taken & LOW_HALF : taken >> HALF_BITS);
        outcome->predicates[0] |= lane_if(has_flag(step, SASS_H_AND) ? taken : taken & LOW_HALF, lane);
        outcome->predicates[1] |= lane_if(taken >> HALF_BITS, lane);
    }
}

static uint32_t narrow_lanes(struct warp *warp, const struct step *step, unsigned bits)
{
    uint32_t lanes = 0;
    FOR_EACH_LANE (lane) {
        uint32_t taken = taken_bits(undefined_of(warp, step, 0)->lane[lane], step->instruction->sources[0].swizzle);
        lanes |= lane_if(extend(taken, bits, false), lane);
    }
    return lanes;
}

static void follow_vote(struct warp *warp, const struct step *step, uint32_t lanes, uint32_t undefined,
                        struct outcome *outcome)
{
    uint32_t votes = condition(warp, step, 0), known = lanes & ~undefined;
    enum sass_vote_mode mode = step->modifiers.mode;
    bool is_settled = mode == SASS_VOTE_ANY ? votes & known : mode == SASS_VOTE_ALL && ~votes & known;
    broadcast(&outcome->row, undefined);
    outcome->predicates[1] = is_settled ? 0 : ALL_LANES;
}

/* Gives false for an instruction that is not followed bit by bit. */
static bool follow_exactly(struct warp *warp, const struct step *step, uint32_t lanes, const uint32_t *sources,
                           struct outcome *outcome)
{
    enum sass_opcode opcode = plain_opcode(step);
    unsigned source_bits = sass_type_bits(step->modifiers.source_type);
    switch (opcode) {
    case SASS_MOV: outcome->row = *undefined_of(warp, step, 0); return true;
    case SASS_R2UR: broadcast(&outcome->row, undefined_of(warp, step, 0)->lane[first_lane(lanes)]); return true;
    case SASS_SEL:
    case SASS_FSEL: follow_selection(warp, step, sources[2], outcome); return true;
    case SASS_LOP3: follow_logic(warp, step, outcome); return true;
    case SASS_PLOP3: follow_predicate_logic(warp, step, sources, outcome); return true;
    case SASS_ISETP:
    case SASS_FSETP:
    case SASS_DSETP: follow_comparison(warp, step, lanes, sources, outcome); return true;
    case SASS_VOTE:
    case SASS_VOTEU: follow_vote(warp, step, lanes, sources[0], outcome); return true;
    case SASS_PRMT:
    case SASS_SHF:
    case SASS_SGXT:
    case SASS_BREV:
    case SASS_MOVM:
        propagate_by_handler(warp, step, lanes, 1U << 1, NULL, &outcome->row);
        outcome->lanes = sources[1];
        return true;
    case SASS_SHFL:
        propagate_by_handler(warp, step, lanes, 1U << 1 | 1U << 2, NULL, &outcome->row);
        outcome->predicates[1] = outcome->lanes = sources[1] | sources[2];
        return true;
    case SASS_IADD3:
    case SASS_VIADD:
    case SASS_IMAD:
    case SASS_LEA:
        if (has_flag(step, SASS_X | SASS_HI))
            return false;
        follow_sum(warp, step, opcode, outcome);
        outcome->predicates[1] = outcome->predicates[2] = lanes_of(&outcome->row);
        return true;
    case SASS_F2FP:
        if (step->modifiers.mode != SASS_PACK_AB) /* of the narrow formats, too little is followed to be sure */
            return true;
        FOR_EACH_LANE (lane)
            outcome->row.lane[lane] = whole_halves(has_lane(sources[1], lane), has_lane(sources[0], lane));
        return true;
    case SASS_I2F:
    case SASS_F2I:
    case SASS_F2F:
        if (source_bits >= UINT32_WIDTH)
            return false;
        outcome->lanes = narrow_lanes(warp, step, source_bits);
        return true;
    default:
        if (sass_opcodes[opcode].pipe != SASS_PIPE_F16 && opcode != SASS_HFMA2_MMA)
            return false;
        follow_halves(warp, step, outcome);
        return true;
    }
}

void propagate(struct warp *warp, const struct step *step, uint32_t lanes, const uint32_t sources[SASS_MAX_SOURCES],
               struct outcome *outcome)
{
    if (follow_exactly(warp, step, lanes, sources, outcome))
        return;
    for (unsigned index = 0; index < SASS_MAX_SOURCES; index++)
        outcome->lanes |= sources[index];
    if (sass_opcodes[step->instruction->opcode].properties & SASS_COLLECTIVE || step->destinations[0].always)
        outcome->lanes = ALL_LANES;
    for (unsigned index = 0; index < SASS_MAX_DESTINATIONS; index++)
        outcome->predicates[index] = outcome->lanes;
}
