/* What nearly every program needs takes milliseconds to make. It is made in the calls with which a program sets itself
 * up, so that its first launch and its first copy are as quick as the later ones. A failure here is left for those. */
#pragma once

#include "libcuda/context/context.h"

/* For a context that the program has just got: the first compute channels, and the driver's kernels. */
void warm_up_context(struct context *context);

/* For an allocation of that size, which a copy engine is likely to fill or read. */
void warm_up_copies(struct context *context, size_t bytes);

/* The same for device memory, which pageable memory reaches through pinned buffers. */
void warm_up_device_copies(struct context *context, size_t bytes);

/* The same for pinned memory, which each stream copies through channels of its own. Device memory of up to that size
 * is likely to be filled from it, and so brings no buffers. */
void warm_up_pinned_copies(struct context *context, size_t bytes);

/* For a stream that the program has just made. */
void warm_up_stream(struct context *context);
