/* Memory that graphs allocate.
 *
 * Its address is fixed when the node is made, so it is taken from the heap then and kept while any graph names it.
 * A launch only changes whether it is live, which means allocated and not yet freed. Live memory outlasts its graph. */
#pragma once

#include "libcuda/graph/graph.h"
#include "libcuda/memory.h"

void graph_memory_retain(struct graph_memory *memory);
void graph_memory_release(struct graph_memory *memory);

/* Adds an allocating or a freeing node. As graph_add, it takes over the action. */
MUST_CHECK CUresult graph_add_memory_node(struct graph *graph, struct dependencies after, struct action *action,
                                          struct node **node);

/* A memory node of an executable graph. */
struct memory_step {
    struct graph_memory *memory;
    bool allocates;
};

/* Does all that one launch does to the liveness of memory, or nothing if a step is impossible. */
MUST_CHECK CUresult graph_memory_launch(const struct memory_step *steps, size_t count, bool free_first);

/* For cuMemFree: refuses memory of a graph that is not live. */
MUST_CHECK CUresult graph_memory_check_free(const struct allocation *allocation);

/* For cuMemFreeAsync outside a capture: whether a graph allocated this, and its free in the order of a stream. */
bool allocation_is_of_graph(const struct allocation *allocation);
MUST_CHECK CUresult graph_memory_free_async(const struct allocation *allocation, struct stream *stream);
