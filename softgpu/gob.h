/* Where a byte of a block-linear image lies. The hardware also shuffles each GOB's sectors, which no CUDA program can
 * see. Here the formats of a GOB differ in the order of their rows, so that a wrong one shows. */
#pragma once

#include "kmd-interface/abi/texture.h"

static inline uint64_t gob_offset(struct tiling tiling, uint32_t x, uint32_t y, uint32_t z)
{
    uint32_t gob_y = y / GOB_ROWS, height = 1u << tiling.height_shift, depth = 1u << tiling.depth_shift;
    uint64_t block =
        (z / depth * tiling_blocks_down(tiling) + gob_y / height) * tiling_blocks_across(tiling) + x / GOB_ROW_BYTES;
    return block * tiling_block_bytes(tiling) + (z % depth * height + gob_y % height) * GOB_BYTES +
           (y % GOB_ROWS ^ tiling.gob_format) * GOB_ROW_BYTES + x % GOB_ROW_BYTES;
}
