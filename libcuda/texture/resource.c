/* What a texture or a surface reads: linear memory, pitched memory, an array or a mipmap, perhaps through a view. */
#include "libcuda/texture/texture.h"

static CUresult check_address(CUdeviceptr address)
{
    if (!address || address % TEXTURE_ALIGNMENT)
        return fail(CUDA_ERROR_INVALID_VALUE, "a texture starts at a multiple of %d bytes, not at %#llx",
                    TEXTURE_ALIGNMENT, address);
    return CUDA_SUCCESS;
}

/* NVIDIA's driver takes an empty range, or one with more texels than can be fetched, and so does this. */
static CUresult image_of_buffer(const CUDA_RESOURCE_DESC *resource, struct kmd_image *image)
{
    const __typeof__(resource->res.linear) *given = &resource->res.linear;
    *image = (struct kmd_image){given->devPtr, TEXTURE_BUFFER, .layers = 1, .levels = 1};
    TRY(check_address(given->devPtr));
    TRY(texel_of_format(given->format, given->numChannels, &image->texel));
    image->buffer_texels = MIN(MAX(given->sizeInBytes / kmd_texel_bytes(image->texel), 1), MAX_BUFFER_TEXELS);
    return CUDA_SUCCESS;
}

static CUresult image_of_rows(const CUDA_RESOURCE_DESC *resource, struct kmd_image *image)
{
    const __typeof__(resource->res.pitch2D) *given = &resource->res.pitch2D;
    *image =
        (struct kmd_image){given->devPtr, TEXTURE_2D_ONE_LEVEL, .pitch = given->pitchInBytes, .layers = 1, .levels = 1};
    TRY(check_address(given->devPtr));
    TRY(texel_of_format(given->format, given->numChannels, &image->texel));
    if (given->width > MAX_WIDTH || given->height > MAX_PITCHED_HEIGHT)
        return fail(CUDA_ERROR_INVALID_VALUE, "a pitched texture cannot be %zu x %zu", given->width, given->height);
    image->tiling = (struct tiling){MAX(given->width, 1) * kmd_texel_bytes(image->texel), MAX(given->height, 1), 1};
    if (!given->pitchInBytes || given->pitchInBytes % PITCH_UNIT_BYTES || given->pitchInBytes > MAX_PITCH)
        return fail(CUDA_ERROR_INVALID_VALUE, "a texture's pitch is a multiple of %d up to %d, but %zu is not",
                    PITCH_UNIT_BYTES, MAX_PITCH, given->pitchInBytes);
    return CUDA_SUCCESS;
}

static CUresult apply_view(const CUDA_RESOURCE_VIEW_DESC *view, const struct array *first_level,
                           struct kmd_image *image)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = array_shape(first_level);
    struct kmd_texel texel;
    TRY(texel_of_view(view->format, &texel));
    if (kmd_texel_bytes(texel) != kmd_texel_bytes(image->texel) || view->width != shape.Width ||
        view->height != shape.Height || view->depth != shape.Depth)
        return fail(CUDA_ERROR_INVALID_VALUE, "a view must have the size of its array, and texels of the same size");
    if (view->firstMipmapLevel > view->lastMipmapLevel ||
        view->lastMipmapLevel > image->last_level - image->first_level)
        return fail(CUDA_ERROR_INVALID_VALUE, "a view names levels %u to %u, which its array lacks",
                    view->firstMipmapLevel, view->lastMipmapLevel);
    image->texel = texel;
    image->last_level = image->first_level + view->lastMipmapLevel;
    image->first_level += view->firstMipmapLevel;
    if (!(shape.Flags & CUDA_ARRAY3D_LAYERED))
        return CUDA_SUCCESS;

    /* A header has no first layer, so it starts there. */
    uint32_t layers = view->lastLayer - view->firstLayer + 1;
    if (view->firstLayer > view->lastLayer || view->lastLayer >= image->layers ||
        (image->type == TEXTURE_CUBE_LAYERED && layers % CUBE_FACES))
        return fail(CUDA_ERROR_INVALID_VALUE, "a view cannot take layers %u to %u of this array", view->firstLayer,
                    view->lastLayer);
    image->address += view->firstLayer * tiling_layer_bytes(image->tiling, kmd_texel_bytes(texel), image->levels);
    image->layers = layers;
    return CUDA_SUCCESS;
}

CUresult image_of_resource(const CUDA_RESOURCE_DESC *resource, const CUDA_RESOURCE_VIEW_DESC *view,
                           struct kmd_image *image)
{
    struct array *array;
    struct mipmap *mipmap;
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        TRY(array_from_field(resource->res.array.hArray, &array));
        *image = array_image(array);
        return view ? apply_view(view, array, image) : CUDA_SUCCESS;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        TRY(mipmap_from_handle(resource->res.mipmap.hMipmappedArray, &mipmap));
        *image = mipmap->image;
        return view ? apply_view(view, mipmap->levels[0], image) : CUDA_SUCCESS;
    case CU_RESOURCE_TYPE_LINEAR: return image_of_buffer(resource, image);
    case CU_RESOURCE_TYPE_PITCH2D: return image_of_rows(resource, image);
    }
    return fail(CUDA_ERROR_INVALID_VALUE, "%d is no type of resource", resource->resType);
}

CUresult image_of_surface(const CUDA_RESOURCE_DESC *resource, struct kmd_image *image)
{
    TRY(image_of_resource(resource, NULL, image));

    /* A kernel reaches the faces of cubes as layers, and a line only if the header calls it one. */
    if (image->type == TEXTURE_2D && !((struct array *)resource->res.array.hArray)->mipmap->description.Height)
        image->type = TEXTURE_1D;
    if (image->type == TEXTURE_CUBE || image->type == TEXTURE_CUBE_LAYERED)
        image->type = TEXTURE_2D_LAYERED;
    return CUDA_SUCCESS;
}
