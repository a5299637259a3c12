/* Nearly every load and store is weak, lies in one allocation, meets only initialised bits, and plainly follows the
 * last accesses to its words. This file checks and notes those in tight loops, and leaves all else to access.c. */
#include "softgpu/check/grid.h"

/* A touch as two numbers, which stay in registers. */
struct stamp {
    uint64_t who, how;
};

enum {
    WARP_SHIFT = TIME_BITS,
    SITE_SHIFT = 32,
    LANE_SHIFT = SITE_SHIFT + SITE_BITS,
    BYTES_SHIFT = LANE_SHIFT + LANE_BITS,
    MANNER_SHIFT = BYTES_SHIFT + WORD_BYTES,
    CHUNK_BYTES = 16,
    PREFETCH_BYTES = WARP_LANES * GLOBAL_TOUCHES * sizeof(touch), /* the next warp mostly goes on from there */
};
#define TIME_MASK ((UINT64_C(1) << TIME_BITS) - 1)
#define WARP_MASK ((uint64_t)(MAX_BLOCK_WARPS - 1) << WARP_SHIFT)
#define LANE_MASK (((UINT64_C(1) << LANE_BITS) - 1) << LANE_SHIFT)
#define BYTES_MASK ((uint64_t)WORD_MASK << BYTES_SHIFT)
#define SEVERAL_LANES ((uint64_t)LANE_SEVERAL << LANE_SHIFT)
#define UNUSUAL_MASK (UINT64_MAX << MANNER_SHIFT) /* a manner, or pending */

typedef uint64_t pair __attribute__((vector_size(16), may_alias));

INLINE struct stamp stamp_at(const touch *place, bool is_shared)
{
    pair whole = is_shared ? *(const pair *)place : *(const volatile pair *)place;
    return (struct stamp){whole[0], whole[1]};
}

INLINE void put_stamp(touch *place, uint64_t who, uint64_t how)
{
    *(volatile pair *)place = (pair){who, how};
}

/* One step of a warp. The offsets count from the start of the shadow. */
struct sweep {
    uint32_t *offsets;
    const struct region *region;
    touch *touches; /* these two of shared memory */
    uint8_t *undefined;
    uint32_t first_block, blocks;
    uint64_t origin;
    unsigned bytes;
    uint32_t lanes, ordered_operation;
    uint64_t who, how;
    const uint32_t *known; /* of its own block's warps */
    const struct watched_warp *watch;
};

/* False means that it may not. `how` is the present access. */
INLINE bool is_plainly_before(struct sweep *sweep, struct stamp earlier, uint64_t how, bool is_shared)
{
    if (earlier.who == sweep->who)
        return (earlier.how & TIME_MASK) <= sweep->known[(earlier.how & WARP_MASK) >> WARP_SHIFT] ||
               (!((earlier.how ^ how) & WARP_MASK) &&
                ((how & LANE_MASK) >= SEVERAL_LANES ? (how & LANE_MASK) > SEVERAL_LANES
                                                    : !((earlier.how ^ how) & LANE_MASK)));
    uint32_t operation = earlier.who;
    if (is_shared)
        return !operation || (uint32_t)(earlier.who >> UINT32_WIDTH) - sweep->first_block >= sweep->blocks;
    if (operation == sweep->ordered_operation || !operation)
        return true;
    if (operation == (uint32_t)sweep->who || !standing_follows(&sweep->watch->cluster->grid->standing, operation))
        return false;
    sweep->ordered_operation = operation;
    return true;
}

INLINE bool has_no_rival(struct sweep *sweep, const touch *place, uint64_t how, bool is_shared)
{
    struct stamp earlier = stamp_at(place, is_shared);
    return !(earlier.how & how & BYTES_MASK) ||
           (is_plainly_before(sweep, earlier, how, is_shared) && !(is_shared && earlier.how & UNUSUAL_MASK));
}

/* As race_note_read. Gives false if it leaves that to do. */
INLINE bool note_read(struct sweep *sweep, touch *touches, uint64_t how, bool is_shared)
{
    for (unsigned slot = TOUCH_READ;; slot++) {
        struct stamp earlier = stamp_at(&touches[slot], is_shared);
        if (UNLIKELY(earlier.how & UNUSUAL_MASK))
            return false;
        if (!is_plainly_before(sweep, earlier, how, is_shared)) {
            if (earlier.who == sweep->who && !((earlier.how ^ how) & WARP_MASK)) {
                if (sweep->watch->partial_time || (earlier.how & LANE_MASK) > SEVERAL_LANES)
                    return false;
                if (!((earlier.how ^ how) & BYTES_MASK))
                    put_stamp(&touches[slot], earlier.who, (earlier.how & ~LANE_MASK) | SEVERAL_LANES);
                return true;
            }
            if (!is_shared)
                return true;
            if (slot == TOUCH_READ)
                continue;
        }
        put_stamp(&touches[slot], sweep->who, how);
        return true;
    }
}

/* ---- Where the lanes point ---- */

