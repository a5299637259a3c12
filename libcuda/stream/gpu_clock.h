/* Keeps the journal's samples of each GPU's clock fresh, so that its reader can turn timestamps into ticks. */
#pragma once

#include "libcuda/stream/stream.h"

extern _Atomic uint64_t next_clock_samples[KMD_MAX_GPUS]; /* ticks */

void gpu_clock_sample(struct device *device);

/* Samples the clock if that is due. */
static inline void gpu_clock_follow(struct device *device, uint64_t now)
{
    if (UNLIKELY(now >= next_clock_samples[device->ordinal]))
        gpu_clock_sample(device);
}
