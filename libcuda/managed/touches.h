/* The thread that serves the host's touches of chunks that are away, and brings stranded ones home. */
#pragma once

#include "util/macros.h"

/* Starts it and the traps, once. A failure is logged. The caller holds the lock of moves. */
MUST_CHECK bool touches_start(void);
