#include "kmd-interface/tensor_map.h"

#include <string.h>

enum {
    ADDRESS_BITS = 57,
    SIZE_BITS = 32,
    STRIDE_BITS = 40,
    STRIDE_TOP_BITS = 4,
    STEP_BITS = 3,
    MAX_BOX_EDGE = 256,
    MAX_PIXELS = 1024,
    MIN_SPATIAL_RANK = 3, /* channels, at least one spatial axis, and the batch */
    CHUNK_BYTES = 16,     /* what a swizzle moves */
    SWIZZLE_ROWS = 8,
    INTERLEAVE_32_BYTES = 2, /* these three are the highest values of their fields */
    SWIZZLE_128_BYTES = 3,
    PROMOTE_256_BYTES = 3,
};

#define REQUIRE(condition, rule) \
    do {                         \
        if (!(condition))        \
            return rule;         \
    } while (0)

static unsigned alignment_for(unsigned interleave)
{
    return interleave == INTERLEAVE_32_BYTES ? 2 * TENSOR_MAP_STRIDE_UNIT : TENSOR_MAP_STRIDE_UNIT;
}

static const char *set_address(struct tensor_map *map, uint64_t address)
{
    map->address = address;
    REQUIRE(address % alignment_for(map->interleave) == 0 && !(address >> ADDRESS_BITS),
            "the address must be a multiple of 16, or of 32 if that is the interleave, and below 2^57");
    return NULL;
}

static const char *set_format(struct tensor_map *map, const struct kmd_tensor *tensor, unsigned row_elements)
{
    REQUIRE(tensor->element && tensor->swizzle <= SWIZZLE_128_BYTES && tensor->interleave <= INTERLEAVE_32_BYTES &&
                tensor->l2_promotion <= PROMOTE_256_BYTES,
            "the type, interleave, swizzle and L2 promotion must be ones that this GPU has");
    REQUIRE(tensor->fills_with_nan <= tensor->element->is_float, "only floating-point types can be filled with NaN");
    REQUIRE(tensor->rank >= (tensor->interleave || map->is_im2col ? MIN_SPATIAL_RANK : 1) &&
                tensor->rank <= TENSOR_MAP_AXES,
            "the rank must be 1 to 5, and at least 3 with an interleave or im2col");

    uint64_t row_bytes = (uint64_t)row_elements * tensor->element->bytes;
    unsigned swizzle_bytes = CHUNK_BYTES << tensor->swizzle;
    REQUIRE(row_bytes && row_bytes % CHUNK_BYTES == 0 && row_elements <= MAX_BOX_EDGE,
            "a row of the box must be a multiple of 16 bytes, and at most 256 elements");
    REQUIRE(tensor->interleave || !tensor->swizzle || row_bytes <= swizzle_bytes,
            "a row of the box must be no wider than the swizzle");

    map->last_axis = tensor->rank - 1;
    map->type = tensor->element->type;
    map->rounds_to_tf32 = tensor->element->is_tf32;
    map->interleave = tensor->interleave;
    map->swizzle = tensor->swizzle;
    map->swizzle_period_bytes = tensor->swizzle ? swizzle_bytes * SWIZZLE_ROWS : CHUNK_BYTES;
    map->l2_promotion = tensor->l2_promotion;
    map->fills_with_nan = tensor->fills_with_nan;
    map->last_in_box[0] = row_elements - 1;
    return NULL;
}

