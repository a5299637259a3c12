/* Prints the results of a program's first calls, for start_up.py. */
#include <cuda_runtime.h>
#include <stdio.h>

int main(void)
{
    int driver = -1, runtime = -1, count = -1, value;
    void *pointer;
    printf("versions=%d", cudaDriverGetVersion(&driver) | cudaRuntimeGetVersion(&runtime));
    printf(" driver=%d runtime=%d", driver, runtime);
    printf(" count_result=%d", cudaGetDeviceCount(&count));
    printf(" count=%d malloc=%d", count, cudaMalloc(&pointer, 1));
    printf(" attribute=%d", cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
    cudaGetLastError();
    printf(" sticks=%d\n", cudaGetLastError());
    return 0;
}
