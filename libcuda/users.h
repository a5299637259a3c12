/* Whose work can still reach memory that is about to be freed or unmapped. */
#pragma once

#include "libcuda/memory.h"

/* Notes that the stream's work so far copies or fills device memory that is not its context's own. `owner` may be
 * NULL. */
MUST_CHECK CUresult users_note_visit(struct stream *stream, const struct context *owner, uint64_t address,
                                     uint64_t bytes);

/* Waits for the visits to a range, or to any memory of a context. */
void await_visits(uint64_t address, uint64_t bytes);
void await_visits_to(const struct context *owner);

/* Waits for the other contexts whose kernels may use host memory of this one, which ends. */
void await_users_of_host_memory(const struct context *ending);

/* Waits for the work that can reach the allocation: its visits, and that of the contexts whose kernels may use it. */
MUST_CHECK CUresult await_users(const struct allocation *allocation);
