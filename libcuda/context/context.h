/* A context: its settings, the lists of what it owns, and the hooks by which higher layers keep state in it. */
#pragma once

#include "libcuda/base/point.h"
#include "libcuda/device/device.h"

/* Lets another part of the library keep state in a context. Each function may be NULL, and none runs under a lock. */
struct context_hook {
    struct context_hook *next;

    /* A wait for the GPU has ended, with or without a fault. The wait returns what this returns. */
    CUresult (*waited)(struct context_hook *hook, CUresult result);

    /* The context ends and its GPU is idle. This may free the hook. The hook attached last is called first. */
    void (*ending)(struct context_hook *hook);
};

/* The hooks that are found by name. */
enum context_part {
    PART_MODULES,
    PART_DEVICE_RUNTIME,
    PART_NESTED_ROUTINES,
    PART_NEST,
    PART_PRIVATE,
    PART_TEXTURES,
    PART_POOLS,
    PART_BUILTINS,
    PART_STAGING,
    PART_PEERS,
    PART_SHARED_EVENTS,
    PART_COUNT
};

struct context_limits {
    size_t stack_bytes, printf_bytes, malloc_heap_bytes, pending_launches, l2_fetch_bytes, persisting_l2_bytes;
    bool printf_in_use, malloc_heap_in_use; /* their sizes can change no more */
};

typedef ARRAY(struct point) point_list;

/* See busy_streams.h. */
struct busy_streams {
    struct lock lock;
    struct stream *_Atomic first;
    _Atomic size_t count;
};

/* A context is never freed, so a stale handle still finds its status. A primary context starts anew in place. */
struct context {
    uint32_t magic;
    _Atomic CUresult status; /* CUDA_SUCCESS, a sticky fault, or CUDA_ERROR_CONTEXT_IS_DESTROYED */
    struct device *device;
    uint64_t id; /* new at each start */
    _Atomic unsigned flags;
    _Atomic unsigned attachments; /* by cuCtxAttach */
    bool holds_clock;             /* it counts for the request of the full clock */
    CUfunc_cache cache_config;
    struct context_limits limits;
    struct context_hook *_Atomic hooks, *_Atomic parts[PART_COUNT];

    struct lock lock; /* guards the next three, and the making of streams and hooks */
    struct list events, destroyed_streams;
    point_list awaited;             /* by all its streams */
    struct stream *_Atomic streams; /* only grows, so it is read without a lock */
    struct busy_streams busy;
    struct stream *legacy;
    _Atomic bool blocking_work;       /* a blocking stream has work that the legacy stream has not waited for */
    _Atomic unsigned captures;        /* streams of this context that capture */
    _Atomic uint64_t code_generation; /* counts uploads of code */
    struct queues *queues;
    _Atomic unsigned holds;
    struct list link; /* among the live contexts, or the retired ones */
};

/* The top of this thread's stack. It may be NULL or destroyed. */
extern _Thread_local struct context *current_context __attribute__((tls_model("initial-exec")));

/* Fails if there is none, or it has faulted or ended. */
MUST_CHECK static inline CUresult context_current(struct context **context)
{
    *context = current_context;
    return LIKELY(*context) ? (*context)->status : CUDA_ERROR_INVALID_CONTEXT;
}

/* Whether the life of the context that had this id is over. A primary context may have started anew since. */
static inline bool context_has_ended(const struct context *context, uint64_t id)
{
    return context->id != id || context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* NULL for what is no context. A green one gives its primary context. */
struct context *context_of_handle(CUcontext handle);

/* As context_current, for a handle. NULL means the current context. */
MUST_CHECK CUresult context_from_handle(CUcontext handle, struct context **context);

/* The device to name for memory that lies on none that the program sees. */
static inline struct device *device_at_hand(void)
{
    return current_context ? current_context->device : &devices[0];
}

static inline CUcontext context_handle(struct context *context)
{
    return (CUcontext)context;
}

/* This thread's stack of contexts. `green` may be NULL. Popping an empty stack gives NULL. */
struct green;
MUST_CHECK CUresult context_push(struct context *context, struct green *green);
CUcontext context_pop(void);

/* A number that no context has had, green or not. */
uint64_t context_new_id(void);

/* The device's primary context, whether active or not. NULL only if memory runs out. */
struct context *context_primary(struct device *device);

/* Attaches `hook` as that part unless another thread was first, and returns the one that is attached. */
struct context_hook *context_attach(struct context *context, enum context_part part, struct context_hook *hook);

/* Keeps a context that the caller does not own from ending under it. False if it has ended. Every wait in it returns
 * when it is about to end. */
MUST_CHECK bool context_hold(struct context *context);
void context_release(struct context *context);

/* Holds each live context in turn and calls the function, until one call fails. */
MUST_CHECK CUresult contexts_visit(CUresult (*visit)(struct context *context, const void *data), const void *data);

/* Call after writing code, so that the next launch drops what the SMs have cached. */
static inline void context_code_changed(struct context *context)
{
    context->code_generation++;
}

/* Makes a context that has ended. */
MUST_CHECK struct context *context_allocate(struct device *device);

/* For lifecycle/. The first gives it an id and lists it as live. The second, once its status says that it has ended,
 * waits for those that hold it and takes it off that list. */
void context_make_live(struct context *context);
void context_await_holders(struct context *context);

/* Lets a context that has ended for good serve, much later, as a new one. */
void context_retire(struct context *context);
