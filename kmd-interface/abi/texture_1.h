/* Texture headers of version 1 (NVC597_TEXHEAD_*), which Turing, Ampere and Ada have, as a list of where the fields of
 * version 2 lie in them. Samplers are the same in both. */
#pragma once

#include "kmd-interface/abi/texture.h"

enum { HEADER_1_BUFFER = 0, HEADER_1_BORDER_FROM_SAMPLER = 7 };

static const uint8_t header_1_texel_types[] = {
    [TEXEL_SNORM] = 1, [TEXEL_UNORM] = 2, [TEXEL_SINT] = 3, [TEXEL_UINT] = 4, [TEXEL_FLOAT] = 7};

enum {
    IN_PITCHED = 1 << HEADER_PITCHED,
    IN_BLOCK_LINEAR = 1 << HEADER_BLOCK_LINEAR,
    IN_BUFFER = 1 << HEADER_BUFFER,
    IN_IMAGES = IN_PITCHED | IN_BLOCK_LINEAR,
    IN_ALL = IN_IMAGES | IN_BUFFER,
};

/* The place holds the field's bits from `shift` on. */
static const struct header_place {
    uint32_t field, place;
    uint8_t kinds, shift;
} header_1_places[] = {
    {HEADER_COMPONENTS, BITS(6, 0), IN_ALL},
    {BITS(107, 96), BITS(30, 19), IN_ALL}, /* the four sources */
    {HEADER_ADDRESS, BITS(63, 32), IN_ALL},
    {HEADER_ADDRESS, BITS(80, 64), IN_ALL, 32},
    {HEADER_BUFFER_LAST, BITS(143, 128), IN_BUFFER},
    {HEADER_BUFFER_LAST, BITS(111, 96), IN_BUFFER, 16},
    {HEADER_PITCH, BITS(111, 96), IN_PITCHED},
    {HEADER_PITCH, BITS(145, 145), IN_PITCHED, 16},
    {HEADER_PITCH_LOD_QUALITY, BITS(114, 112), IN_PITCHED},
    {HEADER_BLOCK_HEIGHT, BITS(101, 99), IN_BLOCK_LINEAR},
    {HEADER_BLOCK_DEPTH, BITS(104, 102), IN_BLOCK_LINEAR},
    {HEADER_LOD_QUALITY, BITS(114, 112), IN_BLOCK_LINEAR},
    {HEADER_LAST_Z, BITS(189, 176), IN_BLOCK_LINEAR},
    {HEADER_LAST_Z, BITS(145, 145), IN_BLOCK_LINEAR, 14},
    {HEADER_LAST_LEVEL, BITS(127, 124), IN_IMAGES},
    {HEADER_LAST_X, BITS(144, 128), IN_IMAGES},
    {HEADER_LAST_Y, BITS(175, 160), IN_IMAGES},
    {HEADER_LAST_Y, BITS(146, 146), IN_IMAGES, 16},
    {HEADER_SRGB, BITS(150, 150), IN_IMAGES},
    {HEADER_TYPE, HEADER_1_TYPE, IN_IMAGES},
    {HEADER_NORMALIZED, BITS(191, 191), IN_IMAGES},
    {HEADER_FINE_SPREAD, BITS(216, 215), IN_IMAGES},
    {HEADER_COARSE_SPREAD, BITS(218, 217), IN_IMAGES},
    {HEADER_VIEW_FIRST_LEVEL, BITS(227, 224), IN_IMAGES},
    {HEADER_VIEW_LAST_LEVEL, BITS(231, 228), IN_IMAGES},
};

enum { HEADER_1_PLACES = sizeof header_1_places / sizeof *header_1_places };

static inline struct texture_entry header_to_version_1(const struct texture_entry *header)
{
    enum header_version kind = texture_get(header, HEADER_VERSION);
    struct texture_entry old = {0};
    for (const struct header_place *row = header_1_places; row < header_1_places + HEADER_1_PLACES; row++)
        if (row->kinds >> kind & 1)
            texture_set(&old, row->place, texture_get(header, row->field) >> row->shift);
    for (unsigned channel = 0; channel < TEXTURE_CHANNELS; channel++)
        texture_set(&old, texture_element(HEADER_1_RED_TYPE, channel),
                    header_1_texel_types[texture_get(header, HEADER_DATA_TYPE)]);
    if (kind == HEADER_BUFFER) {
        texture_set(&old, HEADER_1_TYPE, TEXTURE_BUFFER);
        return old;
    }
    texture_set(&old, HEADER_1_VERSION, kind);
    if (texture_get(header, HEADER_BORDER_FROM_SAMPLER))
        texture_set(&old, HEADER_1_BORDER_SIZE, HEADER_1_BORDER_FROM_SAMPLER);
    return old;
}

/* One whose texels have no known type, such as an empty one, comes back empty. */
static inline struct texture_entry header_from_version_1(const struct texture_entry *old)
{
    unsigned kind = texture_get(old, HEADER_1_VERSION);
    unsigned type = texture_get(old, HEADER_1_RED_TYPE);
    const uint8_t *known = type ? __builtin_memchr(header_1_texel_types, type, sizeof header_1_texel_types) : NULL;
    struct texture_entry header = {0};
    if (!known)
        return header;
    kind = kind == HEADER_1_BUFFER ? HEADER_BUFFER : kind;
    for (const struct header_place *row = header_1_places; row < header_1_places + HEADER_1_PLACES; row++)
        if (row->kinds >> kind & 1)
            texture_set(&header, row->field, texture_get(old, row->place) << row->shift);
    texture_set(&header, HEADER_VERSION, kind);
    texture_set(&header, HEADER_DATA_TYPE, known - header_1_texel_types);
    return header;
}
