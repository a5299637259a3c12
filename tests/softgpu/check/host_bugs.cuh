// Mistakes with allocations, streams and calls.
#include <atomic>
#include <unistd.h>

// clang-format off
__device__ __forceinline__ void put(char *bytes, long index)
{
    bytes[index] = 1; // device, before, far, pinned, registered, managed, pool, graph: out-of-bounds
}

__global__ void poke(void *bytes, long index) { put((char *)bytes, index); } // inlined: out-of-bounds

__global__ void set(int *words, int value)
{
    words[threadIdx.x] = value; // freed, reused, freed_async, freed_by_graph: use-after-free
}

__global__ void add_one(int *words)
{
    words[threadIdx.x]++; // streams, copy_in_stream, early_event, graph_branches: stream-race
}

__global__ void choose(const int *from, int *to)
{
    if (*from == 3) printf("three\n"); // copied, pool_contents, pitched: uninitialised
    *to = 0;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

CASE(device) { void *memory; cudaMalloc(&memory, 13); poke<<<1, 1>>>(memory, 12 + wrong); }
CASE(inlined) { run_device(wrong); }
CASE(before) { poke<<<1, 1>>>(zeros, -wrong); }
CASE(far) { poke<<<1, 1>>>(zeros, wrong ? 1L << 40 : 0); }
CASE(pinned) { void *memory; cudaMallocHost(&memory, 13); poke<<<1, 1>>>(memory, 12 + wrong); }
CASE(managed) { void *memory; cudaMallocManaged(&memory, 13); poke<<<1, 1>>>(memory, 12 + wrong); }
CASE(pool) { void *memory; cudaMallocAsync(&memory, 512, 0); poke<<<1, 1>>>(memory, 511 + wrong); }

CASE(registered)
{
    alignas(64) static char memory[64];
    cudaHostRegister(memory, 13, 0);
    poke<<<1, 1>>>(memory, 12 + wrong);
}

template <class Body> static void launch_twice_as_graph(Body body)
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    body(stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    cudaGraphLaunch(executable, stream);
}

CASE(graph)
{
    launch_twice_as_graph([&](cudaStream_t stream) {
        void *memory;
        cudaMallocAsync(&memory, 512, stream);
        poke<<<1, 1, 0, stream>>>(memory, 511 + wrong);
        cudaFreeAsync(memory, stream);
    });
}

CASE(freed_by_graph)
{
    launch_twice_as_graph([&](cudaStream_t stream) {
        int *memory;
        cudaMallocAsync(&memory, 512, stream);
        set<<<1, 1, 0, stream>>>(memory, 1);
        cudaFreeAsync(memory, stream);
        set<<<1, 1, 0, stream>>>(wrong ? memory : out, 1);
    });
}

CASE(freed) { if (wrong) cudaFree(out); set<<<1, 1>>>(out, 1); }

CASE(reused)
{
    int *next;
    cudaFree(out);
    cudaMalloc(&next, BYTES);
    set<<<1, 1>>>(wrong ? out : next, 1);
}

CASE(freed_async)
{
    int *first, *second;
    cudaMallocAsync(&first, BYTES, 0);
    set<<<1, 1>>>(first, 1);
    cudaFreeAsync(first, 0);
    cudaMallocAsync(&second, BYTES, 0);
    set<<<1, 1>>>(wrong ? first : second, 1);
}

static void order(cudaStream_t first, cudaStream_t second)
{
    cudaEvent_t event;
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
}

// The work has ended long before the next is given, but the program has not waited for it.
static void linger() { usleep(50000); }

CASE(freed_elsewhere)
{
    cudaStream_t one = new_stream(), other = new_stream();
    int *memory;
    cudaMallocAsync(&memory, BYTES, one);
    set<<<1, 1, 0, one>>>(memory, 1);
    linger();
    if (!wrong) order(one, other);
    cudaFreeAsync(memory, other); // freed_elsewhere: use-after-free
}

CASE(streams)
{
    cudaStream_t one = new_stream(), other = new_stream();
    add_one<<<1, 32, 0, one>>>(zeros);
    linger();
    if (!wrong) order(one, other);
    add_one<<<1, 32, 0, other>>>(zeros);
}

CASE(copy_in_stream)
{
    cudaStream_t one = new_stream(), other = new_stream();
    cudaMemcpyAsync(out, zeros, BYTES, cudaMemcpyDeviceToDevice, one);
    linger();
    while (!wrong && cudaStreamQuery(one) == cudaErrorNotReady) {}
    add_one<<<1, 32, 0, other>>>(out);
}

CASE(early_event)
{
    cudaStream_t one = new_stream(), other = new_stream();
    if (wrong) order(one, other);
    cudaMemsetAsync(zeros, 1, BYTES, one);
    if (!wrong) order(one, other);
    add_one<<<1, 32, 0, other>>>(zeros);
}

CASE(graph_branches)
{
    launch_twice_as_graph([&](cudaStream_t stream) {
        cudaStream_t side = new_stream();
        order(stream, side);
        add_one<<<1, 32, 0, side>>>(zeros + (wrong ? 0 : 32));
        add_one<<<1, 32, 0, stream>>>(zeros);
        order(side, stream);
    });
}

// Every other way in which a program may order two streams.
CASE(orders)
{
    cudaStream_t one = new_stream(), other = new_stream(), blocking;
    cudaStreamCreate(&blocking);
    static std::atomic<bool> is_done;
    int word;
    add_one<<<1, 32>>>(zeros);
    add_one<<<1, 32, 0, blocking>>>(zeros);
    if (!wrong) cudaMemcpy(&word, zeros, sizeof word, cudaMemcpyDeviceToHost);
    add_one<<<1, 32, 0, one>>>(zeros);
    cudaStreamSynchronize(one);
    add_one<<<1, 32, 0, other>>>(zeros);
    cudaLaunchHostFunc(other, [](void *) { is_done = true; }, nullptr);
    while (!is_done) usleep(100);
    add_one<<<1, 32, 0, one>>>(zeros);
} // orders: stream-race (any line)

CASE(copied)
{
    cudaMemcpy(out, zeros, BYTES, cudaMemcpyDeviceToDevice);
    cudaMemcpy((char *)out + 4, fresh, 1, cudaMemcpyDeviceToDevice);
    choose<<<1, 1>>>(out + wrong, zeros);
}

CASE(pool_contents)
{
    int *memory, word = 0;
    cudaMallocAsync(&memory, BYTES, 0);
    cudaMemcpyAsync(memory, &word, sizeof word, cudaMemcpyHostToDevice);
    choose<<<1, 1>>>(memory + wrong, out);
}

CASE(pitched) { cudaMemset2D(fresh, 64, 0, 16, 4); choose<<<1, 1>>>(fresh + 19 + wrong, out); }

CASE(double_free)
{
    cudaPointerAttributes attributes;
    size_t size;
    cudaPointerGetAttributes(&attributes, &size); // a question is no misuse, nor is a refusal for want of memory
    cudaGetSymbolSize(&size, size);
    cudaMalloc(&fresh, 1L << 50);
    cudaGetLastError();
    cudaFree(out);
    if (wrong) cudaFree(out); // double_free: misuse
}

CASE(long_copy) { cudaMemcpy(out, zeros, BYTES + wrong, cudaMemcpyDeviceToDevice); } // long_copy: misuse

CASE(host_read)
{
    int *managed;
    cudaMallocManaged(&managed, BYTES);
    *(volatile int *)(wrong ? zeros : managed) = 1; // host_read: host-access
}

CASE(reset)
{
    void *memory;
    cudaMalloc(&memory, 100); // reset: leak
    for (void *each : {(void *)fresh, (void *)zeros, (void *)out, wrong ? nullptr : memory}) cudaFree(each);
    cudaDeviceReset();
}

CASE(at_exit) { for (int *each : {fresh, zeros, wrong ? nullptr : out}) cudaFree(each); }
// clang-format on
