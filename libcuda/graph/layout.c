#include "libcuda/graph/layout.h"

#include "libcuda/memory/allocation.h"

/* A region leaves room for what may follow its first allocation, since it cannot grow. Addresses cost next to nothing,
 * but a process has only some thousand times a GPU's memory of them, so regions past a budget get little room. */
#define SMALLEST_REGION_BYTES (512 * MIB)
#define ROOMY_REGIONS_BYTES (16384 * GIB)
enum { REGION_PER_ALLOCATION = 256, REGION_GROWTH = 8 };

enum { HOLES_TRIED = 64 };

struct hole {
    struct range_node node; /* first, so that a node is its hole */
    struct sized size;
    struct region *region;
    struct order_place freed_at;
};

static _Atomic uint64_t last_id, all_regions_bytes;

/* ---- Regions ---- */

/* Gives fewer than the wanted addresses if they are scarce. */
static struct range reserve_addresses(uint64_t wanted_bytes, uint64_t needed_bytes)
{
    struct range range = {.bytes = align_up(wanted_bytes, SCRATCH_SLOT_BYTES)};
    if (all_regions_bytes + range.bytes <= ROOMY_REGIONS_BYTES)
        range.start = kmd_address_reserve(range.bytes, KMD_VIDEO_PAGE_BYTES, 0, false);
    if (!range.start) {
        range.bytes = align_up(needed_bytes, SCRATCH_SLOT_BYTES);
        range.start = kmd_address_reserve(range.bytes, KMD_VIDEO_PAGE_BYTES, 0, false);
    }
    return range;
}

/* Takes the addresses over, even if it fails. */
static CUresult create_region(struct device *device, struct range range, struct region **created)
{
    if (!range.start)
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "cannot reserve %lu bytes of addresses; check `ulimit -v`", range.bytes);
    struct region *region = malloc(sizeof *region);
    CUresult result =
        enough_memory(region)
            ?: memory_insert(&(struct allocation){range.start, HEAP_ALIGNMENT, ALLOCATION_GRAPH, .device = device});
    if (result) {
        kmd_address_release(range.start, range.bytes);
        free(region);
        return result;
    }
    *region = (struct region){.references = 1, .scratch = {device, range}, .top = range.start};
    all_regions_bytes += range.bytes;
    *created = region;
    return CUDA_SUCCESS;
}

void region_release(struct region *region)
{
    if (--region->references)
        return;
    memory_remove(region->scratch.range.start, NULL);
    scratch_end(&region->scratch);
    all_regions_bytes -= region->scratch.range.bytes;
    kmd_address_release(region->scratch.range.start, region->scratch.range.bytes);
    free(region);
}

static CUresult add_region(struct graph_layout *layout, struct device *device, uint64_t bytes, struct region **region)
{
    uint64_t most = device->gpu->memory_bytes, needed = bytes;
    if (layout->regions.count)
        needed = MAX(needed, layout->regions.items[layout->regions.count - 1]->scratch.range.bytes * REGION_GROWTH);
    uint64_t wanted = MAX(bytes * REGION_PER_ALLOCATION, SMALLEST_REGION_BYTES);
    wanted = MAX(wanted, needed);
    TRY(enough_memory(ARRAY_RESERVE(&layout->regions, layout->regions.count + 1)));
    TRY(create_region(device, reserve_addresses(MIN(wanted, most), MIN(needed, most)), region));
    layout->regions.items[layout->regions.count++] = *region;
    return CUDA_SUCCESS;
}

/* ---- Holes ---- */

static void show(struct graph_layout *layout, struct hole *hole)
{
    range_tree_insert(&layout->holes, &hole->node);
    size_index_add(&layout->hole_sizes, &hole->size, hole->node.range.bytes);
}

static void hide(struct graph_layout *layout, struct hole *hole)
{
    range_tree_remove(&layout->holes, hole->node.range.start);
    size_index_remove(&layout->hole_sizes, &hole->size);
}

/* The hole of the region at that address, if it was freed before a node with that clock. */
static struct hole *earlier_hole_at(const struct graph_layout *layout, const struct clock *clock,
                                    const struct region *region, uint64_t address)
{
    struct hole *hole = (struct hole *)range_tree_at(layout->holes, address);
    return hole && hole->region == region && order_is_before(&layout->order, hole->freed_at, clock) ? hole : NULL;
}

