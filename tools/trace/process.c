#include "tools/trace/process.h"

#include "tools/json.h"

#include <search.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_MADE_UP_ID = 1 << 22, /* Linux gives no process or thread a number this high */
    CALIBRATION_NS = 5000000,   /* finds the rate of the ticks to a few parts in a million */
    NS_PER_US = 1000,
};

static struct clock_pair clock_start;
static struct clock_line clock_line;
static uint32_t last_made_up_id = FIRST_MADE_UP_ID;

/* ---- Time ---- */

void events_start_clock(void)
{
    clock_start = clock_pair_now(monotonic_ns);
}

/* One rate serves for the whole trace, so that events keep their order whenever they are read. */
static void calibrate_clock(void)
{
    uint64_t passed = monotonic_ns() - clock_start.to;
    if (passed < CALIBRATION_NS)
        usleep((CALIBRATION_NS - passed) / NS_PER_US);
    clock_line = clock_line_through(clock_start, clock_pair_now(monotonic_ns));
    clock_line.anchor = (struct clock_pair){clock_start.from, 0};
}

uint64_t time_of(uint64_t ticks)
{
    return ticks > clock_start.from ? clock_convert(&clock_line, ticks) : 0;
}

/* ---- Items ---- */

static int compare_keys(const void *a, const void *b)
{
    uint64_t one = ((const struct item *)a)->key, other = ((const struct item *)b)->key;
    return (one > other) - (one < other);
}

struct item *item_in(void **tree, uint64_t key)
{
    struct item **found = tfind(&(struct item){key}, tree, compare_keys);
    if (found)
        return *found;
    struct item *item = calloc(1, sizeof *item);
    require_memory(item);
    item->key = key;
    require_memory(tsearch(item, tree, compare_keys));
    return item;
}

struct item *item_of(struct traced_process *process, enum item_kind kind, uint64_t key)
{
    struct item **last = &process->last_found[kind];
    return *last && (*last)->key == key ? *last : (*last = item_in(&process->trees[kind], key));
}

static void free_item(void *data)
{
    struct item *item = data;
    ARRAY_FREE(&item->tracks);
    free(item->range_name);
    free(item);
}

void item_remove(void **tree, struct item *item)
{
    tdelete(item, tree, compare_keys);
    free_item(item);
}

/* ---- Tracks ---- */

uint32_t make_up_id(void)
{
    return ++last_made_up_id;
}

struct track *add_track(struct item *item, uint32_t pid, uint32_t tid)
{
    struct track track = {0};
    snprintf(track.ids, sizeof track.ids, "\"pid\":%u,\"tid\":%u", pid, tid);
    require_memory(ARRAY_PUSH(&item->tracks, track));
    return &item->tracks.items[item->tracks.count - 1];
}

const struct track *thread_track(struct traced_process *process, uint32_t tid)
{
    struct item *thread = item_of(process, ITEM_THREAD, tid);
    return thread->tracks.count ? thread->tracks.items : add_track(thread, process->pid, tid);
}

void write_name(const char *what, uint32_t pid, uint32_t tid, const char *text)
{
    char *name = json_escape(text), *at = event_begin(strlen(name));
    event_end(at + sprintf(at, "\"ph\":\"M\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"%s\"}", what,
                           pid, tid, name));
    free(name);
}

/* ---- Processes ---- */

struct traced_process *process_begin(pid_t pid, struct journal *journal)
{
    struct traced_process *process = calloc(1, sizeof *process);
    char *name = format_text("%.*s", JOURNAL_TEXT_BYTES, journal->program);
    require_memory(process);
    process->pid = pid;
    process->reader.journal = journal;
    if (!clock_line.slope)
        calibrate_clock();
    write_name("process_name", pid, 0, name);
    free(name);
    return process;
}

bool process_read(struct traced_process *process, bool has_ended)
{
    return journal_read(&process->reader, &(struct journal_visitor){visit_host_record, visit_work, process}, has_ended);
}

void process_end(struct traced_process *process, struct losses *losses)
{
    losses->dropped += process->reader.journal->dropped;
    losses->unfinished += process->unfinished + process->reader.never_started;
    for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++)
        tdestroy(process->trees[kind], free_item);
    tdestroy(process->open_ranges, free_item);
    journal_reader_free(&process->reader);
    free(process);
}
