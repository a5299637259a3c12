#include "util/ranges.h"

enum { MOST_SPARE_RECORDS = 4 }; /* beyond those that are owed */

struct gap {
    struct range_node node; /* first, so that a node is its gap */
    struct sized size;
    struct gap *next_spare;
};

static void put_spare(struct ranges *ranges, struct gap *gap)
{
    gap->next_spare = ranges->spares;
    ranges->spares = gap;
}

static struct gap *take_spare(struct ranges *ranges)
{
    struct gap *gap = ranges->spares;
    ranges->spares = gap->next_spare;
    return gap;
}

/* Each range that is added or taken can make one more gap. Its record is got now, so that giving needs no memory. */
static bool allow_one_more(struct ranges *ranges)
{
    if (ranges->records == ranges->most_gaps) {
        struct gap *gap = malloc(sizeof *gap);
        if (!gap)
            return false;
        put_spare(ranges, gap);
        ranges->records++;
    }
    ranges->most_gaps++;
    return true;
}

static void allow_one_less(struct ranges *ranges)
{
    if (ranges->records > --ranges->most_gaps + MOST_SPARE_RECORDS) {
        free(take_spare(ranges));
        ranges->records--;
    }
}

static void open_gap(struct ranges *ranges, struct range range)
{
    struct gap *gap = take_spare(ranges);
    gap->node.range = range;
    range_tree_insert(&ranges->by_address, &gap->node);
    size_index_add(&ranges->by_size, &gap->size, range.bytes);
}

static struct range close_gap(struct ranges *ranges, uint64_t start)
{
    struct gap *gap = (struct gap *)range_tree_remove(&ranges->by_address, start);
    size_index_remove(&ranges->by_size, &gap->size);
    put_spare(ranges, gap);
    return gap->node.range;
}

static void resize_gap(struct ranges *ranges, struct gap *gap, struct range range)
{
    gap->node.range = range;
    size_index_resize(&ranges->by_size, &gap->size, range.bytes);
}

bool ranges_add(struct ranges *ranges, struct range range)
{
    if (!allow_one_more(ranges))
        return false;
    open_gap(ranges, range);
    return true;
}

bool ranges_init(struct ranges *ranges, uint64_t start, uint64_t bytes)
{
    *ranges = (struct ranges){0};
    return ranges_add(ranges, (struct range){start, bytes});
}

void ranges_remove(struct ranges *ranges, uint64_t start)
{
    close_gap(ranges, start);
    allow_one_less(ranges);
}

void ranges_destroy(struct ranges *ranges)
{
    while (ranges->by_address)
        close_gap(ranges, ranges->by_address->range.start);
    while (ranges->spares)
        free(take_spare(ranges));
    *ranges = (struct ranges){0};
}

uint64_t ranges_take(struct ranges *ranges, uint64_t bytes)
{
    struct sized *fit = size_index_fit(&ranges->by_size, bytes);
    if (!fit || !allow_one_more(ranges))
        return 0;
    struct gap *gap = CONTAINER_OF(fit, struct gap, size);
    struct range whole = gap->node.range;
    if (whole.bytes > bytes)
        resize_gap(ranges, gap, (struct range){whole.start + bytes, whole.bytes - bytes});
    else
        close_gap(ranges, whole.start);
    return whole.start;
}

static bool is_fence(const struct ranges *ranges, uint64_t address)
{
    return ranges->fence && !(address & (ranges->fence - 1));
}

struct range ranges_give(struct ranges *ranges, uint64_t start, uint64_t bytes)
{
    uint64_t end = start + bytes;
    struct range_node *before = is_fence(ranges, start) ? NULL : range_tree_at(ranges->by_address, start - 1);
    struct range_node *after = is_fence(ranges, end) ? NULL : range_tree_at(ranges->by_address, end);
    struct range joined = {before ? before->range.start : start};
    joined.bytes = (after ? range_end(after->range) : end) - joined.start;
    if (before && after)
        close_gap(ranges, end);
    if (before || after)
        resize_gap(ranges, (struct gap *)(before ?: after), joined);
    else
        open_gap(ranges, joined);
    allow_one_less(ranges);
    return joined;
}
