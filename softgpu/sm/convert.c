/* Conversions between the integer and floating-point types. */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/floats.h"

struct numbers {
    double lane[WARP_LANES];
};

/* The form of a conversion numbers the common pairs of types. */
struct types {
    uint8_t from, to; /* enum sass_type */
};

static unsigned form_of_types(const struct step *step, const struct types *common, unsigned count)
{
    unsigned form = 0;
    while (form < count &&
           (common[form].from != step->modifiers.source_type || common[form].to != step->modifiers.type))
        form++;
    return form;
}

#define TYPES_OF_FORM(common) \
    VALUE_OF_FORM(common, form, ((struct types){step->modifiers.source_type, step->modifiers.type}))

INLINE unsigned bits_of(enum sass_type type)
{
    return type == SASS_U32 || type == SASS_S32    ? 32
           : type == SASS_F16 || type == SASS_BF16 ? 16
                                                   : sass_type_bits(type);
}

INLINE unsigned swizzle_shift(const struct step *step, unsigned source)
{
    switch (step->instruction->sources[source].swizzle) {
    case SASS_B1: return 8;
    case SASS_B2:
    case SASS_H1:
    case SASS_H1_H1: return 16;
    case SASS_B3: return 24;
    default: return 0;
    }
}

/* Reads a float of any type, which starts `shift` bits above where the source's swizzle says. */
INLINE void read_floats(const struct warp *warp, const struct step *step, unsigned source, enum sass_type type,
                        unsigned shift, struct numbers *restrict numbers)
{
    struct input from = input(warp, step, source);
    if (type == SASS_F64) {
        FOR_EACH_LANE (lane)
            numbers->lane[lane] = as_double(double_bits_at(from, lane));
    } else if (type == SASS_F32) {
        bool flushes = has_flag(step, SASS_FTZ);
        FOR_EACH_LANE (lane)
            numbers->lane[lane] = as_float(flushes ? flush_single(value_at(from, lane)) : value_at(from, lane));
    } else {
        /* The sign is not where the step expects it. */
        const struct sass_operand *operand = &step->instruction->sources[source];
        struct format format = format_of(type);
        uint32_t sign = nan_of(format) + 1, keep = operand->absolute ? ~sign : UINT32_MAX,
                 flip = operand->negate ? sign : 0;
        uint32_t constant = operand->kind == SASS_IMMEDIATE ? from.flip : 0;
        shift += swizzle_shift(step, source);
        FOR_EACH_LANE (lane)
            numbers->lane[lane] = widen(((from.rows->lane[lane] | constant) >> shift & keep) ^ flip, format);
    }
}

static uint32_t narrow_nan(double nan, struct format format)
{
    uint32_t payload = double_bits(nan) >> (DOUBLE_FRACTION_BITS - format.fraction_bits) & nan_of(format);
    return (signbit(nan) ? nan_of(format) + 1 : 0) | payload | 1u << (format.fraction_bits - 1);
}

/* A NaN keeps its sign and the top of its payload only on the way to or from a double. */
INLINE void write_floats(struct warp *warp, const struct step *step, struct types types, const struct numbers *numbers,
                         uint32_t lanes)
{
    bool keeps_payload = types.from == SASS_F64;
    enum sass_type type = types.to;
    struct row d[2];
    if (type == SASS_F64) {
        FOR_EACH_LANE (lane)
            set_pair(d, lane, double_bits(numbers->lane[lane]));
    } else if (type == SASS_F32) {
        bool flushes = has_flag(step, SASS_FTZ);
        FOR_EACH_LANE (lane) {
            uint32_t bits = keeps_payload ? float_bits(numbers->lane[lane]) : single_result(numbers->lane[lane]);
            d->lane[lane] = flushes ? flush_single(bits) : bits;
        }
    } else {
        struct format format = format_of(type);
        enum sass_round round = step->modifiers.round;
        FOR_EACH_LANE (lane)
            d->lane[lane] = narrow(numbers->lane[lane], format, round);
        if (keeps_payload)
            FOR_EACH_LANE (lane)
                if (isnan(numbers->lane[lane]))
                    d->lane[lane] = narrow_nan(numbers->lane[lane], format);
    }
    write_results(warp, step, d, type == SASS_F64 ? 2 : 1, lanes);
}

