/* Events that other processes can wait for and record. Their state is in memory that those processes pin too. */
#pragma once

#include "libcuda/stream/stream.h"

struct shared_event;

MUST_CHECK CUresult shared_event_take(struct shared_event **shared);

/* Does nothing for another process's. */
void shared_event_give(struct shared_event *shared);

/* One thread at a time may record an event in a stream. */
MUST_CHECK CUresult shared_event_record(struct shared_event *shared, struct stream *stream);

/* Of the last record in any process. */
struct point shared_event_point(struct shared_event *shared);

/* Fails if that point will never be reached: the process that recorded it has died, or its context has faulted. */
MUST_CHECK CUresult shared_record_check(struct point point);

/* The handle for other processes. `shared` is NULL for an event that is not for them, which is refused. */
MUST_CHECK CUresult shared_event_offer(struct shared_event *shared, CUipcEventHandle *given);
MUST_CHECK CUresult shared_event_open(const CUipcEventHandle *given, struct shared_event **shared);
