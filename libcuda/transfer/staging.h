/* Copies between pageable memory and a device, through pinned buffers. One CPU cannot copy as fast as the bus carries,
 * so several threads share a large copy. Each fills one of its two buffers while the engine empties the other. */
#pragma once

#include "libcuda/stream/stream.h"

/* One side is the host and the other the context's device. It is in order with no stream, and done on return. */
MUST_CHECK CUresult staging_copy(struct context *context, const struct copy_work *copy);

/* Pins the buffers for a copy of that size ahead. */
MUST_CHECK CUresult staging_prepare(struct context *context, size_t bytes);

/* From now on, the buffers for a copy of up to that size are pinned only when one needs them. */
void staging_forgo(struct context *context, size_t bytes);
