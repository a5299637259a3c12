// The grid barrier as Numba reaches it, through libcudadevrt, in turn with the one that cooperative groups inline.
#include <cooperative_groups.h>
#include <cstdio>

constexpr unsigned BLOCKS = 6, THREADS = 40, COUNT = BLOCKS * THREADS, ROUNDS = 5;

__device__ unsigned values[COUNT];

// Each block has a last row of threads that leave at once, as those past the end of an array do.
__global__ void rotate()
{
    if (threadIdx.y)
        return;
    unsigned index = (blockIdx.y * gridDim.x + blockIdx.x) * THREADS + threadIdx.x, value = index;
    for (unsigned round = 0; round < ROUNDS; round++) {
        values[index] = value;
        if (cudaCGSynchronize(cudaCGGetIntrinsicHandle(cudaCGScopeGrid), 0) != cudaSuccess)
            return;
        value = values[(index + THREADS + 1) % COUNT];
        cooperative_groups::this_grid().sync();
    }
    values[index] = value;
}

int main()
{
    unsigned got[COUNT], wrong = 0;
    cudaLaunchCooperativeKernel((void *)rotate, dim3(BLOCKS / 2, 2), dim3(THREADS, 2), nullptr);
    cudaMemcpyFromSymbol(got, values, sizeof got);
    cudaError_t error = cudaGetLastError();
    for (unsigned i = 0; !error && i < COUNT; i++)
        wrong += got[i] != (i + ROUNDS * (THREADS + 1)) % COUNT;
    printf("%s, %u wrong\n", cudaGetErrorName(error), wrong);
    return error || wrong;
}
