// NVIDIA's own runtime on our driver: the handshake, the private tables, and a reset that runs its destructors.
#include <cstdio>

#define NEED(call)                                                \
    if (cudaError_t error = (call)) {                             \
        printf("%s: %s\n", #call, cudaGetErrorName(error));       \
        return 1;                                                 \
    }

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
        NEED(cudaGetLastError());
        NEED(cudaMemcpyFromSymbol(&seen, total, sizeof seen));
        if (seen != 40 + round || copy != seen) {
            printf("round %d gives %d and %d\n", round, seen, copy);
            return 1;
        }
        NEED(cudaDeviceReset());
    }
    puts("PASS");
}
