/* Reads a journal while it is being written. Its process may have crashed, so nothing in it is trusted. */
#pragma once

#include "journal/journal.h"
#include "util/array.h"

/* A kernel, copy or the like, from a stream or from a network. Its times are ticks. */
struct timed_work {
    const struct work_record *record;
    const struct work_facts *facts;
    uint64_t start, end;
    const void *counts; /* or NULL */
    bool is_unfinished; /* its process or its context ended first */
};

/* What they are given lasts only for the call. The work of a stream comes in the order in which it started. */
struct journal_visitor {
    void (*host_record)(void *data, const struct thread_record *thread, const struct record *record);
    void (*work)(void *data, const struct timed_work *work);
    void *data;
};

/* All zero but for `journal` is a new one. */
struct journal_reader {
    struct journal *journal;
    ARRAY(struct lane_reader) lanes;
    ARRAY(uint64_t) turns; /* of a network's nodes */
    ARRAY(struct timed_work) nodes;
    struct clock_line gpu_clocks[JOURNAL_DEVICES];
    uint64_t never_started; /* work behind some that is unfinished */
};

/* Visits some of what has been finished, and says whether there may be more. If the writer has ended, that is all. */
bool journal_read(struct journal_reader *reader, const struct journal_visitor *visitor, bool writer_has_ended);
void journal_reader_free(struct journal_reader *reader);

/* Never NULL. */
const char *journal_text_in(const struct journal *journal, uint32_t name);
