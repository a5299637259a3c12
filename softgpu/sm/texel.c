#include "softgpu/sm/texel.h"

#include "kmd-interface/abi/texture_1.h"
#include "softgpu/gob.h"
#include "softgpu/sm/address.h"
#include "softgpu/sm/floats.h"

enum { HANDLE_BITS = 20 };

static void read_entry(struct warp *warp, uint32_t lanes, uint64_t pool, uint32_t index, struct texture_entry *entry)
{
    memcpy(
        entry,
        locate_one(warp, first_lane(lanes), pool + index * sizeof *entry, (struct access){SPACE_GLOBAL, sizeof *entry}),
        sizeof *entry);
}

static bool find_format(struct image *image)
{
    image->texel_type = texture_get(&image->header, HEADER_DATA_TYPE);
    bool known_type =
        image->texel_type <= TEXEL_FLOAT || image->texel_type == TEXEL_UINT || image->texel_type == TEXEL_SINT;
    for (image->channels = 1; image->channels <= TEXTURE_CHANNELS; image->channels *= 2) {
        for (image->channel_bytes = 1; image->channel_bytes <= sizeof(float); image->channel_bytes *= 2) {
            image->texel_bytes = image->channels * image->channel_bytes;
            if (texel_components(image->channels, image->channel_bytes) ==
                texture_get(&image->header, HEADER_COMPONENTS))
                return known_type;
        }
    }
    return false;
}

static void measure(struct image *image, enum header_version version)
{
    const struct texture_entry *header = &image->header;
    image->size[1] = image->size[2] = image->layers = image->level_count = 1;
    if (version == HEADER_BUFFER) {
        image->type = TEXTURE_BUFFER;
        image->size[0] = texture_get(header, HEADER_BUFFER_LAST) + 1;
        return;
    }
    image->type = texture_get(header, HEADER_TYPE);
    image->size[0] = texture_get(header, HEADER_LAST_X) + 1;
    image->size[1] = texture_get(header, HEADER_LAST_Y) + 1;
    if (version == HEADER_PITCHED)
        return;
    uint32_t depth = texture_get(header, HEADER_LAST_Z) + 1;
    if (image->type == TEXTURE_3D)
        image->size[2] = depth;
    else
        image->layers = image->type == TEXTURE_CUBE || image->type == TEXTURE_CUBE_LAYERED ? depth * CUBE_FACES : depth;
    image->tiling = (struct tiling){image->size[0] * image->texel_bytes, image->size[1], image->size[2],
                                    texture_get(header, HEADER_BLOCK_HEIGHT), texture_get(header, HEADER_BLOCK_DEPTH)};
    image->layer_bytes =
        tiling_layer_bytes(image->tiling, image->texel_bytes, texture_get(header, HEADER_LAST_LEVEL) + 1);
    unsigned last_level = MIN(texture_get(header, HEADER_VIEW_LAST_LEVEL), texture_get(header, HEADER_LAST_LEVEL));
    image->first_level = MIN(texture_get(header, HEADER_VIEW_FIRST_LEVEL), last_level);
    image->level_count = last_level - image->first_level + 1;
}

static uint32_t handle_of(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (has_source(step, TEXTURE_HANDLE))
        return source_rows(warp, step, TEXTURE_HANDLE)->lane[first_lane(lanes)] +
               immediate(step, TEXTURE_HANDLE_OFFSET);
    uint32_t handle;
    memcpy(&handle,
           locate_constant(warp, first_lane(lanes), immediate(step, SASS_HANDLE_BANK),
                           immediate(step, SASS_HANDLE_WORD) * sizeof handle, sizeof handle),
           sizeof handle);
    return handle;
}

bool image_of_step(struct warp *warp, const struct step *step, uint32_t lanes, struct image *image)
{
    const struct sm_launch *launch = &warp->worker->grid->launch;
    *image = (struct image){.handle = handle_of(warp, step, lanes) % (1 << HANDLE_BITS)};
    if (!launch->texture_headers || image->handle > launch->last_texture_header)
        fault(warp, first_lane(lanes), SM_FAULT_ILLEGAL_ADDRESS, "illegal address: %u is no texture or surface object",
              image->handle);
    read_entry(warp, lanes, launch->texture_headers, image->handle, &image->header);
    if (launch->has_version_1_headers)
        image->header = header_from_version_1(&image->header);
    enum header_version version = texture_get(&image->header, HEADER_VERSION);
    if (!version)
        return false;
    if ((version != HEADER_PITCHED && version != HEADER_BLOCK_LINEAR && version != HEADER_BUFFER) ||
        !find_format(image))
        fault_unsupported(warp, "the layout or format of this texture header");
    measure(image, version);
    image->tiling.gob_format = launch->has_gob_formats ? gob_format_of(image->texel_bytes) : 0;
    return true;
}

