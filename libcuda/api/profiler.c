/* Programs mark where a profiler is to collect. `doorbell trace` records everything, and libcupti what its
 * client enables, so the marks do nothing. */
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
