/* Locks that have a rank. With Meson's option lock_ranks, one that is taken out of order aborts the process. Without it
 * they are the locks of POSIX and nothing more. */
#pragma once

#include "libcuda/base/lock_ranks.h"
#include "libcuda/config.h"
#include "util/macros.h"

#include <pthread.h>

#ifdef CHECK_LOCK_RANKS
#define IF_RANKED(...) __VA_ARGS__
#else
#define IF_RANKED(...)
#endif

struct lock {
    pthread_mutex_t mutex;
#ifdef CHECK_LOCK_RANKS
    enum lock_rank rank;
    bool is_recursive;
#endif
};

/* Many may read under it at once. */
struct rwlock {
    pthread_rwlock_t rwlock;
#ifdef CHECK_LOCK_RANKS
    enum lock_rank rank;
#endif
};

/* clang-format off */
#define LOCK_OF(rank) {PTHREAD_MUTEX_INITIALIZER, IF_RANKED(rank)}
#define RECURSIVE_LOCK_OF(rank) {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, IF_RANKED(rank, true)}
#define RWLOCK_OF(rank) {PTHREAD_RWLOCK_INITIALIZER, IF_RANKED(rank)}
/* clang-format on */

void ranks_check(const void *lock, enum lock_rank rank, bool is_recursive);
void ranks_note_taken(const void *lock, enum lock_rank rank);
void ranks_note_given(const void *lock);

static inline void lock_take(struct lock *lock)
{
    IF_RANKED(ranks_check(lock, lock->rank, lock->is_recursive));
    pthread_mutex_lock(&lock->mutex);
    IF_RANKED(ranks_note_taken(lock, lock->rank));
}

MUST_CHECK static inline bool lock_try(struct lock *lock)
{
    if (pthread_mutex_trylock(&lock->mutex))
        return false;
    IF_RANKED(ranks_note_taken(lock, lock->rank));
    return true;
}

static inline void lock_give(struct lock *lock)
{
    IF_RANKED(ranks_note_given(lock));
    pthread_mutex_unlock(&lock->mutex);
}

static inline void rwlock_read(struct rwlock *lock)
{
    IF_RANKED(ranks_check(lock, lock->rank, false));
    pthread_rwlock_rdlock(&lock->rwlock);
    IF_RANKED(ranks_note_taken(lock, lock->rank));
}

static inline void rwlock_write(struct rwlock *lock)
{
    IF_RANKED(ranks_check(lock, lock->rank, false));
    pthread_rwlock_wrlock(&lock->rwlock);
    IF_RANKED(ranks_note_taken(lock, lock->rank));
}

MUST_CHECK static inline bool rwlock_try_write(struct rwlock *lock)
{
    if (pthread_rwlock_trywrlock(&lock->rwlock))
        return false;
    IF_RANKED(ranks_note_taken(lock, lock->rank));
    return true;
}

static inline void rwlock_give(struct rwlock *lock)
{
    IF_RANKED(ranks_note_given(lock));
    pthread_rwlock_unlock(&lock->rwlock);
}
