/* Runs additions.ptx, or a cubin of it. */
#include "tests/support/kernels.h"

enum { CHECKS = 23, LANES = 32 };

int main(int count, char **arguments)
{
    CUmodule module;
    CUdeviceptr out;
    unsigned lanes[CHECKS];
    if (!CHECK_EQUAL(count, 2))
        return check_summary();
    capture_log();
    use_primary_context();
    REQUIRE(cuModuleLoad(&module, arguments[1]));
    REQUIRE(cuMemAlloc(&out, sizeof lanes));
    REQUIRE(cuMemsetD32(out, 0, CHECKS));
    REQUIRE(cuLaunchKernel(function_in(module, "main"), 1, 1, 1, LANES, 1, 1, 0, NULL, (void *[]){&out}, NULL));
    REQUIRE(cuMemcpyDtoH(lanes, out, sizeof lanes));
    for (unsigned number = 0; number < CHECKS; number++)
        if (!CHECK_EQUAL(lanes[number], LANES))
            fprintf(stderr, "  in check %u\n", number);
    return check_summary();
}
