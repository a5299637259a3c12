/* The GPUs that can be modelled. Their limits are written down here again, since they check the driver's. */
#include "kmd-interface/abi/classes.h"
#include "kmd-interface/abi/controls.h"
#include "softgpu/chip.h"

#include <stdio.h>
#include <strings.h>

enum { PCIE_3 = 0x457903, PCIE_4 = 0x457904, PCIE_5 = 0x457905 }; /* with 16 lanes */

/* clang-format off */
#define SINCE_GA102 (CHIP_HAS_PCAS2 | CHIP_HAS_WIDE_SEMAPHORES)
#define SINCE_HOPPER (SINCE_GA102 | CHIP_HAS_WIDE_ADDRESSES | CHIP_HAS_TEXTURE_HEADERS_2)
#define AMPERE_HOST \
    .usermode_classes = {RM_CLASS_AMPERE_USERMODE, RM_CLASS_TURING_USERMODE}, \
    .channel_classes = {RM_CLASS_AMPERE_CHANNEL}, \
    .qmd = &qmd_layout_3
#define BLACKWELL_100 \
    .architecture = RM_ARCHITECTURE_BLACKWELL_100, \
    .usermode_classes = {RM_CLASS_HOPPER_USERMODE}, \
    .channel_classes = {RM_CLASS_BLACKWELL_CHANNEL}, \
    .compute_class = RM_CLASS_BLACKWELL_100_COMPUTE, \
    .copy_class = RM_CLASS_BLACKWELL_100_COPY, \
    .qmd = &qmd_layout_5, \
    .features = SINCE_HOPPER | CHIP_HAS_ECC, \
    .gpcs = 8, \
    .most_tpcs_per_gpc = 10, \
    .tpcs_of_gpc = {9, 9, 9, 9, 9, 9, 10, 10}, \
    .cores_per_sm = 128, \
    .max_cluster_blocks = 16, \
    .shared_sizes_kib = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228}, \
    .memory_khz = 4000000, \
    .memory_bus_bits = 8192, \
    .l2_bytes = 126 * MIB, \
    .link_capabilities = PCIE_5
/* clang-format on */

