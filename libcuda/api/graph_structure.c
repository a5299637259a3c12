/* The calls that make, change and list the structure of a graph. */
#include "libcuda/api.h"
#include "libcuda/graph/recapture.h"

#include <string.h>

/* ---- Graphs and nodes ---- */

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
    REFUSE_IF(graph->owner, "the graph belongs to a node, and goes with it");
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
    struct node *twin = graph_find_clone(graph, node);
    REFUSE_IF(!twin || twin == node, "the graph has no clone of that node");
    *found = (CUgraphNode)twin;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphDestroyNode(CUgraphNode handle)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    TRY(graph_check_removal(node->graph));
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

/* ---- Edges ---- */

static CUresult check_edge_lists(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to, size_t count,
                                 struct graph **graph)
{
    TRY(graph_to_edit(handle, graph));
    TRY(graph_check_dependencies(*graph, (struct dependencies){from, NULL, count}));
    return graph_check_dependencies(*graph, (struct dependencies){to, NULL, count});
}

CUresult api_cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                                       const CUgraphEdgeData *data, size_t count)
{
    struct graph *graph;
    TRY(check_edge_lists(handle, from, to, count, &graph));
    for (size_t i = 0; i < count; i++) {
        CUresult result = edge_add((struct node *)from[i], (struct node *)to[i], edge_data_at(data, i));
        if (result) {
            while (i--)
                edge_remove((struct node *)from[i], (struct node *)to[i]);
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
    TRY(graph_check_removal(graph));
    for (size_t i = 0; i < count; i++) {
        const struct edge *edge = edge_find((struct node *)from[i], (struct node *)to[i]);
        CUgraphEdgeData wanted = edge_data_at(data, i);
        REFUSE_IF(!edge || memcmp(&edge->data, &wanted, sizeof wanted) != 0, "the graph has no such edge");
    }
    for (size_t i = 0; i < count; i++)
        edge_remove((struct node *)from[i], (struct node *)to[i]);
    return CUDA_SUCCESS;
}

CUresult api_cuStreamBeginRecaptureToGraph(CUstream handle, CUstreamCaptureMode mode, CUgraph given,
                                           CUgraphRecaptureCallback callback, void *data)
{
    struct stream *stream;
    struct graph *graph;
    TRY(stream_from_handle(handle, &stream));
    TRY(graph_from_handle(given, &graph));
    return capture_begin_again(stream, graph, mode, (struct recapture){callback, data});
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
        listing->lost_data |= !edge_is_plain(data);
}

static CUresult end_listing(struct listing *listing)
{
    size_t found = listing->found;
    REFUSE_IF(listing->nodes && found && !*listing->count,
              "the list has room for nothing; pass none to learn the count");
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

CUresult api_cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count)
{
    struct graph *graph;
    TRY(graph_to_edit(handle, &graph));
    if (nodes || !count)
        return list_nodes(handle, false, nodes, count);
    *count = graph->nodes.count - graph->node_gaps;
    return CUDA_SUCCESS;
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
        if (edge->node)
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
