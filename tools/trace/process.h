/* What is known of a traced process, and the parts of which its events are made. */
#pragma once

#include "tools/command.h"
#include "tools/trace/events.h"
#include "tools/trace/output.h"
#include "tools/trace/summary.h"

enum { SHORT_TEXT_BYTES = 128 };

/* A track of the viewer. Its slices must not overlap, unless they nest. */
struct track {
    char ids[SHORT_TEXT_BYTES / 2]; /* its members of an event */
    uint64_t busy_until;
};

/* What the trees of a process hold. */
enum item_kind { ITEM_CALL_NAME, ITEM_KERNEL_NAME, ITEM_TRANSFER_NAME, ITEM_STREAM, ITEM_THREAD, ITEM_KINDS };

struct item {
    uint64_t key;
    struct total *total;
    ARRAY(struct track) tracks; /* a stream has more than one if branches of its graphs overlap */
    char *range_name;
};

struct traced_process {
    pid_t pid;
    struct journal_reader reader;
    void *trees[ITEM_KINDS], *open_ranges; /* of search.h */
    struct item *last_found[ITEM_KINDS];
    struct traced_gpu {
        uint32_t pid;
        struct gpu_use *use;
    } gpus[JOURNAL_DEVICES];
    uint64_t unfinished;
};

/* ---- process.c ---- */

/* In nanoseconds of the trace. */
uint64_t time_of(uint64_t ticks);

/* A new one is all zero but for its key. */
struct item *item_in(void **tree, uint64_t key);
struct item *item_of(struct traced_process *process, enum item_kind kind, uint64_t key);
void item_remove(void **tree, struct item *item);

/* For what only poses as a process or a thread. */
uint32_t make_up_id(void);

struct track *add_track(struct item *item, uint32_t pid, uint32_t tid);
const struct track *thread_track(struct traced_process *process, uint32_t tid);

/* `what` is "process_name" or "thread_name". */
void write_name(const char *what, uint32_t pid, uint32_t tid, const char *text);

/* ---- thread_events.c and stream_events.c: the journal's visitor, whose data is the process ---- */

void visit_host_record(void *data, const struct thread_record *thread, const struct record *record);
void visit_work(void *data, const struct timed_work *work);

/* ---- The starts of events ---- */

/* `kind` is the members "ph" and "cat". The name is escaped already. */
static inline char *begin_event(const char *kind, const struct track *track, uint64_t time, const char *name,
                                size_t name_bytes)
{
    char *at = stpcpy(event_begin(name_bytes), kind);
    at = mempcpy(PUT(at, ",\"name\":\""), name, name_bytes);
    at = stpcpy(PUT(at, "\","), track->ids);
    return put_microseconds(PUT(at, ",\"ts\":"), time);
}

#define KIND(phase, category) "\"ph\":\"" phase "\",\"cat\":\"" category "\""
#define PUT_MEMBER(at, key, number) put_number(PUT(at, ",\"" key "\":"), number)

static inline char *begin_slice(const char *kind, const struct track *track, uint64_t start, uint64_t end,
                                struct total *total)
{
    uint64_t length = MAX(end, start) - start;
    total->count++;
    total->nanoseconds += length;
    return put_microseconds(PUT(begin_event(kind, track, start, total->name, total->name_bytes), ",\"dur\":"), length);
}
