/* Loads, stores and copies: their bounds, the uninitialised bits that they move, and their races.
 *
 * Another worker may touch the same global memory meanwhile. So a store's bits are noted before it and the store itself
 * after it, and a load looks at the shadow after it has its data. */
#include "softgpu/check/races.h"
#include "softgpu/sm/span.h"

#include <search.h>
#include <stdlib.h>

enum {
    WIDEST_WORDS = 4,
    CHUNK_BYTES = 16,
    TILE_ROWS = 8,               /* LDSM and STSM take the addresses of each tile from so many lanes */
    RESERVED_IN_USE_BYTES = 512, /* of the driver's shared memory; cooperative groups work there */
};

/* The shadow of one lane's bytes. A pointer is NULL if that part is not kept. */
struct spot {
    uint64_t address;
    uint8_t *undefined;
    touch *touches;
    enum space space; /* global, shared or local */
};

/* ---- Finding the shadow ---- */

static const char *verb_of(struct access access)
{
    return access.is_write ? "write" : "read";
}

static int compare_pointers(const void *one, const void *other)
{
    return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

/* A cluster holds all that it has touched, so that no free takes the shadow from under it. */
static struct region *hold_region(struct watched_cluster *cluster, uint64_t address)
{
    check_lock();
    struct region *region = region_around(address);
    if (region && !tfind(region, &cluster->held, compare_pointers)) {
        check_require_memory(tsearch(region, &cluster->held, compare_pointers));
        region->holders++;
        if (!region->is_freed)
            region_note_user(region, &cluster->grid->standing);
    }
    check_unlock();
    if (region)
        cluster->regions[cluster->next_region++ % RECENT_REGIONS] = region;
    return region;
}

struct region *access_find_region(struct watched_cluster *cluster, uint64_t address)
{
    for (struct region **recent = cluster->regions; recent < cluster->regions + RECENT_REGIONS && *recent; recent++)
        if (address - (*recent)->node.range.start < (*recent)->node.range.bytes && !(*recent)->is_freed)
            return *recent;
    return hold_region(cluster, address);
}

static void report_global(struct warp *warp, unsigned lane, uint64_t address, struct access access,
                          const struct region *region)
{
    bool is_inside = address - region->node.range.start < region->node.range.bytes,
         is_freed = region->is_freed && is_inside;
    struct report report;
    if (is_freed && watched_grid_of(warp)->standing.operation->is_late)
        return;
    if (is_inside && !is_freed && !access.is_write && watched_grid_of(warp)->is_of_library &&
        !check_options.checks_libraries)
        return; /* cuDNN reads the whole word around the last half of a tensor */
    warp->watched->reported_step = warp->worker->step->address;
    if (!report_in_thread(&report, warp, lane, is_freed ? FINDING_USE_AFTER_FREE : FINDING_OUT_OF_BOUNDS, 0,
                          "a %s of %u bytes at %#lx %s", verb_of(access), access.bytes, address,
                          is_freed    ? "touches freed memory"
                          : is_inside ? "runs past the end of its allocation"
                                      : "lies outside every allocation"))
        return;
    region_print(report.text, address);
    report_end(&report);
}

static bool is_swap(const struct step *step)
{
    return step->modifiers.mode >= SASS_ATOMIC_CAS && step->modifiers.mode <= SASS_ATOMIC_CAST_SPIN;
}

/* ptxas makes an atomic on a half out of one on the word around it. */
static bool may_overhang(const struct step *step, uint64_t address, struct range range)
{
    return step_role(step) == ROLE_ATOMIC && is_swap(step) && address - range.start < range.bytes;
}

/* `*last` is the region of the lane before, or NULL. */
INLINE void find_global(struct warp *warp, unsigned lane, struct access access, struct spot *spot, struct region **last)
{
    struct region *region = *last;
    uint64_t address = spot->address;
    if (!region || address - region->node.range.start >= region->node.range.bytes)
        region = *last = access_find_region(warp->watched->cluster, address);
    if (!region) /* it is the driver's, or the SM will fault */
        return;
    struct range range = region->node.range;
    if (UNLIKELY(address < range.start || address + access.bytes > range_end(range) || region->is_freed)) {
        if (region->is_freed || !may_overhang(warp->worker->step, address, range))
            report_global(warp, lane, address, access, region);
        return;
    }
    struct page_detail *detail = detail_at(region, address);
    spot->touches = &detail->touches[address % SHADOW_PAGE_BYTES / WORD_BYTES * GLOBAL_TOUCHES];
    spot->undefined = region->is_shared ? NULL : &detail->undefined[address % SHADOW_PAGE_BYTES];
}

/* Before Hopper the reserve lies just where an overrun lands, so it is open only to code that asks for it. */
static bool is_in_reserve(const struct warp *warp, uint32_t offset)
{
    const struct grid *grid = warp->worker->grid;
    const struct target *target = model_of(grid)->target;
    unsigned reserved = target->limits.reserved_shared_bytes, in_use = MIN(reserved, RESERVED_IN_USE_BYTES);
    if (target_has(target, TARGET_RESERVES_SHARED_FIRST))
        return offset < in_use;
    return offset - (grid->launch.shared_bytes - reserved) < in_use &&
           (code_asks_for_reserve(grid->launch.program_address) || code_asks_for_reserve(warp->worker->step->address));
}

static void report_shared(struct warp *warp, unsigned lane, uint32_t offset, struct access access)
{
    struct range own = watched_grid_of(warp)->shared;
    int64_t place = (int32_t)extend(offset, WINDOW_BITS, true) - (int64_t)own.start;
    struct report report;
    if (is_in_reserve(warp, offset) || may_overhang(warp->worker->step, offset, own))
        return;
    warp->watched->reported_step = warp->worker->step->address;
    if (report_in_thread(&report, warp, lane, FINDING_OUT_OF_BOUNDS, 0,
                         "a %s of %u bytes at offset %ld lies outside the block's %lu bytes of shared memory",
                         verb_of(access), access.bytes, place, own.bytes))
        report_end(&report);
}

INLINE void find_shared(struct warp *warp, unsigned lane, struct access access, struct spot *spot)
{
    struct watched_cluster *cluster = warp->watched->cluster;
    uint32_t offset = spot->address % WINDOW_BYTES, rank = (uint32_t)spot->address >> WINDOW_BITS;
    struct range own = cluster->grid->shared;
    const struct watched_block *block =
        spot->space == SPACE_SHARED || rank >= cluster->blocks ? warp->watched->block : &cluster->each[rank];
    spot->space = SPACE_SHARED;
    spot->address = offset - own.start;
    if (UNLIKELY(offset < own.start || offset + access.bytes > range_end(own))) {
        report_shared(warp, lane, offset, access);
        return;
    }
    spot->touches = &block->touches[spot->address / WORD_BYTES * SHARED_TOUCHES];
    spot->undefined = &block->undefined[spot->address];
}

/* A thread's frames lie between its stack pointer and where that began. */
static void find_local(struct warp *warp, unsigned lane, struct access access, struct spot *spot)
{
    struct watched_warp *watch = warp->watched;
    const struct sm_launch *launch = &warp->worker->grid->launch;
    if (UNLIKELY(!watch->stack_top))
        memcpy(&watch->stack_top,
               locate_constant(warp, lane, 0, model_of(warp->worker->grid)->target->bank->stack_top, WORD_BYTES),
               WORD_BYTES);
    uint32_t address = spot->address % WINDOW_BYTES, start = WINDOW_BYTES - launch->local_high_bytes;
    uint32_t pointer = warp->rows[ROW_REGISTER + SASS_STACK_POINTER].lane[lane];
    pointer = pointer < start || pointer > watch->stack_top ? start : pointer;
    if (address < pointer || address + access.bytes > watch->stack_top) {
        const struct code *code = code_at(warp->worker->step->address);
        if (code && code->is_internal) /* the driver keeps a thread's last error above its stack */
            return;
        struct report report;
        watch->reported_step = warp->worker->step->address;
        if (report_in_thread(&report, warp, lane, FINDING_OUT_OF_BOUNDS, 0,
                             "a %s of %u bytes at offset %ld lies outside the thread's %u bytes of stack",
                             verb_of(access), access.bytes, (int64_t)address - pointer, watch->stack_top - pointer))
            report_end(&report);
        return;
    }
    if (!watch->local_undefined && watch->has_undefined)
        watch->local_undefined = check_allocate((size_t)launch->local_high_bytes * WARP_LANES);
    if (watch->local_undefined)
        spot->undefined = &watch->local_undefined[lane * launch->local_high_bytes + address - start];
}

/* `alignment` is what the SM demands, and it faults on less. */
INLINE struct spot find_spot(struct warp *warp, unsigned lane, uint64_t address, struct access access,
                             unsigned alignment, struct region **last)
{
    struct spot spot = {address, .space = access.space == SPACE_GENERIC ? space_of(warp, address) : access.space};
    if (UNLIKELY(address & (alignment - 1)))
        return spot;
    if (spot.space == SPACE_GLOBAL)
        find_global(warp, lane, access, &spot, last);
    else if (spot.space == SPACE_LOCAL)
        find_local(warp, lane, access, &spot);
    else
        find_shared(warp, lane, access, &spot);
    return spot;
}

static struct spot find_one(struct warp *warp, unsigned lane, uint64_t address, struct access access,
                            unsigned alignment)
{
    return find_spot(warp, lane, address, access, alignment, &(struct region *){NULL});
}

/* ---- Races ---- */

static enum manner manner_of(const struct step *step)
{
    switch (step->modifiers.order) {
    case SASS_STRONG_SM:
    case SASS_STRONG_WHOLE_SM:
    case SASS_STRONG_SM_PRIVATE: return MANNER_BLOCK;
    case SASS_STRONG_GPU:
    case SASS_STRONG_GPU_PRIVATE:
    case SASS_STRONG_SYS:
    case SASS_MMIO_GPU:
    case SASS_MMIO_SYS: return MANNER_DEVICE;
    default: return step_role(step) == ROLE_ATOMIC ? MANNER_BLOCK : MANNER_WEAK;
    }
}

static struct visit begin_visit(struct warp *warp, enum manner manner, bool writes)
{
    const struct watched_warp *watch = warp->watched;
    const struct watched_cluster *cluster = watch->cluster;
    touch now = {{cluster->grid->standing.operation->number, cluster->first_block + warp->block->rank, watch->time,
                  warp->index, step_site(warp->worker->step), .manner = manner}};
    return (struct visit){warp, watch, now, .writes = writes};
}

/* Gives the number of words. */
INLINE unsigned aim(struct visit *visit, const struct spot *spot, unsigned lane, unsigned bytes)
{
    visit->now.lane = lane;
    visit->now.bytes = bytes >= WORD_BYTES ? WORD_MASK : ((1U << bytes) - 1) << spot->address % WORD_BYTES;
    visit->is_shared = spot->space == SPACE_SHARED;
    visit->address = spot->address;
    return !spot->touches ? 0 : MAX(bytes / WORD_BYTES, 1);
}

INLINE touch *touches_of(const struct spot *spot, unsigned word)
{
    return &spot->touches[word * (spot->space == SPACE_SHARED ? SHARED_TOUCHES : GLOBAL_TOUCHES)];
}

/* Gives true if it has read a flag. Neighbouring words mostly have the same past, and then they have the same future.
 */
INLINE bool visit_reading(struct visit *visit, const struct spot *spot, unsigned lane, unsigned bytes)
{
    unsigned words = aim(visit, spot, lane, bytes);
    if (words <= 1)
        return words && race_check_read(visit, spot->touches, 0);
    unsigned count = visit->is_shared ? SHARED_TOUCHES : GLOBAL_TOUCHES;
    touch before[SHARED_TOUCHES] = {0};
    for (unsigned slot = 0; slot < count; slot++)
        before[slot] = touch_load(&spot->touches[slot]);
    bool has_read_flag = race_check_read(visit, spot->touches, 0);
    for (unsigned word = 1; word < words; word++) {
        touch *touches = touches_of(spot, word), difference = {0};
        for (unsigned slot = 0; slot < count; slot++)
            difference.whole |= touch_load(&touches[slot]).whole ^ before[slot].whole;
        if (difference.whole[0] | difference.whole[1] | difference.whole[2] | difference.whole[3])
            has_read_flag |= race_check_read(visit, touches, word);
        else
            for (unsigned slot = TOUCH_READ; slot < count; slot++)
                touch_store(&touches[slot], touch_load(&spot->touches[slot]));
    }
    return has_read_flag;
}

static void visit_writing(struct visit *visit, const struct spot *spot, unsigned lane, unsigned bytes)
{
    for (unsigned word = 0, words = aim(visit, spot, lane, bytes); word < words; word++) {
        race_check_write(visit, touches_of(spot, word), word);
        touch_store(touches_of(spot, word), visit->now);
    }
}

/* ---- Uninitialised bits ---- */

INLINE bool has_undefined(const struct spot *spot, unsigned bytes)
{
    static const uint8_t defined[CHUNK_BYTES];
    return spot->undefined && (bytes == WORD_BYTES    ? memcmp(spot->undefined, defined, WORD_BYTES)
                               : bytes == CHUNK_BYTES ? memcmp(spot->undefined, defined, CHUNK_BYTES)
                                                      : memcmp(spot->undefined, defined, bytes)) != 0;
}

static struct origin origin_of(const struct warp *warp, const struct spot *spot)
{
    enum origin_kind kind = spot->space == SPACE_GLOBAL   ? ORIGIN_GLOBAL
                            : spot->space == SPACE_SHARED ? ORIGIN_SHARED
                                                          : ORIGIN_STACK;
    return (struct origin){warp->worker->step->address, spot->address, kind};
}

static void report_if_strict(struct warp *warp, unsigned lane, const struct spot *spot, unsigned bytes)
{
    if (check_options.is_strict && spot->space != SPACE_LOCAL && has_undefined(spot, bytes)) {
        struct origin origin = origin_of(warp, spot);
        bits_report(warp, lane, &origin, "is read");
    }
}

/* The lanes of a warp's access, and where they point. */
struct spread {
    struct access access;
    uint32_t lanes;
    bool is_tile;
    struct spot spots[WARP_LANES];
};

/* Where the two bytes of a tile's element lie, for one half of a lane's register. */
static uint8_t *tile_element(const struct spread *spread, const struct step *step, unsigned tile, unsigned lane,
                             unsigned half)
{
    unsigned row = lane / 4, column = lane % 4 * 2 + half;
    bool transposes = has_flag(step, SASS_TRANSPOSE);
    uint8_t *line = spread->spots[tile * TILE_ROWS + (transposes ? column : row)].undefined;
    return line ? line + sizeof(uint16_t) * (transposes ? row : column) : NULL;
}

static unsigned register_count(const struct step *step)
{
    return MAX(sass_type_bits(step->modifiers.type) / UINT32_WIDTH, 1);
}

static void load_bits(struct warp *warp, const struct step *step, const struct spread *spread, uint32_t lanes,
                      uint32_t undefined_lanes)
{
    unsigned bytes = spread->access.bytes, first = first_lane(undefined_lanes);
    struct origin origin = origin_of(warp, &spread->spots[first]);
    report_if_strict(warp, first, &spread->spots[first], bytes);
    if (check_options.is_strict || step->destinations[0].row == ROW_DISCARD)
        return;
    for (unsigned word = 0; word < register_count(step); word++) {
        struct row row = {0};
        FOR_EACH_BIT (lane, spread->is_tile ? lanes : undefined_lanes) {
            for (unsigned half = 0; spread->is_tile && half < 2; half++) {
                const uint8_t *element = tile_element(spread, step, word, lane, half);
                if (element)
                    memcpy((uint16_t *)&row.lane[lane] + half, element, sizeof(uint16_t));
            }
            if (!spread->is_tile)
                memcpy(&row.lane[lane], spread->spots[lane].undefined + word * WORD_BYTES, MIN(bytes, WORD_BYTES));
        }
        bits_write_row(warp->watched, step->destinations[0].row + word, &row, spread->is_tile ? lanes : undefined_lanes,
                       &origin);
    }
}

static void store_bits(struct warp *warp, const struct step *step, const struct spread *spread, uint32_t lanes)
{
    static const struct row defined[WIDEST_WORDS];
    const struct watched_warp *watch = warp->watched;
    unsigned bytes = spread->access.bytes, first_row = step->sources[SASS_DATA].row;
    const struct row *rows = watch->has_undefined ? &watch->bits->shadow.rows[first_row] : defined;
    FOR_EACH_BIT (lane, spread->is_tile ? lanes : spread->lanes) {
        const struct spot *spot = &spread->spots[lane];
        for (unsigned word = 0, words = register_count(step); word < words; word++) {
            uint32_t undefined = rows[word].lane[lane];
            for (unsigned half = 0; spread->is_tile && half < 2; half++) {
                uint8_t *element = tile_element(spread, step, word, lane, half);
                if (element)
                    memcpy(element, (uint16_t *)&undefined + half, sizeof(uint16_t));
            }
            if (spread->is_tile)
                continue;
            /* What no lane gave and no array held was never a value of the program's. */
            if (UNLIKELY(undefined) && spot->space == SPACE_GLOBAL &&
                watch->bits->rows[first_row + word].kind >= ORIGIN_SHUFFLE) {
                bits_report(warp, lane, &watch->bits->rows[first_row + word], "is stored");
                undefined = 0;
            }
            if (spot->undefined && bytes >= WORD_BYTES)
                memcpy(spot->undefined + word * WORD_BYTES, &undefined, WORD_BYTES);
            else if (spot->undefined)
                memcpy(spot->undefined, &undefined, bytes);
        }
    }
}

/* ---- Instructions with an address ---- */

static enum space space_of_opcode(enum sass_opcode opcode)
{
    switch (opcode) {
    case SASS_LD:
    case SASS_ST:
    case SASS_ATOM: return SPACE_GENERIC;
    case SASS_LDS:
    case SASS_STS:
    case SASS_ATOMS:
    case SASS_LDSM:
    case SASS_STSM: return SPACE_SHARED;
    case SASS_STAS:
    case SASS_REDAS: return SPACE_CLUSTER;
    case SASS_LDL:
    case SASS_STL: return SPACE_LOCAL;
    default: return SPACE_GLOBAL;
    }
}

static void describe_spread(const struct step *step, uint32_t lanes, bool writes, struct spread *spread)
{
    enum sass_opcode opcode = step->instruction->opcode;
    spread->is_tile = opcode == SASS_LDSM || opcode == SASS_STSM;
    spread->lanes = spread->is_tile ? ALL_LANES >> (WARP_LANES - register_count(step) * TILE_ROWS) : lanes;
    spread->access =
        (struct access){space_of_opcode(opcode),
                        spread->is_tile ? CHUNK_BYTES : sass_type_bits(step->modifiers.type) / UINT8_WIDTH, writes};
}

DECLARE_LEVELS(locate_lanes);
DECLARE_LEVELS(quick_load);
DECLARE_LEVELS(quick_store);

static bool may_be_quick(const struct step *step, const struct spread *spread)
{
    return spread->lanes && spread->access.space != SPACE_LOCAL && spread->access.space != SPACE_CLUSTER &&
           manner_of(step) == MANNER_WEAK;
}

static void find_spread(struct warp *warp, const struct step *step, struct spread *spread)
{
    struct access access = spread->access;
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    struct region *last = NULL;
    FOR_EACH_BIT (lane, spread->lanes)
        spread->spots[lane] = find_spot(warp, lane, addresses.lane[lane], access, access.bytes, &last);
}

void access_load(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct spread spread;
    describe_spread(step, lanes & condition(warp, step, SASS_DATA), false, &spread);
    if (may_be_quick(step, &spread) && FOR_HOST(quick_load)(warp, step, spread.lanes, spread.access, spread.is_tile)) {
        step->run(warp, step, lanes);
        return;
    }
    find_spread(warp, step, &spread);
    step->run(warp, step, lanes);

    enum manner manner = manner_of(step);
    struct visit visit = begin_visit(warp, manner, false);
    uint32_t undefined_lanes = 0;
    bool has_read_flag = false, has_read_global = false;
    const touch *last = NULL;
    unsigned repeats = 0;
    uint32_t *loaded = warp->watched->loaded[warp->watched->load_count % RECENT_LOADS];
    FOR_EACH_BIT (lane, spread.lanes) {
        const struct spot *spot = &spread.spots[lane];
        undefined_lanes |= lane_if(has_undefined(spot, spread.access.bytes), lane);
        has_read_global |= spot->space == SPACE_GLOBAL;
        repeats = spot->touches == last && spot->address == visit.address ? repeats + 1 : 0;
        last = spot->touches;
        loaded[lane] = spot->space == SPACE_SHARED ? ~spot->address : loaded[lane];
        if (repeats < 2) /* a third lane adds nothing to the two before it */
            has_read_flag |= visit_reading(&visit, spot, spread.is_tile ? LANE_WHOLE : lane, spread.access.bytes);
    }
    warp->watched->load_count += !has_read_global;
    if (UNLIKELY(undefined_lanes))
        load_bits(warp, step, &spread, lanes | step->destinations[0].always, undefined_lanes);
    if (UNLIKELY(has_read_flag))
        flights_see_flag(warp->watched, visit.address + watched_grid_of(warp)->shared.start);
    if (has_read_flag || manner != MANNER_WEAK)
        order_observe(warp, has_read_global && manner == MANNER_DEVICE);
}

/* The first store to shared memory after a fence may be a release. There, a generic atomic with a predicate result may
 * leave its work to a loop of swaps. */
static void choose_manner(struct visit *visit, const struct spot *spot, enum manner manner)
{
    const struct step *step = visit->warp->worker->step;
    visit->now.manner = spot->space != SPACE_SHARED   ? manner
                        : visit->watch->follows_fence ? MANNER_FLAG
                        : wants_predicate(step, 1)    ? MANNER_SWAP
                                                      : manner;
}

/* Two lanes of this very store have written one word. */
static void check_rival_lanes(struct visit *visit, const struct spread *spread, unsigned lane, unsigned word,
                              touch earlier)
{
    if (!visit->data || earlier.lane >= lane || !has_lane(spread->lanes, earlier.lane) ||
        spread->spots[earlier.lane].touches != spread->spots[lane].touches || !(earlier.bytes & visit->now.bytes))
        return;
    uint32_t theirs[WIDEST_WORDS];
    theirs[word] = visit->data[word].lane[earlier.lane];
    visit->memory = (const uint8_t *)theirs;
    if (race_judge(visit, word, earlier, true) && visit->now.manner == MANNER_WEAK)
        visit->now.manner = MANNER_COMMON;
}

/* `s[i] = s[i] ? s[i] : 1` changes nothing that a reader could see. Zeros are too common in tests to count. */
static bool writes_back(const struct visit *visit, const struct spot *spot, unsigned lane, unsigned bytes)
{
    uint32_t value = visit->data->lane[lane];
    if (spot->space != SPACE_SHARED || bytes > WORD_BYTES || !value || memcmp(visit->memory, &value, bytes) != 0)
        return false;
    for (unsigned load = 0; load < RECENT_LOADS; load++)
        if (visit->watch->loaded[load][lane] == (uint32_t)~spot->address)
            return true;
    return false;
}

static void write_spread(struct warp *warp, const struct step *step, uint32_t lanes, struct spread *spread,
                         enum manner manner)
{
    enum sass_opcode opcode = step->instruction->opcode;
    struct watched_warp *watch = warp->watched;
    struct visit visit = begin_visit(warp, manner, true);
    struct pointers pointers;
    bool is_plain = step_role(step) == ROLE_STORE && !spread->is_tile && opcode != SASS_STAS;
    if (is_plain) {
        FOR_HOST(locate_lanes)(warp, step, lanes, spread->access, &pointers);
        visit.data = source_rows(warp, step, SASS_DATA);
    }
    uint32_t common[WIDEST_WORDS] = {0};
    bool has_global = false;
    FOR_EACH_BIT (lane, spread->lanes) {
        const struct spot *spot = &spread->spots[lane];
        choose_manner(&visit, spot, manner);
        has_global |= spot->space == SPACE_GLOBAL;
        visit.memory = is_plain ? pointers.lane[lane] : NULL;
        if (is_plain && writes_back(&visit, spot, lane, spread->access.bytes))
            spread->spots[lane].touches = NULL;
        for (unsigned word = 0, words = aim(&visit, spot, spread->is_tile ? LANE_WHOLE : lane, spread->access.bytes);
             word < words; word++)
            common[word] |= lane_if(race_check_write(&visit, touches_of(spot, word), word), lane);
    }
    if (has_global && manner >= MANNER_DEVICE)
        order_signal(warp);
    step->run(warp, step, lanes);

    FOR_EACH_BIT (lane, spread->lanes) {
        const struct spot *spot = &spread->spots[lane];
        for (unsigned word = 0, words = aim(&visit, spot, spread->is_tile ? LANE_WHOLE : lane, spread->access.bytes);
             word < words; word++) {
            touch *place = touches_of(spot, word), earlier = touch_load(place);
            choose_manner(&visit, spot, manner == MANNER_WEAK && has_lane(common[word], lane) ? MANNER_COMMON : manner);
            if (UNLIKELY(earlier.site == visit.now.site && earlier.time == visit.now.time) &&
                is_of_warp(&visit, earlier))
                check_rival_lanes(&visit, spread, lane, word, earlier);
            touch_store(place, visit.now);
        }
    }
    watch->follows_fence &= has_global || spread->access.space == SPACE_LOCAL;
}

void access_store(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct spread spread;
    describe_spread(step, lanes, true, &spread);
    if (spread.access.space != SPACE_LOCAL)
        barriers_note_store(warp, step, lanes);
    if (may_be_quick(step, &spread) && !spread.is_tile && FOR_HOST(quick_store)(warp, step, lanes, spread.access))
        return;
    find_spread(warp, step, &spread);
    store_bits(warp, step, &spread, lanes);
    if (spread.access.space == SPACE_LOCAL) {
        step->run(warp, step, lanes);
        return;
    }
    write_spread(warp, step, lanes, &spread, manner_of(step));
}

void access_atomic(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum sass_atomic_mode mode = step->modifiers.mode;
    if (mode == SASS_ATOMIC_ARRIVE)
        order_fence(warp, SASS_SCOPE_CTA);
    bool swaps = is_swap(step), is_global = false;
    struct spread spread;
    describe_spread(step, lanes, true, &spread);
    find_spread(warp, step, &spread);
    FOR_EACH_BIT (lane, lanes) {
        const struct spot *spot = &spread.spots[lane];
        is_global |= spot->space == SPACE_GLOBAL;
        if (!has_undefined(spot, spread.access.bytes))
            continue;
        /* A swap of a word may be meant for a part of it, and a bitwise operation for some bits. */
        bool is_partial = memchr(spot->undefined, 0, spread.access.bytes);
        struct origin origin = origin_of(warp, spot);
        if (mode != SASS_ATOMIC_EXCH && !(swaps && is_partial) && mode != SASS_ATOMIC_AND)
            bits_report(warp, lane, &origin, "is changed by an atomic");
        memset(spot->undefined, 0, spread.access.bytes);
    }
    enum manner manner = manner_of(step);
    barriers_note_store(warp, step, lanes);
    write_spread(warp, step, lanes, &spread, swaps && (manner == MANNER_DEVICE || !is_global) ? MANNER_SWAP : manner);
    if (step->destinations[0].row != ROW_DISCARD)
        order_observe(warp, is_global && manner == MANNER_DEVICE);
}

/* ---- Asynchronous copies ---- */

static void copy_bits(struct warp *warp, unsigned lane, const struct spot *to, const struct spot *from, unsigned bytes,
                      unsigned written_bytes)
{
    report_if_strict(warp, lane, from, bytes);
    if (!to->undefined)
        return;
    unsigned carried = from->undefined && !check_options.is_strict ? bytes : 0;
    if (carried)
        memmove(to->undefined, from->undefined, carried);
    memset(to->undefined + carried, 0, written_bytes - carried);
}

/* One side of a copy. In shared memory it is pending until its flight has landed. */
static void visit_copied(struct warp *warp, unsigned lane, const struct spot *spot, unsigned bytes, bool writes,
                         enum manner manner, flight_list *flights)
{
    struct visit visit = begin_visit(warp, manner, writes);
    if (!spot->touches)
        return;
    visit.now.is_pending = spot->space == SPACE_SHARED;
    if (writes)
        visit_writing(&visit, spot, lane, bytes);
    else
        visit_reading(&visit, spot, lane, bytes);
    if (visit.now.is_pending)
        flight_add(flights, (struct flight){spot->touches, divide_up(bytes, WORD_BYTES),
                                            warp->watched->copies.committed, warp->watched->number, writes});
}

void access_async_copy(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { SHARED_BASE = SASS_DATA, SHARED_OFFSET, READS, SHARED_UNIFORM };
    unsigned bytes = sass_type_bits(step->modifiers.type) / UINT8_WIDTH;
    uint32_t displacement = immediate(step, SHARED_OFFSET) + uniform(warp, step, SHARED_UNIFORM);
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    struct region *last = NULL;
    FOR_EACH_BIT (lane, lanes) {
        unsigned zeros = !has_lane(condition(warp, step, READS), lane) ? bytes
                         : has_flag(step, SASS_ZFILL)                  ? addresses.lane[lane] % bytes
                                                                       : 0;
        struct spot from = {0},
                    to = find_one(warp, lane, source_rows(warp, step, SHARED_BASE)->lane[lane] + displacement,
                                  (struct access){SPACE_SHARED, bytes, true}, bytes);
        if (zeros < bytes)
            from = find_spot(warp, lane, addresses.lane[lane] - zeros, (struct access){SPACE_GLOBAL, bytes - zeros},
                             bytes, &last);
        copy_bits(warp, lane, &to, &from, bytes - zeros, bytes);
        visit_copied(warp, lane, &from, bytes - zeros, false, MANNER_WEAK, NULL);

        /* Lanes that have nothing to copy often fill one place with zeros, which is no race. */
        visit_copied(warp, lane, &to, bytes, true, zeros == bytes ? MANNER_BLOCK : MANNER_WEAK,
                     &warp->watched->copies.flights);
    }
    step->run(warp, step, lanes);
}

void access_copy(struct warp *warp, unsigned lane, struct watched_side to, struct watched_side from, unsigned bytes,
                 unsigned written_bytes)
{
    struct watched_warp *watch = warp->watched;
    enum sass_opcode opcode = warp->worker->step->instruction->opcode;
    bool reduces = opcode == SASS_UBLKRED || opcode == SASS_UTMAREDG;
    if (!written_bytes)
        return;
    struct spot source =
        bytes ? find_one(warp, lane, from.address, (struct access){from.space, bytes}, CHUNK_BYTES) : (struct spot){0};
    flight_list *flights = to.space == SPACE_GLOBAL ? &watch->copies.flights : &watch->issued;
    visit_copied(warp, LANE_WHOLE, &source, bytes, false, MANNER_WEAK, flights);
    struct spot target = find_one(warp, lane, to.address, (struct access){to.space, written_bytes, true}, CHUNK_BYTES);
    if (!reduces)
        copy_bits(warp, lane, &target, &source, bytes, written_bytes);
    visit_copied(warp, LANE_WHOLE, &target, written_bytes, true, reduces ? MANNER_DEVICE : MANNER_WEAK, flights);
}

void access_matrix(struct warp *warp, uint32_t address)
{
    struct flight_queue *products = &warp->watched->products;
    struct spot spot = find_one(warp, 0, address, (struct access){SPACE_SHARED, CHUNK_BYTES}, CHUNK_BYTES);
    if (!spot.touches)
        return;
    report_if_strict(warp, 0, &spot, CHUNK_BYTES);
    struct visit visit = begin_visit(warp, MANNER_WEAK, false);
    visit.now.is_pending = true;
    visit_reading(&visit, &spot, LANE_WHOLE, CHUNK_BYTES);
    flight_add(&products->flights,
               (struct flight){spot.touches, CHUNK_BYTES / WORD_BYTES, products->committed, warp->watched->number});
}

void access_barrier(struct warp *warp, unsigned lane, uint32_t address)
{
    struct access access = {SPACE_CLUSTER, sizeof(uint64_t), true};
    struct spot spot = find_one(warp, lane, address, access, access.bytes);
    if (spot.undefined)
        memset(spot.undefined, 0, access.bytes);
    if (warp->worker->step->instruction->opcode == SASS_SYNCS)
        return;
    struct visit visit = begin_visit(warp, MANNER_FLAG, true);
    for (unsigned word = 0, words = aim(&visit, &spot, lane, access.bytes); word < words; word++)
        touch_store(touches_of(&spot, word), visit.now);
}