static const struct types common_f2f[] = {
    {SASS_F32, SASS_F64}, {SASS_F64, SASS_F32}, {SASS_F32, SASS_F16}, {SASS_F32, SASS_BF16}};

static unsigned f2f_form(const struct step *step)
{
    return form_of_types(step, common_f2f, COUNT_OF(common_f2f));
}

INLINE void f2f(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct types types = TYPES_OF_FORM(common_f2f);
    struct numbers numbers;
    read_floats(warp, step, 0, types.from, 0, &numbers);
    write_floats(warp, step, types, &numbers, lanes);
}
SPECIALISE(f2f, 4)

/* A 64-bit integer as a double. If a narrower format follows, the bits that are lost only set the last one kept. */
static double from_wide_integer(uint64_t bits, bool is_signed, bool is_final)
{
    const uint64_t lost_bits = (1 << (63 - DOUBLE_FRACTION_BITS)) - 1;
    bool negative = is_signed && (int64_t)bits < 0;
    uint64_t magnitude = negative ? -bits : bits;
    if (!is_final && magnitude >> (DOUBLE_FRACTION_BITS + 1) && magnitude & lost_bits)
        magnitude = (magnitude & ~lost_bits) | (lost_bits + 1);
    return negative ? (double)(int64_t)-magnitude : magnitude ? (double)magnitude : 0;
}

static const struct types common_i2f[] = {{SASS_S32, SASS_F32}, {SASS_U32, SASS_F32}};

static unsigned i2f_form(const struct step *step)
{
    return form_of_types(step, common_i2f, COUNT_OF(common_i2f));
}

/* I2F and I2FP. */
INLINE void i2f(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct types types = TYPES_OF_FORM(common_i2f);
    struct input a = input(warp, step, 0);
    unsigned bits = bits_of(types.from), shift = bits < 32 ? swizzle_shift(step, 0) : 0;
    bool is_signed = is_signed_type(types.from);
    struct numbers numbers;
    if (bits == 64) {
        uint64_t constant = is_signed ? (uint64_t)(int32_t)a.flip : a.flip;
        FOR_EACH_LANE (lane)
            numbers.lane[lane] = from_wide_integer(pair_at(a.rows, lane) ^ constant, is_signed, types.to == SASS_F64);
    } else {
        double wrap = is_signed ? 0 : 0x1p32;
        FOR_EACH_LANE (lane) {
            int32_t value = extend(value_at(a, lane) >> shift, bits, is_signed);
            numbers.lane[lane] = value + (value < 0 ? wrap : 0);
        }
    }
    write_floats(warp, step, types, &numbers, lanes);
}
SPECIALISE(i2f, 2)

INLINE void round_to_integers(struct numbers *numbers, enum sass_round round)
{
    if (round == SASS_RZ)
        FOR_EACH_LANE (lane)
            numbers->lane[lane] = trunc(numbers->lane[lane]);
    else if (round == SASS_RM)
        FOR_EACH_LANE (lane)
            numbers->lane[lane] = floor(numbers->lane[lane]);
    else if (round == SASS_RP)
        FOR_EACH_LANE (lane)
            numbers->lane[lane] = ceil(numbers->lane[lane]);
    else
        FOR_EACH_LANE (lane)
            numbers->lane[lane] = rint(numbers->lane[lane]);
}

static void frnd(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct numbers numbers;
    read_floats(warp, step, 0, step->modifiers.type, 0, &numbers);
    round_to_integers(&numbers, step->modifiers.round);
    write_floats(warp, step, (struct types){step->modifiers.source_type, step->modifiers.type}, &numbers, lanes);
}

