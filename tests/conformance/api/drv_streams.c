/* Streams: properties, implicit ordering with the default streams, host functions and memory operations. */
#include "conform.h"

static CUstream blocking, non_blocking;
static CUdeviceptr data;
static CUfunction fill;

static CUresult fill_on(CUstream stream, unsigned seed)
{
    unsigned count = 1;
    return launch(fill, count, stream, (void *[]){&data, &count, &seed});
}

static void properties(CUcontext context)
{
    static const int wanted[] = {-100, -2, 0, 100};
    CUstream stream;
    CUcontext owner;
    unsigned flags;
    unsigned long long id, other_id;
    int least, greatest, priority;

    SHOW("create with unknown flags", cuStreamCreate(&stream, 0x10));
    SHOW_INT("flags of a blocking stream", cuStreamGetFlags(blocking, &flags), flags);
    SHOW_INT("flags of a non-blocking stream", cuStreamGetFlags(non_blocking, &flags), flags);
    SHOW_INT("flags of the legacy stream", cuStreamGetFlags(CU_STREAM_LEGACY, &flags), flags);
    SHOW_INT("flags of the per-thread stream", cuStreamGetFlags(CU_STREAM_PER_THREAD, &flags), flags);
    SHOW_BOOL("stream knows its context", cuStreamGetCtx(blocking, &owner), owner == context);
    NEED(cuStreamGetId(NULL, &id));
    SHOW_BOOL("null and legacy have one id", cuStreamGetId(CU_STREAM_LEGACY, &other_id), id == other_id);
    SHOW_BOOL("null and per-thread have one id", cuStreamGetId(CU_STREAM_PER_THREAD, &other_id), id == other_id);
    NEED(cuCtxGetStreamPriorityRange(&least, &greatest));
    printf("priority range: %d to %d\n", least, greatest);
    for (size_t i = 0; i < COUNT(wanted); i++) {
        NEED(cuStreamCreateWithPriority(&stream, 0, wanted[i]));
        SHOW_INT(label("priority when asked for %d", wanted[i]), cuStreamGetPriority(stream, &priority), priority);
        NEED(cuStreamDestroy(stream));
    }
}

/* Holds one stream at a gate, then sees whether a later kernel in another stream runs. */
static void ordering(const char *held_name, CUstream held, const char *other_name, CUstream other, int independent)
{
    struct gate gate = {0, 0};

    NEED(cuLaunchHostFunc(held, gate_wait, &gate));
    NEED(fill_on(other, 1));
    if (independent)
        NEED(cuStreamSynchronize(other));
    else
        settle();
    SHOW(label("%s held, query %s", held_name, other_name), cuStreamQuery(other));
    SHOW(label("%s held, query itself", held_name), cuStreamQuery(held));
    show_bool(label("%s held, gate still holds", held_name), gate_holds(&gate));
    gate_open(&gate);
    NEED(cuCtxSynchronize());
}

static char trace[8];

static void append(void *letter)
{
    strcat(trace, letter);
}

static void callback(CUstream stream, CUresult status, void *letter)
{
    append(stream == blocking && status == CUDA_SUCCESS ? letter : "?");
}

static void host_functions(void)
{
    struct gate gate = {0, 0};
    CUstream doomed;

    NEED(cuLaunchHostFunc(blocking, append, "a"));
    NEED(cuStreamAddCallback(blocking, callback, "b", 0));
    NEED(cuLaunchHostFunc(NULL, append, "c"));
    NEED(cuLaunchHostFunc(blocking, append, "d"));
    SHOW_TEXT("order of host functions", cuStreamSynchronize(blocking), trace);
    SHOW("callback with flags", cuStreamAddCallback(blocking, callback, "e", 1));

    NEED(cuStreamCreate(&doomed, 0));
    NEED(cuLaunchHostFunc(doomed, gate_wait, &gate));
    NEED(fill_on(doomed, 77));
    SHOW_BOOL("destroying a busy stream returns at once", cuStreamDestroy(doomed), gate_holds(&gate));
    gate_open(&gate);
    SHOW_INT("its work still runs", cuCtxSynchronize(), device_word(data));
}

static void memory_operations(void)
{
    volatile unsigned *flag;
    CUdeviceptr mapped;

    SHOW_INT("write 32 bits", cuStreamWriteValue32(blocking, data, 5, 0), device_word(data));
    SHOW_INT("write 64 bits, high word", cuStreamWriteValue64(blocking, data + 8, 9ull << 32, 0),
             device_word(data + 12));
    SHOW("write to an odd address", cuStreamWriteValue32(blocking, data + 17, 5, 0));
    if (device_word(data) == 5) {
        SHOW("wait for equal", cuStreamWaitValue32(blocking, data, 5, CU_STREAM_WAIT_VALUE_EQ));
        SHOW("wait for a bit", cuStreamWaitValue32(blocking, data, 4, CU_STREAM_WAIT_VALUE_AND));
    }
    SHOW("satisfied waits finish", cuStreamSynchronize(blocking));

    NEED(cuMemHostAlloc((void **)&flag, 4, CU_MEMHOSTALLOC_DEVICEMAP));
    NEED(cuMemHostGetDevicePointer(&mapped, (void *)flag, 0));
    *flag = 0;
    SHOW("wait for the host", cuStreamWaitValue32(blocking, mapped, 3, CU_STREAM_WAIT_VALUE_GEQ));
    SHOW("kernel behind the wait", fill_on(blocking, 88));
    *flag = 2;
    settle();
    SHOW("query below the value", cuStreamQuery(blocking));
    *flag = 4;
    SHOW_INT("result above the value", cuStreamSynchronize(blocking), device_word(data));
}

int main(void)
{
    CUcontext context = begin_with_context();
    CUstream second;

    fill = get_function(load_module("kernels.cubin"), "fill");
    data = device_alloc(256);
    NEED(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    NEED(cuStreamCreate(&second, CU_STREAM_DEFAULT));
    NEED(cuStreamCreate(&non_blocking, CU_STREAM_NON_BLOCKING));
    SHOW("query an unused stream", cuStreamQuery(blocking));

    /* First use may allocate and synchronize, so it must not happen behind a gate. */
    CUstream all[] = {NULL, blocking, second, non_blocking, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < COUNT(all); i++)
        NEED(fill_on(all[i], 0));
    NEED(cuCtxSynchronize());

    ordering("blocking", blocking, "legacy", NULL, 0);
    ordering("legacy", NULL, "blocking", blocking, 0);
    ordering("legacy", NULL, "per-thread", CU_STREAM_PER_THREAD, 0);
    ordering("per-thread", CU_STREAM_PER_THREAD, "legacy", CU_STREAM_LEGACY, 0);
    ordering("blocking", blocking, "another blocking", second, 1);
    ordering("blocking", blocking, "per-thread", CU_STREAM_PER_THREAD, 1);
    ordering("legacy", NULL, "non-blocking", non_blocking, 1);
    ordering("non-blocking", non_blocking, "legacy", NULL, 1);
    host_functions();
    memory_operations();
    properties(context);
    return 0;
}
