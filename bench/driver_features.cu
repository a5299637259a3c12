// As features.cu, for what programs do through the driver API. Prints name, value and unit on each line.
#include "survey.cuh"

#include <sys/wait.h>
#include <unistd.h>
#include <vector>

static CUstream stream, other;
static CUdeviceptr device;
static CUfunction add;

static std::string size_name(size_t bytes)
{
    return bytes == SMALL_BYTES ? "_small" : "_large";
}

static std::string ptx_of(int kernels)
{
    std::string text = ".version 8.0\n.target sm_75\n.address_size 64\n";
    for (int i = 0; i < kernels; i++)
        text += ".visible .entry add" + std::to_string(i) + "(.param .u64 sum) { .reg .u64 a; ld.param.u64 a, [sum]; " +
                "red.global.add.u32 [a], " + std::to_string(i + 1) + "; ret; }\n";
    return text;
}

static void launch(CUfunction function, CUstream where = stream)
{
    void *arguments[] = {&device};
    DRIVER(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, where, arguments, nullptr));
}

static void finish()
{
    DRIVER(cuStreamSynchronize(stream));
}

static std::string link(std::string ptx)
{
    CUlinkState linker;
    void *cubin;
    size_t bytes;
    DRIVER(cuLinkCreate(0, nullptr, nullptr, &linker));
    DRIVER(cuLinkAddData(linker, CU_JIT_INPUT_PTX, &ptx[0], ptx.size() + 1, "add", 0, nullptr, nullptr));
    DRIVER(cuLinkComplete(linker, &cubin, &bytes));
    std::string linked((char *)cubin, bytes);
    DRIVER(cuLinkDestroy(linker));
    return linked;
}

