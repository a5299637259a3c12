/* An amount of memory, and the most that it has been since the program last reset that. */
#pragma once

#include "util/macros.h"

struct gauge {
    uint64_t current, high;
};

static inline void gauge_add(struct gauge *gauge, uint64_t bytes)
{
    gauge->current += bytes;
    gauge->high = MAX(gauge->high, gauge->current);
}
