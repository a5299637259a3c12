/* A process keeps its shared events on one board. Another process maps the board when it first opens one of them.
 * Points may outlive their events, so no board is ever unmapped. */
#include "libcuda/sharing/events.h"

#include "libcuda/calls/arguments.h"
#include "libcuda/event.h"
#include "libcuda/pinning.h"
#include "libcuda/sharing/post.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BOARD_EVENTS = 4096, TIMELINES = 31 };

/* Records on different streams end in any order, and a timeline must not fall. So they take the timelines in turn. */
struct shared_event {
    _Atomic uint64_t records;
    _Atomic uint64_t timelines[TIMELINES];
};

#define BOARD_BYTES (BOARD_EVENTS * sizeof(struct shared_event))

struct board {
    struct list link;
    uint64_t post;
    struct shared_event *events;
};

struct event_handle {
    struct ticket ticket;
    uint64_t index, unused;
};
_Static_assert(sizeof(struct event_handle) == sizeof(CUipcEventHandle), "it is copied whole");

/* Guards all of these. The pinnings' lock is taken inside it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list foreign_boards = LIST_EMPTY_VALUE(foreign_boards);
static struct shared_event *own_events;
static _Atomic int own_fd = -1; /* the post reads it without the lock, which a fetch from another post may hold */
static bool taken[BOARD_EVENTS];
static unsigned next_index;

static CUresult map_board(int fd, struct shared_event **events)
{
    struct pinning *pinning;
    void *pages = mmap(NULL, BOARD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = pinning_create((uint64_t)pages, BOARD_BYTES, false, &pinning);
    if (result == CUDA_SUCCESS)
        *events = pages;
    else
        munmap(pages, BOARD_BYTES);
    return result;
}

static CUresult make_own_board(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < BOARD_BYTES) /* ftruncate would kill the process */
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "shared events need a file of %zu bytes; raise `ulimit -f`", BOARD_BYTES);
    int fd = memfd_create("doorbell events", MFD_CLOEXEC);
    if (fd < 0)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot make memory for shared events: %m");
    CUresult result = ftruncate(fd, BOARD_BYTES) ? CUDA_ERROR_OUT_OF_MEMORY : map_board(fd, &own_events);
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
        if (!taken[index] && point_reached(shared_event_point(&own_events[index]))) {
            taken[index] = true;
            return ANSWER(shared, &own_events[index]);
        }
    }
    return fail(CUDA_ERROR_OUT_OF_MEMORY, "a process can have %d interprocess events; destroy some", BOARD_EVENTS);
}

CUresult shared_event_take(struct shared_event **shared)
{
    pthread_mutex_lock(&lock);
    CUresult result = take_locked(shared);
    pthread_mutex_unlock(&lock);
    return result;
}

/* BOARD_EVENTS or more for another process's event. It needs the lock. */
static size_t own_index(const struct shared_event *shared)
{
    return ((uintptr_t)shared - (uintptr_t)own_events) / sizeof *shared;
}

void shared_event_give(struct shared_event *shared)
{
    pthread_mutex_lock(&lock);
    if (own_index(shared) < BOARD_EVENTS)
        taken[own_index(shared)] = false;
    pthread_mutex_unlock(&lock);
}

struct point shared_event_point(struct shared_event *shared)
{
    uint64_t number = shared->records;
    return (struct point){&shared->timelines[number % TIMELINES], number};
}

CUresult shared_event_record(struct shared_event *shared, struct stream *stream)
{
    uint64_t number = ++shared->records;
    _Atomic uint64_t *timeline = &shared->timelines[number % TIMELINES];
    const struct work write = {WORK_WRITE_VALUE, .value = {(uint64_t)timeline, number, sizeof number, .on_host = true}};
    CUresult result = stream_enqueue(stream, &write, NULL);
    if (result != CUDA_SUCCESS)
        *timeline = number; /* or the others would wait for good */
    return result;
}

CUresult api_cuIpcGetEventHandle(CUipcEventHandle *given, CUevent event_handle)
{
    struct event *event;
    TRY(event_from_handle(event_handle, &event));
    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    *given = (CUipcEventHandle){0}; /* Warp tells a failure by this */
    pthread_mutex_lock(&lock);
    struct event_handle handle = {{.parcel = PARCEL_EVENTS}, own_index(event->shared)};
    pthread_mutex_unlock(&lock);
    if (!event->shared || handle.index >= BOARD_EVENTS)
        return fail(CUDA_ERROR_INVALID_HANDLE, "only an event made here with CU_EVENT_INTERPROCESS has such a handle");
    TRY(post_sign(&handle.ticket));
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

static CUresult find_board(const struct ticket *ticket, struct shared_event **events)
{
    LIST_FOR_EACH (board, &foreign_boards, struct board, link)
        if (board->post == ticket->post)
            return ANSWER(events, board->events);
    int fd;
    TRY(post_fetch(ticket, &fd));
    struct board *board = malloc(sizeof *board);
    CUresult result = board ? map_board(fd, events) : CUDA_ERROR_OUT_OF_MEMORY;
    close(fd);
    if (result != CUDA_SUCCESS) {
        free(board);
        return result;
    }
    *board = (struct board){.post = ticket->post, .events = *events};
    list_append(&foreign_boards, &board->link);
    return CUDA_SUCCESS;
}

CUresult api_cuIpcOpenEventHandle(CUevent *opened, CUipcEventHandle given)
{
    struct context *context;
    struct event_handle handle;
    struct shared_event *events;
    struct event *event;
    TRY(context_current(&context));
    memcpy(&handle, &given, sizeof handle);
    if (!opened || handle.ticket.parcel != PARCEL_EVENTS || handle.index >= BOARD_EVENTS)
        return fail(CUDA_ERROR_INVALID_VALUE, "the handle is not from Doorbell's cuIpcGetEventHandle");
    pthread_mutex_lock(&lock);
    CUresult result = find_board(&handle.ticket, &events);
    pthread_mutex_unlock(&lock);
    TRY(result);
    TRY(event_create(context, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, &event));
    event->shared = &events[handle.index];
    return ANSWER(opened, (CUevent)event);
}
