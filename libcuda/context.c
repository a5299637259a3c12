#include "libcuda/context.h"

#include "libcuda/compute_mode.h"
#include "libcuda/crossing.h"
#include "libcuda/event.h"
#include "libcuda/fault.h"
#include "libcuda/memory.h"
#include "libcuda/queue.h"
#include "libcuda/staging.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { CONTEXT_MAGIC = 0x74786574 };

/* NVIDIA's, since programs are written against them. */
static const struct context_limits default_limits = {
    .stack_bytes = KIB,
    .printf_bytes = 8448 * KIB,
    .malloc_heap_bytes = 8 * MIB,
    .pending_launches = 2048,
    .l2_fetch_bytes = 64,
};

static _Atomic uint64_t last_id;

/* Destroyed contexts, the oldest first. So many rest here that a stale handle still finds its status. */
enum { RESTING_CONTEXTS = 1024 };
static pthread_mutex_t retired_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list retired = LIST_EMPTY_VALUE(retired);
static size_t retired_count;

void context_retire(struct context *context)
{
    pthread_mutex_lock(&retired_lock);
    list_append(&retired, &context->retired_link);
    retired_count++;
    pthread_mutex_unlock(&retired_lock);
}

static struct context *take_rested(void)
{
    struct context *context = NULL;
    pthread_mutex_lock(&retired_lock);
    if (retired_count > RESTING_CONTEXTS) {
        context = CONTAINER_OF(retired.next, struct context, retired_link);
        list_remove(&context->retired_link);
        retired_count--;
    }
    pthread_mutex_unlock(&retired_lock);
    return context;
}

struct context *context_allocate(struct device *device)
{
    struct context *context = take_rested() ?: malloc(sizeof *context);
    if (context)
        *context = (struct context){.magic = CONTEXT_MAGIC,
                                    .status = CUDA_ERROR_CONTEXT_IS_DESTROYED,
                                    .device = device,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .events = LIST_EMPTY_VALUE(context->events)};
    return context;
}

struct context *context_primary(struct device *device)
{
    pthread_mutex_lock(&device->lock);
    if (!device->primary)
        device->primary = context_allocate(device);
    struct context *primary = device->primary;
    pthread_mutex_unlock(&device->lock);
    return primary;
}

static void free_parts(struct context *context)
{
    queues_destroy(context);
    streams_end(context);
    staging_destroy(context);
    compute_mode_leave(context);
}

static CUresult create_parts(struct context *context)
{
    TRY(compute_mode_admit(context));
    TRY(device_activate(context->device));
    TRY(queues_create(context));
    TRY(staging_create(context));
    return stream_create(context, CU_STREAM_DEFAULT, 0, &context->legacy);
}

CUresult context_start(struct context *context, unsigned flags)
{
    context->id = ++last_id;
    context->flags = flags;
    context->attachments = 0;
    context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
    context->limits = default_limits;
    CUresult result = create_parts(context);
    if (result == CUDA_SUCCESS)
        context->status = CUDA_SUCCESS;
    else
        free_parts(context);
    return result;
}

void context_end(struct context *context)
{
    if (context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return;
    /* After a fault, groups that it did not hit may still be at work. Freeing them stops them. */
    context->queues->wants_more = false;
    UNUSED CUresult fault = context_synchronize(context);
    context->status = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    crossings_forget(context);
    streams_stop(context);
    free_parts(context);

    for (struct context_hook *hook = context->hooks, *next; hook; hook = next) {
        next = hook->next;
        context->hooks = next;
        if (hook->ending)
            hook->ending(hook);
    }
    for (enum context_part part = 0; part < PART_COUNT; part++)
        context->parts[part] = NULL;
    events_end(context);
    memory_release_context(context);
    heap_trim(&context->device->heap);
    heap_trim(&host_heap);
}

struct context *context_of_handle(CUcontext handle)
{
    struct context *context = (struct context *)handle;
    return (uintptr_t)handle >= KMD_HOST_PAGE_BYTES && context->magic == CONTEXT_MAGIC ? context : NULL;
}

CUresult context_from_handle(CUcontext handle, struct context **context)
{
    if (!handle)
        return context_current(context);
    *context = context_of_handle(handle);
    return *context ? (*context)->status : fail(CUDA_ERROR_INVALID_CONTEXT, "%p is no context", handle);
}

struct context_hook *context_attach(struct context *context, enum context_part part, struct context_hook *hook)
{
    pthread_mutex_lock(&context->lock);
    if (!context->parts[part]) {
        hook->next = context->hooks;
        context->hooks = context->parts[part] = hook;
    }
    pthread_mutex_unlock(&context->lock);
    return context->parts[part];
}

CUresult context_check_alone(struct context *context)
{
    TRY(context->status);
    const struct queues *queues = context->queues;
    return UNLIKELY(queues->has_notifier && kmd_notifier_fired(&queues->notifier)) ? fault_note(context) : CUDA_SUCCESS;
}

CUresult context_check(struct context *context)
{
    if (UNLIKELY(crossing_count))
        crossings_pass_faults();
    return context_check_alone(context);
}

CUresult context_waited(struct context *context, CUresult result)
{
    CUresult seen = result;
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return result;
    if (result == CUDA_SUCCESS)
        queues_catch_up(context);
    for (struct context_hook *hook = context->hooks; hook; hook = hook->next)
        if (hook->waited)
            result = hook->waited(hook, result);
    if (result != seen && result != CUDA_SUCCESS)
        atomic_compare_exchange_strong(&context->status, &seen, result);
    return result;
}
