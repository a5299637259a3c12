/* mma, and the moves of its 8 by 8 tiles. Not every GPU has the 4-bit and the 8-bit floating-point
 * products of a warp. They are then two products of twice the width, each on half of the depth; which half does not
 * matter, as long as a and b are split alike. */
#include "jit/lower/matrix.h"

#include <limits.h>

enum { NIBBLE_BITS = 4, LOW_NIBBLES = 0x0f0f0f0f, NIBBLE_SIGNS = 0x08080808, MAX_FRAGMENT_WORDS = 16 };

void need_whole_warp(struct lowering *self)
{
    need(self, DOT_SYNC);
    if (self->opcode == PTX_WMMA) /* it came before the word did */
        take(self, DOT_ALIGNED);
    else
        need(self, DOT_ALIGNED);
}

static uint64_t family_of(enum ptx_type type)
{
    static const uint64_t families[] = {FP8_TYPES, NIBBLE_TYPES, BYTE_INTEGER_TYPES};
    for (unsigned index = 0; index < COUNT_OF(families); index++)
        if (is_among(type, families[index]))
            return families[index];
    return (uint64_t)1 << type;
}

void take_factors(struct lowering *self, struct product *product)
{
    uint64_t types = product->d == TYPE_F64 ? TYPE_SET(F64)
                     : product->d == TYPE_S32
                         ? BYTE_INTEGER_TYPES | NIBBLE_TYPES | TYPE_SET(B1)
                         : TYPE_SET(F16) | FP8_TYPES | (product->d == TYPE_F32 ? TYPE_SET(BF16) | TYPE_SET(TF32) : 0);
    product->a = take_type(self, types);
    product->b = take_type(self, family_of(product->a));
    if (product->a == TYPE_B1) {
        need(self, DOT_POPC);
        product->modifiers.logic = take(self, DOT_XOR) ? SASS_XOR : (need(self, DOT_AND), SASS_AND);
    } else if (product->d == TYPE_S32) {
        product->modifiers.flags |= take_flag(self, DOT_SATFINITE, SASS_SAT);
    } else if (product->d == TYPE_F64) {
        take_rounding(self, &product->modifiers);
    }
}

datum read_fragment(struct lowering *self, unsigned index, enum ptx_type type, unsigned words)
{
    type = fragment_register_type(type);
    return read_elements(self, take_operand(self, index), type, words / type_words(type));
}

void write_fragment(struct lowering *self, enum ptx_type type, datum words)
{
    type = fragment_register_type(type);
    write_elements(self, take_operand(self, 0), type, ir_width(&words) / type_words(type), words);
}

static datum emit_aligned(struct lowering *self, enum sass_opcode opcode, struct sass_modifiers modifiers,
                          unsigned width, const datum *sources, unsigned source_count)
{
    datum words = width ? new_words(self, width) : IR_NOTHING;
    emit(self, opcode, modifiers, &words, width > 0, sources, source_count)->flags |= IR_ALIGNED;
    return words;
}

/* How many bits deep a machine product may be, as a set: 128 is one word of b in each lane. */
static unsigned depths_of(const struct product *product)
{
    enum { SINGLE = 128, DOUBLE = 256, QUADRUPLE = 512, OCTUPLE = 1024 };
    bool is_short = product->shape.m == TILE_ROWS;
    if (product->modifiers.flags & SASS_SPARSE)
        return is_short || product->a == TYPE_F64 || product->a == TYPE_B1 ? 0
               : is_among(product->a, FP8_TYPES)                           ? QUADRUPLE
                                                                           : DOUBLE | QUADRUPLE;
    if (product->a == TYPE_F64)
        return is_short ? DOUBLE : DOUBLE | QUADRUPLE | OCTUPLE;
    return !is_short ? SINGLE | DOUBLE : product->d == TYPE_S32 ? SINGLE : 0;
}

static void check_shape(struct lowering *self, const struct product *product)
{
    struct ptx_shape shape = product->shape;
    unsigned depth = shape.k * type_bits(product->a);
    if ((shape.m != TILE_ROWS && shape.m != 2 * TILE_ROWS) || shape.n != TILE_ROWS || !is_power_of_two(depth) ||
        !(depth & depths_of(product)))
        reject(self, NULL, "there is no product of this shape and type");
}

static enum sass_opcode opcode_of(const struct product *product)
{
    return product->a == TYPE_F64            ? SASS_DMMA
           : product->a == TYPE_B1           ? SASS_BMMA
           : is_among(product->a, FP8_TYPES) ? SASS_QMMA
           : is_float(product->a)            ? SASS_HMMA
                                             : SASS_IMMA;
}

