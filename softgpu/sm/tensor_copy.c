/* Copies of a box between a tensor in global memory and shared memory, as a tensor map describes them. */
#include "kmd-interface/abi/tensor_map.h"
#include "softgpu/sm/address.h"
#include "softgpu/sm/atomic.h"
#include "softgpu/sm/floats.h"
#include "softgpu/sm/trail.h"
#include "softgpu/sm/transaction.h"
#include "softgpu/sm/watcher.h"

enum {
    CHUNK_BYTES = 16,
    BOX_ALIGNMENT = 128, /* also the span over which a swizzle keeps one pattern */
    MAP_ALIGNMENT = 64,
};

static const struct {
    uint8_t bytes, reduced_as; /* enum sass_type */
} element_types[] = {
    [TENSOR_MAP_U8] = {1},
    [TENSOR_MAP_U16] = {2},
    [TENSOR_MAP_U32] = {4, SASS_U32},
    [TENSOR_MAP_S32] = {4, SASS_S32},
    [TENSOR_MAP_U64] = {8, SASS_U64},
    [TENSOR_MAP_S64] = {8, SASS_S64},
    [TENSOR_MAP_F16] = {2, SASS_F16},
    [TENSOR_MAP_F32] = {4, SASS_F32},
    [TENSOR_MAP_F32_FTZ] = {4, SASS_F32},
    [TENSOR_MAP_F64] = {8, SASS_F64},
    [TENSOR_MAP_BF16] = {2, SASS_BF16},
};

struct copy {
    struct warp *warp;
    const struct step *step;
    unsigned lane;
    struct tensor_map map;
    int32_t origin[TENSOR_MAP_AXES];
    unsigned element_bytes, row_bytes, rows;
    unsigned steps[TENSOR_MAP_AXES], counts[TENSOR_MAP_AXES]; /* of a box */
    uint16_t offsets;                                         /* of an im2col load, packed like the corners */
    intptr_t stride;                                          /* to a box that a later load will want */
};

FAULTS static void refuse(const struct copy *copy, const char *why)
{
    fault(copy->warp, copy->lane, SM_FAULT_ILLEGAL_INSTRUCTION, "illegal tensor copy: %s", why);
}

static unsigned step_along(const struct tensor_map *map, unsigned axis)
{
    return ((map->steps[1] << 8 | map->steps[0]) >> 3 * axis & 7) + 1;
}

static void read_map(struct copy *copy, uint64_t address)
{
    struct tensor_map *map = &copy->map;
    for (unsigned offset = 0; offset < sizeof *map; offset += MAP_ALIGNMENT)
        memcpy((uint8_t *)map + offset,
               locate_one(copy->warp, copy->lane, address + offset, (struct access){SPACE_GLOBAL, MAP_ALIGNMENT}),
               MAP_ALIGNMENT);
    if (map->interleave)
        fault_unsupported(copy->warp, "interleaved tensor maps");
    if (map->is_im2col != has_flag(copy->step, SASS_IM2COL) || (map->is_im2col && map->last_axis < 2))
        refuse(copy, "the map and the instruction must agree on im2col, which needs three axes");
    if (map->last_axis != copy->step->modifiers.dimension - SASS_1D || map->type >= COUNT_OF(element_types))
        refuse(copy, "the map has another rank, or no known element type");
    copy->element_bytes = element_types[map->type].bytes;
    copy->row_bytes = (map->last_in_box[0] + 1) * copy->element_bytes;
    if (copy->row_bytes % CHUNK_BYTES || (map->swizzle && copy->row_bytes > (unsigned)CHUNK_BYTES << map->swizzle))
        refuse(copy, "a row of the box must be a multiple of 16 bytes, and no wider than the swizzle");
    copy->rows = map->is_im2col ? map->last_pixel + 1 : 1;
    for (unsigned axis = 1; !map->is_im2col && axis <= map->last_axis; axis++) {
        copy->steps[axis] = step_along(map, axis);
        copy->counts[axis] = map->last_in_box[axis] / copy->steps[axis] + 1;
        copy->rows *= copy->counts[axis];
    }
}

INLINE void index_in_box(const struct copy *copy, unsigned row, int64_t index[TENSOR_MAP_AXES])
{
    for (unsigned axis = 1; axis <= copy->map.last_axis; axis++) {
        unsigned count = copy->counts[axis];
        index[axis] = (int64_t)copy->origin[axis] + (row < count ? row : row % count) * copy->steps[axis];
        row = row < count ? 0 : row / count;
    }
}

