/* Wrong arguments: unknown enumerators and flags, null handles, and no place for the answer. None would make the GPU
 * fault if it were accepted. PART names the topic. */
#include "objects.h"

static void devices(void)
{
    CUatomicOperation operation = CU_ATOMIC_OPERATION_CAS;
    CUdevprop properties;
    ASK(cuInit(1));
    ASK(cuDeviceGet(&out.number, -1));
    ASK(cuDeviceGetName(out.text, BYTES, NO_DEVICE));
    ASK(cuDeviceGetUuid(&out.uuid, NO_DEVICE));
    ASK(cuDeviceGetLuid(out.text, &out.flags, 0));
    ASK(cuDeviceTotalMem(&out.size, -1));
    ASK(cuDeviceGetProperties(&properties, NO_DEVICE));
    ASK(cuDeviceComputeCapability(&out.number, &out.other, NO_DEVICE));
    ASK(cuDeviceGetAttribute(&out.number, UNKNOWN, NO_DEVICE));
    ASK(cuDeviceGetAttribute(&out.number, -1, 0));
    ASK(cuDeviceGetPCIBusId(out.text, 4, 0));
    ASK(cuDeviceGetByPCIBusId(&out.number, ""));
    ASK(cuDeviceGetByPCIBusId(&out.number, "ffff:ff:1f.7"));
    ASK(cuDeviceCanAccessPeer(&out.number, 0, NO_DEVICE));
    ASK(cuDeviceGetP2PAttribute(&out.number, UNKNOWN, 0, 0));
    ASK(cuDeviceGetP2PAttribute(&out.number, UNKNOWN, 0, NO_DEVICE));
    ASK(cuDeviceGetP2PAttribute(&out.number, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, 0));
    ASK(cuDeviceGetHostAtomicCapabilities(&out.flags, &operation, 0, 0));
    ASK(cuDeviceGetHostAtomicCapabilities(&out.flags, &operation, 1, NO_DEVICE));
    ASK(cuDeviceGetExecAffinitySupport(&out.number, UNKNOWN, 0));
    ASK(cuDeviceGetTexture1DLinearMaxWidth(&out.size, UNKNOWN, 1, 0));
    ASK(cuDeviceGetTexture1DLinearMaxWidth(&out.size, CU_AD_FORMAT_FLOAT, 3, 0));
    ASK(cuDeviceGetGraphMemAttribute(0, UNKNOWN, &out.wide));
    ASK(cuDeviceGraphMemTrim(NO_DEVICE));
    ASK(cuDeviceGetDevResource(0, &out.resource, CU_DEV_RESOURCE_TYPE_INVALID));
    ASK(cuDeviceGetDevResource(0, &out.resource, UNKNOWN));
    ASK(cuDeviceGetDevResource(NO_DEVICE, &out.resource, CU_DEV_RESOURCE_TYPE_SM));
    ASK(cuCtxGetDevResource(context, &out.resource, UNKNOWN));
    ASK(cuCtxGetDevResource(NULL, &out.resource, CU_DEV_RESOURCE_TYPE_SM));
    NEED(cuCtxGetDevResource(context, &out.resource, CU_DEV_RESOURCE_TYPE_SM));
    show_int("least partition", out.resource.sm.minSmPartitionSize);
    show_int("alignment of partitions", out.resource.sm.smCoscheduledAlignment);
    ASK(cuStreamGetGreenCtx(NULL, &out.green));
    out.host = &out;
    ASK(cuGetProcAddress("cuInit", &out.host, 99000, 0, NULL));
    show_bool("the pointer is left alone", out.host == &out);
    ASK(cuGetProcAddress("cuInit", &out.host, -1, 0, NULL));
    ASK(cuGetProcAddress("cuInit", &out.host, 12000, 3, NULL));
    ASK(cuGetExportTable((const void **)&out.host, &(CUuuid){{1}}));
}

