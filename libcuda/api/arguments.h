/* What the entry points share. Each checks its arguments, turns handles into objects, and calls a mechanism in a
 * folder below. */
#pragma once

#include "libcuda/api.h"
#include "libcuda/api/submit.h"
#include "libcuda/base/deferred.h"
#include "libcuda/context/capture_hooks.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/synchronize.h"

/* Fails unless the stream may take a batch of copies or hints. */
MUST_CHECK CUresult check_batch_stream(CUstream handle);

/* Fails unless the flags name one way to wait, and nothing unknown. */
MUST_CHECK CUresult check_context_flags(unsigned flags);

/* What every copy comes down to. Without `async` it behaves as the calls that take no stream. */
MUST_CHECK CUresult copy_box(const CUDA_MEMCPY3D *copy, CUstream handle, bool async);
MUST_CHECK CUresult copy_in_batch(const CUDA_MEMCPY3D *copy, CUstream handle, CUmemcpySrcAccessOrder order);

/* Ends a wait that the program asked for by name. Other waits may hold locks, so they leave destructors pending. */
MUST_CHECK static inline CUresult synchronized(CUresult result)
{
    destructors_await(false);
    return result;
}

/* The answer to a query. A fault goes before all else. */
MUST_CHECK static inline CUresult query_result(struct context *context, bool ended)
{
    CUresult health = context_check(context);
    return ended || health != CUDA_SUCCESS ? context_waited(context, health) : CUDA_ERROR_NOT_READY;
}
