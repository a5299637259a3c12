#include "tools/trace/events.h"

#include "tools/command.h"
#include "tools/json.h"
#include "tools/trace/output.h"
#include "tools/trace/summary.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <unistd.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status); /* NOLINT */

enum {
    FIRST_MADE_UP_ID = 1 << 22, /* Linux gives no process or thread a number this high */
    CALIBRATION_NS = 20000000,  /* finds the rate of the ticks to two parts in a million */
    NS_PER_US = 1000,
    SHORT_TEXT_BYTES = 128,
};

/* A track of the viewer. Its slices must not overlap, unless they nest. */
struct track {
    char ids[SHORT_TEXT_BYTES / 2]; /* its members of an event */
    uint64_t busy_until;
};

/* What the trees of a process hold. */
enum entry_kind { ENTRY_CALL_NAME, ENTRY_KERNEL_NAME, ENTRY_TRANSFER_NAME, ENTRY_STREAM, ENTRY_THREAD, ENTRY_KINDS };

struct item {
    uint64_t key;
    struct total *total;
    ARRAY(struct track) tracks; /* a stream has more than one if branches of its graphs overlap */
    char *range_name;
};

struct traced_process {
    pid_t pid;
    struct journal_reader reader;
    void *trees[ENTRY_KINDS], *open_ranges; /* of search.h */
    struct item *last_found[ENTRY_KINDS];
    struct traced_gpu {
        uint32_t pid;
        struct gpu_use *use;
    } gpus[JOURNAL_DEVICES];
    uint64_t unfinished;
};

static struct clock_pair clock_start;
static struct clock_line clock_line;
static uint32_t last_made_up_id = FIRST_MADE_UP_ID;
static uint64_t last_arrow;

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

static uint64_t time_of(uint64_t ticks)
{
    return ticks > clock_start.from ? clock_convert(&clock_line, ticks) : 0;
}

/* ---- Entries ---- */

static int compare_keys(const void *a, const void *b)
{
    uint64_t one = ((const struct item *)a)->key, other = ((const struct item *)b)->key;
    return (one > other) - (one < other);
}

/* A new one is all zero but for its key. */
static struct item *entry_in(void **tree, uint64_t key)
{
    struct item **found = tfind(&(struct item){key}, tree, compare_keys);
    if (found)
        return *found;
    struct item *entry = calloc(1, sizeof *entry);
    require_memory(entry);
    entry->key = key;
    require_memory(tsearch(entry, tree, compare_keys));
    return entry;
}

static struct item *entry_of(struct traced_process *process, enum entry_kind kind, uint64_t key)
{
    struct item **last = &process->last_found[kind];
    return *last && (*last)->key == key ? *last : (*last = entry_in(&process->trees[kind], key));
}

static void free_entry(void *data)
{
    struct item *entry = data;
    ARRAY_FREE(&entry->tracks);
    free(entry->range_name);
    free(entry);
}

/* ---- Parts of events ---- */

static struct track *add_track(struct item *entry, uint32_t pid, uint32_t tid)
{
    struct track track = {0};
    snprintf(track.ids, sizeof track.ids, "\"pid\":%u,\"tid\":%u", pid, tid);
    require_memory(ARRAY_PUSH(&entry->tracks, track));
    return &entry->tracks.items[entry->tracks.count - 1];
}

static const struct track *thread_track(struct traced_process *process, uint32_t tid)
{
    struct item *thread = entry_of(process, ENTRY_THREAD, tid);
    return thread->tracks.count ? thread->tracks.items : add_track(thread, process->pid, tid);
}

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

static char *begin_slice(const char *kind, const struct track *track, uint64_t start, uint64_t end, struct total *total)
{
    uint64_t length = MAX(end, start) - start;
    total->count++;
    total->nanoseconds += length;
    return put_microseconds(PUT(begin_event(kind, track, start, total->name, total->name_bytes), ",\"dur\":"), length);
}

static void write_name(const char *what, uint32_t pid, uint32_t tid, const char *text)
{
    char *name = json_escape(text), *at = event_begin(strlen(name));
    event_end(at + sprintf(at, "\"ph\":\"M\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"%s\"}", what,
                           pid, tid, name));
    free(name);
}

/* ---- Records of threads ---- */

static void write_call(struct traced_process *process, const struct track *track, const struct call_record *call)
{
    struct item *entry = entry_of(process, ENTRY_CALL_NAME, call->name);
    if (!entry->total) {
        const char *text = journal_text_in(process->reader.journal, call->name);
        entry->total = total_of(strstr(text, "Synchronize") ? OF_WAITS : OF_NOTHING, text);
    }
    char *at = begin_slice(KIND("X", "call"), track, time_of(call->start), time_of(call->end), entry->total);
    at = put_number(PUT(at, ",\"args\":{\"correlation\":"), call->correlation);
    if (call->result)
        at = PUT_MEMBER(at, "error", call->result);
    event_end(PUT(at, "}"));
}

