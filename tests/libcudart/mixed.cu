// Features that the API suite tries one by one, used together, on two GPUs.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define EXPECT(got, wanted)                                                                     \
    if (long long value_ = (got); value_ != (long long)(wanted)) {                              \
        printf("line %d: %s is %lld, not %lld\n", __LINE__, #got, value_, (long long)(wanted)); \
        exit(1);                                                                                \
    }
#define OK(call) EXPECT(call, cudaSuccess)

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
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    return total;
}

static cudaGraph_t capture_everything(cudaStream_t stream, int *memory, cudaTextureObject_t texture, int picked)
{
    static Large large;
    cudaGraph_t graph;
    int **slot;
    void *arguments[] = {&memory};
    large.words[LARGE_WORDS - 1] = picked;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    OK(cudaMallocAsync(&slot, sizeof *slot, stream));
    OK(cudaMemsetAsync(slot, 0, sizeof *slot, stream));
    through_heap<<<1, 1, 0, stream>>>(slot);
    recurse<<<1, 1, 0, stream>>>(40);
    pick<<<1, 1, 0, stream>>>(large, LARGE_WORDS - 1);
    OK(cudaLaunchCooperativeKernel((void *)in_step, BLOCKS, THREADS, arguments, 0, stream));
    from_neighbour<<<2, 1, 100000, stream>>>();
    sample<<<1, 1, 0, stream>>>(texture);
    through_heap<<<1, 1, 0, stream>>>(slot);
    OK(cudaFreeAsync(slot, stream));
    OK(cudaStreamEndCapture(stream, &graph));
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
    OK(cudaSetDevice(device));
    OK(cudaStreamCreate(&stream));
    OK(cudaMalloc(&memory, sizeof initial));
    OK(cudaMemcpy(memory, initial, sizeof initial, cudaMemcpyDefault));
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {memory, cudaCreateChannelDesc<int>(), sizeof initial};
    cudaTextureDesc description = {};
    OK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    OK(cudaFuncSetAttribute(from_neighbour, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
    OK(cudaGraphInstantiate(&executable, capture_everything(stream, memory, texture, 7)));
    EXPECT(total_of(executable, stream), FIXED + 5 + 2 * 7);

    // The stacks move and the constant changes behind the graph's back.
    const int new_factor = 3;
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 16384));
    recurse<<<1, 1>>>(100);
    OK(cudaMemcpyToSymbol(factor, &new_factor, sizeof new_factor));
    OK(cudaDeviceSynchronize());
    EXPECT(total_of(executable, stream), FIXED + 6 + 3 * 7);
    OK(cudaGraphExecUpdate(executable, capture_everything(stream, memory, texture, 8), &info));
    EXPECT(total_of(executable, stream), FIXED + 7 + 3 * 8);
    OK(cudaGraphExecDestroy(executable));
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
        OK(cudaSetDevice(device));
        OK(cudaStreamCreateWithFlags(&streams[device], cudaStreamNonBlocking));
        OK(cudaEventCreateWithFlags(&events[device], cudaEventDisableTiming));
        OK(cudaMalloc(&memory[device], BYTES));
    }
    OK(cudaMallocHost(&result, BYTES));
    OK(cudaSetDevice(0));
    if (captured)
        OK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeRelaxed));
    OK(cudaMemsetAsync(memory[0], 0, BYTES, streams[0]));
    for (int leg = 0; leg < 4; leg++) {
        int here = leg % 2, there = !here;
        OK(cudaSetDevice(here));
        add<<<1, THREADS, 0, streams[here]>>>(memory[here], 1 << leg);
        OK(cudaMemcpyAsync(memory[there], memory[here], BYTES, cudaMemcpyDefault, streams[here]));
        OK(cudaEventRecord(events[here], streams[here]));
        OK(cudaStreamWaitEvent(streams[there], events[here]));
    }
    OK(cudaMemcpyAsync(result, memory[0], BYTES, cudaMemcpyDefault, streams[0]));
    if (captured) {
        OK(cudaStreamEndCapture(streams[0], &graph));
        OK(cudaGraphInstantiate(&executable, graph));
        OK(cudaGraphLaunch(executable, streams[0]));
    }
    OK(cudaStreamSynchronize(streams[0]));
    EXPECT(result[THREADS - 1], 15);
}

static void work_in_thread(int number)
{
    int *memory, value;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaSetDevice(number % 2));
    OK(cudaMallocAsync(&memory, sizeof value, cudaStreamPerThread));
    OK(cudaMemsetAsync(memory, 0, sizeof value, cudaStreamPerThread));
    OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < 3; i++)
        add<<<1, 1, 0, cudaStreamPerThread>>>(memory, number);
    OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < 10; i++)
        OK(cudaGraphLaunch(executable, cudaStreamPerThread));
    OK(cudaMemcpyAsync(&value, memory, sizeof value, cudaMemcpyDefault, cudaStreamPerThread));
    OK(cudaStreamSynchronize(cudaStreamPerThread));
    EXPECT(value, 30 * number);
    OK(cudaGraphLaunch(executable, cudaStreamPerThread)); // the thread ends before its work
    OK(cudaFreeAsync(memory, cudaStreamPerThread));
    OK(cudaGraphExecDestroy(executable));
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
            OK(cudaSetDevice(device));
            OK(cudaDeviceReset());
        }
    }
    puts("PASS");
}
