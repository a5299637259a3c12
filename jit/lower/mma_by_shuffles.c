/* The products whose elements lie in other lanes than the machine wants. Shuffles fetch them. */
#include "jit/lower/matrix.h"

#include <limits.h>
enum {
    LAST_LANE = PTX_WARP_SIZE - 1,
    QUARTER_DEPTH = 4,
    QUARTER_BITS = 0x0c, /* of a lane's number: which of the four products it works on */
    HALF_SELECTOR = 0x10,
    NEXT_HALF_SELECTOR = 0x22,
    SPARSE_WORDS = 4,
    POSITION_BITS = 2, /* of the metadata, for each element that is kept */
};

static datum from_lane(struct lowering *self, datum word, datum lane)
{
    datum fetched = new_word(self);
    emit(self, SASS_SHFL, IR_WITH(.mode = SASS_SHFL_IDX), IR_LIST(fetched),
         IR_LIST(word, lane, ir_immediate(LAST_LANE), ALL_ONES))
        ->flags |= IR_MEMBERS;
    return fetched;
}

/* A row is 16 signed nibbles, and each lane gets four of them as bytes. */
datum emit_nibble_load(struct lowering *self, struct address rows, unsigned count)
{
    enum {
        SPREAD_BYTES = 0x4140,
        LOW_NIBBLES = 0x0f0f0f0f,
        SIGNS = 0x08080808,
        SIGN_TO_HIGH_NIBBLE = 0xf0 / 8,
        NIBBLE_BITS = 4
    };
    datum lane = read_special(self, SASS_SR_LANEID), start = flat_address(self, rows), words = new_words(self, count);
    datum row = shift_right(self, lane, ir_immediate(__builtin_ctz(LANES_IN_ROW)), false);
    datum column = multiply(self, masked(self, lane, LANES_IN_ROW - 1), ir_immediate(sizeof(uint16_t)));
    for (unsigned matrix = 0; matrix < count; matrix++) {
        datum place = add(self, from_lane(self, start, add(self, row, ir_immediate(matrix * TILE_ROWS))), column);
        datum packed = new_word(self);
        emit_load(self, (struct address){IN_SHARED, place}, IR_WITH(.type = SASS_U16), IR_NOTHING, packed);
        datum spread = permute(self, packed, ZERO, SPREAD_BYTES);
        datum nibbles =
            masked(self, either(self, spread, shift_left(self, spread, ir_immediate(NIBBLE_BITS))), LOW_NIBBLES);
        assign(self, ir_word(words, matrix),
               multiply_add(self, masked(self, nibbles, SIGNS), ir_immediate(SIGN_TO_HIGH_NIBBLE), nibbles));
    }
    return words;
}

static datum scaled(struct lowering *self, datum word, unsigned factor, unsigned addend)
{
    return multiply_add(self, word, ir_immediate(factor), ir_immediate(addend));
}

/* ---- m8n8k4 of f16, made for sm_70 ----
 *
 * A warp computes four products. Lanes 0 to 3 hold lines 0 to 3 of the first, and lanes 16 to 19 its lines 4 to 7. A
 * line is a row of a, c or d, or a column of b. If a or b is laid out the other way, each 4 by 4 half is transposed. */

static datum lane_of_line(struct lowering *self, datum line, datum within)
{
    datum quarter = masked(self, read_special(self, SASS_SR_LANEID), QUARTER_BITS);
    datum upper = scaled(self, masked(self, line, QUARTER_DEPTH), PTX_WARP_SIZE / TILE_ROWS, 0);
    return logic(self, TABLE_A | TABLE_B | TABLE_C, quarter, upper, masked(self, within, QUARTER_DEPTH - 1));
}

/* One of the four halves that another lane has in `words`. */
static datum fetch_half(struct lowering *self, const datum words[2], datum lane, datum index)
{
    datum low = from_lane(self, words[0], lane), high = from_lane(self, words[1], lane);
    datum selector = scaled(self, masked(self, index, QUARTER_DEPTH - 1), NEXT_HALF_SELECTOR, HALF_SELECTOR);
    return single_of_half(self, WORD(self, PRMT, IR_PLAIN, low, selector, high), false);
}

static void fetch_line(struct lowering *self, datum fragment, bool is_transposed, datum line, datum *elements)
{
    for (unsigned k = 0; k < QUARTER_DEPTH; k++)
        elements[k] = fetch_half(self, fragment.words, lane_of_line(self, line, is_transposed ? ir_immediate(k) : line),
                                 is_transposed ? line : ir_immediate(k));
}

/* The two may be the same word, which a set of modifiers holds once. */
static const uint16_t *take_layouts(struct lowering *self)
{
    const struct ptx_mnemonic *mnemonic = self->instruction->mnemonic;
    const uint16_t *first = mnemonic->order;
    for (enum ptx_modifier layout = need_one(self, DOT_ROW, DOT_COL); *first != layout;)
        first++;
    if (first + 1 == mnemonic->order + mnemonic->modifier_count || (first[1] != DOT_ROW && first[1] != DOT_COL))
        reject(self, NULL, "this product needs two layouts, such as .row.col");
    take(self, first[1]);
    return first;
}

