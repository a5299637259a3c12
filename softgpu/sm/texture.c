/* The texture unit: fetches by index, and samples with address modes, filters and mipmaps. A lane at a time. */
#include "softgpu/sm/floats.h"
#include "softgpu/sm/texel.h"

enum { WEIGHT_STEPS = 256, LAYER_BITS = 16, OFFSET_BITS = 4, GATHER_OFFSET_BITS = 6, MAX_ARGUMENTS = 8 };

/* One lane's use of a texture. */
struct request {
    struct warp *warp;
    const struct step *step;
    unsigned lane, axes;
    const struct image *image;
    const struct texture_entry *sampler;
    uint32_t coordinates[3], layer, level, gradients[4];
    int32_t offsets[3];
};

static bool is_cube(enum sass_dimension dimension)
{
    return dimension == SASS_CUBE || dimension == SASS_CUBE_ARRAY;
}

/* The first source has the layer and the coordinates, the second the level and the offsets. TXD has its own order. */
static void read_arguments(struct request *request)
{
    const struct step *step = request->step;
    uint32_t words[MAX_ARGUMENTS] = {0}, *next = words, offsets = 0;
    for (unsigned source = TEXTURE_COORDINATES; source <= TEXTURE_EXTRAS; source++)
        for (unsigned i = 0; i < step->instruction->sources[source].count && next < words + MAX_ARGUMENTS; i++)
            *next++ = source_rows(request->warp, step, source)[i].lane[request->lane];
    next = words;

    enum sass_dimension dimension = step->modifiers.dimension;
    enum sass_opcode opcode = step->instruction->opcode;
    bool layered = dimension == SASS_1D_ARRAY || dimension == SASS_2D_ARRAY || dimension == SASS_CUBE_ARRAY;
    request->axes = dimension == SASS_1D || dimension == SASS_1D_ARRAY   ? 1
                    : dimension == SASS_2D || dimension == SASS_2D_ARRAY ? 2
                                                                         : 3;
    if (layered && opcode != SASS_TXD)
        request->layer = *next++;
    for (unsigned axis = 0; axis < request->axes; axis++)
        request->coordinates[axis] = *next++;
    if (opcode == SASS_TXD) {
        uint32_t shared = layered || has_flag(step, SASS_AOFFI) ? *next++ : 0;
        request->layer = layered ? shared : 0;
        offsets = shared >> LAYER_BITS;
        memcpy(request->gradients, next, MIN(2 * request->axes, COUNT_OF(request->gradients)) * sizeof *next);
    } else {
        request->level = opcode != SASS_TLD4 && step->modifiers.mode == SASS_LOD_LEVEL ? *next++ : 0;
        offsets = *next;
    }
    request->layer = extend(request->layer, LAYER_BITS, false);
    for (unsigned axis = 0; axis < request->axes && has_flag(step, SASS_AOFFI); axis++)
        request->offsets[axis] =
            (int32_t)(opcode == SASS_TLD4 ? extend(offsets >> 8 * axis, GATHER_OFFSET_BITS, true)
                                          : extend(offsets >> OFFSET_BITS * axis, OFFSET_BITS, true));
}

static void read_texel(const struct request *request, const struct level *level, const int64_t index[3],
                       uint32_t channels[])
{
    const struct image *image = request->image;
    const int64_t at[3] = {index[0] * image->texel_bytes, index[1], index[2]};
    texel_read(image, level_locate(request->warp, request->lane, level, at, request->layer, image->texel_bytes, false),
               channels);
}

/* ---- TLD: whatever lies outside is zero ---- */

static void fetch(const struct request *request, uint32_t channels[])
{
    const struct image *image = request->image;
    bool clamps = has_flag(request->step, SASS_CLAMP_LEVEL);
    if (request->layer >= image->layers || (request->level >= image->level_count && !clamps))
        return;
    struct level level = image_level(image, MIN(request->level, image->level_count - 1));
    int64_t index[3];
    for (unsigned axis = 0; axis < 3; axis++) {
        index[axis] = (int64_t)(int32_t)request->coordinates[axis] + request->offsets[axis];
        if (index[axis] < 0 || index[axis] >= level.size[axis])
            return;
    }
    read_texel(request, &level, index, channels);
}

/* ---- TEX, TXD and TLD4 ---- */