/* Each row is a pixel. They run from the origin through the frame that the corners span, and on into the next image. */
static void index_in_column(const struct copy *copy, int64_t pixels, int64_t index[TENSOR_MAP_AXES])
{
    const struct tensor_map *map = &copy->map;
    unsigned bits = TENSOR_MAP_CORNER_BITS / (map->last_axis - 1), mask = (1U << bits) - 1;
    int64_t sign = 1 << (bits - 1);
    uint16_t corners[2];
    memcpy(corners, &map->last_in_box[1], sizeof corners);
    for (unsigned axis = 1, shift = 0; axis < map->last_axis; axis++, shift += bits) {
        int64_t first = ((corners[0] >> shift & mask) ^ sign) - sign, step = step_along(map, axis);
        int64_t last = ((corners[1] >> shift & mask) ^ sign) - sign + map->last_index[axis];
        if (last < first)
            refuse(copy, "the map's corners enclose no pixel");
        int64_t left = MAX(last - copy->origin[axis], 0) / step + 1, in_frame = (last - first) / step + 1;
        index[axis] = pixels < left ? copy->origin[axis] + pixels * step : first + (pixels - left) % in_frame * step;
        index[axis] += copy->offsets >> shift & mask;
        pixels = pixels < left ? 0 : 1 + (pixels - left) / in_frame;
    }
    index[map->last_axis] = copy->origin[map->last_axis] + pixels;
}

/* Gives false for a row that lies outside the tensor. */
static bool find_row(const struct copy *copy, unsigned row, uint64_t *address)
{
    const struct tensor_map *map = &copy->map;
    int64_t index[TENSOR_MAP_AXES] = {0};
    if (map->is_im2col)
        index_in_column(copy, row, index);
    else
        index_in_box(copy, row, index);
    *address = map->address;
    for (unsigned axis = 1; axis <= map->last_axis; axis++) {
        if (index[axis] < 0 || index[axis] > map->last_index[axis])
            return false;
        uint64_t stride = (uint64_t)(map->stride_tops >> 4 * (axis - 1) & 0xf) << 32 | map->strides[axis - 1];
        *address += index[axis] * stride * TENSOR_MAP_STRIDE_UNIT;
    }
    return true;
}

static void load_chunk(const struct copy *copy, uint8_t *shared, const uint8_t *global, unsigned inside)
{
    uint16_t halves[CHUNK_BYTES / 2];
    for (unsigned i = 0; i < COUNT_OF(halves); i++)
        halves[i] = copy->map.fills_with_nan ? OUT_OF_BOUNDS_NAN : 0;
    memcpy(shared, halves, CHUNK_BYTES);
    if (inside)
        memcpy(shared, global, inside);
    for (unsigned offset = 0; copy->map.rounds_to_tf32 && offset < inside; offset += sizeof(float)) {
        uint32_t *word = (uint32_t *)(shared + offset);
        *word = narrow(as_float(*word), format_of(SASS_TF32), SASS_RN) << TF32_UNUSED_BITS;
    }
}

static void store_chunk(const struct copy *copy, const uint8_t *shared, uint8_t *global, unsigned inside)
{
    struct atomic_operation operation = {copy->step->modifiers.submode, element_types[copy->map.type].reduced_as,
                                         copy->map.type == TENSOR_MAP_F32_FTZ};
    if (copy->step->instruction->opcode == SASS_UTMASTG)
        memcpy(global, shared, inside);
    else if (operation.type)
        atomic_apply_to_all(global, shared, inside, operation);
    else
        refuse(copy, "elements of this type cannot be reduced");
}

INLINE uint32_t swizzled(const struct tensor_map *map, uint32_t place)
{
    return place ^ (place / BOX_ALIGNMENT & ((1u << map->swizzle) - 1)) * CHUNK_BYTES;
}

/* One row of the box, with all checks. */
static void copy_chunks(const struct copy *copy, unsigned rank, uint32_t start, bool row_inside, uint64_t address)
{
    bool loads = copy->step->instruction->opcode == SASS_UTMALDG;
    int64_t tensor_bytes = ((int64_t)copy->map.last_index[0] + 1) * copy->element_bytes;
    for (unsigned offset = 0; offset < copy->row_bytes; offset += CHUNK_BYTES) {
        int64_t position = (int64_t)copy->origin[0] * copy->element_bytes + offset;
        unsigned inside =
            !row_inside || position < 0 || position >= tensor_bytes ? 0 : MIN(tensor_bytes - position, CHUNK_BYTES);
        uint32_t place = swizzled(&copy->map, start + offset);
        uint8_t *shared = locate_shared(copy->warp, copy->lane, rank, place, CHUNK_BYTES, loads), *global = NULL;
        if (inside)
            global = locate_one(copy->warp, copy->lane, address + position,
                                (struct access){SPACE_GLOBAL, CHUNK_BYTES, !loads});
        struct watched_side near = {SPACE_CLUSTER, in_block(rank, place)}, far = {SPACE_GLOBAL, address + position};
        WATCH_WARP(copy->warp, copy, copy->warp, copy->lane, loads ? near : far, loads ? far : near, inside,
                   loads ? CHUNK_BYTES : inside);
        if (loads)
            load_chunk(copy, shared, global, inside);
        else if (inside)
            store_chunk(copy, shared, global, inside);
    }
}

