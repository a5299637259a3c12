/* A process keeps its shared events on one board. Another process maps the board when it first opens one of them,
 * and unmaps it once nothing holds it and its streams have passed their last waits and records there. So a point on a
 * board may be kept only under a hold, or by stream/foreign_wait.c, which is told when the board goes. */
#include "libcuda/sharing/events.h"

#include "libcuda/base/clock.h"
#include "libcuda/base/deferred.h"
#include "libcuda/device/pinning.h"
#include "libcuda/sharing/fd_server.h"
#include "libcuda/stream/foreign_wait.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BOARD_EVENTS = 4096, TRACKS = 31, SHARED_EVENT_BYTES = 1024, LOOK_EVERY_NS = 100 * 1000000 };

/* A track's `recorder` is one of these, or the server of an importer. */
enum { RECORDER_GONE, RECORDER_IS_OWNER };

/* Records on different streams end in any order, and a timeline must not fall. So the records that are pending on one
 * track are all of one stream, or else each waits for the one before it. */
struct track {
    _Atomic uint64_t timeline, submitted;
    _Atomic uint64_t recorder;
    _Atomic uint32_t context_id, stream_id; /* in that process */
};

struct shared_event {
    _Alignas(SHARED_EVENT_BYTES) _Atomic uint64_t last; /* the last record's value * TRACKS + its track */
    _Atomic uint64_t owner;                             /* that process's server, once it has exported the event */
    _Atomic uint64_t last_look;                         /* for a recorder's life, in units of LOOK_EVERY_NS */
    struct track tracks[TRACKS];
};
_Static_assert(sizeof(struct shared_event) == SHARED_EVENT_BYTES, "a point's event is found by rounding down");

#define BOARD_BYTES (BOARD_EVENTS * sizeof(struct shared_event))

struct board {
    struct list link;
    uint64_t server;
    struct shared_event *events;
    struct pinning *pinning;
    size_t holds;
    ARRAY(struct point) uses; /* for each stream, a point behind its last work on the board */
};

struct event_handle {
    struct ticket ticket;
    uint64_t index, unused;
};
_Static_assert(sizeof(struct event_handle) == sizeof(CUipcEventHandle), "it is copied whole");

/* Guards all of these. */
static struct lock lock = LOCK_OF(RANK_SHARED_EVENTS);
static struct list foreign_boards = LIST_EMPTY_VALUE(foreign_boards);
static struct shared_event *own_events;
static _Atomic int own_fd = -1; /* the server reads it without the lock, which a fetch from another server may hold */
static bool taken[BOARD_EVENTS];
static unsigned next_index;

static CUresult map_board(int fd, struct shared_event **events, struct pinning **pinning)
{
    void *pages = mmap(NULL, BOARD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = pinning_create((uint64_t)pages, BOARD_BYTES, false, pinning);
    if (result == CUDA_SUCCESS)
        *events = pages;
    else
        munmap(pages, BOARD_BYTES);
    return result;
}

static CUresult make_own_board(void)
{
    struct pinning *pinning;
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < BOARD_BYTES) /* ftruncate would kill the process */
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "shared events need a file of %zu bytes; raise `ulimit -f`", BOARD_BYTES);
    int fd = memfd_create("doorbell events", MFD_CLOEXEC);
    if (fd < 0)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot make memory for shared events: %m");
    CUresult result = ftruncate(fd, BOARD_BYTES) ? CUDA_ERROR_OUT_OF_MEMORY : map_board(fd, &own_events, &pinning);
    if (result == CUDA_SUCCESS)
        own_fd = fd;
    else
        close(fd);
    return result;
}

/* Its counters go on from where its last user left them. */
static CUresult take_locked(struct shared_event **shared)
{
    if (!own_events)
        TRY(make_own_board());
    for (unsigned tried = 0; tried < BOARD_EVENTS; tried++) {
        unsigned index = next_index++ % BOARD_EVENTS;
        if (!taken[index]) {
            taken[index] = true;
            own_events[index].last = 0;
            return ANSWER(shared, &own_events[index]);
        }
    }
    return fail(CUDA_ERROR_OUT_OF_MEMORY, "a process can have %d interprocess events; destroy some", BOARD_EVENTS);
}

