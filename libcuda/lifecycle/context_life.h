/* The start and the end of a context, which take in its channels, streams, events and memory. */
#pragma once

#include "libcuda/context/context.h"

/* Starts, in place, one that has ended. */
MUST_CHECK CUresult context_start(struct context *context, unsigned flags);

/* Waits for its work, and frees all that it owns. */
void context_end(struct context *context);
