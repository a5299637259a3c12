/* A fork may find a chunk stranded. The child then gets the host pages with a copy of the video memory in them, and
 * both may be written. A twin is what they last had in common, which tells who has written each byte since.
 *
 * The caller holds the lock of moves. None of this needs a pause. */
#pragma once

#include "libcuda/managed/region.h"

extern _Atomic size_t twin_count;

/* Brings what has changed in video memory into the host pages. The first time, it makes the twin. */
MUST_CHECK bool twin_fetch(struct chunk *chunk);

/* Stores what a child has changed into video memory. Without a twin there is nothing to do. */
bool twin_send(struct chunk *chunk);

void twin_drop(struct chunk *chunk);
