/* Dynamic parallelism: the order of children, their errors and limits, and what a kernel can ask. */
#include "conform.h"

#include <initializer_list>

enum { WORDS = 4096, LIMIT = 2048, MANY = 3000 };

static __device__ int answers[128], answer_count;
static __device__ unsigned words[WORDS];
static __device__ unsigned trail;

/* A kernel notes its answers in order, and the host prints them under the labels that it is given. */
static __device__ void note(long long value)
{
    answers[answer_count++] = (int)value;
}

static void show_answers(std::initializer_list<const char *> labels)
{
    int values[COUNT(answers)], count, zero = 0;
    NEED(cudaDeviceSynchronize());
    NEED(cudaMemcpyFromSymbol(values, answers, sizeof values));
    NEED(cudaMemcpyFromSymbol(&count, answer_count, sizeof count));
    NEED(cudaMemcpyToSymbol(answer_count, &zero, sizeof zero));
    if (count != (int)labels.size())
        show_int("answers", count);
    int *value = values;
    for (const char *text : labels)
        show_int(text, *value++);
}

static unsigned take_trail()
{
    unsigned value, zero = 0;
    NEED(cudaDeviceSynchronize());
    NEED(cudaMemcpyFromSymbol(&value, trail, sizeof value));
    NEED(cudaMemcpyToSymbol(trail, &zero, sizeof zero));
    return value;
}

/* ---- Order: each step appends a digit ---- */

__global__ void digit(unsigned value)
{
    unsigned before = trail;
    __nanosleep(20000);
    trail = before * 10 + value;
}

__global__ void count_up()
{
    atomicAdd(&trail, 1);
}

__global__ void with_child(unsigned own, unsigned child)
{
    trail = trail * 10 + own;
    digit<<<1, 1, 0, cudaStreamFireAndForget>>>(child);
}

__global__ void with_tail(unsigned own, unsigned tail)
{
    trail = trail * 10 + own;
    digit<<<1, 1, 0, cudaStreamTailLaunch>>>(tail);
}

__global__ void in_order()
{
    with_tail<<<1, 1, 0, cudaStreamTailLaunch>>>(7, 8);
    digit<<<1, 1, 0, cudaStreamTailLaunch>>>(9);
    digit<<<1, 1>>>(1);
    with_child<<<1, 1>>>(2, 3);
    with_tail<<<1, 1>>>(4, 5);
    digit<<<1, 1>>>(6);
}

__global__ void by_turns()
{
    for (unsigned turn = 1; turn <= 4; turn++) {
        if (threadIdx.x == 128 - 32 * turn)
            digit<<<1, 1>>>(turn);
        __syncthreads();
    }
}

__global__ void through_events()
{
    cudaStream_t a, b;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaStreamWaitEvent(a, event);
    with_child<<<1, 1, 0, a>>>(1, 2);
    cudaEventRecord(event, a);
    cudaStreamWaitEvent(b, event);
    digit<<<1, 1, 0, b>>>(3);
    cudaEventRecord(event, b);
    cudaStreamWaitEvent(0, event);
    digit<<<1, 1>>>(4);
    cudaEventDestroy(event);
    cudaStreamDestroy(a);
    cudaStreamDestroy(b);
}

__global__ void tree(unsigned levels)
{
    atomicAdd(&trail, 1);
    if (levels)
        tree<<<1, 2, 0, cudaStreamFireAndForget>>>(levels - 1);
}

