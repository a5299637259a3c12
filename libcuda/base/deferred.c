#include "libcuda/base/deferred.h"

#include "libcuda/base/lock.h"
#include "libcuda/base/worker.h"
#include "util/range_tree.h"

#include <stdlib.h>

struct call {
    struct list link;
    uint64_t value;
    CUhostFn function;
    void *data;
};

/* The calls that wait for one timeline, by rising value. */
struct line {
    struct range_node node; /* first, so that a node is its line; it starts at the timeline's address */
    struct list link, calls;
    const _Atomic uint64_t *timeline;
};

/* Held while due calls run, so that a thread which comes second returns only after they have. */
static struct lock running_lock = LOCK_OF(RANK_DUE_CALLS);
static _Atomic size_t pending_calls;

static struct lock lock = LOCK_OF(RANK_DEFERRED_CALLS); /* guards the rest */
static struct list lines = LIST_EMPTY_VALUE(lines);
static struct range_node *lines_by_timeline;
static bool calls_have_job;

static pthread_cond_t destructor_ended = PTHREAD_COND_INITIALIZER;
static struct list destructors = LIST_EMPTY_VALUE(destructors);
static _Atomic uint64_t destructors_given, destructors_due, destructors_done;
static bool destructors_have_job;

static _Thread_local bool runs_due_calls;

static struct call *new_call(uint64_t value, CUhostFn function, void *data)
{
    struct call *call = malloc(sizeof *call);
    if (call)
        *call = (struct call){.value = value, .function = function, .data = data};
    return call;
}

static struct call *call_at(struct list *link)
{
    return CONTAINER_OF(link, struct call, link);
}

/* ---- Calls behind points ---- */

static void take_due(struct list *due)
{
    LIST_FOR_EACH (line, &lines, struct line, link) {
        uint64_t reached = *line->timeline;
        LIST_FOR_EACH (call, &line->calls, struct call, link) {
            if (call->value > reached)
                break;
            list_remove(&call->link);
            list_append(due, &call->link);
        }
        if (list_is_empty(&line->calls)) {
            range_tree_remove(&lines_by_timeline, line->node.range.start);
            list_remove(&line->link);
            free(line);
        }
    }
}

/* Lets go of running_lock, and says whether any was due. */
static bool run_due_and_unlock(void)
{
    struct list due = LIST_EMPTY_VALUE(due);
    lock_take(&lock);
    take_due(&due);
    lock_give(&lock);
    bool any = !list_is_empty(&due);
    runs_due_calls = true;
    LIST_FOR_EACH (call, &due, struct call, link) {
        call->function(call->data);
        free(call);
        pending_calls--;
    }
    runs_due_calls = false;
    lock_give(&running_lock);
    return any;
}

void deferred_run_due(void)
{
    if (LIKELY(!pending_calls) || runs_due_calls)
        return;
    lock_take(&running_lock);
    run_due_and_unlock();
}

/* For a program that does not wait. The calls are short, so the watcher makes them itself. */
static enum job_need look_at_calls(UNUSED struct job *job)
{
    bool moved = lock_try(&running_lock) && run_due_and_unlock();
    lock_take(&lock);
    bool goes_on = calls_have_job = !list_is_empty(&lines);
    lock_give(&lock);
    return !goes_on ? JOB_HAS_ENDED : moved ? JOB_WAITS_ANEW : JOB_WAITS;
}

static struct line *line_of(const _Atomic uint64_t *timeline)
{
    struct line *line = (struct line *)range_tree_at(lines_by_timeline, (uintptr_t)timeline);
    if (line || !(line = malloc(sizeof *line)))
        return line;
    *line = (struct line){{{(uintptr_t)timeline, 1}}, .calls = LIST_EMPTY_VALUE(line->calls), .timeline = timeline};
    range_tree_insert(&lines_by_timeline, &line->node);
    list_append(&lines, &line->link);
    return line;
}

static bool file_call(const _Atomic uint64_t *timeline, struct call *call)
{
    static struct job job = {.look = look_at_calls};
    lock_take(&lock);
    struct line *line = line_of(timeline);
    if (line) {
        struct list *before = line->calls.previous;
        while (before != &line->calls && call_at(before)->value > call->value)
            before = before->previous;
        list_append(before->next, &call->link);
        pending_calls++;
        calls_have_job = calls_have_job || worker_add(&job);
    }
    lock_give(&lock);
    return line;
}

bool defer_until(struct point point, CUhostFn function, void *data)
{
    struct call *call = new_call(point.value, function, data);
    if (call && file_call(point.timeline, call))
        return true;
    free(call);
    return false;
}

/* ---- Destructors, which run one after another ---- */

static enum job_need look_at_destructors(UNUSED struct job *job)
{
    lock_take(&lock);
    bool goes_on = destructors_have_job = !list_is_empty(&destructors);
    lock_give(&lock);
    return goes_on ? JOB_RUNS_PROGRAM_CODE : JOB_HAS_ENDED;
}

static void run_first_destructor(UNUSED struct job *job)
{
    lock_take(&lock);
    struct call *call = call_at(destructors.next);
    list_remove(&call->link);
    lock_give(&lock);
    call->function(call->data);
    free(call);
    lock_take(&lock);
    destructors_done++;
    pthread_cond_broadcast(&destructor_ended);
    lock_give(&lock);
}

void run_destructor(CUhostFn destroy, void *data)
{
    static struct job job = {.look = look_at_destructors, .run = run_first_destructor};
    struct call *call = new_call(0, destroy, data);
    lock_take(&lock);
    bool is_queued = call && (destructors_have_job = destructors_have_job || worker_add(&job));
    if (is_queued) {
        list_append(&destructors, &call->link);
        destructors_given++;
        if (runs_due_calls)
            destructors_due = destructors_given;
    }
    lock_give(&lock);
    if (!is_queued) {
        free(call);
        destroy(data);
    }
}

void destructors_await(bool all)
{
    uint64_t wanted = all ? destructors_given : destructors_due;
    if (LIKELY(destructors_done >= wanted) || thread_is_worker())
        return;
    lock_take(&lock);
    while (destructors_done < wanted)
        pthread_cond_wait(&destructor_ended, &lock.mutex);
    lock_give(&lock);
}
