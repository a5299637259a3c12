/* A program's graphs, built node by node or captured. */
#include "tests/libcuda/order/run.h"

struct dependencies {
    CUgraphNode nodes[2 * MAX_NODES + 2]; /* a conditional node comes with a kernel */
    size_t count;
    bool early; /* the one edge is programmatic */
};

static void fill_graph(CUgraph handle, int index);

static CUgraphNode add(CUgraph graph, const struct dependencies *after, CUgraphNodeParams *parameters)
{
    CUgraphNode node;
    const CUgraphEdgeData early = {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    REQUIRE(cuGraphAddNode(&node, graph, after->count ? after->nodes : NULL, after->early ? &early : NULL, after->count,
                           parameters));
    return node;
}

static CUgraphNode add_decision(CUgraph graph, const struct dependencies *after, const struct step *step,
                                CUgraphConditionalHandle handle)
{
    struct launch launch;
    describe_decision(&launch, step, handle);
    CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_KERNEL};
    parameters.kernel = launch.node;
    return add(graph, after, &parameters);
}

/* A kernel sets the condition before the node, and again at the end of a loop's body. */
static CUgraphNode add_conditional(CUgraph graph, const struct dependencies *after, const struct step *step)
{
    CUcontext context = runner.contexts[context_of(runner.program, step)];
    CUgraphConditionalNodeType type = step->kind == IF      ? CU_GRAPH_COND_TYPE_IF
                                      : step->kind == WHILE ? CU_GRAPH_COND_TYPE_WHILE
                                                            : CU_GRAPH_COND_TYPE_SWITCH;
    CUgraphConditionalHandle handle;
    REQUIRE(cuGraphConditionalHandleCreate(&handle, graph, context, 0, 0));
    struct dependencies decided = {{add_decision(graph, after, step, handle)}, 1};
    CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
    parameters.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){handle, type, 1, NULL, context};
    CUgraphNode node = add(graph, &decided, &parameters);
    CUgraph body = parameters.conditional.phGraph_out[0];
    fill_graph(body, step->object);
    if (step->kind == WHILE) {
        struct dependencies all = {.count = COUNT_OF(all.nodes)};
        REQUIRE(cuGraphGetNodes(body, all.nodes, &all.count));
        add_decision(body, &all, step, handle);
    }
    return node;
}

static CUgraphNode add_child(CUgraph graph, const struct dependencies *after, const struct step *step)
{
    CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_GRAPH};
    CUgraph child;
    REQUIRE(cuGraphCreate(&child, 0));
    fill_graph(child, step->object);
    parameters.graph.graph = child;
    CUgraphNode node = add(graph, after, &parameters);
    REQUIRE(cuGraphDestroy(child));
    return node;
}

