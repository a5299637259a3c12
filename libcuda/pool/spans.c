#include "libcuda/pool/spans.h"

#include "libcuda/device/backing.h"

enum {
    STOCK_LIMIT = 64, /* records that come back beyond this are freed */
    RECENT_SPANS = 8,
    OWN_SPANS_SETTLED = 256,
};

#define LARGE_SPAN_BYTES (2 * BACKING_PAGE_BYTES) /* it holds a whole page wherever it starts */

static struct span *span_of_link(struct list *link)
{
    return CONTAINER_OF(link, struct span, link);
}

static struct span *span_of_size(struct sized *size)
{
    return size ? CONTAINER_OF(size, struct span, size) : NULL;
}

static struct span *first_span_from(const struct spans *spans, uint64_t address)
{
    return (struct span *)range_tree_find(spans->by_address, (struct range){address, UINT64_MAX - address});
}

/* ---- Records ---- */

void spans_init(struct spans *spans)
{
    *spans = (struct spans){0};
    list_init(&spans->lanes);
    list_init(&spans->settled.spans);
    list_init(&spans->strays.spans);
    list_init(&spans->stock);
}

void spans_destroy(struct spans *spans)
{
    LIST_FOR_EACH (span, &spans->stock, struct span, link)
        free(span);
    LIST_FOR_EACH (lane, &spans->lanes, struct lane, link)
        free(lane);
}

bool spans_stock(struct spans *spans, size_t count)
{
    for (; spans->stock_count < count; spans->stock_count++) {
        struct span *span = malloc(sizeof *span);
        if (!span)
            return false;
        list_append(&spans->stock, &span->link);
    }
    return true;
}

struct span *spans_record(struct spans *spans, struct range range)
{
    struct span *span = span_of_link(spans->stock.previous);
    list_remove(&span->link);
    spans->stock_count--;
    span->node.range = range;
    span->is_vacated = false;
    return span;
}

static void discard(struct spans *spans, struct span *span)
{
    list_remove(&span->link);
    if (spans->stock_count >= STOCK_LIMIT) {
        free(span);
        return;
    }
    list_append(&spans->stock, &span->link);
    spans->stock_count++;
}

/* ---- Lanes ---- */

static struct lane *find_lane(const struct spans *spans, const _Atomic uint64_t *timeline)
{
    return (struct lane *)range_tree_at(spans->lanes_by_timeline, (uintptr_t)timeline);
}

static struct lane *open_lane(struct spans *spans, const _Atomic uint64_t *timeline)
{
    struct lane *lane = timeline ? find_lane(spans, timeline) : &spans->strays;
    if (lane)
        return lane;
    if (!(lane = malloc(sizeof *lane)))
        return &spans->strays;
    *lane = (struct lane){{{(uintptr_t)timeline, 1}}, .spans = LIST_EMPTY_VALUE(lane->spans)};
    range_tree_insert(&spans->lanes_by_timeline, &lane->node);
    list_append(&spans->lanes, &lane->link);
    return lane;
}

static void show(struct spans *spans, struct span *span)
{
    range_tree_insert(&spans->by_address, &span->node);
    size_index_add(&span->lane->sizes, &span->size, span->node.range.bytes);
}

static void hide(struct spans *spans, struct span *span)
{
    range_tree_remove(&spans->by_address, span->node.range.start);
    size_index_remove(&span->lane->sizes, &span->size);
}

static void absorb_if_alike(struct spans *spans, struct span *span, struct span *neighbour)
{
    if (!neighbour || neighbour->lane != span->lane || neighbour->last_use.timeline != span->last_use.timeline)
        return;
    hide(spans, neighbour);
    span->node.range.start = MIN(span->node.range.start, neighbour->node.range.start);
    span->node.range.bytes += neighbour->node.range.bytes;
    span->last_use.value = MAX(span->last_use.value, neighbour->last_use.value);
    discard(spans, neighbour);
}

