/*
 * The arithmetic of the tensor cores, a column of 16 sums at a time.
 *
 * For floats, the hardware aligns a block of products and the sum so far to their largest exponent, cuts each short,
 * and adds exactly. add_column says so in doubles, which hold any product. add_usual_columns is a shortcut in singles
 * and integers, for the numbers that are neither huge nor tiny.
 */
#include "softgpu/sm/product.h"

#include "softgpu/sm/floats.h"

#include <float.h>

enum {
    BLOCK_BITS = 256, /* of a row of A, summed in one go */
    KEPT_BITS = 25,   /* of each term, below the largest exponent in the block */
    KEPT_BITS_OF_FP8 = 13,
};

/* Unrolled early, these short loops would not be vectorised. */
#define FOR_EACH_ROW(row) _Pragma("GCC unroll 1") for (size_t(row) = 0; (row) < TILE_ROWS; (row)++)

/* Some planes of both factors, and a column of the sums. */
struct block_of_terms {
    const struct plane *left, *left_exponents;
    const struct row *right, *right_exponents;
    unsigned planes, kept_bits;
    int least_sum; /* the exponent of its type's least normal number */
};

INLINE uint32_t *column_of(struct plane sides[2], unsigned column)
{
    return sides[column % 2].at[column / 2];
}

/* ---- Any floats ---- */

/* The power of two that a number's exponent field stands for; nothing for a zero. */
INLINE double scale_of(double value, double least)
{
    double scale = as_double(double_bits(value) & double_bits(INFINITY));
    return scale == 0 || scale == INFINITY ? 0 : MAX(scale, least);
}

INLINE double least_normal(enum sass_type type)
{
    return power_of_two(least_exponent(format_of(type)));
}

/* An F16 sum is rounded to the nearest, and an F32 one cut short. A tensor core never gives -0. */
static void finish_column(const struct product *product, unsigned kept_bits, const double *totals,
                          uint32_t *restrict sums)
{
    if (product->sum_type == SASS_F16) {
        FOR_EACH_ROW (row)
            sums[row] =
                single_result(0 + widen(narrow(totals[row], format_of(SASS_F16), SASS_RN), format_of(SASS_F16)));
        return;
    }
    FOR_EACH_ROW (row) {
        double unit = MAX(scale_of(totals[row], 0), FLT_MIN) * power_of_two(-(int)MIN(kept_bits, SINGLE_FRACTION_BITS));
        sums[row] = single_result(trunc(totals[row] / unit) * unit);
    }
}

static void add_column(const struct product *product, const struct block_of_terms *block, unsigned column,
                       uint32_t *restrict sums)
{
    double least_left = least_normal(product->left_type), least_right = least_normal(product->right_type);
    double least_sum = least_normal(product->sum_type), largest[TILE_ROWS], lift[TILE_ROWS], totals[TILE_ROWS];
    FOR_EACH_ROW (row)
        largest[row] = scale_of(as_float(sums[row]), least_sum);
    for (unsigned k = 0; k < block->planes * QUAD_LANES; k++) {
        const uint32_t *left = block->left[k / QUAD_LANES].at[k % QUAD_LANES];
        double right =
            scale_of(as_float(block->right[k / QUAD_LANES].lane[column * QUAD_LANES + k % QUAD_LANES]), least_right);
        FOR_EACH_ROW (row)
            largest[row] = MAX(largest[row], scale_of(as_float(left[row]), least_left) * right);
    }
    FOR_EACH_ROW (row) {
        lift[row] = largest[row] == 0 ? 1 : power_of_two(block->kept_bits) / largest[row];
        totals[row] = 0 + trunc(as_float(sums[row]) * lift[row]);
    }
    for (unsigned k = 0; k < block->planes * QUAD_LANES; k++) {
        const uint32_t *left = block->left[k / QUAD_LANES].at[k % QUAD_LANES];
        double right = as_float(block->right[k / QUAD_LANES].lane[column * QUAD_LANES + k % QUAD_LANES]);
        FOR_EACH_ROW (row)
            totals[row] += trunc(as_float(left[row]) * right * lift[row]);
    }
    FOR_EACH_ROW (row)
        totals[row] /= lift[row];
    finish_column(product, block->kept_bits, totals, sums);
}

/* ---- The usual floats ---- */

/* The exponents of a zero and of what is not finite show through a sum with any other. Between the next two, a single
 * holds every product that can matter, and the result. */
enum { OF_ZERO = -1000, OF_NO_NUMBER = 4000, LEAST_USUAL = -95, MOST_USUAL = 100 };

