/* What a node does. An action is made from the program's description or from a stream's captured work. It is checked
 * then, and owns copies of all that it was given. */
#include "libcuda/graph/allocation.h"
#include "libcuda/launch/check.h"
#include "libcuda/launch/limits.h"
#include "libcuda/module/library.h"
#include "libcuda/work/check.h"
#include "libcuda/work/copy_batch.h"
#include "loader/variables.h"

#include <stdlib.h>
#include <string.h>

enum { IF_BODIES = 2 }; /* then and else */

void action_free(struct action *action)
{
    ARRAY_FOR_EACH (body, &action->bodies)
        graph_destroy(*body);
    if (action->memory)
        graph_memory_release(action->memory);
    ARRAY_FREE(&action->bodies);
    ARRAY_FREE(&action->attributes);
    free(action->storage);
}

/* ---- What the program may destroy first ---- */

static struct watch watch_array(CUarray handle)
{
    return handle ? handle_watch(handle) : (struct watch){0};
}

static void set_watches(struct action *action)
{
    const struct work *work = &action->work;
    action->context_id = action->context ? action->context->id : 0;
    action->green_watch = action->green ? handle_watch(action->green) : (struct watch){0};
    switch (action->given.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: action->watches[0] = handle_watch(action->given.kernel.func); break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: action->watches[0] = handle_watch(action->given.eventWait.event); break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: action->watches[0] = handle_watch(action->given.eventRecord.event); break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        action->watches[0] = watch_array(work->copy.from.array);
        action->watches[1] = watch_array(work->copy.to.array);
        break;
    default: break;
    }
}

static bool has_lost_context(const struct action *action)
{
    return action->context &&
           (watch_has_lapsed(action->green_watch) || context_has_ended(action->context, action->context_id));
}

bool action_has_lapsed(const struct action *action)
{
    return has_lost_context(action) || watch_has_lapsed(action->watches[0]) || watch_has_lapsed(action->watches[1]);
}

CUresult action_check(const struct action *action)
{
    if (LIKELY(!action_has_lapsed(action)))
        return CUDA_SUCCESS;
    if (has_lost_context(action))
        return fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the graph has nodes of a context that has ended");
    CUgraphNodeType type = action->given.type;
    return fail(CUDA_ERROR_INVALID_HANDLE, "a node of the graph uses %s. Keep that for as long as the graph is used",
                type == CU_GRAPH_NODE_TYPE_KERNEL   ? "a kernel whose module or library has been unloaded"
                : type == CU_GRAPH_NODE_TYPE_MEMCPY ? "an array that has been destroyed"
                                                    : "an event that has been destroyed");
}

static CUresult deliver(struct action *action, struct action *made, CUresult result)
{
    if (result) {
        action_free(made);
        return result;
    }
    set_watches(made);
    *action = *made;
    return CUDA_SUCCESS;
}

/* ---- Taking copies of what an action points to ---- */

static CUresult keep_list(struct action *action, const void *list, size_t count, size_t item_bytes)
{
    action->storage = calloc(count + 1, item_bytes);
    TRY(enough_memory(action->storage));
    if (count)
        memcpy(action->storage, list, count * item_bytes);
    return CUDA_SUCCESS;
}

/* The storage holds the packed parameters, then a pointer to each, for the program to read them by. */
static CUresult keep_parameters(struct action *action)
{
    struct kernel_work *kernel = &action->work.kernel;
    const struct function *function = kernel->function;
    size_t bytes = function->kernel.parameter_bytes, pointers_at = align_up(bytes, sizeof(void *));
    char *storage = action->storage = malloc(pointers_at + (function->parameter_count + 1) * sizeof(void *));
    TRY(enough_memory(storage));
    if (bytes)
        memcpy(storage, kernel->grid.parameters, bytes);
    void **pointers = (void **)(storage + pointers_at);
    for (unsigned i = 0; i < function->parameter_count; i++)
        pointers[i] = storage + function->parameters[i].offset;
    kernel->grid.parameters = storage;
    kernel->grid.starts_early = false; /* in a graph, an edge says that */
    /* A runtime finds a node's host stub by the library's kernel. */
    struct module_function *loaded = CONTAINER_OF(function, struct module_function, function);
    action->given.kernel.func = (CUfunction)loaded;
    action->given.kernel.kern = loaded->binding ? (CUkernel)loaded->binding->kernel : NULL;
    action->given.kernel.ctx = handle_within(action->context, action->green);
    action->given.kernel.kernelParams = pointers;
    action->given.kernel.extra = NULL;
    return CUDA_SUCCESS;
}

