/* What programs set and ask of devices, streams, events, kernels and libraries. */
#include "conform.h"

#include <cuda_profiler_api.h>

__global__ void store(int *out, int value)
{
    *out = value;
}

static void devices()
{
    char bus[32];
    int value, least, greatest;
    size_t bytes;
    cudaFuncCache cache;
    NEED(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
    NEED(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    SHOW_INT("device by its bus", cudaDeviceGetByPCIBusId(&value, bus), value);
    SHOW_INT("without the domain", cudaDeviceGetByPCIBusId(&value, strchr(bus, ':') + 1), value);
    SHOW("device by nonsense", cudaDeviceGetByPCIBusId(&value, "nonsense"));
    SHOW("a bus in 4 bytes", cudaDeviceGetPCIBusId(bus, 4, 0));
    SHOW_INT("a peer of itself", cudaDeviceCanAccessPeer(&value, 0, 0), value);
    SHOW("disable access to itself", cudaDeviceDisablePeerAccess(0));
    SHOW("attribute 0", cudaDeviceGetAttribute(&value, (cudaDeviceAttr)0, 0));
    NEED(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    SHOW_INT("cache preference", cudaDeviceGetCacheConfig(&cache), cache);
    SHOW_INT("priorities", cudaDeviceGetStreamPriorityRange(&least, &greatest), least - greatest);
    SHOW("set L2 aside", cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, MIB));
    SHOW("reset it", cudaCtxResetPersistingL2Cache());
    SHOW("set the fetch size", cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32));
    SHOW("set the depth of waits", cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
    SHOW_INT("pending launches", cudaDeviceGetLimit(&bytes, cudaLimitDevRuntimePendingLaunchCount), bytes);
    SHOW("start the profiler", cudaProfilerStart());
    SHOW("stop it", cudaProfilerStop());
}

static void streams(int *memory)
{
    cudaStream_t stream, other;
    cudaStreamAttrValue given = {}, read = {};
    unsigned flags;
    int value;
    NEED(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
    NEED(cudaStreamCreate(&other));
    SHOW_INT("clamped priority", cudaStreamGetPriority(stream, &value), value);
    SHOW_INT("flags of the thread's stream", cudaStreamGetFlags(cudaStreamPerThread, &flags), flags);
    SHOW_INT("device of the null stream", cudaStreamGetDevice(0, &value), value);
    SHOW_INT("priority as an attribute", cudaStreamGetAttribute(stream, cudaStreamAttributePriority, &read),
             read.priority);
    SHOW_INT("default policy", cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &read),
             read.syncPolicy);
    given.syncPolicy = cudaSyncPolicyBlockingSync;
    SHOW("set a policy", cudaStreamSetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &given));
    given.accessPolicyWindow = {memory, 256, 0.5f, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    SHOW("set a window", cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &given));
    SHOW("copy the attributes", cudaStreamCopyAttributes(other, stream));
    SHOW_INT("copied window", cudaStreamGetAttribute(other, cudaStreamAttributeAccessPolicyWindow, &read),
             read.accessPolicyWindow.num_bytes);
    SHOW_INT("copied policy", cudaStreamGetAttribute(other, cudaStreamAttributeSynchronizationPolicy, &read),
             read.syncPolicy);
    SHOW_INT("copied priority", cudaStreamGetPriority(other, &value), value);
    given.priority = -1;
    SHOW("set a priority", cudaStreamSetAttribute(other, cudaStreamAttributePriority, &given));
    SHOW_INT("new priority", cudaStreamGetPriority(other, &value), value);
    given.memSyncDomain = cudaLaunchMemSyncDomainRemote;
    SHOW("set a domain", cudaStreamSetAttribute(stream, cudaStreamAttributeMemSyncDomain, &given));
    SHOW("an attribute of launches", cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &given));
    SHOW("destroy the null stream", cudaStreamDestroy(0));
    SHOW("destroy the thread's stream", cudaStreamDestroy(cudaStreamPerThread));
    SHOW("unknown stream flags", cudaStreamCreateWithFlags(&other, 4));
}

