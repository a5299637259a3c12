#include "libcuda/stream/queue.h"

#include "kmd-interface/junction.h"
#include "libcuda/base/clock.h"
#include "libcuda/device/semaphore.h"
#include "libcuda/stream/encode.h"
#include "libcuda/stream/wait.h"
#include "util/log.h"

#include <stdlib.h>

enum {
    BORNE_SHORTAGES = 6, /* a channel takes 2 ms to make, which a few kernels on the spare do not repay */
    STANDSTILL_NS = 200 * 1000000,
    MAX_PENDING_WORK = 1 << 17, /* of a stream that stands still, so that an endless loop of launches is held too */
};

CUresult queues_create(struct context *context)
{
    context->queues = malloc(sizeof *context->queues);
    if (!context->queues)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *context->queues = (struct queues){
        .lock = LOCK_OF(RANK_QUEUES), .spare_lock = LOCK_OF(RANK_SPARE_QUEUE), .stacks_lock = RWLOCK_OF(RANK_STACKS)};
    return CUDA_SUCCESS;
}

static void destroy_engine(struct engine_queues *engine)
{
    while (engine->count)
        kmd_channel_destroy(engine->queues[--engine->count].channel);
    for (struct queue *queue = engine->queues; queue < engine->queues + MAX_QUEUES && queue->signals; queue++) {
        semaphore_give(queue->signals, (struct point){0});
        queue->signals = NULL;
    }
    if (engine->group.handle)
        kmd_group_destroy(&engine->group);
}

void queues_destroy(struct context *context)
{
    struct queues *queues = context->queues;
    if (!queues)
        return;
    for (enum kmd_engine engine = 0; engine < KMD_ENGINE_COUNT; engine++)
        destroy_engine(&queues->engines[engine]);
    kmd_notifier_destroy(&queues->notifier);
    free(queues);
    context->queues = NULL;
}

/* The first compute channel sets the engine up for all, so that must be through before a second one starts. */
static CUresult prepare_compute(struct context *context, struct queue *queue, bool is_first)
{
    const struct point done = {&queue->signals->timeline, ++queue->signal_count};
    if (context->device->gpu->links_grids)
        kmd_push_junctions(queue->channel, fence_of(done));
    else if (!is_first)
        return CUDA_SUCCESS;
    kmd_push_done(queue->channel, fence_of(done));
    kmd_channel_submit(queue->channel, fence_of(done));
    return is_first ? wait_until(context, done, false) : CUDA_SUCCESS;
}

static enum kmd_status create_channel(struct context *context, enum kmd_engine kind, struct kmd_channel **channel)
{
    struct queues *queues = context->queues;
    struct kmd_group *group = &queues->engines[kind].group;
    enum kmd_status status = KMD_OK;
    if (!queues->has_notifier) {
        status = kmd_notifier_create(context->device->gpu, &queues->notifier);
        queues->has_notifier = status == KMD_OK;
    }
    if (status == KMD_OK && !group->handle)
        status = kmd_group_create(&context->device->space, kind, &queues->notifier, group);
    return status == KMD_OK ? kmd_channel_create(group, channel) : status;
}

static CUresult create_queue(struct context *context, enum kmd_engine kind, struct queue **created)
{
    struct engine_queues *engine = &context->queues->engines[kind];
    struct queue *queue = &engine->queues[engine->count];
    if (kind == KMD_COMPUTE && !queue->signals) {
        TRY(semaphore_take(&queue->signals));
        queue->signal_count = queue->signals->timeline;
    }
    enum kmd_status status = create_channel(context, kind, &queue->channel);
    if (status == KMD_OUT_OF_MEMORY && heap_trim(&context->device->heap))
        status = create_channel(context, kind, &queue->channel);
    if (status != KMD_OK)
        return fail(result_of_kmd(status), "cannot open a channel to %s", context->device->gpu->name);
    CUresult result = kind == KMD_COMPUTE ? prepare_compute(context, queue, !engine->count) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS) {
        kmd_channel_destroy(queue->channel);
        destroy_engine(engine);
        return result;
    }
    engine->count++;
    *created = queue;
    return CUDA_SUCCESS;
}

