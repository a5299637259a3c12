// Features that the API suite tries one by one, used together, on two GPUs.
#include "../support/require.cuh"

#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace groups = cooperative_groups;

constexpr int THREADS = 32, BLOCKS = 4, LARGE_WORDS = 8000;

struct Large {
    int words[LARGE_WORDS];
};

__managed__ int total;
__device__ int own = 5;
__constant__ int factor = 2;

__device__ __noinline__ int depth(int n)
{
    volatile int frame[16];
    frame[n % 16] = 1;
    return n ? depth(n - 1) + frame[n % 16] : 0;
}

__global__ void recurse(int n)
{
    total += depth(n);
}

__global__ void pick(const __grid_constant__ Large large, int index)
{
    total += large.words[index] * factor;
}

__global__ void through_heap(int **slot)
{
    if (*slot) {
        total += **slot;
        free(*slot);
        *slot = nullptr;
    } else {
        *slot = new int(own++);
    }
}

__global__ void in_step(int *counter)
{
    atomicAdd(counter, 1);
    groups::this_grid().sync();
    if (!groups::this_grid().thread_rank())
        total += atomicExch(counter, 0);
}

__global__ void __cluster_dims__(2) from_neighbour()
{
    extern __shared__ int shared[];
    groups::cluster_group cluster = groups::this_cluster();
    shared[20000] = blockIdx.x + 1;
    cluster.sync();
    if (!blockIdx.x)
        total += *cluster.map_shared_rank(shared + 20000, 1);
    cluster.sync();
}

__global__ void sample(cudaTextureObject_t texture)
{
    total += tex1Dfetch<int>(texture, 1);
}

__global__ void add(int *words, int amount)
{
    words[threadIdx.x] += amount;
}

static int total_of(cudaGraphExec_t executable, cudaStream_t stream)
{
    total = 0;
    REQUIRE(cudaGraphLaunch(executable, stream));
    REQUIRE(cudaStreamSynchronize(stream));
    return total;
}

