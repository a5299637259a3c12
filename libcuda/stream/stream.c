#include "libcuda/stream/stream.h"

#include "libcuda/api.h"
#include "libcuda/device/semaphore.h"
#include "libcuda/graph/capture.h"
#include "libcuda/launch/chain.h"
#include "libcuda/launch/stacks.h"
#include "libcuda/stream/busy_streams.h"
#include "libcuda/stream/default_stream.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/host_queue.h"
#include "libcuda/stream/queue.h"
#include "libcuda/stream/wait.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/transfer.h"
#include "util/log.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { STREAM_MAGIC = 0x6d727473, TRIES_BEFORE_GROWING = 8, GATE_PATIENCE_SECONDS = 2 };

static _Atomic uint64_t last_id;

/* Streams whose contexts have ended. */
static pthread_mutex_t orphans_lock = PTHREAD_MUTEX_INITIALIZER;
static struct stream *orphans;

/* ---- The life of a stream ---- */

static CUresult allocate_stream(struct stream **allocated)
{
    pthread_mutex_lock(&orphans_lock);
    *allocated = orphans;
    if (orphans)
        orphans = orphans->next;
    pthread_mutex_unlock(&orphans_lock);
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
        .timeline = &semaphore->timeline, .submitted = semaphore->timeline, .lock = PTHREAD_MUTEX_INITIALIZER};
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

static CUresult create(struct context *context, unsigned flags, int priority, bool is_internal, struct stream **created)
{
    struct stream *stream;
    pthread_mutex_lock(&context->lock);
    CUresult result = find_unused(context, &stream);
    if (result == CUDA_SUCCESS) {
        stream->magic = STREAM_MAGIC;
        stream->id = ++last_id;
        stream->flags = flags;
        stream->is_internal = is_internal;
        stream->priority = clamp_priority(priority);
        stream->hints = (struct stream_hints){.synchronization_policy = NO_POLICY, .sync_domain_map = {0, 1}};
        stream->legacy_seen = 0;
        *created = stream;
        for (size_t i = 0; result == CUDA_SUCCESS && !is_internal && i < context->awaited.count; i++)
            result = stream_wait_for(stream, context->awaited.items[i]);
        if (result != CUDA_SUCCESS)
            set_aside(stream);
    }
    pthread_mutex_unlock(&context->lock);
    return result;
}

CUresult stream_create(struct context *context, unsigned flags, int priority, struct stream **stream)
{
    return create(context, flags, priority, false, stream);
}

CUresult stream_create_internal(struct context *context, int priority, struct stream **stream)
{
    return create(context, CU_STREAM_NON_BLOCKING, priority, true, stream);
}

void stream_destroy(struct stream *stream)
{
    if (stream->capture)
        capture_stream_destroyed(stream);
    pthread_mutex_lock(&stream->context->lock);
    set_aside(stream);
    pthread_mutex_unlock(&stream->context->lock);
}

void streams_end(struct context *context)
{
    for (struct stream *stream = context->streams; stream; stream = stream->next)
        stream_destroy(stream);
    list_init(&context->destroyed_streams);
    busy_streams_clear(context);
    pthread_mutex_lock(&orphans_lock);
    for (struct stream *stream = context->streams, *next; stream; stream = next) {
        next = stream->next;
        *stream->timeline = stream->submitted; /* frees other contexts that wait for work that a fault has cut off */
        for (enum kmd_engine engine = 0; engine < KMD_ENGINE_COUNT; engine++)
            stream->queues[engine] = NULL;
        stream->last_queue = NULL;
        stream->next = orphans;
        orphans = stream;
    }
    pthread_mutex_unlock(&orphans_lock);
    context->streams = context->legacy = NULL;
    ARRAY_FREE(&context->awaited);
}

CUresult stream_from_handle(CUstream handle, struct stream **stream)
{
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        *stream = (struct stream *)handle;
        bool may_be_one = (uintptr_t)handle >= KMD_HOST_PAGE_BYTES && (uintptr_t)handle % _Alignof(struct stream) == 0;
        if (UNLIKELY(!may_be_one || (*stream)->magic != STREAM_MAGIC))
            return fail(CUDA_ERROR_INVALID_HANDLE, "%p is no stream; it or its context may have been destroyed",
                        handle);
        return (*stream)->context->status;
    }
    struct context *context;
    TRY(context_current(&context));
    if (handle == CU_STREAM_PER_THREAD || (!handle && per_thread_default_stream))
        return thread_default_stream(context, stream);
    *stream = context->legacy;
    return CUDA_SUCCESS;
}

/* ---- Work ---- */

