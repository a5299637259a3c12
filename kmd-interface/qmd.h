/* All that depends on the layout of a QMD, the record that describes a grid to the compute scheduler. Each version has
 * a folder that fills in these operations with its own constants, so that a launch costs one indirect call. Private to
 * this folder. */
#pragma once

#include "kmd-interface/channel.h"

struct kmd_network;
struct network_node;
struct wired_node;
struct wiring;

struct qmd_operations {
    uint32_t version, oldest_version; /* for SET_QMD_VERSION */
    const struct bank_layout *bank;   /* that they write, which must be the target's */

    /* Makes the kernel's `descriptor` and `driver_bank`. */
    void (*prepare_kernel)(const struct kmd_space *space, struct kmd_kernel *kernel);

    /* As the functions of these names in channel.h and network.h. */
    void (*push_grid)(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done, bool follows);
    void (*push_timed_grid)(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);
    void (*push_network)(struct kmd_channel *channel, const struct kmd_network *network, struct kmd_fence done,
                         bool follows);

    /* Writes one node of a network, whose addresses are all settled. */
    void (*store_node)(const struct target *target, const struct wiring *wiring, const struct wired_node *node,
                       struct network_node *memory);
};

extern const struct qmd_operations qmd4_operations, plain_operations;
