// What the surveys of features share.
#pragma once

#include "timing.cuh"

#include <cuda.h>

#include <algorithm>
#include <string>

#define DRIVER(call) OK(cudaError_t(call))

constexpr int SAMPLES = 5, MANY = 200, SOME = 20, FEW = 3;
constexpr size_t KIB = 1 << 10, MIB = 1 << 20, SMALL_BYTES = 4 * KIB, LARGE_BYTES = 64 * MIB;

// The median of a few samples, after one call that is not counted.
template <class Work> static microseconds median_of(int count, Work work)
{
    microseconds samples[SAMPLES];
    time_of(1, work);
    for (microseconds &time : samples)
        time = time_of(count, work);
    std::sort(samples, samples + SAMPLES);
    return samples[SAMPLES / 2];
}

template <class Work> static void report(const std::string &name, int count, Work work)
{
    print_us(name.c_str(), median_of(count, work));
}
