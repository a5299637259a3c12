#include "libcuda/pool/pool.h"

#include "libcuda/base/handle_pool.h"
#include "libcuda/memory/guard.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/synchronize.h"

#include <stdlib.h>
#include <unistd.h>

enum { POOL_MAGIC = 0x6c6f6f70 };

/* Remapping costs more than growing, so a pool does it only when this part of its memory lies unused. */
enum { WASTE_SHARE = 4 };

/* One call of pool_allocate. */
struct request {
    CUmemoryPool handle;
    struct seeker seeker;
    uint64_t asked_bytes, bytes;
    struct pool *pool; /* sure to live while the lock is held, or the request has a span */
    struct span *span; /* once it has one */
    point_list waits;  /* for the previous owners of that span */
};

struct lock pools_lock = LOCK_OF(RANK_POOLS);
static HANDLE_POOL(pool_handles);
static struct list pools = LIST_EMPTY_VALUE(pools), unsettled = LIST_EMPTY_VALUE(unsettled);
static _Atomic bool any_is_unsettled;

/* ---- Giving memory back ---- */

static bool has_tidying_to_do(const struct pool *pool)
{
    const struct arena *arena = &pool->arena;
    return arena->spans.vacated_count || (arena->reserved.current > pool->release_threshold &&
                                          (spans_are_pending(&arena->spans) || !list_is_empty(&arena->candidates)));
}

static void note_change(struct pool *pool)
{
    if (list_is_empty(&pool->unsettled_link) && has_tidying_to_do(pool)) {
        list_append(&unsettled, &pool->unsettled_link);
        any_is_unsettled = true;
    }
}

/* Frees the pool itself, if it was destroyed and this was the last of its memory. */
static void tidy(struct pool *pool)
{
    if (pool->is_destroyed)
        arena_trim(&pool->arena, 0);
    else
        arena_trim_to_threshold(&pool->arena, pool->release_threshold);
    list_remove(&pool->unsettled_link);
    if (!pool->is_destroyed || pool->arena.views || pool->imports) {
        note_change(pool);
        return;
    }
    list_remove(&pool->link);
    spans_destroy(&pool->arena.spans);
    handle_end(&pool_handles, pool);
}

/* The heap calls this before it reports that memory has run out, whoever asks it. */
static void give_way(struct heap *heap)
{
    lock_take(&pools_lock);
    LIST_FOR_EACH (pool, &pools, struct pool, link)
        if (pool->arena.heap == heap) {
            arena_trim(&pool->arena, 0);
            tidy(pool);
        }
    lock_give(&pools_lock);
}

static CUresult trim_after_wait(UNUSED struct context_hook *hook, CUresult result)
{
    if (!any_is_unsettled)
        return result;
    lock_take(&pools_lock);
    const struct list *last = unsettled.previous;
    for (bool is_last = list_is_empty(&unsettled); !is_last;) {
        is_last = unsettled.next == last;
        tidy(CONTAINER_OF(unsettled.next, struct pool, unsettled_link));
    }
    if (list_is_empty(&unsettled))
        any_is_unsettled = false;
    lock_give(&pools_lock);
    return result;
}

static void free_hook(struct context_hook *hook)
{
    free(hook);
}

static CUresult watch_waits(struct context *context)
{
    if (context->parts[PART_POOLS])
        return CUDA_SUCCESS;
    struct context_hook *hook = malloc(sizeof *hook);
    if (!hook)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *hook = (struct context_hook){.waited = trim_after_wait, .ending = free_hook};
    if (context_attach(context, PART_POOLS, hook) != hook)
        free(hook);
    return CUDA_SUCCESS;
}

/* ---- Pools ---- */

CUresult pool_create(struct pool_kind kind, uint64_t max_bytes, struct pool **created)
{
    struct pool *pool = handle_create(&pool_handles, sizeof *pool);
    if (!pool)
        return CUDA_ERROR_OUT_OF_MEMORY;
    bool is_video = kind.type == CU_MEM_ALLOCATION_TYPE_PINNED && kind.place.type == CU_MEM_LOCATION_TYPE_DEVICE;
    struct heap *heap = is_video ? &devices[kind.place.id].heap : &host_heap;
    uint64_t all = is_video ? heap->device->gpu->memory_bytes : (uint64_t)sysconf(_SC_PHYS_PAGES) * KMD_HOST_PAGE_BYTES;
    *pool = (struct pool){
        .magic = POOL_MAGIC,
        .unsettled_link = LIST_EMPTY_VALUE(pool->unsettled_link),
        .kind = kind,
        .follows_events = true,
        .is_opportunistic = true,
        .adds_dependencies = true,
    };
    arena_init(&pool->arena, heap, align_up(max_bytes ? MIN(max_bytes, all) : all, BACKING_PAGE_BYTES));
    list_append(&pools, &pool->link);
    heap->keepers[KEEPER_POOLS] = give_way;
    *created = pool;
    return CUDA_SUCCESS;
}