/* Turns a direction into a face and a place on it. The faces are +x, -x, +y, -y, +z and -z. */
static void choose_face(struct request *request)
{
    float x = as_float(request->coordinates[0]), y = as_float(request->coordinates[1]),
          z = as_float(request->coordinates[2]);
    unsigned axis = fabsf(z) >= fabsf(x) && fabsf(z) >= fabsf(y) ? 2 : fabsf(y) >= fabsf(x) ? 1 : 0;
    unsigned face = 2 * axis + (as_float(request->coordinates[axis]) < 0);
    const float across[CUBE_FACES] = {-z, z, x, x, x, -x}, down[CUBE_FACES] = {-y, -y, z, -z, -y, -y};
    request->coordinates[0] = float_bits((across[face] + 1) / 2);
    request->coordinates[1] = float_bits((down[face] + 1) / 2);
    request->axes = 2;
    request->layer = MIN(request->layer, (request->image->layers - 1) / CUBE_FACES) * CUBE_FACES + face;
}

/* Gives false where the border's colour applies. */
static bool apply_address_mode(const struct request *request, unsigned axis, int64_t size, int64_t *index)
{
    enum texture_address_mode mode = texture_get(request->sampler, texture_element(SAMPLER_ADDRESS_X, axis));
    if (*index >= 0 && *index < size)
        return true;
    if (is_cube(request->step->modifiers.dimension) && texture_get(request->sampler, SAMPLER_CUBE_SEAMS))
        mode = ADDRESS_CLAMP;
    int64_t folded = (*index % (2 * size) + 2 * size) % (2 * size);
    *index = mode == ADDRESS_WRAP     ? folded % size
             : mode == ADDRESS_MIRROR ? MIN(folded, 2 * size - 1 - folded)
             : *index < 0             ? 0
                                      : size - 1;
    return mode != ADDRESS_BORDER;
}

/* The texel of the next face that lies over one edge of this one. */
static void read_over_edge(const struct request *request, const struct level *level, int64_t x, int64_t y,
                           uint32_t channels[])
{
    float size = (float)level->size[0], u = (float)(2 * x + 1) / size - 1, v = (float)(2 * y + 1) / size - 1;
    const float directions[CUBE_FACES][3] = {{1, -v, -u}, {-1, -v, u}, {u, 1, v},
                                             {u, -1, -v}, {u, -v, 1},  {-u, -v, -1}};
    struct request next = *request;
    for (unsigned axis = 0; axis < 3; axis++)
        next.coordinates[axis] = float_bits(directions[request->layer % CUBE_FACES][axis] / fmaxf(fabsf(u), fabsf(v)));
    next.layer /= CUBE_FACES;
    choose_face(&next);
    const int64_t index[3] = {(int64_t)(as_float(next.coordinates[0]) * size),
                              (int64_t)(as_float(next.coordinates[1]) * size)};
    read_texel(&next, level, index, channels);
}

/* Gives false for a texel on the face. Only three meet at a cube's corner, and their mean stands for the fourth. */
static bool read_over_seam(const struct request *request, const struct level *level, int64_t x, int64_t y,
                           uint32_t channels[])
{
    const int64_t nearest[3] = {MIN(MAX(x, 0), level->size[0] - 1), MIN(MAX(y, 0), level->size[1] - 1)};
    if (x == nearest[0] && y == nearest[1])
        return false;
    if (x == nearest[0] || y == nearest[1]) {
        read_over_edge(request, level, x, y, channels);
        return true;
    }
    uint32_t three[3][TEXTURE_CHANNELS] = {0};
    read_texel(request, level, nearest, three[0]);
    read_over_edge(request, level, x, nearest[1], three[1]);
    read_over_edge(request, level, nearest[0], y, three[2]);
    for (unsigned channel = 0; channel < TEXTURE_CHANNELS; channel++)
        channels[channel] =
            float_bits((as_float(three[0][channel]) + as_float(three[1][channel]) + as_float(three[2][channel])) / 3);
    return true;
}

static bool spans_seams(const struct request *request)
{
    return is_cube(request->step->modifiers.dimension) &&
           texture_get(request->sampler, SAMPLER_CUBE_SEAMS) >= SEAMS_SPAN &&
           texture_get(request->sampler, SAMPLER_MAGNIFY) != FILTER_POINT;
}

/* The texel at one corner of a footprint: bit n of `corner` steps along axis n. */
static void read_corner(const struct request *request, const struct level *level, const int64_t first[3],
                        unsigned corner, uint32_t channels[])
{
    if (spans_seams(request) && read_over_seam(request, level, first[0] + corner % 2, first[1] + corner / 2, channels))
        return;
    int64_t index[3] = {0};
    bool inside = true;
    for (unsigned axis = 0; axis < request->axes; axis++) {
        index[axis] = first[axis] + (corner >> axis & 1);
        inside &= apply_address_mode(request, axis, level->size[axis], &index[axis]);
    }
    if (inside)
        read_texel(request, level, index, channels);
    for (unsigned channel = 0; channel < TEXTURE_CHANNELS && !inside; channel++)
        channels[channel] = texture_get(request->sampler, texture_element(SAMPLER_BORDER_RED, channel));
}

