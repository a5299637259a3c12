// Cooperative groups: tiles, groups that form in divergent code, copies that a block shares, and a barrier for the grid.
#include "check.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>

namespace cg = cooperative_groups;

enum { BLOCK = 128, BLOCKS = 3, COUNT = BLOCK * BLOCKS, WARP = 32, SMALL_TILE = 8, LARGE_TILE = 64, LABELS = 5 };

struct Answers {
    int small_sum, large_maximum, odd_prefix, label_size, mirrored, next_block;
    bool operator==(const Answers &other) const { return !memcmp(this, &other, sizeof other); }
};

__global__ void collaborate(const int *numbers, int *exchange, Answers *answers)
{
    __shared__ alignas(16) int staged[BLOCK];
    auto grid = cg::this_grid();
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, staged, numbers + blockIdx.x * BLOCK, cuda::aligned_size_t<16>(sizeof staged));
    cg::wait(block);

    int own = staged[block.thread_rank()];
    Answers answer = {};
    answer.mirrored = staged[BLOCK - 1 - block.thread_rank()];
    answer.small_sum = cg::reduce(cg::tiled_partition<SMALL_TILE>(block), own, cg::plus<int>());
    answer.large_maximum = cg::reduce(cg::tiled_partition<LARGE_TILE>(block), own, cg::greater<int>());
    auto warp = cg::tiled_partition<WARP>(block);
    auto same_parity = cg::binary_partition(warp, own & 1);
    if (own & 1)
        answer.odd_prefix = cg::inclusive_scan(same_parity, own);
    answer.label_size = cg::labeled_partition(warp, own % LABELS).size();

    exchange[grid.thread_rank()] = answer.small_sum;
    grid.sync();
    answer.next_block = exchange[(grid.thread_rank() + BLOCK) % COUNT];
    answers[grid.thread_rank()] = answer;
}

int main()
{
    auto numbers = random_numbers<int>(COUNT, 1000);
    std::vector<Answers> wanted(COUNT);
    for (int thread = 0; thread < COUNT; thread++) {
        Answers &answer = wanted[thread];
        answer.mirrored = numbers[thread ^ (BLOCK - 1)];
        for (int other = 0; other < COUNT; other++) {
            int number = numbers[other];
            bool same_warp = other / WARP == thread / WARP;
            answer.small_sum += other / SMALL_TILE == thread / SMALL_TILE ? number : 0;
            answer.next_block += other / SMALL_TILE == (thread + BLOCK) % COUNT / SMALL_TILE ? number : 0;
            answer.large_maximum = max(answer.large_maximum, other / LARGE_TILE == thread / LARGE_TILE ? number : 0);
            answer.odd_prefix += same_warp && other <= thread && numbers[thread] & number & 1 ? number : 0;
            answer.label_size += same_warp && number % LABELS == numbers[thread] % LABELS;
        }
    }
    Buffer<int> in(numbers), exchange(COUNT);
    Buffer<Answers> answers(COUNT);
    void *arguments[] = {&in.data, &exchange.data, &answers.data};
    REQUIRE(cudaLaunchCooperativeKernel((void *)collaborate, BLOCKS, BLOCK, arguments));
    CHECK(answers.read() == wanted);
    return summary();
}
