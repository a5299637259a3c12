/* The two things that describe a grid to the hardware: its QMD and its constant bank 0. Private to this folder. */
#pragma once

#include "kmd-interface/ring.h"

/* The words in front of a kernel's parameters, as ptxas's code for sm_90 reads them. */
struct driver_bank {
    uint32_t block[3], grid[3];
    uint64_t shared_window, local_window;
    uint32_t stack_pointer, dynamic_shared_bytes;
    uint64_t grid_id, descriptor_address;
    uint32_t environment_0, workspace_high, workspace_low, environment_3_to_9[7];
    uint32_t reserved_shared_end, environment_11_to_31[21];
    uint64_t bank_0_address, bank_1_address, bank_3_address, bank_4_address;
    uint32_t unused[10];
    uint32_t sm_id_limit, sm_count, cooperative, reserved_shared_bytes;
    uint64_t code_address;
    uint32_t unused_too[7];
    uint32_t all_shared_bytes, explicit_cluster, cluster[3];
    uint32_t cluster_reciprocal[3]; /* floats */
    uint32_t clusters[3];
    uint32_t unused_three, cluster_shared_stride;
    uint64_t cluster_shared_window, unused_four[2];
    uint32_t cluster_blocks;
    uint64_t graph_exec, parameters_start, parameters_end;
    uint64_t unused_five[12];
    uint64_t memory_descriptor;
};
ASSERT_SIZE(driver_bank, KMD_DRIVER_BANK_BYTES);
ASSERT_OFFSET(driver_bank, stack_pointer, 0x28);
ASSERT_OFFSET(driver_bank, workspace_high, 0x44);
ASSERT_OFFSET(driver_bank, reserved_shared_end, 0x68);
ASSERT_OFFSET(driver_bank, bank_3_address, 0xd0);
ASSERT_OFFSET(driver_bank, sm_count, 0x10c);
ASSERT_OFFSET(driver_bank, all_shared_bytes, 0x13c);
ASSERT_OFFSET(driver_bank, cluster_shared_window, 0x170);
ASSERT_OFFSET(driver_bank, cluster_blocks, 0x188);
ASSERT_OFFSET(driver_bank, parameters_start, 0x198);

/* Where the parts of one launch lie. */
struct grid_place {
    uint64_t descriptor, bank, workspace;
    uint64_t id;
};

static const struct grid_workspace fresh_workspace = {.bytes = sizeof(struct grid_workspace), .grid_count = 1};

static inline size_t bank_bytes(const struct kmd_kernel *kernel)
{
    return align_up(kernel->parameter_base + kernel->parameter_bytes, LINE_BYTES);
}

/* Fills in all but the parameters, the release and the dependents. */
void describe_grid(const struct kmd_generation *generation, const struct kmd_grid *grid, const struct grid_place *place,
                   struct qmd *qmd, struct driver_bank *bank);

static inline void set_dependent(struct qmd *qmd, unsigned index, enum dependent_action action, uint64_t address)
{
    qmd_set(qmd, qmd_element(QMD_DEPENDENT_ACTION, index), action);
    qmd_set(qmd, qmd_element(QMD_DEPENDENT_POINTER, index), address >> QMD_ADDRESS_SHIFT);
}

static inline void enable_dependent(struct qmd *qmd, unsigned index, bool enable)
{
    qmd_set(qmd, qmd_element(QMD_DEPENDENT_ENABLE, index), enable);
    qmd_set(qmd, qmd_element(QMD_DEPENDENT_PREFETCH, index), enable);
}

static inline void set_release(struct qmd *qmd, unsigned index, struct kmd_fence fence)
{
    qmd_set(qmd, qmd_element(QMD_RELEASE_ENABLE, index), true);
    qmd_set(qmd, qmd_element(QMD_RELEASE_STRUCTURE_SIZE, index), RELEASE_TWO_WORDS);
    qmd_set(qmd, qmd_element(QMD_RELEASE_PAYLOAD64B, index), true);
    qmd_set(qmd, qmd_element(QMD_RELEASE_ADDRESS, index), (uint64_t)fence.timeline);
    qmd_set(qmd, qmd_element(QMD_RELEASE_PAYLOAD, index), fence.value);
}

/* The grid's dependents then wait only until the whole GPU sees its writes, and not the host as well. */
static inline void end_with_gpu_membar(struct qmd *qmd)
{
    qmd_set(qmd, QMD_CWD_MEMBAR_TYPE, QMD_GPU_MEMBAR);
    qmd_set(qmd, QMD_CWD_MEMBAR_TASK_CHASING_ENABLE, true);
}

static inline void flush_before_release(struct qmd *qmd, unsigned index)
{
    qmd_set(qmd, qmd_element(QMD_RELEASE_MEMBAR_TYPE, index), QMD_RELEASE_AFTER_SYSTEM_MEMBAR);
}

enum { QMD_VERSION_MAJOR = 4 };

#define QMD_WORD_OF(field) (BITS_LOW(field) / UINT32_WIDTH)