static CUgraphNode add_step(CUgraph graph, const struct dependencies *after, const struct step *step)
{
    static const CUgraphNodeType types[STEP_KINDS] = {
        [KERNEL] = CU_GRAPH_NODE_TYPE_KERNEL,       [HOST_FUNCTION] = CU_GRAPH_NODE_TYPE_HOST,
        [FILL] = CU_GRAPH_NODE_TYPE_MEMSET,         [COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
        [ALLOCATE] = CU_GRAPH_NODE_TYPE_MEM_ALLOC,  [FREE] = CU_GRAPH_NODE_TYPE_MEM_FREE,
        [RECORD] = CU_GRAPH_NODE_TYPE_EVENT_RECORD, [WAIT] = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
        [EMPTY] = CU_GRAPH_NODE_TYPE_EMPTY,
    };
    if (has_body(step))
        return (step->kind == CHILD ? add_child : add_conditional)(graph, after, step);
    int context = context_of(runner.program, step);
    CUgraphNodeParams parameters = {types[step->kind]};
    struct launch launch;
    switch (step->kind) {
    case KERNEL:
        describe_touch(&launch, step);
        parameters.kernel = launch.node;
        break;
    case HOST_FUNCTION: parameters.host = (CUDA_HOST_NODE_PARAMS_v2){touch_on_host, bind_host_touch(step)}; break;
    case FILL: parameters.memset = describe_fill(step); break;
    case COPY:
        parameters.memcpy.copyCtx = runner.contexts[context];
        parameters.memcpy.copyParams = describe_copy(step);
        break;
    case ALLOCATE:
        parameters.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
        parameters.alloc.poolProps.location = (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device_of(context)};
        parameters.alloc.bytesize = bytes_of(step->buffer);
        break;
    case FREE: parameters.free.dptr = runner.addresses[step->buffer]; break;
    case RECORD: parameters.eventRecord.event = runner.events[step->object]; break;
    case WAIT: parameters.eventWait.event = runner.events[step->object]; break;
    default: break;
    }
    CUgraphNode node = add(graph, after, &parameters);
    if (step->kind == ALLOCATE)
        runner.addresses[step->buffer] = parameters.alloc.dptr;
    return node;
}

static void build(CUgraph handle, const struct graph *graph)
{
    CUgraphNode nodes[MAX_NODES];
    for (unsigned i = 0; i < graph->node_count; i++) {
        struct dependencies after = {.early = starts_early(&graph->nodes[i])};
        FOR_EACH_BIT (earlier, graph->nodes[i].after)
            after.nodes[after.count++] = nodes[earlier];
        nodes[i] = add_step(handle, &after, &graph->nodes[i]);
    }
}

static void capture_step(CUgraph handle, const struct step *step, CUstream stream)
{
    if (has_body(step)) { /* no call captures these */
        CUstreamCaptureStatus status;
        const CUgraphNode *nodes;
        struct dependencies after = {0};
        REQUIRE(cuStreamGetCaptureInfo(stream, &status, NULL, NULL, &nodes, NULL, &after.count));
        for (size_t i = 0; i < after.count; i++)
            after.nodes[i] = nodes[i];
        CUgraphNode node = add_step(handle, &after, step);
        REQUIRE(cuStreamUpdateCaptureDependencies(stream, &node, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    } else if (step->kind == RECORD) {
        REQUIRE(cuEventRecordWithFlags(runner.events[step->object], stream, CU_EVENT_RECORD_EXTERNAL));
    } else if (step->kind == WAIT) {
        REQUIRE(cuStreamWaitEvent(stream, runner.events[step->object], CU_EVENT_WAIT_EXTERNAL));
    } else {
        issue(step, stream);
    }
}

/* Each node forks a stream of its own from the last one, so that it has just its own dependencies. */
static void capture(CUgraph handle, const struct graph *graph)
{
    CUstream streams[MAX_NODES + 1];
    CUevent events[MAX_NODES + 1];
    unsigned origin = graph->node_count;
    for (unsigned i = 0; i <= origin; i++) {
        REQUIRE(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
        REQUIRE(cuEventCreate(&events[i], CU_EVENT_DISABLE_TIMING));
    }
    REQUIRE(cuStreamBeginCaptureToGraph(streams[origin], handle, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_RELAXED));
    REQUIRE(cuEventRecord(events[origin], streams[origin]));
    for (unsigned i = 0; i < origin; i++) {
        FOR_EACH_BIT (earlier, graph->nodes[i].after | 1U << origin)
            REQUIRE(cuStreamWaitEvent(streams[i], events[earlier], 0));
        capture_step(handle, &graph->nodes[i], streams[i]);
        REQUIRE(cuEventRecord(events[i], streams[i]));
        REQUIRE(cuStreamWaitEvent(streams[origin], events[i], 0));
    }
    REQUIRE(cuStreamEndCapture(streams[origin], &handle));
    for (unsigned i = 0; i <= origin; i++) {
        REQUIRE(cuStreamDestroy(streams[i]));
        REQUIRE(cuEventDestroy(events[i]));
    }
}

static void fill_graph(CUgraph handle, int index)
{
    const struct graph *graph = &runner.program->graphs[index];
    (graph->captured ? capture : build)(handle, graph);
}

CUgraphExec instantiate(int graph)
{
    CUgraph handle;
    CUgraphExec executable;
    REQUIRE(cuGraphCreate(&handle, 0));
    fill_graph(handle, graph);
    REQUIRE(cuGraphInstantiate(&executable, handle, 0));
    REQUIRE(cuGraphDestroy(handle));
    return executable;
}
