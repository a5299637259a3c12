/* Chooses how a copy or a fill is done: by the CPU through a window, inside the commands, by a kernel, or by a copy
 * engine, directly or through pinned buffers. */
#pragma once

#include "libcuda/stream/stream.h"

/* The timing of the copy says when pageable memory is read or written. Nothing else makes these wait. */
MUST_CHECK CUresult transfer_copy(struct stream *stream, const struct copy_work *copy);
MUST_CHECK CUresult transfer_fill(struct stream *stream, const struct fill_work *fill);

/* Whether the driver's kernel can do the copy in that context with no other step, as one run of bytes. */
bool copy_suits_kernel(const struct context *context, const struct copy_work *copy, bool may_cross_bus);