CUresult shared_event_take(struct shared_event **shared)
{
    lock_take(&lock);
    CUresult result = take_locked(shared);
    lock_give(&lock);
    return result;
}

/* BOARD_EVENTS or more for another process's event. It needs the lock until there is an own board. */
static size_t own_index(const struct shared_event *shared)
{
    return ((uintptr_t)shared - (uintptr_t)own_events) / sizeof *shared;
}

static bool is_own(const struct shared_event *shared)
{
    return own_fd >= 0 && own_index(shared) < BOARD_EVENTS;
}

/* ---- The life of another process's board ---- */

/* The lock is held. */
static struct board *board_of(const struct shared_event *shared)
{
    LIST_FOR_EACH (board, &foreign_boards, struct board, link)
        if ((uintptr_t)shared - (uintptr_t)board->events < BOARD_BYTES)
            return board;
    return NULL;
}

/* Drops those that are over, and that of the timeline `outdated`. The lock is held. */
static void drop_uses(struct board *board, const _Atomic uint64_t *outdated)
{
    for (size_t i = board->uses.count; i-- > 0;)
        if (board->uses.items[i].timeline == outdated || point_reached(board->uses.items[i]))
            ARRAY_SWAP_REMOVE(&board->uses, i);
}

static void unmap_board(struct board *board)
{
    foreign_waits_forget_range((struct range){(uint64_t)board->events, BOARD_BYTES});
    pinning_release(board->pinning);
    munmap(board->events, BOARD_BYTES);
    ARRAY_FREE(&board->uses);
    free(board);
}

static void release_board(void *held);

/* A deferred call runs under locks that rank after ours. */
static void release_on_worker(void *held)
{
    run_destructor(release_board, held);
}

/* The last hold passes to work that is still pending. Without memory for that, the board stays. */
static void release_board(void *held)
{
    struct board *board = held;
    lock_take(&lock);
    drop_uses(board, NULL);
    if (board->holds > 1 || !board->uses.count) {
        board->holds--;
    } else {
        UNUSED bool is_deferred = defer_until(board->uses.items[0], release_on_worker, board);
    }
    bool goes = !board->holds;
    if (goes)
        list_remove(&board->link);
    lock_give(&lock);
    if (goes)
        unmap_board(board);
}

CUresult shared_event_hold(struct shared_event *shared)
{
    if (is_own(shared))
        return CUDA_SUCCESS;
    lock_take(&lock);
    struct board *board = board_of(shared);
    if (board)
        board->holds++;
    lock_give(&lock);
    return board ? CUDA_SUCCESS : fail(CUDA_ERROR_INVALID_HANDLE, "the event has just been destroyed");
}

void shared_event_release(struct shared_event *shared, const struct stream *user)
{
    if (is_own(shared))
        return;
    lock_take(&lock);
    struct board *board = board_of(shared);
    if (user)
        drop_uses(board, user->timeline);
    bool is_noted = !user || ARRAY_PUSH(&board->uses, stream_point(user));
    lock_give(&lock);
    if (is_noted) /* or else nothing could tell when that work ends */
        release_board(board);
}

void shared_event_give(struct shared_event *shared)
{
    if (!is_own(shared)) {
        shared_event_release(shared, NULL);
        return;
    }
    lock_take(&lock);
    taken[own_index(shared)] = false;
    lock_give(&lock);
}

/* ---- Records ---- */

struct point shared_event_point(struct shared_event *shared)
{
    uint64_t last = shared->last;
    return (struct point){&shared->tracks[last % TRACKS].timeline, last / TRACKS};
}

