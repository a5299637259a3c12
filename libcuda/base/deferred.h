/* What is put off until the GPU has passed a point: frees, and the destructors that they set off. None of it costs a
 * thread. A fault only delays it, since a context's points are all reached when it ends. */
#pragma once

#include "libcuda/base/point.h"
#include "libcuda/base/status.h"

/* What run_after rests on. False without memory. */
MUST_CHECK bool defer_until(struct point point, CUhostFn function, void *data);

/* Returns when all that is due has run. */
void deferred_run_due(void);

/* Calls a function of the program on a worker, since the caller may hold a lock that it takes. */
void run_destructor(CUhostFn destroy, void *data);

/* Waits for the destructors that a reached point has set off, or for all that are pending. */
void destructors_await(bool all);
