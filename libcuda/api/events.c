/* Events. */
#include "libcuda/sharing/events.h"
#include "libcuda/api/arguments.h"
#include "libcuda/green/life.h"
#include "libcuda/stream/enqueue.h"
#include "util/host_modes.h"

enum { EVENT_FLAGS = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS, NS_PER_MS = 1000000 };

CUresult api_cuEventCreate(CUevent *handle, unsigned flags)
{
    struct context *context;
    struct event *event;
    TRY(context_current(&context));
    if (!handle || flags & ~EVENT_FLAGS || (flags & CU_EVENT_INTERPROCESS && !(flags & CU_EVENT_DISABLE_TIMING)))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(event_create(context, flags, &event));
    CUresult result = flags & CU_EVENT_INTERPROCESS ? shared_event_take(&event->shared) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        event_destroy(event);
    return result ?: ANSWER(handle, (CUevent)event);
}

CUresult api_cuEventDestroy_v2(CUevent handle)
{
    struct event *event;
    TRY(event_from_handle(handle, &event));
    event_destroy(event);
    return CUDA_SUCCESS;
}

static CUresult record_now(struct event *event, struct stream *stream)
{
    if (event->context != stream->context)
        return fail(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
    if (event->captured)
        capture_forget_event(event);
    return event_record(event, stream);
}

CUresult api_cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned flags)
{
    struct stream *stream;
    struct event *event;
    TRY(stream_from_handle(stream_handle, &stream));
    TRY(event_from_handle(handle, &event));
    if (flags & ~CU_EVENT_RECORD_EXTERNAL)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture)
        return capture_record_event(stream, event, flags);
    if (flags)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "an external record needs a stream that captures");
    TRY(stream_check_capture(stream));
    return record_now(event, stream);
}

CUresult api_cuEventRecord(CUevent handle, CUstream stream)
{
    return api_cuEventRecordWithFlags(handle, stream, CU_EVENT_RECORD_DEFAULT);
}

static CUresult event_to_watch(CUevent handle, struct event **event)
{
    TRY(event_from_handle(handle, event));
    return (*event)->captured ? capture_refuse_event(*event) : check_unsafe_call((*event)->context);
}

CUresult api_cuEventQuery(CUevent handle)
{
    struct event *event;
    TRY(event_to_watch(handle, &event));
    CUresult state = event_state(event);
    return query_result(event->context, state != CUDA_ERROR_NOT_READY) ?: state;
}

CUresult api_cuEventSynchronize(CUevent handle)
{
    struct event *event;
    TRY(event_to_watch(handle, &event));
    return synchronized(context_waited(event->context, event_wait(event)));
}

static CUresult timed_event(CUevent handle, struct event **event)
{
    TRY(event_from_handle(handle, event));
    if ((*event)->captured)
        return capture_refuse_event(*event);
    if (!(*event)->recorded || (*event)->flags & CU_EVENT_DISABLE_TIMING)
        return fail(CUDA_ERROR_INVALID_HANDLE, "an event has no time unless it was made with timing, and recorded");
    return CUDA_SUCCESS;
}

CUresult api_cuEventElapsedTime_v2(float *ms, CUevent start_handle, CUevent end_handle)
{
    struct event *start, *end;
    if (!ms)
        return CUDA_ERROR_INVALID_HANDLE; /* as NVIDIA's driver answers */
    TRY(timed_event(start_handle, &start));
    TRY(timed_event(end_handle, &end));
    if (start->context->device != end->context->device)
        return fail(CUDA_ERROR_INVALID_HANDLE, "the two events were timed by different devices");
    TRY(query_result(end->context, point_reached(event_point(start)) && point_reached(event_point(end))));
    OBSERVE(host_saw, observed_point(event_point(end)));
    uint64_t start_ns, end_ns;
    TRY(event_time(start, &start_ns));
    TRY(event_time(end, &end_ns));
    int64_t ns = end_ns - start_ns;
    return ANSWER(ms, WITH_PLAIN_MODES(ns, (float)((double)ns / NS_PER_MS)));
}

static CUresult context_and_event(CUcontext context_handle, CUevent handle, struct context **context,
                                  struct event **event)
{
    if (!context_handle)
        return CUDA_ERROR_INVALID_CONTEXT;
    TRY(context_from_handle(context_handle, context));
    TRY(event_from_handle(handle, event));
    return (*context)->captures ? capture_check_synchronize(*context, green_of_handle(context_handle)) : CUDA_SUCCESS;
}

CUresult api_cuCtxRecordEvent(CUcontext context_handle, CUevent handle)
{
    struct context *context;
    struct event *event;
    struct stream *last;
    TRY(context_and_event(context_handle, handle, &context, &event));
    TRY(stream_create_internal(context, 0, &last));
    const struct green *green = green_of_handle(context_handle);
    CUresult result = (green ? stream_wait_for_green(last, green) : stream_wait_for_context(last, context))
                          ?: record_now(event, last);
    stream_destroy(last);
    return result;
}

CUresult api_cuCtxWaitEvent(CUcontext context_handle, CUevent handle)
{
    struct context *context;
    struct event *event;
    TRY(context_and_event(context_handle, handle, &context, &event));
    if (event->captured)
        return capture_refuse_event(event);
    struct green *green = green_of_handle(context_handle);
    return green ? green_wait_for_event(green, event) : context_wait_for_event(context, event);
}
