/* Logic, shifts and bit fields, on registers and on predicates. */
#include "softgpu/sm/instructions.h"

INLINE uint32_t choose(uint32_t selector, uint32_t where_set, uint32_t where_clear)
{
    return where_clear ^ (selector & (where_set ^ where_clear));
}

INLINE uint32_t table_entry(unsigned table, unsigned index)
{
    return -(table >> index & 1);
}

/* Bit 4a + 2b + c of the table, for each bit of the words. */
INLINE uint32_t look_up(unsigned table, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t with_a = choose(b, choose(c, table_entry(table, 7), table_entry(table, 6)),
                             choose(c, table_entry(table, 5), table_entry(table, 4)));
    uint32_t without_a = choose(b, choose(c, table_entry(table, 3), table_entry(table, 2)),
                                choose(c, table_entry(table, 1), table_entry(table, 0)));
    return choose(a, with_a, without_a);
}

static void lop3(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1), c = input(warp, step, 2);
    unsigned table = immediate(step, 3);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = look_up(table, value_at(a, lane), value_at(b, lane), value_at(c, lane));
    write_result(warp, step, &d, lanes);
    if (!wants_predicate(step, 1))
        return;
    uint32_t nonzero = 0, other = has_source(step, 4) ? condition(warp, step, 4) : 0;
    FOR_EACH_LANE (lane)
        nonzero |= lane_if(d.lane[lane], lane);
    write_predicate(warp, step, 1, has_flag(step, SASS_PAND) ? nonzero & other : nonzero | other, lanes);
}

static uint32_t predicate_or_sign(const struct warp *warp, const struct step *step, unsigned source)
{
    enum sass_kind kind = step->instruction->sources[source].kind;
    if (kind == SASS_PREDICATE || kind == SASS_UNIFORM_PREDICATE || kind == SASS_NONE)
        return condition(warp, step, source);
    struct input from = input(warp, step, source);
    uint32_t signs = 0;
    FOR_EACH_LANE (lane)
        signs |= lane_if(value_at(from, lane) & SIGN_BIT, lane);
    return signs;
}

static void plop3(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t a = predicate_or_sign(warp, step, 0), b = predicate_or_sign(warp, step, 1),
             c = predicate_or_sign(warp, step, 2);
    write_predicate(warp, step, 0, look_up(immediate(step, 3), a, b, c), lanes);
    write_predicate(warp, step, 1, look_up(immediate(step, 4), a, b, c), lanes);
}

/* An amount wraps around `width` or is clamped to it. */
INLINE uint32_t limit(uint32_t amount, unsigned width, bool wraps)
{
    amount &= wraps ? width - 1 : UINT32_MAX;
    return MIN(amount, width);
}

INLINE uint32_t funnel(uint32_t low, uint32_t high, unsigned shift)
{
    return low >> (shift & 31) | high << 1 << (~shift & 31);
}

/* 32 bits from any position in a 64-bit number, which has zeros below it and its sign above. */
INLINE uint32_t extract(uint32_t low, uint32_t high, uint32_t sign_mask, int position)
{
    int word = position >> 5;
    uint32_t signs = (uint32_t)((int32_t)high >> 31) & sign_mask;
    return funnel((low & -(word == 0)) | (high & -(word == 1)) | (signs & -(word > 1)),
                  (low & -(word == -1)) | (high & -(word == 0)) | (signs & -(word > 0)), position);
}

static void shf(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input low = input(warp, step, 0), amounts = input(warp, step, 1), high = input(warp, step, 2);
    enum sass_type type = step->modifiers.type;
    unsigned width = type == SASS_U64 || type == SASS_S64 ? 64 : 32;
    bool wraps = has_flag(step, SASS_WRAP), right = has_flag(step, SASS_RIGHT);
    uint32_t sign_mask = is_signed_type(type) ? UINT32_MAX : 0;
    int start = has_flag(step, SASS_HI) ? 32 : 0, direction = right ? 1 : -1;
    struct row d;
    int fixed = start + direction * (int)limit(value_at(amounts, 0), width, wraps);
    if (step->sources[1].row < ROW_REGISTER && fixed >= 0 && fixed < 32)
        FOR_EACH_LANE (lane)
            d.lane[lane] = funnel(value_at(low, lane), value_at(high, lane), fixed);
    else if (step->sources[1].row < ROW_REGISTER)
        FOR_EACH_LANE (lane)
            d.lane[lane] = extract(value_at(low, lane), value_at(high, lane), sign_mask, fixed);
    else
        FOR_EACH_LANE (lane)
            d.lane[lane] = extract(value_at(low, lane), value_at(high, lane), sign_mask,
                                   start + direction * (int)limit(value_at(amounts, lane), width, wraps));
    write_result(warp, step, &d, lanes);
}

INLINE uint32_t low_bits(uint32_t count)
{
    return ((1u << (count & 31)) - 1) | -(uint32_t)(count > 31);
}

