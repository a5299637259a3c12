#include "libcuda/graph/allocation.h"

#include "libcuda/graph/plan.h"
#include "util/log.h"

struct graph_layout {
    ARRAY(struct node *) free_nodes; /* whose memory a later allocation of this graph may take over */
};

struct graph_memory {
    _Atomic unsigned references; /* one for each action, and one while it is live */
    struct piece piece;
    struct device *device;
    _Atomic bool live;
    bool will_be_live; /* while a launch is checked */
};

struct gauge {
    uint64_t current, highest;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the gauges and liveness */
static struct {
    struct gauge used, reserved;
} gauges[KMD_MAX_GPUS];

static void move_gauge(struct gauge *gauge, uint64_t bytes, bool up)
{
    gauge->current += up ? bytes : -bytes;
    gauge->highest = MAX(gauge->highest, gauge->current);
}

static void count_reserved(const struct graph_memory *memory, bool up)
{
    pthread_mutex_lock(&lock);
    move_gauge(&gauges[memory->device->ordinal].reserved, memory->piece.bytes, up);
    pthread_mutex_unlock(&lock);
}

void graph_memory_retain(struct graph_memory *memory)
{
    memory->references++;
}

void graph_memory_release(struct graph_memory *memory)
{
    if (--memory->references)
        return;
    memory_remove(memory->piece.address, NULL);
    count_reserved(memory, false);
    heap_free(&memory->piece);
    free(memory);
}

/* ---- Liveness ---- */

/* Under the lock. The caller sees to the reference. */
static void set_live(struct graph_memory *memory, bool live)
{
    if (memory->live != live)
        move_gauge(&gauges[memory->device->ordinal].used, memory->piece.bytes, live);
    memory->live = live;
}

/* True if it was live. Its reference then passes to the caller. */
static bool end_life(struct graph_memory *memory)
{
    pthread_mutex_lock(&lock);
    bool was_live = memory->live;
    set_live(memory, false);
    pthread_mutex_unlock(&lock);
    return was_live;
}

static CUresult check_steps(const struct memory_step *steps, size_t count, bool free_first)
{
    for (size_t i = 0; i < count; i++)
        steps[i].memory->will_be_live = steps[i].memory->live;
    for (size_t i = 0; free_first && i < count; i++)
        steps[i].memory->will_be_live &= !steps[i].allocates;
    for (size_t i = 0; i < count; i++) {
        struct graph_memory *memory = steps[i].memory;
        REFUSE_IF(
            steps[i].allocates && memory->will_be_live,
            "the memory at %#lx is still allocated from the graph's last launch. Free it, or instantiate the graph "
            "with CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH",
            memory->piece.address);
        REFUSE_IF(!steps[i].allocates && !memory->will_be_live,
                  "the graph frees the memory at %#lx, which is not allocated", memory->piece.address);
        memory->will_be_live = steps[i].allocates;
    }
    return CUDA_SUCCESS;
}

static CUresult list_steps(struct graph_memory_use *use, const struct graph *graph)
{
    struct node **order = NULL;
    TRY(graph_sort(graph, &order));
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < graph->nodes.count; i++) {
        const struct action *action = &order[i]->action;
        struct memory_step step = {action->memory, action->given.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC};
        if (action->memory)
            result = enough_memory(ARRAY_PUSH(&use->steps, step));
        else if (action->given.type == CU_GRAPH_NODE_TYPE_GRAPH)
            result = list_steps(use, action->bodies.items[0]);
    }
    free(order);
    return result;
}

CUresult graph_memory_prepare(struct graph_memory_use *use, const struct graph *graph)
{
    if (use->is_known)
        return CUDA_SUCCESS;
    use->steps.count = 0;
    TRY(list_steps(use, graph));
    use->is_known = true;
    return CUDA_SUCCESS;
}

void graph_memory_forget(struct graph_memory_use *use)
{
    ARRAY_FREE(&use->steps);
    use->is_known = false;
}

void graph_memory_launched(UNUSED struct graph_memory_use *use, UNUSED struct stream *stream)
{
}

