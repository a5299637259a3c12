/* Structs that the runtime hands to the driver unconverted. Each is checked by its size and a member near its end. */
#include "libcudart/runtime.h"

#define SAME_LAYOUT(ours, our_member, drivers, drivers_member)                                                         \
    _Static_assert(sizeof(ours) == sizeof(drivers) && offsetof(ours, our_member) == offsetof(drivers, drivers_member), \
                   #ours " differs from " #drivers)

SAME_LAYOUT(cudaLaunchAttribute, val, CUlaunchAttribute, value);
SAME_LAYOUT(cudaLaunchAttributeValue, accessPolicyWindow.missProp, CUlaunchAttributeValue, accessPolicyWindow.missProp);
SAME_LAYOUT(struct cudaMemAccessDesc, flags, CUmemAccessDesc, flags);
SAME_LAYOUT(struct cudaMemPoolProps, maxSize, CUmemPoolProps, maxSize);
SAME_LAYOUT(struct cudaMemcpyAttributes, flags, CUmemcpyAttributes, flags);
SAME_LAYOUT(struct cudaMemcpy3DBatchOp, flags, CUDA_MEMCPY3D_BATCH_OP, flags);
SAME_LAYOUT(struct cudaMemsetParams, height, CUDA_MEMSET_NODE_PARAMS, height);
SAME_LAYOUT(struct cudaHostNodeParams, userData, CUDA_HOST_NODE_PARAMS, userData);
SAME_LAYOUT(struct cudaMemAllocNodeParams, dptr, CUDA_MEM_ALLOC_NODE_PARAMS, dptr);
SAME_LAYOUT(struct cudaGraphNodeParams, alloc.dptr, CUgraphNodeParams, alloc.dptr);
SAME_LAYOUT(cudaGraphEdgeData, type, CUgraphEdgeData, type);
SAME_LAYOUT(cudaGraphInstantiateParams, result_out, CUDA_GRAPH_INSTANTIATE_PARAMS, result_out);
SAME_LAYOUT(cudaGraphExecUpdateResultInfo, errorFromNode, CUgraphExecUpdateResultInfo, errorFromNode);
SAME_LAYOUT(CUDA_MEMCPY3D, reserved1, CUDA_MEMCPY3D_PEER, dstContext);
SAME_LAYOUT(cudaIpcMemHandle_t, reserved, CUipcMemHandle, reserved);
SAME_LAYOUT(cudaIpcEventHandle_t, reserved, CUipcEventHandle, reserved);
SAME_LAYOUT(cudaDevResource, nextResource, CUdevResource, nextResource);
SAME_LAYOUT(struct cudaMemcpyBatchNodeParams, ctx, CUDA_MEMCPY_BATCH_NODE_PARAMS, ctx);
