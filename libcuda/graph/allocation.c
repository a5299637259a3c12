#include "libcuda/graph/allocation.h"

#include "libcuda/device/location.h"
#include "libcuda/graph/plan.h"
#include "libcuda/memory/guard.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/wait.h"

#include <stdlib.h>

struct graph_memory {
    struct range_node node; /* first, so that a node is its memory */
    struct region *region;  /* counted */
    uint64_t asked_bytes, layout_id;

    /* Under scratch_lock. */
    unsigned references;        /* one for each action, and one while it is live */
    uint64_t freeing_layout_id; /* of the graph that last got a node to free it */
    bool live;
    bool will_be_live; /* while a launch is checked */
};

/* The allocations that their own graph does not free. They never overlap. Under scratch_lock. */
static struct range_node *lasting;

static struct graph_memory *lasting_at(uint64_t address)
{
    struct range_node *found = range_tree_at(lasting, address);
    return found && found->range.start == address ? (struct graph_memory *)found : NULL;
}

static bool is_lasting(const struct graph_memory *memory)
{
    return memory->freeing_layout_id != memory->layout_id;
}

void graph_memory_retain(struct graph_memory *memory)
{
    lock_take(&scratch_lock);
    memory->references++;
    lock_give(&scratch_lock);
}

void graph_memory_release(struct graph_memory *memory)
{
    lock_take(&scratch_lock);
    bool is_last = !--memory->references;
    if (is_last && is_lasting(memory))
        range_tree_remove(&lasting, memory->node.range.start);
    lock_give(&scratch_lock);
    if (is_last) {
        region_release(memory->region);
        free(memory);
    }
}

bool memory_find_narrowly(uint64_t address, struct allocation *found)
{
    if (!memory_find(address, found))
        return false;
    if (found->kind != ALLOCATION_GRAPH)
        return true;
    lock_take(&scratch_lock);
    const struct graph_memory *memory = (struct graph_memory *)range_tree_at(lasting, address);
    if (memory) {
        found->address = memory->node.range.start;
        found->bytes = memory->asked_bytes;
    }
    lock_give(&scratch_lock);
    return true;
}

/* ---- Launches ---- */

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

static bool claim_steps(struct graph_memory_use *use, bool allocating)
{
    ARRAY_FOR_EACH (step, &use->steps)
        if (step->allocates == allocating &&
            !claim_add(&use->claim, &step->memory->region->scratch, step->memory->node.range, allocating))
            return false;
    return true;
}

CUresult graph_memory_prepare(struct graph_memory_use *use, const struct graph *graph)
{
    if (use->is_known)
        return CUDA_SUCCESS;
    graph_memory_forget(use);
    TRY(list_steps(use, graph));
    lock_take(&scratch_lock);
    use->is_known = claim_steps(use, true) && claim_steps(use, false);
    lock_give(&scratch_lock);
    return enough_memory(use->is_known);
}

void graph_memory_forget(struct graph_memory_use *use)
{
    ARRAY_FREE(&use->steps);
    claim_free(&use->claim);
    use->is_known = false;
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
            memory->node.range.start);
        REFUSE_IF(!steps[i].allocates && !memory->will_be_live,
                  "the graph frees the memory at %#lx, which is not allocated", memory->node.range.start);
        memory->will_be_live = steps[i].allocates;
    }
    return CUDA_SUCCESS;
}

/* The launched graph holds a reference and the slots too, so this never lets go of the last. */
static void apply_steps(const struct graph_memory_use *use)
{
    ARRAY_FOR_EACH (step, &use->steps) {
        struct graph_memory *memory = step->memory;
        if (memory->live == memory->will_be_live)
            continue;
        memory->live = memory->will_be_live;
        if (memory->live) {
            memory->references++;
            scratch_hold(&memory->region->scratch, memory->node.range);
        } else {
            memory->references--;
            scratch_let_go(&memory->region->scratch, memory->node.range, (struct use){0});
        }
    }
}

/* What a launch or an upload asks of memory. */
struct demand {
    struct graph_memory_use *use;
    struct stream *stream;
    size_t slot_count;
    bool launches, frees_first;
};

