#include "util/ranges.h"

#include <string.h>

bool ranges_init(struct ranges *ranges, uint64_t start, uint64_t bytes)
{
    *ranges = (struct ranges){.free_bytes = bytes};
    return ARRAY_PUSH(&ranges->free, (struct range){start, bytes});
}

void ranges_destroy(struct ranges *ranges)
{
    ARRAY_FREE(&ranges->free);
}

static void remove_range(struct ranges *ranges, struct range *range)
{
    struct range *end = ranges->free.items + --ranges->free.count;
    memmove(range, range + 1, (end - range) * sizeof *range);
}

uint64_t ranges_take(struct ranges *ranges, uint64_t bytes)
{
    /* There is never more than one gap on each side of a taken range, so giving back needs no memory. */
    if (bytes > ranges->free_bytes || !ARRAY_RESERVE(&ranges->free, ranges->taken_count + 2))
        return 0;
    ARRAY_FOR_EACH (range, &ranges->free) {
        if (range->bytes < bytes)
            continue;
        uint64_t start = range->start;
        *range = (struct range){start + bytes, range->bytes - bytes};
        if (!range->bytes)
            remove_range(ranges, range);
        ranges->taken_count++;
        ranges->free_bytes -= bytes;
        return start;
    }
    return 0;
}

void ranges_give(struct ranges *ranges, uint64_t start, uint64_t bytes)
{
    struct range *first = ranges->free.items, *end = first + ranges->free.count, *next = first;
    while (next < end && next->start < start)
        next++;
    bool joins_previous = next > first && next[-1].start + next[-1].bytes == start;
    bool joins_next = next < end && start + bytes == next->start;
    if (joins_previous && joins_next) {
        next[-1].bytes += bytes + next->bytes;
        remove_range(ranges, next);
    } else if (joins_previous) {
        next[-1].bytes += bytes;
    } else if (joins_next) {
        *next = (struct range){start, next->bytes + bytes};
    } else {
        memmove(next + 1, next, (end - next) * sizeof *next);
        *next = (struct range){start, bytes};
        ranges->free.count++;
    }
    ranges->taken_count--;
    ranges->free_bytes += bytes;
}
