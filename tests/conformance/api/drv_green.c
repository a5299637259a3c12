/* Green contexts: their handles, streams, events and graphs, and wrong arguments. */
#include "green.h"

enum { GROUP = 16 };

#define ASK(call) SHOW(#call, call)

static CUcontext primary, contexts[2];
static CUdevResource groups[2], rest;
static CUgreenCtx greens[2];
static CUstream streams[2], plain;
static struct sms owned[2];

static const char *name_of(const void *handle)
{
    return !handle                 ? "none"
           : handle == primary     ? "primary"
           : handle == contexts[0] ? "first, as a context"
           : handle == contexts[1] ? "second, as a context"
           : handle == greens[0]   ? "first"
           : handle == greens[1]   ? "second"
                                   : "another";
}

static void show_place(const char *what, CUresult result, CUstream stream)
{
    if (result) {
        SHOW(what, result);
        return;
    }
    struct sms sms = marked_sms(stream);
    printf("%s: %d SMs of the first, %d of the second, others %s\n", what, shared_sms(sms, owned[0]),
           shared_sms(sms, owned[1]),
           count_sms(sms) > shared_sms(sms, owned[0]) + shared_sms(sms, owned[1]) ? "too" : "not");
}

static void wrong_arguments(void)
{
    CUdevResource out[2], blank = {0}, pair[2] = {groups[0], groups[0]};
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    CUstream stream;
    unsigned one = 1, none = 0;
    unsigned long long id;
    ASK(cuDevSmResourceSplitByCount(out, NULL, &whole, NULL, 0, 8));
    ASK(cuDevSmResourceSplitByCount(out, &one, NULL, NULL, 0, 8));
    ASK(cuDevSmResourceSplitByCount(out, &none, &whole, NULL, 0, 8));
    ASK(cuDevSmResourceSplitByCount(out, &one, &blank, NULL, 0, 8));
    ASK(cuDevSmResourceSplitByCount(out, &one, &whole, NULL, 4, 8));
    ASK(cuDevSmResourceSplitByCount(out, &one, &groups[0], NULL, 0, 8));
    ASK(cuDevSmResourceSplitByCount(out, &one, &rest, NULL, 0, 8));
    SHOW_TEXT("the rest of a trial", cuDevSmResourceSplitByCount(NULL, &none, &whole, &blank, 0, 64), describe(&blank));
    blank = (CUdevResource){0};
    ASK(cuDevResourceGenerateDesc(NULL, groups, 1));
    ASK(cuDevResourceGenerateDesc(&description, NULL, 1));
    ASK(cuDevResourceGenerateDesc(&description, &blank, 1));
    SHOW("describe a group twice", cuDevResourceGenerateDesc(&description, pair, 2));
    pair[1] = rest;
    SHOW("describe a group and the rest", cuDevResourceGenerateDesc(&description, pair, 2));
    pair[1] = whole;
    SHOW("describe a group and the whole", cuDevResourceGenerateDesc(&description, pair, 2));
    one = 1;
    NEED(cuDevSmResourceSplitByCount(&pair[0], &one, &whole, NULL, 0, GROUP));
    pair[1] = groups[1];
    SHOW("describe groups of two splits", cuDevResourceGenerateDesc(&description, pair, 2));
    NEED(cuDevResourceGenerateDesc(&description, groups, 1));
    ASK(cuGreenCtxCreate(NULL, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    ASK(cuGreenCtxCreate(&green, NULL, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    ASK(cuGreenCtxCreate(&green, description, 99, CU_GREEN_CTX_DEFAULT_STREAM));
    ASK(cuGreenCtxCreate(&green, description, 0, 0));
    ASK(cuGreenCtxCreate(&green, description, 0, 3));
    for (int use = 0; use < 2; use++) {
        CUresult result = cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
        SHOW(label("use %d of a description", use), result ? result : cuGreenCtxDestroy(green));
    }
    ASK(cuGreenCtxDestroy(NULL));
    ASK(cuCtxFromGreenCtx(NULL, greens[0]));
    ASK(cuCtxFromGreenCtx(&context, NULL));
    ASK(cuGreenCtxGetDevResource(NULL, out, CU_DEV_RESOURCE_TYPE_SM));
    ASK(cuGreenCtxGetDevResource(greens[0], NULL, CU_DEV_RESOURCE_TYPE_SM));
    ASK(cuGreenCtxGetDevResource(greens[0], out, CU_DEV_RESOURCE_TYPE_INVALID));
    ASK(cuGreenCtxStreamCreate(NULL, greens[0], CU_STREAM_NON_BLOCKING, 0));
    ASK(cuGreenCtxStreamCreate(&stream, NULL, CU_STREAM_NON_BLOCKING, 0));
    ASK(cuGreenCtxStreamCreate(&stream, greens[0], CU_STREAM_DEFAULT, 0));
    ASK(cuGreenCtxStreamCreate(&stream, greens[0], 3, 0));
    ASK(cuGreenCtxGetId(NULL, &id));
    ASK(cuGreenCtxGetId(greens[0], NULL));
    ASK(cuGreenCtxRecordEvent(greens[0], NULL));
    ASK(cuGreenCtxWaitEvent(greens[0], NULL));
    CUevent event;
    NEED(cuEventCreate(&event, 0));
    ASK(cuGreenCtxRecordEvent(NULL, event));
    ASK(cuGreenCtxWaitEvent(NULL, event));
}

static void show_owners(const char *what, CUstream stream)
{
    CUcontext context;
    CUgreenCtx green;
    SHOW_TEXT(label("context of %s", what), cuStreamGetCtx(stream, &context), name_of(context));
    SHOW_TEXT(label("main context of %s", what), cuStreamGetCtx_v2(stream, &context, &green), name_of(context));
    SHOW_TEXT(label("green context of %s", what), cuStreamGetGreenCtx(stream, &green), name_of(green));
}

static void as_current(void)
{
    CUcontext context;
    CUstream stream;
    CUdevResource resource;
    CUdevice device;
    unsigned long long ids[4];
    unsigned version;
    size_t limit;
    int value;
    show_owners("a green stream", streams[0]);
    NEED(cuCtxPushCurrent(contexts[0]));
    SHOW_TEXT("current", cuCtxGetCurrent(&context), name_of(context));
    SHOW_INT("device", cuCtxGetDevice(&device), device);
    SHOW_INT("version", cuCtxGetApiVersion(contexts[0], &version), version);
    SHOW_INT("SMs of the device", cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0),
             value == (int)whole.sm.smCount);
    SHOW_TEXT("resource", cuCtxGetDevResource(contexts[0], &resource, CU_DEV_RESOURCE_TYPE_SM), describe(&resource));
    NEED(cuCtxGetId(primary, &ids[0]));
    SHOW_BOOL("has the primary's id", cuCtxGetId(NULL, &ids[1]), ids[1] == ids[0]);
    SHOW_BOOL("green id is the context's", cuGreenCtxGetId(NULL, &ids[2]), ids[2] == ids[1]);
    SHOW_BOOL("green ids differ", cuGreenCtxGetId(greens[1], &ids[3]), ids[3] != ids[2]);
    SHOW_INT("stack limit", cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE), limit);
    SHOW("set a limit", cuCtxSetLimit(CU_LIMIT_STACK_SIZE, limit));
    int grid, block;
    SHOW_INT("the best grid", cuOccupancyMaxPotentialBlockSize(&grid, &block, where, NULL, 0, 0), grid);
    SHOW_TEXT("context of new memory", cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, device_alloc(MIB)),
              name_of(context));
    show_owners("the null stream", NULL);
    show_owners("the thread's stream", CU_STREAM_PER_THREAD);
    show_place("null stream", mark_sms(NULL), NULL);
    show_place("legacy stream", mark_sms(CU_STREAM_LEGACY), CU_STREAM_LEGACY);
    show_place("thread's stream", mark_sms(CU_STREAM_PER_THREAD), CU_STREAM_PER_THREAD);
    show_place("the primary's stream", mark_sms(plain), plain);
    show_place("the other's stream", mark_sms(streams[1]), streams[1]);
    for (unsigned flags = 0; flags <= CU_STREAM_NON_BLOCKING; flags++) {
        CUresult result = cuStreamCreate(&stream, flags);
        show_place(label("new stream with flags %u", flags), result ? result : mark_sms(stream), stream);
        if (!result)
            SHOW_INT(label("flags of stream %u", flags), cuStreamGetFlags(stream, &version), version);
    }
    CUgraph graph;
    SHOW("capture the null stream",
         cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_RELAXED) ?: cuStreamEndCapture(NULL, &graph));
    SHOW_TEXT("popped", cuCtxPopCurrent(&context), name_of(context));
}

