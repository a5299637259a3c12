#include "libcuda/backlog.h"

#include "libcuda/cell.h"
#include "libcuda/queue.h"
#include "libcuda/thread.h"
#include "libcuda/wait.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LINGER_SECONDS = 1 };

struct deferred {
    struct list link;
    struct work work;
    uint64_t value;
    _Alignas(max_align_t) char payload[]; /* what the work points to */
};

struct backlog {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct list items;
    bool has_thread, ending;
};

static bool satisfies(const struct value_work *wait, uint64_t seen)
{
    unsigned unused_bits = UINT64_WIDTH - wait->bytes * UINT8_WIDTH;
    uint64_t have = seen << unused_bits, want = wait->value << unused_bits;
    switch (wait->flags) {
    case CU_STREAM_WAIT_VALUE_EQ: return have == want;
    case CU_STREAM_WAIT_VALUE_AND: return have & want;
    case CU_STREAM_WAIT_VALUE_NOR: return ~(have | want) >> unused_bits;
    default: return (int64_t)(have - want) >= 0;
    }
}

static CUresult read_value(struct context *context, const struct value_work *wait, uint64_t *value)
{
    if (wait->on_host) {
        *value =
            wait->bytes == sizeof(uint64_t) ? *(_Atomic uint64_t *)wait->address : *(_Atomic uint32_t *)wait->address;
        return CUDA_SUCCESS;
    }
    struct cell *cell;
    TRY(cell_take(&cell));
    struct point done = {&cell->timeline, cell->timeline + 1};
    const struct work copy = {
        WORK_COPY,
        .copy = {{(uint64_t)&cell->timestamp}, {wait->address, .device = context->device}, wait->bytes, 1, 1}};
    CUresult result = queue_submit_spare(context, &copy, done);
    if (result == CUDA_SUCCESS)
        result = wait_until(context, done, true);
    memcpy(value, &cell->timestamp, sizeof *value);
    cell_give(cell, (struct point){0});
    return result;
}

static CUresult await_value(struct context *context, const struct value_work *wait)
{
    for (struct patience patience = {.sleeps = true};;) {
        uint64_t seen;
        TRY(read_value(context, wait, &seen));
        if (satisfies(wait, seen))
            return CUDA_SUCCESS;
        TRY(wait_a_little(context, &patience));
    }
}

/* After a fault a callback is still told, and a plain host function is left out. */
static CUresult carry_out(struct stream *stream, const struct deferred *item)
{
    struct context *context = stream->context;
    const struct work *work = &item->work;
    CUresult result = wait_until(context, (struct point){stream->timeline, item->value - 1}, true);
    if (work->kind == WORK_HOST) {
        result = context_waited(context, result);
        calling_stream = stream;
        if (work->host.callback)
            work->host.callback(work->host.stream, result, work->host.data);
        else if (result == CUDA_SUCCESS)
            work->host.function(work->host.data);
        calling_stream = NULL;
    }
    TRY(result);
    if (work->kind == WORK_WAIT_VALUE)
        TRY(await_value(context, &work->value));
    else if (work->kind != WORK_HOST)
        return queue_submit_spare(context, work, (struct point){stream->timeline, item->value});
    *stream->timeline = item->value;
    return CUDA_SUCCESS;
}

/* NULL when the thread is to end. */
static struct deferred *next_item(struct backlog *backlog)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += LINGER_SECONDS;
    struct deferred *item = NULL;
    pthread_mutex_lock(&backlog->lock);
    while (list_is_empty(&backlog->items) && !backlog->ending &&
           !pthread_cond_clockwait(&backlog->changed, &backlog->lock, CLOCK_MONOTONIC, &deadline))
        ;
    if (list_is_empty(&backlog->items)) {
        backlog->has_thread = false;
        pthread_cond_broadcast(&backlog->changed);
    } else {
        item = CONTAINER_OF(backlog->items.next, struct deferred, link);
        list_remove(&item->link);
    }
    pthread_mutex_unlock(&backlog->lock);
    return item;
}

static void *serve(void *argument)
{
    struct stream *stream = argument;
    for (struct deferred *item; (item = next_item(stream->backlog)); free(item)) {
        /* The call that gave the work has long returned, so a failure can only end the context. */
        CUresult healthy = CUDA_SUCCESS, result = carry_out(stream, item);
        atomic_compare_exchange_strong(&stream->context->status, &healthy, result);
    }
    return NULL;
}

static struct deferred *copy_work(const struct work *work, uint64_t value)
{
    size_t bytes = work->kind == WORK_KERNEL  ? work->kernel.grid.kernel->parameter_bytes
                   : work->kind == WORK_STORE ? work->store.bytes
                                              : 0;
    struct deferred *item = malloc(sizeof *item + bytes);
    if (!item)
        return NULL;
    *item = (struct deferred){.work = *work, .value = value};
    if (work->kind == WORK_KERNEL)
        item->work.kernel.grid.parameters = memcpy(item->payload, work->kernel.grid.parameters, bytes);
    else if (work->kind == WORK_STORE)
        item->work.store.data = memcpy(item->payload, work->store.data, bytes);
    return item;
}

CUresult backlog_add(struct stream *stream, const struct work *work, uint64_t value)
{
    if (!stream->backlog) {
        if (!(stream->backlog = malloc(sizeof *stream->backlog)))
            return CUDA_ERROR_OUT_OF_MEMORY;
        *stream->backlog = (struct backlog){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                            LIST_EMPTY_VALUE(stream->backlog->items)};
    }
    if (work->kind == WORK_WAIT_VALUE && !work->value.on_host)
        TRY(queue_make_spare(stream->context, KMD_COPY_OUT));
    struct backlog *backlog = stream->backlog;
    struct deferred *item = copy_work(work, value);
    if (!item)
        return CUDA_ERROR_OUT_OF_MEMORY;

    pthread_t thread;
    pthread_mutex_lock(&backlog->lock);
    if (!backlog->has_thread && thread_start(&thread, serve, stream)) {
        pthread_detach(thread);
        backlog->has_thread = true;
    }
    bool served = backlog->has_thread;
    if (served) {
        list_append(&backlog->items, &item->link);
        pthread_cond_broadcast(&backlog->changed);
    }
    pthread_mutex_unlock(&backlog->lock);
    if (served)
        return CUDA_SUCCESS;
    free(item);
    return fail(CUDA_ERROR_OUT_OF_MEMORY, "cannot start a thread for a stream; raise `ulimit -u`");
}

void backlog_end(struct stream *stream)
{
    struct backlog *backlog = stream->backlog;
    if (!backlog)
        return;
    pthread_mutex_lock(&backlog->lock);
    backlog->ending = true;
    pthread_cond_broadcast(&backlog->changed);
    while (backlog->has_thread)
        pthread_cond_wait(&backlog->changed, &backlog->lock);
    backlog->ending = false;
    pthread_mutex_unlock(&backlog->lock);
}