static void write_compilation(const struct track *track, const struct note_record *note, const char *kernel)
{
    struct total *total = total_of(OF_COMPILATION, note->kind == NOTE_CACHE_HIT ? "load from the cache" : "compile");
    char *at = begin_slice(KIND("X", "compilation"), track, time_of(note->start), time_of(note->end), total);
    event_end(at + sprintf(at, ",\"args\":{\"first kernel\":\"%.*s\"}",
                           strlen(kernel) < SHORT_TEXT_BYTES * 4 ? INT32_MAX : 0, kernel));
}

/* The viewer pairs the two ends of a range by name too, and NVTX gives it only to the first. They may be in the lanes
 * of two threads, and so come in either order. */
static void write_range_end(struct traced_process *process, const struct track *track, const struct note_record *note,
                            const char *name)
{
    struct item *range = entry_in(&process->open_ranges, note->id);
    if (note->kind == NOTE_RANGE_STARTS)
        range->range_name = range->range_name ?: format_text("%s", name);
    else
        require_memory(ARRAY_PUSH(&range->tracks, *track)), range->tracks.items->busy_until = time_of(note->end);
    if (!range->range_name || !range->tracks.count)
        return;
    char *at = begin_event(KIND("e", "nvtx"), range->tracks.items, range->tracks.items->busy_until, range->range_name,
                           strlen(range->range_name));
    event_end(at + sprintf(at, ",\"id\":\"%x%08" PRIx64 "\"", process->pid, note->id));
    tdelete(range, &process->open_ranges, compare_keys);
    free_entry(range);
}

static void write_annotation(struct traced_process *process, const struct track *track, const struct note_record *note,
                             const char *name)
{
    static const char *const kinds[] = {[NOTE_MARK] = KIND("i", "nvtx") ",\"s\":\"t\"",
                                        [NOTE_PUSH] = KIND("B", "nvtx"),
                                        [NOTE_POP] = KIND("E", "nvtx"),
                                        [NOTE_RANGE_STARTS] = KIND("b", "nvtx")};
    char *domain = json_escape(journal_text_in(process->reader.journal, note->domain));
    char *at = stpcpy(event_begin(strlen(name) + strlen(domain)), kinds[note->kind]);
    at = put_microseconds(at + sprintf(at, ",%s,\"ts\":", track->ids), time_of(note->end));
    if (note->kind != NOTE_POP)
        at += sprintf(at, ",\"name\":\"%s\"", name);
    if (note->kind == NOTE_RANGE_STARTS)
        at += sprintf(at, ",\"id\":\"%x%08" PRIx64 "\"", process->pid, note->id);
    if (*domain && note->kind != NOTE_POP)
        at += sprintf(at, ",\"args\":{\"domain\":\"%s\"}", domain);
    event_end(at);
    free(domain);
}

static void write_note(struct traced_process *process, const struct track *track, const struct note_record *note)
{
    char *name = json_escape(note->text);
    if (note->kind <= NOTE_RANGE_STARTS)
        write_annotation(process, track, note, name);
    if (note->kind == NOTE_RANGE_STARTS || note->kind == NOTE_RANGE_ENDS)
        write_range_end(process, track, note, name);
    else if (note->kind == NOTE_THREAD_NAME)
        write_name("thread_name", process->pid, note->id, note->text);
    else if (note->kind == NOTE_COMPILATION || note->kind == NOTE_CACHE_HIT)
        write_compilation(track, note, name);
    free(name);
}

static void write_memory(const struct track *track, const struct memory_record *memory)
{
    char name[SHORT_TEXT_BYTES];
    if (memory->place == PLACE_DEVICE)
        snprintf(name, sizeof name, "GPU %u memory", memory->device);
    else
        snprintf(name, sizeof name, "%s memory", memory->place == PLACE_MANAGED ? "managed" : "pinned");
    char *at = begin_event(KIND("C", "memory"), track, time_of(memory->time), name, strlen(name));
    event_end(PUT(put_number(PUT(at, ",\"args\":{\"bytes\":"), memory->total), "}"));

    const char *verb = memory->change < 0 ? "free" : "allocate";
    at = begin_event(KIND("i", "memory") ",\"s\":\"t\"", track, time_of(memory->time), verb, strlen(verb));
    event_end(at + sprintf(at, ",\"args\":{\"bytes\":%" PRIu64 ",\"address\":\"%#" PRIx64 "\",\"of\":\"%s\"}",
                           memory->change < 0 ? -(uint64_t)memory->change : (uint64_t)memory->change, memory->address,
                           name));
}

