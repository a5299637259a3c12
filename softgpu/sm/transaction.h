/* Transaction barriers (PTX's mbarrier), as the copies that signal them see them. */
#pragma once

#include "softgpu/sm/instructions.h"

/* Tells the barrier at a shared address, which may be in any block of the cluster, that these bytes have arrived. */
void transaction_complete(struct warp *warp, unsigned lane, uint32_t address, uint32_t bytes)
    PER_LEVEL(transaction_complete);

INLINE uint32_t in_block(unsigned rank, uint32_t address)
{
    return rank << WINDOW_BITS | address % WINDOW_BYTES;
}

/* The blocks that a copy reaches: that of its shared address or, with .MULTICAST, those in the top half of `operand`.
 */
INLINE uint64_t transaction_ranks(const struct step *step, uint32_t address, uint32_t operand)
{
    return has_flag(step, SASS_MULTICAST) ? operand >> 16 : UINT64_C(1) << MIN(address >> WINDOW_BITS, 63);
}
