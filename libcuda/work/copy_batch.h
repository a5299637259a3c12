/* Many linear copies in one call, for a stream or for a graph's node. */
#pragma once

#include "libcuda/base/status.h"

typedef CUDA_MEMCPY_BATCH_NODE_PARAMS copy_batch;

/* Checks all of it, so that a stream gets the whole batch or none. Only a node's copies may be empty. */
MUST_CHECK CUresult copy_batch_check(const copy_batch *batch, bool may_be_empty);

CUDA_MEMCPY3D copy_batch_box(const copy_batch *batch, size_t index);

/* Copies the batch's lists into one block, and makes the batch point there. Release it with free(). NULL without
 * memory. */
void *copy_batch_keep(copy_batch *batch);