static CUresult wait_in(CUcontext context)
{
    NEED(cuCtxPushCurrent(context));
    CUresult result = cuCtxSynchronize();
    NEED(cuCtxPopCurrent(NULL));
    return result;
}

static CUresult mark_in(CUcontext context, CUstream stream, CUevent done)
{
    NEED(cuCtxPushCurrent(context));
    NEED(mark_sms(stream));
    NEED(cuEventRecord(done, stream));
    NEED(cuCtxPopCurrent(NULL));
    settle();
    return cuEventQuery(done);
}

static void order(void)
{
    CUevent first, second, all, done;
    CUstream blocking, green_blocking;
    struct gate gate = {0};
    NEED(cuEventCreate(&first, 0));
    NEED(cuEventCreate(&second, 0));
    NEED(cuEventCreate(&all, 0));
    NEED(cuEventCreate(&done, 0));
    NEED(cuLaunchHostFunc(streams[0], gate_wait, &gate));
    NEED(cuGreenCtxRecordEvent(greens[0], first));
    NEED(cuGreenCtxRecordEvent(greens[1], second));
    NEED(cuCtxRecordEvent(primary, all));
    settle();
    SHOW("event of the busy one", cuEventQuery(first));
    SHOW("event of the idle one", cuEventQuery(second));
    SHOW("event of the primary", cuEventQuery(all));
    SHOW_BOOL("waiting for the idle one returns", wait_in(contexts[1]), gate_holds(&gate));
    NEED(cuGreenCtxWaitEvent(greens[1], first));
    SHOW("work of the one that waits", mark_in(primary, streams[1], done));
    SHOW("work of the primary meanwhile", mark_in(primary, plain, done));
    gate_open(&gate);
    SHOW_BOOL("waiting for the primary covers both", wait_in(primary),
              !cuStreamQuery(streams[0]) && !cuStreamQuery(streams[1]));

    NEED(cuStreamCreate(&blocking, 0));
    NEED(cuCtxPushCurrent(contexts[0]));
    CUresult has_blocking = cuStreamCreate(&green_blocking, 0);
    NEED(cuCtxPopCurrent(NULL));
    const struct {
        const char *name;
        CUcontext context;
        CUstream stream;
    } places[] = {{"the primary's null stream", primary, NULL},
                  {"the primary's blocking stream", primary, blocking},
                  {"a green null stream", contexts[0], NULL},
                  {"another green null stream", contexts[1], NULL},
                  {"a green blocking stream", contexts[0], green_blocking}};
    size_t count = COUNT(places) - (has_blocking != CUDA_SUCCESS);
    for (size_t held = 0; held < count; held++) {
        for (size_t other = 0; other < count; other++) {
            if (other == held)
                continue;
            gate = (struct gate){0};
            NEED(cuCtxPushCurrent(places[held].context));
            NEED(cuLaunchHostFunc(places[held].stream, gate_wait, &gate));
            NEED(cuCtxPopCurrent(NULL));
            CUresult result = mark_in(places[other].context, places[other].stream, done);
            SHOW(label("%s behind %s", places[other].name, places[held].name), result);
            gate_open(&gate);
            NEED(wait_in(primary));
        }
    }
    marked_sms(plain);
}

