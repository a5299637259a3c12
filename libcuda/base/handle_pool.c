#include "libcuda/base/handle_pool.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

enum { RESTING_RECORDS = 256, FIRST_SLAB_BYTES = 4 * KIB, LAST_SLAB_BYTES = MIB };

struct header {
    struct list link;
    _Atomic uint64_t life; /* counts the objects that it has served */
    uint32_t bytes;
    _Atomic bool is_watched;
    _Alignas(max_align_t) char object[];
};

_Atomic uint64_t watched_handles_ended;

static struct header *take_rested(struct handle_pool *pool)
{
    struct header *header = CONTAINER_OF(pool->resting.next, struct header, link);
    list_remove(&header->link);
    pool->resting_count--;
    return header;
}

/* In slabs the nodes of a graph lie in a row, which the processor reads ahead along. */
static bool add_slab(struct handle_pool *pool, size_t least_bytes)
{
    size_t bytes = MIN(MAX(2 * pool->slab_bytes, FIRST_SLAB_BYTES), LAST_SLAB_BYTES);
    while (bytes < least_bytes)
        bytes *= 2;
    char *slab = aligned_alloc(HOST_CACHE_LINE_BYTES, bytes);
    if (!slab)
        return false;
    pool->fresh = slab;
    pool->fresh_bytes = pool->slab_bytes = bytes;
    return true;
}

static struct header *take_fresh(struct handle_pool *pool, size_t bytes)
{
    size_t whole_bytes = align_up(sizeof(struct header) + bytes, HOST_CACHE_LINE_BYTES);
    if (pool->fresh_bytes < whole_bytes && !add_slab(pool, whole_bytes))
        return NULL;
    struct header *header = (struct header *)pool->fresh;
    pool->fresh += whole_bytes;
    pool->fresh_bytes -= whole_bytes;
    *header = (struct header){.bytes = bytes};
    return header;
}

void *handle_create(struct handle_pool *pool, size_t bytes)
{
    lock_take(&pool->lock);
    struct header *header = pool->resting_count > RESTING_RECORDS ? take_rested(pool) : take_fresh(pool, bytes);
    lock_give(&pool->lock);
    if (!header)
        return NULL;
    ASAN_UNPOISON_MEMORY_REGION(header->object, bytes);
    return memset(header->object, 0, bytes);
}

void handle_end(struct handle_pool *pool, void *object)
{
    struct header *header = CONTAINER_OF(object, struct header, object);
    _Atomic uint32_t *magic = object;
    atomic_store_explicit(magic, 0, memory_order_release);
    atomic_store_explicit(&header->life, header->life + 1, memory_order_release);
    if (header->is_watched) {
        header->is_watched = false;
        watched_handles_ended++;
    }
    ASAN_POISON_MEMORY_REGION(magic + 1, header->bytes - sizeof *magic);
    lock_take(&pool->lock);
    list_append(&pool->resting, &header->link);
    pool->resting_count++;
    lock_give(&pool->lock);
}

struct watch handle_watch(const void *object)
{
    struct header *header = CONTAINER_OF(object, struct header, object);
    if (!header->is_watched)
        header->is_watched = true;
    return (struct watch){&header->life, header->life};
}
