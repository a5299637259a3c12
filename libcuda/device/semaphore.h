/* A cache line of pinned memory that every device can write: a timeline, or an event's timestamp. */
#pragma once

#include "kmd-interface/channel.h"
#include "libcuda/base/point.h"
#include "libcuda/base/status.h"
#include "util/list.h"

struct semaphore {
    _Alignas(HOST_CACHE_LINE_BYTES) _Atomic uint64_t timeline; /* keeps its value from one user to the next */
    _Atomic uint32_t last_serial;                              /* that was asked for in `timestamp` */
    struct kmd_timestamp timestamp;
    struct list link;
    struct point busy_until;
};

MUST_CHECK CUresult semaphore_take(struct semaphore **semaphore);

/* The GPU may still write to it until the point is reached. */
void semaphore_give(struct semaphore *semaphore, struct point busy_until);
