/* Physical memory, which has no address on a GPU until it is bound to one. It lives while anything counts on it. */
#pragma once

#include "libcuda/device/heap.h"

/* The unit in which memory is allocated and bound, on the host too. */
#define BACKING_PAGE_BYTES ((uint64_t)KMD_VIDEO_PAGE_BYTES)

struct backing {
    _Atomic unsigned references;
    struct heap *heap; /* says where it lies */
    uint64_t bytes;
    bool is_imported;
    struct kmd_memory video;
    uint64_t home;                  /* of host memory: where the process sees it */
    int fd;                         /* of host memory that can be exported, else -1 */
    struct window *_Atomic windows; /* of video memory: one for each page, opened on demand */
};

/* Zeroed whole pages, with one reference. If there are none it logs nothing, so the caller can reclaim and try again.
 */
MUST_CHECK CUresult backing_create(struct heap *heap, uint64_t bytes, struct backing **backing);

/* The same, for memory that can be exported. Any video memory can. Host memory tells its importer of `place`. */
MUST_CHECK CUresult backing_create_shareable(struct heap *heap, uint64_t bytes, CUmemLocation place,
                                             struct backing **backing);

/* Video memory that is compressible if the GPU grants that. The CPU gets no view of such memory. */
MUST_CHECK CUresult backing_create_compressible(struct heap *heap, uint64_t bytes, struct backing **backing);

/* Memory that another process has exported, wherever it lies. The descriptor stays the caller's. */
MUST_CHECK CUresult backing_import(int fd, struct backing **backing);
MUST_CHECK CUresult backing_export(const struct backing *backing, int *fd);

static inline struct backing *backing_retain(struct backing *backing)
{
    backing->references++;
    return backing;
}

/* NULL is none. */
void backing_release(struct backing *backing);

/* The CPU's write-combined view of video memory from `offset` to the end of that page. NULL if no more can be mapped.
 */
char *backing_window(struct backing *backing, uint64_t offset);
