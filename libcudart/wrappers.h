/* What the generated wrappers are made of. */
#pragma once

#include "libcudart/runtime.h"

/* Makes a call in which the null stream, and the stream of blocking copies, is the calling thread's own. */
#define WITH_PER_THREAD_STREAM(call)           \
    ({                                         \
        this_thread.per_thread_stream = true;  \
        cudaError_t returned_ = (call);        \
        this_thread.per_thread_stream = false; \
        returned_;                             \
    })

#define WATCHED_RUNTIME_CALL(...) WATCHED_CALL(driver_journal->call_begins, driver_journal->call_ends, __VA_ARGS__)

static cudaError_t not_supported(const char *name)
{
    log_error("%s is not supported. docs/runtime-coverage.md lists what is", name);
    return record_error(cudaErrorNotSupported);
}
