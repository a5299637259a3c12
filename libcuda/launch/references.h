/* Launches of kernels that use texture or surface references, whose handles follow the parameters. */
#pragma once

#include "libcuda/module/function.h"
#include "libcuda/stream/stream.h"

/* `parameters` are those of the work. */
MUST_CHECK CUresult references_launch(struct stream *stream, const struct work *work, char *parameters);

/* What graphs answer to such a kernel. */
MUST_CHECK CUresult references_refuse_graph(const struct function *function);
