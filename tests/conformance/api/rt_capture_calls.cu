/* Which calls a thread may make while it captures in the global or the relaxed mode, and which of them spoil the
 * capture. */
#include "conform.h"

#include <initializer_list>

__device__ int symbol;

template <int number> __global__ void kernel()
{
    symbol = number;
}

static cudaStream_t stream;
static cudaStreamCaptureMode mode;

template <typename Call> static void try_call(const char *what, Call call)
{
    cudaGraph_t graph;
    NEED(cudaStreamBeginCapture(stream, mode));
    cudaError_t error = call();
    printf("%s: %s, %s\n", what, status_name(error), cudaStreamEndCapture(stream, &graph) ? "spoils" : "goes on");
}

#define TRY_CALL(what, ...) try_call(what, [&] { return __VA_ARGS__; })

static void memory()
{
    static char plain[4096];
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    void *device, *pinned, *pooled, *pointer;
    size_t bytes;
    cudaMemPool_t pool;
    cudaArray_t array;
    cudaPointerAttributes attributes;
    cudaIpcMemHandle_t handle;
    cudaTextureObject_t texture;
    cudaTextureDesc description = {};
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    cudaStream_t other;
    NEED(cudaMalloc(&device, 256));
    NEED(cudaMallocHost(&pinned, 256));
    NEED(cudaDeviceGetDefaultMemPool(&pool, 0));
    NEED(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    NEED(cudaMallocAsync(&pooled, 256, other));
    resource.res.linear = {device, format, 256};
    TRY_CALL("free null", cudaFree(nullptr));
    TRY_CALL("free null as pinned", cudaFreeHost(nullptr));
    TRY_CALL("allocate no bytes", cudaMalloc(&pointer, 0));
    TRY_CALL("allocate pinned", cudaMallocHost(&pointer, 256));
    TRY_CALL("register", cudaHostRegister(plain, sizeof plain, 0));
    TRY_CALL("make an array", cudaMallocArray(&array, &format, 16));
    TRY_CALL("memory left", cudaMemGetInfo(&bytes, &bytes));
    TRY_CALL("ask about a pointer", cudaPointerGetAttributes(&attributes, device));
    TRY_CALL("map pinned memory", cudaHostGetDevicePointer(&pointer, pinned, 0));
    TRY_CALL("share memory", cudaIpcGetMemHandle(&handle, device));
    TRY_CALL("find a symbol", cudaGetSymbolAddress(&pointer, symbol));
    TRY_CALL("blocking fill", cudaMemset(device, 0, 256));
    TRY_CALL("blocking copy to a symbol", cudaMemcpyToSymbol(symbol, plain, sizeof(int)));
    TRY_CALL("pageable copy elsewhere", cudaMemcpyAsync(plain, device, 256, cudaMemcpyDefault, other));
    TRY_CALL("allocate in another stream", cudaMallocAsync(&pointer, 256, other));
    TRY_CALL("free outside memory in the capture", cudaFreeAsync(pooled, stream));
    TRY_CALL("free in another stream", cudaFreeAsync(pooled, other));
    TRY_CALL("trim a pool", cudaMemPoolTrimTo(pool, 0));
    TRY_CALL("ask a pool", cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    TRY_CALL("make a texture", cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    NEED(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    TRY_CALL("destroy a texture", cudaDestroyTextureObject(texture));
    NEED(cudaMallocArray(&resource.res.array.array, &format, 16, 0, cudaArraySurfaceLoadStore));
    resource.resType = cudaResourceTypeArray;
    TRY_CALL("make a surface", cudaCreateSurfaceObject(&texture, &resource));
    NEED(cudaCreateSurfaceObject(&texture, &resource));
    TRY_CALL("destroy a surface", cudaDestroySurfaceObject(texture));
    TRY_CALL("set a pool", cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
    TRY_CALL("find the pool", cudaDeviceGetMemPool(&pool, 0));
    TRY_CALL("free pinned", cudaFreeHost(pinned));
}

static void others()
{
    cudaStream_t other;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo info;
    cudaFuncAttributes attributes;
    cudaDeviceProp properties;
    unsigned long long id;
    size_t bytes;
    float ms;
    int value;
    TRY_CALL("set the device", cudaSetDevice(0));
    TRY_CALL("properties", cudaGetDeviceProperties(&properties, 0));
    TRY_CALL("get a limit", cudaDeviceGetLimit(&bytes, cudaLimitStackSize));
    TRY_CALL("set a limit", cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    TRY_CALL("first launch of a kernel", (kernel<1><<<1, 1, 0, stream>>>(), cudaStreamGetPriority(stream, &value)));
    TRY_CALL("attributes of a new kernel", cudaFuncGetAttributes(&attributes, kernel<2>));
    TRY_CALL("set an attribute", cudaFuncSetAttribute(kernel<3>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
    TRY_CALL("occupancy", cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, kernel<4>, 64, 0));
    TRY_CALL("the stream's number", cudaStreamGetId(stream, &id));
    TRY_CALL("the stream's device", cudaStreamGetDevice(stream, &value));
    TRY_CALL("make a stream", cudaStreamCreate(&other));
    TRY_CALL("another stream's number", cudaStreamGetId(other, &id));
    TRY_CALL("another stream's device", cudaStreamGetDevice(other, &value));
    TRY_CALL("destroy a stream", cudaStreamDestroy(other));
    TRY_CALL("make an event", cudaEventCreate(&event));
    NEED(cudaEventRecord(event));
    NEED(cudaEventSynchronize(event));
    TRY_CALL("time an outside event", cudaEventElapsedTime(&ms, event, event));
    TRY_CALL("destroy an event", cudaEventDestroy(event));

    NEED(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    NEED(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
    kernel<1><<<1, 1, 0, other>>>();
    NEED(cudaStreamEndCapture(other, &graph));
    TRY_CALL("instantiate another graph", cudaGraphInstantiate(&executable, graph));
    NEED(cudaGraphInstantiate(&executable, graph));
    TRY_CALL("update it", cudaGraphExecUpdate(executable, graph, &info));
    TRY_CALL("launch it elsewhere", cudaGraphLaunch(executable, other));
    TRY_CALL("destroy it", cudaGraphExecDestroy(executable));
    TRY_CALL("destroy its graph", cudaGraphDestroy(graph));
}

int main()
{
    begin();
    NEED(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (cudaStreamCaptureMode each : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed}) {
        show_int("mode", mode = each);
        memory();
        others();
    }
    SHOW("at the end", cudaDeviceSynchronize());
}
