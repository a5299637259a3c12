// One figure for each feature, at a small and a large size. Prints name, value and unit on each line. Arguments name
// the groups to run.
#include "survey.cuh"

#include <cstring>
#include <fcntl.h>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int WARP = 32, BLOCKS = 1024, THREADS = 256;

static cudaStream_t stream, other;
static char *device, *pinned, *pageable;

__constant__ int constants[WARP];

__global__ void add(int *x, int amount)
{
    atomicAdd(x, amount);
}

__global__ void use_stack(int *x, int depth)
{
    volatile int frame[THREADS];
    for (int i = 0; i < depth; i++)
        frame[i] = i;
    x[threadIdx.x] = frame[threadIdx.x % depth];
}

__global__ void greet(int lines)
{
    for (int i = 0; i < lines; i++)
        printf("line %d of thread %d\n", i, threadIdx.x);
}

__global__ void use_heap(int *x)
{
    int *own = new int[WARP];
    *x = own != nullptr;
    delete[] own;
}

__global__ void sample(cudaTextureObject_t texture, float *x)
{
    x[threadIdx.x] = tex2D<float>(texture, threadIdx.x, blockIdx.x);
}

static void launch_add(cudaStream_t where = stream, int amount = 1)
{
    add<<<1, 1, 0, where>>>((int *)device, amount);
}

static void finish()
{
    OK(cudaStreamSynchronize(stream));
}

static cudaGraph_t capture_line(int length, int amount)
{
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < length; i++)
        launch_add(stream, amount);
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void time_graph(int length, int count)
{
    std::string size = "_" + std::to_string(length);
    cudaGraph_t graphs[] = {capture_line(length, 1), capture_line(length, 2)};
    cudaGraphExec_t executable;
    report("graph_capture" + size, count, [&] { OK(cudaGraphDestroy(capture_line(length, 1))); });
    report("graph_instantiate_run" + size, count, [&] {
        OK(cudaGraphInstantiate(&executable, graphs[0]));
        OK(cudaGraphLaunch(executable, stream));
        finish();
        OK(cudaGraphExecDestroy(executable));
    });
    OK(cudaGraphInstantiate(&executable, graphs[0]));
    auto run = [&] {
        OK(cudaGraphLaunch(executable, stream));
        finish();
    };
    report("graph_round_trip" + size, count, run);
    report("graph_back_to_back" + size, count, [&] { OK(cudaGraphLaunch(executable, stream)); });
    int turn = 0;
    report("graph_update_run" + size, count, [&] {
        cudaGraphExecUpdateResultInfo outcome;
        OK(cudaGraphExecUpdate(executable, graphs[++turn % 2], &outcome));
        run();
    });
    cudaGraphNode_t root;
    size_t roots = 1;
    OK(cudaGraphGetRootNodes(graphs[0], &root, &roots));
    void *arguments[] = {&device, &turn};
    const cudaKernelNodeParams changed = {(void *)add, 1, 1, 0, arguments};
    report("graph_set_one_run" + size, count, [&] {
        turn++;
        OK(cudaGraphExecKernelNodeSetParams(executable, root, &changed));
        run();
    });
    OK(cudaGraphExecDestroy(executable));
    for (cudaGraph_t graph : graphs)
        OK(cudaGraphDestroy(graph));
}

static void time_graphs()
{
    constexpr int SHORT = 4, LONG = 1000;
    time_graph(SHORT, MANY);
    time_graph(LONG, FEW);
}

static void time_streams()
{
    cudaEvent_t start, end;
    cudaStream_t fresh;
    float elapsed;
    report("event_create", MANY, [&] {
        OK(cudaEventCreate(&start));
        OK(cudaEventDestroy(start));
    });
    report("stream_create_use", SOME, [&] {
        OK(cudaStreamCreate(&fresh));
        launch_add(fresh);
        OK(cudaStreamSynchronize(fresh));
        OK(cudaStreamDestroy(fresh));
    });
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    report("timed_kernel", MANY, [&] {
        OK(cudaEventRecord(start, stream));
        launch_add();
        OK(cudaEventRecord(end, stream));
        OK(cudaEventSynchronize(end));
        OK(cudaEventElapsedTime(&elapsed, start, end));
    });
    report("stream_ping_pong", MANY, [&] {
        launch_add();
        OK(cudaEventRecord(start, stream));
        OK(cudaStreamWaitEvent(other, start));
        std::swap(stream, other);
    });
    auto kernel_and_host_function = [] {
        launch_add();
        OK(cudaLaunchHostFunc(
            stream, [](void *) {}, nullptr));
    };
    report("host_function_between", MANY, kernel_and_host_function);
    report("host_function_round_trip", SOME, [&] {
        kernel_and_host_function();
        finish();
    });
    report("stream_query", MANY, [] { OK(cudaStreamQuery(stream)); });
}

