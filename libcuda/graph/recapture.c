#include "libcuda/graph/recapture.h"

_Thread_local bool in_recapture_callback;

#define SAME(member) (a->member == b->member)

static bool same_side(const struct copy_side *a, const struct copy_side *b)
{
    return SAME(address) && SAME(pitch) && SAME(slice_pitch) && SAME(array) && SAME(layer) &&
           !memcmp(a->origin, b->origin, sizeof a->origin);
}

static bool same_copy(const struct copy_work *a, const struct copy_work *b)
{
    return same_side(&a->to, &b->to) && same_side(&a->from, &b->from) && SAME(row_bytes) && SAME(rows) && SAME(slices);
}

static bool same_fill(const struct fill_work *a, const struct fill_work *b)
{
    return SAME(address) && SAME(pitch) && SAME(columns) && SAME(rows) && SAME(value) && SAME(element_bytes);
}

static bool same_operations(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *a, const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *b)
{
    return SAME(count) && !memcmp(a->paramArray, b->paramArray, a->count * sizeof *a->paramArray);
}

/* The two are of one type. Bodies and batches are not looked into, so they count as changed. */
static bool same_action(const struct action *a, const struct action *b)
{
    if (action_has_lapsed(a) || !SAME(context))
        return false;
    switch (a->given.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return same_but_for_parameters(&a->work.kernel, &b->work.kernel) &&
               same_parameters(&a->work.kernel, &b->work.kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return same_copy(&a->work.copy, &b->work.copy);
    case CU_GRAPH_NODE_TYPE_MEMSET: return same_fill(&a->work.fill, &b->work.fill);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return same_operations(&a->given.memOp, &b->given.memOp);
    case CU_GRAPH_NODE_TYPE_HOST: return SAME(given.host.fn) && SAME(given.host.userData);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return SAME(given.eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return SAME(given.eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EMPTY: return true;
    default: return false;
    }
}

static bool same_memory(const CUgraphNodeParams *a, const CUgraphNodeParams *b)
{
    if (a->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        return SAME(free.dptr);
    return SAME(alloc.bytesize) && SAME(alloc.poolProps.location.type) && SAME(alloc.poolProps.location.id);
}

static bool same_dependencies(const struct node *node, struct dependencies after)
{
    for (size_t i = 0; i < after.count; i++) {
        const struct edge *edge = edge_find((struct node *)after.nodes[i], node);
        CUgraphEdgeData data = edge_data_at(after.data, i);
        if (!edge || memcmp(&edge->data, &data, sizeof data) != 0)
            return false;
    }
    return after.count == node->dependencies.count - node->dependencies.gaps;
}

static CUresult tell_program(const struct recapture *recapture, struct node *node, const struct action *action,
                             CUgraphRecaptureStatus status)
{
    if (!recapture->callback)
        return CUDA_SUCCESS;
    const CUgraphNodeParams before = action_parameters(&node->action), after = action_parameters(action);
    in_recapture_callback = true;
    CUresult result = recapture->callback(recapture->data, (CUgraphNode)node, &before, &after, status);
    in_recapture_callback = false;
    return result;
}

static CUresult match(struct graph *graph, struct dependencies after, const struct action *action, struct node **found)
{
    struct recapture *recapture = graph->recapture;
    if (recapture->next >= graph->nodes.count)
        return fail(CUDA_ERROR_GRAPH_RECAPTURE_FAILURE, "the recapture has more than the graph's %zu nodes",
                    graph->nodes.count);
    struct node *node = *found = graph->nodes.items[recapture->next++];
    const char *difference = node_type(node) != action->given.type                                      ? "type"
                             : !same_dependencies(node, after)                                          ? "dependencies"
                             : node->action.memory && !same_memory(&node->action.given, &action->given) ? "memory"
                                                                                                        : NULL;
    if (difference) {
        tell_program(recapture, node, action, CU_GRAPH_RECAPTURE_ERROR);
        return fail(CUDA_ERROR_GRAPH_RECAPTURE_FAILURE,
                    "node %u of the graph differs in its %s from the recaptured one", node->local_id, difference);
    }
    if (node->action.memory || same_action(&node->action, action))
        return CUDA_SUCCESS;
    bool is_eligible = node->action.context == action->context && action_keeps_shape(&node->action, &action->given);
    if (tell_program(recapture, node, action,
                     is_eligible ? CU_GRAPH_RECAPTURE_ELIGIBLE_FOR_UPDATE : CU_GRAPH_RECAPTURE_INELIGIBLE_FOR_UPDATE))
        return fail(CUDA_ERROR_GRAPH_RECAPTURE_FAILURE, "the program's callback ended the recapture at node %u",
                    node->local_id);
    return CUDA_SUCCESS;
}

/* A memory node keeps its action, and so its address. */
CUresult recapture_node(struct graph *graph, struct dependencies after, struct action *action, struct node **node)
{
    CUresult result = match(graph, after, action, node);
    graph->recapture->has_failed |= result != CUDA_SUCCESS;
    if (result || (*node)->action.memory)
        action_free(action);
    else
        node_set_action(*node, action);
    return result;
}

CUresult recapture_check_end(const struct graph *graph)
{
    const struct recapture *recapture = graph->recapture;
    if (recapture->has_failed || recapture->next < graph->nodes.count)
        return fail(CUDA_ERROR_GRAPH_RECAPTURE_FAILURE, "the recapture ended at node %zu of the graph's %zu",
                    recapture->next, graph->nodes.count);
    return CUDA_SUCCESS;
}
