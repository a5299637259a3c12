/* The tensor cores, on tiles of up to 16 rows and of 8 columns. fragments.c reads and writes the registers that PTX
 * defines for them, and product.c has the arithmetic. */
#pragma once

#include "softgpu/sm/instructions.h"

enum { TILE_ROWS = 16, TILE_COLUMNS = 8, MOST_DEPTH = 256, CORE_ROWS = 8, COLUMN_PARTS = TILE_ROWS / PART_LANES };

/* One step's product. Single bits have the type SASS_TYPE_DEFAULT. */
struct product {
    enum sass_type left_type, right_type, sum_type;
    unsigned rows, depth;
    unsigned bits; /* that an element of either factor takes up */
    bool is_sparse, saturates, counts_differences;
};

struct product product_of(const struct step *step, bool of_bits) PER_LEVEL(product_of);

/*
 * A tile is a list of planes, and each is made from registers with few operations. A single holds an element of a
 * factor exactly, unless that is a double, which takes a plane for its low word and then one for its high word.
 *
 * A plane of the right factor is a row as the registers have it: lane 4 * column + quarter. A plane of the left factor
 * or of the sums has the 16 rows for each of the four quarters. The order of the rows and that along the depth do not
 * matter, so long as all tiles agree.
 */
struct plane {
    _Alignas(struct row) uint32_t at[QUAD_LANES][TILE_ROWS];
};

enum { MOST_PLANES = MOST_DEPTH / QUAD_LANES };

struct left_tile {
    struct plane planes[MOST_PLANES];
    struct plane exponents[TILE_ROWS / QUAD_LANES * 2]; /* product.c works these out, once for all right tiles */
    bool has_exponents, is_finite, is_zero;
};

struct right_tile {
    struct row planes[MOST_PLANES];
};

/* Column 2 * quarter + side, as singles or integers. The high words of doubles follow the low ones. */
struct sum_tile {
    struct plane sides[2], high_sides[2];
};

/* A left fragment that is sparse has half the depth, and `metadata` then says where its elements belong. */
void product_read_left(const struct product *product, const struct input *from, const struct row *metadata,
                       unsigned selector, struct left_tile *tile) PER_LEVEL(product_read_left);
void product_read_right(const struct product *product, const struct input *from, struct right_tile *tile)
    PER_LEVEL(product_read_right);
void product_read_sums(const struct product *product, const struct input *from, struct sum_tile *tile)
    PER_LEVEL(product_read_sums);

/* Gives the number of registers. */
unsigned product_write_sums(const struct product *product, const struct sum_tile *tile, struct row *to)
    PER_LEVEL(product_write_sums);

void product_accumulate(const struct product *product, struct left_tile *left, const struct right_tile *right,
                        struct sum_tile *sums) PER_LEVEL(product_accumulate);

/* ---- Core matrices: eight rows of 16 bytes, which a register holds in this order ---- */

struct core {
    __m128i rows[CORE_ROWS];
};

_Static_assert(sizeof(struct core) == sizeof(struct row), "a register holds a core matrix");

/* As 8 by 8 elements of 16 bits. Each round moves one bit of the column's number to the row's. */
INLINE void transpose_core(struct core *core)
{
    FOR_EACH_UNROLLED (round, __builtin_ctz(CORE_ROWS)) {
        struct core before = *core;
        FOR_EACH_UNROLLED (row, CORE_ROWS / 2) {
            core->rows[2 * row] = _mm_unpacklo_epi16(before.rows[row], before.rows[row + CORE_ROWS / 2]);
            core->rows[2 * row + 1] = _mm_unpackhi_epi16(before.rows[row], before.rows[row + CORE_ROWS / 2]);
        }
    }
}

INLINE void core_to_row(struct core *core, bool transposes, struct row *to)
{
#if VECTOR_BYTES == 64
    if (transposes) { /* one permutation picks any of the 64 elements */
        __m512i upper = (__m512i)join_quads(core->rows), lower = (__m512i)join_quads(core->rows + PART_QUADS);
        FOR_EACH_PART (part) {
            word_vector lanes = PARTS(&lane_numbers)[part];
            word_vector even = lanes % QUAD_LANES * 2 * CORE_ROWS + lanes / QUAD_LANES;
            PARTS(to)
            [part] = (word_vector)_mm512_permutex2var_epi16(upper, (__m512i)((even + CORE_ROWS) << UINT16_WIDTH | even),
                                                            lower);
        }
        return;
    }
#endif
    if (transposes)
        transpose_core(core);
    FOR_EACH_PART (part)
        PARTS(to)[part] = join_quads(&core->rows[part * PART_QUADS]);
}
