/* Local memory, which holds the stacks of all threads that the GPU can run at once. A context has none until a kernel
 * needs it. All its kernels must agree on the size of a stack, so growing it waits for those that are pending. */
#pragma once

#include "libcuda/module/function.h"
#include "libcuda/stream/enqueue.h"

/* What a launch of the function must give each thread. */
uint32_t stack_needed(const struct function *function);

/* The one that needs the larger stack. `deepest` may be NULL, and stays so while no function needs one. */
const struct function *deeper_of(const struct function *deepest, const struct function *function);

/* Makes stacks at least that large, gives their size, and keeps it so until stacks_release. The stream's later work can
 * use them. */
MUST_CHECK CUresult stacks_hold(struct stream *stream, uint32_t needed_bytes, uint32_t *stack_bytes);
void stacks_release(struct context *context);

/* Grows the stacks ahead of a launch if that means no wait, so that the launch need not wait for pending work. */
void stacks_prepare(struct context *context, uint32_t needed_bytes);

/* The same for the context's limit, if it has stacks. */
void stacks_follow_limit(struct context *context);

/* Set while a worker launches for a task that was enqueued with the stacks held. They cannot change until that task has
 * ended, and whoever wants to change them waits for it with the lock in hand. */
extern _Thread_local const struct context *stacks_held_by_task;

MUST_CHECK CUresult launch_with_stack(struct stream *stream, const struct work *work);

/* Enqueues a kernel, with a stack if it uses one. */
MUST_CHECK static inline CUresult launch_kernel(struct stream *stream, const struct work *work)
{
    return UNLIKELY(work->kernel.function->uses_stack) ? launch_with_stack(stream, work)
                                                       : stream_enqueue(stream, work, NULL);
}
