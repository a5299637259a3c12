/* The JIT leaves a kernel that it cannot compile in the cubin as one that traps, so that the others can run. A variable
 * of the cubin says why: for each such kernel it holds the name and the reason, each ending with a NUL. */
#pragma once

#include "image/cubin.h"

#define CUBIN_REFUSALS_NAME "__doorbell_refusals"

/* Why a kernel of a cubin that was read could not be compiled, or NULL if it was. */
const char *cubin_refusal(const struct cubin *cubin, const char *kernel_name);