static double texels_per_unit(const struct request *request, const struct level *level, unsigned axis)
{
    bool normalized =
        texture_get(&request->image->header, HEADER_NORMALIZED) || is_cube(request->step->modifiers.dimension);
    return normalized ? (double)level->size[axis] : 1;
}

/* A filter's first texel on each axis, and how far the position lies towards the next, in WEIGHT_STEPS. */
static void find_footprint(const struct request *request, const struct level *level, bool linear, int64_t first[3],
                           unsigned fractions[3])
{
    const double far = 0x1p40;
    for (unsigned axis = 0; axis < request->axes; axis++) {
        double position = as_float(request->coordinates[axis]) * texels_per_unit(request, level, axis);
        position = isnan(position) ? 0 : MIN(MAX(position, -far), far);
        int64_t steps =
            (int64_t)(linear ? floor((position - 0.5) * WEIGHT_STEPS + 0.5) : floor(position) * WEIGHT_STEPS);
        fractions[axis] = (uint64_t)steps % WEIGHT_STEPS;
        first[axis] = (steps - fractions[axis]) / WEIGHT_STEPS + request->offsets[axis];
    }
}

/* Weights stay whole numbers that add up: a share is split along z, then x, then y. The ties fall as recorded. */
static unsigned weight_of(unsigned corner, unsigned share, const unsigned fractions[3])
{
    static const uint8_t order[] = {2, 0, 1};
    for (unsigned i = 0; i < COUNT_OF(order); i++) {
        unsigned axis = order[i], tie_goes_back = axis == 1 && corner % 2 == 0;
        unsigned forward = (share * fractions[axis] + WEIGHT_STEPS / 2 - tie_goes_back) / WEIGHT_STEPS;
        share = corner >> axis & 1 ? forward : share - forward;
    }
    return share;
}

/* Adds a level's share to `sums`. A texel that has all the weight goes to `channels` instead, bit for bit. */
static bool filter_level(const struct request *request, unsigned index, bool linear, unsigned share, double sums[],
                         uint32_t channels[])
{
    struct level level = image_level(request->image, index);
    int64_t first[3];
    unsigned fractions[3] = {0};
    find_footprint(request, &level, linear, first, fractions);
    for (unsigned corner = 0; corner < 1u << request->axes; corner++) {
        unsigned weight = weight_of(corner, share, fractions);
        if (!weight)
            continue;
        read_corner(request, &level, first, corner, channels);
        if (weight == WEIGHT_STEPS)
            return true;
        for (unsigned channel = 0; channel < TEXTURE_CHANNELS; channel++)
            sums[channel] += (double)weight / WEIGHT_STEPS * as_float(channels[channel]);
    }
    return false;
}

/* A blend of fractions is a fraction of 16 bits. */
static uint32_t round_blend(const struct image *image, double sum)
{
    if (image->texel_type == TEXEL_FLOAT || texture_get(&image->header, HEADER_SRGB))
        return single_result(sum);
    double scale = image->texel_type == TEXEL_UNORM ? UINT16_MAX : INT16_MAX;
    return float_bits(round(sum * scale) / scale);
}

static double level_of_detail(const struct request *request)
{
    double level = as_float(request->level);
    if (request->step->instruction->opcode == SASS_TXD) {
        struct level base = image_level(request->image, 0);
        double squares[2] = {0};
        for (unsigned i = 0; i < 2 * request->axes; i++)
            squares[i % 2] += pow(as_float(request->gradients[i]) * texels_per_unit(request, &base, i / 2), 2);
        level = log2(MAX(squares[0], squares[1])) / 2;
    }
    const struct texture_entry *sampler = request->sampler;
    double steps = floor(level * LEVEL_STEPS) +
                   (int32_t)extend(texture_get(sampler, SAMPLER_LEVEL_BIAS), BITS_WIDTH(SAMPLER_LEVEL_BIAS), true);
    return fmin(fmax(steps, (double)texture_get(sampler, SAMPLER_LEAST_LEVEL)),
                (double)texture_get(sampler, SAMPLER_MOST_LEVEL)) /
           LEVEL_STEPS;
}

static void sample(const struct request *request, uint32_t channels[])
{
    double level = level_of_detail(request), sums[TEXTURE_CHANNELS] = {0};
    bool linear = texture_get(request->sampler, level > 0 ? SAMPLER_MINIFY : SAMPLER_MAGNIFY) != FILTER_POINT;
    enum texture_mip_filter between = texture_get(request->sampler, SAMPLER_MIP_FILTER);
    level = between == MIP_LINEAR ? level : between == MIP_POINT ? floor(level + 0.5) : 0;
    level = MIN(level, request->image->level_count - 1);
    unsigned upper_share = (unsigned)(level * LEVEL_STEPS) % LEVEL_STEPS;
    if (filter_level(request, level, linear, WEIGHT_STEPS - upper_share, sums, channels))
        return;
    if (upper_share)
        filter_level(request, (unsigned)level + 1, linear, upper_share, sums, channels);
    for (unsigned channel = 0; channel < TEXTURE_CHANNELS; channel++)
        channels[channel] = round_blend(request->image, sums[channel]);
}

