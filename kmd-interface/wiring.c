#include "kmd-interface/wiring.h"

#include <stdlib.h>

enum { MOST_DEPENDENCES = UINT16_MAX };
enum { PREFETCH_REACH = 3 }; /* links to the next grid, through empty ones */
_Static_assert((int)KMD_FIRST_NODES <= WIRED_DEPENDENTS, "one QMD can start all the first nodes");

/* A node's links while they are not yet limited. */
struct ends {
    ARRAY(uint32_t) to;
    uint32_t from_count;
    uint32_t collector; /* takes the next links to a join that is nearly full; 0 is none */
    bool merges;
};

struct builder {
    struct wiring *wiring;
    ARRAY(struct ends) ends; /* by node */
    bool failed;
};

static struct wired_node *node_at(const struct builder *builder, uint32_t index)
{
    return &builder->wiring->nodes.items[index];
}

/* After a failure it gives node 0, so that the callers need look only once, at the end. */
static uint32_t add_node(struct builder *builder, const struct kmd_grid *grid)
{
    struct wiring *wiring = builder->wiring;
    builder->failed |= !ARRAY_RESERVE(&builder->ends, builder->ends.count + 1) ||
                       !ARRAY_RESERVE(&wiring->nodes, wiring->nodes.count + 1);
    if (builder->failed)
        return 0;
    builder->ends.items[builder->ends.count++] = (struct ends){0};
    wiring->nodes.items[wiring->nodes.count] =
        (struct wired_node){grid, .starts_during = NO_NODE, .prefetches = NO_NODE, .prefetched_by = NO_NODE};
    return wiring->nodes.count++;
}

static void add_link(struct builder *builder, uint32_t from, uint32_t to)
{
    builder->failed |= !ARRAY_PUSH(&builder->ends.items[from].to, to);
    builder->ends.items[to].from_count++;
}

/* Half of a join's count is kept for collectors, each of which is a join itself. */
static void add_link_within_count(struct builder *builder, uint32_t from, uint32_t to)
{
    const struct ends *ends = &builder->ends.items[to];
    if (ends->merges || ends->from_count < MOST_DEPENDENCES / 2) {
        add_link(builder, from, to);
        return;
    }
    uint32_t collector = ends->collector;
    if (!collector || builder->ends.items[collector].from_count == MOST_DEPENDENCES) {
        collector = add_node(builder, NULL);
        builder->ends.items[to].collector = collector;
        add_link(builder, collector, to);
    }
    add_link(builder, from, collector);
}

static void find_first_nodes(struct builder *builder)
{
    struct wiring *wiring = builder->wiring;
    for (uint32_t node = 0; node < builder->ends.count; node++)
        if (!builder->ends.items[node].from_count)
            builder->failed |= !ARRAY_PUSH(&wiring->first, node);
    if (wiring->first.count <= KMD_FIRST_NODES)
        return;
    uint32_t fork = add_node(builder, NULL);
    ARRAY_FOR_EACH (node, &wiring->first)
        add_link(builder, fork, *node);
    wiring->first.items[0] = fork;
    wiring->first.count = 1;
}

static void find_last_node(struct builder *builder)
{
    uint32_t count = builder->ends.count, final_count = 0;
    for (uint32_t node = 0; node < count; node++)
        if (!builder->ends.items[node].to.count) {
            builder->wiring->last = node;
            final_count++;
        }
    if (final_count == 1)
        return;
    builder->wiring->last = add_node(builder, NULL);
    for (uint32_t node = 0; node < count; node++)
        if (!builder->ends.items[node].to.count)
            add_link_within_count(builder, node, builder->wiring->last);
}

static bool counts_down(const struct builder *builder, uint32_t node)
{
    return builder->ends.items[node].from_count > 1 && !builder->ends.items[node].merges;
}

/* An empty grid takes half a microsecond, so one that only passes the turn on is left out. */
static uint32_t shortcut(const struct builder *builder, uint32_t node, bool may_count_down)
{
    for (;;) {
        const struct ends *ends = &builder->ends.items[node];
        if (node_at(builder, node)->grid || counts_down(builder, node) || ends->to.count != 1 ||
            (!may_count_down && counts_down(builder, ends->to.items[0])))
            return node;
        node = ends->to.items[0];
    }
}

static void add_dependent(struct builder *builder, uint32_t node, uint32_t dependent)
{
    struct wired_node *wired = node_at(builder, node);
    if (!builder->failed)
        wired->dependents[wired->dependent_count++] = dependent;
}

static void wire_fork(struct builder *builder, uint32_t node, const uint32_t *to, size_t count)
{
    for (size_t share = divide_up(count, WIRED_DEPENDENTS), done = 0; done < count; done += share) {
        size_t part = MIN(share, count - done);
        uint32_t dependent = part == 1 ? shortcut(builder, to[done], true) : add_node(builder, NULL);
        add_dependent(builder, node, dependent);
        if (part > 1)
            wire_fork(builder, dependent, to + done, part);
    }
}

