#include "libcuda/event/event.h"

#include "libcuda/base/handle_pool.h"
#include "libcuda/context/capture_hooks.h"
#include "libcuda/device/semaphore.h"
#include "libcuda/sharing/events.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/wait.h"

#include <stdlib.h>

enum { EVENT_MAGIC = 0x746e7665 };

static HANDLE_POOL(event_handles);

CUresult event_create(struct context *context, unsigned flags, struct event **created)
{
    struct event *event = handle_create(&event_handles, sizeof *event);
    if (!event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *event = (struct event){.magic = EVENT_MAGIC, .context = context, .flags = flags, .lock = LOCK_OF(RANK_EVENT)};
    lock_take(&context->lock);
    list_append(&context->events, &event->link);
    lock_give(&context->lock);
    *created = event;
    return CUDA_SUCCESS;
}

void event_destroy(struct event *event)
{
    if (event->captured)
        capture_hooks.event_destroyed(event);
    if (event->timestamp)
        semaphore_give(event->timestamp, event->point);
    if (event->shared)
        shared_event_give(event->shared);
    lock_take(&event->context->lock);
    list_remove(&event->link);
    lock_give(&event->context->lock);
    handle_end(&event_handles, event);
}

void events_end(struct context *context)
{
    LIST_FOR_EACH (event, &context->events, struct event, link)
        event_destroy(event);
}

CUresult event_from_handle(CUevent handle, struct event **event)
{
    *event = (struct event *)handle;
    if ((uintptr_t)handle < KMD_HOST_PAGE_BYTES || (*event)->magic != EVENT_MAGIC)
        return fail(CUDA_ERROR_INVALID_HANDLE, "%p is no event; it or its context may have been destroyed", handle);
    return (*event)->context->status;
}

/* A record that is pending on another stream could overwrite this one's time, so it keeps the old semaphore. */
static CUresult record_time(struct event *event, struct stream *stream, struct point *point)
{
    if (!event->timestamp || (event->point.timeline != stream->timeline && !point_reached(event->point))) {
        struct semaphore *old = event->timestamp;
        TRY(semaphore_take(&event->timestamp));
        if (old)
            semaphore_give(old, event->point);
    }
    struct semaphore *semaphore = event->timestamp;
    const struct work work = {WORK_TIMESTAMP, .time = {(uint64_t)&semaphore->timestamp, semaphore->last_serial + 1}};
    TRY(stream_enqueue(stream, &work, point));
    semaphore->last_serial = work.time.serial;
    return CUDA_SUCCESS;
}

CUresult event_time(const struct event *event, uint64_t *nanoseconds)
{
    const struct semaphore *semaphore = event->timestamp;
    for (struct patience patience = {0}; semaphore->timestamp.serial != semaphore->last_serial;)
        TRY(wait_a_little(event->context, &patience));
    *nanoseconds = semaphore->timestamp.nanoseconds;
    return CUDA_SUCCESS;
}

/* An event without timing costs the GPU nothing: the stream's last work writes its point anyway. */
CUresult event_record(struct event *event, struct stream *stream)
{
    struct point point = {0};
    lock_take(&event->lock);
    CUresult result = event->shared                            ? shared_event_record(event->shared, stream)
                      : event->flags & CU_EVENT_DISABLE_TIMING ? stream_mark(stream, &point)
                                                               : record_time(event, stream, &point);
    if (result == CUDA_SUCCESS) {
        event->recorded = true;
        event->point = point;
    }
    lock_give(&event->lock);
    return result;
}

struct point event_point(struct event *event)
{
    if (event->shared)
        return shared_event_point(event->shared);
    lock_take(&event->lock);
    struct point point = event->point;
    lock_give(&event->lock);
    return point;
}

CUresult stream_wait_for_event(struct stream *stream, struct event *event)
{
    struct shared_event *shared = event->shared;
    struct point point = shared ? (struct point){0} : event_point(event);
    if (!stream->follows_events)
        stream->follows_events = true;
    TRY(shared ? shared_event_await(shared, stream) : stream_wait_across(stream, event->context, point));
    /* In the legacy stream it parts the blocking streams' work, even if there is nothing left to wait for. */
    return stream == stream->context->legacy && (shared || point.timeline) ? stream_mark(stream, &point) : CUDA_SUCCESS;
}

/* A context keeps the point for its later streams, so it gets one of its own timelines, which never go. */
static CUresult context_wait_for_shared(struct context *context, struct shared_event *shared)
{
    struct stream *relay;
    struct point point;
    TRY(stream_create_internal(context, 0, &relay));
    CUresult result = shared_event_await(shared, relay) ?: stream_mark(relay, &point);
    stream_destroy(relay);
    return result ?: context_wait_for(context, point);
}

CUresult context_wait_for_event(struct context *context, struct event *event)
{
    if (event->shared)
        return context_wait_for_shared(context, event->shared);
    struct point point = event_point(event);
    TRY(foreign_wait_add(context, event->context, point));
    return context_wait_for(context, point);
}

static CUresult state_of(struct point point, bool is_shared)
{
    if (point_reached(point)) {
        OBSERVE(host_saw, observed_point(point));
        return CUDA_SUCCESS;
    }
    return (is_shared ? shared_record_check(point) : CUDA_SUCCESS) ?: CUDA_ERROR_NOT_READY;
}

CUresult event_state(struct event *event)
{
    struct shared_event *shared = event->shared;
    if (!shared)
        return state_of(event_point(event), false);
    TRY(shared_event_hold(shared));
    CUresult state = state_of(shared_event_point(shared), true);
    shared_event_release(shared, NULL);
    return state;
}

static CUresult wait_for_shared(struct context *context, struct point point, bool sleeps)
{
    CUresult state;
    for (struct patience patience = {.sleeps = sleeps}; (state = state_of(point, true)) == CUDA_ERROR_NOT_READY;)
        TRY(wait_a_little(context, &patience));
    return context_check(context) ?: state;
}

CUresult event_wait(struct event *event)
{
    struct shared_event *shared = event->shared;
    bool sleeps = event->flags & CU_EVENT_BLOCKING_SYNC;
    if (!shared)
        return wait_until(event->context, event_point(event), sleeps);
    TRY(shared_event_hold(shared));
    CUresult result = wait_for_shared(event->context, shared_event_point(shared), sleeps);
    shared_event_release(shared, NULL);
    return result;
}
