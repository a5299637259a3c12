/* Checked work from the API's descriptions, for graph nodes as for streams. launch/check.h has that of kernels. */
#pragma once

#include "libcuda/memory/allocation.h"
#include "libcuda/stream/work.h"

MUST_CHECK CUresult work_from_copy(const CUDA_MEMCPY3D *copy, struct work *work);
MUST_CHECK CUresult work_from_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work);
MUST_CHECK CUresult work_from_memory_operation(const struct context *context, const CUstreamBatchMemOpParams *operation,
                                               struct work *work);

/* `found` is the allocation that is filled, or all zero for an empty fill. */
MUST_CHECK CUresult check_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work, struct allocation *found);
MUST_CHECK CUresult check_value(const struct context *context, enum work_kind kind, struct value_work value,
                                struct work *work);
