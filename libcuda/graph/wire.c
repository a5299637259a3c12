#include "libcuda/graph/wire.h"

#include "libcuda/graph/condition.h"
#include "libcuda/graph/plan.h"
#include "libcuda/graph/recorded.h"
#include "libcuda/module/nesting.h"
#include "libcuda/transfer/box.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/transfer.h"

#include <stdlib.h>

/* Each graph node ends with one node of the network, or with this if nothing has run up to there. */
#define THE_START UINT32_MAX

struct wiring_job {
    struct wired *wired;
    struct context *context;
};

static CUgraphNodeType running_type(const struct node *node)
{
    return node->disabled ? CU_GRAPH_NODE_TYPE_EMPTY : node_type(node);
}

static bool bodies_can_be_wired(const struct node *owner, struct context *context, bool among_kernels)
{
    ARRAY_FOR_EACH (body, &owner->action.bodies)
        ARRAY_FOR_EACH (node, &(*body)->nodes)
            if (!node_can_be_wired(*node, context, among_kernels))
                return false;
    return true;
}

bool node_can_be_wired(const struct node *node, struct context *context, bool among_kernels)
{
    const struct action *action = &node->action;
    if (observer) /* it must hear of each node by itself */
        return false;
    if (!context->device->gpu->links_grids || (action->context && action->context != context))
        return false;
    switch (running_type(node)) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return true;
    case CU_GRAPH_NODE_TYPE_KERNEL: return !function_is_parent(action->work.kernel.function);
    case CU_GRAPH_NODE_TYPE_MEMSET: return !action->work.fill.device || action->work.fill.device == context->device;
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy_suits_kernel(context, &action->work.copy, among_kernels);
    case CU_GRAPH_NODE_TYPE_GRAPH: return bodies_can_be_wired(node, context, among_kernels);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: /* each turn of a loop would overwrite the times of the one before */
        return !(recording && action->given.conditional.type == CU_GRAPH_COND_TYPE_WHILE) &&
               bodies_can_be_wired(node, context, among_kernels);
    default: return false;
    }
}

/* The kernel that does the work of a kernel, copy or fill node. */
static CUresult describe_kernel_of(const struct node *node, struct builtin_launch *launch)
{
    const struct action *action = &node->action;
    switch (node_type(node)) {
    case CU_GRAPH_NODE_TYPE_MEMSET: return builtin_describe_fill(action->context, &action->work.fill, launch);
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
        const struct copy_work copy = copy_joined(action->work.copy);
        return builtin_describe_copy(action->context, &copy, launch);
    }
    default: launch->kernel = action->work.kernel; return CUDA_SUCCESS;
    }
}

static CUresult kernel_of(const struct node *node, struct builtin_launch *launch)
{
    TRY(describe_kernel_of(node, launch));
    launch->kernel.grid.partition = partition_of(node->action.green);
    return CUDA_SUCCESS;
}

bool wired_node_update(const struct node *node)
{
    struct builtin_launch launch;
    return node_can_be_wired(node, node->action.context, true) && !kernel_of(node, &launch) &&
           !network_update(node->network, node->place_in_network, &launch.kernel);
}

/* ---- Wiring. Each function takes in `end` what its part comes after, and leaves there what the part ends with. ----
 */

static CUresult link_to(const struct wiring_job *job, uint32_t from, uint32_t to, bool is_early)
{
    return from == THE_START ? CUDA_SUCCESS : network_link(job->wired->network, (struct kmd_link){from, to, is_early});
}

static CUresult append(const struct wiring_job *job, const struct kernel_work *kernel, enum kmd_node_kind kind,
                       uint32_t *end)
{
    uint32_t before = *end;
    TRY(network_add(job->wired->network, kernel, kind, end));
    return link_to(job, before, *end, false);
}

static CUresult wire_contents(const struct wiring_job *job, const struct graph *graph, uint32_t *end);

/* The launch itself sets the conditions of the outermost graph. */
static CUresult wire_body(const struct wiring_job *job, const struct graph *body, uint32_t *end)
{
    ARRAY_FOR_EACH (condition, &body->conditions) {
        const struct fill_work reset = {condition->address, 0, 1, 1, condition->initial, sizeof condition->initial};
        struct builtin_launch launch;
        if (condition->reset_at_launch)
            TRY(builtin_describe_fill(job->context, &reset, &launch)
                    ?: append(job, &launch.kernel, KMD_NODE_JOINS, end));
    }
    return wire_contents(job, body, end);
}

/* The chooser's links lead to each body, and then to the exit. A loop's body leads back to the chooser. */
static CUresult wire_conditional(const struct wiring_job *job, const struct action *action, uint32_t *end)
{
    const CUDA_CONDITIONAL_NODE_PARAMS *given = &action->given.conditional;
    struct builtin_launch launch;
    TRY(builtin_describe_choice(job->context, given->handle, given->type != CU_GRAPH_COND_TYPE_SWITCH,
                                action->bodies.count, &launch));
    if (*end == THE_START) /* a node that a loop leads back to cannot be a first one */
        TRY(append(job, NULL, KMD_NODE_JOINS, end));
    TRY(append(job, NULL, KMD_NODE_MERGES, end));
    uint32_t entry = *end, chooser = entry;
    TRY(append(job, &launch.kernel, KMD_NODE_CHOOSES, &chooser));
    TRY(network_add(job->wired->network, NULL, KMD_NODE_MERGES, end));
    ARRAY_FOR_EACH (body, &action->bodies) {
        uint32_t body_end = chooser;
        TRY(append(job, NULL, KMD_NODE_JOINS, &body_end));
        TRY(wire_body(job, *body, &body_end));
        TRY(link_to(job, body_end, given->type == CU_GRAPH_COND_TYPE_WHILE ? entry : *end, false));
    }
    return link_to(job, chooser, *end, false);
}

