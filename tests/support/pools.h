/* Memory pools, and the memory of graphs. */
#pragma once

#include "tests/support/driver.h"

static const CUmemLocation first_device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
static const CUmemLocation second_device = {CU_MEM_LOCATION_TYPE_DEVICE, 1};

static inline CUmemoryPool new_pool(size_t max_bytes)
{
    CUmemoryPool pool;
    REQUIRE(cuMemPoolCreate(&pool,
                            &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                              first_device, .maxSize = max_bytes}));
    REQUIRE(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
    return pool;
}

static inline CUdeviceptr allocate(CUmemoryPool pool, size_t bytes, CUstream stream)
{
    CUdeviceptr address;
    REQUIRE(cuMemAllocFromPoolAsync(&address, bytes, pool, stream));
    return address;
}

static inline cuuint64_t amount(CUmemoryPool pool, CUmemPool_attribute attribute)
{
    cuuint64_t bytes;
    REQUIRE(cuMemPoolGetAttribute(pool, attribute, &bytes));
    return bytes;
}

static inline cuuint64_t graph_amount(CUgraphMem_attribute attribute)
{
    cuuint64_t bytes;
    REQUIRE(cuDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
}
