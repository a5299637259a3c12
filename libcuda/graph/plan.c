/* A graph that the GPU can run by itself is one network, and its plan has one step. Any other is spread over strands.
 * Strand 0 is the stream that the graph is launched in; the others are streams of the plan, which let branches overlap.
 * A node follows one of its dependencies in that one's strand where it can.
 *
 * The unit of submission is a step: one node, or a run of nodes in one strand that make a network. A step first waits
 * for at most one step of each other strand. */
#include "libcuda/graph/plan.h"

#include "libcuda/base/worker.h"
#include "libcuda/graph/allocation.h"
#include "libcuda/graph/capture.h"
#include "libcuda/graph/condition.h"
#include "libcuda/graph/conditional.h"
#include "libcuda/graph/recorded.h"
#include "libcuda/graph/wire.h"
#include "libcuda/launch/recorded.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/host_queue.h"
#include "libcuda/work/check.h"
#include "libcuda/work/copy_batch.h"
#include "libcuda/work/run.h"

#include <stdlib.h>

/* A wait between strands costs more than a link in a network, so more strands would seldom pay. */
enum { STRANDS_IN_A_CONTEXT = 4 };

#define NO_STEP SIZE_MAX

struct step {
    unsigned strand;
    ARRAY(size_t) waits;
    ARRAY(struct node *) nodes;
    bool can_be_wired;
    struct wired wired;
    bool is_awaited;
    struct point end; /* in the launch that is being submitted, if it is awaited */
};

typedef ARRAY(struct track *) track_list;

/* Where a strand runs. Child graphs that follow one another in a strand share their tracks, and so their streams. */
struct track {
    struct context *context;
    uint64_t context_id;
    unsigned place;     /* among the strands of its context */
    struct stream *own; /* made when it is first needed */
    track_list inner;
};

struct strand {
    struct context *context;
    uint64_t context_id;
    unsigned place;

    /* In the launch that is being submitted. */
    struct track *track;
    struct stream *in_use;

    /* While the plan is made. */
    const struct node *tail;
    size_t last_step;
};

struct plan {
    ARRAY(struct step) steps;
    ARRAY(struct strand) strands;
    bool has_kernels;
    track_list tracks; /* unless it is a child graph's */
};