static struct sass_modifiers modifiers_of(const struct product *product)
{
    static const struct ptx_shape shapes[] = {{8, 8, 4},   {8, 8, 16},  {8, 8, 32},   {8, 8, 64},
                                              {8, 8, 128}, {16, 8, 4},  {16, 8, 8},   {16, 8, 16},
                                              {16, 8, 32}, {16, 8, 64}, {16, 8, 128}, {16, 8, 256}};
    struct sass_modifiers modifiers = product->modifiers;
    while (shapes[modifiers.shape].m != product->shape.m || shapes[modifiers.shape].k != product->shape.k)
        modifiers.shape++;
    enum sass_opcode opcode = opcode_of(product);
    if (opcode != SASS_DMMA && opcode != SASS_BMMA) {
        modifiers.type = machine_type(product->d);
        modifiers.source_type = machine_type(product->a);
        modifiers.second_type = opcode == SASS_HMMA ? 0 : machine_type(product->b);
    }
    return modifiers;
}

static bool is_native(struct lowering *self, const struct product *product)
{
    struct sass_modifiers modifiers = modifiers_of(product);
    return sass_takes(target_of(self), opcode_of(product), &modifiers);
}

/* One of two parts of a fragment, which take runs of `run` words in turn. */
static datum alternate_runs(struct lowering *self, datum fragment, unsigned run, bool is_second)
{
    datum words[MAX_FRAGMENT_WORDS];
    unsigned count = ir_width(&fragment) / 2;
    for (unsigned index = 0; index < count; index++)
        words[index] = ir_word(fragment, (index / run * 2 + is_second) * run + index % run);
    return ir_vector(self->builder.function, words, count);
}

static datum half_of(struct lowering *self, datum fragment, bool is_second)
{
    return alternate_runs(self, fragment, ir_width(&fragment) / 2, is_second);
}

static datum emit_native(struct lowering *self, const struct product *product, datum a, datum b, datum c);

static datum bits_as_bytes(struct lowering *self, datum fragment, unsigned bit)
{
    enum { LOW_BITS = 0x01010101 };
    datum words[MAX_FRAGMENT_WORDS];
    for (unsigned index = 0; index < ir_width(&fragment); index++)
        words[index] = masked(self, shift_right(self, ir_word(fragment, index), ir_immediate(bit), false), LOW_BITS);
    return ir_vector(self->builder.function, words, ir_width(&fragment));
}

/* With no product of bits, one of bytes counts the common ones at each place in a byte. */
static datum emit_bit_by_bit(struct lowering *self, const struct product *product, datum a, datum b, datum c)
{
    struct product part = {product->shape, TYPE_S32, TYPE_U8, TYPE_U8, TYPE_S32};
    part.shape.k /= CHAR_BIT;
    for (unsigned bit = 0; bit < CHAR_BIT; bit++) {
        datum a_part = bits_as_bytes(self, a, bit);
        c = emit_native(self, &part, a_part, bits_as_bytes(self, b, bit), c);
    }
    return c;
}

/* With no product of 8 rows, the other 8 are zeros. */
static datum emit_as_upper_half(struct lowering *self, const struct product *product, datum a, datum b, datum c)
{
    struct product whole = *product;
    whole.shape.m *= 2;
    datum sums = ir_vector(self->builder.function, IR_LIST(low_word(c), high_word(c), ZERO, ZERO));
    return half_of(self, emit_native(self, &whole, pair(self, a, ZERO), b, sums), false);
}

/* A shape that the machine lacks is cut in two: by its depth down to one element or word of b, and then by its rows. */
static datum emit_native(struct lowering *self, const struct product *product, datum a, datum b, datum c)
{
    struct product part = *product;
    unsigned unit = product->a == TYPE_F64 ? 2 : 1;
    if (is_native(self, product))
        return emit_aligned(self, opcode_of(product), modifiers_of(product), ir_width(&c),
                            IR_LIST(a, b, c, IR_NOTHING, product->metadata, product->selector));
    if (product->a == TYPE_B1 && !sass_has(target_of(self), SASS_BMMA))
        return emit_bit_by_bit(self, product, a, b, c);
    if (product->shape.m == TILE_ROWS && opcode_of(product) == SASS_IMMA)
        return emit_as_upper_half(self, product, a, b, c);
    if (product->modifiers.flags & SASS_SPARSE ||
        (ir_width(&b) == unit && (product->shape.m == TILE_ROWS || opcode_of(product) == SASS_HMMA)))
        reject(self, NULL, "sm_%u has no product of this type", target_of(self)->architecture);
    if (ir_width(&b) > unit) {
        part.shape.k /= 2;
        c = emit_native(self, &part, half_of(self, a, false), half_of(self, b, false), c);
        return emit_native(self, &part, half_of(self, a, true), half_of(self, b, true), c);
    }
    part.shape.m = TILE_ROWS;
    datum words[MAX_FRAGMENT_WORDS];
    for (unsigned half = 0, count = 0; half < 2; half++) {
        datum d = emit_native(self, &part, alternate_runs(self, a, unit, half), b, half_of(self, c, half));
        for (unsigned index = 0; index < ir_width(&d); index++)
            words[count++] = ir_word(d, index);
    }
    return ir_vector(self->builder.function, words, ir_width(&c));
}

