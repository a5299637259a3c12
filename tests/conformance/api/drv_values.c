/* Values that streams wait for and write, events of whole contexts, and smaller questions. */
#include "conform.h"

static CUstream stream, other;
static CUdeviceptr words;

static CUstreamBatchMemOpParams write_op(unsigned index, unsigned value)
{
    return (CUstreamBatchMemOpParams){
        .writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, words + index * sizeof value, .value = value}};
}

static void waits(void)
{
    static const struct {
        const char *name;
        unsigned flags;
        uint64_t before, wanted, after;
    } cases[] = {
        {"at least, past the wrap", CU_STREAM_WAIT_VALUE_GEQ, UINT64_MAX - 1, 1, 2},
        {"equal in the high half", CU_STREAM_WAIT_VALUE_EQ, 5, UINT64_C(1) << 40 | 5, UINT64_C(1) << 40 | 5},
        {"and", CU_STREAM_WAIT_VALUE_AND, 1, 6, 4},
        {"nor", CU_STREAM_WAIT_VALUE_NOR, UINT64_MAX, 0, UINT64_MAX - 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        NEED(cuStreamWriteValue64(stream, words, cases[i].before, 0));
        NEED(cuStreamSynchronize(stream));
        NEED(cuStreamWaitValue64(stream, words, cases[i].wanted, cases[i].flags));
        settle();
        SHOW(cases[i].name, cuStreamQuery(stream));
        NEED(cuStreamWriteValue64(other, words, cases[i].after, 0));
        NEED(cuCtxSynchronize());
    }
    SHOW("a misaligned write", cuStreamWriteValue64(stream, words + 4, 0, 0));
}

static void batches(CUcontext context)
{
    CUstreamBatchMemOpParams operations[] = {
        write_op(0, 7),
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, words, .value = 7, .flags = CU_STREAM_WAIT_VALUE_EQ}},
        {.memoryBarrier = {CU_STREAM_MEM_OP_BARRIER, CU_STREAM_MEMORY_BARRIER_TYPE_GPU}},
        write_op(1, 8),
    };
    CUDA_BATCH_MEM_OP_NODE_PARAMS given = {context, COUNT(operations), operations, 0}, read;
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    SHOW("a batch", cuStreamBatchMemOp(NULL, COUNT(operations), operations, 0));
    show_int("its last word", device_word(words + 4));
    SHOW("an empty batch", cuStreamBatchMemOp(stream, 0, operations, 0));
    NEED(cuGraphCreate(&graph, 0));
    NEED(cuGraphAddBatchMemOpNode(&node, graph, NULL, 0, &given));
    SHOW_INT("operations of the node", cuGraphBatchMemOpNodeGetParams(node, &read), read.count);
    NEED(cuGraphInstantiate(&executable, graph, 0));
    operations[3] = write_op(1, 9);
    SHOW("a new value", cuGraphExecBatchMemOpNodeSetParams(executable, node, &given));
    NEED(cuGraphLaunch(executable, NULL));
    show_int("the node's last word", device_word(words + 4));
    given.count--;
    SHOW("an operation less", cuGraphExecBatchMemOpNodeSetParams(executable, node, &given));
}

static void context_events(CUcontext context)
{
    struct gate gate = {0};
    CUevent event;
    CUcontext second;
    NEED(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    NEED(cuCtxCreate(&second, NULL, 0, 0));
    NEED(cuStreamSynchronize(NULL));
    CUdeviceptr far = device_alloc(sizeof(unsigned));
    NEED(cuLaunchHostFunc(stream, gate_wait, &gate));
    NEED(cuMemsetD32Async(words, 21, 1, stream));
    SHOW("record another context's event", cuCtxRecordEvent(second, event));
    SHOW("record a context", cuCtxRecordEvent(context, event));
    SHOW("query it", cuEventQuery(event));
    SHOW("another context waits", cuCtxWaitEvent(second, event));
    NEED(cuMemcpyPeerAsync(far, second, words, context, sizeof(unsigned), NULL));
    settle();
    gate_open(&gate);
    show_int("what it copied", device_word(far));
    NEED(cuCtxDestroy(second));
}

static void questions(void)
{
    unsigned value = 1;
    unsigned long long types = 0;
    size_t width;
    CUfunctionLoadingState state;
    CUfunction function;
    CUmodule module = load_module("kernels.cubin");
    NEED(cuPointerSetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, words));
    SHOW_INT("copies wait", cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, words), value);
    SHOW_INT("handle types", cuPointerGetAttribute(&types, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, words), types);
    SHOW_INT("widest linear texture", cuDeviceGetTexture1DLinearMaxWidth(&width, CU_AD_FORMAT_FLOAT, 4, 0), width);
    NEED(cuModuleEnumerateFunctions(&function, 1, module));
    SHOW_INT("a listed function is loaded", cuFuncIsLoaded(&state, function), state);
    NEED(cuFuncLoad(function));
    SHOW_INT("after loading it", cuFuncIsLoaded(&state, function), state);
}

int main(void)
{
    CUcontext context = begin_with_context();
    NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    NEED(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    words = device_alloc(MIB);
    waits();
    batches(context);
    context_events(context);
    questions();
}