INLINE int_vector exponents_of(word_vector singles, int least)
{
    int_vector magnitudes = (int_vector)(singles & ~SIGN_BIT);
    int_vector exponents = larger_of((magnitudes >> SINGLE_FRACTION_BITS) - SINGLE_BIAS, (int_vector)same_words(least));
    return exponents + ((magnitudes >= (int)SINGLE_EXPONENT) & OF_NO_NUMBER) + ((magnitudes == 0) & OF_ZERO);
}

/* Gives the largest in each lane. */
INLINE int_vector find_exponents(const void *singles, unsigned vectors, enum sass_type type, void *exponents)
{
    int least = least_exponent(format_of(type));
    int_vector largest = (int_vector)same_words(OF_ZERO);
    for (unsigned index = 0; index < vectors; index++) {
        ((int_vector *)exponents)[index] = exponents_of(((const word_vector *)singles)[index], least);
        largest = larger_of(largest, ((int_vector *)exponents)[index]);
    }
    return largest;
}

/* A single next to high + low, on the side of zero. Neither may be near 2^31 unless the other is below 2^26. */
INLINE float_vector sum_towards_zero(int_vector products, int_vector sum, int_vector *is_inexact)
{
    enum { LOW_BITS = 10, LOW = (1 << LOW_BITS) - 1 };
    int_vector upper = (products >> LOW_BITS) + (sum >> LOW_BITS), lower = (products & LOW) + (sum & LOW);
    float_vector high = __builtin_convertvector(upper, float_vector) * (1 << LOW_BITS);
    float_vector low = __builtin_convertvector(lower, float_vector), near = high + low, error = low - (near - high);
    *is_inexact = error != 0;
    return (float_vector)((int_vector)near + (*is_inexact & ((int_vector)error ^ (int_vector)near) >> 31));
}

/* So many columns go through each stage together, since one alone would wait for its own results. */
enum { GROUP_COLUMNS = VECTOR_BYTES == 64 ? 8 : 4 };

INLINE bool find_lifts(const struct block_of_terms *block, struct sum_tile *sums, unsigned first, unsigned count,
                       unsigned part, float_vector *lifts)
{
    int_vector largest[GROUP_COLUMNS], unusual = {0};
    FOR_EACH_UNROLLED (index, count)
        largest[index] = exponents_of(((word_vector *)column_of(sums->sides, first + index))[part], block->least_sum);
    for (unsigned plane = 0; plane < block->planes; plane++) {
        const int32_t *right = (const int32_t *)&block->right_exponents[plane].lane[first * QUAD_LANES];
        FOR_EACH_UNROLLED (quarter, QUAD_LANES) {
            int_vector left = ((const int_vector *)block->left_exponents[plane].at[quarter])[part];
            FOR_EACH_UNROLLED (index, count)
                largest[index] = larger_of(largest[index], left + right[index * QUAD_LANES + quarter]);
        }
    }
    FOR_EACH_UNROLLED (index, count) {
        int_vector bounded = larger_of(largest[index], (int_vector)same_words(LEAST_USUAL));
        unusual |= (MOST_USUAL - bounded) | ((largest[index] - bounded) & (OF_ZERO / 2 - largest[index]));
        lifts[index] =
            (float_vector)((word_vector)(SINGLE_BIAS + (int)block->kept_bits - bounded) << SINGLE_FRACTION_BITS);
    }
    return is_zero((word_vector)unusual & SIGN_BIT);
}

INLINE void add_lifted(const struct product *product, const struct block_of_terms *block, struct sum_tile *sums,
                       unsigned first, unsigned count, unsigned part, const float_vector *lifts)
{
    int_vector products[GROUP_COLUMNS] = {0};
    for (unsigned plane = 0; plane < block->planes; plane++) {
        const uint32_t *right = &block->right[plane].lane[first * QUAD_LANES];
        FOR_EACH_UNROLLED (quarter, QUAD_LANES) {
            float_vector left = ((const float_vector *)block->left[plane].at[quarter])[part];
            FOR_EACH_UNROLLED (index, count)
                products[index] += __builtin_convertvector(
                    left * as_float(right[index * QUAD_LANES + quarter]) * lifts[index], int_vector);
        }
    }

    /* An F16 sum is rounded once more, so its last bit says whether anything was cut. */
    uint32_t sticky = product->sum_type == SASS_F16;
    uint32_t kept =
        sticky ? UINT32_MAX : UINT32_MAX << (SINGLE_FRACTION_BITS - MIN(block->kept_bits, SINGLE_FRACTION_BITS));
    FOR_EACH_UNROLLED (index, count) {
        word_vector *sum = (word_vector *)column_of(sums->sides, first + index) + part;
        int_vector is_inexact, before = __builtin_convertvector((float_vector)*sum * lifts[index], int_vector);
        float_vector total = sum_towards_zero(products[index], before, &is_inexact);
        float_vector drop = (float_vector)(2 * float_bits(1) - (word_vector)lifts[index]); /* its reciprocal */
        *sum = ((word_vector)(total * drop) & kept) | ((word_vector)is_inexact & sticky);
    }
}