/* A node that has just become ready goes next, which keeps a branch together. */
CUresult graph_sort(const struct graph *graph, struct node ***sorted)
{
    size_t count = graph->nodes.count, done = 0, ready_from = count;
    struct node **order = calloc(count + 1, sizeof *order); /* its end is the stack of ready nodes */
    size_t *met = calloc(count + 1, sizeof *met);
    if (!order || !met) {
        free(order);
        free(met);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    for (size_t i = count; i--;)
        if (!graph->nodes.items[i]->dependencies.count)
            order[--ready_from] = graph->nodes.items[i];
    while (ready_from < count) {
        const struct node *node = order[done++] = order[ready_from++];
        for (size_t i = node->dependents.count; i--;) {
            struct node *next = node->dependents.items[i].node;
            if (++met[next->index] == next->dependencies.count)
                order[--ready_from] = next;
        }
    }
    free(met);
    if (done < count) {
        free(order);
        return fail(CUDA_ERROR_INVALID_VALUE, "the graph's edges form a cycle");
    }
    *sorted = order;
    return CUDA_SUCCESS;
}

/* ---- Making a plan ---- */

static bool may_run_in(const struct node *node, const struct strand *strand)
{
    return !node->action.context || node->action.context == strand->context;
}

static CUresult add_strand(struct plan *plan, struct context *context, unsigned place)
{
    return enough_memory(
        ARRAY_PUSH(&plan->strands, (struct strand){context, context->id, place, .last_step = NO_STEP}));
}

/* In order of choice: behind a dependency, a new strand, the strand that has been idle longest. */
static CUresult choose_strand(struct plan *plan, const struct node *node, unsigned *chosen)
{
    struct context *context = node->action.context ? node->action.context : plan->strands.items[0].context;
    unsigned in_context = 0;
    size_t oldest = NO_STEP;
    for (unsigned i = 0; i < plan->strands.count; i++) {
        const struct strand *strand = &plan->strands.items[i];
        if (may_run_in(node, strand) && (!strand->tail || edge_find(strand->tail, node))) {
            *chosen = i;
            return CUDA_SUCCESS;
        }
        in_context += strand->context == context;
        if (strand->context == context && strand->last_step < oldest) {
            oldest = strand->last_step;
            *chosen = i;
        }
    }
    if (in_context == STRANDS_IN_A_CONTEXT)
        return CUDA_SUCCESS;
    *chosen = plan->strands.count;
    return add_strand(plan, context, in_context);
}

/* Keeps only the latest step of each strand. */
static CUresult add_wait(struct plan *plan, struct step *step, size_t awaited)
{
    unsigned strand = plan->steps.items[awaited].strand;
    if (strand == step->strand)
        return CUDA_SUCCESS;
    plan->steps.items[awaited].is_awaited = true;
    ARRAY_FOR_EACH (wait, &step->waits) {
        if (plan->steps.items[*wait].strand == strand) {
            *wait = MAX(*wait, awaited);
            return CUDA_SUCCESS;
        }
    }
    return enough_memory(ARRAY_PUSH(&step->waits, awaited));
}

/* A network ends where another strand may have to wait for it. */
static bool can_join_step(const struct plan *plan, unsigned strand_index, const struct node *node,
                          const size_t *step_of)
{
    const struct strand *strand = &plan->strands.items[strand_index];
    if (!strand->tail || !plan->steps.items[strand->last_step].can_be_wired || strand->tail->dependents.count > 1 ||
        plan->steps.items[strand->last_step].is_awaited)
        return false;
    ARRAY_FOR_EACH (edge, &node->dependencies)
        if (plan->steps.items[step_of[edge->node->index]].strand != strand_index)
            return false;
    return true;
}

static CUresult place(struct plan *plan, struct node *node, size_t *step_of)
{
    unsigned chosen = 0;
    TRY(choose_strand(plan, node, &chosen));
    struct strand *strand = &plan->strands.items[chosen];
    bool can_be_wired = node_can_be_wired(node, strand->context, plan->has_kernels);
    if (!can_be_wired || !can_join_step(plan, chosen, node, step_of)) {
        TRY(enough_memory(ARRAY_PUSH(&plan->steps, (struct step){.strand = chosen, .can_be_wired = can_be_wired})));
        strand->last_step = plan->steps.count - 1;
        ARRAY_FOR_EACH (edge, &node->dependencies)
            TRY(add_wait(plan, &plan->steps.items[strand->last_step], step_of[edge->node->index]));
    }
    strand->tail = node;
    step_of[node->index] = strand->last_step;
    return enough_memory(ARRAY_PUSH(&plan->steps.items[strand->last_step].nodes, node));
}

/* One node alone is quicker as plain work of its stream. */
static bool is_worth_wiring(struct node *const *nodes, size_t count)
{
    return count > 1 || (count && nodes[0]->action.bodies.count);
}

static bool is_one_network(const struct plan *plan, const struct graph *graph, struct context *context)
{
    ARRAY_FOR_EACH (node, &graph->nodes)
        if (!node_can_be_wired(*node, context, plan->has_kernels))
            return false;
    return is_worth_wiring(graph->nodes.items, graph->nodes.count);
}

static CUresult fill_plan(struct plan *plan, const struct graph *graph, struct context *context)
{
    struct node **order = NULL;
    plan->has_kernels = graph_has(graph, 1U << CU_GRAPH_NODE_TYPE_KERNEL);
    TRY(add_strand(plan, context, 0));
    if (is_one_network(plan, graph, context)) {
        TRY(enough_memory(ARRAY_PUSH(&plan->steps, (struct step){0})));
        return wire_graph(graph, context, &plan->steps.items[0].wired);
    }
    TRY(graph_sort(graph, &order));
    size_t *step_of = calloc(graph->nodes.count + 1, sizeof *step_of);
    CUresult result = enough_memory(step_of);
    for (size_t i = 0; !result && i < graph->nodes.count; i++)
        result = place(plan, order[i], step_of);
    free(step_of);
    free(order);
    TRY(result);
    ARRAY_FOR_EACH (step, &plan->steps) {
        struct context *where = plan->strands.items[step->strand].context;
        if (step->can_be_wired && is_worth_wiring(step->nodes.items, step->nodes.count))
            TRY(wire_line(step->nodes.items, step->nodes.count, where, &step->wired));
        else if (node_type(step->nodes.items[0]) == CU_GRAPH_NODE_TYPE_GRAPH)
            TRY(plan_make(step->nodes.items[0]->action.bodies.items[0], where));
    }
    return CUDA_SUCCESS;
}

CUresult plan_make(struct graph *graph, struct context *context)
{
    if (graph->plan)
        return CUDA_SUCCESS;
    graph->plan = calloc(1, sizeof *graph->plan);
    TRY(enough_memory(graph->plan));
    CUresult result = fill_plan(graph->plan, graph, context);
    if (result)
        plan_drop(graph);
    return result;
}

CUresult plan_upload(struct graph *graph, struct context *context)
{
    TRY(plan_make(graph, context));
    ARRAY_FOR_EACH (step, &graph->plan->steps) {
        struct node *node = step->wired.network ? NULL : step->nodes.items[0];
        if (!node)
            TRY(network_upload(step->wired.network));
        else if (node_type(node) == CU_GRAPH_NODE_TYPE_GRAPH)
            TRY(plan_upload(node->action.bodies.items[0], graph->plan->strands.items[step->strand].context));
        else if (node_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            TRY(conditional_upload(node));
    }
    return CUDA_SUCCESS;
}

/* A context that has ended has taken its streams with it. */
static void free_tracks(track_list *tracks)
{
    ARRAY_FOR_EACH (track, tracks) {
        if ((*track)->own && !context_has_ended((*track)->context, (*track)->context_id))
            stream_destroy((*track)->own);
        free_tracks(&(*track)->inner);
        free(*track);
    }
    ARRAY_FREE(tracks);
}

void plan_drop(struct graph *graph)
{
    struct plan *plan = graph->plan;
    if (!plan)
        return;
    ARRAY_FOR_EACH (step, &plan->steps) {
        wired_free(&step->wired);
        ARRAY_FREE(&step->waits);
        ARRAY_FREE(&step->nodes);
    }
    free_tracks(&plan->tracks);
    ARRAY_FREE(&plan->steps);
    ARRAY_FREE(&plan->strands);
    free(plan);
    graph->plan = NULL;
}

void plans_drop(struct graph *graph)
{
    plan_drop(graph);
    ARRAY_FOR_EACH (node, &graph->nodes) {
        conditional_forget(*node);
        ARRAY_FOR_EACH (body, &(*node)->action.bodies)
            plans_drop(*body);
    }
}

void plans_drop_around(const struct node *node)
{
    for (; node; node = node->graph->owner)
        plan_drop(node->graph);
}

/* ---- Running it ---- */

/* As on NVIDIA's stack, a launch waits before it writes pageable memory, and reads it at once. It reads later only if
 * the host has pending work, which may still write it. */
static CUresult run_copy(struct work work, struct stream *stream)
{
    bool is_late = thread_is_worker() || (!work.copy.to.pageable && host_work_is_pending());
    work.copy.timing = is_late ? COPY_LATER : COPY_READS_AT_ONCE;
    return stream_run(stream, &work);
}

static CUresult run_copy_batch(const copy_batch *batch, struct stream *stream)
{
    for (size_t i = 0; i < batch->count; i++) {
        const CUDA_MEMCPY3D box = copy_batch_box(batch, i);
        struct work work;
        if (box.WidthInBytes)
            TRY(work_from_copy(&box, &work) ?: run_copy(work, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult run_memory_operation(const CUstreamBatchMemOpParams *operation, struct stream *stream)
{
    struct work work;
    TRY(work_from_memory_operation(stream->context, operation, &work));
    return stream_run(stream, &work);
}

static CUresult run_on(struct graph *graph, struct stream *stream, track_list *tracks);

static CUresult run_node(struct node *node, const struct strand *strand)
{
    struct stream *stream = strand->in_use;
    const struct action *action = &node->action;
    struct event *event;
    switch (node->disabled ? CU_GRAPH_NODE_TYPE_EMPTY : node_type(node)) {
    case CU_GRAPH_NODE_TYPE_MEMCPY: return run_copy(action->work, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH: return run_copy_batch(&action->given.memcpyBatch, stream);
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_HOST: return stream_run(stream, &action->work);
    case CU_GRAPH_NODE_TYPE_GRAPH: return run_on(action->bodies.items[0], stream, &strand->track->inner);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return conditional_run(node, stream);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        TRY(event_from_handle(action->given.eventWait.event, &event));
        return stream_wait_for_event(stream, event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        TRY(event_from_handle(action->given.eventRecord.event, &event));
        if (event->captured)
            capture_forget_event(event);
        return event_record(event, stream);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        for (unsigned i = 0; i < action->given.memOp.count; i++)
            TRY(run_memory_operation(&action->given.memOp.paramArray[i], stream));
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        if (UNLIKELY(observer))
            graph_memory_tell(action->memory, node_type(node) == CU_GRAPH_NODE_TYPE_MEM_ALLOC, stream);
        return CUDA_SUCCESS;
    default: return CUDA_SUCCESS; /* it only orders the others */
    }
}

static CUresult find_track(track_list *tracks, struct strand *strand)
{
    ARRAY_FOR_EACH (track, tracks) {
        strand->track = *track;
        if ((*track)->context_id == strand->context_id && (*track)->place == strand->place)
            return CUDA_SUCCESS;
    }
    TRY(enough_memory(ARRAY_RESERVE(tracks, tracks->count + 1) && (strand->track = malloc(sizeof *strand->track))));
    *strand->track = (struct track){strand->context, strand->context_id, strand->place};
    tracks->items[tracks->count++] = strand->track;
    return CUDA_SUCCESS;
}

static CUresult open_strands(struct plan *plan, struct stream *stream, track_list *tracks)
{
    struct point start = {0};
    ARRAY_FOR_EACH (strand, &plan->strands) {
        if (context_has_ended(strand->context, strand->context_id))
            return fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the graph has nodes of a context that has ended");
        TRY(strand->context->status);
        TRY(find_track(tracks, strand));
        if (strand == plan->strands.items && strand->context == stream->context) {
            strand->in_use = stream;
            continue;
        }
        if (!strand->track->own)
            TRY(stream_create_internal(strand->context, stream->priority, &strand->track->own));
        if (!start.timeline)
            TRY(stream_mark(stream, &start));
        strand->in_use = strand->track->own;
        TRY(stream_wait_across(strand->in_use, stream->context, start));
    }
    return CUDA_SUCCESS;
}

static CUresult run_recorded_step(struct plan *plan, struct step *step, struct stream *stream)
{
    if (step->wired.network)
        return wired_run_recorded(&step->wired, stream);
    uint64_t outer = work_origin;
    work_origin = node_origin(step->nodes.items[0]);
    CUresult result = run_node(step->nodes.items[0], &plan->strands.items[step->strand]);
    work_origin = outer;
    return result;
}

static CUresult run_step(struct plan *plan, struct step *step)
{
    struct stream *stream = plan->strands.items[step->strand].in_use;
    ARRAY_FOR_EACH (wait, &step->waits) {
        const struct step *awaited = &plan->steps.items[*wait];
        TRY(stream_wait_across(stream, plan->strands.items[awaited->strand].context, awaited->end));
    }
    if (UNLIKELY(recording || step->wired.times))
        TRY(run_recorded_step(plan, step, stream));
    else if (step->wired.network)
        TRY(stream_run(stream, &(struct work){.kind = WORK_NETWORK, .network = step->wired.network}));
    else
        TRY(run_node(step->nodes.items[0], &plan->strands.items[step->strand]));
    return step->is_awaited ? stream_mark(stream, &step->end) : CUDA_SUCCESS;
}

static CUresult join_strands(const struct plan *plan, struct stream *stream)
{
    ARRAY_FOR_EACH (strand, &plan->strands) {
        struct point end;
        if (strand->in_use == stream)
            continue;
        TRY(stream_mark(strand->in_use, &end));
        TRY(stream_wait_across(stream, strand->context, end));
    }
    return CUDA_SUCCESS;
}

/* Without `tracks` it takes those of its own plan. */
static CUresult run_on(struct graph *graph, struct stream *stream, track_list *tracks)
{
    TRY(plan_make(graph, stream->context));
    ARRAY_FOR_EACH (condition, &graph->conditions)
        if (condition->reset_at_launch)
            TRY(condition_reset(condition, stream));
    struct plan *plan = graph->plan;
    TRY(open_strands(plan, stream, tracks ?: &plan->tracks));
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < plan->steps.count; i++)
        result = run_step(plan, &plan->steps.items[i]);
    /* What was submitted before a failure still runs, and the stream must come after it. */
    CUresult joined = join_strands(plan, stream);
    return result ? result : joined;
}

CUresult plan_run(struct graph *graph, struct stream *stream)
{
    return run_on(graph, stream, NULL);
}
