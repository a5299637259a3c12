/* Stream capture: work that is put into a stream becomes a node of a graph.
 *
 * A sequence is one capture from its beginning to its end. Each stream in it has a frontier: the nodes that its next
 * work comes after. Recording an event copies the stream's frontier; waiting for that event adds it to another
 * stream's, and draws that stream into the sequence.
 *
 * One lock guards all of it. */
#include "libcuda/graph/capture.h"

#include "libcuda/context/capture_hooks.h"
#include "libcuda/graph/recapture.h"

#include <stdatomic.h>
#include <stdlib.h>

struct frontier {
    ARRAY(CUgraphNode) nodes;
    ARRAY(CUgraphEdgeData) data;
    size_t distinct; /* so many at the start are known to differ */
};

struct sequence {
    struct list link;
    uint64_t id;
    struct graph *graph;
    bool owns_graph, invalidated;
    CUstreamCaptureMode mode;
    pthread_t thread;
    struct capture *origin;
    struct list streams, events;
    struct recapture recapture; /* if its graph points here */
};

/* A stream's part in a sequence. It outlasts a stream that is destroyed, whose work must be joined all the same. */
struct capture {
    struct list link;
    struct sequence *sequence;
    struct stream *stream;
    struct frontier frontier;
};

struct captured_event {
    struct list link;
    struct sequence *sequence; /* NULL once it has ended: the event is then unusable until it is recorded again */
    struct frontier frontier;
    struct captured_event *next_forgotten;
};

static struct lock lock = RECURSIVE_LOCK_OF(RANK_CAPTURE); /* a recapture's callback runs under it */
static struct list sequences = LIST_EMPTY_VALUE(sequences);
static uint64_t last_sequence_id, last_mark;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

#define LOCKED(call)                                                                                \
    ({                                                                                              \
        lock_take(&lock);                                                                           \
        CUresult under_lock_ = UNLIKELY(in_recapture_callback) ? CUDA_ERROR_NOT_PERMITTED : (call); \
        lock_give(&lock);                                                                           \
        under_lock_;                                                                                \
    })

/* ---- Frontiers ---- */

static void drop_repeats(struct frontier *frontier)
{
    uint64_t mark = ++last_mark;
    size_t kept = 0;
    for (size_t i = 0; i < frontier->nodes.count; i++) {
        struct node *node = (struct node *)frontier->nodes.items[i];
        if (node->mark == mark)
            continue;
        node->mark = mark;
        frontier->nodes.items[kept] = frontier->nodes.items[i];
        frontier->data.items[kept++] = frontier->data.items[i];
    }
    frontier->nodes.count = frontier->data.count = frontier->distinct = kept;
}

static struct dependencies as_dependencies(struct frontier *frontier)
{
    if (frontier->distinct < frontier->nodes.count)
        drop_repeats(frontier);
    return (struct dependencies){frontier->nodes.items, frontier->data.items, frontier->nodes.count};
}

static void frontier_clear(struct frontier *frontier)
{
    frontier->nodes.count = frontier->data.count = frontier->distinct = 0;
}

static void frontier_free(struct frontier *frontier)
{
    ARRAY_FREE(&frontier->nodes);
    ARRAY_FREE(&frontier->data);
}

/* Repeats stay until the frontier is read or has doubled, so adding a node takes constant time. */
static CUresult frontier_add(struct frontier *frontier, struct dependencies more)
{
    size_t count = frontier->nodes.count + more.count;
    TRY(enough_memory(ARRAY_RESERVE(&frontier->nodes, count) && ARRAY_RESERVE(&frontier->data, count)));
    for (size_t i = 0; i < more.count; i++) {
        frontier->nodes.items[frontier->nodes.count++] = more.nodes[i];
        frontier->data.items[frontier->data.count++] = edge_data_at(more.data, i);
    }
    if (count > 2 * frontier->distinct)
        drop_repeats(frontier);
    return CUDA_SUCCESS;
}

/* ---- Sequences ---- */

static CUresult invalidate(struct sequence *sequence, CUresult result, const char *reason)
{
    sequence->invalidated = true;
    return fail(result, "stream capture %lu is now invalid: %s", sequence->id, reason);
}

