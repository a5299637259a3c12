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
    SMALL_AREA_BYTES = BUFFERS_PER_CARRIER * BUFFER_BYTES,
};

enum { INWARD, OUTWARD, DIRECTIONS };

/* A thread of one copy */
struct carrier {
    struct direction *direction;
    pthread_t thread;
};

struct direction {
    struct lock lock; /* one copy at a time */
    struct stream *stream;
    struct piece area; /* the buffers of all carriers */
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
    _Atomic size_t settled_bytes; /* of buffers; so many have been pinned ahead, or will not be */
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
        heap_free(&staging->directions[i].area);
    }
    free(staging);
}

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

static size_t part_bytes_for(size_t bytes)
{
    return MIN(MAX(align_up(bytes / LEAST_PARTS, LEAST_PART_BYTES), LEAST_PART_BYTES), BUFFER_BYTES);
}

static size_t carriers_for(size_t bytes)
{
    return MAX(MIN(MIN(bytes / BUFFER_BYTES, cpu_count / CPUS_PER_CARRIER), MAX_CARRIERS), 1);
}

static size_t buffer_bytes_for(size_t bytes)
{
    return carriers_for(bytes) * BUFFERS_PER_CARRIER * part_bytes_for(bytes);
}

static void swap_areas(struct direction *one, struct direction *other)
{
    struct piece area = one->area;
    one->area = other->area;
    other->area = area;
}

/* Pinning takes milliseconds. So an area has one of two sizes, and the directions share one until both are in use at
 * once. The direction's lock is held. */
static CUresult find_area(struct staging *staging, struct direction *direction, size_t copied_bytes)
{
    struct direction *other = &staging->directions[direction == &staging->directions[INWARD] ? OUTWARD : INWARD];
    size_t bytes = buffer_bytes_for(copied_bytes);
    if (direction->area.bytes < bytes && lock_try(&other->lock)) {
        if (other->area.bytes >= bytes)
            swap_areas(direction, other);
        lock_give(&other->lock);
    }
    if (direction->area.bytes >= bytes)
        return CUDA_SUCCESS;
    heap_free(&direction->area);
    return heap_allocate(&host_heap, bytes <= SMALL_AREA_BYTES ? SMALL_AREA_BYTES : buffer_bytes_for(SIZE_MAX),
                         &direction->area);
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
        size_t buffer = (carrier - direction->carriers) * BUFFERS_PER_CARRIER + turn;
        TRY(finish_passage(direction, &passages[turn]));
        TRY(start_passage(direction, index, direction->area.address + buffer * direction->part_bytes, &passages[turn]));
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
    direction->part_bytes = part_bytes_for(bytes);
    direction->part_count = copy_part_count(copy, direction->part_bytes);
    direction->carrier_count = carriers_for(bytes);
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
    CUresult result = find_area(staging, direction, copy_bytes(copy)) ?: copy_locked(context, direction, copy);
    lock_give(&direction->lock);
    return result;
}

CUresult staging_prepare(struct context *context, size_t bytes)
{
    struct staging *staging;
    TRY(staging_of(context, &staging));
    struct direction *direction = &staging->directions[INWARD];
    size_t wanted = buffer_bytes_for(bytes);
    if (LIKELY(staging->settled_bytes >= wanted) || !lock_try(&direction->lock))
        return CUDA_SUCCESS;
    staging->settled_bytes = wanted;
    CUresult result = find_area(staging, direction, bytes);
    lock_give(&direction->lock);
    return result;
}

void staging_forgo(struct context *context, size_t bytes)
{
    struct staging *staging;
    size_t unwanted = buffer_bytes_for(bytes);
    if (staging_of(context, &staging) == CUDA_SUCCESS && staging->settled_bytes < unwanted)
        staging->settled_bytes = unwanted;
}