static void contexts(void)
{
    CUexecAffinityParam affinity;
    ASK(cuCtxCreate(&out.context, NULL, BAD_FLAG, 0));
    ASK(cuCtxCreate(&out.context, NULL, CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD, 0));
    ASK(cuCtxCreate(&out.context, NULL, 0, NO_DEVICE));
    ASK(cuCtxDestroy(NULL));
    ASK(cuCtxPushCurrent(NULL));
    ASK(cuCtxAttach(&out.context, 1));
    ASK(cuCtxSetFlags(BAD_FLAG));
    ASK(cuCtxGetLimit(&out.size, UNKNOWN));
    ASK(cuCtxGetLimit(&out.size, CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH));
    ASK(cuCtxGetLimit(&out.size, CU_LIMIT_SHMEM_SIZE));
    ASK(cuCtxGetLimit(&out.size, CU_LIMIT_CIG_ENABLED));
    ASK(cuCtxGetLimit(&out.size, CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED));
    ASK(cuCtxSetLimit(UNKNOWN, 0));
    ASK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 512 << 10));
    ASK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, IMPOSSIBLE_SIZE));
    ASK(cuCtxSetLimit(CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 256));
    ASK(cuCtxSetLimit(CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH, 2));
    ASK(cuCtxSetLimit(CU_LIMIT_SHMEM_SIZE, 0));
    ASK(cuCtxSetCacheConfig(UNKNOWN));
    ASK(cuCtxSetSharedMemConfig(UNKNOWN));
    ASK(cuCtxGetExecAffinity(&affinity, UNKNOWN));
    ASK(cuCtxEnablePeerAccess(NULL, 0));
    ASK(cuCtxEnablePeerAccess(context, 1));
    ASK(cuCtxDisablePeerAccess(NULL));
    ASK(cuCtxDisablePeerAccess(context));
    ASK(cuCtxRecordEvent(context, NULL));
    ASK(cuCtxWaitEvent(context, NULL));
    ASK(cuCtxRecordEvent(NULL, event));
    ASK(cuDevicePrimaryCtxRetain(&out.context, NO_DEVICE));
    ASK(cuDevicePrimaryCtxRelease(NO_DEVICE));
    ASK(cuDevicePrimaryCtxSetFlags(0, BAD_FLAG));
    ASK(cuDevicePrimaryCtxGetState(NO_DEVICE, &out.flags, &out.number));
}

static void allocations(void)
{
    CUipcMemHandle shared;
    CUipcEventHandle shared_event;
    CUpointer_attribute unknown = UNKNOWN;
    ASK(cuMemAllocPitch(&out.pointer, &out.size, 16, 16, 3));
    ASK(cuMemAllocPitch(&out.pointer, &out.size, 0, 16, 4));
    ASK(cuMemAllocPitch(&out.pointer, &out.size, 16, 0, 4));
    ASK(cuMemAlloc(&out.pointer, SIZE_MAX));
    ASK(cuMemAllocHost(&out.host, 0));
    ASK(cuMemHostAlloc(&out.host, BYTES, BAD_FLAG));
    ASK(cuMemFree(memory + 1));
    ASK(cuMemFree((CUdeviceptr)pinned));
    ASK(cuMemFreeHost(NULL));
    ASK(cuMemFreeHost((void *)memory));
    ASK(cuMemFreeHost(out.text));
    ASK(cuMemGetAddressRange(&out.pointer, &out.size, 0));
    ASK(cuMemGetAddressRange(&out.pointer, &out.size, (CUdeviceptr)out.text));
    ASK(cuMemHostGetDevicePointer(&out.pointer, pinned, 1));
    ASK(cuMemHostGetDevicePointer(&out.pointer, out.text, 0));
    ASK(cuMemHostGetDevicePointer(&out.pointer, (void *)memory, 0));
    ASK(cuMemHostGetFlags(&out.flags, (void *)memory));
    ASK(cuMemHostRegister(NULL, BYTES, 0));
    ASK(cuMemHostRegister(out.text, 0, 0));
    ASK(cuMemHostRegister(out.text, BYTES, BAD_FLAG));
    ASK(cuMemHostRegister(pinned, BYTES, 0));
    ASK(cuMemHostUnregister(NULL));
    ASK(cuMemHostUnregister(pinned));
    ASK(cuMemHostUnregister((void *)memory));
    ASK(cuPointerGetAttribute(out.text, UNKNOWN, memory));
    ASK(cuPointerGetAttribute(out.text, CU_POINTER_ATTRIBUTE_CONTEXT, 0));
    ASK(cuPointerGetAttribute(out.text, CU_POINTER_ATTRIBUTE_HOST_POINTER, memory));
    ASK(cuPointerGetAttributes(0, &unknown, &out.host, memory));
    ASK(cuPointerGetAttributes(1, &unknown, (void *[]){out.text}, memory));
    ASK(cuPointerSetAttribute(&out.flags, CU_POINTER_ATTRIBUTE_CONTEXT, memory));
    ASK(cuPointerSetAttribute(&out.flags, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 0));
    ASK(cuMemAdvise(memory, BYTES, CU_MEM_ADVISE_SET_READ_MOSTLY, on_device));
    ASK(cuMemPrefetchAsync(memory, BYTES, on_device, 0, stream));
    ASK(cuMemRangeGetAttribute(&out.number, 4, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, memory, BYTES));
    ASK(cuStreamAttachMemAsync(stream, memory, 0, CU_MEM_ATTACH_GLOBAL));
    ASK(cuIpcGetMemHandle(&shared, 0));
    ASK(cuIpcGetMemHandle(&shared, (CUdeviceptr)pinned));
    ASK(cuIpcCloseMemHandle(memory));
    ASK(cuIpcGetEventHandle(&shared_event, event));
    ASK(cuIpcGetEventHandle(&shared_event, NULL));
}

