/* The operations that atomics, reductions and reducing copies share. */
#pragma once

#include "softgpu/sm/instructions.h"

struct atomic_operation {
    enum sass_atomic_mode mode;
    enum sass_type type;
    bool flushes; /* subnormal singles */
};

static inline struct atomic_operation operation_of(const struct step *step)
{
    return (struct atomic_operation){step->modifiers.mode, step->modifiers.type, has_flag(step, SASS_FTZ)};
}

/* What memory holds after an operation other than a compare-and-swap. The type has 32 or 64 bits. */
uint64_t atomic_combine(struct atomic_operation operation, uint64_t old, uint64_t operand) PER_LEVEL(atomic_combine);

/* Applies it to memory, atomically for the host too, and gives the old value. */
uint64_t atomic_apply(void *memory, struct atomic_operation operation, uint64_t operand) PER_LEVEL(atomic_apply);

/* The same for each element of an array. Memory is aligned to four bytes at least. */
void atomic_apply_to_all(uint8_t *memory, const uint8_t *operands, unsigned bytes, struct atomic_operation operation)
    PER_LEVEL(atomic_apply_to_all);

/* An arrival at an mbarrier as it is before sm_90, which gives its state before. The high word counts up to 2^31, and
 * so carries into the phase. The low word is 2^30 less the expected arrivals. */
uint64_t atomic_arrive(uint8_t *barrier) PER_LEVEL(atomic_arrive);
