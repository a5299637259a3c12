/* Memory that is allocated and freed in the order of a stream.
 *
 * A pool hands out addresses (spans.h) that have physical memory under them (arena.h). A freed range keeps the point
 * on the freeing stream's timeline at which it was freed. That stream can take it again at once, since its later work
 * comes after the point. Any other must see the point reached, or be made to wait for it. Neither call sends the GPU
 * anything else. */
#pragma once

#include "libcuda/memory/allocation.h"
#include "libcuda/pool/arena.h"

/* The place is settled. Only pinned memory on a device is video memory. */
struct pool_kind {
    CUmemAllocationType type;
    CUmemLocation place;
};

struct pool {
    uint32_t magic;
    struct list link, unsettled_link; /* among all, and among those that the end of a wait looks at */
    struct pool_kind kind;
    bool is_default, is_chosen; /* among those of its kind; the chosen one, if any, is the current one */
    bool is_bounded;            /* by the program, and not only by the memory that there is */
    uint64_t release_threshold; /* what it keeps when a wait ends */
    bool follows_events, is_opportunistic, adds_dependencies;
    struct gauge used;
    struct arena arena;
    bool is_imported;  /* it allocates nothing */
    uint64_t token;    /* names a shared pool in all processes */
    size_t imports;    /* of pointers, which keep it alive as allocations do */
    bool is_destroyed; /* it lives on until its last allocation is freed */
};

/* One lock guards all pools. Nothing waits under it, and no stream's lock is taken inside it. */
extern struct lock pools_lock;

/* Evaluates a call with the lock of the pools held. */
#define WITH_POOLS_LOCKED(call)          \
    ({                                   \
        lock_take(&pools_lock);          \
        CUresult locked_result = (call); \
        lock_give(&pools_lock);          \
        locked_result;                   \
    })

/* These six want the lock held. */
MUST_CHECK CUresult pool_create(struct pool_kind kind, uint64_t max_bytes, struct pool **pool);
MUST_CHECK CUresult pool_from_handle(CUmemoryPool handle, struct pool **pool);
void pool_destroy(struct pool *pool);

/* The default pool of a kind, which is made on first use, or the current one. */
MUST_CHECK CUresult pool_of_kind(struct pool_kind kind, bool current, struct pool **pool);

void pool_set_chosen(struct pool *pool, bool is_chosen);
void pool_set_threshold(struct pool *pool, uint64_t bytes);

/* These three take it themselves. The allocation is entered in the table of memory, and leaves it at the free. */
MUST_CHECK CUresult pool_allocate(CUmemoryPool handle, struct stream *stream, size_t bytes, CUdeviceptr *address);
void pool_free(const struct allocation *removed, struct point last_use);
void pool_end_import(struct pool *pool);

static inline bool pool_is_of(const struct pool *pool, struct pool_kind kind)
{
    return pool->kind.type == kind.type && pool->kind.place.type == kind.place.type &&
           pool->kind.place.id == kind.place.id;
}

static inline CUmemoryPool pool_handle(struct pool *pool)
{
    return (CUmemoryPool)pool;
}
