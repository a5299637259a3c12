// Kernels of many kinds, for the software GPU. For each kind, or each one that is named, it prints the least CPU time
// of a few runs and a digest of the results. software_sm.py compares two builds with it.
#include "timing.cuh"

#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

constexpr int ELEMENTS = 1 << 22, THREADS = 256, WARP = 32, RUNS = 3;
constexpr unsigned ALL_LANES = ~0U;

static __device__ int thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void saxpy(const float *x, const float *y, float *z, int n)
{
    int i = thread_number();
    if (i < n) z[i] = 2 * x[i] + y[i];
}

constexpr int TILE = 16;

__global__ void tiled_product(const float *x, const float *y, float *z, int n)
{
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int base = 0; base < n; base += TILE) {
        a[threadIdx.y][threadIdx.x] = x[row * n + base + threadIdx.x];
        b[threadIdx.y][threadIdx.x] = y[(base + threadIdx.y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a[threadIdx.y][k] * b[k][threadIdx.x];
        __syncthreads();
    }
    z[row * n + column] = sum;
}

// A warp for each tile.
__global__ void tensor_product(const half *x, const half *y, float *z, int n)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, TILE, TILE, TILE, half, row_major> a;
    fragment<matrix_b, TILE, TILE, TILE, half, col_major> b;
    fragment<accumulator, TILE, TILE, TILE, float> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < n; k += TILE) {
        load_matrix_sync(a, x + blockIdx.y * TILE * n + k, n);
        load_matrix_sync(b, y + blockIdx.x * TILE * n + k, n);
        mma_sync(sums, a, b, sums);
    }
    store_matrix_sync(z + (blockIdx.y * n + blockIdx.x) * TILE, sums, n, mem_row_major);
}

// A running sum within each warp, less the warp's maximum.
__global__ void scan(const float *x, float *z)
{
    float sum = x[thread_number()], most = sum;
    for (int distance = 1; distance < WARP; distance *= 2) {
        float before = __shfl_up_sync(ALL_LANES, sum, distance);
        if (threadIdx.x % WARP >= distance) sum += before;
        most = fmaxf(most, __shfl_xor_sync(ALL_LANES, most, distance));
    }
    z[thread_number()] = sum - most;
}

// Each thread walks its own way through Collatz's sequence.
__global__ void walk(const unsigned *starts, unsigned *z)
{
    unsigned value = starts[thread_number()] % 10000 + 1, trace = 0;
    while (value != 1) {
        if (value % 2) {
            trace += starts[value % 1024];
            value = 3 * value + 1;
        } else {
            do value /= 2;
            while (value % 2 == 0);
        }
    }
    z[thread_number()] = trace;
}

__global__ void gravity(const float *places, double *z, int n)
{
    double x = places[2 * thread_number()], y = places[2 * thread_number() + 1], pull = 0;
    for (int other = 0; other < n; other++) {
        double dx = places[2 * other] - x, dy = places[2 * other + 1] - y, square = dx * dx + dy * dy + 1e-9;
        pull += dx / (square * sqrt(square));
    }
    z[thread_number()] = pull;
}

__global__ void gather_and_count(const unsigned *keys, unsigned *counts)
{
    constexpr int TABLE = 1 << 16, BINS = 1 << 12;
    __shared__ unsigned near[THREADS];
    near[threadIdx.x] = 0;
    __syncthreads();
    unsigned key = keys[keys[thread_number()] % TABLE];
    atomicAdd(&near[key % THREADS], 1);
    atomicAdd(&counts[THREADS + key % BINS], key / BINS);
    __syncthreads();
    atomicMax(&counts[threadIdx.x], near[threadIdx.x]);
}

__global__ void activate(const float *x, float *z)
{
    float value = x[thread_number()];
    z[thread_number()] = value / (1 + expf(-value)) + logf(2 + value) * rsqrtf(2 - value) + __sinf(value);
}

__global__ void filter_halves(const half2 *x, half2 *z)
{
    half2 sum = {};
    for (int tap = 0; tap < 16; tap++) sum = __hfma2(x[thread_number() + tap], x[tap], sum);
    z[thread_number()] = __floats2half2_rn(__low2float(sum) + __high2float(sum), __low2float(sum));
}

__global__ void hash(const unsigned *x, unsigned long long *z)
{
    unsigned long long state = x[thread_number()];
    for (int round = 0; round < 64; round++) {
        state = (state ^ state >> 31) * 0x9e3779b97f4a7c15 + round;
        state += __dp4a(unsigned(state), __byte_perm(state >> 32, round, 0x4213), 0U);
    }
    z[thread_number()] = state;
}

