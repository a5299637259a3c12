/* Which calls return while a stream is held. A program that feeds a running kernel hangs if one more of them waits. */
#include "conform.h"

#include <thread>

__device__ int symbol;

__global__ void store(int *out, int value)
{
    *out = value;
}

static cudaStream_t held, other;

/* The gate opens when the call returns, or after a while. That is short only for the calls that are known to wait. */
template <typename Call> static void try_call(const char *what, int patience_ms, Call call)
{
    gate gate = {};
    int returned = 0;
    NEED(cudaLaunchHostFunc(held, gate_wait, &gate));
    std::thread opener([&] {
        for (int ms = 0; ms < patience_ms && !__atomic_load_n(&returned, __ATOMIC_ACQUIRE); ms++)
            usleep(1000);
        gate_open(&gate);
    });
    cudaError_t error = call();
    printf("%s: %s, %s\n", what, status_name(error), gate_holds(&gate) ? "returns" : "waits");
    __atomic_store_n(&returned, 1, __ATOMIC_RELEASE);
    opener.join();
    NEED(cudaDeviceSynchronize());
}

#define TRY_CALL(what, ...) try_call(what, 4000, [&] { return __VA_ARGS__; })
#define TRY_WAITING_CALL(what, ...) try_call(what, 100, [&] { return __VA_ARGS__; })

int main()
{
    int *memory, *more, *pinned, *pooled, plain = 1;
    cudaStream_t fresh;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    size_t free_bytes, all_bytes;
    begin();
    NEED(cudaStreamCreateWithFlags(&held, cudaStreamNonBlocking));
    NEED(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    NEED(cudaMalloc(&memory, MIB));
    NEED(cudaMemcpyToSymbol(symbol, &plain, sizeof plain));
    store<<<1, 1>>>(memory, 1);
    NEED(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
    store<<<1, 1, 0, other>>>(memory, 2);
    NEED(cudaStreamEndCapture(other, &graph));

    TRY_CALL("allocate", cudaMalloc(&more, 8 * MIB));
    TRY_WAITING_CALL("free", cudaFree(more));
    TRY_CALL("free null", cudaFree(nullptr));
    TRY_CALL("allocate pinned", cudaMallocHost(&pinned, MIB));
    TRY_CALL("memory left", cudaMemGetInfo(&free_bytes, &all_bytes));
    TRY_CALL("fill", cudaMemset(memory, 0, MIB));
    TRY_CALL("copy in", cudaMemcpy(memory, &plain, sizeof plain, cudaMemcpyDefault));
    TRY_CALL("copy out", cudaMemcpy(&plain, memory, sizeof plain, cudaMemcpyDefault));
    TRY_CALL("copy to a symbol", cudaMemcpyToSymbol(symbol, &plain, sizeof plain));
    TRY_CALL("small pageable copy in, held", cudaMemcpyAsync(memory, &plain, sizeof plain, cudaMemcpyDefault, held));
    TRY_WAITING_CALL("pageable copy out, held", cudaMemcpyAsync(&plain, memory, sizeof plain, cudaMemcpyDefault, held));
    TRY_CALL("pinned copy out, held", cudaMemcpyAsync(pinned, memory, MIB, cudaMemcpyDefault, held));
    TRY_CALL("allocate in order, held", cudaMallocAsync(&pooled, MIB, held));
    TRY_CALL("free in order, held", cudaFreeAsync(pooled, held));
    TRY_CALL("make a stream", cudaStreamCreate(&fresh));
    TRY_CALL("make an event", cudaEventCreate(&event));
    TRY_CALL("destroy a stream that waits",
             cudaEventRecord(event, held) ?: cudaStreamWaitEvent(fresh, event) ?: cudaStreamDestroy(fresh));
    TRY_CALL("destroy a pending event", cudaEventRecord(event, held) ?: cudaEventDestroy(event));
    TRY_CALL("instantiate", cudaGraphInstantiate(&executable, graph));
    TRY_CALL("launch a graph, held", cudaGraphLaunch(executable, held));
    TRY_CALL("destroy a pending graph", cudaGraphLaunch(executable, held) ?: cudaGraphExecDestroy(executable));
    TRY_CALL("a kernel elsewhere", (store<<<1, 1, 0, other>>>(memory, 3), cudaStreamSynchronize(other)));
    TRY_WAITING_CALL("free pinned", cudaFreeHost(pinned));
}