static enum work_order order_behind_last(const struct stream *stream, const struct queue *queue, enum work_kind kind)
{
    if (point_reached(stream_point(stream)))
        return ORDER_FREE;
    if (stream->last_queue != queue || stream->last_kind == WORK_CHAIN)
        return ORDER_ACQUIRE;
    if (stream->last_kind != WORK_KERNEL)
        return ORDER_FREE;
    return kind == WORK_KERNEL || kind == WORK_TIMESTAMP ? ORDER_DEPEND : ORDER_ACQUIRE;
}

/* Gives the work the next point of the timeline. The stream's lock is held. */
static CUresult append(struct stream *stream, const struct work *work)
{
    struct point done = {stream->timeline, stream->submitted + 1};
    struct queue *queue = NULL;
    if (UNLIKELY(!stream->is_listed))
        busy_streams_add(stream);
    if (work->kind != WORK_HOST && work->kind != WORK_TASK) {
        enum kmd_engine engine = work_engine(work);
        if (UNLIKELY(!stream->queues[engine]))
            TRY(queue_claim(stream, engine));
        queue = stream->queues[engine];
        if (UNLIKELY(queue && !kmd_channel_has_room(queue->channel)))
            TRY(queue_await_room(stream, engine, &queue));
    }
    enum work_order order = order_behind_last(stream, queue, work->kind);
    if (LIKELY(queue))
        queue_submit(stream->context, queue, work, order, done);
    else
        TRY(host_queue_add(stream, work, done.value));
    stream->last_queue = queue;
    stream->last_kind = order == ORDER_DEPEND ? WORK_KERNEL : work->kind;
    atomic_store_explicit(&stream->submitted, done.value, memory_order_release);
    return CUDA_SUCCESS;
}

static struct work work_to_wait_for(struct point point)
{
    return (struct work){WORK_WAIT_VALUE, .value = {(uint64_t)point.timeline, point.value, sizeof point.value,
                                                    CU_STREAM_WAIT_VALUE_GEQ, .on_host = true}};
}

/* Puts the stream behind what `other` holds now, unless `seen` says that it is there already. */
static CUresult fall_in_behind(struct stream *stream, const struct stream *other, uint64_t *seen)
{
    struct point point = stream_point(other);
    if (point.value != *seen && !point_reached(point)) {
        struct work wait = work_to_wait_for(point);
        TRY(append(stream, &wait));
    }
    *seen = point.value;
    return CUDA_SUCCESS;
}

/* The legacy stream and the blocking streams take turns. The stream's lock is held. */
static CUresult keep_legacy_order(struct stream *stream)
{
    struct context *context = stream->context;
    if (!stream_is_blocking(stream))
        return CUDA_SUCCESS;
    if (stream != context->legacy)
        return fall_in_behind(stream, context->legacy, &stream->legacy_seen);
    if (!context->blocking_work)
        return CUDA_SUCCESS;
    context->blocking_work = false;
    FOR_EACH_BUSY_STREAM(other, context)
    {
        CUresult result =
            other != stream && stream_is_blocking(other) ? fall_in_behind(stream, other, &other->joined) : CUDA_SUCCESS;
        if (result != CUDA_SUCCESS) {
            context->blocking_work = true;
            return result;
        }
    }
    return CUDA_SUCCESS;
}

/* NULL work only marks the point. */
CUresult stream_enqueue(struct stream *stream, const struct work *work, struct point *done)
{
    struct context *context = stream->context;
    pthread_mutex_lock(&stream->lock);
    CUresult result = keep_legacy_order(stream);
    if (result == CUDA_SUCCESS && work)
        result = append(stream, work);
    if (done)
        *done = stream_point(stream);
    pthread_mutex_unlock(&stream->lock);
    if (stream_is_blocking(stream) && stream != context->legacy && !context->blocking_work)
        context->blocking_work = true;
    return result;
}

CUresult stream_enqueue_task(struct stream *stream, struct task *task)
{
    CUresult result = stream_enqueue(stream, &(struct work){WORK_TASK, .task = task}, NULL);
    if (result != CUDA_SUCCESS)
        task->end(task);
    return result;
}

CUresult stream_mark(struct stream *stream, struct point *point)
{
    return stream_enqueue(stream, NULL, point);
}

CUresult stream_wait_for(struct stream *stream, struct point point)
{
    if (point.timeline == stream->timeline || point_reached(point))
        return CUDA_SUCCESS;
    struct work wait = work_to_wait_for(point);
    return stream_enqueue(stream, &wait, NULL);
}

CUresult stream_wait_for_context(struct stream *stream, struct context *context)
{
    FOR_EACH_BUSY_STREAM(other, context)
    TRY(stream_wait_across(stream, context, stream_point(other)));
    return CUDA_SUCCESS;
}

CUresult context_wait_for(struct context *context, struct point point)
{
    pthread_mutex_lock(&context->lock);
    for (size_t i = context->awaited.count; i-- > 0;)
        if (point_reached(context->awaited.items[i]))
            ARRAY_SWAP_REMOVE(&context->awaited, i);
    CUresult result = ARRAY_PUSH(&context->awaited, point) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    for (struct stream *stream = context->streams; result == CUDA_SUCCESS && stream; stream = stream->next)
        if (stream->magic && !stream->is_internal)
            result = stream_wait_for(stream, point);
    pthread_mutex_unlock(&context->lock);
    return result;
}

