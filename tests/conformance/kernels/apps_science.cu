// Numerical kernels: sparse and dense algebra, transforms, sampling and simulation.
#include "corpus.cuh"

// y = A x for n rows of up to 63 entries, eight threads to a row. The input has the lengths, x and the entries.
CASE(spmv, 2, 128, 0, 32, u32, 66*32, bits, f32, 32, exact)
PERF(spmv, 16384, 128, 0, 262144, u32, 66*262144, bits, f32, 262144, exact)
APP(spmv, u32, f32)
{
    u32 row = gid() / 8, start = row * 64, end = start + in[row] % 64;
    const u32 *x = in + n, *entries = in + 2 * n;
    f32 sum = 0;
    for (u32 k = start + threadIdx.x % 8; k < end; k += 8) {
        u32 entry = entries[k], column = (row + entry % 4096) % n;
        sum += (f32)(entry >> 24) * (f32)(x[column] & 0xff);
    }
    for (int step = 4; step; step /= 2) sum += __shfl_down_sync(FULL, sum, step, 8);
    if (threadIdx.x % 8 == 0) out[row] = sum;
}

INLINE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
INLINE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
INLINE float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

// A Stockham transform of n points per block, in radix 4.
CASE(fft, 1, 16, 64*8, 64, f32, 2*64, -1:1, f32, 2*64, rel:1e-4:1e-4)
PERF(fft, 8192, 256, 1024*8, 1024, f32, 8192*2*1024, -1:1, f32, 8192*2*1024, rel:1e-4:1e-4)
APP(fft, float2, float2)
{
    extern __shared__ float2 points[];
    u32 t = threadIdx.x, quarter = n / 4;
    float2 v[4];
    for (int k = 0; k < 4; k++) v[k] = in[blockIdx.x * n + k * quarter + t];
    for (u32 span = 1; span < n; span *= 4) {
        u32 phase = t & (span - 1);
        float2 w;
        sincospif(-0.5f * phase / span, &w.y, &w.x);
        float2 b = v[1] * w, c = v[2] * (w * w), d = v[3] * (w * w * w), turned = {b.y - d.y, d.x - b.x};
        float2 *to = points + (t - phase) * 4 + phase;
        to[0] = v[0] + c + (b + d), to[span] = v[0] - c + turned;
        to[2 * span] = v[0] + c - (b + d), to[3 * span] = v[0] - c - turned;
        __syncthreads();
        for (int k = 0; k < 4; k++) v[k] = points[k * quarter + t];
        __syncthreads();
    }
    for (int k = 0; k < 4; k++) out[blockIdx.x * n + k * quarter + t] = v[k];
}

// Steps to escape, at most n. The roundings are spelled out, since the count is chaotic.
CASE(mandelbrot, 2x2, 16x8, 0, 40, f32, 1, 0:0.001, u32, 32*16, exact)
PERF(mandelbrot, 128x256, 16x8, 0, 1000, f32, 1, 0:0.001, u32, 2048*2048, exact)
APP(mandelbrot, f32, u32)
{
    u32 column = gid(), row = blockIdx.y * blockDim.y + threadIdx.y, width = gridDim.x * blockDim.x, steps = 0;
    f32 cx = fmaf(column, 3.f / width, in[0] - 2), cy = fmaf(row, 3.f / width, -1.5f), x = 0, y = 0;
    for (; steps < n && fmaf(x, x, __fmul_rn(y, y)) < 4; steps++) {
        f32 next = fmaf(x, x, fmaf(-y, y, cx));
        y = fmaf(x + x, y, cy), x = next;
    }
    out[row * width + column] = steps;
}

// The price of an Asian option from one path of n steps per thread.
CASE(monte_carlo, 1, 64, 0, 9, u32, 64, bits, f32, 64, rel:1e-4:1e-3)
PERF(monte_carlo, 2048, 256, 0, 128, u32, 2048*256, bits, f32, 2048*256, rel:1e-4:1e-3)
APP(monte_carlo, u32, f32)
{
    u64 state = in[gid()];
    auto uniform = [&] {
        state = state * 6364136223846793005 + 1442695040888963407;
        u32 bits = (state >> 18 ^ state) >> 27;
        return ((__funnelshift_r(bits, bits, state >> 59) >> 8) + 1) * 0x1p-24f;
    };
    f32 price = 100, total = 0, dt = 1.f / n;
    for (u32 step = 0; step < n; step++) {
        f32 radius = sqrtf(-2 * logf(uniform())), normal = radius * cosf(6.2831853f * uniform());
        price *= expf(0.03f * dt + 0.2f * sqrtf(dt) * normal);
        total += price;
    }
    out[gid()] = fmaxf(total / n - 90, 0);
}