static void time_threads()
{
    for (int count : {4, 16}) {
        std::vector<cudaStream_t> streams(count);
        for (cudaStream_t &own : streams)
            OK(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
        auto round_trips = [](cudaStream_t own) {
            for (int i = 0; i < MANY; i++) {
                launch_add(own);
                OK(cudaStreamSynchronize(own));
            }
        };
        auto together = [&] {
            std::vector<std::thread> threads;
            for (cudaStream_t own : streams)
                threads.emplace_back(round_trips, own);
            for (std::thread &thread : threads)
                thread.join();
        };
        print_us(("round_trip_threads_" + std::to_string(count)).c_str(), median_of(1, together) / MANY);
    }
}

static void time_virtual_memory(const std::string &size, size_t bytes)
{
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED};
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t granule;
    DRIVER(cuMemGetAllocationGranularity(&granule, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    bytes = std::max(bytes, granule);
    report("virtual_memory" + size, FEW, [&] {
        CUdeviceptr address;
        CUmemGenericAllocationHandle memory;
        DRIVER(cuMemAddressReserve(&address, bytes, 0, 0, 0));
        DRIVER(cuMemCreate(&memory, bytes, &kind, 0));
        DRIVER(cuMemMap(address, bytes, 0, memory, 0));
        DRIVER(cuMemSetAccess(address, bytes, &access, 1));
        DRIVER(cuMemUnmap(address, bytes));
        DRIVER(cuMemRelease(memory));
        DRIVER(cuMemAddressFree(address, bytes));
    });
}

static void time_memory()
{
    for (size_t bytes : {SMALL_BYTES, LARGE_BYTES}) {
        std::string size = bytes == SMALL_BYTES ? "_small" : "_large";
        void *memory;
        auto use_pool = [&] {
            OK(cudaMallocAsync(&memory, bytes, stream));
            add<<<1, 1, 0, stream>>>((int *)memory, 1);
            OK(cudaFreeAsync(memory, stream));
        };
        report("pool_in_stream" + size, MANY, use_pool);
        report("pool_round_trip" + size, FEW, [&] {
            use_pool();
            finish();
        });
        report("pinned_allocate" + size, FEW, [&] {
            OK(cudaMallocHost(&memory, bytes));
            OK(cudaFreeHost(memory));
        });
        report("host_register" + size, FEW, [&] {
            OK(cudaHostRegister(pageable, bytes, 0));
            OK(cudaHostUnregister(pageable));
        });
        report("ipc_export" + size, FEW, [&] {
            cudaIpcMemHandle_t handle;
            OK(cudaMalloc(&memory, bytes));
            OK(cudaIpcGetMemHandle(&handle, memory));
            OK(cudaFree(memory));
        });
        time_virtual_memory(size, bytes);
    }
    size_t free_bytes, total_bytes;
    cudaPointerAttributes attributes;
    cudaDeviceProp properties;
    report("memory_info", SOME, [&] { OK(cudaMemGetInfo(&free_bytes, &total_bytes)); });
    report("pointer_attributes", MANY, [&] { OK(cudaPointerGetAttributes(&attributes, device)); });
    report("device_properties", FEW, [&] { OK(cudaGetDeviceProperties(&properties, 0)); });
}

// Half of each row is copied, so that the rows have gaps.
static void time_rows(const std::string &size, size_t side, int count)
{
    size_t pitch = side * sizeof(float), width = pitch / 2, slices = std::min<size_t>(side, WARP);
    char *target = device + LARGE_BYTES;
    auto rows = [&](const char *name, char *to, char *from) {
        report(name + size, count, [&] {
            OK(cudaMemcpy2DAsync(to, pitch, from, pitch, width, side, cudaMemcpyDefault, stream));
            finish();
        });
    };
    rows("copy_2d_device", target, device);
    rows("copy_2d_in_pinned", device, pinned);
    rows("copy_2d_out_pinned", pinned, device);
    rows("copy_2d_in_pageable", device, pageable);
    rows("copy_2d_out_pageable", pageable, device);
    cudaMemcpy3DParms box = {};
    box.srcPtr = make_cudaPitchedPtr(device, pitch, pitch, side / slices * 2);
    box.dstPtr = make_cudaPitchedPtr(target, pitch, pitch, side / slices * 2);
    box.extent = make_cudaExtent(width, side / slices, slices / 2);
    box.kind = cudaMemcpyDefault;
    report("copy_3d_device" + size, count, [&] { OK(cudaMemcpy3DAsync(&box, stream)); });
    report("fill_2d" + size, count, [&] { OK(cudaMemset2DAsync(device, pitch, 1, width, side, stream)); });
}

static void time_array(const std::string &size, size_t side, int count)
{
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    size_t pitch = side * sizeof(float);
    cudaArray_t array;
    report("array_allocate" + size, FEW, [&] {
        OK(cudaMallocArray(&array, &format, side, side));
        OK(cudaFreeArray(array));
    });
    OK(cudaMallocArray(&array, &format, side, side));
    auto to_array = [&](const char *name, char *from) {
        report(name + size, count, [&] {
            OK(cudaMemcpy2DToArrayAsync(array, 0, 0, from, pitch, pitch, side, cudaMemcpyDefault, stream));
            finish();
        });
    };
    to_array("array_from_device", device);
    to_array("array_from_pageable", pageable);
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    const cudaTextureDesc sampling = {};
    report("texture_create_use" + size, SOME, [&] {
        cudaTextureObject_t texture;
        OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        sample<<<1, WARP, 0, stream>>>(texture, (float *)device);
        finish();
        OK(cudaDestroyTextureObject(texture));
    });
    OK(cudaFreeArray(array));
}

static void time_copies()
{
    constexpr size_t SMALL_SIDE = 32, LARGE_SIDE = 4096;
    time_rows("_small", SMALL_SIDE, SOME);
    time_rows("_large", LARGE_SIDE, FEW);
    time_array("_small", SMALL_SIDE, SOME);
    time_array("_large", LARGE_SIDE, FEW);
    for (size_t bytes : {16 * KIB, 256 * KIB, 4 * MIB}) {
        std::string size = "_" + std::to_string(bytes / KIB) + "k";
        auto copy = [&](const char *name, char *to, char *from) {
            report(name + size, SOME, [&] {
                launch_add(nullptr);
                OK(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
            });
        };
        copy("kernel_copy_in_pageable", device, pageable);
        copy("kernel_copy_out_pageable", pageable, device);
        copy("kernel_copy_in_pinned", device, pinned);
        copy("kernel_copy_out_pinned", pinned, device);
    }
    report("copy_to_symbol", MANY, [] {
        OK(cudaMemcpyToSymbol(constants, pageable, sizeof constants));
        launch_add(nullptr);
    });
}

static microseconds time_printing(int lines)
{
    fflush(stdout);
    int output = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    microseconds time = median_of(FEW, [&] {
        greet<<<1, WARP, 0, stream>>>(lines);
        finish();
    });
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    close(nowhere);
    return time;
}

static void time_kernels()
{
    int amount = 1, blocks;
    void *arguments[] = {&device, &amount};
    report("launch_with_stack", MANY, [] { use_stack<<<1, WARP, 0, stream>>>((int *)device, WARP); });
    report("grid_with_stack", SOME, [] { use_stack<<<BLOCKS, THREADS, 0, stream>>>((int *)device, THREADS); });
    report("launch_cooperative", MANY,
           [&] { OK(cudaLaunchCooperativeKernel((void *)add, WARP, 1, arguments, 0, stream)); });
    report("occupancy", MANY, [&] { OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, THREADS, 0)); });
    print_us("printf_32_lines", time_printing(1));
    print_us("printf_3200_lines", time_printing(100));
    report("device_heap_small", SOME, [] { use_heap<<<1, WARP, 0, stream>>>((int *)device); });
    report("device_heap_large", FEW, [] { use_heap<<<WARP, THREADS, 0, stream>>>((int *)device); });
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*time)();
    } groups[] = {{"graphs", time_graphs}, {"streams", time_streams}, {"memory", time_memory},
                  {"copies", time_copies}, {"kernels", time_kernels}, {"threads", time_threads}};
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    OK(cudaMalloc(&device, 2 * LARGE_BYTES));
    OK(cudaMallocHost(&pinned, LARGE_BYTES));
    std::vector<char> host(LARGE_BYTES, 1);
    pageable = host.data();
    for (const auto &group : groups)
        if (argc == 1 || std::any_of(argv + 1, argv + argc, [&](char *name) { return !strcmp(name, group.name); }))
            group.time();
}
