/* Local memory, which holds the stacks of all threads that the GPU can run at once. A context has none until a kernel
 * needs it. All its kernels must agree on the size of a stack, so growing it waits for those that are pending. */
#pragma once

#include "libcuda/stream.h"

/* What a launch of the function must give each thread. */
uint32_t stack_needed(const struct function *function);

/* Makes stacks at least that large, gives their size, and keeps it so until stacks_release. */
MUST_CHECK CUresult stacks_hold(struct context *context, uint32_t needed_bytes, uint32_t *stack_bytes);
void stacks_release(struct context *context);

MUST_CHECK CUresult launch_with_stack(struct stream *stream, const struct work *work);
