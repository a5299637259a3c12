/* Copies and fills that no engine of a stream's GPU can do, so that the host carries them: those of another GPU's
 * memory without peer access, and those of pageable memory. Each device has a hidden context, its courier, that serves
 * other devices. */
#pragma once

#include "libcuda/stream/stream.h"

/* In order with no stream, and done on return. */
MUST_CHECK CUresult courier_copy(struct context *context, const struct copy_work *copy);

/* A worker does the copy or the fill in the stream's order. */
MUST_CHECK CUresult courier_enqueue(struct stream *stream, const struct work *work);
