/* Graphs in detail: queries, edges with data, attributes, each reason for a refused update, events and user objects. */
#include "conform.h"

static CUcontext context;
static CUdeviceptr data;
static CUfunction affine, fill;

static CUgraph new_graph(void)
{
    CUgraph graph;
    NEED(cuGraphCreate(&graph, 0));
    return graph;
}

static CUDA_KERNEL_NODE_PARAMS one_thread(CUfunction function, void **params)
{
    return (CUDA_KERNEL_NODE_PARAMS){function, 1, 1, 1, 1, 1, 1, 0, params};
}

static CUgraphNode add_kernel(CUgraph graph, const CUgraphNode *after, CUfunction function, unsigned mul, unsigned add)
{
    unsigned count = 1;
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS kernel = one_thread(function, (void *[]){&data, &count, &mul, &add});
    NEED(cuGraphAddKernelNode(&node, graph, after, after != NULL, &kernel));
    return node;
}

static CUgraphNode add_memset(CUgraph graph, const CUgraphNode *after, unsigned value, size_t width, size_t height)
{
    CUgraphNode node;
    CUDA_MEMSET_NODE_PARAMS set = {data, 64, value, 4, width, height};
    NEED(cuGraphAddMemsetNode(&node, graph, after, after != NULL, &set, context));
    return node;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    NEED(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void run(const char *what, CUgraphExec exec)
{
    NEED(cuMemsetD32(data, 1, 1));
    SHOW_INT(what, cuGraphLaunch(exec, NULL), device_word(data));
}

static void queries(void)
{
    CUgraph graph = new_graph(), other = new_graph(), clone;
    CUgraphNode a = add_kernel(graph, NULL, affine, 2, 3), b = add_kernel(graph, &a, affine, 1, 1), made;
    CUgraphNode stranger = add_memset(other, NULL, 0, 1, 1), listed[4] = {b, b, b, b}, to[4];
    CUgraphEdgeData edges[4], programmatic = {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, 1};
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMSET_NODE_PARAMS set;
    size_t size = 4;

    SHOW_INT("nodes into a longer list", cuGraphGetNodes(graph, listed, &size), size);
    show_bool("in the order of creation, then null", listed[0] == a && listed[1] == b && !listed[2] && !listed[3]);
    size = 1;
    SHOW_INT("nodes into a shorter list", cuGraphGetNodes(graph, listed, &size), size);
    SHOW("nodes without a count", cuGraphGetNodes(graph, NULL, NULL));
    SHOW("nodes of null", cuGraphGetNodes(NULL, NULL, &size));
    SHOW("depend on a node of another graph", cuGraphAddEmptyNode(&made, graph, &stranger, 1));
    SHOW("depend on a node twice", cuGraphAddEmptyNode(&made, graph, (CUgraphNode[]){a, a}, 2));
    SHOW("edge from a node to itself", cuGraphAddDependencies(graph, &a, &a, NULL, 1));
    SHOW("no edges", cuGraphAddDependencies(graph, NULL, NULL, NULL, 0));
    SHOW("memset parameters of a kernel", cuGraphMemsetNodeGetParams(a, &set));
    NEED(cuGraphKernelNodeGetParams(a, &kernel));
    show_bool("function comes back", kernel.func == affine);
    show_int("third parameter comes back", *(unsigned *)kernel.kernelParams[2]);
    show_bool("extra is null", !kernel.extra);
    SHOW("set a node's own parameters again", cuGraphKernelNodeSetParams(a, &kernel));

    NEED(cuGraphRemoveDependencies(graph, &a, &b, NULL, 1));
    SHOW("programmatic edge", cuGraphAddDependencies(graph, &a, &b, &programmatic, 1));
    size = 4;
    SHOW("its edges without data", cuGraphGetEdges(graph, listed, to, NULL, &size));
    SHOW_INT("its edges counted without data", cuGraphGetEdges(graph, NULL, NULL, NULL, &size), size);
    SHOW_INT("its type", cuGraphGetEdges(graph, listed, to, edges, &size), edges[0].type);
    SHOW("dependencies without data", cuGraphNodeGetDependencies(b, listed, NULL, &size));
    run("launch over it", instantiate(graph));
    made = add_memset(graph, NULL, 0, 1, 1);
    SHOW("programmatic edge to a memset", cuGraphAddDependencies(graph, &b, &made, &programmatic, 1));

    NEED(cuGraphClone(&clone, graph));
    SHOW("find a stranger in the clone", cuGraphNodeFindInClone(&made, stranger, clone));

    CUkernelNodeAttrValue value = {.priority = -1};
    SHOW("set priority", cuGraphKernelNodeSetAttribute(a, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
    SHOW("copy attributes", cuGraphKernelNodeCopyAttributes(b, a));
    SHOW_INT("copied priority", cuGraphKernelNodeGetAttribute(b, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value), value.priority);
    SHOW_INT("cooperative", cuGraphKernelNodeGetAttribute(a, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value),
             value.cooperative);
    SHOW_INT("cluster width", cuGraphKernelNodeGetAttribute(a, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value),
             value.clusterDim.x);
    SHOW("an attribute of streams",
         cuGraphKernelNodeGetAttribute(a, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
}

static void update(const char *what, CUgraphExec exec, CUgraph graph, CUgraphNode suspect)
{
    CUgraphExecUpdateResultInfo info = {0};
    CUresult status = cuGraphExecUpdate(exec, graph, &info);
    printf("update, %s: %s, result %d, names the node: %s\n", what, status_name(status), (int)info.result,
           info.errorNode == suspect ? "yes" : "no");
    run(label("launch after %s", what), exec);
}

static void updates(void)
{
    CUgraph graph = new_graph(), other;
    CUgraphNode a = add_memset(graph, NULL, 5, 1, 1), b = add_kernel(graph, &a, affine, 2, 0), x, y;
    CUgraphExec exec = instantiate(graph);
    CUDA_MEMSET_NODE_PARAMS set = {data, 64, 9, 4, 2, 2};
    unsigned enabled;

    x = add_memset(other = new_graph(), NULL, 6, 1, 1), y = add_kernel(other, &x, affine, 3, 0);
    update("new values", exec, other, NULL);
    SHOW("disable a node of the updating graph", cuGraphNodeSetEnabled(exec, y, 0));
    NEED(cuGraphNodeSetEnabled(exec, b, 0));
    update("a disabled node", exec, other, NULL);
    SHOW_INT("it is enabled", cuGraphNodeGetEnabled(exec, b, &enabled), enabled);
    NEED(cuGraphNodeSetEnabled(exec, b, 1));
    x = add_memset(other = new_graph(), NULL, 7, 1, 1), add_kernel(other, &x, fill, 77, 0);
    update("another function", exec, other, NULL);
    x = add_kernel(other = new_graph(), NULL, affine, 1, 1), add_kernel(other, &x, affine, 3, 0);
    update("another type", exec, other, x);
    add_memset(other = new_graph(), NULL, 7, 1, 1), y = add_kernel(other, NULL, affine, 3, 0);
    update("a missing edge", exec, other, y);
    x = add_memset(other = new_graph(), NULL, 8, 4, 1), add_kernel(other, &x, affine, 3, 0);
    update("a wider memset", exec, other, NULL);
    y = add_kernel(other = new_graph(), NULL, affine, 4, 0), x = add_memset(other, NULL, 9, 4, 1);
    NEED(cuGraphAddDependencies(other, &x, &y, NULL, 1));
    update("nodes made in another order", exec, other, NULL);
    SHOW("memset parameters for a kernel", cuGraphExecMemsetNodeSetParams(exec, b, &set, context));
    x = add_memset(graph, &b, 0, 1, 1);
    SHOW("a node added after instantiation", cuGraphExecMemsetNodeSetParams(exec, x, &set, context));
}

static void children(void)
{
    CUgraph inner = new_graph(), outer = new_graph(), embedded, other = new_graph();
    CUgraphNode first = add_memset(outer, NULL, 3, 1, 1), child, found;
    CUgraphExec exec;
    size_t size = 1;
    unsigned enabled;

    add_kernel(inner, NULL, affine, 2, 0);
    NEED(cuGraphAddChildGraphNode(&child, outer, &first, 1, inner));
    add_kernel(outer, &child, affine, 1, 100);
    SHOW_BOOL("the child is a copy", cuGraphChildGraphNodeGetGraph(child, &embedded), embedded != inner);
    run("nested", exec = instantiate(outer));
    add_kernel(other, NULL, affine, 5, 0);
    SHOW("new child parameters", cuGraphExecChildGraphNodeSetParams(exec, child, other));
    run("nested after that", exec);
    add_kernel(other, NULL, affine, 5, 0);
    SHOW("a child of another shape", cuGraphExecChildGraphNodeSetParams(exec, child, other));
    SHOW("disable a child", cuGraphNodeSetEnabled(exec, child, 0));
    NEED(cuGraphGetNodes(embedded, &found, &size));
    SHOW("ask about a node inside the child", cuGraphNodeGetEnabled(exec, found, &enabled));
    add_kernel(embedded, &found, affine, 1, 1);
    run("nested after an edit of the child", instantiate(outer));
}

static void events_and_flags(void)
{
    CUgraph graph = new_graph();
    CUgraphNode node = add_kernel(graph, NULL, affine, 2, 0), record, wait;
    CUevent start, end;
    CUstream held, stream;
    CUgraphExec exec;
    cuuint64_t flags;
    float milliseconds;
    struct gate gate = {0, 0};

    NEED(cuEventCreate(&start, 0));
    NEED(cuEventCreate(&end, 0));
    NEED(cuStreamCreate(&held, CU_STREAM_NON_BLOCKING));
    NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    NEED(cuGraphAddEventWaitNode(&wait, graph, &node, 1, start));
    NEED(cuGraphAddEventRecordNode(&record, graph, &wait, 1, end));
    exec = instantiate(graph);
    NEED(cuGraphUpload(exec, stream));
    NEED(cuStreamSynchronize(stream));
    NEED(cuLaunchHostFunc(held, gate_wait, &gate));
    NEED(cuEventRecord(start, held));
    NEED(cuGraphLaunch(exec, stream));
    settle();
    SHOW("event behind a wait node", cuEventQuery(end));
    gate_open(&gate);
    SHOW("wait for it", cuEventSynchronize(end));
    SHOW("time it", cuEventElapsedTime(&milliseconds, start, end));

    SHOW("unknown flags", cuGraphInstantiate(&exec, graph, 0x100));
    SHOW("upload flag without parameters", cuGraphInstantiate(&exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
    CUDA_GRAPH_INSTANTIATE_PARAMS params = {
        CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, stream};
    SHOW_INT("with parameters", cuGraphInstantiateWithParams(&exec, graph, &params), params.result_out);
    SHOW_INT("flags", cuGraphExecGetFlags(exec, &flags), flags);
    NEED(cuGraphAddDependencies(graph, &record, &node, NULL, 1));
    SHOW("a cycle with parameters", cuGraphInstantiateWithParams(&exec, graph, &params));
    show_int("its result", params.result_out);
}

static void count_destruction(void *count)
{
    __atomic_add_fetch((int *)count, 1, __ATOMIC_RELEASE);
}

static int settled(const int *count)
{
    settle();
    return __atomic_load_n(count, __ATOMIC_ACQUIRE);
}

static void user_objects(void)
{
    static int destroyed;
    CUgraph graph = new_graph(), clone;
    CUuserObject object;

    SHOW("object without the flag", cuUserObjectCreate(&object, &destroyed, count_destruction, 1, 0));
    SHOW("object without references", cuUserObjectCreate(&object, &destroyed, count_destruction, 0, 1));
    NEED(cuUserObjectCreate(&object, &destroyed, count_destruction, 2, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    SHOW("move a reference", cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    SHOW("retain none", cuUserObjectRetain(object, 0));
    SHOW_INT("destroyed after the last own reference", cuUserObjectRelease(object, 1), settled(&destroyed));
    NEED(cuGraphClone(&clone, graph));
    CUgraphExec exec = instantiate(clone);
    SHOW_INT("after the graph", cuGraphDestroy(graph), settled(&destroyed));
    SHOW_INT("after its clone", cuGraphDestroy(clone), settled(&destroyed));
    SHOW_INT("after the executable", cuGraphExecDestroy(exec), settled(&destroyed));
}

int main(void)
{
    context = begin_with_context();
    CUmodule module = load_module("kernels.cubin");
    affine = get_function(module, "affine");
    fill = get_function(module, "fill");
    data = device_alloc(1024);
    queries();
    updates();
    children();
    events_and_flags();
    user_objects();
    return 0;
}
