/* Adding nodes, and reading and setting their parameters. Each type has calls of its own, and all of them turn their
 * arguments into a CUgraphNodeParams for one of four functions: add, get, set, and set in an executable graph. */
#include "libcuda/api.h"
#include "libcuda/graph/condition.h"
#include "libcuda/graph/executable.h"
#include "libcuda/module/module.h"
#include "loader/variables.h"

#include <string.h>

#define PARAMETERS(kind, ...) (&(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_##kind, __VA_ARGS__})

/* ---- Conditions ---- */

CUresult api_cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph given, CUcontext context_given,
                                            unsigned initial, unsigned flags)
{
    struct graph *graph;
    struct context *context;
    NEED(handle);
    TRY(graph_to_edit(given, &graph));
    TRY(context_given ? context_from_handle(context_given, &context) : CUDA_ERROR_INVALID_CONTEXT);
    REFUSE_IF(flags & ~CU_GRAPH_COND_ASSIGN_DEFAULT, "unknown flags %#x for a conditional handle", flags);
    return condition_add(graph, context, initial, flags, handle);
}

/* ---- Any type ---- */

CUresult api_cuGraphAddNode_v2(CUgraphNode *node, CUgraph handle, const CUgraphNode *dependencies,
                               const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *given)
{
    struct graph *graph;
    NEED(node);
    NEED(given);
    TRY(graph_to_edit(handle, &graph));
    REFUSE_IF(given->reserved0[0] || given->reserved0[1] || given->reserved0[2] || given->reserved2,
              "the reserved fields of a node's parameters must be zero");
    return graph_add_described(graph, (struct dependencies){dependencies, data, count}, given, (struct node **)node);
}

static CUresult node_of_type(CUgraphNode handle, CUgraphNodeType type, struct node **node)
{
    TRY(node_from_handle(handle, node));
    REFUSE_IF(node_type(*node) != type, "the node has type %d, not %d", node_type(*node), type);
    return CUDA_SUCCESS;
}

/* Each call's own struct is the start of a member of CUgraphNodeParams. */
static CUresult get_bytes(CUgraphNode handle, CUgraphNodeType type, size_t offset, void *out, size_t bytes)
{
    struct node *node;
    TRY(node_of_type(handle, type, &node));
    NEED(out);
    memcpy(out, (const char *)&node->action.given + offset, bytes);
    return CUDA_SUCCESS;
}

#define GET(node, kind, member, out) \
    get_bytes(node, CU_GRAPH_NODE_TYPE_##kind, offsetof(CUgraphNodeParams, member), out, sizeof *(out))

CUresult api_cuGraphNodeSetParams(CUgraphNode handle, CUgraphNodeParams *given)
{
    struct node *node;
    struct action action;
    NEED(given);
    TRY(node_of_type(handle, given->type, &node));
    REFUSE_IF(node->action.memory || given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL,
              "memory nodes and conditional nodes cannot be changed");
    REFUSE_IF(given->type == CU_GRAPH_NODE_TYPE_GRAPH && given->graph.ownership,
              "a child graph can be moved only into a new node");
    TRY(graph_check_nesting_of(node->graph, given));
    TRY(action_from_parameters(&action, given, &node->action));
    node_set_action(node, &action);
    return CUDA_SUCCESS;
}

/* The earlier forms ignore a kernel node's context if it has a function. */
static CUresult check_kernel_context(const CUgraphNodeParams *given)
{
    NEED(given);
    const CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &given->kernel;
    if (given->type == CU_GRAPH_NODE_TYPE_KERNEL && kernel->ctx && handle_is(kernel->func, MAGIC_FUNCTION) &&
        context_of_handle(kernel->ctx) != ((struct module_function *)kernel->func)->function.context)
        return fail(CUDA_ERROR_INVALID_CONTEXT, "a kernel node names another context than its function's");
    return CUDA_SUCCESS;
}

CUresult api_cuGraphAddNode_v3(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                               const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *given)
{
    return check_kernel_context(given) ?: api_cuGraphAddNode_v2(node, graph, dependencies, data, count, given);
}

CUresult api_cuGraphNodeSetParams_v2(CUgraphNode node, CUgraphNodeParams *given)
{
    return check_kernel_context(given) ?: api_cuGraphNodeSetParams(node, given);
}

CUresult api_cuGraphNodeGetParams(CUgraphNode handle, CUgraphNodeParams *out)
{
    struct node *node;
    TRY(node_from_handle(handle, &node));
    NEED(out);
    *out = action_parameters(&node->action);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams *given)
{
    NEED(given);
    return executable_set_node(executable, node, given);
}

/* The context of a node whose setter takes none. A bad handle is reported by the call that follows. */
static CUcontext context_of(CUgraphNode handle)
{
    struct node *node;
    return node_from_handle(handle, &node) ? NULL : handle_within(node->action.context, node->action.green);
}

/* The same the other way: the program's struct as the start of the parameters, and the rest zero. */
static CUgraphNodeParams widen(CUgraphNodeType type, const void *given, size_t bytes)
{
    CUgraphNodeParams parameters = {.type = type};
    memcpy(parameters.reserved1, given, bytes);
    return parameters;
}

/* ---- Kernels ---- */

CUresult api_cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                     const CUDA_KERNEL_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof *given);
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, &parameters);
}