static void order()
{
    cudaStream_t stream, other;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    in_order<<<1, 1>>>();
    show_int("streams and tails", take_trail());
    by_turns<<<1, 128>>>();
    show_int("threads of a block", take_trail());
    through_events<<<1, 1>>>();
    show_int("events", take_trail());
    tree<<<1, 2>>>(7);
    show_int("a tree", take_trail());

    NEED(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    NEED(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    NEED(cudaEventCreate(&event));
    with_child<<<1, 1, 0, stream>>>(1, 2);
    with_tail<<<1, 1, 0, stream>>>(3, 4);
    NEED(cudaEventRecord(event, stream));
    NEED(cudaStreamWaitEvent(other, event));
    digit<<<1, 1, 0, other>>>(5);
    show_int("the host's streams", take_trail());

    NEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    digit<<<1, 1, 0, stream>>>(1);
    with_child<<<1, 1, 0, stream>>>(2, 3);
    digit<<<1, 1, 0, stream>>>(4);
    NEED(cudaStreamEndCapture(stream, &graph));
    cudaError_t error = cudaGraphInstantiate(&executable, graph);
    for (int launch = 0; launch < 2 && !error; launch++)
        error = cudaGraphLaunch(executable, stream);
    SHOW_INT("a graph", error, take_trail());
}

/* ---- Parameters, memory and output ---- */

struct Large {
    unsigned at[1000];
};

__global__ void takes_large(char first, Large large, double last)
{
    extern __shared__ unsigned scratch[];
    scratch[threadIdx.x] = 0;
    for (unsigned i = 0; i < COUNT(large.at); i++)
        scratch[threadIdx.x] += large.at[i] * i;
    if (!threadIdx.x && blockIdx.z == 1 && !blockIdx.y)
        note(scratch[0] + first + (int)last + gridDim.y + blockDim.x);
}

__global__ void frees(unsigned *block)
{
    unsigned *own = (unsigned *)malloc(sizeof *own);
    *own = block[0] + block[99];
    printf("a child prints: %u\n", *own);
    note(*own);
    free(own);
    note(cudaFree(block));
}

__global__ void sums()
{
    for (unsigned start = 1000; start < 2500; start += 500) {
        unsigned sum = 0;
        for (unsigned i = start; i < start + 500; i++)
            sum = sum * 31 + words[i];
        note(sum);
    }
}

__global__ void moves()
{
    Large large;
    unsigned *block;
    for (unsigned i = 0; i < COUNT(large.at); i++)
        words[i] = large.at[i] = pattern(i, 1);
    note(cudaMalloc(&block, 400));
    note(cudaMalloc((void **)&large.at[2], IMPOSSIBLE_SIZE));
    large.at[2] = large.at[3] = 0;
    note(cudaGetLastError());
    takes_large<<<dim3(1, 3, 2), 5, 40000>>>(3, large, 9.5);
    block[99] = 1;
    cudaMemcpyAsync(block, words + 5, 4, cudaMemcpyDeviceToDevice);
    frees<<<1, 1>>>(block);
    cudaMemcpyAsync((char *)(words + 1000) + 1, words, 1001, cudaMemcpyDeviceToDevice);
    cudaMemcpy2DAsync(words + 1500, 64, words, 40, 21, 7, cudaMemcpyDeviceToDevice);
    cudaMemcpy3DParms box = {};
    box.srcPtr = {words, 32, 32, 8};
    box.srcPos = {4, 1, 2};
    box.dstPtr = {words + 2000, 64, 64, 5};
    box.dstPos = {8, 2, 1};
    box.extent = {12, 3, 4};
    box.kind = cudaMemcpyDeviceToDevice;
    cudaMemcpy3DAsync(&box);
    sums<<<1, 1>>>();
}

/* ---- Errors and questions ---- */

__global__ void __launch_bounds__(64) bounded()
{
    __shared__ int own[100];
    own[threadIdx.x] = trail;
    __syncthreads();
    words[threadIdx.x] = own[63 - threadIdx.x];
}

__global__ void errs()
{
    cudaStream_t stream;
    cudaEvent_t event;
    note(cudaGetLastError());
    count_up<<<0, 1>>>();
    note(cudaPeekAtLastError());
    count_up<<<1, 1>>>();
    note(cudaGetLastError());
    note(cudaGetLastError());
    count_up<<<1, 1025>>>();
    note(cudaGetLastError());
    count_up<<<1, dim3(1, 1, 65)>>>();
    note(cudaGetLastError());
    count_up<<<dim3(1, 65536), 1>>>();
    note(cudaGetLastError());
    count_up<<<1, 1, 49153>>>();
    note(cudaGetLastError());
    bounded<<<1, 128>>>();
    note(cudaGetLastError());
    note(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
    note(cudaStreamCreateWithFlags(&stream, 2));
    note(cudaEventCreateWithFlags(&event, cudaEventDefault));
    note(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync));
    note(cudaGetLastError());
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    note(cudaStreamWaitEvent(0, event, 4));
    note(cudaEventRecord(event, cudaStreamFireAndForget));
    note(cudaEventRecord(event, cudaStreamTailLaunch));
    note(cudaStreamWaitEvent(cudaStreamFireAndForget, event));
    note(cudaStreamWaitEvent(cudaStreamTailLaunch, event));
    note(cudaMemcpyAsync(words, words + 1, 4, cudaMemcpyHostToDevice));
    note(cudaMemcpyAsync(words, words + 1, 4, cudaMemcpyDefault));
    note(cudaMemcpyAsync(words, words + 1, 0, cudaMemcpyDeviceToDevice));
    note(cudaMemsetAsync(words, 0, 0));
    note(cudaFree(nullptr));
    printf("name of an error: %s\ntext of an error: %s\n", cudaGetErrorName(cudaErrorLaunchPendingCountExceeded),
           cudaGetErrorString(cudaErrorInvalidConfiguration));
    printf("name of no error: %s\n", cudaGetErrorName((cudaError_t)998));
}

__global__ void errors_by_thread()
{
    if (threadIdx.x % 3 == 0)
        count_up<<<0, 1>>>();
    __syncthreads();
    if (cudaPeekAtLastError() != cudaSuccess)
        atomicAdd(&trail, 1);
}

__global__ void sees_no_errors()
{
    if (cudaPeekAtLastError() != cudaSuccess)
        atomicAdd(&trail, 1);
}

__global__ void asks()
{
    int value = -1;
    size_t limit = 0;
    cudaFuncCache cache;
    cudaFuncAttributes attributes;
    note(cudaGetDevice(&value) ?: value);
    note(cudaRuntimeGetVersion(&value) ?: value);
    note(cudaGetDeviceCount(&value) ?: value);
    note(cudaDeviceGetAttribute(&value, cudaDevAttrMaxThreadsPerBlock, 0) ?: value);
    note(cudaDeviceGetAttribute(&value, cudaDevAttrMaxSharedMemoryPerBlock, 0) ?: value);
    note(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 1));
    note(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)0, 0));
    note(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount) ?: limit);
    note(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize) ?: limit);
    note(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimeSyncDepth) ?: limit);
    note(cudaDeviceGetLimit(&limit, (cudaLimit)99));
    note(cudaDeviceGetCacheConfig(&cache) ?: (int)cache);
    note(cudaFuncGetAttributes(&attributes, (const void *)bounded) ?: attributes.maxThreadsPerBlock);
    note(attributes.sharedSizeBytes);
    note(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, (const void *)count_up, 512, 0) ?: value);
    note(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, (const void *)count_up, 32, 30000) ?: value);
}

