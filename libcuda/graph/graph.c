/* The structure of a graph: its nodes, the graphs inside them, and clones. */
#include "libcuda/graph/graph.h"

#include "libcuda/graph/recapture.h"

#include "journal/calls.h"
#include "libcuda/graph/layout.h"

static HANDLE_POOL(graph_handles);
static HANDLE_POOL(node_handles);
static _Atomic uint64_t last_node_id;
static _Atomic unsigned last_graph_id;

CUresult graph_to_edit(CUgraph handle, struct graph **graph)
{
    *graph = (struct graph *)handle;
    REFUSE_IF(!handle || (*graph)->magic != MAGIC_GRAPH, "%p is not a graph", (void *)handle);
    return CUDA_SUCCESS;
}

CUresult graph_from_handle(CUgraph handle, struct graph **graph)
{
    TRY(graph_to_edit(handle, graph));
    graph_close_gaps(*graph);
    return CUDA_SUCCESS;
}

CUresult node_from_handle(CUgraphNode handle, struct node **node)
{
    *node = (struct node *)handle;
    REFUSE_IF(!handle || (*node)->magic != MAGIC_NODE, "%p is not a graph node", (void *)handle);
    return CUDA_SUCCESS;
}

bool graph_has(const struct graph *graph, unsigned types)
{
    ARRAY_FOR_EACH (node, &graph->nodes) {
        if (types >> node_type(*node) & 1)
            return true;
        ARRAY_FOR_EACH (body, &(*node)->action.bodies)
            if (graph_has(*body, types))
                return true;
    }
    return false;
}

CUresult graph_check_dependencies(const struct graph *graph, struct dependencies after)
{
    REFUSE_IF(after.count && !after.nodes, "the list of %zu graph nodes is null", after.count);
    for (size_t i = 0; i < after.count; i++) {
        struct node *node;
        TRY(node_from_handle(after.nodes[i], &node));
        REFUSE_IF(node->graph != graph, "node %p belongs to another graph", (void *)node);
    }
    return CUDA_SUCCESS;
}

/* ---- Nesting ---- */

static struct graph *outer_graph(const struct graph *graph)
{
    return graph->owner ? graph->owner->graph : NULL;
}

static unsigned levels_inside(const struct graph *graph)
{
    unsigned most = 0;
    ARRAY_FOR_EACH (node, &graph->nodes) {
        ARRAY_FOR_EACH (body, &(*node)->action.bodies) {
            unsigned levels = levels_inside(*body) + 1;
            most = MAX(most, levels);
        }
    }
    return most;
}

CUresult graph_check_nesting(const struct graph *graph, const struct graph *inner)
{
    unsigned levels = inner ? levels_inside(inner) : 0;
    for (; graph; graph = outer_graph(graph))
        levels++;
    if (levels > MAX_GRAPH_NESTING)
        return fail(CUDA_ERROR_NOT_SUPPORTED,
                    "child graphs and conditional bodies nest at most %d levels deep, and this would make %u. Put the "
                    "inner graphs side by side",
                    MAX_GRAPH_NESTING, levels);
    return CUDA_SUCCESS;
}

/* Tells the node's bodies whose they are, and the graphs around it what it has brought. */
static void settle_action(struct node *node)
{
    bool has_memory = MEMORY_NODES >> node_type(node) & 1;
    ARRAY_FOR_EACH (body, &node->action.bodies) {
        (*body)->owner = node;
        (*body)->place_in_owner = body - node->action.bodies.items;
        has_memory |= (*body)->may_have_memory_nodes;
    }
    for (struct graph *graph = node->graph; has_memory && graph; graph = outer_graph(graph))
        graph->may_have_memory_nodes = true;
}

/* ---- Gaps ---- */

void graph_note_gap(struct graph *graph)
{
    for (; graph; graph = outer_graph(graph))
        graph->may_have_gaps = true;
}

static void close_node_gaps(struct graph *graph)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (node, &graph->nodes) {
        if (*node) {
            (*node)->index = kept;
            graph->nodes.items[kept++] = *node;
        }
    }
    graph->nodes.count = kept;
    graph->node_gaps = 0;
}

void graph_close_gaps(struct graph *graph)
{
    if (!graph->may_have_gaps)
        return;
    close_node_gaps(graph);
    ARRAY_FOR_EACH (node, &graph->nodes) {
        node_close_gaps(*node);
        ARRAY_FOR_EACH (body, &(*node)->action.bodies)
            graph_close_gaps(*body);
    }
    graph->may_have_gaps = false;
}

/* ---- Nodes ---- */

/* The lifetime of a graph's memory follows from its edges, so none may go. A capture still points at its nodes. */
CUresult graph_check_removal(struct graph *graph)
{
    if (graph->is_capturing)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "nothing can be removed from a graph that is being captured");
    if (graph->may_have_memory_nodes) {
        graph_close_gaps(graph);
        if (graph_has(graph, MEMORY_NODES))
            return fail(CUDA_ERROR_NOT_SUPPORTED, "nothing can be removed from a graph that allocates or frees memory");
        graph->may_have_memory_nodes = false;
    }
    return CUDA_SUCCESS;
}

static void node_free(struct node *node)
{
    action_free(&node->action);
    node_free_edges(node);
    handle_end(&node_handles, node);
}

void node_remove(struct node *node)
{
    struct graph *graph = node->graph;
    node_disconnect(node);
    graph->nodes.items[node->index] = NULL;
    if (node->index + 1 == graph->nodes.count) /* so an addition that fails moves no index */
        graph->nodes.count--;
    else if (++graph->node_gaps > graph->nodes.count / 2)
        close_node_gaps(graph);
    graph_note_gap(graph);
    node_free(node);
}