/* Clamps whole numbers to a type. A NaN gives zero with .NTZ, and else only the type's top bit. */
INLINE void to_integers(const struct step *step, enum sass_type type, const struct numbers *numbers,
                        struct row *restrict d)
{
    unsigned bits = bits_of(type);
    bool is_signed = is_signed_type(type);
    uint64_t top = (uint64_t)1 << (bits - 1), most = is_signed ? top - 1 : top - 1 + top;
    uint64_t for_nan = has_flag(step, SASS_NTZ) ? 0 : is_signed ? -top : top;
    double least = is_signed && !has_flag(step, SASS_RELU) ? -(double)top : 0, beyond = power_of_two(bits - is_signed);
    if (bits <= 32) {
        const double lever = 0x1.8p52; /* adding it leaves a small whole number in the low bits */
        FOR_EACH_LANE (lane) {
            double value = numbers->lane[lane], clamped = MIN(MAX(value, least), beyond - 1);
            d->lane[lane] = double_bits((value != value ? (double)(int64_t)for_nan : clamped) + lever);
        }
        return;
    }
    FOR_EACH_LANE (lane) {
        double value = numbers->lane[lane] < least ? least : numbers->lane[lane];
        set_pair(d, lane,
                 value != value    ? for_nan
                 : value >= beyond ? most
                 : value < 0       ? (uint64_t)(int64_t)value
                                   : (uint64_t)value);
    }
}

INLINE void convert_to_integers(const struct warp *warp, const struct step *step, unsigned source, struct types types,
                                struct row d[2])
{
    struct numbers numbers;
    read_floats(warp, step, source, types.from, 0, &numbers);
    round_to_integers(&numbers, step->modifiers.round);
    to_integers(step, types.to, &numbers, d);
}

static const struct types common_f2i[] = {{SASS_F32, SASS_S32}, {SASS_F32, SASS_U32}};

static unsigned f2i_form(const struct step *step)
{
    return form_of_types(step, common_f2i, COUNT_OF(common_f2i));
}

INLINE void f2i(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct types types = TYPES_OF_FORM(common_f2i);
    struct row d[2];
    convert_to_integers(warp, step, 0, types, d);

    /* From a double, the bits above a small integer are not its sign. ptxas always extends it. */
    unsigned bits = bits_of(types.to);
    if (types.from == SASS_F64 && bits < 32)
        FOR_EACH_LANE (lane)
            d->lane[lane] = JUNK << bits | extend(d->lane[lane], bits, false);
    write_results(warp, step, d, bits == 64 ? 2 : 1, lanes);
}
SPECIALISE(f2i, 2)

/* Writes c : high : low, where the last two have `bits` each and c fills what is left. */
INLINE void write_packed(struct warp *warp, const struct step *step, const struct row *high, const struct row *low,
                         unsigned bits, uint32_t lanes)
{
    struct input c = input(warp, step, 2);
    uint32_t mask = (1u << bits) - 1;
    unsigned shift = swizzle_shift(step, 2);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] =
            ((value_at(c, lane) >> shift << bits | (high->lane[lane] & mask)) << bits) | (low->lane[lane] & mask);
    write_result(warp, step, &d, lanes);
}

static void f2ip(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row high[2], low[2];
    struct types types = {step->modifiers.source_type, step->modifiers.type};
    convert_to_integers(warp, step, 0, types, high);
    convert_to_integers(warp, step, 1, types, low);
    write_packed(warp, step, high, low, sass_type_bits(step->modifiers.type), lanes);
}

static void clamp_integers(const struct warp *warp, const struct step *step, unsigned source, struct row *restrict d)
{
    struct input from = input(warp, step, source);
    bool is_signed = is_signed_type(step->modifiers.type);
    int32_t most = (1 << (sass_type_bits(step->modifiers.type) - is_signed)) - 1;
    int32_t least = is_signed && !has_flag(step, SASS_RELU) ? -most - 1 : 0;
    FOR_EACH_LANE (lane)
        d->lane[lane] = MIN(MAX((int32_t)value_at(from, lane), least), most);
}

static void i2i(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d;
    clamp_integers(warp, step, 0, &d);
    write_result(warp, step, &d, lanes);
}

