/* The streams of a context that may have work pending, so that a wait does not pay for those that are idle.
 *
 * The list is read without a lock. A stream that leaves keeps its link and comes back at the head, so a reader may meet
 * a stream twice but misses none. */
#pragma once

#include "libcuda/stream/stream.h"

#define FOR_EACH_BUSY_STREAM(each, context) \
    for (struct stream * (each) = busy_streams_first(context); (each); (each) = (each)->next_busy)

/* Drops the idle ones first, if the list is long. */
struct stream *busy_streams_first(struct context *context);

/* Call before a stream that is not listed gets work. Its lock is held. */
void busy_streams_add(struct stream *stream);

/* For a context that ends. */
void busy_streams_clear(struct context *context);
