/* The structure of a graph: nodes, edges and clones. */
#include "libcuda/graph/graph.h"

#include <string.h>

static _Atomic uint64_t last_node_id;

CUresult graph_from_handle(CUgraph handle, struct graph **graph)
{
    *graph = (struct graph *)handle;
    REFUSE_IF(!handle || (*graph)->magic != MAGIC_GRAPH, "%p is not a graph", (void *)handle);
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

/* ---- Edges ---- */

static bool is_plain(CUgraphEdgeData data)
{
    return !memcmp(&data, &(CUgraphEdgeData){0}, sizeof data);
}

static CUgraphEdgeData data_at(const CUgraphEdgeData *data, size_t index)
{
    return data ? data[index] : (CUgraphEdgeData){0};
}

static struct edge *find_edge(const edge_list *edges, const struct node *other)
{
    ARRAY_FOR_EACH (edge, edges)
        if (edge->node == other)
            return edge;
    return NULL;
}

static CUresult link_nodes(struct node *from, struct node *to, CUgraphEdgeData data)
{
    if (!ARRAY_PUSH(&from->dependents, (struct edge){to, data}))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (ARRAY_PUSH(&to->dependencies, (struct edge){from, data}))
        return CUDA_SUCCESS;
    from->dependents.count--;
    return CUDA_ERROR_OUT_OF_MEMORY;
}

/* Edges with data let a kernel start before the one in front of it ends. Here it never does, which they allow. */
static CUresult connect_nodes(struct node *from, struct node *to, CUgraphEdgeData data)
{
    REFUSE_IF(from == to, "a graph node cannot depend on itself");
    REFUSE_IF(find_edge(&to->dependencies, from), "the graph already has that edge");
    CUgraphEdgeData known = {.from_port = data.from_port, .type = data.type};
    REFUSE_IF(memcmp(&data, &known, sizeof data) != 0 || data.from_port > CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER ||
                  data.type > CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
              "an edge has an unknown port or type");
    REFUSE_IF((!is_plain(data) && node_type(from) != CU_GRAPH_NODE_TYPE_KERNEL) ||
                  (data.type && node_type(to) != CU_GRAPH_NODE_TYPE_KERNEL),
              "only edges between kernels can be programmatic");
    return link_nodes(from, to, data);
}

/* The order of edges is kept, since an update pairs nodes by it. */
static void remove_edge(edge_list *edges, const struct node *other)
{
    struct edge *edge = find_edge(edges, other);
    memmove(edge, edge + 1, (edges->items + --edges->count - edge) * sizeof *edge);
}

static void disconnect_nodes(struct node *from, struct node *to)
{
    remove_edge(&from->dependents, to);
    remove_edge(&to->dependencies, from);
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

/* The lifetime of a graph's memory follows from its edges, so none may go. A capture still points at its nodes. */
static CUresult check_removal(const struct graph *graph)
{
    if (graph->is_capturing)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "nothing can be removed from a graph that is being captured");
    if (graph_has(graph, MEMORY_NODES))
        return fail(CUDA_ERROR_NOT_SUPPORTED, "nothing can be removed from a graph that allocates or frees memory");
    return CUDA_SUCCESS;
}

static CUresult check_edge_lists(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to, size_t count,
                                 struct graph **graph)
{
    TRY(graph_from_handle(handle, graph));
    TRY(graph_check_dependencies(*graph, (struct dependencies){from, NULL, count}));
    return graph_check_dependencies(*graph, (struct dependencies){to, NULL, count});
}

CUresult api_cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                                       const CUgraphEdgeData *data, size_t count)
{
    struct graph *graph;
    TRY(check_edge_lists(handle, from, to, count, &graph));
    for (size_t i = 0; i < count; i++) {
        CUresult result = connect_nodes((struct node *)from[i], (struct node *)to[i], data_at(data, i));
        if (result) {
            while (i--)
                disconnect_nodes((struct node *)from[i], (struct node *)to[i]);
            return result;
        }
    }
    return CUDA_SUCCESS;
}

CUresult api_cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                                          const CUgraphEdgeData *data, size_t count)
{
    struct graph *graph;
    TRY(check_edge_lists(handle, from, to, count, &graph));
    TRY(check_removal(graph));
    for (size_t i = 0; i < count; i++) {
        const struct edge *edge = find_edge(&((struct node *)to[i])->dependencies, (struct node *)from[i]);
        CUgraphEdgeData wanted = data_at(data, i);
        REFUSE_IF(!edge || memcmp(&edge->data, &wanted, sizeof wanted) != 0, "the graph has no such edge");
    }
    for (size_t i = 0; i < count; i++)
        if (find_edge(&((struct node *)to[i])->dependencies, (struct node *)from[i]))
            disconnect_nodes((struct node *)from[i], (struct node *)to[i]);
    return CUDA_SUCCESS;
}

