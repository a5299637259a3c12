/* Texture and surface objects. The two APIs number resource types, view formats, address and filter modes alike. */
#include "libcudart/array.h"

#include <string.h>

enum { MAX_NORMALIZED_BITS = 16 };

static cudaError_t resource_to_driver(const struct cudaResourceDesc *resource, CUDA_RESOURCE_DESC *out)
{
    NEED(resource);
    memset(out, 0, sizeof *out);
    out->resType = (CUresourcetype)resource->resType;
    switch (resource->resType) {
    case cudaResourceTypeArray: out->res.array.hArray = (CUarray)resource->res.array.array; return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
        out->res.mipmap.hMipmappedArray = (CUmipmappedArray)resource->res.mipmap.mipmap;
        return cudaSuccess;
    case cudaResourceTypeLinear:
        out->res.linear.devPtr = device_address(resource->res.linear.devPtr);
        out->res.linear.sizeInBytes = resource->res.linear.sizeInBytes;
        return format_to_driver(&resource->res.linear.desc, &out->res.linear.format, &out->res.linear.numChannels);
    case cudaResourceTypePitch2D:
        out->res.pitch2D.devPtr = device_address(resource->res.pitch2D.devPtr);
        out->res.pitch2D.width = resource->res.pitch2D.width;
        out->res.pitch2D.height = resource->res.pitch2D.height;
        out->res.pitch2D.pitchInBytes = resource->res.pitch2D.pitchInBytes;
        return format_to_driver(&resource->res.pitch2D.desc, &out->res.pitch2D.format, &out->res.pitch2D.numChannels);
    }
    log_error("%d is not a cudaResourceType", resource->resType);
    return record_error(cudaErrorInvalidValue);
}

static cudaError_t resource_from_driver(struct cudaResourceDesc *resource, const CUDA_RESOURCE_DESC *in)
{
    NEED(resource);
    memset(resource, 0, sizeof *resource);
    resource->resType = (enum cudaResourceType)in->resType;
    switch (resource->resType) {
    case cudaResourceTypeArray: resource->res.array.array = (cudaArray_t)in->res.array.hArray; break;
    case cudaResourceTypeMipmappedArray:
        resource->res.mipmap.mipmap = (cudaMipmappedArray_t)in->res.mipmap.hMipmappedArray;
        break;
    case cudaResourceTypeLinear:
        resource->res.linear.devPtr = device_pointer_of(in->res.linear.devPtr);
        resource->res.linear.sizeInBytes = in->res.linear.sizeInBytes;
        return format_from_driver(&resource->res.linear.desc, in->res.linear.format, in->res.linear.numChannels);
    case cudaResourceTypePitch2D:
        resource->res.pitch2D.devPtr = device_pointer_of(in->res.pitch2D.devPtr);
        resource->res.pitch2D.width = in->res.pitch2D.width;
        resource->res.pitch2D.height = in->res.pitch2D.height;
        resource->res.pitch2D.pitchInBytes = in->res.pitch2D.pitchInBytes;
        return format_from_driver(&resource->res.pitch2D.desc, in->res.pitch2D.format, in->res.pitch2D.numChannels);
    }
    return cudaSuccess;
}

static cudaError_t resource_format(const struct cudaResourceDesc *resource, struct cudaChannelFormatDesc *format)
{
    cudaArray_t array = resource->res.array.array;
    if (resource->resType == cudaResourceTypeLinear || resource->resType == cudaResourceTypePitch2D) {
        *format = resource->resType == cudaResourceTypeLinear ? resource->res.linear.desc : resource->res.pitch2D.desc;
        return cudaSuccess;
    }
    if (resource->resType == cudaResourceTypeMipmappedArray)
        TRY(cudaGetMipmappedArrayLevel(&array, resource->res.mipmap.mipmap, 0));
    return cudaGetChannelDesc(format, array);
}

static bool is_integer(const struct cudaChannelFormatDesc *format)
{
    return format->f == cudaChannelFormatKindSigned || format->f == cudaChannelFormatKindUnsigned;
}

