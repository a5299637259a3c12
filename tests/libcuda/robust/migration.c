/* Managed memory goes to video memory, is touched there with and without work pending, and is inherited by a child. */
#include "tests/libcuda/robust/job.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAGE_WORDS = (2 << 20) / sizeof(unsigned), PAGES = 2, FILL = 1000, AMOUNT = 7 };

static struct job job;
static volatile unsigned *words;
static CUdeviceptr gate; /* in video memory, since a wait on the host would bring the managed memory home */
static CUstream held;
static unsigned wanted;

static int count_wrong(void)
{
    return (words[0] != wanted) + (words[PAGE_WORDS] != wanted);
}

/* It ends at once, since a sanitizer would take the driver that it has inherited for a leak. */
static int look_as_child(unsigned unused)
{
    (void)unused;
    _exit(count_wrong());
}

static void require_right(int wrong)
{
    if (wrong) {
        fputs("every call succeeded, but managed memory has lost a write\n", stderr);
        _exit(EXIT_FAILURE);
    }
}

static CUresult step_in_video_memory(void)
{
    TRY(cuMemPrefetchAsync((uintptr_t)words, sizeof(unsigned[PAGES][PAGE_WORDS]),
                           (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE}, 0, NULL));
    for (size_t page = 0; page < PAGES; page++)
        TRY(job_launch(&job, NULL, (uintptr_t)&words[page * PAGE_WORDS], 1, AMOUNT));
    wanted = job_step(wanted, AMOUNT);
    return cuCtxSynchronize();
}

/* Only one call fails in a run, and the context cannot end before the gate opens. */
static CUresult open_gate(void)
{
    const unsigned one = 1;
    return cuMemcpyHtoD(gate, &one, sizeof one) ? cuMemcpyHtoD(gate, &one, sizeof one) : CUDA_SUCCESS;
}

static CUresult migrate(void)
{
    words[0] = words[PAGE_WORDS] = wanted = FILL;
    TRY(step_in_video_memory());
    require_right(count_wrong());

    TRY(step_in_video_memory());
    TRY(cuStreamWaitValue32(held, gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    require_right(count_wrong());
    words[0] = words[PAGE_WORDS] = ++wanted;
    require_right(in_child(look_as_child, 0));
    TRY(open_gate());
    TRY(step_in_video_memory());
    require_right(count_wrong());
    return CUDA_SUCCESS;
}

CUresult job_prepare_migration(void)
{
    TRY(job_open(&job));
    TRY(job_compute(&job));
    TRY(cuStreamCreate(&held, CU_STREAM_NON_BLOCKING));
    TRY(cuMemAlloc(&gate, sizeof(unsigned)));
    TRY(cuMemsetD32(gate, 0, 1));
    return cuCtxSynchronize();
}

CUresult job_migration(void)
{
    CUdeviceptr address = 0;
    CUresult result = cuMemAllocManaged(&address, sizeof(unsigned[PAGES][PAGE_WORDS]), CU_MEM_ATTACH_GLOBAL);
    words = (unsigned *)address;
    result = result ?: migrate();
    return job_close(&job) ?: result;
}
