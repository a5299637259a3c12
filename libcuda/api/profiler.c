/* Programs mark where a profiler is to collect. None can attach to this driver, and without one the marks are defined
 * to do nothing. */
#include "libcuda/api.h"
#include "libcuda/context/context.h"

CUresult api_cuProfilerStart(void)
{
    struct context *context;
    return context_current(&context);
}

CUresult api_cuProfilerStop(void)
{
    struct context *context;
    return context_current(&context);
}
