/* Cooperative launch: a barrier across the whole grid, and the limit on its size. */
#include "conform.h"
#include <cooperative_groups.h>

constexpr int BLOCKS = 4, THREADS = 32, WORDS = BLOCKS * THREADS, ROUNDS = 3;

__device__ unsigned ring[WORDS];
__device__ int valid;

/* In each round every thread takes the value of its counterpart in the next block. */
__global__ void rotate()
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    unsigned i = grid.thread_rank();
    valid = grid.is_valid();
    if (!grid.is_valid() || gridDim.x != BLOCKS)
        return;
    unsigned value = pattern(i, 0);
    for (int round = 0; round < ROUNDS; round++) {
        ring[i] = value;
        grid.sync();
        value = ring[(i + THREADS) % WORDS];
        grid.sync();
    }
    ring[i] = value;
}

static int mismatches()
{
    unsigned words[WORDS];
    int wrong = 0;
    NEED(cudaMemcpyFromSymbol(words, ring, sizeof words));
    for (int i = 0; i < WORDS; i++)
        wrong += words[i] != pattern((i + ROUNDS * THREADS) % WORDS, 0);
    memset(words, 0, sizeof words);
    NEED(cudaMemcpyToSymbol(ring, words, sizeof words));
    return wrong;
}

int main()
{
    int value, per_multiprocessor, multiprocessors;
    cudaLaunchAttribute attribute = {};
    cudaLaunchConfig_t config = {BLOCKS, THREADS, 0, nullptr, &attribute, 1};

    begin();
    SHOW_INT("supported", cudaDeviceGetAttribute(&value, cudaDevAttrCooperativeLaunch, 0), value);
    NEED(cudaLaunchKernel(rotate, BLOCKS, THREADS, nullptr));
    SHOW_INT("grid is valid in a plain launch", cudaMemcpyFromSymbol(&value, valid, sizeof value), value);
    SHOW_INT("cooperative launch, mismatches", cudaLaunchCooperativeKernel(rotate, BLOCKS, THREADS, nullptr),
             mismatches());
    SHOW_INT("grid is valid in it", cudaMemcpyFromSymbol(&value, valid, sizeof value), value);
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
    SHOW_INT("launch attribute, mismatches", cudaLaunchKernelEx(&config, rotate), mismatches());

    NEED(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    NEED(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, rotate, 1, 0));
    show_int("resident blocks per multiprocessor", per_multiprocessor);
    SHOW("largest grid", cudaLaunchCooperativeKernel(rotate, per_multiprocessor * multiprocessors, 1, nullptr));
    SHOW("one block more", cudaLaunchCooperativeKernel(rotate, per_multiprocessor * multiprocessors + 1, 1, nullptr));
    SHOW("synchronize at the end", cudaDeviceSynchronize());
    return 0;
}
