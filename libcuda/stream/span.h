/* Times work for the journal. A span is one thing that the program asked for, such as a copy. The driver may enqueue it
 * in several pieces, or in none if the CPU does it. The first piece writes the start, and each one the end. */
#pragma once

#include "libcuda/stream/encode.h"

struct timed_span {
    struct stream *stream;
    struct work_facts facts;

    struct work_record *record; /* from its first piece on, unless it is dropped */
    uint64_t issued;
    uint32_t pieces, last_serial;
    struct timed_span *outer;
};

/* What the thread enqueues in that stream between these two is the span's. Only the first two members need be set. */
void timed_span_open(struct timed_span *span);
void timed_span_close(struct timed_span *span, CUresult result);

/* Says that the CPU starts on the open span, if there is one, only now. */
void timed_span_has_waited(void);

/* Hands work to its queue, or to the host's if that is NULL, while `recording` is set. The stream's lock is held. */
MUST_CHECK CUresult submit_recorded(struct stream *stream, struct queue *queue, const struct work *work,
                                    enum work_order order, struct point done);

/* Does what the GPU would do with the request, if it has an address. */
void stamp_on_host(struct kmd_time_request time);

/* What the end of a kernel is to write: its counts too, if the journal has them. */
uint32_t kernel_end_serial(const struct journal *journal);
