/* A tensor map as Hopper's copy unit reads it. PTX's tensormap.replace writes these fields, which is how most are
 * known. The rest are from a recording of NVIDIA's encoder, tests/libcuda/modules/tensor-maps.txt. */
#pragma once

#include <stdint.h>

enum { TENSOR_MAP_AXES = 5, TENSOR_MAP_STRIDE_UNIT = 16 };
enum { TENSOR_MAP_CORNER_BITS = 16 }; /* of an im2col map, which its spatial axes share equally */

enum tensor_map_type {
    TENSOR_MAP_U8,
    TENSOR_MAP_U16,
    TENSOR_MAP_U32,
    TENSOR_MAP_S32,
    TENSOR_MAP_U64,
    TENSOR_MAP_S64,
    TENSOR_MAP_F16,
    TENSOR_MAP_F32,
    TENSOR_MAP_F32_FTZ,
    TENSOR_MAP_F64,
    TENSOR_MAP_BF16,
};

struct tensor_map {
    uint64_t address;
    uint32_t is_im2col : 1, : 3;
    uint32_t last_axis : 3;
    uint32_t type : 4;       /* enum tensor_map_type */
    uint32_t interleave : 2; /* none, 16 or 32 bytes */
    uint32_t swizzle : 2;    /* none, 32, 64 or 128 bytes */
    uint32_t fills_with_nan : 1, rounds_to_tf32 : 1;
    uint32_t l2_promotion : 2, : 13;       /* none, 64, 128 or 256 bytes */
    uint32_t strides[TENSOR_MAP_AXES - 1]; /* of axes 1 and up, in units */
    uint32_t stride_tops;                  /* four more bits of each */
    uint32_t last_index[TENSOR_MAP_AXES];
    uint8_t steps[3]; /* three bits for each axis: the distance between copied elements, less one */
    uint8_t last_in_box[TENSOR_MAP_AXES];
    uint32_t last_pixel; /* of an im2col map, which has its corners in place of all but the first of last_in_box */
    uint32_t box_bytes, unused;
    uint32_t swizzle_period_bytes;
    uint32_t others[13];
};

_Static_assert(sizeof(struct tensor_map) == 128, "the size of CUtensorMap");
