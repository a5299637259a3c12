/* Execution contexts, which let a program name where work runs without making it current. Each is the driver's
 * handle of a primary context, or of a green one. */
#include "libcudart/runtime.h"

cudaError_t cudaDeviceGetExecutionCtx(cudaExecutionContext_t *context, int device)
{
    NEED(context);
    return context_of_device(device, (CUcontext *)context);
}

cudaError_t cudaGreenCtxCreate(cudaExecutionContext_t *context, cudaDevResourceDesc_t description, int device,
                               unsigned flags)
{
    TRY(driver_start());
    REFUSE_IF(flags, cudaErrorInvalidValue, "a green context takes no flags, but got %#x", flags);
    return CALL(cuGreenCtxCreate, (CUgreenCtx *)context, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
}

cudaError_t cudaExecutionCtxDestroy(cudaExecutionContext_t context)
{
    return CALL(cuGreenCtxDestroy, (CUgreenCtx)context);
}

/* The driver would take a null one for the current context. */
static cudaError_t find_context(cudaExecutionContext_t context, CUcontext *found)
{
    TRY(driver_start());
    NEED(context);
    *found = (CUcontext)context;
    return context_restart(*found);
}

cudaError_t cudaExecutionCtxGetDevice(int *device, cudaExecutionContext_t context)
{
    CUcontext found;
    TRY(find_context(context, &found));
    return CALL(cuCtxGetDevice_v2, device, found);
}

cudaError_t cudaExecutionCtxGetId(cudaExecutionContext_t context, unsigned long long *id)
{
    CUcontext found;
    TRY(find_context(context, &found));
    return CALL(cuCtxGetId, found, id);
}

cudaError_t cudaExecutionCtxGetDevResource(cudaExecutionContext_t context, cudaDevResource *resource,
                                           enum cudaDevResourceType type)
{
    CUcontext found;
    TRY(find_context(context, &found));
    return CALL(cuCtxGetDevResource, found, (CUdevResource *)resource, (CUdevResourceType)type);
}

cudaError_t cudaExecutionCtxStreamCreate(cudaStream_t *stream, cudaExecutionContext_t context, unsigned flags,
                                         int priority)
{
    CUcontext found;
    TRY(find_context(context, &found));
    TRY(CALL(cuCtxPushCurrent, found));
    cudaError_t error = CALL(cuStreamCreateWithPriority, stream, flags, priority);
    TRY(CALL(cuCtxPopCurrent, &found));
    return error;
}

cudaError_t cudaExecutionCtxSynchronize(cudaExecutionContext_t context)
{
    CUcontext found;
    TRY(find_context(context, &found));
    return CALL(cuCtxSynchronize_v2, found);
}

cudaError_t cudaExecutionCtxRecordEvent(cudaExecutionContext_t context, cudaEvent_t event)
{
    CUcontext found;
    TRY(find_context(context, &found));
    return CALL(cuCtxRecordEvent, found, event);
}

cudaError_t cudaExecutionCtxWaitEvent(cudaExecutionContext_t context, cudaEvent_t event)
{
    CUcontext found;
    TRY(find_context(context, &found));
    return CALL(cuCtxWaitEvent, found, event);
}