// Lennard-Jones forces in double precision, over n neighbours within a cutoff.
CASE(pair_forces, 1, 32, 0, 10, f64, 3*32, 0:4, f64, 3*32, rel:1e-9:1e-9)
PERF(pair_forces, 2048, 128, 0, 200, f64, 3*2048*128, 0:4, f64, 3*2048*128, rel:1e-9:1e-9)
APP(pair_forces, f64, f64)
{
    int count = gridDim.x * blockDim.x, i = gid();
    const f64 *x = in, *y = x + count, *z = y + count;
    f64 fx = 0, fy = 0, fz = 0;
    for (int k = 1; k <= n; k++) {
        int j = i + k < count ? i + k : i + k - count;
        f64 dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j], squared = dx * dx + dy * dy + dz * dz + 0.5;
        if (squared < 9) {
            f64 inverse = 1 / squared, sixth = inverse * inverse * inverse;
            f64 force = inverse * sixth * (48 * sixth - 24) + exp(-sqrt(squared));
            fx += dx * force, fy += dy * force, fz += dz * force;
        }
    }
    out[i] = fx, out[count + i] = fy, out[2 * count + i] = fz;
}

// Each thread solves a 6 x 6 system by Cholesky's method, all in registers.
CASE(cholesky, 1, 32, 0, 20, f64, 27*20, -1:1, f64, 6*20, rel:1e-12:1e-14)
PERF(cholesky, 4096, 128, 0, 524288, f64, 27*524288, -1:1, f64, 6*524288, rel:1e-12:1e-14)
APP(cholesky, f64, f64)
{
    constexpr int N = 6;
    if (gid() >= n) return;
    f64 a[N][N], b[N];
    const f64 *next = in + gid();
#pragma unroll
    for (int i = 0; i < N; i++) {
#pragma unroll
        for (int j = 0; j <= i; j++, next += n) {
            f64 sum = *next + (i == j ? 2 * N : 0);
            for (int k = 0; k < j; k++) sum -= a[i][k] * a[j][k];
            a[i][j] = i == j ? sqrt(sum) : sum / a[j][j];
        }
        b[i] = *next, next += n;
        for (int k = 0; k < i; k++) b[i] -= a[i][k] * b[k];
        b[i] /= a[i][i];
    }
#pragma unroll
    for (int i = N - 1; i >= 0; i--) {
        for (int k = i + 1; k < N; k++) b[i] -= a[k][i] * b[k];
        out[i * n + gid()] = b[i] /= a[i][i];
    }
}

// One step of a lattice Boltzmann flow on a torus of n x n cells, with nine directions.
CASE(lattice_flow, 1x1, 8x8, 0, 5, f32, 9*5*5, 0.1:0.2, f32, 9*5*5, rel:1e-5:1e-6)
PERF(lattice_flow, 40x320, 32x4, 0, 1280, f32, 9*1280*1280, 0.1:0.2, f32, 9*1280*1280, rel:1e-5:1e-6)
APP(lattice_flow, f32, f32)
{
    int size = n, x = gid(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= size || y >= size) return;
    f32 f[9], density = 0, ux = 0, uy = 0;
    for (int k = 0; k < 9; k++) {
        int dx = k % 3 - 1, dy = k / 3 - 1;
        f[k] = in[(k * size + (y - dy + size) % size) * size + (x - dx + size) % size];
        density += f[k], ux += dx * f[k], uy += dy * f[k];
    }
    ux /= density, uy /= density;
    for (int k = 0; k < 9; k++) {
        f32 along = 3 * ((k % 3 - 1) * ux + (k / 3 - 1) * uy), weight = k == 4 ? 4 / 9.f : k % 2 ? 1 / 9.f : 1 / 36.f;
        f32 settled = weight * density * (1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
        out[(k * size + y) * size + x] = f[k] + 1.2f * (settled - f[k]);
    }
}
