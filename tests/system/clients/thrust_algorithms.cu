// Thrust's sort, scan and reduction against the standard library's. nvcc's default options leave them to the JIT.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

int main()
{
    std::vector<unsigned> wanted(20011), got(wanted.size());
    std::generate(wanted.begin(), wanted.end(), std::mt19937());
    thrust::device_vector<unsigned> values(wanted.begin(), wanted.end());

    thrust::sort(values.begin(), values.end());
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    unsigned total = thrust::reduce(values.begin(), values.end());
    thrust::copy(values.begin(), values.end(), got.begin());

    std::sort(wanted.begin(), wanted.end());
    std::partial_sum(wanted.begin(), wanted.end(), wanted.begin());
    bool passed = got == wanted && total == std::accumulate(wanted.begin(), wanted.end(), 0u);
    puts(passed ? "PASS" : "FAIL");
    return !passed;
}
