/* A capture into a graph that is complete already. The program repeats its work in the same order, so each node that
 * it would add is matched with the graph's next one, and that takes the new parameters. */
#pragma once

#include "libcuda/graph/graph.h"

struct recapture {
    CUgraphRecaptureCallback callback; /* hears of each node that differs; may be NULL */
    void *data;
    size_t next; /* index of the node to match */
    bool has_failed;
};

/* True while this thread is in that callback. */
extern _Thread_local bool in_recapture_callback;

/* In capture.c. It releases the graph's user objects. */
MUST_CHECK CUresult capture_begin_again(struct stream *stream, struct graph *graph, CUstreamCaptureMode mode,
                                        struct recapture recapture);

/* Stands in for graph_add. */
MUST_CHECK CUresult recapture_node(struct graph *graph, struct dependencies after, struct action *action,
                                   struct node **node);

/* Fails unless every node has been matched. */
MUST_CHECK CUresult recapture_check_end(const struct graph *graph);