static CUresult wait_for_value(struct stream *stream, const struct work *work)
{
    struct point passed;
    TRY(stream_enqueue(stream, work, &passed));
    if (work->value.on_host)
        stream->last_gate = passed.value;
    return CUDA_SUCCESS;
}

CUresult stream_run(struct stream *stream, const struct work *work)
{
    switch (work->kind) {
    case WORK_KERNEL:
        return UNLIKELY(work->kernel.function->uses_stack) ? launch_with_stack(stream, work)
                                                           : stream_enqueue(stream, work, NULL);
    case WORK_COPY: return transfer_copy(stream, &work->copy);
    case WORK_FILL: return transfer_fill(stream, &work->fill);
    case WORK_CHAIN: return chain_launch(work->chain, stream);
    case WORK_WAIT_VALUE: return wait_for_value(stream, work);
    case WORK_WRITE_VALUE:
        return work->value.reduces ? builtin_reduce(stream, &work->value) : stream_enqueue(stream, work, NULL);
    default: return stream_enqueue(stream, work, NULL);
    }
}

CUresult stream_check_capture(struct stream *stream)
{
    if (stream->capture)
        return capture_refuse_stream(stream);
    return stream == stream->context->legacy && stream->context->captures ? capture_check_legacy(stream->context)
                                                                          : CUDA_SUCCESS;
}

CUresult stream_submit(struct stream *stream, const struct work *work)
{
    if (UNLIKELY(stream->context->captures)) {
        if (stream->capture)
            return capture_work(stream, work);
        TRY(stream_check_capture(stream));
    }
    return stream_run(stream, work);
}

/* ---- Waiting on the host ---- */

bool stream_has_ended(const struct stream *stream)
{
    if (stream == stream->context->legacy)
        FOR_EACH_BUSY_STREAM(other, stream->context)
    if (stream_is_blocking(other) && !point_reached(stream_point(other)))
        return false;
    return point_reached(stream_point(stream));
}

bool stream_is_idle(struct stream *stream)
{
    return stream_has_ended(stream) &&
           (!stream_is_blocking(stream) || point_reached(stream_point(stream->context->legacy)));
}

static CUresult wait_for_streams(struct context *context, bool only_blocking)
{
    const struct stream *own = calling_stream;
    if (UNLIKELY(own) && own->context == context && (!only_blocking || stream_is_blocking(own)))
        return refuse_own_wait();
    FOR_EACH_BUSY_STREAM(stream, context)
    {
        struct point point = stream_point(stream);
        if (!point_reached(point) && (!only_blocking || stream_is_blocking(stream)))
            TRY(wait_until(context, point, false));
    }
    return context_check(context);
}

CUresult stream_synchronize(struct stream *stream)
{
    struct context *context = stream->context;
    if (stream == context->legacy)
        return context_waited(context, wait_for_streams(context, true));
    return point_wait(context, stream_point(stream));
}

static bool stands_at_gate(struct context *context)
{
    FOR_EACH_BUSY_STREAM(stream, context)
    if (*stream->timeline + 1 == stream->last_gate)
        return true;
    return false;
}

CUresult stream_synchronize_unless_gated(struct stream *stream)
{
    struct point point = stream_point(stream);
    uint64_t last_free_ns = now_ns();
    for (struct patience patience = {0}; !point_reached(point) && !calling_stream;) {
        if (wait_a_little(stream->context, &patience) != CUDA_SUCCESS)
            break;
        if (!stands_at_gate(stream->context)) {
            last_free_ns = now_ns();
        } else if (now_ns() - last_free_ns > GATE_PATIENCE_SECONDS * (uint64_t)NS_PER_SECOND) {
            log_note("a copy within host memory stays pending, since a stream has waited for a value for %d s",
                     GATE_PATIENCE_SECONDS);
            return CUDA_SUCCESS;
        }
    }
    return stream_synchronize(stream);
}

CUresult context_synchronize(struct context *context)
{
    return context_waited(context, wait_for_streams(context, false));
}

CUresult context_configure_soon(struct context *context, void (*commands)(struct kmd_channel *channel),
                                struct point *done)
{
    struct stream *stream;
    TRY(stream_create_internal(context, 0, &stream));
    CUresult result = stream_enqueue(stream, &(struct work){WORK_COMMANDS, .commands = commands}, done);
    stream_destroy(stream);
    return result;
}

CUresult context_configure(struct context *context, void (*commands)(struct kmd_channel *channel))
{
    struct point done;
    TRY(context_configure_soon(context, commands, &done));
    return point_wait(context, done);
}
