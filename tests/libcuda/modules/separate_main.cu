// A kernel that needs a function and a variable of separate_part.cu, and a managed variable that starts as an address.
#include <cstdio>

extern __device__ int base;
__device__ int triple(int x);

__managed__ int *base_address = &base;
__managed__ int result;

__global__ void compute()
{
    result = triple(*base_address);
}

int main()
{
    compute<<<1, 1>>>();
    cudaError_t error = cudaDeviceSynchronize();
    printf("%s, %d\n", cudaGetErrorName(error), result);
    return error || result != 42;
}
