/* The older forms of functions whose parameters changed. functions.txt gives the names that libcudart.so.12 has for
 * them. */
#pragma once

#include "cuda_runtime_types.h"

cudaError_t cudaGetDeviceProperties_11(struct cudaDeviceProp *properties, int device);
cudaError_t cudaMemAdvise_12(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice, int device);
cudaError_t cudaMemPrefetchAsync_12(const void *pointer, size_t bytes, int device, cudaStream_t stream);
cudaError_t cudaMemcpyBatchAsync_12(void **to, void **from, size_t *sizes, size_t count,
                                    struct cudaMemcpyAttributes *attributes, size_t *first_copies,
                                    size_t attribute_count, size_t *failed, cudaStream_t stream);
cudaError_t cudaMemcpy3DBatchAsync_12(size_t count, struct cudaMemcpy3DBatchOp *copies, size_t *failed,
                                      unsigned long long flags, cudaStream_t stream);
cudaError_t cudaStreamGetCaptureInfo_11(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id);
cudaError_t cudaStreamGetCaptureInfo_12(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id, cudaGraph_t *graph,
                                        const cudaGraphNode_t **dependencies, size_t *count);
cudaError_t cudaStreamUpdateCaptureDependencies_12(cudaStream_t stream, cudaGraphNode_t *dependencies, size_t count,
                                                   unsigned flags);
cudaError_t cudaGraphAddNode_12(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                                size_t count, struct cudaGraphNodeParams *parameters);
cudaError_t cudaGraphGetEdges_12(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count);
cudaError_t cudaGraphAddDependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                        size_t count);
cudaError_t cudaGraphRemoveDependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                           size_t count);
cudaError_t cudaGraphNodeGetDependencies_12(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphNodeGetDependentNodes_12(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count);
