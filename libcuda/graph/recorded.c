#include "libcuda/graph/recorded.h"

#include "libcuda/launch/recorded.h"
#include "libcuda/stream/gpu_clock.h"
#include "libcuda/stream/wait.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/work/run.h"

#include <stdlib.h>

struct node_times {
    struct context *context;
    struct piece piece;
    struct point last_use;
};

static void free_times(void *data)
{
    struct node_times *times = data;
    heap_free(&times->piece);
    free(times);
}

void node_times_free(struct wired *wired)
{
    if (wired->times)
        run_after(wired->times->context, wired->times->last_use, free_times, wired->times);
    wired->times = NULL;
}

static CUresult make_times(struct wired *wired, struct context *context, const struct journal *journal)
{
    size_t stride = end_bytes(journal->has_counts), bytes = network_shape(wired->network)->nodes.count * stride;
    TRY(builtins_load(context));
    struct node_times *times = calloc(1, sizeof *times);
    TRY(enough_memory(times));
    CUresult result = heap_allocate(&context->device->heap, bytes, &times->piece);
    if (result != CUDA_SUCCESS) {
        free(times);
        return result;
    }
    times->context = context;
    wired->times = times;
    network_time_nodes(wired->network, (struct kmd_time_request){times->piece.address, kernel_end_serial(journal)},
                       stride);
    return CUDA_SUCCESS;
}

/* The GPU is at work meanwhile. */
static void describe_network(const struct wired *wired, char *record, struct work_layout layout)
{
    struct work_facts *facts = (struct work_facts *)(record + layout.facts);
    struct link_facts *links = (struct link_facts *)(record + layout.links);
    ARRAY_FOR_EACH (node, &wired->nodes) {
        describe_work(&(*node)->action.work, node_origin(*node), facts);
        facts++->place = (*node)->place_in_network;
    }
    ARRAY_FOR_EACH (link, &network_shape(wired->network)->links)
        *links++ = (struct link_facts){link->from, link->to};
}

static CUresult fetch_times(const struct wired *wired, struct timed_span *span, const struct journal *journal)
{
    const struct work_layout layout = work_layout_of(&span->facts, journal->has_counts);
    const struct copy_work copy = {{(uint64_t)span->record + layout.ends},
                                   {wired->times->piece.address, .device = span->stream->context->device},
                                   layout.facts - layout.ends,
                                   1,
                                   1};
    TRY(builtin_copy(span->stream, &copy));
    describe_network(wired, (char *)span->record, layout);
    return CUDA_SUCCESS;
}

static CUresult launch(struct wired *wired, struct stream *stream)
{
    CUresult result = stream_run(stream, &(struct work){WORK_NETWORK, .network = wired->network});
    if (wired->times)
        wired->times->last_use = stream_point(stream);
    return result;
}

CUresult wired_run_recorded(struct wired *wired, struct stream *stream)
{
    const struct kmd_network_shape *shape = network_shape(wired->network);
    struct journal *journal = recording && !leaves_no_records ? journal_open() : NULL;
    if (!journal && wired->times) {
        network_time_nodes(wired->network, (struct kmd_time_request){0}, 0);
        node_times_free(wired);
    }
    if (!journal || !wired->nodes.count)
        return launch(wired, stream);
    gpu_clock_follow(stream->context->device, ticks_now()); /* which settles whether the journal has counts */
    if (!wired->times && make_times(wired, stream->context, journal) != CUDA_SUCCESS) {
        journal->dropped += wired->nodes.count;
        return launch(wired, stream);
    }

    struct timed_span span = {stream,
                              {FACTS_NETWORK, .origin = node_origin(wired->nodes.items[0]),
                               .network = {shape->nodes.count, wired->nodes.count, shape->links.count}}};
    timed_span_open(&span);
    CUresult result = launch(wired, stream);
    if (result == CUDA_SUCCESS && span.record)
        result = fetch_times(wired, &span, journal);
    else if (span.pieces)
        journal->dropped += wired->nodes.count - 1; /* the launch has counted as one */
    wired->times->last_use = stream_point(stream);
    timed_span_close(&span, result);
    return result;
}
