/* Instantiating and launching. */
#include "libcuda/graph/executable.h"

#include "journal/calls.h"
#include "libcuda/context/capture_hooks.h"
#include "libcuda/graph/plan.h"
#include "libcuda/launch/stacks.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/wait.h"

#include <search.h>

static HANDLE_POOL(executable_handles);

CUresult executable_from_handle(CUgraphExec handle, struct executable **executable)
{
    *executable = (struct executable *)handle;
    REFUSE_IF(!handle || (*executable)->magic != MAGIC_EXECUTABLE, "%p is not an executable graph", (void *)handle);
    return CUDA_SUCCESS;
}

/* Two executable graphs would use the same memory at once, so a graph with memory nodes has one at a time.
 * Such a graph never loses a node, and is known here by the id of its first. */
static struct lock claims_lock = LOCK_OF(RANK_GRAPH_CLAIMS);
static void *claims; /* a tree of search.h, whose keys are the ids themselves */

static int compare_claims(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static CUresult claim_memory(struct executable *executable, const struct graph *graph)
{
    if (!graph_has(graph, MEMORY_NODES))
        return CUDA_SUCCESS;
    uint64_t id = graph->nodes.items[0]->id;
    lock_take(&claims_lock);
    CUresult result =
        tfind((void *)id, &claims, compare_claims)
            ? fail(CUDA_ERROR_NOT_SUPPORTED, "a graph with memory nodes has one executable graph at a time")
            : enough_memory(tsearch((void *)id, &claims, compare_claims));
    lock_give(&claims_lock);
    executable->claim = result ? 0 : id;
    return result;
}

static void drop_claim(uint64_t id)
{
    lock_take(&claims_lock);
    tdelete((void *)id, &claims, compare_claims);
    lock_give(&claims_lock);
}

/* ---- Ending ---- */

static bool holds_resources(const struct graph *graph)
{
    ARRAY_FOR_EACH (node, &graph->nodes) {
        if ((*node)->action.memory)
            return true;
        ARRAY_FOR_EACH (body, &(*node)->action.bodies)
            if (holds_resources(*body))
                return true;
    }
    return graph->objects.count;
}

static void destroy_later(void *graph)
{
    graph_destroy(graph);
}

void executable_retire(struct executable *executable, struct graph *graph)
{
    plans_drop(graph);
    if (holds_resources(graph))
        run_after(executable->last_context, executable->last_end, destroy_later, graph);
    else
        graph_destroy(graph);
}

void executable_destroy(struct executable *executable)
{
    if (executable->graph)
        executable_retire(executable, executable->graph);
    if (executable->claim)
        drop_claim(executable->claim);
    graph_memory_forget(&executable->memory);
    handle_end(&executable_handles, executable);
}

/* ---- Instantiating ---- */

static struct context *first_context(const struct graph *graph)
{
    ARRAY_FOR_EACH (node, &graph->nodes) {
        struct context *context = (*node)->action.context;
        if (!context && (*node)->action.bodies.count)
            context = first_context((*node)->action.bodies.items[0]);
        if (context)
            return context;
    }
    return NULL;
}

static uint32_t largest_stack(const struct graph *graph, const struct context *context)
{
    uint32_t bytes = 0;
    ARRAY_FOR_EACH (node, &graph->nodes) {
        const struct action *action = &(*node)->action;
        if (node_is_running_kernel(*node) && action->context == context)
            bytes = MAX(bytes, stack_needed(action->work.kernel.function));
        ARRAY_FOR_EACH (body, &action->bodies) {
            uint32_t inner = largest_stack(*body, context);
            bytes = MAX(bytes, inner);
        }
    }
    return bytes;
}

CUresult executable_create(CUgraphExec *handle, struct graph *graph, uint64_t flags)
{
    struct context *context;
    TRY(context_from_handle(context_handle(first_context(graph)), &context));
    TRY(check_unsafe_call_here());
    struct executable *executable = handle_create(&executable_handles, sizeof *executable);
    TRY(enough_memory(executable));
    *executable = (struct executable){.magic = MAGIC_EXECUTABLE,
                                      .flags = flags,
                                      .context = context,
                                      .context_id = context->id,
                                      .lock = LOCK_OF(RANK_EXECUTABLE),
                                      .is_planned_for_records = recording};
    CUresult result = claim_memory(executable, graph);
    if (!result)
        result = graph_clone(graph, &executable->graph);
    if (!result)
        result = plan_upload(executable->graph, context);
    if (result) {
        executable_destroy(executable);
        return result;
    }
    stacks_prepare(context, largest_stack(executable->graph, context));
    *handle = (CUgraphExec)executable;
    TELL_NEWS(NEWS_EXECUTABLE_MADE, executable, .graph = graph);
    return CUDA_SUCCESS;
}

/* ---- Launching ---- */

static CUresult prepare(struct executable *executable)
{
    if (executable->context->id != executable->context_id)
        return fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the graph's context has ended");
    TRY(executable->context->status);
    TRY(graph_check_actions(executable->graph));
    TRY(graph_memory_prepare(&executable->memory, executable->graph));
    if (UNLIKELY(executable->is_planned_for_records != recording)) {
        executable->is_planned_for_records ^= true;
        if (graph_has(executable->graph, 1U << CU_GRAPH_NODE_TYPE_CONDITIONAL)) /* see node_can_be_wired */
            plans_drop(executable->graph);
    }
    return plan_make(executable->graph, executable->context);
}

/* Launches of one executable graph never overlap, even in different streams. */
static CUresult launch(struct executable *executable, struct stream *stream)
{
    TRY(prepare(executable));
    if (executable->last_end.timeline != stream->timeline)
        TRY(stream_wait_across(stream, executable->last_context, executable->last_end));
    TRY(graph_memory_launch(&executable->memory, stream,
                            executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    CUresult result = plan_run(executable->graph, stream);
    executable->last_context = stream->context;
    CUresult marked = stream_mark(stream, &executable->last_end);
    graph_memory_launched(&executable->memory, stream);
    return marked ?: result;
}

CUresult executable_launch(struct executable *executable, struct stream *stream)
{
    lock_take(&executable->lock);
    CUresult result = launch(executable, stream);
    lock_give(&executable->lock);
    return result;
}

static bool has_listener(const struct graph *graph)
{
    ARRAY_FOR_EACH (node, &graph->nodes) {
        if (node_is_running_kernel(*node) && function_listens((*node)->action.work.kernel.function))
            return true;
        ARRAY_FOR_EACH (body, &(*node)->action.bodies)
            if (has_listener(*body))
                return true;
    }
    return false;
}

bool executable_listens(struct executable *executable)
{
    lock_take(&executable->lock);
    bool listens = !graph_check_actions(executable->graph) && has_listener(executable->graph);
    lock_give(&executable->lock);
    return listens;
}

CUresult executable_upload(struct executable *executable, struct stream *stream)
{
    lock_take(&executable->lock);
    CUresult result = prepare(executable);
    if (!result)
        result =
            plan_upload(executable->graph, executable->context) ?: graph_memory_upload(&executable->memory, stream);
    lock_give(&executable->lock);
    return result;
}