static CUresult keep_contents(struct action *action)
{
    CUgraphNodeParams *given = &action->given;
    switch (given->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return keep_parameters(action);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        TRY(keep_list(action, given->memOp.paramArray, given->memOp.count, sizeof *given->memOp.paramArray));
        given->memOp.paramArray = action->storage;
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        TRY(keep_list(action, given->alloc.accessDescs, given->alloc.accessDescCount,
                      sizeof *given->alloc.accessDescs));
        given->alloc.accessDescs = action->storage;
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        action->storage = copy_batch_keep(&given->memcpyBatch);
        return enough_memory(action->storage);
    case CU_GRAPH_NODE_TYPE_GRAPH: given->graph.graph = (CUgraph)action->bodies.items[0]; break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: given->conditional.phGraph_out = (CUgraph *)action->bodies.items; break;
    default: break;
    }
    return CUDA_SUCCESS;
}

/* Adds a clone of `original`, or an empty graph. */
static CUresult add_body(struct action *action, const struct graph *original)
{
    struct graph *body;
    TRY(enough_memory(ARRAY_RESERVE(&action->bodies, action->bodies.count + 1)));
    TRY(original ? graph_clone(original, &body) : graph_create(&body));
    action->bodies.items[action->bodies.count++] = body;
    return CUDA_SUCCESS;
}

static CUresult put_attributes(struct action *action, const CUlaunchAttribute *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ARRAY_FOR_EACH (old, &action->attributes)
            if (old->id == attributes[i].id)
                ARRAY_SWAP_REMOVE(&action->attributes, old - action->attributes.items);
        TRY(enough_memory(ARRAY_PUSH(&action->attributes, attributes[i])));
    }
    return CUDA_SUCCESS;
}

static CUresult copy_parts(struct action *made, const struct action *original)
{
    TRY(put_attributes(made, original->attributes.items, original->attributes.count));
    ARRAY_FOR_EACH (body, &original->bodies)
        TRY(add_body(made, *body));
    return keep_contents(made);
}

CUresult action_copy(struct action *action, const struct action *original)
{
    TRY(action_check(original));
    struct action made = {.given = original->given,
                          .context = original->context,
                          .green = original->green,
                          .work = original->work,
                          .memory = original->memory};
    if (made.memory)
        graph_memory_retain(made.memory);
    return deliver(action, &made, copy_parts(&made, original));
}

/* ---- From the program's description ---- */

static CUresult settle_in(struct action *action, CUcontext handle)
{
    action->green = green_meant_by(handle);
    return context_from_handle(handle, &action->context);
}

/* A function knows its context, and runs in the current green context if that is within it. `kern` and `ctx` count only
 * without a function. */
static CUresult place_kernel(struct action *action)
{
    const CUDA_KERNEL_NODE_PARAMS_v3 *given = &action->given.kernel;
    if (!given->func && !given->kern)
        return fail(CUDA_ERROR_INVALID_HANDLE, "a kernel node needs a function or a kernel");
    CUfunction handle = given->func ? given->func : (CUfunction)given->kern;
    if (!handle_is(handle, MAGIC_FUNCTION))
        return settle_in(action, given->func ? NULL : given->ctx);
    struct context *context = ((struct module_function *)handle)->function.context;
    return settle_in(action, context == current_context ? NULL : context_handle(context));
}

static CUresult describe_kernel(struct action *action)
{
    const CUDA_KERNEL_NODE_PARAMS_v3 *given = &action->given.kernel;
    CUlaunchConfig config = {
        .gridDimX = given->gridDimX,
        .gridDimY = given->gridDimY,
        .gridDimZ = given->gridDimZ,
        .blockDimX = given->blockDimX,
        .blockDimY = given->blockDimY,
        .blockDimZ = given->blockDimZ,
        .sharedMemBytes = given->sharedMemBytes,
        .attrs = action->attributes.items,
        .numAttrs = action->attributes.count,
    };
    CUfunction handle = given->func ? given->func : (CUfunction)given->kern;
    _Alignas(max_align_t) char parameters[TARGET_MAX_PARAMETER_BYTES];
    TRY(work_from_launch(action->context, partition_of(action->green), &config, handle, given->kernelParams,
                         given->extra, parameters, &action->work));
    return keep_parameters(action);
}

