/* The driver's occupancy on whatever card this runs on, against the calculator in the toolkit's cuda_occupancy.h. That
 * has its own figures for each architecture, so it checks the limits of cards that we have no records of. */
#include "../../support/require.cuh"

#include <cuda_occupancy.h>
#include <initializer_list>

template <int WORDS, int SHARED> __global__ void kernel(float *data)
{
    __shared__ float shared[SHARED + 1];
    float held[WORDS];
    for (int i = 0; i < WORDS; i++)
        held[i] = data[i * threadIdx.x];
    if (SHARED) {
        shared[threadIdx.x] = held[0];
        __syncthreads();
        held[0] = shared[threadIdx.x ^ 1];
    }
    __threadfence();
    for (int i = 0; i < WORDS; i++)
        data[i + threadIdx.x] = held[i] * held[WORDS - 1 - i];
}

static int count_differences(const cudaDeviceProp &device, void (*function)(float *), int *compared)
{
    cudaFuncAttributes attributes;
    REQUIRE(cudaFuncGetAttributes(&attributes, function));
    int most_bytes = device.sharedMemPerBlockOptin - attributes.sharedSizeBytes, wrong = 0;
    REQUIRE(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes));
    REQUIRE(cudaFuncGetAttributes(&attributes, function));
    const cudaOccDeviceProp limits(device);
    const cudaOccFuncAttributes needs(attributes);
    const cudaOccDeviceState state;
    for (int threads : {32, 64, 96, 128, 256, 640, 768, 1024})
        for (int bytes : {0, 100, 4000, 20000, 33000, most_bytes}) {
            cudaOccResult wanted;
            int blocks;
            REQUIRE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, bytes));
            ++*compared;
            if (!cudaOccMaxActiveBlocksPerMultiprocessor(&wanted, &limits, &needs, &state, threads, bytes) &&
                blocks == wanted.activeBlocksPerMultiprocessor)
                continue;
            printf("%d registers, %d threads, %d bytes: %d blocks and not %d\n", attributes.numRegs, threads, bytes,
                   blocks, wanted.activeBlocksPerMultiprocessor);
            wrong++;
        }
    return wrong;
}

int main()
{
    cudaDeviceProp device;
    int compared = 0, wrong = 0;
    REQUIRE(cudaGetDeviceProperties(&device, 0));
    for (auto function : {kernel<1, 0>, kernel<1, 4095>, kernel<40, 0>, kernel<100, 1023>})
        wrong += count_differences(device, function, &compared);
    printf("%d checks, %d wrong\n", compared, wrong);
    return wrong != 0;
}