/* One half of the elements of each word at twice their width; for single bits, all of them or their complements. */
static datum part_of(struct lowering *self, datum fragment, enum ptx_type type, bool is_second)
{
    datum words[MAX_FRAGMENT_WORDS];
    for (unsigned index = 0; index < ir_width(&fragment); index++) {
        datum word = ir_word(fragment, index);
        if (type == TYPE_B1) {
            words[index] = is_second ? logic(self, ~TABLE_A, word, ZERO, ZERO) : word;
        } else if (is_float(type)) {
            word = is_second ? shift_right(self, word, ir_immediate(HALF_BITS), false) : word;
            words[index] =
                WORD(self, F2FP, IR_WITH(0, SASS_F16, machine_type(type), .mode = SASS_UNPACK_B), IR_NOTHING, word);
        } else {
            word = masked(self, shift_right(self, word, ir_immediate(is_second ? NIBBLE_BITS : 0), false), LOW_NIBBLES);
            datum signs = is_signed(type) ? masked(self, word, NIBBLE_SIGNS) : ZERO;
            words[index] = multiply_add(self, signs, ir_immediate(0xf0 / (NIBBLE_SIGNS & UINT8_MAX)), word);
        }
    }
    return ir_vector(self->builder.function, words, ir_width(&fragment));
}

static enum ptx_type doubled(enum ptx_type type)
{
    return type == TYPE_B1 ? type : is_float(type) ? TYPE_F16 : is_signed(type) ? TYPE_S8 : TYPE_U8;
}

/* The bits that differ are those of a and not b, and those of b and not a. */
static datum emit_in_two(struct lowering *self, const struct product *product, datum a, datum b, datum c)
{
    bool is_bits = product->a == TYPE_B1;
    struct product part = {product->shape, product->d, doubled(product->a), doubled(product->b), product->d};
    part.shape.k /= is_bits ? 1 : 2;
    part.modifiers.flags = product->modifiers.flags & SASS_SPARSE; /* nibbles are dropped in pairs, as bytes are */
    part.metadata = product->metadata;
    part.selector = product->selector;
    datum words[MAX_FRAGMENT_WORDS];
    for (unsigned index = 0; index < ir_width(&c); index++)
        words[index] = ZERO;
    datum sum = ir_vector(self->builder.function, words, ir_width(&c));
    for (unsigned half = 0; half < 2; half++) {
        datum a_part = part_of(self, a, product->a, half);
        sum = emit_native(self, &part, a_part, part_of(self, b, product->b, half != is_bits), sum);
    }
    for (unsigned index = 0; index < ir_width(&c); index++) {
        datum x = ir_word(sum, index), y = ir_word(c, index);
        words[index] = product->d == TYPE_F16                ? WORD(self, HADD2, IR_PLAIN, x, y)
                       : product->d == TYPE_F32              ? float_add(self, IR_PLAIN, x, y)
                       : product->modifiers.flags & SASS_SAT ? add_saturating(self, x, y, false)
                                                             : add(self, x, y);
    }
    return ir_vector(self->builder.function, words, ir_width(&c));
}

datum single_of_half(struct lowering *self, datum word, bool is_upper)
{
    word.swizzle = is_upper ? SASS_H1_H1 : SASS_H0_H0;
    return WORD(self, HADD2, IR_WITH(.type = SASS_F32), ir_negated(ZERO), word);
}

static datum as_singles(struct lowering *self, datum halves)
{
    datum words[MAX_FRAGMENT_WORDS];
    for (unsigned index = 0; index < 2 * ir_width(&halves); index++)
        words[index] = single_of_half(self, ir_word(halves, index / 2), index % 2);
    return ir_vector(self->builder.function, words, 2 * ir_width(&halves));
}

datum as_halves(struct lowering *self, datum singles)
{
    datum words[MAX_FRAGMENT_WORDS];
    for (unsigned index = 0; index < ir_width(&singles) / 2; index++)
        words[index] = WORD(self, F2FP, IR_WITH(0, SASS_F16, SASS_F32, .mode = SASS_PACK_AB),
                            ir_word(singles, 2 * index + 1), ir_word(singles, 2 * index));
    return ir_vector(self->builder.function, words, ir_width(&singles) / 2);
}