static CUresult describe_fill(struct action *action)
{
    const CUDA_MEMSET_NODE_PARAMS_v2 *given = &action->given.memset;
    CUDA_MEMSET_NODE_PARAMS fill = {given->dst,         given->pitch, given->value,
                                    given->elementSize, given->width, given->height};
    TRY(settle_in(action, given->ctx));
    REFUSE_IF(!fill.width || !fill.height, "a memset node cannot be empty");
    return work_from_fill(&fill, &action->work);
}

static CUresult describe_copy(struct action *action)
{
    const CUDA_MEMCPY_NODE_PARAMS *given = &action->given.memcpy;
    TRY(settle_in(action, given->copyCtx));
    REFUSE_IF(given->flags, "a copy node has no flags, but got %#x", given->flags);
    REFUSE_IF(!given->copyParams.WidthInBytes || !given->copyParams.Height || !given->copyParams.Depth,
              "a copy node cannot be empty");
    return work_from_copy(&given->copyParams, &action->work);
}

static CUresult describe_memory_operations(struct action *action)
{
    const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *given = &action->given.memOp;
    TRY(context_from_handle(given->ctx, &action->context));
    REFUSE_IF(given->flags || !given->count || !given->paramArray,
              "a node of memory operations needs some, and no flags");
    for (unsigned i = 0; i < given->count; i++)
        TRY(work_from_memory_operation(action->context, &given->paramArray[i], &action->work));
    return CUDA_SUCCESS;
}

/* A graph that is moved in is cloned too. graph_add_described puts the original in place once nothing can fail. */
static CUresult describe_child(struct action *action)
{
    struct graph *child;
    CUgraphChildGraphNodeOwnership ownership = action->given.graph.ownership;
    TRY(graph_from_handle(action->given.graph.graph, &child));
    REFUSE_IF((unsigned)ownership > CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE, "%d is no kind of ownership of a child graph",
              ownership);
    REFUSE_IF(ownership && (child->owner || child->is_capturing), "the graph has an owner, so it cannot be moved");
    if (graph_has(child, (ownership ? 0 : MEMORY_NODES) | 1U << CU_GRAPH_NODE_TYPE_CONDITIONAL))
        return fail(CUDA_ERROR_NOT_SUPPORTED,
                    "a child graph cannot have conditional nodes, nor memory nodes unless it is moved");
    return add_body(action, child);
}

static CUresult describe_conditional(struct action *action)
{
    const CUDA_CONDITIONAL_NODE_PARAMS *given = &action->given.conditional;
    unsigned most = given->type == CU_GRAPH_COND_TYPE_IF      ? IF_BODIES
                    : given->type == CU_GRAPH_COND_TYPE_WHILE ? 1
                                                              : UINT32_MAX;
    REFUSE_IF(given->type > CU_GRAPH_COND_TYPE_SWITCH || !given->size || given->size > most,
              "there is no conditional node of type %d with %u bodies", given->type, given->size);
    TRY(context_from_handle(given->ctx, &action->context));
    for (unsigned i = 0; i < given->size; i++)
        TRY(add_body(action, NULL));
    return CUDA_SUCCESS;
}