const struct chip chips[] = {
    {
        /* SXM5 80GB */
        .card = "h100",
        .name = "Doorbell software H100",
        .device_id = 0x2330,
        .subsystem_id = 0x16c1,
        .architecture = RM_ARCHITECTURE_HOPPER,
        .sm_version = 0x900,
        .usermode_classes = {RM_CLASS_HOPPER_USERMODE},
        .channel_classes = {RM_CLASS_HOPPER_CHANNEL},
        .compute_class = RM_CLASS_HOPPER_COMPUTE,
        .copy_class = RM_CLASS_HOPPER_COPY,
        .qmd = &qmd_layout_4,
        .features = SINCE_HOPPER | CHIP_HAS_ECC,
        .sm = {&target_table[TARGET_SM_90], .count = 132, .warps = 64, .blocks = 32, .shared_bytes = 228 * KIB},
        .gpcs = 8,
        .most_tpcs_per_gpc = 9,
        .tpcs_of_gpc = {8, 8, 8, 8, 8, 8, 9, 9},
        .lone_tpcs = 4,
        .cores_per_sm = 128,
        .max_cluster_blocks = 16,
        .shared_sizes_kib = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228},
        .gpc_khz = 1980000,
        .memory_khz = 2619000,
        .memory_bus_bits = 5120,
        .l2_bytes = 50 * MIB,
        .link_capabilities = PCIE_5,
        .memory_bytes = 80 * GIB,
        .bar1_bytes = 128 * GIB,
    },
    {
        .card = "t4",
        .name = "Doorbell software T4",
        .device_id = 0x1eb8,
        .subsystem_id = 0x12a2,
        .architecture = RM_ARCHITECTURE_TURING,
        .implementation = 4,
        .sm_version = 0x705,
        .usermode_classes = {RM_CLASS_TURING_USERMODE},
        .channel_classes = {RM_CLASS_TURING_CHANNEL},
        .compute_class = RM_CLASS_TURING_COMPUTE,
        .copy_class = RM_CLASS_TURING_COPY,
        .qmd = &qmd_layout_2,
        .features = CHIP_HAS_ECC,
        .sm = {&target_table[TARGET_SM_75], .count = 40, .warps = 32, .blocks = 16, .shared_bytes = 64 * KIB},
        .gpcs = 5,
        .most_tpcs_per_gpc = 4,
        .tpcs_of_gpc = {4, 4, 4, 4, 4},
        .cores_per_sm = 64,
        .shared_sizes_kib = {32, 64},
        .gpc_khz = 1590000,
        .memory_khz = 5001000,
        .memory_bus_bits = 256,
        .l2_bytes = 4 * MIB,
        .link_capabilities = PCIE_3,
        .memory_bytes = 15 * GIB,
        .bar1_bytes = 256 * MIB,
    },
    {
        /* SXM4 40GB */
        .card = "a100",
        .name = "Doorbell software A100",
        .device_id = 0x20b0,
        .subsystem_id = 0x134f,
        .architecture = RM_ARCHITECTURE_AMPERE,
        .sm_version = 0x802,
        AMPERE_HOST,
        .compute_class = RM_CLASS_AMPERE_100_COMPUTE,
        .copy_class = RM_CLASS_AMPERE_100_COPY,
        .features = CHIP_HAS_PCAS2 | CHIP_HAS_ECC,
        .sm = {&target_table[TARGET_SM_80], .count = 108, .warps = 64, .blocks = 32, .shared_bytes = 164 * KIB},
        .gpcs = 7,
        .most_tpcs_per_gpc = 8,
        .tpcs_of_gpc = {7, 7, 8, 8, 8, 8, 8},
        .cores_per_sm = 64,
        .shared_sizes_kib = {0, 8, 16, 32, 64, 100, 132, 164},
        .gpc_khz = 1410000,
        .memory_khz = 1215000,
        .memory_bus_bits = 5120,
        .l2_bytes = 40 * MIB,
        .link_capabilities = PCIE_4,
        .memory_bytes = 40 * GIB,
        .bar1_bytes = 64 * GIB,
    },
    {
        /* Without a resizable BAR */
        .card = "rtx3090",
        .name = "Doorbell software RTX 3090",
        .device_id = 0x2204,
        .subsystem_id = 0x147d,
        .architecture = RM_ARCHITECTURE_AMPERE,
        .implementation = 2,
        .sm_version = 0x806,
        AMPERE_HOST,
        .compute_class = RM_CLASS_AMPERE_COMPUTE,
        .copy_class = RM_CLASS_AMPERE_COPY,
        .features = SINCE_GA102,
        .sm = {&target_table[TARGET_SM_86], .count = 82, .warps = 48, .blocks = 16, .shared_bytes = 100 * KIB},
        .gpcs = 7,
        .most_tpcs_per_gpc = 6,
        .tpcs_of_gpc = {5, 6, 6, 6, 6, 6, 6},
        .cores_per_sm = 128,
        .shared_sizes_kib = {0, 8, 16, 32, 64, 100},
        .gpc_khz = 1695000,
        .memory_khz = 9751000,
        .memory_bus_bits = 384,
        .l2_bytes = 6 * MIB,
        .link_capabilities = PCIE_4,
        .memory_bytes = 24 * GIB,
        .bar1_bytes = 256 * MIB,
    },
    {
        .card = "rtx4090",
        .name = "Doorbell software RTX 4090",
        .device_id = 0x2684,
        .subsystem_id = 0x165b,
        .architecture = RM_ARCHITECTURE_ADA,
        .implementation = 2,
        .sm_version = 0x809,
        AMPERE_HOST,
        .compute_class = RM_CLASS_ADA_COMPUTE,
        .copy_class = RM_CLASS_AMPERE_COPY,
        .features = SINCE_GA102,
        .sm = {&target_table[TARGET_SM_89], .count = 128, .warps = 48, .blocks = 24, .shared_bytes = 100 * KIB},
        .gpcs = 11,
        .most_tpcs_per_gpc = 6,
        .tpcs_of_gpc = {5, 5, 6, 6, 6, 6, 6, 6, 6, 6, 6},
        .cores_per_sm = 128,
        .shared_sizes_kib = {0, 8, 16, 32, 64, 100},
        .gpc_khz = 2520000,
        .memory_khz = 10501000,
        .memory_bus_bits = 384,
        .l2_bytes = 72 * MIB,
        .link_capabilities = PCIE_4,
        .memory_bytes = 24 * GIB,
        .bar1_bytes = 32 * GIB,
    },
    {
        .card = "b200",
        .name = "Doorbell software B200",
        .device_id = 0x2901,
        .subsystem_id = 0x1999,
        BLACKWELL_100,
        .sm_version = 0xa00,
        .sm = {&target_table[TARGET_SM_100], .count = 148, .warps = 64, .blocks = 32, .shared_bytes = 228 * KIB},
        .gpc_khz = 1965000,
        .memory_bytes = 179 * GIB,
        .bar1_bytes = 256 * GIB,
    },
    {
        .card = "b300",
        .name = "Doorbell software B300",
        .device_id = 0x3182,
        .subsystem_id = 0x20e6,
        BLACKWELL_100,
        .implementation = 3,
        .sm_version = 0xa03,
        .sm = {&target_table[TARGET_SM_103], .count = 148, .warps = 64, .blocks = 32, .shared_bytes = 228 * KIB},
        .gpc_khz = 1965000,
        .memory_bytes = 268 * GIB,
        .bar1_bytes = 512 * GIB,
    },
    {
        .card = "rtx5090",
        .name = "Doorbell software RTX 5090",
        .device_id = 0x2b85,
        .subsystem_id = 0x2057,
        .architecture = RM_ARCHITECTURE_BLACKWELL_200,
        .implementation = 2,
        .sm_version = 0xa04,
        .usermode_classes = {RM_CLASS_BLACKWELL_USERMODE, RM_CLASS_HOPPER_USERMODE},
        .channel_classes = {RM_CLASS_BLACKWELL_200_CHANNEL, RM_CLASS_BLACKWELL_CHANNEL},
        .compute_class = RM_CLASS_BLACKWELL_200_COMPUTE,
        .copy_class = RM_CLASS_BLACKWELL_200_COPY,
        .qmd = &qmd_layout_5,
        .features = SINCE_HOPPER | CHIP_HAS_GOB_FORMATS,
        .sm = {&target_table[TARGET_SM_120], .count = 170, .warps = 48, .blocks = 24, .shared_bytes = 100 * KIB},
        .gpcs = 11,
        .most_tpcs_per_gpc = 8,
        .tpcs_of_gpc = {7, 7, 7, 8, 8, 8, 8, 8, 8, 8, 8},
        .cores_per_sm = 128,
        .max_cluster_blocks = 8,
        .shared_sizes_kib = {0, 8, 16, 32, 64, 100},
        .gpc_khz = 2407000,
        .memory_khz = 14001000,
        .memory_bus_bits = 512,
        .l2_bytes = 96 * MIB,
        .link_capabilities = PCIE_5,
        .memory_bytes = 32 * GIB,
        .bar1_bytes = 32 * GIB,
    },
};

