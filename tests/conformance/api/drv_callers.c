/* Which calls work in a host function, in a stream callback, and on a thread that has no context. CALLER names the
 * place. All arguments are valid. No call waits or destroys, since NVIDIA's driver can deadlock on such a call in a
 * callback. */
#include "objects.h"

#include <pthread.h>

static CUgraph spare_graph;
static CUstream spare_stream;
static CUevent spare_event;
static CUuserObject object;
static int done;

static void ask_about_the_driver(void)
{
    CUlogIterator mark;
    CUmoduleLoadingMode loading;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    ASK(cuInit(0));
    ASK(cuDriverGetVersion(&out.number));
    ASK(cuGetErrorString(CUDA_SUCCESS, &out.name));
    ASK(cuGetProcAddress("cuInit", &out.host, 12000, 0, NULL));
    ASK(cuLogsCurrent(&mark, 0));
    ASK(cuModuleGetLoadingMode(&loading));
    ASK(cuThreadExchangeStreamCaptureMode(&mode));
    ASK(cuProfilerStart());
    ASK(cuProfilerStop());
    ASK(cuDeviceGetCount(&out.number));
    ASK(cuDeviceGet(&out.number, 0));
    ASK(cuDeviceGetName(out.text, BYTES, 0));
    ASK(cuDeviceGetUuid(&out.uuid, 0));
    ASK(cuDeviceTotalMem(&out.size, 0));
    ASK(cuDeviceGetAttribute(&out.number, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
    ASK(cuDeviceGetPCIBusId(out.text, BYTES, 0));
    ASK(cuDeviceCanAccessPeer(&out.number, 0, 0));
    ASK(cuDeviceGetDevResource(0, &out.resource, CU_DEV_RESOURCE_TYPE_SM));
}

static void ask_about_contexts(void)
{
    SHOW_BOOL("a context is current", cuCtxGetCurrent(&out.context), out.context != NULL);
    ASK(cuCtxGetDevice(&out.number));
    ASK(cuCtxGetDevice_v2(&out.number, context));
    ASK(cuCtxGetFlags(&out.flags));
    ASK(cuCtxGetId(context, &out.id));
    ASK(cuCtxGetApiVersion(context, &out.flags));
    ASK(cuCtxGetLimit(&out.size, CU_LIMIT_STACK_SIZE));
    ASK(cuCtxGetStreamPriorityRange(&out.number, &out.other));
    ASK(cuCtxGetDevResource(context, &out.resource, CU_DEV_RESOURCE_TYPE_SM));
    ASK(cuDevicePrimaryCtxGetState(0, &out.flags, &out.number));
    ASK(cuDevicePrimaryCtxRetain(&out.context, 0));
    ASK(cuCtxPushCurrent(context));
    ASK(cuCtxPopCurrent(&out.context));
}

static void use_memory(void)
{
    CUstreamBatchMemOpParams write = {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, memory}};
    CUDA_ARRAY_DESCRIPTOR descriptor;
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    ASK(cuMemGetInfo(&out.size, &out.other_size));
    ASK(cuMemGetAddressRange(&out.pointer, &out.size, memory));
    ASK(cuPointerGetAttribute(&out.flags, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
    ASK(cuPointerGetAttributes(1, &wanted, (void *[]){&out.flags}, memory));
    ASK(cuMemHostGetFlags(&out.flags, pinned));
    ASK(cuMemHostGetDevicePointer(&out.pointer, pinned, 0));
    ASK(cuMemAlloc(&out.pointer, BYTES));
    ASK(cuMemAllocHost(&out.host, BYTES));
    ASK(cuMemAllocAsync(&out.pointer, BYTES, stream));
    ASK(cuDeviceGetDefaultMemPool(&out.pool, 0));
    ASK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &out.wide));
    ASK(cuMemGetAllocationGranularity(&out.size, &physical, 0));
    ASK(cuMemAddressReserve(&out.pointer, GRANULE, 0, 0, 0));
    ASK(cuMemCreate(&out.physical, GRANULE, &physical, 0));
    ASK(cuArrayCreate(&out.array, &square));
    ASK(cuMemcpyDtoHAsync(pinned, memory, BYTES, stream));
    ASK(cuMemsetD8Async(memory, 0, BYTES, stream));
    ASK(cuMemsetD32Async(memory, 0, 1, stream));
    ASK(cuMemsetD2D16Async(memory, 64, 0, 2, 2, stream));
    ASK(cuMemcpyAsync(memory, memory + 64, 4, stream));
    ASK(cuMemcpyHtoDAsync(memory, pinned, 4, stream));
    ASK(cuMemcpyDtoDAsync(memory, memory + 64, 4, stream));
    ASK(cuMemcpyPeerAsync(memory, context, memory + 64, context, 4, stream));
    ASK(cuStreamWriteValue32(stream, memory, 0, 0));
    ASK(cuStreamWriteValue64(stream, memory, 0, 0));
    ASK(cuStreamBatchMemOp(stream, 1, &write, 0));
    ASK(cuArrayGetDescriptor(&descriptor, array));
}

static void use_code(void)
{
    ASK(cuModuleGetFunction(&out.function, module, "empty"));
    ASK(cuModuleGetGlobal(&out.pointer, &out.size, module, "counter"));
    ASK(cuModuleGetFunctionCount(&out.flags, module));
    ASK(cuFuncGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, empty));
    ASK(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0));
    ASK(cuFuncGetName(&out.name, empty));
    ASK(cuFuncGetModule(&out.module, empty));
    ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&out.number, empty, 32, 0));
    ASK(cuLibraryGetKernel(&out.kernel, library, "empty"));
    ASK(cuKernelGetName(&out.name, kernel));
    ASK(cuKernelGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, 0));
    ASK(cuKernelGetFunction(&out.function, kernel));
    ASK(cuLinkCreate(0, NULL, NULL, &out.link));
    ASK(cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    ASK(cuLaunchKernelEx(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, stream}, empty, NULL, NULL));
}

