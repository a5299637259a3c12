/* Kernels of the driver API programs. The Makefile builds them as cubin, PTX and fatbin. */
#include "conform.h"

template <int N> struct Words {
    unsigned at[N];
};

template <int N> __device__ unsigned weighted_sum(const Words<N> &words)
{
    unsigned sum = 0;
#pragma unroll 1
    for (int i = 0; i < N; i++)
        sum += words.at[i] * (i + 1);
    return sum;
}

extern "C" {

__device__ unsigned counter = 7;
__device__ unsigned zeroed[64];
__constant__ unsigned weights[4] = {1, 10, 100, 1000};

__global__ void empty()
{
}

__global__ void __launch_bounds__(128) bounded(unsigned *out)
{
    out[threadIdx.x] = threadIdx.x;
}

__global__ void fill(unsigned *data, unsigned count, unsigned seed)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        data[i] = pattern(i, seed);
}

__global__ void affine(unsigned *data, unsigned count, unsigned mul, unsigned add)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        data[i] = data[i] * mul + add;
}

__global__ void use_globals()
{
    if (threadIdx.x == 0)
        zeroed[1] = counter += weights[0] + weights[1] + weights[2] + weights[3];
}

/* out[0] counts the threads; out[1] sums their coordinates, weighted by axis. */
__global__ void geometry(unsigned *out)
{
    atomicAdd(&out[0], 1);
    atomicAdd(&out[1], threadIdx.x + 3 * threadIdx.y + 5 * threadIdx.z + 7 * blockIdx.x + 11 * blockIdx.y +
                           13 * blockIdx.z + gridDim.z * blockDim.y);
}

__global__ void mixed_params(long long *out, signed char a, short b, double c, int d, long long e, float f)
{
    out[0] = a, out[1] = b, out[2] = (long long)c, out[3] = d, out[4] = e, out[5] = (long long)f;
}

__global__ void params_4096(unsigned *out, const __grid_constant__ Words<1022> words)
{
    *out = weighted_sum(words);
}
__global__ void params_32764(unsigned *out, const __grid_constant__ Words<8189> words)
{
    *out = weighted_sum(words);
}

/* Reverses 64 words through the last 64 words of `bytes` of dynamic shared memory. */
__global__ void dynamic_shared(unsigned *data, unsigned bytes)
{
    extern __shared__ unsigned pool[];
    unsigned *tail = pool + bytes / 4 - 64;
    tail[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tail[63 - threadIdx.x];
}

__global__ void static_shared(unsigned *data)
{
    __shared__ unsigned tile[4096];
    tile[threadIdx.x * 64] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[(63 - threadIdx.x) * 64];
}

/* Holds 96 values at once, too many registers for a block of 1024 threads. */
__global__ void many_registers(volatile unsigned *data)
{
    unsigned held[96];
#pragma unroll
    for (int i = 0; i < 96; i++)
        held[i] = data[i];
#pragma unroll
    for (int i = 0; i < 96; i++)
        data[96 + i] = held[95 - i];
}
}
