/* The start of the library: it opens the kernel module and the visible GPUs. */
#pragma once

#include "libcuda/base/status.h"

/* CUDA_LAUNCH_BLOCKING, as cuInit found it. */
extern bool launches_block;

/* After a failure the other calls still say that nothing is initialised, and this may be tried again. */
MUST_CHECK CUresult driver_start(void);
