/* A warp's matrix products, and the loads, stores and moves of their 8 by 8 tiles of 16-bit elements. */
#include "softgpu/sm/floats.h"
#include "softgpu/sm/product.h"
#include "softgpu/sm/span.h"

static void mma(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { LEFT, RIGHT, SUMS, USES_SUMS, METADATA, SELECTOR };
    struct product product = product_of(step, step->instruction->opcode == SASS_BMMA);
    product.rows = sass_shape_size(step->modifiers.shape).rows;
    product.depth = sass_shape_size(step->modifiers.shape).depth;
    if (product.depth * product.bits % (QUAD_LANES * 32))
        fault_unsupported(warp, "this shape with this type");
    struct input a = input(warp, step, LEFT), b = input(warp, step, RIGHT);
    struct input c = condition(warp, step, USES_SUMS) ? input(warp, step, SUMS) : bare_input(&warp->rows[ROW_ZERO]);
    struct left_tile left;
    struct right_tile right;
    struct sum_tile sums;
    product_read_left(&product, &a, source_rows(warp, step, METADATA), immediate(step, SELECTOR), &left);
    product_read_right(&product, &b, &right);
    product_read_sums(&product, &c, &sums);
    product_accumulate(&product, &left, &right, &sums);
    struct row d[WIDEST_OPERAND];
    write_results(warp, step, d, product_write_sums(&product, &sums, d), lanes);
}

/* Of the eight lanes that share one of the four products of m8n8k4, the one with this row or column. */
static unsigned lane_of_quarter(unsigned lane, unsigned index)
{
    enum { QUARTER_BITS = 0x0c, UPPER_LANES = 16 };
    return (lane & QUARTER_BITS) + index % QUAD_LANES + index / QUAD_LANES * UPPER_LANES;
}

/* A lane has four halves of a factor: along the depth, or across it if the factor is turned. */
static double quarter_factor(struct input from, bool is_turned, unsigned lane, unsigned index, unsigned k)
{
    unsigned place = is_turned ? index % QUAD_LANES : k;
    from.rows += place / 2;
    uint32_t pair = value_at(from, lane_of_quarter(lane, is_turned ? index - place + k : index));
    return widen(pair >> place % 2 * 16, format_of(SASS_F16));
}

/* One step of PTX's mma.m8n8k4 gives each lane the next two registers of its fragment. */
static void mma_step(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { LEFT, RIGHT, SUMS, DEPTH = 4 };
    bool gives_halves = step->modifiers.type == SASS_F16, takes_halves = step->modifiers.second_type == SASS_F16;
    unsigned count = gives_halves ? 4 : 2;
    const struct row *addends = source_rows(warp, step, SUMS);
    struct row d[2] = {0};
    FOR_EACH_LANE (lane) {
        for (unsigned index = 0; index < count; index++) {
            unsigned element = step->modifiers.part * count + index, upper = lane / 16 * QUAD_LANES;
            unsigned row = upper + (gives_halves ? lane % QUAD_LANES : (lane & 1) + (element & 2));
            unsigned column = gives_halves ? element : (element & 4) + (lane & 2) + (element & 1);
            const struct row *holder = addends + column % 4 / 2;
            double sum = takes_halves
                             ? widen(holder->lane[lane_of_quarter(lane, row)] >> column % 2 * 16, format_of(SASS_F16))
                             : as_float(addends[index % 2].lane[lane]);
            for (unsigned k = 0; k < DEPTH; k++)
                sum += quarter_factor(input(warp, step, LEFT), has_flag(step, SASS_TRANSPOSE), lane, row, k) *
                       quarter_factor(input(warp, step, RIGHT), has_flag(step, SASS_TRANSPOSE_B), lane, column, k);
            if (gives_halves)
                d[index / 2].lane[lane] |= narrow(sum, format_of(SASS_F16), SASS_RN) << index % 2 * 16;
            else
                d[index].lane[lane] = single_result(sum);
        }
    }
    write_results(warp, step, d, 2, lanes);
}

/* LDSM and STSM. Each eight lanes give the addresses of one tile's rows. */
static void move_tiles(struct warp *warp, const struct step *step, uint32_t lanes)
{
    bool is_write = step->instruction->opcode == SASS_STSM, transposes = has_flag(step, SASS_TRANSPOSE);
    unsigned count = sass_type_bits(step->modifiers.type) / 32;
    struct pointers pointers;
    locate_lanes(warp, step, tile_lanes(step), (struct access){SPACE_SHARED, TILE_ROW_BYTES, is_write}, &pointers);
    for (unsigned index = 0; index < count; index++) {
        uint8_t **rows = &pointers.lane[index * CORE_ROWS];
        struct core tile;
        if (is_write) {
            memcpy(&tile, source_rows(warp, step, SASS_DATA) + index, sizeof tile);
            if (transposes)
                transpose_core(&tile);
            FOR_EACH_UNROLLED (row, CORE_ROWS)
                memcpy(rows[row], &tile.rows[row], TILE_ROW_BYTES);
        } else {
            FOR_EACH_UNROLLED (row, CORE_ROWS)
                tile.rows[row] = load_quad(rows[row], TILE_ROW_BYTES);
            struct row d;
            core_to_row(&tile, transposes, &d);
            write_row(destination_rows(warp, step) + index, &d, lanes);
        }
    }
}

/* A row of 32 nibbles becomes one of bytes, in the layout of a product's factor. */
static void widen_nibbles(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct row d[2] = {0};
    FOR_EACH_LANE (lane) {
        for (unsigned element = 0; element < 8; element++) {
            unsigned k = element / 4 * 16 + lane % QUAD_LANES * 4 + element % 4;
            uint32_t word = source_rows(warp, step, 0)->lane[lane - lane % QUAD_LANES + k / 8];
            d[element / 4].lane[lane] |= extend(word >> k % 8 * 4, 4, false) << element % 4 * 8;
        }
    }
    write_results(warp, step, d, 2, lanes);
}

static void movm(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (step->modifiers.type == SASS_U4) {
        widen_nibbles(warp, step, lanes);
        return;
    }
    struct row d;
    struct core tile;
    memcpy(&tile, source_rows(warp, step, 0), sizeof tile);
    core_to_row(&tile, true, &d);
    write_result(warp, step, &d, lanes);
}

const struct behaviour matrix_behaviours[] = {
    {SASS_HMMA, mma, SASS_SPARSE, FLOATS},
    {SASS_IMMA, mma, SASS_SPARSE | SASS_SAT},
    {SASS_QMMA, mma, SASS_SPARSE, FLOATS},
    {SASS_HMMA_STEP, mma_step, SASS_TRANSPOSE | SASS_TRANSPOSE_B, HALVES},
    {SASS_BMMA, mma},
    {SASS_DMMA, mma, 0, FLOATS | ROUNDS},
    {SASS_LDSM, move_tiles, SASS_TRANSPOSE},
    {SASS_STSM, move_tiles, SASS_TRANSPOSE},
    {SASS_MOVM, movm, SASS_TRANSPOSE},
    {0},
};
