// What the runtime API has gained since 13.0. It runs on NVIDIA's runtimes as well as ours, so they must agree.
#include <cstdio>
#include <cstdlib>

#define CHECK(condition)                                    \
    do {                                                    \
        if (!(condition)) {                                 \
            printf("line %d: %s\n", __LINE__, #condition);  \
            printf("%s\n", cudaGetErrorName(last_result)); \
            exit(1);                                        \
        }                                                   \
    } while (0)
#define GIVES(error, call) CHECK((last_result = (call)) == (error))
#define OK(call) GIVES(cudaSuccess, call)

static thread_local cudaError_t last_result;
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
    OK(cudaMemcpyAsync(&value, word, sizeof value, cudaMemcpyDeviceToHost, stream));
    OK(cudaMemsetAsync(word, 0, sizeof value, stream));
    OK(cudaStreamSynchronize(stream));
    return value;
}

static void test_versions_and_attributes()
{
    int driver, runtime, value;
    size_t count;
    cudaDeviceProp properties;
    cudaPointerAttributes pointer;
    cudaFuncAttributes function;
    OK(cudaDriverGetVersion(&driver));
    OK(cudaRuntimeGetVersion(&runtime));
    CHECK(driver == CUDART_VERSION && runtime == CUDART_VERSION);
    OK(cudaGetDeviceProperties(&properties, 0));
    OK(cudaDeviceGetAttribute(&value, cudaDevAttrLocalityDomainMultiprocessorCount, 0));
    CHECK(value == properties.multiProcessorCount);
    OK(cudaPointerGetAttributes(&pointer, word));
    CHECK(pointer.type == cudaMemoryTypeDevice && pointer.localityDomainOrdinal == -1);
    OK(cudaPointerGetAttributes(&pointer, &value));
    CHECK(pointer.type == cudaMemoryTypeUnregistered);
    OK(cudaFuncGetAttributes(&function, add));
    CHECK(function.sharedMemoryMode == cudaSharedMemoryModeDefault && !function.deviceNodeUpdateStatus);
    OK(cudaFuncGetParamCount((const void *)add, &count));
    CHECK(count == 2);
}

static void test_execution_contexts()
{
    cudaExecutionContext_t context;
    cudaDevResource of_device, of_context, of_stream;
    cudaStream_t own;
    cudaEvent_t event;
    unsigned long long id = 0;
    int device = -1;
    OK(cudaDeviceGetExecutionCtx(&context, 0));
    OK(cudaExecutionCtxGetDevice(&device, context));
    OK(cudaExecutionCtxGetId(context, &id));
    CHECK(device == 0 && id);
    OK(cudaExecutionCtxStreamCreate(&own, context, cudaStreamNonBlocking, 0));
    OK(cudaDeviceGetDevResource(0, &of_device, cudaDevResourceTypeSm));
    OK(cudaExecutionCtxGetDevResource(context, &of_context, cudaDevResourceTypeSm));
    OK(cudaStreamGetDevResource(own, &of_stream, cudaDevResourceTypeSm));
    CHECK(of_device.sm.smCount && of_context.sm.smCount == of_device.sm.smCount);
    CHECK(of_stream.sm.smCount == of_device.sm.smCount);
    OK(cudaDeviceGetDevResource(0, &of_device, cudaDevResourceTypeWorkqueueConfig));
    CHECK(of_device.wqConfig.wqConcurrencyLimit > 1);
    GIVES(cudaErrorInvalidResourceType, cudaStreamGetDevResource(own, &of_stream, cudaDevResourceTypeWorkqueue));

    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    add<<<1, 1, 0, own>>>(word, 3);
    OK(cudaExecutionCtxRecordEvent(context, event));
    OK(cudaExecutionCtxWaitEvent(context, event));
    CHECK(take_word() == 3);
    OK(cudaExecutionCtxSynchronize(context));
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
    OK(launch_with(shared, 1, LARGE_SHARED));

    OK(cudaFuncSetAttribute(add, cudaFuncAttributeSharedMemoryMode, cudaSharedMemoryModeAllowNonPortable));
    OK(cudaFuncGetAttributes(&function, add));
    CHECK(function.sharedMemoryMode == cudaSharedMemoryModeAllowNonPortable);
    OK(launch_with(none, 1, LARGE_SHARED));
    shared.val.sharedMemoryMode = cudaSharedMemoryModeRequirePortable;
    GIVES(cudaErrorInvalidValue, launch_with(shared, 1, LARGE_SHARED));
    OK(cudaFuncSetAttribute(add, cudaFuncAttributeSharedMemoryMode, cudaSharedMemoryModeDefault));

    GIVES(cudaErrorInvalidClusterSize, launch_with(cluster, LARGE_CLUSTER, 0));
    cluster.val.portableClusterSizeMode = cudaLaunchPortableClusterModeAllowNonPortable;
    OK(launch_with(cluster, LARGE_CLUSTER, 0));
    CHECK(take_word() == 3);

    // A captured launch keeps its mode, so its node can be checked again.
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaKernelNodeParams parameters;
    size_t count = 1;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(launch_with(cluster, LARGE_CLUSTER, 0));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, &node, &count));
    OK(cudaGraphKernelNodeGetParams(node, &parameters));
    OK(cudaGraphKernelNodeSetParams(node, &parameters));
}