static void ignore(CUstream from, CUresult status, void *data)
{
    (void)from, (void)status, (void)data;
}

static void use_streams(void)
{
    ASK(cuStreamCreate(&out.stream, CU_STREAM_NON_BLOCKING));
    ASK(cuStreamGetFlags(stream, &out.flags));
    ASK(cuStreamGetPriority(stream, &out.number));
    ASK(cuStreamGetId(stream, &out.id));
    ASK(cuStreamGetCtx(stream, &out.context));
    ASK(cuStreamGetDevice(stream, &out.number));
    ASK(cuStreamGetGreenCtx(stream, &out.green));
    ASK(cuStreamGetAttribute(stream, CU_STREAM_ATTRIBUTE_PRIORITY, &out.value));
    ASK(cuStreamIsCapturing(stream, &out.capture));
    ASK(cuStreamQuery(spare_stream));
    ASK(cuStreamWaitEvent(stream, event, 0));
    ASK(cuEventCreate(&out.event, 0));
    ASK(cuEventQuery(event));
    ASK(cuEventElapsedTime(&out.time, event, event));
    ASK(cuEventRecord(spare_event, stream));
    ASK(cuEventRecordWithFlags(spare_event, stream, 0));
    ASK(cuLaunchHostFunc(stream, do_nothing, NULL));
    ASK(cuStreamAddCallback(stream, ignore, NULL, 0));
    ASK(cuStreamGetCtx_v2(stream, &out.context, &out.green));
    ASK(cuStreamGetCaptureInfo(stream, &out.capture, NULL, NULL, NULL, NULL, NULL));
    ASK(cuStreamSetAttribute(spare_stream, CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN, &(CUstreamAttrValue){0}));
    ASK(cuStreamCopyAttributes(spare_stream, stream));
    ASK(cuStreamGetFlags(NULL, &out.flags));
    ASK(cuStreamGetFlags(CU_STREAM_PER_THREAD, &out.flags));
}

static void use_graphs(void)
{
    CUgraphNodeType type;
    ASK(cuGraphCreate(&out.graph, 0));
    ASK(cuGraphGetNodes(graph, NULL, &out.size));
    ASK(cuGraphNodeGetType(node, &type));
    ASK(cuGraphAddEmptyNode(&out.node, spare_graph, NULL, 0));
    ASK(cuGraphAddDependencies(spare_graph, NULL, NULL, NULL, 0));
    ASK(cuGraphKernelNodeGetParams(node, &(CUDA_KERNEL_NODE_PARAMS){0}));
    ASK(cuGraphNodeGetEnabled(executable, node, &out.flags));
    ASK(cuGraphClone(&out.graph, graph));
    ASK(cuGraphExecGetFlags(executable, &out.wide));
    ASK(cuGraphInstantiate(&out.executable, graph, 0));
    ASK(cuGraphLaunch(executable, stream));
    ASK(cuUserObjectCreate(&out.object, NULL, do_nothing, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    ASK(cuUserObjectRetain(object, 1));
}

static void ask_all(void *data)
{
    (void)data;
    ask_about_the_driver();
    ask_about_contexts();
    use_memory();
    use_code();
    use_streams();
    use_graphs();
    ASK(cuCtxSetCurrent(context));
    ASK(cuMemGetAddressRange(NULL, NULL, memory));
    __atomic_store_n(&done, 1, __ATOMIC_RELEASE);
}

static void as_callback(CUstream from, CUresult status, void *data)
{
    (void)from, (void)status;
    ask_all(data);
}

static void *as_thread(void *data)
{
    ask_all(data);
    return NULL;
}

int main(void)
{
    const char *caller = getenv("CALLER") ?: "";
    CUstream own;
    pthread_t thread;
    make_objects();
    NEED(cuGraphClone(&spare_graph, graph));
    NEED(cuStreamCreate(&spare_stream, CU_STREAM_NON_BLOCKING));
    NEED(cuEventCreate(&spare_event, 0));
    NEED(cuUserObjectCreate(&object, NULL, do_nothing, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    NEED(cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));
    if (!strcmp(caller, "host_function")) {
        NEED(cuLaunchHostFunc(own, ask_all, NULL));
    } else if (!strcmp(caller, "callback")) {
        NEED(cuStreamAddCallback(own, as_callback, NULL, 0));
    } else if (pthread_create(&thread, NULL, as_thread, NULL) || pthread_join(thread, NULL)) {
        return 1;
    }
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE))
        usleep(1000);
    NEED(cuCtxSynchronize());
    return 0;
}
