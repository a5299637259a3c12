/* Shared pages of the process whose next touch stops the thread that makes it, and is reported here. */
#pragma once

#include "util/range_tree.h"

/* Does nothing the second time. A failure is logged. One thread at a time may call it. */
MUST_CHECK bool traps_start(void);

/* The pages keep their contents. Once this returns, no CPU reaches them at these addresses. */
MUST_CHECK bool trap_set(struct range range);

/* Both let the stopped threads try again. */
void trap_lift(struct range range);
void trap_wake(struct range range);

enum { TRAPS_FOR_EVER = -1 };

/* Waits for a touch, and gives an address in its page. It gives 0 if the time has passed, or after traps_interrupt. */
uint64_t traps_next_touch(int64_t timeout_ns);
void traps_interrupt(void);
