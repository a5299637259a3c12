#include "libcuda/transfer/courier.h"

#include "libcuda/lifecycle/context_life.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/stream/wait.h"
#include "libcuda/transfer/box.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/staging.h"
#include "libcuda/transfer/transfer.h"

#include <stdlib.h>

enum { RELAY_BYTES = 4 << 20, RELAYS = 2 };

/* A pinned buffer between two devices, and the part of a copy that is in it */
struct relay {
    struct piece buffer;
    struct work inward;
    struct point filled, emptied;
};

struct errand {
    struct task task;
    struct context *context;
    struct work work;
};

static CUresult courier_of(struct device *device, struct context **courier)
{
    CUresult result = CUDA_SUCCESS;
    lock_take(&device->lock);
    if (!device->courier && !(device->courier = context_allocate(device)))
        result = CUDA_ERROR_OUT_OF_MEMORY;
    else if (device->courier->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        result = context_start(device->courier, CU_CTX_SCHED_AUTO);
    *courier = device->courier;
    lock_give(&device->lock);
    return result;
}

/* Between the host and any one device. */
static CUresult copy_one_way(struct context *context, const struct copy_work *copy)
{
    struct device *device = copy->to.device ?: copy->from.device;
    if (device != context->device)
        TRY(courier_of(device, &context));
    return staging_copy(context, copy);
}

static CUresult start_filling(struct relay *relay, struct context *source, struct context *target,
                              struct copy_work part)
{
    struct work outward = {WORK_COPY, .copy = part};
    relay->inward = outward;
    outward.copy.to = relay->inward.copy.from = (struct copy_side){relay->buffer.address, part.row_bytes};
    TRY(wait_until(target, relay->emptied, false));
    return stream_enqueue(source->legacy, &outward, &relay->filled);
}

/* One device's engine fills a buffer while the other's empties the one before. */
static CUresult relay_parts(struct relay relays[RELAYS], struct context *source, struct context *target,
                            const struct copy_work *copy)
{
    size_t count = copy_part_count(copy, RELAY_BYTES);
    for (size_t i = 0; i < count; i++) {
        struct relay *relay = &relays[i % RELAYS];
        if (!relay->buffer.heap)
            TRY(heap_allocate(&host_heap, MIN(copy_bytes(copy), RELAY_BYTES), &relay->buffer));
        TRY(start_filling(relay, source, target, copy_part(copy, RELAY_BYTES, i)));
        TRY(wait_until(source, relay->filled, false));
        TRY(stream_enqueue(target->legacy, &relay->inward, &relay->emptied));
    }
    return CUDA_SUCCESS;
}

static CUresult copy_through_host(const struct copy_work *copy)
{
    struct context *source, *target;
    struct relay relays[RELAYS] = {0};
    TRY(courier_of(copy->from.device, &source));
    TRY(courier_of(copy->to.device, &target));
    CUresult result = relay_parts(relays, source, target, copy);
    for (struct relay *relay = relays; relay < relays + RELAYS; relay++) {
        CUresult drained = wait_until(target, relay->emptied, false);
        result = result ?: drained;
        heap_free(&relay->buffer);
    }
    return result;
}

CUresult courier_copy(struct context *context, const struct copy_work *copy)
{
    if (copy->to.device && copy->from.device)
        return copy_through_host(copy);
    if (copy->to.device || copy->from.device)
        return copy_one_way(context, copy);
    copy_on_host(copy);
    return CUDA_SUCCESS;
}

static CUresult fill_abroad(const struct fill_work *fill)
{
    struct context *courier;
    TRY(courier_of(fill->device, &courier));
    TRY(transfer_fill(courier->legacy, fill));
    return stream_synchronize(courier->legacy);
}

static CUresult run_errand(struct task *task, UNUSED struct point *next)
{
    const struct errand *errand = CONTAINER_OF(task, struct errand, task);
    return errand->work.kind == WORK_FILL ? fill_abroad(&errand->work.fill)
                                          : courier_copy(errand->context, &errand->work.copy);
}

static void end_errand(struct task *task)
{
    free(CONTAINER_OF(task, struct errand, task));
}

/* A worker loads no module: a thread that unloads one holds the modules' lock, and may be waiting for this errand. */
static CUresult prepare_fill(const struct fill_work *fill)
{
    struct context *courier;
    TRY(courier_of(fill->device, &courier));
    return builtins_load(courier);
}

CUresult courier_enqueue(struct stream *stream, const struct work *work)
{
    if (work->kind == WORK_FILL)
        TRY(prepare_fill(&work->fill));
    struct errand *errand = malloc(sizeof *errand);
    if (!errand)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *errand = (struct errand){{run_errand, end_errand}, stream->context, *work};
    return stream_enqueue_task(stream, &errand->task);
}
