/* The cuTensorMap* calls. */
#include "kmd-interface/tensor_map.h"
#include "libcuda/api.h"
#include "libcuda/context/context.h"

static const struct kmd_tensor_element element_types[] = {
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

static CUresult judge(const char *broken_rule)
{
    return broken_rule ? fail(CUDA_ERROR_INVALID_VALUE, "in a tensor map, %s", broken_rule) : CUDA_SUCCESS;
}

static CUresult find_target(const struct target **target)
{
    struct context *context;
    TRY(context_current(&context));
    *target = context->device->gpu->target;
    return target_has(*target, TARGET_HAS_TENSOR_MAPS)
               ? CUDA_SUCCESS
               : fail(CUDA_ERROR_NOT_SUPPORTED, "sm_%u has no tensor maps", (*target)->architecture);
}

static const struct kmd_tensor_element *element_of(CUtensorMapDataType type)
{
    return (unsigned)type < COUNT_OF(element_types) ? &element_types[type] : NULL;
}

CUresult api_cuTensorMapEncodeTiled(CUtensorMap *result, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                                    const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2_promotion,
                                    CUtensorMapFloatOOBfill fill)
{
    if (!result || !box)
        return CUDA_ERROR_INVALID_VALUE;
    const struct target *target;
    TRY(find_target(&target));
    const struct kmd_tensor tensor = {element_of(type), rank,    (uint64_t)address, sizes, strides, steps,
                                      interleave,       swizzle, l2_promotion,      fill};
    return judge(kmd_tensor_map_tiled(target, &tensor, box, result));
}

CUresult api_cuTensorMapEncodeIm2col(CUtensorMap *result, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                     const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
                                     const int *upper, cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
                                     CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                     CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill)
{
    if (!result || !lower || !upper)
        return CUDA_ERROR_INVALID_VALUE;
    const struct target *target;
    TRY(find_target(&target));
    const struct kmd_tensor tensor = {element_of(type), rank,    (uint64_t)address, sizes, strides, steps,
                                      interleave,       swizzle, l2_promotion,      fill};
    return judge(
        kmd_tensor_map_im2col(target, &tensor, &(struct kmd_tensor_column){lower, upper, channels, pixels}, result));
}

CUresult api_cuTensorMapReplaceAddress(CUtensorMap *result, void *address)
{
    const struct target *target;
    TRY(find_target(&target));
    if (!result || !address)
        return CUDA_ERROR_INVALID_VALUE;
    return judge(kmd_tensor_map_move(target, (uint64_t)address, result));
}

/* The class has an effect only on later GPUs. */
CUresult api_cuTensorMapSetAllocationClass(CUtensorMap *map, CUtensorMapAllocClass wanted,
                                           CUtensorMapAllocClass *in_effect)
{
    struct context *context;
    if (in_effect)
        *in_effect = CU_TENSOR_MAP_ALLOC_CLASS_SMALL;
    TRY(context_current(&context));
    return judge(map && wanted <= CU_TENSOR_MAP_ALLOC_CLASS_LARGE ? NULL
                                                                  : "a class is set in a map, to AUTO, SMALL or LARGE");
}
