// Filters and rendering.
#include "corpus.cuh"

INLINE int row_id() { return blockIdx.y * blockDim.y + threadIdx.y; }
INLINE int clamp(int x, int last) { return min(max(x, 0), last); }

// A 7 x 7 filter, which follows the n x n image, through a tile with a halo.
CASE(convolution, 2x2, 16x16, 0, 32, f32, 32*32+49, -2:2:0.125, f32, 32*32, exact)
PERF(convolution, 192x192, 16x16, 0, 3072, f32, 3072*3072+49, -2:2:0.125, f32, 3072*3072, exact)
APP(convolution, f32, f32)
{
    constexpr int RADIUS = 3, WIDTH = 2 * RADIUS + 1, SIDE = 16 + 2 * RADIUS;
    __shared__ f32 tile[SIDE][SIDE], filter[WIDTH * WIDTH];
    int t = threadIdx.y * 16 + threadIdx.x, size = n;
    if (t < WIDTH * WIDTH) filter[t] = in[size * size + t];
    for (int k = t; k < SIDE * SIDE; k += 256) {
        int x = blockIdx.x * 16 + k % SIDE - RADIUS, y = blockIdx.y * 16 + k / SIDE - RADIUS;
        tile[k / SIDE][k % SIDE] = x >= 0 && x < size && y >= 0 && y < size ? in[y * size + x] : 0;
    }
    __syncthreads();
    f32 sum = 0;
    for (int i = 0; i < WIDTH; i++)
        for (int j = 0; j < WIDTH; j++) sum += tile[threadIdx.y + i][threadIdx.x + j] * filter[i * WIDTH + j];
    out[row_id() * size + gid()] = sum;
}

// The median of 3 x 3 bytes.
CASE(median, 1x4, 32x8, 0, 30, u8, 30*30, bits, u8, 30*30, exact)
PERF(median, 128x512, 32x8, 0, 4096, u8, 4096*4096, bits, u8, 4096*4096, exact)
APP(median, u8, u8)
{
    int x = gid(), y = row_id(), size = n;
    if (x >= size || y >= size) return;
    u8 v[9];
    for (int k = 0; k < 9; k++) v[k] = in[clamp(y + k / 3 - 1, size - 1) * size + clamp(x + k % 3 - 1, size - 1)];
#pragma unroll
    for (int i = 0; i < 5; i++)
#pragma unroll
        for (int j = i + 1; j < 9; j++)
            if (v[j] < v[i]) {
                u8 less = v[j];
                v[j] = v[i], v[i] = less;
            }
    out[y * size + x] = v[4];
}

// An edge-preserving blur of radius n, straight from global memory.
CASE(bilateral, 1x1, 16x8, 0, 2, f32, 16*8, 0:1, f32, 16*8, rel:1e-4)
PERF(bilateral, 96x192, 16x8, 0, 5, f32, 1536*1536, 0:1, f32, 1536*1536, rel:1e-4)
APP(bilateral, f32, f32)
{
    int x = gid(), y = row_id(), width = gridDim.x * blockDim.x, height = gridDim.y * blockDim.y, radius = n;
    f32 centre = in[y * width + x], sum = 0, total = 0;
    for (int i = -radius; i <= radius; i++)
        for (int j = -radius; j <= radius; j++) {
            if (y + i < 0 || y + i >= height || x + j < 0 || x + j >= width) continue;
            f32 value = in[(y + i) * width + x + j], change = value - centre;
            f32 weight = __expf(-0.05f * (i * i + j * j) - 8 * change * change);
            sum += weight * value, total += weight;
        }
    out[y * width + x] = sum / total;
}

INLINE float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE float3 operator*(float3 a, f32 s) { return {a.x * s, a.y * s, a.z * s}; }
INLINE f32 dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

// Rays among n spheres, with one reflection.
CASE(ray_cast, 1x1, 16x8, 0, 24, f32, 4*24, -4:4, f32, 16*8, rel:1e-2:1e-2)
PERF(ray_cast, 64x128, 16x8, 0, 128, f32, 4*128, -4:4, f32, 1024*1024, rel:1e-2:1e-2)
APP(ray_cast, float4, f32)
{
    int width = gridDim.x * blockDim.x, height = gridDim.y * blockDim.y;
    float3 origin = {0, 0, -10}, ray = {(f32)gid() / width - 0.5f, (f32)row_id() / height - 0.5f, 1};
    ray = ray * rsqrtf(dot(ray, ray));
    f32 colour = 0, strength = 1;
    for (int bounce = 0; bounce < 2; bounce++, strength *= 0.25f) {
        f32 nearest = INFINITY;
        int hit = -1;
        for (int k = 0; k < n; k++) {
            float4 sphere = in[k];
            float3 to = float3{sphere.x, sphere.y, sphere.z} - origin;
            f32 along = dot(to, ray), gap = along * along - dot(to, to) + 0.03f * sphere.w * sphere.w + 0.1f;
            if (gap <= 0) continue;
            f32 distance = along - sqrtf(gap);
            if (distance > 0.01f && distance < nearest) nearest = distance, hit = k;
        }
        if (hit < 0) break;
        origin = origin - ray * -nearest;
        float3 normal = origin - float3{in[hit].x, in[hit].y, in[hit].z};
        normal = normal * (1 / sqrtf(dot(normal, normal)));
        colour += strength * powf(fmaxf(dot(normal, {0.48f, 0.6f, -0.64f}), 0), 2.2f);
        ray = ray - normal * (2 * dot(ray, normal));
    }
    out[row_id() * width + gid()] = colour;
}
