/* Whether a freeing node comes before another node, without walking the graph for each question.
 *
 * Freeing nodes are strung on a few chains, in each of which every one comes after the last. A node's clock says how
 * far along each chain its ancestors reach. Edges that are added to a node later are not seen, and a chain that is
 * started anew forgets its nodes, so an answer may be a needless no. It is never a wrong yes. */
#pragma once

#include "libcuda/graph/graph.h"

enum { ORDER_CHAINS = 32 };

struct clock {
    uint32_t reach[ORDER_CHAINS];
};

/* Where a freeing node stands. Positions count all the graph's freeing nodes, from 1. */
struct order_place {
    uint32_t chain, position;
};

/* All zero is a graph with no freeing node. The graph's nodes must keep their indices. */
struct node_order {
    ARRAY(struct clock) clocks;
    ARRAY(uint32_t) clock_of_node; /* by index: 1 more than its place in `clocks`, or 0 for an empty clock */
    uint32_t first[ORDER_CHAINS], last[ORDER_CHAINS], count;
};

void order_free(struct node_order *order);

/* The clock of a node that is about to be added. False if memory runs out. */
MUST_CHECK bool order_clock_after(struct node_order *order, const struct graph *graph, struct dependencies after,
                                  struct clock *clock);

/* Notes that the node which was just added with that clock is a freeing one. */
struct order_place order_add_free(struct node_order *order, const struct clock *clock);

static inline bool order_is_before(const struct node_order *order, struct order_place place, const struct clock *clock)
{
    return place.position >= order->first[place.chain] && place.position <= clock->reach[place.chain];
}
