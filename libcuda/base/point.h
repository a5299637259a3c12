/* A timeline is a counter that the GPU raises as work ends. A point is a value on one. */
#pragma once

#include "util/macros.h"

/* All zero is a point that has been reached. Timelines only grow and are never freed, but for those
 * of other processes; see sharing/events.c. */
struct point {
    const _Atomic uint64_t *timeline;
    uint64_t value;
};

static inline bool point_reached(struct point point)
{
    return !point.timeline || *point.timeline >= point.value;
}
