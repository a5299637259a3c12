/* The formats of texels: 1, 2 or 4 equal channels of integers, fractions or floats. */
#include "libcuda/texture/texture.h"

enum { CHANNEL_COUNTS = 3 }; /* the named formats come in runs of 1, 2 and 4 channels */

static CUresult refuse_format(unsigned format)
{
    return fail(CUDA_ERROR_NOT_SUPPORTED,
                "format %#x is compressed, packed or for video; such formats are not implemented", format);
}

CUresult texel_of_format(CUarray_format format, unsigned channels, struct kmd_texel *texel)
{
    static const struct kmd_texel plain[] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = {TEXEL_UINT, 0, 1},  [CU_AD_FORMAT_UNSIGNED_INT16] = {TEXEL_UINT, 0, 2},
        [CU_AD_FORMAT_UNSIGNED_INT32] = {TEXEL_UINT, 0, 4}, [CU_AD_FORMAT_SIGNED_INT8] = {TEXEL_SINT, 0, 1},
        [CU_AD_FORMAT_SIGNED_INT16] = {TEXEL_SINT, 0, 2},   [CU_AD_FORMAT_SIGNED_INT32] = {TEXEL_SINT, 0, 4},
        [CU_AD_FORMAT_HALF] = {TEXEL_FLOAT, 0, 2},          [CU_AD_FORMAT_FLOAT] = {TEXEL_FLOAT, 0, 4},
    };
    static const struct kmd_texel fractions[] = {
        {TEXEL_UNORM, 0, 1}, {TEXEL_UNORM, 0, 2}, {TEXEL_SNORM, 0, 1}, {TEXEL_SNORM, 0, 2}};
    if (channels != 1 && channels != 2 && channels != 4)
        return fail(CUDA_ERROR_INVALID_VALUE, "a texel has 1, 2 or 4 channels, not %u", channels);
    if (format >= CU_AD_FORMAT_UNORM_INT8X1 && format <= CU_AD_FORMAT_SNORM_INT16X4) {
        unsigned index = format - CU_AD_FORMAT_UNORM_INT8X1;
        if (channels != 1u << index % CHANNEL_COUNTS)
            return fail(CUDA_ERROR_INVALID_VALUE, "format %#x does not have %u channels", format, channels);
        *texel = fractions[index / CHANNEL_COUNTS];
    } else if (format < COUNT_OF(plain) && plain[format].channel_bytes) {
        *texel = plain[format];
    } else if (format == CU_AD_FORMAT_UNORM_INT_101010_2 ||
               (format >= CU_AD_FORMAT_BC1_UNORM && format <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar)) {
        return refuse_format(format);
    } else {
        return fail(CUDA_ERROR_INVALID_VALUE, "%#x is no format of an array", format);
    }
    texel->channels = channels;
    return CUDA_SUCCESS;
}

CUresult texel_of_view(CUresourceViewFormat format, struct kmd_texel *texel)
{
    static const CUarray_format runs[] = {
        CU_AD_FORMAT_UNSIGNED_INT8,  CU_AD_FORMAT_SIGNED_INT8,  CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_SIGNED_INT16,
        CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32, CU_AD_FORMAT_HALF,           CU_AD_FORMAT_FLOAT};
    unsigned index = format - CU_RES_VIEW_FORMAT_UINT_1X8;
    if (index / CHANNEL_COUNTS < COUNT_OF(runs))
        return texel_of_format(runs[index / CHANNEL_COUNTS], 1u << index % CHANNEL_COUNTS, texel);
    if (format >= CU_RES_VIEW_FORMAT_UNSIGNED_BC1 && format <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7)
        return refuse_format(format);
    return fail(CUDA_ERROR_INVALID_VALUE, "%#x is no format of a view", format);
}
