/* The GPUs that can be modelled. Their limits are written down here again, since they check the driver's. */
#include "kmd-interface/abi/classes.h"
#include "kmd-interface/abi/controls.h"
#include "softgpu/chip.h"

const struct chip chips[] = {
    {
        /* An H100 SXM5 80GB */
        .name = "Doorbell software H100",
        .device_id = 0x2330,
        .subsystem_id = 0x16c1,
        .architecture = RM_ARCHITECTURE_HOPPER,
        .sm_version = 0x900,
        .sass_version = 0x90,
        .usermode_class = RM_CLASS_HOPPER_USERMODE,
        .channel_class = RM_CLASS_HOPPER_CHANNEL,
        .compute_class = RM_CLASS_HOPPER_COMPUTE,
        .copy_class = RM_CLASS_HOPPER_COPY,
        .sm = {&target_table[TARGET_SM_90], .count = 132, .warps = 64, .blocks = 32, .shared_bytes = 228 * KIB},
        .gpcs = 8,
        .most_tpcs_per_gpc = 9,
        .tpcs_of_gpc = {8, 8, 8, 8, 8, 8, 9, 9},
        .cores_per_sm = 128,
        .max_cluster_blocks = 16,
        .shared_sizes_kib = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228},
        .gpc_khz = 1980000,
        .memory_khz = 2619000,
        .memory_bus_bits = 5120,
        .l2_bytes = 50 * MIB,
        .link_capabilities = 0x457905, /* PCIe 5, 16 lanes */
        .memory_bytes = 80 * GIB,
        .bar1_bytes = 128 * GIB,
    },
};
