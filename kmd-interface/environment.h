/* Words of constant bank 0 that the driver may set in a copy of a prepared kernel, for one launch of it. */
#pragma once

#include "kmd-interface/kernel.h"

#include <string.h>

/* Sets %envreg from `first` on, which is one of the upper sixteen. */
static inline void kmd_kernel_set_environment(const struct target *target, struct kmd_kernel *kernel, unsigned first,
                                              const void *words, size_t bytes)
{
    memcpy(kernel->driver_bank + target->bank->upper_environment + (first - BANK_ENVIRONMENT_WORDS) * sizeof(uint32_t),
           words, bytes);
}

/* Takes bytes off the top of each thread's stack, and gives their address in local memory. */
static inline uint32_t kmd_kernel_reserve_local(const struct target *target, struct kmd_kernel *kernel, uint32_t bytes)
{
    uint32_t top;
    memcpy(&top, kernel->driver_bank + target->bank->stack_top, sizeof top);
    top -= bytes;
    memcpy(kernel->driver_bank + target->bank->stack_top, &top, sizeof top);
    return top;
}
