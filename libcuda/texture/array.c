/* Arrays and mipmapped arrays. */
#include "libcuda/memory/pending_access.h"
#include "libcuda/texture/texture.h"

enum { ARRAY_MAGIC = 0x59415241 /* "ARAY" */, MIPMAP_MAGIC = 0x5350494d /* "MIPS" */ };

enum {
    KNOWN_FLAGS = CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP |
                  CUDA_ARRAY3D_TEXTURE_GATHER | CUDA_ARRAY3D_COLOR_ATTACHMENT,
    UNSUPPORTED_FLAGS = CUDA_ARRAY3D_DEPTH_TEXTURE | CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING |
                        CUDA_ARRAY3D_VIDEO_ENCODE_DECODE,
};

static HANDLE_POOL(array_handles);
static HANDLE_POOL(mipmap_handles);

CUresult array_from_handle(CUarray handle, struct array **array)
{
    TRY(driver_status);
    *array = (struct array *)handle;
    return handle && (*array)->magic == ARRAY_MAGIC ? CUDA_SUCCESS
                                                    : fail(CUDA_ERROR_INVALID_HANDLE, "%p is no array", handle);
}

CUresult array_from_field(CUarray handle, struct array **array)
{
    if (!handle)
        return fail(CUDA_ERROR_INVALID_VALUE, "an array is needed, not NULL");
    return array_from_handle(handle, array);
}

CUresult mipmap_from_handle(CUmipmappedArray handle, struct mipmap **mipmap)
{
    TRY(driver_status);
    *mipmap = (struct mipmap *)handle;
    return handle && (*mipmap)->magic == MIPMAP_MAGIC
               ? CUDA_SUCCESS
               : fail(CUDA_ERROR_INVALID_HANDLE, "%p is no mipmapped array", handle);
}

/* ptxas samples a line as a plane of one row. */
static enum texture_type type_of(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    bool layered = shape->Flags & CUDA_ARRAY3D_LAYERED;
    if (shape->Flags & CUDA_ARRAY3D_CUBEMAP)
        return layered ? TEXTURE_CUBE_LAYERED : TEXTURE_CUBE;
    if (layered)
        return shape->Height ? TEXTURE_2D_LAYERED : TEXTURE_1D_LAYERED;
    return shape->Depth ? TEXTURE_3D : TEXTURE_2D;
}

static bool is_possible(const CUDA_ARRAY3D_DESCRIPTOR *shape, bool has_levels)
{
    size_t width = shape->Width, height = shape->Height, depth = shape->Depth, side = MAX(width, height);
    bool gathers = shape->Flags & CUDA_ARRAY3D_TEXTURE_GATHER;
    enum texture_type type = type_of(shape);
    if (!width || (gathers && (type != TEXTURE_2D || !height)))
        return false;
    if (type == TEXTURE_2D)
        return has_levels || gathers ? side <= MAX_SIDE : width <= MAX_WIDTH && height <= MAX_HEIGHT;
    if (type == TEXTURE_3D)
        return height && (MAX(side, depth) <= MAX_VOLUME_SIDE || (side <= MAX_NARROW_VOLUME_SIDE && depth <= MAX_SIDE));
    if (type == TEXTURE_CUBE || type == TEXTURE_CUBE_LAYERED) {
        if (width != height || depth % CUBE_FACES || (type == TEXTURE_CUBE && depth != CUBE_FACES))
            return false;
    }
    return side <= MAX_SIDE && depth && depth <= MAX_LAYERS;
}

/* With no `levels` it is a plain array. */
static CUresult lay_out(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels, struct kmd_image *image)
{
    if (shape->Flags & ~(KNOWN_FLAGS | UNSUPPORTED_FLAGS))
        return fail(CUDA_ERROR_INVALID_VALUE, "%#x are not the flags of an array", shape->Flags);
    if (shape->Flags & UNSUPPORTED_FLAGS)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "sparse, deferred, depth and video arrays are not implemented");
    if (!is_possible(shape, levels))
        return fail(CUDA_ERROR_INVALID_VALUE,
                    "an array with flags %#x cannot be %zu x %zu x %zu; see the device's limits", shape->Flags,
                    shape->Width, shape->Height, shape->Depth);
    *image = (struct kmd_image){.type = type_of(shape)};
    TRY(texel_of_format(shape->Format, shape->NumChannels, &image->texel));
    uint32_t depth = image->type == TEXTURE_3D ? shape->Depth : 1;
    image->layers = image->type == TEXTURE_3D ? 1 : MAX(shape->Depth, 1);
    image->tiling = kmd_choose_tiling(shape->Width, MAX(shape->Height, 1), depth, kmd_texel_bytes(image->texel));
    size_t longest = MAX(MAX(shape->Width, shape->Height), depth);
    while (image->last_level + 1 < levels && longest >> (image->last_level + 1))
        image->last_level++;
    image->levels = image->last_level + 1;
    return CUDA_SUCCESS;
}

