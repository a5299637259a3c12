/* The graph nodes that the two APIs describe differently: kernels, copies and fills. The runtime names a kernel by its
 * stub, and leaves out the context, which is the current one. */
#include "libcudart/copy.h"
#include "libcudart/registry.h"

#include <string.h>

/* ---- Kernels ---- */

static cudaError_t describe_launch(CUDA_KERNEL_NODE_PARAMS *out, const struct cudaKernelNodeParams *launch)
{
    NEED(launch);
    *out = (CUDA_KERNEL_NODE_PARAMS){
        .gridDimX = launch->gridDim.x,
        .gridDimY = launch->gridDim.y,
        .gridDimZ = launch->gridDim.z,
        .blockDimX = launch->blockDim.x,
        .blockDimY = launch->blockDim.y,
        .blockDimZ = launch->blockDim.z,
        .sharedMemBytes = launch->sharedMemBytes,
        .kernelParams = launch->kernelParams,
        .extra = launch->extra,
    };
    TRY(context_current(&out->ctx));
    return registry_kernel(launch->func, &out->kern);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                                   size_t count, const struct cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS described;
    TRY(describe_launch(&described, launch));
    return CALL(cuGraphAddKernelNode, node, graph, dependencies, count, &described);
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const struct cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS described;
    TRY(describe_launch(&described, launch));
    return CALL(cuGraphKernelNodeSetParams, node, &described);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS described;
    TRY(describe_launch(&described, launch));
    return CALL(cuGraphExecKernelNodeSetParams, executable, node, &described);
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *launch)
{
    CUDA_KERNEL_NODE_PARAMS found = {0};
    NEED(launch);
    TRY(CALL_IN_CONTEXT(cuGraphKernelNodeGetParams, node, &found));
    const void *function = registry_stub_of(found.kern, found.func);
    if (!function)
        function = found.kern;
    REFUSE_IF(!function, cudaErrorInvalidDeviceFunction,
              "the node's kernel was loaded through the driver API. Use cuGraphKernelNodeGetParams");
    *launch = (struct cudaKernelNodeParams){
        .func = (void *)function,
        .gridDim = {found.gridDimX, found.gridDimY, found.gridDimZ},
        .blockDim = {found.blockDimX, found.blockDimY, found.blockDimZ},
        .sharedMemBytes = found.sharedMemBytes,
        .kernelParams = found.kernelParams,
        .extra = found.extra,
    };
    return cudaSuccess;
}

/* ---- Copies ---- */

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                                   size_t count, const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D described;
    CUcontext context;
    TRY(context_current(&context));
    TRY(copy_describe_3d(&described, copy));
    return CALL(cuGraphAddMemcpyNode, node, graph, dependencies, count, &described, context);
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                                     size_t count, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    CUDA_MEMCPY3D described;
    CUcontext context;
    TRY(context_current(&context));
    TRY(copy_describe_1d(&described, to, from, bytes, kind));
    return CALL(cuGraphAddMemcpyNode, node, graph, dependencies, count, &described, context);
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                           const cudaGraphNode_t *dependencies, size_t count, const void *symbol,
                                           const void *from, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    void *to;
    TRY(copy_symbol_as_target(&to, symbol, bytes, offset, kind));
    return cudaGraphAddMemcpyNode1D(node, graph, dependencies, count, to, from, bytes, kind);
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                             const cudaGraphNode_t *dependencies, size_t count, void *to,
                                             const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    void *from;
    TRY(copy_symbol_as_source(&from, symbol, bytes, offset, kind));
    return cudaGraphAddMemcpyNode1D(node, graph, dependencies, count, to, from, bytes, kind);
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D described;
    TRY(copy_describe_3d(&described, copy));
    return CALL_IN_CONTEXT(cuGraphMemcpyNodeSetParams, node, &described);
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *to, const void *from, size_t bytes,
                                           enum cudaMemcpyKind kind)
{
    CUDA_MEMCPY3D described;
    TRY(copy_describe_1d(&described, to, from, bytes, kind));
    return CALL_IN_CONTEXT(cuGraphMemcpyNodeSetParams, node, &described);
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol, const void *from,
                                                 size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    void *to;
    TRY(copy_symbol_as_target(&to, symbol, bytes, offset, kind));
    return cudaGraphMemcpyNodeSetParams1D(node, to, from, bytes, kind);
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *to, const void *symbol, size_t bytes,
                                                   size_t offset, enum cudaMemcpyKind kind)
{
    void *from;
    TRY(copy_symbol_as_source(&from, symbol, bytes, offset, kind));
    return cudaGraphMemcpyNodeSetParams1D(node, to, from, bytes, kind);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D described;
    CUcontext context;
    TRY(context_current(&context));
    TRY(copy_describe_3d(&described, copy));
    return CALL(cuGraphExecMemcpyNodeSetParams, executable, node, &described, context);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void *to,
                                               const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    CUDA_MEMCPY3D described;
    CUcontext context;
    TRY(context_current(&context));
    TRY(copy_describe_1d(&described, to, from, bytes, kind));
    return CALL(cuGraphExecMemcpyNodeSetParams, executable, node, &described, context);
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                     const void *symbol, const void *from, size_t bytes, size_t offset,
                                                     enum cudaMemcpyKind kind)
{
    void *to;
    TRY(copy_symbol_as_target(&to, symbol, bytes, offset, kind));
    return cudaGraphExecMemcpyNodeSetParams1D(executable, node, to, from, bytes, kind);
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable, cudaGraphNode_t node, void *to,
                                                       const void *symbol, size_t bytes, size_t offset,
                                                       enum cudaMemcpyKind kind)
{
    void *from;
    TRY(copy_symbol_as_source(&from, symbol, bytes, offset, kind));
    return cudaGraphExecMemcpyNodeSetParams1D(executable, node, to, from, bytes, kind);
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D found;
    TRY(CALL_IN_CONTEXT(cuGraphMemcpyNodeGetParams, node, &found));
    return copy_read_3d(copy, &found);
}

