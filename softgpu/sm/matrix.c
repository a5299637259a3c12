/* A warp's matrix products, and the loads, stores and moves of their 8 by 8 tiles of 16-bit elements. */
#include "softgpu/sm/address.h"
#include "softgpu/sm/product.h"

static void mma(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { LEFT, RIGHT, SUMS, ENABLED, METADATA, SELECTOR };
    if (!condition(warp, step, ENABLED))
        return;
    struct product product = product_of(step, step->instruction->opcode == SASS_BMMA);
    product.rows = sass_shape_size(step->modifiers.shape).rows;
    product.depth = sass_shape_size(step->modifiers.shape).depth;
    if (product.depth * product.bits % (QUAD_LANES * 32))
        fault_unsupported(warp, "this shape with this type");
    struct left_tile left;
    struct right_tile right;
    struct sum_tile sums;
    product_read_left(&product, input(warp, step, LEFT), product.is_sparse ? product.depth / 2 : product.depth, &left);
    if (product.is_sparse)
        product_expand(&product, source_rows(warp, step, METADATA), immediate(step, SELECTOR), &left);
    product_read_right(&product, input(warp, step, RIGHT), &right);
    product_read_sums(&product, input(warp, step, SUMS), &sums);
    product_accumulate(&product, &left, &right, &sums);
    struct row d[WIDEST_OPERAND];
    write_results(warp, step, d, product_write_sums(&product, &sums, d), lanes);
}

/* LDSM and STSM. Each eight lanes give the addresses of one tile's rows. */
static void move_tiles(struct warp *warp, const struct step *step, uint32_t lanes)
{
    bool is_write = step->instruction->opcode == SASS_STSM, transposes = has_flag(step, SASS_TRANSPOSE);
    unsigned count = sass_type_bits(step->modifiers.type) / 32;
    struct core tile;
    struct pointers pointers;
    locate_lanes(warp, step, ALL_LANES >> (WARP_LANES - count * CORE_ROWS),
                 (struct access){SPACE_SHARED, sizeof tile.at[0], is_write}, &pointers);
    for (unsigned index = 0; index < count; index++) {
        uint8_t **rows = &pointers.lane[index * CORE_ROWS];
        if (is_write) {
            product_copy_core(&tile, source_rows(warp, step, SASS_DATA) + index, transposes);
            for (unsigned row = 0; row < CORE_ROWS; row++)
                memcpy(rows[row], tile.at[row], sizeof tile.at[row]);
        } else {
            for (unsigned row = 0; row < CORE_ROWS; row++)
                memcpy(tile.at[row], rows[row], sizeof tile.at[row]);
            struct row d;
            product_copy_core(&d, &tile, transposes);
            write_row(destination_rows(warp, step) + index, &d, lanes);
        }
    }
}

static void movm(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d;
    product_copy_core(&d, source_rows(warp, step, 0), true);
    write_result(warp, step, &d, lanes);
}

const struct behaviour matrix_behaviours[] = {
    {SASS_HMMA, mma, SASS_SPARSE, FLOATS},
    {SASS_IMMA, mma, SASS_SPARSE | SASS_SAT},
    {SASS_BMMA, mma},
    {SASS_DMMA, mma, 0, FLOATS | ROUNDS},
    {SASS_LDSM, move_tiles, SASS_TRANSPOSE},
    {SASS_STSM, move_tiles, SASS_TRANSPOSE},
    {SASS_MOVM, movm, SASS_TRANSPOSE},
    {0},
};