static cudaGraph_t capture_everything(cudaStream_t stream, int *memory, cudaTextureObject_t texture, int picked)
{
    static Large large;
    cudaGraph_t graph;
    int **slot;
    void *arguments[] = {&memory};
    large.words[LARGE_WORDS - 1] = picked;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    REQUIRE(cudaMallocAsync(&slot, sizeof *slot, stream));
    REQUIRE(cudaMemsetAsync(slot, 0, sizeof *slot, stream));
    through_heap<<<1, 1, 0, stream>>>(slot);
    recurse<<<1, 1, 0, stream>>>(40);
    pick<<<1, 1, 0, stream>>>(large, LARGE_WORDS - 1);
    REQUIRE(cudaLaunchCooperativeKernel((void *)in_step, BLOCKS, THREADS, arguments, 0, stream));
    from_neighbour<<<2, 1, 100000, stream>>>();
    sample<<<1, 1, 0, stream>>>(texture);
    through_heap<<<1, 1, 0, stream>>>(slot);
    REQUIRE(cudaFreeAsync(slot, stream));
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void one_graph_with_everything(int device)
{
    constexpr int FIXED = 40 + BLOCKS * THREADS + 2 + 1000;
    const int initial[] = {0, 1000};
    int *memory;
    cudaStream_t stream;
    cudaTextureObject_t texture;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo info;
    REQUIRE(cudaSetDevice(device));
    REQUIRE(cudaStreamCreate(&stream));
    REQUIRE(cudaMalloc(&memory, sizeof initial));
    REQUIRE(cudaMemcpy(memory, initial, sizeof initial, cudaMemcpyDefault));
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {memory, cudaCreateChannelDesc<int>(), sizeof initial};
    cudaTextureDesc description = {};
    REQUIRE(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    REQUIRE(cudaFuncSetAttribute(from_neighbour, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
    REQUIRE(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
    REQUIRE(cudaGraphInstantiate(&executable, capture_everything(stream, memory, texture, 7)));
    REQUIRE_EQUAL(total_of(executable, stream), FIXED + 5 + 2 * 7);

    // The stacks move and the constant changes behind the graph's back.
    const int new_factor = 3;
    REQUIRE(cudaDeviceSetLimit(cudaLimitStackSize, 16384));
    recurse<<<1, 1>>>(100);
    REQUIRE(cudaMemcpyToSymbol(factor, &new_factor, sizeof new_factor));
    REQUIRE(cudaDeviceSynchronize());
    REQUIRE_EQUAL(total_of(executable, stream), FIXED + 6 + 3 * 7);
    REQUIRE(cudaGraphExecUpdate(executable, capture_everything(stream, memory, texture, 8), &info));
    REQUIRE_EQUAL(total_of(executable, stream), FIXED + 7 + 3 * 8);
    REQUIRE(cudaGraphExecDestroy(executable));
}

static void relay_between_devices(bool captured)
{
    constexpr size_t BYTES = THREADS * sizeof(int);
    cudaStream_t streams[2];
    cudaEvent_t events[2];
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *memory[2], *result;
    for (int device = 0; device < 2; device++) {
        REQUIRE(cudaSetDevice(device));
        REQUIRE(cudaStreamCreateWithFlags(&streams[device], cudaStreamNonBlocking));
        REQUIRE(cudaEventCreateWithFlags(&events[device], cudaEventDisableTiming));
        REQUIRE(cudaMalloc(&memory[device], BYTES));
    }
    REQUIRE(cudaMallocHost(&result, BYTES));
    REQUIRE(cudaSetDevice(0));
    if (captured)
        REQUIRE(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeRelaxed));
    REQUIRE(cudaMemsetAsync(memory[0], 0, BYTES, streams[0]));
    for (int leg = 0; leg < 4; leg++) {
        int here = leg % 2, there = !here;
        REQUIRE(cudaSetDevice(here));
        add<<<1, THREADS, 0, streams[here]>>>(memory[here], 1 << leg);
        REQUIRE(cudaMemcpyAsync(memory[there], memory[here], BYTES, cudaMemcpyDefault, streams[here]));
        REQUIRE(cudaEventRecord(events[here], streams[here]));
        REQUIRE(cudaStreamWaitEvent(streams[there], events[here]));
    }
    REQUIRE(cudaMemcpyAsync(result, memory[0], BYTES, cudaMemcpyDefault, streams[0]));
    if (captured) {
        REQUIRE(cudaStreamEndCapture(streams[0], &graph));
        REQUIRE(cudaGraphInstantiate(&executable, graph));
        REQUIRE(cudaGraphLaunch(executable, streams[0]));
    }
    REQUIRE(cudaStreamSynchronize(streams[0]));
    REQUIRE_EQUAL(result[THREADS - 1], 15);
}

static void work_in_thread(int number)
{
    int *memory, value;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE(cudaSetDevice(number % 2));
    REQUIRE(cudaMallocAsync(&memory, sizeof value, cudaStreamPerThread));
    REQUIRE(cudaMemsetAsync(memory, 0, sizeof value, cudaStreamPerThread));
    REQUIRE(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < 3; i++)
        add<<<1, 1, 0, cudaStreamPerThread>>>(memory, number);
    REQUIRE(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    REQUIRE(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < 10; i++)
        REQUIRE(cudaGraphLaunch(executable, cudaStreamPerThread));
    REQUIRE(cudaMemcpyAsync(&value, memory, sizeof value, cudaMemcpyDefault, cudaStreamPerThread));
    REQUIRE(cudaStreamSynchronize(cudaStreamPerThread));
    REQUIRE_EQUAL(value, 30 * number);
    REQUIRE(cudaGraphLaunch(executable, cudaStreamPerThread)); // the thread ends before its work
    REQUIRE(cudaFreeAsync(memory, cudaStreamPerThread));
    REQUIRE(cudaGraphExecDestroy(executable));
}

int main()
{
    for (int round = 0; round < 2; round++) {
        for (int device = 0; device < 2; device++)
            one_graph_with_everything(device);
        relay_between_devices(false);
        relay_between_devices(true);
        std::vector<std::thread> threads;
        for (int number = 0; number < 8; number++)
            threads.emplace_back(work_in_thread, number);
        for (std::thread &thread : threads)
            thread.join();
        for (int device = 0; device < 2; device++) {
            REQUIRE(cudaSetDevice(device));
            REQUIRE(cudaDeviceReset());
        }
    }
    puts("PASS");
}
