// Dynamic parallelism beyond what NVIDIA's record in the API suite shows. With an argument, it does only that:
// `fault` has a child fault, and `bugs` has one overrun its memory.
#include "tests/support/require.cuh"

#include <cstring>
#include <thread>
#include <vector>

enum { RING_LAPS = 80000, WIDE = 600, THREADS = 4, TURNS = 25, LARGE_SHARED = 60000, DEEP_WORDS = 1000 };

static __device__ unsigned total, trail;

static unsigned take(unsigned &symbol)
{
    unsigned value, zero = 0;
    REQUIRE(cudaMemcpyFromSymbol(&value, symbol, sizeof value));
    REQUIRE(cudaMemcpyToSymbol(symbol, &zero, sizeof zero));
    return value;
}

__global__ void add(unsigned amount)
{
    atomicAdd(&total, amount);
}

__global__ void step(unsigned amount)
{
    trail = trail * 5 + amount;
}

// More orders than the ring holds, and more streams than there are lanes.
__global__ void flood()
{
    cudaEvent_t event;
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    for (unsigned i = 0; i < RING_LAPS / WIDE; i++)
        cudaEventRecord(event);
    add<<<1, 1, 0, cudaStreamFireAndForget>>>(cudaGetLastError() == cudaSuccess);
}

// More than a lane takes at once.
__global__ void line_up()
{
    for (unsigned i = 0; i < WIDE; i++)
        step<<<1, 1>>>(i);
}

static void test_floods()
{
    flood<<<WIDE / 30, 30>>>();
    REQUIRE_EQUAL(take(total), WIDE);
    line_up<<<1, 1>>>();
    unsigned wanted = 0;
    for (unsigned i = 0; i < WIDE; i++)
        wanted = wanted * 5 + i;
    REQUIRE_EQUAL(take(trail), wanted);
}

// The order of a stream is that of the launches, and not of the requests for buffers.
__global__ void holds_buffer()
{
    unsigned *early = (unsigned *)cudaGetParameterBufferV2((void *)step, 1, 1, 0);
    step<<<1, 1>>>(1);
    *early = 2;
    cudaLaunchDeviceV2(early, nullptr);
    cudaGetParameterBufferV2((void *)step, 1, 1, 0); // which is never launched
    total = cudaGetParameterBufferV2((void *)&trail, 1, 1, 0) ? 0 : cudaGetLastError();
}

static __device__ __noinline__ void launch_add(unsigned amount)
{
    add<<<1, 1>>>(amount);
}

static __device__ void (*launcher)(unsigned) = launch_add;
static __device__ void (*kernels[])(unsigned) = {add, step};

__global__ void through_pointers()
{
    launcher(4);
    kernels[1]<<<1, 1>>>(3);
}

__global__ void deep(unsigned index)
{
    volatile unsigned frame[DEEP_WORDS];
    extern __shared__ unsigned large[];
    for (unsigned i = 0; i < DEEP_WORDS; i++)
        frame[i] = i;
    large[LARGE_SHARED / sizeof *large - 1] = frame[index];
    __syncthreads();
    total = ((volatile unsigned *)large)[LARGE_SHARED / sizeof *large - 1];
}

__global__ void launch_deep()
{
    deep<<<1, 1, LARGE_SHARED>>>(DEEP_WORDS - 1);
    trail = cudaGetLastError();
}

static void test_children_needs()
{
    holds_buffer<<<1, 1>>>();
    REQUIRE_EQUAL(take(trail), 1 * 5 + 2);
    REQUIRE_EQUAL(take(total), cudaErrorInvalidDeviceFunction);
    through_pointers<<<1, 1>>>();
    REQUIRE_EQUAL(take(total), 4);
    REQUIRE_EQUAL(take(trail), 3);
    launch_deep<<<1, 1>>>();
    REQUIRE_EQUAL(take(trail), cudaErrorInvalidConfiguration);
    REQUIRE(cudaFuncSetAttribute(deep, cudaFuncAttributeMaxDynamicSharedMemorySize, LARGE_SHARED));
    launch_deep<<<1, 1>>>();
    REQUIRE_EQUAL(take(total), DEEP_WORDS - 1);
}

enum { PITCH = 16, ROWS = 4, PLANES = 3 };
static __device__ unsigned char box[PLANES][ROWS][PITCH];

__global__ void weigh_box(char small, long long large)
{
    for (unsigned i = 0; i < sizeof box; i++)
        total += ((unsigned char *)box)[i] * i;
    trail = small + large;
}

