#include "libcuda/transfer/courier.h"

#include "libcuda/lifecycle/context_life.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/transfer/box.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/staging.h"
#include "libcuda/transfer/transfer.h"

#include <stdlib.h>

enum { BOUNCE_BYTES = 32 << 20 };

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

/* No GPU maps another's memory. */
static CUresult copy_through_host(struct context *context, const struct copy_work *copy)
{
    char *bounce = malloc(MIN(copy_bytes(copy), BOUNCE_BYTES));
    CUresult result = bounce ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; result == CUDA_SUCCESS && i < copy_part_count(copy, BOUNCE_BYTES); i++) {
        struct copy_work out = copy_part(copy, BOUNCE_BYTES, i), in = out;
        out.to = in.from = (struct copy_side){(uint64_t)bounce, out.row_bytes, .pageable = true};
        result = copy_one_way(context, &out) ?: copy_one_way(context, &in);
    }
    free(bounce);
    return result;
}

CUresult courier_copy(struct context *context, const struct copy_work *copy)
{
    if (copy->to.device && copy->from.device)
        return copy_through_host(context, copy);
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
