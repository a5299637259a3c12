/* Changing an executable graph. New actions are made in full first and then exchanged for the old ones, so an update
 * that fails changes nothing. Launches that are already submitted keep what they had. */
#include "libcuda/graph/conditional.h"
#include "libcuda/graph/executable.h"
#include "libcuda/graph/plan.h"
#include "libcuda/graph/wire.h"

#include <stdlib.h>

#define EXCHANGE(a, b)              \
    do {                            \
        __typeof__(a) first_ = (a); \
        (a) = (b);                  \
        (b) = first_;               \
    } while (0)

/* A node of the executable graph, and the one whose action it is to get. */
struct pair {
    struct node *ours, *theirs;
    struct node *spare; /* holds a copy of their action, unless ours needs only their parameters */
};

/* A graph of the executable, and one that holds what it is to get and afterwards what it had. */
struct shelf {
    struct graph *ours, *spare;
};

struct pairing {
    ARRAY(struct pair) pairs;
    ARRAY(struct shelf) shelves; /* the first has the spare nodes */
    CUgraphExecUpdateResult verdict;
    const struct node *culprit, *culprit_from; /* of theirs */
};

static CUresult reject(struct pairing *pairing, CUgraphExecUpdateResult verdict, const struct node *culprit,
                       const char *reason)
{
    pairing->verdict = verdict;
    pairing->culprit = culprit;
    return fail(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "the executable graph cannot be updated: %s. Instantiate it anew",
                reason);
}

/* ---- Pairing. The ends of the two graphs are paired in the order of their making, and the dependencies of a pair in
 * the order of their edges. ---- */

/* `partners` gives, by index, the partner of each of our nodes and then of each of theirs. */
static CUresult pair_up(struct pairing *pairing, struct node **partners, struct node *ours, struct node *theirs,
                        const struct node *dependent)
{
    struct node **of_ours = &partners[ours->index], **of_theirs = &partners[ours->graph->nodes.count + theirs->index];
    if (*of_ours == theirs)
        return CUDA_SUCCESS;
    if (*of_ours || *of_theirs) {
        pairing->culprit_from = theirs;
        return reject(pairing, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, dependent,
                      "an edge comes from another node");
    }
    *of_ours = theirs;
    *of_theirs = ours;
    return enough_memory(ARRAY_PUSH(&pairing->pairs, (struct pair){ours, theirs}));
}

static struct node *next_end(const struct graph *graph, size_t *index)
{
    while (*index < graph->nodes.count && graph->nodes.items[*index]->dependents.count)
        ++*index;
    return *index < graph->nodes.count ? graph->nodes.items[(*index)++] : NULL;
}

static CUresult pair_nodes(struct pairing *pairing, struct node **partners, const struct graph *ours,
                           const struct graph *theirs)
{
    size_t first = pairing->pairs.count;
    for (size_t our_index = 0, their_index = 0;;) {
        struct node *our_end = next_end(ours, &our_index), *their_end = next_end(theirs, &their_index);
        if (!our_end != !their_end)
            return reject(pairing, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, NULL,
                          "the number of final nodes differs");
        if (!our_end)
            break;
        TRY(pair_up(pairing, partners, our_end, their_end, NULL));
    }
    for (size_t i = first; i < pairing->pairs.count; i++) {
        struct pair pair = pairing->pairs.items[i];
        if (pair.ours->dependencies.count != pair.theirs->dependencies.count)
            return reject(pairing, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, pair.theirs,
                          "a node has another number of dependencies");
        for (size_t edge = 0; edge < pair.ours->dependencies.count; edge++)
            TRY(pair_up(pairing, partners, pair.ours->dependencies.items[edge].node,
                        pair.theirs->dependencies.items[edge].node, pair.theirs));
    }
    return CUDA_SUCCESS;
}

static CUresult pair_graphs(struct pairing *pairing, struct graph *ours, const struct graph *theirs);

