/* What comes before what within a grid, by the PTX memory model. Where it would be costly to be exact, it claims more
 * order than there is, which may hide a race but never invents one:
 *
 * - A release or acquire by some lanes counts for their whole warp.
 * - All flags of a cluster count as one, and so do all flags in global memory. */
#include "softgpu/check/grid.h"

#include <stdlib.h>

enum { LAST_TIME = (1 << TIME_BITS) - 1, MOST_PUBLISHERS = 1 << 24 };

static void join(uint32_t *restrict clock, const uint32_t *restrict other, unsigned words)
{
    for (unsigned i = 0; i < words; i++)
        clock[i] = MAX(clock[i], other[i]);
}

static void tick(struct watched_warp *watch)
{
    watch->time += watch->time < LAST_TIME;
}

void order_meet(struct warp *warp, uint32_t lanes)
{
    struct watched_warp *watch = warp->watched;
    if (!(warp->alive & ~lanes)) {
        watch->known[watch->number] = watch->time;
    } else if (lanes & (lanes - 1)) {
        if (!watch->lane_times)
            watch->lane_times = check_allocate(WARP_LANES * sizeof *watch->lane_times);
        uint32_t times[WARP_LANES] = {0};
        FOR_EACH_BIT (lane, lanes)
            join(times, watch->lane_times[lane], WARP_LANES);
        FOR_EACH_BIT (lane, lanes)
            times[lane] = watch->time;
        FOR_EACH_BIT (lane, lanes)
            memcpy(watch->lane_times[lane], times, sizeof times);
        watch->partial_time = watch->time;
    }
    tick(watch);
}

void order_release(struct watched_warp *watch, uint32_t *clock)
{
    join(clock, watch->known, watch->cluster->clock_words);
    clock[watch->number] = watch->time;
    tick(watch);
}

void order_acquire(struct watched_warp *watch, const uint32_t *clock)
{
    join(watch->known, clock, watch->cluster->clock_words);
}

/* ---- Between clusters ---- */

static _Atomic uint32_t *_Atomic *publisher_of(const struct watched_cluster *cluster, uint32_t block)
{
    const struct watched_grid *grid = cluster->grid;
    return grid->published ? &grid->published[block / cluster->blocks % grid->published_count] : NULL;
}

static void publish(struct warp *warp, bool with_writes)
{
    struct watched_warp *watch = warp->watched;
    struct watched_cluster *cluster = watch->cluster;
    struct watched_grid *grid = cluster->grid;
    unsigned words = cluster->clock_words;
    if (!grid->published || !*publisher_of(cluster, cluster->first_block)) {
        check_lock();
        if (!grid->published) {
            grid->published_count = MIN(warp->worker->grid->cluster_count, MOST_PUBLISHERS);
            grid->published = check_allocate(grid->published_count * sizeof *grid->published);
        }
        if (!*publisher_of(cluster, cluster->first_block))
            *publisher_of(cluster, cluster->first_block) = check_allocate(2 * words * sizeof(uint32_t));
        check_unlock();
    }
    _Atomic uint32_t *times = *publisher_of(cluster, cluster->first_block);
    for (unsigned i = with_writes ? 0 : words; i < 2 * words; i++) {
        unsigned number = i < words ? i : i - words;
        uint32_t time = number == watch->number ? watch->time : watch->known[number];
        if (time > atomic_load_explicit(&times[i], memory_order_relaxed))
            atomic_store_explicit(&times[i], time, memory_order_release);
    }
}

bool order_follows_foreign(const struct watched_warp *watch, touch earlier, bool is_write)
{
    const struct watched_cluster *cluster = watch->cluster;
    const struct operation *operation = operation_at(earlier.operation);
    if (operation != cluster->grid->standing.operation)
        return operation->has_fenced;
    _Atomic uint32_t *_Atomic *publisher = publisher_of(cluster, earlier.block);
    const _Atomic uint32_t *times = publisher ? *publisher : NULL;
    unsigned warp = earlier.block % cluster->blocks * cluster->block_warps + earlier.warp;
    return times && earlier.time <= times[(is_write ? 0 : cluster->clock_words) + warp];
}

void order_fence(struct warp *warp, enum sass_scope scope)
{
    struct watched_warp *watch = warp->watched;
    struct watched_grid *grid = watch->cluster->grid;
    if (scope >= SASS_SCOPE_GPU) {
        publish(warp, true);
        grid->standing.operation->has_fenced = true;
    }
    if (scope >= SASS_SCOPE_SYS && !atomic_exchange(&grid->has_signalled_host, true))
        streams_show_to_host(&grid->standing);
    order_release(watch, watch->cluster->fenced);
    watch->follows_fence = true;
}

/* A read has its data before a later store is seen, fence or no fence. */
void order_signal(struct warp *warp)
{
    publish(warp, false);
    tick(warp->watched);
}

void order_observe(struct warp *warp, bool is_global)
{
    struct watched_warp *watch = warp->watched;
    order_acquire(watch, watch->cluster->fenced);
    watch->known[watch->cluster->clock_words - 1] |= is_global;
}

/* ---- Barriers ---- */

static uint32_t *clock_of(const struct watched_warp *watch, unsigned barrier)
{
    return &watch->block->clocks[barrier * watch->cluster->clock_words];
}

void order_arrive(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct watched_warp *watch = warp->watched;
    unsigned number = value_at(input(warp, step, 0), first_lane(lanes)) % BLOCK_BARRIERS;
    order_release(watch, clock_of(watch, number));
    watch->awaited_barriers |= (step->modifiers.mode != SASS_BAR_ARV) << number;
    watch->follows_fence = false;
}

uint32_t *order_group_clock(const struct warp *warp)
{
    return clock_of(warp->watched, CLOCK_OF_GROUPS + warp->index / GROUP_WARPS);
}

/* A barrier completes only after the threads that will not come to it have exited. */
void order_exit(struct warp *warp)
{
    order_release(warp->watched, clock_of(warp->watched, CLOCK_OF_EXITS));
}

void order_complete_barrier(struct block *block, unsigned number)
{
    const struct watched_warp *any = block->warps[0]->watched;
    uint32_t *clock = clock_of(any, number);
    join(clock, clock_of(any, CLOCK_OF_EXITS), any->cluster->clock_words);
    FOR_EACH_BIT (index, block->barriers[number].warps) {
        struct watched_warp *watch = block->warps[index]->watched;
        if (watch->awaited_barriers >> number & 1)
            order_acquire(watch, clock);
        watch->awaited_barriers &= ~(1U << number);
    }
    memset(clock, 0, any->cluster->clock_words * sizeof *clock);
}

void order_complete_cluster_barrier(struct cluster *cluster)
{
    struct watched_cluster *watched = cluster->watched;
    join(watched->passed, watched->arrived, watched->clock_words);
    for (unsigned rank = 0; rank < watched->blocks; rank++)
        join(watched->passed, clock_of(cluster->blocks[rank].warps[0]->watched, CLOCK_OF_EXITS), watched->clock_words);
    for (unsigned rank = 0; rank < watched->blocks; rank++) {
        for (unsigned index = 0; index < watched->block_warps; index++) {
            struct watched_warp *watch = cluster->blocks[rank].warps[index]->watched;
            if (watch->awaits_cluster)
                order_acquire(watch, watched->passed);
            watch->awaits_cluster = false;
        }
    }
}
