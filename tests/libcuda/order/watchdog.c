/* Gates are words that streams wait for. A thread opens the timed ones, and all of them if a call does not return. */
#include "tests/libcuda/order/run.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { TICK_US = 250, US_PER_MS = 1000, US_PER_SECOND = 1000000, NS_PER_US = 1000, PATIENCES_TO_HANG = 3 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t opening_times[MAX_STEPS]; /* 0 for a gate that is open or not in use */
static uint64_t entered_at, patience_us;
static int current_id = NONE;
static bool overdue; /* the gates were opened for the call in hand */

#define BY_HOST UINT64_MAX

static uint64_t microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * US_PER_SECOND + now.tv_nsec / NS_PER_US;
}

/* Gives the number of gates that it opened. */
static unsigned open_between(uint64_t earliest, uint64_t latest)
{
    unsigned count = 0;
    for (int id = 0; id < MAX_STEPS; id++) {
        if (opening_times[id] >= earliest && opening_times[id] <= latest) {
            runner.board->gates[id] = 1;
            opening_times[id] = 0;
            count++;
        }
    }
    return count;
}

static void print_place(void)
{
    printf(current_id == NONE ? "outside the steps, " : "in #%d, ", current_id);
}

_Noreturn void fail(enum failure failure)
{
    for (int id = 0; runner.board && id < MAX_STEPS; id++)
        runner.board->gates[id] = 1;
    fflush(stdout);
    _exit(failure);
}

void require_success(CUresult result, const char *call)
{
    const char *name = "an unknown error";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorName(result, &name);
    print_place();
    printf("%s gave %s\n", call, name);
    fail(result >= CUDA_ERROR_ILLEGAL_ADDRESS && result <= CUDA_ERROR_LAUNCH_FAILED ? GPU_FAULT : CALL_FAILED);
}

static void *watch(UNUSED void *argument)
{
    for (;;) {
        usleep(TICK_US);
        pthread_mutex_lock(&lock);
        uint64_t now = microseconds();
        open_between(1, now);
        if (now - entered_at > patience_us)
            overdue |= open_between(BY_HOST, BY_HOST) != 0;
        if (now - entered_at > PATIENCES_TO_HANG * patience_us) {
            print_place();
            puts("a call has not returned, though every gate is open");
            fail(CALL_HUNG);
        }
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

void watchdog_start(unsigned patience_ms)
{
    pthread_t thread;
    patience_us = (uint64_t)patience_ms * US_PER_MS;
    entered_at = microseconds();
    REQUIRE(pthread_create(&thread, NULL, watch, NULL) ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS);
    pthread_detach(thread);
}

void watchdog_enter(int id)
{
    pthread_mutex_lock(&lock);
    if (overdue) {
        print_place();
        puts("an asynchronous call did not return until the watchdog opened the gates");
        fail(CALL_BLOCKED);
    }
    current_id = id;
    entered_at = microseconds();
    pthread_mutex_unlock(&lock);
}

void close_gate(int id, unsigned delay_us)
{
    pthread_mutex_lock(&lock);
    opening_times[id] = delay_us ? microseconds() + delay_us : BY_HOST;
    pthread_mutex_unlock(&lock);
}

void open_gates(void)
{
    pthread_mutex_lock(&lock);
    open_between(BY_HOST, BY_HOST);
    pthread_mutex_unlock(&lock);
}