/* ---- Fills ---- */

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                                   size_t count, const struct cudaMemsetParams *fill)
{
    CUcontext context;
    TRY(context_current(&context));
    return CALL(cuGraphAddMemsetNode, node, graph, dependencies, count, (const CUDA_MEMSET_NODE_PARAMS *)fill, context);
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *fill)
{
    CUcontext context;
    TRY(context_current(&context));
    return CALL(cuGraphExecMemsetNodeSetParams, executable, node, (const CUDA_MEMSET_NODE_PARAMS *)fill, context);
}

/* ---- Nodes of any type ---- */

/* An execution context is the driver's, and a null one stands for the current one. */
static cudaError_t settle_context(CUcontext *context)
{
    return *context ? context_restart(*context) : context_current(context);
}

cudaError_t cudaGraphConditionalHandleCreate_v2(cudaGraphConditionalHandle *handle, cudaGraph_t graph,
                                                cudaExecutionContext_t context, unsigned initial, unsigned flags)
{
    CUcontext settled = (CUcontext)context;
    TRY(settle_context(&settled));
    return CALL(cuGraphConditionalHandleCreate, (CUgraphConditionalHandle *)handle, graph, settled, initial, flags);
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle, cudaGraph_t graph, unsigned initial,
                                             unsigned flags)
{
    return cudaGraphConditionalHandleCreate_v2(handle, graph, NULL, initial, flags);
}

static cudaError_t describe_kernel_node(CUDA_KERNEL_NODE_PARAMS_v3 *out, const struct cudaKernelNodeParamsV2 *given)
{
    struct cudaKernelNodeParams launch;
    CUDA_KERNEL_NODE_PARAMS described;
    memcpy(&launch, given, sizeof launch);
    TRY(describe_launch(&described, &launch));
    memcpy(out, &described, sizeof described);
#if CUDART_VERSION >= 13000
    REFUSE_IF(given->functionType > cudaKernelFunctionTypeFunction, cudaErrorInvalidValue, "%d is no type of function",
              given->functionType);
    if (given->functionType == cudaKernelFunctionTypeFunction) {
        out->func = given->cuFunc;
        out->kern = NULL;
    }
    out->ctx = (CUcontext)given->ctx;
#endif
    return settle_context(&out->ctx);
}

/* A context stands at the same place in both APIs' parameters, but for a kernel's. Older programs leave zeros there. */
static cudaError_t describe_node(CUgraphNodeParams *out, const struct cudaGraphNodeParams *parameters)
{
    NEED(parameters);
    TRY(context_enter());
    memcpy(out, parameters, sizeof *out);
    switch (parameters->type) {
    case cudaGraphNodeTypeKernel: return describe_kernel_node(&out->kernel, &parameters->kernel);
    case cudaGraphNodeTypeMemcpy:
        TRY(settle_context(&out->memcpy.copyCtx));
        return copy_describe_3d(&out->memcpy.copyParams, &parameters->memcpy.copyParams);
    case cudaGraphNodeTypeMemset: return settle_context(&out->memset.ctx);
    case cudaGraphNodeTypeConditional: return settle_context(&out->conditional.ctx);
    case cudaGraphNodeTypeMemcpyBatch: return settle_context(&out->memcpyBatch.ctx);
    default: return cudaSuccess;
    }
}

