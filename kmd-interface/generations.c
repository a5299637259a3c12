#include "kmd-interface/generations.h"

#include "kmd-interface/abi/controls.h"
#include "kmd-interface/qmd.h"

/* The module's numbers for the chips of an architecture, as bits */
enum { GB100_CHIPS = 1 << 0 | 1 << 2, GB110_CHIPS = 1 << 3 | 1 << 4, GB20X_CHIPS = 0xfc /* GB202 to GB207 */ };

/* Where a chip has several usermode or channel classes, these are the ones that tinygrad takes. */
/* clang-format off */
#define PLAIN(row) .target = &target_table[row], .is_plain = true, .qmd = &plain_operations
#define AMPERE_OR_ADA \
    .usermode_class = RM_CLASS_TURING_USERMODE, .channel_class = RM_CLASS_AMPERE_CHANNEL, .qmd_layout = &qmd_layout_3
#define HOPPER \
    .architecture = RM_ARCHITECTURE_HOPPER, .usermode_class = RM_CLASS_HOPPER_USERMODE, \
    .channel_class = RM_CLASS_HOPPER_CHANNEL, .compute_class = RM_CLASS_HOPPER_COMPUTE, \
    .copy_class = RM_CLASS_HOPPER_COPY, .qmd_layout = &qmd_layout_4, .has_headers_2 = true, \
    .states_versions = true, .compresses = true, .peak_clock_khz = 1980000
#define BLACKWELL \
    .usermode_class = RM_CLASS_HOPPER_USERMODE, .channel_class = RM_CLASS_BLACKWELL_CHANNEL, \
    .qmd_layout = &qmd_layout_5, .has_headers_2 = true
/* clang-format on */

const struct kmd_generation generations[TARGET_COUNT] = {
    [TARGET_SM_75] =
        {
            PLAIN(TARGET_SM_75),
            .architecture = RM_ARCHITECTURE_TURING,
            .usermode_class = RM_CLASS_TURING_USERMODE,
            .channel_class = RM_CLASS_TURING_CHANNEL,
            .compute_class = RM_CLASS_TURING_COMPUTE,
            .copy_class = RM_CLASS_TURING_COPY,
            .qmd_layout = &qmd_layout_2,
            .peak_clock_khz = 1590000,
        },
    [TARGET_SM_80] =
        {
            PLAIN(TARGET_SM_80),
            AMPERE_OR_ADA,
            .architecture = RM_ARCHITECTURE_AMPERE,
            .compute_class = RM_CLASS_AMPERE_100_COMPUTE,
            .copy_class = RM_CLASS_AMPERE_100_COPY,
            .peak_clock_khz = 1410000,
        },
    [TARGET_SM_86] =
        {
            PLAIN(TARGET_SM_86),
            AMPERE_OR_ADA,
            .architecture = RM_ARCHITECTURE_AMPERE,
            .compute_class = RM_CLASS_AMPERE_COMPUTE,
            .copy_class = RM_CLASS_AMPERE_COPY,
            .peak_clock_khz = 1695000,
        },
    [TARGET_SM_89] =
        {
            PLAIN(TARGET_SM_89),
            AMPERE_OR_ADA,
            .architecture = RM_ARCHITECTURE_ADA,
            .compute_class = RM_CLASS_ADA_COMPUTE,
            .copy_class = RM_CLASS_AMPERE_COPY,
            .peak_clock_khz = 2520000,
        },
    [TARGET_SM_90] = {.target = &target_table[TARGET_SM_90], HOPPER, .qmd = &qmd4_operations, .has_run = true},
    [TARGET_SM_100] =
        {
            PLAIN(TARGET_SM_100),
            BLACKWELL,
            .architecture = RM_ARCHITECTURE_BLACKWELL_100,
            .chips = GB100_CHIPS,
            .compute_class = RM_CLASS_BLACKWELL_100_COMPUTE,
            .copy_class = RM_CLASS_BLACKWELL_100_COPY,
            .peak_clock_khz = 1965000,
        },
    [TARGET_SM_103] =
        {
            PLAIN(TARGET_SM_103),
            BLACKWELL,
            .architecture = RM_ARCHITECTURE_BLACKWELL_100,
            .chips = GB110_CHIPS,
            .compute_class = RM_CLASS_BLACKWELL_100_COMPUTE,
            .copy_class = RM_CLASS_BLACKWELL_100_COPY,
            .peak_clock_khz = 1965000,
        },
    [TARGET_SM_120] =
        {
            PLAIN(TARGET_SM_120),
            BLACKWELL,
            .architecture = RM_ARCHITECTURE_BLACKWELL_200,
            .chips = GB20X_CHIPS,
            .compute_class = RM_CLASS_BLACKWELL_200_COMPUTE,
            .copy_class = RM_CLASS_BLACKWELL_200_COPY,
            .has_gob_formats = true,
            .peak_clock_khz = 2407000,
        },
};

const struct kmd_generation plain_hopper = {PLAIN(TARGET_SM_90), HOPPER};
