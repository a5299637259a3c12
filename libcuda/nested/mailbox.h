/* The memory through which a context's kernels reach the host: the ring of their orders, the slots in which they fill
 * those in, and the answers to their questions. */
#pragma once

#include "kmd-interface/network.h"
#include "libcuda/context/context.h"
#include "libcuda/module/nested_abi.h"

struct mailbox {
    struct context *context;
    struct kmd_room room; /* the state */
    struct piece ring, errors, slots;
    uint32_t consumed, told; /* the kernels know the second */
    bool is_full;
    uint32_t slot_count;
};

/* An order with room for what follows it. */
struct whole_order {
    struct order head;
    union {
        struct order_box box;
        char parameters[MAX_CHILD_PARAMETER_BYTES];
    };
};

/* Answers cuDeviceGetAttribute. */
extern CUresult (*ask_device)(int *value, CUdevice_attribute attribute, CUdevice ordinal);

/* Close it after a failure too. */
MUST_CHECK CUresult mailbox_open(struct mailbox *mailbox, struct context *context);
void mailbox_close(struct mailbox *mailbox);

/* Makes it follow the context's limits. The slots grow only if `is_idle` says that no kernel can be using them. */
MUST_CHECK CUresult mailbox_fit(struct mailbox *mailbox, bool is_idle);

/* Takes the next order out of the ring. CUDA_ERROR_NOT_READY if it is not there yet. A stray store of the program's may
 * have reached it, so only its size can be relied on. */
MUST_CHECK CUresult mailbox_take(struct mailbox *mailbox, struct whole_order *order);

/* Gives the kernels the room of the orders that were taken, and says whether they are to send no more. */
void mailbox_tell(struct mailbox *mailbox, bool is_full);

/* A mark behind all the orders that have been begun, and whether those have been taken. */
uint32_t mailbox_mark(const struct mailbox *mailbox);

static inline bool mailbox_has_passed(const struct mailbox *mailbox, uint32_t mark)
{
    return (int32_t)(mailbox->consumed - mark) >= 0;
}
