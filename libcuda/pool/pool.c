#include "libcuda/pool/pool.h"

#include <stdlib.h>
#include <unistd.h>

#define PAGE_BYTES ((uint64_t)KMD_VIDEO_PAGE_BYTES)
#define USUAL_CHUNK_BYTES (32 * MIB)

struct chunk {
    struct list link;
    struct pool *pool;
    struct piece piece;
    struct list segments; /* by address, and with no gaps */
};

struct segment {
    struct list link, free_link;
    struct chunk *chunk;
    uint64_t address, bytes;
    bool is_free;
    struct point last_use; /* of a free one */
};

/* One call of pool_allocate. */
struct request {
    CUmemoryPool handle;
    const struct stream *stream;
    uint64_t asked_bytes, bytes;
    struct segment *segment; /* once it has one */
    struct point last_use;   /* of that segment by its previous owner */
};

pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list pools = LIST_EMPTY_VALUE(pools);

static void gauge_add(struct gauge *gauge, uint64_t bytes)
{
    gauge->current += bytes;
    gauge->high = MAX(gauge->high, gauge->current);
}

/* ---- Segments ---- */

/* `link` is that of a segment of the chunk, or the head of their list. */
static struct segment *free_segment_at(struct chunk *chunk, struct list *link)
{
    struct segment *segment = link == &chunk->segments ? NULL : CONTAINER_OF(link, struct segment, link);
    return segment && segment->is_free ? segment : NULL;
}

/* Two points can be replaced by the later one only if they lie on one timeline, or one has been reached. */
static bool can_join(struct point first, struct point second)
{
    return first.timeline == second.timeline || point_reached(first) || point_reached(second);
}

static struct point later_of(struct point first, struct point second)
{
    if (first.timeline == second.timeline)
        return first.value > second.value ? first : second;
    return point_reached(first) ? second : first;
}

static void absorb_next(struct segment *segment)
{
    struct segment *next = CONTAINER_OF(segment->link.next, struct segment, link);
    segment->bytes += next->bytes;
    segment->last_use = later_of(segment->last_use, next->last_use);
    list_remove(&next->link);
    list_remove(&next->free_link);
    free(next);
}

/* Memory that any stream can use is not tied to one stream by joining it with a neighbour that is. */
static void absorb_next_if_alike(struct segment *segment)
{
    const struct segment *next = segment ? free_segment_at(segment->chunk, segment->link.next) : NULL;
    if (next && (segment->last_use.timeline == next->last_use.timeline ||
                 (point_reached(segment->last_use) && point_reached(next->last_use))))
        absorb_next(segment);
}

static void make_free(struct segment *segment, struct point last_use)
{
    segment->is_free = true;
    segment->last_use = last_use;
    list_append(segment->chunk->pool->free_segments.next, &segment->free_link);
    absorb_next_if_alike(segment);
    absorb_next_if_alike(free_segment_at(segment->chunk, segment->link.previous));
}

/* With no memory for the record of the rest, the request simply gets the whole segment. */
static void take(struct request *request, struct segment *segment)
{
    struct segment *rest = segment->bytes > request->bytes ? malloc(sizeof *rest) : NULL;
    if (rest) {
        *rest = *segment;
        rest->address += request->bytes;
        rest->bytes -= request->bytes;
        segment->bytes = request->bytes;
        list_append(segment->link.next, &rest->link);
        list_append(&segment->free_link, &rest->free_link);
    }
    list_remove(&segment->free_link);
    segment->is_free = false;
    request->segment = segment;
    request->last_use = segment->last_use;
    gauge_add(&segment->chunk->pool->used, request->asked_bytes);
}

static bool is_ready_for(const struct stream *stream, struct point last_use)
{
    return last_use.timeline == stream->timeline || point_reached(last_use);
}

static struct segment *find_best_fit(struct pool *pool, const struct request *request)
{
    struct segment *best = NULL;
    LIST_FOR_EACH (segment, &pool->free_segments, struct segment, free_link) {
        if (segment->bytes < request->bytes || (best && segment->bytes >= best->bytes) ||
            !is_ready_for(request->stream, segment->last_use))
            continue;
        best = segment;
        if (best->bytes == request->bytes)
            break;
    }
    return best;
}

/* Joins neighbours that were freed apart, if that makes one large enough. With `may_wait`, some other stream may
 * still be using it. */
static struct segment *find_by_joining(struct pool *pool, const struct request *request, bool may_wait)
{
    LIST_FOR_EACH (first, &pool->free_segments, struct segment, free_link) {
        struct point last_use = {0};
        uint64_t bytes = 0;
        for (const struct segment *next = first; next && bytes < request->bytes;
             next = free_segment_at(first->chunk, next->link.next)) {
            if (may_wait ? !can_join(last_use, next->last_use) : !is_ready_for(request->stream, next->last_use))
                break;
            last_use = later_of(last_use, next->last_use);
            bytes += next->bytes;
        }
        if (bytes < request->bytes)
            continue;
        while (first->bytes < bytes)
            absorb_next(first);
        return first;
    }
    return NULL;
}

