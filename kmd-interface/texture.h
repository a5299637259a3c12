/* Textures and surfaces. A kernel's handle is an index into two pools, of headers and of samplers. */
#pragma once

#include "kmd-interface/abi/texture.h"
#include "kmd-interface/channel.h"

struct kmd_texel {
    enum texel_type type;
    uint8_t channels, channel_bytes;
};

static inline unsigned kmd_texel_bytes(struct kmd_texel texel)
{
    return texel.channels * texel.channel_bytes;
}

/* What a header describes. A buffer or a pitched image uses only the sizes of `tiling`. */
struct kmd_image {
    uint64_t address;
    enum texture_type type;
    struct kmd_texel texel;
    struct tiling tiling;
    uint64_t buffer_texels;
    uint32_t pitch;  /* 0 for block-linear memory */
    uint32_t layers; /* a cube counts six */
    unsigned levels, first_level, last_level;
};

struct kmd_sampler {
    enum texture_address_mode address_modes[3];
    bool normalized, srgb, linear, linear_between_levels, seamless;
    unsigned anisotropy;
    float level_bias, least_level, most_level, border[TEXTURE_CHANNELS];
};

/* Chooses the blocks of an image. */
struct tiling kmd_choose_tiling(uint32_t width, uint32_t height, uint32_t depth, unsigned texel_bytes);

struct texture_entry kmd_texture_header(const struct kmd_gpu *gpu, const struct kmd_image *image,
                                        const struct kmd_sampler *sampler);
struct texture_entry kmd_texture_sampler(const struct kmd_image *image, const struct kmd_sampler *sampler);

enum { KMD_TEXTURE_ENTRIES = 1 << 17 };

struct kmd_texture_pools {
    struct texture_entry headers[KMD_TEXTURE_ENTRIES], samplers[KMD_TEXTURE_ENTRIES];
};

/* Points the compute engine at the group's `texture_pools`. */
void kmd_push_texture_pools(struct kmd_channel *channel);
