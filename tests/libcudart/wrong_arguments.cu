// Prints the answers to wrong arguments that a runtime judges itself. same_output.sh compares ours with NVIDIA's.
#include <cstdint>
#include <cstdio>

#define ASK(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))

enum { BYTES = 4096, NO_DEVICE = 99, BAD_FLAG = 1 << 20 };

// Converts to a value that no enumeration has.
static const struct {
    template <typename Enumeration> operator Enumeration() const { return (Enumeration)9999; }
} unknown{};

__global__ void idle()
{
}
__device__ int variable;

static char host[BYTES];
static void *memory, *pointer;
static const void *const kernel = (const void *)idle;
static int number;
static size_t size;
static cudaStream_t stream, new_stream;
static cudaEvent_t event, new_event;

static void devices()
{
    cudaDeviceProp properties;
    cudaExecutionContext_t context;
    cudaDevResource resource;
    ASK(cudaGetDeviceCount(nullptr));
    ASK(cudaGetDevice(nullptr));
    ASK(cudaSetDevice(-1));
    ASK(cudaGetDeviceProperties(nullptr, 0));
    ASK(cudaGetDeviceProperties(&properties, NO_DEVICE));
    ASK(cudaDeviceGetAttribute(&number, unknown, 0));
    ASK(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, NO_DEVICE));
    ASK(cudaChooseDevice(nullptr, &properties));
    ASK(cudaSetDeviceFlags(BAD_FLAG));
    ASK(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield));
    ASK(cudaGetDeviceFlags(nullptr));
    ASK(cudaInitDevice(NO_DEVICE, 0, 0));
    ASK(cudaInitDevice(0, BAD_FLAG, cudaInitDeviceFlagsAreValid));
    ASK(cudaSetValidDevices(&number, -1));
    ASK(cudaDeviceGetLimit(&size, unknown));
    ASK(cudaDeviceSetCacheConfig(unknown));
    ASK(cudaDeviceCanAccessPeer(&number, 0, NO_DEVICE));
    ASK(cudaDeviceEnablePeerAccess(NO_DEVICE, 0));
    ASK(cudaDeviceEnablePeerAccess(0, 0));
    ASK(cudaDeviceDisablePeerAccess(0));
    ASK(cudaDeviceGetPCIBusId(host, BYTES, NO_DEVICE));
    ASK(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, NO_DEVICE));
    ASK(cudaGetDriverEntryPointByVersion("cuInit", &pointer, 99000, 0));
    ASK(cudaGetDriverEntryPointByVersion("cuInit", &pointer, 12000, BAD_FLAG));
    ASK(cudaGetDriverEntryPointByVersion("absent", &pointer, 12000, 0));
    ASK(cudaDeviceGetExecutionCtx(&context, NO_DEVICE));
    ASK(cudaDeviceGetExecutionCtx(nullptr, 0));
    ASK(cudaDeviceGetDevResource(NO_DEVICE, &resource, cudaDevResourceTypeSm));
    ASK(cudaDeviceGetDevResource(0, &resource, unknown));
    ASK(cudaExecutionCtxSynchronize(nullptr));
    ASK(cudaExecutionCtxGetDevice(&number, nullptr));
    ASK(cudaExecutionCtxStreamCreate(&new_stream, nullptr, 0, 0));
    ASK(cudaExecutionCtxRecordEvent(nullptr, event));
}

