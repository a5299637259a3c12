/* Channel groups: the thread that runs their channels, and how they fail. */
#include "kmd-interface/abi/method_names.h"
#include "softgpu/engines/channel.h"
#include "util/log.h"

#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

enum {
    NOTIFIER_DELAY_NS = 2000000, /* as measured on hardware */
    /* Nothing wakes the thread for a ring or a semaphore. It sleeps for a share of the time that it has been idle. */
    SHORTEST_SLEEP_NS = 15000,
    LONGEST_SLEEP_NS = 2000000,
    IDLE_TIME_PER_SLEEP = 4,
    TIMER_SLACK_NS = 1000,
    NEW_CHANNEL_PATIENCE_SECONDS = 10,
    NS_PER_SECOND = 1000000000,
    REASON_BYTES = 1024,
};

static struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){nanoseconds / NS_PER_SECOND, nanoseconds % NS_PER_SECOND};
}

void group_lock(struct group *group)
{
    group->contenders++;
    pthread_mutex_lock(&group->lock);
    group->contenders--;
}

void group_unlock(struct group *group)
{
    pthread_mutex_unlock(&group->lock);
}

static bool group_is_idle(const struct group *group)
{
    LIST_FOR_EACH (channel, &group->channels, struct channel, link)
        if (!scheduler_is_idle(channel))
            return false;
    return true;
}

/* ---- Errors ---- */

static void fail_group(struct channel *channel, const struct group_error *error, const char *format, va_list arguments)
{
    struct group *group = channel->group;
    if (group->error.xid)
        return;
    char reason[REASON_BYTES];
    vsnprintf(reason, sizeof reason, format, arguments);
    const char *method = channel->method ? method_name(channel->subchannel, channel->method) : NULL;
    log_error("software GPU: Xid %d on channel %#x%s%s: %s", error->xid, channel->description.token,
              method ? " in " : "", method ? method : "", reason);
    group->error = *error;
    group->error.token = channel->description.token;
    group->notify_at = chip_nanoseconds() + NOTIFIER_DELAY_NS;
    group->gpu->faults++;
    pthread_cond_signal(&group->work);
}

enum outcome channel_fail_with(struct channel *channel, const struct group_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail_group(channel, error, format, arguments);
    va_end(arguments);
    return FAILED;
}

enum outcome channel_fail(struct channel *channel, enum xid xid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail_group(channel, &(struct group_error){xid}, format, arguments);
    va_end(arguments);
    return FAILED;
}

static void notify_error(struct group *group)
{
    LIST_FOR_EACH (channel, &group->channels, struct channel, link) {
        struct rm_notifier *notifier = channel->description.notifier;
        notifier->nanoseconds = chip_nanoseconds();
        notifier->xid = group->error.xid;
        notifier->engine = group->engine;
        __atomic_store_n(&notifier->status, RM_NOTIFIER_FAILED, __ATOMIC_RELEASE);
    }
    group->notify_at = 0;
    gpu_interrupt(group->gpu, RM_NOTIFIER_CHANNEL_ERROR);
}

/* The notifiers are written late, and only when every grid has stopped. */
static void wind_down(struct group *group)
{
    LIST_FOR_EACH (channel, &group->channels, struct channel, link)
        scheduler_cancel(channel);
    if (group_is_idle(group) && group->notify_at && chip_nanoseconds() >= group->notify_at)
        notify_error(group);
}

struct group_error group_read_error(struct group *group)
{
    group_lock(group);
    struct group_error error = group->error;
    group_unlock(group);
    return error;
}

/* ---- Running ---- */

void channel_interrupt(struct channel *channel, enum subchannel subchannel)
{
    uint32_t engine = channel->group->engine;
    uint32_t source = engine != RM_ENGINE_GRAPHICS    ? RM_NOTIFIER_COPY0 + engine - RM_ENGINE_COPY0
                      : subchannel == SUBCHANNEL_COPY ? RM_NOTIFIER_COPY0
                                                      : RM_NOTIFIER_GRAPHICS;
    gpu_interrupt(channel->group->gpu, source);
}

enum outcome channel_wait_for_idle(struct channel *channel)
{
    struct group *group = channel->group;
    enum outcome outcome = copy_finish(channel);
    if (outcome == DONE && !group_is_idle(group))
        outcome = BLOCKED;
    group->draining = outcome == BLOCKED ? channel : NULL;
    return outcome;
}

static void read_put(struct channel *channel)
{
    channel->put = __atomic_load_n(&channel->description.userd->put, __ATOMIC_ACQUIRE);
#ifdef __SANITIZE_THREAD__ /* it cannot know that the process stored to the same word at another address */
    __tsan_acquire((void *)(channel->description.process_userd + offsetof(struct userd, put)));
#endif
}

