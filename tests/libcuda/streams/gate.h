/* A word that holds streams until the test opens it. A call that waits for a held stream would never return, so a
 * thread opens the gate after a while, and the test sees that it was not the one to do so. */
#pragma once

#include "tests/libcuda/streams/common.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { GATE_POLL_US = 1000, GATE_SOON_POLLS = 30, GATE_LATE_POLLS = 20000 };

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