static void allocations()
{
    cudaPitchedPtr pitched;
    cudaMemPool_t pool;
    unsigned flags;
    ASK(cudaMalloc(nullptr, 0));
    ASK(cudaMalloc(&pointer, SIZE_MAX));
    ASK(cudaMallocPitch(&pointer, nullptr, 16, 16));
    ASK(cudaMallocPitch(&pointer, &size, SIZE_MAX, 2));
    ASK(cudaMalloc3D(nullptr, {1, 1, 1}));
    ASK(cudaMalloc3D(&pitched, {0, 1, 1}));
    ASK(cudaMallocManaged(&pointer, BYTES, BAD_FLAG));
    ASK(cudaMallocManaged(&pointer, 0));
    ASK(cudaHostAlloc(&pointer, BYTES, BAD_FLAG));
    ASK(cudaHostAlloc(&pointer, 0, BAD_FLAG));
    ASK(cudaFree(host));
    ASK(cudaFreeHost(memory));
    ASK(cudaHostRegister(nullptr, 0, 0));
    ASK(cudaHostUnregister(host));
    ASK(cudaHostGetDevicePointer(&pointer, host, 0));
    ASK(cudaHostGetFlags(&flags, host));
    ASK(cudaPointerGetAttributes(nullptr, memory));
    ASK(cudaMemGetInfo(nullptr, nullptr));
    ASK(cudaMallocAsync(&pointer, 0, stream));
    ASK(cudaFreeAsync(nullptr, stream));
    ASK(cudaDeviceGetDefaultMemPool(&pool, NO_DEVICE));
    ASK(cudaDeviceGetMemPool(&pool, NO_DEVICE));
    ASK(cudaMemPoolCreate(&pool, nullptr));
    ASK(cudaGetSymbolAddress(&pointer, (const void *)host));
    ASK(cudaGetSymbolAddress(&pointer, (const void *)nullptr));
    ASK(cudaGetSymbolAddress(&pointer, kernel));
    ASK(cudaGetSymbolSize(&size, (const void *)host));
}

