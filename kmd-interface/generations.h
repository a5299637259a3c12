/* The GPUs that can be driven. Private to this folder. */
#pragma once

#include "kmd-interface/kmd.h"

/* For messages. */
#define SUPPORTED_GENERATIONS "Hopper"

struct kmd_generation {
    const struct target *target;
    uint32_t architecture; /* as the module numbers it */
    uint32_t usermode_class, channel_class, compute_class, copy_class;
    const struct qmd_operations *qmd;
    unsigned peak_clock_khz; /* the module's open interface does not tell a card's own */
};

/* In the order of `target_table`. */
extern const struct kmd_generation generations[TARGET_COUNT];
