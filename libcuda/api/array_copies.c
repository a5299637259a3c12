/* Copies whose calls name arrays. */
#include "libcuda/api/arguments.h"
#include "libcuda/texture/texture.h"
#include "libcuda/work/check.h"

#define ARRAY_SIDE(end, array, offset) \
    .end##MemoryType = CU_MEMORYTYPE_ARRAY, .end##Array = (array), .end##XInBytes = (offset)
#define DEVICE_SIDE(end, address) .end##MemoryType = CU_MEMORYTYPE_DEVICE, .end##Device = (address)
#define HOST_SIDE(end, pointer) .end##MemoryType = CU_MEMORYTYPE_HOST, .end##Host = (pointer)
#define LINE(bytes, ...) (&(CUDA_MEMCPY3D){__VA_ARGS__, .WidthInBytes = (bytes), .Height = 1, .Depth = 1})

CUresult api_cuMemcpyHtoA_v2(CUarray to, size_t offset, const void *from, size_t bytes)
{
    return copy_box(LINE(bytes, ARRAY_SIDE(dst, to, offset), HOST_SIDE(src, from)), NULL, false);
}

CUresult api_cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void *from, size_t bytes, CUstream stream)
{
    return copy_box(LINE(bytes, ARRAY_SIDE(dst, to, offset), HOST_SIDE(src, from)), stream, true);
}

CUresult api_cuMemcpyAtoH_v2(void *to, CUarray from, size_t offset, size_t bytes)
{
    return copy_box(LINE(bytes, HOST_SIDE(dst, to), ARRAY_SIDE(src, from, offset)), NULL, false);
}

CUresult api_cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t offset, size_t bytes, CUstream stream)
{
    return copy_box(LINE(bytes, HOST_SIDE(dst, to), ARRAY_SIDE(src, from, offset)), stream, true);
}

CUresult api_cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t bytes)
{
    return copy_box(LINE(bytes, ARRAY_SIDE(dst, to, offset), DEVICE_SIDE(src, from)), NULL, false);
}

CUresult api_cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t bytes)
{
    return copy_box(LINE(bytes, DEVICE_SIDE(dst, to), ARRAY_SIDE(src, from, offset)), NULL, false);
}

CUresult api_cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t bytes)
{
    return copy_box(LINE(bytes, ARRAY_SIDE(dst, to, to_offset), ARRAY_SIDE(src, from, from_offset)), NULL, false);
}

/* ---- Batches, which count in texels if an array takes part ---- */

static CUresult unit_of(const CUmemcpy3DOperand *operand, size_t *bytes)
{
    struct array *array;
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_POINTER)
        return CUDA_SUCCESS;
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_ARRAY)
        return fail(CUDA_ERROR_INVALID_VALUE, "%d is no type of operand", operand->type);
    TRY(array_from_field(operand->op.array.array, &array));
    size_t texel_bytes = kmd_texel_bytes(array->mipmap->image.texel);
    if (*bytes && *bytes != texel_bytes)
        return fail(CUDA_ERROR_INVALID_VALUE, "the two arrays have texels of %zu and %zu bytes", *bytes, texel_bytes);
    *bytes = texel_bytes;
    return CUDA_SUCCESS;
}

/* An overflow gives a size that nothing holds. */
static size_t in_bytes(size_t count, size_t unit)
{
    return count > SIZE_MAX / unit ? SIZE_MAX : count * unit;
}

#define SET_SIDE(box, end, operand, unit)                                         \
    do {                                                                          \
        if ((operand).type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {                     \
            (box)->end##MemoryType = CU_MEMORYTYPE_ARRAY;                         \
            (box)->end##Array = (operand).op.array.array;                         \
            (box)->end##XInBytes = in_bytes((operand).op.array.offset.x, (unit)); \
            (box)->end##Y = (operand).op.array.offset.y;                          \
            (box)->end##Z = (operand).op.array.offset.z;                          \
        } else {                                                                  \
            (box)->end##MemoryType = CU_MEMORYTYPE_UNIFIED;                       \
            (box)->end##Device = (operand).op.ptr.ptr;                            \
            (box)->end##Pitch = in_bytes((operand).op.ptr.rowLength, (unit));     \
            (box)->end##Height = (operand).op.ptr.layerHeight;                    \
        }                                                                         \
    } while (0)

static CUresult box_of_batch(const CUDA_MEMCPY3D_BATCH_OP *copy, CUDA_MEMCPY3D *box)
{
    size_t unit = 0;
    TRY(unit_of(&copy->src, &unit));
    TRY(unit_of(&copy->dst, &unit));
    unit = MAX(unit, 1);
    if (!copy->extent.width || !copy->extent.height || !copy->extent.depth ||
        copy->srcAccessOrder < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM ||
        copy->srcAccessOrder > CU_MEMCPY_SRC_ACCESS_ORDER_ANY)
        return fail(CUDA_ERROR_INVALID_VALUE, "each copy of a batch needs a size and an order of access");
    *box = (CUDA_MEMCPY3D){
        .WidthInBytes = in_bytes(copy->extent.width, unit), .Height = copy->extent.height, .Depth = copy->extent.depth};
    SET_SIDE(box, src, copy->src, unit);
    SET_SIDE(box, dst, copy->dst, unit);
    return CUDA_SUCCESS;
}

/* All are checked before the first starts. */
CUresult api_cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags,
                                     CUstream stream)
{
    CUDA_MEMCPY3D box;
    if (!count || !copies || flags)
        return fail(CUDA_ERROR_INVALID_VALUE, "a batch has at least one copy, and no flags");
    TRY(check_batch_stream(stream));
    for (size_t i = 0; i < count; i++) {
        TRY(box_of_batch(&copies[i], &box));
        TRY(work_from_copy(&box, &(struct work){0}));
    }
    for (size_t i = 0; i < count; i++) {
        TRY(box_of_batch(&copies[i], &box));
        TRY(copy_in_batch(&box, stream, copies[i].srcAccessOrder));
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags, CUstream stream)
{
    CUDA_MEMCPY3D box;
    if (!copy || flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(box_of_batch(copy, &box));
    return copy_in_batch(&box, stream, copy->srcAccessOrder);
}
