/* The free addresses of a pool, and the points after which they are free.
 *
 * A freed span waits in the lane of the timeline that freed it, where that stream finds it again by size. Once its
 * point is reached it settles, and any stream can have it. Neighbours join only within a lane, so that memory which
 * all can use is never tied to one stream. */
#pragma once

#include "libcuda/stream/stream.h"

struct span {
    struct range_node node; /* first, so that a node is its span */
    struct sized size;
    struct list link; /* in its lane, or in stock */
    struct lane *lane;
    struct point last_use;
    bool is_vacated; /* its pages have moved, and it only waits to be unmapped */
};

struct lane {
    struct range_node node; /* first; it starts at the address of the timeline */
    struct list link;
    struct list spans; /* by their points */
    struct size_index sizes;
};

struct spans {
    struct range_node *by_address, *lanes_by_timeline;
    struct list lanes;
    struct lane settled;
    struct lane strays; /* with no timeline, or no memory for a lane */
    struct list stock;  /* of records */
    size_t stock_count, vacated_count;
};

void spans_init(struct spans *spans);
void spans_destroy(struct spans *spans); /* when none is left */

/* Makes sure of that many records, so that what follows cannot fail. A cut uses at most SPAN_RECORDS_PER_CUT. */
enum { SPAN_RECORDS_PER_CUT = 2 };
MUST_CHECK bool spans_stock(struct spans *spans, size_t count);

/* A record from stock that is in no lane. Whoever holds one can free its range without allocating. */
struct span *spans_record(struct spans *spans, struct range range);

/* Each takes over such a record. */
void spans_free(struct spans *spans, struct span *span, struct point last_use);
void spans_add_settled(struct spans *spans, struct span *span);

/* Takes a range out. All of it is free. If it is vacated, it stays in its lanes until it settles. */
void spans_cut(struct spans *spans, struct range range, bool vacate);

/* Settles all spans whose points are reached, and tells of each. A vacated one is then gone. Of the lane of
 * `seeking`, a timeline that can use those spans as they are, it settles only a few. That may be NULL. */
typedef void span_settled(struct spans *spans, struct range range, bool is_vacated);
void spans_settle(struct spans *spans, const _Atomic uint64_t *seeking, span_settled *settled);

static inline bool spans_are_pending(const struct spans *spans)
{
    return !list_is_empty(&spans->lanes) || !list_is_empty(&spans->strays.spans);
}

static inline struct span *spans_at(const struct spans *spans, uint64_t address)
{
    return (struct span *)range_tree_at(spans->by_address, address);
}

/* Who looks for memory. One that may wait takes any span. */
struct seeker {
    const _Atomic uint64_t *timeline;
    bool may_wait;
};

/* Each gives the start of that many free bytes, or 0. The first takes the best fit that costs no wait. The second
 * joins what the seeker freed last with its neighbours. The third looks at every span. */
uint64_t spans_find_fit(const struct spans *spans, struct seeker seeker, uint64_t bytes);
uint64_t spans_find_recent(const struct spans *spans, struct seeker seeker, uint64_t bytes);
uint64_t spans_find_run(const struct spans *spans, struct seeker seeker, uint64_t bytes);

/* Whole free pages, wherever they lie. */
struct gathering {
    ARRAY(struct range) ranges;
    uint64_t bytes, wanted_bytes;
};

/* The first looks only at large spans that cost no wait, and the second at all. False if memory runs out. */
MUST_CHECK bool spans_gather_large(const struct spans *spans, struct seeker seeker, struct gathering *gathering);
MUST_CHECK bool spans_gather_all(const struct spans *spans, struct seeker seeker, struct gathering *gathering);

/* Adds the points that the seeker must wait for before it uses a free range. False if memory runs out. */
MUST_CHECK bool spans_list_waits(const struct spans *spans, struct seeker seeker, struct range range,
                                 point_list *waits);
