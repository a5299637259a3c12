/* Where a byte of a block-linear image lies. Within a GOB, the order is that of Hopper, which the driver's copy kernel
 * relies on. The other formats of a GOB differ here in the order of their rows, so that a wrong one shows. */
#pragma once

#include "kmd-interface/abi/texture.h"

/* A GOB is made of pieces of 16 bytes: four down, two across, two down and two across. */
static inline uint32_t offset_in_gob(uint32_t x, uint32_t y)
{
    enum { DOWN = 4, ACROSS = 2, QUARTER_BYTES = DOWN * ACROSS * GOB_PIECE_BYTES };
    uint32_t piece = x / GOB_PIECE_BYTES, quarter = piece / ACROSS * (GOB_ROWS / DOWN) + y / DOWN;
    return quarter * QUARTER_BYTES + (piece % ACROSS * DOWN + y % DOWN) * GOB_PIECE_BYTES + x % GOB_PIECE_BYTES;
}

static inline uint64_t gob_offset(struct tiling tiling, uint32_t x, uint32_t y, uint32_t z)
{
    uint32_t gob_y = y / GOB_ROWS, height = 1u << tiling.height_shift, depth = 1u << tiling.depth_shift;
    uint64_t block =
        (z / depth * tiling_blocks_down(tiling) + gob_y / height) * tiling_blocks_across(tiling) + x / GOB_ROW_BYTES;
    return block * tiling_block_bytes(tiling) + (z % depth * height + gob_y % height) * GOB_BYTES +
           offset_in_gob(x % GOB_ROW_BYTES, y % GOB_ROWS ^ tiling.gob_format);
}
