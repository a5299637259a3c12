/* Adds up a trace as it passes, in memory that does not grow with its length. Times are nanoseconds. */
#pragma once

#include "softgpu/sm/sm.h"

enum section { OF_KERNELS, OF_TRANSFERS, OF_WAITS, OF_COMPILATION, OF_NOTHING, SECTION_COUNT };

/* One name in the trace, and the sums of its events. */
struct total {
    enum section section;
    char *name; /* escaped */
    size_t name_bytes;
    uint64_t count, nanoseconds, bytes;
    struct sm_counts counts;
};

/* The same section and text give the same total. It lasts until summary_print. */
struct total *total_of(enum section section, const char *text);

struct gpu_use;
struct gpu_use *gpu_use_of(unsigned minor, const char *name, bool is_simulated);
void gpu_was_busy(struct gpu_use *gpu, uint64_t start, uint64_t end);

/* On stderr. */
void summary_print(void);