static void visit_host_record(void *data, const struct thread_record *thread, const struct record *record)
{
    struct traced_process *process = data;
    const struct track *track = thread_track(process, thread->system_id);
    switch (record->kind) {
    case RECORD_THREAD: write_name("thread_name", process->pid, thread->system_id, thread->name); break;
    case RECORD_CALL: write_call(process, track, (const struct call_record *)record); break;
    case RECORD_NOTE: write_note(process, track, (const struct note_record *)record); break;
    case RECORD_MEMORY: write_memory(track, (const struct memory_record *)record); break;
    default: break;
    }
}

/* ---- Records of streams ---- */

/* The viewer groups tracks by process, so each GPU of each process poses as one. */
static const struct traced_gpu *gpu_of(struct traced_process *process, const struct work_record *record)
{
    unsigned ordinal = record->device % JOURNAL_DEVICES;
    struct traced_gpu *gpu = &process->gpus[ordinal];
    if (gpu->use)
        return gpu;
    const struct journal *journal = process->reader.journal;
    char *model = format_text("%.*s", JOURNAL_TEXT_BYTES, journal->devices[ordinal].name);
    char *name = format_text("GPU %u of process %d: %s%s", ordinal, process->pid, model,
                             journal->is_simulated ? " (software GPU, times are the host's)" : "");
    *gpu = (struct traced_gpu){++last_made_up_id,
                               gpu_use_of(journal->devices[ordinal].minor, model, journal->is_simulated)};
    write_name("process_name", gpu->pid, 0, name);
    free(name);
    free(model);
    return gpu;
}

static struct track *stream_track(struct traced_process *process, const struct work_record *record, uint64_t start)
{
    struct item *stream = entry_of(process, ENTRY_STREAM, record->stream);
    ARRAY_FOR_EACH (track, &stream->tracks)
        if (track->busy_until <= start)
            return track;
    char name[SHORT_TEXT_BYTES];
    const char *remark = record->stream_kind == STREAM_LEGACY      ? " (default)"
                         : record->stream_kind == STREAM_OF_DRIVER ? " (of a graph)"
                                                                   : "";
    int length = snprintf(name, sizeof name, "stream %u%s", record->stream, remark);
    if (stream->tracks.count)
        snprintf(name + length, sizeof name - length, ", branch %zu", stream->tracks.count + 1);
    uint32_t pid = gpu_of(process, record)->pid, tid = ++last_made_up_id;
    write_name("thread_name", pid, tid, name);
    return add_track(stream, pid, tid);
}

static struct total *kernel_total(struct traced_process *process, uint32_t name)
{
    struct item *entry = entry_of(process, ENTRY_KERNEL_NAME, name);
    if (!entry->total) {
        const char *text = journal_text_in(process->reader.journal, name);
        char *plain = strncmp(text, "_Z", 2) == 0 ? __cxa_demangle(text, NULL, NULL, NULL) : NULL;
        entry->total = total_of(OF_KERNELS, plain ?: text);
        free(plain);
    }
    return entry->total;
}

static struct total *other_total(struct traced_process *process, const struct work_facts *facts)
{
    static const char *const places[PLACE_COUNT] = {"pageable", "pinned", "device", "array", "managed"};
    bool is_transfer = facts->kind == FACTS_COPY || facts->kind == FACTS_FILL;
    const struct transfer_facts transfer = is_transfer ? facts->transfer : (struct transfer_facts){0};
    unsigned to = transfer.to.place % PLACE_COUNT, from = transfer.from.place % PLACE_COUNT;
    bool is_abroad = from == PLACE_DEVICE && to == PLACE_DEVICE && transfer.from.device != transfer.to.device;
    struct item *entry = entry_of(process, ENTRY_TRANSFER_NAME,
                                  ((is_abroad * PLACE_COUNT + from) * PLACE_COUNT + to) * FACTS_KINDS + facts->kind);
    char name[SHORT_TEXT_BYTES];
    if (entry->total)
        return entry->total;
    if (facts->kind == FACTS_COPY)
        snprintf(name, sizeof name, "copy %s to %s%s", places[from], is_abroad ? "another " : "", places[to]);
    else
        snprintf(name, sizeof name, "fill %s", places[to]);
    return entry->total = is_transfer ? total_of(OF_TRANSFERS, name)
                          : facts->kind == FACTS_WAIT
                              ? total_of(OF_WAITS, "stream waits")
                              : total_of(OF_NOTHING, facts->kind == FACTS_NETWORK ? "graph" : "host function");
}

