// What the runtime API has gained since 13.0. It runs on NVIDIA's runtimes as well as ours, so they must agree.
#include "../support/require.cuh"

#include <cstdio>
#include <cstdlib>

#define GIVES(error, call) REQUIRE_EQUAL(call, error)

static cudaStream_t stream;
static int *word;

__global__ void add(int *to, int value)
{
    extern __shared__ int scratch[];
    if (blockIdx.x == 0)
        *to += value;
}

static int take_word()
{
    int value;
    REQUIRE(cudaMemcpyAsync(&value, word, sizeof value, cudaMemcpyDeviceToHost, stream));
    REQUIRE(cudaMemsetAsync(word, 0, sizeof value, stream));
    REQUIRE(cudaStreamSynchronize(stream));
    return value;
}

static void test_versions_and_attributes()
{
    int driver, runtime, value;
    size_t count;
    cudaDeviceProp properties;
    cudaPointerAttributes pointer;
    cudaFuncAttributes function;
    REQUIRE(cudaDriverGetVersion(&driver));
    REQUIRE(cudaRuntimeGetVersion(&runtime));
    REQUIRE_THAT(driver == CUDART_VERSION && runtime == CUDART_VERSION);
    REQUIRE(cudaGetDeviceProperties(&properties, 0));
    REQUIRE(cudaDeviceGetAttribute(&value, cudaDevAttrLocalityDomainMultiprocessorCount, 0));
    REQUIRE_THAT(value == properties.multiProcessorCount);
    REQUIRE(cudaPointerGetAttributes(&pointer, word));
    REQUIRE_THAT(pointer.type == cudaMemoryTypeDevice && pointer.localityDomainOrdinal == -1);
    REQUIRE(cudaPointerGetAttributes(&pointer, &value));
    REQUIRE_THAT(pointer.type == cudaMemoryTypeUnregistered);
    REQUIRE(cudaFuncGetAttributes(&function, add));
    REQUIRE_THAT(function.sharedMemoryMode == cudaSharedMemoryModeDefault && !function.deviceNodeUpdateStatus);
    REQUIRE(cudaFuncGetParamCount((const void *)add, &count));
    REQUIRE_THAT(count == 2);
}

