/* Runs checks on a thread of their own, which keeps them from the caller's contexts and captures, and lets the caller
 * go on if a card hangs. */
#include "journal/write.h"
#include "libcuda/api.h"
#include "libcuda/api/selftest/selftest.h"
#include "libcuda/base/clock.h"
#include "libcuda/lifecycle/clock_request.h"
#include "util/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { PATIENCE_SECONDS = 30 };

extern const unsigned char *const selftest_cubins[TARGET_COUNT];

struct run {
    const struct device *device;
    unsigned first, end;
    const char *_Atomic running;
    struct trial trial;
};

static _Thread_local bool is_checking;

bool trial_fail(struct trial *trial, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trial->result.problem, sizeof trial->result.problem, format, arguments);
    va_end(arguments);
    trial->result.verdict = SELFTEST_WRONG;
    return false;
}

bool trial_call(struct trial *trial, const char *call, CUresult result)
{
    const char *name = "an unknown error";
    if (result == CUDA_SUCCESS)
        return true;
    api_cuGetErrorName(result, &name);
    trial_fail(trial, "%s gave %s", call, name);
    trial->result.error = result;
    if (!current_context || !current_context->status)
        trial->result.verdict = SELFTEST_NOT_RUN;
    return false;
}

static bool prepare(struct trial *trial, const struct device *device)
{
    enum { ODD_FACTOR = 0x3779b1 };
    CUmodule module;
    CALL(cuModuleLoadData, &module, selftest_cubins[device->gpu->target->row]);
    CALL(cuModuleGetFunction, &trial->step, module, "step");
    CALL(cuModuleGetFunction, &trial->mix, module, "mix");
    CALL(cuMemAlloc_v2, &trial->words, TRIAL_ROOM_BYTES);
    CALL(cuMemAlloc_v2, &trial->other_words, TRIAL_ROOM_BYTES);
    CALL(cuMemHostAlloc, (void **)&trial->pinned, TRIAL_ROOM_BYTES, 0);
    for (unsigned i = 0; i < COUNT_OF(trial->streams); i++)
        CALL(cuStreamCreate, &trial->streams[i], CU_STREAM_NON_BLOCKING);
    for (uint32_t i = 0; i < TRIAL_WORDS; i++)
        trial->input[i] = (i + 1) * (i + ODD_FACTOR);
    return true;
}

static void *run_checks(void *argument)
{
    struct run *run = argument;
    struct trial *trial = &run->trial;
    CUcontext context;
    is_checking = leaves_no_records = true;
    clock_request_leave_out_thread();
    api_cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    if (!trial_call(trial, "cuCtxCreate", api_cuCtxCreate_v4(&context, NULL, 0, run->device->ordinal)))
        return NULL;
    bool is_right = prepare(trial, run->device);
    for (unsigned index = run->first; is_right && index < run->end; index++) {
        run->running = selftest_checks[index].name;
        is_right = selftest_checks[index].run(trial);
    }
    api_cuCtxDestroy_v2(context);
    return NULL;
}

/* The result has the name of the last check that began. */
static struct selftest_result run_on_thread(const struct device *device, unsigned first, unsigned end)
{
    struct selftest_result result = {selftest_checks[first].name, .verdict = SELFTEST_NOT_RUN, CUDA_ERROR_OUT_OF_MEMORY,
                                     .problem = "there is no memory or thread for it"};
    struct run *run = calloc(1, sizeof *run);
    pthread_t thread;
    if (!run)
        return result;
    run->device = device;
    run->first = first;
    run->end = end;
    run->running = result.name;
    if (!thread_start(&thread, run_checks, run)) {
        free(run);
        return result;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline)) { /* the thread keeps `run` */
        pthread_detach(thread);
        return (struct selftest_result){run->running, .verdict = SELFTEST_HUNG, .problem = "the GPU does not answer"};
    }
    result = run->trial.result;
    result.name = run->running;
    free(run);
    return result;
}

static bool run_one(CUdevice ordinal, unsigned index, struct selftest_result *result)
{
    if (index >= ALL_CHECKS)
        return false;
    uint64_t start = now_ns();
    *result = run_on_thread(&devices[ordinal], index, index + 1);
    result->what = selftest_checks[index].what;
    result->nanoseconds = now_ns() - start;
    return true;
}

static void describe(CUdevice ordinal, struct selftest_facts *facts)
{
    const struct kmd_gpu *gpu = devices[ordinal].gpu;
    *facts = (struct selftest_facts){gpu->driver->version, gpu->window_bytes, gpu->pci.device_id, !gpu->links_grids};
}

const struct selftest_table selftest_table = {sizeof selftest_table, describe, run_one};

CUresult selftest_admit(struct device *device)
{
    static struct admission {
        struct lock lock;
        struct selftest_result result;
    } admissions[KMD_MAX_GPUS] = {[0 ... KMD_MAX_GPUS - 1] = {LOCK_OF(RANK_SELFTEST)}};
    if (device->gpu->has_run || is_checking)
        return CUDA_SUCCESS;
    struct admission *admission = &admissions[device->ordinal];
    lock_take(&admission->lock);
    if (!admission->result.name || admission->result.verdict == SELFTEST_NOT_RUN)
        admission->result = run_on_thread(device, 0, SHORT_CHECKS);
    struct selftest_result result = admission->result;
    lock_give(&admission->lock);
    switch (result.verdict) {
    case SELFTEST_RIGHT: return CUDA_SUCCESS;
    case SELFTEST_NOT_RUN: return fail(result.error, "cannot check %s: %s", device->gpu->name, result.problem);
    default:
        return fail(CUDA_ERROR_NOT_SUPPORTED,
                    "Doorbell refuses %s, which fails the check of %s: %s; use NVIDIA's libcuda for it, and report "
                    "what `doorbell selftest` prints",
                    device->gpu->name, result.name, result.problem);
    }
}
