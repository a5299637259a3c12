#include "libcuda/stream/host_queue.h"

#include "libcuda/base/worker.h"
#include "libcuda/device/semaphore.h"
#include "libcuda/stream/encode.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/pause.h"
#include "libcuda/stream/span.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/stream/wait.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct item {
    struct list link;
    struct work work;
    struct work_times times;
    uint64_t value;
    struct point turn;                    /* when to go on with it */
    struct semaphore *reading;            /* where a copy is putting the value that it waits for */
    _Alignas(max_align_t) char payload[]; /* what the work points to */
};

/* While it is a job, it holds the stream's context. */
struct host_queue {
    struct job job;
    struct stream *stream;
    struct item *current; /* the workers' own */

    struct lock lock; /* guards the rest */
    struct list items;
    bool is_job;
};

static _Atomic size_t pending_host_work;

static bool is_host_work(const struct work *work)
{
    return work->kind == WORK_HOST || work->kind == WORK_TASK;
}

bool host_work_is_pending(void)
{
    return pending_host_work;
}

/* ---- Waits for a value ---- */

static bool satisfies(const struct value_work *wait, const void *word)
{
    uint64_t seen = wait->bytes == sizeof(uint64_t) ? *(const _Atomic uint64_t *)word : *(const _Atomic uint32_t *)word;
    unsigned unused_bits = UINT64_WIDTH - wait->bytes * UINT8_WIDTH;
    uint64_t have = seen << unused_bits, want = wait->value << unused_bits;
    switch (wait->flags) {
    case CU_STREAM_WAIT_VALUE_EQ: return have == want;
    case CU_STREAM_WAIT_VALUE_AND: return have & want;
    case CU_STREAM_WAIT_VALUE_NOR: return ~(have | want) >> unused_bits;
    default: return (int64_t)(have - want) >= 0;
    }
}

static void end_reading(struct item *item)
{
    if (item->reading)
        semaphore_give(item->reading, item->turn);
    item->reading = NULL;
}

static CUresult start_reading(struct context *context, struct item *item)
{
    const struct value_work *wait = &item->work.value;
    TRY(semaphore_take(&item->reading));
    struct point done = {&item->reading->timeline, item->reading->timeline + 1};
    const struct work copy = {
        WORK_COPY,
        .copy = {{(uint64_t)&item->reading->timestamp}, {wait->address, .device = context->device}, wait->bytes, 1, 1}};
    CUresult result = queue_submit_spare(context, &copy, done, &(struct work_times){0});
    if (result == CUDA_SUCCESS)
        item->turn = done;
    else
        end_reading(item);
    return result;
}

static CUresult try_value(struct context *context, struct item *item)
{
    const struct value_work *wait = &item->work.value;
    if (wait->on_host)
        return satisfies(wait, (const void *)wait->address) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    if (item->reading && satisfies(wait, &item->reading->timestamp))
        return CUDA_SUCCESS;
    end_reading(item);
    return start_reading(context, item) ?: CUDA_ERROR_NOT_READY;
}

/* ---- The job ---- */

/* The call that gave the work has long returned, so a failure can only end the context. */
static void finish(struct host_queue *host_queue, CUresult result)
{
    struct item *item = host_queue->current;
    bool is_over = is_host_work(&item->work) || item->work.kind == WORK_WAIT_VALUE;
    if (item->work.kind == WORK_TASK)
        item->work.task->end(item->work.task);
    pending_host_work -= is_host_work(&item->work);
    if (result == CUDA_SUCCESS && is_over)
        stamp_on_host(item->times.end);
    if (result != CUDA_SUCCESS)
        atomic_compare_exchange_strong(&host_queue->stream->context->status, &(CUresult){CUDA_SUCCESS}, result);
    else if (is_over)
        *host_queue->stream->timeline = item->value;
    end_reading(item);
    free(item);
    host_queue->current = NULL;
}

/* After a fault a callback is still told, and a plain host function is left out. */
static CUresult call_program(struct stream *stream, const struct host_work *host)
{
    CUresult result = context_waited(stream->context, stream->context->status);
    OBSERVE(host_saw, (struct observed_point){stream->timeline, *stream->timeline});
    calling_stream = stream;
    if (host->callback)
        host->callback(host->stream, result, host->data);
    else if (result == CUDA_SUCCESS)
        host->function(host->data);
    calling_stream = NULL;
    context_set_current(NULL, NULL); /* the thread goes on to other streams */
    return result;
}

static void stamp_start(struct item *item)
{
    stamp_on_host(item->times.start);
    item->times.start.address = 0;
}

static void run(struct job *job)
{
    struct host_queue *host_queue = CONTAINER_OF(job, struct host_queue, job);
    struct item *item = host_queue->current;
    host_queue->stream->running_on_host = item->value;
    stamp_start(item);
    CUresult result = item->work.kind == WORK_HOST ? call_program(host_queue->stream, &item->work.host)
                                                   : item->work.task->step(item->work.task, &item->turn);
    pause_leave_host(host_queue->stream);
    if (item->work.kind == WORK_HOST || result != CUDA_ERROR_NOT_READY)
        finish(host_queue, result);
}

