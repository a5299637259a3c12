/* The word that decides a conditional node. Its address is the program's handle. It lies in video memory, where a
 * kernel reaches it a microsecond sooner, or with several devices in pinned memory, which the kernels of all can reach.
 */
#pragma once

#include "libcuda/graph/graph.h"

/* The word lives as long as the graph and its clones. */
MUST_CHECK CUresult condition_add(struct graph *graph, struct context *context, unsigned initial, bool reset_at_launch,
                                  CUgraphConditionalHandle *handle);
bool is_condition(CUgraphConditionalHandle handle);

/* The kernel that set it must have ended. */
MUST_CHECK CUresult condition_read(CUgraphConditionalHandle handle, uint32_t *value);

/* Gives it its first value again, in the order of the stream. */
MUST_CHECK CUresult condition_reset(const struct condition *condition, struct stream *stream);
