/* The assertion of lock ranks: it lets the written order pass, and stops a process that breaks it. */
#include "libcuda/base/lock.h"
#include "tests/support/check.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct lock capture = RECURSIVE_LOCK_OF(RANK_CAPTURE), context = LOCK_OF(RANK_CONTEXT);
static struct lock stream = LOCK_OF(RANK_STREAM), other_stream = LOCK_OF(RANK_STREAM);
static struct rwlock allocations = RWLOCK_OF(RANK_ALLOCATIONS);

static void in_order(void)
{
    lock_take(&capture);
    lock_take(&context);
    lock_take(&capture);
    lock_take(&stream);
    lock_give(&context);
    rwlock_read(&allocations);
    rwlock_give(&allocations);
    lock_give(&stream);
    lock_take(&context);
}

static void tried_out_of_order(void)
{
    lock_take(&stream);
    if (!lock_try(&context) || !lock_try(&other_stream))
        _exit(1);
}

static void inverted(void)
{
    lock_take(&stream);
    lock_take(&context);
}

static void two_of_a_rank(void)
{
    lock_take(&stream);
    lock_take(&other_stream);
}

static void under_a_reader(void)
{
    rwlock_read(&allocations);
    lock_take(&capture);
}

static void under_a_tried_lock(void)
{
    if (lock_try(&stream))
        lock_take(&context);
}

static int status_of(void (*steps)(void))
{
    int status = -1;
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0); /* no core file */
        steps();
        _exit(0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static bool aborts(void (*steps)(void))
{
    int status = status_of(steps);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

int main(void)
{
    CHECK_EQUAL(status_of(in_order), 0);
    CHECK_EQUAL(status_of(tried_out_of_order), 0);
    CHECK(aborts(inverted));
    CHECK(aborts(two_of_a_rank));
    CHECK(aborts(under_a_reader));
    CHECK(aborts(under_a_tried_lock));
    return check_summary();
}
