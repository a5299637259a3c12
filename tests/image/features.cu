/* One of everything that a cubin describes. */
#include <cstdio>

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int zeroed[8], one = 7, *pointer = &one;
__managed__ int managed = 3;

__device__ __noinline__ int scale(int value)
{
    return value * table[value & 3];
}

__device__ __noinline__ int shift(int value)
{
    return value + 5;
}

__device__ int (*functions[2])(int) = {scale, shift};

struct large {
    char bytes[8000];
};

extern "C" __global__ void __launch_bounds__(128) everything(int *out, char tag, double factor)
{
    __shared__ int tile[32];
    tile[threadIdx.x] = tag;
    __syncthreads();
    *out = tile[3] + functions[tag & 1](factor) + zeroed[tag] + *pointer + managed;
    printf("%d", tag);
}

extern "C" __global__ void __cluster_dims__(2, 3, 1) clustered(char *out, large in)
{
    *out = in.bytes[7999];
}
