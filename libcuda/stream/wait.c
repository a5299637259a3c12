#include "libcuda/stream/wait.h"

#include "libcuda/base/clock.h"
#include "libcuda/base/deferred.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/gpu_clock.h"

#include <immintrin.h>
#include <sched.h>
#include <time.h>

enum { SPINS_PER_LOOK = 256 }; /* between looks at the clock and the error notifier */

_Thread_local const struct stream *calling_stream;

CUresult refuse_own_wait(void)
{
    return fail(CUDA_ERROR_NOT_PERMITTED,
                "a host function would wait for its own stream; call CUDA from another thread");
}

CUresult wait_a_little(struct context *context, struct patience *patience)
{
    if (++patience->spins < SPINS_PER_LOOK) {
        _mm_pause();
        return CUDA_SUCCESS;
    }
    if (UNLIKELY(recording))
        gpu_clock_follow(context->device, ticks_now());
    uint64_t now = now_ns();
    if (!patience->start_ns)
        patience->start_ns = now;
    uint64_t waited = now - patience->start_ns;
    unsigned schedule = patience->sleeps ? CU_CTX_SCHED_BLOCKING_SYNC : context->flags & CU_CTX_SCHED_MASK;
    if (waited >= spin_ns(schedule))
        nanosleep(&(struct timespec){.tv_nsec = (long)nap_ns(waited)}, NULL);
    else if (schedule == CU_CTX_SCHED_YIELD)
        sched_yield();
    else
        patience->spins = 0;
    return context_check(context);
}

CUresult wait_until(struct context *context, struct point point, bool sleeps)
{
    if (UNLIKELY(calling_stream) && point.timeline == calling_stream->timeline && !point_reached(point))
        return refuse_own_wait();
    for (struct patience patience = {.sleeps = sleeps}; !point_reached(point);)
        TRY(wait_a_little(context, &patience));
    OBSERVE(host_saw, observed_point(point));
    return context_check(context);
}

void run_after(struct context *context, struct point point, CUhostFn function, void *data)
{
    if (!point_reached(point) && defer_until(point, function, data))
        return;
    if (point_reached(point) || wait_until(context, point, false) == CUDA_SUCCESS)
        function(data);
}
