#include "libcuda/memory/guard.h"

/* Gaps are wide while they take no more than a share of the memory. The host's are pinned, and so they cost more. */
#define VIDEO_GAP_BYTES (2 * MIB)
#define HOST_GAP_BYTES (64 * KIB)
#define DELAYED_BYTES (256 * MIB)
enum { MOST_WIDELY_GUARDED = 2048, LEAST_GAP_BYTES = 4096, MOST_DELAYED = 1024, GAP_SHARE = 8 };

struct delayed {
    struct list link;
    struct allocation allocation;
    struct heap *heap;
    struct point last_use;
    void (*release)(struct allocation *removed, struct point last_use);
};

_Thread_local const struct stream *guard_ordering_stream;

static _Atomic int64_t live_count;

static struct lock lock = LOCK_OF(RANK_GUARD);
static struct list queue = LIST_EMPTY_VALUE(queue); /* the oldest first */
static uint64_t queued_bytes, queued_count;

CUresult guard_allocate(struct heap *heap, size_t bytes, struct piece *piece, uint64_t *address)
{
    uint64_t gap = 0;
    if (UNLIKELY(observer) && bytes <= INT64_MAX) {
        uint64_t wide = heap->device ? VIDEO_GAP_BYTES : HOST_GAP_BYTES,
                 all = 2 * wide * (live_count + queued_count + 1);
        bool has_room =
            heap->device ? all <= heap->device->gpu->memory_bytes / GAP_SHARE : live_count < MOST_WIDELY_GUARDED;
        gap = has_room ? wide : LEAST_GAP_BYTES;
    }
    TRY(heap_allocate(heap, bytes + 2 * gap, piece));
    *address = piece->address + gap;
    return CUDA_SUCCESS;
}

/* The oldest of that heap or, without one, the oldest of all if the queue is over its limits. The newest may stay. */
static struct delayed *take_delayed(const struct heap *heap)
{
    struct delayed *taken = NULL;
    lock_take(&lock);
    bool is_full = queued_count > MOST_DELAYED || (queued_bytes > DELAYED_BYTES && queued_count > 1);
    LIST_FOR_EACH (delayed, &queue, struct delayed, link) {
        if (heap ? delayed->heap == heap : is_full) {
            taken = delayed;
            list_remove(&taken->link);
            queued_bytes -= taken->allocation.bytes;
            queued_count--;
        }
        if (taken || !heap)
            break;
    }
    lock_give(&lock);
    return taken;
}

static void release_delayed(struct heap *heap)
{
    for (struct delayed *delayed; (delayed = take_delayed(heap)); free(delayed))
        delayed->release(&delayed->allocation, delayed->last_use);
}

bool guard_delay(const struct allocation *removed, struct heap *heap, struct point last_use,
                 void (*release)(struct allocation *removed, struct point last_use))
{
    struct delayed *delayed = UNLIKELY(observer) ? malloc(sizeof *delayed) : NULL;
    if (!delayed)
        return false;
    *delayed = (struct delayed){.allocation = *removed, heap, last_use, release};
    heap->keepers[KEEPER_GUARD] = release_delayed;
    lock_take(&lock);
    list_append(&queue, &delayed->link);
    queued_bytes += removed->bytes;
    queued_count++;
    lock_give(&lock);
    release_delayed(NULL);
    return true;
}

static struct range extent_of(const struct allocation *allocation)
{
    uint64_t start = allocation->address, end = start + allocation->bytes;
    if (allocation->piece.heap)
        return (struct range){allocation->piece.address, allocation->piece.bytes};
    if (allocation->pool)
        return (struct range){start - GUARD_NARROW_BYTES, allocation->bytes + 2 * GUARD_NARROW_BYTES};
    if (allocation->kind == ALLOCATION_REGISTERED) {
        start = align_down(start, KMD_HOST_PAGE_BYTES);
        end = align_up(end, KMD_HOST_PAGE_BYTES);
    }
    return (struct range){start, end - start};
}

void guard_tell_inserted(const struct allocation *allocation)
{
    static const enum observed_kind kinds[] = {
        [ALLOCATION_DEVICE] = OBSERVED_DEVICE,   [ALLOCATION_POOL] = OBSERVED_POOL,
        [ALLOCATION_MAPPING] = OBSERVED_MAPPING, [ALLOCATION_IMPORTED] = OBSERVED_IMPORTED,
        [ALLOCATION_PINNED] = OBSERVED_PINNED,   [ALLOCATION_REGISTERED] = OBSERVED_REGISTERED,
        [ALLOCATION_MANAGED] = OBSERVED_MANAGED,
    };
    live_count++;
    if (allocation->kind == ALLOCATION_VARIABLE || allocation->kind == ALLOCATION_GRAPH)
        return; /* such an entry holds several, and its owner tells of each */
    const struct stream *stream = guard_ordering_stream;
    const struct context *context = allocation->pool && stream ? stream->context
                                    : allocation->piece.heap   ? allocation->context
                                                               : NULL;
    observer->allocated(
        &(struct observed_memory){
            {allocation->address, allocation->bytes}, extent_of(allocation), kinds[allocation->kind], context},
        stream ? OBSERVED_STREAM(stream) : NULL);
}

void guard_tell_removed(const struct allocation *allocation)
{
    const struct stream *stream = guard_ordering_stream;
    live_count--;
    observer->freed((struct range){allocation->address, allocation->bytes}, stream ? OBSERVED_STREAM(stream) : NULL);
}