static CUresult add_node(struct graph *graph, struct dependencies after, struct action *action, struct node **added)
{
    struct node *node =
        ARRAY_RESERVE(&graph->nodes, graph->nodes.count + 1) ? handle_create(&node_handles, sizeof *node) : NULL;
    if (!node) {
        action_free(action);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    node->magic = MAGIC_NODE;
    node->graph = graph;
    node->index = graph->nodes.count++;
    node->id = node->origin = ++last_node_id;
    node->local_id = graph->nodes_made++;
    node->action = *action;
    graph->nodes.items[node->index] = node;
    CUresult result = node_connect(node, after);
    if (result) {
        node_remove(node);
        return result;
    }
    settle_action(node);
    *added = node;
    return CUDA_SUCCESS;
}

CUresult graph_add(struct graph *graph, struct dependencies after, struct action *action, struct node **added)
{
    if (UNLIKELY(graph->recapture))
        return recapture_node(graph, after, action, added);
    TRY(add_node(graph, after, action, added));
    TELL_NEWS(NEWS_NODE_MADE, *added, .graph = graph, .node_type = node_type(*added));
    return CUDA_SUCCESS;
}

void node_set_action(struct node *node, struct action *action)
{
    action_free(&node->action);
    node->action = *action;
    settle_action(node);
}

void node_set_child(struct node *node, struct graph *child)
{
    graph_destroy(node->action.bodies.items[0]);
    node->action.bodies.items[0] = child;
    node->action.given.graph.graph = (CUgraph)child;
    settle_action(node);
}

/* ---- Graphs ---- */

CUresult graph_create(struct graph **graph)
{
    *graph = handle_create(&graph_handles, sizeof **graph);
    TRY(enough_memory(*graph));
    (*graph)->magic = MAGIC_GRAPH;
    (*graph)->id = ++last_graph_id;
    return CUDA_SUCCESS;
}

void graph_destroy(struct graph *graph)
{
    if (graph->is_capturing) {
        graph->owner = NULL;
        graph->is_abandoned = true;
        return;
    }
    ARRAY_FOR_EACH (node, &graph->nodes)
        if (*node)
            node_free(*node);
    graph_release_objects(graph);
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->conditions);
    graph_layout_free(graph->layout);
    handle_end(&graph_handles, graph);
}

static CUresult check_actions(const struct graph *graph)
{
    ARRAY_FOR_EACH (node, &graph->nodes) {
        if (!(*node)->disabled)
            TRY(action_check(&(*node)->action));
        ARRAY_FOR_EACH (body, &(*node)->action.bodies)
            TRY(check_actions(*body));
    }
    return CUDA_SUCCESS;
}

CUresult graph_check_actions(struct graph *graph)
{
    uint64_t now = watched_handles_ended + 1;
    if (graph->checked_after != now)
        TRY(check_actions(graph));
    graph->checked_after = now;
    return CUDA_SUCCESS;
}

CUresult graph_copy_resources(struct graph *graph, const struct graph *original)
{
    ARRAY_FOR_EACH (condition, &original->conditions)
        TRY(enough_memory(ARRAY_PUSH(&graph->conditions, *condition)));
    return graph_share_objects(graph, original);
}

static CUresult copy_contents(struct graph *clone, const struct graph *graph)
{
    ARRAY_FOR_EACH (original, &graph->nodes) {
        struct action action;
        struct node *node;
        TRY(action_copy(&action, &(*original)->action));
        TRY(add_node(clone, (struct dependencies){0}, &action, &node));
        node->origin = (*original)->id;
        node->local_id = (*original)->local_id;
        TELL_NEWS(NEWS_NODE_CLONED, node, *original, clone, graph, node_type(node));
    }
    clone->nodes_made = graph->nodes_made;
    TELL_NEWS(NEWS_GRAPH_CLONED, .graph = clone, graph);
    ARRAY_FOR_EACH (original, &graph->nodes)
        ARRAY_FOR_EACH (edge, &(*original)->dependencies)
            TRY(edge_link(clone->nodes.items[edge->node->index], clone->nodes.items[(*original)->index], edge->data));
    return graph_copy_resources(clone, graph);
}

CUresult graph_clone(const struct graph *graph, struct graph **clone)
{
    struct graph *made;
    TRY(graph_create(&made));
    CUresult result = copy_contents(made, graph);
    if (result)
        graph_destroy(made);
    else
        *clone = made;
    return result;
}

static int compare_origin(const void *id, const void *node)
{
    uint64_t wanted = *(const uint64_t *)id, origin = (*(struct node *const *)node)->origin;
    return (wanted > origin) - (wanted < origin);
}

static struct node *find_among(const struct graph *graph, uint64_t id)
{
    struct node **found =
        graph->nodes.count ? bsearch(&id, graph->nodes.items, graph->nodes.count, sizeof *found, compare_origin) : NULL;
    return found ? *found : NULL;
}

/* The clone of a node of a body lies in the clone of that body's owner. */
struct node *graph_find_clone(const struct graph *graph, const struct node *original)
{
    const struct graph *home = original->graph;
    struct node *found = find_among(graph, original->id);
    if (found || !home->owner)
        return found;
    const struct node *owner = graph_find_clone(graph, home->owner);
    return owner && home->place_in_owner < owner->action.bodies.count
               ? find_among(owner->action.bodies.items[home->place_in_owner], original->id)
               : NULL;
}
