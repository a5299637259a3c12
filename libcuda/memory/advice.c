#include "libcuda/memory/advice.h"

#include "util/range_tree.h"

#include <stdlib.h>

/* Pages with the same advice. Those that no span covers have none. */
struct span {
    struct range_node node; /* first, so that a node is its span */
    struct advice advice;
};

static struct lock lock = LOCK_OF(RANK_ADVICE);
static struct range_node *spans;

static struct span *first_span_in(uint64_t start, uint64_t end)
{
    return (struct span *)range_tree_find(spans, (struct range){start, end - start});
}

static uint64_t end_of(const struct span *span)
{
    return span->node.range.start + span->node.range.bytes;
}

static struct span *add_span(uint64_t start, uint64_t end, struct advice advice)
{
    struct span *span = malloc(sizeof *span);
    if (span) {
        *span = (struct span){{{start, end - start}}, advice};
        range_tree_insert(&spans, &span->node);
    }
    return span;
}

static bool split_at(uint64_t address)
{
    struct span *span = first_span_in(address, address + 1);
    if (!span || span->node.range.start == address)
        return true;
    uint64_t end = end_of(span);
    span->node.range.bytes -= end - address;
    if (add_span(address, end, span->advice))
        return true;
    span->node.range.bytes += end - address;
    return false;
}

static bool apply_locked(uint64_t start, uint64_t end, advice_change *change, CUmemLocation location)
{
    if (!split_at(start) || !split_at(end))
        return false;
    for (struct span *span; start < end; start = end_of(span)) {
        span = first_span_in(start, end);
        if (!span || span->node.range.start > start)
            span = add_span(start, span ? span->node.range.start : end, (struct advice){0});
        if (!span)
            return false;
        change(&span->advice, location);
    }
    return true;
}

CUresult advice_apply(const struct allocation *allocation, struct range range, advice_change *change,
                      CUmemLocation location)
{
    uint64_t start = MAX(align_down(range.start, KMD_HOST_PAGE_BYTES), allocation->address);
    uint64_t end =
        MIN(align_up(range.start + range.bytes, KMD_HOST_PAGE_BYTES), allocation->address + allocation->bytes);
    lock_take(&lock);
    bool applied = apply_locked(start, end, change, location);
    lock_give(&lock);
    return applied ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUmemLocation if_same(CUmemLocation one, CUmemLocation other)
{
    return one.type == other.type && one.id == other.id ? one : (CUmemLocation){0};
}

static struct advice common_locked(uint64_t start, uint64_t end)
{
    struct advice common = {0};
    for (uint64_t next = start; next < end;) {
        const struct span *span = first_span_in(next, next + 1);
        if (!span)
            return (struct advice){0};
        if (next == start)
            common = span->advice;
        common.read_mostly &= span->advice.read_mostly;
        common.accessed_by &= span->advice.accessed_by;
        common.preferred = if_same(common.preferred, span->advice.preferred);
        common.prefetched = if_same(common.prefetched, span->advice.prefetched);
        next = end_of(span);
    }
    return common;
}

struct advice advice_in_common(struct range range)
{
    lock_take(&lock);
    struct advice common = common_locked(range.start, range.start + range.bytes);
    lock_give(&lock);
    return common;
}

void advice_forget(const struct allocation *allocation)
{
    lock_take(&lock);
    for (struct span *span; (span = first_span_in(allocation->address, allocation->address + allocation->bytes));)
        free(range_tree_remove(&spans, span->node.range.start));
    lock_give(&lock);
}
