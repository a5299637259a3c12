/* Integer arithmetic and comparison. */
#include "softgpu/sm/chain.h"

INLINE bool is_signed(const struct step *step)
{
    return is_signed_type(step->modifiers.type);
}

/* The bits of the forms of sums. */
enum { CARRIES_IN = 1, CARRIES_OUT = 2, NEGATES = 4 };

static unsigned sum_form(const struct step *step)
{
    return form_if(has_flag(step, SASS_X), CARRIES_IN) | form_if(negates_any(step), NEGATES) |
           form_if(wants_predicate(step, 1), CARRIES_OUT);
}

/* A source that the form lacks reads as PT, but is no carry. */
INLINE uint32_t carry_in(const struct warp *warp, const struct step *step, unsigned source, unsigned form)
{
    return form & CARRIES_IN && has_source(step, source) ? condition(warp, step, source) : 0;
}

enum { CARRIES_TWICE = 8 };

static unsigned iadd3_form(const struct step *step)
{
    return sum_form(step) | form_if(wants_predicate(step, 2), CARRIES_TWICE);
}

INLINE void iadd3(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input a = integer_input(warp, step, 0, form & NEGATES), b = integer_input(warp, step, 1, form & NEGATES),
                 c = integer_input(warp, step, 2, form & NEGATES);
    uint32_t first_in = carry_in(warp, step, 3, form), second_in = carry_in(warp, step, 4, form);
    struct row d, carries;
    FOR_EACH_LANE (lane) {
        uint32_t sum = a.increment + b.increment + c.increment + has_lane(first_in, lane) + has_lane(second_in, lane);
        uint32_t count = 0;
        accumulate(&sum, &count, value_at(a, lane));
        accumulate(&sum, &count, value_at(b, lane));
        accumulate(&sum, &count, value_at(c, lane));
        d.lane[lane] = sum;
        carries.lane[lane] = count;
    }
    write_result(warp, step, &d, lanes);
    if (form & CARRIES_OUT)
        write_predicate(warp, step, 1, LANES_WHERE(lane, carries.lane[lane] > 0), lanes);
    if (form & CARRIES_TWICE)
        write_predicate(warp, step, 2, LANES_WHERE(lane, carries.lane[lane] > 1), lanes);
}
SPECIALISE(iadd3, 16)

