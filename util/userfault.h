/* Linux's userfaultfd, as managed memory needs it: for shared pages, and for the touches of system calls too. */
#pragma once

#include "util/macros.h"

struct userfault_obstacle {
    const char *cause, *remedy;
};

/* Gives NULL and a descriptor that blocks, or else why there is none. */
MUST_CHECK const struct userfault_obstacle *userfault_open(int *fd);
