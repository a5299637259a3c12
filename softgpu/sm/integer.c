/* Integer arithmetic and comparison. */
#include "softgpu/sm/instructions.h"

INLINE bool is_signed(const struct step *step)
{
    return is_signed_type(step->modifiers.type);
}

INLINE uint32_t carry_in(const struct warp *warp, const struct step *step, unsigned source)
{
    return has_flag(step, SASS_X) && has_source(step, source) ? condition(warp, step, source) : 0;
}

/* Adds to a sum and counts the carry. */
INLINE void accumulate(uint32_t *sum, uint32_t *carries, uint32_t addend)
{
    *sum += addend;
    *carries += *sum < addend;
}

static void iadd3(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    uint32_t increments = a.increment + b.increment + c.increment;
    struct row d;
    if (!has_flag(step, SASS_X) && !wants_predicate(step, 1) && !wants_predicate(step, 2)) {
        FOR_EACH_LANE (lane)
            d.lane[lane] = value_at(a, lane) + value_at(b, lane) + value_at(c, lane) + increments;
        write_result(warp, step, &d, lanes);
        return;
    }
    uint32_t first_in = carry_in(warp, step, 3), second_in = carry_in(warp, step, 4), first_out = 0, second_out = 0;
    FOR_EACH_LANE (lane) {
        uint32_t sum = increments + has_lane(first_in, lane) + has_lane(second_in, lane), carries = 0;
        accumulate(&sum, &carries, value_at(a, lane));
        accumulate(&sum, &carries, value_at(b, lane));
        accumulate(&sum, &carries, value_at(c, lane));
        d.lane[lane] = sum;
        first_out |= lane_if(carries > 0, lane);
        second_out |= lane_if(carries > 1, lane);
    }
    write_result(warp, step, &d, lanes);
    write_predicate(warp, step, 1, first_out, lanes);
    write_predicate(warp, step, 2, second_out, lanes);
}

static void uiadd3_64(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned __int128 sum = (carry_in(warp, step, 3) & 1) + (carry_in(warp, step, 4) & 1);
    for (unsigned source = 0; source < 3; source++) {
        struct input from = input(warp, step, source);
        sum += pair_at(from.rows, 0) ^ (uint64_t)(int32_t)from.flip;
        sum += from.increment;
    }
    struct row d[2];
    broadcast(&d[0], sum);
    broadcast(&d[1], sum >> 32);
    write_results(warp, step, d, 2, lanes);
    write_predicate(warp, step, 1, sum >> 64 > 0 ? ALL_LANES : 0, lanes);
    write_predicate(warp, step, 2, sum >> 64 > 1 ? ALL_LANES : 0, lanes);
}

INLINE bool is_packed(const struct step *step)
{
    return step->modifiers.type == SASS_U16X2 || step->modifiers.type == SASS_S16X2;
}

INLINE uint32_t pack_halves(uint32_t high, uint32_t low)
{
    return high << 16 | (low & UINT16_MAX);
}

/* Sources 0 and 1 added, whole or half by half. */
INLINE void add_two(const struct warp *warp, const struct step *step, struct row *restrict sum)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    uint32_t increments = a.increment + b.increment;
    if (!is_packed(step)) {
        FOR_EACH_LANE (lane)
            sum->lane[lane] = value_at(a, lane) + value_at(b, lane) + increments;
        return;
    }
    FOR_EACH_LANE (lane) {
        uint32_t x = value_at(a, lane), y = value_at(b, lane);
        sum->lane[lane] = pack_halves((x >> 16) + (y >> 16) + increments, x + y + increments);
    }
}

static bool is_of_bytes(const struct step *step)
{
    return step->modifiers.type == SASS_U8X4 || step->modifiers.type == SASS_S8X4;
}

/* The slow way, for bytes and for saturation: a sum, or else an extreme, of each element of sources 0 and 1. */
static void combine_elements(const struct warp *warp, const struct step *step, bool adds, struct row *d)
{
    unsigned bits = is_of_bytes(step) ? 8 : is_packed(step) ? 16 : 32;
    int64_t most = (INT64_C(1) << (bits - is_signed(step))) - 1, least = is_signed(step) ? -most - 1 : 0;
    *d = (struct row){0};
    FOR_EACH_LANE (lane) {
        for (unsigned position = 0; position < 32; position += bits) {
            int64_t x[2], value;
            for (unsigned source = 0; source < COUNT_OF(x); source++) {
                uint32_t element =
                    extend(source_rows(warp, step, source)->lane[lane] >> position |
                               (step->sources[source].increment ? 0 : immediate(step, source) >> position),
                           bits, is_signed(step));
                x[source] = is_signed(step) ? (int64_t)(int32_t)element : (int64_t)element;
                x[source] = step->sources[source].increment ? -x[source] : x[source];
            }
            value = adds ? x[0] + x[1] : (x[0] < x[1]) == has_lane(condition(warp, step, 2), lane) ? x[0] : x[1];
            value = has_flag(step, SASS_SAT)    ? MIN(MAX(value, least), most)
                    : has_flag(step, SASS_RELU) ? MAX(value, 0)
                                                : value;
            d->lane[lane] |= extend(value, bits, false) << position;
        }
    }
}

