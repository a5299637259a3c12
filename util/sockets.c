#include "util/sockets.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct control {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
};

struct sockaddr_un socket_address(const char *name)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

pid_t socket_peer(int connection)
{
    struct ucred peer;
    bool is_known = !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return is_known && peer.uid == geteuid() ? peer.pid : -1;
}

bool socket_send(int connection, const void *body, size_t bytes, int fd)
{
    struct control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)body, bytes}, 1, &control, sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    if (fd < 0)
        message.msg_controllen = 0;
    return TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL)) == (ssize_t)bytes;
}

bool socket_receive(int connection, void *body, size_t bytes, int *fd)
{
    struct control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){body, bytes}, 1, &control, sizeof control};
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
    const struct cmsghdr *header = received < 0 ? NULL : CMSG_FIRSTHDR(&message);
    *fd = -1;
    if (header && header->cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(header), sizeof *fd);
    if (received != (ssize_t)bytes && *fd >= 0)
        close(*fd);
    return received == (ssize_t)bytes;
}
