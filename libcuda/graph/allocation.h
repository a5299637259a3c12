/* Memory that graphs allocate.
 *
 * A node gets its addresses when it is made (layout.h), and a launch puts memory under them (scratch.h). An allocation
 * is live from a launch that allocates it until one frees it, or the program does. Live memory outlasts its graph. */
#pragma once

#include "libcuda/graph/layout.h"
#include "libcuda/memory/allocation.h"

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
    struct claim claim;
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

/* Tells the observer that a stream has come to a memory node. */
void graph_memory_tell(const struct graph_memory *memory, bool allocates, const struct stream *stream);

/* The program frees live memory: after a wait for its users, or in the order of a stream. */
MUST_CHECK CUresult graph_memory_free(const struct allocation *region, uint64_t address);
MUST_CHECK CUresult graph_memory_free_async(uint64_t address, struct stream *stream);

/* As memory_find. In a graph's region, it narrows the answer to the allocation there that outlasts a launch, if any. */
MUST_CHECK bool memory_find_narrowly(uint64_t address, struct allocation *found);

/* Graphs share their frames, so a peer that may use one allocation gets full access to all of the device's, for good.
 */
MUST_CHECK CUresult graph_memory_open_to(struct device *device, struct reach peers);
