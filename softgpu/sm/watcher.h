/* What the SMs tell a checker of a grid. Workers call these, and never two at once for one cluster. */
#pragma once

#include "softgpu/sm/address.h"

struct watched_side {
    enum space space;
    uint64_t address;
};

struct sm_watcher {
    /* The first sets `watched` in the cluster and its warps, or gives false for want of memory. */
    bool (*cluster_created)(struct cluster *cluster);
    void (*cluster_started)(struct cluster *cluster);
    void (*cluster_ends)(struct cluster *cluster);
    void (*turn)(struct worker *worker, struct warp *warp);

    /* It stands in for step->run, and must call that unless `lanes` is empty. */
    handler_fn *step;

    /* Before the warps are let go. */
    void (*barrier_completes)(struct block *block, unsigned number);
    void (*cluster_barrier_completes)(struct cluster *cluster);

    /* The accesses whose addresses stand in no operand. A chunk of a bulk copy is filled up to `written_bytes`. */
    void (*copy)(struct warp *warp, unsigned lane, struct watched_side to, struct watched_side from, unsigned bytes,
                 unsigned written_bytes);
    void (*matrix_read)(struct warp *warp, uint32_t shared_address);

    /* The copies of this step signal the barrier at that address of the cluster. */
    void (*transaction)(struct warp *warp, uint32_t address);

    void (*fault)(struct warp *warp, unsigned lane, const struct sm_fault *fault, const char *cause);
};

#define WATCH(cluster, event, ...) \
    (UNLIKELY((cluster)->watched) ? (cluster)->grid->launch.watcher->event(__VA_ARGS__) : (void)0)
#define WATCH_WARP(warp, event, ...) \
    (UNLIKELY((warp)->watched) ? (warp)->block->cluster->grid->launch.watcher->event(__VA_ARGS__) : (void)0)
