#include "libcuda/context/context.h"

#include "libcuda/base/deferred.h"
#include "libcuda/base/worker.h"
#include "libcuda/event/event.h"
#include "libcuda/lifecycle/compute_mode.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/queue.h"
#include "libcuda/transfer/staging.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { CONTEXT_MAGIC = 0x74786574 };

/* NVIDIA's, since programs are written against them. */
static const struct context_limits default_limits = {
    .stack_bytes = KIB,
    .printf_bytes = 8448 * KIB,
    .malloc_heap_bytes = 8 * MIB,
    .pending_launches = 2048,
    .l2_fetch_bytes = 64,
};

enum { HOLD_POLL_US = 50 };

static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_id;
static struct list live = LIST_EMPTY_VALUE(live); /* by rising id */

/* Destroyed contexts, the oldest first. So many rest here that a stale handle still finds its status. */
enum { RESTING_CONTEXTS = 1024 };
static pthread_mutex_t retired_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list retired = LIST_EMPTY_VALUE(retired);
static size_t retired_count;

void context_retire(struct context *context)
{
    pthread_mutex_lock(&retired_lock);
    list_append(&retired, &context->link);
    retired_count++;
    pthread_mutex_unlock(&retired_lock);
}

static struct context *take_rested(void)
{
    struct context *context = NULL;
    pthread_mutex_lock(&retired_lock);
    if (retired_count > RESTING_CONTEXTS) {
        context = CONTAINER_OF(retired.next, struct context, link);
        list_remove(&context->link);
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
                                    .events = LIST_EMPTY_VALUE(context->events),
                                    .destroyed_streams = LIST_EMPTY_VALUE(context->destroyed_streams),
                                    .busy = {PTHREAD_MUTEX_INITIALIZER}};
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
    context->flags = flags;
    context->attachments = 0;
    context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
    context->limits = default_limits;
    CUresult result = create_parts(context);
    if (result != CUDA_SUCCESS) {
        free_parts(context);
        return result;
    }
    pthread_mutex_lock(&live_lock);
    context->id = ++last_id;
    context->status = CUDA_SUCCESS;
    list_append(&live, &context->link);
    pthread_mutex_unlock(&live_lock);
    return CUDA_SUCCESS;
}

bool context_hold(struct context *context)
{
    context->holds++;
    bool lives = context->status != CUDA_ERROR_CONTEXT_IS_DESTROYED;
    if (!lives)
        context_release(context);
    return lives;
}

void context_release(struct context *context)
{
    context->holds--;
}

CUresult contexts_visit(CUresult (*visit)(struct context *context, const void *data), const void *data)
{
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&live_lock);
    for (struct list *link = live.next; link != &live && result == CUDA_SUCCESS; link = link->next) {
        struct context *context = CONTAINER_OF(link, struct context, link);
        if (!context_hold(context))
            continue;
        pthread_mutex_unlock(&live_lock);
        result = visit(context, data);
        pthread_mutex_lock(&live_lock);
        context_release(context);
    }
    pthread_mutex_unlock(&live_lock);
    return result;
}

/* Its host queues hold it too, until they have told their callbacks and dropped the rest. */
static void await_holders(struct context *context)
{
    workers_wake();
    while (context->holds)
        usleep(HOLD_POLL_US);
    pthread_mutex_lock(&live_lock);
    list_remove(&context->link);
    pthread_mutex_unlock(&live_lock);
}

void context_end(struct context *context)
{
    if (context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return;
    /* After a fault, groups that it did not hit may still be at work. Freeing them stops them. */
    context->queues->wants_more = false;
    UNUSED CUresult fault = context_synchronize(context);
    foreign_waits_pass_faults_now();
    context->status = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    await_holders(context);
    foreign_waits_forget(context);
    free_parts(context);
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
    await_accesses_to_host_memory(context);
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
    if (UNLIKELY(foreign_wait_count))
        foreign_waits_pass_faults();
    return context_check_alone(context);
}

CUresult context_waited(struct context *context, CUresult result)
{
    CUresult seen = result;
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return result;
    if (result == CUDA_SUCCESS) {
        queues_catch_up(context);
        deferred_run_due();
    }
    for (struct context_hook *hook = context->hooks; hook; hook = hook->next)
        if (hook->waited)
            result = hook->waited(hook, result);
    if (result != seen && result != CUDA_SUCCESS)
        atomic_compare_exchange_strong(&context->status, &seen, result);
    return result;
}