/* Whether a row needs nothing but moving, provided that it lies in the tensor and in one mapping. */
static bool moves_plainly(const struct copy *copy, unsigned rank, uint32_t end)
{
    const struct grid *grid = copy->warp->worker->grid;
    int64_t position = (int64_t)copy->origin[0] * copy->element_bytes;
    return !copy->warp->watched && copy->step->instruction->opcode != SASS_UTMAREDG && !copy->map.rounds_to_tf32 &&
           position >= 0 &&
           position + copy->row_bytes <= ((int64_t)copy->map.last_index[0] + 1) * copy->element_bytes &&
           copy->map.address % CHUNK_BYTES == 0 && rank < grid->cluster_blocks &&
           align_up(end, BOX_ALIGNMENT) <= grid->launch.shared_bytes;
}

enum { MOST_BATCH_ROWS = 64 };

/* The rows lie far apart, so a batch of them is asked for before the first is moved. */
static void copy_box(const struct copy *copy, unsigned rank, uint32_t box)
{
    const struct tensor_map *map = &copy->map;
    bool loads = copy->step->instruction->opcode == SASS_UTMALDG;
    unsigned pitch = map->swizzle ? (unsigned)CHUNK_BYTES << map->swizzle : copy->row_bytes, bytes = copy->row_bytes;
    bool is_plain = moves_plainly(copy, rank, box + copy->rows * pitch);
    struct sm_mapping mapping = {0};
    for (unsigned first = 0; first < copy->rows; first += MOST_BATCH_ROWS) {
        unsigned count = MIN(copy->rows - first, MOST_BATCH_ROWS);
        struct {
            uint64_t address;
            uint8_t *memory;
            bool is_inside;
        } rows[MOST_BATCH_ROWS];
        for (unsigned row = 0; row < count; row++) {
            rows[row].is_inside = find_row(copy, first + row, &rows[row].address);
            rows[row].memory =
                is_plain && rows[row].is_inside
                    ? find_range(copy->warp->worker, &mapping,
                                 rows[row].address + (int64_t)copy->origin[0] * copy->element_bytes, bytes, !loads)
                    : NULL;
            for (unsigned offset = 0; rows[row].memory && offset < bytes; offset += HOST_CACHE_LINE_BYTES)
                __builtin_prefetch(rows[row].memory + offset);
        }
        for (unsigned row = 0; row < count; row++) {
            uint32_t start = box + (first + row) * pitch;
            uint8_t *global = rows[row].memory;
            if (!global) {
                copy_chunks(copy, rank, start, rows[row].is_inside, rows[row].address);
                continue;
            }
            uint8_t *shared = copy->warp->block->cluster->blocks[rank].shared;
            for (unsigned offset = 0; copy->stride && offset < bytes; offset += HOST_CACHE_LINE_BYTES)
                trail_fetch(global + offset, copy->stride);
            uint32_t twist = swizzled(map, start) ^ start; /* a swizzled row lies within one pattern */
            for (unsigned offset = 0; offset < bytes; offset += CHUNK_BYTES) {
                uint8_t *place = shared + ((start + offset) ^ twist);
                memcpy(loads ? place : global + offset, loads ? global + offset : place, CHUNK_BYTES);
            }
        }
    }
}

/* The first source holds the box's shared address, a load's barrier, and the coordinates. */
static void copy_tensor(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { BOX, MAP, OFFSETS_AND_BLOCKS };
    struct copy copy = {warp, step, first_lane(lanes)};
    read_map(&copy, pair_at(source_rows(warp, step, MAP), 0));
    const struct row *operands = source_rows(warp, step, BOX);
    bool loads = step->instruction->opcode == SASS_UTMALDG;
    for (unsigned axis = 0; axis <= copy.map.last_axis; axis++)
        copy.origin[axis] = (int32_t)operands[1 + loads + axis].lane[0];
    uint32_t box = operands[0].lane[0];
    if (box % BOX_ALIGNMENT)
        fault_access(warp, copy.lane, SM_FAULT_MISALIGNED, "shared", box, BOX_ALIGNMENT, loads);
    if (copy.origin[0] * copy.element_bytes % CHUNK_BYTES)
        refuse(&copy, "the box must start at a multiple of 16 bytes");
    if (!loads) {
        copy_box(&copy, warp->block->rank, box % WINDOW_BYTES);
        return;
    }
    copy.offsets = uniform(warp, step, OFFSETS_AND_BLOCKS);
    uint64_t first_row;
    if (find_row(&copy, 0, &first_row))
        copy.stride = trail_foresee(warp, warp, step, first_row + (int64_t)copy.origin[0] * copy.element_bytes);
    FOR_EACH_BIT (rank, transaction_ranks(step, box, uniform(warp, step, OFFSETS_AND_BLOCKS))) {
        copy_box(&copy, rank, box % WINDOW_BYTES);
        transaction_complete(warp, copy.lane, in_block(rank, operands[1].lane[0]), copy.rows * copy.row_bytes);
    }
}

const struct behaviour tensor_copy_behaviours[] = {
    {SASS_UTMALDG, copy_tensor, SASS_MULTICAST | SASS_IM2COL, HAS_TRAIL},
    {SASS_UTMASTG, copy_tensor, SASS_IM2COL},
    {SASS_UTMAREDG, copy_tensor, SASS_IM2COL},
    {0},
};
