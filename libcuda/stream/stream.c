#include "libcuda/stream/stream.h"

#include "libcuda/context/capture_hooks.h"
#include "libcuda/device/semaphore.h"
#include "libcuda/stream/busy_streams.h"
#include "libcuda/stream/default_stream.h"
#include "libcuda/stream/enqueue.h"
#include "loader/variables.h"

#include <stdlib.h>

enum { STREAM_MAGIC = 0x6d727473, DETACHED_MAGIC = 0x68637464, TRIES_BEFORE_GROWING = 8 };

_Thread_local bool submits_late;

static _Atomic uint64_t last_id;

/* Streams whose contexts have ended. */
static struct lock orphans_lock = LOCK_OF(RANK_ORPHAN_STREAMS);
static struct stream *orphans;

static CUresult allocate_stream(struct stream **allocated)
{
    lock_take(&orphans_lock);
    *allocated = orphans;
    if (orphans)
        orphans = orphans->next;
    lock_give(&orphans_lock);
    if (*allocated)
        return CUDA_SUCCESS;

    struct semaphore *semaphore;
    TRY(semaphore_take(&semaphore));
    struct stream *stream = aligned_alloc(_Alignof(struct stream), sizeof *stream);
    if (!stream) {
        semaphore_give(semaphore, (struct point){0});
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *stream = (struct stream){
        .timeline = &semaphore->timeline, .submitted = semaphore->timeline, .lock = LOCK_OF(RANK_STREAM)};
    *allocated = stream;
    return CUDA_SUCCESS;
}

/* A destroyed stream that still has work goes to the back, so that it keeps no other from being used again. */
static CUresult find_unused(struct context *context, struct stream **found)
{
    struct list *destroyed = &context->destroyed_streams;
    for (unsigned tries = 0; tries < TRIES_BEFORE_GROWING && !list_is_empty(destroyed); tries++) {
        *found = CONTAINER_OF(destroyed->next, struct stream, destroyed_link);
        list_remove(&(*found)->destroyed_link);
        if (point_reached(stream_point(*found)))
            return CUDA_SUCCESS;
        list_append(destroyed, &(*found)->destroyed_link);
    }
    TRY(allocate_stream(found));
    (*found)->context = context;
    (*found)->next = context->streams;
    context->streams = *found;
    return CUDA_SUCCESS;
}

/* The context's lock is held. */
static void set_aside(struct stream *stream)
{
    if (stream->magic)
        list_append(&stream->context->destroyed_streams, &stream->destroyed_link);
    stream->magic = 0;
}

static CUresult wait_for_all(struct stream *stream, const point_list *points)
{
    ARRAY_FOR_EACH (point, points)
        TRY(stream_wait_for(stream, *point));
    return CUDA_SUCCESS;
}

static CUresult create(struct context *context, struct green *green, unsigned flags, int priority, bool is_internal,
                       struct stream **created)
{
    struct stream *stream;
    lock_take(&context->lock);
    CUresult result = find_unused(context, &stream);
    if (result == CUDA_SUCCESS) {
        stream->magic = STREAM_MAGIC;
        stream->id = ++last_id;
        stream->flags = flags;
        stream->green = green;
        stream->partition = partition_of(green);
        stream->is_internal = is_internal;
        stream->runs_children = stream->shares_channel = false;
        stream->follows_events = false;
        stream->priority = clamp_priority(priority);
        stream->hints = (struct stream_hints){.synchronization_policy = NO_POLICY, .sync_domain_map = {0, 1}};
        stream->legacy_seen = 0;
        *created = stream;
        if (!is_internal)
            result = wait_for_all(stream, &context->awaited)
                         ?: (green ? wait_for_all(stream, &green->awaited) : CUDA_SUCCESS);
        if (result != CUDA_SUCCESS)
            set_aside(stream);
    }
    lock_give(&context->lock);
    return result;
}

CUresult stream_create(struct context *context, unsigned flags, int priority, struct stream **stream)
{
    return create(context, NULL, flags, priority, false, stream);
}

CUresult stream_create_internal(struct context *context, int priority, struct stream **stream)
{
    return create(context, NULL, CU_STREAM_NON_BLOCKING, priority, true, stream);
}

CUresult stream_create_green(struct green *green, int priority, struct stream **stream)
{
    return create(green->context, green, CU_STREAM_NON_BLOCKING, priority, false, stream);
}

void streams_detach(const struct green *green)
{
    for (struct stream *stream = green->context->streams; stream; stream = stream->next) {
        if (stream->green == green && stream->capture)
            capture_hooks.stream_destroyed(stream);
        lock_take(&green->context->lock);
        if (stream->green == green) {
            stream->green = NULL;
            stream->magic = stream->magic ? DETACHED_MAGIC : 0;
        }
        lock_give(&green->context->lock);
    }
}

void stream_destroy(struct stream *stream)
{
    if (stream->capture)
        capture_hooks.stream_destroyed(stream);
    lock_take(&stream->context->lock);
    set_aside(stream);
    lock_give(&stream->context->lock);
}

void streams_end(struct context *context)
{
    for (struct stream *stream = context->streams; stream; stream = stream->next)
        stream_destroy(stream);
    list_init(&context->destroyed_streams);
    busy_streams_clear(context);
    lock_take(&orphans_lock);
    for (struct stream *stream = context->streams, *next; stream; stream = next) {
        next = stream->next;
        *stream->timeline = stream->submitted; /* frees other contexts that wait for work that a fault has cut off */
        for (enum kmd_engine engine = 0; engine < KMD_ENGINE_COUNT; engine++)
            stream->queues[engine] = NULL;
        stream->last_queue = NULL;
        lane_close(&stream->lane);
        stream->next = orphans;
        orphans = stream;
    }
    lock_give(&orphans_lock);
    context->streams = context->legacy = NULL;
    ARRAY_FREE(&context->awaited);
}

static bool has_magic(CUstream handle, uint32_t magic)
{
    return (uintptr_t)handle >= KMD_HOST_PAGE_BYTES && (uintptr_t)handle % _Alignof(struct stream) == 0 &&
           ((struct stream *)handle)->magic == magic;
}

bool stream_is_detached(CUstream handle)
{
    return has_magic(handle, DETACHED_MAGIC);
}

static CUresult refuse_handle(CUstream handle)
{
    if (stream_is_detached(handle))
        return fail(driver_offers(CUDA_13_1) ? CUDA_ERROR_STREAM_DETACHED : CUDA_ERROR_CONTEXT_IS_DESTROYED,
                    "the green context of the stream %p has been destroyed", handle);
    return fail(CUDA_ERROR_INVALID_HANDLE, "%p is no stream; it or its context may have been destroyed", handle);
}

static CUresult green_default_stream(bool is_per_thread, struct stream **stream)
{
    if (is_per_thread)
        return fail(CUDA_ERROR_INVALID_HANDLE, "a green context has no stream for each thread; create one in it");
    TRY(green_status(current_green));
    *stream = current_green->default_stream;
    return CUDA_SUCCESS;
}

CUresult stream_from_handle(CUstream handle, struct stream **stream)
{
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        *stream = (struct stream *)handle;
        return LIKELY(has_magic(handle, STREAM_MAGIC)) ? (*stream)->context->status : refuse_handle(handle);
    }
    struct context *context;
    TRY(context_current(&context));
    bool is_per_thread = handle == CU_STREAM_PER_THREAD || (!handle && per_thread_default_stream);
    if (UNLIKELY(current_green))
        return green_default_stream(is_per_thread, stream);
    if (is_per_thread)
        return thread_default_stream(context, stream);
    *stream = context->legacy;
    return CUDA_SUCCESS;
}
