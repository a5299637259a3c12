/* What a context can reach of other devices' memory.
 *
 * cuCtxEnablePeerAccess opens a device's heap to a peer for as long as any context of the peer wants that. Pools and
 * mappings have their own access, for all contexts of a device. */
#pragma once

#include "libcuda/memory/allocation.h"

MUST_CHECK CUresult peer_access_enable(struct context *context, struct context *peer);

/* Waits for the context's work. */
MUST_CHECK CUresult peer_access_disable(struct context *context, struct context *peer);

/* Whether the context has enabled access to any context of that device. */
bool context_has_peer(const struct context *context, const struct device *device);

/* The access that the context's kernels and engines have to all of a range that begins in `first`. */
CUmemAccess_flags context_access_to(const struct context *context, const struct allocation *first, struct range range);

/* The driver's own work goes between these two if it rests on that answer, so that disabling waits for it too. */
void peer_access_enter(void);
void peer_access_leave(void);
