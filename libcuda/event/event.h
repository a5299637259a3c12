/* An event is a point on a stream's timeline, and the GPU's time there. */
#pragma once

#include "libcuda/stream/stream.h"

/* It lies in a handle pool, so a stale handle is noticed and a graph can watch it. */
struct event {
    uint32_t magic;
    struct list link;
    struct context *context;
    unsigned flags;
    struct captured_event *_Atomic captured; /* set while its last record was in a capture; belongs to graph/ */
    struct shared_event *shared;             /* has the point, if other processes can use the event */

    struct lock lock; /* guards the rest */
    bool recorded;
    struct point point;
    struct semaphore *timestamp;
};

MUST_CHECK CUresult event_create(struct context *context, unsigned flags, struct event **event);
void event_destroy(struct event *event);
void events_end(struct context *context);

MUST_CHECK CUresult event_from_handle(CUevent handle, struct event **event);

/* These two pay no heed to captures. */
MUST_CHECK CUresult event_record(struct event *event, struct stream *stream);
struct point event_point(struct event *event);

/* Makes the stream's later work, or that of all the context's streams, come after the event's last record. */
MUST_CHECK CUresult stream_wait_for_event(struct stream *stream, struct event *event);
MUST_CHECK CUresult context_wait_for_event(struct context *context, struct event *event);

/* CUDA_ERROR_NOT_READY while its last record is pending. The second waits for that. Neither tells the hooks. */
MUST_CHECK CUresult event_state(struct event *event);
MUST_CHECK CUresult event_wait(struct event *event);

/* Of a timed event whose point is reached. */
MUST_CHECK CUresult event_time(const struct event *event, uint64_t *nanoseconds);
