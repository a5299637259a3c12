/* Waits that cross from one context to another. A context that has faulted never reaches its points, so the one that
 * waits for them takes over its fault and does not hang. */
#pragma once

#include "libcuda/stream/enqueue.h"

/* Notes that work of `waiter` is to come after a point of `owner`. With no owner it is that of an interprocess event.
 */
MUST_CHECK CUresult foreign_wait_add(struct context *waiter, struct context *owner, struct point point);

/* stream_wait_for, for a point of any context. */
MUST_CHECK static inline CUresult stream_wait_across(struct stream *stream, struct context *owner, struct point point)
{
    if (UNLIKELY(owner != stream->context))
        TRY(foreign_wait_add(stream->context, owner, point));
    return stream_wait_for(stream, point);
}

/* While it is not 0, foreign_waits_pass_faults has something to look at. Every wait calls it, so it looks only now and
 * then. */
extern _Atomic size_t foreign_wait_count;
void foreign_waits_pass_faults(void);
void foreign_waits_pass_faults_now(void);

/* For a context that ends, while its queues still exist. */
void foreign_waits_forget(const struct context *context);

/* For timelines that are about to be unmapped, and that no work waits for any more. */
void foreign_waits_forget_range(struct range timelines);

/* A hook that sharing/ sets when the library is loaded. It fails if another process will never reach the point. */
extern CUresult (*check_other_process)(struct point point);