CUresult shared_record_check(struct point point)
{
    struct shared_event *shared = (struct shared_event *)align_down((uint64_t)point.timeline, SHARED_EVENT_BYTES);
    struct track *track = CONTAINER_OF(point.timeline, struct track, timeline);
    uint64_t recorder = track->recorder, tick = now_ns() / LOOK_EVERY_NS;
    if (recorder != RECORDER_GONE && atomic_exchange(&shared->last_look, tick) != tick)
        for (struct track *each = shared->tracks; each < shared->tracks + TRACKS; each++) {
            uint64_t seen = each->recorder, server = seen == RECORDER_IS_OWNER ? shared->owner : seen;
            if (each->timeline < each->submitted && server && !fd_server_is_open(server))
                atomic_compare_exchange_strong(&each->recorder, &seen, RECORDER_GONE);
        }
    if (track->recorder != RECORDER_GONE || point_reached(point))
        return CUDA_SUCCESS;
    return fail(CUDA_ERROR_LAUNCH_FAILED, "an interprocess event will never complete: the process that recorded it has "
                                          "died, or its context has faulted");
}

__attribute__((constructor)) static void set_hook(void)
{
    check_other_process = shared_record_check;
}

/* Tells the other processes when a context leaves records pending for good. */
struct context_watch {
    struct context_hook hook;
    struct context *context;
    _Atomic bool has_told;
};

static void abandon_on(struct shared_event *events, const struct context *context, uint64_t recorder)
{
    for (struct shared_event *shared = events; events && shared < events + BOARD_EVENTS; shared++)
        for (struct track *track = shared->tracks; track < shared->tracks + TRACKS; track++)
            if (track->timeline < track->submitted && track->context_id == (uint32_t)context->id)
                atomic_compare_exchange_strong(&track->recorder, &(uint64_t){recorder}, RECORDER_GONE);
}

static CUresult tell_of_fault(struct context_hook *hook, CUresult result)
{
    struct context_watch *watch = CONTAINER_OF(hook, struct context_watch, hook);
    if (watch->context->status == CUDA_SUCCESS || atomic_exchange(&watch->has_told, true))
        return result;
    lock_take(&lock);
    abandon_on(own_events, watch->context, RECORDER_IS_OWNER);
    LIST_FOR_EACH (board, &foreign_boards, struct board, link)
        abandon_on(board->events, watch->context, fd_server_name());
    lock_give(&lock);
    return result;
}

/* A context is waited for before it ends, so a fault has been told by now. */
static void end_watch(struct context_hook *hook)
{
    free(CONTAINER_OF(hook, struct context_watch, hook));
}

static CUresult watch_context(struct context *context)
{
    if (LIKELY(context->parts[PART_SHARED_EVENTS]))
        return CUDA_SUCCESS;
    struct context_watch *watch = malloc(sizeof *watch);
    if (!watch)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *watch = (struct context_watch){{.waited = tell_of_fault, .ending = end_watch}, context};
    if (context_attach(context, PART_SHARED_EVENTS, &watch->hook) != &watch->hook)
        free(watch);
    return CUDA_SUCCESS;
}

static CUresult recorder_name(const struct shared_event *shared, uint64_t *recorder)
{
    struct ticket ticket;
    if (is_own(shared))
        return ANSWER(recorder, RECORDER_IS_OWNER);
    TRY(fd_server_sign(&ticket));
    return ANSWER(recorder, ticket.server);
}

/* In order of choice: the track of the stream's pending records, an idle one, and any whose records can still end. */
static unsigned choose_track(const struct shared_event *shared, const struct stream *stream, uint64_t recorder)
{
    unsigned idle = TRACKS, alive = 0;
    for (unsigned i = TRACKS; i-- > 0;) {
        const struct track *track = &shared->tracks[i];
        if (track->timeline == track->submitted)
            idle = i;
        else if (track->recorder == recorder && track->stream_id == (uint32_t)stream->id)
            return i;
        else if (track->recorder != RECORDER_GONE)
            alive = i;
    }
    return idle < TRACKS ? idle : alive;
}

