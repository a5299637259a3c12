/* The driver's own kernels. Within video memory they are many times faster than a copy engine. */
#pragma once

#include "libcuda/stream/stream.h"

/* The others do this on their first use. */
MUST_CHECK CUresult builtins_load(struct context *context);

/* Whether the kernel is the better way for a copy within video memory. */
bool builtin_can_copy(const struct copy_work *copy);

MUST_CHECK CUresult builtin_copy(struct stream *stream, uint64_t to, uint64_t from, size_t bytes);

/* `pattern` is what each aligned word of the range gets. */
MUST_CHECK CUresult builtin_fill(struct stream *stream, uint64_t to, uint32_t pattern, size_t bytes);
MUST_CHECK CUresult builtin_fill_rows(struct stream *stream, const struct fill_work *fill, uint32_t pattern);

MUST_CHECK CUresult builtin_reduce(struct stream *stream, const struct value_work *work);