/* ---- Limits ---- */

__global__ void many_tails()
{
    int taken = 0;
    cudaError_t error = cudaSuccess;
    for (; taken < MANY && !error; taken += !error) {
        count_up<<<1, 1, 0, cudaStreamTailLaunch>>>();
        error = cudaGetLastError();
    }
    note(taken);
    note(error);
}

__global__ void deeper(int depth, cudaStream_t stream)
{
    if (depth < MANY)
        deeper<<<1, 1, 0, stream>>>(depth + 1, stream);
    cudaError_t error = cudaGetLastError();
    if (error || depth == MANY) {
        note(depth);
        note(error);
    }
}

static void limits()
{
    size_t limit;
    many_tails<<<1, 1>>>();
    show_answers({"tails taken", "error of the next"});
    show_int("tails run", take_trail());
    deeper<<<1, 1>>>(0, nullptr);
    show_answers({"depth of children", "error there"});
    deeper<<<1, 1>>>(0, cudaStreamTailLaunch);
    show_answers({"length of a chain of tails", "error at its end"});
    SHOW("raise the limit", cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 2 * LIMIT));
    many_tails<<<1, 1>>>();
    show_answers({"tails taken then", "error then"});
    show_int("tails run then", take_trail());
    for (size_t wanted : {0, 1, 100, 5000})
        SHOW_INT(label("a limit of %zu", wanted),
                 cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, wanted) ?: cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount), limit);
}

int main()
{
    begin();
    order();
    moves<<<1, 1>>>();
    show_answers({"allocate", "allocate too much", "its error", "large parameters", "a parent's block", "free it", "a copy", "a 2D copy", "a 3D copy"});
    asks<<<1, 1>>>();
    show_answers({"device", "version", "devices", "threads of a block at most", "shared memory", "attribute of device 1", "attribute 0",
                  "pending launches", "heap", "depth of waits", "limit 99", "cache preference", "bound of a kernel", "its shared memory",
                  "blocks of 512", "blocks with shared memory"});
    errors_by_thread<<<2, 96>>>();
    sees_no_errors<<<2, 96>>>();
    show_int("threads with an error", take_trail());
    errs<<<1, 1>>>();
    show_answers({"no error yet", "an empty grid", "after a good launch", "once taken", "1025 threads", "a deep block", "a tall grid",
                  "too much shared memory", "over its bound", "a blocking stream", "stream flags 2", "a timed event", "a blocking event",
                  "last of those", "wait with flags 4", "record in fire-and-forget", "record in the tail", "wait in fire-and-forget",
                  "wait in the tail", "copy from the host", "copy of the default kind", "copy nothing", "fill nothing", "free nothing"});
    show_int("launches that ran", take_trail());
    limits();
    return 0;
}