static bool runs_as_kernel(const struct node *node)
{
    CUgraphNodeType type = running_type(node);
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_MEMCPY;
}

static CUresult add_kernel(const struct wiring_job *job, struct node *node)
{
    struct builtin_launch launch;
    TRY(kernel_of(node, &launch));
    TRY(enough_memory(ARRAY_PUSH(&job->wired->nodes, node)));
    TRY(network_add(job->wired->network, &launch.kernel, KMD_NODE_JOINS, &node->place_in_network));
    node->network = job->wired->network;
    return CUDA_SUCCESS;
}

static bool is_early(const struct node *node, const struct edge *edge)
{
    return edge && edge->data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC &&
           edge->data.from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC && node_is_running_kernel(node) &&
           node_is_running_kernel(edge->node);
}

/* `edge` is the one that `end` stands for, if there is one. */
static CUresult wire_node(const struct wiring_job *job, struct node *node, const struct edge *edge, uint32_t *end)
{
    if (running_type(node) == CU_GRAPH_NODE_TYPE_GRAPH)
        return wire_body(job, node->action.bodies.items[0], end);
    if (running_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return wire_conditional(job, &node->action, end);
    if (!runs_as_kernel(node))
        return CUDA_SUCCESS;
    TRY(add_kernel(job, node));
    TRY(link_to(job, *end, node->place_in_network, is_early(node, edge)));
    *end = node->place_in_network;
    return CUDA_SUCCESS;
}

/* `ends` has those of the nodes before it, by index. A kernel is its own join. */
static CUresult wire_after_dependencies(const struct wiring_job *job, struct node *node, uint32_t start, uint32_t *ends)
{
    uint32_t *end = &ends[node->index];
    const struct edge *only = node->dependencies.count == 1 ? node->dependencies.items : NULL;
    if (node->dependencies.count <= 1) {
        *end = only ? ends[only->node->index] : start;
        return wire_node(job, node, only, end);
    }
    if (runs_as_kernel(node)) {
        TRY(add_kernel(job, node));
        *end = node->place_in_network;
    } else {
        TRY(network_add(job->wired->network, NULL, KMD_NODE_JOINS, end));
    }
    ARRAY_FOR_EACH (edge, &node->dependencies)
        TRY(link_to(job, ends[edge->node->index], *end, false));
    return runs_as_kernel(node) ? CUDA_SUCCESS : wire_node(job, node, NULL, end);
}

static CUresult join_final_nodes(const struct wiring_job *job, const struct graph *graph, const uint32_t *ends,
                                 uint32_t *end)
{
    size_t final_count = 0;
    ARRAY_FOR_EACH (node, &graph->nodes)
        if (!(*node)->dependents.count) {
            *end = ends[(*node)->index];
            final_count++;
        }
    if (final_count <= 1)
        return CUDA_SUCCESS;
    TRY(network_add(job->wired->network, NULL, KMD_NODE_JOINS, end));
    ARRAY_FOR_EACH (node, &graph->nodes)
        if (!(*node)->dependents.count)
            TRY(link_to(job, ends[(*node)->index], *end, false));
    return CUDA_SUCCESS;
}

static CUresult wire_contents(const struct wiring_job *job, const struct graph *graph, uint32_t *end)
{
    struct node **order = NULL;
    TRY(graph_sort(graph, &order));
    uint32_t *ends = calloc(graph->nodes.count + 1, sizeof *ends);
    CUresult result = enough_memory(ends);
    for (size_t i = 0; !result && i < graph->nodes.count; i++)
        result = wire_after_dependencies(job, order[i], *end, ends);
    if (!result)
        result = join_final_nodes(job, graph, ends, end);
    free(ends);
    free(order);
    return result;
}

CUresult wire_graph(const struct graph *graph, struct context *context, struct wired *wired)
{
    uint32_t end = THE_START;
    TRY(network_create(context, &wired->network));
    return wire_contents(&(struct wiring_job){wired, context}, graph, &end);
}

CUresult wire_line(struct node *const *nodes, size_t count, struct context *context, struct wired *wired)
{
    uint32_t end = THE_START;
    TRY(network_create(context, &wired->network));
    for (size_t i = 0; i < count; i++) {
        const struct edge *edge = i && nodes[i]->dependencies.count == 1 ? edge_find(nodes[i - 1], nodes[i]) : NULL;
        TRY(wire_node(&(struct wiring_job){wired, context}, nodes[i], edge, &end));
    }
    return CUDA_SUCCESS;
}

void wired_free(struct wired *wired)
{
    ARRAY_FOR_EACH (node, &wired->nodes)
        (*node)->network = NULL;
    ARRAY_FREE(&wired->nodes);
    node_times_free(wired);
    network_destroy(wired->network);
}
