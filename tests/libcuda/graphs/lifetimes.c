/* Wrong programs that destroy what a graph, a capture or a handle still names. Each must get an error. Under ASan this
 * also shows that nothing freed is read. */
#include "tests/support/graphs.h"
#include "tests/support/kernels.h"
#include "tests/support/mix.h"

/* More than enough for the memory of a destroyed object to serve another. */
enum { REUSES = 600, SIDE = 8 };

static uint32_t *words;

static CUgraphNode add_mix(CUgraph graph, CUgraphNode *after, CUfunction function)
{
    CUgraphNode node;
    uint32_t *input = words + 1, seed = 1;
    CUDA_KERNEL_NODE_PARAMS kernel = one_thread(function, (void *[]){&words, &words, &input, &input, &seed});
    REQUIRE(cuGraphAddKernelNode(&node, graph, after, after != NULL, &kernel));
    return node;
}

static void check_unusable(CUgraph graph, CUgraphExec executable, CUresult error)
{
    CUgraph clone, parent = new_graph();
    CUgraphNode node;
    CUgraphExec another;
    CHECK_EQUAL(cuGraphLaunch(executable, NULL), error);
    CHECK_EQUAL(cuGraphUpload(executable, NULL), error);
    CHECK_EQUAL(cuGraphInstantiate(&another, graph, 0), error);
    CHECK_EQUAL(cuGraphClone(&clone, graph), error);
    CHECK_EQUAL(cuGraphAddChildGraphNode(&node, parent, NULL, 0, graph), error);
    CHECK_EQUAL(cuGraphExecUpdate(executable, graph, &(CUgraphExecUpdateResultInfo){0}), error);
    REQUIRE(cuGraphDebugDotPrint(graph, "/dev/null", CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE));
    REQUIRE(cuGraphDestroy(parent));
}

static void destroy_both(CUgraph graph, CUgraphExec executable)
{
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

static void check_runs_twice(CUgraphExec executable)
{
    *words = 0;
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(*words, mix_on_host(mix_on_host(0, 0, 0, 1), 0, 0, 1));
}

static void unloaded_module(void)
{
    CUmodule module;
    CUfunction function = load_function(mix_ptx, "mix");
    CUgraph graph = new_graph(), fresh = new_graph();
    CUgraphNode first = add_mix(graph, NULL, function), second = add_mix(graph, &first, function);
    CUgraphExec executable = instantiate(graph);
    check_runs_twice(executable);
    REQUIRE(cuFuncGetModule(&module, function));
    REQUIRE(cuModuleUnload(module));
    CHECK_EQUAL(cuModuleUnload(module), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuModuleGetFunction(&(CUfunction){0}, module, "mix"), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), CUDA_ERROR_INVALID_HANDLE);
    check_unusable(graph, executable, CUDA_ERROR_INVALID_HANDLE);

    CUfunction again = NULL;
    for (unsigned i = 0; i < REUSES && again != function; i++) {
        if (again)
            REQUIRE(cuModuleUnload(module));
        again = load_function(mix_ptx, "mix");
        REQUIRE(cuFuncGetModule(&module, again));
    }
    CHECK(again == function);
    check_unusable(graph, executable, CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuGraphKernelNodeSetAttribute(first, CU_KERNEL_NODE_ATTRIBUTE_PRIORITY, &(CUkernelNodeAttrValue){0}),
                CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuGraphKernelNodeCopyAttributes(first, second), CUDA_ERROR_INVALID_HANDLE);

    /* A disabled node needs no kernel, and an update brings new ones. */
    REQUIRE(cuGraphNodeSetEnabled(executable, first, false));
    REQUIRE(cuGraphNodeSetEnabled(executable, second, false));
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuGraphNodeSetEnabled(executable, first, true));
    REQUIRE(cuGraphNodeSetEnabled(executable, second, true));
    CHECK_EQUAL(cuGraphLaunch(executable, NULL), CUDA_ERROR_INVALID_HANDLE);
    first = add_mix(fresh, NULL, again);
    add_mix(fresh, &first, again);
    REQUIRE(cuGraphExecUpdate(executable, fresh, &(CUgraphExecUpdateResultInfo){0}));
    check_runs_twice(executable);
    destroy_both(graph, executable);
}

static void unloaded_library(void)
{
    CUlibrary library;
    CUkernel kernel;
    CUmodule module;
    CUgraphNode node;
    CUgraph child = new_graph(), graph = new_graph();
    REQUIRE(cuLibraryLoadData(&library, mix_ptx, NULL, NULL, 0, NULL, NULL, 0));
    REQUIRE(cuLibraryGetKernel(&kernel, library, "mix"));
    REQUIRE(cuLibraryGetModule(&module, library));
    node = add_mix(child, NULL, (CUfunction)kernel);
    add_mix(child, &node, (CUfunction)kernel);
    REQUIRE(cuGraphAddChildGraphNode(&node, graph, NULL, 0, child));
    CUgraphExec executable = instantiate(graph);
    check_runs_twice(executable);
    REQUIRE(cuLibraryUnload(library));
    check_unusable(graph, executable, CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuLibraryUnload(library), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuLibraryGetKernel(&(CUkernel){0}, library, "mix"), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuKernelGetFunction(&(CUfunction){0}, kernel), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuModuleGetFunction(&(CUfunction){0}, module, "mix"), CUDA_ERROR_INVALID_HANDLE);
    destroy_both(graph, executable);
}

