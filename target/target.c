#include "target/target.h"

#include <stdio.h>

enum { KIB = 1 << 10 };

/* clang-format off */
/* The numbers of a row, and the limits that all share. */
#define ROW(major_, minor_, name_) \
    .row = TARGET_SM_##major_##minor_, .name = (name_), .architecture = major_##minor_, .major = (major_), .minor = (minor_), \
    .limits.max_block_threads = 1024, \
    .limits.max_block = {1024, 1024, 64}, \
    .limits.max_grid = {INT32_MAX, UINT16_MAX, UINT16_MAX}, \
    .limits.sms_per_tpc = 2, \
    .limits.registers_per_sm = 64 * KIB, \
    .limits.sm_partitions = 4, \
    .limits.warp_register_unit = 256, \
    .limits.default_shared_bytes = 48 * KIB, \
    .limits.max_stack_bytes = 512 * KIB
#define SHARED_CONFIGS(...) \
    .limits.shared_config_count = sizeof(unsigned[]){__VA_ARGS__} / sizeof(unsigned), .limits.shared_configs_kib = {__VA_ARGS__}
/* clang-format on */

enum { SINCE_HOPPER = TARGET_HAS_CLUSTERS | TARGET_HAS_TENSOR_MAPS | TARGET_RESERVES_SHARED_FIRST };

const struct target target_table[TARGET_COUNT] = {
    {
        ROW(7, 5, "Turing"),
        .is_offered = true,
        .features = TARGET_BLOCKS_AT_BARRIERS,
        .timing = TARGET_TIMING_TURING,
        .bank = &bank_of_sm_75,
        .limits.threads_per_sm = 1024,
        .limits.blocks_per_sm = 16,
        .limits.max_shared_bytes = 64 * KIB,
        .limits.shared_unit_bytes = 256,
        SHARED_CONFIGS(32, 64),
        .limits.floats_per_double = 32,
    },
    {
        ROW(8, 0, "Ampere"),
        .is_offered = true,
        .timing = TARGET_TIMING_AMPERE,
        .bank = &bank_of_sm_80,
        .limits.threads_per_sm = 2048,
        .limits.blocks_per_sm = 32,
        .limits.max_shared_bytes = 163 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100, 132, 164),
        .limits.least_partition_sms = 4,
        .limits.floats_per_double = 2,
    },
    {
        ROW(8, 6, "Ampere"),
        .is_offered = true,
        .timing = TARGET_TIMING_AMPERE,
        .bank = &bank_of_sm_80,
        .limits.threads_per_sm = 1536,
        .limits.blocks_per_sm = 16,
        .limits.max_shared_bytes = 99 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100),
        .limits.least_partition_sms = 4,
        .limits.floats_per_double = 64,
    },
    {
        ROW(8, 9, "Ada"),
        .is_offered = true,
        .timing = TARGET_TIMING_AMPERE,
        .bank = &bank_of_sm_80,
        .limits.threads_per_sm = 1536,
        .limits.blocks_per_sm = 24,
        .limits.max_shared_bytes = 99 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100),
        .limits.least_partition_sms = 4,
        .limits.floats_per_double = 64,
    },
    {
        ROW(9, 0, "Hopper"),
        .features = SINCE_HOPPER | TARGET_COPIES_TO_OTHER_BLOCKS,
        .is_offered = true,
        .timing = TARGET_TIMING_HOPPER,
        .bank = &bank_of_sm_90,
        .limits.threads_per_sm = 2048,
        .limits.blocks_per_sm = 32,
        .limits.max_shared_bytes = 227 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100, 132, 164, 196, 228),
        .limits.portable_cluster_blocks = 8,
        .limits.max_cluster_blocks = 16,
        .limits.floats_per_double = 2,
    },
    {
        ROW(10, 0, "Blackwell"),
        .features = SINCE_HOPPER | TARGET_COPIES_TO_OTHER_BLOCKS | TARGET_HAS_MORE_UNIFORMS | TARGET_HAS_TENSOR_MEMORY,
        .is_offered = true,
        .timing = TARGET_TIMING_SM_100,
        .bank = &bank_of_sm_100,
        .limits.threads_per_sm = 2048,
        .limits.blocks_per_sm = 32,
        .limits.max_shared_bytes = 227 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100, 132, 164, 196, 228),
        .limits.portable_cluster_blocks = 8,
        .limits.max_cluster_blocks = 16,
        .limits.floats_per_double = 2,
    },
    {
        ROW(10, 3, "Blackwell"),
        .features = SINCE_HOPPER | TARGET_COPIES_TO_OTHER_BLOCKS | TARGET_HAS_MORE_UNIFORMS | TARGET_HAS_TENSOR_MEMORY,
        .is_offered = true,
        .timing = TARGET_TIMING_SM_103,
        .bank = &bank_of_sm_100,
        .limits.threads_per_sm = 2048,
        .limits.blocks_per_sm = 32,
        .limits.max_shared_bytes = 227 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100, 132, 164, 196, 228),
        .limits.portable_cluster_blocks = 8,
        .limits.max_cluster_blocks = 16,
        .limits.floats_per_double = 64,
    },
    {
        ROW(12, 0, "Blackwell"),
        .features = SINCE_HOPPER | TARGET_HAS_MORE_UNIFORMS,
        .is_offered = true,
        .timing = TARGET_TIMING_SM_120,
        .bank = &bank_of_sm_100,
        .limits.threads_per_sm = 1536,
        .limits.blocks_per_sm = 24,
        .limits.max_shared_bytes = 99 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100),
        .limits.portable_cluster_blocks = 8,
        .limits.max_cluster_blocks = 8,
        .limits.floats_per_double = 64,
    },
    {
        ROW(12, 1, "Blackwell"),
        .features = SINCE_HOPPER | TARGET_HAS_MORE_UNIFORMS,
        .is_offered = true,
        .timing = TARGET_TIMING_SM_120,
        .bank = &bank_of_sm_100,
        .limits.threads_per_sm = 1536,
        .limits.blocks_per_sm = 24,
        .limits.max_shared_bytes = 99 * KIB,
        .limits.reserved_shared_bytes = KIB,
        .limits.shared_unit_bytes = 128,
        SHARED_CONFIGS(8, 16, 32, 64, 100),
        .limits.portable_cluster_blocks = 8,
        .limits.max_cluster_blocks = 8,
        .limits.floats_per_double = 64,
    },
};

