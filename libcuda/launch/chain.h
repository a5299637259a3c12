/* A chain is kernels in video memory that start one another, with no help from the host. */
#pragma once

#include "libcuda/stream/stream.h"

/* Takes copies of the kernels and their parameters. They run in the given order. */
MUST_CHECK CUresult chain_create(struct context *context, const struct kernel_work *kernels, size_t count,
                                 struct chain **chain);

/* Replaces one kernel. Launches that are already submitted keep the old one. */
MUST_CHECK CUresult chain_update(struct chain *chain, size_t index, const struct kernel_work *kernel);

/* Writes it to video memory ahead of its next launch, unless it needs a stack, whose size only a launch knows. */
MUST_CHECK CUresult chain_upload(struct chain *chain);

/* Returns at once; the memory lives until the last launch has ended. It may be called after the context has ended. */
void chain_destroy(struct chain *chain);

/* It comes after the chain's launch before it, on whatever stream that was. */
MUST_CHECK CUresult chain_launch(struct chain *chain, struct stream *stream);
