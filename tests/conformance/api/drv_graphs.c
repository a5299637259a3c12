/* Graphs built node by node: structure, launch, clone and update. */
#include "conform.h"

enum { WORDS = 64 };

static unsigned *result;
static int host_calls;

static void count_call(void *unused)
{
    (void)unused;
    host_calls++;
}

static void run(const char *what, CUgraphExec exec)
{
    NEED(cuGraphLaunch(exec, NULL));
    NEED(cuStreamSynchronize(NULL));
    printf("%s: first %u, last %u, host calls %d\n", what, result[0], result[WORDS - 1], host_calls);
}

static void update(const char *what, CUgraphExec exec, CUgraph graph)
{
    CUgraphExecUpdateResultInfo info = {0};
    CUresult status = cuGraphExecUpdate(exec, graph, &info);
    printf("%s: %s, result %d\n", what, status_name(status), (int)info.result);
}

int main(void)
{
    CUcontext context = begin_with_context();
    CUdeviceptr data = device_alloc(WORDS * 4);
    unsigned count = WORDS, mul = 3, add = 1, enabled;
    CUgraph graph, clone, parent;
    CUgraphNode nodes[5], twin, extra;
    CUgraphNodeType type;
    CUgraphExec exec, other;
    size_t size;

    NEED(cuMemAllocHost((void **)&result, WORDS * 4));
    CUDA_MEMSET_NODE_PARAMS set = {.dst = data, .value = 10, .elementSize = 4, .width = WORDS, .height = 1};
    CUDA_KERNEL_NODE_PARAMS kernel = {.func = get_function(load_module("kernels.cubin"), "affine"),
                                      .gridDimX = 1,
                                      .gridDimY = 1,
                                      .gridDimZ = 1,
                                      .blockDimX = WORDS,
                                      .blockDimY = 1,
                                      .blockDimZ = 1,
                                      .kernelParams = (void *[]){&data, &count, &mul, &add}};
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = data,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = result,
                          .WidthInBytes = WORDS * 4,
                          .Height = 1,
                          .Depth = 1};
    CUDA_HOST_NODE_PARAMS host = {.fn = count_call};

    SHOW("create with flags", cuGraphCreate(&graph, 1));
    NEED(cuGraphCreate(&graph, 0));
    NEED(cuGraphInstantiate(&other, graph, 0));
    SHOW("launch an empty graph", cuGraphLaunch(other, NULL));

    /* memset -> kernel -> (copy, host function) -> empty */
    NEED(cuGraphAddMemsetNode(&nodes[0], graph, NULL, 0, &set, context));
    NEED(cuGraphAddKernelNode(&nodes[1], graph, &nodes[0], 1, &kernel));
    NEED(cuGraphAddMemcpyNode(&nodes[2], graph, &nodes[1], 1, &copy, context));
    NEED(cuGraphAddHostNode(&nodes[3], graph, &nodes[1], 1, &host));
    NEED(cuGraphAddEmptyNode(&nodes[4], graph, &nodes[2], 2));
    for (size_t i = 0; i < COUNT(nodes); i++)
        SHOW_INT(label("type of node %zu", i), cuGraphNodeGetType(nodes[i], &type), type);
    SHOW_INT("nodes", cuGraphGetNodes(graph, NULL, &size), size);
    SHOW_INT("roots", cuGraphGetRootNodes(graph, NULL, &size), size);
    SHOW_INT("edges", cuGraphGetEdges(graph, NULL, NULL, NULL, &size), size);
    SHOW_INT("dependents of the kernel", cuGraphNodeGetDependentNodes(nodes[1], NULL, NULL, &size), size);
    SHOW("add an edge twice", cuGraphAddDependencies(graph, &nodes[0], &nodes[1], NULL, 1));
    SHOW("remove a missing edge", cuGraphRemoveDependencies(graph, &nodes[0], &nodes[4], NULL, 1));

    mul = 5; /* The node has its own copy of the parameters. */
    NEED(cuGraphInstantiate(&exec, graph, 0));
    run("first launch", exec);
    run("second launch", exec);
    SHOW("set parameters in the graph", cuGraphKernelNodeSetParams(nodes[1], &kernel));
    run("launch before update", exec);
    update("update from the graph", exec, graph);
    run("launch after update", exec);
    mul = 7;
    SHOW("set kernel parameters in the executable", cuGraphExecKernelNodeSetParams(exec, nodes[1], &kernel));
    set.value = 20;
    SHOW("set memset parameters in the executable", cuGraphExecMemsetNodeSetParams(exec, nodes[0], &set, context));
    run("launch after both", exec);
    SHOW("disable the kernel", cuGraphNodeSetEnabled(exec, nodes[1], 0));
    SHOW_INT("kernel is enabled", cuGraphNodeGetEnabled(exec, nodes[1], &enabled), enabled);
    run("launch without the kernel", exec);

    NEED(cuGraphCreate(&parent, 0));
    NEED(cuGraphAddChildGraphNode(&extra, parent, NULL, 0, graph));
    NEED(cuGraphInstantiate(&other, parent, 0));
    run("launch as a child graph", other);

    NEED(cuGraphClone(&clone, graph));
    NEED(cuGraphNodeFindInClone(&twin, nodes[4], clone));
    SHOW("destroy a node of the clone", cuGraphDestroyNode(twin));
    SHOW_INT("edges left in the clone", cuGraphGetEdges(clone, NULL, NULL, NULL, &size), size);
    update("update with another topology", exec, clone);
    SHOW("close a cycle", cuGraphAddDependencies(graph, &nodes[4], &nodes[1], NULL, 1));
    SHOW("instantiate a cycle", cuGraphInstantiate(&other, graph, 0));
    SHOW("destroy the graph", cuGraphDestroy(graph));
    run("launch after the graph is gone", exec);
    SHOW("destroy the executable", cuGraphExecDestroy(exec));
    kernel.blockDimX = 2000;
    SHOW("kernel node with 2000 threads", cuGraphAddKernelNode(&extra, clone, NULL, 0, &kernel));
    return 0;
}