static CUresult check_pair(struct pairing *pairing, struct pair pair)
{
    const struct action *ours = &pair.ours->action, *theirs = &pair.theirs->action;
    TRY(action_check(theirs));
    if (ours->given.type != theirs->given.type)
        return reject(pairing, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, pair.theirs, "a node has another type");
    if (ours->context != theirs->context || ours->green != theirs->green || ours->bodies.count != theirs->bodies.count)
        return reject(pairing, CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, pair.theirs,
                      "a node has another context or number of bodies");
    for (size_t i = 0; i < ours->bodies.count; i++)
        TRY(pair_graphs(pairing, ours->bodies.items[i], theirs->bodies.items[i]));
    return CUDA_SUCCESS;
}

static CUresult add_shelf(struct pairing *pairing, struct graph *ours, const struct graph *theirs)
{
    struct graph *spare;
    TRY(enough_memory(ARRAY_RESERVE(&pairing->shelves, pairing->shelves.count + 1)));
    TRY(graph_create(&spare));
    pairing->shelves.items[pairing->shelves.count++] = (struct shelf){ours, spare};
    return graph_copy_resources(spare, theirs);
}

static CUresult pair_graphs(struct pairing *pairing, struct graph *ours, const struct graph *theirs)
{
    size_t count = ours->nodes.count, first = pairing->pairs.count;
    if (count != theirs->nodes.count)
        return reject(pairing, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, NULL, "the number of nodes differs");
    TRY(add_shelf(pairing, ours, theirs));
    TRY(enough_memory(ARRAY_RESERVE(&pairing->pairs, first + count)));
    struct node **partners = calloc(2 * count + 1, sizeof *partners);
    TRY(enough_memory(partners));
    CUresult result = pair_nodes(pairing, partners, ours, theirs);
    free(partners);
    for (size_t i = 0; !result && i < count; i++)
        result = check_pair(pairing, pairing->pairs.items[first + i]);
    return result;
}

/* ---- Exchanging ---- */

static bool differs_only_in_parameters(const struct action *ours, const struct action *theirs)
{
    size_t count = ours->attributes.count;
    return ours->given.type == CU_GRAPH_NODE_TYPE_KERNEL && !action_has_lapsed(ours) &&
           same_but_for_parameters(&ours->work.kernel, &theirs->work.kernel) && count == theirs->attributes.count &&
           (!count ||
            !memcmp(ours->attributes.items, theirs->attributes.items, count * sizeof *ours->attributes.items));
}

static void take_parameters(struct node *node, const struct kernel_work *kernel)
{
    if (same_parameters(&node->action.work.kernel, kernel))
        return;
    memcpy(node->action.storage, kernel->grid.parameters, kernel->grid.kernel->parameter_bytes);
    if (node->network)
        network_update_parameters(node->network, node->place_in_network, kernel->grid.parameters);
}

/* `action` gets the node's old one. If its network cannot take the new one, the next launch makes a new plan. */
static void exchange_action(struct node *node, struct action *action)
{
    EXCHANGE(node->action, *action);
    if (node->network && !wired_node_update(node))
        plans_drop_around(node);
}

static CUresult make_spares(struct pairing *pairing)
{
    ARRAY_FOR_EACH (pair, &pairing->pairs) {
        struct action copy, *theirs = &pair->theirs->action;
        if (theirs->bodies.count || differs_only_in_parameters(&pair->ours->action, theirs))
            continue;
        TRY(action_copy(&copy, theirs));
        TRY(graph_add(pairing->shelves.items[0].spare, (struct dependencies){0}, &copy, &pair->spare));
    }
    return CUDA_SUCCESS;
}

/* A kernel that was made for a plain edge must not start early. */
static void take_edges(struct pair pair)
{
    for (size_t i = 0; i < pair.ours->dependencies.count; i++) {
        CUgraphEdgeData *ours = &pair.ours->dependencies.items[i].data,
                        theirs = pair.theirs->dependencies.items[i].data;
        if (memcmp(ours, &theirs, sizeof theirs) != 0)
            plans_drop_around(pair.ours);
        *ours = theirs;
    }
}

/* A node with bodies keeps them, since their nodes are pairs of their own. */
static void exchange_pair(struct pair pair)
{
    struct action *ours = &pair.ours->action, *theirs = &pair.theirs->action;
    conditionals_forget_around(pair.ours);
    take_edges(pair);
    if (pair.spare)
        exchange_action(pair.ours, &pair.spare->action);
    else if (!ours->bodies.count)
        take_parameters(pair.ours, &theirs->work.kernel);
    if (ours->given.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        plans_drop_around(pair.ours); /* its conditions are in the network */
        ours->given.conditional.handle = theirs->given.conditional.handle;
        ours->given.conditional.type = theirs->given.conditional.type;
    }
}

