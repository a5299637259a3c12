/* wmma, as a grid of mma's products. PTX leaves the fragments' layout open; this is NVIDIA's, which programs peek at.
 *
 * A fragment is a list of tiles of 8 lines. Lane L has line L / 4 of each, and the L % 4th quarter of that line: one
 * register of a factor, or two elements of an accumulator. A factor's lines run along the depth. An 8 by 32 product is
 * computed transposed, so there b is the tall factor, and the accumulator's lines are columns. Turing
 * multiplies integers 8 rows at a time, and needs no such turn for them. */
#include "jit/lower/matrix.h"

enum { MAX_WORDS = 8, HALF_FRAGMENT_WORDS = 8, WIDE = 32, MOST_TILES_AT_ONCE = 4 };

struct fragment {
    enum ptx_type type;
    unsigned lines, length; /* the second in elements */
    unsigned quarter;       /* the elements that a lane has of each tile */
    bool is_tall;           /* it goes in pairs of tiles, one below the other */
    bool lines_are_columns;
};

static bool is_transposed(struct lowering *self, struct ptx_shape shape, enum ptx_type type)
{
    struct sass_modifiers tall = {0, SASS_S32, SASS_S8, .second_type = SASS_S8, .shape = SASS_M16N8K16};
    return shape.n == WIDE && (is_float(type) || sass_takes(target_of(self), SASS_IMMA, &tall));
}

static struct fragment describe(struct lowering *self, struct ptx_shape shape, enum ptx_modifier matrix,
                                enum ptx_type type)
{
    bool swapped = is_transposed(self, shape, type), is_b = matrix == DOT_B;
    if (matrix >= DOT_C)
        return (struct fragment){type, swapped ? shape.n : shape.m, swapped ? shape.m : shape.n, 2, true, swapped};
    return (struct fragment){
        type, is_b ? shape.n : shape.m, shape.k, MAX(WORD_BITS / type_bits(type), 1), is_b == swapped, is_b};
}

static unsigned words_of(const struct fragment *fragment)
{
    return fragment_words(fragment->lines, fragment->length, fragment->type);
}

/* A factor of f16 always has eight registers, and repeats itself to fill them. */
static unsigned declared_words(const struct fragment *fragment, enum ptx_modifier matrix)
{
    return fragment->type == TYPE_F16 && matrix < DOT_C ? HALF_FRAGMENT_WORDS : words_of(fragment);
}

struct corner {
    unsigned line, element;
};

static struct corner corner_of(const struct fragment *fragment, unsigned tile)
{
    unsigned width = fragment->quarter * LANES_IN_ROW, across = fragment->length / width;
    unsigned stacked = fragment->is_tall && fragment->lines > TILE_ROWS ? 2 : 1;
    return (struct corner){(tile / stacked / across * stacked + tile % stacked) * TILE_ROWS,
                           tile / stacked % across * width};
}

static void check_shape(struct lowering *self, struct ptx_shape shape, enum ptx_modifier matrix, enum ptx_type type)
{
    static const struct {
        struct ptx_shape shape;
        uint64_t factors, accumulators;
    } forms[] = {
#define COMMON TYPE_SET(F16) | TYPE_SET(BF16) | BYTE_INTEGER_TYPES, TYPE_SET(F16) | TYPE_SET(F32) | TYPE_SET(S32)
        {{16, 16, 16}, COMMON},
        {{32, 8, 16}, COMMON},
        {{8, 32, 16}, COMMON},
        {{16, 16, 8}, TYPE_SET(TF32), TYPE_SET(F32)},
        {{8, 8, 4}, TYPE_SET(F64), TYPE_SET(F64)},
        {{8, 8, 32}, NIBBLE_TYPES, TYPE_SET(S32)},
        {{8, 8, 128}, TYPE_SET(B1), TYPE_SET(S32)},
    };
    for (unsigned index = 0; index < COUNT_OF(forms); index++)
        if (forms[index].shape.m == shape.m && forms[index].shape.n == shape.n && forms[index].shape.k == shape.k &&
            is_among(type, matrix < DOT_C ? forms[index].factors : forms[index].accumulators))
            return;
    reject(self, NULL, "there is no matrix of this shape and type");
}

struct placement {
    struct address start;
    datum pitch;            /* in bytes */
    bool lines_are_compact; /* else the pitch is between the elements of a line */
    unsigned bits;          /* of an element */
};