static void uiadd3_64(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned __int128 sum =
        (carry_in(warp, step, 3, sum_form(step)) & 1) + (carry_in(warp, step, 4, sum_form(step)) & 1);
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
INLINE void add_two(const struct warp *warp, const struct step *step, bool packed, struct row *restrict sum)
{
    struct input a = integer_input(warp, step, 0, true), b = integer_input(warp, step, 1, true);
    uint32_t increments = a.increment + b.increment;
    if (!packed) {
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

enum { OF_WORDS, OF_HALVES, BY_ELEMENT };

static unsigned viadd_form(const struct step *step)
{
    return is_of_bytes(step) || has_flag(step, SASS_SAT) ? BY_ELEMENT : is_packed(step) ? OF_HALVES : OF_WORDS;
}

INLINE void viadd(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct row d;
    if (form == BY_ELEMENT)
        combine_elements(warp, step, true, &d);
    else
        add_two(warp, step, form == OF_HALVES, &d);
    write_result(warp, step, &d, lanes);
}
SPECIALISE(viadd, 2)

static unsigned imad_form(const struct step *step)
{
    return sum_form(step);
}

INLINE void imad(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input b = integer_input(warp, step, 1, false), c = integer_input(warp, step, 2, form & NEGATES);
    const struct row *a = source_rows(warp, step, 0);
    uint32_t carry = carry_in(warp, step, 3, form);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = a->lane[lane] * value_at(b, lane) + integer_at(c, lane) + has_lane(carry, lane);
    write_result(warp, step, &d, lanes);
}
SPECIALISE(imad, 8)

enum { SIGNED_PRODUCT = 8, HIGH_PRODUCT = 16 };

static unsigned imad_wide_form(const struct step *step)
{
    enum sass_opcode opcode = step->instruction->opcode;
    return sum_form(step) | form_if(is_signed(step), SIGNED_PRODUCT) |
           form_if(opcode == SASS_IMAD_HI || opcode == SASS_UIMAD_HI, HIGH_PRODUCT);
}

/* IMAD.WIDE and IMAD.HI. */
INLINE void imad_wide(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input a = integer_input(warp, step, 0, false), b = integer_input(warp, step, 1, false),
                 c = integer_input(warp, step, 2, form & NEGATES);
    uint32_t carry = carry_in(warp, step, 3, form);
    struct row d[2], carries;
    FOR_EACH_PART (part)
        split_pairs(wide_products(part_of(a, part), part_of(b, part), form & SIGNED_PRODUCT), &PARTS(&d[0])[part],
                    &PARTS(&d[1])[part]);
    FOR_EACH_LANE (lane) {
        uint32_t low = d[0].lane[lane], high = d[1].lane[lane], middle = 0, count = 0;
        accumulate(&low, &middle, value_at(c, lane));
        accumulate(&low, &middle, c.increment + has_lane(carry, lane));
        accumulate(&high, &count, c.rows[1].lane[lane] ^ c.flip);
        accumulate(&high, &count, middle);
        d[0].lane[lane] = low;
        d[1].lane[lane] = high;
        carries.lane[lane] = count;
    }
    if (form & HIGH_PRODUCT)
        write_result(warp, step, &d[1], lanes);
    else
        write_results(warp, step, d, 2, lanes);
    if (form & CARRIES_OUT)
        write_predicate(warp, step, 1, LANES_WHERE(lane, carries.lane[lane]), lanes);
}
SPECIALISE(imad_wide, 32)

enum { TAKES_HIGH = 8, EXTENDS_LOW = 16 };

static unsigned lea_form(const struct step *step)
{
    return sum_form(step) | form_if(has_flag(step, SASS_HI), TAKES_HIGH) |
           form_if(has_flag(step, SASS_SX32), EXTENDS_LOW);
}

INLINE void lea(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input a = integer_input(warp, step, 0, form & NEGATES), b = integer_input(warp, step, 1, form & NEGATES),
                 c = integer_input(warp, step, 2, false);
    unsigned shift = immediate(step, 3) % 32;
    uint32_t carry = carry_in(warp, step, 4, form);
    struct row d, carries;
    FOR_EACH_LANE (lane) {
        uint32_t low = a.rows->lane[lane],
                 high = form & EXTENDS_LOW ? (uint32_t)((int32_t)low >> 31) : value_at(c, lane);
        uint32_t shifted = form & TAKES_HIGH ? high << shift | low >> 1 >> (31 - shift) : low << shift;

        /* The minus of a applies after the shift. */
        uint32_t sum = a.increment + b.increment + has_lane(carry, lane), count = 0;
        accumulate(&sum, &count, shifted ^ a.flip);
        accumulate(&sum, &count, value_at(b, lane));
        d.lane[lane] = sum;
        carries.lane[lane] = count;
    }
    write_result(warp, step, &d, lanes);
    if (form & CARRIES_OUT)
        write_predicate(warp, step, 1, LANES_WHERE(lane, carries.lane[lane]), lanes);
}
SPECIALISE(lea, 32)

enum { SIGNED_A = 1, SIGNED_B = 2, TWO_TERMS = 4 };

static unsigned idp_form(const struct step *step)
{
    return form_if(is_signed_type(step->modifiers.source_type), SIGNED_A) |
           form_if(is_signed_type(step->modifiers.second_type), SIGNED_B) |
           form_if(step->modifiers.mode != SASS_IDP_4A, TWO_TERMS);
}

INLINE void idp(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input a = integer_input(warp, step, 0, false), b = integer_input(warp, step, 1, false),
                 c = integer_input(warp, step, 2, true);
    unsigned terms = form & TWO_TERMS ? 2 : 4, a_bits = 32 / terms;
    unsigned first_byte = form & TWO_TERMS && step->modifiers.mode == SASS_IDP_2A_HI ? 2 : 0;
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = integer_at(c, lane);
    FOR_EACH_UNROLLED (term, terms)
        FOR_EACH_LANE (lane)
            d.lane[lane] += extend(value_at(a, lane) >> term * a_bits, a_bits, form & SIGNED_A) *
                            extend(value_at(b, lane) >> (first_byte + term) * 8, 8, form & SIGNED_B);
    write_result(warp, step, &d, lanes);
}
SPECIALISE(idp, 4)

INLINE void iabs(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    struct input a = input(warp, step, 0);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = value_at(a, lane) & SIGN_BIT ? -value_at(a, lane) : value_at(a, lane);
    write_result(warp, step, &d, lanes);
}
SPECIALISE_ONCE(iabs)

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
INLINE void keep_extreme(const struct step *step, bool packed, struct row *restrict d, struct input other,
                         uint32_t minimum)
{
    uint32_t flip = order_flip(step);
    if (!packed) {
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

enum { OF_THREE = 1, ADDS_FIRST = 2, NOT_OF_WORDS = 4 };

static unsigned minimum_or_maximum_form(const struct step *step)
{
    enum sass_opcode opcode = step->instruction->opcode;
    return form_if(opcode == SASS_VIMNMX3 || opcode == SASS_VIADDMNMX, OF_THREE) |
           form_if(opcode == SASS_VIADDMNMX, ADDS_FIRST) |
           form_if(sass_type_bits(step->modifiers.type) == 64 || is_of_bytes(step) || is_packed(step), NOT_OF_WORDS);
}

/* VIMNMX, IMNMX, VIMNMX3 and VIADDMNMX. */
INLINE void minimum_or_maximum(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    uint32_t minimum = condition(warp, step, form & OF_THREE ? 3 : 2);
    bool packed = form & NOT_OF_WORDS;
    struct row d;
    if (packed && sass_type_bits(step->modifiers.type) == 64) {
        long_extreme(warp, step, lanes);
        return;
    }
    if (packed && is_of_bytes(step)) {
        combine_elements(warp, step, false, &d);
        write_result(warp, step, &d, lanes);
        return;
    }
    if (form & ADDS_FIRST) {
        add_two(warp, step, packed, &d);
    } else {
        struct input a = input(warp, step, 0);
        FOR_EACH_LANE (lane)
            d.lane[lane] = integer_at(a, lane);
        keep_extreme(step, packed, &d, input(warp, step, 1), minimum);
    }
    if (form & OF_THREE)
        keep_extreme(step, packed, &d, input(warp, step, 2), minimum);
    if (has_flag(step, SASS_RELU))
        keep_extreme(step, packed, &d, (struct input){&warp->rows[ROW_ZERO]}, 0);
    write_result(warp, step, &d, lanes);
}
SPECIALISE(minimum_or_maximum, 4)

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

/* Below these bits lies the comparison. */
enum { COMPARES_UNSIGNED = 8, COMPARES_MORE = 16 };

static unsigned isetp_form(const struct step *step)
{
    return step->modifiers.compare % COMPARES_UNSIGNED | form_if(!is_signed(step), COMPARES_UNSIGNED) |
           form_if(!joins_simply(step) || has_flag(step, SASS_X) || step->modifiers.type >= SASS_U64, COMPARES_MORE);
}

INLINE void isetp(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input a = integer_input(warp, step, 0, false), b = integer_input(warp, step, 1, false);

    /* To deny the one order that is not allowed takes one comparison, where two allowed ones would take two. */
    uint32_t denies = -(uint32_t)(__builtin_popcount(form % COMPARES_UNSIGNED) > 1), orders = form ^ denies;
    uint32_t holds =
        denies ^ (form & COMPARES_UNSIGNED
                      ? LANES_WHERE(lane, ORDERED_AS(orders, value_at(a, lane), value_at(b, lane)))
                      : LANES_WHERE(lane, ORDERED_AS(orders, (int32_t)value_at(a, lane), (int32_t)value_at(b, lane))));
    if (form & COMPARES_MORE) {
        uint32_t equal = LANES_WHERE(lane, value_at(a, lane) == value_at(b, lane));
        if (UNLIKELY(step->modifiers.type >= SASS_U64)) {
            struct order order = compare_longs(warp, step);
            equal = order.equal;
            holds = (form & SASS_COMPARE_LT ? order.less : 0) | (form & SASS_COMPARE_EQ ? equal : 0) |
                    (form & SASS_COMPARE_GT ? ~(order.less | equal) : 0);
        }

        /* Where the high words are equal, the low ones decide. */
        if (has_flag(step, SASS_X))
            holds = (holds & ~equal) | (condition(warp, step, 3) & equal);
    }
    write_comparison(warp, step, holds, lanes, !(form & COMPARES_MORE));
}
SPECIALISE(isetp, 32)

const struct behaviour integer_behaviours[] = {
    {SASS_IADD3, SPECIALISED(iadd3, SASS_X)},
    {SASS_UIADD3_64, uiadd3_64, SASS_X},
    {SASS_VIADD, SPECIALISED(viadd, SASS_SAT)},
    {SASS_IMAD, SPECIALISED(imad, SASS_X)},
    {SASS_IMAD_WIDE, SPECIALISED(imad_wide, SASS_X)},
    {SASS_IMAD_HI, SPECIALISED(imad_wide, SASS_X)},
    {SASS_LEA, SPECIALISED(lea, SASS_HI | SASS_X | SASS_SX32)},
    {SASS_IDP, SPECIALISED(idp, 0)},
    {SASS_IABS, SPECIALISED(iabs, 0)},
    {SASS_IMNMX, SPECIALISED(minimum_or_maximum, 0)},
    {SASS_VIMNMX, SPECIALISED(minimum_or_maximum, SASS_RELU)},
    {SASS_VIMNMX3, SPECIALISED(minimum_or_maximum, SASS_RELU)},
    {SASS_VIADDMNMX, SPECIALISED(minimum_or_maximum, SASS_RELU)},
    {SASS_VABSDIFF, vabsdiff},
    {SASS_VABSDIFF4, vabsdiff, SASS_ACC},
    {SASS_ISETP, SPECIALISED(isetp, SASS_X)},
    {0},
};