/* ---- Chunks ---- */

static bool is_idle(struct chunk *chunk)
{
    LIST_FOR_EACH (segment, &chunk->segments, struct segment, link)
        if (!segment->is_free || !point_reached(segment->last_use))
            return false;
    return true;
}

static void release_chunk(struct chunk *chunk)
{
    LIST_FOR_EACH (segment, &chunk->segments, struct segment, link) {
        list_remove(&segment->free_link);
        free(segment);
    }
    chunk->pool->reserved.current -= chunk->piece.bytes;
    list_remove(&chunk->link);
    heap_free(&chunk->piece);
    free(chunk);
}

void pool_trim(struct pool *pool, uint64_t keep_bytes)
{
    LIST_FOR_EACH (chunk, &pool->chunks, struct chunk, link)
        if (pool->reserved.current - chunk->piece.bytes >= keep_bytes && is_idle(chunk))
            release_chunk(chunk);
}

/* Frees the pool itself, if it was destroyed and this was the last of its memory. */
static void trim_to_threshold(struct pool *pool, uint64_t threshold)
{
    if (pool->reserved.current > threshold) {
        LIST_FOR_EACH (chunk, &pool->chunks, struct chunk, link)
            if (pool->reserved.current > threshold && is_idle(chunk))
                release_chunk(chunk);
    }
    if (pool->is_destroyed && list_is_empty(&pool->chunks)) {
        list_remove(&pool->link);
        free(pool);
    }
}

/* The heap calls this before it reports that memory has run out, whoever asks it. */
static void reclaim(struct heap *heap)
{
    pthread_mutex_lock(&pools_lock);
    LIST_FOR_EACH (pool, &pools, struct pool, link)
        if (pool->heap == heap)
            trim_to_threshold(pool, 0);
    pthread_mutex_unlock(&pools_lock);
}

