#include "libcuda/launch/network.h"

#include "libcuda/base/deferred.h"
#include "libcuda/launch/stacks.h"
#include "libcuda/stream/wait.h"
#include "util/log.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_COPIES = 6,
    NODES_AHEAD = 16,   /* take longer to run than a channel takes to notice a fence and to link a launch */
    LARGE_NODES = 1024, /* beside which that time does not count */
};

/* One copy of the network in video memory. */
struct stored {
    struct kmd_space *space;
    struct kmd_network memory;
    uint64_t version; /* of the network that it holds; 0 if it holds nothing whole */
    uint32_t stack_bytes;
    struct point last_launch;
    size_t loaded_joins; /* once there are any, it cannot be stored anew */
};

struct node_state {
    const struct function *function;
    uint64_t grid_version, parameters_version; /* of their last changes */
};

struct network {
    struct lock lock;
    struct context *context;
    uint64_t context_id;            /* a primary context starts anew in place */
    struct kmd_network_shape shape; /* whose grids own their parameters */
    ARRAY(struct node_state) states;
    uint64_t version;               /* grows with each change */
    const struct function *deepest; /* the one that needs the largest stack, if any needs one */
    bool knows_deepest;
    struct point last_launch;
    struct stored *copies[MAX_COPIES]; /* in the order of their last launches */
    unsigned copy_count;
};

static void free_stored(void *data)
{
    struct stored *stored = data;
    kmd_network_free(stored->space, &stored->memory);
    free(stored);
}

/* Enqueues the action for each join from `*count` on, and counts them. */
static CUresult enqueue_joins(struct stream *stream, struct stored *stored, enum kmd_join_action action, size_t *count)
{
    for (; *count < stored->memory.joins.count; *count += KMD_JOINS_PER_SUBMISSION) {
        const struct work work = {WORK_JOINS, .stored_network = &stored->memory, *count, action};
        TRY(stream_enqueue(stream, &work, &stored->last_launch));
    }
    return CUDA_SUCCESS;
}

static CUresult drop_joins_in(struct stream *stream, struct stored *stored)
{
    TRY(stream_wait_for(stream, stored->last_launch));
    return enqueue_joins(stream, stored, KMD_DROP_JOINS, &(size_t){0});
}

/* The legacy stream serves if memory is short. If that fails too, the context has a fault and runs nothing more. */
static void drop_joins(struct context *context, struct stored *stored)
{
    struct stream *stream;
    CUresult result = stream_create_internal(context, 0, &stream);
    if (result == CUDA_SUCCESS) {
        stream->shares_channel = true;
        result = drop_joins_in(stream, stored);
        stream_destroy(stream);
    }
    if (result != CUDA_SUCCESS && drop_joins_in(context->legacy, stored) != CUDA_SUCCESS)
        log_note("the scheduler could not be told to forget a graph");
}

/* Gives the point at which its memory is free. */
static struct point retire(struct network *network, struct stored *stored)
{
    struct context *context = network->context;
    if (stored->loaded_joins && context_hold(context)) {
        if (context->id == network->context_id && context->status == CUDA_SUCCESS)
            drop_joins(context, stored);
        context_release(context);
    }
    struct point freed = stored->last_launch;
    run_after(context, freed, free_stored, stored);
    return freed;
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
    const struct kmd_time_request end_time = grid->end_time;
    *grid = kernel->grid;
    grid->end_time = end_time;
    grid->parameters = parameters;
    network->states.items[index] = (struct node_state){kernel->function, ++network->version};
    network->knows_deepest = false;
    return CUDA_SUCCESS;
}

CUresult network_create(struct context *context, struct network **created)
{
    *created = malloc(sizeof **created);
    if (!*created)
        return CUDA_ERROR_OUT_OF_MEMORY;
    **created = (struct network){LOCK_OF(RANK_NETWORK), context, context->id};
    return CUDA_SUCCESS;
}