/* Memory nodes get their memory when they are added, since that depends on their place in the graph. */
static CUresult describe(struct action *action)
{
    const CUgraphNodeParams *given = &action->given;
    struct event *event;
    switch (given->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return place_kernel(action) ?: describe_kernel(action);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return describe_copy(action);
    case CU_GRAPH_NODE_TYPE_MEMSET: return describe_fill(action);
    case CU_GRAPH_NODE_TYPE_HOST:
        REFUSE_IF(!given->host.fn, "a host node needs a function");
        action->work =
            (struct work){.kind = WORK_HOST, .host = {.function = given->host.fn, .data = given->host.userData}};
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH: TRY(describe_child(action)); break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: TRY(describe_conditional(action)); break;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: TRY(describe_memory_operations(action)); break;
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        REFUSE_IF(!driver_offers(CUDA_13_5), "%d is no type of graph node", given->type);
        TRY(context_from_handle(given->memcpyBatch.ctx, &action->context));
        TRY(copy_batch_check(&given->memcpyBatch, true));
        break;
    case CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH: return fail(CUDA_ERROR_NOT_SUPPORTED, "no GPU is part of a fabric");
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return event_from_handle(given->eventWait.event, &event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        NEED(given->eventRecord.event);
        TRY(event_from_handle(given->eventRecord.event, &event));
        action->context = event->context;
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        REFUSE_IF(given->alloc.accessDescCount && !given->alloc.accessDescs, "the list of accesses is null");
        break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
    case CU_GRAPH_NODE_TYPE_EMPTY: break;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return fail(CUDA_ERROR_NOT_SUPPORTED, "external semaphores are not supported");
    default: return fail(CUDA_ERROR_INVALID_VALUE, "%d is no type of graph node", given->type);
    }
    return keep_contents(action);
}

CUresult action_from_parameters(struct action *action, const CUgraphNodeParams *given, const struct action *replaced)
{
    struct action made = {.given = *given};
    CUresult result =
        replaced ? put_attributes(&made, replaced->attributes.items, replaced->attributes.count) : CUDA_SUCCESS;
    return deliver(action, &made, result ? result : describe(&made));
}

CUresult action_set_attributes(struct action *action, const CUlaunchAttribute *attributes, size_t count)
{
    TRY(action_check(action));
    struct action made = {.given = action->given, .context = action->context, .green = action->green}, old = *action;
    CUresult result = put_attributes(&made, old.attributes.items, old.attributes.count);
    if (!result)
        result = put_attributes(&made, attributes, count);
    TRY(deliver(action, &made, result ? result : describe_kernel(&made)));
    action_free(&old);
    return CUDA_SUCCESS;
}

/* ---- Reading and comparing ---- */

CUgraphNodeParams action_parameters(const struct action *action)
{
    CUgraphNodeParams given = action->given;
    if (given.type == CU_GRAPH_NODE_TYPE_GRAPH) /* the node owns this graph, so it must not be moved into another */
        given.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_INVALID;
    return given;
}

bool action_keeps_shape(const struct action *action, const CUgraphNodeParams *given)
{
    const CUgraphNodeParams *own = &action->given;
    switch (own->type) {
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return false;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return given->memOp.count == own->memOp.count;
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        return given->memcpyBatch.count == own->memcpyBatch.count &&
               given->memcpyBatch.numAttrs == own->memcpyBatch.numAttrs;
    default: return !action->memory;
    }
}

bool same_but_for_parameters(const struct kernel_work *a, const struct kernel_work *b)
{
    const struct kmd_grid *x = &a->grid, *y = &b->grid;
    return a->function == b->function && !memcmp(x->grid, y->grid, sizeof x->grid) &&
           !memcmp(x->block, y->block, sizeof x->block) && !memcmp(x->cluster, y->cluster, sizeof x->cluster) &&
           x->dynamic_shared_bytes == y->dynamic_shared_bytes && x->stack_bytes == y->stack_bytes &&
           x->carveout_percent == y->carveout_percent && x->priority == y->priority &&
           x->cooperative == y->cooperative && x->partition == y->partition;
}

bool same_parameters(const struct kernel_work *a, const struct kernel_work *b)
{
    return !memcmp(a->grid.parameters, b->grid.parameters, a->grid.kernel->parameter_bytes);
}

/* ---- From captured work. The description is made up from the work, for the program to read. ---- */

static CUresult recall_kernel(struct action *action, int priority)
{
    const struct kmd_grid *grid = &action->work.kernel.grid;
    bool in_clusters = action->work.kernel.function->grid_counts_clusters && grid->cluster[0];
    const uint32_t *unit = in_clusters ? grid->cluster : (const uint32_t[]){1, 1, 1};
    action->given.type = CU_GRAPH_NODE_TYPE_KERNEL;
    action->given.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
        .gridDimX = grid->grid[0] / unit[0],
        .gridDimY = grid->grid[1] / unit[1],
        .gridDimZ = grid->grid[2] / unit[2],
        .blockDimX = grid->block[0],
        .blockDimY = grid->block[1],
        .blockDimZ = grid->block[2],
        .sharedMemBytes = grid->dynamic_shared_bytes,
    };
    const struct function *function = action->work.kernel.function;
    CUlaunchAttribute attributes[5];
    size_t count = 0;
    if (priority)
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value.priority = priority};
    if (grid->cooperative)
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (grid->cluster[0] && !action->work.kernel.function->required_cluster[0])
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {grid->cluster[0], grid->cluster[1], grid->cluster[2]}};
    /* Only the launch's own modes can have let it pass the function's limits. */
    if (grid->dynamic_shared_bytes > dynamic_shared_limit(function, (struct launch_modes){0}))
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE,
                                                  .value.sharedMemoryMode = CU_SHARED_MEMORY_MODE_ALLOW_NON_PORTABLE};
    if (grid->cluster[0] * grid->cluster[1] * grid->cluster[2] > cluster_limit(function, (struct launch_modes){0}))
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE,
                                .value.portableClusterSizeMode = CU_LAUNCH_PORTABLE_CLUSTER_MODE_ALLOW_NON_PORTABLE};
    return put_attributes(action, attributes, count);
}