static struct address moved(struct lowering *self, const struct placement *placement, struct address address,
                            datum line, datum element)
{
    datum outer = placement->lines_are_compact ? line : element, inner = placement->lines_are_compact ? element : line;
    unsigned bits = placement->bits;
    if (inner.kind == IR_IMMEDIATE) {
        address.offset += inner.number * bits / 8;
        inner = ZERO;
    } else {
        inner = bits < 8 ? shift_right(self, inner, ir_immediate(__builtin_ctz(8 / bits)), false)
                         : multiply(self, inner, ir_immediate(bits / 8));
    }
    if (is_long(address.base)) {
        datum base = add(self, address.base, ir_extend(&self->builder, inner, false));
        address.base = add(self, base, multiply_wide(self, outer, placement->pitch, false));
    } else {
        address.base = add(self, address.base, multiply_add(self, outer, placement->pitch, inner));
    }
    return address;
}

/* Lanes 8i to 8i + 7 point LDSM at the rows in memory of tile i. */
static void load_tiles(struct lowering *self, const struct fragment *fragment, const struct placement *placement,
                       datum *words)
{
    datum lane = read_special(self, SASS_SR_LANEID), row = masked(self, lane, TILE_ROWS - 1);
    unsigned count = MIN(words_of(fragment), MOST_TILES_AT_ONCE);
    datum odd = masked(self, lane, TILE_ROWS);
    datum late = count > 2 ? masked(self, shift_right(self, lane, ir_immediate(1), false), TILE_ROWS) : ZERO;
    datum line = fragment->is_tall ? odd : late, element = fragment->is_tall ? late : odd;
    *(placement->lines_are_compact ? &line : &element) = add(self, placement->lines_are_compact ? line : element, row);
    struct address own = moved(self, placement, placement->start, line, element);
    for (unsigned tile = 0; tile < words_of(fragment); tile += count) {
        struct address rows = moved(self, placement, own, ir_immediate(corner_of(fragment, tile).line), ZERO);
        datum loaded = emit_matrix_load(self, rows, count, !placement->lines_are_compact);
        for (unsigned index = 0; index < count; index++)
            words[tile + index] = ir_word(loaded, index);
    }
}

static void move_elements(struct lowering *self, const struct fragment *fragment, const struct placement *placement,
                          datum *words, bool loads)
{
    datum lane = read_special(self, SASS_SR_LANEID), line = shift_right(self, lane, ir_immediate(2), false);
    datum element = multiply(self, masked(self, lane, LANES_IN_ROW - 1), ir_immediate(fragment->quarter));
    struct address own = moved(self, placement, placement->start, line, element);
    unsigned step = placement->lines_are_compact ? fragment->quarter : 1, bytes = step * placement->bits / 8;
    struct sass_modifiers access = {.type = access_type(bytes, false)};
    for (unsigned byte = 0, index = 0; byte < words_of(fragment) * WORD_BYTES; byte += bytes, index += step) {
        struct corner corner = corner_of(fragment, index / fragment->quarter);
        struct address address = moved(self, placement, own, ir_immediate(corner.line),
                                       ir_immediate(corner.element + index % fragment->quarter));
        datum *word = &words[byte / WORD_BYTES];
        unsigned width = divide_up(bytes, WORD_BYTES), within = byte % WORD_BYTES;
        if (!loads) {
            emit_store(self, address, access, IR_NOTHING,
                       within ? extract(self, *word, within, bytes, false)
                              : ir_vector(self->builder.function, word, width));
            continue;
        }
        datum loaded = new_words(self, width);
        emit_load(self, address, access, IR_NOTHING, loaded);
        for (unsigned part = 0; part < width; part++)
            word[part] = within ? insert(self, *word, within, bytes, loaded) : ir_word(loaded, part);
    }
}

