/* Turns a kernel's order into work of a stream. */
#pragma once

#include "libcuda/module/nested_abi.h"
#include "libcuda/module/nesting.h"
#include "libcuda/stream/stream.h"

/* Checks the launch as one from the host is checked. `first` is the grid that began the family, from which the child
 * has its priority, its stack and its SMs. `buffer` has room for MAX_CHILD_PARAMETER_BYTES. */
MUST_CHECK CUresult work_from_order(const struct order *order, const struct module *module,
                                    const struct kmd_grid *first, void *buffer, struct work *work);

/* Enqueues a kernel that has its stack, a copy or a fill, and tells the tools of it. */
MUST_CHECK CUresult start_work(struct stream *stream, const struct work *work);

/* Enqueues a copy or a fill. */
MUST_CHECK CUresult transfer_by_order(const struct order *order, struct stream *stream);
