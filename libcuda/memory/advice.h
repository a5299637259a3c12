/* What a program has advised for its managed memory, by page. The queries repeat it, and managed/policy.c heeds it. */
#pragma once

#include "libcuda/memory/allocation.h"

enum { ADVICE_CPU_BIT = 1 };

/* All zero is no advice. */
struct advice {
    bool read_mostly;
    CUmemLocation preferred, prefetched;
    uint64_t accessed_by; /* the CPU's bit, and then the devices' */
};

/* A range must lie in the allocation. */
typedef void advice_change(struct advice *advice, CUmemLocation location);
MUST_CHECK CUresult advice_apply(const struct allocation *allocation, struct range range, advice_change *change,
                                 CUmemLocation location);

/* What holds for every page of the range. */
struct advice advice_in_common(struct range range);

void advice_forget(const struct allocation *allocation);
