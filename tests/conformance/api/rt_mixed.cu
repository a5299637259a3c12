/* The runtime's own conversions: boxes, graph nodes, per-thread streams, look-ups, both APIs at once, and exit. */
#include "conform.h"

extern "C" cudaError_t cudaMemcpy_ptds(void *, const void *, size_t, cudaMemcpyKind);
extern "C" cudaError_t cudaStreamGetId_ptsz(cudaStream_t, unsigned long long *);

__device__ unsigned total;

__global__ void add(unsigned amount)
{
    total += amount;
}

static unsigned read_total()
{
    unsigned value;
    NEED(cudaMemcpyFromSymbol(&value, total, sizeof value));
    return value;
}

static unsigned checksum(const unsigned char *bytes, size_t count)
{
    unsigned sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = sum * 31 + bytes[i];
    return sum;
}

static void boxes()
{
    static unsigned char in[8 * 4 * 3], out[sizeof in];
    const cudaExtent whole = make_cudaExtent(8, 4, 3);
    cudaPitchedPtr device;
    void *pointer = in;
    size_t pitch = 1;

    for (size_t i = 0; i < sizeof in; i++)
        in[i] = i;
    SHOW_INT("cudaMalloc3D, rows", cudaMalloc3D(&device, whole), device.ysize);
    NEED(cudaMemset3D(device, 1, whole));
    SHOW("fill a corner", cudaMemset3D(device, 2, make_cudaExtent(2, 2, 2)));
    cudaMemcpy3DParms up = {nullptr,   {1, 1, 0}, {in, 8, 8, 4}, nullptr,
                            {3, 2, 1}, device,    {4, 2, 2},     cudaMemcpyHostToDevice};
    cudaMemcpy3DParms down = {nullptr, {}, device, nullptr, {}, {out, 8, 8, 4}, whole, cudaMemcpyDefault};
    SHOW("copy a box in", cudaMemcpy3DAsync(&up));
    SHOW_INT("copy all out", cudaMemcpy3D(&down), checksum(out, sizeof out));
    SHOW("copy a rectangle in", cudaMemcpy2D(device.ptr, device.pitch, in, 16, 5, 3, cudaMemcpyHostToDevice));
    SHOW("peer copy on one device", cudaMemcpyPeer((char *)device.ptr + device.pitch, 0, device.ptr, 0, 8));
    SHOW_INT("copy all out again", cudaMemcpy3D(&down), checksum(out, sizeof out));
    SHOW_INT("rectangle on the host", cudaMemcpy2D(out, 8, in, 4, 3, 5, cudaMemcpyHostToHost),
             checksum(out, sizeof out));
    SHOW("one row wider than its pitch", cudaMemcpy2D(device.ptr, 4, in, 4, 8, 1, cudaMemcpyHostToDevice));
    SHOW("one row with no pitch", cudaMemcpy2D(device.ptr, 0, in, 0, 8, 1, cudaMemcpyHostToDevice));
    SHOW("empty rectangle", cudaMemcpy2D(nullptr, 0, nullptr, 0, 0, 0, cudaMemcpyHostToDevice));
    SHOW("fill wider than its pitch", cudaMemset2D(device.ptr, 4, 0, 8, 2));
    down.dstPtr.ysize = 2;
    SHOW("box higher than its layers", cudaMemcpy3D(&down));
    down.dstPtr = {};
    SHOW("box with no target", cudaMemcpy3D(&down));
    SHOW("copy to null", cudaMemcpy(nullptr, in, 4, cudaMemcpyHostToDevice));
    SHOW("copy from null", cudaMemcpy(device.ptr, nullptr, 4, cudaMemcpyHostToDevice));
    SHOW("device memory called host memory", cudaMemcpy((char *)device.ptr + 4, device.ptr, 4, cudaMemcpyHostToDevice));
    SHOW("peer copy from device 99", cudaMemcpyPeer(device.ptr, 0, device.ptr, 99, 4));
    SHOW_BOOL("no rows give null", cudaMallocPitch(&pointer, &pitch, 16, 0), !pointer);
    SHOW_BOOL("no pinned bytes give null", cudaMallocHost(&pointer, 0), !pointer);
    SHOW_BOOL("no stream-ordered bytes give null", cudaMallocAsync(&pointer, 0, nullptr), !pointer);
    SHOW("free null in a stream", cudaFreeAsync(nullptr, nullptr));
}