static void wire_choice(struct builder *builder, uint32_t node)
{
    struct wiring *wiring = builder->wiring;
    uint32_t patched = add_node(builder, NULL);
    add_dependent(builder, node, patched);
    node_at(builder, node)->first_alternative = wiring->alternatives.count;
    node_at(builder, node)->alternative_count = builder->ends.items[node].to.count;
    ARRAY_FOR_EACH (to, &builder->ends.items[node].to)
        builder->failed |= !ARRAY_PUSH(&wiring->alternatives, shortcut(builder, *to, false));
    if (!builder->failed)
        add_dependent(builder, patched, wiring->alternatives.items[wiring->alternatives.count - 1]);
}

/* A grid that lets its dependents start early lets them all, and a grid can wait for the end of only one. */
static void wire_early_link(struct builder *builder, const struct kmd_link *link)
{
    if (builder->ends.items[link->from].to.count == 1 && builder->ends.items[link->to].from_count == 1) {
        node_at(builder, link->from)->lets_start_early = true;
        node_at(builder, link->to)->starts_during = link->from;
    }
}

static uint32_t find_unfetched(const struct builder *builder, const struct wired_node *node, unsigned reach)
{
    for (unsigned i = 0; reach && i < node->dependent_count; i++) {
        const struct wired_node *next = node_at(builder, node->dependents[i]);
        uint32_t found = next->grid ? node->dependents[i] : find_unfetched(builder, next, reach - 1);
        if (found != NO_NODE && node_at(builder, found)->prefetched_by == NO_NODE)
            return found;
    }
    return NO_NODE;
}

/* A QMD fetches the code of one kernel: its own as it starts, or a later one's while it runs, which hides the time. A
 * grid that nobody has fetched chooses the larger of the two. NVIDIA's driver has none fetch for an early dependent. */
static void plan_prefetch(struct builder *builder, uint32_t index)
{
    struct wired_node *node = node_at(builder, index);
    if (!node->grid || node->lets_start_early)
        return;
    for (unsigned i = 0; i < node->dependent_count; i++)
        node_at(builder, node->dependents[i])->follows_grid = true;
    uint32_t found = find_unfetched(builder, node, PREFETCH_REACH);
    if (found == NO_NODE)
        return;
    struct wired_node *next = node_at(builder, found);
    if (node->prefetched_by != NO_NODE || node->grid->kernel->code_bytes <= next->grid->kernel->code_bytes) {
        node->prefetches = found;
        next->prefetched_by = index;
    }
}

static void wire(struct builder *builder, const struct kmd_network_shape *shape)
{
    ARRAY_FOR_EACH (node, &shape->nodes) {
        uint32_t index = add_node(builder, node->grid.kernel ? &node->grid : NULL);
        if (builder->failed)
            return;
        builder->ends.items[index].merges = node->kind == KMD_NODE_MERGES;
    }
    ARRAY_FOR_EACH (link, &shape->links)
        add_link_within_count(builder, link->from, link->to);
    find_first_nodes(builder);
    find_last_node(builder);
    for (uint32_t node = 0, count = builder->ends.count; node < count && !builder->failed; node++) {
        const struct ends ends = builder->ends.items[node];
        node_at(builder, node)->dependences = counts_down(builder, node) ? ends.from_count : 0;
        if (node < shape->nodes.count && shape->nodes.items[node].kind == KMD_NODE_CHOOSES)
            wire_choice(builder, node);
        else
            wire_fork(builder, node, ends.to.items, ends.to.count);
    }
    ARRAY_FOR_EACH (first, &builder->wiring->first)
        *first = shortcut(builder, *first, false);
    ARRAY_FOR_EACH (link, &shape->links)
        if (link->is_early)
            wire_early_link(builder, link);
    for (uint32_t node = 0; node < shape->nodes.count && !builder->failed; node++)
        plan_prefetch(builder, node);
}

bool wiring_make(const struct kmd_network_shape *shape, struct wiring *wiring)
{
    struct builder builder = {wiring};
    *wiring = (struct wiring){0};
    wire(&builder, shape);
    ARRAY_FOR_EACH (ends, &builder.ends)
        ARRAY_FREE(&ends->to);
    ARRAY_FREE(&builder.ends);
    return !builder.failed;
}

void wiring_destroy(struct wiring *wiring)
{
    if (!wiring)
        return;
    ARRAY_FREE(&wiring->nodes);
    ARRAY_FREE(&wiring->first);
    ARRAY_FREE(&wiring->alternatives);
    free(wiring);
}
