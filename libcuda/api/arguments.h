/* What the entry points in this folder share. */
#pragma once

#include "libcuda/api.h"
#include "libcuda/base/deferred.h"
#include "libcuda/graph/capture.h"

/* Stores an answer where the caller wants it. */
#define ANSWER(pointer, ...) ((pointer) ? (*(pointer) = (__VA_ARGS__), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

/* For a call that a capture in progress may forbid: it cannot be replayed, or it waits. */
MUST_CHECK static inline CUresult check_unsafe_call(struct context *context)
{
    return UNLIKELY(context->captures) ? capture_check_unsafe_call() : CUDA_SUCCESS;
}

/* The current context, for such a call. */
MUST_CHECK static inline CUresult context_for_unsafe_call(struct context **context)
{
    TRY(context_current(context));
    return check_unsafe_call(*context);
}

/* The same check, for a call that needs no context. */
MUST_CHECK static inline CUresult check_unsafe_call_here(void)
{
    return current_context ? check_unsafe_call(current_context) : CUDA_SUCCESS;
}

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
