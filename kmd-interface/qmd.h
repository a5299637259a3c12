/* All that depends on the layout of a QMD, the record that describes a grid to the compute scheduler. Each version has
 * a folder that fills in these operations with its own constants, so that a launch costs one indirect call. Private to
 * this folder. */
#pragma once

#include "kmd-interface/channel.h"

struct chain_node;

struct qmd_operations {
    uint32_t version, oldest_version; /* for SET_QMD_VERSION */
    const struct bank_layout *bank;   /* that they write, which must be the target's */

    /* Makes the kernel's `descriptor` and `driver_bank`. */
    void (*prepare_kernel)(const struct kmd_space *space, struct kmd_kernel *kernel);

    /* As the functions of these names in channel.h. */
    void (*push_grid)(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done, bool follows);
    void (*push_timed_grid)(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);
    void (*push_chain)(struct kmd_channel *channel, const struct kmd_chain *chain, struct kmd_fence done);

    /* Writes the node of a chain that lies at `address`. Its grid starts the one at `next`, or with 0 is the last. */
    void (*store_node)(const struct target *target, const struct kmd_grid *grid, struct chain_node *node,
                       uint64_t address, uint64_t next);
};

extern const struct qmd_operations qmd4_operations, plain_operations;
