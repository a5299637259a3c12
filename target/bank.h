/* Constant bank 0. The driver writes these words in front of a kernel's parameters, and compiled code reads them, so
 * both sides follow the one layout that ptxas has for the GPU.
 *
 * The layouts are defined in this header so that a launch can store to fixed offsets. */
#pragma once

#include <stdint.h>

enum {
    BANK_BYTES = 0x10000,          /* of any constant bank */
    BANK_MAX_DRIVER_BYTES = 0x380, /* the largest `parameters` below */
    BANK_ENVIRONMENT_WORDS = 16,
    BANK_ABSENT = UINT16_MAX, /* in place of the offset of a word that a layout lacks */
};

/* Offsets in bytes. Addresses, windows and those marked so have 64 bits, sizes have x, y and z, and the rest is one
 * word each. */
struct bank_layout {
    uint16_t block_size, grid_size;
    uint16_t shared_window, local_window; /* where the generic addresses of these spaces begin */
    uint16_t stack_top, dynamic_shared_bytes;
    uint16_t grid_id; /* 64 bits */
    uint16_t qmd_address;
    uint16_t environment, upper_environment; /* the words of %envreg, BANK_ENVIRONMENT_WORDS each */
    uint16_t workspace_high, workspace_low;  /* two of them: where a cooperative grid synchronizes */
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
    uint16_t parameters_end;    /* where those two are absent: the offset at which the parameters end */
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
    .upper_environment = 0x80,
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
    .parameters_end = BANK_ABSENT,
    .memory_descriptor = 0x208,
    .parameters = 0x210,
};

/* The layouts below have only the words that the code of ptxas or of NVIDIA's libraries is seen to read. */
static const struct bank_layout bank_of_sm_75 = {
    .block_size = 0x00,
    .grid_size = 0x0c,
    .shared_window = 0x18,
    .local_window = 0x20,
    .stack_top = 0x28,
    .dynamic_shared_bytes = 0x2c,
    .grid_id = 0x30,
    .qmd_address = BANK_ABSENT,
    .environment = 0x88,
    .upper_environment = 0xc8,
    .workspace_high = 0x8c,
    .workspace_low = 0x90,
    .reserved_shared_end = BANK_ABSENT,
    .reserved_shared_1 = BANK_ABSENT,
    .bank_0_address = 0x40,
    .bank_1_address = BANK_ABSENT,
    .constants_address = 0x50,
    .address_bank_address = BANK_ABSENT,
    .sm_id_limit = BANK_ABSENT,
    .sm_count = 0x10c,
    .is_cooperative = BANK_ABSENT,
    .reserved_shared_bytes = BANK_ABSENT,
    .code_address = BANK_ABSENT,
    .all_shared_bytes = BANK_ABSENT,
    .is_explicit_cluster = BANK_ABSENT,
    .cluster_size = BANK_ABSENT,
    .cluster_size_inverse = BANK_ABSENT,
    .cluster_count = BANK_ABSENT,
    .cluster_shared_stride = BANK_ABSENT,
    .cluster_shared_window = BANK_ABSENT,
    .cluster_blocks = BANK_ABSENT,
    .graph = 0x120,
    .parameters_address = BANK_ABSENT,
    .parameters_end_address = BANK_ABSENT,
    .parameters_end = 0x114,
    .memory_descriptor = BANK_ABSENT,
    .parameters = 0x160,
};

static const struct bank_layout bank_of_sm_80 = {
    .block_size = 0x00,
    .grid_size = 0x0c,
    .shared_window = 0x18,
    .local_window = 0x20,
    .stack_top = 0x28,
    .dynamic_shared_bytes = 0x2c,
    .grid_id = 0x30,
    .qmd_address = BANK_ABSENT,
    .environment = 0x88,
    .upper_environment = 0xc8,
    .workspace_high = 0x8c,
    .workspace_low = 0x90,
    .reserved_shared_end = 0x120,
    .reserved_shared_1 = 0x124,
    .bank_0_address = 0x40,
    .bank_1_address = BANK_ABSENT,
    .constants_address = 0x50,
    .address_bank_address = BANK_ABSENT,
    .sm_id_limit = BANK_ABSENT,
    .sm_count = 0x10c,
    .is_cooperative = BANK_ABSENT,
    .reserved_shared_bytes = 0x114,
    .code_address = BANK_ABSENT,
    .all_shared_bytes = BANK_ABSENT,
    .is_explicit_cluster = BANK_ABSENT,
    .cluster_size = BANK_ABSENT,
    .cluster_size_inverse = BANK_ABSENT,
    .cluster_count = BANK_ABSENT,
    .cluster_shared_stride = BANK_ABSENT,
    .cluster_shared_window = BANK_ABSENT,
    .cluster_blocks = BANK_ABSENT,
    .graph = 0x130,
    .parameters_address = BANK_ABSENT,
    .parameters_end_address = BANK_ABSENT,
    .parameters_end = 0x12c,
    .memory_descriptor = 0x118,
    .parameters = 0x160,
};

/* ptxas reads the words from 0x250 to 0x2cc at their offset less BANK_SECOND_SHAPE times SR_CgaSize. So a grid can
 * have a second copy of them, presumably for clusters of its preferred size. */
enum { BANK_SECOND_SHAPE = 0xa0 };
static const struct bank_layout bank_of_sm_100 = {
    .block_size = 0x360,
    .grid_size = 0x370,
    .shared_window = BANK_ABSENT,
    .local_window = 0x2f8,
    .stack_top = 0x37c,
    .dynamic_shared_bytes = 0x2ac,
    .grid_id = 0x140,
    .qmd_address = BANK_ABSENT,
    .environment = 0x250,
    .upper_environment = 0xd0,
    .workspace_high = 0x254,
    .workspace_low = 0x258,
    .reserved_shared_end = 0x278,
    .reserved_shared_1 = 0x27c,
    .bank_0_address = 0x110, /* cuBLAS finds the tensor maps among its parameters by it */
    .bank_1_address = BANK_ABSENT,
    .constants_address = 0x120,
    .address_bank_address = BANK_ABSENT,
    .sm_id_limit = BANK_ABSENT,
    .sm_count = 0x2d0,
    .is_cooperative = BANK_ABSENT,
    .reserved_shared_bytes = 0x16c,
    .code_address = BANK_ABSENT,
    .all_shared_bytes = 0x2bc,
    .is_explicit_cluster = 0x36c,
    .cluster_size = 0x2a0,
    .cluster_size_inverse = 0x2b0,
    .cluster_count = 0x2c0,
    .cluster_shared_stride = BANK_ABSENT,
    .cluster_shared_window = BANK_ABSENT,
    .cluster_blocks = 0x2cc,
    .graph = 0x2e8,
    .parameters_address = 0x348,
    .parameters_end_address = 0x350,
    .parameters_end = BANK_ABSENT,
    .memory_descriptor = 0x358,
    .parameters = 0x380,
};