static void test_execution_contexts()
{
    cudaExecutionContext_t context;
    cudaDevResource of_device, of_context, of_stream;
    cudaStream_t own;
    cudaEvent_t event;
    unsigned long long id = 0;
    int device = -1;
    REQUIRE(cudaDeviceGetExecutionCtx(&context, 0));
    REQUIRE(cudaExecutionCtxGetDevice(&device, context));
    REQUIRE(cudaExecutionCtxGetId(context, &id));
    REQUIRE_THAT(device == 0 && id);
    REQUIRE(cudaExecutionCtxStreamCreate(&own, context, cudaStreamNonBlocking, 0));
    REQUIRE(cudaDeviceGetDevResource(0, &of_device, cudaDevResourceTypeSm));
    REQUIRE(cudaExecutionCtxGetDevResource(context, &of_context, cudaDevResourceTypeSm));
    REQUIRE(cudaStreamGetDevResource(own, &of_stream, cudaDevResourceTypeSm));
    REQUIRE_THAT(of_device.sm.smCount && of_context.sm.smCount == of_device.sm.smCount);
    REQUIRE_THAT(of_stream.sm.smCount == of_device.sm.smCount);
    REQUIRE(cudaDeviceGetDevResource(0, &of_device, cudaDevResourceTypeWorkqueueConfig));
    REQUIRE_THAT(of_device.wqConfig.wqConcurrencyLimit > 1);
    GIVES(cudaErrorInvalidResourceType, cudaStreamGetDevResource(own, &of_stream, cudaDevResourceTypeWorkqueue));

    REQUIRE(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    add<<<1, 1, 0, own>>>(word, 3);
    REQUIRE(cudaExecutionCtxRecordEvent(context, event));
    REQUIRE(cudaExecutionCtxWaitEvent(context, event));
    REQUIRE_THAT(take_word() == 3);
    REQUIRE(cudaExecutionCtxSynchronize(context));
}

static cudaError_t launch_with(cudaLaunchAttribute mode, unsigned cluster_blocks, size_t shared_bytes)
{
    cudaLaunchAttribute attributes[] = {mode, {cudaLaunchAttributeClusterDimension}};
    attributes[1].val.clusterDim = {cluster_blocks, 1, 1};
    cudaLaunchConfig_t config = {cluster_blocks, 1, shared_bytes, stream, attributes, cluster_blocks > 1 ? 2U : 1U};
    return cudaLaunchKernelEx(&config, add, word, 1);
}

static void test_launch_modes()
{
    enum { LARGE_SHARED = 100 << 10, LARGE_CLUSTER = 16 };
    cudaLaunchAttribute none = {}, shared = {cudaLaunchAttributeSharedMemoryMode};
    cudaLaunchAttribute cluster = {cudaLaunchAttributePortableClusterSizeMode};
    cudaFuncAttributes function;
    GIVES(cudaErrorInvalidValue, launch_with(shared, 1, LARGE_SHARED));
    shared.val.sharedMemoryMode = cudaSharedMemoryModeAllowNonPortable;
    REQUIRE(launch_with(shared, 1, LARGE_SHARED));

    REQUIRE(cudaFuncSetAttribute(add, cudaFuncAttributeSharedMemoryMode, cudaSharedMemoryModeAllowNonPortable));
    REQUIRE(cudaFuncGetAttributes(&function, add));
    REQUIRE_THAT(function.sharedMemoryMode == cudaSharedMemoryModeAllowNonPortable);
    REQUIRE(launch_with(none, 1, LARGE_SHARED));
    shared.val.sharedMemoryMode = cudaSharedMemoryModeRequirePortable;
    GIVES(cudaErrorInvalidValue, launch_with(shared, 1, LARGE_SHARED));
    REQUIRE(cudaFuncSetAttribute(add, cudaFuncAttributeSharedMemoryMode, cudaSharedMemoryModeDefault));

    GIVES(cudaErrorInvalidClusterSize, launch_with(cluster, LARGE_CLUSTER, 0));
    cluster.val.portableClusterSizeMode = cudaLaunchPortableClusterModeAllowNonPortable;
    REQUIRE(launch_with(cluster, LARGE_CLUSTER, 0));
    REQUIRE_THAT(take_word() == 3);

    // A captured launch keeps its mode, so its node can be checked again.
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaKernelNodeParams parameters;
    size_t count = 1;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REQUIRE(launch_with(cluster, LARGE_CLUSTER, 0));
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    REQUIRE(cudaGraphGetNodes(graph, &node, &count));
    REQUIRE(cudaGraphKernelNodeGetParams(node, &parameters));
    REQUIRE(cudaGraphKernelNodeSetParams(node, &parameters));
}

static void test_host_function()
{
    int calls = 0;
    REQUIRE(cudaLaunchHostFunc_v2(stream, [](void *data) { ++*(int *)data; }, &calls, cudaHostTaskSpinWait));
    REQUIRE(cudaStreamSynchronize(stream));
    REQUIRE_THAT(calls == 1);
}

static void call_from_host_function(void *event)
{
    int value;
    float milliseconds;
    REQUIRE(cudaEventQuery((cudaEvent_t)event));
    REQUIRE(cudaEventElapsedTime(&milliseconds, (cudaEvent_t)event, (cudaEvent_t)event));
    REQUIRE(cudaStreamGetDevice(stream, &value));
    REQUIRE(cudaGetDeviceCount(&value));
    REQUIRE_THAT(value == 1);
    GIVES(cudaErrorNotPermitted, cudaGetDevice(&value));
    GIVES(cudaErrorNotPermitted, cudaFree(word));
}

static void test_calls_from_host_function()
{
    cudaEvent_t event;
    REQUIRE(cudaEventCreate(&event));
    REQUIRE(cudaEventRecord(event, stream));
    REQUIRE(cudaEventSynchronize(event));
    REQUIRE(cudaLaunchHostFunc(stream, call_from_host_function, event));
    REQUIRE(cudaStreamSynchronize(stream));
}

static void test_copies_with_attributes()
{
    int value = 5;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderDuringApiCall};
    REQUIRE(cudaMemcpyWithAttributesAsync(word, &value, sizeof value, &attributes, stream));
    value++;
    REQUIRE_THAT(take_word() == 5);
    cudaMemcpy3DBatchOp box = {{cudaMemcpyOperandTypePointer}, {cudaMemcpyOperandTypePointer}, {sizeof value, 1, 1},
                               cudaMemcpySrcAccessOrderStream};
    box.src.op.ptr.ptr = &value;
    box.dst.op.ptr.ptr = word;
    REQUIRE(cudaMemcpy3DWithAttributesAsync(&box, 0, stream));
    REQUIRE_THAT(take_word() == 6);
}