static void pools(void)
{
    CUmemLocation absent = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = NO_DEVICE};
    CUmemAllocationProp elsewhere = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = absent};
    CUmemAllocationProp untyped = {.location = on_device};
    CUmemAccessDesc access = {on_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, odd_access = {on_device, 2};
    CUmemAccessDesc no_access = {on_device, CU_MEM_ACCESS_FLAGS_PROT_NONE};
    CUmemPoolProps pool_elsewhere = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = absent};
    CUmemPoolProps pool_untyped = {.location = on_device};
    CUmemAccess_flags flags;
    CUmemGenericAllocationHandle block;
    CUdeviceptr range;
    NEED(cuMemCreate(&block, GRANULE, &physical, 0));
    NEED(cuMemAddressReserve(&range, GRANULE, 0, 0, 0));
    ASK(cuMemAddressReserve(&out.pointer, 0, 0, 0, 0));
    ASK(cuMemAddressReserve(&out.pointer, GRANULE, 3, 0, 0));
    ASK(cuMemAddressReserve(&out.pointer, GRANULE, 0, 1, 0));
    ASK(cuMemAddressReserve(&out.pointer, GRANULE, 0, 0, 1));
    ASK(cuMemAddressFree(0, GRANULE));
    ASK(cuMemAddressFree(range, 0));
    ASK(cuMemAddressFree(memory, BYTES));
    ASK(cuMemCreate(&out.physical, 0, &physical, 0));
    ASK(cuMemCreate(&out.physical, GRANULE, &physical, 1));
    ASK(cuMemCreate(&out.physical, GRANULE, &elsewhere, 0));
    ASK(cuMemCreate(&out.physical, GRANULE, &untyped, 0));
    ASK(cuMemRelease(0));
    ASK(cuMemMap(range, GRANULE, 0, 0, 0));
    ASK(cuMemMap(range, 0, 0, block, 0));
    ASK(cuMemMap(range, GRANULE, 0, block, 1));
    ASK(cuMemMap(range, GRANULE, GRANULE, block, 0));
    ASK(cuMemUnmap(range, GRANULE));
    ASK(cuMemUnmap(range, 0));
    ASK(cuMemSetAccess(range, GRANULE, &access, 1));
    ASK(cuMemRetainAllocationHandle(&out.physical, (void *)memory));
    NEED(cuMemMap(range, GRANULE, 0, block, 0));
    ASK(cuMemSetAccess(range, GRANULE, &access, 0));
    ASK(cuMemSetAccess(range, GRANULE, &odd_access, 1));
    ASK(cuMemGetAccess(&out.id, &absent, range));
    ASK(cuMemGetAccess(&out.id, &on_device, memory));
    ASK(cuMemGetAllocationGranularity(&out.size, &physical, UNKNOWN));
    ASK(cuMemGetAllocationGranularity(&out.size, &elsewhere, 0));
    ASK(cuMemGetAllocationGranularity(&out.size, &untyped, 0));
    ASK(cuMemPoolCreate(&out.pool, &pool_elsewhere));
    ASK(cuMemPoolCreate(&out.pool, &pool_untyped));
    ASK(cuMemPoolDestroy(NULL));
    ASK(cuMemPoolTrimTo(NULL, 0));
    ASK(cuMemPoolGetAttribute(pool, UNKNOWN, &out.wide));
    ASK(cuMemPoolGetAttribute(NULL, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &out.wide));
    ASK(cuMemPoolSetAttribute(pool, UNKNOWN, &out.wide));
    ASK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &out.wide));
    ASK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &(cuuint64_t){1}));
    ASK(cuMemPoolSetAccess(pool, &odd_access, 1));
    ASK(cuMemPoolSetAccess(pool, &no_access, 1));
    ASK(cuMemPoolGetAccess(&flags, pool, &absent));
    ASK(cuDeviceSetMemPool(0, NULL));
    ASK(cuDeviceSetMemPool(NO_DEVICE, pool));
    ASK(cuDeviceGetMemPool(&out.pool, NO_DEVICE));
    ASK(cuDeviceGetDefaultMemPool(&out.pool, NO_DEVICE));
    ASK(cuMemGetDefaultMemPool(&out.pool, &absent, CU_MEM_ALLOCATION_TYPE_PINNED));
    ASK(cuMemAllocAsync(&out.pointer, 0, stream));
    ASK(cuMemAllocFromPoolAsync(&out.pointer, BYTES, NULL, stream));
    ASK(cuMemFreeAsync(0, stream));
    ASK(cuMemFreeAsync((CUdeviceptr)out.text, stream));
}