void lower_quarter_products(struct lowering *self, const struct product *product)
{
    if (product->shape.n != TILE_ROWS || product->shape.k != QUARTER_DEPTH ||
        (product->d == TYPE_F16 && product->c != TYPE_F16))
        reject(self, NULL, "there is no product of this shape and type");
    const uint16_t *layouts = take_layouts(self);
    bool in_singles = product->d == TYPE_F32;
    datum a = read_fragment(self, 1, TYPE_F16, 2), b = read_fragment(self, 2, TYPE_F16, 2);
    datum c = read_fragment(self, 3, product->c, TILE_ROWS * type_bits(product->c) / WORD_BITS);
    datum lane = read_special(self, SASS_SR_LANEID);
    datum upper = masked(self, shift_right(self, lane, ir_immediate(2), false), QUARTER_DEPTH);

    /* A lane has one row of f16 sums. For f32, it trades bit 1 of its row for bit 1 of the element's number. */
    unsigned traded = in_singles ? 2 : 0;
    datum left[QUARTER_DEPTH], right[TILE_ROWS][QUARTER_DEPTH], sums[TILE_ROWS];
    for (unsigned row_bit = 0; row_bit <= traded; row_bit += 2) {
        datum own = masked(self, lane, (QUARTER_DEPTH - 1) & ~traded);
        datum row = logic(self, TABLE_A | TABLE_B | TABLE_C, upper, own, ir_immediate(row_bit));
        fetch_line(self, a, layouts[0] == DOT_COL, row, left);
        for (unsigned fixed = 0; fixed < TILE_ROWS; fixed++) {
            if (fixed & traded)
                continue;
            unsigned index = fixed | row_bit;
            datum column = either(self, masked(self, lane, traded), ir_immediate(fixed)), *sum = &sums[index];
            if (!row_bit)
                fetch_line(self, b, layouts[1] == DOT_ROW, column, right[fixed]);
            *sum = product->c == TYPE_F32 ? ir_word(c, index)
                   : in_singles
                       ? fetch_half(self, c.words + fixed / QUARTER_DEPTH * 2, lane_of_line(self, row, row), column)
                       : single_of_half(self, ir_word(c, index / 2), index % 2);
            for (unsigned k = 0; k < QUARTER_DEPTH; k++)
                *sum = float_fused(self, IR_PLAIN, left[k], right[fixed][k], *sum);
        }
    }
    datum d = ir_vector(self->builder.function, sums, TILE_ROWS);
    write_fragment(self, product->d, in_singles ? d : as_halves(self, d));
}

/* ---- Sparse products of 8-bit floats ----
 *
 * A word of a holds what is kept of two groups of four columns, and lane N of a row has the metadata of word N. The
 * groups are spread out into the a of two dense products. */

static datum spread_group(struct lowering *self, datum word, datum metadata, datum group)
{
    datum row = masked(self, read_special(self, SASS_SR_LANEID), ~(LANES_IN_ROW - 1));
    datum kept = from_lane(self, word, either(self, row, shift_right(self, group, ir_immediate(1), false)));
    kept = shift_right(self, kept, scaled(self, masked(self, group, 1), HALF_BITS, 0), false);
    datum positions = shift_right(self, metadata, scaled(self, group, 2 * POSITION_BITS, 0), false), spread = ZERO;
    for (unsigned index = 0; index < 2; index++) {
        datum position = shift_right(self, positions, ir_immediate(index * POSITION_BITS), false);
        datum shift = scaled(self, masked(self, position, (1 << POSITION_BITS) - 1), CHAR_BIT, 0);
        spread = either(self, spread, shift_left(self, extract(self, kept, index, 1, false), shift));
    }
    return spread;
}

datum emit_as_dense(struct lowering *self, const struct product *product, datum a, datum b, datum c)
{
    struct product dense = {product->shape, product->d, product->a, product->b, product->c};
    dense.shape.k /= 2;
    datum lane = read_special(self, SASS_SR_LANEID), row = masked(self, lane, ~(LANES_IN_ROW - 1));
    for (unsigned first = 0; first < SPARSE_WORDS; first += 2) {
        datum words[SPARSE_WORDS];
        for (unsigned index = 0; index < SPARSE_WORDS; index++) {
            unsigned word = first + index % 2;
            datum group = add(self, masked(self, lane, LANES_IN_ROW - 1), ir_immediate(index / 2 * LANES_IN_ROW));
            datum metadata = from_lane(self, product->metadata, either(self, row, ir_immediate(word)));
            words[index] = spread_group(self, ir_word(a, word), metadata, group);
        }
        c = emit_product(self, &dense, ir_vector(self->builder.function, words, SPARSE_WORDS),
                         pair(self, ir_word(b, first), ir_word(b, first + 1)), c);
    }
    return c;
}