static void viadd(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d;
    if (is_of_bytes(step) || has_flag(step, SASS_SAT))
        combine_elements(warp, step, true, &d);
    else
        add_two(warp, step, &d);
    write_result(warp, step, &d, lanes);
}

static void imad(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    uint32_t carry = carry_in(warp, step, 3);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = a.rows->lane[lane] * value_at(b, lane) + integer_at(c, lane) + has_lane(carry, lane);
    write_result(warp, step, &d, lanes);
}

/* IMAD.WIDE and IMAD.HI. */
static void imad_wide(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    uint32_t sign_mask = is_signed(step) ? UINT32_MAX : 0, carry = carry_in(warp, step, 3), carry_out = 0;
    struct row d[2];
    FOR_EACH_LANE (lane) {
        uint32_t x = value_at(a, lane), y = value_at(b, lane);

        /* A signed product is the unsigned one, less each factor in the high word if the other is negative. */
        uint32_t correction = (((int32_t)x >> 31 & y) + ((int32_t)y >> 31 & x)) & sign_mask;
        uint32_t low = x * y, high = (uint32_t)((uint64_t)x * y >> 32) - correction, middle = 0, carries = 0;
        accumulate(&low, &middle, value_at(c, lane));
        accumulate(&low, &middle, c.increment + has_lane(carry, lane));
        accumulate(&high, &carries, c.rows[1].lane[lane] ^ c.flip);
        accumulate(&high, &carries, middle);
        d[0].lane[lane] = low;
        d[1].lane[lane] = high;
        carry_out |= lane_if(carries, lane);
    }
    if (step->instruction->opcode == SASS_IMAD_HI || step->instruction->opcode == SASS_UIMAD_HI)
        write_result(warp, step, &d[1], lanes);
    else
        write_results(warp, step, d, 2, lanes);
    write_predicate(warp, step, 1, carry_out, lanes);
}

static void lea(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    unsigned shift = immediate(step, 3) % 32;
    uint32_t carry = carry_in(warp, step, 4), carry_out = 0;
    struct row d;
    if (!has_flag(step, SASS_X | SASS_SX32) && !wants_predicate(step, 1)) {
        uint32_t increments = a.increment + b.increment;
        bool is_high = has_flag(step, SASS_HI);
        FOR_EACH_LANE (lane) {
            uint32_t low = a.rows->lane[lane];
            uint32_t shifted = is_high ? value_at(c, lane) << shift | low >> 1 >> (31 - shift) : low << shift;
            d.lane[lane] = (shifted ^ a.flip) + value_at(b, lane) + increments;
        }
        write_result(warp, step, &d, lanes);
        return;
    }
    uint32_t takes_high = -(uint32_t)has_flag(step, SASS_HI), extends = -(uint32_t)has_flag(step, SASS_SX32);
    FOR_EACH_LANE (lane) {
        uint32_t low = a.rows->lane[lane];
        uint32_t high = ((uint32_t)((int32_t)low >> 31) & extends) | (value_at(c, lane) & ~extends);
        uint32_t shifted = ((high << shift | low >> 1 >> (31 - shift)) & takes_high) | (low << shift & ~takes_high);

        /* The minus of a applies after the shift. */
        uint32_t sum = a.increment + b.increment + has_lane(carry, lane), carries = 0;
        accumulate(&sum, &carries, shifted ^ a.flip);
        accumulate(&sum, &carries, value_at(b, lane));
        d.lane[lane] = sum;
        carry_out |= lane_if(carries, lane);
    }
    write_result(warp, step, &d, lanes);
    write_predicate(warp, step, 1, carry_out, lanes);
}

static void idp(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    bool a_signed = is_signed_type(step->modifiers.source_type), b_signed = is_signed_type(step->modifiers.second_type);
    unsigned terms = step->modifiers.mode == SASS_IDP_4A ? 4 : 2, a_bits = 32 / terms;
    unsigned first_byte = step->modifiers.mode == SASS_IDP_2A_HI ? 2 : 0;
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = integer_at(c, lane);
    for (unsigned term = 0; term < terms; term++)
        FOR_EACH_LANE (lane)
            d.lane[lane] += extend(value_at(a, lane) >> term * a_bits, a_bits, a_signed) *
                            extend(value_at(b, lane) >> (first_byte + term) * 8, 8, b_signed);
    write_result(warp, step, &d, lanes);
}

static void iabs(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = value_at(a, lane) & SIGN_BIT ? -value_at(a, lane) : value_at(a, lane);
    write_result(warp, step, &d, lanes);
}

/* Flipping this in both numbers lets a signed comparison order them, whichever their type. */
INLINE uint32_t order_flip(const struct step *step)
{
    return is_signed(step) ? 0 : SIGN_BIT;
}

INLINE uint32_t pick(uint32_t x, uint32_t y, uint32_t flip, bool minimum)
{
    return ((int32_t)(x ^ flip) < (int32_t)(y ^ flip)) == minimum ? x : y;
}