static void copies(void)
{
    const CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                 .srcHost = pinned,
                                 .srcPitch = 64,
                                 .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .dstDevice = memory,
                                 .dstPitch = 64,
                                 .WidthInBytes = 64,
                                 .Height = 4};
    CUDA_MEMCPY2D untyped = plane, narrow = plane, no_array = plane, no_rows = plane;
    untyped.srcMemoryType = 0;
    narrow.dstPitch = 32;
    no_array.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    no_rows.Height = 0;
    CUdeviceptr from = (CUdeviceptr)pinned;
    CUmemcpyAttributes ordered = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}, unordered = {0};
    size_t bytes = BYTES, zero = 0, one = 1;
    ASK(cuMemcpyHtoD(0, NULL, 0));
    ASK(cuMemcpyHtoD(memory, NULL, 0));
    ASK(cuMemcpy2D(&untyped));
    ASK(cuMemcpy2D(&narrow));
    ASK(cuMemcpy2D(&no_array));
    ASK(cuMemcpy2D(&no_rows));
    ASK(cuMemcpy3D(&(CUDA_MEMCPY3D){0}));
    ASK(cuMemcpyPeer(memory, NULL, memory + 64, NULL, 64));
    ASK(cuMemcpyHtoA(NULL, 0, pinned, 4));
    ASK(cuMemcpyBatchAsync(&memory, &from, &bytes, 0, &ordered, &zero, 1, stream));
    ASK(cuMemcpyBatchAsync(&memory, &from, &bytes, 1, &ordered, &zero, 0, stream));
    ASK(cuMemcpyBatchAsync(&memory, &from, &bytes, 1, &ordered, &one, 1, stream));
    ASK(cuMemcpyBatchAsync(&memory, &from, &bytes, 1, &unordered, &zero, 1, stream));
    ASK(cuMemcpyBatchAsync(&memory, &from, &zero, 1, &ordered, &zero, 1, stream));
    ASK(cuMemcpyBatchAsync(&memory, &from, &bytes, 1, &ordered, &zero, 1, NULL));
    ASK(cuMemsetD8(0, 0, 0));
    ASK(cuMemsetD2D8(memory, 8, 0, 16, 2));
    ASK(cuMemsetD2D8(memory, 8, 0, 16, 1));
    ASK(cuStreamWriteValue32(stream, memory, 0, BAD_FLAG));
    ASK(cuStreamBatchMemOp(stream, 0, &(CUstreamBatchMemOpParams){0}, 0));
    ASK(cuStreamBatchMemOp(stream, 1, &(CUstreamBatchMemOpParams){0}, 0));
    ASK(cuArrayCreate(&out.array, &(CUDA_ARRAY_DESCRIPTOR){16, 16, UNKNOWN, 1}));
    ASK(cuArrayCreate(&out.array, &(CUDA_ARRAY_DESCRIPTOR){0, 16, CU_AD_FORMAT_FLOAT, 1}));
    ASK(cuArrayDestroy(NULL));
    ASK(cuMipmappedArrayDestroy(NULL));
    ASK(cuTexObjectCreate(&out.id, &(CUDA_RESOURCE_DESC){UNKNOWN}, &(CUDA_TEXTURE_DESC){0}, NULL));
    ASK(cuTexObjectCreate(&out.id, &(CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_ARRAY}, &(CUDA_TEXTURE_DESC){0}, NULL));
    ASK(cuSurfObjectCreate(&out.id, &(CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_LINEAR}));
    ASK(cuTexObjectDestroy(0));
    ASK(cuSurfObjectDestroy(0));
}

static CUresult load_with(CUjit_option option, size_t value)
{
    return cuModuleLoadDataEx(&out.module, idle_ptx, 1, &option, (void *[]){(void *)value});
}

static CUresult link_file(CUjitInputType type, const char *path)
{
    NEED(cuLinkCreate(0, NULL, NULL, &out.link));
    return cuLinkAddFile(out.link, type, path, 0, NULL, NULL);
}

static CUresult link_data(CUjitInputType type, const char *text, size_t bytes)
{
    NEED(cuLinkCreate(0, NULL, NULL, &out.link));
    return cuLinkAddData(out.link, type, (void *)text, bytes, NULL, 0, NULL, NULL);
}

