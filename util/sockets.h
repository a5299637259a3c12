/* Local sockets over which processes pass descriptors. */
#pragma once

#include "util/macros.h"

#include <sys/types.h>
#include <sys/un.h>

/* The name is abstract: it needs no folder, and goes with the process. */
struct sockaddr_un socket_address(const char *name);

/* The process at the other end, or -1 if it is another user's. */
pid_t socket_peer(int connection);

/* One message, with a descriptor beside it unless that is -1. The receiver gets -1 too if it has no room for one. */
bool socket_send(int connection, const void *body, size_t bytes, int fd);
MUST_CHECK bool socket_receive(int connection, void *body, size_t bytes, int *fd);
