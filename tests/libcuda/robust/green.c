/* A green context from its description to its end, with the job's kernel in it. */
#include "tests/libcuda/robust/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SMS = 16, AMOUNT = 4 };

static CUresult compute_in(CUgreenCtx green)
{
    struct job job = {0};
    CUstream stream;
    CUevent event;
    CUdeviceptr values;
    unsigned value;
    TRY(cuCtxFromGreenCtx(&job.context, green));
    TRY(cuCtxSetCurrent(job.context));
    TRY(cuModuleLoadData(&job.module, job_ptx));
    TRY(cuModuleGetFunction(&job.kernel, job.module, "step"));
    TRY(cuMemAlloc(&values, sizeof value));
    TRY(cuEventCreate(&event, 0));
    TRY(cuMemsetD32Async(values, 1, 1, NULL));
    TRY(cuGreenCtxRecordEvent(green, event));
    TRY(cuGreenCtxWaitEvent(green, event));
    TRY(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    TRY(job_launch(&job, stream, values, 1, AMOUNT));
    TRY(cuCtxSynchronize());
    TRY(cuMemcpyDtoH(&value, values, sizeof value));
    if (value != job_step(1, AMOUNT)) {
        fprintf(stderr, "every call succeeded, but the green context gave %u\n", value);
        _exit(EXIT_FAILURE);
    }
    return CUDA_SUCCESS;
}

/* The green context alone holds the primary one, which takes all else with it. */
CUresult job_green(void)
{
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    TRY(cuInit(0));
    TRY(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    TRY(cuDevSmResourceSplitByCount(&part, &(unsigned){1}, &whole, NULL, 0, SMS));
    TRY(cuDevResourceGenerateDesc(&description, &part, 1));
    TRY(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CUresult result = compute_in(green);
    return cuGreenCtxDestroy(green) ?: result;
}
