/* Windows onto a stranded chunk's video memory, at the program's own addresses. The caller holds the lock of moves. */
#pragma once

#include "libcuda/managed/region.h"

/* Puts one in the place of the trap around the address. Older ones may close for it. */
MUST_CHECK bool window_open(struct chunk *chunk, uint64_t address);

/* Puts the traps back. What was stored through the windows is in video memory when this returns. */
MUST_CHECK bool windows_close(const struct chunk *chunk);

/* For a region whose addresses have been mapped anew. */
void windows_forget(const struct region *region);
