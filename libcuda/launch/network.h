/* A network is kernels in video memory that start one another, with no help from the host. It keeps its shape, and a
 * few copies of that for the GPU.
 *
 * A launch writes to the copy that it uses, so the channel must wait until that copy's launch before has ended. With
 * copies that take turns, that is long ago, and launches follow one another with no gap. A copy that is at rest takes
 * the changes that it has missed. */
#pragma once

#include "kmd-interface/network.h"
#include "libcuda/stream/stream.h"

MUST_CHECK CUresult network_create(struct context *context, struct network **network);

/* Takes a copy of the kernel and its parameters. NULL adds a node that runs nothing. */
MUST_CHECK CUresult network_add(struct network *network, const struct kernel_work *kernel, enum kmd_node_kind kind,
                                uint32_t *index);
MUST_CHECK CUresult network_link(struct network *network, struct kmd_link link);

/* These replace one kernel, or its parameters. Launches that are already submitted keep the old ones. */
MUST_CHECK CUresult network_update(struct network *network, uint32_t index, const struct kernel_work *kernel);
void network_update_parameters(struct network *network, uint32_t index, const void *parameters);

/* Has each kernel write the time of its end, the first there and each next one `stride` bytes on. No address ends it.
 */
void network_time_nodes(struct network *network, struct kmd_time_request first, size_t stride);

const struct kmd_network_shape *network_shape(const struct network *network);

/* Writes it to video memory ahead of its next launch, unless it needs a stack, whose size only a launch knows. */
MUST_CHECK CUresult network_upload(struct network *network);

/* Returns at once; the memory lives until the last launch has ended. It may be called after the context has ended. */
void network_destroy(struct network *network);

/* It comes after the network's launch before it, on whatever stream that was. */
MUST_CHECK CUresult network_launch(struct network *network, struct stream *stream);
