/* Stream capture: its beginning and end, and what it makes of the calls on its streams and events. */
#pragma once

#include "libcuda/graph/graph.h"

/* Into a new graph, or into the program's. `out` may be NULL. */
MUST_CHECK CUresult capture_begin(struct stream *stream, CUstreamCaptureMode mode);
MUST_CHECK CUresult capture_begin_into(struct stream *stream, struct graph *graph, struct dependencies after,
                                       CUstreamCaptureMode mode);
MUST_CHECK CUresult capture_end(struct stream *stream, CUgraph *out);

/* Sets this thread's mode, and gives the one that it had. */
CUstreamCaptureMode capture_exchange_mode(CUstreamCaptureMode mode);

struct capture_report {
    bool wants_frontier;
    CUstreamCaptureStatus status;
    uint64_t id;
    struct graph *graph;
    struct dependencies frontier;
};

MUST_CHECK CUresult capture_report_on(const struct stream *stream, struct capture_report *report);
MUST_CHECK CUresult capture_update_frontier(struct stream *stream, struct dependencies nodes, bool replace);

/* For a stream whose `capture` is set. */
MUST_CHECK CUresult capture_work(struct stream *stream, const struct work *work);
MUST_CHECK CUresult capture_record_event(struct stream *stream, struct event *event, unsigned flags);
MUST_CHECK CUresult capture_refuse_stream(struct stream *stream); /* it was queried, synchronised or copied on */
MUST_CHECK CUresult capture_spoil(struct stream *stream, CUresult result); /* its work was refused with `result` */

/* For a stream whose `capture` or an event whose `captured` is set. */
MUST_CHECK CUresult capture_wait_event(struct stream *stream, struct event *event, unsigned flags);

/* For an event whose `captured` is set. */
MUST_CHECK CUresult capture_refuse_event(struct event *event); /* it was queried, synchronised or timed */
void capture_forget_event(struct event *event);                /* it is recorded outside a capture, or destroyed */

/* For a context whose `captures` is not 0. Each may return CUDA_SUCCESS to let the call go on. */
MUST_CHECK CUresult capture_check_legacy(struct context *context); /* the legacy stream is used */
MUST_CHECK CUresult capture_check_synchronize(struct context *context,
                                              const struct green *green); /* the context is synchronised */

/* cuMemAllocAsync and cuMemFreeAsync, for a stream whose `capture` is set. */
MUST_CHECK CUresult capture_allocate(struct stream *stream, struct device *device, size_t bytes, CUdeviceptr *address);
MUST_CHECK CUresult capture_free(struct stream *stream, CUdeviceptr address);
