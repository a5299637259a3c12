/* Hands each kind of work to the layer that knows how it is done. */
#pragma once

#include "libcuda/stream/stream.h"

/* Runs the work whether the stream captures or not. It keeps no pointer into it. */
MUST_CHECK CUresult stream_run(struct stream *stream, const struct work *work);