CUresult graph_memory_upload(UNUSED struct graph_memory_use *use, UNUSED struct stream *stream)
{
    return CUDA_SUCCESS;
}

void graph_layout_free(struct graph_layout *layout)
{
    if (layout)
        ARRAY_FREE(&layout->free_nodes);
    free(layout);
}

CUresult graph_memory_launch(struct graph_memory_use *use, UNUSED struct stream *stream, bool free_first)
{
    const struct memory_step *steps = use->steps.items;
    size_t count = use->steps.count;
    if (!count)
        return CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    CUresult result = check_steps(steps, count, free_first);
    for (size_t i = 0; !result && i < count; i++) {
        /* The launched graph holds a reference too, so this is never the last. */
        steps[i].memory->references += steps[i].allocates - steps[i].memory->live;
        set_live(steps[i].memory, steps[i].allocates);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

/* cuMemFree has taken the entry out of the table, but graphs may still name the address. */
static void freed_by_program(struct allocation *allocation)
{
    if (memory_insert(allocation))
        log_error("the graph memory at %#lx is lost to copies: out of memory", allocation->address);
    if (end_life(allocation->owner))
        graph_memory_release(allocation->owner);
}

bool allocation_is_of_graph(const struct allocation *allocation)
{
    return allocation->release == freed_by_program;
}

CUresult graph_memory_check_free(const struct allocation *allocation)
{
    const struct graph_memory *memory = allocation->owner;
    REFUSE_IF(allocation_is_of_graph(allocation) && !memory->live, "the graph memory at %#lx is not allocated",
              allocation->address);
    return CUDA_SUCCESS;
}

static void release_later(void *memory)
{
    graph_memory_release(memory);
}

CUresult graph_memory_free_async(const struct allocation *allocation, struct stream *stream)
{
    struct point point;
    TRY(stream_mark(stream, &point));
    REFUSE_IF(!end_life(allocation->owner), "the graph memory at %#lx is not allocated", allocation->address);
    run_after(stream->context, point, release_later, allocation->owner);
    return CUDA_SUCCESS;
}

/* ---- Nodes ---- */

static CUresult allocate(struct device *device, size_t bytes, struct graph_memory **made)
{
    struct piece piece;
    TRY(device_activate(device));
    TRY(heap_allocate(&device->heap, bytes, &piece));
    struct graph_memory *memory = malloc(sizeof *memory);
    struct allocation entry = {.address = piece.address,
                               .bytes = bytes,
                               .kind = ALLOCATION_POOL,
                               .device = device,
                               .piece = piece,
                               .owner = memory,
                               .release = freed_by_program};
    entry.bytes = MAX(entry.bytes, piece.bytes);
    CUresult result = memory ? memory_insert(&entry) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result) {
        heap_free(&piece);
        free(memory);
        return result;
    }
    *memory = (struct graph_memory){.references = 1, .piece = piece, .device = device};
    count_reserved(memory, true);
    *made = memory;
    return CUDA_SUCCESS;
}

/* The smallest memory that fits and is always freed before the new node runs. Its index in free_nodes, or -1. */
static ptrdiff_t find_reusable(const struct graph *graph, struct dependencies after, struct device *device,
                               size_t bytes)
{
    bool *earlier = graph->layout->free_nodes.count ? graph_mark_ancestors(graph, after) : NULL;
    ptrdiff_t best = -1;
    size_t best_bytes = SIZE_MAX;
    for (size_t i = 0; earlier && i < graph->layout->free_nodes.count; i++) {
        const struct node *node = graph->layout->free_nodes.items[i];
        const struct graph_memory *memory = node->action.memory;
        if (earlier[node->index] && memory->device == device && memory->piece.bytes >= bytes &&
            memory->piece.bytes < best_bytes) {
            best = (ptrdiff_t)i;
            best_bytes = memory->piece.bytes;
        }
    }
    free(earlier);
    return best;
}

static CUresult prepare_allocation(struct graph *graph, struct dependencies after, struct action *action)
{
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 *given = &action->given.alloc;
    const CUmemPoolProps *properties = &given->poolProps;
    struct device *device;
    REFUSE_IF(!given->bytesize || properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
                  properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE,
              "an allocation node needs a size, the type PINNED and a device");
    TRY(device_from_ordinal(properties->location.id, &device));
    if (properties->handleTypes)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "a graph's memory cannot be shared with other processes");
    for (size_t i = 0; i < given->accessDescCount; i++)
        if (given->accessDescs[i].flags && given->accessDescs[i].location.id != device->ordinal)
            return fail(CUDA_ERROR_NOT_SUPPORTED, "a graph's memory cannot be mapped on another device");
    ptrdiff_t reusable = find_reusable(graph, after, device, given->bytesize);
    if (reusable < 0) {
        TRY(allocate(device, given->bytesize, &action->memory));
    } else {
        action->memory = graph->layout->free_nodes.items[reusable]->action.memory;
        graph_memory_retain(action->memory);
        ARRAY_SWAP_REMOVE(&graph->layout->free_nodes, reusable);
    }
    given->dptr = action->memory->piece.address;
    return CUDA_SUCCESS;
}