bool group_step(struct group *group)
{
    uint64_t rings = gpu_count_rings(group->gpu);
    bool rang = rings != group->rings_heard, progress = false;
    group->rings_heard = rings;
    LIST_FOR_EACH (channel, &group->channels, struct channel, link) {
        if (rang)
            read_put(channel);
        if (rang && !channel->scheduled && channel->put != channel->get)
            log_note("software GPU: channel %#x has work, but no SCHEDULE since it was made",
                     channel->description.token);
        if (channel->scheduled && !group->paused && !group->error.xid &&
            (!group->draining || group->draining == channel))
            progress |= host_step(channel);
        progress |= scheduler_step(channel);
    }
    if (group->error.xid)
        wind_down(group);
    return progress;
}

static void sleep_after(struct group *group, uint64_t idle_ns)
{
    struct timespec wake =
        timespec_of(chip_nanoseconds() + MIN(MAX(idle_ns / IDLE_TIME_PER_SLEEP, SHORTEST_SLEEP_NS), LONGEST_SLEEP_NS));
    pthread_cond_clockwait(&group->work, &group->lock, CLOCK_MONOTONIC, &wake);
}

static void *run_group(void *argument)
{
    struct group *group = argument;
    prctl(PR_SET_NAME, "softgpu-channel");
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    uint64_t busy_at = chip_nanoseconds();
    pthread_mutex_lock(&group->lock);
    while (!group->stopping) {
        uint64_t steps = group->steps_by_others;
        if (!group_step(group)) {
            sleep_after(group, chip_nanoseconds() - busy_at);
            /* While grids run, each that ends steps the group. Waking often would only take time from them. */
            if (steps == group->steps_by_others || !group_is_idle(group))
                continue;
        }
        busy_at = chip_nanoseconds();
        if (group->contenders) { /* a mutex is not fair, and this thread may have work for ever */
            pthread_mutex_unlock(&group->lock);
            sched_yield();
            pthread_mutex_lock(&group->lock);
        }
    }
    pthread_mutex_unlock(&group->lock);
    return NULL;
}

/* The program's signals must not land on this thread. */
static bool start_thread(struct group *group)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    group->has_thread = !pthread_create(&group->thread, NULL, run_group, group);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return group->has_thread;
}

bool group_schedule(struct group *group, bool enable)
{
    if (!group->has_thread && !start_thread(group))
        return false;
    group_lock(group);
    LIST_FOR_EACH (channel, &group->channels, struct channel, link)
        channel->scheduled = enable;
    group_unlock(group);
    return true;
}

/* ---- Life ---- */

struct group *group_create(struct gpu *gpu, uint32_t engine)
{
    struct group *group = malloc(sizeof *group);
    if (!group)
        return NULL;
    *group = (struct group){gpu,
                            engine,
                            LIST_EMPTY_VALUE(group->channels),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .work = PTHREAD_COND_INITIALIZER,
                            .grid_ended = PTHREAD_COND_INITIALIZER};
    return group;
}

void group_destroy(struct group *group)
{
    group_lock(group);
    group->stopping = true;
    pthread_cond_signal(&group->work);
    group_unlock(group);
    if (group->has_thread)
        pthread_join(group->thread, NULL);
    scheduler_forget(group);
    free(group);
}

/* As on hardware, a new channel has to wait for the grids that run. Here the wait ends with a complaint. */
static void await_running_grids(struct group *group)
{
    struct timespec deadline = timespec_of(chip_nanoseconds() + (uint64_t)NEW_CHANNEL_PATIENCE_SECONDS * NS_PER_SECOND);
    group->paused = true;
    while (!group_is_idle(group) &&
           !pthread_cond_clockwait(&group->grid_ended, &group->lock, CLOCK_MONOTONIC, &deadline))
        ;
    group->paused = false;
    if (!group_is_idle(group))
        log_error("software GPU: a new channel has waited %d s for running grids; on hardware it would wait on",
                  NEW_CHANNEL_PATIENCE_SECONDS);
}

struct channel *channel_create(struct group *group, const struct channel_description *description)
{
    struct channel *channel = calloc(1, sizeof *channel);
    if (!channel)
        return NULL;
    channel->description = *description;
    channel->group = group;
    *description->userd = (struct userd){0};
    list_init(&channel->ready_grids);
    list_init(&channel->delayed_grids);
    list_init(&channel->running_grids);
    delay_seed(channel);
    group_lock(group);
    await_running_grids(group);
    list_append(&group->channels, &channel->link);
    if (group->error.xid) /* a channel of a failed group has failed */
        group->notify_at = chip_nanoseconds();
    group_unlock(group);
    return channel;
}

void channel_destroy(struct channel *channel)
{
    struct group *group = channel->group;
    group_lock(group);
    list_remove(&channel->link);
    channel->closing = true;
    if (group->draining == channel)
        group->draining = NULL;
    scheduler_cancel(channel);
    while (!scheduler_is_idle(channel))
        pthread_cond_wait(&group->grid_ended, &group->lock);
    group_unlock(group);
    ARRAY_FREE(&channel->push);
    free(channel);
}

void channel_count_object(struct channel *channel, enum subchannel subchannel, int change)
{
    group_lock(channel->group);
    channel->objects[subchannel] += change;
    group_unlock(channel->group);
}
