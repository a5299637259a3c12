/* The share of a GPU that a device, a context or a stream has. There are no green contexts, so each has all of it.
 * Libraries ask before they size a grid. */
#include "libcuda/api/arguments.h"
#include "libcuda/stream/queue.h"
#include "loader/variables.h"

enum { STREAM_QUEUES = MAX_QUEUES - 1 }; /* all but the spare */

static CUresult describe(const struct device *device, CUdevResource *resource, CUdevResourceType type)
{
    const struct kmd_gpu *gpu = device->gpu;
    if (!resource)
        return CUDA_ERROR_INVALID_VALUE;
    if (type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG && driver_offers(CUDA_13_1))
        return ANSWER(resource, (CUdevResource){type, .wqConfig = {device->ordinal, STREAM_QUEUES}});
    if (type == CU_DEV_RESOURCE_TYPE_WORKQUEUE && driver_offers(CUDA_13_1))
        return ANSWER(resource, (CUdevResource){type});
    if (type != CU_DEV_RESOURCE_TYPE_SM)
        return fail(CUDA_ERROR_INVALID_RESOURCE_TYPE, "%d is no type of resource", type);
    const struct target_limits *limits = &gpu->target->limits;
    unsigned group = MAX(limits->portable_cluster_blocks, limits->sms_per_tpc); /* a partition must hold a cluster */
    *resource = (CUdevResource){type, .sm = {gpu->sm_count, MAX(group, limits->least_partition_sms), group}};
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetDevResource(CUdevice ordinal, CUdevResource *resource, CUdevResourceType type)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    return describe(device, resource, type);
}

CUresult api_cuCtxGetDevResource(CUcontext handle, CUdevResource *resource, CUdevResourceType type)
{
    struct context *context;
    if (!handle)
        return CUDA_ERROR_INVALID_CONTEXT;
    TRY(context_from_handle(handle, &context));
    return describe(context->device, resource, type);
}

CUresult api_cuStreamGetDevResource(CUstream handle, CUdevResource *resource, CUdevResourceType type)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    if (type != CU_DEV_RESOURCE_TYPE_SM)
        return fail(CUDA_ERROR_INVALID_RESOURCE_TYPE, "a stream can be asked only for its SMs");
    return describe(stream->context->device, resource, type);
}

CUresult api_cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green_context)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return ANSWER(green_context, NULL);
}
