/* A warpgroup's matrix products (PTX's wgmma). Each of its four warps computes its own 16 rows, at once.
 * Where they wait for each other is in docs/software-sm.md. */
#include "softgpu/sm/address.h"
#include "softgpu/sm/paths.h"
#include "softgpu/sm/product.h"
#include "softgpu/sm/watcher.h"

enum {
    GROUP_WARPS = 4,
    DEPTH_BITS = 256, /* of a row of A */
    CHUNK_BYTES = 16, /* the unit of addresses, strides and swizzling */
    SWIZZLE_ROW_BYTES = 128,
};

/* PTX's matrix descriptor. */
struct descriptor {
    uint64_t start : 14, : 2, leading : 14, : 2, stride : 14, : 3, base_offset : 3, : 10, swizzle : 2;
};

/* A matrix in shared memory. `outer` counts the rows of A or the columns of B. */
struct layout {
    uint32_t start, width; /* a line of `width` bytes runs along the depth, or along `outer` if transposed */
    uint32_t next_lines;   /* bytes to the next eight lines */
    uint32_t next_width;   /* bytes to where a line goes on */
    unsigned base_offset, bits;
    bool transposed;
};

static struct layout layout_of(const struct row *rows, unsigned bits, bool transposed)
{
    static const uint8_t widths[] = {CHUNK_BYTES, 128, 64, 32};
    uint64_t word = pair_at(rows, 0);
    struct descriptor descriptor;
    memcpy(&descriptor, &word, sizeof descriptor);
    uint32_t leading = descriptor.leading * CHUNK_BYTES, stride = descriptor.stride * CHUNK_BYTES;
    bool swaps = transposed && !descriptor.swizzle;
    return (struct layout){descriptor.start * CHUNK_BYTES,
                           widths[descriptor.swizzle],
                           swaps ? leading : stride,
                           swaps ? stride : leading,
                           descriptor.base_offset,
                           bits,
                           transposed};
}

/* The address, before swizzling, of the 16 bytes that start at element `along` of a line. */
INLINE uint32_t chunk_address(const struct layout *layout, unsigned line, unsigned along)
{
    unsigned byte = along * layout->bits / 8;
    return layout->start + line / CORE_ROWS * layout->next_lines + line % CORE_ROWS * layout->width +
           (byte >> __builtin_ctz(layout->width)) * layout->next_width + (byte & (layout->width - 1));
}

INLINE uint32_t swizzled(const struct layout *layout, uint32_t address)
{
    return address ^
           ((address / SWIZZLE_ROW_BYTES - layout->base_offset) & (layout->width / CHUNK_BYTES - 1)) * CHUNK_BYTES;
}

static void check_chunks(struct warp *warp, const struct layout *layout, uint32_t first)
{
    for (unsigned line = 0; line < CORE_ROWS; line++) {
        uint32_t address = swizzled(layout, first + line * layout->width);
        WATCH_WARP(warp, matrix_read, warp, address);
        locate_shared(warp, first_lane(warp->active), warp->block->rank, address, CHUNK_BYTES, false);
    }
}

/*
 * Reads the core matrices of eight rows of A, or eight columns of B, from `outer` on. Each is eight chunks, and so
 * fills one register as LDSM would: the result is the fragment of a warp's own product. Registers lie `spacing` apart.
 */
static void read_fragment(struct warp *warp, const struct layout *layout, unsigned outer, unsigned depth,
                          struct row *to, unsigned spacing)
{
    unsigned run = CHUNK_BYTES * 8 >> __builtin_ctz(layout->bits);
    for (unsigned k = 0; k < depth; k += run, to += spacing) {
        uint32_t first = layout->transposed ? chunk_address(layout, k, outer) : chunk_address(layout, outer, k);
        if (UNLIKELY(warp->watched ||
                     align_up(first + CORE_ROWS * layout->width, SWIZZLE_ROW_BYTES) > warp->shared.bytes))
            check_chunks(warp, layout, first);
        struct core core;
        FOR_EACH_UNROLLED (line, CORE_ROWS)
            core.rows[line] =
                load_quad(warp->shared.memory + swizzled(layout, first + line * layout->width), CHUNK_BYTES);
        core_to_row(&core, layout->transposed, to);
    }
}

static struct input with_sign(const struct row *rows, bool negates)
{
    return (struct input){rows, UINT32_MAX, negates ? SIGN_BIT : 0};
}

/* A bit for each warp of its group. The last group of a block may be short. */
static uint32_t group_of(const struct warp *warp)
{
    uint32_t existing = UINT32_MAX >> (MAX_BLOCK_WARPS - warp->block->cluster->grid->block_warps);
    return ((1U << GROUP_WARPS) - 1) << align_down(warp->index, GROUP_WARPS) & existing;
}

static bool is_ahead(const struct warp *warp, enum group_count count)
{
    bool ahead = false;
    FOR_EACH_BIT (member, group_of(warp)) {
        const struct warp *other = warp->block->warps[member];
        ahead |= other->alive && other->group_counts[count] < warp->group_counts[count];
    }
    return ahead;
}

