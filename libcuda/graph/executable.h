/* An executable graph is a private clone of a graph, with a plan. */
#pragma once

#include "libcuda/graph/allocation.h"

struct executable {
    uint32_t magic;
    uint64_t flags;
    struct context *context;
    uint64_t context_id;
    uint64_t claim; /* on the memory of the graph that it was made from, or 0 */

    pthread_mutex_t lock; /* guards the rest: threads may launch it at once */
    struct graph *graph;
    struct graph_memory_use memory;
    struct point last_end;
    struct context *last_context;
};

MUST_CHECK CUresult executable_from_handle(CUgraphExec handle, struct executable **executable);

/* Destroys a graph that holds memory or user objects of the executable, once its launches have ended. */
void executable_retire(struct executable *executable, struct graph *graph);

/* update.c: gives the executable's clone of a node new parameters. */
MUST_CHECK CUresult executable_set_node(CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams *given);
