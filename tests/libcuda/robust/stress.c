/* Threads that launch, copy, allocate and load modules in one context, and make contexts of their own. Every result is
 * checked. It runs on any GPU, and prints the memory in use as it goes.
 *
 * Usage: stress THREADS ROUNDS LAUNCHES    each thread makes ROUNDS x LAUNCHES launches
 *        stress CYCLES                     makes, uses and destroys a context that many times */
#include "tests/libcuda/robust/job.h"
#include "tests/support/check.h"
#include "util/file.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 64, BLOCK = 32, OWN_CONTEXT_PERIOD = 8, REPORTS = 5, DELAY_PERIOD = 8, DELAY_BITS = 13 };

static unsigned rounds, launches;
static CUcontext shared_context;

/* Not getrusage, whose peak starts from the parent's and would hide growth below that. */
static long resident_kib(void)
{
    static const char field[] = "VmRSS:";
    char *status;
    size_t size;
    if (!CHECK(!file_read("/proc/self/status", MIB, &status, &size)))
        return 0;
    const char *line = strstr(status, field);
    long kib = line ? strtol(line + strlen(field), NULL, 0) : 0;
    free(status);
    CHECK(kib > 0);
    return kib;
}

static void report_memory(unsigned done, unsigned all)
{
    size_t available = 0, total = 0;
    if (done % (all / REPORTS + !(all / REPORTS)))
        return;
    CHECK_EQUAL(cuMemGetInfo(&available, &total), CUDA_SUCCESS);
    printf("after %u of %u: %ld KiB resident, %zu KiB of the GPU in use\n", done, all, resident_kib(),
           (total - available) / 1024);
}

/* Up to some microseconds, so that a launch meets the one before it queued, running, ending and ended. */
static void delay_sometimes(unsigned *seed)
{
    if (rand_r(seed) % DELAY_PERIOD == 0)
        for (volatile unsigned spins = rand_r(seed) % (2U << rand_r(seed) % DELAY_BITS); spins; spins--)
            ;
}

/* A long run of launches in stream order, from a module of this round's own */
static CUresult launch_many(unsigned seed)
{
    struct job job;
    CUstream stream;
    CUdeviceptr values;
    unsigned results[BLOCK], wanted = 0;
    TRY(cuModuleLoadData(&job.module, job_ptx));
    TRY(cuModuleGetFunction(&job.kernel, job.module, "step"));
    TRY(job_compute(&job));
    TRY(cuStreamCreate(&stream, seed % 2 ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT));
    TRY(cuMemAlloc(&values, sizeof results));
    TRY(cuMemsetD32Async(values, 0, BLOCK, stream));
    for (unsigned i = 0; i < launches; i++) {
        TRY(job_launch(&job, stream, values, BLOCK, i));
        wanted = job_step(wanted, i);
        delay_sometimes(&seed);
    }
    TRY(cuMemcpyDtoHAsync(results, values, sizeof results, stream));
    TRY(cuStreamSynchronize(stream));
    for (unsigned i = 0; i < BLOCK; i++)
        CHECK_EQUAL(results[i], wanted);
    TRY(cuMemFree(values));
    TRY(cuStreamDestroy(stream));
    return cuModuleUnload(job.module);
}

static void *work(void *argument)
{
    unsigned number = *(unsigned *)argument;
    CHECK_EQUAL(cuCtxSetCurrent(shared_context), CUDA_SUCCESS);
    for (unsigned round = 1; round <= rounds && !checks_failed; round++) {
        CHECK_EQUAL(launch_many(number * rounds + round), CUDA_SUCCESS);
        if ((number + round) % OWN_CONTEXT_PERIOD == 0)
            CHECK_EQUAL(job_run(), CUDA_SUCCESS);
        if (!number)
            report_memory(round, rounds);
    }
    return NULL;
}

static void run_threads(unsigned count)
{
    pthread_t threads[MOST_THREADS];
    unsigned numbers[MOST_THREADS], started = 0;
    for (; started < count; started++) {
        numbers[started] = started;
        if (!CHECK(!pthread_create(&threads[started], NULL, work, &numbers[started])))
            break;
    }
    while (started)
        pthread_join(threads[--started], NULL);
}

static void cycle_contexts(unsigned cycles)
{
    CHECK_EQUAL(cuCtxSetCurrent(shared_context), CUDA_SUCCESS);
    for (unsigned cycle = 1; cycle <= cycles && CHECK_EQUAL(job_run(), CUDA_SUCCESS); cycle++)
        report_memory(cycle, cycles);
}

int main(int count, char **arguments)
{
    unsigned first = count == 2 || count == 4 ? strtoul(arguments[1], NULL, 10) : 0;
    if (!first || (count == 4 && first > MOST_THREADS)) {
        fputs("usage: stress THREADS ROUNDS LAUNCHES, or stress CYCLES\n", stderr);
        return EXIT_FAILURE;
    }
    CHECK_EQUAL(cuInit(0), CUDA_SUCCESS);
    CHECK_EQUAL(cuDevicePrimaryCtxRetain(&shared_context, 0), CUDA_SUCCESS);
    if (count == 2) {
        cycle_contexts(first);
    } else {
        rounds = strtoul(arguments[2], NULL, 10);
        launches = strtoul(arguments[3], NULL, 10);
        run_threads(first);
    }
    CHECK_EQUAL(cuDevicePrimaryCtxRelease(0), CUDA_SUCCESS);
    return check_summary();
}
