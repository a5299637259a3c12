/* The check of the order of locks, in builds that ask for it. */
#include "libcuda/base/lock.h"

#ifdef CHECK_LOCK_RANKS

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_HELD = 32, MAX_FRAMES = 32 };

static _Thread_local struct held {
    const void *lock;
    enum lock_rank rank;
} held[MAX_HELD];
static _Thread_local unsigned held_count;

/* It goes past the log, which has locks of its own. */
static _Noreturn void stop(const char *what)
{
    void *frames[MAX_FRAMES];
    fprintf(stderr, "doorbell: %s; this thread holds the ranks", what);
    for (unsigned i = 0; i < held_count; i++)
        fprintf(stderr, " %d", held[i].rank);
    fputs(" of libcuda/base/lock_ranks.h\n", stderr);
    backtrace_symbols_fd(frames, backtrace(frames, MAX_FRAMES), STDERR_FILENO);
    abort();
}

static struct held *find_held(const void *lock)
{
    for (unsigned i = held_count; i-- > 0;)
        if (held[i].lock == lock)
            return &held[i];
    return NULL;
}

void ranks_check(const void *lock, enum lock_rank rank, bool is_recursive)
{
    if (is_recursive && find_held(lock))
        return;
    for (unsigned i = 0; i < held_count; i++)
        if (held[i].rank >= rank) {
            ranks_note_taken(lock, rank);
            stop("the last lock is taken out of order");
        }
}

void ranks_note_taken(const void *lock, enum lock_rank rank)
{
    if (held_count == MAX_HELD)
        stop("too many locks are held");
    held[held_count++] = (struct held){lock, rank};
}

void ranks_note_given(const void *lock)
{
    struct held *entry = find_held(lock);
    if (!entry)
        stop("a lock is given back that is not held");
    *entry = held[--held_count];
}

#endif
