/* The host asks whether streams have ended, or waits until they have. */
#pragma once

#include "libcuda/stream/stream.h"

/* Whether stream_synchronize would return at once, and whether its next work could start at once. */
bool stream_has_ended(const struct stream *stream);
bool stream_is_idle(struct stream *stream);

/* Waits on the host. */
MUST_CHECK CUresult stream_synchronize(struct stream *stream);

/* The same, but it gives up, with success, once the context has stood for seconds at a wait for a value in host memory.
 * That is then most likely for the caller itself to write. */
MUST_CHECK CUresult stream_synchronize_unless_gated(struct stream *stream);

MUST_CHECK CUresult point_wait(struct context *context, struct point point);

/* Waits for all that its streams hold. */
MUST_CHECK CUresult context_synchronize(struct context *context);

/* Does the frees that are due, tells the hooks that a wait has ended, and makes a fault that they name the sticky one.
 */
MUST_CHECK CUresult context_waited(struct context *context, CUresult result);
