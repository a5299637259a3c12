/* What the library keeps for each host thread, and the threads that it starts itself. */
#pragma once

#include "libcuda/stream/stream.h"

/* This thread's per-thread default stream in the context. */
MUST_CHECK CUresult thread_default_stream(struct context *context, struct stream **stream);

/* Starts a thread, named "doorbell", that takes none of the program's signals. */
MUST_CHECK bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument);