static void enter(struct spans *spans, struct span *span, struct lane *lane, struct point last_use)
{
    span->lane = lane;
    span->last_use = last_use;
    absorb_if_alike(spans, span, spans_at(spans, span->node.range.start - 1));
    absorb_if_alike(spans, span, spans_at(spans, range_end(span->node.range)));
    list_append(last_use.timeline ? &lane->spans : lane->spans.next, &span->link);
    show(spans, span);
}

void spans_free(struct spans *spans, struct span *span, struct point last_use)
{
    enter(spans, span, open_lane(spans, last_use.timeline), last_use);
}

void spans_add_settled(struct spans *spans, struct span *span)
{
    enter(spans, span, &spans->settled, (struct point){0});
}

/* Leaves a part of a hidden span free, beside it in its lane. */
static void leave(struct spans *spans, struct span *whole, uint64_t start, uint64_t end)
{
    struct span *part = spans_record(spans, (struct range){start, end - start});
    part->lane = whole->lane;
    part->last_use = whole->last_use;
    list_append(&whole->link, &part->link);
    show(spans, part);
}

static void vacate_span(struct spans *spans, struct span *span)
{
    span->is_vacated = true;
    spans->vacated_count++;
    if (span->lane == &spans->settled) {
        list_remove(&span->link);
        list_append(spans->strays.spans.next, &span->link);
    }
}

void spans_cut(struct spans *spans, struct range range, bool vacate)
{
    for (uint64_t next = range.start, end = range_end(range); next < end;) {
        struct span *span = spans_at(spans, next);
        uint64_t span_end = range_end(span->node.range);
        if (span->node.range.start == next && span_end > end && !vacate) { /* the usual case */
            span->node.range = (struct range){end, span_end - end};
            size_index_resize(&span->lane->sizes, &span->size, span_end - end);
            return;
        }
        hide(spans, span);
        if (span->node.range.start < next)
            leave(spans, span, span->node.range.start, next);
        if (span_end > end)
            leave(spans, span, end, span_end);
        span->node.range = (struct range){next, MIN(span_end, end) - next};
        next = span_end;
        if (vacate)
            vacate_span(spans, span);
        else
            discard(spans, span);
    }
}

static void settle_lane(struct spans *spans, struct lane *lane, size_t most, span_settled *settled)
{
    LIST_FOR_EACH (span, &lane->spans, struct span, link) {
        if (!most-- || !point_reached(span->last_use))
            return;
        settled(spans, span->node.range, span->is_vacated);
        if (span->is_vacated) {
            spans->vacated_count--;
            discard(spans, span);
        } else {
            hide(spans, span);
            list_remove(&span->link);
            spans_add_settled(spans, span);
        }
    }
}

void spans_settle(struct spans *spans, const _Atomic uint64_t *seeking, span_settled *settled)
{
    settle_lane(spans, &spans->strays, SIZE_MAX, settled);
    LIST_FOR_EACH (lane, &spans->lanes, struct lane, link) {
        settle_lane(spans, lane, lane->node.range.start == (uintptr_t)seeking ? OWN_SPANS_SETTLED : SIZE_MAX, settled);
        if (list_is_empty(&lane->spans)) {
            range_tree_remove(&spans->lanes_by_timeline, lane->node.range.start);
            list_remove(&lane->link);
            free(lane);
        }
    }
}

/* ---- Seeking ---- */

static bool costs_no_wait(const struct span *span, struct seeker seeker)
{
    return span->last_use.timeline == seeker.timeline || point_reached(span->last_use);
}

static bool serves(const struct span *span, struct seeker seeker)
{
    return span && (seeker.may_wait || costs_no_wait(span, seeker));
}

uint64_t spans_find_fit(const struct spans *spans, struct seeker seeker, uint64_t bytes)
{
    const struct lane *lane = find_lane(spans, seeker.timeline);
    const struct span *own = lane ? span_of_size(size_index_fit(&lane->sizes, bytes)) : NULL;
    const struct span *best = span_of_size(size_index_fit(&spans->settled.sizes, bytes));
    if (own && (!best || own->node.range.bytes <= best->node.range.bytes))
        best = own;
    return best ? best->node.range.start : 0;
}

