/* Stream capture, and the calls that a capture forbids. Each scenario has its own streams and event. */
#include "conform.h"

static CUfunction affine;
static CUdeviceptr data;
static CUstream origin, side;
static CUevent event;
static const char *scenario;

static const char *step(const char *name)
{
    return label("%s, %s", scenario, name);
}

static CUresult apply(CUstream stream, CUdeviceptr word, unsigned mul, unsigned add)
{
    unsigned count = 1;
    return launch(affine, count, stream, (void *[]){&word, &count, &mul, &add});
}

static void start(const char *name, CUstreamCaptureMode mode)
{
    scenario = name;
    NEED(cuStreamCreate(&origin, CU_STREAM_DEFAULT));
    NEED(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    NEED(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    NEED(cuStreamBeginCapture(origin, mode));
    NEED(apply(origin, data, 2, 1));
}

static void order(CUstream from, CUstream to)
{
    NEED(cuEventRecord(event, from));
    NEED(cuStreamWaitEvent(to, event, 0));
}

static CUgraph finish(void)
{
    CUstreamCaptureStatus status;
    CUgraph graph = NULL;
    size_t nodes;

    SHOW_INT(step("status before the end"), cuStreamIsCapturing(origin, &status), status);
    CUresult result = cuStreamEndCapture(origin, &graph);
    SHOW(step("end"), result);
    if (!result)
        SHOW_INT(step("nodes"), cuGraphGetNodes(graph, NULL, &nodes), nodes);
    SHOW_INT(step("status after the end"), cuStreamIsCapturing(origin, &status), status);
    return result ? NULL : graph;
}

static void replay(CUgraph graph)
{
    CUgraphExec exec;
    size_t edges;

    if (!graph)
        return;
    SHOW_INT(step("edges"), cuGraphGetEdges(graph, NULL, NULL, NULL, &edges), edges);
    NEED(cuGraphInstantiate(&exec, graph, 0));
    for (int launches = 0; launches < 3; launches++) {
        printf("%s, words after %d launches: %u %u\n", scenario, launches, device_word(data), device_word(data + 4));
        NEED(cuGraphLaunch(exec, origin));
    }
    NEED(cuStreamSynchronize(origin));
}

static void good_captures(void)
{
    CUstreamCaptureStatus status;
    cuuint64_t id, side_id;
    size_t leaves;
    CUdeviceptr scratch;

    start("fork and join", CU_STREAM_CAPTURE_MODE_GLOBAL);
    order(origin, side);
    NEED(apply(origin, data, 3, 0));
    NEED(apply(side, data + 4, 1, 5));
    NEED(cuStreamGetCaptureInfo(side, &status, &side_id, NULL, NULL, NULL, NULL));
    order(side, origin);
    const CUgraphNode *nodes;
    NEED(cuStreamGetCaptureInfo(origin, &status, &id, NULL, &nodes, NULL, &leaves));
    show_bool(step("both streams have one capture id"), id == side_id);
    show_int(step("leaves after the join"), leaves);
    replay(finish());

    start("stream-ordered memory", CU_STREAM_CAPTURE_MODE_GLOBAL);
    NEED(cuMemAllocAsync(&scratch, 256, origin));
    NEED(cuMemsetD32Async(scratch, 11, 1, origin));
    NEED(apply(origin, scratch, 2, 0));
    NEED(cuMemcpyDtoDAsync(data + 4, scratch, 4, origin));
    NEED(cuMemFreeAsync(scratch, origin));
    replay(finish());
}

static void bad_captures(void)
{
    const CUstreamCaptureMode global = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUstreamCaptureStatus status;
    CUdeviceptr pointer;
    CUgraph graph;

    SHOW("capture the legacy stream", cuStreamBeginCapture(NULL, global));
    SHOW("end without a begin", cuStreamEndCapture(side, &graph));

    start("begin twice", global);
    SHOW(step("call"), cuStreamBeginCapture(origin, global));
    finish();

    start("synchronize the stream", global);
    SHOW(step("call"), cuStreamSynchronize(origin));
    SHOW(step("next launch"), apply(origin, data, 1, 0));
    finish();

    start("synchronize the context", global);
    SHOW(step("call"), cuCtxSynchronize());
    finish();

    start("query a captured event", global);
    NEED(cuEventRecord(event, origin));
    SHOW(step("call"), cuEventQuery(event));
    finish();

    start("allocate in global mode", global);
    SHOW(step("call"), cuMemAlloc(&pointer, 256));
    finish();

    start("allocate in relaxed mode", CU_STREAM_CAPTURE_MODE_RELAXED);
    SHOW(step("call"), cuMemAlloc(&pointer, 256));
    finish();

    start("use the legacy stream", global);
    SHOW(step("its capture status"), cuStreamIsCapturing(NULL, &status));
    SHOW(step("call"), apply(NULL, data, 1, 0));
    finish();

    start("wait for outside work", global);
    NEED(apply(side, data, 1, 0));
    NEED(cuEventRecord(event, side));
    SHOW(step("call"), cuStreamWaitEvent(origin, event, 0));
    finish();

    start("fork without a join", global);
    order(origin, side);
    NEED(apply(side, data, 1, 0));
    finish();
}

int main(void)
{
    begin_with_context();
    affine = get_function(load_module("kernels.cubin"), "affine");
    data = device_alloc(256);
    NEED(cuMemsetD32(data, 1, 2));
    NEED(cuCtxSynchronize());
    good_captures();
    bad_captures();
    SHOW("synchronize at the end", cuCtxSynchronize());
    return 0;
}
