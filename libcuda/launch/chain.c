#include "libcuda/launch/chain.h"

#include "libcuda/launch/stacks.h"
#include "libcuda/stream/wait.h"

#include <stdlib.h>
#include <string.h>

/* The chain as it lies in video memory. A change makes a new one while launches of the old one are pending. */
struct stored {
    struct kmd_space *space;
    struct kmd_chain memory;
    struct point last_launch;
};

struct chain {
    struct lock lock;
    struct context *context;
    size_t count;
    struct kmd_grid *grids; /* which own their parameters */
    const struct function **functions;
    const struct function *deepest; /* the one that needs the largest stack, if any needs one */
    bool changed;
    uint32_t stack_bytes; /* that `stored` was made for */
    struct stored *stored;
};

static void free_stored(void *data)
{
    struct stored *stored = data;
    kmd_chain_free(stored->space, &stored->memory);
    free(stored);
}

static void retire(struct chain *chain, struct stored *stored)
{
    run_after(chain->context, stored->last_launch, free_stored, stored);
}

static CUresult set_kernel(struct chain *chain, size_t index, const struct kernel_work *kernel)
{
    size_t bytes = kernel->grid.kernel->parameter_bytes;
    void *parameters = malloc(MAX(bytes, 1));
    if (!parameters)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (bytes)
        memcpy(parameters, kernel->grid.parameters, bytes);
    free((void *)chain->grids[index].parameters);
    chain->grids[index] = kernel->grid;
    chain->grids[index].parameters = parameters;
    chain->functions[index] = kernel->function;
    chain->changed = true;
    return CUDA_SUCCESS;
}

CUresult chain_create(struct context *context, const struct kernel_work *kernels, size_t count, struct chain **created)
{
    struct chain *chain = malloc(sizeof *chain);
    if (!chain)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *chain = (struct chain){LOCK_OF(RANK_CHAIN), context, .grids = calloc(count, sizeof *chain->grids),
                            .functions = calloc(count, sizeof *chain->functions)};
    CUresult result = chain->grids && chain->functions ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    for (; result == CUDA_SUCCESS && chain->count < count; chain->count++)
        result = set_kernel(chain, chain->count, &kernels[chain->count]);
    if (result == CUDA_SUCCESS)
        *created = chain;
    else
        chain_destroy(chain);
    return result;
}

CUresult chain_update(struct chain *chain, size_t index, const struct kernel_work *kernel)
{
    lock_take(&chain->lock);
    CUresult result = set_kernel(chain, index, kernel);
    lock_give(&chain->lock);
    return result;
}

void chain_destroy(struct chain *chain)
{
    if (!chain)
        return;
    if (chain->stored)
        retire(chain, chain->stored);
    for (size_t i = 0; i < chain->count; i++)
        free((void *)chain->grids[i].parameters);
    free(chain->grids);
    free(chain->functions);
    free(chain);
}

static void find_deepest(struct chain *chain)
{
    chain->deepest = NULL;
    for (size_t i = 0; i < chain->count; i++)
        chain->deepest = deeper_of(chain->deepest, chain->functions[i]);
}

static CUresult store(struct chain *chain, uint32_t stack_bytes)
{
    struct stored *old = chain->stored;
    if (!old || !point_reached(old->last_launch)) {
        struct stored *fresh = calloc(1, sizeof *fresh);
        if (!fresh)
            return CUDA_ERROR_OUT_OF_MEMORY;
        *fresh = (struct stored){.space = &chain->context->device->space,
                                 .last_launch = old ? old->last_launch : (struct point){0}};
        chain->stored = fresh;
        if (old)
            retire(chain, old);
    }
    for (size_t i = 0; i < chain->count; i++)
        chain->grids[i].stack_bytes = chain->functions[i]->uses_stack ? stack_bytes : 0;
    chain->stack_bytes = stack_bytes;
    enum kmd_status status = kmd_chain_store(chain->stored->space, chain->grids, chain->count, &chain->stored->memory);
    chain->changed = status != KMD_OK;
    return result_of_kmd(status);
}

CUresult chain_upload(struct chain *chain)
{
    lock_take(&chain->lock);
    if (chain->changed)
        find_deepest(chain);
    CUresult result = chain->changed && !chain->deepest ? store(chain, 0) : CUDA_SUCCESS;
    lock_give(&chain->lock);
    return result;
}

static CUresult enqueue(struct chain *chain, struct stream *stream, uint32_t stack_bytes)
{
    if (chain->changed || chain->stack_bytes != stack_bytes)
        TRY(store(chain, stack_bytes));
    struct stored *stored = chain->stored;
    TRY(stream_wait_for(stream, stored->last_launch));
    return stream_enqueue(stream, &(struct work){WORK_CHAIN, .stored_chain = &stored->memory}, &stored->last_launch);
}

static CUresult launch_locked(struct chain *chain, struct stream *stream)
{
    if (chain->changed)
        find_deepest(chain);
    if (!chain->deepest)
        return enqueue(chain, stream, 0);
    uint32_t stack_bytes;
    TRY(stacks_hold(stream, stack_needed(chain->deepest), &stack_bytes));
    CUresult result = enqueue(chain, stream, stack_bytes);
    stacks_release(chain->context);
    return result;
}

CUresult chain_launch(struct chain *chain, struct stream *stream)
{
    if (stream->context != chain->context)
        return fail(CUDA_ERROR_INVALID_CONTEXT, "the kernels of a graph belong to another context than the stream");
    lock_take(&chain->lock);
    CUresult result = chain->count ? launch_locked(chain, stream) : CUDA_SUCCESS;
    lock_give(&chain->lock);
    return result;
}
