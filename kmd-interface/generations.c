#include "kmd-interface/generations.h"

#include "kmd-interface/abi/classes.h"
#include "kmd-interface/abi/controls.h"
#include "kmd-interface/qmd.h"

const struct kmd_generation generations[TARGET_COUNT] = {
    [TARGET_SM_90] =
        {
            .target = &target_table[TARGET_SM_90],
            .architecture = RM_ARCHITECTURE_HOPPER,
            .usermode_class = RM_CLASS_HOPPER_USERMODE,
            .channel_class = RM_CLASS_HOPPER_CHANNEL,
            .compute_class = RM_CLASS_HOPPER_COMPUTE,
            .copy_class = RM_CLASS_HOPPER_COPY,
            .qmd = &qmd4_operations,
            .peak_clock_khz = 1980000,
        },
};