/* Gives false, and changes nothing, if a number is not usual. `count` is a constant. */
INLINE bool add_usual_columns(const struct product *product, const struct block_of_terms *block, struct sum_tile *sums,
                              unsigned first, unsigned count)
{
    float_vector lifts[COLUMN_PARTS][GROUP_COLUMNS];
    for (unsigned part = 0; part < COLUMN_PARTS; part++)
        if (!find_lifts(block, sums, first, count, part, lifts[part]))
            return false;
    for (unsigned part = 0; part < COLUMN_PARTS; part++)
        add_lifted(product, block, sums, first, count, part, lifts[part]);
    return true;
}

static void round_to_halves(struct sum_tile *sums)
{
    for (struct row *row = (struct row *)sums->sides; row < (struct row *)sums->high_sides; row++) {
        narrow_singles(SASS_F16, row);
        widen_to_singles(SASS_F16, row);
        FOR_EACH_LANE (lane)
            row->lane[lane] = float_bits(0 + as_float(row->lane[lane]));
    }
}

INLINE bool are_all_zero(const void *sums, unsigned columns)
{
    word_vector any = {0};
    FOR_EACH_UNROLLED (part, columns * COLUMN_PARTS)
        any |= ((const word_vector *)sums)[part];
    return is_zero(any);
}

/* Beyond 16 terms of 27 bits, an integer could overflow. */
static bool may_be_usual(const struct product *product)
{
    return product->depth * product->bits <= BLOCK_BITS;
}

static void add_usual_block(const struct product *product, struct left_tile *left, struct block_of_terms *block,
                            struct sum_tile *sums)
{
    struct row right_exponents[COUNT_OF(left->exponents)];
    if (!left->has_exponents) {
        int_vector of_left = find_exponents(left->planes, block->planes * QUAD_LANES * COLUMN_PARTS, product->left_type,
                                            left->exponents);
        left->is_finite = is_zero((word_vector)(of_left > OF_NO_NUMBER));
        left->is_zero = is_zero((word_vector)(of_left > OF_ZERO / 2));
        left->has_exponents = true;
    }
    int_vector of_right = find_exponents(block->right, block->planes * ROW_PARTS, product->right_type, right_exponents);

    /* A matrix with few rows is padded with whole tiles of zeros. */
    if (left->is_zero && is_zero((word_vector)(of_right > OF_NO_NUMBER)) && are_all_zero(sums->sides, TILE_COLUMNS))
        return;
    block->left_exponents = left->exponents;
    block->right_exponents = right_exponents;

    /* A product with a vector fills the other columns with zeros. */
    uint32_t nonzero = left->is_finite ? 0 : ALL_LANES;
    for (unsigned plane = 0; plane < block->planes; plane++)
        nonzero |= LANES_WHERE(lane, block->right[plane].lane[lane] << 1);
    block->least_sum = least_exponent(format_of(product->sum_type));
    for (unsigned first = 0; first < TILE_COLUMNS; first += GROUP_COLUMNS) {
        enum { FEW_COLUMNS = GROUP_COLUMNS / 4 };
        uint32_t of_group = nonzero >> first * QUAD_LANES & ALL_LANES >> (WARP_LANES - GROUP_COLUMNS * QUAD_LANES);
        if (of_group >> FEW_COLUMNS * QUAD_LANES && add_usual_columns(product, block, sums, first, GROUP_COLUMNS))
            continue;
        for (unsigned column = first; column < first + GROUP_COLUMNS; column++, of_group >>= QUAD_LANES) {
            uint32_t *to = column_of(sums->sides, column);
            if ((of_group % (1 << QUAD_LANES) || !are_all_zero(to, 1)) &&
                !add_usual_columns(product, block, sums, column, 1))
                add_column(product, block, column, to);
        }
    }
    if (product->sum_type == SASS_F16)
        round_to_halves(sums);
}

/* ---- Integers and doubles ---- */