static void events(int *memory)
{
    cudaEvent_t start, end, untimed;
    cudaIpcEventHandle_t handle;
    cudaIpcMemHandle_t shared;
    void *opened;
    float ms;
    NEED(cudaEventCreate(&start));
    NEED(cudaEventCreateWithFlags(&end, cudaEventBlockingSync));
    NEED(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    SHOW("query before a record", cudaEventQuery(start));
    SHOW("time before a record", cudaEventElapsedTime(&ms, start, end));
    SHOW("an external record outside a capture", cudaEventRecordWithFlags(start, 0, cudaEventRecordExternal));
    SHOW("an external wait outside a capture", cudaStreamWaitEvent(0, start, cudaEventWaitExternal));
    NEED(cudaEventRecord(start));
    store<<<1, 1>>>(memory, 1);
    NEED(cudaEventRecord(untimed));
    NEED(cudaEventRecord(end));
    NEED(cudaEventSynchronize(end));
    SHOW_BOOL("time runs backwards", cudaEventElapsedTime(&ms, end, start), ms < 0);
    SHOW("time of an untimed event", cudaEventElapsedTime(&ms, start, untimed));
    SHOW("a timed event for other processes", cudaEventCreateWithFlags(&start, cudaEventInterprocess));
    SHOW("share a plain event", cudaIpcGetEventHandle(&handle, untimed));
    SHOW("share host memory", cudaIpcGetMemHandle(&shared, &ms));
    NEED(cudaIpcGetMemHandle(&shared, memory));
    SHOW("open its own handle", cudaIpcOpenMemHandle(&opened, shared, cudaIpcMemLazyEnablePeerAccess));
    SHOW("close what was not opened", cudaIpcCloseMemHandle(memory));
    SHOW("destroy a null event", cudaEventDestroy(nullptr));
}

static int launched_with(cudaLaunchAttribute attribute, int *memory, int value)
{
    cudaLaunchConfig_t config = {dim3(2), dim3(1), 0, cudaStreamPerThread, &attribute, 1};
    int seen;
    SHOW(label("launch with attribute %d", attribute.id), cudaLaunchKernelEx(&config, store, memory, value));
    NEED(cudaMemcpy(&seen, memory, sizeof seen, cudaMemcpyDefault));
    return seen == value;
}

static void kernels(int *memory)
{
    cudaFuncAttributes attributes;
    cudaLaunchAttribute list[5] = {{cudaLaunchAttributeProgrammaticStreamSerialization},
                                   {cudaLaunchAttributeMemSyncDomain},
                                   {cudaLaunchAttributeAccessPolicyWindow},
                                   {cudaLaunchAttributeLaunchCompletionEvent},
                                   {cudaLaunchAttributeIgnore}};
    list[0].val.programmaticStreamSerializationAllowed = 1;
    list[1].val.memSyncDomain = cudaLaunchMemSyncDomainRemote;
    NEED(cudaEventCreateWithFlags(&list[3].val.launchCompletionEvent.event, cudaEventDisableTiming));
    int ran = 0, value;
    for (const cudaLaunchAttribute &attribute : list)
        ran += launched_with(attribute, memory, 100 + ran);
    show_int("of which ran", ran);
    SHOW("carveout of 101", cudaFuncSetAttribute(store, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    NEED(cudaFuncSetAttribute(store, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
    SHOW("prefer shared memory", cudaFuncSetCacheConfig(store, cudaFuncCachePreferShared));
    SHOW_INT("carveout", cudaFuncGetAttributes(&attributes, store), attributes.preferredShmemCarveout);
    SHOW("1 MiB of shared memory", cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, MIB));
    SHOW_INT("blocks of no threads", cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, store, 0, 0), value);
    SHOW_INT("blocks of 2048 threads", cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, store, 2048, 0), value);
    SHOW_INT("best block", cudaOccupancyMaxPotentialBlockSize(&ran, &value, store), value);
}

static void libraries(int *memory)
{
    static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .global .u32 seed = 41;\n"
                              ".visible .entry next(.param .u64 out) { .reg .u64 a; .reg .u32 v;\n"
                              "ld.param.u64 a, [out]; ld.global.u32 v, [seed]; add.u32 v, v, 1; st.u32 [a], v; ret; }";
    cudaLibrary_t library, missing;
    cudaKernel_t kernel, listed;
    cudaFuncAttributes attributes;
    void *seed, *arguments[] = {&memory};
    size_t bytes;
    unsigned count;
    int value = 6, shared_bytes;
    NEED(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    shared_bytes = shared_bytes < 100000 ? shared_bytes : 100000;
    NEED(cudaLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
    SHOW("an unknown kernel", cudaLibraryGetKernel(&kernel, library, "none"));
    NEED(cudaLibraryGetKernel(&kernel, library, "next"));
    SHOW_INT("kernels", cudaLibraryGetKernelCount(&count, library), count);
    SHOW_BOOL("listed", cudaLibraryEnumerateKernels(&listed, 1, library), listed == kernel);
    SHOW_INT("size of the variable", cudaLibraryGetGlobal(&seed, &bytes, library, "seed"), bytes);
    SHOW("it as a managed one", cudaLibraryGetManaged(nullptr, &bytes, library, "seed"));
    NEED(cudaMemcpy(seed, &value, sizeof value, cudaMemcpyDefault));
    NEED(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes, 0));
    SHOW_INT("its shared memory", cudaFuncGetAttributes(&attributes, (void *)kernel),
             attributes.maxDynamicSharedSizeBytes);
    NEED(cudaLaunchKernel((void *)kernel, 1, 1, arguments, shared_bytes, 0));
    SHOW_INT("its result", cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDefault), value);
    SHOW("a missing file", cudaLibraryLoadFromFile(&missing, "missing", nullptr, nullptr, 0, nullptr, nullptr, 0));
    SHOW("unload", cudaLibraryUnload(library));
}

int main()
{
    int *memory;
    begin();
    devices();
    NEED(cudaMalloc(&memory, 256));
    streams(memory);
    events(memory);
    kernels(memory);
    libraries(memory);
}
