#include "libcuda/stream/enqueue.h"

#include "libcuda/stream/busy_streams.h"
#include "libcuda/stream/encode.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/host_queue.h"
#include "libcuda/stream/linked_wait.h"
#include "libcuda/stream/pause.h"
#include "libcuda/stream/span.h"
#include "libcuda/stream/synchronize.h"

#include <stdatomic.h>

static void tell_of_work(const struct stream *stream, const struct work *work, struct point done)
{
    if (work->kind == WORK_HOST)
        observer->stream_gated(OBSERVED_STREAM(stream));
    if (work->kind != WORK_KERNEL)
        return;
    const struct kmd_grid *grid = &work->kernel.grid;
    const struct target *target = stream->context->device->gpu->target;
    unsigned start = target_has(target, TARGET_RESERVES_SHARED_FIRST) ? target->limits.reserved_shared_bytes : 0;
    observer->launching(OBSERVED_STREAM_AT(stream, done),
                        (struct range){start, grid->kernel->static_shared_bytes + grid->dynamic_shared_bytes});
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
    if (UNLIKELY(observer))
        tell_of_work(stream, work, done);
    if (UNLIKELY(work->kind == WORK_WAIT_VALUE && pauses_may_come))
        pause_note_wait(done, &work->value);
    enum work_order order = order_behind_last(stream, queue, work->kind);
    if (UNLIKELY(recording))
        TRY(submit_recorded(stream, queue, work, order, done));
    else if (work->kind == WORK_WAIT_VALUE && queue && linked_wait_submit(stream, queue, &work->value, done))
        order = ORDER_DEPEND;
    else if (LIKELY(queue))
        queue_submit(stream->context, queue, work, order, done);
    else
        TRY(host_queue_add(stream, work, done.value, NULL));
    stream->last_queue = queue;
    stream->last_kind = order == ORDER_DEPEND || work->kind == WORK_NETWORK ? WORK_KERNEL : work->kind;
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
    FOR_EACH_BUSY_STREAM (other, context) {
        CUresult result =
            other != stream && stream_is_blocking(other) ? fall_in_behind(stream, other, &other->joined) : CUDA_SUCCESS;
        if (result != CUDA_SUCCESS) {
            context->blocking_work = true;
            return result;
        }
    }
    return CUDA_SUCCESS;
}

/* New work is added between these two. */
static inline void enter(struct stream *stream)
{
    lock_take(&stream->lock);
    if (UNLIKELY(pauses_may_come))
        pause_hold_back(stream);
}

static inline void leave(struct stream *stream)
{
    struct context *context = stream->context;
    OBSERVE(advanced, OBSERVED_STREAM(stream));
    lock_give(&stream->lock);
    if (stream_is_blocking(stream) && stream != context->legacy && !context->blocking_work)
        context->blocking_work = true;
}

/* NULL work only marks the point. */
CUresult stream_enqueue(struct stream *stream, const struct work *work, struct point *done)
{
    enter(stream);
    CUresult result = keep_legacy_order(stream);
    if (result == CUDA_SUCCESS && work)
        result = append(stream, work);
    if (done)
        *done = stream_point(stream);
    leave(stream);
    return result;
}

CUresult stream_enqueue_until(struct stream *stream, const struct work *work, struct point until, struct point *done)
{
    const struct work wait = work_to_wait_for(until);
    enter(stream);
    CUresult result = keep_legacy_order(stream) ?: append(stream, work);
    if (result == CUDA_SUCCESS) {
        *done = stream_point(stream);
        result = append(stream, &wait);
    }
    leave(stream);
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
    OBSERVE(stream_waits, OBSERVED_STREAM(stream), observed_point(point));
    if (point.timeline == stream->timeline || point_reached(point))
        return CUDA_SUCCESS;
    struct work wait = work_to_wait_for(point);
    return stream_enqueue(stream, &wait, NULL);
}

CUresult stream_wait_for_context(struct stream *stream, struct context *context)
{
    FOR_EACH_BUSY_STREAM (other, context)
        TRY(stream_wait_across(stream, context, stream_point(other)));
    return CUDA_SUCCESS;
}

/* With `green`, only its streams. */
static CUresult all_wait_for(struct context *context, struct green *green, struct point point)
{
    point_list *awaited = green ? &green->awaited : &context->awaited;
    lock_take(&context->lock);
    for (size_t i = awaited->count; i-- > 0;)
        if (point_reached(awaited->items[i]))
            ARRAY_SWAP_REMOVE(awaited, i);
    CUresult result = ARRAY_PUSH(awaited, point) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    for (struct stream *stream = context->streams; result == CUDA_SUCCESS && stream; stream = stream->next)
        if (stream->magic && !stream->is_internal && (!green || stream->green == green))
            result = stream_wait_for(stream, point);
    lock_give(&context->lock);
    return result;
}

CUresult context_wait_for(struct context *context, struct point point)
{
    return all_wait_for(context, NULL, point);
}

CUresult green_wait_for(struct green *green, struct point point)
{
    return all_wait_for(green->context, green, point);
}

CUresult stream_enqueue_bytes(struct stream *stream, uint64_t address, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += KMD_MAX_STORE_BYTES) {
        const struct work work = {WORK_STORE,
                                  .store = {address + done, data + done, MIN(bytes - done, KMD_MAX_STORE_BYTES)}};
        TRY(stream_enqueue(stream, &work, NULL));
    }
    return CUDA_SUCCESS;
}

CUresult context_configure_soon(struct context *context, void (*commands)(struct kmd_channel *channel),
                                struct point *done)
{
    struct stream *stream;
    TRY(queues_open_engine(context, KMD_COMPUTE));
    TRY(stream_create_internal(context, 0, &stream));
    stream->shares_channel = true; /* or it would take the one that the program's stream is about to need */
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
