/* The order that a copy has beyond that of its stream, when it touches another context's memory.
 *
 * In the legacy stream it is also in the legacy stream of the memory's owner, as on NVIDIA's stack. A call without
 * Async between two devices comes after all that their contexts hold, and before all that they get later. */
#pragma once

#include "libcuda/stream/stream.h"

/* Runs the copy in that order. */
MUST_CHECK CUresult copy_in_order(struct stream *stream, const struct copy_work *copy, bool is_async);
