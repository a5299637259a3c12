/* Memory in blocks from the kernel module. Small pieces share a block, and freed blocks are kept within a bound. */
#pragma once

#include "libcuda/base/lock.h"
#include "libcuda/device/reach.h"

enum { HEAP_ALIGNMENT = 512 };

struct device;

/* Those that keep memory of a heap's kind for later, and give it up when it runs out. */
enum heap_keeper { KEEPER_GUARD, KEEPER_POOLS, KEEPER_GRAPHS, KEEPER_MANAGED, KEEPER_COUNT };

/* Video memory of one device, or host memory that is pinned for every active device. A heap is never freed. */
struct heap {
    struct device *device; /* NULL for the host's heap */
    struct lock lock;
    struct range_node *blocks; /* idle ones too */
    struct ranges gaps;        /* in the blocks that small pieces share */
    uint64_t empty_block;      /* the address of one idle block that stays among them, or 0 */
    struct list idle_blocks;   /* the oldest first */
    struct size_index idle_sizes;
    uint64_t idle_bytes;
    _Atomic uint64_t spare_bytes; /* that pools keep beyond what they reserve */
    uint64_t idle_limit_bytes;    /* for both together */
    _Atomic uint64_t window_bytes;
    struct audience peers; /* by cuCtxEnablePeerAccess */
    void (*_Atomic keepers[KEEPER_COUNT])(struct heap *heap);
    void (*_Atomic evict)(void); /* sends managed memory back to the host; it waits for the GPU */
};

struct piece {
    uint64_t address, bytes;
    struct heap *heap;
};

extern struct heap host_heap;

void heap_init(struct heap *heap, struct device *device);

/* The contents are undefined. A piece over a megabyte starts on a video page. Freeing does not wait for the GPU. */
MUST_CHECK CUresult heap_allocate(struct heap *heap, size_t bytes, struct piece *piece);
void heap_free(struct piece *piece);

/* Frees a piece over a megabyte whose block is no longer fit for use. */
void heap_discard(struct piece *piece);

/* What is not in use and would be given back before an allocation fails. */
uint64_t heap_kept_bytes(struct heap *heap);

/* Gives the idle blocks back to the kernel module, and says whether there were any. */
bool heap_drop_idle(struct heap *heap);

/* The same, after the keepers have given up what they can. Says whether to try again. It may be called under the
 * locks of streams and queues. */
bool heap_trim(struct heap *heap);

/* All that can be done when memory has run out. Try again afterwards, since another thread may have done it.
 * It may wait for the GPU, so no stream's lock may be held. */
void heap_reclaim(struct heap *heap);

/* Writes into a piece at once, in order with no stream. NULL `data` writes zeros. */
MUST_CHECK CUresult heap_write(const struct piece *piece, size_t offset, const void *data, size_t bytes);