/* Another thread may have ended the capture since the caller looked. */
static CUresult valid_capture(const struct stream *stream, struct capture **capture)
{
    *capture = stream->capture;
    if (!*capture)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    if ((*capture)->sequence->graph->is_abandoned)
        return invalidate((*capture)->sequence, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                          "its graph was destroyed with the node that owned it");
    if ((*capture)->sequence->invalidated)
        return fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                    "an earlier error made the stream's capture invalid. End it");
    return CUDA_SUCCESS;
}

static CUresult enter_sequence(struct sequence *sequence, struct stream *stream, struct dependencies after)
{
    struct capture *capture = calloc(1, sizeof *capture);
    TRY(enough_memory(capture));
    if (frontier_add(&capture->frontier, after)) {
        frontier_free(&capture->frontier);
        free(capture);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    capture->sequence = sequence;
    capture->stream = stream;
    list_append(&sequence->streams, &capture->link);
    stream->context->captures++;
    stream->capture = capture;
    return CUDA_SUCCESS;
}

static void release_stream(struct capture *capture)
{
    if (capture->stream) {
        capture->stream->capture = NULL;
        capture->stream->context->captures--;
    }
    capture->stream = NULL;
}

/* Returns the graph if it is the sequence's own, for the caller to hand over or to destroy without the lock. */
static struct graph *dissolve(struct sequence *sequence)
{
    LIST_FOR_EACH (capture, &sequence->streams, struct capture, link) {
        release_stream(capture);
        frontier_free(&capture->frontier);
        free(capture);
    }
    LIST_FOR_EACH (captured, &sequence->events, struct captured_event, link) {
        list_remove(&captured->link);
        captured->sequence = NULL;
    }
    struct graph *own = sequence->owns_graph || sequence->graph->is_abandoned ? sequence->graph : NULL;
    sequence->graph->is_capturing = false;
    sequence->graph->recapture = NULL;
    list_remove(&sequence->link);
    free(sequence);
    return own;
}

static CUresult begin(struct stream *stream, struct graph *graph, bool owns_graph, struct dependencies after,
                      CUstreamCaptureMode mode)
{
    REFUSE_IF(mode > CU_STREAM_CAPTURE_MODE_RELAXED, "%d is no capture mode", mode);
    if (stream == stream->context->legacy)
        return fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                    "the legacy stream cannot be captured. Create a stream, or use CU_STREAM_PER_THREAD");
    if (stream->capture || graph->is_capturing)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "the %s is in a capture already", stream->capture ? "stream" : "graph");
    struct sequence *sequence = malloc(sizeof *sequence);
    TRY(enough_memory(sequence));
    *sequence = (struct sequence){
        .id = ++last_sequence_id, .graph = graph, .owns_graph = owns_graph, .mode = mode, .thread = pthread_self()};
    list_init(&sequence->streams);
    list_init(&sequence->events);
    if (enter_sequence(sequence, stream, after)) {
        free(sequence);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    sequence->origin = stream->capture;
    graph->is_capturing = true;
    list_append(&sequences, &sequence->link);
    return CUDA_SUCCESS;
}

CUresult capture_begin(struct stream *stream, CUstreamCaptureMode mode)
{
    struct graph *graph;
    TRY(graph_create(&graph));
    CUresult result = LOCKED(begin(stream, graph, true, (struct dependencies){0}, mode));
    if (result)
        graph_destroy(graph);
    return result;
}

CUresult capture_begin_into(struct stream *stream, struct graph *graph, struct dependencies after,
                            CUstreamCaptureMode mode)
{
    TRY(graph_check_dependencies(graph, after));
    return LOCKED(begin(stream, graph, false, after, mode));
}

static CUresult begin_again(struct stream *stream, struct graph *graph, CUstreamCaptureMode mode,
                            struct recapture recapture)
{
    TRY(begin(stream, graph, false, (struct dependencies){0}, mode));
    graph->recapture = &stream->capture->sequence->recapture;
    *graph->recapture = recapture;
    return CUDA_SUCCESS;
}

CUresult capture_begin_again(struct stream *stream, struct graph *graph, CUstreamCaptureMode mode,
                             struct recapture recapture)
{
    TRY(LOCKED(begin_again(stream, graph, mode, recapture)));
    graph_release_user_objects(graph);
    return CUDA_SUCCESS;
}

/* As measured on NVIDIA's driver, a stream is unjoined only if it stands at work of a side stream that nothing follows.
 * NCCL leaves its streams at nodes that it has added itself. */
