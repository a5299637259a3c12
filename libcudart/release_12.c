#include "libcudart/runtime.h"

#include <string.h>

#define NO_SINGLE_COPY SIZE_MAX /* as the index of the copy that made a batch fail */

static struct cudaMemLocation location_of(int device)
{
    if (device == cudaCpuDeviceId)
        return (struct cudaMemLocation){cudaMemLocationTypeHost};
    return (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

cudaError_t cudaGetDeviceProperties_11(struct cudaDeviceProp *properties, int device)
{
    struct cudaDeviceProp whole;
    NEED(properties);
    TRY(cudaGetDeviceProperties(&whole, device));
    /* The struct of release 11 ends here. */
    memcpy(properties, &whole, offsetof(struct cudaDeviceProp, hostRegisterSupported));
    return cudaSuccess;
}

cudaError_t cudaMemAdvise_12(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice, int device)
{
    return cudaMemAdvise(pointer, bytes, advice, location_of(device));
}

cudaError_t cudaMemPrefetchAsync_12(const void *pointer, size_t bytes, int device, cudaStream_t stream)
{
    return cudaMemPrefetchAsync(pointer, bytes, location_of(device), 0, stream);
}

cudaError_t cudaMemcpyBatchAsync_12(void **to, void **from, size_t *sizes, size_t count,
                                    struct cudaMemcpyAttributes *attributes, size_t *first_copies,
                                    size_t attribute_count, size_t *failed, cudaStream_t stream)
{
    if (failed)
        *failed = NO_SINGLE_COPY;
    return cudaMemcpyBatchAsync(to, (const void *const *)from, sizes, count, attributes, first_copies, attribute_count,
                                stream);
}

cudaError_t cudaMemcpy3DBatchAsync_12(size_t count, struct cudaMemcpy3DBatchOp *copies, size_t *failed,
                                      unsigned long long flags, cudaStream_t stream)
{
    if (failed)
        *failed = NO_SINGLE_COPY;
    return cudaMemcpy3DBatchAsync(count, copies, flags, stream);
}

cudaError_t cudaStreamGetCaptureInfo_11(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id)
{
    return cudaStreamGetCaptureInfo(stream, status, id, NULL, NULL, NULL, NULL);
}

cudaError_t cudaStreamGetCaptureInfo_12(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id, cudaGraph_t *graph,
                                        const cudaGraphNode_t **dependencies, size_t *count)
{
    return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count);
}

cudaError_t cudaStreamUpdateCaptureDependencies_12(cudaStream_t stream, cudaGraphNode_t *dependencies, size_t count,
                                                   unsigned flags)
{
    return cudaStreamUpdateCaptureDependencies(stream, dependencies, NULL, count, flags);
}

cudaError_t cudaGraphAddNode_12(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                                size_t count, struct cudaGraphNodeParams *parameters)
{
    return cudaGraphAddNode(node, graph, dependencies, NULL, count, parameters);
}

cudaError_t cudaGraphGetEdges_12(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count)
{
    return cudaGraphGetEdges(graph, from, to, NULL, count);
}

cudaError_t cudaGraphAddDependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                        size_t count)
{
    return cudaGraphAddDependencies(graph, from, to, NULL, count);
}

cudaError_t cudaGraphRemoveDependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                           size_t count)
{
    return cudaGraphRemoveDependencies(graph, from, to, NULL, count);
}

cudaError_t cudaGraphNodeGetDependencies_12(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count)
{
    return cudaGraphNodeGetDependencies(node, nodes, NULL, count);
}

cudaError_t cudaGraphNodeGetDependentNodes_12(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count)
{
    return cudaGraphNodeGetDependentNodes(node, nodes, NULL, count);
}
