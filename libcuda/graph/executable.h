/* An executable graph is a private clone of a graph, with a plan. */
#pragma once

#include "libcuda/graph/allocation.h"

struct executable {
    uint32_t magic;
    uint64_t flags;
    struct context *context;
    uint64_t context_id;
    uint64_t claim; /* on the memory of the graph that it was made from, or 0 */

    struct lock lock; /* guards the rest: threads may launch it at once */
    struct graph *graph;
    bool is_planned_for_records;
    struct graph_memory_use memory;
    struct point last_end;
    struct context *last_context;
};

MUST_CHECK CUresult executable_from_handle(CUgraphExec handle, struct executable **executable);

MUST_CHECK CUresult executable_create(CUgraphExec *handle, struct graph *graph, uint64_t flags);
void executable_destroy(struct executable *executable);
MUST_CHECK CUresult executable_launch(struct executable *executable, struct stream *stream);

/* Whether one of its kernels may hear from the host; see function_listens. */
bool executable_listens(struct executable *executable);

/* Does ahead all that a launch in the stream would have to do first. */
MUST_CHECK CUresult executable_upload(struct executable *executable, struct stream *stream);

/* Destroys a graph that holds memory or user objects of the executable, once its launches have ended. */
void executable_retire(struct executable *executable, struct graph *graph);

/* update.c */

MUST_CHECK CUresult executable_update(struct executable *executable, const struct graph *graph,
                                      CUgraphExecUpdateResultInfo *info);
void executable_enable_node(struct executable *executable, struct node *node, bool enabled);

/* Finds the executable's clone of a node. */
MUST_CHECK CUresult executable_find_node(CUgraphExec handle, CUgraphNode given, struct executable **executable,
                                         struct node **node);

/* Gives the executable's clone of a node new parameters. */
MUST_CHECK CUresult executable_set_node(CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams *given);