/* The launch descriptor pairs each header with the sampler of the same index. */
void image_read_sampler(struct warp *warp, uint32_t lanes, const struct image *image, struct texture_entry *sampler)
{
    read_entry(warp, lanes, warp->worker->grid->launch.samplers, image->handle, sampler);
}

struct level image_level(const struct image *image, unsigned level)
{
    level += image->first_level;
    struct level found = {image, texture_get(&image->header, HEADER_ADDRESS)};
    for (unsigned axis = 0; axis < 3; axis++)
        found.size[axis] = size_at_level(image->size[axis], level);
    if (image->layer_bytes) {
        found.address += tiling_level_offset(image->tiling, image->texel_bytes, level);
        found.tiling = tiling_of_level(image->tiling, image->texel_bytes, level);
    }
    return found;
}

uint8_t *level_locate(struct warp *warp, unsigned lane, const struct level *level, const int64_t at[3], uint32_t layer,
                      unsigned bytes, bool is_write)
{
    const struct image *image = level->image;
    uint64_t offset = image->layer_bytes ? layer * image->layer_bytes + gob_offset(level->tiling, at[0], at[1], at[2])
                                         : at[1] * texture_get(&image->header, HEADER_PITCH) * PITCH_UNIT_BYTES + at[0];
    return locate_one(warp, lane, level->address + offset, (struct access){SPACE_GLOBAL, bytes, is_write});
}

/* The integer that stands for 1.0, or the largest of its type. */
static int64_t full_scale(const struct image *image)
{
    bool is_signed = image->texel_type == TEXEL_SNORM || image->texel_type == TEXEL_SINT;
    return (INT64_C(1) << (8 * image->channel_bytes - is_signed)) - 1;
}

/* IEC 61966-2-1. */
static double from_srgb(double value)
{
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

void texel_read(const struct image *image, const uint8_t *memory, uint32_t channels[TEXTURE_CHANNELS])
{
    enum texel_type type = image->texel_type;
    bool is_srgb = image->type != TEXTURE_BUFFER && texture_get(&image->header, HEADER_SRGB);
    for (unsigned channel = 0; channel < image->channels; channel++) {
        uint32_t word = 0;
        memcpy(&word, memory + channel * image->channel_bytes, image->channel_bytes);
        word = extend(word, 8 * image->channel_bytes, type == TEXEL_SNORM || type == TEXEL_SINT);
        if (type == TEXEL_UNORM || type == TEXEL_SNORM) {
            double fraction = MAX((int32_t)word / (double)full_scale(image), -1);
            word = float_bits(is_srgb && channel < TEXTURE_CHANNELS - 1 ? from_srgb(fraction) : fraction);
        } else if (type == TEXEL_FLOAT && image->channel_bytes < sizeof(float)) {
            word = float_bits(widen(word, format_of(SASS_F16)));
        }
        channels[channel] = word;
    }
}

static uint32_t convert_channel(const struct image *image, uint32_t word)
{
    int64_t most = full_scale(image);
    double value = as_float(word);
    switch (image->texel_type) {
    case TEXEL_UINT: return MIN(word, most);
    case TEXEL_SINT: return MIN(MAX((int32_t)word, -most - 1), most);
    case TEXEL_UNORM: return lrint(saturate(value) * (double)most);
    case TEXEL_SNORM: return lrint(copysign(saturate(fabs(value)), value) * (double)most);
    default: return image->channel_bytes == sizeof(float) ? word : narrow(value, format_of(SASS_F16), SASS_RN);
    }
}

void texel_write(const struct image *image, uint8_t *memory, const uint32_t channels[TEXTURE_CHANNELS])
{
    for (unsigned channel = 0; channel < image->channels; channel++) {
        uint32_t word = convert_channel(image, channels[channel]);
        memcpy(memory + channel * image->channel_bytes, &word, image->channel_bytes);
    }
}

uint32_t texel_component(const struct image *image, const uint32_t channels[TEXTURE_CHANNELS], unsigned index)
{
    enum texel_source source = texture_get(&image->header, texture_element(HEADER_X_SOURCE, index));
    return source == SOURCE_FLOAT_ONE     ? float_bits(1)
           : source == SOURCE_INTEGER_ONE ? 1
           : source < SOURCE_RED          ? 0
                                          : channels[source - SOURCE_RED];
}
