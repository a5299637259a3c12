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

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle, cudaGraph_t graph, unsigned initial,
                                             unsigned flags)
{
    CUcontext context;
    TRY(context_current(&context));
    return CALL(cuGraphConditionalHandleCreate, (CUgraphConditionalHandle *)handle, graph, context, initial, flags);
}

static cudaError_t describe_node(CUgraphNodeParams *out, const struct cudaGraphNodeParams *parameters)
{
    struct cudaKernelNodeParams launch;
    CUDA_KERNEL_NODE_PARAMS described;
    NEED(parameters);
    TRY(context_enter());
    memcpy(out, parameters, sizeof *out);
    switch (parameters->type) {
    case cudaGraphNodeTypeKernel:
        memcpy(&launch, &parameters->kernel, sizeof launch);
        TRY(describe_launch(&described, &launch));
        memcpy(&out->kernel, &described, sizeof described);
        return cudaSuccess;
    case cudaGraphNodeTypeMemcpy:
        TRY(context_current(&out->memcpy.copyCtx));
        return copy_describe_3d(&out->memcpy.copyParams, &parameters->memcpy.copyParams);
    case cudaGraphNodeTypeMemset: return context_current(&out->memset.ctx);
    case cudaGraphNodeTypeConditional: return context_current(&out->conditional.ctx);
    default: return cudaSuccess;
    }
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
