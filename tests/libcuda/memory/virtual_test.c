/* The virtual memory API, beyond what the recorded transcript covers. */
#include "tests/support/pools.h"

#define PAGE (2 * MIB)

static CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE}};

static CUmemGenericAllocationHandle create(size_t bytes)
{
    CUmemGenericAllocationHandle handle;
    REQUIRE(cuMemCreate(&handle, bytes, &properties, 0));
    return handle;
}

static CUdeviceptr reserve(size_t bytes, CUdeviceptr hint)
{
    CUdeviceptr address;
    REQUIRE(cuMemAddressReserve(&address, bytes, 0, hint, 0));
    return address;
}

static CUresult allow(CUdeviceptr address, size_t bytes, CUmemAccess_flags access)
{
    return cuMemSetAccess(address, bytes, &(CUmemAccessDesc){first_device, access}, 1);
}

/* As an allocator does: reserve far more than there is, map pages as they are needed, and let go of the handles. */
static void test_growing_segment(void)
{
    enum { PAGES = 5 };
    const size_t span = 512 * GIB;
    CUdeviceptr base = reserve(span, 0);
    CUmemGenericAllocationHandle handle;
    size_t before = free_bytes();
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC | CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CHECK_EQUAL(cuMemCreate(&handle, PAGE, &properties, 0), CUDA_ERROR_NOT_PERMITTED);
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    for (unsigned page = 0; page < PAGES; page++) {
        handle = create(PAGE);
        REQUIRE(cuMemMap(base + page * PAGE, PAGE, 0, handle, 0));
        REQUIRE(cuMemRelease(handle));
        REQUIRE(allow(base, (page + 1) * PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    }
    CHECK_EQUAL(cuMemRelease(handle), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(before - free_bytes(), PAGES * PAGE);
    CHECK_EQUAL(cuMemAddressFree(base, span), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemFree(base), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemUnmap(base, (PAGES + 1) * PAGE), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemUnmap(base, PAGES * PAGE));
    REQUIRE(cuMemAddressFree(base, span));
    CHECK_EQUAL(free_bytes(), before);
    CHECK_EQUAL(reserve(PAGE, base + PAGE), base + PAGE);
}

static void test_access(void)
{
    CUdeviceptr base = reserve(3 * PAGE, 0), seam = base + PAGE - sizeof(uint32_t);
    CUmemGenericAllocationHandle handle = create(2 * PAGE);
    uint32_t words[2] = {1, 2};
    REQUIRE(cuMemMap(base, PAGE, PAGE, handle, 0));
    REQUIRE(cuMemMap(base + PAGE, 2 * PAGE, 0, handle, 0));
    CHECK_EQUAL(cuMemMap(base + 3 * PAGE, 4 * PAGE, 0, create(4 * PAGE), 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemsetD32(base, 0, 1), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(allow(base, PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    CHECK_EQUAL(cuMemcpyDtoH(words, seam, sizeof words), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(allow(base + PAGE, PAGE, CU_MEM_ACCESS_FLAGS_PROT_READ), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(allow(base + PAGE, 2 * PAGE, CU_MEM_ACCESS_FLAGS_PROT_READ));
    CHECK_EQUAL(cuMemcpyHtoD(seam, words, sizeof words), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemsetD32(seam, 0, 2), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemsetD32(base, 9, 1));
    CHECK_EQUAL(word_at(base + 2 * PAGE), 9);
    REQUIRE(allow(base, 3 * PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    REQUIRE(cuMemcpyHtoD(seam, words, sizeof words));
    CHECK(word_at(seam + 2 * PAGE) == 1 && word_at(base + PAGE) == 2);
    CHECK_EQUAL(cuMemSetAccess(base, PAGE, &(CUmemAccessDesc){second_device, CU_MEM_ACCESS_FLAGS_PROT_READ}, 1),
                CUDA_ERROR_INVALID_DEVICE);

    /* Work that is queued when the range is unmapped still finds it. */
    CUstream stream = new_stream();
    REQUIRE(cuMemsetD32Async(base, 5, PAGE / sizeof(uint32_t), stream));
    REQUIRE(cuMemUnmap(base, PAGE));
    REQUIRE(cuStreamQuery(stream));
    CHECK_EQUAL(word_at(seam + 2 * PAGE), 5);
}

static void test_kept_memory_gives_way(void)
{
    size_t most = align_down(free_bytes() / 4 * 3, PAGE);
    CUmemGenericAllocationHandle handle, second;
    CUmemoryPool pool;
    CUdeviceptr address;
    REQUIRE(cuDeviceGetDefaultMemPool(&pool, 0));
    REQUIRE(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
    REQUIRE(cuMemAllocAsync(&address, most, NULL));
    REQUIRE(cuMemFree(address));
    handle = create(most);
    CHECK_EQUAL(cuMemCreate(&second, most, &properties, 0), CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(cuMemRelease(handle));
}

int main(void)
{
    /* None of this needs a context, and it all outlives one. */
    REQUIRE(cuInit(0));
    CUdeviceptr early = reserve(PAGE, PAGE);
    REQUIRE(cuMemMap(early, PAGE, 0, create(PAGE), 0));
    REQUIRE(allow(early, PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    CUcontext passing = new_context(0);
    REQUIRE(cuMemsetD32(early, 3, 1));
    REQUIRE(cuCtxDestroy(passing));
    new_context(0);
    CHECK_EQUAL(word_at(early), 3);

    test_growing_segment();
    test_access();
    test_kept_memory_gives_way();
    return check_summary();
}
