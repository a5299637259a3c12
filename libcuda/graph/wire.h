/* Turns nodes of a graph into a network, which the GPU runs by itself. Fills and copies become the driver's kernels,
 * child graphs are drawn in, and a small kernel decides each conditional node. */
#pragma once

#include "libcuda/graph/graph.h"
#include "libcuda/launch/network.h"

struct wired {
    struct network *network;
    ARRAY(struct node *) nodes; /* that have a place in it */
    struct node_times *times;   /* while it is recorded */
};

/* Whether a network of that context can do the node's work, and that of all inside it. A copy over the bus counts only
 * `among_kernels`, since as a kernel it needs room on an SM. */
bool node_can_be_wired(const struct node *node, struct context *context, bool among_kernels);

/* The first keeps a whole graph's edges. The second runs the nodes one after another. Free the result either way. */
MUST_CHECK CUresult wire_graph(const struct graph *graph, struct context *context, struct wired *wired);
MUST_CHECK CUresult wire_line(struct node *const *nodes, size_t count, struct context *context, struct wired *wired);
void wired_free(struct wired *wired);

/* Gives a node's network its new action. False if the network cannot take it. */
MUST_CHECK bool wired_node_update(const struct node *node);