const struct chip *chip_find(const char *name)
{
    for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++) {
        char architecture[sizeof "sm_100"];
        snprintf(architecture, sizeof architecture, "sm_%u", chip->sm.target->architecture);
        if (!strcasecmp(name, chip->card) || !strcasecmp(name, architecture))
            return chip;
    }
    return NULL;
}

struct chip_list chip_list(void)
{
    struct chip_list list;
    size_t length = 0;
    for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++)
        length += snprintf(list.text + length, sizeof list.text - length, "%s%s (sm_%u)", length ? ", " : "",
                           chip->card, chip->sm.target->architecture);
    return list;
}

/* TPCs are numbered in rounds over the GPCs, and the lone ones come last. From Hopper on, a mask goes GPC by GPC. */
void chip_list_tpcs(const struct chip *chip, struct chip_tpc tpcs[SM_MAX_TPCS])
{
    unsigned next = 0, lone = 0;
    for (unsigned place = 0; place < chip->most_tpcs_per_gpc; place++) {
        for (unsigned gpc = 0; gpc < chip->gpcs; gpc++) {
            if (place >= chip->tpcs_of_gpc[gpc])
                continue;
            bool is_lone = !gpc && place >= chip->tpcs_of_gpc[0] - chip->lone_tpcs;
            unsigned index = is_lone ? chip_tpcs(chip) - chip->lone_tpcs + lone : next++;
            tpcs[index] = (struct chip_tpc){
                gpc, is_lone ? chip->gpcs + lone++ : gpc, place,
                chip->qmd->major < qmd_layout_4.major ? index : gpc * chip->most_tpcs_per_gpc + place};
        }
    }
}