/* The last node of the graph that allocates or frees this memory, or NULL. */
static const struct node *last_user(const struct graph *graph, const struct graph_memory *memory)
{
    for (size_t i = graph->nodes.count; i--;)
        if (graph->nodes.items[i]->action.memory == memory)
            return graph->nodes.items[i];
    return NULL;
}

static CUresult prepare_free(struct graph *graph, struct action *action, bool *allocated_here)
{
    struct allocation found;
    CUdeviceptr address = action->given.free.dptr;
    REFUSE_IF(!memory_find(address, &found) || found.address != address || !allocation_is_of_graph(&found),
              "a graph can free only what a graph allocated, and %#llx is not such an address", address);
    const struct node *last = last_user(graph, found.owner);
    REFUSE_IF(last && node_type(last) == CU_GRAPH_NODE_TYPE_MEM_FREE, "the graph frees %#llx already", address);
    *allocated_here = last;
    action->memory = found.owner;
    graph_memory_retain(action->memory);
    return enough_memory(ARRAY_RESERVE(&graph->layout->free_nodes, graph->layout->free_nodes.count + 1));
}

CUresult graph_add_memory_node(struct graph *graph, struct dependencies after, struct action *action,
                               struct node **node)
{
    bool reusable = false;
    if (!graph->layout && !(graph->layout = calloc(1, sizeof *graph->layout))) {
        action_free(action);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    CUresult result = action->given.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ? prepare_allocation(graph, after, action)
                                                                         : prepare_free(graph, action, &reusable);
    if (result) {
        action_free(action);
        return result;
    }
    TRY(graph_add(graph, after, action, node));
    if (reusable)
        graph->layout->free_nodes.items[graph->layout->free_nodes.count++] = *node;
    return CUDA_SUCCESS;
}

/* ---- The device's totals ---- */

/* Memory that no graph names has gone back to the heap already. */
CUresult api_cuDeviceGraphMemTrim(CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (device->active)
        heap_trim(&device->heap);
    return CUDA_SUCCESS;
}

static CUresult find_gauge(CUdevice ordinal, CUgraphMem_attribute attribute, struct gauge **gauge, bool *highest)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    REFUSE_IF(attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, "%d is no attribute of graph memory", attribute);
    *gauge = attribute <= CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ? &gauges[ordinal].used : &gauges[ordinal].reserved;
    *highest = attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    struct gauge *gauge = NULL;
    bool highest = false;
    TRY(find_gauge(device, attribute, &gauge, &highest));
    NEED(value);
    pthread_mutex_lock(&lock);
    *(cuuint64_t *)value = highest ? gauge->highest : gauge->current;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    struct gauge *gauge = NULL;
    bool highest = false;
    TRY(find_gauge(device, attribute, &gauge, &highest));
    REFUSE_IF(!highest || !value || *(cuuint64_t *)value, "only a high mark can be set, and only to zero");
    pthread_mutex_lock(&lock);
    gauge->highest = gauge->current;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}
