/* Makes the tensor maps that bulk copies follow. The checks and the bytes are those of NVIDIA's encoder.
 *
 * Each function gives NULL, or the rule that its arguments break, and then leaves the map as it was. A map is untyped,
 * because a program's own need not be aligned. */
#pragma once

#include "kmd-interface/abi/tensor_map.h"
#include "target/target.h"
#include "util/macros.h"

struct kmd_tensor_element {
    enum tensor_map_type type;
    unsigned bytes;
    bool is_float, is_tf32;
};

struct kmd_tensor {
    const struct kmd_tensor_element *element; /* NULL for an unknown type */
    unsigned rank;
    uint64_t address;
    const uint64_t *sizes, *strides;
    const uint32_t *steps;
    unsigned interleave, swizzle, l2_promotion, fills_with_nan; /* as in struct tensor_map */
};

/* What one copy of an im2col map moves, and the corners that it stays within. */
struct kmd_tensor_column {
    const int *lower, *upper;
    uint32_t channels, pixels;
};

MUST_CHECK const char *kmd_tensor_map_tiled(const struct target *target, const struct kmd_tensor *tensor,
                                            const uint32_t *box, void *result);
MUST_CHECK const char *kmd_tensor_map_im2col(const struct target *target, const struct kmd_tensor *tensor,
                                             const struct kmd_tensor_column *column, void *result);
MUST_CHECK const char *kmd_tensor_map_move(const struct target *target, uint64_t address, void *result);
