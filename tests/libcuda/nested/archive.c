/* A link of PTX with libcudadevrt.a, as CuPy and Numba make it, needs no other linker. Usage: archive PATH */
#include "tests/libcuda/robust/job.h"
#include "tests/support/check.h"

int main(int count, char **arguments)
{
    CHECK_EQUAL(job_prepare_nesting(arguments[count - 1]), CUDA_SUCCESS);
    CHECK_EQUAL(job_nesting(), CUDA_SUCCESS);
    /* Any other file is for libnvJitLink, which the tests' variables forbid. */
    CHECK_EQUAL(job_prepare_nesting(arguments[0]), CUDA_ERROR_NOT_SUPPORTED);
    return check_summary();
}
