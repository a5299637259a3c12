/* The queries of managed memory repeat what was advised for all pages of a range. */
#include "tests/support/pools.h"

#define PAGE (4 * KIB)
enum { PAGES = 8 };

static const CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST, 5};
static CUdeviceptr memory;

static int ask(CUmem_range_attribute attribute, unsigned first_page, unsigned pages)
{
    int value;
    REQUIRE(cuMemRangeGetAttribute(&value, sizeof value, attribute, memory + first_page * PAGE, pages * PAGE));
    return value;
}

static void test_ranges(void)
{
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, PAGES), CU_DEVICE_INVALID);
    REQUIRE(cuMemAdvise(memory + PAGE + 1, PAGE, CU_MEM_ADVISE_SET_READ_MOSTLY, host));
    CHECK(ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1, 2) && !ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1, 3));
    REQUIRE(cuMemAdvise(memory, PAGES * PAGE, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, second_device));
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, PAGES), 1);
    REQUIRE(cuMemAdvise(memory + 2 * PAGE, 2 * PAGE, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, host));
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 2, 2), CU_DEVICE_CPU);
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE, 1, 2), CU_MEM_LOCATION_TYPE_INVALID);
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, 4, 4), 1);
    CHECK(ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1, 2));
}

static void test_accessed_by(void)
{
    int list[3];
    REQUIRE(cuMemAdvise(memory, PAGES * PAGE, CU_MEM_ADVISE_SET_ACCESSED_BY, host));
    REQUIRE(cuMemAdvise(memory, PAGES * PAGE, CU_MEM_ADVISE_SET_ACCESSED_BY, first_device));
    REQUIRE(cuMemAdvise(memory, PAGES * PAGE, CU_MEM_ADVISE_SET_ACCESSED_BY, second_device));
    REQUIRE(cuMemAdvise(memory + PAGE, 1, CU_MEM_ADVISE_UNSET_ACCESSED_BY, first_device));
    REQUIRE(cuMemRangeGetAttribute(list, sizeof list, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, memory, PAGES * PAGE));
    CHECK(list[0] == CU_DEVICE_CPU && list[1] == 1 && list[2] == CU_DEVICE_INVALID);
}

static void test_prefetches(void)
{
    CUdeviceptr pointers[] = {memory, memory + PAGE, memory + 2 * PAGE};
    size_t sizes[] = {PAGE, PAGE, PAGE}, starts[] = {0, 2};
    REQUIRE(cuMemPrefetchAsync(memory, PAGES * PAGE, first_device, 0, NULL));
    REQUIRE(cuMemPrefetchBatchAsync(pointers, sizes, 3, (CUmemLocation[]){host, second_device}, starts, 2, 0,
                                    new_stream()));
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 0, 2), CU_DEVICE_CPU);
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 2, 1), 1);
    CHECK_EQUAL(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 3, PAGES - 3), 0);
}

int main(void)
{
    new_context(0);
    REQUIRE(cuMemAllocManaged(&memory, PAGES * PAGE, CU_MEM_ATTACH_GLOBAL));
    test_ranges();
    test_accessed_by();
    test_prefetches();

    CUdeviceptr freed = memory;
    REQUIRE(cuMemFree(memory));
    REQUIRE(cuMemAllocManaged(&memory, PAGES * PAGE, CU_MEM_ATTACH_GLOBAL));
    CHECK(memory == freed && !ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1, 1));
    return check_summary();
}
