/* The launching of a chain. work.h has the rest. */
#pragma once

#include "libcuda/stream/stream.h"

/* It comes after the chain's launch before it, on whatever stream that was. */
MUST_CHECK CUresult chain_launch(struct chain *chain, struct stream *stream);
