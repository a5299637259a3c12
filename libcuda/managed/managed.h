/* Managed memory, as the rest of the driver sees it. region.h says how it moves, and policy.h when.
 *
 * Wherever it lies, the CPU and the GPU can use its addresses at any time. So nothing needs to know more than this. */
#pragma once

#include "libcuda/memory/allocation.h"

struct stream;

/* Set while the program has managed memory that may move. */
extern _Atomic bool managed_may_move;

MUST_CHECK CUresult managed_allocate(struct context *context, size_t bytes, unsigned flags, uint64_t *address);

/* Call these before a launch, with no lock held. They may wait a little for the GPU, and then move memory. */
void managed_note_kernel(const void *parameters, size_t bytes);
void managed_note_graph(void);

/* A listener is work that may hear from the host while it runs. A window would not keep the host's stores in order, so
 * all memory comes home first, and stays until the work has ended. These two stand around its launch, in place of the
 * two above. */
void managed_before_listener(void);
void managed_after_listener(struct stream *stream);

/* Like a launch, a prefetch may wait and move memory. */
void managed_prefetch(struct range range, CUmemLocation location);

/* Memory that is not attached globally may be the host's while kernels run, so only launches that name it count. */
void managed_attach(uint64_t address, unsigned flags);

/* Call before other work that may use managed memory; see twin.h. The functions for launches and copies do. */
void managed_take_in_childs_writes(void);

/* For a copy: whether the address is in video memory now. It may move at any time, so this only serves to choose a fast
 * way. */
bool managed_is_in(const struct device *device, uint64_t address);

/* Brings the allocation at that address home for good. */
MUST_CHECK CUresult managed_keep_on_host(uint64_t address);
