/* The per-thread last error, for errors that are not sticky. fault.cu has the sticky ones. */
#include "conform.h"
#include <thread>

__global__ void empty()
{
}
__global__ void __launch_bounds__(64) bounded()
{
}

static void not_a_kernel()
{
}

int main()
{
    void *pointer;
    int number;
    cudaStream_t stream;
    gate held = {0, 0};

    begin();
    SHOW("at start", cudaGetLastError());
    SHOW_INT("runtime version", cudaRuntimeGetVersion(&number), number);
    SHOW_INT("driver version", cudaDriverGetVersion(&number), number);
    SHOW_INT("current device", cudaGetDevice(&number), number);
    NEED(cudaFree(nullptr));

    SHOW("set device 99", cudaSetDevice(99));
    SHOW("peek", cudaPeekAtLastError());
    SHOW("peek again", cudaPeekAtLastError());
    SHOW("a good call", cudaMalloc(&pointer, 256));
    SHOW("synchronize", cudaDeviceSynchronize());
    std::thread([] { SHOW("peek in another thread", cudaPeekAtLastError()); }).join();
    SHOW("get", cudaGetLastError());
    SHOW("get again", cudaGetLastError());

    void *huge;
    SHOW("first of two errors", cudaSetDevice(-1));
    SHOW("second of two errors", cudaMalloc(&huge, IMPOSSIBLE_SIZE));
    SHOW("get after two errors", cudaGetLastError());
    SHOW("get again after two errors", cudaGetLastError());

    empty<<<1, 1025>>>();
    SHOW("launch of 1025 threads", cudaGetLastError());
    empty<<<0, 1>>>();
    SHOW("launch of no blocks", cudaGetLastError());
    empty<<<1, 1, 49153>>>();
    SHOW("launch with too much shared memory", cudaGetLastError());
    bounded<<<1, 65>>>();
    SHOW("launch over the bound", cudaGetLastError());
    empty<<<1, 0>>>();
    empty<<<1, 1>>>();
    SHOW("synchronize after a bad and a good launch", cudaDeviceSynchronize());
    SHOW("get after a bad and a good launch", cudaGetLastError());
    SHOW("launch of a host function", cudaLaunchKernel((void *)not_a_kernel, 1, 1, nullptr));
    SHOW("get after that", cudaGetLastError());

    NEED(cudaStreamCreate(&stream));
    NEED(cudaLaunchHostFunc(stream, gate_wait, &held));
    SHOW("query a busy stream", cudaStreamQuery(stream));
    SHOW("get after the query", cudaGetLastError());
    gate_open(&held);
    NEED(cudaStreamSynchronize(stream));

    SHOW("free", cudaFree(pointer));
    SHOW("free twice", cudaFree(pointer));
    SHOW("get after the double free", cudaGetLastError());
    return 0;
}