static bool take_if_idle(struct queue *queue, enum kmd_engine engine)
{
    struct stream *holder = queue->holder;
    if (!holder || !lock_try(&holder->lock))
        return false;
    bool idle = point_reached(queue->last);
    if (idle) {
        holder->queues[engine] = NULL;
        if (holder->last_queue == queue)
            holder->last_queue = NULL;
    }
    lock_give(&holder->lock);
    return idle;
}

static bool is_idle(const struct queue *queue)
{
    return !queue->holder || point_reached(stream_point(queue->holder));
}

/* Whether nothing but `stream`, which may be NULL, can have a kernel running. */
static bool compute_is_left_to(struct queues *queues, const struct stream *stream)
{
    const struct engine_queues *engine = &queues->engines[KMD_COMPUTE];
    for (const struct queue *queue = engine->queues; queue < engine->queues + engine->count; queue++)
        if (queue->holder != stream && !is_idle(queue))
            return false;
    if (!engine->spare)
        return true;
    if (!lock_try(&queues->spare_lock))
        return false;
    bool idle = point_reached(engine->spare->last);
    lock_give(&queues->spare_lock);
    return idle;
}

static unsigned streams_expected(const struct queues *queues)
{
    return MAX(MIN(queues->stream_count, MAX_QUEUES_AHEAD), 1);
}

/* The module adds a compute channel only once the running kernels have ended, and one of them may be waiting for the
 * very work that needs it. So those channels are made ahead, at moments when nothing runs. */
static CUresult grow_compute(struct context *context)
{
    struct queues *queues = context->queues;
    struct engine_queues *engine = &queues->engines[KMD_COMPUTE];
    if (!compute_is_left_to(queues, NULL))
        return CUDA_SUCCESS;
    queues->wants_more = false;
    if (!engine->spare)
        TRY(create_queue(context, KMD_COMPUTE, &engine->spare));
    unsigned expected = streams_expected(queues) + 1;
    /* After a shortage they double, but grow by only one beyond what the program's streams could hold. */
    unsigned needed = queues->starved ? MIN(2 * engine->count, MAX(engine->count, queues->stream_count) + 1) : 0;
    unsigned wanted = MIN(MAX(expected, needed), MAX_QUEUES);
    queues->starved = false;
    queues->shortages = 0;
    for (struct queue *added; engine->count < wanted;)
        TRY(create_queue(context, KMD_COMPUTE, &added));
    return CUDA_SUCCESS;
}

CUresult queues_open_engine(struct context *context, enum kmd_engine kind)
{
    struct queues *queues = context->queues;
    const struct engine_queues *engine = &queues->engines[kind];
    unsigned wanted = kind != KMD_COMPUTE && queues->streams_copy ? streams_expected(queues) : 1;
    if (LIKELY(engine->count >= wanted))
        return CUDA_SUCCESS;
    lock_take(&queues->lock);
    CUresult result = kind == KMD_COMPUTE && !engine->count ? grow_compute(context) : CUDA_SUCCESS;
    for (struct queue *added; kind != KMD_COMPUTE && result == CUDA_SUCCESS && engine->count < wanted;)
        result = create_queue(context, kind, &added);
    lock_give(&queues->lock);
    return result;
}

void queues_catch_up(struct context *context)
{
    struct queues *queues = context->queues;
    if (LIKELY(!queues->wants_more) || !lock_try(&queues->lock))
        return;
    if (queues->engines[KMD_COMPUTE].count && grow_compute(context) != CUDA_SUCCESS)
        log_note("streams will share the channels that there are");
    lock_give(&queues->lock);
}