uint64_t spans_find_recent(const struct spans *spans, struct seeker seeker, uint64_t bytes)
{
    struct lane *lane = find_lane(spans, seeker.timeline);
    struct list *link = lane ? lane->spans.previous : NULL;
    for (unsigned count = 0; lane && link != &lane->spans && count < RECENT_SPANS; count++, link = link->previous) {
        const struct span *span = span_of_link(link);
        if (span->is_vacated)
            continue;
        const struct span *before = spans_at(spans, span->node.range.start - 1);
        const struct span *after = spans_at(spans, range_end(span->node.range));
        uint64_t start = (serves(before, seeker) ? before : span)->node.range.start;
        if (range_end((serves(after, seeker) ? after : span)->node.range) - start >= bytes)
            return start;
    }
    return 0;
}

/* The first unbroken run of spans that serve the seeker, from an address on. It is empty if there is none. */
static struct range next_run(const struct spans *spans, struct seeker seeker, uint64_t from)
{
    const struct span *span = first_span_from(spans, from);
    while (span && !serves(span, seeker))
        span = first_span_from(spans, range_end(span->node.range));
    struct range run = span ? span->node.range : (struct range){0};
    while (span && serves(span = spans_at(spans, range_end(run)), seeker))
        run.bytes += span->node.range.bytes;
    return run;
}

uint64_t spans_find_run(const struct spans *spans, struct seeker seeker, uint64_t bytes)
{
    struct range run = next_run(spans, seeker, 0);
    while (run.bytes && run.bytes < bytes)
        run = next_run(spans, seeker, range_end(run));
    return run.start;
}

static bool is_complete(const struct gathering *gathering)
{
    return gathering->bytes == gathering->wanted_bytes;
}

static bool gather_from(struct range range, struct gathering *gathering)
{
    uint64_t start = align_up(range.start, BACKING_PAGE_BYTES), end = align_down(range_end(range), BACKING_PAGE_BYTES);
    if (start >= end)
        return true;
    struct range pages = {start, MIN(end - start, gathering->wanted_bytes - gathering->bytes)};
    gathering->bytes += pages.bytes;
    return ARRAY_PUSH(&gathering->ranges, pages);
}

static bool gather_in_lane(const struct lane *lane, struct gathering *gathering)
{
    for (struct sized *size = lane ? size_index_fit(&lane->sizes, LARGE_SPAN_BYTES) : NULL;
         size && !is_complete(gathering); size = size_index_next(&lane->sizes, size))
        if (!gather_from(span_of_size(size)->node.range, gathering))
            return false;
    return true;
}

bool spans_gather_large(const struct spans *spans, struct seeker seeker, struct gathering *gathering)
{
    return gather_in_lane(find_lane(spans, seeker.timeline), gathering) && gather_in_lane(&spans->settled, gathering);
}

bool spans_gather_all(const struct spans *spans, struct seeker seeker, struct gathering *gathering)
{
    for (struct range run = next_run(spans, seeker, 0); run.bytes && !is_complete(gathering);
         run = next_run(spans, seeker, range_end(run)))
        if (!gather_from(run, gathering))
            return false;
    return true;
}

static bool add_wait(point_list *waits, struct point point)
{
    ARRAY_FOR_EACH (wait, waits)
        if (wait->timeline == point.timeline) {
            wait->value = MAX(wait->value, point.value);
            return true;
        }
    return ARRAY_PUSH(waits, point);
}

bool spans_list_waits(const struct spans *spans, struct seeker seeker, struct range range, point_list *waits)
{
    for (uint64_t next = range.start; seeker.may_wait && next < range_end(range);) {
        const struct span *span = spans_at(spans, next);
        if (!costs_no_wait(span, seeker) && !add_wait(waits, span->last_use))
            return false;
        next = range_end(span->node.range);
    }
    return true;
}