static char *put_shape(char *at, unsigned x, unsigned y, unsigned z)
{
    at = put_number(PUT(put_number(PUT(at, "["), x), ","), y);
    return PUT(put_number(PUT(at, ","), z), "]");
}

static char *put_kernel(char *at, const struct kernel_facts *kernel)
{
    at = put_shape(PUT(at, ",\"grid\":"), kernel->grid[0], kernel->grid[1], kernel->grid[2]);
    at = put_shape(PUT(at, ",\"block\":"), kernel->block[0], kernel->block[1], kernel->block[2]);
    if (kernel->cluster[0])
        at = put_shape(PUT(at, ",\"cluster\":"), kernel->cluster[0], kernel->cluster[1], kernel->cluster[2]);
    if (kernel->is_cooperative)
        at = PUT(at, ",\"cooperative\":true");
    at = PUT_MEMBER(at, "registers", kernel->registers);
    return PUT_MEMBER(at, "shared bytes", (uint64_t)kernel->static_shared_bytes + kernel->dynamic_shared_bytes);
}

static char *put_counts(char *at, const struct sm_counts *counts, struct sm_counts *sums)
{
#define COUNT(key, member) (at = PUT_MEMBER(at, key, counts->member), sums->member += counts->member)
    COUNT("warp instructions", warp_instructions);
    COUNT("thread instructions", thread_instructions);
    COUNT("branches", branches);
    COUNT("divergent branches", divergent_branches);
    COUNT("global requests", global_requests);
    COUNT("global sectors", global_sectors);
    COUNT("shared requests", shared_requests);
    COUNT("bank conflicts", bank_conflicts);
#undef COUNT
    return at;
}

static char *put_arguments(char *at, const struct timed_work *work, struct total *total)
{
    const struct work_facts *facts = work->facts;
    at = put_number(PUT(at, ",\"args\":{\"correlation\":"), work->record->correlation);
    if (facts->kind == FACTS_KERNEL)
        at = put_kernel(at, &facts->kernel);
    if (work->counts)
        at = put_counts(at, work->counts, &total->counts);
    if (facts->kind == FACTS_COPY || facts->kind == FACTS_FILL) {
        at = PUT_MEMBER(at, "bytes", facts->transfer.bytes);
        total->bytes += facts->transfer.bytes;
    }
    if (facts->origin)
        at = PUT_MEMBER(PUT_MEMBER(at, "graph", facts->origin >> ORIGIN_NODE_BITS), "node", (uint32_t)facts->origin);
    if (work->is_unfinished)
        at = PUT(at, ",\"unfinished\":true");
    return PUT(at, "}");
}

/* Each end of an arrow belongs to the slice that is open on its track at that time. */
static void write_arrow(const struct track *from, uint64_t issued, const struct track *to, uint64_t start)
{
    static const char name[] = "to";
    last_arrow++;
    event_end(PUT_MEMBER(begin_event(KIND("s", "work"), from, issued, name, strlen(name)), "id", last_arrow));
    event_end(
        PUT_MEMBER(begin_event(KIND("f", "work") ",\"bp\":\"e\"", to, start, name, strlen(name)), "id", last_arrow));
}

static void visit_work(void *data, const struct timed_work *work)
{
    static const char *const kinds[FACTS_KINDS] = {KIND("X", "kernel"), KIND("X", "copy"), KIND("X", "fill"),
                                                   KIND("X", "host"),   KIND("X", "wait"), KIND("X", "graph")};
    struct traced_process *process = data;
    const struct work_record *record = work->record;
    enum facts_kind kind = work->facts->kind % FACTS_KINDS;
    uint64_t start = time_of(work->start), end = time_of(work->end);
    struct track *track = stream_track(process, record, start);
    struct total *total =
        kind == FACTS_KERNEL ? kernel_total(process, work->facts->kernel.name) : other_total(process, work->facts);
    track->busy_until = end;
    process->unfinished += work->is_unfinished;
    if (kind != FACTS_WAIT && kind != FACTS_HOST_FUNCTION)
        gpu_was_busy(gpu_of(process, record)->use, start, end);
    event_end(put_arguments(begin_slice(kinds[kind], track, start, end, total), work, total));
    if (record->caller)
        write_arrow(thread_track(process, record->caller), time_of(record->issued), track, start);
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
    for (enum entry_kind kind = 0; kind < ENTRY_KINDS; kind++)
        tdestroy(process->trees[kind], free_entry);
    tdestroy(process->open_ranges, free_entry);
    journal_reader_free(&process->reader);
    free(process);
}
