/* Texture headers (version 2, NVCB97_TEXHEAD_V2_*), samplers (NVCB97_TEXSAMP*), and the block-linear layout. */
#pragma once

#include "kmd-interface/abi/layout.h"

/* A header or a sampler. No field crosses from one word to the next. */
struct texture_entry {
    uint64_t words[4];
};

enum texture_field {
    /* Every header. */
    HEADER_ADDRESS = BITS(56, 0),
    HEADER_X_SOURCE = BITS(98, 96), /* Y, Z and W follow */
    HEADER_DATA_TYPE = BITS(111, 108),
    HEADER_COMPONENTS = BITS(117, 112),
    HEADER_VERSION = BITS(127, 124),

    /* One version each. */
    HEADER_BUFFER_LAST = BITS(95, 64),
    HEADER_PITCH = BITS(80, 64), /* in units of PITCH_UNIT_BYTES */
    HEADER_PITCH_LOD_QUALITY = BITS(83, 81),
    HEADER_BLOCK_HEIGHT = BITS(69, 67),
    HEADER_BLOCK_DEPTH = BITS(72, 70),
    HEADER_LOD_QUALITY = BITS(82, 80),

    /* Pitched and block-linear. */
    HEADER_LAST_LEVEL = BITS(95, 92),
    HEADER_LAST_X = BITS(144, 128),
    HEADER_NORMALIZED = BITS(145, 145),
    HEADER_SRGB = BITS(149, 149),
    HEADER_TYPE = BITS(153, 150),
    HEADER_BORDER_FROM_SAMPLER = BITS(156, 156),
    HEADER_LAST_Y = BITS(176, 160),
    HEADER_LAST_Z = BITS(191, 177), /* or the last layer; a cube is one */
    HEADER_FINE_SPREAD = BITS(216, 215),
    HEADER_COARSE_SPREAD = BITS(218, 217),
    HEADER_VIEW_FIRST_LEVEL = BITS(227, 224),
    HEADER_VIEW_LAST_LEVEL = BITS(231, 228),

    /* Version 1 (texture_1.h) */
    HEADER_1_RED_TYPE = BITS(9, 7), /* green, blue and alpha follow */
    HEADER_1_VERSION = BITS(87, 85),
    HEADER_1_TYPE = BITS(154, 151),
    HEADER_1_BORDER_SIZE = BITS(159, 157),

    SAMPLER_ADDRESS_X = BITS(2, 0), /* Y and Z follow */
    SAMPLER_SRGB = BITS(13, 13),
    SAMPLER_ANISOTROPY = BITS(22, 20),
    SAMPLER_MAGNIFY = BITS(34, 32),
    SAMPLER_MINIFY = BITS(37, 36),
    SAMPLER_MIP_FILTER = BITS(39, 38),
    SAMPLER_CUBE_SEAMS = BITS(41, 40),
    SAMPLER_LEVEL_BIAS = BITS(56, 44), /* this and the next two count LEVEL_STEPS */
    SAMPLER_LEAST_LEVEL = BITS(75, 64),
    SAMPLER_MOST_LEVEL = BITS(87, 76),
    SAMPLER_BORDER_RED = BITS(159, 128), /* green, blue and alpha follow */
};

enum { PITCH_UNIT_BYTES = 32, LEVEL_STEPS = 256, TEXTURE_CHANNELS = 4, CUBE_FACES = 6 };

enum header_version { HEADER_PITCHED = 2, HEADER_BLOCK_LINEAR = 3, HEADER_BUFFER = 5 };
enum texel_source { SOURCE_ZERO, SOURCE_RED = 2, SOURCE_INTEGER_ONE = 6, SOURCE_FLOAT_ONE };
enum texel_type { TEXEL_UNORM, TEXEL_SNORM, TEXEL_FLOAT, TEXEL_UINT = 6, TEXEL_SINT };
enum texture_type {
    TEXTURE_1D,
    TEXTURE_2D,
    TEXTURE_3D,
    TEXTURE_CUBE,
    TEXTURE_1D_LAYERED,
    TEXTURE_2D_LAYERED,
    TEXTURE_BUFFER,
    TEXTURE_2D_ONE_LEVEL,
    TEXTURE_CUBE_LAYERED,
};
enum texture_address_mode { ADDRESS_WRAP, ADDRESS_MIRROR, ADDRESS_CLAMP, ADDRESS_BORDER };
enum texture_filter { FILTER_POINT = 1, FILTER_LINEAR, FILTER_ANISOTROPIC };
enum texture_mip_filter { MIP_NONE = 1, MIP_POINT, MIP_LINEAR };
enum texture_spread { SPREAD_ONE = 1, SPREAD_TWO };
enum texture_seams { SEAMS_CLAMP = 1, SEAMS_SPAN };

