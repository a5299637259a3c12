/* The QMD of version 4, which Hopper has. Private to this folder. */
#pragma once

#include "kmd-interface/abi/qmd.h"
#include "kmd-interface/grid.h"

/* The layout of bank 0 on the GPUs that take this QMD. */
#define QMD4_BANK bank_of_sm_90

_Static_assert(sizeof(struct qmd) <= sizeof(struct descriptor), "a QMD fits its room");

/* The members of qmd4_operations. */
void qmd4_prepare_kernel(const struct kmd_space *space, struct kmd_kernel *kernel);
void qmd4_push_grid(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done, bool follows);
void qmd4_push_timed_grid(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);
void qmd4_store_node(const struct target *target, const struct wiring *wiring, const struct wired_node *node,
                     struct network_node *memory);
void qmd4_push_network(struct kmd_channel *channel, const struct kmd_network *network, struct kmd_fence done,
                       bool follows);

void qmd4_prefetch_code(const struct kmd_kernel *kernel, struct qmd *qmd);

/* Fills in the QMD and bank 0, but for the parameters, the release and the dependents. */
void qmd4_describe_grid(const struct target_limits *limits, const struct kmd_grid *grid, const struct grid_place *place,
                        struct qmd *qmd, uint8_t *bank);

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

enum { EMPTY_GRID_REGISTERS = 8 };

static inline struct qmd empty_grid(void)
{
    struct qmd qmd = {0};
    qmd_set(&qmd, QMD_TYPE, QMD_NULL_GRID);
    qmd_set(&qmd, QMD_MAJOR_VERSION, QMD_VERSION_MAJOR);
    qmd_set(&qmd, QMD_SAMPLER_INDEX, true);
    qmd_set(&qmd, QMD_CTA_THREAD_DIMENSION0, 1);
    qmd_set(&qmd, QMD_CTA_THREAD_DIMENSION1, 1);
    qmd_set(&qmd, QMD_CTA_THREAD_DIMENSION2, 1);
    qmd_set(&qmd, QMD_REGISTER_COUNT, EMPTY_GRID_REGISTERS);
    return qmd;
}

/* A latch is closed from a grid's start until its writes can be seen. Any number names one, so a QMD's address does. */
static inline void arrive_at_latch(struct qmd *qmd, uint64_t address)
{
    qmd_set(qmd, QMD_ARRIVE_AT_LATCH_VALID, true);
    qmd_set(qmd, QMD_ARRIVE_AT_LATCH_ID, address >> QMD_ADDRESS_SHIFT);
}

/* The grid's `griddepcontrol.wait`, and its own end, then wait for the latch of the QMD at `address`. */
static inline void wait_on_latch(struct qmd *qmd, uint64_t address)
{
    qmd_set(qmd, QMD_WAIT_ON_LATCH_VALID, true);
    qmd_set(qmd, QMD_WAIT_ON_LATCH_ID, address >> QMD_ADDRESS_SHIFT);
    qmd_set(qmd, QMD_LATCH_ACQUIRE_INVALIDATE_SHADER_DATA_CACHE, true);
    qmd_set(qmd, QMD_LATCH_ACQUIRE_INVALIDATE_TEXTURE_DATA_CACHE, true);
}
