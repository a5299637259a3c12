// CUB's and Thrust's algorithms. They share a file because reading their headers takes most of nvcc's time.
#include "check.cuh"

#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

enum { COUNT = 20011, BLOCK = 128, ITEMS = 4, BINS = 50 };

template <class Algorithm> static void with_storage(Algorithm algorithm)
{
    size_t bytes = 0;
    REQUIRE(algorithm(nullptr, bytes));
    Buffer<char> storage(bytes + 1);
    REQUIRE(algorithm(storage.data, bytes));
    REQUIRE(cudaDeviceSynchronize());
}

__global__ void sort_in_block(float *keys)
{
    using Sort = cub::BlockRadixSort<float, BLOCK, ITEMS>;
    __shared__ Sort::TempStorage storage;
    auto &own = reinterpret_cast<float(*)[ITEMS]>(keys)[threadIdx.x];
    Sort(storage).SortDescending(own);
}

static void check_cub()
{
    auto numbers = random_numbers<unsigned>(COUNT, 1u << 28), wanted = numbers;
    Buffer<unsigned> in(numbers), out(COUNT);
    with_storage([&](void *storage, size_t &bytes) { return cub::DeviceRadixSort::SortKeys(storage, bytes, in.data, out.data, int(COUNT)); });
    std::sort(wanted.begin(), wanted.end());
    CHECK(out.read() == wanted);

    with_storage([&](void *storage, size_t &bytes) { return cub::DeviceScan::InclusiveSum(storage, bytes, in.data, out.data, int(COUNT)); });
    std::partial_sum(numbers.begin(), numbers.end(), wanted.begin());
    CHECK(out.read() == wanted);

    auto samples = random_numbers<int>(COUNT, 3 * BINS);
    Buffer<int> device_samples(samples), bins(BINS);
    with_storage([&](void *storage, size_t &bytes) {
        return cub::DeviceHistogram::HistogramEven(storage, bytes, device_samples.data, bins.data, BINS + 1, 0, 3 * BINS, int(COUNT));
    });
    std::vector<int> counts(BINS);
    for (int sample : samples)
        counts[sample / 3]++;
    CHECK(bins.read() == counts);

    auto keys = random_numbers<float>(BLOCK * ITEMS, 1000);
    Buffer<float> device_keys(keys);
    sort_in_block<<<1, BLOCK>>>(device_keys.data);
    std::sort(keys.rbegin(), keys.rend());
    CHECK(device_keys.read() == keys);
}

struct ByLastDigits {
    __host__ __device__ bool operator()(long a, long b) const { return a % 1000 < b % 1000; }
};

struct IsOdd {
    __host__ __device__ bool operator()(long a) const { return a & 1; }
};

struct Root {
    __host__ __device__ double operator()(long a) const { return sqrt(double(a)) / 7; }
};

static void check_thrust()
{
    auto numbers = random_numbers<long>(COUNT, 1u << 28);
    Buffer<long> in(numbers), out(COUNT);
    CHECK(thrust::reduce(thrust::device, in.data, in.data + COUNT) == std::accumulate(numbers.begin(), numbers.end(), 0L));

    std::vector<long> odd(COUNT);
    auto kept = std::copy_if(numbers.begin(), numbers.end(), odd.begin(), IsOdd()) - odd.begin();
    CHECK(thrust::copy_if(thrust::device, in.data, in.data + COUNT, out.data, IsOdd()) - out.data == kept);
    CHECK(out.read() == odd);

    Buffer<double> roots(COUNT);
    std::vector<double> wanted(COUNT);
    thrust::transform(thrust::device, in.data, in.data + COUNT, roots.data, Root());
    std::transform(numbers.begin(), numbers.end(), wanted.begin(), Root());
    CHECK(roots.read() == wanted);

    thrust::stable_sort(thrust::device, in.data, in.data + COUNT, ByLastDigits());
    std::stable_sort(numbers.begin(), numbers.end(), ByLastDigits());
    CHECK(in.read() == numbers);
}

int main()
{
    check_cub();
    check_thrust();
    return summary();
}
