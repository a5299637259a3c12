/* Out of memory is an error that a program survives, and what it has freed can be had again in any size. */
#include "tests/support/driver.h"

enum { PARTS = 64, MOST_PIECES = 4096, SMALL_BYTES = 64 * KIB };

static void check_usable(CUdeviceptr memory, uint32_t value)
{
    uint32_t seen = 0;
    REQUIRE(cuMemsetD32(memory, value, SMALL_BYTES / sizeof value));
    REQUIRE(cuMemcpyDtoH(&seen, memory + SMALL_BYTES - sizeof seen, sizeof seen));
    CHECK_EQUAL(seen, value);
}

int main(void)
{
    static CUdeviceptr pieces[MOST_PIECES];
    CUcontext context = new_context(0);
    CUdeviceptr first = new_device_memory(SMALL_BYTES), whole;
    check_usable(first, 1);
    size_t before = free_bytes(), count = 0;
    CHECK_EQUAL(cuMemAlloc(&whole, 2 * before), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(cuMemAlloc(&whole, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);

    for (size_t bytes = before / PARTS; bytes >= SMALL_BYTES; bytes /= 4) {
        CUresult result = CUDA_SUCCESS;
        while (count < MOST_PIECES && (result = cuMemAlloc(&pieces[count], bytes)) == CUDA_SUCCESS)
            count++;
        CHECK_EQUAL(result, CUDA_ERROR_OUT_OF_MEMORY);
    }
    CHECK(count >= PARTS / 2 && free_bytes() < before / PARTS);
    check_usable(first, 2);
    check_usable(pieces[count - 1], 3);

    while (count)
        REQUIRE(cuMemFree(pieces[--count]));
    REQUIRE(cuMemAlloc(&whole, before - before / PARTS * 2));
    check_usable(whole, 4);
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}
