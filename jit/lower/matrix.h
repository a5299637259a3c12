/* What mma, wmma and wgmma share. */
#pragma once

#include "jit/lower/lowering.h"

enum { TILE_ROWS = 8, LANES_IN_ROW = 4 };

/* d = a * b + c on one warp. */
struct product {
    struct ptx_shape shape;
    enum ptx_type d, a, b, c;
    struct sass_modifiers modifiers; /* SAT, SPARSE, the rounding and the logic */
    datum metadata, selector;        /* of a sparse product */
};

#define FP8_TYPES (TYPE_SET(E4M3) | TYPE_SET(E5M2))
#define NIBBLE_TYPES (TYPE_SET(U4) | TYPE_SET(S4))
#define FACTOR_TYPES                                                                                                   \
    (TYPE_SET(F16) | TYPE_SET(BF16) | TYPE_SET(TF32) | TYPE_SET(F64) | BYTE_INTEGER_TYPES | NIBBLE_TYPES | FP8_TYPES | \
     TYPE_SET(B1))
#define ACCUMULATOR_TYPES (TYPE_SET(F16) | TYPE_SET(S32) | FLOAT_TYPES)

/* The words that each lane holds of a matrix. */
static inline unsigned fragment_words(unsigned rows, unsigned columns, enum ptx_type type)
{
    return rows * columns * type_bits(type) / (PTX_WARP_SIZE * WORD_BITS);
}

static inline enum ptx_type fragment_register_type(enum ptx_type type)
{
    return type == TYPE_F64 ? TYPE_B64 : TYPE_B32;
}

void need_whole_warp(struct lowering *self);
/* Takes the types of a and b, which must suit each other and that of d, and the modifiers that go with them. */
void take_factors(struct lowering *self, struct product *product);
datum read_fragment(struct lowering *self, unsigned index, enum ptx_type type, unsigned words);
void write_fragment(struct lowering *self, enum ptx_type type, datum words);
datum emit_product(struct lowering *self, const struct product *product, datum a, datum b, datum c);
datum emit_matrix_load(struct lowering *self, struct address rows, unsigned count, bool transposes);
datum single_of_half(struct lowering *self, datum word, bool is_upper);
datum as_halves(struct lowering *self, datum singles);

/* mma_by_shuffles.c */
datum emit_nibble_load(struct lowering *self, struct address rows, unsigned count);
void lower_quarter_products(struct lowering *self, const struct product *product);
datum emit_as_dense(struct lowering *self, const struct product *product, datum a, datum b, datum c);