/* Replaces `d` by its minimum with `other` in the lanes of `minimum`, and by the maximum in the rest. */
static void keep_extreme(const struct step *step, struct row *restrict d, struct input other, uint32_t minimum)
{
    uint32_t flip = order_flip(step);
    if (!is_packed(step)) {
        FOR_EACH_LANE (lane)
            d->lane[lane] = pick(d->lane[lane], integer_at(other, lane), flip, has_lane(minimum, lane));
        return;
    }
    FOR_EACH_LANE (lane) {
        uint32_t x = d->lane[lane], y = value_at(other, lane);
        d->lane[lane] = pack_halves(pick(x, y, flip, has_lane(minimum, lane)) >> 16,
                                    pick(x << 16, y << 16, flip, has_lane(minimum, lane)) >> 16);
    }
}

/* VIMNMX, IMNMX, VIMNMX3 and VIADDMNMX. */
static void minimum_or_maximum(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum sass_opcode opcode = step->instruction->opcode;
    unsigned sources = opcode == SASS_VIMNMX3 || opcode == SASS_VIADDMNMX ? 3 : 2;
    uint32_t minimum = condition(warp, step, sources);
    struct row d;
    if (sass_type_bits(step->modifiers.type) == 64) {
        long_extreme(warp, step, lanes);
        return;
    }
    if (is_of_bytes(step)) {
        combine_elements(warp, step, false, &d);
        write_result(warp, step, &d, lanes);
        return;
    }
    if (opcode == SASS_VIADDMNMX) {
        add_two(warp, step, &d);
    } else {
        struct input a = input(warp, step, 0);
        FOR_EACH_LANE (lane)
            d.lane[lane] = integer_at(a, lane);
        keep_extreme(step, &d, input(warp, step, 1), minimum);
    }
    if (sources == 3)
        keep_extreme(step, &d, input(warp, step, 2), minimum);
    if (has_flag(step, SASS_RELU))
        keep_extreme(step, &d, (struct input){&warp->rows[ROW_ZERO]}, 0);
    write_result(warp, step, &d, lanes);
}

INLINE uint32_t distance(uint32_t x, uint32_t y, uint32_t flip)
{
    return pick(x, y, flip, false) - pick(x, y, flip, true);
}

static void vabsdiff(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (wants_predicate(step, 1))
        fault_unsupported(warp, "this instruction's predicate result");
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    unsigned bits = step->instruction->opcode == SASS_VABSDIFF4 ? 8 : 32;
    bool sums = bits == 32 || has_flag(step, SASS_ACC);
    struct row d;
    FOR_EACH_LANE (lane) {
        d.lane[lane] = sums ? value_at(c, lane) : 0;
        for (unsigned position = 0; position < 32; position += bits)
            d.lane[lane] += distance(extend(value_at(a, lane) >> position, bits, is_signed(step)),
                                     extend(value_at(b, lane) >> position, bits, is_signed(step)), order_flip(step))
                            << (sums ? 0 : position);
    }
    write_result(warp, step, &d, lanes);
}

static void isetp(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    a.flip ^= order_flip(step);
    b.flip ^= order_flip(step);
    uint32_t less = 0, equal = 0;
    FOR_EACH_LANE (lane) {
        less |= lane_if((int32_t)value_at(a, lane) < (int32_t)value_at(b, lane), lane);
        equal |= lane_if(value_at(a, lane) == value_at(b, lane), lane);
    }
    if (UNLIKELY(step->modifiers.type >= SASS_U64))
        compare_longs(warp, step, &less, &equal);
    uint32_t holds = comparison(step, less, equal, ~(less | equal));

    /* Where the high words are equal, the low ones decide. */
    if (has_flag(step, SASS_X))
        holds = (holds & ~equal) | (condition(warp, step, 3) & equal);
    write_comparison(warp, step, holds, lanes);
}

const struct behaviour integer_behaviours[] = {
    {SASS_IADD3, iadd3, SASS_X},
    {SASS_UIADD3_64, uiadd3_64, SASS_X},
    {SASS_VIADD, viadd, SASS_SAT},
    {SASS_IMAD, imad, SASS_X},
    {SASS_IMAD_WIDE, imad_wide, SASS_X},
    {SASS_IMAD_HI, imad_wide, SASS_X},
    {SASS_LEA, lea, SASS_HI | SASS_X | SASS_SX32},
    {SASS_IDP, idp},
    {SASS_IABS, iabs},
    {SASS_IMNMX, minimum_or_maximum},
    {SASS_VIMNMX, minimum_or_maximum, SASS_RELU},
    {SASS_VIMNMX3, minimum_or_maximum, SASS_RELU},
    {SASS_VIADDMNMX, minimum_or_maximum, SASS_RELU},
    {SASS_VABSDIFF, vabsdiff},
    {SASS_VABSDIFF4, vabsdiff, SASS_ACC},
    {SASS_ISETP, isetp, SASS_X},
    {0},
};
