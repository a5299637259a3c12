/* Records tell the time in ticks of the processor's counter, the cheapest clock there is. Their readers convert. */
#pragma once

#include "util/macros.h"

static inline uint64_t ticks_now(void)
{
    return __builtin_ia32_rdtsc();
}

/* One moment on two clocks. */
struct clock_pair {
    uint64_t from, to;
};

/* Ticks and that clock, now. */
struct clock_pair clock_pair_now(uint64_t (*clock)(void));
uint64_t monotonic_ns(void);

/* From one clock to another. It has no floating point, which a program may have set to trap. */
struct clock_line {
    struct clock_pair anchor;
    int64_t slope;
};

enum { SLOPE_FRACTION_BITS = 40 };

/* It is anchored at the second. */
struct clock_line clock_line_through(struct clock_pair earlier, struct clock_pair later);

static inline uint64_t clock_convert(const struct clock_line *line, uint64_t time)
{
    return line->anchor.to +
           (int64_t)((__int128)(int64_t)(time - line->anchor.from) * line->slope >> SLOPE_FRACTION_BITS);
}
