/* The part of a stream that the host carries out: host functions, the driver's tasks, and work that found every
 * channel busy or its own full. A worker does the waiting, so such work never stalls the spare channel. */
#pragma once

#include "libcuda/stream/stream.h"

/* Takes a copy of the work, which is to reach `value` on the stream's timeline. The stream's lock is held. */
MUST_CHECK CUresult host_queue_add(struct stream *stream, const struct work *work, uint64_t value,
                                   const struct work_times *times);

/* Whether any stream has a host function or a task pending. No other work can write pageable memory. */
bool host_work_is_pending(void);
