/* How a context learns of a fault on the GPU. It logs the cause and the kernels that were cut off, and keeps the
 * error for good. */
#pragma once

#include "libcuda/context/context.h"

/* The context's status, after a look at whether the GPU has reported a fault: in it, or in a context that it waits
 * for. The second looks only at the context itself. */
MUST_CHECK CUresult context_check(struct context *context);
MUST_CHECK CUresult context_check_alone(struct context *context);
