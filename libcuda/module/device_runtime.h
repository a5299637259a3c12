/* The functions that compilers leave for the driver to supply: vprintf, __assertfail, malloc, free, a graph's condition
 * and the grid barrier. device_runtime.ptx is their device side. A context gets it when one of its modules first refers
 * to any of them. */
#pragma once

#include "libcuda/module/module.h"

enum device_service {
    SERVICE_ASSERT = 1 << 0,
    SERVICE_PRINTF = 1 << 1,
    SERVICE_MALLOC = 1 << 2,
    SERVICE_CONDITION = 1 << 3,
    SERVICE_GRID_BARRIER = 1 << 4,
    SERVICE_NESTING = 1 << 5, /* see nesting.h */
    SERVICES_WITH_BUFFERS = SERVICE_PRINTF | SERVICE_MALLOC | SERVICE_NESTING,
};

/* What a caller must have for them. ptxas gives every kernel that makes such a call these registers. */
enum { DEVICE_RUNTIME_REGISTERS = 24, DEVICE_RUNTIME_STACK_BYTES = 128, NESTING_STACK_BYTES = 256 };

/* Gives the address of one of the functions, and adds to `needs`. It needs modules_lock. */
MUST_CHECK CUresult device_runtime_find(struct context *context, const char *name, uint64_t *address,
                                        struct code_needs *needs);

/* Before a launch: sizes the buffers of these services as the context's limits say. Once they fit it takes no lock. */
MUST_CHECK CUresult device_runtime_prepare(struct context *context, unsigned services);
