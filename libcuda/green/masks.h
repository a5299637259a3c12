/* Which bit of a QMD's mask keeps a grid off which TPC. No open header says so, and it differs from card to card, so it
 * is measured. */
#pragma once

#include "kmd-interface/kernel.h"
#include "libcuda/context/context.h"
#include "libcuda/green/resource.h"

/* Gives the bit of each TPC. It runs kernels in the context, and waits for them. */
MUST_CHECK CUresult masks_measure(struct context *context, uint8_t bits[KMD_MAX_TPCS]);
