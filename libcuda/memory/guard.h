/* How memory is handed out while an observer checks the program: with gaps, and not again soon after a free. */
#pragma once

#include "libcuda/memory/allocation.h"
#include "libcuda/stream/stream.h"

/* Beside a variable, and behind an allocation of a pool or a graph. */
enum { GUARD_NARROW_BYTES = 16 << 10 };

static inline uint64_t guard_narrow_bytes(void)
{
    return UNLIKELY(observer) ? GUARD_NARROW_BYTES : 0;
}

/* Like heap_allocate. `*address` is where the program's bytes begin. */
MUST_CHECK CUresult guard_allocate(struct heap *heap, size_t bytes, struct piece *piece, uint64_t *address);

/* Gives false unless it has taken the allocation over. It then calls `release` later, or when memory runs out. */
bool guard_delay(const struct allocation *removed, struct heap *heap, struct point last_use,
                 void (*release)(struct allocation *removed, struct point last_use));

/* While it is set, what this thread enters in the table or removes from it happens in that stream's order. */
extern _Thread_local const struct stream *guard_ordering_stream;

void guard_tell_inserted(const struct allocation *allocation);
void guard_tell_removed(const struct allocation *allocation);
