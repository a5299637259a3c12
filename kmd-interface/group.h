/* A channel group: channels that share one context of one engine, and fail together. */
#pragma once

#include "kmd-interface/kmd.h"

enum kmd_engine {
    KMD_COMPUTE,
    KMD_COPY_IN,  /* a copy engine for reads of host memory */
    KMD_COPY_OUT, /* another, for writes */
    KMD_ENGINE_COUNT,
};

/* Where the module reports that it has stopped a group. One serves any number of groups. */
struct kmd_notifier {
    struct kmd_memory memory;
    struct kmd_window window;
};

MUST_CHECK enum kmd_status kmd_notifier_create(struct kmd_gpu *gpu, struct kmd_notifier *notifier);
void kmd_notifier_destroy(struct kmd_notifier *notifier);
bool kmd_notifier_fired(const struct kmd_notifier *notifier);

struct kmd_group {
    struct kmd_space *space;
    const struct kmd_notifier *notifier;
    enum kmd_engine engine;
    uint32_t handle, engine_type, context_share;
    uint32_t channel_count, first_channel, debugger;
    _Atomic uint32_t tickets; /* see qmd4/launch.c */
    struct kmd_buffer spans;  /* the compute scheduler's overflow area */
    uint32_t span_bytes;

    struct kmd_memory local_memory;
    uint64_t local_address;
    _Atomic uint32_t stack_bytes; /* what the local memory gives each thread */
    uint64_t texture_pools;       /* the address of a struct kmd_texture_pools, once there is one */
};

MUST_CHECK enum kmd_status kmd_group_create(struct kmd_space *space, enum kmd_engine engine,
                                            const struct kmd_notifier *notifier, struct kmd_group *group);
void kmd_group_destroy(struct kmd_group *group); /* after its channels */

/* Replaces the local memory, which no kernel may be using. A channel must then send kmd_push_local_memory.
 * After a failure there is none. */
MUST_CHECK enum kmd_status kmd_group_resize_stacks(struct kmd_group *group, uint32_t stack_bytes);

/* What the local memory holds for each thread and each TPC, when a stack has that size. */
enum { KMD_STACK_ALIGNMENT = 16, KMD_STACK_GUARD_BYTES = 16 };
uint64_t kmd_local_bytes_per_tpc(const struct target_limits *limits, uint32_t stack_bytes);

enum kmd_fault {
    KMD_FAULT_ILLEGAL_ADDRESS,
    KMD_FAULT_MISALIGNED_ADDRESS,
    KMD_FAULT_ADDRESS_SPACE,
    KMD_FAULT_ILLEGAL_INSTRUCTION,
    KMD_FAULT_BAD_PC,
    KMD_FAULT_STACK,
    KMD_FAULT_TIMEOUT,
    KMD_FAULT_OTHER, /* a trap among them */
};

/* Reads the first word of the instruction at `address`, if code lies there. */
typedef bool kmd_code_reader(void *owner, uint64_t address, uint32_t *word);

/* Finds out and logs why the notifier fired. `channels` are all that report to it, and end with NULL. */
struct kmd_channel;
enum kmd_fault kmd_explain_fault(const struct kmd_notifier *notifier, const struct kmd_channel *const *channels,
                                 kmd_code_reader *read_code, void *owner);
