/* The addresses of a graph's allocations. They are fixed when a node is made, and no memory is behind them yet.
 *
 * A graph packs its allocations into a few large regions. A range that the graph has freed is a hole, which a later
 * allocation takes over if it always runs after that free. So the memory that a launch needs is close to the most that
 * is allocated at one time. */
#pragma once

#include "libcuda/graph/order.h"
#include "libcuda/graph/scratch.h"

/* It has one entry in the table of allocations, since what lies in it changes while its graph runs. */
struct region {
    _Atomic unsigned references;
    struct scratch scratch;
    uint64_t top; /* where the part that was ever handed out ends; only its graph changes this */
};

void region_release(struct region *region);

struct graph_layout {
    uint64_t id;
    struct node_order order;
    ARRAY(struct region *) regions; /* counted */
    struct range_node *holes;
    struct size_index hole_sizes;
};

MUST_CHECK CUresult graph_layout_create(struct graph_layout **layout);

/* Finds a place for an allocation with that clock. The caller gets a reference to the region. */
MUST_CHECK CUresult layout_take(struct graph_layout *layout, const struct clock *clock, struct device *device,
                                uint64_t bytes, struct region **region, uint64_t *address);

/* Notes that the node which was just added with that clock frees the range. */
void layout_give(struct graph_layout *layout, const struct clock *clock, struct region *region, struct range range);

/* For a graph that ends. NULL is none. */
void graph_layout_free(struct graph_layout *layout);