static const char *set_axes(struct tensor_map *map, const struct kmd_tensor *tensor)
{
    REQUIRE(tensor->sizes && tensor->steps && (tensor->rank == 1 || tensor->strides),
            "the sizes and strides must be given");
    uint32_t steps = 0;
    for (unsigned axis = 0; axis < tensor->rank; axis++) {
        REQUIRE(!((tensor->sizes[axis] - 1) >> SIZE_BITS), "each size must be 1 to 2^32");
        REQUIRE(!((tensor->steps[axis] - 1) >> STEP_BITS), "each element stride must be 1 to 8");
        map->last_index[axis] = tensor->sizes[axis] - 1;
        steps |= (tensor->steps[axis] - 1) << axis * STEP_BITS;
    }
    memcpy(map->steps, &steps, sizeof map->steps);
    for (unsigned i = 0; i < tensor->rank - 1; i++) {
        uint64_t units = tensor->strides[i] / TENSOR_MAP_STRIDE_UNIT;
        REQUIRE(tensor->strides[i] % alignment_for(tensor->interleave) == 0 && !(tensor->strides[i] >> STRIDE_BITS),
                "each stride must be a multiple of 16, or of 32 if that is the interleave, and below 2^40");
        map->strides[i] = units;
        map->stride_tops |= units >> SIZE_BITS << i * STRIDE_TOP_BITS;
    }
    return NULL;
}

static const char *begin_map(struct tensor_map *map, const struct kmd_tensor *tensor, unsigned row_elements)
{
    return set_format(map, tensor, row_elements) ?: set_address(map, tensor->address) ?: set_axes(map, tensor);
}

static const char *finish_map(const struct target *target, void *result, struct tensor_map *map, uint64_t box_bytes)
{
    const struct target_limits *limits = &target->limits;
    REQUIRE(box_bytes <= limits->shared_configs_kib[limits->shared_config_count - 1] * KIB,
            "the box must fit in an SM's shared memory");
    map->box_bytes = box_bytes;
    memcpy(result, map, sizeof *map);
    return NULL;
}

const char *kmd_tensor_map_tiled(const struct target *target, const struct kmd_tensor *tensor, const uint32_t *box,
                                 void *result)
{
    struct tensor_map map = {0};
    const char *broken_rule = begin_map(&map, tensor, box[0]);
    if (broken_rule)
        return broken_rule;
    uint64_t box_bytes = tensor->element->bytes;
    for (unsigned axis = 0; axis < tensor->rank; axis++) {
        REQUIRE(box[axis] - 1 < MAX_BOX_EDGE, "each edge of the box must be 1 to 256");
        map.last_in_box[axis] = box[axis] - 1;
        box_bytes *= box[axis] / tensor->steps[axis];
    }
    return finish_map(target, result, &map, box_bytes);
}

const char *kmd_tensor_map_im2col(const struct target *target, const struct kmd_tensor *tensor,
                                  const struct kmd_tensor_column *column, void *result)
{
    const int *lower = column->lower, *upper = column->upper;
    struct tensor_map map = {.is_im2col = true, .last_pixel = column->pixels - 1};
    const char *broken_rule = begin_map(&map, tensor, column->channels);
    if (broken_rule)
        return broken_rule;
    REQUIRE(column->pixels - 1 < MAX_PIXELS, "a column must have 1 to 1024 pixels");

    unsigned spatial_axes = tensor->rank - 2, bits = TENSOR_MAP_CORNER_BITS / spatial_axes, mask = (1U << bits) - 1;
    int limit = 1 << (bits - 1);
    uint16_t corners[2] = {0};
    for (unsigned i = 0; i < spatial_axes; i++) {
        REQUIRE(MIN(lower[i], upper[i]) >= -limit && MAX(lower[i], upper[i]) < limit,
                "a corner's offsets must fit in 16, 8 or 5 signed bits, for rank 3, 4 or 5");
        int64_t size = (int32_t)tensor->sizes[tensor->interleave ? i : i + 1];
        REQUIRE(size + upper[i] > lower[i], "the corners must enclose at least one pixel");
        corners[0] |= (lower[i] & mask) << i * bits;
        corners[1] |= (upper[i] & mask) << i * bits;
    }
    memcpy(&map.last_in_box[1], corners, sizeof corners);
    return finish_map(target, result, &map, (uint64_t)column->channels * column->pixels * tensor->element->bytes);
}

const char *kmd_tensor_map_move(const struct target *target, uint64_t address, void *result)
{
    struct tensor_map map;
    memcpy(&map, result, sizeof map);
    return set_address(&map, address) ?: finish_map(target, result, &map, map.box_bytes);
}
