/* Arrays and mipmapped arrays. */
#include "journal/write.h"
#include "libcuda/context/capture_hooks.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/stream/synchronize.h"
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
    *array = (struct array *)handle;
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

CUresult mipmap_create(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels, struct mipmap **created)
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
    if (traced)
        journal_note_memory(PLACE_DEVICE, context->device->ordinal, piece.address, (int64_t)piece.bytes);
    for (unsigned level = 0; level < image.levels; level++) {
        mipmap->levels[level] = handle_create(&array_handles, sizeof(struct array));
        if (!mipmap->levels[level]) {
            mipmap_free(mipmap);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        *mipmap->levels[level] = (struct array){ARRAY_MAGIC, mipmap, level};
    }
    lock_take(&textures->lock);
    list_append(&textures->mipmaps, &mipmap->link);
    lock_give(&textures->lock);
    *created = mipmap;
    return CUDA_SUCCESS;
}

void mipmap_free(struct mipmap *mipmap)
{
    if (traced)
        journal_note_memory(PLACE_DEVICE, mipmap->context->device->ordinal, mipmap->piece.address,
                            -(int64_t)mipmap->piece.bytes);
    heap_free(&mipmap->piece);
    for (unsigned level = 0; level < mipmap->image.levels && mipmap->levels[level]; level++)
        handle_end(&array_handles, mipmap->levels[level]);
    handle_end(&mipmap_handles, mipmap);
}

CUresult mipmap_destroy(struct mipmap *mipmap)
{
    struct textures *textures;
    TRY(check_unsafe_call(mipmap->context));
    TRY(context_synchronize(mipmap->context));
    await_foreign_accesses(mipmap->piece.address, mipmap->piece.bytes);
    TRY(textures_of(mipmap->context, &textures));
    lock_take(&textures->lock);
    list_remove(&mipmap->link);
    lock_give(&textures->lock);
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

CUDA_ARRAY3D_DESCRIPTOR array_shape(const struct array *array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = array->mipmap->description;
    shape.Width = size_at_level(shape.Width, array->level);
    if (shape.Height)
        shape.Height = size_at_level(shape.Height, array->level);
    if (array->mipmap->image.type == TEXTURE_3D)
        shape.Depth = size_at_level(shape.Depth, array->level);
    return shape;
}

static bool fits(size_t start, size_t count, size_t size)
{
    return count <= size && start <= size - count;
}

CUresult array_side(CUarray handle, size_t x, size_t y, size_t z, const struct copy_work *box, struct copy_side *side)
{
    struct array *array;
    TRY(array_from_field(handle, &array));
    const struct kmd_image *image = &array->mipmap->image;
    unsigned texel_bytes = kmd_texel_bytes(image->texel);
    struct tiling tiling = tiling_of_level(image->tiling, texel_bytes, array->level);
    if (!fits(x, box->row_bytes, tiling.row_bytes) || !fits(y, box->rows, tiling.rows) ||
        !fits(z, box->slices, tiling.slices * image->layers))
        return fail(CUDA_ERROR_INVALID_VALUE,
                    "a copy of %zu bytes x %zu x %zu at (%zu, %zu, %zu) leaves an array of %u x %u x %u",
                    box->row_bytes, box->rows, box->slices, x, y, z, tiling.row_bytes, tiling.rows,
                    tiling.slices * image->layers);
    *side =
        (struct copy_side){.address = image->address + tiling_level_offset(image->tiling, texel_bytes, array->level),
                           .slice_pitch = tiling_layer_bytes(image->tiling, texel_bytes, image->levels),
                           .device = array->mipmap->context->device,
                           .owner = array->mipmap->context,
                           .tiling = tiling,
                           .array = handle};
    copy_side_advance(side, x, y, z);
    return CUDA_SUCCESS;
}
