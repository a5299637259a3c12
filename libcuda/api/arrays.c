/* Arrays and mipmapped arrays. */
#include "libcuda/api/arguments.h"
#include "libcuda/texture/texture.h"

CUresult api_cuArray3DCreate_v2(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    struct mipmap *mipmap;
    if (!handle || !shape)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(mipmap_create(shape, 0, &mipmap));
    return ANSWER(handle, (CUarray)mipmap->levels[0]);
}

CUresult api_cuArrayCreate_v2(CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    if (!shape)
        return CUDA_ERROR_INVALID_VALUE;
    return api_cuArray3DCreate_v2(
        handle, &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0, shape->Format, shape->NumChannels});
}

/* A mipmap's level lives as long as the mipmap. */
CUresult api_cuArrayDestroy(CUarray handle)
{
    struct array *array;
    TRY(array_from_handle(handle, &array));
    return array->mipmap->magic ? CUDA_SUCCESS : mipmap_destroy(array->mipmap);
}

CUresult api_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *description, CUarray handle)
{
    struct array *array;
    TRY(array_from_handle(handle, &array));
    return ANSWER(description, array_shape(array));
}

CUresult api_cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *description, CUarray handle)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(api_cuArray3DGetDescriptor_v2(&shape, handle));
    return ANSWER(description, (CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height, shape.Format, shape.NumChannels});
}

CUresult api_cuMipmappedArrayCreate(CUmipmappedArray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    struct mipmap *mipmap;
    if (!handle || !shape)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(mipmap_create(shape, MAX(levels, 1), &mipmap));
    return ANSWER(handle, (CUmipmappedArray)mipmap);
}

CUresult api_cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray handle, unsigned level)
{
    struct mipmap *mipmap;
    TRY(mipmap_from_handle(handle, &mipmap));
    if (level >= mipmap->image.levels)
        return fail(CUDA_ERROR_INVALID_VALUE, "the mipmap has no level %u, only %u levels", level,
                    mipmap->image.levels);
    return ANSWER(array, (CUarray)mipmap->levels[level]);
}

CUresult api_cuMipmappedArrayDestroy(CUmipmappedArray handle)
{
    struct mipmap *mipmap;
    TRY(mipmap_from_handle(handle, &mipmap));
    return mipmap_destroy(mipmap);
}
