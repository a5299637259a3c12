/* The cuTensorMap* calls. Their checks and their bytes are those of NVIDIA's encoder. */
#include "kmd-interface/abi/tensor_map.h"
#include "libcuda/api.h"
#include "libcuda/context.h"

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
};

static const struct {
    enum tensor_map_type type;
    unsigned bytes;
    bool is_float, is_tf32;
} element_types[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = {TENSOR_MAP_U8, 1},
    [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {TENSOR_MAP_U16, 2},
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {TENSOR_MAP_U32, 4},
    [CU_TENSOR_MAP_DATA_TYPE_INT32] = {TENSOR_MAP_S32, 4},
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {TENSOR_MAP_U64, 8},
    [CU_TENSOR_MAP_DATA_TYPE_INT64] = {TENSOR_MAP_S64, 8},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {TENSOR_MAP_F16, 2, true},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {TENSOR_MAP_F32, 4, true},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {TENSOR_MAP_F64, 8, true},
    [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {TENSOR_MAP_BF16, 2, true},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = {TENSOR_MAP_F32_FTZ, 4, true},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = {TENSOR_MAP_F32, 4, true, true},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = {TENSOR_MAP_F32_FTZ, 4, true, true},
};

/* The arguments that both kinds of map have. */
struct tensor {
    CUtensorMapDataType type;
    unsigned rank;
    uint64_t address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *steps;
    unsigned row_elements; /* of the box */
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion l2_promotion;
    CUtensorMapFloatOOBfill fill;
};

static CUresult require(bool holds, const char *rule)
{
    return holds ? CUDA_SUCCESS : fail(CUDA_ERROR_INVALID_VALUE, "in a tensor map, %s", rule);
}

static unsigned alignment_for(CUtensorMapInterleave interleave)
{
    return interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 2 * TENSOR_MAP_STRIDE_UNIT : TENSOR_MAP_STRIDE_UNIT;
}

static CUresult set_address(struct tensor_map *map, uint64_t address)
{
    map->address = address;
    return require(address % alignment_for(map->interleave) == 0 && !(address >> ADDRESS_BITS),
                   "the address must be a multiple of 16, or of 32 if that is the interleave, and below 2^57");
}

static CUresult set_format(struct tensor_map *map, const struct tensor *tensor)
{
    TRY(require((unsigned)tensor->type < COUNT_OF(element_types) && tensor->swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
                    tensor->interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                    tensor->l2_promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                "the type, interleave, swizzle and L2 promotion must be ones that this GPU has"));
    TRY(require(tensor->fill <= element_types[tensor->type].is_float,
                "only floating-point types can be filled with NaN"));
    TRY(require(tensor->rank >= (tensor->interleave || map->is_im2col ? MIN_SPATIAL_RANK : 1) &&
                    tensor->rank <= TENSOR_MAP_AXES,
                "the rank must be 1 to 5, and at least 3 with an interleave or im2col"));

    uint64_t row_bytes = (uint64_t)tensor->row_elements * element_types[tensor->type].bytes;
    unsigned swizzle_bytes = CHUNK_BYTES << tensor->swizzle;
    TRY(require(row_bytes && row_bytes % CHUNK_BYTES == 0 && tensor->row_elements <= MAX_BOX_EDGE,
                "a row of the box must be a multiple of 16 bytes, and at most 256 elements"));
    TRY(require(tensor->interleave || !tensor->swizzle || row_bytes <= swizzle_bytes,
                "a row of the box must be no wider than the swizzle"));

    map->last_axis = tensor->rank - 1;
    map->type = element_types[tensor->type].type;
    map->rounds_to_tf32 = element_types[tensor->type].is_tf32;
    map->interleave = tensor->interleave;
    map->swizzle = tensor->swizzle;
    map->swizzle_period_bytes = tensor->swizzle ? swizzle_bytes * SWIZZLE_ROWS : CHUNK_BYTES;
    map->l2_promotion = tensor->l2_promotion;
    map->fills_with_nan = tensor->fill;
    map->last_in_box[0] = tensor->row_elements - 1;
    return CUDA_SUCCESS;
}

static CUresult set_axes(struct tensor_map *map, const struct tensor *tensor)
{
    if (!tensor->sizes || !tensor->steps || (tensor->rank > 1 && !tensor->strides))
        return CUDA_ERROR_INVALID_VALUE;
    uint32_t steps = 0;
    for (unsigned axis = 0; axis < tensor->rank; axis++) {
        TRY(require(!((tensor->sizes[axis] - 1) >> SIZE_BITS), "each size must be 1 to 2^32"));
        TRY(require(!((tensor->steps[axis] - 1) >> STEP_BITS), "each element stride must be 1 to 8"));
        map->last_index[axis] = tensor->sizes[axis] - 1;
        steps |= (tensor->steps[axis] - 1) << axis * STEP_BITS;
    }
    memcpy(map->steps, &steps, sizeof map->steps);
    for (unsigned i = 0; i < tensor->rank - 1; i++) {
        uint64_t units = tensor->strides[i] / TENSOR_MAP_STRIDE_UNIT;
        TRY(require(tensor->strides[i] % alignment_for(tensor->interleave) == 0 && !(tensor->strides[i] >> STRIDE_BITS),
                    "each stride must be a multiple of 16, or of 32 if that is the interleave, and below 2^40"));
        map->strides[i] = units;
        map->stride_tops |= units >> SIZE_BITS << i * STRIDE_TOP_BITS;
    }
    return CUDA_SUCCESS;
}

static CUresult begin_map(struct tensor_map *map, const struct tensor *tensor)
{
    struct context *context;
    TRY(context_current(&context));
    TRY(set_format(map, tensor));
    TRY(set_address(map, tensor->address));
    return set_axes(map, tensor);
}

/* `result` is untyped because CUDA 12 aligns a CUtensorMap less than 13 does. */
static CUresult finish_map(void *result, struct tensor_map *map, uint64_t box_bytes)
{
    const struct kmd_generation *generation = current_context->device->gpu->generation;
    TRY(require(box_bytes <= generation->shared_configs_kib[generation->shared_config_count - 1] * KIB,
                "the box must fit in an SM's shared memory"));
    map->box_bytes = box_bytes;
    memcpy(result, map, sizeof *map);
    return CUDA_SUCCESS;
}

CUresult api_cuTensorMapEncodeTiled(CUtensorMap *result, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                                    const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2_promotion,
                                    CUtensorMapFloatOOBfill fill)
{
    if (!result || !box)
        return CUDA_ERROR_INVALID_VALUE;
    struct tensor_map map = {0};
    TRY(begin_map(&map, &(struct tensor){type, rank, (uint64_t)address, sizes, strides, steps, box[0], interleave,
                                         swizzle, l2_promotion, fill}));
    uint64_t box_bytes = element_types[type].bytes;
    for (unsigned axis = 0; axis < rank; axis++) {
        TRY(require(box[axis] - 1 < MAX_BOX_EDGE, "each edge of the box must be 1 to 256"));
        map.last_in_box[axis] = box[axis] - 1;
        box_bytes *= box[axis] / steps[axis];
    }
    return finish_map(result, &map, box_bytes);
}

CUresult api_cuTensorMapEncodeIm2col(CUtensorMap *result, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                     const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
                                     const int *upper, cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
                                     CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                     CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill)
{
    if (!result || !lower || !upper)
        return CUDA_ERROR_INVALID_VALUE;
    struct tensor_map map = {.is_im2col = true, .last_pixel = pixels - 1};
    TRY(begin_map(&map, &(struct tensor){type, rank, (uint64_t)address, sizes, strides, steps, channels, interleave,
                                         swizzle, l2_promotion, fill}));
    TRY(require(pixels - 1 < MAX_PIXELS, "a column must have 1 to 1024 pixels"));

    unsigned spatial_axes = rank - 2, bits = TENSOR_MAP_CORNER_BITS / spatial_axes, mask = (1U << bits) - 1;
    int limit = 1 << (bits - 1);
    uint16_t corners[2] = {0};
    for (unsigned i = 0; i < spatial_axes; i++) {
        TRY(require(MIN(lower[i], upper[i]) >= -limit && MAX(lower[i], upper[i]) < limit,
                    "a corner's offsets must fit in 16, 8 or 5 signed bits, for rank 3, 4 or 5"));
        int64_t size = (int32_t)sizes[interleave ? i : i + 1];
        TRY(require(size + upper[i] > lower[i], "the corners must enclose at least one pixel"));
        corners[0] |= (lower[i] & mask) << i * bits;
        corners[1] |= (upper[i] & mask) << i * bits;
    }
    memcpy(&map.last_in_box[1], corners, sizeof corners);
    return finish_map(result, &map, (uint64_t)channels * pixels * element_types[type].bytes);
}

CUresult api_cuTensorMapReplaceAddress(CUtensorMap *result, void *address)
{
    struct context *context;
    struct tensor_map map;
    TRY(context_current(&context));
    if (!result || !address)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(&map, (void *)result, sizeof map);
    TRY(set_address(&map, (uint64_t)address));
    return finish_map(result, &map, map.box_bytes);
}

/* The class has an effect only on later GPUs. */
CUresult api_cuTensorMapSetAllocationClass(CUtensorMap *map, CUtensorMapAllocClass wanted,
                                           CUtensorMapAllocClass *in_effect)
{
    struct context *context;
    if (in_effect)
        *in_effect = CU_TENSOR_MAP_ALLOC_CLASS_SMALL;
    TRY(context_current(&context));
    return require(map && wanted <= CU_TENSOR_MAP_ALLOC_CLASS_LARGE,
                   "a class is set in a map, to AUTO, SMALL or LARGE");
}