/* Gives false unless all lie in one part of the shadow. */
INLINE bool aim(struct warp *warp, const struct step *step, bool is_shared, struct sweep *sweep)
{
    struct watched_warp *watch = warp->watched;
    struct watched_cluster *cluster = watch->cluster;
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    struct range range = cluster->grid->shared;
    uint64_t origin = range.start += (uint64_t)warp->block->rank << WINDOW_BITS;
    if (!is_shared) {
        uint64_t first = addresses.lane[first_lane(sweep->lanes)];
        const struct region *region = sweep->region =
            space_of(warp, first) == SPACE_GLOBAL ? access_find_region(cluster, first) : NULL;
        if (!region || region->is_freed)
            return false;
        /* Offsets have 32 bits, so in a large allocation they count from nearby. */
        origin = sweep->origin = first - region->origin < 2 * GIB ? region->origin : align_down(first, GIB) - GIB;
        range.start = MAX(origin, region->node.range.start);
        range.bytes = MIN(range_end(region->node.range), origin + 3 * GIB) - range.start;
    }
    uint64_t wrong = range.bytes < sweep->bytes ? UINT64_MAX : 0, last = range.bytes - sweep->bytes;
    for (uint64_t lane = 0; lane < WARP_LANES; lane++) {
        uint64_t address = addresses.lane[lane];
        wrong |= (uint64_t)((address - range.start > last) | ((address & (sweep->bytes - 1)) != 0)) << lane;
        sweep->offsets[lane] = address - origin;
    }
    sweep->watch = watch;
    sweep->known = &watch->known[warp->block->rank * cluster->block_warps];
    sweep->touches = watch->block->touches;
    sweep->undefined = watch->block->undefined;
    sweep->first_block = cluster->first_block;
    sweep->blocks = cluster->blocks;
    sweep->who = cluster->grid->standing.operation->number | (uint64_t)(cluster->first_block + warp->block->rank)
                                                                 << UINT32_WIDTH;
    sweep->how = watch->time | (uint64_t)warp->index << WARP_SHIFT | (uint64_t)step_site(step) << SITE_SHIFT;
    return !(wrong & sweep->lanes);
}

struct shadow {
    touch *touches;
    uint8_t *undefined;
};

INLINE struct shadow shadow_at(const struct sweep *sweep, uint32_t offset, bool is_shared)
{
    if (is_shared)
        return (struct shadow){&sweep->touches[offset / WORD_BYTES * SHARED_TOUCHES], &sweep->undefined[offset]};
    struct page_detail *detail = detail_at(sweep->region, sweep->origin + offset);
    __builtin_prefetch(
        (char *)&detail->touches[offset % SHADOW_PAGE_BYTES / WORD_BYTES * GLOBAL_TOUCHES] + PREFETCH_BYTES, true);
    return (struct shadow){&detail->touches[offset % SHADOW_PAGE_BYTES / WORD_BYTES * GLOBAL_TOUCHES],
                           &detail->undefined[offset % SHADOW_PAGE_BYTES]};
}

INLINE uint64_t how_of(const struct sweep *sweep, unsigned lane, uint32_t offset, unsigned bytes)
{
    uint64_t mask = bytes >= WORD_BYTES ? WORD_MASK : ((1U << bytes) - 1) << offset % WORD_BYTES;
    return sweep->how | (uint64_t)lane << LANE_SHIFT | mask << BYTES_SHIFT;
}

/* ---- Loads. `bytes` and `is_shared` are constants wherever these are inlined. ---- */

/* Lanes that read one address count as one read by several. They are mostly neighbours, or half a warp apart. */
INLINE uint32_t distinct_lanes(const uint32_t *offsets, uint32_t lanes, uint32_t *several)
{
    enum { HALF = WARP_LANES / 2 };
    uint32_t twins = 0, repeats = 0;
    for (unsigned lane = HALF; lane < WARP_LANES; lane++)
        twins |= lane_if(offsets[lane] == offsets[lane - HALF], lane);
    twins &= lanes & lanes << HALF;
    lanes &= ~twins;
    for (unsigned lane = 1; lane < WARP_LANES; lane++)
        repeats |= lane_if(offsets[lane] == offsets[lane - 1], lane);
    repeats &= lanes & lanes << 1;
    *several = twins >> HALF | repeats >> 1;
    return lanes & ~repeats;
}

INLINE bool read_lanes(struct sweep *sweep, unsigned bytes, bool is_shared, bool is_tile)
{
    const unsigned stride = is_shared ? SHARED_TOUCHES : GLOBAL_TOUCHES;
    const uint32_t *offsets = sweep->offsets;

    uint32_t several;
    FOR_EACH_BIT (lane, distinct_lanes(offsets, sweep->lanes, &several)) {
        struct shadow shadow = shadow_at(sweep, offsets[lane], is_shared);
        uint64_t how = how_of(sweep,
                              is_tile               ? LANE_WHOLE
                              : several >> lane & 1 ? LANE_SEVERAL
                                                    : lane,
                              offsets[lane], bytes);
        uint64_t undefined[2] = {0};
        memcpy(undefined, shadow.undefined, bytes);
        bool is_done = !(undefined[0] | undefined[1]);
        for (unsigned word = 0; is_done && word < MAX(bytes / WORD_BYTES, 1); word++)
            is_done = has_no_rival(sweep, &shadow.touches[word * stride], how, is_shared) &&
                      note_read(sweep, &shadow.touches[word * stride], how, is_shared);
        if (!is_done)
            return false;
    }
    return true;
}

