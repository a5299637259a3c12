/* Memory in blocks from the kernel module. Small pieces share a block, and freed blocks are kept within a bound. */
#pragma once

#include "libcuda/init.h"
#include "util/list.h"

enum { HEAP_ALIGNMENT = 512 };

struct device;

/* Video memory of one device, or host memory that is pinned for every active device. */
struct block {
    struct list link;
    struct heap *heap;
    uint64_t address, bytes;
    struct ranges pieces; /* of a block that small pieces can share */
    struct kmd_memory video;
    struct kmd_window *windows; /* one for each video page, opened on demand */
    struct pinning *pinning;
};

struct heap {
    struct device *device; /* NULL for the host's heap */
    pthread_mutex_t lock;
    struct list shared_blocks, whole_blocks, idle_blocks;
    _Atomic uint64_t idle_bytes;
    uint64_t idle_limit_bytes, window_bytes;
    void (*_Atomic reclaim)(struct heap *heap); /* makes the pools free the pieces that they only keep */
};

struct piece {
    uint64_t address, bytes;
    struct block *block;
};

extern struct heap host_heap;

void heap_init(struct heap *heap, struct device *device);

/* The contents are undefined. A piece over a megabyte starts on a video page. Freeing does not wait for the GPU. */
MUST_CHECK CUresult heap_allocate(struct heap *heap, size_t bytes, struct piece *piece);
void heap_free(struct piece *piece);

/* Gives the idle blocks back to the kernel module, and says whether there were any. */
bool heap_trim(struct heap *heap);

/* For when memory has run out: the pools give up what they can, too. Says whether to try again. */
bool heap_reclaim(struct heap *heap);

/* The CPU's write-combined view of `address` in a block of video memory, up to the end of that video page.
 * NULL if no more can be mapped. */
char *heap_window(struct block *block, uint64_t address);

/* Reads an aligned word of video memory, if it lies in a block that is in use. */
bool heap_peek(struct heap *heap, uint64_t address, uint32_t *word);

/* Writes into a piece at once, in order with no stream. NULL `data` writes zeros. */
MUST_CHECK CUresult heap_write(const struct piece *piece, size_t offset, const void *data, size_t bytes);
