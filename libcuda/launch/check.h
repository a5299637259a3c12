/* Checks the shape of a launch against the function and the GPU, and packs the parameters. */
#pragma once

#include "libcuda/module/function.h"
#include "libcuda/stream/work.h"

/* Packs the parameters into `buffer`, which has room for TARGET_MAX_PARAMETER_BYTES. config->hStream is not read. */
MUST_CHECK CUresult launch_check(struct context *context, const struct kmd_partition *partition,
                                 const CUlaunchConfig *config, int priority, CUfunction handle, void **parameters,
                                 void **extra, void *buffer, struct work *work);

/* The same for a graph, which has no priority and takes no texture references. */
MUST_CHECK CUresult work_from_launch(struct context *context, const struct kmd_partition *partition,
                                     const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra,
                                     void *buffer, struct work *work);

/* Checks and completes the grid of a launch that a kernel has asked for. */
MUST_CHECK CUresult launch_check_child(const struct function *function, struct kmd_grid *grid);
