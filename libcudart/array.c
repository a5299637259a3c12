/* Arrays. A cudaArray_t is the driver's CUarray. */
#include "libcudart/array.h"

#include <limits.h>

enum { MAX_CHANNELS = 4 };

static const struct format_row {
    enum cudaChannelFormatKind kind;
    int bits;
    unsigned channels; /* 0: one, two or four */
    CUarray_format code;
} formats[] = {
    {cudaChannelFormatKindUnsigned, 8, 0, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, 0, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, 0, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, 0, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, 0, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, 0, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, 0, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, 0, CU_AD_FORMAT_FLOAT},
    {cudaChannelFormatKindNV12, 8, 3, CU_AD_FORMAT_NV12},
    {cudaChannelFormatKindUnsignedNormalized8X1, 8, 1, CU_AD_FORMAT_UNORM_INT8X1},
    {cudaChannelFormatKindUnsignedNormalized8X2, 8, 2, CU_AD_FORMAT_UNORM_INT8X2},
    {cudaChannelFormatKindUnsignedNormalized8X4, 8, 4, CU_AD_FORMAT_UNORM_INT8X4},
    {cudaChannelFormatKindUnsignedNormalized16X1, 16, 1, CU_AD_FORMAT_UNORM_INT16X1},
    {cudaChannelFormatKindUnsignedNormalized16X2, 16, 2, CU_AD_FORMAT_UNORM_INT16X2},
    {cudaChannelFormatKindUnsignedNormalized16X4, 16, 4, CU_AD_FORMAT_UNORM_INT16X4},
    {cudaChannelFormatKindSignedNormalized8X1, 8, 1, CU_AD_FORMAT_SNORM_INT8X1},
    {cudaChannelFormatKindSignedNormalized8X2, 8, 2, CU_AD_FORMAT_SNORM_INT8X2},
    {cudaChannelFormatKindSignedNormalized8X4, 8, 4, CU_AD_FORMAT_SNORM_INT8X4},
    {cudaChannelFormatKindSignedNormalized16X1, 16, 1, CU_AD_FORMAT_SNORM_INT16X1},
    {cudaChannelFormatKindSignedNormalized16X2, 16, 2, CU_AD_FORMAT_SNORM_INT16X2},
    {cudaChannelFormatKindSignedNormalized16X4, 16, 4, CU_AD_FORMAT_SNORM_INT16X4},
    {cudaChannelFormatKindUnsignedBlockCompressed1, 8, 4, CU_AD_FORMAT_BC1_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed1SRGB, 8, 4, CU_AD_FORMAT_BC1_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed2, 8, 4, CU_AD_FORMAT_BC2_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed2SRGB, 8, 4, CU_AD_FORMAT_BC2_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed3, 8, 4, CU_AD_FORMAT_BC3_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed3SRGB, 8, 4, CU_AD_FORMAT_BC3_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed7, 8, 4, CU_AD_FORMAT_BC7_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed7SRGB, 8, 4, CU_AD_FORMAT_BC7_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed4, 8, 1, CU_AD_FORMAT_BC4_UNORM},
    {cudaChannelFormatKindSignedBlockCompressed4, 8, 1, CU_AD_FORMAT_BC4_SNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed5, 8, 2, CU_AD_FORMAT_BC5_UNORM},
    {cudaChannelFormatKindSignedBlockCompressed5, 8, 2, CU_AD_FORMAT_BC5_SNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed6H, 16, 3, CU_AD_FORMAT_BC6H_UF16},
    {cudaChannelFormatKindSignedBlockCompressed6H, 16, 3, CU_AD_FORMAT_BC6H_SF16},
};

/* Channels are filled from x on and have one size. Any other description has none. */
static unsigned count_channels(const struct cudaChannelFormatDesc *format)
{
    const int bits[MAX_CHANNELS] = {format->x, format->y, format->z, format->w};
    unsigned count = 0;
    while (count < MAX_CHANNELS && bits[count] == bits[0])
        count++;
    for (unsigned i = count; i < MAX_CHANNELS; i++)
        if (bits[i])
            return 0;
    return count;
}