static void release_waits_for(struct warp *warp, enum group_count count)
{
    FOR_EACH_BIT (member, group_of(warp)) {
        struct warp *other = warp->block->warps[member];
        if (paths_wait_for(other, PATH_AT_GROUP, count) && !is_ahead(other, count))
            paths_release(other, PATH_AT_GROUP, count);
    }
}

void warpgroup_release(struct warp *warp)
{
    for (enum group_count count = 0; count < GROUP_COUNTS; count++)
        release_waits_for(warp, count);
}

/* A wait can end only when the last of the group has come as far. */
static void count_one_more(struct warp *warp, enum group_count count)
{
    warp->group_counts[count]++;
    if (!is_ahead(warp, count))
        release_waits_for(warp, count);
}

/* Gives true if the lanes must wait. They then go on at `address`. */
static bool wait_for_group(struct warp *warp, enum group_count count, uint64_t address, uint32_t lanes)
{
    if (!is_ahead(warp, count))
        return false;
    warp->block->has_group_waits = true;
    paths_split(warp, (struct path){address, lanes, count, PATH_AT_GROUP});
    paths_settle(warp);
    return true;
}

static void gmma(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { LEFT, DESCRIPTORS, SUMS, USES_SUMS, METADATA, SELECTOR };
    warp->repeats_step = wait_for_group(warp, GROUP_ARRIVALS, step->address, lanes);
    if (warp->repeats_step)
        return;
    struct product product = product_of(step, step->instruction->opcode == SASS_BGMMA);
    unsigned left_depth = DEPTH_BITS / product.bits;
    product.depth = product.is_sparse ? 2 * left_depth : left_depth;
    if (has_flag(step, SASS_TRANSPOSE | SASS_TRANSPOSE_B) && product.bits != 16)
        fault_unsupported(warp, "transposing elements of this size");

    const struct row *descriptors = source_rows(warp, step, DESCRIPTORS);
    struct left_tile left;
    struct row fragment[2 * DEPTH_BITS / (8 * CHUNK_BYTES)];
    struct input left_input = input(warp, step, LEFT);
    if (!has_source(step, LEFT)) {
        struct layout layout = layout_of(descriptors, product.bits, has_flag(step, SASS_TRANSPOSE));
        for (unsigned half = 0; half < 2; half++)
            read_fragment(warp, &layout, warp->index % GROUP_WARPS * TILE_ROWS + half * CORE_ROWS, left_depth,
                          &fragment[half], 2);
        left_input = with_sign(fragment, has_flag(step, SASS_NEGATE_A));
    }
    product_read_left(&product, &left_input, source_rows(warp, step, METADATA), immediate(step, SELECTOR), &left);

    struct layout layout = layout_of(descriptors + 2, product.bits, has_flag(step, SASS_TRANSPOSE_B));
    bool uses_sums = condition(warp, step, USES_SUMS) && step->sources[SUMS].row != ROW_ZERO;
    struct input from = uses_sums ? input(warp, step, SUMS) : bare_input(&warp->rows[ROW_ZERO]);
    struct input right_input = with_sign(fragment, has_flag(step, SASS_NEGATE_B));
    struct row *to = destination_rows(warp, step);
    for (unsigned tile = 0; tile < step->modifiers.columns; tile++) {
        struct right_tile right;
        read_fragment(warp, &layout, tile * TILE_COLUMNS, product.depth, fragment, 1);
        product_read_right(&product, &right_input, &right);
        struct sum_tile sums;
        product_read_sums(&product, &from, &sums);
        product_accumulate(&product, &left, &right, &sums);
        struct row d[WIDEST_OPERAND];
        unsigned registers = product_write_sums(&product, &sums, d);
        for (unsigned index = 0; index < registers && step->destinations[0].row != ROW_DISCARD; index++)
            write_row(to++, &d[index], lanes);
        from.rows += uses_sums ? registers : 0;
    }
    count_one_more(warp, GROUP_PRODUCTS);
}

static void synchronize(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (step->modifiers.mode == SASS_WARPGROUP_ARRIVE) {
        count_one_more(warp, GROUP_ARRIVALS);
        return;
    }
    enum group_count count = step->modifiers.mode == SASS_WARPGROUP_WAIT ? GROUP_ARRIVALS : GROUP_PRODUCTS;
    wait_for_group(warp, count, address_after(step), lanes);
}

#define FLOAT_FLAGS (SASS_COMMIT | SASS_SPARSE | SASS_NEGATE_A | SASS_NEGATE_B)

const struct behaviour warpgroup_behaviours[] = {
    {SASS_HGMMA, gmma, FLOAT_FLAGS | SASS_TRANSPOSE | SASS_TRANSPOSE_B, FLOATS | STEERS},
    {SASS_QGMMA, gmma, FLOAT_FLAGS, FLOATS | STEERS},
    {SASS_IGMMA, gmma, SASS_COMMIT | SASS_SPARSE | SASS_SAT, STEERS},
    {SASS_BGMMA, gmma, SASS_COMMIT, STEERS},
    {SASS_WARPGROUP, synchronize, 0, STEERS},
    {0},
};
