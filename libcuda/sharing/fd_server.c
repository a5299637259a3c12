#include "libcuda/sharing/fd_server.h"

#include "libcuda/base/lock.h"
#include "util/sockets.h"
#include "util/thread.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

/* How long a caller that says nothing holds up the others, and the pause after running out of descriptors. */
enum { PATIENCE_SECONDS = 2, RETRY_MICROSECONDS = 10000 };

static struct lock lock = LOCK_OF(RANK_FD_SERVER);
static struct ticket own; /* set before the thread starts */
static int listener = -1;

/* The descriptor, if there is one, travels beside it. */
struct answer {
    uint64_t result;
    struct range run;
};

static struct sockaddr_un address_of(uint64_t server)
{
    char name[sizeof "doorbell-0123456789abcdef"];
    snprintf(name, sizeof name, "doorbell-%016lx", server);
    return socket_address(name);
}

static CUresult find_descriptor(const struct ticket *ticket, int *fd, struct range *run)
{
    if (memcmp(ticket->key, own.key, sizeof own.key) != 0)
        return CUDA_ERROR_INVALID_HANDLE;
    return ticket->parcel == PARCEL_EVENTS ? shared_events_descriptor(fd) : shared_memory_descriptor(ticket, fd, run);
}

static void serve(int connection)
{
    struct ticket ticket;
    struct answer answer = {0};
    int fd = -1;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){PATIENCE_SECONDS}, sizeof(struct timeval));
    if (socket_peer(connection) < 0 || recv(connection, &ticket, sizeof ticket, MSG_WAITALL) != sizeof ticket)
        return;
    answer.result = find_descriptor(&ticket, &fd, &answer.run);
    socket_send(connection, &answer, sizeof answer, answer.result == CUDA_SUCCESS ? fd : -1);
    if (answer.result == CUDA_SUCCESS)
        close(fd);
}

static void *listen_for_good(UNUSED void *unused)
{
    for (;;) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0) {
            serve(connection);
            close(connection);
        } else if (errno == EBADF || errno == ENOTSOCK) { /* the program has closed it */
            return NULL;
        } else {
            usleep(RETRY_MICROSECONDS);
        }
    }
}

/* Callers would otherwise wait for a child that never answers. */
static void close_in_child(void)
{
    close(listener);
    listener = -1;
}

static CUresult start_server(void)
{
    if (getentropy(&own, sizeof own))
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot get a random key: %m");
    struct sockaddr_un address = address_of(own.server);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool listens = listener >= 0 && !bind(listener, &address, sizeof address) && !listen(listener, SOMAXCONN);
    int failure = listens ? EAGAIN : errno;
    pthread_t thread;
    if (listens && thread_start(&thread, listen_for_good, NULL)) {
        pthread_detach(thread);
        pthread_atfork(NULL, NULL, close_in_child);
        return CUDA_SUCCESS;
    }
    if (listener >= 0)
        close(listener);
    listener = -1;
    return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot listen for other processes: %s", strerror(failure));
}

CUresult fd_server_sign(struct ticket *ticket)
{
    lock_take(&lock);
    CUresult result = listener < 0 ? start_server() : CUDA_SUCCESS;
    ticket->server = own.server;
    memcpy(ticket->key, own.key, sizeof own.key);
    lock_give(&lock);
    return result;
}

uint64_t fd_server_name(void)
{
    lock_take(&lock);
    uint64_t name = listener >= 0 ? own.server : 0;
    lock_give(&lock);
    return name;
}

/* Only a refusal tells of its end: a process that is stopped lets its callers queue up. */
bool fd_server_is_open(uint64_t server)
{
    struct sockaddr_un address = address_of(server);
    int connection = server == fd_server_name() ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return true;
    bool is_refused = connect(connection, &address, sizeof address) && errno == ECONNREFUSED;
    close(connection);
    return !is_refused;
}

static CUresult ask(int connection, const struct ticket *ticket, int *fd, struct range *run)
{
    struct sockaddr_un address = address_of(ticket->server);
    struct answer answer;
    int received;
    if (TEMP_FAILURE_RETRY(connect(connection, &address, sizeof address)) || socket_peer(connection) < 0 ||
        TEMP_FAILURE_RETRY(send(connection, ticket, sizeof *ticket, MSG_NOSIGNAL)) != sizeof *ticket ||
        !socket_receive(connection, &answer, sizeof answer, &received))
        return fail(CUDA_ERROR_INVALID_HANDLE, "the handle's process does not answer; it must still run, on Doorbell, "
                                               "as the same user and in the same network namespace");
    if (answer.result != CUDA_SUCCESS)
        return fail(answer.result, "the handle's process refuses it; it may have freed the memory");
    if (received < 0)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "there is no room for another descriptor; raise `ulimit -n`");
    *fd = received;
    if (run)
        *run = answer.run;
    return CUDA_SUCCESS;
}

CUresult fd_server_fetch(const struct ticket *ticket, int *fd, struct range *run)
{
    if (ticket->parcel != PARCEL_POOL && ticket->server && ticket->server == fd_server_name())
        return fail(CUDA_ERROR_INVALID_CONTEXT,
                    "a handle is for other processes; the one that made it has the original");
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot make a socket: %m");
    CUresult result = ask(connection, ticket, fd, run);
    close(connection);
    return result;
}
