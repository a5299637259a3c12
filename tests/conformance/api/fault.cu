/* One kernel fault, chosen by -DFAULT_name, and the sticky error that follows it. */
#undef NDEBUG
#include "conform.h"
#include <assert.h>

__global__ void fault(char *buffer, int zero);
__global__ void empty()
{
}

int main()
{
    char *buffer, *other, byte;
    int number;
    cudaStream_t stream, other_stream;
    cudaEvent_t event;

    begin();
    NEED(cudaMalloc(&buffer, 256));
    NEED(cudaStreamCreate(&stream));
    NEED(cudaEventCreate(&event));
#ifdef FAULT_assert
    dup2(STDOUT_FILENO, STDERR_FILENO); /* The assertion's message belongs in the transcript. */
#endif

    fault<<<1, 1>>>(buffer, 0);
    cudaError_t launched = cudaGetLastError(), synchronized = cudaDeviceSynchronize();
    SHOW("launch", launched);
    SHOW("cudaDeviceSynchronize", synchronized);
    SHOW("cudaPeekAtLastError", cudaPeekAtLastError());
    SHOW("cudaGetLastError", cudaGetLastError());
    SHOW("cudaGetLastError again", cudaGetLastError());
    SHOW("cudaDeviceSynchronize again", cudaDeviceSynchronize());
    SHOW("another launch", cudaLaunchKernel(empty, 1, 1, nullptr));
    SHOW("cudaMalloc", cudaMalloc(&other, 256));
    SHOW("cudaMemcpy", cudaMemcpy(&byte, buffer, 1, cudaMemcpyDeviceToHost));
    SHOW("cudaStreamQuery", cudaStreamQuery(stream));
    SHOW("cudaStreamCreate", cudaStreamCreate(&other_stream));
    SHOW("cudaEventRecord", cudaEventRecord(event));
    SHOW("cudaFree", cudaFree(buffer));
    SHOW_INT("cudaGetDeviceCount", cudaGetDeviceCount(&number), number);
    SHOW_INT("cudaDeviceGetAttribute", cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0), number);
    return 0;
}

__global__ void fault(char *buffer, int zero)
{
    buffer[0] = zero;
#if defined FAULT_illegal_address
    *(volatile int *)(uintptr_t)(zero + 16) = 1;
#elif defined FAULT_misaligned
    *(volatile int *)(buffer + zero + 1) = 1;
#elif defined FAULT_trap
    __trap();
#elif defined FAULT_assert
#line 1000 "fault.cu" /* Keeps the message the same when this file is edited. */
    assert(zero == 1);
#endif
}
