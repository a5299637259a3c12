/* A card's governor drops the clock to a sixth when the GPU idles, and a burst of work after a pause then takes five
 * times as long. So, as NVIDIA's driver does, we ask for the full clock while a device has a context. The module takes
 * milliseconds to answer, so a worker asks. CUDA_DISABLE_PERF_BOOST=1 and Meson's option clock_request turn it off. */
#pragma once

#include "libcuda/context/context.h"

/* For a context that has started, and for one that ends. */
void clock_request_hold(struct context *context);
void clock_request_release(const struct context *context);

/* The contexts of the calling thread are the driver's own and short-lived, so they ask for nothing. */
void clock_request_leave_out_thread(void);