CUresult network_add(struct network *network, const struct kernel_work *kernel, enum kmd_node_kind kind,
                     uint32_t *index)
{
    *index = network->states.count;
    if (!ARRAY_RESERVE(&network->states, *index + 1) ||
        !ARRAY_PUSH(&network->shape.nodes, (struct kmd_node){.kind = kind}))
        return CUDA_ERROR_OUT_OF_MEMORY;
    network->states.items[network->states.count++] = (struct node_state){0};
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

void network_update_parameters(struct network *network, uint32_t index, const void *parameters)
{
    lock_take(&network->lock);
    const struct kmd_grid *grid = &network->shape.nodes.items[index].grid;
    memcpy((void *)grid->parameters, parameters, grid->kernel->parameter_bytes);
    network->states.items[index].parameters_version = ++network->version;
    lock_give(&network->lock);
}

void network_time_nodes(struct network *network, struct kmd_time_request first, size_t stride)
{
    lock_take(&network->lock);
    network->version++;
    for (size_t i = 0; i < network->states.count; i++) {
        network->shape.nodes.items[i].grid.end_time =
            (struct kmd_time_request){first.address + i * stride, first.serial};
        network->states.items[i].grid_version = network->version;
    }
    lock_give(&network->lock);
}

const struct kmd_network_shape *network_shape(const struct network *network)
{
    return &network->shape;
}

void network_destroy(struct network *network)
{
    if (!network)
        return;
    for (unsigned i = 0; i < network->copy_count; i++)
        retire(network, network->copies[i]);
    ARRAY_FOR_EACH (node, &network->shape.nodes)
        free((void *)node->grid.parameters);
    ARRAY_FREE(&network->shape.nodes);
    ARRAY_FREE(&network->shape.links);
    ARRAY_FREE(&network->states);
    free(network);
}

static const struct function *deepest_function(struct network *network)
{
    if (!network->knows_deepest) {
        network->deepest = NULL;
        ARRAY_FOR_EACH (state, &network->states)
            if (state->function)
                network->deepest = deeper_of(network->deepest, state->function);
        network->knows_deepest = true;
    }
    return network->deepest;
}

/* ---- The copies ---- */

static bool is_current(const struct network *network, const struct stored *stored, uint32_t stack_bytes)
{
    return stored->version == network->version && stored->stack_bytes == stack_bytes;
}

static void set_stacks(struct network *network, uint32_t stack_bytes)
{
    for (size_t i = 0; i < network->states.count; i++) {
        const struct function *function = network->states.items[i].function;
        network->shape.nodes.items[i].grid.stack_bytes = function && function->uses_stack ? stack_bytes : 0;
    }
}

/* False if a node cannot be stored by itself. */
static bool store_changes(struct network *network, struct stored *stored)
{
    for (size_t i = 0; i < network->states.count; i++) {
        const struct node_state *state = &network->states.items[i];
        if (state->grid_version > stored->version) {
            if (!kmd_network_store_node(stored->space, &stored->memory, i))
                return false;
        } else if (state->parameters_version > stored->version) {
            kmd_network_store_parameters(&stored->memory, i);
        }
    }
    return true;
}

/* The copy is at rest. One that would have to be stored anew, and cannot be, stays out of date. */
static CUresult bring_up_to_date(struct network *network, struct stored *stored, uint32_t stack_bytes)
{
    if (is_current(network, stored, stack_bytes))
        return CUDA_SUCCESS;
    enum kmd_status status = KMD_OK;
    if (deepest_function(network))
        set_stacks(network, stack_bytes);
    if (!stored->version || stored->stack_bytes != stack_bytes || !store_changes(network, stored)) {
        stored->version = 0;
        if (stored->loaded_joins)
            return CUDA_SUCCESS;
        stored->stack_bytes = stack_bytes;
        status = kmd_network_store(stored->space, &network->shape, &stored->memory);
    }
    kmd_window_flush();
    stored->version = status == KMD_OK ? network->version : 0;
    return result_of_kmd(status);
}

static struct stored *remove_copy(struct network *network, unsigned index)
{
    struct stored *stored = network->copies[index];
    for (network->copy_count--; index < network->copy_count; index++)
        network->copies[index] = network->copies[index + 1];
    return stored;
}

static void move_to_end(struct network *network, unsigned index)
{
    struct stored *stored = remove_copy(network, index);
    network->copies[network->copy_count++] = stored;
}

static unsigned copies_wanted(const struct network *network)
{
    size_t nodes = network->states.count;
    return nodes >= LARGE_NODES ? 1 : MIN(1 + divide_up(NODES_AHEAD, nodes), MAX_COPIES);
}

static CUresult add_copy(struct network *network, uint32_t stack_bytes)
{
    struct stored *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return CUDA_ERROR_OUT_OF_MEMORY;
    fresh->space = &network->context->device->space;
    CUresult result = bring_up_to_date(network, fresh, stack_bytes);
    if (result != CUDA_SUCCESS) {
        free_stored(fresh);
        return result;
    }
    if (network->copy_count == copies_wanted(network))
        retire(network, remove_copy(network, 0));
    network->copies[network->copy_count++] = fresh;
    return CUDA_SUCCESS;
}

/* Takes the place of one that was at rest, whose memory is free at that point. */
static CUresult replace_copy(struct network *network, uint32_t stack_bytes, struct point freed)
{
    CUresult result = add_copy(network, stack_bytes);
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return result;
    TRY(wait_until(network->context, freed, false));
    deferred_run_due();
    return add_copy(network, stack_bytes);
}

/* Puts a current copy at the end of the list: the last one that is at rest, else a new one, else the oldest. */
static CUresult choose_copy(struct network *network, uint32_t stack_bytes)
{
    for (unsigned i = network->copy_count; i-- > 0;) {
        if (point_reached(network->copies[i]->last_launch)) {
            TRY(bring_up_to_date(network, network->copies[i], stack_bytes));
            if (!is_current(network, network->copies[i], stack_bytes))
                return replace_copy(network, stack_bytes, retire(network, remove_copy(network, i)));
            move_to_end(network, i);
            return CUDA_SUCCESS;
        }
    }
    if (!network->copy_count || !is_current(network, network->copies[0], stack_bytes))
        return add_copy(network, stack_bytes);
    if (network->copy_count == copies_wanted(network) || add_copy(network, stack_bytes) != CUDA_SUCCESS)
        move_to_end(network, 0);
    return CUDA_SUCCESS;
}

CUresult network_upload(struct network *network)
{
    lock_take(&network->lock);
    bool is_there = network->copy_count && is_current(network, network->copies[network->copy_count - 1], 0);
    CUresult result =
        network->version && !is_there && !deepest_function(network) ? choose_copy(network, 0) : CUDA_SUCCESS;
    lock_give(&network->lock);
    return result;
}

/* ---- Launching ---- */

static CUresult enqueue(struct network *network, struct stream *stream, uint32_t stack_bytes)
{
    TRY(choose_copy(network, stack_bytes));
    struct stored *stored = network->copies[network->copy_count - 1];
    TRY(stream_wait_for(stream, network->last_launch));
    const struct work work = {WORK_NETWORK, .stored_network = &stored->memory, .last_launch = stored->last_launch};
    CUresult result = enqueue_joins(stream, stored, KMD_LOAD_JOINS, &stored->loaded_joins)
                          ?: stream_enqueue(stream, &work, &stored->last_launch);
    network->last_launch = stored->last_launch;
    return result;
}

static CUresult launch_locked(struct network *network, struct stream *stream)
{
    const struct function *deepest = deepest_function(network);
    if (!deepest)
        return enqueue(network, stream, 0);
    uint32_t stack_bytes;
    TRY(stacks_hold(stream, stack_needed(deepest), &stack_bytes));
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
    CUresult result = network->version ? launch_locked(network, stream) : CUDA_SUCCESS;
    lock_give(&network->lock);
    return result;
}
