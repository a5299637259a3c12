#include "libcuda/launch/stacks.h"

#include "libcuda/module/nesting.h"
#include "libcuda/stream/busy_streams.h"
#include "libcuda/stream/queue.h"
#include "libcuda/stream/synchronize.h"

_Thread_local const struct context *stacks_held_by_task;

uint32_t stack_needed(const struct function *function)
{
    size_t bytes = MAX(function->stack_bytes, function->context->limits.stack_bytes);
    return function->uses_stack ? MAX(bytes, KMD_STACK_ALIGNMENT) : 0;
}

const struct function *deeper_of(const struct function *deepest, const struct function *function)
{
    return stack_needed(function) > (deepest ? stack_needed(deepest) : 0) ? function : deepest;
}

static CUresult grow(struct context *context, struct kmd_group *group, uint32_t bytes)
{
    if (group->stack_bytes >= bytes)
        return CUDA_SUCCESS;
    if (group->stack_bytes)
        TRY(context_synchronize(context));
    TRY(queues_open_engine(context, KMD_COMPUTE)); /* makes the group */
    enum kmd_status status = kmd_group_resize_stacks(group, bytes);
    if (status == KMD_OUT_OF_MEMORY) {
        heap_reclaim(&context->device->heap);
        status = kmd_group_resize_stacks(group, bytes);
    }
    if (status != KMD_OK)
        return fail(result_of_kmd(status),
                    "no device memory for stacks of %u bytes; free some, or lower CU_LIMIT_STACK_SIZE", bytes);
    CUresult result = context_configure_soon(context, kmd_push_local_memory, &context->queues->stacks_known);
    if (result != CUDA_SUCCESS)
        group->stack_bytes = 0; /* the engine does not know of it */
    return result;
}

/* The engine learns of earlier stacks soon, whatever the program does. */
static bool has_pending_work(struct context *context)
{
    FOR_EACH_BUSY_STREAM (stream, context) {
        struct point point = stream_point(stream), known = context->queues->stacks_known;
        if (!point_reached(point) && (point.timeline != known.timeline || point.value != known.value))
            return true;
    }
    return false;
}

void stacks_prepare(struct context *context, uint32_t needed_bytes)
{
    struct queues *queues = context->queues;
    struct kmd_group *group = &queues->engines[KMD_COMPUTE].group;
    if (needed_bytes > context->device->gpu->target->limits.max_stack_bytes || !rwlock_try_write(&queues->stacks_lock))
        return;
    if (!group->stack_bytes || !has_pending_work(context)) {
        UNUSED CUresult result = grow(context, group, needed_bytes); /* the launch tries again, and reports it */
    }
    rwlock_give(&queues->stacks_lock);
}

void stacks_follow_limit(struct context *context)
{
    if (context->queues->engines[KMD_COMPUTE].group.stack_bytes)
        stacks_prepare(context, context->limits.stack_bytes);
}

static CUresult hold(struct context *context, uint32_t needed_bytes, uint32_t *stack_bytes)
{
    struct queues *queues = context->queues;
    struct kmd_group *group = &queues->engines[KMD_COMPUTE].group;
    if (needed_bytes > context->device->gpu->target->limits.max_stack_bytes)
        return fail(CUDA_ERROR_INVALID_VALUE, "a kernel needs a stack of %u bytes, and a thread can have %u",
                    needed_bytes, context->device->gpu->target->limits.max_stack_bytes);
    for (;;) {
        rwlock_read(&queues->stacks_lock);
        *stack_bytes = group->stack_bytes;
        if (*stack_bytes >= needed_bytes)
            return CUDA_SUCCESS;
        rwlock_give(&queues->stacks_lock);

        rwlock_write(&queues->stacks_lock);
        CUresult result = grow(context, group, needed_bytes);
        rwlock_give(&queues->stacks_lock);
        TRY(result);
    }
}

CUresult stacks_hold(struct stream *stream, uint32_t needed_bytes, uint32_t *stack_bytes)
{
    struct context *context = stream->context;
    if (UNLIKELY(stacks_held_by_task == context)) {
        *stack_bytes = context->queues->engines[KMD_COMPUTE].group.stack_bytes;
        return CUDA_SUCCESS;
    }
    TRY(hold(context, needed_bytes, stack_bytes));
    CUresult result = stream_wait_for(stream, context->queues->stacks_known);
    if (result != CUDA_SUCCESS)
        stacks_release(context);
    return result;
}

void stacks_release(struct context *context)
{
    if (LIKELY(stacks_held_by_task != context))
        rwlock_give(&context->queues->stacks_lock);
}

CUresult launch_with_stack(struct stream *stream, const struct work *work)
{
    struct work sized = *work;
    TRY(stacks_hold(stream, stack_needed(work->kernel.function), &sized.kernel.grid.stack_bytes));
    CUresult result = function_is_parent(work->kernel.function) ? nesting_hooks.launch(stream, &sized)
                                                                : stream_enqueue(stream, &sized, NULL);
    stacks_release(stream->context);
    return result;
}
