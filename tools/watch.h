/* Runs a command as a child, for a subcommand that has work to do beside it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int signals;      /* a descriptor */
    bool has_started; /* else it has said why not, and ends */
};

/* From here on, the signals that would end this process go to the child. */
struct child child_start(char **command);

enum { UNTIL_READABLE = -1 };

/* Calls `attend` until the child ends: when the descriptor can be read, or after the milliseconds that it gave last.
 * Gives the child's status as a shell has it. */
int child_watch(struct child *child, int descriptor, int (*attend)(void *data), void *data);