bool *graph_mark_ancestors(const struct graph *graph, struct dependencies of)
{
    bool *marked = calloc(graph->nodes.count + 1, sizeof *marked);
    struct node **pending = calloc(graph->nodes.count + of.count + 1, sizeof *pending);
    size_t count = 0;
    if (!marked || !pending) {
        free(marked);
        free(pending);
        return NULL;
    }
    for (; count < of.count; count++) {
        pending[count] = (struct node *)of.nodes[count];
        marked[pending[count]->index] = true;
    }
    while (count) {
        const struct node *node = pending[--count];
        ARRAY_FOR_EACH (edge, &node->dependencies) {
            if (!marked[edge->node->index])
                pending[count++] = edge->node;
            marked[edge->node->index] = true;
        }
    }
    free(pending);
    return marked;
}

/* ---- Nodes ---- */

static void node_free(struct node *node)
{
    action_free(&node->action);
    ARRAY_FREE(&node->dependencies);
    ARRAY_FREE(&node->dependents);
    *(volatile uint32_t *)&node->magic = 0;
    free(node);
}

static void node_remove(struct node *node)
{
    struct graph *graph = node->graph;
    ARRAY_FOR_EACH (edge, &node->dependencies)
        remove_edge(&edge->node->dependents, node);
    ARRAY_FOR_EACH (edge, &node->dependents)
        remove_edge(&edge->node->dependencies, node);
    graph->nodes.count--;
    for (size_t i = node->index; i < graph->nodes.count; i++) {
        graph->nodes.items[i] = graph->nodes.items[i + 1];
        graph->nodes.items[i]->index = i;
    }
    node_free(node);
}

CUresult graph_add(struct graph *graph, struct dependencies after, struct action *action, struct node **added)
{
    struct node *node = malloc(sizeof *node);
    if (!node || !ARRAY_PUSH(&graph->nodes, node)) {
        free(node);
        action_free(action);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    uint64_t id = ++last_node_id;
    *node = (struct node){.magic = MAGIC_NODE,
                          .graph = graph,
                          .index = graph->nodes.count - 1,
                          .id = id,
                          .origin = id,
                          .action = *action};
    for (size_t i = 0; i < after.count; i++) {
        CUresult result = connect_nodes((struct node *)after.nodes[i], node, data_at(after.data, i));
        if (result) {
            node_remove(node);
            return result;
        }
    }
    *added = node;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphDestroyNode(CUgraphNode handle)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    TRY(check_removal(node->graph));
    node_remove(node);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType *type)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    NEED(type);
    *type = node_type(node);
    return CUDA_SUCCESS;
}

/* ---- Graphs ---- */

CUresult graph_create(struct graph **graph)
{
    *graph = calloc(1, sizeof **graph);
    TRY(enough_memory(*graph));
    (*graph)->magic = MAGIC_GRAPH;
    return CUDA_SUCCESS;
}

void graph_destroy(struct graph *graph)
{
    ARRAY_FOR_EACH (node, &graph->nodes)
        node_free(*node);
    graph_release_objects(graph);
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->conditions);
    ARRAY_FREE(&graph->free_nodes);
    *(volatile uint32_t *)&graph->magic = 0;
    free(graph);
}