static void test_graph_nodes()
{
    int value = 4, *result;
    void *arguments[] = {&word, &value};
    cudaGraph_t graph, home;
    cudaGraphNode_t kernel, copy;
    cudaGraphExec_t executable;
    cudaGraphNodeParams launch = {cudaGraphNodeTypeKernel}, batch = {cudaGraphNodeTypeMemcpyBatch}, found = {};
    launch.kernel = {(void *)add, 1, 1, 0, arguments};
    REQUIRE(cudaDeviceGetExecutionCtx(&launch.kernel.ctx, 0));
    REQUIRE(cudaGraphCreate(&graph, 0));
    REQUIRE(cudaGraphAddNode(&kernel, graph, nullptr, nullptr, 0, &launch));
    REQUIRE(cudaGraphNodeGetParams(kernel, &found));
    REQUIRE_THAT(found.type == cudaGraphNodeTypeKernel && *(int *)found.kernel.kernelParams[1] == value);
    REQUIRE_THAT(found.kernel.ctx == launch.kernel.ctx);
    REQUIRE(cudaGraphNodeSetParams(kernel, &found));

    size_t bytes = sizeof value, start = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
    REQUIRE(cudaMallocHost(&result, bytes));
    batch.memcpyBatch = {1, (void **)&result, (void **)&word, &bytes, &attributes, &start, 1};
    REQUIRE(cudaGraphAddNode(&copy, graph, &kernel, nullptr, 1, &batch));
    REQUIRE(cudaGraphInstantiate(&executable, graph, 0));
    REQUIRE(cudaGraphLaunch(executable, stream));
    REQUIRE_THAT(take_word() == value && *result == value);

    unsigned graph_id, executable_id, kernel_id, copy_id;
    REQUIRE(cudaGraphGetId(graph, &graph_id));
    REQUIRE(cudaGraphExecGetId(executable, &executable_id));
    REQUIRE(cudaGraphNodeGetLocalId(kernel, &kernel_id));
    REQUIRE(cudaGraphNodeGetLocalId(copy, &copy_id));
    REQUIRE(cudaGraphNodeGetContainingGraph(copy, &home));
    REQUIRE_THAT(graph_id != executable_id && kernel_id != copy_id && home == graph);
}

static cudaError_t update_node(void *executable, cudaGraphNode_t node, const cudaGraphNodeParams *,
                               const cudaGraphNodeParams *recaptured, cudaGraphRecaptureStatus status)
{
    REQUIRE_THAT(status == cudaGraphRecaptureEligibleForUpdate);
    return cudaGraphExecNodeSetParams((cudaGraphExec_t)executable, node, (cudaGraphNodeParams *)recaptured);
}

static void test_recapture()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, stream>>>(word, 1);
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    REQUIRE(cudaGraphInstantiate(&executable, graph, 0));
    cudaGraphRecaptureCallbackData callback = {update_node, executable};
    REQUIRE(cudaStreamBeginRecaptureToGraph(stream, cudaStreamCaptureModeGlobal, graph, &callback));
    add<<<1, 1, 0, stream>>>(word, 2);
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    REQUIRE(cudaGraphLaunch(executable, stream));
    REQUIRE_THAT(take_word() == 2);
}

int main()
{
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    REQUIRE(cudaMalloc(&word, sizeof *word));
    take_word();
    test_versions_and_attributes();
    test_execution_contexts();
    test_launch_modes();
    test_host_function();
    test_calls_from_host_function();
    test_copies_with_attributes();
    test_graph_nodes();
    test_recapture();
}