/* Makes `ours`, which is the executable's graph or one inside it, do what `given` does. */
static CUresult update(struct executable *executable, struct graph *ours, const struct graph *given,
                       CUgraphExecUpdateResultInfo *info)
{
    struct node **order = NULL;
    TRY(graph_sort(given, &order));
    free(order);
    struct pairing pairing = {.verdict = CU_GRAPH_EXEC_UPDATE_ERROR};
    CUresult result = pair_graphs(&pairing, ours, given) ?: make_spares(&pairing);
    if (result) {
        *info = (CUgraphExecUpdateResultInfo){pairing.verdict, (CUgraphNode)pairing.culprit,
                                              (CUgraphNode)pairing.culprit_from};
    } else {
        ARRAY_FOR_EACH (pair, &pairing.pairs)
            exchange_pair(*pair);
        ARRAY_FOR_EACH (shelf, &pairing.shelves) {
            EXCHANGE(shelf->ours->objects, shelf->spare->objects);
            EXCHANGE(shelf->ours->conditions, shelf->spare->conditions);
        }
        graph_memory_forget(&executable->memory);
        info->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    }
    ARRAY_FOR_EACH (shelf, &pairing.shelves)
        executable_retire(executable, shelf->spare);
    ARRAY_FREE(&pairing.pairs);
    ARRAY_FREE(&pairing.shelves);
    return result;
}

CUresult executable_update(struct executable *executable, const struct graph *graph, CUgraphExecUpdateResultInfo *info)
{
    lock_take(&executable->lock);
    CUresult result = update(executable, executable->graph, graph, info);
    lock_give(&executable->lock);
    return result;
}

/* ---- Single nodes, which the program names by the node that they are a clone of ---- */

CUresult executable_find_node(CUgraphExec handle, CUgraphNode given, struct executable **executable, struct node **node)
{
    struct node *original;
    TRY(executable_from_handle(handle, executable));
    TRY(node_from_handle(given, &original));
    *node = graph_find_clone((*executable)->graph, original);
    REFUSE_IF(!*node, "the node was not in the graph when it was instantiated");
    return CUDA_SUCCESS;
}

static CUresult set_node(struct executable *executable, struct node *node, const CUgraphNodeParams *given)
{
    REFUSE_IF(given->type != node_type(node), "the node has type %d, not %d", node_type(node), given->type);
    REFUSE_IF(
        !action_keeps_shape(&node->action, given),
        "in an executable graph, memory nodes and conditional nodes cannot be changed, and a batch keeps its length");
    conditionals_forget_around(node);
    if (given->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        struct graph *child;
        CUgraphExecUpdateResultInfo info;
        TRY(graph_from_handle(given->graph.graph, &child));
        return update(executable, node->action.bodies.items[0], child, &info);
    }
    struct action action;
    TRY(action_from_parameters(&action, given, &node->action));
    bool same_context = action.context == node->action.context && action.green == node->action.green;
    if (differs_only_in_parameters(&node->action, &action))
        take_parameters(node, &action.work.kernel);
    else if (same_context)
        exchange_action(node, &action);
    action_free(&action);
    REFUSE_IF(!same_context, "a node of an executable graph cannot move to another context");
    return CUDA_SUCCESS;
}

CUresult executable_set_node(CUgraphExec handle, CUgraphNode original, const CUgraphNodeParams *given)
{
    struct executable *executable;
    struct node *node = NULL;
    TRY(executable_find_node(handle, original, &executable, &node));
    lock_take(&executable->lock);
    CUresult result = set_node(executable, node, given);
    lock_give(&executable->lock);
    return result;
}

void executable_enable_node(struct executable *executable, struct node *node, bool enabled)
{
    lock_take(&executable->lock);
    if (node->disabled != !enabled)
        plans_drop_around(node);
    conditionals_forget_around(node);
    node->disabled = !enabled;
    if (enabled && action_has_lapsed(&node->action))
        executable->graph->checked_after = 0;
    lock_give(&executable->lock);
}
