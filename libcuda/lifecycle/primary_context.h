/* The context that a device's users share. It starts at the first retain, and ends at the last release or a reset. */
#pragma once

#include "libcuda/context/context.h"

MUST_CHECK CUresult primary_retain(struct device *device, CUcontext *handle);
MUST_CHECK CUresult primary_release(struct device *device);
void primary_reset(struct device *device);
void primary_set_flags(struct device *device, unsigned flags);

/* It takes no lock. */
bool primary_is_active(const struct device *device);
