#include "kmd-interface/texture.h"

#include "kmd-interface/abi/texture_1.h"
#include "kmd-interface/ring.h"
#include "util/host_modes.h"

enum { TALL_BLOCK = 4, VOLUME_BLOCK_HEIGHT = 2, VOLUME_BLOCK_DEPTH = 4 }; /* as shifts */

struct tiling kmd_choose_tiling(uint32_t width, uint32_t height, uint32_t depth, unsigned texel_bytes)
{
    const struct tiling largest = {
        width * texel_bytes,       height, depth, depth > 1 ? VOLUME_BLOCK_HEIGHT : TALL_BLOCK, VOLUME_BLOCK_DEPTH,
        gob_format_of(texel_bytes)};
    return tiling_of_level(largest, texel_bytes, 0);
}

static void set_format(struct texture_entry *header, struct kmd_texel texel)
{
    texture_set(header, HEADER_COMPONENTS, texel_components(texel.channels, texel.channel_bytes));
    texture_set(header, HEADER_DATA_TYPE, texel.type);
    for (unsigned channel = 0; channel < TEXTURE_CHANNELS; channel++)
        texture_set(header, texture_element(HEADER_X_SOURCE, channel),
                    channel < texel.channels ? SOURCE_RED + channel : SOURCE_ZERO);
}

static uint32_t depth_of(const struct kmd_image *image)
{
    bool of_cubes = image->type == TEXTURE_CUBE || image->type == TEXTURE_CUBE_LAYERED;
    return image->type == TEXTURE_3D ? image->tiling.slices : of_cubes ? image->layers / CUBE_FACES : image->layers;
}

static struct texture_entry header_of_version_2(const struct kmd_image *image, const struct kmd_sampler *sampler)
{
    struct texture_entry header = {0};
    texture_set(&header, HEADER_ADDRESS, image->address);
    set_format(&header, image->texel);
    if (image->type == TEXTURE_BUFFER) {
        texture_set(&header, HEADER_VERSION, HEADER_BUFFER);
        texture_set(&header, HEADER_BUFFER_LAST, image->buffer_texels - 1);
        return header;
    }
    if (image->pitch) {
        texture_set(&header, HEADER_VERSION, HEADER_PITCHED);
        texture_set(&header, HEADER_PITCH, image->pitch / PITCH_UNIT_BYTES);
        texture_set(&header, HEADER_PITCH_LOD_QUALITY, BITS_MAX(HEADER_PITCH_LOD_QUALITY));
    } else {
        texture_set(&header, HEADER_VERSION, HEADER_BLOCK_LINEAR);
        texture_set(&header, HEADER_BLOCK_HEIGHT, image->tiling.height_shift);
        texture_set(&header, HEADER_BLOCK_DEPTH, image->tiling.depth_shift);
        texture_set(&header, HEADER_LOD_QUALITY, BITS_MAX(HEADER_LOD_QUALITY));
        texture_set(&header, HEADER_LAST_Z, depth_of(image) - 1);
        texture_set(&header, HEADER_LAST_LEVEL, image->levels - 1);
        texture_set(&header, HEADER_VIEW_FIRST_LEVEL, image->first_level);
        texture_set(&header, HEADER_VIEW_LAST_LEVEL, image->last_level);
    }
    texture_set(&header, HEADER_TYPE, image->type);
    texture_set(&header, HEADER_LAST_X, image->tiling.row_bytes / kmd_texel_bytes(image->texel) - 1);
    texture_set(&header, HEADER_LAST_Y, image->tiling.rows - 1);
    texture_set(&header, HEADER_NORMALIZED, sampler->normalized);
    texture_set(&header, HEADER_SRGB, sampler->srgb);
    texture_set(&header, HEADER_BORDER_FROM_SAMPLER, true);
    texture_set(&header, HEADER_FINE_SPREAD, SPREAD_TWO);
    texture_set(&header, HEADER_COARSE_SPREAD, SPREAD_ONE);
    return header;
}

struct texture_entry kmd_texture_header(const struct kmd_gpu *gpu, const struct kmd_image *image,
                                        const struct kmd_sampler *sampler)
{
    struct texture_entry header = header_of_version_2(image, sampler);
    return gpu->generation->has_headers_2 ? header : header_to_version_1(&header);
}

/* A NaN gives the least. */
static int64_t in_level_steps(float level, int64_t least, int64_t most)
{
    return WITH_PLAIN_MODES(level, level * LEVEL_STEPS > (float)most    ? most
                                   : level * LEVEL_STEPS > (float)least ? (int64_t)(level * LEVEL_STEPS)
                                                                        : least);
}

/* The codes stand for 1, 2, 4, 6, 8, 10, 12 and 16 samples. */
static unsigned anisotropy_code(unsigned samples)
{
    enum { MOST_SAMPLES = 16 };
    const unsigned last = BITS_MAX(SAMPLER_ANISOTROPY);
    return samples >= MOST_SAMPLES ? last : MIN(samples / 2, last - 1);
}

struct texture_entry kmd_texture_sampler(const struct kmd_image *image, const struct kmd_sampler *sampler)
{
    struct texture_entry entry = {0};
    for (unsigned axis = 0; axis < COUNT_OF(sampler->address_modes); axis++)
        texture_set(&entry, texture_element(SAMPLER_ADDRESS_X, axis), sampler->address_modes[axis]);
    enum texture_filter filter = sampler->linear ? FILTER_LINEAR : FILTER_POINT;
    unsigned anisotropy = sampler->linear ? anisotropy_code(sampler->anisotropy) : 0;
    texture_set(&entry, SAMPLER_SRGB, sampler->srgb);
    texture_set(&entry, SAMPLER_ANISOTROPY, anisotropy);
    texture_set(&entry, SAMPLER_MAGNIFY, filter);
    texture_set(&entry, SAMPLER_MINIFY, anisotropy ? FILTER_ANISOTROPIC : filter);
    texture_set(&entry, SAMPLER_MIP_FILTER,
                image->levels == 1               ? MIP_NONE
                : sampler->linear_between_levels ? MIP_LINEAR
                                                 : MIP_POINT);
    texture_set(&entry, SAMPLER_CUBE_SEAMS, sampler->seamless ? SEAMS_SPAN : SEAMS_CLAMP);
    const int64_t most = BITS_MAX(SAMPLER_MOST_LEVEL);
    texture_set(&entry, SAMPLER_LEVEL_BIAS, in_level_steps(sampler->level_bias, -most - 1, most));
    texture_set(&entry, SAMPLER_LEAST_LEVEL, in_level_steps(sampler->least_level, 0, most));
    texture_set(&entry, SAMPLER_MOST_LEVEL, in_level_steps(sampler->most_level, 0, most));
    for (unsigned channel = 0; channel < TEXTURE_CHANNELS; channel++) {
        uint32_t bits;
        memcpy(&bits, &sampler->border[channel], sizeof bits);
        texture_set(&entry, texture_element(SAMPLER_BORDER_RED, channel), bits);
    }
    return entry;
}

/* Every grid's descriptor empties the caches of headers and samplers, so a new entry needs no command. */
void kmd_push_texture_pools(struct kmd_channel *channel)
{
    uint64_t headers = channel->group->texture_pools, samplers = headers + offsetof(struct kmd_texture_pools, samplers);
    PUSH(channel, COMPUTE, TEXTURE_POOL_HIGH, HIGH_LOW(headers), KMD_TEXTURE_ENTRIES - 1);
    PUSH(channel, COMPUTE, SAMPLER_POOL_HIGH, HIGH_LOW(samplers), KMD_TEXTURE_ENTRIES - 1);
}
