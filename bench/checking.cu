// checking WORKLOAD: kernels that load the checker in different ways. checking.py times them.
#include <cstdio>
#include <cstring>

enum { ELEMENTS = 1 << 22, SIDE = 512, TILE = 16, THREADS = 256, BINS = 256, PASSES = 16, LAUNCHES = 20000 };

__global__ void saxpy(const float *x, float *y)
{
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    y[i] += 2 * x[i];
}

__global__ void product(const float *a, const float *b, float *c)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    unsigned x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (unsigned start = 0; start < SIDE; start += TILE) {
        left[y][x] = a[row * SIDE + start + x];
        right[y][x] = b[(start + y) * SIDE + column];
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * SIDE + column] = sum;
}

__global__ void reduce(const float *x, float *sum)
{
    __shared__ float part[THREADS];
    part[threadIdx.x] = x[blockIdx.x * THREADS + threadIdx.x];
    for (unsigned half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (!threadIdx.x)
        atomicAdd(sum, *part);
}

__global__ void histogram(const float *x, unsigned *counts)
{
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    atomicAdd(&counts[(i * i + (unsigned)x[i]) % BINS], 1);
}

__global__ void arithmetic(float *y)
{
    float value = threadIdx.x;
    for (unsigned step = 0; step < 64; step++)
        value = sqrtf(value * value + 1);
    y[blockIdx.x * THREADS + threadIdx.x] = value;
}

int main(int count, char **arguments)
{
    auto is = [&](const char *name) { return count > 1 && !strcmp(arguments[1], name); };
    float *x, *y;
    size_t bytes = is("sparse") ? (size_t)16 << 30 : ELEMENTS * sizeof(float);
    if (cudaMalloc(&x, bytes) || cudaMalloc(&y, bytes) || cudaMemset(x, 0, ELEMENTS * sizeof(float)) ||
        cudaMemset(y, 0, ELEMENTS * sizeof(float)))
        return 1;
    for (unsigned pass = 0; pass < PASSES; pass++) {
        if (is("saxpy") || is("sparse"))
            saxpy<<<ELEMENTS / THREADS, THREADS>>>(x, y);
        if (is("product") && pass < 2)
            product<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(x, x, y);
        if (is("reduction") && pass < 4)
            reduce<<<ELEMENTS / THREADS, THREADS>>>(x, y);
        if (is("histogram") && pass < 4)
            histogram<<<ELEMENTS / THREADS, THREADS>>>(x, (unsigned *)y);
        if (is("arithmetic") && !pass)
            arithmetic<<<ELEMENTS / THREADS / 4, THREADS>>>(y);
    }
    for (unsigned launch = 0; is("launches") && launch < LAUNCHES; launch++)
        saxpy<<<1, THREADS>>>(x, y);
    return cudaDeviceSynchronize();
}