static cudaError_t sampler_to_driver(const struct cudaTextureDesc *sampler, const struct cudaChannelFormatDesc *format,
                                     CUDA_TEXTURE_DESC *out)
{
    NEED(sampler);
    bool fractions = sampler->readMode == cudaReadModeNormalizedFloat, integers = is_integer(format) && !fractions;
    REFUSE_IF(fractions && format->x > MAX_NORMALIZED_BITS, cudaErrorInvalidNormSetting,
              "only 8-bit and 16-bit integers can be read as normalized floats");
    REFUSE_IF(integers && sampler->filterMode == cudaFilterModeLinear, cudaErrorInvalidFilterSetting,
              "a texture that returns integers cannot be filtered. Use cudaReadModeNormalizedFloat");
    *out = (CUDA_TEXTURE_DESC){
        .filterMode = (CUfilter_mode)sampler->filterMode,
        .flags = (integers ? CU_TRSF_READ_AS_INTEGER : 0) | (sampler->sRGB ? CU_TRSF_SRGB : 0) |
                 (sampler->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                 (sampler->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
                 (sampler->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
        .maxAnisotropy = sampler->maxAnisotropy,
        .mipmapFilterMode = (CUfilter_mode)sampler->mipmapFilterMode,
        .mipmapLevelBias = sampler->mipmapLevelBias,
        .minMipmapLevelClamp = sampler->minMipmapLevelClamp,
        .maxMipmapLevelClamp = sampler->maxMipmapLevelClamp,
    };
    memcpy(out->addressMode, sampler->addressMode, sizeof out->addressMode);
    memcpy(out->borderColor, sampler->borderColor, sizeof out->borderColor);
    return cudaSuccess;
}

/* A view has the driver's layout, less the reserved words in release 12. */
#define VIEW_BYTES offsetof(CUDA_RESOURCE_VIEW_DESC, reserved)

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *sampler, const struct cudaResourceViewDesc *view)
{
    CUDA_RESOURCE_DESC driver_resource;
    CUDA_TEXTURE_DESC driver_sampler;
    CUDA_RESOURCE_VIEW_DESC driver_view = {0};
    struct cudaChannelFormatDesc format;
    TRY(resource_to_driver(resource, &driver_resource));
    TRY(resource_format(resource, &format));
    /* A view's format replaces the array's; from the halves on, all are read as floats. */
    if (view && view->format >= cudaResViewFormatHalf1)
        format = cudaCreateChannelDesc(0, 0, 0, 0, cudaChannelFormatKindFloat);
    TRY(sampler_to_driver(sampler, &format, &driver_sampler));
    if (view)
        memcpy(&driver_view, view, VIEW_BYTES);
    return CALL_IN_CONTEXT(cuTexObjectCreate, texture, &driver_resource, &driver_sampler, view ? &driver_view : NULL);
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *resource, cudaTextureObject_t texture)
{
    CUDA_RESOURCE_DESC found;
    TRY(CALL_IN_CONTEXT(cuTexObjectGetResourceDesc, &found, texture));
    return resource_from_driver(resource, &found);
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *sampler, cudaTextureObject_t texture)
{
    CUDA_TEXTURE_DESC found;
    struct cudaResourceDesc resource;
    struct cudaChannelFormatDesc format;
    NEED(sampler);
    TRY(CALL_IN_CONTEXT(cuTexObjectGetTextureDesc, &found, texture));
    TRY(cudaGetTextureObjectResourceDesc(&resource, texture));
    TRY(resource_format(&resource, &format));
    bool fractions = is_integer(&format) && !(found.flags & CU_TRSF_READ_AS_INTEGER);
    *sampler = (struct cudaTextureDesc){
        .filterMode = (enum cudaTextureFilterMode)found.filterMode,
        .readMode = fractions ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
        .sRGB = !!(found.flags & CU_TRSF_SRGB),
        .normalizedCoords = !!(found.flags & CU_TRSF_NORMALIZED_COORDINATES),
        .maxAnisotropy = found.maxAnisotropy,
        .mipmapFilterMode = (enum cudaTextureFilterMode)found.mipmapFilterMode,
        .mipmapLevelBias = found.mipmapLevelBias,
        .minMipmapLevelClamp = found.minMipmapLevelClamp,
        .maxMipmapLevelClamp = found.maxMipmapLevelClamp,
        .disableTrilinearOptimization = !!(found.flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        .seamlessCubemap = !!(found.flags & CU_TRSF_SEAMLESS_CUBEMAP),
    };
    memcpy(sampler->addressMode, found.addressMode, sizeof sampler->addressMode);
    memcpy(sampler->borderColor, found.borderColor, sizeof sampler->borderColor);
    return cudaSuccess;
}

cudaError_t cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *view, cudaTextureObject_t texture)
{
    CUDA_RESOURCE_VIEW_DESC found = {0};
    NEED(view);
    TRY(CALL_IN_CONTEXT(cuTexObjectGetResourceViewDesc, &found, texture));
    memcpy(view, &found, sizeof *view);
    return cudaSuccess;
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const struct cudaResourceDesc *resource)
{
    CUDA_RESOURCE_DESC driver_resource;
    TRY(resource_to_driver(resource, &driver_resource));
    return CALL_IN_CONTEXT(cuSurfObjectCreate, surface, &driver_resource);
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *resource, cudaSurfaceObject_t surface)
{
    CUDA_RESOURCE_DESC found;
    TRY(CALL_IN_CONTEXT(cuSurfObjectGetResourceDesc, &found, surface));
    return resource_from_driver(resource, &found);
}