static CUresult copy_contents(struct graph *clone, const struct graph *graph)
{
    ARRAY_FOR_EACH (original, &graph->nodes) {
        struct action action;
        struct node *node;
        TRY(action_copy(&action, &(*original)->action));
        TRY(graph_add(clone, (struct dependencies){0}, &action, &node));
        node->origin = (*original)->id;
    }
    ARRAY_FOR_EACH (original, &graph->nodes)
        ARRAY_FOR_EACH (edge, &(*original)->dependencies)
            TRY(link_nodes(clone->nodes.items[edge->node->index], clone->nodes.items[(*original)->index], edge->data));
    ARRAY_FOR_EACH (condition, &graph->conditions)
        TRY(enough_memory(ARRAY_PUSH(&clone->conditions, *condition)));
    return graph_share_objects(clone, graph);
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

struct node *graph_find_clone(const struct graph *graph, uint64_t id)
{
    struct node **found =
        graph->nodes.count ? bsearch(&id, graph->nodes.items, graph->nodes.count, sizeof *found, compare_origin) : NULL;
    if (found)
        return *found;
    ARRAY_FOR_EACH (node, &graph->nodes) {
        ARRAY_FOR_EACH (body, &(*node)->action.bodies) {
            struct node *inside = graph_find_clone(*body, id);
            if (inside)
                return inside;
        }
    }
    return NULL;
}

CUresult api_cuGraphCreate(CUgraph *graph, unsigned flags)
{
    NEED(graph);
    REFUSE_IF(flags, "a graph has no flags, but got %#x", flags);
    return graph_create((struct graph **)graph);
}

CUresult api_cuGraphDestroy(CUgraph handle)
{
    struct graph *graph;
    TRY(graph_from_handle(handle, &graph));
    REFUSE_IF(graph->is_body, "the graph belongs to a node, and goes with it");
    if (graph->is_capturing)
        return fail(CUDA_ERROR_ILLEGAL_STATE, "the graph is being captured. End the capture first");
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphClone(CUgraph *clone, CUgraph handle)
{
    struct graph *graph;
    NEED(clone);
    TRY(graph_from_handle(handle, &graph));
    if (graph_has(graph, MEMORY_NODES | 1U << CU_GRAPH_NODE_TYPE_CONDITIONAL))
        return fail(CUDA_ERROR_NOT_SUPPORTED, "a graph with memory nodes or conditional nodes cannot be cloned");
    return graph_clone(graph, (struct graph **)clone);
}

CUresult api_cuGraphNodeFindInClone(CUgraphNode *found, CUgraphNode original, CUgraph clone)
{
    struct graph *graph;
    struct node *node;
    NEED(found);
    TRY(node_from_handle(original, &node));
    TRY(graph_from_handle(clone, &graph));
    struct node *twin = graph_find_clone(graph, node->id);
    REFUSE_IF(!twin || twin == node, "the graph has no clone of that node");
    *found = (CUgraphNode)twin;
    return CUDA_SUCCESS;
}

/* ---- Listing. With no list, a call only counts. A list is filled as far as it goes, and its rest is cleared. ---- */

struct listing {
    CUgraphNode *nodes, *second_nodes;
    CUgraphEdgeData *data;
    size_t *count, found;
    bool lost_data;
};

static void list_item(struct listing *listing, struct node *node, struct node *second, CUgraphEdgeData data)
{
    size_t index = listing->found++;
    if (!listing->nodes || index >= *listing->count)
        return;
    listing->nodes[index] = (CUgraphNode)node;
    if (listing->second_nodes)
        listing->second_nodes[index] = (CUgraphNode)second;
    if (listing->data)
        listing->data[index] = data;
    else
        listing->lost_data |= !is_plain(data);
}

static CUresult end_listing(struct listing *listing)
{
    size_t found = listing->found;
    if (listing->lost_data)
        return fail(CUDA_ERROR_LOSSY_QUERY, "some edges have data, so the call needs a list for it");
    while (listing->nodes && listing->found < *listing->count)
        list_item(listing, NULL, NULL, (CUgraphEdgeData){0});
    *listing->count = listing->nodes ? MIN(found, *listing->count) : found;
    return CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph handle, bool roots_only, CUgraphNode *nodes, size_t *count)
{
    struct graph *graph;
    TRY(graph_from_handle(handle, &graph));
    NEED(count);
    struct listing listing = {.nodes = nodes, .count = count};
    ARRAY_FOR_EACH (node, &graph->nodes)
        if (!roots_only || !(*node)->dependencies.count)
            list_item(&listing, *node, NULL, (CUgraphEdgeData){0});
    return end_listing(&listing);
}

CUresult api_cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(graph, false, nodes, count);
}

CUresult api_cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(graph, true, nodes, count);
}

CUresult api_cuGraphGetEdges_v2(CUgraph handle, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
                                size_t *count)
{
    struct graph *graph;
    TRY(graph_from_handle(handle, &graph));
    NEED(count);
    REFUSE_IF(!from != !to || (data && !from), "edges are listed with both of their ends or not at all");
    struct listing listing = {.nodes = from, .second_nodes = to, .data = data, .count = count};
    ARRAY_FOR_EACH (node, &graph->nodes)
        ARRAY_FOR_EACH (edge, &(*node)->dependencies)
            list_item(&listing, edge->node, *node, edge->data);
    return end_listing(&listing);
}

static CUresult list_edges(const edge_list *edges, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count)
{
    NEED(count);
    REFUSE_IF(data && !nodes, "edge data is listed only with the nodes");
    struct listing listing = {.nodes = nodes, .data = data, .count = count};
    ARRAY_FOR_EACH (edge, edges)
        list_item(&listing, edge->node, NULL, edge->data);
    return end_listing(&listing);
}

CUresult api_cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    return list_edges(&node->dependencies, nodes, data, count);
}

CUresult api_cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data,
                                             size_t *count)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    return list_edges(&node->dependents, nodes, data, count);
}
