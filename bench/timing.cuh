// What the benchmarks in CUDA C++ share.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>

#define OK(call)                                                         \
    do {                                                                 \
        if (cudaError_t error = (call)) {                                \
            fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(error)); \
            exit(EXIT_FAILURE);                                          \
        }                                                                \
    } while (0)

using microseconds = std::chrono::duration<double, std::micro>;
using milliseconds = std::chrono::duration<double, std::milli>;

// The time of one of `count` calls, with the wait for what they have submitted.
template <class Work> static microseconds time_of(int count, Work work)
{
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        work();
    OK(cudaDeviceSynchronize());
    return microseconds(std::chrono::steady_clock::now() - start) / count;
}

static inline void print_us(const char *name, microseconds time)
{
    printf("%s\t%.4g\tus\n", name, time.count());
}

static inline void print_ms(const char *name, milliseconds time)
{
    printf("%s\t%.4g\tms\n", name, time.count());
}
