/* Texture and surface objects. */
#include "libcuda/api/arguments.h"
#include "libcuda/texture/texture.h"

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
    return object_add(context, &object, &image, &sampler, texture);
}

CUresult api_cuTexObjectDestroy(CUtexObject texture)
{
    return texture ? object_find(texture, OBJECT_TEXTURE, OBJECT_REMOVE, &(struct object){0}) : driver_status;
}

CUresult api_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject texture)
{
    struct object object;
    TRY(object_find(texture, OBJECT_TEXTURE, OBJECT_KEEP, &object));
    return ANSWER(resource, object.resource);
}

CUresult api_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *description, CUtexObject texture)
{
    struct object object;
    TRY(object_find(texture, OBJECT_TEXTURE, OBJECT_KEEP, &object));
    return ANSWER(description, object.sampler);
}

CUresult api_cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject texture)
{
    struct object object;
    TRY(object_find(texture, OBJECT_TEXTURE, OBJECT_KEEP, &object));
    return ANSWER(view, object.view);
}

CUresult api_cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    struct context *context;
    struct kmd_image image;
    TRY(context_for_unsafe_call(&context));
    if (!surface || !resource || resource->resType != CU_RESOURCE_TYPE_ARRAY)
        return fail(CUDA_ERROR_INVALID_VALUE, "a surface needs an array");
    TRY(image_of_surface(resource, &image));
    return object_add(context, &(struct object){OBJECT_SURFACE, .resource = *resource}, &image,
                      &(struct kmd_sampler){0}, surface);
}

CUresult api_cuSurfObjectDestroy(CUsurfObject surface)
{
    return surface ? object_find(surface, OBJECT_SURFACE, OBJECT_REMOVE, &(struct object){0}) : driver_status;
}

CUresult api_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject surface)
{
    struct object object;
    TRY(object_find(surface, OBJECT_SURFACE, OBJECT_KEEP, &object));
    return ANSWER(resource, object.resource);
}

CUresult api_cuDeviceGetTexture1DLinearMaxWidth(size_t *texels, CUarray_format format, unsigned channels,
                                                CUdevice ordinal)
{
    struct device *device;
    struct kmd_texel texel;
    TRY(device_from_ordinal(ordinal, &device));
    TRY(texel_of_format(format, channels, &texel));
    return ANSWER(texels, MAX_BUFFER_TEXELS);
}
