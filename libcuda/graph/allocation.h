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

/* What the launches of one executable graph do to memory. All zero is not yet known. */
struct graph_memory_use {
    bool is_known;
    ARRAY(struct memory_step) steps; /* in the order in which they run */
};

/* Works it out unless it is known. Forget it when the graph changes or ends. */
MUST_CHECK CUresult graph_memory_prepare(struct graph_memory_use *use, const struct graph *graph);
void graph_memory_forget(struct graph_memory_use *use);

/* Call before the graph's work is submitted. It does all that one launch does to memory, or nothing if a step is
 * impossible. If it succeeds, call the second once the stream's last point comes after all of that work. */
MUST_CHECK CUresult graph_memory_launch(struct graph_memory_use *use, struct stream *stream, bool free_first);
void graph_memory_launched(struct graph_memory_use *use, struct stream *stream);

/* Gets the memory that a launch in this stream would need. */
MUST_CHECK CUresult graph_memory_upload(struct graph_memory_use *use, struct stream *stream);

/* For a graph that ends. NULL is none. */
void graph_layout_free(struct graph_layout *layout);

/* For cuMemFree: refuses memory of a graph that is not live. */
MUST_CHECK CUresult graph_memory_check_free(const struct allocation *allocation);

/* For cuMemFreeAsync outside a capture: whether a graph allocated this, and its free in the order of a stream. */
bool allocation_is_of_graph(const struct allocation *allocation);
MUST_CHECK CUresult graph_memory_free_async(const struct allocation *allocation, struct stream *stream);