CUresult api_cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out)
{
    return GET(node, KERNEL, kernel, out);
}

CUresult api_cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof *given);
    return api_cuGraphNodeSetParams(node, &parameters);
}

CUresult api_cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                               const CUDA_KERNEL_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof *given);
    return executable_set_node(executable, node, &parameters);
}

CUresult api_cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                  const CUDA_KERNEL_NODE_PARAMS_v1 *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof *given);
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, &parameters);
}

CUresult api_cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *out)
{
    return GET(node, KERNEL, kernel, out);
}

CUresult api_cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof *given);
    return api_cuGraphNodeSetParams(node, &parameters);
}

CUresult api_cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_KERNEL_NODE_PARAMS_v1 *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof *given);
    return executable_set_node(executable, node, &parameters);
}

static CUresult node_with_attribute(CUgraphNode handle, CUkernelNodeAttrID id, const void *value, struct node **node)
{
    TRY(node_of_type(handle, CU_GRAPH_NODE_TYPE_KERNEL, node));
    NEED(value);
    switch (id) {
    case CU_KERNEL_NODE_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE:
    case CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_KERNEL_NODE_ATTRIBUTE_PRIORITY:
    case CU_KERNEL_NODE_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_KERNEL_NODE_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_KERNEL_NODE_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_KERNEL_NODE_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
    case CU_KERNEL_NODE_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE:
    case CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE:
        if (driver_offers(CUDA_13_2))
            return CUDA_SUCCESS;
        break;
    default: break;
    }
    return fail(CUDA_ERROR_INVALID_VALUE, "%d is no attribute of a kernel node", id);
}

CUresult api_cuGraphKernelNodeGetAttribute(CUgraphNode handle, CUkernelNodeAttrID id, CUkernelNodeAttrValue *value)
{
    struct node *node;
    TRY(node_with_attribute(handle, id, value, &node));
    memset(value, 0, sizeof *value);
    ARRAY_FOR_EACH (attribute, &node->action.attributes)
        if (attribute->id == id)
            *value = attribute->value;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphKernelNodeSetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                           const CUkernelNodeAttrValue *value)
{
    struct node *node;
    TRY(node_with_attribute(handle, id, value, &node));
    return action_set_attributes(&node->action, &(CUlaunchAttribute){.id = id, .value = *value}, 1);
}

CUresult api_cuGraphKernelNodeCopyAttributes(CUgraphNode to_handle, CUgraphNode from_handle)
{
    struct node *to, *from;
    struct action action;
    TRY(node_of_type(to_handle, CU_GRAPH_NODE_TYPE_KERNEL, &to));
    TRY(node_of_type(from_handle, CU_GRAPH_NODE_TYPE_KERNEL, &from));
    TRY(action_check(&to->action));
    TRY(action_from_parameters(&action, &to->action.given, &from->action));
    node_set_action(to, &action);
    return CUDA_SUCCESS;
}

/* ---- Copies ---- */

CUresult api_cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                  const CUDA_MEMCPY3D *given, CUcontext context)
{
    NEED(given);
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count,
                                 PARAMETERS(MEMCPY, .memcpy = {.copyCtx = context, .copyParams = *given}));
}

CUresult api_cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *out)
{
    return GET(node, MEMCPY, memcpy.copyParams, out);
}

CUresult api_cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *given)
{
    NEED(given);
    return api_cuGraphNodeSetParams(node,
                                    PARAMETERS(MEMCPY, .memcpy = {.copyCtx = context_of(node), .copyParams = *given}));
}

