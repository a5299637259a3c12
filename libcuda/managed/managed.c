#include "libcuda/managed/managed.h"

#include "libcuda/base/clock.h"
#include "libcuda/base/worker.h"
#include "libcuda/managed/ferry.h"
#include "libcuda/managed/fork.h"
#include "libcuda/managed/policy.h"
#include "libcuda/managed/touches.h"
#include "libcuda/managed/twin.h"
#include "libcuda/stream/pause.h"

#include <stdatomic.h>
#include <string.h>

enum {
    LAUNCHES_PER_ROUND = 8,

    /* A launch waits for about as long as a few passes over the region take on the host. */
    LEAST_PATIENCE_NS = 50000000,
    PATIENCE_NS_PER_BYTE = 1,
    MOST_PATIENCE_NS = NS_PER_SECOND,

    /* How long one piece of work may keep a call waiting that fails otherwise. Programs expect an allocation to. */
    EVICTION_PATIENCE_SECONDS = 10,
    RECALL_PATIENCE_SECONDS = 60,

    LISTENER_PATIENCE_SECONDS = 1, /* the same for one that goes on without */
};

_Atomic bool managed_may_move;

/* With the lock of moves it guards `regions`. Launches take only this one. */
static struct rwlock lock = RWLOCK_OF(RANK_REGIONS);
static _Atomic uint64_t launches;
static _Atomic unsigned starting_listeners;

/* ---- Bringing memory home for the driver's own needs ---- */

static bool recall_within(struct range range, uint64_t patience_ns)
{
    moves_lock(); /* a move that is under way ends first, and later ones see why they must not */
    bool is_all_home = !away_count;
    moves_unlock();
    if (is_all_home || !pause_unless_stuck(patience_ns))
        return is_all_home;
    moves_lock();
    is_all_home = policy_recall_all(range, false);
    moves_unlock();
    pause_end();
    return is_all_home;
}

static bool recall_all(uint64_t patience_seconds)
{
    return recall_within(ALL_ADDRESSES, patience_seconds * NS_PER_SECOND);
}

static CUresult recall_or_fail(const char *purpose)
{
    if (recall_all(RECALL_PATIENCE_SECONDS))
        return CUDA_SUCCESS;
    return fail(CUDA_ERROR_TIMEOUT,
                "managed memory must leave video memory before %s, and no work on the GPU has ended for %d s; do that "
                "before the first launch",
                purpose, RECALL_PATIENCE_SECONDS);
}

static CUresult admit_second_device(void)
{
    return recall_or_fail("a second device is used");
}

static void evict(void)
{
    recall_all(EVICTION_PATIENCE_SECONDS);
}

static void close_idle_ferry(UNUSED struct heap *heap)
{
    if (!moves_try_lock())
        return;
    if (!away_count)
        ferry_close();
    moves_unlock();
}

CUresult managed_keep_on_host(uint64_t address)
{
    bool is_away = false;
    moves_lock();
    struct chunk *found = chunk_at(address);
    if (found) {
        found->region->stays_for_good = true;
        FOR_EACH_CHUNK (chunk, found->region)
            is_away |= chunk->is_away;
    }
    moves_unlock();
    return is_away ? recall_or_fail("a stream waits for a value in it or writes one") : CUDA_SUCCESS;
}

/* ---- Listeners ---- */

static void visit_away(void (*visit)(struct chunk *chunk))
{
    moves_lock();
    FOR_EACH_REGION (region)
        FOR_EACH_CHUNK (chunk, region)
            if (chunk->is_away)
                visit(chunk);
    moves_unlock();
}

/* A later pause sees the count, and moves nothing. What cannot come home is stranded, so only one launch waits for it.
 */
void managed_before_listener(void)
{
    starting_listeners++;
    if (LIKELY(!pause_is_on() && !away_count))
        return;
    managed_take_in_childs_writes();
    visit_away(policy_note_listener);
    if (!recall_all(away_count > stranded_count ? LISTENER_PATIENCE_SECONDS : 0))
        visit_away(chunk_strand);
}

void managed_after_listener(struct stream *stream)
{
    pause_note_listener(stream);
    starting_listeners--;
}

static bool has_listener(void)
{
    return starting_listeners || streams_have_listener();
}

/* ---- Allocating ---- */

static void release(struct allocation *allocation)
{
    struct region *region = allocation->owner;
    rwlock_write(&lock);
    moves_lock();
    bool was_split = region->is_split;
    range_tree_remove(&regions, region->node.range.start);
    managed_may_move = regions;
    policy_end(region);
    region_destroy(region);
    moves_unlock();
    rwlock_give(&lock);
    (was_split ? heap_discard : heap_free)(&allocation->piece);
}

static bool enter(struct region *region)
{
    rwlock_write(&lock);
    moves_lock();
    bool is_watched = forks_watch();
    region->device->heap.evict = evict;
    region->device->heap.keepers[KEEPER_MANAGED] = close_idle_ferry;
    before_second_device = admit_second_device;
    pauses_may_come = managed_may_move = true;
    policy_begin(region);
    range_tree_insert(&regions, &region->node);
    moves_unlock();
    rwlock_give(&lock);
    return is_watched;
}

