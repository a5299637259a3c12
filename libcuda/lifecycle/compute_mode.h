/* A card's compute mode, which `nvidia-smi -c` sets. The kernel module only keeps the mode and one reservation for
 * each GPU, and leaves it to libcuda to refuse a context. */
#pragma once

#include "libcuda/context/context.h"

MUST_CHECK CUresult compute_mode_of(struct device *device, int *mode);

/* Refuses a context that the mode forbids. On an exclusive card the context holds the reservation until it leaves. */
MUST_CHECK CUresult compute_mode_admit(struct context *context);
void compute_mode_leave(struct context *context);