static CUresult check_joined(struct sequence *sequence)
{
    uint64_t joined = ++last_mark;
    ARRAY_FOR_EACH (handle, &sequence->origin->frontier.nodes)
        ((struct node *)*handle)->mark = joined;
    LIST_FOR_EACH (capture, &sequence->streams, struct capture, link)
        ARRAY_FOR_EACH (handle, &capture->frontier.nodes) {
            const struct node *node = (struct node *)*handle;
            if (node->is_of_side_stream && !node->dependents.count && node->mark != joined)
                return fail(CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
                            "a stream of the capture has work that the first stream never waited for");
        }
    return CUDA_SUCCESS;
}

static CUresult end(struct stream *stream, struct graph **graph, struct graph **own)
{
    struct capture *capture = stream->capture;
    if (!capture)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    struct sequence *sequence = capture->sequence;
    if (capture != sequence->origin)
        return invalidate(sequence, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "it must end in the stream where it began");
    CUresult result = valid_capture(stream, &capture);
    if (sequence->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(sequence->thread, pthread_self()))
        result = invalidate(sequence, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
                            "only a relaxed capture may end in another thread");
    if (!result)
        result = check_joined(sequence);
    if (!result && sequence->graph->recapture)
        result = recapture_check_end(sequence->graph);
    *graph = result ? NULL : sequence->graph;
    *own = dissolve(sequence);
    return result;
}

CUresult capture_end(struct stream *stream, CUgraph *out)
{
    struct graph *graph = NULL, *own = NULL;
    CUresult result = LOCKED(end(stream, &graph, &own));
    if (own && (result || !out))
        graph_destroy(own);
    if (out)
        *out = (CUgraph)graph;
    return result;
}

static void capture_stream_destroyed(struct stream *stream)
{
    struct graph *own = NULL;
    lock_take(&lock);
    struct capture *capture = stream->capture;
    if (capture && capture == capture->sequence->origin)
        own = dissolve(capture->sequence);
    else if (capture)
        release_stream(capture);
    lock_give(&lock);
    if (own)
        graph_destroy(own);
}

/* ---- Work ---- */

static CUresult advance(struct capture *capture, struct node *node)
{
    node->is_of_side_stream = capture != capture->sequence->origin;
    frontier_clear(&capture->frontier);
    CUgraphNode handle = (CUgraphNode)node;
    return frontier_add(&capture->frontier, (struct dependencies){&handle, NULL, 1});
}

/* A graph that lacks some of the program's work must not be used. */
static CUresult invalidate_on_failure(struct capture *capture, CUresult result)
{
    capture->sequence->invalidated |= result != CUDA_SUCCESS;
    return result;
}

/* A kernel that may start early gets programmatic edges from the kernels before it. */
static struct dependencies dependencies_of(struct frontier *frontier, const struct work *work)
{
    struct dependencies after = as_dependencies(frontier);
    for (size_t i = 0; work->kind == WORK_KERNEL && work->kernel.grid.starts_early && i < after.count; i++) {
        const struct node *before = (const struct node *)after.nodes[i];
        if (before->magic == MAGIC_NODE && node_type(before) == CU_GRAPH_NODE_TYPE_KERNEL &&
            edge_is_plain(after.data[i]))
            frontier->data.items[i] = (CUgraphEdgeData){.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                                        .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    }
    return after;
}

static CUresult add_work(struct stream *stream, const struct work *work)
{
    struct capture *capture;
    struct action action;
    struct node *node;
    TRY(valid_capture(stream, &capture));
    CUresult result = action_from_work(&action, work, stream);
    if (!result)
        result = graph_add(capture->sequence->graph, dependencies_of(&capture->frontier, work), &action, &node);
    return invalidate_on_failure(capture, result ? result : advance(capture, node));
}

static CUresult add_described(struct stream *stream, CUgraphNodeParams *given)
{
    struct capture *capture;
    struct node *node;
    TRY(valid_capture(stream, &capture));
    CUresult result = graph_add_described(capture->sequence->graph, as_dependencies(&capture->frontier), given, &node);
    return invalidate_on_failure(capture, result ? result : advance(capture, node));
}

CUresult capture_work(struct stream *stream, const struct work *work)
{
    return LOCKED(add_work(stream, work));
}

static CUresult spoil(const struct stream *stream, CUresult result)
{
    struct capture *capture = stream->capture;
    return capture ? invalidate(capture->sequence, result, "work for one of its streams was refused") : result;
}

CUresult capture_spoil(struct stream *stream, CUresult result)
{
    return LOCKED(spoil(stream, result));
}

CUresult capture_allocate(struct stream *stream, struct device *device, size_t bytes, CUdeviceptr *address)
{
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, device->ordinal}};
    CUgraphNodeParams given = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                               .alloc = {.poolProps = properties, .bytesize = bytes}};
    TRY(LOCKED(add_described(stream, &given)));
    *address = given.alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult capture_free(struct stream *stream, CUdeviceptr address)
{
    CUgraphNodeParams given = {.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {address}};
    return LOCKED(add_described(stream, &given));
}

