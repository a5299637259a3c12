/* How long a GPU has lately run grids of one process. Other processes read it as it changes. */
#pragma once

#include <stdint.h>

enum { ACTIVITY_SPELLS = 8 };

struct activity {
    unsigned grids;
    _Atomic uint64_t busy_since; /* 0 while no grid runs */
    struct {
        _Atomic uint64_t number, busy_nanoseconds;
    } spells[ACTIVITY_SPELLS];
};

/* One thread at a time may count grids that start and end. */
void activity_count(struct activity *activity, int change);

/* The part of about the last second that it was busy. */
double activity_share(const struct activity *activity);