static void destroyed_event(CUresult (*add)(CUgraphNode *, CUgraph, const CUgraphNode *, size_t, CUevent))
{
    CUevent event, again = NULL;
    CUgraph graph = new_graph();
    REQUIRE(cuEventCreate(&event, 0));
    REQUIRE(add(&(CUgraphNode){0}, graph, NULL, 0, event));
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuEventDestroy(event));
    for (unsigned i = 0; i < REUSES && again != event; i++) {
        if (again)
            REQUIRE(cuEventDestroy(again));
        REQUIRE(cuEventCreate(&again, 0));
    }
    check_unusable(graph, executable, CUDA_ERROR_INVALID_HANDLE);
    destroy_both(graph, executable);
}

static void destroyed_array(void)
{
    CUmipmappedArray mipmap;
    CUarray array;
    CUgraph graph = new_graph();
    CUDA_ARRAY3D_DESCRIPTOR shape = {SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1};
    REQUIRE(cuMipmappedArrayCreate(&mipmap, &shape, 2));
    REQUIRE(cuMipmappedArrayGetLevel(&array, mipmap, 1));
    const CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                .srcHost = words,
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = array,
                                .WidthInBytes = sizeof *words,
                                .Height = 1,
                                .Depth = 1};
    REQUIRE(cuGraphAddMemcpyNode(&(CUgraphNode){0}, graph, NULL, 0, &copy, NULL));
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuMipmappedArrayDestroy(mipmap));
    check_unusable(graph, executable, CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuMipmappedArrayDestroy(mipmap), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuArray3DGetDescriptor(&shape, array), CUDA_ERROR_INVALID_HANDLE);
    destroy_both(graph, executable);
}

static void destroyed_context(void)
{
    CUstream stream;
    CUgraph graph = new_graph(), captured = new_graph();
    CUcontext context = new_context(0);
    CUfunction function = load_function(mix_ptx, "mix");
    CUgraphNode node = add_mix(graph, NULL, function);
    add_mix(graph, &node, function);
    add_mix(graph, NULL, function);
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuCtxSynchronize());
    stream = new_stream();
    REQUIRE(cuStreamBeginCaptureToGraph(stream, captured, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_RELAXED));
    REQUIRE(cuMemsetD32Async((CUdeviceptr)words, 0, 1, stream));
    REQUIRE(cuCtxDestroy(context));
    check_unusable(graph, executable, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    CHECK_EQUAL(cuGraphInstantiate(&(CUgraphExec){0}, captured, 0), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    CHECK_EQUAL(cuFuncGetName(&(const char *){0}, function), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(cuGraphDestroy(captured));
    destroy_both(graph, executable);
}

static void destroyed_graph(void)
{
    CUgraphNode node;
    CUgraph graph = new_graph();
    REQUIRE(cuGraphAddEmptyNode(&node, graph, NULL, 0));
    CUgraphExec executable = instantiate(graph);
    destroy_both(graph, executable);
    CHECK_EQUAL(cuGraphDestroy(graph), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuGraphDestroyNode(node), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuGraphLaunch(executable, NULL), CUDA_ERROR_INVALID_VALUE);
}

enum ending { WITH_ITS_GRAPH, WITH_ITS_NODE, BY_A_NEW_CHILD, ENDINGS };

static void body_destroyed_in_capture(enum ending ending)
{
    CUstream stream = new_stream();
    CUgraphNode node;
    CUgraph graph = new_graph(), empty = new_graph(), body;
    REQUIRE(cuGraphAddChildGraphNode(&node, graph, NULL, 0, empty));
    REQUIRE(cuGraphChildGraphNodeGetGraph(node, &body));
    REQUIRE(cuStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_RELAXED));
    REQUIRE(cuMemsetD32Async((CUdeviceptr)words, 0, 1, stream));
    REQUIRE(ending == WITH_ITS_GRAPH ? cuGraphDestroy(graph)
            : ending == WITH_ITS_NODE
                ? cuGraphDestroyNode(node)
                : cuGraphNodeSetParams(node, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_GRAPH, .graph = {empty}}));
    CHECK_EQUAL(cuMemsetD32Async((CUdeviceptr)words, 0, 1, stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CHECK_EQUAL(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CHECK_EQUAL(cuGraphDestroy(body), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuStreamDestroy(stream));
}

int main(void)
{
    new_context(0);
    words = pinned_words(2);
    unloaded_module();
    unloaded_library();
    destroyed_event(cuGraphAddEventRecordNode);
    destroyed_event(cuGraphAddEventWaitNode);
    destroyed_array();
    destroyed_context();
    destroyed_graph();
    for (enum ending ending = 0; ending < ENDINGS; ending++)
        body_destroyed_in_capture(ending);
    return check_summary();
}
