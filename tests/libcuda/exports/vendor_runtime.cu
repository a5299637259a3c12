// NVIDIA's own runtime on our driver: the handshake, the private tables, and a reset that runs its destructors.
#include "../../support/require.cuh"

#include <cstdio>

__device__ int total = 40;
__managed__ int copy;

__global__ void add(int amount)
{
    copy = total += amount;
}

int main()
{
    for (int round = 1; round <= 2; round++) {
        int seen = 0;
        add<<<1, 1>>>(round);
        REQUIRE(cudaGetLastError());
        REQUIRE(cudaMemcpyFromSymbol(&seen, total, sizeof seen));
        if (seen != 40 + round || copy != seen) {
            printf("round %d gives %d and %d\n", round, seen, copy);
            return 1;
        }
        REQUIRE(cudaDeviceReset());
    }
    puts("PASS");
}
