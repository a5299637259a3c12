/* The physical memory under a pool's addresses.
 *
 * It comes in slabs, which are the unit of a trim. A view binds pages of a slab at addresses. When no free range is
 * long enough, free pages from anywhere in the pool are bound again side by side. Their old view stays, since work
 * in front of a pending free may still use it, and goes when all its pages have left and those frees have passed. */
#pragma once

#include "libcuda/device/gauge.h"
#include "libcuda/pool/spans.h"

#define SLAB_BYTES (32 * MIB)

struct arena {
    struct spans spans; /* first, so that the spans are their arena */
    struct heap *heap;
    struct range_node *views;
    struct list candidates; /* slabs in which something has settled since the last trim */
    struct list spares;     /* slabs that count as given back, but are still bound in case they are wanted again */
    uint64_t held_bytes, max_bytes;
    struct audience peers; /* by cuMemPoolSetAccess */
    bool is_shareable;
    struct gauge reserved; /* what it holds, less the spares */
};

void arena_init(struct arena *arena, struct heap *heap, uint64_t max_bytes);

/* Takes a range that is free. NULL if memory runs out. The record goes back by spans_free. */
struct span *arena_take(struct arena *arena, struct range range);

/* Binds the gathered pages at new addresses, with fresh memory for what they lack, and takes the first `bytes`. If
 * `is_generous`, it gets at least a whole slab. A failure changes nothing. */
MUST_CHECK CUresult arena_extend(struct arena *arena, const struct gathering *gathering, uint64_t bytes,
                                 bool is_generous, struct span **taken);

/* As spans_settle. It also ends the views that have been vacated. */
void arena_settle(struct arena *arena, const _Atomic uint64_t *seeking);

/* Gives idle slabs up while more than `threshold` is reserved. Within the heap's limit they become spares. */
void arena_trim_to_threshold(struct arena *arena, uint64_t threshold);

/* Frees the spares, and idle slabs for as long as at least `keep_bytes` stay reserved. */
void arena_trim(struct arena *arena, uint64_t keep_bytes);