static void test_host_function()
{
    int calls = 0;
    OK(cudaLaunchHostFunc_v2(stream, [](void *data) { ++*(int *)data; }, &calls, cudaHostTaskSpinWait));
    OK(cudaStreamSynchronize(stream));
    CHECK(calls == 1);
}

static void call_from_host_function(void *event)
{
    int value;
    float milliseconds;
    OK(cudaEventQuery((cudaEvent_t)event));
    OK(cudaEventElapsedTime(&milliseconds, (cudaEvent_t)event, (cudaEvent_t)event));
    OK(cudaStreamGetDevice(stream, &value));
    OK(cudaGetDeviceCount(&value));
    CHECK(value == 1);
    GIVES(cudaErrorNotPermitted, cudaGetDevice(&value));
    GIVES(cudaErrorNotPermitted, cudaFree(word));
}

static void test_calls_from_host_function()
{
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(cudaEventRecord(event, stream));
    OK(cudaEventSynchronize(event));
    OK(cudaLaunchHostFunc(stream, call_from_host_function, event));
    OK(cudaStreamSynchronize(stream));
}

static void test_copies_with_attributes()
{
    int value = 5;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderDuringApiCall};
    OK(cudaMemcpyWithAttributesAsync(word, &value, sizeof value, &attributes, stream));
    value++;
    CHECK(take_word() == 5);
    cudaMemcpy3DBatchOp box = {{cudaMemcpyOperandTypePointer}, {cudaMemcpyOperandTypePointer}, {sizeof value, 1, 1},
                               cudaMemcpySrcAccessOrderStream};
    box.src.op.ptr.ptr = &value;
    box.dst.op.ptr.ptr = word;
    OK(cudaMemcpy3DWithAttributesAsync(&box, 0, stream));
    CHECK(take_word() == 6);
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
    OK(cudaDeviceGetExecutionCtx(&launch.kernel.ctx, 0));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddNode(&kernel, graph, nullptr, nullptr, 0, &launch));
    OK(cudaGraphNodeGetParams(kernel, &found));
    CHECK(found.type == cudaGraphNodeTypeKernel && *(int *)found.kernel.kernelParams[1] == value);
    CHECK(found.kernel.ctx == launch.kernel.ctx);
    OK(cudaGraphNodeSetParams(kernel, &found));

    size_t bytes = sizeof value, start = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
    OK(cudaMallocHost(&result, bytes));
    batch.memcpyBatch = {1, (void **)&result, (void **)&word, &bytes, &attributes, &start, 1};
    OK(cudaGraphAddNode(&copy, graph, &kernel, nullptr, 1, &batch));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    CHECK(take_word() == value && *result == value);

    unsigned graph_id, executable_id, kernel_id, copy_id;
    OK(cudaGraphGetId(graph, &graph_id));
    OK(cudaGraphExecGetId(executable, &executable_id));
    OK(cudaGraphNodeGetLocalId(kernel, &kernel_id));
    OK(cudaGraphNodeGetLocalId(copy, &copy_id));
    OK(cudaGraphNodeGetContainingGraph(copy, &home));
    CHECK(graph_id != executable_id && kernel_id != copy_id && home == graph);
}

static cudaError_t update_node(void *executable, cudaGraphNode_t node, const cudaGraphNodeParams *,
                               const cudaGraphNodeParams *recaptured, cudaGraphRecaptureStatus status)
{
    CHECK(status == cudaGraphRecaptureEligibleForUpdate);
    return cudaGraphExecNodeSetParams((cudaGraphExec_t)executable, node, (cudaGraphNodeParams *)recaptured);
}

static void test_recapture()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, stream>>>(word, 1);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    cudaGraphRecaptureCallbackData callback = {update_node, executable};
    OK(cudaStreamBeginRecaptureToGraph(stream, cudaStreamCaptureModeGlobal, graph, &callback));
    add<<<1, 1, 0, stream>>>(word, 2);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphLaunch(executable, stream));
    CHECK(take_word() == 2);
}

int main()
{
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMalloc(&word, sizeof *word));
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
