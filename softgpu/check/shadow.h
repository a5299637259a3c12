/* What is kept for the program's memory: which bits are uninitialised, and who last wrote and read each word. */
#pragma once

#include "softgpu/check/process.h"

enum {
    WORD_BYTES = 4,
    WORD_MASK = (1 << WORD_BYTES) - 1, /* a bit for each byte */
    SHADOW_PAGE_BYTES = 1024,
    TIME_BITS = 27,
    LANE_BITS = 6,
    LANE_SEVERAL = 32, /* lanes that did not synchronise have all read it */
    LANE_WHOLE,        /* the warp acts as one */
};

/* How an access was made. Two that are both BLOCK or stronger do not race within a block, nor two that are DEVICE or
 * stronger at all. */
enum manner {
    MANNER_WEAK,
    MANNER_COMMON, /* weak, and threads with no order between them have stored the same value */
    MANNER_BLOCK,
    MANNER_DEVICE,
    MANNER_SWAP, /* the loop around a compare-and-swap begins with a weak read */
    MANNER_FLAG, /* a store or atomic in shared memory, straight after a fence. Its readers look weak in SASS */
};

/* One access to a word. Workers share those of global memory, so they are read and written whole. quick.c
 * knows this layout too. */
typedef union touch {
    struct {
        uint32_t operation; /* 0: there has been none */
        uint32_t block;     /* counted through the grid, cluster by cluster */
        uint32_t time : TIME_BITS, warp : 5;
        uint32_t site : SITE_BITS, lane : LANE_BITS, bytes : WORD_BYTES, manner : 3;
        uint32_t is_pending : 1; /* asynchronous, and not yet waited for */
    };
    uint32_t whole __attribute__((vector_size(16)));
} touch;

static inline touch touch_load(const touch *place)
{
    return (touch){.whole = *(const volatile __typeof__(place->whole) *)&place->whole};
}

static inline void touch_store(touch *place, touch value)
{
    *(volatile __typeof__(place->whole) *)&place->whole = value.whole;
}

/* A word has these, in this order. Only shared memory has the last. */
enum { TOUCH_WRITE, TOUCH_READ, GLOBAL_TOUCHES, TOUCH_OTHER_READ = GLOBAL_TOUCHES, SHARED_TOUCHES };

struct page_detail {
    touch touches[SHADOW_PAGE_BYTES / WORD_BYTES * GLOBAL_TOUCHES];
    uint8_t undefined[SHADOW_PAGE_BYTES];
};

/* A page gets its detail when a kernel touches it, or a transfer touches a part of it. Until then its words are alike.
 */
struct page {
    struct page_detail *_Atomic detail;
    uint32_t operations[GLOBAL_TOUCHES]; /* the transfers that last wrote and read it */
    bool is_defined;
};

struct page_detail *page_add_detail(const struct region *region, struct page *page);

static inline struct page *page_at(const struct region *region, uint64_t address)
{
    return &region->pages[(address - region->origin) / SHADOW_PAGE_BYTES];
}

static inline struct page_detail *detail_at(const struct region *region, uint64_t address)
{
    struct page *page = page_at(region, address);
    return page->detail ?: page_add_detail(region, page);
}

/* Describes the earlier side of a race. */
void report_add_touch(struct report *report, touch earlier, bool is_write);
