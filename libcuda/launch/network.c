#include "libcuda/launch/network.h"

#include "libcuda/launch/stacks.h"
#include "libcuda/stream/wait.h"

#include <stdlib.h>
#include <string.h>

/* The network as it lies in video memory. A change makes a new one while launches of the old one are pending. */
struct stored {
    struct kmd_space *space;
    struct kmd_network memory;
    struct point last_launch;
    size_t loaded_joins;
};

struct network {
    struct lock lock;
    struct context *context;
    struct kmd_network_shape shape;           /* whose grids own their parameters */
    ARRAY(const struct function *) functions; /* by node */
    const struct function *deepest;           /* the one that needs the largest stack, if any needs one */
    bool changed;
    uint32_t stack_bytes; /* that `stored` was made for */
    struct stored *stored;
};

static void free_stored(void *data)
{
    struct stored *stored = data;
    kmd_network_free(stored->space, &stored->memory);
    free(stored);
}

static void retire(struct network *network, struct stored *stored)
{
    run_after(network->context, stored->last_launch, free_stored, stored);
}

static CUresult set_kernel(struct network *network, uint32_t index, const struct kernel_work *kernel)
{
    size_t bytes = kernel->grid.kernel->parameter_bytes;
    void *parameters = malloc(MAX(bytes, 1));
    if (!parameters)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (bytes)
        memcpy(parameters, kernel->grid.parameters, bytes);
    struct kmd_grid *grid = &network->shape.nodes.items[index].grid;
    free((void *)grid->parameters);
    *grid = kernel->grid;
    grid->parameters = parameters;
    network->functions.items[index] = kernel->function;
    network->changed = true;
    return CUDA_SUCCESS;
}

CUresult network_create(struct context *context, struct network **created)
{
    *created = malloc(sizeof **created);
    if (!*created)
        return CUDA_ERROR_OUT_OF_MEMORY;
    **created = (struct network){LOCK_OF(RANK_NETWORK), context};
    return CUDA_SUCCESS;
}

CUresult network_add(struct network *network, const struct kernel_work *kernel, enum kmd_node_kind kind,
                     uint32_t *index)
{
    *index = network->functions.count;
    if (!ARRAY_RESERVE(&network->functions, *index + 1) ||
        !ARRAY_PUSH(&network->shape.nodes, (struct kmd_node){.kind = kind}))
        return CUDA_ERROR_OUT_OF_MEMORY;
    network->functions.items[network->functions.count++] = NULL;
    return kernel ? set_kernel(network, *index, kernel) : CUDA_SUCCESS;
}

CUresult network_link(struct network *network, struct kmd_link link)
{
    return ARRAY_PUSH(&network->shape.links, link) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult network_update(struct network *network, uint32_t index, const struct kernel_work *kernel)
{
    lock_take(&network->lock);
    CUresult result = set_kernel(network, index, kernel);
    lock_give(&network->lock);
    return result;
}

void network_destroy(struct network *network)
{
    if (!network)
        return;
    if (network->stored)
        retire(network, network->stored);
    ARRAY_FOR_EACH (node, &network->shape.nodes)
        free((void *)node->grid.parameters);
    ARRAY_FREE(&network->shape.nodes);
    ARRAY_FREE(&network->shape.links);
    ARRAY_FREE(&network->functions);
    free(network);
}

static void find_deepest(struct network *network)
{
    network->deepest = NULL;
    ARRAY_FOR_EACH (function, &network->functions)
        if (*function)
            network->deepest = deeper_of(network->deepest, *function);
}

static CUresult store(struct network *network, uint32_t stack_bytes)
{
    struct stored *old = network->stored;
    if (!old || !point_reached(old->last_launch)) {
        struct stored *fresh = calloc(1, sizeof *fresh);
        if (!fresh)
            return CUDA_ERROR_OUT_OF_MEMORY;
        *fresh = (struct stored){.space = &network->context->device->space,
                                 .last_launch = old ? old->last_launch : (struct point){0}};
        network->stored = fresh;
        if (old)
            retire(network, old);
    }
    for (size_t i = 0; i < network->functions.count; i++) {
        const struct function *function = network->functions.items[i];
        network->shape.nodes.items[i].grid.stack_bytes = function && function->uses_stack ? stack_bytes : 0;
    }
    network->stack_bytes = stack_bytes;
    network->stored->loaded_joins = 0;
    enum kmd_status status = kmd_network_store(network->stored->space, &network->shape, &network->stored->memory);
    network->changed = status != KMD_OK;
    return result_of_kmd(status);
}

CUresult network_upload(struct network *network)
{
    lock_take(&network->lock);
    if (network->changed)
        find_deepest(network);
    CUresult result = network->changed && !network->deepest ? store(network, 0) : CUDA_SUCCESS;
    lock_give(&network->lock);
    return result;
}

static CUresult enqueue(struct network *network, struct stream *stream, uint32_t stack_bytes)
{
    if (network->changed || network->stack_bytes != stack_bytes)
        TRY(store(network, stack_bytes));
    struct stored *stored = network->stored;
    TRY(stream_wait_for(stream, stored->last_launch));
    for (; stored->loaded_joins < stored->memory.joins.count; stored->loaded_joins += KMD_JOINS_PER_SUBMISSION) {
        const struct work joins = {WORK_JOINS, .stored_network = &stored->memory, .first_join = stored->loaded_joins};
        TRY(stream_enqueue(stream, &joins, &stored->last_launch));
    }
    return stream_enqueue(stream, &(struct work){WORK_NETWORK, .stored_network = &stored->memory},
                          &stored->last_launch);
}

static CUresult launch_locked(struct network *network, struct stream *stream)
{
    if (network->changed)
        find_deepest(network);
    if (!network->deepest)
        return enqueue(network, stream, 0);
    uint32_t stack_bytes;
    TRY(stacks_hold(stream, stack_needed(network->deepest), &stack_bytes));
    CUresult result = enqueue(network, stream, stack_bytes);
    stacks_release(network->context);
    return result;
}

CUresult network_launch(struct network *network, struct stream *stream)
{
    if (stream->context != network->context)
        return fail(CUDA_ERROR_INVALID_CONTEXT, "the kernels of a graph belong to another context than the stream");
    lock_take(&network->lock);
    /* One that has no kernel has never changed. */
    CUresult result = network->changed || network->stored ? launch_locked(network, stream) : CUDA_SUCCESS;
    lock_give(&network->lock);
    return result;
}
