/* malloc, free, new and delete in kernels. */
#include "conform.h"

constexpr int THREADS = 64;

__device__ unsigned *blocks[THREADS];
__device__ int tally[3];

__device__ unsigned words_of(unsigned thread)
{
    return 1 + thread * 3;
}

__global__ void allocate()
{
    unsigned *block = blocks[threadIdx.x] = (unsigned *)malloc(words_of(threadIdx.x) * 4);
    atomicAdd(&tally[0], block != nullptr);
    atomicAdd(&tally[1], (uintptr_t)block % 16 != 0);
    for (unsigned i = 0; block && i < words_of(threadIdx.x); i++)
        block[i] = pattern(i, threadIdx.x);
}

/* Each thread checks and frees a block that another thread allocated in the previous launch. */
__global__ void check_and_free()
{
    unsigned owner = THREADS - 1 - threadIdx.x, *block = blocks[owner];
    for (unsigned i = 0; block && i < words_of(owner); i++)
        if (block[i] != pattern(i, owner))
            atomicAdd(&tally[2], 1);
    free(block);
}

/* Counts how many of `rounds` allocations succeed, when each is freed before the next. */
__global__ void cycle(size_t size, int rounds)
{
    tally[0] = 0;
    for (int i = 0; i < rounds; i++) {
        blocks[0] = (unsigned *)malloc(size);
        tally[0] += blocks[0] != nullptr;
        free(blocks[0]);
    }
}

__global__ void construct()
{
    blocks[0] = new unsigned[3]{7, 8, 9};
}

__global__ void destruct()
{
    tally[0] = blocks[0] ? blocks[0][2] : 0;
    delete[] blocks[0];
}

static void show_tally(const char *what, int index)
{
    int value;
    SHOW_INT(what, cudaMemcpyFromSymbol(&value, tally, 4, index * 4), value);
}

int main()
{
    size_t size;

    begin();
    SHOW_INT("default heap size", cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize), size);
    SHOW("set the heap to 16 MiB", cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 * MIB));
    allocate<<<1, THREADS>>>();
    check_and_free<<<1, THREADS>>>();
    show_tally("blocks allocated", 0);
    show_tally("blocks not aligned to 16", 1);
    show_tally("mismatches", 2);
    cycle<<<1, 1>>>(MIB, 24);
    show_tally("24 rounds of 1 MiB", 0);
    cycle<<<1, 1>>>(64 * MIB, 1);
    show_tally("one round of 64 MiB", 0);
    construct<<<1, 1>>>();
    destruct<<<1, 1>>>();
    show_tally("value kept by new[]", 0);
    SHOW("resize the heap after use", cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 * MIB));
    SHOW_INT("heap size at the end", cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize), size);
    return 0;
}
