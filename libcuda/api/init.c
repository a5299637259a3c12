/* The start of the driver, and its version. */
#include "libcuda/api/arguments.h"
#include "libcuda/lifecycle/driver.h"
#include "loader/variables.h"
#include "util/variable.h"

CUresult api_cuInit(unsigned flags)
{
    return flags ? fail(CUDA_ERROR_INVALID_VALUE, "cuInit takes no flags") : driver_start();
}

CUresult api_cuDriverGetVersion(int *version)
{
    if (!version)
        return CUDA_ERROR_INVALID_VALUE;
    unsigned chosen = chosen_driver_version();
    if (!chosen)
        return fail(CUDA_ERROR_INVALID_VALUE, "DOORBELL_DRIVER_VERSION is \"%s\"; give a version such as 12.4",
                    VARIABLE("DOORBELL_DRIVER_VERSION"));
    *version = (int)chosen;
    return CUDA_SUCCESS;
}
