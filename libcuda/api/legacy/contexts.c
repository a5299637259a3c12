/* Counted references to a context. */
#include "libcuda/api/arguments.h"

#include <stdatomic.h>

/* These two are from before CUDA 4, and PyCUDA still ends its contexts so. The creator holds one reference. */
CUresult api_cuCtxAttach(CUcontext *handle, unsigned flags)
{
    struct context *context;
    TRY(context_current(&context));
    if (!handle || flags)
        return CUDA_ERROR_INVALID_VALUE;
    context->attachments++;
    return ANSWER(handle, handle_within(context, current_green));
}

CUresult api_cuCtxDetach(CUcontext handle)
{
    if (!handle || handle != handle_within(current_context, current_green))
        return fail(CUDA_ERROR_INVALID_CONTEXT, "only the current context can be detached");
    for (unsigned count = current_context->attachments; count;)
        if (atomic_compare_exchange_weak(&current_context->attachments, &count, count - 1))
            return CUDA_SUCCESS;
    return api_cuCtxDestroy_v2(handle);
}