// NVIDIA's driver 580 does none of these, so they are held to the manual and not to a record.
__global__ void fills_and_launches_by_hand()
{
    cudaMemset3DAsync({box[1], PITCH, PITCH, ROWS}, 7, {9, 3, 2});
    cudaMemset2DAsync(box[0][1], PITCH, 0x155, 13, 2);
    cudaMemsetAsync(box[0][0] + 1, 1, 5);
    long long *buffer = (long long *)cudaGetParameterBuffer(alignof(long long), 2 * sizeof(long long));
    buffer[0] = 5;
    buffer[1] = 700;
    cudaLaunchDevice((void *)weigh_box, buffer, 1, 1, 0, cudaStreamTailLaunch);
}

static void test_fills()
{
    unsigned wanted = 0;
    for (unsigned i = 0; i < sizeof box; i++) {
        unsigned x = i % PITCH, y = i / PITCH % ROWS, z = i / PITCH / ROWS;
        wanted += i * (z ? 7 * (x < 9 && y < 3) : y ? 0x55 * (x < 13 && y < 3) : x >= 1 && x <= 5);
    }
    fills_and_launches_by_hand<<<1, 1>>>();
    REQUIRE_EQUAL(take(total), wanted);
    REQUIRE_EQUAL(take(trail), 705);
}

// Whatever came between a parent and its child would see an odd count.
__global__ void in_pairs()
{
    trail |= total++ % 2;
    add<<<1, 1>>>(1);
}

static void test_threads_of_one_stream()
{
    cudaStream_t stream;
    std::vector<std::thread> threads;
    REQUIRE(cudaStreamCreate(&stream));
    for (unsigned i = 0; i < THREADS; i++)
        threads.emplace_back([stream] {
            for (unsigned turn = 0; turn < TURNS; turn++)
                in_pairs<<<1, 1, 0, stream>>>();
        });
    for (std::thread &thread : threads)
        thread.join();
    REQUIRE_EQUAL(take(total), 2 * THREADS * TURNS);
    REQUIRE_EQUAL(take(trail), 0);
    REQUIRE(cudaStreamDestroy(stream));
}

__global__ void go_on(cudaGraphConditionalHandle handle)
{
    cudaGraphSetConditional(handle, total < 2 * TURNS);
}

static void test_loop_in_graph()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphConditionalHandle handle;
    cudaGraphNode_t loop, first, second;
    REQUIRE(cudaGraphCreate(&graph, 0));
    REQUIRE(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphNodeParams given = {cudaGraphNodeTypeConditional};
    given.conditional = {handle, cudaGraphCondTypeWhile, 1};
#if CUDART_VERSION >= 13000
    REQUIRE(cudaGraphAddNode(&loop, graph, nullptr, nullptr, 0, &given));
#else
    REQUIRE(cudaGraphAddNode(&loop, graph, nullptr, 0, &given));
#endif
    void *arguments[] = {&handle};
    cudaKernelNodeParams parent = {(void *)in_pairs, 1, 1}, test = {(void *)go_on, 1, 1, 0, arguments};
    REQUIRE(cudaGraphAddKernelNode(&first, given.conditional.phGraph_out[0], nullptr, 0, &parent));
    REQUIRE(cudaGraphAddKernelNode(&second, given.conditional.phGraph_out[0], &first, 1, &test));
    REQUIRE(cudaGraphInstantiate(&executable, graph));
    REQUIRE(cudaGraphLaunch(executable, nullptr));
    REQUIRE_EQUAL(take(total), 2 * TURNS);
    REQUIRE_EQUAL(take(trail), 0);
    REQUIRE(cudaGraphExecDestroy(executable));
    REQUIRE(cudaGraphDestroy(graph));
}

__global__ void writes(unsigned *words, unsigned index)
{
    words[index] = 1;
}

__global__ void passes_on(unsigned *words, unsigned index)
{
    writes<<<1, 1>>>(words, index);
    add<<<1, 1, 0, cudaStreamTailLaunch>>>(1);
}

static int run_wrongly(bool faults)
{
    unsigned *words = nullptr;
    if (!faults)
        REQUIRE(cudaMalloc(&words, WIDE * sizeof *words));
    passes_on<<<1, 1>>>(words, WIDE);
    passes_on<<<1, 1>>>(words, 0);
    REQUIRE_EQUAL(cudaDeviceSynchronize(), faults ? cudaErrorIllegalAddress : cudaSuccess);
    REQUIRE(cudaFree(words) ? cudaDeviceReset() : cudaSuccess);
    in_pairs<<<1, 1>>>();
    REQUIRE(cudaDeviceSynchronize());
    return 0;
}

int main(int count, char **arguments)
{
    if (count > 1)
        return run_wrongly(!strcmp(arguments[1], "fault"));
    test_floods();
    test_children_needs();
    test_fills();
    test_threads_of_one_stream();
    test_loop_in_graph();
    line_up<<<1, 1>>>(); // a reset waits for the children too
    REQUIRE(cudaDeviceReset());
    in_pairs<<<1, 1>>>();
    REQUIRE_EQUAL(take(total), 2);
    puts("passed");
    return 0;
}
