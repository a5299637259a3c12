#include "journal/ticks.h"

#include <time.h>

enum { TRIES = 4, NANOSECONDS = 1000000000 };

/* The quickest try is the one that nothing has interrupted. */
struct clock_pair clock_pair_now(uint64_t (*clock)(void))
{
    struct clock_pair best = {0};
    uint64_t shortest = UINT64_MAX;
    for (unsigned i = 0; i < TRIES; i++) {
        uint64_t before = ticks_now(), time = clock(), length = ticks_now() - before;
        if (length < shortest)
            best = (struct clock_pair){before + length / 2, time};
        shortest = MIN(shortest, length);
    }
    return best;
}

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS + now.tv_nsec;
}

struct clock_line clock_line_through(struct clock_pair earlier, struct clock_pair later)
{
    unsigned __int128 rise = (unsigned __int128)(later.to - earlier.to) << SLOPE_FRACTION_BITS;
    return (struct clock_line){later, (int64_t)(rise / MAX(later.from - earlier.from, 1))};
}