/* The value of HEADER_COMPONENTS for 1, 2 or 4 channels of 1, 2 or 4 bytes. */
static inline unsigned texel_components(unsigned channels, unsigned channel_bytes)
{
    static const uint8_t codes[3][3] = {{0x1d, 0x1b, 0x0f}, {0x18, 0x0c, 0x04}, {0x08, 0x03, 0x01}};
    return codes[channels / 2][channel_bytes / 2];
}

/* The field that lies `index` of its own widths further on. */
static inline enum texture_field texture_element(enum texture_field field, unsigned index)
{
    return field + index * BITS_WIDTH(field);
}

static inline uint64_t texture_get(const struct texture_entry *entry, enum texture_field field)
{
    return entry->words[BITS_LOW(field) / 64] >> BITS_LOW(field) % 64 & BITS_MAX(field);
}

/* The field must be zero. */
static inline void texture_set(struct texture_entry *entry, enum texture_field field, uint64_t value)
{
    entry->words[BITS_LOW(field) / 64] |= (value & BITS_MAX(field)) << BITS_LOW(field) % 64;
}

/* ---- Block-linear memory. A GOB is 8 rows of 64 bytes, and a block a stack of GOBs: first down, then deep. ---- */

enum { GOB_ROW_BYTES = 64, GOB_ROWS = 8, GOB_BYTES = GOB_ROW_BYTES * GOB_ROWS, GOB_HEIGHT_CODE = 1 };
enum { GOB_PIECE_BYTES = 16 }; /* of a row, which lie together */

/* One mipmap level of one layer. Its blocks lie in row-major order. */
struct tiling {
    uint32_t row_bytes, rows, slices;
    uint8_t height_shift, depth_shift; /* a block has 2^this GOBs */
    uint8_t gob_format;                /* matters only on the GPUs that have several */
};

/* Blackwell's GB20x arranges a GOB in one way for texels of one byte, in another for two, and in a third for the rest
 * (KIND_BPP). */
static inline unsigned gob_format_of(unsigned texel_bytes)
{
    return texel_bytes <= sizeof(uint16_t) ? texel_bytes : 0;
}

static inline uint32_t tiling_block_bytes(struct tiling tiling)
{
    return GOB_BYTES << (tiling.height_shift + tiling.depth_shift);
}

static inline uint64_t tiling_blocks_across(struct tiling tiling)
{
    return (tiling.row_bytes - 1) / GOB_ROW_BYTES + 1;
}

static inline uint64_t tiling_blocks_down(struct tiling tiling)
{
    return ((tiling.rows - 1) / GOB_ROWS >> tiling.height_shift) + 1;
}

static inline uint64_t tiling_bytes(struct tiling tiling)
{
    uint64_t blocks_deep = ((tiling.slices - 1) >> tiling.depth_shift) + 1;
    return tiling_blocks_across(tiling) * tiling_blocks_down(tiling) * blocks_deep * tiling_block_bytes(tiling);
}

static inline uint32_t size_at_level(uint32_t size, unsigned level)
{
    return size >> level ? size >> level : 1;
}

/* The hardware halves a level's blocks for as long as half a block would cover it. */
static inline struct tiling tiling_of_level(struct tiling base, unsigned texel_bytes, unsigned level)
{
    struct tiling tiling = {size_at_level(base.row_bytes / texel_bytes, level) * texel_bytes,
                            size_at_level(base.rows, level),
                            size_at_level(base.slices, level),
                            base.height_shift,
                            base.depth_shift,
                            base.gob_format};
    while (tiling.height_shift && (uint32_t)GOB_ROWS << (tiling.height_shift - 1) >= tiling.rows)
        tiling.height_shift--;
    while (tiling.depth_shift && 1u << (tiling.depth_shift - 1) >= tiling.slices)
        tiling.depth_shift--;
    return tiling;
}

/* A layer holds its levels one after another, and ends on a block of the first. */
static inline uint64_t tiling_level_offset(struct tiling base, unsigned texel_bytes, unsigned level)
{
    uint64_t offset = 0;
    while (level--)
        offset += tiling_bytes(tiling_of_level(base, texel_bytes, level));
    return offset;
}

static inline uint64_t tiling_layer_bytes(struct tiling base, unsigned texel_bytes, unsigned levels)
{
    uint64_t block_bytes = tiling_block_bytes(tiling_of_level(base, texel_bytes, 0));
    return (tiling_level_offset(base, texel_bytes, levels) + block_bytes - 1) / block_bytes * block_bytes;
}
