/* Memory that graphs allocate and free. */
#include "conform.h"

static CUcontext context;

static CUgraph allocating_graph(CUgraphNode *last, CUdeviceptr *pointer)
{
    CUgraph graph;
    CUgraphNode node;
    CUDA_MEM_ALLOC_NODE_PARAMS params = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}},
        .bytesize = MIB,
    };
    NEED(cuGraphCreate(&graph, 0));
    NEED(cuGraphAddMemAllocNode(&node, graph, NULL, 0, &params));
    *pointer = params.dptr;
    CUDA_MEMSET_NODE_PARAMS set = {*pointer, 0, 42, 4, 1, 1};
    NEED(cuGraphAddMemsetNode(last, graph, &node, 1, &set, context));
    return graph;
}

static void show_use(const char *when)
{
    cuuint64_t used, reserved;
    NEED(cuCtxSynchronize());
    NEED(cuDeviceGraphMemTrim(0));
    NEED(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &used));
    NEED(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &reserved));
    printf("%s: used %s, reserved %s\n", when, used ? "some" : "none", reserved ? "some" : "none");
}

int main(void)
{
    context = begin_with_context();
    CUgraphNode last, node;
    CUdeviceptr pointer, found;
    CUgraphExec exec, second;
    CUgraph graph = allocating_graph(&last, &pointer), other;
    cuuint64_t bytes = 0;

    SHOW("clone", cuGraphClone(&other, graph));
    NEED(cuGraphCreate(&other, 0));
    SHOW("as a child", cuGraphAddChildGraphNode(&node, other, NULL, 0, graph));
    SHOW("destroy a node", cuGraphDestroyNode(last));
    NEED(cuGraphDestroy(graph));
    show_use("before any launch");

    graph = allocating_graph(&last, &pointer);
    NEED(cuGraphInstantiate(&exec, graph, 0));
    SHOW("second executable", cuGraphInstantiate(&second, graph, 0));
    SHOW_INT("launch", cuGraphLaunch(exec, NULL), device_word(pointer));
    show_use("while it is live");
    SHOW("launch while it is live", cuGraphLaunch(exec, NULL));
    SHOW("free in a stream", cuMemFreeAsync(pointer, NULL));
    SHOW_INT("launch after that", cuGraphLaunch(exec, NULL), device_word(pointer));
    SHOW("free at once", cuMemFree(pointer));
    SHOW("free twice", cuMemFree(pointer));
    show_use("after the free");
    SHOW_INT("launch after a trim", cuGraphLaunch(exec, NULL), device_word(pointer));

    SHOW("free node in another graph", cuGraphAddMemFreeNode(&node, other, NULL, 0, pointer));
    SHOW_BOOL("its pointer", cuGraphMemFreeNodeGetParams(node, &found), found == pointer);
    NEED(cuGraphInstantiate(&second, other, 0));
    SHOW("launch the freeing graph", cuGraphLaunch(second, NULL));
    SHOW("launch it again", cuGraphLaunch(second, NULL));
    SHOW("launch the allocating graph", cuGraphLaunch(exec, NULL));
    NEED(cuGraphExecDestroy(exec));
    NEED(cuGraphDestroy(graph));
    SHOW_INT("memory outlives its graph", cuCtxSynchronize(), device_word(pointer));
    SHOW("free it", cuMemFree(pointer));

    graph = allocating_graph(&last, &pointer);
    NEED(cuGraphInstantiate(&exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    NEED(cuGraphLaunch(exec, NULL));
    SHOW_INT("relaunch that frees first", cuGraphLaunch(exec, NULL), device_word(pointer));
    NEED(cuMemFree(pointer));

    graph = allocating_graph(&last, &pointer);
    SHOW("free node for plain memory", cuGraphAddMemFreeNode(&node, graph, &last, 1, device_alloc(256)));
    SHOW("free node in the same graph", cuGraphAddMemFreeNode(&node, graph, &last, 1, pointer));
    SHOW("a second free node", cuGraphAddMemFreeNode(&node, graph, &last, 1, pointer));
    NEED(cuGraphInstantiate(&exec, graph, 0));
    NEED(cuGraphLaunch(exec, NULL));
    SHOW("relaunch", cuGraphLaunch(exec, NULL));
    show_use("at the end");
    SHOW("reset the high mark", cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, &bytes));
    SHOW_INT("high mark", cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, &bytes), bytes);
    SHOW("set the current use", cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &bytes));
    return 0;
}
