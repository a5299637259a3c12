/* Records the launches of a network. Each node writes the time of its end to an array in video memory, and a kernel
 * behind the launch copies that to the journal. */
#pragma once

#include "libcuda/graph/wire.h"

/* The number by which tools know the node. */
static inline uint64_t node_origin(const struct node *node)
{
    return (uint64_t)node->graph->id << ORIGIN_NODE_BITS | node->local_id;
}

/* Launches it. Once recording has ended, this takes the array away again. */
MUST_CHECK CUresult wired_run_recorded(struct wired *wired, struct stream *stream);

void node_times_free(struct wired *wired);