static CUresult create(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels, struct mipmap **created)
{
    struct context *context;
    struct textures *textures;
    struct kmd_image image;
    TRY(context_for_unsafe_call(&context));
    TRY(lay_out(shape, levels, &image));
    TRY(textures_of(context, &textures));
    struct piece piece;
    TRY(heap_allocate(&context->device->heap,
                      image.layers * tiling_layer_bytes(image.tiling, kmd_texel_bytes(image.texel), image.levels),
                      &piece));
    image.address = piece.address;
    struct mipmap *mipmap = handle_create(&mipmap_handles, sizeof *mipmap);
    if (!mipmap) {
        heap_free(&piece);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *mipmap = (struct mipmap){levels ? MIPMAP_MAGIC : 0, .context = context, .piece = piece, .description = *shape,
                              .image = image};
    for (unsigned level = 0; level < image.levels; level++) {
        mipmap->levels[level] = handle_create(&array_handles, sizeof(struct array));
        if (!mipmap->levels[level]) {
            mipmap_free(mipmap);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        *mipmap->levels[level] = (struct array){ARRAY_MAGIC, mipmap, level};
    }
    pthread_mutex_lock(&textures->lock);
    list_append(&textures->mipmaps, &mipmap->link);
    pthread_mutex_unlock(&textures->lock);
    *created = mipmap;
    return CUDA_SUCCESS;
}

void mipmap_free(struct mipmap *mipmap)
{
    heap_free(&mipmap->piece);
    for (unsigned level = 0; level < mipmap->image.levels && mipmap->levels[level]; level++)
        handle_end(&array_handles, mipmap->levels[level]);
    handle_end(&mipmap_handles, mipmap);
}

static CUresult destroy(struct mipmap *mipmap)
{
    struct textures *textures;
    TRY(check_unsafe_call(mipmap->context));
    TRY(context_synchronize(mipmap->context));
    await_foreign_accesses(mipmap->piece.address, mipmap->piece.bytes);
    TRY(textures_of(mipmap->context, &textures));
    pthread_mutex_lock(&textures->lock);
    list_remove(&mipmap->link);
    pthread_mutex_unlock(&textures->lock);
    mipmap_free(mipmap);
    return CUDA_SUCCESS;
}

/* A level stands alone unless it has layers: their distance follows from all the levels. */
struct kmd_image array_image(const struct array *array)
{
    struct kmd_image image = array->mipmap->image;
    image.first_level = image.last_level = array->level;
    if (image.layers > 1)
        return image;
    image.address += tiling_level_offset(image.tiling, kmd_texel_bytes(image.texel), array->level);
    image.tiling = tiling_of_level(image.tiling, kmd_texel_bytes(image.texel), array->level);
    image.first_level = image.last_level = 0;
    image.levels = 1;
    return image;
}

CUresult api_cuArray3DCreate_v2(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    struct mipmap *mipmap;
    if (!handle || !shape)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(create(shape, 0, &mipmap));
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
    return array->mipmap->magic ? CUDA_SUCCESS : destroy(array->mipmap);
}

CUresult api_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *description, CUarray handle)
{
    struct array *array;
    TRY(array_from_handle(handle, &array));
    CUDA_ARRAY3D_DESCRIPTOR shape = array->mipmap->description;
    shape.Width = size_at_level(shape.Width, array->level);
    if (shape.Height)
        shape.Height = size_at_level(shape.Height, array->level);
    if (array->mipmap->image.type == TEXTURE_3D)
        shape.Depth = size_at_level(shape.Depth, array->level);
    return ANSWER(description, shape);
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
    TRY(create(shape, MAX(levels, 1), &mipmap));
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
    return destroy(mipmap);
}