static void move_fragment(struct lowering *self, struct ptx_shape shape, bool loads)
{
    enum ptx_modifier matrix = loads ? need_one(self, DOT_A, DOT_C) : (need(self, DOT_D), DOT_D);
    enum ptx_type type = take_type(self, matrix == DOT_A || matrix == DOT_B ? FACTOR_TYPES : ACCUMULATOR_TYPES);
    check_shape(self, shape, matrix, type);
    struct fragment fragment = describe(self, shape, matrix, type);
    enum place place = take(self, DOT_GLOBAL)                       ? IN_GLOBAL
                       : take_one(self, DOT_SHARED, DOT_SHARED_CTA) ? IN_SHARED
                                                                    : IN_GENERIC;
    struct address start = address_of(self, take_operand(self, loads), place);
    struct placement placement = {{start.place, flat_address(self, start)}, .bits = type_bits(type)};
    placement.lines_are_compact = fragment.lines_are_columns == (need_one(self, DOT_ROW, DOT_COL) == DOT_COL);
    if (placement.bits < 8 && !placement.lines_are_compact)
        reject(self, NULL, "with elements under a byte, a must be .row and b must be .col");
    datum stride = operand_count(self) > 2
                       ? source(self, 2, TYPE_U32)
                       : ir_immediate(placement.lines_are_compact ? fragment.length : fragment.lines);
    placement.pitch = placement.bits < 8
                          ? shift_right(self, stride, ir_immediate(__builtin_ctz(8 / placement.bits)), false)
                          : multiply(self, stride, ir_immediate(placement.bits / 8));

    unsigned count = words_of(&fragment);
    if (!loads) {
        datum stored = read_fragment(self, 1, type, count);
        move_elements(self, &fragment, &placement, ir_words(&stored), false);
        return;
    }
    datum words[MAX_WORDS];
    if (start.place == IN_SHARED && matrix < DOT_C && placement.bits == HALF_BITS)
        load_tiles(self, &fragment, &placement, words);
    else
        move_elements(self, &fragment, &placement, words, true);
    for (unsigned index = count; index < declared_words(&fragment, matrix); index++)
        words[index] = words[index - count];
    write_fragment(self, type, ir_vector(self->builder.function, words, declared_words(&fragment, matrix)));
}

static datum slice(struct lowering *self, datum fragment, unsigned index, unsigned width)
{
    return ir_vector(self->builder.function, ir_words(&fragment) + index * width, width);
}

static void multiply_fragments(struct lowering *self, struct ptx_shape shape)
{
    need_one(self, DOT_ROW, DOT_COL); /* the loads have seen to the layouts */
    take_one(self, DOT_ROW, DOT_COL);
    struct product product = {.d = take_type(self, ACCUMULATOR_TYPES), .a = TYPE_F16, .b = TYPE_F16};
    if (self->instruction->mnemonic->type_count > 2)
        take_factors(self, &product);
    product.c = take_type(self, product.a == TYPE_F16 && product.d != TYPE_S32 && product.d != TYPE_F64
                                    ? TYPE_SET(F16) | TYPE_SET(F32)
                                    : (uint64_t)1 << product.d);
    check_shape(self, shape, DOT_A, product.a);
    if (is_float(product.a) != is_float(product.d) || (product.d == TYPE_F64) != (product.a == TYPE_F64))
        reject(self, NULL, "this product lacks the types of its factors");
    struct fragment a = describe(self, shape, DOT_A, product.a), b = describe(self, shape, DOT_B, product.b);
    datum tall = read_fragment(self, 1, product.a, declared_words(&a, DOT_A));
    datum flat = read_fragment(self, 2, product.b, declared_words(&b, DOT_B));
    datum c = read_fragment(self, 3, product.c, fragment_words(shape.m, shape.n, product.c));
    if (is_transposed(self, shape, product.a)) {
        datum first = tall;
        tall = flat;
        flat = first;
        product.a = b.type;
        product.b = a.type;
        shape = (struct ptx_shape){shape.n, shape.m, shape.k};
    }

    product.shape = (struct ptx_shape){MIN(shape.m, 2 * TILE_ROWS), TILE_ROWS, shape.k};
    unsigned down = shape.m / product.shape.m, across = shape.n / TILE_ROWS, count = 0;
    datum words[MAX_WORDS];
    for (unsigned part = 0; part < down * across; part++) {
        datum d = emit_product(self, &product,
                               slice(self, tall, part / across, fragment_words(product.shape.m, shape.k, product.a)),
                               slice(self, flat, part % across, fragment_words(shape.k, TILE_ROWS, product.b)),
                               slice(self, c, part, ir_width(&c) / (down * across)));
        for (unsigned index = 0; index < ir_width(&d); index++)
            words[count++] = ir_word(d, index);
    }
    write_fragment(self, product.d, ir_vector(self->builder.function, words, count));
}

void lower_fragments(struct lowering *self)
{
    need_whole_warp(self);
    enum ptx_modifier operation = need_one(self, DOT_LOAD, DOT_MMA);
    if (operation == DOT_MMA)
        multiply_fragments(self, take_shape(self));
    else
        move_fragment(self, take_shape(self), operation == DOT_LOAD);
}
