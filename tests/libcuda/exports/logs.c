/* The cuLogs calls, with no CUDA_LOG_FILE. */
#include "tests/support/driver.h"

#include <sys/mman.h>
#include <unistd.h>

enum { DOCUMENTED_BYTES = 25600, SMALL_BYTES = 200, MANY_FAILURES = 1000 };

static char text[DOCUMENTED_BYTES];

static void fail_at(CUdeviceptr address)
{
    CHECK_EQUAL(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
}

static size_t dump(CUlogIterator *iterator, size_t bytes)
{
    REQUIRE(cuLogsDumpToMemory(iterator, text, &bytes, 0));
    CHECK_EQUAL(strlen(text), bytes);
    return bytes;
}

static void test_iterators(void)
{
    CUlogIterator iterator;
    fail_at(0x111);
    REQUIRE(cuLogsCurrent(&iterator, 0));
    CHECK_EQUAL(dump(&iterator, sizeof text), 0);
    fail_at(0x222);
    dump(&iterator, sizeof text);
    CHECK(!strcmp(text, "doorbell: error: 0x222 is not the start of allocated device memory\n"
                        "doorbell: error: cuMemFree_v2 returns CUDA_ERROR_INVALID_VALUE (1)\n"));
    CHECK_EQUAL(dump(&iterator, sizeof text), 0);
    dump(NULL, sizeof text);
    CHECK(strstr(text, "0x111") && strstr(text, "0x222") && !strstr(text, "left out"));

    char path[sizeof "/proc/self/fd/2147483647"];
    int file = memfd_create("log", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    fail_at(0x333);
    CHECK_EQUAL(cuLogsDumpToFile(&iterator, "/", 0), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuLogsDumpToFile(&iterator, path, 0));
    CHECK_EQUAL(dump(&iterator, sizeof text), 0);
    CHECK(read(file, text, sizeof text - 1) > 0 && strstr(text, "0x333") && !strstr(text, "0x222"));
}

static void test_overflow(void)
{
    for (unsigned i = 1; i <= MANY_FAILURES; i++)
        fail_at(i);
    static const size_t sizes[] = {sizeof text, SMALL_BYTES};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        CHECK(dump(NULL, sizes[i]) < sizes[i]);
        CHECK(strstr(text, "doorbell: note: earlier lines are left out\ndoorbell: error: ") == text);
        CHECK_CONTAINS(text, "0x3e8 is not");
    }
    size_t bytes = 2;
    CHECK_EQUAL(cuLogsDumpToMemory(NULL, text, &bytes, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(bytes, 0);
}

/* A failure inside it must not call it again. */
static void count_errors(void *count, CUlogLevel level, char *message, size_t length)
{
    *(int *)count += level == CU_LOG_LEVEL_ERROR && strlen(message) == length;
    fail_at(1);
}

static void test_callbacks(void)
{
    int count = 0;
    CUlogsCallbackHandle handle;
    void *function;
    REQUIRE(cuLogsRegisterCallback(count_errors, &count, &handle));
    fail_at(1);
    CHECK_EQUAL(count, 2);
    /* Bindings probe for newer functions, which is no error of the program. */
    CHECK_EQUAL(cuGetProcAddress("cuInit", &function, CUDA_VERSION + 10, 0, NULL), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(count, 2);
    REQUIRE(cuLogsUnregisterCallback(handle));
    CHECK_EQUAL(cuLogsUnregisterCallback(handle), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(count, 2);
}

int main(void)
{
    unsetenv("CUDA_LOG_FILE");
    new_context(0);
    test_iterators();
    test_overflow();
    test_callbacks();
    return check_summary();
}