/* A single holds the sum of the products exactly. */
static void add_integers(const struct product *product, const struct left_tile *left, const struct right_tile *right,
                         struct sum_tile *sums)
{
    FOR_EACH_UNROLLED (part, COLUMN_PARTS) {
        float_vector totals[TILE_COLUMNS] = {0};
        for (unsigned k = 0; k < product->depth; k++) {
            float_vector a = ((const float_vector *)left->planes[k / QUAD_LANES].at[k % QUAD_LANES])[part];
            FOR_EACH_UNROLLED (column, TILE_COLUMNS) {
                float b = as_float(right->planes[k / QUAD_LANES].lane[column * QUAD_LANES + k % QUAD_LANES]);
                totals[column] += product->counts_differences ? (a - b) * (a - b) : a * b;
            }
        }
        FOR_EACH_UNROLLED (column, TILE_COLUMNS) {
            word_vector *sum = (word_vector *)column_of(sums->sides, column) + part;
            word_vector addend = (word_vector) __builtin_convertvector(totals[column], int_vector),
                        after = *sum + addend;
            word_vector overflows =
                (word_vector)((int_vector)((after ^ *sum) & (after ^ addend)) >> 31) & -(uint32_t)product->saturates;
            *sum = (after & ~overflows) | ((INT32_MAX + (addend >> 31)) & overflows);
        }
    }
}

INLINE double double_of(uint32_t low, uint32_t high)
{
    return as_double((uint64_t)high << 32 | low);
}

/* Which of several NaNs a fused step passes on would depend on the host's code. This is DFMA's choice. */
static double fuse_with_nan(double a, double b, double sum)
{
    double first = isnan(b) ? b : isnan(sum) ? sum : a;
    return isnan(first) ? as_double(double_bits(first) | double_bits(NAN)) : fma(a, b, sum);
}

/* Gives whether some total is a NaN. */
INLINE bool fuse_doubles(const struct product *product, const struct left_tile *left, const struct right_tile *right,
                         struct sum_tile *sums, double fuse(double, double, double),
                         double totals[restrict TILE_COLUMNS][TILE_ROWS])
{
    for (unsigned column = 0; column < TILE_COLUMNS; column++)
        FOR_EACH_ROW (row)
            totals[column][row] =
                double_of(column_of(sums->sides, column)[row], column_of(sums->high_sides, column)[row]);
    for (unsigned k = 0; k < product->depth; k++) {
        unsigned low = k / QUAD_LANES * 2, quarter = k % QUAD_LANES;
        double a[TILE_ROWS];
        FOR_EACH_ROW (row)
            a[row] = double_of(left->planes[low].at[quarter][row], left->planes[low + 1].at[quarter][row]);
        FOR_EACH_UNROLLED (column, TILE_COLUMNS) {
            double b = as_double(pair_at(&right->planes[low], column * QUAD_LANES + quarter));
            FOR_EACH_ROW (row)
                totals[column][row] = fuse(a[row], b, totals[column][row]);
        }
    }
    uint64_t nans = 0;
    for (unsigned column = 0; column < TILE_COLUMNS; column++)
        FOR_EACH_ROW (row)
            nans += isnan(totals[column][row]) ? 1 : 0;
    return nans;
}

/* A chain of fused steps. */
static void add_doubles(const struct product *product, const struct left_tile *left, const struct right_tile *right,
                        struct sum_tile *sums)
{
    double totals[TILE_COLUMNS][TILE_ROWS];
    if (fuse_doubles(product, left, right, sums, fma, totals))
        fuse_doubles(product, left, right, sums, fuse_with_nan, totals);
    for (unsigned column = 0; column < TILE_COLUMNS; column++) {
        FOR_EACH_ROW (row) {
            column_of(sums->sides, column)[row] = double_bits(totals[column][row]);
            column_of(sums->high_sides, column)[row] = double_bits(totals[column][row]) >> 32;
        }
    }
}

void product_accumulate(const struct product *product, struct left_tile *left, const struct right_tile *right,
                        struct sum_tile *sums)
{
    if (product->sum_type == SASS_S32) {
        add_integers(product, left, right, sums);
        return;
    }
    if (product->sum_type == SASS_F64) {
        add_doubles(product, left, right, sums);
        return;
    }
    unsigned depth = MIN(product->depth, (product->is_sparse ? 2 : 1) * BLOCK_BITS / product->bits);
    for (unsigned first = 0; first < product->depth / QUAD_LANES; first += depth / QUAD_LANES) {
        struct block_of_terms block = {&left->planes[first],  NULL,
                                       &right->planes[first], NULL,
                                       depth / QUAD_LANES,    product->bits == 8 ? KEPT_BITS_OF_FP8 : KEPT_BITS};
        if (may_be_usual(product))
            add_usual_block(product, left, &block, sums);
        else
            for (unsigned column = 0; column < TILE_COLUMNS; column++)
                add_column(product, &block, column, column_of(sums->sides, column));
    }
}
