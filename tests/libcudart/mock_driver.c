/* A libcuda.so.1 with no devices, whose start-up goes as the MOCK_ variables say. */
#include "util/macros.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <stdlib.h>

static int setting(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 0) : 0;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = setting("MOCK_VERSION");
    return setting("MOCK_VERSION_RESULT");
}

CUresult cuInit(UNUSED unsigned flags)
{
    return setting("MOCK_INIT_RESULT");
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = NULL;
    return CUDA_SUCCESS;
}
