/* The request for the full clock stands while a device has a context. This runs on the software GPU only. With an
 * argument, the request is expected to be turned off. */
#include "softgpu/softgpu.h"
#include "tests/support/driver.h"

#include <dlfcn.h>
#include <unistd.h>

enum { POLL_US = 1000, PATIENCE_POLLS = 30000, QUIET_US = 200000 };

/* As NVIDIA's driver sends it: to the highest state, for CUDA, until it is cleared. */
enum { RECORDED_FLAGS = 0x12, CLEARING_FLAGS = 0x10 };
#define RECORDED_DURATION 0xffffffff

static struct softgpu_counts counts_now(void)
{
    struct softgpu_counts counts = {0};
    __typeof__(softgpu_count) *count = dlsym(RTLD_DEFAULT, "softgpu_count");
    if (!CHECK(count))
        exit(check_summary());
    count(&counts);
    return counts;
}

static void check_requests(uint64_t wanted, uint32_t flags, uint32_t duration)
{
    for (unsigned poll = 0; poll < PATIENCE_POLLS && counts_now().clock_requests < wanted; poll++)
        usleep(POLL_US);
    usleep(QUIET_US);
    struct softgpu_counts counts = counts_now();
    CHECK_EQUAL(counts.clock_requests, wanted);
    CHECK_EQUAL(counts.clock_flags, flags);
    CHECK_EQUAL(counts.clock_duration, duration);
}

int main(int argc, UNUSED char **argv)
{
    counts_now(); /* ends the test on a real GPU */
    REQUIRE(cuInit(0));
    check_requests(0, 0, 0);
    CUcontext first = new_context(0), second = new_context(0);
    if (argc > 1) {
        check_requests(0, 0, 0);
        return check_summary();
    }
    check_requests(1, RECORDED_FLAGS, RECORDED_DURATION);
    REQUIRE(cuCtxDestroy(first));
    check_requests(1, RECORDED_FLAGS, RECORDED_DURATION);
    REQUIRE(cuCtxDestroy(second));
    check_requests(2, CLEARING_FLAGS, 0);
    use_primary_context();
    check_requests(3, RECORDED_FLAGS, RECORDED_DURATION);
    CHECK_EQUAL(counts_now().refusals, 0);
    return check_summary();
}
