/* The memory behind handles. It is never returned to the system, so a stale handle can be read and refused. An object
 * that has ended rests for a while, and its memory then serves another of its kind.
 *
 * Each object starts with a 32-bit magic number, which is 0 once it has ended. */
#pragma once

#include "libcuda/base/lock.h"
#include "util/list.h"

struct handle_pool {
    struct lock lock;
    struct list resting; /* the oldest first */
    size_t resting_count;
    char *fresh; /* what is left of its newest slab */
    size_t fresh_bytes, slab_bytes;
};

#define HANDLE_POOL(name) struct handle_pool name = {LOCK_OF(RANK_HANDLE_POOL), LIST_EMPTY_VALUE((name).resting)}

/* Gives zeros, or NULL without memory. All objects of a pool have one size. */
MUST_CHECK void *handle_create(struct handle_pool *pool, size_t bytes);
void handle_end(struct handle_pool *pool, void *object);

/* How an object names a handle that the program may destroy first. All zero names nothing, and never lapses. */
struct watch {
    const _Atomic uint64_t *life;
    uint64_t seen;
};

struct watch handle_watch(const void *object);

static inline bool watch_has_lapsed(struct watch watch)
{
    return watch.life && *watch.life != watch.seen;
}

/* Counts the ends of objects that were ever watched. While it stands still, no watch lapses. */
extern _Atomic uint64_t watched_handles_ended;
