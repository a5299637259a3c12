/* The scale benchmark's cases for graphs and captures. */
#include "bench/scale.h"

enum { ALLOCATION_BYTES = 1024 };

static CUDA_KERNEL_NODE_PARAMS counting_node(void)
{
    static void *parameters[] = {&counter};
    return (CUDA_KERNEL_NODE_PARAMS){counting_kernel, 1, 1, 1, 1, 1, 1, 0, parameters};
}

static CUgraph new_graph(void)
{
    CUgraph graph;
    NEED(cuGraphCreate(&graph, 0));
    return graph;
}

static CUgraphNode add_kernel(CUgraph graph, const CUgraphNode *after, size_t count)
{
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS kernel = counting_node();
    NEED(cuGraphAddKernelNode(&node, graph, after, count, &kernel));
    return node;
}

static CUgraphNode *add_line(CUgraph graph, size_t count)
{
    CUgraphNode *nodes = ITEMS(CUgraphNode, count);
    FOR_EACH_BELOW (i, count)
        nodes[i] = add_kernel(graph, i ? &nodes[i - 1] : NULL, i > 0);
    return nodes;
}

static void begin_capture(void)
{
    NEED(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end_capture(void)
{
    CUgraph graph;
    NEED(cuStreamEndCapture(stream, &graph));
    end_phase("capture");
    return graph;
}

static CUstream new_stream(void)
{
    CUstream made;
    NEED(cuStreamCreate(&made, CU_STREAM_NON_BLOCKING));
    return made;
}

static void put_behind(CUstream later, CUstream earlier)
{
    static CUevent event;
    if (!event)
        NEED(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    NEED(cuEventRecord(event, earlier));
    NEED(cuStreamWaitEvent(later, event, 0));
}

static void run_and_destroy(CUgraph graph, size_t kernels)
{
    CUgraphExec executable;
    CUgraphExecUpdateResultInfo info;
    NEED(cuGraphInstantiate(&executable, graph, 0));
    end_phase("instantiate");
    NEED(cuGraphLaunch(executable, stream));
    end_phase("launch");
    expect_count(kernels);
    NEED(cuGraphExecUpdate(executable, graph, &info));
    end_phase("update");
    NEED(cuGraphExecDestroy(executable));
    NEED(cuGraphDestroy(graph));
    end_phase("destroy");
}

/* ---- Captures ---- */

static void graph_line(size_t count)
{
    begin_capture();
    FOR_EACH_BELOW (i, count)
        launch(counting_kernel, stream);
    run_and_destroy(end_capture(), count);
}

static void graph_malloc(size_t count)
{
    begin_capture();
    FOR_EACH_BELOW (i, count) {
        CUdeviceptr memory;
        NEED(cuMemAllocAsync(&memory, ALLOCATION_BYTES, stream));
        launch(counting_kernel, stream);
        NEED(cuMemFreeAsync(memory, stream));
    }
    run_and_destroy(end_capture(), count);
}

static void graph_fork(size_t count)
{
    CUstream side = new_stream();
    begin_capture();
    FOR_EACH_BELOW (i, count) {
        put_behind(side, stream);
        launch(counting_kernel, stream);
        launch(counting_kernel, side);
        put_behind(stream, side);
    }
    run_and_destroy(end_capture(), 2 * count);
}

static void graph_side(size_t count)
{
    CUstream side = new_stream();
    begin_capture();
    FOR_EACH_BELOW (i, count) {
        launch(counting_kernel, stream);
        put_behind(side, stream);
    }
    launch(counting_kernel, side);
    put_behind(stream, side);
    run_and_destroy(end_capture(), count + 1);
}

static void graph_streams(size_t count)
{
    CUstream *sides = ITEMS(CUstream, count);
    FOR_EACH_BELOW (i, count)
        sides[i] = new_stream();
    end_phase(NULL);
    begin_capture();
    FOR_EACH_BELOW (i, count) {
        put_behind(sides[i], stream);
        launch(counting_kernel, sides[i]);
    }
    FOR_EACH_BELOW (i, count)
        put_behind(stream, sides[i]);
    run_and_destroy(end_capture(), count);
}

/* Many short captures into one graph, as task libraries make. */
static void graph_appends(size_t count)
{
    CUgraph graph = new_graph();
    CUgraphNode last = add_kernel(graph, NULL, 0);
    FOR_EACH_BELOW (i, count) {
        CUstreamCaptureStatus status;
        const CUgraphNode *frontier;
        NEED(cuStreamBeginCaptureToGraph(stream, graph, &last, NULL, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
        launch(counting_kernel, stream);
        NEED(cuStreamGetCaptureInfo(stream, &status, NULL, NULL, &frontier, NULL, &(size_t){0}));
        last = *frontier;
        NEED(cuStreamEndCapture(stream, &graph));
    }
    end_phase("capture");
}

/* ---- Graphs that are built by hand ---- */

static void graph_fan(size_t count)
{
    CUgraph graph = new_graph();
    CUgraphNode root = add_kernel(graph, NULL, 0), *nodes = ITEMS(CUgraphNode, count);
    FOR_EACH_BELOW (i, count)
        nodes[i] = add_kernel(graph, &root, 1);
    end_phase("fan out");
    add_kernel(graph, nodes, count);
    end_phase("join");
    run_and_destroy(graph, count + 2);
}

static void remove_line(const size_t *order, size_t count, const char *phase)
{
    CUgraphNode *nodes = add_line(new_graph(), count);
    end_phase(NULL);
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphDestroyNode(nodes[order[i]]));
    end_phase(phase);
}

static void graph_remove(size_t count)
{
    size_t *order = ITEMS(size_t, count);
    FOR_EACH_BELOW (i, count)
        order[i] = count - 1 - i;
    remove_line(order, count, "last first");
    FOR_EACH_BELOW (i, count)
        order[i] = i;
    remove_line(order, count, "first first");
    remove_line(shuffled(count), count, "in any order");
}

static void graph_edges(size_t count)
{
    CUgraph graph = new_graph();
    const size_t *order = shuffled(count);
    CUgraphNode root = add_kernel(graph, NULL, 0), end = add_kernel(graph, NULL, 0), *nodes = add_line(graph, count);
    end_phase(NULL);
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphAddDependencies(graph, (CUgraphNode[]){root, nodes[i]}, (CUgraphNode[]){nodes[i], end}, NULL, 2));
    end_phase("add");
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphRemoveDependencies(graph, &root, &nodes[order[i]], NULL, 1));
    end_phase("remove, in any order");
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphDestroyNode(nodes[i]));
    end_phase("remove with their nodes");
}

static CUgraphNode *add_children(CUgraph graph, size_t count)
{
    CUgraph child = new_graph();
    CUgraphNode *nodes = ITEMS(CUgraphNode, count);
    add_kernel(child, NULL, 0);
    add_kernel(child, NULL, 0);
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphAddChildGraphNode(&nodes[i], graph, i ? &nodes[i - 1] : NULL, i > 0, child));
    return nodes;
}

