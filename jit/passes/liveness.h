/* Where each value is live, as ranges of slots along the order of the blocks. */
#pragma once

#include "jit/passes/flow.h"

/* An instruction's `position` is its first slot. A block's start takes as many, and there its phis are defined. */
enum { READ_SLOT, CLOBBER_SLOT, WRITE_SLOT, SLOTS };

struct range {
    uint32_t from, to; /* without `to` */
};

/* Sorted, and apart from each other. */
typedef ARENA_ARRAY(struct range) range_list;

struct liveness {
    range_list *ranges;     /* for each value */
    uint8_t *files;         /* for each value */
    uint32_t *block_starts; /* for each block, and one more for the end */
    uint32_t slot_count;
};

struct liveness analyze_liveness(struct compilation *compilation);

/* For each slot, how many values of the file are live. What a known callee uses counts at its call. */
uint32_t *find_pressure(struct compilation *compilation, const struct liveness *liveness, enum ir_file file);

/* The first range that ends after the slot, or the count. */
uint32_t range_after(const range_list *list, uint32_t slot);

static inline bool is_live_at(const range_list *list, uint32_t slot)
{
    uint32_t index = range_after(list, slot);
    return index < list->count && list->items[index].from <= slot;
}
