#include "libcuda/lifecycle/context_life.h"

#include "libcuda/base/deferred.h"
#include "libcuda/device/semaphore.h"
#include "libcuda/event/event.h"
#include "libcuda/lifecycle/clock_request.h"
#include "libcuda/lifecycle/compute_mode.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/queue.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/stream/wait.h"

/* NVIDIA's, since programs are written against them. */
static const struct context_limits default_limits = {
    .stack_bytes = KIB,
    .printf_bytes = 8448 * KIB,
    .malloc_heap_bytes = 8 * MIB,
    .pending_launches = 2048,
    .l2_fetch_bytes = 64,
};

static void free_parts(struct context *context)
{
    queues_destroy(context);
    streams_end(context);
    compute_mode_leave(context);
}

static CUresult create_parts(struct context *context)
{
    TRY(compute_mode_admit(context));
    TRY(device_activate(context->device));
    TRY(queues_create(context));
    return stream_create(context, CU_STREAM_DEFAULT, 0, &context->legacy);
}

CUresult context_start(struct context *context, unsigned flags)
{
    context->flags = flags;
    context->attachments = 0;
    context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
    context->limits = default_limits;
    CUresult result = create_parts(context);
    if (result != CUDA_SUCCESS) {
        free_parts(context);
        return result;
    }
    context_make_live(context);
    clock_request_hold(context);
    return CUDA_SUCCESS;
}

/* A new channel loads its junctions in no stream. To free it meanwhile would be a fault. */
static CUresult await_channels(struct context *context)
{
    const struct engine_queues *engine = &context->queues->engines[KMD_COMPUTE];
    if (!context->device->gpu->links_grids)
        return CUDA_SUCCESS;
    for (const struct queue *queue = engine->queues; queue < engine->queues + engine->count; queue++)
        TRY(wait_until(context, (struct point){&queue->signals->timeline, queue->signal_count}, false));
    return CUDA_SUCCESS;
}

void context_end(struct context *context)
{
    if (context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return;
    /* After a fault, groups that it did not hit may still be at work. Freeing them stops them. */
    context->queues->wants_more = false;
    UNUSED CUresult fault = context_synchronize(context) ?: await_channels(context);
    OBSERVE(context_ends, context, false);
    foreign_waits_pass_faults_now();
    context->status = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    context_await_holders(context);
    foreign_waits_forget(context);
    free_parts(context);
    clock_request_release(context);
    deferred_run_due();
    destructors_await(true);
    await_foreign_accesses_to(context);

    for (struct context_hook *hook = context->hooks, *next; hook; hook = next) {
        next = hook->next;
        context->hooks = next;
        if (hook->ending)
            hook->ending(hook);
    }
    for (enum context_part part = 0; part < PART_COUNT; part++)
        context->parts[part] = NULL;
    events_end(context);
    await_accesses_to_memory_of(context);
    memory_release_context(context);
    heap_trim(&context->device->heap);
    heap_trim(&host_heap);
}
