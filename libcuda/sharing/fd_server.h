/* How a handle of 64 bytes gives another process a descriptor. The first export starts a thread that listens on a local
 * socket with a random name. It answers processes of the same user that know its key. */
#pragma once

#include "libcuda/base/status.h"

enum parcel { PARCEL_MEMORY = 1, PARCEL_EVENTS, PARCEL_POOL };

/* The front of each CUipcMemHandle and CUipcEventHandle. */
struct ticket {
    uint64_t server; /* names the socket, and so the process */
    uint64_t key[2]; /* unlike the name, only in handles */
    uint64_t parcel;
    uint64_t address, id; /* in an allocation, and of it */
};

/* Fills in the server and the key. */
MUST_CHECK CUresult fd_server_sign(struct ticket *ticket);

/* This process's server, or 0 if it has signed nothing. */
uint64_t fd_server_name(void);

/* False once the process of that server has ended. */
bool fd_server_is_open(uint64_t server);

/* Asks the process that signed the ticket. The caller closes the descriptor. `run`, unless it is NULL, is as
 * binding_retain_backing_at gives it there. */
MUST_CHECK CUresult fd_server_fetch(const struct ticket *ticket, int *fd, struct range *run);

/* The server's thread calls these for a new descriptor. */
MUST_CHECK CUresult shared_memory_descriptor(const struct ticket *ticket, int *fd, struct range *run);
MUST_CHECK CUresult shared_events_descriptor(int *fd);
