/* Logic, shifts and bit fields, on registers and on predicates. */
#include "softgpu/sm/chain.h"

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

/* Above its lowest bit, the form numbers the tables that compilers use most: AND, OR, XOR, NOT and their mixtures. */
enum { TABLE = 3, GIVES_PREDICATE = 1 };
static const uint8_t common_tables[] = {0xc0, 0xfc, 0x3c, 0x33, 0x30, 0x0c, 0x96, 0xf8,
                                        0xe2, 0xb8, 0x78, 0xfe, 0x80, 0xea, 0x48};

static unsigned lop3_form(const struct step *step)
{
    return 2 * FORM_AMONG(common_tables, immediate(step, TABLE)) | form_if(wants_predicate(step, 1), GIVES_PREDICATE);
}

INLINE void lop3(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input a = integer_input(warp, step, 0, false), b = integer_input(warp, step, 1, false),
                 c = integer_input(warp, step, 2, false);
    unsigned table = VALUE_OF_FORM(common_tables, form / 2, immediate(step, TABLE));
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = look_up(table, value_at(a, lane), value_at(b, lane), value_at(c, lane));
    write_result(warp, step, &d, lanes);
    if (!(form & GIVES_PREDICATE))
        return;
    uint32_t nonzero = LANES_WHERE(lane, d.lane[lane]), other = has_source(step, 4) ? condition(warp, step, 4) : 0;
    write_predicate(warp, step, 1, has_flag(step, SASS_PAND) ? nonzero & other : nonzero | other, lanes);
}
SPECIALISE(lop3, 32)

static bool gives_sign(const struct step *step, unsigned source)
{
    enum sass_kind kind = step->instruction->sources[source].kind;
    return kind != SASS_PREDICATE && kind != SASS_UNIFORM_PREDICATE && kind != SASS_NONE;
}

enum { GIVES_SECOND = 1, READS_SIGNS = 2 };

static unsigned plop3_form(const struct step *step)
{
    return form_if(wants_predicate(step, 1), GIVES_SECOND) |
           form_if(gives_sign(step, 0) || gives_sign(step, 1) || gives_sign(step, 2), READS_SIGNS);
}

INLINE void plop3(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    uint32_t in[3];
    FOR_EACH_UNROLLED (source, COUNT_OF(in))
        in[source] = form & READS_SIGNS && gives_sign(step, source)
                         ? LANES_WHERE(lane, value_at(input(warp, step, source), lane) & SIGN_BIT)
                         : condition(warp, step, source);
    write_predicate(warp, step, 0, look_up(immediate(step, TABLE), in[0], in[1], in[2]), lanes);
    if (form & GIVES_SECOND)
        write_predicate(warp, step, 1, look_up(immediate(step, TABLE + 1), in[0], in[1], in[2]), lanes);
}
SPECIALISE(plop3, 2)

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

/* 32 bits from any position in a 64-bit number, which has zeros below it and its sign above. They start in `word`. */
INLINE uint32_t extract(uint32_t low, uint32_t high, bool is_signed, int word, int position)
{
    uint32_t signs = is_signed ? (uint32_t)((int32_t)high >> 31) : 0;
    return funnel((low & -(word == 0)) | (high & -(word == 1)) | (signs & -(word > 1)),
                  (low & -(word == -1)) | (high & -(word == 0)) | (signs & -(word > 0)), position);
}

/* Without the last, the amount is an immediate from 1 to 31. */
enum { TO_RIGHT = 1, FROM_HIGH_WORD = 2, WITH_SIGN = 4, BY_ANY_AMOUNT = 8 };

static unsigned shf_form(const struct step *step)
{
    return form_if(has_flag(step, SASS_RIGHT), TO_RIGHT) | form_if(has_flag(step, SASS_HI), FROM_HIGH_WORD) |
           form_if(is_signed_type(step->modifiers.type), WITH_SIGN) |
           form_if(step->sources[1].row != ROW_ZERO || immediate(step, 1) - 1 >= 31, BY_ANY_AMOUNT);
}

INLINE void shf(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct input low = integer_input(warp, step, 0, false), amounts = integer_input(warp, step, 1, false),
                 high = integer_input(warp, step, 2, false);
    unsigned width = step->modifiers.type == SASS_U64 || step->modifiers.type == SASS_S64 ? 64 : 32;
    bool wraps = has_flag(step, SASS_WRAP);
    int start = form & FROM_HIGH_WORD ? 32 : 0, direction = form & TO_RIGHT ? 1 : -1;
    struct row d;
    FOR_EACH_LANE (lane) {
        int amount = form & BY_ANY_AMOUNT ? limit(value_at(amounts, lane), width, wraps) : amounts.flip;
        int word = (start + direction * (form & BY_ANY_AMOUNT ? amount : 1)) >> 5;
        d.lane[lane] = extract(value_at(low, lane), value_at(high, lane), form & WITH_SIGN, word, direction * amount);
    }
    write_result(warp, step, &d, lanes);
}
SPECIALISE(shf, 16)

