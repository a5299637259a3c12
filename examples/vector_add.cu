/* Vector addition on the runtime API. Nothing in it is particular to Doorbell.
 *
 *     nvcc -arch=sm_90 -cudart shared vector_add.cu -o vector_add
 *     doorbell run --soft -- ./vector_add */
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void add(const float *a, const float *b, float *sum, unsigned count)
{
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        sum[index] = a[index] + b[index];
}

static void check(cudaError_t status, const char *what)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s failed: %s (%s)\n", what, cudaGetErrorName(status), cudaGetErrorString(status));
        exit(EXIT_FAILURE);
    }
}

static float *copy_to_device(const std::vector<float> &values)
{
    float *copy;
    check(cudaMalloc(&copy, values.size() * sizeof(float)), "cudaMalloc");
    check(cudaMemcpy(copy, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice), "cudaMemcpy");
    return copy;
}

int main()
{
    const unsigned count = 50000, block = 256;
    std::vector<float> a(count), b(count), sum(count);
    for (unsigned index = 0; index < count; index++) {
        a[index] = index * 0.5f;
        b[index] = 1000.0f - index;
    }

    cudaDeviceProp gpu;
    check(cudaGetDeviceProperties(&gpu, 0), "cudaGetDeviceProperties");
    float *device_a = copy_to_device(a), *device_b = copy_to_device(b), *device_sum = copy_to_device(sum);
    add<<<(count + block - 1) / block, block>>>(device_a, device_b, device_sum, count);
    check(cudaGetLastError(), "the launch");
    check(cudaMemcpy(sum.data(), device_sum, count * sizeof(float), cudaMemcpyDeviceToHost), "cudaMemcpy");
    for (float *memory : {device_a, device_b, device_sum})
        check(cudaFree(memory), "cudaFree");

    unsigned wrong = 0;
    for (unsigned index = 0; index < count; index++)
        wrong += sum[index] != a[index] + b[index];
    printf("%s: %u of %u sums are right, on %s (sm_%d%d)\n", wrong ? "FAIL" : "PASS", count - wrong, count, gpu.name,
           gpu.major, gpu.minor);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