static void modules(void)
{
    char empty_file[] = "/tmp/empty-XXXXXX";
    CUlibraryOption unknown = UNKNOWN;
    close(mkstemp(empty_file));
    ASK(cuModuleLoadData(&out.module, ""));
    ASK(cuModuleLoadData(&out.module, "\n"));
    ASK(cuModuleLoadData(&out.module, ".target sm_80\n"));
    ASK(cuModuleLoadData(&out.module, ".version 8.0\n"));
    ASK(cuModuleLoadData(&out.module, " .version 8.0\n.target sm_80\n"));
    ASK(cuModuleLoadData(&out.module, "// only a comment\n"));
    ASK(cuModuleLoadData(&out.module, "/* only a comment */"));
    ASK(cuModuleLoadData(&out.module, "// comment\n.target sm_80\n"));
    ASK(cuModuleLoadData(&out.module, "#line 1\n.version 8.0\n.target sm_80\n"));
    ASK(cuModuleLoad(&out.module, ""));
    ASK(cuModuleLoad(&out.module, "."));
    ASK(cuModuleLoad(&out.module, empty_file));
    ASK(cuLibraryLoadFromFile(&out.library, empty_file, NULL, NULL, 0, NULL, NULL, 0));
    ASK(cuLibraryLoadFromFile(&out.library, "absent", NULL, NULL, 0, NULL, NULL, 0));
    ASK(cuLibraryLoadData(&out.library, idle_ptx, NULL, NULL, 0, &unknown, (void *[]){NULL}, 1));
    ASK(load_with(UNKNOWN, 0));
    ASK(load_with(CU_JIT_OPTIMIZATION_LEVEL, 5));
    ASK(load_with(CU_JIT_TARGET, UNKNOWN));
    ASK(load_with(CU_JIT_FALLBACK_STRATEGY, UNKNOWN));
    ASK(load_with(CU_JIT_CACHE_MODE, UNKNOWN));
    ASK(link_file(CU_JIT_INPUT_PTX, empty_file));
    ASK(link_file(CU_JIT_INPUT_CUBIN, empty_file));
    ASK(link_file(CU_JIT_INPUT_PTX, "absent"));
    ASK(link_file(UNKNOWN, "kernels.cubin"));
    ASK(link_file(CU_JIT_INPUT_FATBINARY, "garbage.bin"));
    ASK(link_file(CU_JIT_INPUT_CUBIN, "garbage.bin"));
    ASK(link_data(CU_JIT_INPUT_PTX, idle_ptx, 0));
    ASK(link_data(CU_JIT_INPUT_PTX, "", 1));
    ASK(link_data(CU_JIT_INPUT_CUBIN, idle_ptx, sizeof idle_ptx));
    unlink(empty_file);
    ASK(cuLinkDestroy(NULL));
    ASK(cuLinkComplete(NULL, &out.host, &out.size));
    ASK(cuModuleUnload(NULL));
    ASK(cuModuleGetFunction(&out.function, NULL, "empty"));
    ASK(cuModuleGetFunction(&out.function, module, ""));
    ASK(cuModuleGetFunction(&out.function, module, "counter"));
    ASK(cuModuleGetGlobal(&out.pointer, &out.size, module, "empty"));
    ASK(cuModuleGetGlobal(&out.pointer, &out.size, module, ""));
    ASK(cuModuleGetGlobal(&out.pointer, &out.size, NULL, "counter"));
    ASK(cuModuleGetFunctionCount(&out.flags, NULL));
    ASK(cuModuleEnumerateFunctions(&out.function, 0, module));
    ASK(cuLibraryUnload(NULL));
    ASK(cuLibraryGetKernel(&out.kernel, NULL, "empty"));
    ASK(cuLibraryGetKernel(&out.kernel, library, ""));
    ASK(cuLibraryGetManaged(&out.pointer, &out.size, library, "counter"));
    ASK(cuLibraryGetUnifiedFunction(&out.host, library, "empty"));
    ASK(cuLibraryGetModule(&out.module, NULL));
    ASK(cuLibraryEnumerateKernels(&out.kernel, 0, library));
}