/* False if there is none, and the job has ended. */
static bool take_next(struct host_queue *host_queue)
{
    struct context *context = host_queue->stream->context;
    lock_take(&host_queue->lock);
    bool has_next = host_queue->is_job = !list_is_empty(&host_queue->items);
    if (has_next) {
        host_queue->current = CONTAINER_OF(host_queue->items.next, struct item, link);
        list_remove(&host_queue->current->link);
    }
    lock_give(&host_queue->lock);
    if (!has_next)
        context_release(context);
    return has_next;
}

static CUresult try_work(struct stream *stream, struct item *item)
{
    if (!point_reached(item->turn))
        return CUDA_ERROR_NOT_READY;
    if (is_host_work(&item->work))
        return CUDA_SUCCESS;
    if (item->work.kind == WORK_WAIT_VALUE) {
        stamp_start(item);
        return try_value(stream->context, item);
    }
    return queue_submit_spare(stream->context, &item->work, (struct point){stream->timeline, item->value},
                              &item->times);
}

static enum job_need look(struct job *job)
{
    struct host_queue *host_queue = CONTAINER_OF(job, struct host_queue, job);
    for (bool moved = !host_queue->current; host_queue->current || take_next(host_queue); moved = true) {
        struct item *item = host_queue->current;
        CUresult result = context_check(host_queue->stream->context) ?: try_work(host_queue->stream, item);
        if (result == CUDA_ERROR_NOT_READY)
            return moved ? JOB_WAITS_ANEW : JOB_WAITS;
        if (item->work.kind == WORK_HOST)
            return JOB_RUNS_PROGRAM_CODE;
        if (item->work.kind == WORK_TASK && result == CUDA_SUCCESS)
            return JOB_RUNS_DRIVER_CODE;
        finish(host_queue, result);
    }
    return JOB_HAS_ENDED;
}

/* ---- Adding ---- */

static struct item *new_item(const struct stream *stream, const struct work *work, uint64_t value)
{
    size_t bytes = work->kind == WORK_KERNEL  ? work->kernel.grid.kernel->parameter_bytes
                   : work->kind == WORK_STORE ? work->store.bytes
                                              : 0;
    struct item *item = malloc(sizeof *item + bytes);
    if (!item)
        return NULL;
    *item = (struct item){.work = *work, .value = value, .turn = {stream->timeline, value - 1}};
    if (work->kind == WORK_KERNEL)
        item->work.kernel.grid.parameters = memcpy(item->payload, work->kernel.grid.parameters, bytes);
    else if (work->kind == WORK_STORE)
        item->work.store.data = memcpy(item->payload, work->store.data, bytes);
    return item;
}

static CUresult start_job(struct host_queue *host_queue)
{
    struct context *context = host_queue->stream->context;
    if (!context_hold(context))
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    host_queue->is_job = worker_add(&host_queue->job);
    if (host_queue->is_job)
        return CUDA_SUCCESS;
    context_release(context);
    return fail(CUDA_ERROR_OUT_OF_MEMORY, "cannot start a thread for a stream; raise `ulimit -u`");
}

static CUresult leave_to_worker(struct stream *stream, const struct work *work, uint64_t value,
                                const struct work_times *times)
{
    if (!stream->host_queue) {
        if (!(stream->host_queue = malloc(sizeof *stream->host_queue)))
            return CUDA_ERROR_OUT_OF_MEMORY;
        *stream->host_queue = (struct host_queue){.job = {.look = look, .run = run},
                                                  .stream = stream,
                                                  .lock = LOCK_OF(RANK_HOST_QUEUE),
                                                  .items = LIST_EMPTY_VALUE(stream->host_queue->items)};
    }
    if (work->kind == WORK_WAIT_VALUE && !work->value.on_host)
        TRY(queue_make_spare(stream->context, KMD_COPY_OUT));
    struct host_queue *host_queue = stream->host_queue;
    struct item *item = new_item(stream, work, value);
    if (!item)
        return CUDA_ERROR_OUT_OF_MEMORY;
    item->times = *times;

    lock_take(&host_queue->lock);
    CUresult result = host_queue->is_job ? CUDA_SUCCESS : start_job(host_queue);
    if (result == CUDA_SUCCESS) {
        pending_host_work += is_host_work(work);
        list_append(&host_queue->items, &item->link);
    }
    lock_give(&host_queue->lock);
    if (result != CUDA_SUCCESS)
        free(item);
    return result;
}

CUresult host_queue_add(struct stream *stream, const struct work *work, uint64_t value, const struct work_times *times)
{
    static const struct work_times untimed;
    times = times ?: &untimed;
    if (is_host_work(work))
        return leave_to_worker(stream, work, value, times);
    /* What has nothing to wait for cannot stall the spare, and so needs neither a worker nor a channel of its own. */
    bool is_sent =
        work->kind != WORK_WAIT_VALUE && point_reached((struct point){stream->timeline, value - 1}) &&
        queue_submit_spare(stream->context, work, (struct point){stream->timeline, value}, times) == CUDA_SUCCESS;
    if (work_engine(work) == KMD_COMPUTE && !stream->queues[KMD_COMPUTE] && !stream->shares_channel)
        queues_note_shortage(stream, !is_sent);
    return is_sent ? CUDA_SUCCESS : leave_to_worker(stream, work, value, times);
}
