// The plain layers of neural networks, with their sizes as arguments and their indices found by division.
#include "corpus.cuh"

PERF(pooling, 16384, 256, 0, 256, f32, 4*4194304+2048, -8:8, f32, 4194304, exact)
APP(pooling, f32, f32)
{
    u32 x = gid() % n, y = gid() / n % n, plane = gid() / n / n, window = 2 + n / 256;
    f32 most = -INFINITY;
    for (u32 row = 0; row < window; row++)
        for (u32 column = 0; column < window; column++)
            most = fmaxf(most, in[((plane * n + y) * 2 + row) * 2 * n + 2 * x + column]);
    out[gid()] = most;
}

// Swaps the two middle of four dimensions, with indices of 64 bits.
PERF(permute, 32768, 256, 0, 32, u32, 8388608, bits, u32, 8388608, exact)
APP(permute, u32, u32)
{
    s64 rest = gid(), place = 0;
    const s64 sizes[] = {n, 2 * n, n, 4 * n}, strides[] = {1, n * n, n, 2 * n * n * n};
    for (u32 dimension = 0; dimension < 4; dimension++) {
        place += rest % sizes[dimension] * strides[dimension];
        rest /= sizes[dimension];
    }
    out[gid()] = in[place];
}

PERF(optimizer_step, 2112, 256, 0, 4194304, f32, 4*4194304, 0.1:1, f32, 4*4194304, rel:1e-5:1e-6)
APP(optimizer_step, float4, float4)
{
    for (size_t at = gid(); at < n; at += (size_t)gridDim.x * blockDim.x) {
        float4 state = in[at];
        f32 mean = 0.9f * state.y + 0.1f * state.w, square = 0.999f * state.z + 0.001f * state.w * state.w;
        out[at] = {state.x - 1e-3f * (mean / 0.19f) / (sqrtf(square / 0.002f) + 1e-8f), mean, square, 0};
    }
}

PERF(activations, 8192, 256, 0, 0, f32, 4*2097152, -4:4, f32, 4*2097152, rel:1e-4:1e-5)
APP(activations, float4, float4)
{
    auto gelu = [](f32 x) { return 0.5f * x * (1 + erff(0.70710678f * x)); };
    auto mish = [](f32 x) { return x * tanhf(log1pf(expf(x))); };
    float4 x = in[gid()];
    out[gid()] = {gelu(x.x), mish(x.y), gelu(x.z), mish(x.w)};
}

// Welford's running mean and variance, down the columns.
PERF(moments, 1056, 128, 0, 128, f32, 128*135168, -1:1, f32, 135168, rel:1e-4)
APP(moments, f32, f32)
{
    f32 mean = 0, squares = 0;
    for (u32 row = 0; row < n; row++) {
        f32 value = in[row * gridDim.x * blockDim.x + gid()], change = value - mean;
        mean += change / (row + 1);
        squares += change * (value - mean);
    }
    out[gid()] = squares / n;
}

PERF(direct_convolution, 4x64x16, 32x2, 0, 16, f32, 16*130*130+16*16*9, -2:2:0.25, f32, 16*128*128, exact)
APP(direct_convolution, f32, f32)
{
    constexpr u32 WIDTH = 128, ROW = WIDTH + 2;
    const f32 *weights = in + n * ROW * ROW + blockIdx.z * n * 9;
    u32 x = gid(), y = blockIdx.y * blockDim.y + threadIdx.y;
    f32 sum = 0;
    for (u32 channel = 0; channel < n; channel++)
        for (u32 tap = 0; tap < 9; tap++)
            sum += in[(channel * ROW + y + tap / 3) * ROW + x + tap % 3] * weights[channel * 9 + tap];
    out[(blockIdx.z * WIDTH + y) * WIDTH + x] = sum;
}

PERF(plain_product, 32x128, 32x8, 0, 1024, f64, 2*1024*1024, -2:2:0.125, f64, 1024*1024, exact)
APP(plain_product, f64, f64)
{
    size_t row = blockIdx.y * blockDim.y + threadIdx.y, column = gid();
    f64 sum = 0;
    for (size_t k = 0; k < n; k++)
        sum += in[row * n + k] * in[(n + k) * n + column];
    out[row * n + column] = sum;
}

// A warp for each row.
PERF(matrix_vector, 1024, 256, 0, 2048, f32, 8193*2048, -2:2:0.125, f32, 8192, exact)
APP(matrix_vector, f32, f32)
{
    const f32 *row = in + (1 + gid() / 32) * n;
    f32 sum = 0;
    for (u32 column = lane(); column < n; column += 32)
        sum += row[column] * in[column];
    for (u32 distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(FULL, sum, distance);
    if (lane() == 0)
        out[gid() / 32] = sum;
}

// Sums rows of a table that a hash picks.
PERF(embedding_bags, 16384, 128, 0, 24, f32, 65536*128, -2:2:0.125, f32, 16384*128, exact)
APP(embedding_bags, f32, f32)
{
    f32 sum = 0;
    for (u32 item = 0; item < n; item++)
        sum += in[scramble(blockIdx.x * n + item) % 65536 * blockDim.x + threadIdx.x];
    out[gid()] = sum;
}

PERF(resample, 64x512, 64x8, 0, 1500, f32, 1501*1501, 0:1, f32, 4096*4096, rel:1e-3:1e-3)
APP(resample, f32, f32)
{
    u32 width = gridDim.x * blockDim.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    f32 across = (gid() + 0.5f) * n / width, down = (y + 0.5f) * n / width;
    const f32 *corner = in + (u32)down * (n + 1) + (u32)across;
    across -= floorf(across), down -= floorf(down);
    f32 upper = corner[0] + across * (corner[1] - corner[0]);
    out[y * width + gid()] = upper + down * (corner[n + 1] + across * (corner[n + 2] - corner[n + 1]) - upper);
}
