/* The default streams of host threads. */
#pragma once

#include "libcuda/stream/stream.h"

/* This thread's per-thread default stream in the context. */
MUST_CHECK CUresult thread_default_stream(struct context *context, struct stream **stream);

/* True during a call through a `_ptds` or `_ptsz` symbol: stream 0 then means CU_STREAM_PER_THREAD. */
extern _Thread_local bool per_thread_default_stream __attribute__((tls_model("initial-exec")));
