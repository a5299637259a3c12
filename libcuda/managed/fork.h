/* A forked child shares the host pages, and no trap sees its touches. So all comes home for a fork, and what the child
 * has inherited stays there until it has ended or called exec. */
#pragma once

#include "util/macros.h"

/* Before the first region. One thread at a time may call it. */
MUST_CHECK bool forks_watch(void);

/* If no child is left, it passes on what they wrote to stranded chunks, and lets their regions move again. The caller
 * holds the lock of moves. */
void forks_catch_up(void);
