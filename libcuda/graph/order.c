#include "libcuda/graph/order.h"

#include <string.h>

void order_free(struct node_order *order)
{
    ARRAY_FREE(&order->clocks);
    ARRAY_FREE(&order->clock_of_node);
}

static uint32_t clock_of(const struct node_order *order, const struct node *node)
{
    return node->index < order->clock_of_node.count ? order->clock_of_node.items[node->index] : 0;
}

static void merge(const struct node_order *order, uint32_t number, struct clock *clock)
{
    for (unsigned chain = 0; number && chain < ORDER_CHAINS; chain++)
        clock->reach[chain] = MAX(clock->reach[chain], order->clocks.items[number - 1].reach[chain]);
}

/* Most nodes know no more than one of their dependencies, and share its clock. */
static bool add_node(struct node_order *order, const struct node *node)
{
    struct clock clock = {0};
    ARRAY_FOR_EACH (edge, &node->dependencies)
        merge(order, clock_of(order, edge->node), &clock);
    ARRAY_FOR_EACH (edge, &node->dependencies) {
        uint32_t number = clock_of(order, edge->node);
        if (number && !memcmp(&order->clocks.items[number - 1], &clock, sizeof clock))
            return ARRAY_PUSH(&order->clock_of_node, number);
    }
    if (!memcmp(&clock, &(struct clock){0}, sizeof clock))
        return ARRAY_PUSH(&order->clock_of_node, 0);
    return ARRAY_PUSH(&order->clocks, clock) && ARRAY_PUSH(&order->clock_of_node, order->clocks.count);
}

bool order_clock_after(struct node_order *order, const struct graph *graph, struct dependencies after,
                       struct clock *clock)
{
    while (order->clock_of_node.count < graph->nodes.count)
        if (!add_node(order, graph->nodes.items[order->clock_of_node.count]))
            return false;
    *clock = (struct clock){0};
    for (size_t i = 0; i < after.count; i++)
        merge(order, clock_of(order, (const struct node *)after.nodes[i]), clock);
    return ARRAY_RESERVE(&order->clocks, order->clocks.count + 1) &&
           ARRAY_RESERVE(&order->clock_of_node, order->clock_of_node.count + 1);
}

/* The chain that was extended last among those that end before the node, or else the stalest one, started anew. */
static unsigned choose_chain(struct node_order *order, const struct clock *clock)
{
    unsigned best = ORDER_CHAINS, stalest = 0;
    for (unsigned chain = 0; chain < ORDER_CHAINS; chain++) {
        uint32_t last = order->last[chain];
        if (last && clock->reach[chain] == last && (best == ORDER_CHAINS || last > order->last[best]))
            best = chain;
        if (last < order->last[stalest])
            stalest = chain;
    }
    if (best < ORDER_CHAINS)
        return best;
    order->first[stalest] = order->count + 1;
    return stalest;
}

struct order_place order_add_free(struct node_order *order, const struct clock *clock)
{
    unsigned chain = choose_chain(order, clock);
    struct clock *own = &order->clocks.items[order->clocks.count++];
    *own = *clock;
    own->reach[chain] = order->last[chain] = ++order->count;
    order->clock_of_node.items[order->clock_of_node.count++] = order->clocks.count;
    return (struct order_place){chain, order->count};
}
