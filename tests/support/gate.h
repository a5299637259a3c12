/* Two ways to hold a stream until the test lets it go: on the GPU with a word, and on the host with a semaphore. Both
 * give way after a while, so that a call which wrongly waits for a held stream fails the test and does not hang it. */
#pragma once

#include "tests/support/driver.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10 };
enum { GATE_POLL_US = 1000, GATE_SOON_POLLS = 30, GATE_LATE_POLLS = 20000 };

/* A thread opens it in the end, and the test sees that it was not the one to do so. */
struct gate {
    _Atomic uint32_t *word;
    unsigned polls;
    pthread_t opener;
};

static inline void *gate_open_in_time(void *argument)
{
    struct gate *gate = argument;
    for (unsigned poll = 0; poll < gate->polls && !*gate->word; poll++)
        usleep(GATE_POLL_US);
    *gate->word = 1;
    return NULL;
}

/* Its word is allocated once, in the context that is current then. With GATE_SOON_POLLS it stands for a slow kernel. */
static inline void gate_close(struct gate *gate, unsigned polls)
{
    gate->word = gate->word ?: new_pinned_memory(sizeof *gate->word);
    *gate->word = 0;
    gate->polls = polls;
    if (!CHECK_EQUAL(pthread_create(&gate->opener, NULL, gate_open_in_time, gate), 0))
        exit(check_summary());
}

static inline void gate_hold(const struct gate *gate, CUstream stream)
{
    REQUIRE(cuStreamWaitValue32(stream, (uintptr_t)gate->word, 1, CU_STREAM_WAIT_VALUE_EQ));
}

/* Says whether it was still closed. */
static inline bool gate_open(struct gate *gate)
{
    bool was_closed = !atomic_exchange(gate->word, 1);
    pthread_join(gate->opener, NULL);
    return was_closed;
}

/* These two are host functions. */
static inline void post_semaphore(void *semaphore)
{
    sem_post(semaphore);
}

static inline void await_semaphore(void *semaphore)
{
    CHECK(!sem_timedwait(semaphore, &(struct timespec){time(NULL) + PATIENCE_SECONDS}));
}

/* Until the gate is posted, the stream does nothing that it is given. */
static inline void hold(CUstream stream, sem_t *gate)
{
    sem_init(gate, 0, 0);
    REQUIRE(cuLaunchHostFunc(stream, await_semaphore, gate));
}