/* ---- Events ---- */

static struct captured_event *_Atomic forgotten;

/* The launch of a graph calls this under the executable's lock, which ranks below ours. So the freeing is left to the
 * next capture of an event. */
void capture_forget_event(struct event *event)
{
    struct captured_event *captured = atomic_exchange(&event->captured, NULL);
    if (!captured)
        return;
    captured->next_forgotten = forgotten;
    while (!atomic_compare_exchange_weak(&forgotten, &captured->next_forgotten, captured))
        continue;
}

static void free_forgotten(void)
{
    for (struct captured_event *captured = atomic_exchange(&forgotten, NULL), *next; captured; captured = next) {
        next = captured->next_forgotten;
        list_remove(&captured->link);
        frontier_free(&captured->frontier);
        free(captured);
    }
}

static CUresult record_event(struct stream *stream, struct event *event, unsigned flags)
{
    struct capture *capture;
    if (flags & CU_EVENT_RECORD_EXTERNAL)
        return add_described(
            stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {(CUevent)event}});
    TRY(valid_capture(stream, &capture));
    struct captured_event *captured = calloc(1, sizeof *captured);
    TRY(invalidate_on_failure(capture, enough_memory(captured)));
    capture_forget_event(event);
    free_forgotten();
    captured->sequence = capture->sequence;
    list_append(&capture->sequence->events, &captured->link);
    event->captured = captured;
    return invalidate_on_failure(capture, frontier_add(&captured->frontier, as_dependencies(&capture->frontier)));
}

CUresult capture_record_event(struct stream *stream, struct event *event, unsigned flags)
{
    return LOCKED(record_event(stream, event, flags));
}

static CUresult check_event(const struct captured_event *captured)
{
    REFUSE_IF(captured && !captured->sequence,
              "the event was last recorded in a capture that has ended. Record it again");
    return CUDA_SUCCESS;
}

static CUresult wait_for_event(struct stream *stream, struct event *event, unsigned flags)
{
    struct capture *capture = stream->capture;
    struct captured_event *captured = event->captured;
    if (flags & CU_EVENT_WAIT_EXTERNAL)
        return add_described(
            stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {(CUevent)event}});
    TRY(check_event(captured));
    if (!capture && captured) {
        if (stream == stream->context->legacy)
            return invalidate(captured->sequence, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                              "the legacy stream waited for one of its events");
        return enter_sequence(captured->sequence, stream, as_dependencies(&captured->frontier));
    }
    TRY(valid_capture(stream, &capture));
    if (!captured && event->recorded)
        return invalidate(capture->sequence, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                          "it waited for an event that was recorded outside it. Pass CU_EVENT_WAIT_EXTERNAL");
    if (!captured)
        return CUDA_SUCCESS;
    if (captured->sequence != capture->sequence) {
        captured->sequence->invalidated = true;
        return invalidate(capture->sequence, CUDA_ERROR_STREAM_CAPTURE_MERGE,
                          "it waited for an event of another capture");
    }
    return invalidate_on_failure(capture, frontier_add(&capture->frontier, as_dependencies(&captured->frontier)));
}

CUresult capture_wait_event(struct stream *stream, struct event *event, unsigned flags)
{
    return LOCKED(wait_for_event(stream, event, flags));
}

/* ---- Calls that a capture forbids ---- */

static CUresult refuse_stream(struct stream *stream)
{
    struct capture *capture;
    TRY(valid_capture(stream, &capture));
    return invalidate(capture->sequence, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                      "one of its streams was queried, waited for, or given work that cannot be captured");
}

CUresult capture_refuse_stream(struct stream *stream)
{
    return LOCKED(refuse_stream(stream));
}

static CUresult refuse_event(const struct event *event)
{
    const struct captured_event *captured = event->captured;
    TRY(check_event(captured));
    return captured ? invalidate(captured->sequence, CUDA_ERROR_CAPTURED_EVENT,
                                 "one of its events was queried, waited for or timed")
                    : CUDA_SUCCESS;
}