static void copies()
{
    cudaMemcpy3DParms box = {};
    ASK(cudaMemcpy(memory, host, 4, unknown));
    ASK(cudaMemcpy(memory, host, 0, unknown));
    ASK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault));
    ASK(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
    ASK(cudaMemcpy(host, host + 4, 4, cudaMemcpyDeviceToDevice));
    ASK(cudaMemcpyAsync(memory, host, 4, (cudaMemcpyKind)unknown, stream));
    ASK(cudaMemcpy2D(memory, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
    ASK(cudaMemcpy2D(memory, 8, host, 16, 16, 1, cudaMemcpyHostToDevice));
    ASK(cudaMemcpy2D(memory, 16, host, 16, 0, 2, unknown));
    ASK(cudaMemcpy2D(memory, 16, host, 16, 16, 2, unknown));
    ASK(cudaMemcpy3D(nullptr));
    ASK(cudaMemcpy3D(&box));
    ASK(cudaMemcpy3DPeer(nullptr));
    ASK(cudaMemcpyPeer(memory, NO_DEVICE, memory, 0, 4));
    ASK(cudaMemcpyPeer(memory, NO_DEVICE, memory, 0, 0));
    ASK(cudaMemcpyToSymbol(variable, host, 8));
    ASK(cudaMemcpyToSymbol(variable, host, 4, SIZE_MAX));
    ASK(cudaMemcpyToSymbol(variable, host, 0, 8));
    ASK(cudaMemcpyToSymbol(variable, host, 4, 0, cudaMemcpyDeviceToHost));
    ASK(cudaMemcpyFromSymbol(host, variable, 4, 0, cudaMemcpyHostToDevice));
    ASK(cudaMemcpyToSymbol((const void *)host, host, 0));
    ASK(cudaMemcpyFromSymbol(host, (const void *)host, 0));
    ASK(cudaMemcpyToSymbolAsync((const void *)host, host, 0, 0, cudaMemcpyDefault, stream));
    ASK(cudaMemcpyFromSymbolAsync(host, (const void *)host, 0, 0, cudaMemcpyDefault, stream));
    ASK(cudaMemcpyPeerAsync(memory, NO_DEVICE, memory, 0, 0, stream));
    ASK(cudaMemcpyAsync(memory, host, 0, (cudaMemcpyKind)unknown, stream));
    ASK(cudaMemcpy2DAsync(memory, 16, host, 16, 16, 0, unknown, stream));
    ASK(cudaMemcpy2D(memory, 8, host, 16, 16, 0, cudaMemcpyDefault));
    ASK(cudaMemcpy2DToArray(nullptr, 0, 0, host, 4, 0, 1, cudaMemcpyHostToDevice));
    ASK(cudaMemcpy2DFromArray(host, 4, nullptr, 0, 0, 4, 1, cudaMemcpyDeviceToHost));
    ASK(cudaMemcpy2DFromArray(host, 4, nullptr, 0, 0, 4, 0, cudaMemcpyDeviceToHost));
    ASK(cudaMemset2D(nullptr, 0, 0, 0, 2));
    ASK(cudaMemset3D({}, 0, {0, 2, 2}));
    ASK(cudaMemcpyWithAttributesAsync(memory, host, 4, nullptr, stream));
    ASK(cudaMemset(nullptr, 0, 0));
    ASK(cudaMemset(host, 0, 4));
    ASK(cudaMemset2D(memory, 8, 0, 16, 2));
    ASK(cudaMemset3D({memory, 8, 8, 8}, 0, {16, 2, 2}));
    ASK(cudaMemset3D({memory, 16, 16, 1}, 0, {16, 2, 2}));
}

static cudaError_t make_array(cudaChannelFormatDesc format, size_t width, unsigned flags)
{
    cudaArray_t array;
    return cudaMallocArray(&array, &format, width, 4, flags);
}

static void arrays()
{
    cudaArray_t array;
    cudaChannelFormatDesc format;
    cudaTextureObject_t texture;
    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    ASK(make_array({7, 0, 0, 0, cudaChannelFormatKindSigned}, 4, 0));
    ASK(make_array({8, 8, 8, 0, cudaChannelFormatKindSigned}, 4, 0));
    ASK(make_array({8, 16, 0, 0, cudaChannelFormatKindSigned}, 4, 0));
    ASK(make_array({8, 0, 0, 0, cudaChannelFormatKindFloat}, 4, 0));
    ASK(make_array({8, 0, 0, 0, unknown}, 4, 0));
    ASK(make_array({8, 0, 0, 0, cudaChannelFormatKindSigned}, 0, 0));
    ASK(make_array({8, 0, 0, 0, cudaChannelFormatKindSigned}, 4, BAD_FLAG));
    ASK(make_array({8, 0, 0, 0, cudaChannelFormatKindSigned}, 4, cudaArrayLayered));
    ASK(cudaMallocArray(&array, nullptr, 4));
    ASK(cudaFreeArray(nullptr));
    ASK(cudaFreeMipmappedArray(nullptr));
    ASK(cudaGetChannelDesc(&format, nullptr));
    ASK(cudaMemcpy2DToArray(nullptr, 0, 0, host, 4, 4, 1, cudaMemcpyHostToDevice));
    ASK(cudaCreateTextureObject(&texture, nullptr, &sampling, nullptr));
    ASK(cudaCreateTextureObject(&texture, &resource, nullptr, nullptr));
    ASK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    ASK(cudaCreateSurfaceObject(&texture, nullptr));
    ASK(cudaDestroyTextureObject(0));
}

static void kernels()
{
    cudaFuncAttributes attributes;
    cudaKernel_t handle;
    cudaFunction_t function;
    const char *name;
    ASK(cudaLaunchKernel(nullptr, 1, 1, nullptr, 0, stream));
    ASK(cudaLaunchKernel(kernel, 0, 1, nullptr, 0, stream));
    ASK(cudaLaunchKernel(kernel, 1, 2048, nullptr, 0, stream));
    ASK(cudaLaunchKernel(kernel, 1, 1, nullptr, SIZE_MAX, stream));
    ASK(cudaLaunchKernelExC(nullptr, kernel, nullptr));
    ASK(cudaFuncGetAttributes(nullptr, kernel));
    ASK(cudaFuncGetAttributes(&attributes, (const void *)nullptr));
    ASK(cudaFuncSetAttribute(kernel, unknown, 0));
    ASK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMax, 0));
    ASK(cudaFuncSetAttribute(kernel, cudaFuncAttributeSharedMemoryMode, -1));
    ASK(cudaFuncSetCacheConfig(kernel, unknown));
    ASK(cudaFuncGetName(&name, (const void *)nullptr));
    ASK(cudaFuncGetParamInfo(kernel, 0, &size, &size));
    ASK(cudaFuncGetParamCount(kernel, nullptr));
    ASK(cudaGetKernel(&handle, (const void *)host));
    ASK(cudaGetKernel(nullptr, kernel));
    ASK(cudaGetFuncBySymbol(&function, host));
    ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel, 0, 0));
    ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, (const void *)nullptr, 32, 0));
}

