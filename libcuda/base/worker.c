#include "libcuda/base/worker.h"

#include "libcuda/base/clock.h"
#include "libcuda/base/lock.h"
#include "util/thread.h"

#include <immintrin.h>

enum {
    RUNNING_KINDS = JOB_WAITS,
    PROGRAM_THREADS = 4,
    DRIVER_THREADS = 2,
    MAX_THREADS = PROGRAM_THREADS + DRIVER_THREADS + 1, /* so one is always left to watch */
    LINGER_NS = 1000 * 1000 * 1000,
};

static const unsigned most_running[RUNNING_KINDS] = {PROGRAM_THREADS, DRIVER_THREADS};

/* Guards all of these. No job is looked at or run under it. */
static struct lock lock = LOCK_OF(RANK_WORKERS);
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, has_news = PTHREAD_COND_INITIALIZER;
static struct list waiting = LIST_EMPTY_VALUE(waiting);
static struct list ready[RUNNING_KINDS] = {LIST_EMPTY_VALUE(ready[0]), LIST_EMPTY_VALUE(ready[1])};
static unsigned threads, idle_threads, running[RUNNING_KINDS];
static bool is_watched, news;

static _Thread_local bool is_worker;

bool thread_is_worker(void)
{
    return is_worker;
}

/* RUNNING_KINDS if no job can be run now. */
static enum job_need runnable_kind(void)
{
    enum job_need kind = 0;
    while (kind < (int)RUNNING_KINDS && (list_is_empty(&ready[kind]) || running[kind] == most_running[kind]))
        kind++;
    return kind;
}

static bool can_run(void)
{
    return runnable_kind() != (int)RUNNING_KINDS;
}

static bool wants_watcher(void)
{
    return !is_watched && !list_is_empty(&waiting);
}

static void tell_watcher(void)
{
    news = true;
    pthread_cond_signal(&has_news);
}

static void *work(void *unused);

/* Finds a thread for what nobody is doing. */
static void summon(void)
{
    pthread_t thread;
    if (!can_run() && !wants_watcher())
        return;
    if (idle_threads) {
        pthread_cond_signal(&has_work);
    } else if (threads < MAX_THREADS && thread_start(&thread, work, NULL)) {
        pthread_detach(thread);
        threads++;
    }
}

static void file(struct job *job, enum job_need need)
{
    if (need != JOB_HAS_ENDED)
        list_append(need < (int)RUNNING_KINDS ? &ready[need] : &waiting, &job->link);
}

static void run_one(void)
{
    enum job_need kind = runnable_kind();
    struct job *job = CONTAINER_OF(ready[kind].next, struct job, link);
    list_remove(&job->link);
    running[kind]++;
    summon();
    lock_give(&lock);
    job->run(job);
    enum job_need need = job->look(job);
    lock_take(&lock);
    running[kind]--;
    file(job, need);
    if (need == JOB_WAITS || need == JOB_WAITS_ANEW)
        tell_watcher();
}

/* Says whether any has moved on. */
static bool look_at_all(void)
{
    struct list jobs = LIST_EMPTY_VALUE(jobs), still_waiting = LIST_EMPTY_VALUE(still_waiting);
    bool moved = false;
    list_move_all(&jobs, &waiting);
    lock_give(&lock);
    LIST_FOR_EACH (job, &jobs, struct job, link) {
        list_remove(&job->link);
        enum job_need need = job->look(job);
        moved |= need != JOB_WAITS;
        if (need == JOB_WAITS || need == JOB_WAITS_ANEW) {
            list_append(&still_waiting, &job->link);
        } else if (need != JOB_HAS_ENDED) {
            lock_take(&lock);
            file(job, need);
            lock_give(&lock);
        }
    }
    lock_take(&lock);
    list_move_all(&waiting, &still_waiting);
    return moved;
}

/* False if the time ran out. */
static bool sleep_on(pthread_cond_t *condition, uint64_t nanoseconds)
{
    uint64_t end = now_ns() + nanoseconds;
    return !pthread_cond_clockwait(condition, &lock.mutex, CLOCK_MONOTONIC,
                                   &(struct timespec){(time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND)});
}

static void watch(void)
{
    is_watched = true;
    for (uint64_t last_move = now_ns(); !can_run() && !list_is_empty(&waiting);) {
        news = false;
        bool moved = look_at_all();
        uint64_t now = now_ns(), nap = watcher_nap_ns(now - last_move);
        if (moved || news || (nap && !can_run() && sleep_on(&has_news, nap)))
            last_move = now_ns();
        else
            _mm_pause();
    }
    is_watched = false;
}

static void *work(UNUSED void *unused)
{
    is_worker = true;
    lock_take(&lock);
    for (bool is_wanted = true; is_wanted;) {
        if (can_run()) {
            run_one();
        } else if (wants_watcher()) {
            watch();
        } else {
            idle_threads++;
            is_wanted = sleep_on(&has_work, LINGER_NS) || can_run() || wants_watcher();
            idle_threads--;
        }
    }
    threads--;
    lock_give(&lock);
    return NULL;
}

bool worker_add(struct job *job)
{
    lock_take(&lock);
    list_append(&waiting, &job->link);
    tell_watcher();
    summon();
    bool is_served = threads;
    if (!is_served)
        list_remove(&job->link);
    lock_give(&lock);
    return is_served;
}

void workers_wake(void)
{
    lock_take(&lock);
    tell_watcher();
    lock_give(&lock);
}