/* The launch is captured, so it never runs. */
static CUresult launch_with(CUlaunchAttributeID id, int value)
{
    CUlaunchAttribute attribute = {.id = id, .value.priority = value};
    CUlaunchConfig config = one_thread;
    config.attrs = &attribute;
    config.numAttrs = 1;
    config.hStream = stream;
    NEED(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CUresult result = cuLaunchKernelEx(&config, empty, NULL, NULL);
    cuStreamEndCapture(stream, &out.graph);
    return result;
}

static void functions(void)
{
    ASK(cuFuncGetAttribute(&out.number, UNKNOWN, empty));
    ASK(cuFuncGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, NULL));
    ASK(cuFuncSetAttribute(empty, UNKNOWN, 0));
    ASK(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_NUM_REGS, 32));
    ASK(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, -1));
    ASK(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -2));
    ASK(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, 0));
    ASK(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, UNKNOWN));
    ASK(cuFuncSetCacheConfig(empty, UNKNOWN));
    ASK(cuFuncSetSharedMemConfig(empty, UNKNOWN));
    ASK(cuFuncGetParamInfo(empty, 0, &out.size, &out.other_size));
    ASK(cuFuncGetName(&out.name, NULL));
    ASK(cuFuncGetModule(&out.module, NULL));
    ASK(cuFuncLoad(NULL));
    ASK(cuKernelGetAttribute(&out.number, UNKNOWN, kernel, 0));
    ASK(cuKernelGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, NO_DEVICE));
    ASK(cuKernelGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, NULL, 0));
    ASK(cuKernelSetAttribute(UNKNOWN, 0, kernel, 0));
    ASK(cuKernelSetCacheConfig(kernel, UNKNOWN, 0));
    ASK(cuKernelGetFunction(&out.function, NULL));
    ASK(cuKernelGetName(&out.name, NULL));
    ASK(cuKernelGetLibrary(&out.library, NULL));
    ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&out.number, empty, 0, 0));
    ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&out.number, empty, -1, 0));
    ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&out.number, NULL, 32, 0));
    ASK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&out.number, empty, 32, 0, BAD_FLAG));
    ASK(cuOccupancyMaxPotentialBlockSize(&out.number, &out.other, empty, NULL, 0, -1));
    ASK(cuOccupancyAvailableDynamicSMemPerBlock(&out.size, empty, 0, 32));
    ASK(cuOccupancyAvailableDynamicSMemPerBlock(&out.size, empty, 1, 0));
    ASK(cuOccupancyAvailableDynamicSMemPerBlock(&out.size, empty, UNKNOWN, 32));
    ASK(cuOccupancyMaxActiveClusters(&out.number, empty, &one_thread));
    ASK(cuLaunchKernelEx(&one_thread, NULL, NULL, NULL));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, CU_SYNC_POLICY_SPIN));
    ASK(launch_with(15, 0));
    ASK(launch_with(UNKNOWN, 0));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, UNKNOWN));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, UNKNOWN));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, UNKNOWN));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_PRIORITY, UNKNOWN));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, 2));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, 0));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, 1));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT, 0));
    ASK(launch_with(CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT, 0));
}

static CUresult set_stream(CUstreamAttrID id, int value)
{
    return cuStreamSetAttribute(stream, id, &(CUstreamAttrValue){.priority = value});
}

