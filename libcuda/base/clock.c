#include "libcuda/base/clock.h"

#include <time.h>

enum {
    SLEEPY_SPIN_NS = 20 * 1000,     /* about what a sleep and a wake-up cost */
    DEFAULT_SPIN_NS = 20 * 1000000, /* past this, waking late costs under 2 percent */
    WATCHER_SPIN_NS = 200 * 1000,   /* covers a short kernel, such as one turn of a loop in a graph */
    FEW_CPUS = 2,                   /* spinning would take half the machine or more */
    NAP_SHARE = 32,                 /* a nap is this part of the time waited so far */
    MAX_NAP_NS = 1000000,
};

unsigned cpu_count;

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

uint64_t spin_ns(unsigned schedule)
{
    switch (schedule) {
    case CU_CTX_SCHED_SPIN:
    case CU_CTX_SCHED_YIELD: return UINT64_MAX;
    case CU_CTX_SCHED_BLOCKING_SYNC: return SLEEPY_SPIN_NS;
    default: return cpu_count <= FEW_CPUS ? SLEEPY_SPIN_NS : DEFAULT_SPIN_NS;
    }
}

uint64_t nap_ns(uint64_t waited_ns)
{
    return MIN(waited_ns / NAP_SHARE, MAX_NAP_NS);
}

uint64_t watcher_nap_ns(uint64_t waited_ns)
{
    return waited_ns < (cpu_count <= FEW_CPUS ? SLEEPY_SPIN_NS : WATCHER_SPIN_NS) ? 0 : nap_ns(waited_ns);
}