datum emit_product(struct lowering *self, const struct product *product, datum a, datum b, datum c)
{
    if (product->c != product->d) { /* one is f16 and the other f32 */
        struct product in_singles = *product;
        in_singles.c = in_singles.d = TYPE_F32;
        return product->d == TYPE_F32 ? emit_product(self, &in_singles, a, b, as_singles(self, c))
                                      : as_halves(self, emit_product(self, &in_singles, a, b, c));
    }
    if (product->modifiers.flags & SASS_SPARSE && is_among(product->a, FP8_TYPES))
        return emit_as_dense(self, product, a, b, c);
    bool is_usual = !is_among(product->a, FP8_TYPES | NIBBLE_TYPES) && product->modifiers.logic != SASS_XOR;
    return (is_usual || is_native(self, product) ? emit_native : emit_in_two)(self, product, a, b, c);
}

void lower_matrix_product(struct lowering *self)
{
    need_whole_warp(self);
    bool is_sparse = take_one(self, DOT_SP, DOT_SP_ORDERED);
    struct product product = {take_shape(self), take_type(self, ACCUMULATOR_TYPES),
                              .modifiers.flags = is_sparse ? SASS_SPARSE : 0};
    take_factors(self, &product);
    product.c = take_type(self, product.d == TYPE_F16 || product.d == TYPE_F32 ? TYPE_SET(F16) | TYPE_SET(F32)
                                                                               : (uint64_t)1 << product.d);
    if (!is_sparse && product.shape.m == TILE_ROWS && product.a == TYPE_F16) {
        lower_quarter_products(self, &product);
        return;
    }
    check_shape(self, &product);
    if (need_one(self, DOT_ROW, DOT_COL) != DOT_ROW || !take(self, DOT_COL))
        reject(self, NULL, "this product needs the layouts .row.col");
    struct ptx_shape shape = product.shape;
    datum a = read_fragment(self, 1, product.a, fragment_words(shape.m, shape.k >> is_sparse, product.a));
    datum b = read_fragment(self, 2, product.b, fragment_words(shape.k, shape.n, product.b));
    datum c = read_fragment(self, 3, product.c, fragment_words(shape.m, shape.n, product.c));
    if (is_sparse) {
        product.metadata = source(self, 4, TYPE_B32);
        product.selector = ir_immediate(constant_of(self, take_operand(self, 5), 0, LANES_IN_ROW - 1));
    }
    write_fragment(self, product.d, emit_product(self, &product, a, b, c));
}

static struct sass_modifiers tile_modifiers(unsigned count, bool transposes)
{
    return IR_WITH(transposes ? SASS_TRANSPOSE : 0, access_type(count * WORD_BYTES, false));
}

datum emit_matrix_load(struct lowering *self, struct address rows, unsigned count, bool transposes)
{
    return emit_aligned(self, SASS_LDSM, tile_modifiers(count, transposes), count, IR_LIST(AT(rows)));
}

static void load_nibbles(struct lowering *self)
{
    need_specific_target(self);
    take_type(self, TYPE_SET(S8));
    take_type(self, TYPE_SET(S4));
    unsigned count = 1U << (need_one(self, DOT_X1, DOT_X4) - DOT_X1);
    write_fragment(self, TYPE_B32, emit_nibble_load(self, shared_address(self, 1, take_place(self)), count));
}

void lower_matrix_move(struct lowering *self)
{
    need_whole_warp(self);
    struct ptx_shape shape = take_shape(self);
    if (self->opcode == PTX_LDMATRIX && shape.m == TILE_ROWS && shape.n == 2 * TILE_ROWS && !shape.k) {
        load_nibbles(self);
        return;
    }
    if (shape.m != TILE_ROWS || shape.n != TILE_ROWS || shape.k)
        reject(self, NULL, "the shape must be .m8n8");
    take_type(self, TYPE_SET(B16));
    if (self->opcode == PTX_MOVMATRIX) {
        need(self, DOT_TRANS);
        result(self, TYPE_B32, emit_aligned(self, SASS_MOVM, IR_PLAIN, 1, IR_LIST(source(self, 1, TYPE_B32))));
        return;
    }
    unsigned count = 1U << (need_one(self, DOT_X1, DOT_X4) - DOT_X1);
    bool loads = self->opcode == PTX_LDMATRIX, transposes = take(self, DOT_TRANS);
    struct address rows = shared_address(self, loads, take_place(self));
    if (loads)
        write_fragment(self, TYPE_B32, emit_matrix_load(self, rows, count, transposes));
    else
        emit_aligned(self, SASS_STSM, tile_modifiers(count, transposes), 0,
                     IR_LIST(AT(rows), read_fragment(self, 1, TYPE_B32, count)));
}