static CUresult try_to_hold(const struct demand *demand, bool may_wait)
{
    struct graph_memory_use *use = demand->use;
    lock_take(&scratch_lock);
    CUresult result =
        demand->launches ? check_steps(use->steps.items, use->steps.count, demand->frees_first) : CUDA_SUCCESS;
    if (!result)
        result = claim_hold(&use->claim, demand->slot_count, demand->stream, may_wait);
    if (!result && demand->launches)
        apply_steps(use);
    lock_give(&scratch_lock);
    return result;
}

static void reclaim_for(const struct graph_memory_use *use)
{
    uint64_t ordinals = 0;
    ARRAY_FOR_EACH (step, &use->steps)
        ordinals |= UINT64_C(1) << step->memory->region->scratch.device->ordinal;
    FOR_EACH_BIT (ordinal, ordinals)
        heap_reclaim(&devices[ordinal].heap);
}

static CUresult meet(const struct demand *demand)
{
    CUresult result = try_to_hold(demand, false);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        reclaim_for(demand->use);
        result = try_to_hold(demand, true);
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        reclaim_for(demand->use);
        return fail(result, "there is not enough device memory for what the graph allocates; free some");
    }
    TRY(result);
    result = claim_enter(&demand->use->claim, demand->stream);
    if (result || !demand->launches)
        claim_let_go(&demand->use->claim, demand->slot_count, demand->stream);
    return result;
}

CUresult graph_memory_launch(struct graph_memory_use *use, struct stream *stream, bool free_first)
{
    return use->steps.count ? meet(&(struct demand){use, stream, use->claim.slots.count, true, free_first})
                            : CUDA_SUCCESS;
}

void graph_memory_launched(struct graph_memory_use *use, struct stream *stream)
{
    if (use->steps.count)
        claim_let_go(&use->claim, use->claim.slots.count, stream);
}

CUresult graph_memory_upload(struct graph_memory_use *use, struct stream *stream)
{
    return use->steps.count ? meet(&(struct demand){use, stream, use->claim.allocating_count}) : CUDA_SUCCESS;
}

void graph_memory_tell(const struct graph_memory *memory, bool allocates, const struct stream *stream)
{
    struct range range = memory->node.range;
    if (allocates)
        observer->allocated(&(struct observed_memory){{range.start, memory->asked_bytes}, range, OBSERVED_GRAPH},
                            OBSERVED_STREAM(stream));
    else
        observer->freed(range, OBSERVED_STREAM(stream));
}

/* ---- Frees by the program ---- */

static CUresult refuse_free(uint64_t address)
{
    return fail(CUDA_ERROR_INVALID_VALUE, "%#lx is not the start of graph memory that is allocated", address);
}

/* NULL unless it was live. Its reference then passes to the caller. */
static struct graph_memory *end_life(uint64_t address, struct use last_use)
{
    lock_take(&scratch_lock);
    struct graph_memory *memory = lasting_at(address);
    bool was_live = memory && memory->live;
    if (was_live) {
        memory->live = false;
        scratch_let_go(&memory->region->scratch, memory->node.range, last_use);
    }
    lock_give(&scratch_lock);
    return was_live ? memory : NULL;
}

CUresult graph_memory_free(const struct allocation *region, uint64_t address)
{
    TRY(await_accesses(region));
    struct graph_memory *memory = end_life(address, (struct use){0});
    if (!memory)
        return refuse_free(address);
    OBSERVE(freed, memory->node.range, NULL);
    graph_memory_release(memory);
    return CUDA_SUCCESS;
}

static void release_later(void *memory)
{
    graph_memory_release(memory);
}

CUresult graph_memory_free_async(uint64_t address, struct stream *stream)
{
    struct use last_use = {stream->context};
    TRY(stream_mark(stream, &last_use.point));
    struct graph_memory *memory = end_life(address, last_use);
    if (!memory)
        return refuse_free(address);
    OBSERVE(freed, memory->node.range, OBSERVED_STREAM(stream));
    run_after(stream->context, last_use.point, release_later, memory);
    return CUDA_SUCCESS;
}

/* ---- Nodes ---- */

CUresult graph_memory_open_to(struct device *device, struct reach peers)
{
    uint64_t who = peers.readers & ~device_bit(device);
    who = who ? who & ~audience_reach(&device->graph_peers).writers : 0;
    return who ? audience_change(&device->graph_peers, who, (struct reach){who, who}) : CUDA_SUCCESS;
}

