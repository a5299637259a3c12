/* Host memory that the program has mapped itself, and wants pinned. */
#pragma once

#include "libcuda/memory/allocation.h"

/* Pins the range and enters it in the table of allocations. memory_free undoes that. */
MUST_CHECK CUresult memory_register(struct context *context, uint64_t address, uint64_t bytes, unsigned flags);
