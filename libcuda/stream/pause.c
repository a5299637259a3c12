#include "libcuda/stream/pause.h"

#include "libcuda/base/clock.h"

#include <time.h>

enum { KNOWN_WAITS = 4096, LEAST_NAP_NS = 20000 };

_Atomic bool pauses_may_come;
static _Atomic unsigned pauses;

/* The latest waits, by where they stand. One that has been overwritten counts as work that runs. */
static struct lock waits_lock = LOCK_OF(RANK_KNOWN_WAITS);
static struct known_wait {
    struct point done, awaited;
} known_waits[KNOWN_WAITS];

static void nap(uint64_t waited_ns)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)MAX(nap_ns(waited_ns), LEAST_NAP_NS)}, NULL);
}

static void await_end_of_pauses(void)
{
    for (uint64_t start_ns = now_ns(); pauses;)
        nap(now_ns() - start_ns);
}

/* A parent's stream does not stand still until its children have ended. */
void pause_hold_back(struct stream *stream)
{
    while (pauses && !stream->runs_children) {
        lock_give(&stream->lock);
        await_end_of_pauses();
        lock_take(&stream->lock);
    }
}

/* Each side writes before it reads, so either the pause sees that the stream has left, or the stream sees the pause. */
void pause_leave_host(struct stream *stream)
{
    uint64_t value = stream->running_on_host;
    for (stream->running_on_host = 0; pauses; stream->running_on_host = 0) {
        stream->running_on_host = value;
        await_end_of_pauses();
    }
}

static struct known_wait *place_of(struct point done)
{
    return &known_waits[((uintptr_t)done.timeline / sizeof *done.timeline * HOST_CACHE_LINE_BYTES + done.value) %
                        (KNOWN_WAITS - 1)];
}

void pause_note_wait(struct point done, const struct value_work *wait)
{
    lock_take(&waits_lock);
    *place_of(done) = (struct known_wait){done, {(const _Atomic uint64_t *)wait->address, wait->value}};
    lock_give(&waits_lock);
}

/* ---- Whether the streams stand still ---- */

/* A visit ends at the first failure, so these two stand for what it has found. */
#define FOUND CUDA_ERROR_NOT_READY
#define NOT_FOUND CUDA_SUCCESS

static CUresult find_timeline(struct context *context, const void *timeline)
{
    for (struct stream *stream = context->streams; stream && context->status == CUDA_SUCCESS; stream = stream->next)
        if ((const void *)stream->timeline == timeline)
            return FOUND;
    return NOT_FOUND;
}

/* Any other word may be written at any time, by the program or by another process. */
static bool waits_for_a_stream(struct point next)
{
    lock_take(&waits_lock);
    struct known_wait wait = *place_of(next);
    lock_give(&waits_lock);
    return wait.done.timeline == next.timeline && wait.done.value == next.value &&
           contexts_visit(find_timeline, (const void *)wait.awaited.timeline) == FOUND && !point_reached(wait.awaited);
}

/* Whoever holds a stream's lock may have passed pause_hold_back before the pause began. */
static bool stands_still(struct stream *stream, uint64_t reached)
{
    if (!lock_try(&stream->lock))
        return false;
    uint64_t submitted = stream->submitted;
    lock_give(&stream->lock);
    return reached >= submitted || stream->running_on_host == reached + 1 ||
           waits_for_a_stream((struct point){stream->timeline, reached + 1});
}

/* The work of a context that has faulted never ends, and has no results to lose. */
static CUresult find_moving(struct context *context, const void *progress)
{
    for (struct stream *stream = context->streams; stream && context->status == CUDA_SUCCESS; stream = stream->next) {
        uint64_t reached = *stream->timeline;
        *(uint64_t *)progress += stream->runs_children ? 0 : reached;
        if (!stands_still(stream, reached))
            return FOUND;
    }
    return NOT_FOUND;
}

/* One look is not enough: a stream that was seen waiting may be freed by one that is seen later, and idle by then. */
static bool look_twice(uint64_t *progress)
{
    uint64_t again = *progress = 0;
    return contexts_visit(find_moving, progress) == NOT_FOUND && contexts_visit(find_moving, &again) == NOT_FOUND &&
           *progress == again;
}

bool streams_stand_still(void)
{
    return look_twice(&(uint64_t){0});
}

/* ---- Listeners ---- */

void pause_note_listener(struct stream *stream)
{
    lock_take(&stream->lock);
    stream->last_listener = stream->submitted;
    lock_give(&stream->lock);
}

static CUresult find_listener(struct context *context, UNUSED const void *data)
{
    for (struct stream *stream = context->streams; stream && context->status == CUDA_SUCCESS; stream = stream->next)
        if (*stream->timeline < stream->last_listener)
            return FOUND;
    return NOT_FOUND;
}

bool streams_have_listener(void)
{
    return contexts_visit(find_listener, NULL) == FOUND;
}

/* ---- Pausing ---- */

void pause_begin(void)
{
    pauses++;
}

void pause_end(void)
{
    pauses--;
}

bool pause_is_on(void)
{
    return pauses;
}

static bool pause_if_in_time(uint64_t patience_ns, bool counts_from_progress)
{
    if (!patience_ns && !streams_stand_still()) /* so that a mere try holds nothing back */
        return false;
    pause_begin();
    for (uint64_t start_ns = now_ns(), progress, last_progress = 0; !look_twice(&progress); last_progress = progress) {
        if (counts_from_progress && progress != last_progress)
            start_ns = now_ns();
        uint64_t waited_ns = now_ns() - start_ns;
        if (waited_ns >= patience_ns) {
            pause_end();
            return false;
        }
        nap(waited_ns);
    }
    return true;
}

bool pause_within(uint64_t patience_ns)
{
    return pause_if_in_time(patience_ns, false);
}

bool pause_unless_stuck(uint64_t patience_ns)
{
    return pause_if_in_time(patience_ns, true);
}