CUresult api_cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D *given,
                                            CUcontext context)
{
    NEED(given);
    return executable_set_node(executable, node,
                               PARAMETERS(MEMCPY, .memcpy = {.copyCtx = context, .copyParams = *given}));
}

/* ---- Fills ---- */

CUresult api_cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                  const CUDA_MEMSET_NODE_PARAMS *given, CUcontext context)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_MEMSET, given, sizeof *given);
    parameters.memset.ctx = context;
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, &parameters);
}

CUresult api_cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *out)
{
    return GET(node, MEMSET, memset, out);
}

CUresult api_cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_MEMSET, given, sizeof *given);
    parameters.memset.ctx = context_of(node);
    return api_cuGraphNodeSetParams(node, &parameters);
}

CUresult api_cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_MEMSET_NODE_PARAMS *given, CUcontext context)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_MEMSET, given, sizeof *given);
    parameters.memset.ctx = context;
    return executable_set_node(executable, node, &parameters);
}

/* ---- Host functions ---- */

CUresult api_cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                const CUDA_HOST_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_HOST, given, sizeof *given);
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, &parameters);
}

CUresult api_cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *out)
{
    return GET(node, HOST, host, out);
}

CUresult api_cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_HOST, given, sizeof *given);
    return api_cuGraphNodeSetParams(node, &parameters);
}

CUresult api_cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_HOST, given, sizeof *given);
    return executable_set_node(executable, node, &parameters);
}

/* ---- Waits for values and writes of values ---- */

CUresult api_cuGraphAddBatchMemOpNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                      const CUDA_BATCH_MEM_OP_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, given, sizeof *given);
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, &parameters);
}

CUresult api_cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *out)
{
    return GET(node, BATCH_MEM_OP, memOp, out);
}

CUresult api_cuGraphBatchMemOpNodeSetParams(CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, given, sizeof *given);
    return api_cuGraphNodeSetParams(node, &parameters);
}

CUresult api_cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                                const CUDA_BATCH_MEM_OP_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, given, sizeof *given);
    return executable_set_node(executable, node, &parameters);
}

/* ---- Events ---- */

CUresult api_cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                       CUevent event)
{
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count,
                                 PARAMETERS(EVENT_RECORD, .eventRecord = {event}));
}

CUresult api_cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *out)
{
    return GET(node, EVENT_RECORD, eventRecord.event, out);
}

CUresult api_cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event)
{
    return api_cuGraphNodeSetParams(node, PARAMETERS(EVENT_RECORD, .eventRecord = {event}));
}

CUresult api_cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event)
{
    return executable_set_node(executable, node, PARAMETERS(EVENT_RECORD, .eventRecord = {event}));
}

CUresult api_cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                     CUevent event)
{
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, PARAMETERS(WAIT_EVENT, .eventWait = {event}));
}

CUresult api_cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *out)
{
    return GET(node, WAIT_EVENT, eventWait.event, out);
}

CUresult api_cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event)
{
    return api_cuGraphNodeSetParams(node, PARAMETERS(WAIT_EVENT, .eventWait = {event}));
}

CUresult api_cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event)
{
    return executable_set_node(executable, node, PARAMETERS(WAIT_EVENT, .eventWait = {event}));
}

/* ---- Empty nodes and child graphs ---- */

CUresult api_cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count)
{
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, PARAMETERS(EMPTY));
}

CUresult api_cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                      CUgraph child)
{
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, PARAMETERS(GRAPH, .graph = {child}));
}

CUresult api_cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *out)
{
    return GET(node, GRAPH, graph.graph, out);
}

CUresult api_cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child)
{
    return executable_set_node(executable, node, PARAMETERS(GRAPH, .graph = {child}));
}

/* ---- Memory ---- */

CUresult api_cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                    CUDA_MEM_ALLOC_NODE_PARAMS *given)
{
    NEED(given);
    CUgraphNodeParams parameters = widen(CU_GRAPH_NODE_TYPE_MEM_ALLOC, given, sizeof *given);
    TRY(api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, &parameters));
    given->dptr = parameters.alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *out)
{
    return GET(node, MEM_ALLOC, alloc, out);
}

CUresult api_cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                   CUdeviceptr address)
{
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, PARAMETERS(MEM_FREE, .free = {address}));
}

CUresult api_cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *out)
{
    return GET(node, MEM_FREE, free.dptr, out);
}