// In local memory.
__global__ void insertion_sort(const unsigned *x, unsigned *z)
{
    constexpr int COUNT = 24;
    unsigned sorted[COUNT];
    for (int i = 0; i < COUNT; i++) {
        unsigned value = x[thread_number() * COUNT + i];
        int place = i;
        for (; place && sorted[place - 1] > value; place--) sorted[place] = sorted[place - 1];
        sorted[place] = value;
    }
    z[thread_number()] = sorted[x[thread_number()] % COUNT];
}

template <class T, class Make> static T *random_array(Make make)
{
    std::vector<T> values(ELEMENTS);
    std::generate(values.begin(), values.end(), make);
    T *array;
    OK(cudaMalloc(&array, ELEMENTS * sizeof(T)));
    OK(cudaMemcpy(array, values.data(), ELEMENTS * sizeof(T), cudaMemcpyHostToDevice));
    return array;
}

static void library_product(const void *x, const void *y, cudaDataType type, float *z, int n)
{
    static cublasHandle_t handle;
    float one = 1, zero = 0;
    if ((!handle && cublasCreate(&handle)) ||
        cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, x, type, n, y, type, n, &zero, z, CUDA_R_32F, n,
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT))
        OK(cudaErrorUnknown);
}

static void measure(const char *name, const std::function<void()> &launch, void *results)
{
    std::string bytes(ELEMENTS * sizeof(float), 0);
    clock_t least = 0;
    for (int run = 0; run < RUNS; run++) {
        OK(cudaMemset(results, 0, bytes.size()));
        OK(cudaDeviceSynchronize());
        clock_t start = clock();
        launch();
        OK(cudaGetLastError());
        OK(cudaDeviceSynchronize());
        least = run ? std::min(least, clock() - start) : clock() - start;
    }
    OK(cudaMemcpy(bytes.data(), results, bytes.size(), cudaMemcpyDeviceToHost));
    printf("%s\t%.1f\t%016zx\n", name, 1e3 * least / CLOCKS_PER_SEC, std::hash<std::string>()(bytes));
}

int main(int argc, char **argv)
{
    OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)); // a thread that spins would count too
    std::mt19937 bits;
    auto number = [&] { return int(bits()) / 0x1p31f; };
    auto *words = random_array<unsigned>(std::ref(bits));
    auto *x = random_array<float>(number), *y = random_array<float>(number), *z = random_array<float>(number);
    auto *halves = random_array<half>(number);
    constexpr int BLOCKS = ELEMENTS / THREADS, SIDE = 512, SMALL = 384, BODIES = 2048;
    const std::pair<const char *, std::function<void()>> kinds[] = {
        {"streaming", [&] { for (int i = 0; i < 2; i++) saxpy<<<BLOCKS, THREADS>>>(x, y, z, ELEMENTS); }},
        {"tiled", [&] { tiled_product<<<dim3(SMALL / TILE, SMALL / TILE), dim3(TILE, TILE)>>>(x, y, z, SMALL); }},
        {"tensor", [&] { tensor_product<<<dim3(SIDE / TILE, SIDE / TILE), WARP>>>(halves, halves + 16, z, SIDE); }},
        {"shuffles", [&] { scan<<<BLOCKS, THREADS>>>(x, z); }},
        {"divergent", [&] { walk<<<BLOCKS / 64, THREADS>>>(words, (unsigned *)z); }},
        {"f64", [&] { gravity<<<BODIES / THREADS, THREADS>>>(x, (double *)z, BODIES); }},
        {"atomics", [&] { gather_and_count<<<BLOCKS, THREADS>>>(words, (unsigned *)z); }},
        {"sgemm", [&] { library_product(x, y, CUDA_R_32F, z, SIDE); }},
        {"hgemm", [&] { library_product(halves, halves + 16, CUDA_R_16F, z, SIDE); }},
        {"functions", [&] { activate<<<BLOCKS / 2, THREADS>>>(x, z); }},
        {"halves", [&] { filter_halves<<<BLOCKS / 16, THREADS>>>((half2 *)halves, (half2 *)z); }},
        {"integers", [&] { hash<<<BLOCKS / 16, THREADS>>>(words, (unsigned long long *)z); }},
        {"stack", [&] { insertion_sort<<<BLOCKS / 64, THREADS>>>(words, (unsigned *)z); }},
    };
    for (const auto &[name, launch] : kinds)
        if (argc == 1 || std::count(argv + 1, argv + argc, std::string_view(name)))
            measure(name, launch, z);
}
