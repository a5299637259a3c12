#include "libcuda/stream/wait.h"

#include <immintrin.h>
#include <sched.h>
#include <time.h>

enum {
    SPINS_PER_LOOK = 256,           /* between looks at the clock and the error notifier */
    SLEEPY_SPIN_NS = 20 * 1000,     /* about what a sleep and a wake-up cost */
    DEFAULT_SPIN_NS = 20 * 1000000, /* past this, waking late costs under 2 percent */
    WATCHER_SPIN_NS = 200 * 1000,   /* covers a short kernel, such as one turn of a loop in a graph */
    FEW_CPUS = 2,                   /* spinning would take half the machine or more */
    NAP_SHARE = 32,                 /* a nap is this part of the time waited so far */
    MAX_NAP_NS = 1000000,
};

_Thread_local const struct stream *calling_stream;

CUresult refuse_own_wait(void)
{
    return fail(CUDA_ERROR_NOT_PERMITTED,
                "a host function would wait for its own stream; call CUDA from another thread");
}

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* How long a wait stays awake. */
static uint64_t spin_ns(unsigned schedule)
{
    switch (schedule) {
    case CU_CTX_SCHED_SPIN:
    case CU_CTX_SCHED_YIELD: return UINT64_MAX;
    case CU_CTX_SCHED_BLOCKING_SYNC: return SLEEPY_SPIN_NS;
    default: return cpu_count <= FEW_CPUS ? SLEEPY_SPIN_NS : DEFAULT_SPIN_NS;
    }
}

static uint64_t nap_ns(uint64_t waited_ns)
{
    return MIN(waited_ns / NAP_SHARE, MAX_NAP_NS);
}

uint64_t watcher_nap_ns(uint64_t waited_ns)
{
    return waited_ns < (cpu_count <= FEW_CPUS ? SLEEPY_SPIN_NS : WATCHER_SPIN_NS) ? 0 : nap_ns(waited_ns);
}

CUresult wait_a_little(struct context *context, struct patience *patience)
{
    if (++patience->spins < SPINS_PER_LOOK) {
        _mm_pause();
        return CUDA_SUCCESS;
    }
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
    return context_check(context);
}

CUresult point_wait(struct context *context, struct point point)
{
    return context_waited(context, wait_until(context, point, false));
}
