/* Created contexts, and a thread's stack of contexts. */
#include "libcuda/api/arguments.h"
#include "libcuda/api/selftest/selftest.h"
#include "libcuda/green/life.h"
#include "libcuda/lifecycle/context_life.h"
#include "libcuda/transfer/warm_up.h"

#include <stdlib.h>

enum { CONTEXT_API_VERSION = 3020 }; /* the last that changed what a context is */

CUresult check_context_flags(unsigned flags)
{
    unsigned schedule = flags & CU_CTX_SCHED_MASK;
    if (flags & ~CU_CTX_FLAGS_MASK || (schedule && !is_power_of_two(schedule)))
        return fail(CUDA_ERROR_INVALID_VALUE, "context flags %#x have an unknown bit, or two ways to wait", flags);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxCreate_v4(CUcontext *handle, CUctxCreateParams *parameters, unsigned flags, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    TRY(check_context_flags(flags));
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    if (parameters && parameters->numExecAffinityParams)
        return fail(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY, "a context cannot be held to some SMs");
    if (parameters && parameters->cigParams)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "a context cannot be shared with graphics");

    TRY(selftest_admit(device));
    struct context *context = context_allocate(device);
    CUresult result = context ? context_start(context, flags) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS && (result = context_push(context, NULL)) != CUDA_SUCCESS)
        context_end(context);
    if (result == CUDA_SUCCESS) {
        warm_up_context(context);
        *handle = context_handle(context);
    } else if (context) {
        context_retire(context);
    }
    return result;
}

CUresult api_cuCtxDestroy_v2(CUcontext handle)
{
    struct context *context = context_of_handle(handle);
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    if (!context || context == context->device->primary)
        return fail(CUDA_ERROR_INVALID_CONTEXT, "%p is no context that cuCtxCreate made", handle);
    if (context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    context_end(context);
    if (context == current_context)
        context_pop();
    context_retire(context);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxPushCurrent_v2(CUcontext handle)
{
    struct context *context = context_of_handle(handle);
    return context  ? context_push(context, green_of_handle(handle))
           : handle ? CUDA_ERROR_INVALID_CONTEXT
                    : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuCtxPopCurrent_v2(CUcontext *handle)
{
    CUcontext popped = context_pop();
    if (popped && handle)
        *handle = popped;
    return popped ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult api_cuCtxSetCurrent(CUcontext handle)
{
    if (handle && !context_of_handle(handle))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (handle)
        context_set_current(context_of_handle(handle), green_of_handle(handle));
    else
        context_pop();
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetCurrent(CUcontext *handle)
{
    return ANSWER(handle, handle_within(current_context, current_green));
}

/* What a context is can still be asked after a fault. */
static CUresult context_to_describe(CUcontext handle, struct context **context)
{
    CUresult result = context_from_handle(handle, context);
    return result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED ? result : CUDA_SUCCESS;
}

CUresult api_cuCtxGetDevice_v2(CUdevice *ordinal, CUcontext handle)
{
    struct context *context;
    CUresult result = context_to_describe(handle, &context);
    if (!handle && !current_context) /* this is how NVIDIA's runtime asks whether there is one */
        return expected_refusal(result);
    if (result != CUDA_ERROR_CONTEXT_IS_DESTROYED || context != context->device->primary) /* it keeps its device */
        TRY(result);
    return ANSWER(ordinal, context->device->ordinal);
}

CUresult api_cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    struct context *context;
    TRY(context_to_describe(handle, &context));
    return ANSWER(id, green_meant_by(handle) ? green_meant_by(handle)->id : context->id);
}

CUresult api_cuCtxGetApiVersion(CUcontext handle, unsigned *version)
{
    struct context *context;
    CUresult result = context_to_describe(handle, &context);
    /* NVIDIA's runtime asks this of a primary context that was reset, and goes on only after this answer. */
    TRY(result == CUDA_ERROR_CONTEXT_IS_DESTROYED ? CUDA_ERROR_INVALID_CONTEXT : result);
    return ANSWER(version, CONTEXT_API_VERSION);
}

CUresult api_cuCtxSynchronize_v2(CUcontext handle)
{
    struct context *context;
    TRY(context_from_handle(handle, &context));
    const struct green *green = green_meant_by(handle);
    if (context->captures)
        TRY(capture_check_synchronize(context, green));
    CUresult result = green ? green_synchronize(green) : context_synchronize(context);
    destructors_await(true);
    return result;
}