static CUresult trim_after_wait(UNUSED struct context_hook *hook, CUresult result)
{
    pthread_mutex_lock(&pools_lock);
    LIST_FOR_EACH (pool, &pools, struct pool, link)
        trim_to_threshold(pool, pool->release_threshold);
    pthread_mutex_unlock(&pools_lock);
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

/* Takes over the piece, which is used only if the pool is still there and still has room for it. */
static void add_chunk(struct request *request, struct piece *piece)
{
    struct pool *pool;
    struct chunk *chunk = malloc(sizeof *chunk);
    struct segment *whole = malloc(sizeof *whole);
    if (!chunk || !whole || pool_from_handle(request->handle, &pool) ||
        piece->bytes > pool->max_bytes - pool->reserved.current) {
        free(chunk);
        free(whole);
        heap_free(piece);
        return;
    }
    *chunk = (struct chunk){.pool = pool, .piece = *piece, .segments = LIST_EMPTY_VALUE(chunk->segments)};
    *whole = (struct segment){.chunk = chunk, .address = piece->address, .bytes = piece->bytes};
    list_append(&pool->chunks, &chunk->link);
    list_append(&chunk->segments, &whole->link);
    gauge_add(&pool->reserved, piece->bytes);
    make_free(whole, (struct point){0});
    take(request, whole);
}

/* The lock is let go meanwhile, since the heap may call `reclaim`. */
static void grow(struct pool *pool, struct request *request)
{
    uint64_t needed = align_up(request->bytes, PAGE_BYTES);
    if (needed > pool->max_bytes - pool->reserved.current)
        pool_trim(pool, 0);
    uint64_t room = pool->max_bytes - pool->reserved.current, wanted = MIN(MAX(needed, USUAL_CHUNK_BYTES), room);
    if (needed > room)
        return;
    struct heap *heap = pool->heap;
    struct piece piece;
    pthread_mutex_unlock(&pools_lock);
    bool has_piece = !heap_allocate(heap, wanted, &piece) || (needed < wanted && !heap_allocate(heap, needed, &piece));
    pthread_mutex_lock(&pools_lock);
    if (has_piece)
        add_chunk(request, &piece);
}

/* ---- Pools ---- */

CUresult pool_create(struct pool_kind kind, uint64_t max_bytes, struct pool **created)
{
    struct pool *pool = malloc(sizeof *pool);
    if (!pool)
        return CUDA_ERROR_OUT_OF_MEMORY;
    bool is_video = kind.type == CU_MEM_ALLOCATION_TYPE_PINNED && kind.place.type == CU_MEM_LOCATION_TYPE_DEVICE;
    uint64_t all =
        is_video ? devices[kind.place.id].gpu->memory_bytes : (uint64_t)sysconf(_SC_PHYS_PAGES) * KMD_HOST_PAGE_BYTES;
    *pool = (struct pool){
        .kind = kind,
        .heap = is_video ? &devices[kind.place.id].heap : &host_heap,
        .max_bytes = align_up(max_bytes ? MIN(max_bytes, all) : all, PAGE_BYTES),
        .follows_events = true,
        .is_opportunistic = true,
        .adds_dependencies = true,
        .chunks = LIST_EMPTY_VALUE(pool->chunks),
        .free_segments = LIST_EMPTY_VALUE(pool->free_segments),
    };
    list_append(&pools, &pool->link);
    pool->heap->reclaim = reclaim;
    *created = pool;
    return CUDA_SUCCESS;
}

CUresult pool_from_handle(CUmemoryPool handle, struct pool **found)
{
    *found = (struct pool *)handle;
    LIST_FOR_EACH (pool, &pools, struct pool, link)
        if (pool_handle(pool) == handle && !pool->is_destroyed)
            return CUDA_SUCCESS;
    return fail(CUDA_ERROR_INVALID_VALUE, "%p is no memory pool; it may have been destroyed", handle);
}

CUresult pool_of_kind(struct pool_kind kind, bool current, struct pool **found)
{
    *found = NULL;
    LIST_FOR_EACH (pool, &pools, struct pool, link)
        if (pool_is_of(pool, kind) && ((current && pool->is_chosen) || (pool->is_default && !*found)))
            *found = pool;
    if (!*found) {
        TRY(pool_create(kind, 0, found));
        (*found)->is_default = true;
    }
    return CUDA_SUCCESS;
}

void pool_destroy(struct pool *pool)
{
    pool->is_chosen = false;
    pool->is_destroyed = true;
    pool->release_threshold = 0;
    trim_to_threshold(pool, 0);
}

/* Memory that costs nothing comes first, then new memory, and only then a wait for another stream. */
static CUresult find_memory(struct request *request)
{
    struct pool *pool;
    TRY(pool_from_handle(request->handle, &pool));
    if (request->asked_bytes > pool->max_bytes)
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "cannot get %lu bytes from a pool that may hold %lu",
                    request->asked_bytes, pool->max_bytes);
    request->bytes = align_up(request->asked_bytes, HEAP_ALIGNMENT);
    struct segment *segment = find_best_fit(pool, request) ?: find_by_joining(pool, request, false);
    if (!segment) {
        grow(pool, request);
        if (request->segment)
            return CUDA_SUCCESS;
        TRY(pool_from_handle(request->handle, &pool));
        segment = find_by_joining(pool, request, pool->adds_dependencies || pool->follows_events);
    }
    if (!segment)
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "cannot get %lu bytes from a pool that uses %lu and may hold %lu",
                    request->asked_bytes, pool->used.current, pool->max_bytes);
    take(request, segment);
    return CUDA_SUCCESS;
}

void pool_free(const struct allocation *removed, struct point last_use)
{
    struct segment *segment = removed->owner;
    struct pool *pool = segment->chunk->pool;
    pthread_mutex_lock(&pools_lock);
    pool->used.current -= removed->bytes;
    make_free(segment, last_use);
    if (pool->is_destroyed || !last_use.timeline)
        trim_to_threshold(pool, pool->release_threshold);
    pthread_mutex_unlock(&pools_lock);
}

/* For cuMemFree, which has waited. */
static void release(struct allocation *removed)
{
    pool_free(removed, (struct point){0});
}

CUresult pool_allocate(CUmemoryPool handle, struct stream *stream, size_t bytes, CUdeviceptr *address)
{
    struct request request = {handle, stream, bytes};
    TRY(watch_waits(stream->context));
    pthread_mutex_lock(&pools_lock);
    CUresult result = find_memory(&request);
    pthread_mutex_unlock(&pools_lock);
    TRY(result);

    /* It has no context: like its pool, it outlives every context of the device. */
    const struct chunk *chunk = request.segment->chunk;
    struct device *device = chunk->pool->heap->device;
    bool is_managed = chunk->pool->kind.type == CU_MEM_ALLOCATION_TYPE_MANAGED;
    struct allocation allocation = {
        .address = request.segment->address,
        .bytes = bytes,
        .kind = device       ? ALLOCATION_POOL
                : is_managed ? ALLOCATION_MANAGED
                             : ALLOCATION_PINNED,
        .device = device ?: stream->context->device,
        .piece = chunk->piece,
        .owner = request.segment,
        .pool = handle,
        .release = release,
    };
    result = stream_wait_for(stream, request.last_use) ?: memory_insert(&allocation);
    if (result == CUDA_SUCCESS)
        *address = allocation.address;
    else
        pool_free(&allocation, request.last_use);
    return result;
}
