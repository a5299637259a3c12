/* A forked child shares pinned and managed memory with its parent, so a fork copies none of it. */
#include "tests/support/pools.h"

#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 8 << 20, LAST = BYTES / sizeof(uint32_t) - 1 };

static void check_shared(uint32_t *words)
{
    CUdeviceptr device;
    int status;
    words[0] = 1;
    pid_t child = fork();
    if (!child) {
        words[LAST] = words[0] + 1;
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && !status);
    CHECK_EQUAL(words[LAST], 2);

    /* The GPU still reaches the pages that the parent writes. */
    words[0] = 3;
    REQUIRE(cuMemAlloc(&device, BYTES));
    REQUIRE(cuMemcpy(device, (CUdeviceptr)words, BYTES));
    CHECK(word_at(device) == 3 && word_at(device + LAST * sizeof *words) == 2);
    REQUIRE(cuMemFree(device));
}

int main(void)
{
    CUdeviceptr managed;
    CUmemoryPool pool;
    new_context(0);
    check_shared(pinned_words(LAST + 1));
    REQUIRE(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    check_shared((uint32_t *)managed);
    REQUIRE(cuMemGetDefaultMemPool(&pool, &(CUmemLocation){CU_MEM_LOCATION_TYPE_HOST}, CU_MEM_ALLOCATION_TYPE_PINNED));
    check_shared((uint32_t *)allocate(pool, BYTES, NULL));
    return check_summary();
}
