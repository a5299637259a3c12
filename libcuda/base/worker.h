/* The few threads that do all the host's waiting for the GPU, however much is pending.
 *
 * One thread at a time watches the jobs that wait. When one needs more than a moment, that thread runs it, and another
 * takes over the watch. Threads start when they are needed, and end after a second without work. */
#pragma once

#include "util/list.h"

/* The first two want `run` to be called. They count apart, so the program cannot starve the driver's own work. */
enum job_need {
    JOB_RUNS_PROGRAM_CODE,
    JOB_RUNS_DRIVER_CODE,
    JOB_WAITS,
    JOB_WAITS_ANEW, /* it has moved on since the last look, so more may follow soon */
    JOB_HAS_ENDED,  /* the workers touch it no more */
};

struct job {
    struct list link;
    enum job_need (*look)(struct job *job); /* never blocks */
    void (*run)(struct job *job);           /* a look follows it */
};

/* False if there is no thread and none can be started. A job may be added again once a look has found it ended. */
MUST_CHECK bool worker_add(struct job *job);

/* Ends the watcher's nap. */
void workers_wake(void);

bool thread_is_worker(void);
