/* What cudaDeviceReset clears, and that the runtime works afterwards. */
#include "conform.h"

__device__ int counter = 10;

__global__ void increment()
{
    counter++;
}

static void show_state(const char *when)
{
    unsigned flags;
    int value;
    size_t size;
    cudaFuncAttributes attributes;

    SHOW_INT(label("%s, primary context active", when), cuDevicePrimaryCtxGetState(0, &flags, &value), value);
    increment<<<1, 1>>>();
    SHOW_INT(label("%s, counter after a launch", when), cudaMemcpyFromSymbol(&value, counter, sizeof value), value);
    SHOW_INT(label("%s, device flags", when), cudaGetDeviceFlags(&flags), flags);
    SHOW_INT(label("%s, heap size", when), cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize), size);
    SHOW_INT(label("%s, max dynamic shared", when), cudaFuncGetAttributes(&attributes, increment),
             attributes.maxDynamicSharedSizeBytes);
}

int main()
{
    void *device, *pinned;
    cudaPointerAttributes attributes;

    begin();
    SHOW("reset before any use", cudaDeviceReset());
    SHOW("set blocking sync", cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    NEED(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 * MIB));
    NEED(cudaFuncSetAttribute(increment, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
    show_state("first");
    show_state("second");

    SHOW("an error before the reset", cudaSetDevice(99));
    SHOW("reset", cudaDeviceReset());
    SHOW("reset twice", cudaDeviceReset());
    SHOW("last error after the reset", cudaGetLastError());
    show_state("after the reset");
    NEED(cudaMalloc(&device, 256));
    NEED(cudaMallocHost(&pinned, 256));
    SHOW("reset with live allocations", cudaDeviceReset());
    SHOW_INT("type of the old device pointer", cudaPointerGetAttributes(&attributes, device), attributes.type);
    SHOW_INT("type of the old pinned pointer", cudaPointerGetAttributes(&attributes, pinned), attributes.type);
    return 0;
}