cudaError_t format_to_driver(const struct cudaChannelFormatDesc *format, CUarray_format *code, unsigned *channels)
{
    NEED(format);
    *channels = count_channels(format);
    for (const struct format_row *row = formats; row < formats + COUNT_OF(formats); row++) {
        if (row->kind == format->f && row->bits == format->x &&
            (row->channels ? row->channels == *channels : is_power_of_two(*channels))) {
            *code = row->code;
            return cudaSuccess;
        }
    }
    log_error("no element format of kind %d has channels of %d, %d, %d and %d bits", format->f, format->x, format->y,
              format->z, format->w);
    return record_error(cudaErrorInvalidChannelDescriptor);
}

cudaError_t format_from_driver(struct cudaChannelFormatDesc *format, CUarray_format code, unsigned channels)
{
    for (const struct format_row *row = formats; row < formats + COUNT_OF(formats); row++) {
        if (row->code == code) {
            *format = cudaCreateChannelDesc(row->bits, channels > 1 ? row->bits : 0, channels > 2 ? row->bits : 0,
                                            channels > 3 ? row->bits : 0, row->kind);
            return cudaSuccess;
        }
    }
    log_error("the runtime has no name for the driver's array format %#x", code);
    return record_error(cudaErrorInvalidChannelDescriptor);
}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static cudaError_t describe(CUDA_ARRAY3D_DESCRIPTOR *shape, const struct cudaChannelFormatDesc *format,
                            struct cudaExtent extent, unsigned flags)
{
    *shape = (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = extent.width, .Height = extent.height, .Depth = extent.depth, .Flags = flags};
    return format_to_driver(format, &shape->Format, &shape->NumChannels);
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
                              unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(describe(&shape, format, extent, flags));
    return CALL_IN_CONTEXT(cuArray3DCreate, (CUarray *)array, &shape);
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format, size_t width, size_t height,
                            unsigned flags)
{
    return cudaMalloc3DArray(array, format, make_cudaExtent(width, height, 0), flags);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmap, const struct cudaChannelFormatDesc *format,
                                     struct cudaExtent extent, unsigned levels, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(describe(&shape, format, extent, flags));
    return CALL_IN_CONTEXT(cuMipmappedArrayCreate, (CUmipmappedArray *)mipmap, &shape, levels);
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    return array ? CALL_IN_CONTEXT(cuArrayDestroy, (CUarray)array) : context_enter();
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap)
{
    return mipmap ? CALL_IN_CONTEXT(cuMipmappedArrayDestroy, (CUmipmappedArray)mipmap) : context_enter();
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *format, struct cudaExtent *extent, unsigned *flags,
                             cudaArray_t array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(CALL_IN_CONTEXT(cuArray3DGetDescriptor, &shape, (CUarray)array));
    if (extent)
        *extent = make_cudaExtent(shape.Width, shape.Height, shape.Depth);
    if (flags)
        *flags = shape.Flags;
    return format ? format_from_driver(format, shape.Format, shape.NumChannels) : cudaSuccess;
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *format, cudaArray_const_t array)
{
    NEED(format);
    return cudaArrayGetInfo(format, NULL, NULL, (cudaArray_t)array);
}

cudaError_t array_element_bytes(CUarray array, size_t *bytes)
{
    struct cudaChannelFormatDesc format;
    TRY(cudaGetChannelDesc(&format, (cudaArray_t)array));
    *bytes = (format.x + format.y + format.z + format.w) / CHAR_BIT;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *elements, const struct cudaChannelFormatDesc *format,
                                                 int device)
{
    CUarray_format code;
    unsigned channels;
    TRY(format_to_driver(format, &code, &channels));
    return CALL(cuDeviceGetTexture1DLinearMaxWidth, elements, code, channels, device);
}