static void graphs()
{
    static unsigned start = 100, amount = 5, *result;
    void *params[] = {&amount};
    cudaKernelNodeParams launch = {(void *)add, 1, 1, 0, params, nullptr}, found;
    cudaMemcpy3DParms copy;
    cudaGraphNodeParams general = {cudaGraphNodeTypeKernel, {}, {}, 0};
    cudaGraphNode_t nodes[4];
    cudaGraphExec_t exec;
    cudaGraph_t graph;
    size_t count = 1;

    NEED(cudaMallocHost(&result, sizeof *result));
    NEED(cudaGraphCreate(&graph, 0));
    NEED(cudaGraphAddMemcpyNodeToSymbol(&nodes[0], graph, nullptr, 0, total, &start, 4, 0, cudaMemcpyHostToDevice));
    NEED(cudaGraphAddKernelNode(&nodes[1], graph, &nodes[0], 1, &launch));
    general.kernel.func = (void *)add;
    general.kernel.gridDim = general.kernel.blockDim = dim3(1);
    general.kernel.kernelParams = params;
    NEED(cudaGraphAddNode(&nodes[2], graph, &nodes[1], nullptr, 1, &general));
    NEED(cudaGraphAddMemcpyNodeFromSymbol(&nodes[3], graph, &nodes[2], 1, result, total, 4, 0, cudaMemcpyDeviceToHost));
    SHOW_BOOL("a node gives its stub back", cudaGraphKernelNodeGetParams(nodes[2], &found), found.func == (void *)add);
    SHOW_BOOL("a copy comes back", cudaGraphMemcpyNodeGetParams(nodes[3], &copy),
              copy.dstPtr.ptr == result && copy.extent.width == 4);
    show_int("its kind", copy.kind);
    NEED(cudaGraphInstantiate(&exec, graph));
    NEED(cudaGraphLaunch(exec, nullptr));
    SHOW_INT("graph", cudaDeviceSynchronize(), *result);
    amount = 7;
    NEED(cudaGraphExecKernelNodeSetParams(exec, nodes[1], &launch));
    NEED(cudaGraphLaunch(exec, nullptr));
    SHOW_INT("graph with a new argument", cudaDeviceSynchronize(), *result);

    NEED(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, cudaStreamPerThread>>>(1);
    NEED(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    NEED(cudaGraphGetNodes(graph, nodes, &count));
    SHOW_BOOL("a captured node gives its stub", cudaGraphKernelNodeGetParams(nodes[0], &found),
              found.func == (void *)add);
}

static void per_thread_variants()
{
    unsigned long long plain, variant, own;
    unsigned value, *address;
    cudaStream_t blocking;
    gate held = {0, 0};

    NEED(cudaStreamGetId(nullptr, &plain));
    NEED(cudaStreamGetId(cudaStreamPerThread, &own));
    SHOW_BOOL("the variant's null stream is the thread's", cudaStreamGetId_ptsz(nullptr, &variant),
              variant == own && own != plain);
    NEED(cudaGetSymbolAddress((void **)&address, total));
    NEED(cudaStreamCreate(&blocking));
    NEED(cudaLaunchHostFunc(blocking, gate_wait, &held));
    SHOW_BOOL("the variant's copy passes other streams", cudaMemcpy_ptds(&value, address, 4, cudaMemcpyDeviceToHost),
              gate_holds(&held));
    gate_open(&held);
    NEED(cudaDeviceSynchronize());
}

static unsigned nested_launch()
{
    add<<<1, 1>>>(1000);
    return 1;
}

static void kernels()
{
    cudaDriverEntryPointQueryResult status;
    unsigned amount = 10;
    void *params[] = {&amount}, *entry;
    cudaKernel_t kernel;
    cudaFunction_t function;
    const char *name;
    size_t offset, size;

    add<<<2, 1>>>(0 * nested_launch());
    show_int("launch inside an argument", read_total() >= 1000);
    NEED(cudaMemcpyToSymbol(total, &amount, sizeof amount));
    NEED(cudaGetKernel(&kernel, add));
    SHOW_INT("launch a kernel handle", cudaLaunchKernel((void *)kernel, 1, 1, params), read_total());
    NEED(cudaGetFuncBySymbol(&function, (void *)add));
    SHOW_INT("launch through the driver", cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, params, nullptr),
             read_total());
    SHOW_TEXT("name", cudaFuncGetName(&name, add), name);
    SHOW_INT("parameter size", cudaFuncGetParamInfo((void *)add, 0, &offset, &size), size);
    SHOW("launch null", cudaLaunchKernel((void *)nullptr, 1, 1, params));
    SHOW("launch with 4 GiB of shared memory", cudaLaunchKernel(add, 1, 1, params, (size_t)1 << 32 | 1 << 20));
    SHOW_BOOL("look up cuInit", cudaGetDriverEntryPointByVersion("cuInit", &entry, 12000, 0, &status),
              entry != nullptr);
    SHOW_INT("look up nothing", cudaGetDriverEntryPointByVersion("cuNothing", &entry, 12000, 0, &status), status);
}

static void contexts()
{
    CUcontext own, current;
    void *pointer;
    int device;

    NEED(cuCtxCreate(&own, nullptr, 0, 0));
    add<<<1, 1>>>(3);
    show_int("a created context has its own variable", read_total());
    SHOW_BOOL("and stays current", cuCtxGetCurrent(&current), current == own);
    NEED(cuCtxDestroy(own));
    show_int("the primary context has kept its value", read_total());
    NEED(cuDevicePrimaryCtxReset(0));
    SHOW_INT("device after the driver's reset", cudaGetDevice(&device), device);
    SHOW("allocate after it", cudaMalloc(&pointer, 256));
    show_int("variable after it", read_total());
    SHOW("unknown device flags", cudaSetDeviceFlags(0x100));
    SHOW("a list with device 99", cudaSetValidDevices(&(device = 99), 1));
    SHOW("peer access to itself", cudaDeviceEnablePeerAccess(0, 0));
}

static void at_exit()
{
    add<<<1, 1>>>(4);
    show_int("launch in an exit handler", read_total());
}

int main()
{
    begin();
    NEED(cudaFree(nullptr));
    boxes();
    graphs();
    per_thread_variants();
    kernels();
    contexts();
    atexit(at_exit);
    return 0;
}