static CUresult check_allocation(const CUDA_MEM_ALLOC_NODE_PARAMS_v2 *given, struct device **device)
{
    const CUmemPoolProps *properties = &given->poolProps;
    REFUSE_IF(!given->bytesize || properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
                  properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE,
              "an allocation node needs a size, the type PINNED and a device");
    TRY(device_from_ordinal(properties->location.id, device));
    if (properties->handleTypes)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "a graph's memory cannot be shared with other processes");
    struct reach peers = {0};
    if (given->accessDescCount)
        TRY(read_access(*device, given->accessDescs, given->accessDescCount, &peers));
    TRY(graph_memory_open_to(*device, peers));
    if (given->bytesize > (*device)->gpu->memory_bytes)
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "a graph cannot allocate %zu bytes on a device that has %lu",
                    given->bytesize, (*device)->gpu->memory_bytes);
    return CUDA_SUCCESS;
}

static CUresult prepare_allocation(struct graph_layout *layout, const struct clock *clock, struct action *action)
{
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 *given = &action->given.alloc;
    struct device *device = NULL;
    TRY(check_allocation(given, &device));
    struct graph_memory *memory = malloc(sizeof *memory);
    TRY(enough_memory(memory));
    *memory = (struct graph_memory){.asked_bytes = given->bytesize, .layout_id = layout->id, .references = 1};
    struct range *range = &memory->node.range;
    range->bytes = align_up(given->bytesize + guard_narrow_bytes(), HEAP_ALIGNMENT);
    CUresult result = layout_take(layout, clock, device, range->bytes, &memory->region, &range->start);
    if (result) {
        free(memory);
        return result;
    }
    lock_take(&scratch_lock);
    range_tree_insert(&lasting, &memory->node);
    lock_give(&scratch_lock);
    action->memory = memory;
    given->dptr = range->start;
    return CUDA_SUCCESS;
}

static CUresult prepare_free(const struct graph_layout *layout, struct action *action)
{
    lock_take(&scratch_lock);
    struct graph_memory *memory = lasting_at(action->given.free.dptr);
    if (memory && memory->freeing_layout_id != layout->id) {
        memory->references++;
        action->memory = memory;
    }
    lock_give(&scratch_lock);
    REFUSE_IF(!action->memory, "a graph can free only what a graph allocated, and only once; %#llx is not such memory",
              action->given.free.dptr);
    return CUDA_SUCCESS;
}

/* Memory that is live from an earlier launch of the graph must still be found by cuMemFree, so it keeps its place. */
static void note_free(struct graph_layout *layout, const struct clock *clock, struct graph_memory *memory)
{
    lock_take(&scratch_lock);
    bool is_own = memory->layout_id == layout->id, leaves_hole = is_own && !memory->live;
    if (leaves_hole)
        range_tree_remove(&lasting, memory->node.range.start);
    if (leaves_hole || (!is_own && is_lasting(memory)))
        memory->freeing_layout_id = layout->id;
    lock_give(&scratch_lock);
    if (leaves_hole && !observer)
        layout_give(layout, clock, memory->region, memory->node.range);
}

static CUresult prepare_node(struct graph *graph, struct dependencies after, struct action *action, struct clock *clock)
{
    if (!graph->layout)
        TRY(graph_layout_create(&graph->layout));
    TRY(enough_memory(order_clock_after(&graph->layout->order, graph, after, clock)));
    return action->given.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ? prepare_allocation(graph->layout, clock, action)
                                                              : prepare_free(graph->layout, action);
}

CUresult graph_add_memory_node(struct graph *graph, struct dependencies after, struct action *action,
                               struct node **node)
{
    struct clock clock;
    bool is_first = !graph->layout;
    CUresult result = prepare_node(graph, after, action, &clock);
    if (result)
        action_free(action);
    else
        result = graph_add(graph, after, action, node);
    if (result && is_first) { /* the graph may still lose nodes, which a layout cannot follow */
        graph_layout_free(graph->layout);
        graph->layout = NULL;
    }
    if (!result && node_type(*node) == CU_GRAPH_NODE_TYPE_MEM_FREE)
        note_free(graph->layout, &clock, (*node)->action.memory);
    return result;
}
