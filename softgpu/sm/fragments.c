/* Between the registers of a matrix product and its tiles. */
#include "softgpu/sm/floats.h"
#include "softgpu/sm/product.h"

static unsigned bits_of(enum sass_type type)
{
    return type == SASS_TYPE_DEFAULT ? 1 : sass_type_bits(type);
}

struct product product_of(const struct step *step, bool of_bits)
{
    const struct sass_modifiers *modifiers = &step->modifiers;
    struct product product = {modifiers->source_type,
                              modifiers->second_type ? modifiers->second_type : modifiers->source_type,
                              modifiers->type,
                              TILE_ROWS,
                              .saturates = has_flag(step, SASS_SAT),
                              .is_sparse = has_flag(step, SASS_SPARSE)};
    enum sass_opcode opcode = step->instruction->opcode;
    if (opcode == SASS_DMMA)
        product.left_type = product.right_type = product.sum_type = SASS_F64;
    if (of_bits || opcode == SASS_IMMA || opcode == SASS_IGMMA)
        product.sum_type = SASS_S32;
    if (of_bits)
        product.left_type = product.right_type = SASS_TYPE_DEFAULT;
    product.counts_differences = of_bits && modifiers->logic == SASS_XOR;
    product.bits = bits_of(product.left_type);
    return product;
}

/* ---- Rows. A quad of lanes has one row of a tile, and a second register has those that lie 8 rows down. ---- */

enum { PLANE_ROWS = sizeof(struct plane) / sizeof(struct row) };

/* The two directions are the same operation. */
INLINE void exchange(word_vector *upper, word_vector *lower, struct plane *plane, bool to_plane)
{
    FOR_EACH_UNROLLED (part, COLUMN_PARTS) {
        word_vector four[QUAD_LANES], *in_rows[QUAD_LANES], *in_plane[QUAD_LANES];
        FOR_EACH_UNROLLED (index, QUAD_LANES) {
            unsigned vector = part * QUAD_LANES + index;
            in_rows[index] = (vector < ROW_PARTS ? upper : lower) + vector % ROW_PARTS;
            in_plane[index] = (word_vector *)plane->at[index] + part;
            four[index] = to_plane ? *in_rows[index] : *in_plane[index];
        }
        transpose_quads(four);
        FOR_EACH_UNROLLED (index, QUAD_LANES)
            *(to_plane ? in_plane[index] : in_rows[index]) = four[index];
    }
}

/* Where that leaves a row. */
static unsigned place_of_row(unsigned row)
{
    unsigned vector = row / PART_QUADS;
    return vector / QUAD_LANES * PART_LANES + row % PART_QUADS * QUAD_LANES + vector % QUAD_LANES;
}

/* A tile of 8 rows has them twice. */
INLINE void read_plane(const struct product *product, const struct row *upper, unsigned down, struct plane *plane)
{
    exchange(PARTS(upper), PARTS(product->rows == TILE_ROWS ? upper + down : upper), plane, true);
}

/* ---- Elements ---- */

/* Element `index` of each word, as a single. `type` is a constant for the common types. */
INLINE void widen_element(const struct input *from, const struct row *words, enum sass_type type, unsigned bits,
                          unsigned index, struct row *restrict singles)
{
    struct row row;
    FOR_EACH_PART (part)
        PARTS(&row)[part] = PARTS(words)[part] >> (type == SASS_TF32 ? TF32_UNUSED_BITS : index * bits);
    if (type >= SASS_F16)
        widen_to_singles(type, &row);
    else
        FOR_EACH_LANE (lane)
            row.lane[lane] = float_bits((float)(int32_t)extend(row.lane[lane], bits, is_signed_type(type)));
    uint32_t keep = type >= SASS_F16 ? from->keep : UINT32_MAX;
    FOR_EACH_PART (part)
        PARTS(singles)[part] = (PARTS(&row)[part] & keep) ^ (from->flip ? SIGN_BIT : 0);
}

INLINE void widen_as(const struct input *from, const struct row *words, unsigned count, enum sass_type type,
                     unsigned bits, struct row *restrict singles)
{
    for (unsigned index = 0; index < 32 / bits; index++)
        for (unsigned row = 0; row < count; row++)
            widen_element(from, &words[row], type, bits, index, &singles[index * count + row]);
}

/* From `count` rows of words to as many for each of their elements. */
INLINE void widen_words(const struct input *from, const struct row *words, unsigned count, enum sass_type type,
                        struct row *restrict singles)
{
    switch (type) {
    case SASS_F16: widen_as(from, words, count, SASS_F16, 16, singles); break;
    case SASS_BF16: widen_as(from, words, count, SASS_BF16, 16, singles); break;
    case SASS_TF32: widen_as(from, words, count, SASS_TF32, 32, singles); break;
    default: widen_as(from, words, count, type, bits_of(type), singles);
    }
}

INLINE void apply_sign(const struct input *from, struct row *rows, unsigned count)
{
    for (unsigned row = 0; row < count; row++)
        FOR_EACH_PART (part)
            PARTS(&rows[row])[part] = (PARTS(&rows[row])[part] & from->keep) ^ from->flip;
}

/* ---- The factors. A word holds a run of elements, and the lanes of a quad have consecutive runs. ---- */

INLINE uint32_t *element_at(const struct product *product, struct plane *planes, unsigned row, unsigned k)
{
    unsigned run = 32 / product->bits, shift = __builtin_ctz(run), word = k >> shift;
    return &planes[(word / QUAD_LANES << shift) + (k & (run - 1))].at[word % QUAD_LANES][row];
}

