/* The events of streams, and the arrows that lead to them. */
#include "tools/trace/process.h"

#include <stdio.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status); /* NOLINT */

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
    *gpu = (struct traced_gpu){make_up_id(), gpu_use_of(journal->devices[ordinal].minor, model, journal->is_simulated)};
    write_name("process_name", gpu->pid, 0, name);
    free(name);
    free(model);
    return gpu;
}

static struct track *stream_track(struct traced_process *process, const struct work_record *record, uint64_t start)
{
    struct item *stream = item_of(process, ITEM_STREAM, record->stream);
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
    uint32_t pid = gpu_of(process, record)->pid, tid = make_up_id();
    write_name("thread_name", pid, tid, name);
    return add_track(stream, pid, tid);
}

static struct total *kernel_total(struct traced_process *process, uint32_t name)
{
    struct item *item = item_of(process, ITEM_KERNEL_NAME, name);
    if (!item->total) {
        const char *text = journal_text_in(process->reader.journal, name);
        char *plain = strncmp(text, "_Z", 2) == 0 ? __cxa_demangle(text, NULL, NULL, NULL) : NULL;
        item->total = total_of(OF_KERNELS, plain ?: text);
        free(plain);
    }
    return item->total;
}

static struct total *other_total(struct traced_process *process, const struct work_facts *facts)
{
    static const char *const places[PLACE_COUNT] = {"pageable", "pinned", "device", "array", "managed"};
    bool is_transfer = facts->kind == FACTS_COPY || facts->kind == FACTS_FILL;
    const struct transfer_facts transfer = is_transfer ? facts->transfer : (struct transfer_facts){0};
    unsigned to = transfer.to.place % PLACE_COUNT, from = transfer.from.place % PLACE_COUNT;
    bool is_abroad = from == PLACE_DEVICE && to == PLACE_DEVICE && transfer.from.device != transfer.to.device;
    struct item *item = item_of(process, ITEM_TRANSFER_NAME,
                                ((is_abroad * PLACE_COUNT + from) * PLACE_COUNT + to) * FACTS_KINDS + facts->kind);
    char name[SHORT_TEXT_BYTES];
    if (item->total)
        return item->total;
    if (facts->kind == FACTS_COPY)
        snprintf(name, sizeof name, "copy %s to %s%s", places[from], is_abroad ? "another " : "", places[to]);
    else
        snprintf(name, sizeof name, "fill %s", places[to]);
    return item->total = is_transfer ? total_of(OF_TRANSFERS, name)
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
    static uint64_t last_arrow;
    last_arrow++;
    event_end(PUT_MEMBER(begin_event(KIND("s", "work"), from, issued, name, strlen(name)), "id", last_arrow));
    event_end(
        PUT_MEMBER(begin_event(KIND("f", "work") ",\"bp\":\"e\"", to, start, name, strlen(name)), "id", last_arrow));
}

void visit_work(void *data, const struct timed_work *work)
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
