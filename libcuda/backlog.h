/* The part of a stream that the host carries out, on a thread that lives while there is any: host functions, and work
 * that found every channel busy. The thread does the waiting, so such work never stalls the spare channel. */
#pragma once

#include "libcuda/stream.h"

/* Takes a copy of the work, which is to reach `value` on the stream's timeline. The stream's lock is held. */
MUST_CHECK CUresult backlog_add(struct stream *stream, const struct work *work, uint64_t value);

/* Waits until the thread of a stream whose context has ended is gone. */
void backlog_end(struct stream *stream);
