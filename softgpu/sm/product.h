/* The arithmetic of the tensor cores, on tiles of up to 16 rows and of 8 columns. */
#pragma once

#include "softgpu/sm/instructions.h"

enum { TILE_ROWS = 16, TILE_COLUMNS = 8, MOST_DEPTH = 256, QUAD_LANES = 4, CORE_ROWS = 8 };

/* A double holds an element of any type exactly. */
struct left_tile {
    double at[TILE_ROWS][MOST_DEPTH];
};

struct right_tile {
    double at[MOST_DEPTH][TILE_COLUMNS];
};

struct sum_tile {
    double at[TILE_ROWS][TILE_COLUMNS];
};

/* One step's product. Single bits have the type SASS_TYPE_DEFAULT. */
struct product {
    enum sass_type left_type, right_type, sum_type;
    unsigned rows, depth;
    unsigned bits; /* that an element of either factor takes up */
    bool is_sparse, saturates, counts_differences;
};

struct product product_of(const struct step *step, bool of_bits);

/* Eight rows of 16 bytes. A register holds one in this order. */
struct core {
    uint16_t at[CORE_ROWS][CORE_ROWS];
};

_Static_assert(sizeof(struct core) == sizeof(struct row), "a register holds a core matrix");

void product_copy_core(void *to, const void *from, bool transposes);

/* These read and write the fragments that PTX defines. A left one that is sparse has half the depth. */
void product_read_left(const struct product *product, struct input from, unsigned depth, struct left_tile *tile);
void product_read_right(const struct product *product, struct input from, struct right_tile *tile);
void product_read_sums(const struct product *product, struct input from, struct sum_tile *tile);
unsigned product_write_sums(const struct product *product, const struct sum_tile *tile,
                            struct row *to); /* gives the registers */

/* Spreads a sparse tile to its full depth. */
void product_expand(const struct product *product, const struct row *metadata, unsigned selector,
                    struct left_tile *tile);

void product_accumulate(const struct product *product, const struct left_tile *left, const struct right_tile *right,
                        struct sum_tile *sums);