/*
 * Of every four units in a row two are kept, and two bits of metadata say where each belongs. A unit has 16 bits for
 * floats and 8 for the rest. The selector picks the lanes of each quad that hold the metadata.
 */
static void expand(const struct product *product, const struct row *metadata, unsigned selector, struct left_tile *tile)
{
    unsigned bits = product->bits, unit_bits = bits >= 16 ? 16 : 8, kept = product->depth / 2;
    unsigned first_lane_in_quad = selector * (kept * bits / unit_bits / 8);
    struct plane packed[MOST_PLANES / 2];
    memcpy(packed, tile->planes, kept / QUAD_LANES * sizeof *packed);
    memset(tile->planes, 0, product->depth / QUAD_LANES * sizeof *packed);
    for (unsigned k = 0; k < kept; k++) {
        unsigned unit = k * bits / unit_bits, within = k * bits % unit_bits;
        for (unsigned row = 0; row < TILE_ROWS; row++) {
            unsigned lower = row / 8, holder = unit_bits == 16 ? unit / 8 : unit / 16 * 2 + lower;
            unsigned shift = unit_bits == 16 ? lower * 16 + unit % 8 * 2 : unit % 16 * 2;
            unsigned place =
                metadata->lane[row % 8 * QUAD_LANES + (first_lane_in_quad + holder) % QUAD_LANES] >> shift & 3;
            *element_at(product, tile->planes, place_of_row(row),
                        ((unit / 2 * 4 + place) * unit_bits + within) >> __builtin_ctz(bits)) =
                *element_at(product, packed, place_of_row(row), k);
        }
    }
}

void product_read_left(const struct product *product, const struct input *from, const struct row *metadata,
                       unsigned selector, struct left_tile *tile)
{
    unsigned halves = product->rows / 8,
             words = (product->depth >> product->is_sparse) * product->bits / (32 * QUAD_LANES);
    tile->has_exponents = false;
    if (product->left_type == SASS_F64) {
        for (unsigned word = 0; word < words; word++) {
            read_plane(product, from->rows + word / 2 * 2 * halves + word % 2, 2, &tile->planes[word]);
            apply_sign(from, (struct row *)&tile->planes[word], word % 2 * PLANE_ROWS);
        }
        return;
    }
    for (unsigned word = 0, run = 32 / product->bits; word < words; word++) {
        struct plane plane;
        read_plane(product, from->rows + word * halves, 1, &plane);
        widen_words(from, (struct row *)&plane, PLANE_ROWS, product->left_type,
                    (struct row *)&tile->planes[word * run]);
    }
    if (product->is_sparse)
        expand(product, metadata, selector, tile);
}

void product_read_right(const struct product *product, const struct input *from, struct right_tile *tile)
{
    unsigned words = product->depth * product->bits / (32 * QUAD_LANES), run = MAX(32 / product->bits, 1);
    for (unsigned word = 0; word < words; word++) {
        if (product->right_type == SASS_F64) {
            tile->planes[word] = from->rows[word];
            apply_sign(from, &tile->planes[word], word % 2);
        } else {
            widen_words(from, from->rows + word, 1, product->right_type, &tile->planes[word * run]);
        }
    }
}

/* ---- The sums. A lane holds two neighbours in one row, then the two that lie 8 rows down. ---- */

void product_read_sums(const struct product *product, const struct input *from, struct sum_tile *tile)
{
    if (product->sum_type == SASS_F16) {
        struct plane plane;
        read_plane(product, from->rows, 1, &plane);
        widen_as(from, (struct row *)&plane, PLANE_ROWS, SASS_F16, 16, (struct row *)tile->sides);
        return;
    }
    unsigned words = product->sum_type == SASS_F64 ? 2 : 1;
    FOR_EACH_UNROLLED (side, 2) {
        read_plane(product, from->rows + side * words, 2 * words, &tile->sides[side]);
        if (words == 2)
            read_plane(product, from->rows + side * words + 1, 2 * words, &tile->high_sides[side]);
    }
    if (from->flip || from->keep != UINT32_MAX)
        apply_sign(from, (struct row *)(words == 2 ? tile->high_sides : tile->sides), 2 * PLANE_ROWS);
}

INLINE void write_plane(const struct plane *plane, struct row *upper, unsigned down)
{
    exchange(PARTS(upper), PARTS(upper + down), (struct plane *)plane, false);
}

unsigned product_write_sums(const struct product *product, const struct sum_tile *tile, struct row *to)
{
    unsigned halves = product->rows / 8, words = product->sum_type == SASS_F64 ? 2 : 1;
    if (product->sum_type == SASS_F16) {
        struct plane plane;
        FOR_EACH_UNROLLED (index, PLANE_ROWS) {
            struct row low = ((const struct row *)&tile->sides[0])[index],
                       high = ((const struct row *)&tile->sides[1])[index];
            narrow_singles(SASS_F16, &low);
            narrow_singles(SASS_F16, &high);
            FOR_EACH_PART (part)
                PARTS((struct row *)&plane + index)[part] = PARTS(&high)[part] << 16 | PARTS(&low)[part];
        }
        write_plane(&plane, to, 1);
        return halves;
    }
    FOR_EACH_UNROLLED (side, 2) {
        write_plane(&tile->sides[side], to + side * words, 2 * words);
        if (words == 2)
            write_plane(&tile->high_sides[side], to + side * words + 1, 2 * words);
    }
    return 2 * halves * words;
}
