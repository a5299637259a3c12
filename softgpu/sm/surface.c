/* Loads, stores and reductions on surfaces. */
#include "softgpu/sm/address.h"
#include "softgpu/sm/atomic.h"
#include "softgpu/sm/texel.h"

/* Gives NULL for a place outside the surface that the step wants ignored. A layer comes after the coordinates. */
static uint8_t *locate_texel(struct warp *warp, const struct step *step, unsigned lane, const struct level *level,
                             unsigned bytes)
{
    const struct image *image = level->image;
    const struct row *given = source_rows(warp, step, TEXTURE_COORDINATES);
    enum sass_dimension dimension = step->modifiers.dimension;
    bool layered = dimension == SASS_1D_ARRAY || dimension == SASS_2D_ARRAY;
    unsigned axes = step->instruction->sources[TEXTURE_COORDINATES].count - layered;
    int64_t at[4] = {0}, last[4] = {level->size[0] * image->texel_bytes - bytes, level->size[1] - 1, level->size[2] - 1,
                                    image->layers - 1};
    for (unsigned axis = 0; axis < axes; axis++)
        at[axis] = (int32_t)given[axis].lane[lane];
    if (layered)
        at[3] = given[axes].lane[lane] & UINT16_MAX;
    if (!has_flag(step, SASS_BYTE_ADDRESS))
        at[0] *= bytes;

    if (dimension == SASS_1D && image->type != TEXTURE_1D)
        last[0] = -1; /* the hardware finds no line in a plane */

    bool is_write = step->instruction->opcode != SASS_SULD;
    if (at[0] % bytes)
        fault_access(warp, lane, SM_FAULT_MISALIGNED, "surface", at[0], bytes, is_write);
    for (unsigned axis = 0; axis < COUNT_OF(at); axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis])
            continue;
        if (step->modifiers.submode == SASS_SURFACE_TRAP)
            fault(warp, lane, SM_FAULT_ILLEGAL_ADDRESS,
                  "illegal address: (%ld bytes, %ld, %ld) of layer %ld lies outside surface %u", at[0], at[1], at[2],
                  at[3], image->handle);
        if (step->modifiers.submode == SASS_SURFACE_IGNORE || last[axis] < 0)
            return NULL;
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    at[0] -= at[0] % bytes;
    return level_locate(warp, lane, level, at, at[3], bytes, is_write);
}

static void store_or_reduce(struct warp *warp, const struct step *step, unsigned lane, const struct image *image,
                            uint8_t *memory, unsigned bytes)
{
    uint32_t words[TEXTURE_CHANNELS] = {0};
    for (unsigned word = 0; word < step->instruction->sources[TEXTURE_EXTRAS].count; word++)
        words[word] = source_rows(warp, step, TEXTURE_EXTRAS)[word].lane[lane];
    enum sass_type type = step->modifiers.type;
    if (step->instruction->opcode == SASS_SURED) {
        /* With .SD32 and .SD64 the surface's format gives the sign. */
        if (has_flag(step, SASS_FORMATTED) && image->texel_type != TEXEL_SINT)
            type = type == SASS_S64 ? SASS_U64 : SASS_U32;
        atomic_apply(memory, (struct atomic_operation){step->modifiers.mode, type},
                     (uint64_t)words[1] << 32 | words[0]);
    } else if (has_flag(step, SASS_FORMATTED)) {
        texel_write(image, memory, words);
    } else {
        memcpy(memory, words, bytes);
    }
}

static void access_one_surface(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum sass_opcode opcode = step->instruction->opcode;
    unsigned bytes = sass_type_bits(step->modifiers.type) / 8;
    struct image image;
    struct row results[TEXTURE_CHANNELS] = {0};
    if (image_of_step(warp, step, lanes, &image)) {
        struct level level = image_level(&image, 0);
        if (opcode == SASS_SUST && has_flag(step, SASS_FORMATTED))
            bytes = image.texel_bytes;
        FOR_EACH_BIT (lane, lanes) {
            uint8_t *memory = locate_texel(warp, step, lane, &level, bytes);
            if (memory && opcode != SASS_SULD)
                store_or_reduce(warp, step, lane, &image, memory, bytes);
            for (unsigned word = 0; memory && opcode == SASS_SULD && 4 * word < bytes; word++) {
                uint32_t value = 0;
                memcpy(&value, memory + 4 * word, MIN(bytes, 4));
                results[word].lane[lane] = extend(value, 8 * MIN(bytes, 4), is_signed_type(step->modifiers.type));
            }
        }
    }
    write_results(warp, step, results, divide_up(bytes, 4), lanes);
    write_predicate(warp, step, 1, 0, lanes);
}

/* A handle in an ordinary register may differ between the lanes. */
static void surface(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct row handles = *source_rows(warp, step, TEXTURE_HANDLE);
    while (lanes) {
        uint32_t same = 0;
        FOR_EACH_BIT (lane, lanes)
            same |= lane_if(handles.lane[lane] == handles.lane[first_lane(lanes)], lane);
        access_one_surface(warp, step, same);
        lanes &= ~same;
    }
}

const struct behaviour surface_behaviours[] = {
    {SASS_SULD, surface, SASS_BYTE_ADDRESS},
    {SASS_SUST, surface, SASS_BYTE_ADDRESS | SASS_FORMATTED},
    {SASS_SURED, surface, SASS_BYTE_ADDRESS | SASS_FORMATTED},
    {0},
};
