/* What a texture header describes, and its texels. Textures and surfaces share this. */
#pragma once

#include "kmd-interface/abi/texture.h"
#include "softgpu/sm/instructions.h"

/* The sources of every texture and surface instruction. */
enum { TEXTURE_COORDINATES, TEXTURE_EXTRAS, TEXTURE_HANDLE, TEXTURE_HANDLE_OFFSET, TEXTURE_CHANNEL_MASK };

struct image {
    struct texture_entry header;
    uint32_t handle;
    enum texture_type type;
    enum texel_type texel_type;
    unsigned channels, channel_bytes, texel_bytes;
    uint32_t size[3], layers;
    unsigned first_level, level_count; /* of the view */
    struct tiling tiling;
    uint64_t layer_bytes;
};

/* One level of an image, counted from the first of its view. */
struct level {
    const struct image *image;
    uint64_t address;
    int64_t size[3];
    struct tiling tiling;
};

/* Gives false for an empty header, which reads as zeros. */
bool image_of_step(struct warp *warp, const struct step *step, uint32_t lanes, struct image *image)
    PER_LEVEL(image_of_step);
void image_read_sampler(struct warp *warp, uint32_t lanes, const struct image *image, struct texture_entry *sampler)
    PER_LEVEL(image_read_sampler);
struct level image_level(const struct image *image, unsigned level) PER_LEVEL(image_level);

/* `at` lies within the level, and its x counts bytes. */
uint8_t *level_locate(struct warp *warp, unsigned lane, const struct level *level, const int64_t at[3], uint32_t layer,
                      unsigned bytes, bool is_write) PER_LEVEL(level_locate);

/* Channels are words: floats, or integers if the image holds those. */
void texel_read(const struct image *image, const uint8_t *memory, uint32_t channels[TEXTURE_CHANNELS])
    PER_LEVEL(texel_read);
void texel_write(const struct image *image, uint8_t *memory, const uint32_t channels[TEXTURE_CHANNELS])
    PER_LEVEL(texel_write);

/* Channel `index` as the header presents it to a kernel. */
uint32_t texel_component(const struct image *image, const uint32_t channels[TEXTURE_CHANNELS], unsigned index)
    PER_LEVEL(texel_component);
