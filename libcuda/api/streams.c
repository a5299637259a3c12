/* Streams: their life and attributes, waits, and host functions. */
#include "libcuda/api/arguments.h"
#include "libcuda/stream/queue.h"
#include "libcuda/transfer/warm_up.h"

CUresult api_cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority)
{
    struct context *context;
    struct stream *stream;
    TRY(context_current(&context));
    if (!handle || flags & ~CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(current_green ? green_status(current_green) ?: stream_create_green(current_green, priority, &stream)
                      : stream_create(context, flags, priority, &stream));
    queues_count_streams(context, 1);
    warm_up_stream(context);
    return ANSWER(handle, stream_handle(stream));
}

CUresult api_cuStreamCreate(CUstream *handle, unsigned flags)
{
    return api_cuStreamCreateWithPriority(handle, flags, 0);
}

CUresult api_cuStreamDestroy_v2(CUstream handle)
{
    struct stream *stream = (struct stream *)handle;
    if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return fail(CUDA_ERROR_INVALID_HANDLE, "a default stream cannot be destroyed");
    if (!stream_is_detached(handle))
        TRY(stream_from_handle(handle, &stream));
    queues_count_streams(stream->context, -1);
    stream_destroy(stream);
    return CUDA_SUCCESS;
}

static CUresult stream_to_watch(CUstream handle, struct stream **stream)
{
    TRY(stream_from_handle(handle, stream));
    if (LIKELY(!(*stream)->context->captures))
        return CUDA_SUCCESS;
    TRY(stream_check_capture(*stream));
    return check_unsafe_call((*stream)->context);
}

CUresult api_cuStreamSynchronize(CUstream handle)
{
    struct stream *stream;
    TRY(stream_to_watch(handle, &stream));
    return synchronized(stream_synchronize(stream));
}

CUresult api_cuStreamQuery(CUstream handle)
{
    struct stream *stream;
    TRY(stream_to_watch(handle, &stream));
    bool has_ended = stream_has_ended(stream);
    if (has_ended && stream == stream->context->legacy)
        OBSERVE(host_saw_context, stream->context, true);
    else if (has_ended)
        OBSERVE(host_saw, observed_point(stream_point(stream)));
    return query_result(stream->context, has_ended);
}

CUresult api_cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags)
{
    struct stream *stream;
    struct event *event;
    TRY(stream_from_handle(handle, &stream));
    TRY(event_from_handle(event_handle, &event));
    if (flags & ~CU_EVENT_WAIT_EXTERNAL)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture || event->captured)
        return capture_wait_event(stream, event, flags);
    if (flags)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "an external wait needs a stream that captures");
    TRY(stream_check_capture(stream));
    return stream_wait_for_event(stream, event);
}

static CUresult submit_host_work(CUstream handle, struct host_work host)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    if (!host.function && !host.callback)
        return CUDA_ERROR_INVALID_VALUE;
    if (host.callback)
        TRY(stream_check_capture(stream));
    return stream_submit(stream, &(struct work){WORK_HOST, .host = host});
}

CUresult api_cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data)
{
    return submit_host_work(handle, (struct host_work){.function = function, .data = data});
}

/* The mode is a hint on how the driver's thread waits for its turn. */
CUresult api_cuLaunchHostFunc_v2(CUstream handle, CUhostFn function, void *data, unsigned mode)
{
    if (mode > CU_HOST_TASK_SPINWAIT)
        return fail(CUDA_ERROR_INVALID_VALUE, "%u is no mode of a host function", mode);
    return api_cuLaunchHostFunc(handle, function, data);
}

CUresult api_cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data, unsigned flags)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    return submit_host_work(handle, (struct host_work){.callback = callback, .stream = handle, .data = data});
}

CUresult api_cuStreamGetFlags(CUstream handle, unsigned *flags)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return ANSWER(flags, stream->flags);
}

CUresult api_cuStreamGetPriority(CUstream handle, int *priority)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return ANSWER(priority, stream->priority);
}

static CUresult stream_to_identify(CUstream handle, struct stream **stream)
{
    TRY(stream_from_handle(handle, stream));
    return (*stream)->capture ? stream_check_capture(*stream) : CUDA_SUCCESS;
}

CUresult api_cuStreamGetId(CUstream handle, unsigned long long *id)
{
    struct stream *stream;
    TRY(stream_to_identify(handle, &stream));
    return ANSWER(id, stream->id);
}

CUresult api_cuStreamGetDevice(CUstream handle, CUdevice *ordinal)
{
    struct stream *stream;
    TRY(stream_to_identify(handle, &stream));
    return ANSWER(ordinal, stream->context->device->ordinal);
}

CUresult api_cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return ANSWER(context, handle_within(stream->context, stream->green));
}

CUresult api_cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green_context)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    if (green_context)
        *green_context = (CUgreenCtx)stream->green;
    return !context && green_context ? CUDA_SUCCESS : ANSWER(context, context_handle(stream->context));
}

CUresult api_cuStreamGetAttribute(CUstream handle, CUstreamAttrID attribute, CUstreamAttrValue *value)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    if (!value)
        return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_STREAM_ATTRIBUTE_PRIORITY: value->priority = stream->priority; break;
    case CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW: value->accessPolicyWindow = stream->hints.access_window; break;
    case CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY: value->syncPolicy = stream->hints.synchronization_policy; break;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN: value->memSyncDomain = stream->hints.sync_domain; break;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP: value->memSyncDomainMap = stream->hints.sync_domain_map; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static bool is_valid_hint(CUstreamAttrID attribute, const CUstreamAttrValue *value)
{
    enum { SYNC_DOMAINS = 4 }; /* that a program may name on this GPU; they are all one here */
    switch (attribute) {
    case CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY:
        return value->syncPolicy >= CU_SYNC_POLICY_AUTO && value->syncPolicy <= CU_SYNC_POLICY_BLOCKING_SYNC;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN: return value->memSyncDomain <= CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
        return MAX(value->memSyncDomainMap.default_, value->memSyncDomainMap.remote) < SYNC_DOMAINS;
    default: return true;
    }
}

CUresult api_cuStreamSetAttribute(CUstream handle, CUstreamAttrID attribute, const CUstreamAttrValue *value)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    if (!value || !is_valid_hint(attribute, value))
        return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_STREAM_ATTRIBUTE_PRIORITY: stream->priority = clamp_priority(value->priority); break;
    case CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW: stream->hints.access_window = value->accessPolicyWindow; break;
    case CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY: stream->hints.synchronization_policy = value->syncPolicy; break;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN: stream->hints.sync_domain = value->memSyncDomain; break;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP: stream->hints.sync_domain_map = value->memSyncDomainMap; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuStreamCopyAttributes(CUstream to_handle, CUstream from_handle)
{
    struct stream *to, *from;
    TRY(stream_from_handle(to_handle, &to));
    TRY(stream_from_handle(from_handle, &from));
    if (to->context != from->context)
        return CUDA_ERROR_INVALID_VALUE;
    to->hints = from->hints;
    to->priority = from->priority;
    return CUDA_SUCCESS;
}