#define RECALL_SIDE(end, side)                                                                                \
    .end##MemoryType = (side).array    ? CU_MEMORYTYPE_ARRAY                                                  \
                       : (side).device ? CU_MEMORYTYPE_DEVICE                                                 \
                                       : CU_MEMORYTYPE_HOST,                                                  \
    .end##Host = (side).device ? NULL : (void *)(uintptr_t)(side).address,                                    \
    .end##Device = (side).device && !(side).array ? (side).address : 0, .end##Array = (side).array,           \
    .end##XInBytes = (side).origin[0], .end##Y = (side).origin[1], .end##Z = (side).origin[2] + (side).layer, \
    .end##Pitch = (side).pitch, .end##Height = (side).pitch ? (side).slice_pitch / (side).pitch : 0

static CUDA_MEMCPY3D recall_copy(const struct copy_work *copy)
{
    return (CUDA_MEMCPY3D){
        RECALL_SIDE(src, copy->from), RECALL_SIDE(dst, copy->to), .WidthInBytes = copy->row_bytes,
        .Height = copy->rows,         .Depth = copy->slices,
    };
}

static CUstreamBatchMemOpParams recall_memory_operation(const struct work *work)
{
    const struct value_work *value = &work->value;
    bool wide = value->bytes == sizeof(uint64_t);
    if (value->reduces)
        return (CUstreamBatchMemOpParams){
            .atomicReduction = {CU_STREAM_MEM_OP_ATOMIC_REDUCTION, 0, value->reduction,
                                wide ? CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_64 : CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_32,
                                value->address, value->value}};
    if (work->kind == WORK_WAIT_VALUE)
        return (CUstreamBatchMemOpParams){
            .waitValue = {wide ? CU_STREAM_MEM_OP_WAIT_VALUE_64 : CU_STREAM_MEM_OP_WAIT_VALUE_32,
                          value->address,
                          {.value64 = value->value},
                          value->flags}};
    return (CUstreamBatchMemOpParams){
        .writeValue = {wide ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32,
                       value->address,
                       {.value64 = value->value},
                       value->flags}};
}

static CUresult recall(struct action *action, int priority)
{
    const struct work *work = &action->work;
    CUgraphNodeParams *given = &action->given;
    CUcontext context = handle_within(action->context, action->green);
    CUstreamBatchMemOpParams operation;
    switch (work->kind) {
    case WORK_KERNEL: TRY(recall_kernel(action, priority)); break;
    case WORK_COPY:
        given->type = CU_GRAPH_NODE_TYPE_MEMCPY;
        given->memcpy = (CUDA_MEMCPY_NODE_PARAMS){.copyCtx = context, .copyParams = recall_copy(&work->copy)};
        break;
    case WORK_FILL:
        given->type = CU_GRAPH_NODE_TYPE_MEMSET;
        given->memset = (CUDA_MEMSET_NODE_PARAMS_v2){
            work->fill.address, work->fill.pitch, work->fill.value, work->fill.element_bytes,
            work->fill.columns, work->fill.rows,  context};
        break;
    case WORK_HOST:
        if (!work->host.function)
            return fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                        "a stream callback cannot be captured. Use cuLaunchHostFunc");
        given->type = CU_GRAPH_NODE_TYPE_HOST;
        given->host = (CUDA_HOST_NODE_PARAMS_v2){work->host.function, work->host.data};
        action->context = NULL;
        action->green = NULL;
        break;
    case WORK_WAIT_VALUE:
    case WORK_WRITE_VALUE:
        operation = recall_memory_operation(work);
        given->type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
        given->memOp = (CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){.ctx = context, .count = 1, .paramArray = &operation};
        break;
    default: given->type = CU_GRAPH_NODE_TYPE_EMPTY; break; /* a mark, which only orders */
    }
    return keep_contents(action);
}

CUresult action_from_work(struct action *action, const struct work *work, struct stream *stream)
{
    struct action made = {.context = stream->context, .green = stream->green, .work = *work};
    return deliver(action, &made, recall(&made, stream->priority));
}
