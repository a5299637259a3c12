// What the self-checking programs share. Each computes on the GPU and compares with the standard library on the host.
#pragma once

#include "../../support/require.cuh"

#include <cstdio>
#include <cstdlib>
#include <vector>

static int checks, wrong;

#define CHECK(...) (checks++, (__VA_ARGS__) ? 0 : (wrong++, printf("line %d: failed: %s\n", __LINE__, #__VA_ARGS__)))

template <class T> std::vector<T> random_numbers(size_t count, unsigned limit)
{
    static unsigned state = 1;
    std::vector<T> numbers(count);
    for (T &number : numbers)
        number = T((state = state * 1664525 + 1013904223) / 16 % limit);
    return numbers;
}

template <class T> struct Buffer {
    T *data;
    size_t count;

    explicit Buffer(const std::vector<T> &host) : count(host.size())
    {
        REQUIRE(cudaMalloc(&data, count * sizeof(T)));
        REQUIRE(cudaMemcpy(data, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    explicit Buffer(size_t zeros) : Buffer(std::vector<T>(zeros)) {}
    Buffer(const Buffer &) = delete;
    ~Buffer() { cudaFree(data); }

    std::vector<T> read() const
    {
        std::vector<T> host(count);
        REQUIRE(cudaGetLastError());
        REQUIRE(cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
        return host;
    }
};

inline int summary()
{
    printf("%d checks, %d wrong\n", checks, wrong);
    return wrong != 0;
}
