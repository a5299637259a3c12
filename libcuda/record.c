#include "libcuda/record.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

enum { RESTING_RECORDS = 256 };

struct header {
    struct list link;
    _Atomic uint64_t life; /* counts the objects that it has served */
    uint32_t bytes;
    _Atomic bool is_watched;
    _Alignas(max_align_t) char record[];
};

_Atomic uint64_t watched_records_ended;

static struct header *take_rested(struct record_pool *pool)
{
    struct header *header = NULL;
    pthread_mutex_lock(&pool->lock);
    if (pool->resting_count > RESTING_RECORDS) {
        header = CONTAINER_OF(pool->resting.next, struct header, link);
        list_remove(&header->link);
        pool->resting_count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return header;
}

void *record_create(struct record_pool *pool, size_t bytes)
{
    struct header *header = take_rested(pool);
    if (!header) {
        header = malloc(sizeof *header + bytes);
        if (!header)
            return NULL;
        *header = (struct header){.bytes = bytes};
    }
    ASAN_UNPOISON_MEMORY_REGION(header->record, bytes);
    return memset(header->record, 0, bytes);
}

void record_end(struct record_pool *pool, void *record)
{
    struct header *header = CONTAINER_OF(record, struct header, record);
    _Atomic uint32_t *magic = record;
    *magic = 0;
    header->life++;
    if (header->is_watched) {
        header->is_watched = false;
        watched_records_ended++;
    }
    ASAN_POISON_MEMORY_REGION(magic + 1, header->bytes - sizeof *magic);
    pthread_mutex_lock(&pool->lock);
    list_append(&pool->resting, &header->link);
    pool->resting_count++;
    pthread_mutex_unlock(&pool->lock);
}

struct watch record_watch(const void *record)
{
    struct header *header = CONTAINER_OF(record, struct header, record);
    header->is_watched = true;
    return (struct watch){&header->life, header->life};
}