static void sgxt(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), counts = input(warp, step, 1);
    bool wraps = has_flag(step, SASS_WRAP);
    uint32_t sign_mask = is_signed_type(step->modifiers.type) ? UINT32_MAX : 0;
    struct row d;
    FOR_EACH_LANE (lane) {
        uint32_t mask = low_bits(limit(value_at(counts, lane), 32, wraps)), sign = (mask ^ mask >> 1) & sign_mask;
        d.lane[lane] = ((value_at(a, lane) & mask) ^ sign) - sign;
    }
    write_result(warp, step, &d, lanes);
}

static void bmsk(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input positions = input(warp, step, 0), counts = input(warp, step, 1);
    bool wraps = has_flag(step, SASS_WRAP);
    struct row d;
    FOR_EACH_LANE (lane) {
        uint32_t position = limit(value_at(positions, lane), 32, wraps);
        d.lane[lane] = low_bits(position + limit(value_at(counts, lane), 32, wraps)) & ~low_bits(position);
    }
    write_result(warp, step, &d, lanes);
}

static void prmt(struct warp *warp, const struct step *step, uint32_t lanes)
{
    /* The other modes pick one of four selectors by the low two bits. */
    static const uint16_t selectors[][4] = {
        [SASS_PRMT_F4E] = {0x3210, 0x4321, 0x5432, 0x6543}, [SASS_PRMT_B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
        [SASS_PRMT_RC8] = {0x0000, 0x1111, 0x2222, 0x3333}, [SASS_PRMT_ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
        [SASS_PRMT_ECR] = {0x0000, 0x1110, 0x2210, 0x3210}, [SASS_PRMT_RC16] = {0x1010, 0x3232, 0x1010, 0x3232},
    };
    enum { BYTE_IN_WORD = 3, FROM_HIGH = 4, SPREAD_SIGN = 8 };
    struct input low = input(warp, step, 0), b = input(warp, step, 1), high = input(warp, step, 2);
    struct row selector, d = {0};
    FOR_EACH_LANE (lane)
        selector.lane[lane] = value_at(b, lane);
    if (step->modifiers.mode != SASS_PRMT_INDEX)
        FOR_EACH_LANE (lane)
            selector.lane[lane] = selectors[step->modifiers.mode][selector.lane[lane] % 4];
    for (unsigned position = 0; position < 4; position++) {
        FOR_EACH_LANE (lane) {
            uint32_t nibble = selector.lane[lane] >> 4 * position;
            uint32_t word = choose(-(uint32_t)((nibble & FROM_HIGH) != 0), value_at(high, lane), value_at(low, lane));
            uint32_t byte = word >> 8 * (nibble & BYTE_IN_WORD);
            d.lane[lane] |= ((nibble & SPREAD_SIGN ? -(byte >> 7 & 1) : byte) & UINT8_MAX) << 8 * position;
        }
    }
    write_result(warp, step, &d, lanes);
}

static void popc(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = __builtin_popcount(value_at(a, lane));
    write_result(warp, step, &d, lanes);
}

static void flo(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (wants_predicate(step, 1))
        fault_unsupported(warp, "this instruction's predicate result");
    struct input a = input(warp, step, 0);
    bool is_signed = is_signed_type(step->modifiers.type), gives_shift = has_flag(step, SASS_SH);
    struct row d;
    FOR_EACH_LANE (lane) {
        uint32_t value = value_at(a, lane);
        if (is_signed && value & SIGN_BIT)
            value = ~value;
        d.lane[lane] = !value ? -1 : gives_shift ? __builtin_clz(value) : 31 - __builtin_clz(value);
    }
    write_result(warp, step, &d, lanes);
}

static void brev(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const uint32_t low_nibbles = 0x0f0f0f0f, low_pairs = 0x33333333, even_bits = 0x55555555;
    struct input a = input(warp, step, 0);
    struct row d;
    FOR_EACH_LANE (lane) {
        uint32_t value = __builtin_bswap32(value_at(a, lane));
        value = choose(low_nibbles, value >> 4, value << 4);
        value = choose(low_pairs, value >> 2, value << 2);
        d.lane[lane] = choose(even_bits, value >> 1, value << 1);
    }
    write_result(warp, step, &d, lanes);
}

static void clmad(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d[2];
    FOR_EACH_LANE (lane) {
        unsigned __int128 a = pair_at(source_rows(warp, step, 0), lane), product = 0;
        for (uint64_t b = pair_at(source_rows(warp, step, 1), lane); b; b &= b - 1)
            product ^= a << __builtin_ctzll(b);
        uint64_t half = has_flag(step, SASS_HI) ? product >> 64 : product;
        set_pair(d, lane, half ^ pair_at(source_rows(warp, step, 2), lane));
    }
    write_results(warp, step, d, 2, lanes);
}

const struct behaviour bit_behaviours[] = {
    {SASS_LOP3, lop3, SASS_PAND},
    {SASS_PLOP3, plop3},
    {SASS_SHF, shf, SASS_RIGHT | SASS_WRAP | SASS_HI},
    {SASS_SGXT, sgxt, SASS_WRAP},
    {SASS_BMSK, bmsk, SASS_WRAP},
    {SASS_PRMT, prmt},
    {SASS_POPC, popc},
    {SASS_FLO, flo, SASS_SH},
    {SASS_BREV, brev},
    {SASS_CLMAD, clmad, SASS_HI},
    {0},
};
