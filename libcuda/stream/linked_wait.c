#include "libcuda/stream/linked_wait.h"

#include "kmd-interface/junction.h"
#include "libcuda/device/semaphore.h"

/* The stream whose last work is a grid that writes the awaited value, with its lock taken. That lock is only tried,
 * since two streams may wait for each other. */
static struct stream *take_signaller(const struct stream *waiter, const struct value_work *wait)
{
    struct engine_queues *engine = &waiter->context->queues->engines[KMD_COMPUTE];
    for (struct queue *queue = engine->queues, *end = queue + engine->count; queue < end; queue++) {
        struct stream *holder = queue->holder;
        if (!holder || (uint64_t)holder->timeline != wait->address || holder == waiter || !lock_try(&holder->lock))
            continue;
        if (holder->last_queue == queue && holder->last_kind == WORK_KERNEL && holder->submitted == wait->value &&
            kmd_channel_has_room(queue->channel))
            return holder;
        lock_give(&holder->lock);
    }
    return NULL;
}

/* A signal is no work of the stream, which other streams would then have to follow, so it has a timeline of its own. */
static void submit_signal(struct queue *queue, struct kmd_channel *waiter)
{
    const struct kmd_fence done = {&queue->signals->timeline, ++queue->signal_count};
    kmd_push_signal(queue->channel, waiter, done);
    kmd_channel_submit(queue->channel, done);
}

bool linked_wait_submit(struct stream *stream, struct queue *queue, const struct value_work *wait, struct point done)
{
    if (!stream->context->device->gpu->links_grids || observer || !kmd_has_junction(queue->channel))
        return false;
    struct stream *signaller = take_signaller(stream, wait);
    if (!signaller)
        return false;
    submit_signal(signaller->last_queue, queue->channel);
    lock_give(&signaller->lock);
    queue_submit(stream->context, queue, &(struct work){WORK_JUNCTION}, order_behind_last(stream, queue, WORK_JUNCTION),
                 done);
    return true;
}