static void streams(void)
{
    CUstreamCaptureMode mode = UNKNOWN;
    ASK(cuStreamCreate(&out.stream, BAD_FLAG));
    ASK(cuStreamDestroy(NULL));
    ASK(cuStreamDestroy(CU_STREAM_PER_THREAD));
    ASK(cuStreamWaitEvent(stream, NULL, 0));
    ASK(cuStreamWaitEvent(stream, event, BAD_FLAG));
    ASK(cuStreamGetAttribute(stream, UNKNOWN, &out.value));
    ASK(cuStreamGetAttribute(stream, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &out.value));
    ASK(cuStreamGetAttribute(stream, CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, &out.value));
    ASK(set_stream(CU_LAUNCH_ATTRIBUTE_IGNORE, 0));
    ASK(set_stream(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 0));
    ASK(set_stream(CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, 0));
    ASK(set_stream(CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, 0));
    ASK(set_stream(CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, UNKNOWN));
    ASK(cuStreamBeginCapture(stream, UNKNOWN));
    ASK(cuStreamEndCapture(stream, &out.graph));
    ASK(cuStreamUpdateCaptureDependencies(stream, NULL, NULL, 0, 0));
    ASK(cuStreamBeginCaptureToGraph(stream, NULL, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_RELAXED));
    ASK(cuThreadExchangeStreamCaptureMode(&mode));
    ASK(cuEventCreate(&out.event, BAD_FLAG));
    ASK(cuEventCreate(&out.event, CU_EVENT_INTERPROCESS));
    ASK(cuEventRecord(NULL, stream));
    ASK(cuEventRecordWithFlags(event, stream, BAD_FLAG));
    ASK(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
    ASK(cuEventQuery(NULL));
    ASK(cuEventSynchronize(NULL));
    ASK(cuEventDestroy(NULL));
    ASK(cuEventElapsedTime(&out.time, NULL, event));
    ASK(set_stream(CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN, UNKNOWN));
    ASK(set_stream(CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, UNKNOWN));
}

static CUresult set_node(CUkernelNodeAttrID id, int value)
{
    return cuGraphKernelNodeSetAttribute(node, id, &(CUkernelNodeAttrValue){.priority = value});
}

static void graphs(void)
{
    CUgraphNode plain, foreign;
    CUgraph other;
    CUgraphNodeType type;
    CUDA_MEMCPY3D copy;
    CUDA_KERNEL_NODE_PARAMS parameters;
    CUgraphExecUpdateResultInfo update;
    CUDA_MEMSET_NODE_PARAMS odd_fill = {memory, 0, 0, 3, 1, 1}, empty_fill = {memory, 0, 0, 4, 0, 1};
    NEED(cuGraphAddEmptyNode(&plain, graph, &node, 1));
    NEED(cuGraphCreate(&other, 0));
    NEED(cuGraphAddEmptyNode(&foreign, other, NULL, 0));
    ASK(cuGraphCreate(&out.graph, BAD_FLAG));
    ASK(cuGraphDestroy(NULL));
    ASK(cuGraphClone(&out.graph, NULL));
    ASK(cuGraphGetNodes(graph, &out.node, &(size_t){0}));
    ASK(cuGraphGetRootNodes(graph, &out.node, &(size_t){0}));
    ASK(cuGraphGetEdges(graph, &out.node, &out.other_node, NULL, &(size_t){0}));
    ASK(cuGraphGetEdges(graph, &out.node, NULL, NULL, &(size_t){1}));
    ASK(cuGraphNodeGetDependencies(plain, &out.node, NULL, &(size_t){0}));
    ASK(cuGraphNodeGetDependentNodes(node, &out.node, NULL, &(size_t){0}));
    ASK(cuGraphNodeGetType(NULL, &type));
    ASK(cuGraphAddEmptyNode(&out.node, graph, NULL, 1));
    ASK(cuGraphAddEmptyNode(&out.node, graph, &foreign, 1));
    ASK(cuGraphAddEmptyNode(&out.node, graph, (CUgraphNode[]){node, node}, 2));
    ASK(cuGraphAddDependencies(graph, &node, &node, NULL, 1));
    ASK(cuGraphAddDependencies(graph, &node, &plain, NULL, 1));
    ASK(cuGraphAddDependencies(graph, NULL, NULL, NULL, 0));
    ASK(cuGraphRemoveDependencies(graph, &plain, &node, NULL, 1));
    ASK(cuGraphAddMemsetNode(&out.node, other, NULL, 0, &odd_fill, context));
    ASK(cuGraphAddMemsetNode(&out.node, other, NULL, 0, &empty_fill, context));
    ASK(cuGraphAddHostNode(&out.node, other, NULL, 0, &(CUDA_HOST_NODE_PARAMS){0}));
    ASK(cuGraphAddKernelNode(&out.node, other, NULL, 0, &(CUDA_KERNEL_NODE_PARAMS){0}));
    ASK(cuGraphAddEventRecordNode(&out.node, other, NULL, 0, NULL));
    ASK(cuGraphAddChildGraphNode(&out.node, other, NULL, 0, NULL));
    ASK(cuGraphAddMemFreeNode(&out.node, other, NULL, 0, memory));
    ASK(cuGraphAddNode(&out.node, other, NULL, NULL, 0, &(CUgraphNodeParams){UNKNOWN}));
    ASK(cuGraphAddNode(&out.node, other, NULL, NULL, 0, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_EMPTY, {1}}));
    ASK(cuGraphNodeSetParams(node, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_EMPTY}));
    ASK(cuGraphNodeSetParams(plain, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_EMPTY}));
    ASK(cuGraphMemcpyNodeGetParams(node, &copy));
    ASK(cuGraphKernelNodeGetParams(plain, &parameters));
    ASK(cuGraphKernelNodeGetAttribute(node, UNKNOWN, &out.value));
    ASK(cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, &out.value));
    ASK(cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, &out.value));
    ASK(set_node(CU_LAUNCH_ATTRIBUTE_IGNORE, 0));
    ASK(set_node(CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, CU_SYNC_POLICY_SPIN));
    ASK(set_node(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 0));
    ASK(set_node(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, UNKNOWN));
    ASK(cuGraphNodeFindInClone(&out.node, node, other));
    ASK(cuGraphConditionalHandleCreate(&out.wide, other, context, 0, BAD_FLAG));
    ASK(cuGraphConditionalHandleCreate(&out.wide, other, NULL, 0, 0));
    ASK(cuGraphDebugDotPrint(graph, "absent/graph.dot", 0));
    ASK(cuGraphInstantiate(&out.executable, NULL, 0));
    ASK(cuGraphInstantiate(&out.executable, graph, BAD_FLAG));
    ASK(cuGraphInstantiate(&out.executable, graph, CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
    ASK(cuGraphLaunch(NULL, stream));
    ASK(cuGraphUpload(NULL, stream));
    ASK(cuGraphExecDestroy(NULL));
    ASK(cuGraphExecUpdate(executable, NULL, &update));
    ASK(cuGraphExecKernelNodeSetParams(executable, foreign, &kernel_node));
    ASK(cuGraphNodeSetEnabled(executable, plain, 0));
    ASK(cuGraphNodeSetEnabled(executable, node, 2));
    ASK(cuUserObjectCreate(&out.object, NULL, do_nothing, 0, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    ASK(cuUserObjectCreate(&out.object, NULL, do_nothing, 1, 0));
    ASK(cuUserObjectRetain(NULL, 1));
}

static void null_device_answers(void)
{
    ASK(cuDriverGetVersion(NULL));
    ASK(cuDeviceGetCount(NULL));
    ASK(cuDeviceGet(NULL, NO_DEVICE));
    ASK(cuDeviceGetName(NULL, BYTES, 0));
    ASK(cuDeviceGetUuid(NULL, 0));
    ASK(cuDeviceTotalMem(NULL, 0));
    ASK(cuDeviceGetAttribute(NULL, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
    ASK(cuDeviceGetDevResource(0, NULL, CU_DEV_RESOURCE_TYPE_SM));
    ASK(cuCtxGetCurrent(NULL));
    ASK(cuCtxGetDevice(NULL));
    ASK(cuCtxGetFlags(NULL));
    ASK(cuCtxGetLimit(NULL, CU_LIMIT_STACK_SIZE));
    ASK(cuCtxGetStreamPriorityRange(NULL, NULL));
    ASK(cuDevicePrimaryCtxRetain(NULL, 0));
    ASK(cuDevicePrimaryCtxGetState(0, NULL, NULL));
    ASK(cuMemGetInfo(NULL, NULL));
    ASK(cuMemAlloc(NULL, BYTES));
    ASK(cuMemAllocHost(NULL, BYTES));
    ASK(cuMemAllocAsync(NULL, BYTES, stream));
    ASK(cuMemHostGetFlags(NULL, pinned));
    ASK(cuPointerGetAttribute(NULL, CU_POINTER_ATTRIBUTE_CONTEXT, memory));
    ASK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, NULL));
    ASK(cuMemcpy2D(NULL));
    ASK(cuMemcpy3D(NULL));
    ASK(cuArrayCreate(&out.array, NULL));
}

static void null_object_answers(void)
{
    ASK(cuModuleLoadData(NULL, idle_ptx));
    ASK(cuModuleLoadData(&out.module, NULL));
    ASK(cuModuleGetFunction(NULL, module, "empty"));
    ASK(cuModuleGetFunction(&out.function, module, NULL));
    ASK(cuModuleGetGlobal(NULL, NULL, module, "counter"));
    ASK(cuLibraryGetGlobal(NULL, NULL, library, "counter"));
    ASK(cuFuncGetAttribute(NULL, CU_FUNC_ATTRIBUTE_NUM_REGS, empty));
    ASK(cuStreamCreate(NULL, 0));
    ASK(cuStreamGetFlags(stream, NULL));
    ASK(cuStreamGetCtx(stream, NULL));
    ASK(cuStreamGetCtx_v2(stream, NULL, NULL));
    ASK(cuStreamGetCtx_v2(stream, NULL, &out.green));
    ASK(cuStreamGetGreenCtx(stream, NULL));
    ASK(cuStreamIsCapturing(stream, NULL));
    ASK(cuEventCreate(NULL, 0));
    ASK(cuEventElapsedTime(NULL, event, event));
    ASK(cuGraphCreate(NULL, 0));
    ASK(cuGraphGetNodes(graph, NULL, NULL));
    ASK(cuGraphAddEmptyNode(NULL, graph, NULL, 0));
    ASK(cuGraphInstantiate(NULL, graph, 0));
    ASK(cuLaunchKernelEx(NULL, empty, NULL, NULL));
}

int main(void)
{
#define PART(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*ask)(void);
    } parts[] = {PART(devices),
                 PART(contexts),
                 PART(allocations),
                 PART(pools),
                 PART(copies),
                 PART(modules),
                 PART(functions),
                 PART(streams),
                 PART(graphs),
                 PART(null_device_answers),
                 PART(null_object_answers)};
    make_objects();
    for (size_t i = 0; i < COUNT(parts); i++)
        if (!strcmp(parts[i].name, getenv("PART") ?: ""))
            parts[i].ask();
    NEED(cuCtxSynchronize());
    return 0;
}
