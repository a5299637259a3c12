/* What tools see of a graph: the numbers of graphs and nodes, and its picture. */
#include "libcuda/api/arguments.h"
#include "libcuda/graph/executable.h"
#include "libcuda/graph/recorded.h"

CUresult api_cuGraphGetId(CUgraph handle, unsigned *id)
{
    struct graph *graph;
    TRY(graph_to_edit(handle, &graph));
    return ANSWER(id, graph->id);
}

CUresult api_cuGraphExecGetId(CUgraphExec handle, unsigned *id)
{
    struct executable *executable;
    TRY(executable_from_handle(handle, &executable));
    return ANSWER(id, executable->graph->id);
}

CUresult api_cuGraphNodeGetContainingGraph(CUgraphNode handle, CUgraph *graph)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    return ANSWER(graph, (CUgraph)node->graph);
}

CUresult api_cuGraphNodeGetLocalId(CUgraphNode handle, unsigned *id)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    return ANSWER(id, node->local_id);
}

CUresult api_cuGraphNodeGetToolsId(CUgraphNode handle, unsigned long long *id)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    return ANSWER(id, node_origin(node));
}

CUresult api_cuGraphDebugDotPrint(CUgraph handle, const char *path, unsigned flags)
{
    struct graph *graph;
    TRY(graph_from_handle(handle, &graph));
    NEED(path);
    return graph_write_dot(graph, path, flags);
}