void queues_count_streams(struct context *context, int change)
{
    context->queues->stream_count += change;
    context->queues->wants_more = true;
    queues_catch_up(context);
}

static struct queue *idle_queue(struct engine_queues *engine, enum kmd_engine kind)
{
    struct queue *end = engine->queues + engine->count;
    for (struct queue *queue = engine->queues; queue < end; queue++)
        if (!queue->holder && queue != engine->spare)
            return queue;
    for (struct queue *queue = engine->queues; queue < end; queue++)
        if (take_if_idle(queue, kind))
            return queue;
    return NULL;
}

/* Work that need not wait loses nothing without a channel. It is a warning only in a stream that waits for events,
 * since the next event may not have fired yet. */
static void note_shortage(const struct stream *stream, bool waits_on_host)
{
    struct queues *queues = stream->context->queues;
    if (waits_on_host || (stream->follows_events && ++queues->shortages > BORNE_SHORTAGES))
        queues->wants_more = queues->starved = queues->engines[KMD_COMPUTE].count < MAX_QUEUES;
}

static CUresult find_queue(const struct stream *stream, enum kmd_engine kind, struct queue **found)
{
    struct context *context = stream->context;
    struct queues *queues = context->queues;
    struct engine_queues *engine = &queues->engines[kind];
    if (kind == KMD_COMPUTE && !engine->spare)
        TRY(grow_compute(context));
    *found = idle_queue(engine, kind);
    if (kind == KMD_COMPUTE && *found && (*found)->holder && queues->stream_count >= engine->count)
        note_shortage(stream, false); /* that stream may merely have been quick */
    if (*found || kind == KMD_COMPUTE)
        return CUDA_SUCCESS;
    if (engine->count + !engine->spare < MAX_QUEUES)
        return create_queue(context, kind, found);
    return engine->spare ? CUDA_SUCCESS : create_queue(context, kind, &engine->spare);
}

CUresult queue_make_spare(struct context *context, enum kmd_engine kind)
{
    struct engine_queues *engine = &context->queues->engines[kind];
    lock_take(&context->queues->lock);
    CUresult result = engine->spare ? CUDA_SUCCESS : create_queue(context, kind, &engine->spare);
    lock_give(&context->queues->lock);
    return result;
}

CUresult queue_claim(struct stream *stream, enum kmd_engine engine)
{
    struct queues *queues = stream->context->queues;
    if (stream->shares_channel)
        return CUDA_SUCCESS;
    lock_take(&queues->lock);
    CUresult result = find_queue(stream, engine, &stream->queues[engine]);
    if (stream->queues[engine])
        stream->queues[engine]->holder = stream;
    lock_give(&queues->lock);
    return result;
}

void queues_note_shortage(const struct stream *stream, bool waits_on_host)
{
    struct queues *queues = stream->context->queues;
    lock_take(&queues->lock);
    note_shortage(stream, waits_on_host);
    lock_give(&queues->lock);
}

bool stream_has_compute_alone(const struct stream *stream)
{
    struct queues *queues = stream->context->queues;
    lock_take(&queues->lock);
    bool alone = compute_is_left_to(queues, stream);
    lock_give(&queues->lock);
    return alone;
}

CUresult queue_await_room(struct stream *stream, enum kmd_engine engine, struct queue **queue)
{
    uint64_t awaited = 0, since_ns = 0;
    for (struct patience patience = {0}; !kmd_channel_has_room((*queue)->channel);) {
        uint64_t next = *stream->timeline + 1;
        if (next != awaited) {
            awaited = next;
            since_ns = now_ns();
        } else if (now_ns() - since_ns > STANDSTILL_NS) {
            stream->stands_before = next;
        }
        if (stream->stands_before == next && stream->submitted < next + MAX_PENDING_WORK) {
            *queue = NULL;
            return queue_make_spare(stream->context, engine);
        }
        TRY(wait_a_little(stream->context, &patience));
    }
    return CUDA_SUCCESS;
}
