/* How a texture is read: its address modes, filters and levels. */
#include "libcuda/texture/texture.h"

enum {
    KNOWN_FLAGS = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                  CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP
};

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

CUresult sampler_of(const CUDA_TEXTURE_DESC *given, bool is_mipmap, struct kmd_image *image,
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
