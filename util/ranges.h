/* Hands out parts of address ranges, first fit, and joins them again when they come back. All zero is empty. */
#pragma once

#include "util/array.h"

struct range {
    uint64_t start, bytes;
};

struct ranges {
    ARRAY(struct range) free; /* sorted, and no two touch */
    size_t taken_count;
    uint64_t free_bytes;
};

/* Makes a range the only one to hand out. False if memory runs out. */
MUST_CHECK bool ranges_init(struct ranges *ranges, uint64_t start, uint64_t bytes);
void ranges_destroy(struct ranges *ranges);

/* Gives 0 if nothing fits. Sizes that are multiples of an alignment keep that alignment. */
uint64_t ranges_take(struct ranges *ranges, uint64_t bytes);

/* Takes back exactly what ranges_take gave. It cannot fail. */
void ranges_give(struct ranges *ranges, uint64_t start, uint64_t bytes);
