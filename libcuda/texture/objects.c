/* Texture and surface objects. Both are an entry in the context's pools, and the handle is its index. */
#include "libcuda/texture/texture.h"

static CUresult add_object(struct context *context, const struct object *given, const struct kmd_image *image,
                           const struct kmd_sampler *sampler, unsigned long long *answer)
{
    struct textures *textures;
    TRY(textures_of(context, &textures));
    struct object *object;
    pthread_mutex_lock(&textures->lock);
    CUresult result = object_create(context, textures, given, image, sampler, &object);
    if (result == CUDA_SUCCESS)
        *answer = object->handle;
    pthread_mutex_unlock(&textures->lock);
    return result;
}

enum look_up { KEEP, REMOVE };

static CUresult find_object(unsigned long long handle, enum object_kind kind, enum look_up look_up, struct object *copy)
{
    struct context *context;
    struct textures *textures;
    TRY(look_up == REMOVE ? context_for_unsafe_call(&context) : context_current(&context));
    TRY(textures_of(context, &textures));
    pthread_mutex_lock(&textures->lock);
    struct object *object = textures->objects && handle < KMD_TEXTURE_ENTRIES ? textures->objects[handle] : NULL;
    bool found = object && object->kind == kind;
    if (found)
        *copy = *object;
    if (found && look_up == REMOVE)
        object_free(textures, object);
    pthread_mutex_unlock(&textures->lock);
    return found ? CUDA_SUCCESS
                 : fail(CUDA_ERROR_INVALID_VALUE, "%llu is no %s object of the current context", handle,
                        kind == OBJECT_SURFACE ? "surface" : "texture");
}

/* ---- Textures ---- */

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
    const struct object object = {OBJECT_TEXTURE, *resource, *description, view ? *view : (CUDA_RESOURCE_VIEW_DESC){0}};
    return add_object(context, &object, &image, &sampler, texture);
}

CUresult api_cuTexObjectDestroy(CUtexObject texture)
{
    return texture ? find_object(texture, OBJECT_TEXTURE, REMOVE, &(struct object){0}) : driver_status;
}

CUresult api_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject texture)
{
    struct object object;
    TRY(find_object(texture, OBJECT_TEXTURE, KEEP, &object));
    return ANSWER(resource, object.resource);
}

CUresult api_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *description, CUtexObject texture)
{
    struct object object;
    TRY(find_object(texture, OBJECT_TEXTURE, KEEP, &object));
    return ANSWER(description, object.sampler);
}

CUresult api_cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject texture)
{
    struct object object;
    TRY(find_object(texture, OBJECT_TEXTURE, KEEP, &object));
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
    TRY(image_of_surface(resource, &image));
    return add_object(context, &(struct object){OBJECT_SURFACE, .resource = *resource}, &image,
                      &(struct kmd_sampler){0}, surface);
}

CUresult api_cuSurfObjectDestroy(CUsurfObject surface)
{
    return surface ? find_object(surface, OBJECT_SURFACE, REMOVE, &(struct object){0}) : driver_status;
}

CUresult api_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject surface)
{
    struct object object;
    TRY(find_object(surface, OBJECT_SURFACE, KEEP, &object));
    return ANSWER(resource, object.resource);
}