const struct target *target_find(unsigned architecture)
{
    for (const struct target *target = target_table; target < target_table + TARGET_COUNT; target++)
        if (target->architecture == architecture)
            return target;
    return NULL;
}

struct target_list target_list(void)
{
    struct target_list list;
    size_t length = 0;
    for (unsigned row = 0; row < TARGET_COUNT; row++)
        if (target_table[row].is_offered)
            length += snprintf(list.text + length, sizeof list.text - length, "%ssm_%u", length ? ", " : "",
                               target_table[row].architecture);
    return list;
}

unsigned target_resident_warps(const struct target_limits *limits, unsigned registers)
{
    uint64_t unit = limits->warp_register_unit, wanted = (uint64_t)(registers ?: 1) * TARGET_WARP_THREADS;
    uint64_t warp_registers = (wanted + unit - 1) / unit * unit;
    unsigned by_registers = limits->registers_per_sm / limits->sm_partitions / warp_registers * limits->sm_partitions;
    unsigned by_threads = limits->threads_per_sm / TARGET_WARP_THREADS;
    return by_registers < by_threads ? by_registers : by_threads;
}

unsigned target_registers_for(const struct target_limits *limits, uint64_t warps)
{
    uint64_t warps_per_partition = (warps + limits->sm_partitions - 1) / limits->sm_partitions;
    unsigned warp_registers = limits->registers_per_sm / limits->sm_partitions / warps_per_partition;
    return (warp_registers - warp_registers % limits->warp_register_unit) / TARGET_WARP_THREADS;
}