static void i2ip(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row high, low;
    clamp_integers(warp, step, 0, &high);
    clamp_integers(warp, step, 1, &low);
    write_packed(warp, step, &high, &low, sass_type_bits(step->modifiers.type), lanes);
}

/* One of the values of an F2FP. */
static void narrow_source(const struct warp *warp, const struct step *step, unsigned source, unsigned shift,
                          struct row *restrict d)
{
    struct format format = format_of(step->modifiers.type);
    enum sass_round round = step->modifiers.round;
    double most = has_flag(step, SASS_SATFINITE) ? widen(largest_of(format), format) : INFINITY;
    struct numbers numbers;
    read_floats(warp, step, source, step->modifiers.source_type, shift, &numbers);
    if (has_flag(step, SASS_RELU))
        FOR_EACH_LANE (lane)
            numbers.lane[lane] = numbers.lane[lane] <= 0 ? 0 : numbers.lane[lane];
    FOR_EACH_LANE (lane) {
        double value = numbers.lane[lane];
        d->lane[lane] = narrow(fabs(value) > most ? copysign(most, value) : value, format, round);
    }
}

static void f2fp(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum sass_f2fp_mode mode = step->modifiers.mode;
    struct row high, low;
    narrow_source(warp, step, 1, 0, &low);
    if (mode == SASS_PACK_B) {
        FOR_EACH_LANE (lane)
            low.lane[lane] <<= step->modifiers.type == SASS_TF32 ? TF32_UNUSED_BITS : 0;
        write_result(warp, step, &low, lanes);
        return;
    }
    if (mode == SASS_MERGE_C) {
        struct input c = input(warp, step, 2);
        FOR_EACH_LANE (lane)
            high.lane[lane] = value_at(c, lane) >> swizzle_shift(step, 2);
    } else if (mode == SASS_UNPACK_B || mode == SASS_UNPACK_B_MERGE_C) {
        narrow_source(warp, step, 1, sass_type_bits(step->modifiers.source_type), &high);
    } else {
        narrow_source(warp, step, 0, 0, &high);
    }
    write_packed(warp, step, &high, &low, sass_type_bits(step->modifiers.type), lanes);
}

/* Most F2FPs round two singles to the nearest halves, and do nothing else. */
static const struct types common_f2fp[] = {{SASS_F32, SASS_F16}, {SASS_F32, SASS_BF16}};

static unsigned pack_singles_form(const struct step *step)
{
    bool is_plain = !step->modifiers.flags && step->modifiers.round == SASS_RN && step->modifiers.mode == SASS_PACK_AB;
    return is_plain ? form_of_types(step, common_f2fp, COUNT_OF(common_f2fp)) : UINT32_MAX;
}

INLINE bool pack_singles(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct row values[2];
    FOR_EACH_UNROLLED (source, COUNT_OF(values)) {
        FOR_EACH_PART (part)
            PARTS(&values[source])[part] = part_of(input(warp, step, source), part);
        narrow_singles(common_f2fp[form].to, &values[source]);
    }
    write_packed(warp, step, &values[0], &values[1], bits_of(common_f2fp[form].to), lanes);
    return true;
}
SPECIALISE_SHORTCUT(pack_singles, 2)

const struct behaviour conversion_behaviours[] = {
    {SASS_I2F, SPECIALISED(i2f, 0, ROUNDS)},
    {SASS_I2FP, SPECIALISED(i2f, 0, ROUNDS)},
    {SASS_F2I, SPECIALISED(f2i, SASS_FTZ | SASS_NTZ, FLOATS)},
    {SASS_F2IP, f2ip, SASS_NTZ | SASS_RELU, FLOATS},
    {SASS_F2F, SPECIALISED(f2f, SASS_FTZ, FLOATS | ROUNDS)},
    {SASS_F2FP, f2fp, SASS_RELU | SASS_SATFINITE, FLOATS | ROUNDS, pack_singles_link},
    {SASS_FRND, frnd, SASS_FTZ, FLOATS},
    {SASS_I2I, i2i, SASS_SAT},
    {SASS_I2IP, i2ip, SASS_SAT | SASS_RELU},
    {0},
};
