/* The host's clock, and how long a thread that waits spins and naps. */
#pragma once

#include "libcuda/base/status.h"

/* The CPUs that the process may use, as cuInit found them. */
extern unsigned cpu_count;

enum { NS_PER_SECOND = 1000000000 };

uint64_t now_ns(void);

/* How long a wait stays awake under a CU_CTX_SCHED_* flag, and how long it then sleeps at a time. */
uint64_t spin_ns(unsigned schedule);
uint64_t nap_ns(uint64_t waited_ns);

/* How long the workers' watcher sleeps when nothing has moved for that long. */
uint64_t watcher_nap_ns(uint64_t waited_ns);
