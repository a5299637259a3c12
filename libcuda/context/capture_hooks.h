/* Stream capture lies far above, in graph/. These are all that the layers under it must tell it, or ask it. */
#pragma once

#include "libcuda/context/context.h"

struct event;

/* They are set when the library is loaded. */
struct capture_hooks {
    void (*stream_destroyed)(struct stream *stream); /* whose `capture` is set */
    void (*event_destroyed)(struct event *event);    /* whose `captured` is set */
    CUresult (*check_unsafe_call)(void);
};

extern struct capture_hooks capture_hooks;

/* For a call that a capture in progress may forbid: it cannot be replayed, or it waits. */
MUST_CHECK static inline CUresult check_unsafe_call(struct context *context)
{
    return UNLIKELY(context->captures) ? capture_hooks.check_unsafe_call() : CUDA_SUCCESS;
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
