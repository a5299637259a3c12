/* Puts work on a stream's timeline, behind all that it must come after: the stream's earlier work, the legacy or the
 * blocking streams, and the points that it was told to wait for. */
#pragma once

#include "libcuda/stream/stream.h"

/* Puts the work on the timeline as it is: kernels have their stacks, and an engine can reach all that a copy names.
 * `done` may be NULL. */
MUST_CHECK CUresult stream_enqueue(struct stream *stream, const struct work *work, struct point *done);

/* The same, and the stream's later work also comes after `until`, whichever thread gives it. `done` is set if the work
 * itself was enqueued, even after a failure. */
MUST_CHECK CUresult stream_enqueue_until(struct stream *stream, const struct work *work, struct point until,
                                         struct point *done);

/* Takes over the task, and ends it if it cannot be enqueued. */
MUST_CHECK CUresult stream_enqueue_task(struct stream *stream, struct task *task);

/* Sends bytes to the GPU inside the commands. */
MUST_CHECK CUresult stream_enqueue_bytes(struct stream *stream, uint64_t address, const char *data, size_t bytes);

/* Gives a point that is reached when all that the stream holds or waits for has ended. */
MUST_CHECK CUresult stream_mark(struct stream *stream, struct point *point);

/* Makes the stream's later work come after the point, which may be another context's. */
MUST_CHECK CUresult stream_wait_for(struct stream *stream, struct point point);

/* Puts the stream behind all that the streams of a context hold now. */
MUST_CHECK CUresult stream_wait_for_context(struct stream *stream, struct context *context);

/* Makes all later work of the program in the context come after the point. */
MUST_CHECK CUresult context_wait_for(struct context *context, struct point point);
MUST_CHECK CUresult green_wait_for(struct green *green, struct point point);

/* Sends commands that set the compute engine's state for the whole context, and waits for them alone. The first
 * only gives the point at which they have been carried out. */
MUST_CHECK CUresult context_configure_soon(struct context *context, void (*commands)(struct kmd_channel *channel),
                                           struct point *done);
MUST_CHECK CUresult context_configure(struct context *context, void (*commands)(struct kmd_channel *channel));
