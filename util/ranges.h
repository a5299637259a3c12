/* Hands out parts of address ranges, by best fit, and joins them again when they come back. All zero is empty. */
#pragma once

#include "util/array.h"
#include "util/size_index.h"

struct ranges {
    uint64_t fence; /* if set, nothing is joined across a multiple of this power of two */
    struct range_node *by_address;
    struct size_index by_size;
    struct gap *spares;
    size_t records, most_gaps;
};

/* Adds a range to hand out, and makes a range the only one. False if memory runs out. */
MUST_CHECK bool ranges_add(struct ranges *ranges, struct range range);
MUST_CHECK bool ranges_init(struct ranges *ranges, uint64_t start, uint64_t bytes);

/* Withdraws a range between two fences, all of which has come back. */
void ranges_remove(struct ranges *ranges, uint64_t start);
void ranges_destroy(struct ranges *ranges);

/* Whether all of the one range of ranges_init has come back. */
static inline bool ranges_are_unused(const struct ranges *ranges)
{
    return ranges->most_gaps == 1;
}

/* Gives 0 if nothing fits. Sizes that are multiples of an alignment keep that alignment. */
uint64_t ranges_take(struct ranges *ranges, uint64_t bytes);

/* Takes back exactly what ranges_take gave, and says what is now free around it. It cannot fail. */
struct range ranges_give(struct ranges *ranges, uint64_t start, uint64_t bytes);
