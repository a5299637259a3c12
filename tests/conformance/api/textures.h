/* Arrays and texture objects through the driver API, for the programs that read them. */
#pragma once

#include "conform.h"

#include <initializer_list>
#include <vector>

struct Shape {
    size_t width, height = 0, depth = 0;
    unsigned flags = 0;
};

static inline CUDA_ARRAY3D_DESCRIPTOR describe_array(Shape shape, CUarray_format format, unsigned channels)
{
    return {shape.width, shape.height, shape.depth, format, channels, shape.flags};
}

static inline CUDA_MEMCPY3D whole_array(CUarray array, size_t element_bytes)
{
    CUDA_ARRAY3D_DESCRIPTOR description;
    NEED(cuArray3DGetDescriptor(&description, array));
    CUDA_MEMCPY3D copy = {};
    copy.WidthInBytes = description.Width * element_bytes;
    copy.Height = description.Height ? description.Height : 1;
    copy.Depth = description.Depth ? description.Depth : 1;
    return copy;
}

static inline void upload(CUarray array, const void *data, size_t element_bytes)
{
    CUDA_MEMCPY3D copy = whole_array(array, element_bytes);
    copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = data, copy.srcPitch = copy.WidthInBytes,
    copy.srcHeight = copy.Height;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY, copy.dstArray = array;
    NEED(cuMemcpy3D(&copy));
}

static inline std::vector<unsigned char> download(CUarray array, size_t element_bytes)
{
    CUDA_MEMCPY3D copy = whole_array(array, element_bytes);
    std::vector<unsigned char> data(copy.WidthInBytes * copy.Height * copy.Depth);
    copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = data.data(), copy.dstPitch = copy.WidthInBytes,
    copy.dstHeight = copy.Height;
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY, copy.srcArray = array;
    NEED(cuMemcpy3D(&copy));
    return data;
}

/* Texel (x, y, z) of an array of floats becomes base + x + 100 y + 10000 z. */
static inline void number_texels(CUarray array, float base)
{
    CUDA_MEMCPY3D size = whole_array(array, 1);
    std::vector<float> texels;
    for (size_t z = 0; z < size.Depth; z++)
        for (size_t y = 0; y < size.Height; y++)
            for (size_t x = 0; x < size.WidthInBytes; x++)
                texels.push_back(base + x + 100 * y + 10000 * z);
    upload(array, texels.data(), sizeof(float));
}

static inline CUarray make_array(Shape shape, CUarray_format format = CU_AD_FORMAT_FLOAT, unsigned channels = 1)
{
    CUDA_ARRAY3D_DESCRIPTOR description = describe_array(shape, format, channels);
    CUarray array;
    NEED(cuArray3DCreate(&array, &description));
    return array;
}

static inline CUarray level_of(CUmipmappedArray mipmap, unsigned level)
{
    CUarray array;
    NEED(cuMipmappedArrayGetLevel(&array, mipmap, level));
    return array;
}

/* Each level adds 100000 to its texels. */
static inline CUmipmappedArray numbered_mipmap(Shape shape, unsigned levels)
{
    CUDA_ARRAY3D_DESCRIPTOR description = describe_array(shape, CU_AD_FORMAT_FLOAT, 1);
    CUmipmappedArray mipmap;
    NEED(cuMipmappedArrayCreate(&mipmap, &description, levels));
    for (unsigned level = 0; level < levels; level++)
        number_texels(level_of(mipmap, level), 100000 * level);
    return mipmap;
}

static inline CUDA_RESOURCE_DESC resource_of(CUarray array)
{
    CUDA_RESOURCE_DESC resource = {};
    resource.res.array.hArray = array;
    return resource;
}

static inline CUDA_RESOURCE_DESC resource_of(CUmipmappedArray mipmap)
{
    CUDA_RESOURCE_DESC resource = {};
    resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    resource.res.mipmap.hMipmappedArray = mipmap;
    return resource;
}

static inline CUDA_TEXTURE_DESC sampler(unsigned flags = 0, CUfilter_mode filter = CU_TR_FILTER_MODE_POINT,
                                        CUaddress_mode address = CU_TR_ADDRESS_MODE_CLAMP)
{
    CUDA_TEXTURE_DESC description = {};
    description.addressMode[0] = description.addressMode[1] = description.addressMode[2] = address;
    description.filterMode = filter;
    description.flags = flags;
    description.maxMipmapLevelClamp = 15;
    return description;
}

static inline CUtexObject make_texture(CUDA_RESOURCE_DESC resource, CUDA_TEXTURE_DESC description,
                                       const CUDA_RESOURCE_VIEW_DESC *view = nullptr)
{
    CUtexObject texture;
    NEED(cuTexObjectCreate(&texture, &resource, &description, view));
    return texture;
}
