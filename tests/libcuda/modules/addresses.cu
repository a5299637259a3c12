/* Variables that start as the addresses of others, also at odd offsets, where ptxas relocates each byte alone. */
#include <cstdio>

struct __attribute__((packed)) odd {
    char tag;
    const int *global, *constant;
    void (*kernel)();
};

__device__ int globals[] = {5, 6};
__constant__ int constants[] = {7, 8};
__global__ void first() {}
__global__ void second() {}
__device__ odd table = {1, &globals[1], &constants[1], second};
__device__ void (*kernels[])() = {first, second};
__device__ int right;

__global__ void follow()
{
    right = *table.global == 6 && *table.constant == 8 && kernels[0] && kernels[1] && kernels[0] != kernels[1] &&
            table.kernel == kernels[1];
}

int main()
{
    int seen = 0;
    follow<<<1, 1>>>();
    cudaError_t error = cudaMemcpyFromSymbol(&seen, right, sizeof seen);
    printf("%s: %s\n", seen ? "PASS" : "FAIL", cudaGetErrorName(error));
    return !seen;
}
