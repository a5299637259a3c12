/* Events that other processes can wait for and record. Their state is in memory that those processes pin too. */
#pragma once

#include "libcuda/stream/stream.h"

struct shared_event;

MUST_CHECK CUresult shared_event_take(struct shared_event **shared);

/* Ends what shared_event_take or shared_event_open began. */
void shared_event_give(struct shared_event *shared);

/* Keeps its points readable, though another thread destroys the event. `user` is a stream that was given work on them
 * meanwhile, or NULL. */
MUST_CHECK CUresult shared_event_hold(struct shared_event *shared);
void shared_event_release(struct shared_event *shared, const struct stream *user);

/* One thread at a time may record an event in a stream. */
MUST_CHECK CUresult shared_event_record(struct shared_event *shared, struct stream *stream);

/* Makes the stream's later work come after the last record. */
MUST_CHECK CUresult shared_event_await(struct shared_event *shared, struct stream *stream);

/* Of the last record in any process. It can be read only under a hold. */
struct point shared_event_point(struct shared_event *shared);

/* Fails if that point will never be reached: the process that recorded it has died, or its context has faulted. */
MUST_CHECK CUresult shared_record_check(struct point point);

/* The handle for other processes. `shared` is NULL for an event that is not for them, which is refused. */
MUST_CHECK CUresult shared_event_offer(struct shared_event *shared, CUipcEventHandle *given);
MUST_CHECK CUresult shared_event_open(const CUipcEventHandle *given, struct shared_event **shared);
