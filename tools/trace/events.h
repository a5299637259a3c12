/* Turns the records of a process into events of Chrome's trace format. */
#pragma once

#include "journal/read.h"

#include <sys/types.h>

struct traced_process;

/* The trace starts at 0 with this call. */
void events_start_clock(void);

struct traced_process *process_begin(pid_t pid, struct journal *journal);

/* As journal_read. */
bool process_read(struct traced_process *process, bool has_ended);

/* What the trace lacks. */
struct losses {
    uint64_t dropped, unfinished;
};

/* Frees it, and adds its losses. */
void process_end(struct traced_process *process, struct losses *losses);