static CUresult write_behind_last(struct stream *stream, struct point point)
{
    TRY(stream_wait_across(stream, NULL, (struct point){point.timeline, point.value - 1}));
    const struct work write = {WORK_WRITE_VALUE,
                               .value = {(uint64_t)point.timeline, point.value, sizeof point.value, .on_host = true}};
    return stream_enqueue(stream, &write, NULL);
}

static CUresult record_held(struct shared_event *shared, struct stream *stream)
{
    uint64_t recorder;
    TRY(recorder_name(shared, &recorder));
    TRY(watch_context(stream->context));
    unsigned index = choose_track(shared, stream, recorder);
    struct track *track = &shared->tracks[index];
    track->recorder = recorder;
    track->context_id = stream->context->id;
    track->stream_id = stream->id;
    struct point point = {&track->timeline, ++track->submitted};
    CUresult result = write_behind_last(stream, point);
    if (result == CUDA_SUCCESS)
        shared->last = point.value * TRACKS + index;
    else
        track->recorder = RECORDER_GONE;
    return result;
}

CUresult shared_event_record(struct shared_event *shared, struct stream *stream)
{
    TRY(shared_event_hold(shared));
    CUresult result = record_held(shared, stream);
    shared_event_release(shared, stream);
    return result;
}

CUresult shared_event_await(struct shared_event *shared, struct stream *stream)
{
    TRY(shared_event_hold(shared));
    struct point point = shared_event_point(shared);
    bool is_pending = !point_reached(point);
    CUresult result = stream_wait_across(stream, NULL, point);
    shared_event_release(shared, is_pending ? stream : NULL);
    return result;
}

/* ---- Handles ---- */

CUresult shared_event_offer(struct shared_event *shared, CUipcEventHandle *given)
{
    *given = (CUipcEventHandle){0}; /* Warp tells a failure by this */
    lock_take(&lock);
    struct event_handle handle = {{.parcel = PARCEL_EVENTS}, own_index(shared)};
    lock_give(&lock);
    if (!shared || handle.index >= BOARD_EVENTS)
        return fail(CUDA_ERROR_INVALID_HANDLE, "only an event made here with CU_EVENT_INTERPROCESS has such a handle");
    TRY(fd_server_sign(&handle.ticket));
    shared->owner = handle.ticket.server;
    memcpy(given, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

CUresult shared_events_descriptor(int *fd)
{
    if (own_fd < 0)
        return CUDA_ERROR_INVALID_HANDLE;
    *fd = fcntl(own_fd, F_DUPFD_CLOEXEC, 0);
    return *fd < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

static CUresult hold_board(const struct ticket *ticket, struct shared_event **events)
{
    LIST_FOR_EACH (board, &foreign_boards, struct board, link)
        if (board->server == ticket->server) {
            board->holds++;
            return ANSWER(events, board->events);
        }
    int fd;
    struct pinning *pinning;
    TRY(fd_server_fetch(ticket, &fd, NULL));
    struct board *board = malloc(sizeof *board);
    CUresult result = board ? map_board(fd, events, &pinning) : CUDA_ERROR_OUT_OF_MEMORY;
    close(fd);
    if (result != CUDA_SUCCESS) {
        free(board);
        return result;
    }
    *board = (struct board){.server = ticket->server, .events = *events, .pinning = pinning, .holds = 1};
    list_append(&foreign_boards, &board->link);
    return CUDA_SUCCESS;
}

CUresult shared_event_open(const CUipcEventHandle *given, struct shared_event **shared)
{
    struct event_handle handle;
    struct shared_event *events;
    memcpy(&handle, given, sizeof handle);
    if (handle.ticket.parcel != PARCEL_EVENTS || handle.index >= BOARD_EVENTS)
        return fail(CUDA_ERROR_INVALID_VALUE, "the handle is not from Doorbell's cuIpcGetEventHandle");
    lock_take(&lock);
    CUresult result = hold_board(&handle.ticket, &events);
    lock_give(&lock);
    TRY(result);
    return ANSWER(shared, &events[handle.index]);
}
