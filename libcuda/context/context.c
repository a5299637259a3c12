#include "libcuda/context/context.h"

#include "libcuda/base/worker.h"
#include "libcuda/context/green.h"

#include <stdlib.h>
#include <unistd.h>

enum { CONTEXT_MAGIC = 0x74786574 };

enum { HOLD_POLL_US = 50 };

static struct lock live_lock = LOCK_OF(RANK_LIVE_CONTEXTS);
static _Atomic uint64_t last_id;
static struct list live = LIST_EMPTY_VALUE(live); /* by rising id */

/* Destroyed contexts, the oldest first. So many rest here that a stale handle still finds its status. */
enum { RESTING_CONTEXTS = 1024 };
static struct lock retired_lock = LOCK_OF(RANK_RETIRED_CONTEXTS);
static struct list retired = LIST_EMPTY_VALUE(retired);
static size_t retired_count;

void context_retire(struct context *context)
{
    lock_take(&retired_lock);
    list_append(&retired, &context->link);
    retired_count++;
    lock_give(&retired_lock);
}

static struct context *take_rested(void)
{
    struct context *context = NULL;
    lock_take(&retired_lock);
    if (retired_count > RESTING_CONTEXTS) {
        context = CONTAINER_OF(retired.next, struct context, link);
        list_remove(&context->link);
        retired_count--;
    }
    lock_give(&retired_lock);
    return context;
}

struct context *context_allocate(struct device *device)
{
    struct context *context = take_rested() ?: malloc(sizeof *context);
    if (context)
        *context = (struct context){.magic = CONTEXT_MAGIC,
                                    .status = CUDA_ERROR_CONTEXT_IS_DESTROYED,
                                    .device = device,
                                    .lock = LOCK_OF(RANK_CONTEXT),
                                    .events = LIST_EMPTY_VALUE(context->events),
                                    .destroyed_streams = LIST_EMPTY_VALUE(context->destroyed_streams),
                                    .busy = {LOCK_OF(RANK_BUSY_STREAMS)}};
    return context;
}

struct context *context_primary(struct device *device)
{
    lock_take(&device->lock);
    if (!device->primary)
        device->primary = context_allocate(device);
    struct context *primary = device->primary;
    lock_give(&device->lock);
    return primary;
}

uint64_t context_new_id(void)
{
    return ++last_id;
}

void context_make_live(struct context *context)
{
    lock_take(&live_lock);
    context->id = context_new_id();
    context->status = CUDA_SUCCESS;
    list_append(&live, &context->link);
    lock_give(&live_lock);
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
    lock_take(&live_lock);
    for (struct list *link = live.next; link != &live && result == CUDA_SUCCESS; link = link->next) {
        struct context *context = CONTAINER_OF(link, struct context, link);
        if (!context_hold(context))
            continue;
        lock_give(&live_lock);
        result = visit(context, data);
        lock_take(&live_lock);
        context_release(context);
    }
    lock_give(&live_lock);
    return result;
}

/* Its host queues hold it too, until they have told their callbacks and dropped the rest. */
void context_await_holders(struct context *context)
{
    workers_wake();
    while (context->holds)
        usleep(HOLD_POLL_US);
    lock_take(&live_lock);
    list_remove(&context->link);
    lock_give(&live_lock);
}

struct context *context_of_handle(CUcontext handle)
{
    struct context *context = (struct context *)handle;
    const struct green *green = green_of_handle(handle);
    if (green)
        return green->context;
    return (uintptr_t)handle >= KMD_HOST_PAGE_BYTES && context->magic == CONTEXT_MAGIC ? context : NULL;
}

CUresult context_from_handle(CUcontext handle, struct context **context)
{
    if (!handle)
        return context_current(context);
    *context = context_of_handle(handle);
    if (green_of_handle(handle))
        return green_status(green_of_handle(handle));
    return *context ? (*context)->status : fail(CUDA_ERROR_INVALID_CONTEXT, "%p is no context", handle);
}

struct context_hook *context_attach(struct context *context, enum context_part part, struct context_hook *hook)
{
    lock_take(&context->lock);
    if (!context->parts[part]) {
        hook->next = context->hooks;
        context->hooks = context->parts[part] = hook;
    }
    lock_give(&context->lock);
    return context->parts[part];
}