CUresult pool_from_handle(CUmemoryPool handle, struct pool **found)
{
    *found = (struct pool *)handle;
    bool may_be_one = (uintptr_t)handle >= KMD_HOST_PAGE_BYTES && (uintptr_t)handle % _Alignof(struct pool) == 0;
    if (!may_be_one || (*found)->magic != POOL_MAGIC || (*found)->is_destroyed)
        return fail(CUDA_ERROR_INVALID_VALUE, "%p is no memory pool; it may have been destroyed", handle);
    return CUDA_SUCCESS;
}

/* Default and chosen pools stand first in the list, so that looking for one does not pass the others. */
static void file_pool(struct pool *pool)
{
    list_remove(&pool->link);
    list_append(pool->is_default || pool->is_chosen ? pools.next : &pools, &pool->link);
}

CUresult pool_of_kind(struct pool_kind kind, bool current, struct pool **found)
{
    *found = NULL;
    LIST_FOR_EACH (pool, &pools, struct pool, link) {
        if (!pool->is_default && !pool->is_chosen)
            break;
        if (pool_is_of(pool, kind) && ((current && pool->is_chosen) || (pool->is_default && !*found)))
            *found = pool;
    }
    if (!*found) {
        TRY(pool_create(kind, 0, found));
        (*found)->is_default = true;
        file_pool(*found);
    }
    return CUDA_SUCCESS;
}

void pool_set_chosen(struct pool *pool, bool is_chosen)
{
    pool->is_chosen = is_chosen;
    file_pool(pool);
}

void pool_set_threshold(struct pool *pool, uint64_t bytes)
{
    pool->release_threshold = bytes;
    note_change(pool);
}

void pool_destroy(struct pool *pool)
{
    pool_set_chosen(pool, false);
    pool->is_destroyed = true;
    pool->release_threshold = 0;
    tidy(pool);
}

void pool_end_import(struct pool *pool)
{
    lock_take(&pools_lock);
    pool->imports--;
    tidy(pool);
    lock_give(&pools_lock);
}

/* ---- Finding memory ---- */

