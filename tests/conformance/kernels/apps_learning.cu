// Kernels of machine learning, on and off the tensor cores.
#include "corpus.cuh"
#include <cuda_fp16.h>

// d += a b, of shape 16 x 8 x 16.
INLINE void multiply(f32 (&d)[4], const u32 (&a)[4], u32 b0, u32 b1)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
    for (int k = 0; k < 2; k++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(k ? b1 : b0));
#endif
}

// Four 8 x 8 matrices, from the 16 x 16 at `corner`.
template <int pitch, bool transpose = false> INLINE void load_matrices(u32 (&m)[4], const f16 *corner)
{
    u32 at = shared_address(corner + lane() % 16 * pitch + lane() / 16 * 8);
    if (transpose)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3]) : "r"(at) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3]) : "r"(at) : "memory");
}

// C = A B' with inner dimension n: 128 x 128 per block and 64 x 32 per warp. The next tiles load meanwhile.
CASE(mma_gemm, 1x1, 256, 0, 64, f16, 2*128*64, -2:2:0.25, f32, 128*128, exact)
PERF(mma_gemm, 24x22, 256, 0, 1024, f16, 46*128*1024, -2:2:0.25, f32, 24*22*128*128, exact)
APP(mma_gemm, f16, f32)
{
    constexpr int TILE = 128, DEPTH = 32, PITCH = DEPTH + 8;
    __shared__ __align__(16) f16 tiles[2][TILE][PITCH];
    int t = threadIdx.x, top = t / 128 * 64, left = t / 32 % 4 * 32;
    const f16 *from[] = {in + blockIdx.y * TILE * n, in + (gridDim.y + blockIdx.x) * TILE * n};
    uint4 next[4];
    auto fetch = [&](u32 base) {
        for (int k = 0; k < 4; k++) next[k] = *(const uint4 *)&from[k / 2][(k % 2 * 64 + t / 4) * n + base + t % 4 * 8];
    };
    f32 sum[4][4][4] = {};
    fetch(0);
    for (u32 base = DEPTH; base <= n; base += DEPTH) {
        for (int k = 0; k < 4; k++) *(uint4 *)&tiles[k / 2][k % 2 * 64 + t / 4][t % 4 * 8] = next[k];
        __syncthreads();
        if (base < n) fetch(base);
#pragma unroll
        for (int k = 0; k < DEPTH; k += 16) {
            u32 a[4][4], b[2][4];
            for (int i = 0; i < 4; i++) load_matrices<PITCH>(a[i], &tiles[0][top + 16 * i][k]);
            for (int j = 0; j < 2; j++) load_matrices<PITCH>(b[j], &tiles[1][left + 16 * j][k]);
#pragma unroll
            for (int i = 0; i < 16; i++) multiply(sum[i / 4][i % 4], a[i / 4], b[i / 2 % 2][i % 2], b[i / 2 % 2][i % 2 + 2]);
        }
        __syncthreads();
    }
    int columns = gridDim.x * TILE;
    f32 *C = out + (blockIdx.y * TILE + top + lane() / 4) * columns + blockIdx.x * TILE + left + lane() % 4 * 2;
#pragma unroll
    for (int i = 0; i < 32; i++) {
        const f32 *pair = &sum[i / 8][i % 4][i / 4 % 2 * 2];
        *(float2 *)&C[i / 4 * 8 * columns + i % 4 * 8] = {pair[0], pair[1]};
    }
}

INLINE u32 pack(f32 low, f32 high)
{
    half2 pair = __floats2half2_rn(low, high);
    return *(u32 *)&pair;
}