/* Gives the range with all such holes on both sides of it, and removes those. */
static struct range absorb_holes(struct graph_layout *layout, const struct clock *clock, const struct region *region,
                                 struct range range)
{
    for (struct hole *hole; (hole = earlier_hole_at(layout, clock, region, range.start - 1)
                                        ?: earlier_hole_at(layout, clock, region, range_end(range)));
         free(hole)) {
        range = (struct range){MIN(range.start, hole->node.range.start), range.bytes + hole->node.range.bytes};
        hide(layout, hole);
    }
    return range;
}

/* With no memory for its record, the range is simply not used again. */
void layout_give(struct graph_layout *layout, const struct clock *clock, struct region *region, struct range range)
{
    struct hole *hole = malloc(sizeof *hole);
    if (!hole)
        return;
    *hole = (struct hole){{absorb_holes(layout, clock, region, range)}, .region = region};
    hole->freed_at = order_add_free(&layout->order, clock);
    show(layout, hole);
}

/* The range starts where a hole or the region's top does. */
static void fill(struct graph_layout *layout, struct region *region, struct range range)
{
    for (struct hole *hole; (hole = (struct hole *)range_tree_find(layout->holes, range));) {
        uint64_t end = range_end(hole->node.range);
        hide(layout, hole);
        if (end <= range_end(range)) {
            free(hole);
        } else {
            hole->node.range = (struct range){range_end(range), end - range_end(range)};
            show(layout, hole);
        }
    }
    if (range_end(range) > region->top) {
        region->top = range_end(range);
        memory_set_bytes(region->scratch.range.start, region->top - region->scratch.range.start);
    }
}

static uint64_t find_hole(const struct graph_layout *layout, const struct clock *clock, const struct device *device,
                          uint64_t bytes, struct region **region)
{
    struct sized *size = size_index_fit(&layout->hole_sizes, bytes);
    for (unsigned tried = 0; size && tried < HOLES_TRIED; tried++, size = size_index_next(&layout->hole_sizes, size)) {
        const struct hole *hole = CONTAINER_OF(size, struct hole, size);
        *region = hole->region;
        if (hole->region->scratch.device == device && order_is_before(&layout->order, hole->freed_at, clock))
            return hole->node.range.start;
    }
    return 0;
}

/* Holes at the top of a region count as part of the room above it. */
static uint64_t find_top(const struct graph_layout *layout, const struct clock *clock, const struct region *region,
                         uint64_t bytes)
{
    uint64_t start = region->top;
    for (const struct hole *hole;
         region->top - start < bytes && (hole = earlier_hole_at(layout, clock, region, start - 1));)
        start = hole->node.range.start;
    return bytes <= range_end(region->scratch.range) - start ? start : 0;
}

CUresult layout_take(struct graph_layout *layout, const struct clock *clock, struct device *device, uint64_t bytes,
                     struct region **region, uint64_t *address)
{
    *address = find_hole(layout, clock, device, bytes, region);
    for (size_t i = layout->regions.count; !*address && i--;) {
        *region = layout->regions.items[i];
        if ((*region)->scratch.device == device)
            *address = find_top(layout, clock, *region, bytes);
    }
    if (!*address) {
        TRY(add_region(layout, device, bytes, region));
        *address = (*region)->top;
    }
    fill(layout, *region, (struct range){*address, bytes});
    (*region)->references++;
    return CUDA_SUCCESS;
}

/* ---- The whole ---- */

CUresult graph_layout_create(struct graph_layout **layout)
{
    *layout = calloc(1, sizeof **layout);
    TRY(enough_memory(*layout));
    (*layout)->id = ++last_id;
    return CUDA_SUCCESS;
}

void graph_layout_free(struct graph_layout *layout)
{
    if (!layout)
        return;
    while (layout->holes)
        free(range_tree_remove(&layout->holes, layout->holes->range.start));
    ARRAY_FOR_EACH (region, &layout->regions)
        region_release(*region);
    ARRAY_FREE(&layout->regions);
    order_free(&layout->order);
    free(layout);
}
