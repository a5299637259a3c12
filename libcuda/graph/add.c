/* Adding to a graph what the program describes: a node of any type. */
#include "libcuda/graph/allocation.h"
#include "libcuda/graph/condition.h"

CUresult graph_check_nesting_of(const struct graph *graph, const CUgraphNodeParams *given)
{
    struct graph *child = NULL;
    if (given->type == CU_GRAPH_NODE_TYPE_GRAPH)
        TRY(graph_from_handle(given->graph.graph, &child));
    return child || given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? graph_check_nesting(graph, child) : CUDA_SUCCESS;
}

static const struct graph *outermost(const struct graph *graph)
{
    while (graph->owner)
        graph = graph->owner->graph;
    return graph;
}

CUresult graph_add_described(struct graph *graph, struct dependencies after, CUgraphNodeParams *given,
                             struct node **node)
{
    struct action action;
    bool is_memory = given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || given->type == CU_GRAPH_NODE_TYPE_MEM_FREE;
    bool moves =
        given->type == CU_GRAPH_NODE_TYPE_GRAPH && given->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
    TRY(graph_check_dependencies(graph, after));
    REFUSE_IF(given->type == CU_GRAPH_NODE_TYPE_GRAPH && given->graph.graph == (CUgraph)graph,
              "a graph cannot be its own child");
    REFUSE_IF(given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL && !is_condition(given->conditional.handle),
              "a conditional node needs a handle from cuGraphConditionalHandleCreate");
    REFUSE_IF(is_memory && graph->owner, "memory nodes cannot be added to the graph of a node");
    REFUSE_IF(moves && given->graph.graph == (CUgraph)outermost(graph),
              "a graph cannot be moved into a graph inside it");
    TRY(graph_check_nesting_of(graph, given));
    if (is_memory)
        graph_close_gaps(graph);
    TRY(action_from_parameters(&action, given, NULL));
    TRY(is_memory && !graph->recapture ? graph_add_memory_node(graph, after, &action, node)
                                       : graph_add(graph, after, &action, node));
    struct action *added = &(*node)->action;
    if (moves)
        node_set_child(*node, (struct graph *)given->graph.graph);
    if (given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        given->alloc.dptr = added->given.alloc.dptr;
    if (given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        given->conditional.phGraph_out = added->given.conditional.phGraph_out;
    return CUDA_SUCCESS;
}
