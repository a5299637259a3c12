/* A host access to device memory, and the interruption of a kernel that hangs. Both signals then go where they would
 * have gone. The handlers call what is not safe in one, which does no harm unless the program is in the same call. */
#include "softgpu/check/process.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { ANSWER_NS = 700000000 };

_Atomic unsigned signals_interruption, signals_running_grids;

static struct sigaction before[NSIG];

static void pass_on(int number, siginfo_t *information, void *context)
{
    const struct sigaction *action = &before[number];
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(number, information, context);
    } else {
        action->sa_handler(number);
    }
}

struct bad_access {
    uint64_t address;
    const struct stack *stack;
};

static void *report_bad_access(void *argument)
{
    const struct bad_access *access = argument;
    struct report report;
    report_begin(&report, FINDING_HOST_ACCESS, "the host touches %#lx, which only a GPU can reach", access->address);
    report_add_stack(&report, access->stack);
    region_print(report.text, access->address);
    report_end(&report);
    return NULL;
}

/* The handler may run on an alternate stack, which is too small for libdw. */
static void on_bad_access(int number, siginfo_t *information, void *context)
{
    uint64_t address = (uintptr_t)information->si_addr;
    if (information->si_code > 0 && region_around(address) && report_is_new(FINDING_HOST_ACCESS, address, 0)) {
        struct bad_access access = {address, stack_capture()};
        pthread_t thread;
        if (!pthread_create(&thread, NULL, report_bad_access, &access))
            pthread_join(thread, NULL);
    }
    pass_on(number, information, context);
}

static void on_interruption(int number, siginfo_t *information, void *context)
{
    int error = errno;
    if (signals_running_grids) {
        signals_interruption++;
        nanosleep(&(struct timespec){.tv_nsec = ANSWER_NS}, NULL);
        signals_interruption++;
    }
    errno = error;
    pass_on(number, information, context);
}

static void take(int number, void (*handler)(int, siginfo_t *, void *))
{
    sigaction(number, NULL, &before[number]);
    struct sigaction action = before[number];
    action.sa_sigaction = handler;
    action.sa_flags |= SA_SIGINFO;
    if (before[number].sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

void signals_take(void)
{
    take(SIGSEGV, on_bad_access);
    take(SIGINT, on_interruption);
    take(SIGTERM, on_interruption);
}