static void read_kernel_node(struct cudaKernelNodeParamsV2 *out, const CUDA_KERNEL_NODE_PARAMS_v3 *found)
{
    void *stub = (void *)registry_stub_of(found->kern, found->func);
    *out = (struct cudaKernelNodeParamsV2){
        .func = stub          ? stub
                : found->kern ? (void *)found->kern
                              : (void *)found->func,
        .gridDim = {found->gridDimX, found->gridDimY, found->gridDimZ},
        .blockDim = {found->blockDimX, found->blockDimY, found->blockDimZ},
        .sharedMemBytes = found->sharedMemBytes,
        .kernelParams = found->kernelParams,
        .extra = found->extra,
    };
#if CUDART_VERSION >= 13000
    out->ctx = (cudaExecutionContext_t)found->ctx;
    out->functionType = stub          ? cudaKernelFunctionTypeDeviceEntry
                        : found->kern ? cudaKernelFunctionTypeKernel
                                      : cudaKernelFunctionTypeFunction;
#endif
}

static cudaError_t read_node(struct cudaGraphNodeParams *out, const CUgraphNodeParams *found)
{
    REFUSE_IF(found->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, cudaErrorNotSupported,
              "only the driver API can describe a node of memory operations. Use cuGraphNodeGetParams");
    memcpy(out, found, sizeof *out);
    if (found->type == CU_GRAPH_NODE_TYPE_KERNEL)
        read_kernel_node(&out->kernel, &found->kernel);
    if (found->type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return cudaSuccess;
    memset(out->reserved1, 0, sizeof out->reserved1);
    memcpy(&out->memcpy, &found->memcpy, offsetof(CUDA_MEMCPY_NODE_PARAMS, copyParams));
    return copy_read_3d(&out->memcpy.copyParams, &found->memcpy.copyParams);
}

cudaError_t cudaGraphNodeGetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *parameters)
{
    CUgraphNodeParams found;
    NEED(parameters);
    TRY(CALL_IN_CONTEXT(cuGraphNodeGetParams, node, &found));
    return read_node(parameters, &found);
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                             const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *parameters)
{
    CUgraphNodeParams described;
    TRY(describe_node(&described, parameters));
    TRY(CALL(cuGraphAddNode, node, graph, dependencies, (const CUgraphEdgeData *)edges, count, &described));
    if (parameters->type == cudaGraphNodeTypeMemAlloc)
        parameters->alloc.dptr = device_pointer_of(described.alloc.dptr);
    if (parameters->type == cudaGraphNodeTypeConditional)
        parameters->conditional.phGraph_out = described.conditional.phGraph_out;
    return cudaSuccess;
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *parameters)
{
    CUgraphNodeParams described;
    TRY(describe_node(&described, parameters));
    return CALL(cuGraphNodeSetParams, node, &described);
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *parameters)
{
    CUgraphNodeParams described;
    TRY(describe_node(&described, parameters));
    return CALL(cuGraphExecNodeSetParams, executable, node, &described);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *result)
{
    CUgraphExecUpdateResultInfo unwanted;
    return CALL_IN_CONTEXT(cuGraphExecUpdate, executable, graph,
                           result ? (CUgraphExecUpdateResultInfo *)result : &unwanted);
}

/* ---- Recapture ---- */

static CUresult report_mismatch(void *data, CUgraphNode node, const CUgraphNodeParams *original,
                                const CUgraphNodeParams *recaptured, CUgraphRecaptureStatus status)
{
    const struct cudaGraphRecaptureCallbackData *callback = data;
    struct cudaGraphNodeParams before, after;
    return (CUresult)(read_node(&before, original) ?: read_node(&after, recaptured) ?: callback->callbackFunc(callback->userData, node, &before, &after, (enum cudaGraphRecaptureStatus)status));
}

/* The program's struct need not outlive the call, so the graph holds a copy as a user object. */
cudaError_t cudaStreamBeginRecaptureToGraph(cudaStream_t stream, enum cudaStreamCaptureMode mode, cudaGraph_t graph,
                                            struct cudaGraphRecaptureCallbackData *callback)
{
    if (!callback || !callback->callbackFunc)
        return CALL_IN_CONTEXT(cuStreamBeginRecaptureToGraph, stream, (CUstreamCaptureMode)mode, graph, NULL, NULL);
    CUuserObject holder;
    struct cudaGraphRecaptureCallbackData *kept = malloc(sizeof *kept);
    REFUSE_IF(!kept, cudaErrorMemoryAllocation, "no memory for a recapture's callback");
    *kept = *callback;
    cudaError_t error = CALL_IN_CONTEXT(cuUserObjectCreate, &holder, kept, free, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (error) {
        free(kept);
        return error;
    }
    error = CALL(cuStreamBeginRecaptureToGraph, stream, (CUstreamCaptureMode)mode, graph, report_mismatch, kept);
    if (!error && !DRIVER(cuGraphRetainUserObject)(graph, holder, 1, CU_GRAPH_USER_OBJECT_MOVE))
        return cudaSuccess;
    if (!error) {
        DRIVER(cuStreamEndCapture)(stream, NULL);
        error = record_error(cudaErrorMemoryAllocation);
    }
    DRIVER(cuUserObjectRelease)(holder, 1);
    return error;
}