INLINE uint32_t low_bits(uint32_t count)
{
    return ((1u << (count & 31)) - 1) | -(uint32_t)(count > 31);
}

INLINE void sgxt(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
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
SPECIALISE_ONCE(sgxt)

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

static unsigned prmt_form(const struct step *step)
{
    return step->modifiers.mode;
}

INLINE void prmt(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    /* The other modes pick one of four selectors by the low two bits. */
    static const uint16_t selectors[][4] = {
        [SASS_PRMT_F4E] = {0x3210, 0x4321, 0x5432, 0x6543}, [SASS_PRMT_B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
        [SASS_PRMT_RC8] = {0x0000, 0x1111, 0x2222, 0x3333}, [SASS_PRMT_ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
        [SASS_PRMT_ECR] = {0x0000, 0x1110, 0x2210, 0x3210}, [SASS_PRMT_RC16] = {0x1010, 0x3232, 0x1010, 0x3232},
    };
    enum { EACH_BYTE = 0x01010101, EACH_HALF = 0x00010001, BYTE_IN_WORD = 3, FROM_HIGH = 4, SPREAD_SIGN = 8 };
    struct input low = integer_input(warp, step, 0, false), b = integer_input(warp, step, 1, false),
                 high = integer_input(warp, step, 2, false);
    struct row selector, d;
    FOR_EACH_LANE (lane)
        selector.lane[lane] =
            form == SASS_PRMT_INDEX ? value_at(b, lane) & UINT16_MAX : selectors[form][value_at(b, lane) % 4];
    FOR_EACH_PART (part) {
        /* Each nibble moves to the byte that it decides. */
        word_vector spread = (PARTS(&selector)[part] | PARTS(&selector)[part] << 8) & UINT8_MAX * EACH_HALF;
        spread |= spread << 4;
        word_vector places = spread & BYTE_IN_WORD * EACH_BYTE;
        byte_vector from_high = ((byte_vector)spread & FROM_HIGH) != 0,
                    signs = ((byte_vector)spread & SPREAD_SIGN) != 0;
        byte_vector bytes = ((byte_vector)permute_bytes(part_of(high, part), places) & from_high) |
                            ((byte_vector)permute_bytes(part_of(low, part), places) & ~from_high);
        PARTS(&d)[part] = (word_vector)(((bytes < 0) & signs) | (bytes & ~signs));
    }
    write_result(warp, step, &d, lanes);
}
SPECIALISE(prmt, 1)

INLINE void popc(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    struct input a = input(warp, step, 0);
    const uint32_t even_bits = 0x55555555, low_pairs = 0x33333333, low_nibbles = 0x0f0f0f0f, each_byte = 0x01010101;
    struct row d;
    FOR_EACH_LANE (lane) { /* few hosts can count in a vector */
        uint32_t pairs = (value_at(a, lane) & even_bits) + (value_at(a, lane) >> 1 & even_bits);
        uint32_t nibbles = (pairs & low_pairs) + (pairs >> 2 & low_pairs);
        d.lane[lane] = ((nibbles + (nibbles >> 4)) & low_nibbles) * each_byte >> 24;
    }
    write_result(warp, step, &d, lanes);
}
SPECIALISE_ONCE(popc)

static void flo(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (wants_predicate(step, 1))
        fault_unsupported(warp, "this instruction's predicate result");
    struct input a = input(warp, step, 0);
    bool is_signed = is_signed_type(step->modifiers.type), gives_shift = has_flag(step, SASS_SH);
    struct row d;
    FOR_EACH_LANE (lane) {
        uint32_t value = value_at(a, lane) ^ (is_signed ? (uint32_t)((int32_t)value_at(a, lane) >> 31) : 0);
        uint32_t zeros = __builtin_clz(value | 1);
        d.lane[lane] = !value ? UINT32_MAX : gives_shift ? zeros : 31 - zeros;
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
    {SASS_LOP3, SPECIALISED(lop3, SASS_PAND)},
    {SASS_PLOP3, SPECIALISED(plop3, 0)},
    {SASS_SHF, SPECIALISED(shf, SASS_RIGHT | SASS_WRAP | SASS_HI)},
    {SASS_SGXT, SPECIALISED(sgxt, SASS_WRAP)},
    {SASS_BMSK, bmsk, SASS_WRAP},
    {SASS_PRMT, SPECIALISED(prmt, 0)},
    {SASS_POPC, SPECIALISED(popc, 0)},
    {SASS_FLO, flo, SASS_SH},
    {SASS_BREV, brev},
    {SASS_CLMAD, clmad, SASS_HI},
    {0},
};
