/* The GPUs that can be driven. Private to this folder. */
#pragma once

#include "kmd-interface/abi/qmd_layouts.h"
#include "kmd-interface/kmd.h"

struct kmd_generation {
    const struct target *target;
    uint32_t architecture; /* as the module numbers it */
    uint32_t chips;        /* a bit for each of its implementations that are of this target, or 0 if the classes tell */
    uint32_t usermode_class, channel_class, compute_class, copy_class;
    bool is_plain; /* see plain/plain.h */
    const struct qmd_operations *qmd;
    const struct qmd_layout *qmd_layout;
    bool states_versions; /* and sets up the scheduler, as NVIDIA's driver was seen to. NVK and tinygrad do not */
    bool has_headers_2, has_gob_formats; /* of textures */
    bool compresses;                     /* known to need nothing but the kind of the pages */
    bool has_run;                        /* on hardware, with the whole test suite */
    unsigned peak_clock_khz; /* of a usual card, since the module's open interface does not tell a card's own */
};

/* In the order of `target_table`. sm_121 has none, since it comes only with Arm processors. */
extern const struct kmd_generation generations[TARGET_COUNT];

/* For DOORBELL_DEBUG=plain */
extern const struct kmd_generation plain_hopper;

static inline bool generation_is_offered(const struct kmd_generation *generation)
{
    return generation->target && generation->target->is_offered;
}