static CUresult take_range(struct request *request, uint64_t address)
{
    struct arena *arena = &request->pool->arena;
    struct range range = {address, request->bytes};
    if (spans_list_waits(&arena->spans, request->seeker, range, &request->waits))
        request->span = arena_take(arena, range);
    return request->span ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

typedef bool gatherer(const struct spans *spans, struct seeker seeker, struct gathering *gathering);

/* With no gatherer it only grows. */
static CUresult take_new_range(struct request *request, gatherer *gather, bool is_generous)
{
    struct arena *arena = &request->pool->arena;
    struct gathering gathering = {.wanted_bytes = align_up(request->bytes, BACKING_PAGE_BYTES)};
    bool is_planned = !gather || gather(&arena->spans, request->seeker, &gathering);
    ARRAY_FOR_EACH (range, &gathering.ranges)
        is_planned = is_planned && spans_list_waits(&arena->spans, request->seeker, *range, &request->waits);
    CUresult result = is_planned ? arena_extend(arena, &gathering, request->bytes, is_generous, &request->span)
                                 : CUDA_ERROR_OUT_OF_MEMORY;
    ARRAY_FREE(&gathering.ranges);
    return result;
}

/* Its time does not grow with the pool. */
static CUresult find_quickly(struct request *request)
{
    struct arena *arena = &request->pool->arena;
    uint64_t address = spans_find_fit(&arena->spans, request->seeker, request->bytes);
    if (!address) {
        arena_settle(arena, request->seeker.timeline);
        address = spans_find_fit(&arena->spans, request->seeker, request->bytes)
                      ?: spans_find_recent(&arena->spans, request->seeker, request->bytes);
    }
    if (address)
        return take_range(request, address);
    bool is_wasteful =
        arena->held_bytes - request->pool->used.current > MAX(SLAB_BYTES, arena->held_bytes / WASTE_SHARE);
    return take_new_range(request, is_wasteful ? spans_gather_large : NULL, true);
}

static CUresult find_thoroughly(struct request *request)
{
    request->waits.count = 0;
    uint64_t address = spans_find_run(&request->pool->arena.spans, request->seeker, request->bytes);
    return address ? take_range(request, address) : take_new_range(request, spans_gather_all, false);
}

static CUresult find_after_reclaiming(struct request *request)
{
    struct heap *heap = request->pool->arena.heap;
    lock_give(&pools_lock);
    heap_reclaim(heap);
    lock_take(&pools_lock);
    TRY(pool_from_handle(request->handle, &request->pool));
    CUresult result = find_thoroughly(request);
    request->seeker.may_wait = request->pool->adds_dependencies || request->pool->follows_events;
    return result == CUDA_ERROR_OUT_OF_MEMORY && request->seeker.may_wait ? find_thoroughly(request) : result;
}

/* Memory that costs nothing comes first, then new memory, and only then a wait for another stream. */
static CUresult find_memory(struct request *request)
{
    TRY(pool_from_handle(request->handle, &request->pool));
    if (request->pool->is_imported)
        return fail(CUDA_ERROR_INVALID_VALUE, "only the process that made a pool can allocate from it");
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (request->asked_bytes <= request->pool->arena.max_bytes - request->pool->used.current) {
        uint64_t gap = request->pool->is_bounded ? 0 : guard_narrow_bytes();
        request->bytes = align_up(request->asked_bytes + gap, HEAP_ALIGNMENT);
        result = find_quickly(request);
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            result = find_thoroughly(request);
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            result = find_after_reclaiming(request);
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail(result, "cannot get %lu bytes from a pool that uses %lu and may hold %lu", request->asked_bytes,
                    request->pool->used.current, request->pool->arena.max_bytes);
    TRY(result);
    gauge_add(&request->pool->used, request->asked_bytes);
    note_change(request->pool);
    return CUDA_SUCCESS;
}

/* ---- Allocations ---- */

/* The lock is held. */
static void give_span(struct pool *pool, struct span *span, struct point last_use)
{
    spans_free(&pool->arena.spans, span, last_use);
    if (pool->is_destroyed || !last_use.timeline)
        tidy(pool);
    else
        note_change(pool);
}

static void give_delayed_span(struct allocation *removed, struct point last_use)
{
    lock_take(&pools_lock);
    give_span((struct pool *)removed->pool, removed->owner, last_use);
    lock_give(&pools_lock);
}

void pool_free(const struct allocation *removed, struct point last_use)
{
    struct pool *pool = (struct pool *)removed->pool;
    lock_take(&pools_lock);
    pool->used.current -= removed->bytes;
    bool delays = UNLIKELY(observer) && !pool->is_bounded && !pool->is_destroyed;
    if (!delays)
        give_span(pool, removed->owner, last_use);
    lock_give(&pools_lock);
    if (delays && !guard_delay(removed, pool->arena.heap, last_use, give_delayed_span))
        give_delayed_span((struct allocation *)removed, last_use);
}

/* For cuMemFree, which has waited. */
static void release(struct allocation *removed)
{
    pool_free(removed, (struct point){0});
}

/* If the stream cannot be made to wait for the previous owners, the host does, so that the span can go back. */
static CUresult follow_previous_owners(struct request *request, struct stream *stream)
{
    CUresult result = CUDA_SUCCESS;
    ARRAY_FOR_EACH (wait, &request->waits)
        if (result || (result = stream_wait_for(stream, *wait)))
            result = point_wait(stream->context, *wait) ?: result;
    return result;
}

static CUresult enter_allocation(struct request *request, struct stream *stream, CUdeviceptr *address)
{
    /* It has no context: like its pool, it outlives every context of the device. */
    struct device *device = request->pool->arena.heap->device;
    bool is_managed = request->pool->kind.type == CU_MEM_ALLOCATION_TYPE_MANAGED;
    struct allocation allocation = {
        .address = request->span->node.range.start,
        .bytes = request->asked_bytes,
        .kind = device       ? ALLOCATION_POOL
                : is_managed ? ALLOCATION_MANAGED
                             : ALLOCATION_PINNED,
        .device = device ?: stream->context->device,
        .owner = request->span,
        .pool = request->handle,
        .release = release,
    };
    guard_ordering_stream = stream;
    CUresult result = follow_previous_owners(request, stream) ?: memory_insert(&allocation);
    guard_ordering_stream = NULL;
    if (result == CUDA_SUCCESS)
        *address = allocation.address;
    else
        pool_free(&allocation, stream_point(stream));
    return result;
}

CUresult pool_allocate(CUmemoryPool handle, struct stream *stream, size_t bytes, CUdeviceptr *address)
{
    struct request request = {handle, {stream->timeline}, bytes};
    TRY(watch_waits(stream->context));
    lock_take(&pools_lock);
    CUresult result = find_memory(&request);
    lock_give(&pools_lock);
    if (result == CUDA_SUCCESS)
        result = enter_allocation(&request, stream, address);
    ARRAY_FREE(&request.waits);
    return result;
}
