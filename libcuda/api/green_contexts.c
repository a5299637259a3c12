/* Green contexts. A handle of one is a CUcontext too, so most of these only check it and make the usual call. */
#include "libcuda/api/arguments.h"
#include "libcuda/green/life.h"
#include "libcuda/lifecycle/primary_context.h"
#include "libcuda/stream/queue.h"
#include "loader/variables.h"

static CUresult find_green(CUgreenCtx handle, struct green **green)
{
    if ((*green = green_of_handle(handle)))
        return CUDA_SUCCESS;
    return fail(CUDA_ERROR_INVALID_CONTEXT, "%p is no green context; it may have been destroyed", handle);
}

/* Each has a default stream, whether or not the flag asks for one. Without a description it has the whole device. */
CUresult api_cuGreenCtxCreate(CUgreenCtx *handle, CUdevResourceDesc description, CUdevice ordinal, unsigned flags)
{
    struct device *device;
    struct share *share;
    struct green *green;
    CUcontext primary;
    TRY(device_from_ordinal(ordinal, &device));
    const struct sm_resource whole = resource_of_device(device);
    TRY(description ? share_from_handle(description, &share) : share_find(&whole, NULL, &share));
    if (!handle || flags > CU_GREEN_CTX_DEFAULT_STREAM || (!flags && !driver_offers(CUDA_13_1)))
        return CUDA_ERROR_INVALID_VALUE;
    if (share->sms.device != device)
        return fail(CUDA_ERROR_INVALID_VALUE, "the resources are those of device %d", share->sms.device->ordinal);
    TRY(api_cuDevicePrimaryCtxRetain(&primary, ordinal));
    CUresult result = device->primary->status ?: green_create(device->primary, share, &green);
    if (result)
        return primary_release(device) ?: result;
    return ANSWER(handle, (CUgreenCtx)green);
}

CUresult api_cuGreenCtxDestroy(CUgreenCtx handle)
{
    struct green *green;
    TRY(find_green(handle, &green));
    struct device *device = green->context->device;
    green_destroy(green);
    return primary_release(device);
}

CUresult api_cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx handle)
{
    struct green *green;
    TRY(find_green(handle, &green));
    return ANSWER(context, (CUcontext)green);
}

CUresult api_cuGreenCtxGetId(CUgreenCtx handle, unsigned long long *id)
{
    struct green *green;
    TRY(find_green(handle ?: (CUgreenCtx)current_green, &green));
    return ANSWER(id, green->id);
}

CUresult api_cuGreenCtxGetDevResource(CUgreenCtx handle, CUdevResource *resource, CUdevResourceType type)
{
    struct green *green;
    return find_green(handle, &green) ?: api_cuCtxGetDevResource((CUcontext)green, resource, type);
}

CUresult api_cuGreenCtxRecordEvent(CUgreenCtx handle, CUevent event)
{
    struct green *green;
    return find_green(handle, &green) ?: api_cuCtxRecordEvent((CUcontext)green, event);
}

CUresult api_cuGreenCtxWaitEvent(CUgreenCtx handle, CUevent event)
{
    struct green *green;
    return find_green(handle, &green) ?: api_cuCtxWaitEvent((CUcontext)green, event);
}

CUresult api_cuGreenCtxStreamCreate(CUstream *stream_given, CUgreenCtx handle, unsigned flags, int priority)
{
    struct green *green;
    struct stream *stream;
    TRY(find_green(handle, &green));
    TRY(green_status(green));
    if (!stream_given || flags > CU_STREAM_NON_BLOCKING || (!flags && !driver_offers(CUDA_13_1)))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_create_green(green, priority, &stream));
    queues_count_streams(green->context, 1);
    return ANSWER(stream_given, stream_handle(stream));
}

CUresult api_cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green_context)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return ANSWER(green_context, (CUgreenCtx)stream->green);
}
