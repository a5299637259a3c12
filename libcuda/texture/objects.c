/* Texture and surface objects. Both are an entry in the context's pools, and the handle is its index. */
#include "libcuda/queue.h"
#include "libcuda/texture/texture.h"

enum {
    KNOWN_FLAGS = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                  CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP
};

/* What the program gave. */
struct object {
    bool is_surface;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view;
};

static CUresult make_pools(struct context *context, struct textures *textures)
{
    if (textures->objects)
        return CUDA_SUCCESS;
    if (!textures->pools.heap)
        TRY(heap_allocate(&context->device->heap, sizeof(struct kmd_texture_pools), &textures->pools));
    TRY(heap_write(&textures->pools, 0, NULL, sizeof(struct texture_entry))); /* handle 0 reads zeros */
    TRY(context_configure(context, NULL));                                    /* makes the group */
    context->queues->engines[KMD_COMPUTE].group.texture_pools = textures->pools.address;
    TRY(context_configure(context, kmd_push_texture_pools));
    textures->objects = calloc(KMD_TEXTURE_ENTRIES, sizeof *textures->objects);
    return textures->objects ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* Handles go round, so that a kernel which still runs does not see a destroyed object's entry change. */
static CUresult take_handle(struct textures *textures, uint32_t *handle)
{
    for (uint32_t tries = 0; tries < KMD_TEXTURE_ENTRIES; tries++) {
        *handle = textures->last_handle = textures->last_handle % (KMD_TEXTURE_ENTRIES - 1) + 1;
        if (!textures->objects[*handle])
            return CUDA_SUCCESS;
    }
    return fail(CUDA_ERROR_OUT_OF_MEMORY, "a context holds at most %d texture and surface objects",
                KMD_TEXTURE_ENTRIES - 1);
}

static CUresult enter(struct context *context, struct textures *textures, const struct kmd_image *image,
                      const struct kmd_sampler *sampler, uint32_t *handle)
{
    const struct texture_entry header = kmd_texture_header(image, sampler), entry = kmd_texture_sampler(image, sampler);
    TRY(make_pools(context, textures));
    TRY(take_handle(textures, handle));
    TRY(heap_write(&textures->pools, offsetof(struct kmd_texture_pools, headers[*handle]), &header, sizeof header));
    return heap_write(&textures->pools, offsetof(struct kmd_texture_pools, samplers[*handle]), &entry, sizeof entry);
}

static CUresult add_object(struct context *context, const struct object *given, const struct kmd_image *image,
                           const struct kmd_sampler *sampler, unsigned long long *answer)
{
    struct textures *textures;
    TRY(textures_of(context, &textures));
    struct object *object = malloc(sizeof *object);
    if (!object)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *object = *given;
    uint32_t handle;
    pthread_mutex_lock(&textures->lock);
    CUresult result = enter(context, textures, image, sampler, &handle);
    if (result == CUDA_SUCCESS)
        textures->objects[ *answer = handle] = object;
    else
        free(object);
    pthread_mutex_unlock(&textures->lock);
    return result;
}

enum look_up { KEEP, REMOVE };

static CUresult find_object(unsigned long long handle, bool is_surface, enum look_up look_up, struct object *copy)
{
    struct context *context;
    struct textures *textures;
    TRY(look_up == REMOVE ? context_for_unsafe_call(&context) : context_current(&context));
    TRY(textures_of(context, &textures));
    pthread_mutex_lock(&textures->lock);
    struct object *object = textures->objects && handle < KMD_TEXTURE_ENTRIES ? textures->objects[handle] : NULL;
    bool found = object && object->is_surface == is_surface;
    if (found)
        *copy = *object;
    if (found && look_up == REMOVE) {
        textures->objects[handle] = NULL;
        free(object);
    }
    pthread_mutex_unlock(&textures->lock);
    return found ? CUDA_SUCCESS
                 : fail(CUDA_ERROR_INVALID_VALUE, "%llu is no %s object of the current context", handle,
                        is_surface ? "surface" : "texture");
}

/* ---- Textures ---- */

/* Coordinates that are not normalized cannot wrap or be mirrored. */
static CUresult address_mode_of(CUaddress_mode given, bool normalized, enum texture_address_mode *mode)
{
    static const enum texture_address_mode modes[] = {[CU_TR_ADDRESS_MODE_WRAP] = ADDRESS_WRAP,
                                                      [CU_TR_ADDRESS_MODE_CLAMP] = ADDRESS_CLAMP,
                                                      [CU_TR_ADDRESS_MODE_MIRROR] = ADDRESS_MIRROR,
                                                      [CU_TR_ADDRESS_MODE_BORDER] = ADDRESS_BORDER};
    if (given >= COUNT_OF(modes))
        return fail(CUDA_ERROR_INVALID_VALUE, "%d is no address mode", given);
    *mode = normalized || given == CU_TR_ADDRESS_MODE_BORDER ? modes[given] : ADDRESS_CLAMP;
    return CUDA_SUCCESS;
}

/* It also decides whether the image's integers are read as fractions. */
static CUresult sampler_of(const CUDA_TEXTURE_DESC *given, bool is_mipmap, struct kmd_image *image,
                           struct kmd_sampler *sampler)
{
    if (given->flags & ~KNOWN_FLAGS || given->filterMode > CU_TR_FILTER_MODE_LINEAR ||
        given->mipmapFilterMode > CU_TR_FILTER_MODE_LINEAR)
        return fail(CUDA_ERROR_INVALID_VALUE, "a texture has an unknown flag or filter mode");
    struct kmd_texel *texel = &image->texel;
    if (texel->type >= TEXEL_UINT && texel->channel_bytes < sizeof(float) && !(given->flags & CU_TRSF_READ_AS_INTEGER))
        texel->type = texel->type == TEXEL_UINT ? TEXEL_UNORM : TEXEL_SNORM;
    bool can_filter = texel->type < TEXEL_UINT;
    *sampler = (struct kmd_sampler){
        .normalized = given->flags & CU_TRSF_NORMALIZED_COORDINATES || is_mipmap,
        .srgb = given->flags & CU_TRSF_SRGB && texel->type == TEXEL_UNORM && texel->channel_bytes == 1,
        .linear = given->filterMode == CU_TR_FILTER_MODE_LINEAR && image->type != TEXTURE_BUFFER && can_filter,
        .linear_between_levels = given->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR && can_filter,
        .seamless = given->flags & CU_TRSF_SEAMLESS_CUBEMAP,
        .anisotropy = given->maxAnisotropy,
        .level_bias = given->mipmapLevelBias,
        .least_level = given->minMipmapLevelClamp,
        .most_level = given->maxMipmapLevelClamp,
    };
    memcpy(sampler->border, given->borderColor, sizeof sampler->border);
    for (unsigned axis = 0; axis < COUNT_OF(given->addressMode); axis++)
        TRY(address_mode_of(given->addressMode[axis], sampler->normalized, &sampler->address_modes[axis]));
    return CUDA_SUCCESS;
}

CUresult api_cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *description, const CUDA_RESOURCE_VIEW_DESC *view)
{
    struct context *context;
    struct kmd_image image;
    struct kmd_sampler sampler;
    TRY(context_for_unsafe_call(&context));
    if (!texture || !resource || !description)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(image_of_resource(resource, view, &image));
    TRY(sampler_of(description, resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, &image, &sampler));
    const struct object object = {false, *resource, *description, view ? *view : (CUDA_RESOURCE_VIEW_DESC){0}};
    return add_object(context, &object, &image, &sampler, texture);
}

