/* What the software GPU offers to tests. They find these with dlsym, since the library is preloaded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct softgpu_counts {
    uint64_t requests; /* those that can be made to fail: open, mmap, and every ioctl but those that free or unmap */
    uint64_t refusals; /* requests that were wrong */
    uint64_t faults;   /* channel groups that have failed */

    /* Requests for a clock, and the parameters of the last */
    uint64_t clock_requests;
    uint32_t clock_flags, clock_duration;

    /* Alive now */
    uint64_t descriptors, objects, cpu_mappings, gpu_mappings, video_bytes;
};

void softgpu_count(struct softgpu_counts *counts);

/* Makes request `number`, counted from 1 and from this call, fail for want of memory. 0 fails none. */
void softgpu_fail_at(uint64_t number);

/* While this is on, every other ioctl fails with EINTR before it does anything, as if a signal had come. */
void softgpu_interrupt_ioctls(bool on);
