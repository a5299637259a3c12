/* A green context: a share of a device's SMs, with streams of its own, within the primary context. All else is the
 * primary context's. Its handle is a CUcontext too, which context_of_handle takes for the primary context. */
#pragma once

#include "libcuda/context/context.h"

enum { GREEN_MAGIC = 0x4e455247 }; /* "GREN" */

struct green {
    _Atomic uint32_t magic;
    struct context *context;
    uint64_t context_id, id;
    const struct share *share;
    const struct kmd_partition *partition; /* NULL for the whole GPU. It is never freed */
    struct stream *default_stream;
    point_list awaited; /* by all its streams; under the context's lock */
};

/* NULL unless the top of this thread's stack is one. current_context is then its primary context. */
extern _Thread_local struct green *current_green __attribute__((tls_model("initial-exec")));

/* NULL for what is no green context. */
static inline struct green *green_of_handle(const void *handle)
{
    struct green *green = (struct green *)handle;
    return (uintptr_t)handle >= KMD_HOST_PAGE_BYTES && green->magic == GREEN_MAGIC ? green : NULL;
}

/* The same, where NULL means the current context. */
static inline struct green *green_meant_by(CUcontext handle)
{
    return green_of_handle(handle ?: (CUcontext)current_green);
}

/* It ends with its primary context too. */
static inline CUresult green_status(const struct green *green)
{
    bool lives = green->magic && green->context->id == green->context_id;
    return lives ? green->context->status : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static inline const struct kmd_partition *partition_of(const struct green *green)
{
    return green ? green->partition : NULL;
}

/* How the program knows a context, or a green one within it. */
static inline CUcontext handle_within(struct context *context, struct green *green)
{
    return green ? (CUcontext)green : context_handle(context);
}

/* Puts a context, or a green one within it, in the place of the current one. */
static inline void context_set_current(struct context *context, struct green *green)
{
    current_context = context;
    current_green = green;
}
