/* Random numbers that are the same on every run. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline uint32_t random_below(uint32_t limit)
{
    static unsigned seed;
    return rand_r(&seed) % limit;
}

static inline void fill_randomly(void *memory, size_t bytes)
{
    uint32_t state = random_below(RAND_MAX);
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)memory)[i] = (state = state * 1664525 + 1013904223) >> 24;
}
