/* Executable graphs: instantiating, launching and changing them. */
#include "libcuda/api/arguments.h"
#include "libcuda/graph/executable.h"
#include "libcuda/graph/plan.h"
#include "libcuda/managed/managed.h"

#include <stdlib.h>

#define KNOWN_FLAGS                                                                         \
    (CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD | \
     CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)

static CUresult check_structure(const struct graph *graph)
{
    struct node **order = NULL;
    TRY(graph_sort(graph, &order));
    free(order);
    return CUDA_SUCCESS;
}

static CUresult instantiate(CUgraphExec *handle, struct graph *graph, uint64_t flags)
{
    NEED(handle);
    REFUSE_IF(flags & ~KNOWN_FLAGS, "unknown flags %#lx for an executable graph", flags);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "graphs cannot be launched from the device");
    return executable_create(handle, graph, flags);
}

CUresult api_cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph handle, unsigned long long flags)
{
    struct graph *graph;
    TRY(graph_from_handle(handle, &graph));
    REFUSE_IF(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, "an upload needs the stream of cuGraphInstantiateWithParams");
    return instantiate(executable, graph, flags);
}

CUresult api_cuGraphInstantiateWithParams(CUgraphExec *executable, CUgraph handle,
                                          CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    struct graph *graph;
    NEED(parameters);
    parameters->hErrNode_out = NULL;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    TRY(graph_from_handle(handle, &graph));
    CUresult result = instantiate(executable, graph, parameters->flags);
    if (!result && parameters->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD &&
        (result = api_cuGraphUpload(*executable, parameters->hUploadStream)))
        executable_destroy((struct executable *)*executable);
    if (!result)
        parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    else if (check_structure(graph) == CUDA_ERROR_INVALID_VALUE)
        parameters->result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    return result;
}

CUresult api_cuGraphExecDestroy(CUgraphExec handle)
{
    struct executable *executable;
    TRY(executable_from_handle(handle, &executable));
    TRY(check_unsafe_call_here());
    executable_destroy(executable);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t *flags)
{
    struct executable *executable;
    TRY(executable_from_handle(handle, &executable));
    NEED(flags);
    *flags = executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH; /* the others are not given back */
    return CUDA_SUCCESS;
}

static CUresult find_both(CUgraphExec handle, CUstream stream_given, struct executable **executable,
                          struct stream **stream)
{
    TRY(executable_from_handle(handle, executable));
    TRY(stream_from_handle(stream_given, stream));
    return stream_check_capture(*stream);
}

static CUresult launch_among_managed(struct executable *executable, struct stream *stream)
{
    if (!executable_listens(executable)) {
        managed_note_graph();
        return executable_launch(executable, stream);
    }
    managed_before_listener();
    CUresult result = executable_launch(executable, stream);
    managed_after_listener(stream);
    return result;
}

CUresult api_cuGraphLaunch(CUgraphExec handle, CUstream stream_given)
{
    struct executable *executable;
    struct stream *stream;
    TRY(find_both(handle, stream_given, &executable, &stream));
    return UNLIKELY(managed_may_move) && !stream->capture ? launch_among_managed(executable, stream)
                                                          : executable_launch(executable, stream);
}

CUresult api_cuGraphUpload(CUgraphExec handle, CUstream stream_given)
{
    struct executable *executable;
    struct stream *stream;
    TRY(find_both(handle, stream_given, &executable, &stream));
    return executable_upload(executable, stream);
}

CUresult api_cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph given, CUgraphExecUpdateResultInfo *info)
{
    struct executable *executable;
    struct graph *graph;
    NEED(info);
    *info = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    TRY(executable_from_handle(handle, &executable));
    TRY(graph_from_handle(given, &graph));
    return executable_update(executable, graph, info);
}

CUresult api_cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
                               CUgraphExecUpdateResult *verdict)
{
    CUgraphExecUpdateResultInfo info;
    CUresult result = api_cuGraphExecUpdate_v2(executable, graph, &info);
    if (culprit)
        *culprit = info.errorNode;
    if (verdict)
        *verdict = info.result;
    return result;
}

static CUresult find_switchable(CUgraphExec handle, CUgraphNode given, struct executable **executable,
                                struct node **node)
{
    TRY(executable_find_node(handle, given, executable, node));
    REFUSE_IF(node_type(*node) > CU_GRAPH_NODE_TYPE_MEMSET && node_type(*node) != CU_GRAPH_NODE_TYPE_MEMCPY_BATCH,
              "only kernel, copy and memset nodes can be disabled");
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode original, unsigned enabled)
{
    struct executable *executable;
    struct node *node = NULL;
    TRY(find_switchable(handle, original, &executable, &node));
    executable_enable_node(executable, node, enabled);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode original, unsigned *enabled)
{
    struct executable *executable;
    struct node *node = NULL;
    TRY(find_switchable(handle, original, &executable, &node));
    NEED(enabled);
    *enabled = !node->disabled;
    return CUDA_SUCCESS;
}
