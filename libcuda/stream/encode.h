/* Turns a piece of work into a channel's commands, and rings the doorbell. */
#pragma once

#include "libcuda/stream/queue.h"

static inline enum kmd_engine work_engine(const struct work *work)
{
    if (work->kind == WORK_COPY)
        return work->copy.to.device ? KMD_COPY_IN : KMD_COPY_OUT;
    return KMD_COMPUTE;
}

/* How work keeps its place behind the stream's work before it. */
enum work_order {
    ORDER_FREE,    /* that has ended, or the channel runs the two in order anyway */
    ORDER_DEPEND,  /* both are grids in one channel */
    ORDER_ACQUIRE, /* the channel waits for the point before `done` */
};

static inline enum work_order order_behind_last(const struct stream *stream, const struct queue *queue,
                                                enum work_kind kind)
{
    if (point_reached(stream_point(stream)))
        return ORDER_FREE;
    if (stream->last_queue != queue)
        return ORDER_ACQUIRE;
    if (stream->last_kind != WORK_KERNEL)
        return ORDER_FREE;
    return kind == WORK_KERNEL || kind == WORK_NETWORK || kind == WORK_TIMESTAMP || kind == WORK_JUNCTION
               ? ORDER_DEPEND
               : ORDER_ACQUIRE;
}

static inline struct kmd_fence fence_of(struct point point)
{
    return (struct kmd_fence){point.timeline, point.value};
}

/* Sends the work, which then reaches `done`. The channel has room. */
void queue_submit(struct context *context, struct queue *queue, const struct work *work, enum work_order order,
                  struct point done);

/* The same, and the GPU writes the times that are asked for. A network cannot have an end. */
void queue_submit_timed(struct context *context, struct queue *queue, const struct work *work, enum work_order order,
                        struct point done, const struct work_times *times);

/* The same on the spare channel, for work that has nothing to wait for. A full one gives CUDA_ERROR_NOT_READY. */
MUST_CHECK CUresult queue_submit_spare(struct context *context, const struct work *work, struct point done,
                                       const struct work_times *times);
