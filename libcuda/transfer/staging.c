#include "libcuda/transfer/staging.h"

#include "libcuda/base/clock.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/stream/wait.h"
#include "libcuda/transfer/box.h"
#include "util/thread.h"

#include <stdlib.h>

enum {
    BUFFER_BYTES = 1 << 20,
    LEAST_PART_BYTES = 128 << 10,
    LEAST_PARTS = 16, /* so that a thread which starts late still helps, and holds nobody up for long */
    BUFFERS_PER_CARRIER = 2,
    MAX_CARRIERS = 8,
    CPUS_PER_CARRIER = 2,
};

enum { INWARD, OUTWARD, DIRECTIONS };

/* A thread of one copy, with its buffers. */
struct carrier {
    struct direction *direction;
    struct piece buffers[BUFFERS_PER_CARRIER];
    pthread_t thread;
};

struct direction {
    struct lock lock; /* one copy at a time */
    struct stream *stream;
    const struct copy_work *copy;
    size_t part_bytes, part_count, carrier_count;
    _Atomic size_t next_part;
    _Atomic unsigned at_work; /* carriers besides the caller */
    _Atomic CUresult result;
    bool has_threads; /* of the last copy, which may not have ended yet; they find no part left */
    struct carrier carriers[MAX_CARRIERS];
};

struct staging {
    struct context_hook hook;
    struct direction directions[DIRECTIONS];
};

/* One part of the copy on its way through a buffer. */
struct passage {
    struct copy_work by_cpu;
    struct point engine_done;
};

static void join_threads(struct direction *direction)
{
    if (direction->has_threads)
        pthread_join(direction->carriers[1].thread, NULL);
    direction->has_threads = false;
}

static void end_staging(struct context_hook *hook)
{
    struct staging *staging = CONTAINER_OF(hook, struct staging, hook);
    for (unsigned i = 0; i < DIRECTIONS; i++) {
        join_threads(&staging->directions[i]);
        for (unsigned carrier = 0; carrier < MAX_CARRIERS; carrier++)
            for (unsigned buffer = 0; buffer < BUFFERS_PER_CARRIER; buffer++)
                heap_free(&staging->directions[i].carriers[carrier].buffers[buffer]);
    }
    free(staging);
}

/* The buffers and streams are made at their first use. */
static CUresult staging_of(struct context *context, struct staging **found)
{
    if (UNLIKELY(!context->parts[PART_STAGING])) {
        struct staging *staging = calloc(1, sizeof *staging);
        if (!staging)
            return CUDA_ERROR_OUT_OF_MEMORY;
        staging->hook.ending = end_staging;
        for (unsigned i = 0; i < DIRECTIONS; i++)
            staging->directions[i].lock = (struct lock)LOCK_OF(RANK_STAGING);
        if (context_attach(context, PART_STAGING, &staging->hook) != &staging->hook)
            free(staging);
    }
    *found = CONTAINER_OF(context->parts[PART_STAGING], struct staging, hook);
    return CUDA_SUCCESS;
}

static CUresult start_passage(struct direction *direction, size_t index, uint64_t buffer, struct passage *passage)
{
    struct work by_engine = {WORK_COPY, .copy = copy_part(direction->copy, direction->part_bytes, index)};
    const struct copy_side packed = {buffer, by_engine.copy.row_bytes};
    passage->by_cpu = by_engine.copy;
    if (direction->copy->to.device) {
        passage->by_cpu.to = by_engine.copy.from = packed;
        copy_on_host(&passage->by_cpu);
        passage->by_cpu.slices = 0;
    } else {
        passage->by_cpu.from = by_engine.copy.to = packed;
    }
    return stream_enqueue(direction->stream, &by_engine, &passage->engine_done);
}

static CUresult finish_passage(struct direction *direction, struct passage *passage)
{
    if (!passage->engine_done.timeline)
        return CUDA_SUCCESS;
    TRY(wait_until(direction->stream->context, passage->engine_done, false));
    copy_on_host(&passage->by_cpu);
    passage->by_cpu.slices = 0;
    return CUDA_SUCCESS;
}

