#include "tests/libcuda/robust/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 64, FILL = 1000, AMOUNT = 7, CHILD_SECONDS = 120, SIGNALLED = 128 };

const char job_ptx[] = ".version 7.0\n"
                       ".target sm_75\n"
                       ".address_size 64\n"
                       ".visible .entry step(.param .u64 values, .param .u32 amount)\n"
                       "{\n"
                       "    .reg .u32 %thread, %amount, %value;\n"
                       "    .reg .u64 %address;\n"
                       "    mov.u32 %thread, %tid.x;\n"
                       "    ld.param.u64 %address, [values];\n"
                       "    ld.param.u32 %amount, [amount];\n"
                       "    mad.wide.u32 %address, %thread, 4, %address;\n"
                       "    ld.global.u32 %value, [%address];\n"
                       "    mad.lo.u32 %value, %value, 5, %amount;\n"
                       "    st.global.u32 [%address], %value;\n"
                       "    ret;\n"
                       "}\n";

CUresult job_open(struct job *job)
{
    *job = (struct job){0};
    TRY(cuInit(0));
    TRY(cuCtxCreate(&job->context, NULL, CU_CTX_SCHED_BLOCKING_SYNC, 0));
    TRY(cuModuleLoadData(&job->module, job_ptx));
    return cuModuleGetFunction(&job->kernel, job->module, "step");
}

CUresult job_close(struct job *job)
{
    return job->context ? cuCtxDestroy(job->context) : CUDA_SUCCESS;
}

CUresult job_launch(const struct job *job, CUstream stream, CUdeviceptr values, unsigned threads, unsigned amount)
{
    return cuLaunchKernel(job->kernel, 1, 1, 1, threads, 1, 1, 0, stream, (void *[]){&values, &amount}, NULL);
}

struct resources {
    CUstream first, second;
    CUevent event;
    CUdeviceptr values;
    unsigned *pinned;
};

static CUresult compute_with(const struct job *job, struct resources *own)
{
    unsigned half[THREADS / 2];
    for (unsigned i = 0; i < THREADS / 2; i++)
        half[i] = i;
    TRY(cuStreamCreate(&own->first, CU_STREAM_NON_BLOCKING));
    TRY(cuStreamCreate(&own->second, CU_STREAM_NON_BLOCKING));
    TRY(cuEventCreate(&own->event, CU_EVENT_BLOCKING_SYNC));
    TRY(cuMemAlloc(&own->values, THREADS * sizeof(unsigned)));
    TRY(cuMemAllocHost((void **)&own->pinned, THREADS * sizeof(unsigned)));

    TRY(cuMemsetD32Async(own->values, FILL, THREADS, own->first));
    TRY(cuMemcpyHtoDAsync(own->values, half, sizeof half, own->first));
    TRY(job_launch(job, own->first, own->values, THREADS, AMOUNT));
    TRY(cuEventRecord(own->event, own->first));
    TRY(cuStreamWaitEvent(own->second, own->event, 0));
    TRY(job_launch(job, own->second, own->values, THREADS, AMOUNT + 1));
    TRY(cuMemcpyDtoHAsync(own->pinned, own->values, THREADS * sizeof(unsigned), own->second));
    TRY(cuStreamSynchronize(own->second));

    for (unsigned i = 0; i < THREADS; i++) {
        if (own->pinned[i] != job_step(job_step(i < THREADS / 2 ? i : FILL, AMOUNT), AMOUNT + 1)) {
            fprintf(stderr, "every call succeeded, but value %u is %u\n", i, own->pinned[i]);
            _exit(EXIT_FAILURE);
        }
    }
    return CUDA_SUCCESS;
}

CUresult job_compute(const struct job *job)
{
    struct resources own = {0};
    CUresult computed = compute_with(job, &own);
    CUresult results[] = {
        computed,
        own.values ? cuMemFree(own.values) : CUDA_SUCCESS,
        own.pinned ? cuMemFreeHost(own.pinned) : CUDA_SUCCESS,
        own.event ? cuEventDestroy(own.event) : CUDA_SUCCESS,
        own.second ? cuStreamDestroy(own.second) : CUDA_SUCCESS,
        own.first ? cuStreamDestroy(own.first) : CUDA_SUCCESS,
    };
    for (size_t i = 0; i < sizeof results / sizeof results[0]; i++)
        TRY(results[i]);
    return CUDA_SUCCESS;
}

CUresult job_run(void)
{
    struct job job;
    CUresult result = job_open(&job);
    if (result == CUDA_SUCCESS)
        result = job_compute(&job);
    CUresult closed = job_close(&job);
    return result != CUDA_SUCCESS ? result : closed;
}

int in_child(int (*function)(unsigned), unsigned argument)
{
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        alarm(CHILD_SECONDS);
        exit(function(argument));
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return -1;
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
