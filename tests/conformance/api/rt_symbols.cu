/* __device__ and __constant__ variables, reached by their host symbols. */
#include "conform.h"

__device__ int total = 5;
__device__ int zeroed[100];
__device__ int *pointer_to_zeroed = &zeroed[3];
__constant__ int weights[4] = {1, 2, 3, 4};
static __device__ short file_local = -9;

namespace space
{
__device__ double ratio = 0.5;
}

template <int N> __device__ int instance = N;

static int host_only;

__global__ void accumulate()
{
    for (int weight : weights)
        total += weight;
    *pointer_to_zeroed = total * file_local;
    space::ratio *= instance<3>;
    instance<4> ++;
}

template <class T> static T value_of(const T &symbol)
{
    T value;
    NEED(cudaMemcpyFromSymbol(&value, symbol, sizeof value));
    return value;
}

int main()
{
    const int hundreds[2] = {100, 200};
    int value, *address, *buffer;
    size_t size;

    begin();
    show_int("initial total", value_of(total));
    show_int("initial file-local", value_of(file_local));
    SHOW_INT("initial zeroed[99]", cudaMemcpyFromSymbol(&value, zeroed, 4, 99 * 4), value);
    SHOW_INT("size of zeroed", cudaGetSymbolSize(&size, zeroed), size);
    SHOW_INT("size of weights", cudaGetSymbolSize(&size, weights), size);
    SHOW_BOOL("initialized pointer is relocated", cudaGetSymbolAddress((void **)&address, zeroed),
              value_of(pointer_to_zeroed) == address + 3);

    accumulate<<<1, 1>>>();
    show_int("total after a launch", value_of(total));
    SHOW_INT("zeroed[3] by address", cudaMemcpy(&value, address + 3, 4, cudaMemcpyDeviceToHost), value);
    SHOW("write weights at an offset", cudaMemcpyToSymbol(weights, hundreds, 8, 8));
    accumulate<<<1, 1>>>();
    show_int("total after new weights", value_of(total));
    printf("ratio: %g\n", value_of(space::ratio));
    show_int("template instance", value_of(instance<4>));

    NEED(cudaMalloc(&buffer, 16));
    NEED(cudaMemset(buffer, 0, 16));
    SHOW("write weights from the device", cudaMemcpyToSymbolAsync(weights, buffer, 16, 0, cudaMemcpyDeviceToDevice));
    SHOW("write with the default kind", cudaMemcpyToSymbol(total, hundreds, 4, 0, cudaMemcpyDefault));
    accumulate<<<1, 1>>>();
    show_int("total after zero weights", value_of(total));

    SHOW("write 0 bytes", cudaMemcpyToSymbol(weights, hundreds, 0));
    SHOW("write past the end", cudaMemcpyToSymbol(weights, hundreds, 8, 12));
    SHOW("read past the end", cudaMemcpyFromSymbol(&value, weights, 4, 16));
    SHOW("write with the wrong kind", cudaMemcpyToSymbol(total, hundreds, 4, 0, cudaMemcpyDeviceToHost));
    SHOW("write to a host variable", cudaMemcpyToSymbol(host_only, hundreds, 4));
    SHOW("address of a host variable", cudaGetSymbolAddress((void **)&address, host_only));
    SHOW("size by name", cudaGetSymbolSize(&size, (const void *)"total"));
    return 0;
}
