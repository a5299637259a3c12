/* Whose work can still reach memory that is about to be freed or unmapped. */
#pragma once

#include "libcuda/memory/allocation.h"

/* Notes that the stream's work so far copies or fills device memory that is not its context's own. `owner` may be
 * NULL. */
MUST_CHECK CUresult note_foreign_access(struct stream *stream, const struct context *owner, uint64_t address,
                                        uint64_t bytes);

/* Waits for the accesses to a range, or to any memory of a context. */
void await_foreign_accesses(uint64_t address, uint64_t bytes);
void await_foreign_accesses_to(const struct context *owner);

/* Waits for the other contexts whose kernels may use memory of this one, which ends. */
void await_accesses_to_memory_of(struct context *ending);

/* Waits for the work that can reach the allocation: its accesses, and that of the contexts whose kernels may use it. */
MUST_CHECK CUresult await_accesses(const struct allocation *allocation);

/* Waits for the work of those who are about to lose access to a range of a mapping or a pool. REACH_HOST stands for
 * all that may use host memory. After a fault the access can go all the same. */
void await_loss_of_access(uint64_t who, struct range range);