/* One channel of a footprint's four texels, anticlockwise from the lower left. */
static void gather(const struct request *request, uint32_t results[])
{
    static const uint8_t corners[] = {2, 3, 1, 0};
    struct level level = image_level(request->image, 0);
    int64_t first[3];
    unsigned fractions[3];
    find_footprint(request, &level, true, first, fractions);
    for (unsigned i = 0; i < COUNT_OF(corners); i++) {
        uint32_t channels[TEXTURE_CHANNELS] = {0};
        read_corner(request, &level, first, corners[i], channels);
        results[i] = texel_component(request->image, channels, request->step->modifiers.part);
    }
}

static void query(const struct request *request, uint32_t results[])
{
    const struct image *image = request->image;
    uint32_t index = source_rows(request->warp, request->step, TEXTURE_COORDINATES)->lane[request->lane];
    if (index >= image->level_count)
        return;
    struct level level = image_level(image, index);
    for (unsigned axis = 0; axis < 3; axis++)
        results[axis] = level.size[axis];
    if (image->layers > 1)
        results[2] = texture_get(&image->header, HEADER_LAST_Z) + 1;
    results[3] = image->level_count;
}

static void serve(struct request *request, uint32_t results[])
{
    enum sass_opcode opcode = request->step->instruction->opcode;
    if (opcode == SASS_TXQ) {
        query(request, results);
        return;
    }
    read_arguments(request);
    uint32_t channels[TEXTURE_CHANNELS] = {0};
    if (opcode == SASS_TLD) {
        fetch(request, channels);
    } else if (request->image->type != TEXTURE_BUFFER) {
        if (is_cube(request->step->modifiers.dimension))
            choose_face(request);
        request->layer = MIN(request->layer, request->image->layers - 1);
        if (opcode == SASS_TLD4) {
            gather(request, results);
            return;
        }
        sample(request, channels);
    }
    for (unsigned index = 0; index < TEXTURE_CHANNELS; index++)
        results[index] = texel_component(request->image, channels, index);
}

static bool is_implemented(const struct step *step)
{
    const struct sass_modifiers *modifiers = &step->modifiers;
    switch (step->instruction->opcode) {
    case SASS_TXQ: return modifiers->mode == SASS_TXQ_DIMENSION;
    case SASS_TEX: /* a grid has no derivatives, so with no mode the level is 0 */
        return modifiers->type != SASS_F16X2 && modifiers->mode != SASS_LOD_BIAS;
    case SASS_TXD:
        return modifiers->type != SASS_F16X2 && modifiers->dimension != SASS_3D && !is_cube(modifiers->dimension);
    default: return modifiers->type != SASS_F16X2;
    }
}

/* The first two channels of the mask go to the first destination, and the others to the second. */
static void texture(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (!is_implemented(step))
        fault_unsupported(warp, "this form of a texture access");
    struct image image;
    struct texture_entry sampler = {0};
    struct row results[TEXTURE_CHANNELS] = {0};
    if (image_of_step(warp, step, lanes, &image)) {
        image_read_sampler(warp, lanes, &image, &sampler);
        FOR_EACH_BIT (lane, lanes) {
            uint32_t values[TEXTURE_CHANNELS] = {0};
            serve(&(struct request){warp, step, lane, .image = &image, .sampler = &sampler}, values);
            for (unsigned channel = 0; channel < TEXTURE_CHANNELS; channel++)
                results[channel].lane[lane] = values[channel];
        }
    }
    unsigned written = 0;
    FOR_EACH_BIT (channel, immediate(step, TEXTURE_CHANNEL_MASK)) {
        write_row(&warp->rows[step->destinations[written / 2].row + written % 2], &results[channel], lanes);
        written++;
    }
    write_predicate(warp, step, 2, 0, lanes); /* no texel is missing from a sparse array */
}

#define SAMPLING_FLAGS (SASS_SCALAR | SASS_AOFFI | SASS_NODEP | SASS_NDV)

const struct behaviour texture_behaviours[] = {
    {SASS_TEX, texture, SAMPLING_FLAGS},  {SASS_TLD, texture, SAMPLING_FLAGS | SASS_CLAMP_LEVEL},
    {SASS_TLD4, texture, SAMPLING_FLAGS}, {SASS_TXD, texture, SAMPLING_FLAGS},
    {SASS_TXQ, texture, SASS_NODEP},      {0},
};
