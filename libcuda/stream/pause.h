/* A pause is a time in which the GPUs run none of the process's work, so that page tables can change under pointers
 * that kernels hold. Nothing is stopped for it: new work is held back until the old has ended or stands still.
 *
 * Whoever pauses must be ready to give up, since a kernel may be waiting for the very work that is held back. */
#pragma once

#include "libcuda/stream/stream.h"

/* Set before the first pause. Until then the streams take no notice of any of this. */
extern _Atomic bool pauses_may_come;

/* Several threads may pause at once. None of them may enqueue work meanwhile. */
void pause_begin(void);
void pause_end(void);
bool pause_is_on(void);

/* Whether every stream is idle, runs work on the host, or waits for one that does. In a pause they then stay so. */
bool streams_stand_still(void);

/* Begins a pause and waits that long for the streams. If they do not stand still by then, there is no pause. */
MUST_CHECK bool pause_within(uint64_t patience_ns);

/* The same, but the time starts anew whenever some work ends. Children do not count: a family may never end. */
MUST_CHECK bool pause_unless_stuck(uint64_t patience_ns);

/* The stream's last work may go on until the host does something, so it is no use to wait for it. */
void pause_note_listener(struct stream *stream);
bool streams_have_listener(void);

/* ---- What the streams do for it ---- */

/* Before new work. The stream's lock is held, and is given up while a pause lasts. */
void pause_hold_back(struct stream *stream);

/* The work that ends at `done` is that wait. */
void pause_note_wait(struct point done, const struct value_work *wait);

/* A host function or a step of a task has returned. Its stream goes on once no pause counts on its standing still. */
void pause_leave_host(struct stream *stream);