// Attention with a running softmax. A warp has 16 queries. The n keys and n values come first in the input.
CASE(attention, 1, 32, 0, 128, f16, 2*128*64+16*64, -1:1, f16x2, 16*32, rel:1e-2:1e-3)
PERF(attention, 1056, 128, 0, 1024, f16, 2*1024*64+1056*64*64, -1:1, f16x2, 1056*64*32, rel:1e-2:1e-3)
APP(attention, f16, u32)
{
    constexpr int WIDTH = 64, KEYS = 64, PITCH = WIDTH + 8;
    __shared__ __align__(16) f16 keys[KEYS][PITCH], values[KEYS][PITCH];
    u32 query[4][4], first = (gid() / 32 * 16 + lane() / 4) * (WIDTH / 2) + lane() % 4;
#pragma unroll
    for (int k = 0; k < 16; k++) query[k / 4][k % 4] = ((const u32 *)in)[n * WIDTH + first + k % 2 * 4 * WIDTH + k / 2 * 4];
    f32 sum[8][4] = {}, largest[] = {-INFINITY, -INFINITY}, total[2] = {};
    for (u32 base = 0; base < n; base += KEYS) {
        for (u32 k = threadIdx.x; k < KEYS * WIDTH / 8; k += blockDim.x) {
            *(uint4 *)&keys[k / 8][k % 8 * 8] = ((const uint4 *)in)[base * (WIDTH / 8) + k];
            *(uint4 *)&values[k / 8][k % 8 * 8] = ((const uint4 *)in)[(n + base) * (WIDTH / 8) + k];
        }
        __syncthreads();
        f32 score[8][4] = {};
        u32 b[4];
#pragma unroll
        for (int i = 0; i < 16; i++) {
            load_matrices<PITCH>(b, &keys[i % 4 * 16][i / 4 * 16]);
            for (int j = 0; j < 2; j++) multiply(score[i % 4 * 2 + j], query[i / 4], b[j], b[j + 2]);
        }
#pragma unroll
        for (int row = 0; row < 2; row++) {
            f32 most = largest[row];
            for (int k = 0; k < 16; k++) most = fmaxf(most, score[k / 2][2 * row + k % 2]);
            for (int step = 1; step < 4; step *= 2) most = fmaxf(most, __shfl_xor_sync(FULL, most, step));
            f32 scale = exp2f(largest[row] - most);
            largest[row] = most, total[row] *= scale;
#pragma unroll
            for (int k = 0; k < 16; k++) {
                f32 &weight = score[k / 2][2 * row + k % 2];
                total[row] += weight = exp2f(weight - most);
                sum[k / 2][2 * row + k % 2] *= scale;
            }
        }
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const f32 *left = score[i / 4 * 2], *right = score[i / 4 * 2 + 1];
            u32 a[] = {pack(left[0], left[1]), pack(left[2], left[3]), pack(right[0], right[1]), pack(right[2], right[3])};
            load_matrices<PITCH, true>(b, &values[i / 4 * 16][i % 4 * 16]);
            for (int j = 0; j < 2; j++) multiply(sum[i % 4 * 2 + j], a, b[2 * j], b[2 * j + 1]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int row = 0; row < 2; row++) {
        for (int step = 1; step < 4; step *= 2) total[row] += __shfl_xor_sync(FULL, total[row], step);
        f32 scale = 1 / total[row];
        for (int k = 0; k < 8; k++) out[first + row * 4 * WIDTH + k * 4] = pack(sum[k][2 * row] * scale, sum[k][2 * row + 1] * scale);
    }
}

// The nearest of n centres in 16 dimensions. The centres follow the points.
CASE(k_means, 2, 64, 0, 7, f32, 128*16+7*16, -4:4:0.125, u32, 128, exact)
PERF(k_means, 2048, 256, 0, 128, f32, 524288*16+128*16, -4:4:0.125, u32, 524288, exact)
APP(k_means, f32, u32)
{
    constexpr int DIMENSIONS = 16;
    int count = gridDim.x * blockDim.x, nearest = 0;
    f32 least = INFINITY;
    for (int centre = 0; centre < n; centre++) {
        f32 distance = 0;
        for (int k = 0; k < DIMENSIONS; k++) {
            f32 difference = in[k * count + gid()] - in[(count + centre) * DIMENSIONS + k];
            distance += difference * difference;
        }
        if (distance < least) least = distance, nearest = centre;
    }
    out[gid()] = nearest;
}

// n layers of scale, shift and a gate, on pairs of halves.
CASE(half_gates, 1, 64, 0, 3, f16x2, 64+2*3, -1:1, f16x2, 64, rel:2e-2:4e-3)
PERF(half_gates, 8192, 256, 0, 24, f16x2, 8192*256+2*24, -1:1, f16x2, 8192*256, rel:2e-2:4e-3)
APP(half_gates, half2, half2)
{
    const half2 *weights = in + gridDim.x * blockDim.x, one = __float2half2_rn(1);
    half2 x = in[gid()];
    for (u32 layer = 0; layer < n; layer++) {
        half2 y = __hfma2(x, weights[2 * layer], weights[2 * layer + 1]);
        x = y * h2rcp(one + h2exp(-y)) + __hgt2(y, one) * (y - one) * __float2half2_rn(0.125f);
    }
    out[gid()] = x;
}

// Rows of n words of 4-bit weights times a vector of bytes, one warp to a row. The vector comes first.
CASE(quantized_gemv, 2, 64, 0, 96, u32, 6*96, bits, u32, 4, exact)
PERF(quantized_gemv, 2048, 128, 0, 768, u32, 8194*768, bits, u32, 8192, exact)
APP(quantized_gemv, u32, s32)
{
    const u32 *row = in + (2 + gid() / 32) * n;
    int sum = 0;
    for (u32 k = lane(); k < n; k += 32) {
        int2 x = ((const int2 *)in)[k];
        sum = __dp4a((int)__vsub4(row[k] & 0x0f0f0f0f, 0x08080808), x.x, sum);
        sum = __dp4a((int)__vsub4(row[k] >> 4 & 0x0f0f0f0f, 0x08080808), x.y, sum);
    }
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(FULL, sum, step);
    if (!lane()) out[gid() / 32] = sum;
}