static void streams()
{
    cudaStreamAttrValue value = {};
    ASK(cudaStreamCreateWithFlags(&new_stream, BAD_FLAG));
    ASK(cudaStreamDestroy(nullptr));
    ASK(cudaStreamWaitEvent(stream, nullptr));
    ASK(cudaStreamAddCallback(stream, nullptr, nullptr, 0));
    ASK(cudaLaunchHostFunc(stream, nullptr, nullptr));
    ASK(cudaStreamGetAttribute(stream, unknown, &value));
    ASK(cudaStreamIsCapturing(stream, nullptr));
    ASK(cudaStreamGetCaptureInfo(stream, nullptr));
    ASK(cudaStreamBeginCapture(stream, unknown));
    ASK(cudaThreadExchangeStreamCaptureMode(nullptr));
    ASK(cudaEventCreateWithFlags(&new_event, BAD_FLAG));
    ASK(cudaEventRecord(nullptr));
    ASK(cudaEventElapsedTime(nullptr, event, event));
    ASK(cudaEventDestroy(nullptr));
}

static void graphs()
{
    cudaGraph_t graph;
    cudaGraphNode_t node, empty;
    cudaGraphExec_t executable;
    cudaGraphNodeType type;
    cudaKernelNodeParams launch = {};
    cudaGraphNodeParams any = {unknown};
    cudaMemcpy3DParms box = {};
    ASK(cudaGraphCreate(&graph, 0));
    ASK(cudaGraphAddEmptyNode(&empty, graph, nullptr, 0));
    ASK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, nullptr));
    ASK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
    ASK(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, nullptr));
    ASK(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, &box));
    ASK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, memory, host, 4, unknown));
    ASK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, memory, host, 0, cudaMemcpyDefault));
    ASK(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, nullptr));
    ASK(cudaGraphAddHostNode(&node, graph, nullptr, 0, nullptr));
    ASK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, nullptr));
    ASK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &any));
    ASK(cudaGraphNodeGetParams(empty, nullptr));
    ASK(cudaGraphKernelNodeGetParams(empty, &launch));
    ASK(cudaGraphMemcpyNodeGetParams(empty, nullptr));
    ASK(cudaGraphNodeGetType(nullptr, &type));
    ASK(cudaGraphNodeGetType(empty, nullptr));
    ASK(cudaGraphInstantiate(&executable, graph, 0));
    ASK(cudaGraphInstantiateWithParams(&executable, graph, nullptr));
    ASK(cudaGraphExecUpdate(executable, graph, nullptr));
    ASK(cudaStreamBeginRecaptureToGraph(stream, cudaStreamCaptureModeGlobal, nullptr, nullptr));
}

int main()
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (cudaMalloc(&memory, BYTES) || cudaStreamCreate(&stream) || cudaEventCreate(&event) || cudaEventRecord(event))
        return 1;
    devices();
    allocations();
    copies();
    arrays();
    kernels();
    streams();
    graphs();
}
