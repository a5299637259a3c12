// Floating-point kernels whose inner loops hold divisions, roots and the maths library.
#include "corpus.cuh"

// A short-range force with a polynomial correction, from separate arrays of coordinates.
PERF(short_range_force, 528, 256, 0, 1024, f32, 4*135168, 0:1, f32, 135168, rel:1e-3:1e-2)
APP(short_range_force, f32, f32)
{
    const u32 count = gridDim.x * blockDim.x;
    const f32 *x = in, *y = x + count, *z = y + count, *mass = z + count;
    f32 sum = 0;
    for (u32 other = 0; other < n; other++) {
        f32 dx = x[other] - x[gid()], dy = y[other] - y[gid()], dz = z[other] - z[gid()];
        f32 square = dx * dx + dy * dy + dz * dz, soft = square + 0.05f;
        f32 force = 1 / (soft * sqrtf(soft)) - (0.3f + square * (-0.07f + square * 0.01f));
        sum += (square < 0.8f ? mass[other] : 0) * force * (dx + dy + dz);
    }
    out[gid()] = sum;
}

// Interpolates between scattered samples, weighted by a power of the distance.
PERF(distance_weights, 528, 256, 0, 256, f32, 3*135168, 0.1:1, f32, 135168, rel:1e-4)
APP(distance_weights, float3, f32)
{
    float3 me = in[gid()];
    f32 sum = 0, weights = 0;
    for (u32 sample = 0; sample < n; sample++) {
        float3 other = in[sample];
        f32 weight = powf(hypotf(other.x - me.x, other.y - me.y) + 0.01f, -1 - me.z);
        sum += weight * other.z, weights += weight;
    }
    out[gid()] = sum / weights;
}

// The gates of a nerve cell, by Euler's steps.
PERF(ion_channels, 2112, 128, 0, 24, f64, 270336, -70:-50, f64, 270336, rel:1e-9)
APP(ion_channels, f64, f64)
{
    f64 volts = in[gid()], m = 0.05, h = 0.6, k = 0.3;
    for (u32 step = 0; step < n; step++) {
        m += 0.01 * (0.1 * (volts + 40) / (1 - exp(-(volts + 40) / 10)) * (1 - m) - 4 * exp(-(volts + 65) / 18) * m);
        h += 0.01 * (0.07 * exp(-(volts + 65) / 20) * (1 - h) - h / (1 + exp(-(volts + 35) / 10)));
        k += 0.01 * (0.01 * (volts + 25) / (1 - exp(-(volts + 25) / 10)) * (1 - k) - exp(-(volts + 65) / 80) * k / 8);
        volts -= 0.01 * (120 * m * m * m * h * (volts - 50) + 36 * k * k * k * k * (volts + 77) + 0.3 * (volts + 54));
    }
    out[gid()] = volts;
}

// Soil's water content and conductivity: several powers of doubles.
PERF(soil_curves, 8192, 256, 0, 0, f64, 2097152, 0.1:9, f64, 2097152, rel:1e-9)
APP(soil_curves, f64, f64)
{
    f64 suction = in[gid()], shape = 1.5 + suction / 20, exponent = 1 - 1 / shape;
    f64 content = pow(1 + pow(0.3 * suction, shape), -exponent);
    out[gid()] = sqrt(content) * (1 - pow(1 - pow(content, 1 / exponent), exponent));
}

PERF(great_circle, 16384, 256, 0, 0, f64, 2*4194304, -1.5:1.5, f64, 4194304, rel:1e-9:1e-9)
APP(great_circle, double2, f64)
{
    double2 place = in[gid()];
    f64 north = sin((place.x - 0.7) / 2), east = sin((place.y + 0.2) / 2);
    out[gid()] = 2 * asin(sqrt(north * north + 0.76 * cos(place.x) * east * east));
}

