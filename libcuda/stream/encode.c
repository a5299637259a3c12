#include "libcuda/stream/encode.h"

#include "kmd-interface/junction.h"
#include "kmd-interface/network.h"

static struct kmd_rows rows_of(struct copy_side side, size_t slice)
{
    copy_side_advance(&side, 0, 0, slice);
    return (struct kmd_rows){side.address, side.pitch, side.tiling, {side.origin[0], side.origin[1], side.origin[2]}};
}

static void push_copy(struct kmd_channel *channel, const struct copy_work *copy)
{
    for (size_t slice = 0; slice < copy->slices; slice++)
        kmd_push_copy(channel, rows_of(copy->to, slice), rows_of(copy->from, slice), copy->row_bytes, copy->rows);
}

static void push_value_wait(struct kmd_channel *channel, const struct value_work *wait)
{
    static const enum kmd_condition conditions[] = {
        [CU_STREAM_WAIT_VALUE_GEQ] = KMD_AT_LEAST_CIRCULAR,
        [CU_STREAM_WAIT_VALUE_EQ] = KMD_EQUAL,
        [CU_STREAM_WAIT_VALUE_AND] = KMD_ANY_BIT_SET,
        [CU_STREAM_WAIT_VALUE_NOR] = KMD_ANY_BIT_CLEAR_IN_BOTH,
    };
    kmd_push_acquire(channel, wait->address, wait->value, wait->bytes, conditions[wait->flags]);
}

/* Work that has ended when the engine takes the next command. */
static void push_in_order(struct kmd_channel *channel, const struct work *work)
{
    switch (work->kind) {
    case WORK_COPY: push_copy(channel, &work->copy); break;
    case WORK_WAIT_VALUE: push_value_wait(channel, &work->value); break;
    case WORK_WRITE_VALUE: kmd_push_release(channel, work->value.address, work->value.value, work->value.bytes); break;
    case WORK_STORE: kmd_push_store(channel, work->store.address, work->store.data, work->store.bytes); break;
    case WORK_JOINS: kmd_push_joins(channel, work->stored_network, work->first_join, work->join_action); break;
    case WORK_COMMANDS:
        if (work->commands)
            work->commands(channel);
        break;
    default: break;
    }
}

static void push_wait(struct kmd_channel *channel, struct point point)
{
    kmd_push_acquire(channel, (uint64_t)point.timeline, point.value, sizeof point.value, KMD_AT_LEAST_CIRCULAR);
}

static void push_network(struct kmd_channel *channel, const struct work *work, struct point done, bool follows)
{
    if (!point_reached(work->last_launch))
        push_wait(channel, work->last_launch);
    kmd_push_network(channel, work->stored_network, fence_of(done), follows);
}

static void push_turn(struct kmd_channel *channel, struct point done)
{
    push_wait(channel, (struct point){done.timeline, done.value - 1});
}

void queue_submit(struct context *context, struct queue *queue, const struct work *work, enum work_order order,
                  struct point done)
{
    struct kmd_channel *channel = queue->channel;
    queue->last = done;
    if (order == ORDER_ACQUIRE)
        push_turn(channel, done);
    if (work->kind == WORK_TIMESTAMP) {
        (order == ORDER_DEPEND ? kmd_push_timed_grid : kmd_push_timestamp)(channel, work->time, fence_of(done));
        kmd_channel_submit(channel, fence_of(done));
        return;
    }
    if (work->kind == WORK_JUNCTION) {
        kmd_push_junction(channel, fence_of(done), order == ORDER_DEPEND);
        kmd_channel_submit(channel, fence_of(done));
        return;
    }
    if (work->kind != WORK_KERNEL && work->kind != WORK_NETWORK) {
        push_in_order(channel, work);
        (work->kind == WORK_WAIT_VALUE ? kmd_push_wait_done : kmd_push_done)(channel, fence_of(done));
        kmd_channel_submit(channel, fence_of(done));
        return;
    }

    uint64_t code_generation = context->code_generation;
    if (UNLIKELY(queue->code_generation != code_generation)) {
        kmd_push_code_invalidation(channel);
        queue->code_generation = code_generation;
    }
    if (work->kind == WORK_KERNEL)
        kmd_push_grid(channel, &work->kernel.grid, fence_of(done), order == ORDER_DEPEND);
    else
        push_network(channel, work, done, order == ORDER_DEPEND);
    kmd_channel_submit(channel, fence_of(done));
}

void queue_submit_timed(struct context *context, struct queue *queue, const struct work *work, enum work_order order,
                        struct point done, const struct work_times *times)
{
    if (times->start.address) {
        if (order == ORDER_ACQUIRE)
            push_turn(queue->channel, done);
        order = order == ORDER_DEPEND ? ORDER_DEPEND : ORDER_FREE;
        kmd_push_time(queue->channel, times->start, fence_of(done));
    }
    if (!times->end.address) {
        queue_submit(context, queue, work, order, done);
    } else if (work->kind == WORK_KERNEL) {
        struct work timed;
        timed.kind = WORK_KERNEL;
        timed.kernel = work->kernel;
        timed.kernel.grid.end_time = times->end;
        queue_submit(context, queue, &timed, order, done);
    } else {
        if (order == ORDER_ACQUIRE)
            push_turn(queue->channel, done);
        push_in_order(queue->channel, work);
        kmd_push_time(queue->channel, times->end, fence_of(done));
        queue_submit(context, queue, &(struct work){WORK_COMMANDS}, ORDER_FREE, done);
    }
}

CUresult queue_submit_spare(struct context *context, const struct work *work, struct point done,
                            const struct work_times *times)
{
    struct queues *queues = context->queues;
    lock_take(&queues->spare_lock);
    struct queue *spare = queues->engines[work_engine(work)].spare;
    bool has_room = kmd_channel_has_room(spare->channel);
    if (has_room)
        queue_submit_timed(context, spare, work, ORDER_FREE, done, times);
    lock_give(&queues->spare_lock);
    return has_room ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