// The image is loaded, that many of its kernels are run, and it is unloaded. PTX comes from the cache.
static void time_image(const std::string &name, const std::string &image, int used)
{
    report("module_" + name, FEW, [&] {
        CUmodule module;
        CUfunction function;
        DRIVER(cuModuleLoadData(&module, image.c_str()));
        for (int i = 0; i < used; i++) {
            DRIVER(cuModuleGetFunction(&function, module, ("add" + std::to_string(i)).c_str()));
            launch(function);
        }
        finish();
        DRIVER(cuModuleUnload(module));
    });
    report("library_" + name, FEW, [&] {
        CUlibrary library;
        CUkernel kernel;
        DRIVER(cuLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        for (int i = 0; i < used; i++) {
            DRIVER(cuLibraryGetKernel(&kernel, library, ("add" + std::to_string(i)).c_str()));
            launch((CUfunction)kernel);
        }
        finish();
        DRIVER(cuLibraryUnload(library));
    });
}

static void time_loading(int kernels)
{
    std::string size = "_" + std::to_string(kernels), ptx = ptx_of(kernels), cubin = link(ptx);
    report("link" + size, 1, [&] { link(ptx); });
    time_image("ptx" + size, ptx, 1);
    time_image("cubin" + size, cubin, 1);
    if (kernels > 1)
        time_image("cubin_all" + size, cubin, kernels);
}

// Each node follows two of those before it.
static CUgraph build_graph(int size)
{
    CUgraph graph;
    std::vector<CUgraphNode> nodes(size);
    void *arguments[] = {&device};
    const CUDA_KERNEL_NODE_PARAMS kernel = {add, 1, 1, 1, 1, 1, 1, 0, arguments};
    DRIVER(cuGraphCreate(&graph, 0));
    for (int i = 0; i < size; i++)
        DRIVER(cuGraphAddKernelNode(&nodes[i], graph, i < 2 ? nullptr : &nodes[i / 2 * 2 - 2], i < 2 ? 0 : 2, &kernel));
    return graph;
}

static void time_ladder(int size, int count)
{
    std::string name = "_" + std::to_string(size);
    CUgraph graph = build_graph(size), clone;
    CUgraphExec executable;
    report("ladder_build" + name, count, [&] { DRIVER(cuGraphDestroy(build_graph(size))); });
    report("ladder_clone" + name, count, [&] { DRIVER(cuGraphClone(&clone, graph) ?: cuGraphDestroy(clone)); });
    report("ladder_instantiate_run" + name, count, [&] {
        DRIVER(cuGraphInstantiate(&executable, graph, 0) ?: cuGraphLaunch(executable, stream));
        finish();
        DRIVER(cuGraphExecDestroy(executable));
    });
    DRIVER(cuGraphInstantiate(&executable, graph, 0));
    report("ladder_among_kernels" + name, count, [&] {
        DRIVER(cuGraphLaunch(executable, stream));
        launch(add);
    });
    DRIVER(cuGraphExecDestroy(executable) ?: cuGraphDestroy(graph));
}

static void time_streams()
{
    CUevent event;
    cuuint32_t turn = 0;
    DRIVER(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    report("driver_ping_pong", MANY, [&] {
        launch(add);
        DRIVER(cuEventRecord(event, stream) ?: cuStreamWaitEvent(other, event, 0));
        std::swap(stream, other);
    });
    report("value_ping_pong", MANY, [&] {
        launch(add);
        DRIVER(cuStreamWriteValue32(stream, device + KIB, ++turn, 0));
        DRIVER(cuStreamWaitValue32(other, device + KIB, turn, CU_STREAM_WAIT_VALUE_GEQ));
        std::swap(stream, other);
    });
    report("driver_host_function", MANY, [] {
        launch(add);
        DRIVER(cuLaunchHostFunc(
            stream, [](void *) {}, nullptr));
    });
}

static void time_memory(size_t bytes, int count)
{
    std::string size = size_name(bytes);
    CUdeviceptr memory;
    void *pinned;
    DRIVER(cuMemAllocHost(&pinned, bytes));
    report("driver_pool" + size, MANY,
           [&] { DRIVER(cuMemAllocAsync(&memory, bytes, stream) ?: cuMemFreeAsync(memory, stream)); });
    report("driver_fill" + size, count, [&] { DRIVER(cuMemsetD16Async(device, 0, bytes / 2, stream)); });
    report("driver_copy_kernel_copy" + size, count, [&] {
        DRIVER(cuMemcpyHtoDAsync(device, pinned, bytes, stream));
        launch(add);
        DRIVER(cuMemcpyDtoHAsync(pinned, device, bytes, stream));
    });
    DRIVER(cuMemFreeHost(pinned));
}

// The child, which has a context of its own, opens what the parent sends.
static void time_opening(int from_parent)
{
    OK(cudaFree(nullptr));
    for (size_t bytes : {SMALL_BYTES, LARGE_BYTES}) {
        CUipcMemHandle handle;
        CUdeviceptr opened;
        if (read(from_parent, &handle, sizeof handle) != sizeof handle)
            exit(EXIT_FAILURE);
        report("ipc_open" + size_name(bytes), FEW, [&] {
            DRIVER(cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
            DRIVER(cuIpcCloseMemHandle(opened));
        });
    }
}

static bool serve_child(int to_child)
{
    for (size_t bytes : {SMALL_BYTES, LARGE_BYTES}) {
        CUipcMemHandle handle;
        CUdeviceptr memory;
        DRIVER(cuMemAlloc(&memory, bytes) ?: cuIpcGetMemHandle(&handle, memory));
        if (write(to_child, &handle, sizeof handle) != sizeof handle)
            return false;
    }
    int status;
    return wait(&status) > 0 && !status;
}

int main()
{
    constexpr int LARGE_MODULE = 200, SHORT_LADDER = 6, LONG_LADDER = 1000;
    int ends[2];
    if (pipe(ends))
        return EXIT_FAILURE;
    if (!fork()) {
        close(ends[1]);
        time_opening(ends[0]);
        return EXIT_SUCCESS;
    }
    OK(cudaFree(nullptr));
    if (!serve_child(ends[1]))
        return EXIT_FAILURE;

    CUmodule module;
    DRIVER(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) ?: cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    DRIVER(cuMemAlloc(&device, LARGE_BYTES) ?: cuMemsetD8(device, 0, SMALL_BYTES) ?: cuStreamSynchronize(nullptr));
    DRIVER(cuModuleLoadData(&module, ptx_of(1).c_str()) ?: cuModuleGetFunction(&add, module, "add0"));
    time_loading(1);
    time_loading(LARGE_MODULE);
    time_ladder(SHORT_LADDER, MANY);
    time_ladder(LONG_LADDER, FEW);
    time_streams();
    time_memory(SMALL_BYTES, MANY);
    time_memory(LARGE_BYTES, FEW);
}
