/* How the host waits for the GPU: it spins at first, and then gives the CPU away as the context's flags ask. */
#pragma once

#include "libcuda/stream/stream.h"

/* One wait. Zero at its start, but for `sleeps`. */
struct patience {
    bool sleeps; /* whatever the flags say */
    unsigned spins;
    uint64_t start_ns;
};

/* The stream whose host function this thread is running, or NULL. A wait for that stream would never end. */
extern _Thread_local const struct stream *calling_stream __attribute__((tls_model("initial-exec")));
MUST_CHECK CUresult refuse_own_wait(void);

/* Lets a little time pass. Fails if the context has faulted or ended, so that no wait outlasts it. */
MUST_CHECK CUresult wait_a_little(struct context *context, struct patience *patience);

/* As point_wait, but the context's hooks are not told. */
MUST_CHECK CUresult wait_until(struct context *context, struct point point, bool sleeps);

/* Calls a function of the driver once the point of that context is reached, perhaps at once. Any thread that waits for
 * the GPU or runs out of memory may make the call, so the function must do neither. */
void run_after(struct context *context, struct point point, CUhostFn function, void *data);