CUresult api_cuTexObjectDestroy(CUtexObject texture)
{
    return texture ? find_object(texture, false, REMOVE, &(struct object){0}) : driver_status;
}

CUresult api_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject texture)
{
    struct object object;
    TRY(find_object(texture, false, KEEP, &object));
    return ANSWER(resource, object.resource);
}

CUresult api_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *description, CUtexObject texture)
{
    struct object object;
    TRY(find_object(texture, false, KEEP, &object));
    return ANSWER(description, object.sampler);
}

CUresult api_cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject texture)
{
    struct object object;
    TRY(find_object(texture, false, KEEP, &object));
    return ANSWER(view, object.view);
}

/* ---- Surfaces ---- */

CUresult api_cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    struct context *context;
    struct kmd_image image;
    TRY(context_for_unsafe_call(&context));
    if (!surface || !resource || resource->resType != CU_RESOURCE_TYPE_ARRAY)
        return fail(CUDA_ERROR_INVALID_VALUE, "a surface needs an array");
    TRY(image_of_resource(resource, NULL, &image));

    /* A kernel reaches the faces of cubes as layers, and a line only if the header calls it one. */
    if (image.type == TEXTURE_2D && !((struct array *)resource->res.array.hArray)->mipmap->description.Height)
        image.type = TEXTURE_1D;
    if (image.type == TEXTURE_CUBE || image.type == TEXTURE_CUBE_LAYERED)
        image.type = TEXTURE_2D_LAYERED;
    return add_object(context, &(struct object){true, .resource = *resource}, &image, &(struct kmd_sampler){0},
                      surface);
}

CUresult api_cuSurfObjectDestroy(CUsurfObject surface)
{
    return surface ? find_object(surface, true, REMOVE, &(struct object){0}) : driver_status;
}

CUresult api_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject surface)
{
    struct object object;
    TRY(find_object(surface, true, KEEP, &object));
    return ANSWER(resource, object.resource);
}
