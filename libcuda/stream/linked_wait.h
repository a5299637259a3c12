/* A wait for the last grid of another stream of the context is left to the compute scheduler, and stalls no channel. */
#pragma once

#include "libcuda/stream/encode.h"

/* Sends a wait for a value that way, if it can: it then counts as a grid. The stream's lock is held, and the channel
 * has room. */
bool linked_wait_submit(struct stream *stream, struct queue *queue, const struct value_work *wait, struct point done);