#define WITH_CONSTANTS(function, sweep, is_shared, ...)                   \
    ((is_shared) ? WITH_CONSTANT_SIZE(function, sweep, true, __VA_ARGS__) \
                 : WITH_CONSTANT_SIZE(function, sweep, false, __VA_ARGS__))
#define WITH_CONSTANT_SIZE(function, sweep, ...)             \
    ((sweep)->bytes == 4   ? function(sweep, 4, __VA_ARGS__) \
     : (sweep)->bytes == 8 ? function(sweep, 8, __VA_ARGS__) \
     : (sweep)->bytes == 2 ? function(sweep, 2, __VA_ARGS__) \
     : (sweep)->bytes == 1 ? function(sweep, 1, __VA_ARGS__) \
                           : function(sweep, CHUNK_BYTES, __VA_ARGS__))

bool quick_load(struct warp *warp, const struct step *step, uint32_t lanes, struct access access, bool is_tile)
{
    struct watched_warp *watch = warp->watched;
    bool is_shared = access.space == SPACE_SHARED;
    struct row offsets;
    struct sweep sweep = {offsets.lane, .bytes = access.bytes, .lanes = lanes};
    if (!aim(warp, step, is_shared, &sweep) || !WITH_CONSTANTS(read_lanes, &sweep, is_shared, is_tile))
        return false;
    uint32_t *loaded = watch->loaded[watch->load_count % RECENT_LOADS];
    for (unsigned lane = 0; is_shared && lane < WARP_LANES; lane++)
        loaded[lane] = ~sweep.offsets[lane];
    watch->load_count += is_shared;
    return true;
}

/* ---- Stores ---- */

INLINE bool has_equal_lanes(const struct sweep *sweep)
{
    const uint32_t *offsets = sweep->offsets;
    uint32_t falls = 0, lanes = sweep->lanes;
    for (unsigned lane = 1; lane < WARP_LANES; lane++)
        falls |= lane_if(offsets[lane] <= offsets[lane - 1], lane);
    if (!(falls & lanes) && !(lanes & (lanes + 1)))
        return false;
    FOR_EACH_BIT (own, lanes) {
        uint32_t same = 0;
        FOR_EACH_LANE (lane)
            same |= lane_if(offsets[lane] == offsets[own], lane);
        if (same & lanes & ~(1U << own))
            return true;
    }
    return false;
}

/* The store is noted after it has been made, as access.c explains. */
INLINE bool write_lanes(struct sweep *sweep, unsigned bytes, bool is_shared, struct warp *warp, const struct step *step)
{
    const unsigned stride = is_shared ? SHARED_TOUCHES : GLOBAL_TOUCHES, words = MAX(bytes / WORD_BYTES, 1);
    const uint32_t *offsets = sweep->offsets, *data = source_rows(warp, step, SASS_DATA)->lane;
    const uint8_t *memory = warp->block->shared + watched_grid_of(warp)->shared.start;
    struct shadow shadows[WARP_LANES];
    FOR_EACH_BIT (lane, sweep->lanes) {
        uint64_t how = how_of(sweep, lane, offsets[lane], bytes);
        shadows[lane] = shadow_at(sweep, offsets[lane], is_shared);
        for (unsigned slot = 0; slot < words * stride; slot++)
            if (!has_no_rival(sweep, &shadows[lane].touches[slot], how, is_shared))
                return false;
        if (is_shared && bytes <= WORD_BYTES && data[lane] && !memcmp(memory + offsets[lane], &data[lane], bytes))
            for (unsigned load = 0; load < RECENT_LOADS; load++)
                if (sweep->watch->loaded[load][lane] == ~offsets[lane]) /* it writes back what it has read */
                    return false;
    }
    step->run(warp, step, sweep->lanes);
    FOR_EACH_BIT (lane, sweep->lanes) {
        memset(shadows[lane].undefined, 0, bytes);
        for (unsigned word = 0; word < words; word++)
            put_stamp(&shadows[lane].touches[word * stride], sweep->who, how_of(sweep, lane, offsets[lane], bytes));
    }
    return true;
}

bool quick_store(struct warp *warp, const struct step *step, uint32_t lanes, struct access access)
{
    const struct watched_warp *watch = warp->watched;
    bool is_shared = access.space == SPACE_SHARED;
    for (unsigned word = 0; watch->has_undefined && word < MAX(access.bytes / WORD_BYTES, 1); word++)
        if (watch->bits->lanes[step->sources[SASS_DATA].row + word] & lanes)
            return false;
    struct row offsets;
    struct sweep sweep = {offsets.lane, .bytes = access.bytes, .lanes = lanes};
    return !(is_shared && watch->follows_fence) && aim(warp, step, is_shared, &sweep) && !has_equal_lanes(&sweep) &&
           WITH_CONSTANTS(write_lanes, &sweep, is_shared, warp, step);
}