// Fourier sums over samples in constant steps.
PERF(periodogram, 1056, 128, 0, 512, f32, 1024, 0:1, f32, 135168, rel:1e-2:1e-3)
APP(periodogram, float2, f32)
{
    f32 frequency = 1e-3f * gid(), real = 0, imaginary = 0;
    for (u32 sample = 0; sample < n; sample++) {
        f32 sine, cosine;
        sincosf(frequency * in[sample].x, &sine, &cosine);
        real += in[sample].y * cosine, imaginary += in[sample].y * sine;
    }
    out[gid()] = (real * real + imaginary * imaginary) / n;
}

// Thomas's algorithm, with one system for each thread.
PERF(tridiagonal, 1056, 128, 0, 64, f64, 64*135168, 3:4, f64, 64*135168, rel:1e-10:1e-12)
APP(tridiagonal, f64, f64)
{
    const size_t stride = gridDim.x * blockDim.x;
    f64 upper[64], right = 0, previous = 0;
    for (u32 row = 0; row < n; row++) {
        f64 pivot = in[row * stride + gid()] - previous;
        previous = upper[row] = 1 / pivot;
        out[row * stride + gid()] = right = (row - right) / pivot;
    }
    for (int row = n - 2; row >= 0; row--)
        right = out[row * stride + gid()] -= upper[row] * right;
}

// A Laplacian of radius four, which walks through the planes with its column in registers.
PERF(wave_planes, 16x64, 32x8, 0, 64, f32, 520*520*72, -8:8:0.25, f32, 512*512*64, exact)
APP(wave_planes, f32, f32)
{
    constexpr int RADIUS = 4, WIDTH = 512, ROW = WIDTH + 2 * RADIUS, PLANE = ROW * ROW;
    int x = gid(), y = blockIdx.y * blockDim.y + threadIdx.y;
    const f32 *at = in + (y + RADIUS) * ROW + x + RADIUS;
    f32 column[2 * RADIUS + 1];
    for (int z = 0; z < 2 * RADIUS; z++)
        column[z + 1] = at[z * PLANE];
    at += RADIUS * PLANE;
    for (u32 z = 0; z < n; z++, at += PLANE) {
        for (int k = 0; k < 2 * RADIUS; k++)
            column[k] = column[k + 1];
        column[2 * RADIUS] = at[RADIUS * PLANE];
        f32 sum = -6 * column[RADIUS];
        for (int k = 1; k <= RADIUS; k++)
            sum += (column[RADIUS - k] + column[RADIUS + k] + at[-k] + at[k] + at[-k * ROW] + at[k * ROW]) / (1 << k);
        out[(z * WIDTH + y) * WIDTH + x] = sum;
    }
}

// The range of an option's prices, back through a binomial tree in shared memory.
PERF(binomial_tree, 2112, 256, 0, 255, f32, 2112, 20:40, f32, 2112, rel:1e-4:1e-4)
APP(binomial_tree, f32, f32)
{
    __shared__ f32 prices[2][257];
    prices[0][threadIdx.x] = fmaxf(in[blockIdx.x] * expf(0.01f * (2.0f * threadIdx.x - n)) - 30, 0);
    for (u32 level = 0; level < n; level++) {
        __syncthreads();
        const f32 *later = prices[level % 2];
        if (threadIdx.x < n - level)
            prices[~level % 2][threadIdx.x] = 0.499f * later[threadIdx.x] + 0.5f * later[threadIdx.x + 1];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = prices[n % 2][0];
}

// Products of 3 x 3 complex matrices.
PERF(link_products, 4096, 128, 0, 524288, f32, 36*524288, -2:2:0.125, f32, 18*524288, exact)
APP(link_products, float2, float2)
{
    for (u32 row = 0; row < 3; row++) {
        for (u32 column = 0; column < 3; column++) {
            float2 sum = {};
            for (u32 k = 0; k < 3; k++) {
                float2 a = in[(row * 3 + k) * n + gid()], b = in[(9 + k * 3 + column) * n + gid()];
                sum.x += a.x * b.x - a.y * b.y, sum.y += a.x * b.y + a.y * b.x;
            }
            out[(row * 3 + column) * n + gid()] = sum;
        }
    }
}