static void graph_children(size_t count)
{
    CUgraph graph = new_graph();
    add_children(graph, count);
    end_phase("build");
    run_and_destroy(graph, 2 * count);
}

static void graph_lookups(size_t count)
{
    CUgraph graph = new_graph(), clone;
    CUgraphExec executable;
    CUgraphNode *nodes = add_line(graph, count), *children = add_children(graph, count), found;
    CUDA_KERNEL_NODE_PARAMS kernel = counting_node();
    NEED(cuGraphInstantiate(&executable, graph, 0));
    end_phase(NULL);
    NEED(cuGraphClone(&clone, graph));
    end_phase("clone");
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphNodeFindInClone(&found, nodes[i], clone));
    end_phase("find in the clone");
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphExecKernelNodeSetParams(executable, nodes[i], &kernel));
    end_phase("set each kernel");
    FOR_EACH_BELOW (i, count) {
        CUgraph child;
        NEED(cuGraphChildGraphNodeGetGraph(children[i], &child));
        NEED(cuGraphGetNodes(child, &found, &(size_t){1}));
        NEED(cuGraphExecKernelNodeSetParams(executable, found, &kernel));
    }
    end_phase("set one in each child");
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphNodeSetEnabled(executable, nodes[i], false));
    end_phase("disable each");
}

static void graph_execs(size_t count)
{
    CUgraph graph = new_graph();
    CUgraphExec *executables = ITEMS(CUgraphExec, count);
    add_line(graph, 2);
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphInstantiate(&executables[i], graph, 0));
    end_phase("instantiate");
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphLaunch(executables[i], stream));
    end_phase("launch");
    expect_count(2 * count);
    FOR_EACH_BELOW (i, count)
        NEED(cuGraphExecDestroy(executables[i]));
    end_phase("destroy");
}

static void do_nothing(UNUSED void *data)
{
}

static void graph_objects(size_t count)
{
    CUgraph graph = new_graph();
    add_kernel(graph, NULL, 0);
    FOR_EACH_BELOW (i, count) {
        CUuserObject object;
        NEED(cuUserObjectCreate(&object, &counter, do_nothing, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
        NEED(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    }
    end_phase("retain");
    NEED(cuGraphDestroy(graph));
    end_phase("destroy");
}

#define CASE(name, count)  \
    {                      \
#name, name, count \
    }

const struct scale_case graph_cases[] = {
    CASE(graph_line, 10000),    CASE(graph_malloc, 2000),
    CASE(graph_fork, 10000),    CASE(graph_side, 10000),
    CASE(graph_streams, 5000),  CASE(graph_appends, 10000),
    CASE(graph_fan, 10000),     CASE(graph_remove, 40000),
    CASE(graph_edges, 40000),   CASE(graph_children, 2000),
    CASE(graph_lookups, 10000), CASE(graph_execs, 10000),
    CASE(graph_objects, 2000),  {0},
};
