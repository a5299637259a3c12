/* Constant bank 0. The driver writes these words in front of a kernel's parameters, and compiled code reads them, so
 * both sides follow the one layout that ptxas has for the GPU.
 *
 * The layouts are defined in this header so that a launch can store to fixed offsets. */
#pragma once

#include <stdint.h>

enum {
    BANK_BYTES = 0x10000,          /* of any constant bank */
    BANK_MAX_DRIVER_BYTES = 0x210, /* the largest `parameters` below */
    BANK_ABSENT = UINT16_MAX,      /* in place of the offset of a word that a layout lacks */
};

/* Offsets in bytes. Addresses, windows and those marked so have 64 bits, sizes have x, y and z, and the rest is one
 * word each. */
struct bank_layout {
    uint16_t block_size, grid_size;
    uint16_t shared_window, local_window; /* where the generic addresses of these spaces begin */
    uint16_t stack_top, dynamic_shared_bytes;
    uint16_t grid_id; /* 64 bits */
    uint16_t qmd_address;
    uint16_t environment;                   /* the 32 words of %envreg */
    uint16_t workspace_high, workspace_low; /* two of them: where a cooperative grid synchronizes */
    uint16_t reserved_shared_end, reserved_shared_1;
    uint16_t bank_0_address, bank_1_address, constants_address, address_bank_address;
    uint16_t sm_id_limit, sm_count, is_cooperative, reserved_shared_bytes;
    uint16_t code_address;
    uint16_t all_shared_bytes;
    uint16_t is_explicit_cluster, cluster_size, cluster_size_inverse; /* the last as floats */
    uint16_t cluster_count;                                           /* x, y and z */
    uint16_t cluster_shared_stride, cluster_shared_window, cluster_blocks;
    uint16_t graph; /* 64 bits */
    uint16_t parameters_address, parameters_end_address;
    uint16_t memory_descriptor; /* 64 bits: the cache policy of a global access that names none */
    uint16_t parameters;        /* the driver's words end here */
};

static const struct bank_layout bank_of_sm_90 = {
    .block_size = 0x00,
    .grid_size = 0x0c,
    .shared_window = 0x18,
    .local_window = 0x20,
    .stack_top = 0x28,
    .dynamic_shared_bytes = 0x2c,
    .grid_id = 0x30,
    .qmd_address = 0x38,
    .environment = 0x40,
    .workspace_high = 0x44,
    .workspace_low = 0x48,
    .reserved_shared_end = 0x68,
    .reserved_shared_1 = 0x6c,
    .bank_0_address = 0xc0,
    .bank_1_address = 0xc8,
    .constants_address = 0xd0,
    .address_bank_address = 0xd8,
    .sm_id_limit = 0x108,
    .sm_count = 0x10c,
    .is_cooperative = 0x110,
    .reserved_shared_bytes = 0x114,
    .code_address = 0x118,
    .all_shared_bytes = 0x13c,
    .is_explicit_cluster = 0x140,
    .cluster_size = 0x144,
    .cluster_size_inverse = 0x150,
    .cluster_count = 0x15c,
    .cluster_shared_stride = 0x16c,
    .cluster_shared_window = 0x170,
    .cluster_blocks = 0x188,
    .graph = 0x190,
    .parameters_address = 0x198,
    .parameters_end_address = 0x1a0,
    .memory_descriptor = 0x208,
    .parameters = 0x210,
};
