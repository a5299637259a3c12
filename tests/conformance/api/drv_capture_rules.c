/* Stream capture in detail: threads and modes, merges, external events, edited dependencies and graphs in captures. */
#include "conform.h"
#include <pthread.h>

static CUfunction affine;
static CUdeviceptr data;
static CUstream origin, side;
static CUevent event;
static const char *scenario;

static const char *step(const char *name)
{
    return label("%s, %s", scenario, name);
}

static CUresult apply(CUstream stream, unsigned mul, unsigned add)
{
    unsigned count = 1;
    return launch(affine, count, stream, (void *[]){&data, &count, &mul, &add});
}

static void start(const char *name, CUstreamCaptureMode mode)
{
    scenario = name;
    NEED(cuMemsetD32(data, 1, 1));
    NEED(cuCtxSynchronize());
    NEED(cuStreamCreate(&origin, CU_STREAM_NON_BLOCKING));
    NEED(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    NEED(cuEventCreate(&event, 0));
    NEED(cuStreamBeginCapture(origin, mode));
    NEED(apply(origin, 2, 1));
}

static CUgraph finish(void)
{
    CUgraph graph = NULL;
    CUgraphNode nodes[8];
    CUgraphNodeType type;
    size_t count = COUNT(nodes), edges;
    CUresult result = cuStreamEndCapture(origin, &graph);

    printf("%s, end: %s", scenario, status_name(result));
    if (!result) {
        NEED(cuGraphGetNodes(graph, nodes, &count));
        NEED(cuGraphGetEdges(graph, NULL, NULL, NULL, &edges));
        printf(", %zu edges, types", edges);
        for (size_t i = 0; i < count; i++) {
            NEED(cuGraphNodeGetType(nodes[i], &type));
            printf(" %d", type);
        }
    }
    printf("\n");
    return result ? NULL : graph;
}

static void replay(CUgraph graph)
{
    CUgraphExec exec;
    if (!graph)
        return;
    NEED(cuGraphInstantiate(&exec, graph, 0));
    NEED(cuGraphLaunch(exec, origin));
    SHOW_INT(step("word"), cuStreamSynchronize(origin), device_word(data));
}

static void *allocate(void *context)
{
    CUdeviceptr pointer;
    NEED(cuCtxSetCurrent(context));
    SHOW(step("allocate"), cuMemAlloc(&pointer, 256));
    return NULL;
}

static void *end(void *context)
{
    NEED(cuCtxSetCurrent(context));
    finish();
    return NULL;
}

static void in_thread(void *(*function)(void *))
{
    pthread_t thread;
    CUcontext context;
    NEED(cuCtxGetCurrent(&context));
    pthread_create(&thread, NULL, function, context);
    pthread_join(thread, NULL);
}

static void modes(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUstreamCaptureStatus status;
    CUdeviceptr pointer;

    start("another thread, global", CU_STREAM_CAPTURE_MODE_GLOBAL);
    in_thread(allocate);
    finish();
    start("another thread, thread-local", CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    in_thread(allocate);
    finish();
    start("relaxed thread", CU_STREAM_CAPTURE_MODE_GLOBAL);
    SHOW_INT(step("mode before"), cuThreadExchangeStreamCaptureMode(&mode), mode);
    SHOW(step("allocate"), cuMemAlloc(&pointer, 256));
    NEED(cuThreadExchangeStreamCaptureMode(&mode));
    finish();
    start("end in another thread, relaxed", CU_STREAM_CAPTURE_MODE_RELAXED);
    in_thread(end);
    start("end in another thread, global", CU_STREAM_CAPTURE_MODE_GLOBAL);
    in_thread(end);
    SHOW_INT(step("status"), cuStreamIsCapturing(origin, &status), status);
    finish();
}

static void other_calls(void)
{
    const CUstreamCaptureMode global = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUstreamCaptureStatus status;
    CUdeviceptr pointer = device_alloc(256);
    unsigned word;

    start("synchronize another stream", global);
    SHOW(step("call"), cuStreamSynchronize(side));
    finish();
    start("query another stream", global);
    SHOW(step("call"), cuStreamQuery(side));
    finish();
    start("query an outside event", global);
    NEED(cuEventRecord(event, side));
    SHOW(step("wait"), cuEventSynchronize(event));
    SHOW(step("call"), cuEventQuery(event));
    finish();
    start("legacy stream beside a non-blocking capture", global);
    SHOW_INT(step("status"), cuStreamIsCapturing(NULL, &status), status);
    SHOW(step("launch"), apply(NULL, 1, 0));
    SHOW(step("blocking copy"), cuMemcpyDtoH(&word, data, sizeof word));
    finish();
    start("free", global);
    SHOW(step("call"), cuMemFree(pointer));
    finish();
    start("bad launch", global);
    SHOW(step("call"),
         cuLaunchKernel(affine, 0, 1, 1, 1, 1, 1, 0, origin, (void *[]){&data, &word, &word, &word}, NULL));
    finish();
    start("synchronize the context, relaxed", CU_STREAM_CAPTURE_MODE_RELAXED);
    SHOW(step("call"), cuCtxSynchronize());
    finish();
}

static void events(void)
{
    const CUstreamCaptureMode global = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUstreamCaptureStatus status;
    CUgraph graph;

    start("wait for an event never recorded", global);
    SHOW(step("call"), cuStreamWaitEvent(origin, event, 0));
    finish();
    start("external events", global);
    SHOW(step("wait"), cuStreamWaitEvent(origin, event, CU_EVENT_WAIT_EXTERNAL));
    SHOW(step("record"), cuEventRecordWithFlags(event, origin, CU_EVENT_RECORD_EXTERNAL));
    replay(finish());
    SHOW(step("query"), cuEventQuery(event));
    start("event after the capture", global);
    NEED(cuEventRecord(event, origin));
    finish();
    SHOW(step("query"), cuEventQuery(event));
    SHOW(step("wait"), cuStreamWaitEvent(side, event, 0));
    SHOW_INT(step("status"), cuStreamIsCapturing(side, &status), status);
    start("merge", global);
    NEED(cuStreamBeginCapture(side, global));
    NEED(cuEventRecord(event, origin));
    SHOW(step("call"), cuStreamWaitEvent(side, event, 0));
    SHOW(step("end of the other"), cuStreamEndCapture(side, &graph));
    finish();
    start("end on the forked stream", global);
    NEED(cuEventRecord(event, origin));
    NEED(cuStreamWaitEvent(side, event, 0));
    SHOW(step("call"), cuStreamEndCapture(side, &graph));
    finish();
    start("fork with no work", global);
    NEED(cuEventRecord(event, origin));
    NEED(cuStreamWaitEvent(side, event, 0));
    finish();
    start("fork that is joined and destroyed", global);
    NEED(cuEventRecord(event, origin));
    NEED(cuStreamWaitEvent(side, event, 0));
    NEED(apply(side, 1, 10));
    NEED(cuEventRecord(event, side));
    NEED(cuStreamWaitEvent(origin, event, 0));
    NEED(cuStreamDestroy(side));
    NEED(apply(origin, 2, 0));
    replay(finish());
    start("legacy stream waits for a captured event", global);
    NEED(cuEventRecord(event, origin));
    SHOW(step("call"), cuStreamWaitEvent(NULL, event, 0));
    finish();
}

static void nothing(void *unused)
{
    (void)unused;
}

static void old_callback(CUstream stream, CUresult status, void *unused)
{
    (void)stream, (void)status, (void)unused;
}

static void contents(void)
{
    const CUstreamCaptureMode global = CU_STREAM_CAPTURE_MODE_GLOBAL;
    static unsigned pageable = 20;
    CUstreamCaptureStatus status;
    const CUgraphNode *leaves;
    CUgraphNode added;
    CUgraphExec exec;
    CUgraph graph;
    size_t count;

    start("all kinds of work", global);
    SHOW(step("pageable copy"), cuMemcpyHtoDAsync(data, &pageable, sizeof pageable, origin));
    SHOW(step("host function"), cuLaunchHostFunc(origin, nothing, NULL));
    SHOW(step("write a value"), cuStreamWriteValue32(origin, data + 4, 1, 0));
    SHOW(step("wait for it"), cuStreamWaitValue32(origin, data + 4, 1, CU_STREAM_WAIT_VALUE_EQ));
    pageable = 30;
    replay(finish());
    start("callback", global);
    SHOW(step("call"), cuStreamAddCallback(origin, old_callback, NULL, 0));
    finish();

    start("added node", global);
    NEED(cuStreamGetCaptureInfo(origin, &status, NULL, &graph, &leaves, NULL, &count));
    NEED(cuGraphAddEmptyNode(&added, graph, leaves, count));
    SHOW(step("set"), cuStreamUpdateCaptureDependencies(origin, &added, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    NEED(apply(origin, 3, 0));
    replay(graph = finish());
    SHOW(step("set outside a capture"), cuStreamUpdateCaptureDependencies(origin, &added, NULL, 1, 0));
    NEED(cuGraphInstantiate(&exec, graph, 0));

    start("launch a graph", global);
    SHOW(step("call"), cuGraphLaunch(exec, origin));
    replay(finish());

    scenario = "into a graph";
    SHOW(step("begin"), cuStreamBeginCaptureToGraph(origin, graph, &added, NULL, 1, global));
    NEED(apply(origin, 1, 0));
    show_bool(step("is the same graph"), finish() == graph);
}

int main(void)
{
    begin_with_context();
    affine = get_function(load_module("kernels.cubin"), "affine");
    data = device_alloc(256);
    other_calls();
    events();
    contents();
    modes();
    return 0;
}
