/* Programs mark where a profiler is to collect. Only `doorbell trace --marked` heeds that. */
#include "journal/calls.h"
#include "libcuda/api.h"
#include "libcuda/context/context.h"

static CUresult mark(bool collects)
{
    struct context *context;
    TRY(context_current(&context));
    calls_mark_for_tool(collects);
    return CUDA_SUCCESS;
}

CUresult api_cuProfilerStart(void)
{
    return mark(true);
}

CUresult api_cuProfilerStop(void)
{
    return mark(false);
}
