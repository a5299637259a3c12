#include "softgpu/sm/product.h"

#include "softgpu/sm/floats.h"

#include <float.h>

enum {
    BLOCK_BITS = 256, /* of a row of A, summed in one go */
    KEPT_BITS = 25,   /* of each term, below the largest exponent in the block */
    KEPT_BITS_OF_FP8 = 13,
};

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

/* Element `index` of those that each lane holds in consecutive registers. */
static void read_elements(struct input from, unsigned index, enum sass_type type, double values[restrict WARP_LANES])
{
    unsigned bits = bits_of(type), shift = index * bits % 32;
    const struct row *rows = from.rows + index * bits / 32;
    struct format format = format_of(type);
    if (type == SASS_F64) {
        FOR_EACH_LANE (lane)
            values[lane] = as_double(pair_at(rows, lane));
    } else if (type < SASS_F16) {
        FOR_EACH_LANE (lane)
            values[lane] = (int32_t)extend(rows->lane[lane] >> shift, bits, is_signed_type(type));
    } else if (type == SASS_F32 || type == SASS_TF32 || type == SASS_BF16) {
        uint32_t kept = UINT32_MAX << (SINGLE_FRACTION_BITS - format.fraction_bits);
        FOR_EACH_LANE (lane)
            values[lane] = as_float(rows->lane[lane] >> shift << (32 - bits) & kept);
    } else {
        FOR_EACH_LANE (lane)
            values[lane] = widen(rows->lane[lane] >> shift, format);
    }
    if (from.keep != UINT32_MAX || from.flip)
        FOR_EACH_LANE (lane)
            values[lane] = (from.flip ? -1 : 1) * (from.keep == UINT32_MAX ? values[lane] : fabs(values[lane]));
}

void product_copy_core(void *to, const void *from, bool transposes)
{
    struct core tile, turned;
    memcpy(&tile, from, sizeof tile);
    for (unsigned row = 0; transposes && row < CORE_ROWS; row++)
        for (unsigned column = 0; column < CORE_ROWS; column++)
            turned.at[row][column] = tile.at[column][row];
    memcpy(to, transposes ? &turned : &tile, sizeof tile);
}

/* A register holds a run of one row. A quad of lanes has consecutive runs, and registers alternate between rows 8
 * apart. */
void product_read_left(const struct product *product, struct input from, unsigned depth, struct left_tile *tile)
{
    unsigned run = MAX(32 / product->bits, 1), halves = product->rows / 8;
    for (unsigned index = 0; index < halves * depth / QUAD_LANES; index++) {
        double values[WARP_LANES];
        read_elements(from, index, product->left_type, values);
        unsigned part = index / run, row = part % halves * 8, k = part / halves * QUAD_LANES * run + index % run;
        FOR_EACH_LANE (lane)
            tile->at[row + lane / QUAD_LANES][k + lane % QUAD_LANES * run] = values[lane];
    }
}

void product_read_right(const struct product *product, struct input from, struct right_tile *tile)
{
    unsigned run = MAX(32 / product->bits, 1);
    for (unsigned index = 0; index < product->depth / QUAD_LANES; index++) {
        double values[WARP_LANES];
        read_elements(from, index, product->right_type, values);
        unsigned k = index / run * QUAD_LANES * run + index % run;
        FOR_EACH_LANE (lane)
            tile->at[k + lane % QUAD_LANES * run][lane / QUAD_LANES] = values[lane];
    }
}

/* A lane holds two neighbours in one row, then the two that lie 8 rows down. */
#define SUM_OF(tile, lane, index) \
    (tile)->at[(index) / 2 * 8 + (lane) / QUAD_LANES][(lane) % QUAD_LANES * 2 + (index) % 2]

void product_read_sums(const struct product *product, struct input from, struct sum_tile *tile)
{
    for (unsigned index = 0; index < product->rows / 4; index++) {
        double values[WARP_LANES];
        read_elements(from, index, product->sum_type, values);
        FOR_EACH_LANE (lane)
            SUM_OF(tile, lane, index) = values[lane];
    }
}

unsigned product_write_sums(const struct product *product, const struct sum_tile *tile, struct row *to)
{
    for (unsigned index = 0; index < product->rows / 4; index++) {
        FOR_EACH_LANE (lane) {
            double sum = SUM_OF(tile, lane, index);
            if (product->sum_type == SASS_F64)
                set_pair(&to[2 * index], lane, double_bits(sum));
            else if (product->sum_type == SASS_F32)
                to[index].lane[lane] = single_result(sum);
            else if (product->sum_type == SASS_S32)
                to[index].lane[lane] = (int64_t)(product->saturates ? MIN(MAX(sum, INT32_MIN), INT32_MAX) : sum);
            else if (index % 2)
                to[index / 2].lane[lane] |= narrow(sum, format_of(SASS_F16), SASS_RN) << 16;
            else
                to[index / 2].lane[lane] = narrow(sum, format_of(SASS_F16), SASS_RN);
        }
    }
    return product->rows / 4 * sass_type_bits(product->sum_type) / 32;
}

/*
 * Of every four units in a row two are kept, and two bits of metadata say where each belongs. A unit has 16 bits for
 * floats and 8 for the rest. The selector picks the lanes of each quad that hold the metadata.
 */
