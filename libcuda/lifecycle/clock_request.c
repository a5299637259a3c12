#include "libcuda/lifecycle/clock_request.h"

#include "kmd-interface/abi/options.h"
#include "libcuda/base/worker.h"
#include "util/log.h"
#include "util/variable.h"

#ifdef CLOCK_REQUEST

static struct lock lock = LOCK_OF(RANK_CLOCK_REQUESTS);
static struct request {
    struct job job;
    unsigned contexts;
    bool is_job;
    bool is_asked; /* the worker's own */
} requests[KMD_MAX_GPUS];

static enum job_need look(struct job *job)
{
    struct request *request = CONTAINER_OF(job, struct request, job);
    lock_take(&lock);
    bool differs = request->is_job = request->is_asked != (request->contexts > 0);
    lock_give(&lock);
    return differs ? JOB_RUNS_DRIVER_CODE : JOB_HAS_ENDED;
}

static void ask(struct job *job)
{
    struct request *request = CONTAINER_OF(job, struct request, job);
    struct kmd_gpu *gpu = devices[request - requests].gpu;
    request->is_asked = !request->is_asked;
    if (kmd_gpu_request_clock(gpu, request->is_asked) != KMD_OK)
        log_note("%s keeps its own clock, so work after a pause may be slow", gpu->name);
}

static void count(const struct context *context, int change)
{
    struct request *request = &requests[context->device->ordinal];
    lock_take(&lock);
    request->contexts += change;
    if (!request->is_job && !variable_is_on("CUDA_DISABLE_PERF_BOOST")) {
        request->job = (struct job){.look = look, .run = ask};
        request->is_job = worker_add(&request->job);
    }
    lock_give(&lock);
}

#else

static void count(UNUSED const struct context *context, UNUSED int change)
{
}

#endif

static _Thread_local bool is_left_out;

void clock_request_leave_out_thread(void)
{
    is_left_out = true;
}

void clock_request_hold(struct context *context)
{
    context->holds_clock = !is_left_out && context != context->device->courier; /* which never ends */
    if (context->holds_clock)
        count(context, 1);
}

void clock_request_release(const struct context *context)
{
    if (context->holds_clock)
        count(context, -1);
}
