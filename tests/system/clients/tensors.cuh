// What the sweeps of cuBLAS and cuDNN share: arrays of any element type, with their values as doubles on the host.
// The values are small integers, so the right sum is the same in any order, and one wrong term shows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <vector>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

static std::string current_case;
static std::mt19937 generator;
static int cases_run, cases_wrong;

#define REQUIRE(call) \
    do { \
        if (int status_ = (call)) { \
            printf("FAIL %s: %s gives %d\n", current_case.c_str(), #call, status_); \
            exit(1); \
        } \
    } while (0)

template <class... Values> static void name_case(const char *format, Values... values)
{
    char text[200];
    snprintf(text, sizeof text, format, values...);
    current_case = text;
}

enum { FIRST_WITH_BF16 = 80, FIRST_WITH_FP8 = 89 };

static int architecture()
{
    cudaDeviceProp device;
    REQUIRE(cudaGetDeviceProperties(&device, 0));
    return 10 * device.major + device.minor;
}

static int between(int least, int most) { return least + generator() % (most - least + 1); }
static int round_up(int value, int unit) { return (value + unit - 1) / unit * unit; }

struct Type {
    const char *name;
    cudaDataType id;
    size_t bytes;
    double precision; // of a result, relative to the largest in its array
    void (*put)(void *, double);
    double (*get)(const void *);
};

template <class T> static Type type_of(const char *name, cudaDataType id, double precision)
{
    return {name, id, sizeof(T), precision, [](void *to, double value) { *(T *)to = T(value); },
            [](const void *from) { return (double)*(const T *)from; }};
}

static const Type F16 = type_of<__half>("f16", CUDA_R_16F, 0x1p-10),
                  BF16 = type_of<__nv_bfloat16>("bf16", CUDA_R_16BF, 0x1p-7),
                  F32 = type_of<float>("f32", CUDA_R_32F, 0x1p-16), F64 = type_of<double>("f64", CUDA_R_64F, 0x1p-40),
                  I8 = type_of<int8_t>("i8", CUDA_R_8I, 0), I32 = type_of<int32_t>("i32", CUDA_R_32I, 0),
                  E4M3 = type_of<__nv_fp8_e4m3>("e4m3", CUDA_R_8F_E4M3, 0x1p-3),
                  E5M2 = type_of<__nv_fp8_e5m2>("e5m2", CUDA_R_8F_E5M2, 0x1p-2);

struct Scalar {
    alignas(double) char bytes[sizeof(double)];
    Scalar(const Type &type, double value) { type.put(bytes, value); }
};

struct Tensor {
    const Type &type;
    std::vector<double> values;
    void *device;

    Tensor(const Type &type, size_t count) : type(type), values(count)
    {
        for (double &value : values)
            value = between(-2, 2);
        REQUIRE(cudaMalloc(&device, count * type.bytes));
        upload();
    }
    Tensor(const Tensor &) = delete;
    ~Tensor() { REQUIRE(cudaFree(device)); }

    void upload()
    {
        std::vector<char> bytes(values.size() * type.bytes);
        for (size_t i = 0; i < values.size(); i++)
            type.put(&bytes[i * type.bytes], values[i]);
        REQUIRE(cudaMemcpy(device, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
    }

    // `slack` is for algorithms whose steps are not exact, such as an FFT.
    void expect(const std::vector<double> &wanted, double slack = 0) const
    {
        std::vector<char> bytes(values.size() * type.bytes);
        REQUIRE(cudaMemcpy(bytes.data(), device, bytes.size(), cudaMemcpyDeviceToHost));
        double largest = 0;
        for (double value : wanted)
            largest = std::max(largest, fabs(value));
        size_t wrong = 0;
        for (size_t i = 0; i < wanted.size(); i++) {
            double got = type.get(&bytes[i * type.bytes]);
            if (!(fabs(got - wanted[i]) <= (type.precision + slack) * largest) && !wrong++)
                printf("FAIL %s: element %zu is %g, not %g", current_case.c_str(), i, got, wanted[i]);
        }
        if (wrong)
            printf("; %zu of %zu are wrong\n", wrong, wanted.size());
        cases_run++;
        cases_wrong += wrong != 0;
    }
};

// The command line is [ROUNDS [SEED]]. Each round draws new shapes.
static int sweep(int argc, char **argv, int default_rounds, void (*run_round)(int round))
{
    setlinebuf(stdout);
    generator.seed(argc > 2 ? atoi(argv[2]) : 1);
    for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : default_rounds); round++)
        run_round(round);
    bool passed = cases_run && !cases_wrong;
    printf("%d results, %d wrong\n%s\n", cases_run, cases_wrong, passed ? "PASS" : "FAIL");
    return !passed;
}