/* A small allocation shares its pages with others, and gains little. The checker follows memory by its host pages. */
CUresult managed_allocate(struct context *context, size_t bytes, unsigned flags, uint64_t *address)
{
    if (bytes < BACKING_PAGE_BYTES || observer)
        return memory_allocate(context, ALLOCATION_MANAGED, bytes, flags, address);
    struct allocation allocation = {.bytes = bytes,
                                    .kind = ALLOCATION_MANAGED,
                                    .flags = flags,
                                    .device = context->device,
                                    .context = context,
                                    .release = release};
    TRY(heap_allocate(&host_heap, bytes, &allocation.piece));
    allocation.address = allocation.piece.address;
    struct region *region = allocation.owner =
        region_create(context->device, (struct range){allocation.address, align_up(bytes, BACKING_PAGE_BYTES)});
    if (!region) {
        heap_free(&allocation.piece);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    region->is_only_moved_by_name = flags == CU_MEM_ATTACH_HOST;
    region->was_named = true;
    CUresult result = enter(region) ? memory_insert(&allocation) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        *address = allocation.address;
    else
        release(&allocation);
    return result;
}

/* ---- Sending memory to the GPU ---- */

/* Another device would need peer access to the video memory, and a pause of its own. */
static bool can_move(void)
{
    return is_power_of_two(wanted_devices) && touches_start();
}

/* A listener may have come meanwhile, and stand still behind a host function. */
static void send_due(uint64_t patience_ns)
{
    if (has_listener())
        return;
    moves_lock();
    bool is_paused = can_move();
    moves_unlock();
    if (is_paused && !pause_within(patience_ns))
        return;
    moves_lock();
    forks_catch_up();
    FOR_EACH_REGION (region)
        if (region->uses >= region->due)
            policy_send(region, is_paused && can_move() && !has_listener());
    moves_unlock();
    if (is_paused)
        pause_end();
}

static uint64_t patience_for(uint64_t bytes)
{
    return MIN(LEAST_PATIENCE_NS + bytes * PATIENCE_NS_PER_BYTE, MOST_PATIENCE_NS);
}

/* What a launch has found to be due */
struct demand {
    bool is_any;
    uint64_t patient_bytes;
};

/* While the GPU will not stand still, only every doubling of the tries waits for it. The others merely look. */
static void count_try(struct region *region, struct demand *demand)
{
    demand->is_any = true;
    if (is_power_of_two(++region->tries))
        demand->patient_bytes += region->node.range.bytes;
}

static void count_use(struct region *region, struct demand *demand)
{
    if (++region->uses >= region->due)
        count_try(region, demand);
}

/* A kernel may reach any region through a pointer in memory, so a round counts as a use of those not named in it. */
static void count_round(struct demand *demand)
{
    FOR_EACH_REGION (region)
        if (!atomic_exchange(&region->was_named, false) && !region->is_only_moved_by_name)
            count_use(region, demand);
}

void managed_take_in_childs_writes(void)
{
    if (LIKELY(!twin_count))
        return;
    moves_lock();
    forks_catch_up();
    FOR_EACH_REGION (region)
        FOR_EACH_CHUNK (chunk, region)
            twin_send(chunk);
    moves_unlock();
}

static void meet(struct demand demand)
{
    managed_take_in_childs_writes();
    if (demand.is_any)
        send_due(demand.patient_bytes && !thread_is_worker() ? patience_for(demand.patient_bytes) : 0);
}

void managed_note_kernel(const void *parameters, size_t bytes)
{
    struct demand demand = {0};
    uint64_t launch = ++launches;
    rwlock_read(&lock);
    for (uint64_t offset = 0, word; offset + sizeof word <= bytes; offset += sizeof word) {
        memcpy(&word, (const char *)parameters + offset, sizeof word);
        struct region *region = (struct region *)range_tree_at(regions, word);
        if (region && atomic_exchange(&region->last_launch, launch) != launch) {
            region->was_named = true;
            count_use(region, &demand);
        }
    }
    if (launch % LAUNCHES_PER_ROUND == 0)
        count_round(&demand);
    rwlock_give(&lock);
    meet(demand);
}

void managed_note_graph(void)
{
    struct demand demand = {0};
    rwlock_read(&lock);
    FOR_EACH_REGION (region)
        if (!region->is_only_moved_by_name)
            count_use(region, &demand);
    rwlock_give(&lock);
    meet(demand);
}

/* What cannot move now does so at a later launch, or at the host's touch. */
void managed_prefetch(struct range range, CUmemLocation location)
{
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
        recall_within(range, 0);
        return;
    }
    struct demand demand = {0};
    moves_lock();
    const struct chunk *first = chunk_at(range.start);
    if (first && first->region->device->ordinal == location.id && policy_ask_for(first->region, range))
        count_try(first->region, &demand);
    moves_unlock();
    meet(demand);
}

void managed_attach(uint64_t address, unsigned flags)
{
    rwlock_read(&lock);
    struct region *region = (struct region *)range_tree_at(regions, address);
    if (region)
        region->is_only_moved_by_name = flags != CU_MEM_ATTACH_GLOBAL;
    rwlock_give(&lock);
}

bool managed_is_in(const struct device *device, uint64_t address)
{
    managed_take_in_childs_writes();
    rwlock_read(&lock);
    const struct chunk *chunk = chunk_at(address);
    bool is_there = chunk && chunk->is_away && chunk->region->device == device;
    rwlock_give(&lock);
    return is_there;
}