static CUresult carry_parts(struct carrier *carrier)
{
    struct direction *direction = carrier->direction;
    struct passage passages[BUFFERS_PER_CARRIER] = {0};
    unsigned turn = 0;
    for (size_t index; (index = direction->next_part++) < direction->part_count;
         turn = (turn + 1) % BUFFERS_PER_CARRIER) {
        if (!carrier->buffers[turn].heap)
            TRY(heap_allocate(&host_heap, BUFFER_BYTES, &carrier->buffers[turn]));
        TRY(finish_passage(direction, &passages[turn]));
        TRY(start_passage(direction, index, carrier->buffers[turn].address, &passages[turn]));
    }
    for (unsigned i = 0; i < BUFFERS_PER_CARRIER; i++)
        TRY(finish_passage(direction, &passages[(turn + i) % BUFFERS_PER_CARRIER]));
    return CUDA_SUCCESS;
}

/* Each starts two more, and so the caller pays for one alone. */
static void *run_carrier(void *argument)
{
    struct carrier *carrier = argument;
    struct direction *direction = carrier->direction;
    size_t first = 2 * (carrier - direction->carriers), end = first;
    while (end < MIN(first + 2, direction->carrier_count) && direction->next_part < direction->part_count &&
           thread_start(&direction->carriers[end].thread, run_carrier, &direction->carriers[end]))
        end++;
    direction->at_work++;
    CUresult result = carry_parts(carrier);
    if (result != CUDA_SUCCESS)
        direction->result = result;
    direction->at_work--;
    while (first < end)
        pthread_join(direction->carriers[first++].thread, NULL);
    return NULL;
}

/* To wait until the threads have ended would take as long as a copy of some MiB. */
static CUresult await_carriers(struct direction *direction)
{
    for (struct patience patience = {0}; direction->at_work;)
        TRY(wait_a_little(direction->stream->context, &patience));
    return direction->result;
}

/* The caller is the first carrier. If no thread can be started, it carries everything. */
static CUresult copy_locked(struct context *context, struct direction *direction, const struct copy_work *copy)
{
    if (!direction->stream)
        TRY(stream_create_internal(context, 0, &direction->stream));
    join_threads(direction);
    size_t bytes = copy_bytes(copy);
    direction->copy = copy;
    direction->part_bytes = MIN(MAX(align_up(bytes / LEAST_PARTS, LEAST_PART_BYTES), LEAST_PART_BYTES), BUFFER_BYTES);
    direction->part_count = copy_part_count(copy, direction->part_bytes);
    direction->carrier_count = MIN(MIN(bytes / BUFFER_BYTES, cpu_count / CPUS_PER_CARRIER), MAX_CARRIERS);
    direction->next_part = 0;
    direction->result = CUDA_SUCCESS;
    struct carrier *carriers = direction->carriers;
    for (unsigned i = 0; i < MAX_CARRIERS; i++)
        carriers[i].direction = direction;

    direction->has_threads =
        direction->carrier_count > 1 && thread_start(&carriers[1].thread, run_carrier, &carriers[1]);
    CUresult result = carry_parts(&carriers[0]) ?: await_carriers(direction);
    if (result != CUDA_SUCCESS)
        join_threads(direction);
    /* A carrier that failed may have left the engine at work on its buffers. */
    CUresult drained = stream_synchronize(direction->stream);
    return result == CUDA_SUCCESS ? drained : result;
}

CUresult staging_copy(struct context *context, const struct copy_work *copy)
{
    struct staging *staging;
    TRY(staging_of(context, &staging));
    struct direction *direction = &staging->directions[copy->to.device ? INWARD : OUTWARD];
    lock_take(&direction->lock);
    CUresult result = copy_locked(context, direction, copy);
    lock_give(&direction->lock);
    return result;
}
