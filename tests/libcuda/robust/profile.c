/* The network under a client of CUPTI. A failure may cost records, but each that is lost must be counted. */
#include "libcupti/cupti.h"
#include "tests/libcuda/robust/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUFFER_BYTES = 4096 };

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_OVERHEAD};
static _Atomic unsigned kernels;

static void lend(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *most_records = 0;
}

static void count_kernels(UNUSED CUcontext context, UNUSED uint32_t stream, uint8_t *buffer, UNUSED size_t bytes,
                          size_t used_bytes)
{
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, used_bytes, &record);)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

CUresult job_profile(void)
{
    size_t dropped = 0;
    kernels = 0;
    bool is_on = !cuptiActivityRegisterCallbacks(lend, count_kernels);
    for (size_t i = 0; is_on && i < COUNT_OF(kinds); i++)
        is_on = !cuptiActivityEnable(kinds[i]);
    CUresult result = job_network();
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cuptiActivityDisable(kinds[i]);
    cuptiActivityFlushAll(0);
    cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    if (is_on && !result && (kernels > JOB_NETWORK_KERNELS || kernels + dropped < JOB_NETWORK_KERNELS)) {
        fprintf(stderr, "every call succeeded, but %u kernels are listed and %zu records dropped\n", kernels, dropped);
        _exit(EXIT_FAILURE);
    }
    return result;
}
