/* What the tests of memory share. The software GPU that they run on has little of it. */
#pragma once

#include "tests/libcuda/graphs/fixture.h"
#include "util/macros.h"

static const CUmemLocation first_device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
static const CUmemLocation second_device = {CU_MEM_LOCATION_TYPE_DEVICE, 1};

static inline size_t free_bytes(void)
{
    size_t bytes;
    OK(cuMemGetInfo(&bytes, NULL));
    return bytes;
}

static inline uint32_t word_at(CUdeviceptr address)
{
    uint32_t word;
    OK(cuMemcpyDtoH(&word, address, sizeof word));
    return word;
}

/* Until the gate is posted, the stream does nothing that it is given. */
static inline void hold(CUstream stream, sem_t *gate)
{
    sem_init(gate, 0, 0);
    OK(cuLaunchHostFunc(stream, wait_at_gate, gate));
}

static inline CUmemoryPool new_pool(size_t max_bytes)
{
    CUmemoryPool pool;
    OK(cuMemPoolCreate(&pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                                first_device, .maxSize = max_bytes}));
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
    return pool;
}

static inline CUdeviceptr allocate(CUmemoryPool pool, size_t bytes, CUstream stream)
{
    CUdeviceptr address;
    OK(cuMemAllocFromPoolAsync(&address, bytes, pool, stream));
    return address;
}

static inline cuuint64_t amount(CUmemoryPool pool, CUmemPool_attribute attribute)
{
    cuuint64_t bytes;
    OK(cuMemPoolGetAttribute(pool, attribute, &bytes));
    return bytes;
}

static inline cuuint64_t graph_amount(CUgraphMem_attribute attribute)
{
    cuuint64_t bytes;
    OK(cuDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
}

static inline void begin_capture(CUstream stream)
{
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
}

static inline CUgraphExec end_capture(CUstream stream)
{
    CUgraph graph;
    OK(cuStreamEndCapture(stream, &graph));
    CUgraphExec executable = instantiate(graph);
    OK(cuGraphDestroy(graph));
    return executable;
}