CUresult capture_refuse_event(struct event *event)
{
    return LOCKED(refuse_event(event));
}

/* Whether the sequence has a stream in the context, and in `green` if that is set. `exempt` are stream flags that rule
 * one out. */
static bool has_stream_in(struct sequence *sequence, const struct context *context, const struct green *green,
                          unsigned exempt)
{
    LIST_FOR_EACH (capture, &sequence->streams, struct capture, link)
        if (capture->stream && capture->stream->context == context && !(capture->stream->flags & exempt) &&
            (!green || capture->stream->green == green))
            return true;
    return false;
}

static CUresult invalidate_in(const struct context *context, const struct green *green, unsigned exempt, CUresult error,
                              const char *reason)
{
    CUresult result = CUDA_SUCCESS;
    LIST_FOR_EACH (sequence, &sequences, struct sequence, link)
        if (has_stream_in(sequence, context, green, exempt))
            result = invalidate(sequence, error, reason);
    return result;
}

CUresult capture_check_legacy(struct context *context)
{
    return LOCKED(
        invalidate_in(context, NULL, CU_STREAM_NON_BLOCKING, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                      "the legacy stream was used, which would wait for it. Capture in a non-blocking stream"));
}

CUresult capture_check_synchronize(struct context *context, const struct green *green)
{
    return LOCKED(
        invalidate_in(context, green, 0, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "its context was synchronised"));
}

/* A thread is held back by its own captures that are not relaxed, and in global mode by all that are global. */
static CUresult forbid_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    LIST_FOR_EACH (sequence, &sequences, struct sequence, link) {
        bool forbids =
            pthread_equal(sequence->thread, pthread_self())
                ? sequence->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                : sequence->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbids)
            result = invalidate(sequence, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                "a call that a graph would not repeat, such as an allocation, was made during it. Make "
                                "it beforehand, or capture in relaxed mode");
    }
    return result;
}

static CUresult capture_check_unsafe_call(void)
{
    return thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ? CUDA_SUCCESS : LOCKED(forbid_unsafe_call());
}

CUstreamCaptureMode capture_exchange_mode(CUstreamCaptureMode mode)
{
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = mode;
    return previous;
}

__attribute__((constructor)) static void set_hooks(void)
{
    capture_hooks = (struct capture_hooks){capture_stream_destroyed, capture_forget_event, capture_check_unsafe_call};
}

/* ---- Looking into a capture, and editing it ---- */

static CUresult report_on(const struct stream *stream, struct capture_report *report)
{
    struct capture *capture = stream->capture;
    if (capture) {
        const struct sequence *sequence = capture->sequence;
        report->status = sequence->invalidated || sequence->graph->is_abandoned ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                                                : CU_STREAM_CAPTURE_STATUS_ACTIVE;
        report->id = sequence->id;
        report->graph = sequence->graph;
        if (report->wants_frontier)
            report->frontier = as_dependencies(&capture->frontier);
    } else if (stream == stream->context->legacy) {
        LIST_FOR_EACH (sequence, &sequences, struct sequence, link)
            if (has_stream_in(sequence, stream->context, NULL, CU_STREAM_NON_BLOCKING))
                return fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                            "the legacy stream cannot be used while a blocking stream is captured");
    }
    return CUDA_SUCCESS;
}

CUresult capture_report_on(const struct stream *stream, struct capture_report *report)
{
    return stream->context->captures ? LOCKED(report_on(stream, report)) : CUDA_SUCCESS;
}

/* The nodes may be the frontier's own list, which moves as it grows, so they are copied first. */
static CUresult update_frontier(struct stream *stream, struct dependencies nodes, bool replace)
{
    struct capture *capture;
    TRY(valid_capture(stream, &capture));
    TRY(graph_check_dependencies(capture->sequence->graph, nodes));
    struct frontier copy = {0};
    CUresult result = frontier_add(&copy, nodes);
    if (replace)
        frontier_clear(&capture->frontier);
    if (!result)
        result = frontier_add(&capture->frontier, as_dependencies(&copy));
    frontier_free(&copy);
    return invalidate_on_failure(capture, result);
}

CUresult capture_update_frontier(struct stream *stream, struct dependencies nodes, bool replace)
{
    return LOCKED(update_frontier(stream, nodes, replace));
}