void product_expand(const struct product *product, const struct row *metadata, unsigned selector,
                    struct left_tile *tile)
{
    unsigned bits = product->bits, unit_bits = bits >= 16 ? 16 : 8, kept = product->depth / 2;
    unsigned first_lane_in_quad = selector * (kept * bits / unit_bits / 8);
    for (unsigned row = 0; row < TILE_ROWS; row++) {
        double packed[MOST_DEPTH / 2];
        memcpy(packed, tile->at[row], kept * sizeof *packed);
        memset(tile->at[row], 0, product->depth * sizeof *packed);
        for (unsigned k = 0; k < kept; k++) {
            unsigned unit = k * bits / unit_bits, lower = row / 8;
            unsigned holder = unit_bits == 16 ? unit / 8 : unit / 16 * 2 + lower;
            unsigned shift = unit_bits == 16 ? lower * 16 + unit % 8 * 2 : unit % 16 * 2;
            unsigned place =
                metadata->lane[row % 8 * QUAD_LANES + (first_lane_in_quad + holder) % QUAD_LANES] >> shift & 3;
            tile->at[row][((unit / 2 * 4 + place) * unit_bits + k * bits % unit_bits) / bits] = packed[k];
        }
    }
}

/* Unrolled early, these short loops would not be vectorised. */
#define FOR_EACH_COLUMN(column) _Pragma("GCC unroll 1") for (size_t(column) = 0; (column) < TILE_COLUMNS; (column)++)

/* The power of two that a number's exponent field stands for; nothing for a zero. */
INLINE double scale_of(double value, double least)
{
    double scale = as_double(double_bits(value) & double_bits(INFINITY));
    return scale == 0 || scale == INFINITY ? 0 : MAX(scale, least);
}

/* A tensor core never gives -0. */
INLINE double round_to_half(double sum)
{
    return 0 + widen(narrow(sum, format_of(SASS_F16), SASS_RN), format_of(SASS_F16));
}

INLINE double cut_to_single(double sum, unsigned fraction_bits)
{
    double unit = MAX(scale_of(sum, 0), FLT_MIN) * power_of_two(-(int)fraction_bits);
    return (float)(trunc(sum / unit) * unit);
}

/* The hardware aligns a block of products and the sum so far to their largest exponent, cuts each short, and adds
 * exactly. */
static void accumulate_block(const struct product *product, const struct left_tile *left,
                             const struct right_tile *right, unsigned first, unsigned count,
                             struct sum_tile *restrict sums)
{
    double least_left = power_of_two(least_exponent(format_of(product->left_type)));
    double least_right = power_of_two(least_exponent(format_of(product->right_type)));
    double least_sum = power_of_two(least_exponent(format_of(product->sum_type)));
    unsigned kept_bits = product->bits == 8 ? KEPT_BITS_OF_FP8 : KEPT_BITS;
    double right_scales[BLOCK_BITS / 4][TILE_COLUMNS], left_scales[BLOCK_BITS / 4];
    for (unsigned k = 0; k < count; k++)
        FOR_EACH_COLUMN (column)
            right_scales[k][column] = scale_of(right->at[first + k][column], least_right);

    for (unsigned row = 0; row < product->rows; row++) {
        const double *factors = &left->at[row][first];
        double largest[TILE_COLUMNS], lift[TILE_COLUMNS], total[TILE_COLUMNS];
        for (size_t k = 0; k < count; k++)
            left_scales[k] = scale_of(factors[k], least_left);
        FOR_EACH_COLUMN (column)
            largest[column] = scale_of(sums->at[row][column], least_sum);
        for (size_t k = 0; k < count; k++)
            FOR_EACH_COLUMN (column)
                largest[column] = MAX(largest[column], left_scales[k] * right_scales[k][column]);
        FOR_EACH_COLUMN (column) {
            lift[column] = largest[column] == 0 ? 1 : power_of_two(kept_bits) / largest[column];
            total[column] = 0 + trunc(sums->at[row][column] * lift[column]);
        }
        for (size_t k = 0; k < count; k++)
            FOR_EACH_COLUMN (column)
                total[column] += trunc(factors[k] * right->at[first + k][column] * lift[column]);
        if (product->sum_type == SASS_F16)
            FOR_EACH_COLUMN (column)
                sums->at[row][column] = round_to_half(total[column] / lift[column]);
        else
            FOR_EACH_COLUMN (column)
                sums->at[row][column] =
                    cut_to_single(total[column] / lift[column], MIN(kept_bits, SINGLE_FRACTION_BITS));
    }
}

void product_accumulate(const struct product *product, const struct left_tile *left, const struct right_tile *right,
                        struct sum_tile *sums)
{
    if (product->sum_type == SASS_F32 || product->sum_type == SASS_F16) {
        unsigned block = MIN(product->depth, (product->is_sparse ? 2 : 1) * BLOCK_BITS / product->bits);
        for (unsigned first = 0; first < product->depth; first += block)
            accumulate_block(product, left, right, first, block, sums);
        return;
    }

    /* Doubles are a chain of fused steps, which is exact for integers. */
    for (unsigned row = 0; row < product->rows; row++) {
        for (unsigned k = 0; k < product->depth; k++) {
            FOR_EACH_COLUMN (column) {
                double a = left->at[row][k], b = right->at[k][column], *sum = &sums->at[row][column];
                *sum = product->counts_differences ? *sum + (a != b) : fma(a, b, *sum);
            }
        }
    }
}
