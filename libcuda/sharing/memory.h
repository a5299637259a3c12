/* cuMemAlloc's memory in other processes. The importer maps the whole block that holds the allocation. */
#pragma once

#include "libcuda/memory/allocation.h"
#include "libcuda/sharing/fd_server.h"

struct memory_handle {
    struct ticket ticket;
    uint64_t offset, bytes; /* in the block */
};
_Static_assert(sizeof(struct memory_handle) == sizeof(CUipcMemHandle), "equal allocations give equal handles");

MUST_CHECK CUresult shared_memory_offer(const struct allocation *allocation, struct memory_handle *handle);

/* A context that opens a handle again gets the same address, and must close it as often. */
MUST_CHECK CUresult shared_memory_open(struct context *context, const struct memory_handle *handle,
                                       CUdeviceptr *pointer);
MUST_CHECK CUresult shared_memory_close(CUdeviceptr pointer);
