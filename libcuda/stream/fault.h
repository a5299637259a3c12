/* What a context tells of a fault on the GPU. */
#pragma once

#include "libcuda/context/context.h"

/* Once the notifier has fired: logs the cause and the kernels that it cut off, and gives the sticky error. */
CUresult fault_note(struct context *context);