static CUgraph captured_in(CUstream stream)
{
    CUgraph graph;
    NEED(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    NEED(mark_sms(stream));
    NEED(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec show_graph(const char *what, CUgraph graph)
{
    CUgraphExec executable;
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS parameters;
    size_t count = 1;
    NEED(cuGraphGetNodes(graph, &node, &count));
    SHOW_TEXT(label("%s, context of the node", what), cuGraphKernelNodeGetParams(node, &parameters),
              name_of(parameters.ctx));
    NEED(cuGraphInstantiate(&executable, graph, 0));
    show_place(label("%s, in a plain stream", what), cuGraphLaunch(executable, plain), plain);
    show_place(label("%s, in the second", what), cuGraphLaunch(executable, streams[1]), streams[1]);
    return executable;
}

static CUgraph built_with(CUDA_KERNEL_NODE_PARAMS parameters, CUcontext current)
{
    CUgraph graph;
    CUgraphNode node;
    NEED(cuCtxPushCurrent(current));
    NEED(cuGraphCreate(&graph, 0));
    NEED(cuGraphAddKernelNode(&node, graph, NULL, 0, &parameters));
    NEED(cuCtxPopCurrent(NULL));
    return graph;
}

static void graphs(void)
{
    CUgraphExecUpdateResultInfo info;
    CUlibrary library;
    CUDA_KERNEL_NODE_PARAMS parameters = {where, SPREAD_BLOCKS, 1, 1, WARP, 1, 1, 0, where_parameters};
    CUgraphExec executable = show_graph("captured in the first", captured_in(streams[0]));
    CUresult result = cuGraphExecUpdate(executable, captured_in(streams[1]), &info);
    show_place("updated from the second", result ? result : cuGraphLaunch(executable, plain), plain);
    result = cuGraphExecUpdate(executable, captured_in(streams[0]), &info);
    show_place("updated from the first", result ? result : cuGraphLaunch(executable, plain), plain);
    CUgraph graph = captured_in(streams[0]);
    CUgraphNode only;
    size_t count = 1;
    NEED(cuGraphGetNodes(graph, &only, &count));
    NEED(cuGraphInstantiate(&executable, graph, 0));
    result = cuGraphExecKernelNodeSetParams(executable, only, &parameters);
    show_place("a new function for the executable", result ? result : cuGraphLaunch(executable, plain), plain);
    NEED(cuGraphKernelNodeSetParams(only, &parameters));
    show_graph("a new function for the node", graph);
    result = cuGraphExecUpdate(executable, captured_in(plain), &info);
    show_place("updated from a plain stream", result ? result : cuGraphLaunch(executable, plain), plain);
    show_graph("captured in a plain stream", captured_in(plain));
    show_graph("built while the first is current", built_with(parameters, contexts[0]));
    parameters.ctx = contexts[0];
    show_graph("a function with the first", built_with(parameters, primary));
    CUgraph made;
    CUgraphNode node;
    CUgraphNodeParams general = {CU_GRAPH_NODE_TYPE_KERNEL};
    memcpy(&general.kernel, &parameters, sizeof parameters);
    NEED(cuGraphCreate(&made, 0));
    result = cuGraphAddNode(&node, made, NULL, NULL, 0, &general);
    if (result)
        SHOW("the same as any node", result);
    else
        show_graph("the same as any node", made);
    parameters.func = NULL;
    NEED(cuLibraryLoadData(&library, where_ptx, NULL, NULL, 0, NULL, NULL, 0));
    NEED(cuLibraryGetKernel(&parameters.kern, library, "where"));
    show_graph("a kernel with the first", built_with(parameters, primary));
    show_graph("a kernel with the first, under the second", built_with(parameters, contexts[1]));
    parameters.ctx = NULL;
    show_graph("a kernel while the first is current", built_with(parameters, contexts[0]));
}

static void cooperation(void)
{
    int per_sm;
    NEED(cuOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, where, 1024, 0));
    show_place("a cooperative grid that fills it",
               cuLaunchCooperativeKernel(where, per_sm * GROUP, 1, 1, 1024, 1, 1, 0, streams[0], where_parameters),
               streams[0]);
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {8, 1, 1}};
    CUlaunchConfig config = {SPREAD_BLOCKS, 1, 1, WARP, 1, 1, 0, streams[1], &cluster, 1};
    show_place("clusters of 8", cuLaunchKernelEx(&config, where, where_parameters, NULL), streams[1]);
}

static void lifetime(void)
{
    unsigned flags;
    int active;
    CUdevResource resource;
    CUgreenCtx both = green_of(groups, 2);
    CUstream stream = stream_of(both);
    SHOW_TEXT("two groups in one", cuGreenCtxGetDevResource(both, &resource, CU_DEV_RESOURCE_TYPE_SM),
              describe(&resource));
    show_place("its kernel", mark_sms(stream), stream);
    NEED(cuStreamDestroy(stream));
    NEED(cuStreamDestroy(streams[0]));
    NEED(cuStreamDestroy(streams[1]));
    NEED(cuCtxSetCurrent(contexts[0]));
    SHOW("destroy the current one", cuGreenCtxDestroy(greens[0]));
    CUcontext context;
    SHOW_TEXT("current then", cuCtxGetCurrent(&context), name_of(context));
    NEED(cuCtxSetCurrent(primary));
    NEED(cuGreenCtxDestroy(greens[1]));
    NEED(cuDevicePrimaryCtxRelease(0));
    SHOW_BOOL("a green context keeps the primary", cuDevicePrimaryCtxGetState(0, &flags, &active), active);
    NEED(cuGreenCtxDestroy(both));
    SHOW_BOOL("and no longer", cuDevicePrimaryCtxGetState(0, &flags, &active), active);
}

int main(void)
{
    unsigned count = COUNT(groups);
    primary = begin_with_resources();
    NEED(cuStreamCreate(&plain, CU_STREAM_NON_BLOCKING));
    NEED(cuDevSmResourceSplitByCount(groups, &count, &whole, &rest, 0, GROUP));
    for (unsigned i = 0; i < count; i++) {
        greens[i] = green_of(&groups[i], 1);
        NEED(cuCtxFromGreenCtx(&contexts[i], greens[i]));
        streams[i] = stream_of(greens[i]);
        owned[i] = sms_of(streams[i]);
        show_int(label("SMs of group %u", i), count_sms(owned[i]));
    }
    show_int("SMs of both", shared_sms(owned[0], owned[1]));
    show_bool("the two handles are one", (void *)contexts[0] == (void *)greens[0]);
    as_current();
    graphs();
    cooperation();
    order();
    wrong_arguments();
    lifetime();
    return 0;
}
