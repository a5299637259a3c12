/* Conversions between the integer and floating-point types. */
#include "softgpu/sm/floats.h"

struct numbers {
    double lane[WARP_LANES];
};

static unsigned swizzle_shift(const struct step *step, unsigned source)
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
static void read_floats(const struct warp *warp, const struct step *step, unsigned source, enum sass_type type,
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
static void write_floats(struct warp *warp, const struct step *step, const struct numbers *numbers, uint32_t lanes)
{
    bool keeps_payload = step->modifiers.source_type == SASS_F64;
    enum sass_type type = step->modifiers.type;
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

static void f2f(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct numbers numbers;
    read_floats(warp, step, 0, step->modifiers.source_type, 0, &numbers);
    write_floats(warp, step, &numbers, lanes);
}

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

/* I2F and I2FP. */
static void i2f(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0);
    unsigned bits = sass_type_bits(step->modifiers.source_type), shift = swizzle_shift(step, 0);
    bool is_signed = is_signed_type(step->modifiers.source_type);
    struct numbers numbers;
    if (bits == 64) {
        uint64_t constant = is_signed ? (uint64_t)(int32_t)a.flip : a.flip;
        FOR_EACH_LANE (lane)
            numbers.lane[lane] =
                from_wide_integer(pair_at(a.rows, lane) ^ constant, is_signed, step->modifiers.type == SASS_F64);
    } else {
        double wrap = is_signed ? 0 : 0x1p32;
        FOR_EACH_LANE (lane) {
            int32_t value = extend(value_at(a, lane) >> shift, bits, is_signed);
            numbers.lane[lane] = value + (value < 0 ? wrap : 0);
        }
    }
    write_floats(warp, step, &numbers, lanes);
}

static void round_to_integers(struct numbers *numbers, enum sass_round round)
{
    FOR_EACH_LANE (lane) {
        double value = numbers->lane[lane];
        numbers->lane[lane] = round == SASS_RZ   ? trunc(value)
                              : round == SASS_RM ? floor(value)
                              : round == SASS_RP ? ceil(value)
                                                 : rint(value);
    }
}

static void frnd(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct numbers numbers;
    read_floats(warp, step, 0, step->modifiers.type, 0, &numbers);
    round_to_integers(&numbers, step->modifiers.round);
    write_floats(warp, step, &numbers, lanes);
}

/* Clamps whole numbers to the step's type. A NaN gives zero with .NTZ, and else only the type's top bit. */
static void to_integers(const struct step *step, const struct numbers *numbers, struct row *restrict d)
{
    unsigned bits = sass_type_bits(step->modifiers.type);
    bool is_signed = is_signed_type(step->modifiers.type);
    uint64_t top = (uint64_t)1 << (bits - 1), most = is_signed ? top - 1 : top - 1 + top;
    uint64_t for_nan = has_flag(step, SASS_NTZ) ? 0 : is_signed ? -top : top;
    double least = is_signed && !has_flag(step, SASS_RELU) ? -(double)top : 0, beyond = power_of_two(bits - is_signed);
    FOR_EACH_LANE (lane) {
        double value = numbers->lane[lane] < least ? least : numbers->lane[lane];
        set_pair(d, lane,
                 value != value    ? for_nan
                 : value >= beyond ? most
                 : value < 0       ? (uint64_t)(int64_t)value
                                   : (uint64_t)value);
    }
}

static void convert_to_integers(const struct warp *warp, const struct step *step, unsigned source, struct row d[2])
{
    struct numbers numbers;
    read_floats(warp, step, source, step->modifiers.source_type, 0, &numbers);
    round_to_integers(&numbers, step->modifiers.round);
    to_integers(step, &numbers, d);
}

static void f2i(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d[2];
    convert_to_integers(warp, step, 0, d);

    /* From a double, the bits above a small integer are not its sign. ptxas always extends it. */
    unsigned bits = sass_type_bits(step->modifiers.type);
    if (step->modifiers.source_type == SASS_F64 && bits < 32)
        FOR_EACH_LANE (lane)
            d->lane[lane] = JUNK << bits | extend(d->lane[lane], bits, false);
    write_results(warp, step, d, bits == 64 ? 2 : 1, lanes);
}

/* Writes c : high : low, where the last two have `bits` each and c fills what is left. */
static void write_packed(struct warp *warp, const struct step *step, const struct row *high, const struct row *low,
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
    convert_to_integers(warp, step, 0, high);
    convert_to_integers(warp, step, 1, low);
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

const struct behaviour conversion_behaviours[] = {
    {SASS_I2F, i2f, 0, ROUNDS},
    {SASS_I2FP, i2f, 0, ROUNDS},
    {SASS_F2I, f2i, SASS_FTZ | SASS_NTZ, FLOATS},
    {SASS_F2IP, f2ip, SASS_NTZ | SASS_RELU, FLOATS},
    {SASS_F2F, f2f, SASS_FTZ, FLOATS | ROUNDS},
    {SASS_F2FP, f2fp, SASS_RELU | SASS_SATFINITE, FLOATS | ROUNDS},
    {SASS_FRND, frnd, SASS_FTZ, FLOATS},
    {SASS_I2I, i2i, SASS_SAT},
    {SASS_I2IP, i2ip, SASS_SAT | SASS_RELU},
    {0},
};
