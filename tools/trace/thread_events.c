/* The events of threads: calls, compilations, NVTX and memory. */
#include "tools/json.h"
#include "tools/trace/process.h"

#include <inttypes.h>
#include <stdio.h>

static void write_call(struct traced_process *process, const struct track *track, const struct call_record *call)
{
    struct item *item = item_of(process, ITEM_CALL_NAME, call->name);
    if (!item->total) {
        const char *text = journal_text_in(process->reader.journal, call->name);
        item->total = total_of(strstr(text, "Synchronize") ? OF_WAITS : OF_NOTHING, text);
    }
    char *at = begin_slice(KIND("X", "call"), track, time_of(call->start), time_of(call->end), item->total);
    at = put_number(PUT(at, ",\"args\":{\"correlation\":"), call->correlation);
    if (call->result)
        at = PUT_MEMBER(at, "error", call->result);
    event_end(PUT(at, "}"));
}

static void write_compilation(const struct track *track, const struct note_record *note, const char *kernel)
{
    struct total *total = total_of(OF_COMPILATION, note->kind == NOTE_CACHE_HIT ? "load from the cache" : "compile");
    char *at = begin_slice(KIND("X", "compilation"), track, time_of(note->start), time_of(note->end), total);
    event_end(at + sprintf(at, ",\"args\":{\"first kernel\":\"%s\"}", kernel));
}

static char *put_range_id(char *at, const struct traced_process *process, const struct note_record *note)
{
    return at + sprintf(at, ",\"id\":\"0x%x%08" PRIx64 "\"", process->pid, note->id);
}

/* The viewer pairs the two ends of a range by name too, and NVTX gives it only to the first. They may be in the lanes
 * of two threads, and so come in either order. */
static void write_range_end(struct traced_process *process, const struct track *track, const struct note_record *note,
                            const char *name)
{
    struct item *range = item_in(&process->open_ranges, note->id);
    if (note->kind == NOTE_RANGE_STARTS && !range->range_name)
        range->range_name = format_text("%s", name);
    if (note->kind == NOTE_RANGE_ENDS) {
        require_memory(ARRAY_PUSH(&range->tracks, *track));
        range->tracks.items->busy_until = time_of(note->end);
    }
    if (!range->range_name || !range->tracks.count)
        return;
    const struct track *last = range->tracks.items;
    char *at = begin_event(KIND("e", "nvtx"), last, last->busy_until, range->range_name, strlen(range->range_name));
    event_end(put_range_id(at, process, note));
    item_remove(&process->open_ranges, range);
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
        at = put_range_id(at, process, note);
    if (*domain && note->kind != NOTE_POP)
        at += sprintf(at, ",\"args\":{\"domain\":\"%s\"}", domain);
    event_end(at);
    free(domain);
}

static void write_note(struct traced_process *process, const struct track *track, const struct note_record *note)
{
    char *text = format_text("%.*s", MAX_NOTE_TEXT_BYTES, note->text), *name = json_escape(text);
    if (note->kind <= NOTE_RANGE_STARTS)
        write_annotation(process, track, note, name);
    if (note->kind == NOTE_RANGE_STARTS || note->kind == NOTE_RANGE_ENDS)
        write_range_end(process, track, note, name);
    else if (note->kind == NOTE_THREAD_NAME)
        write_name("thread_name", process->pid, note->id, text);
    else if (note->kind == NOTE_COMPILATION || note->kind == NOTE_CACHE_HIT)
        write_compilation(track, note, name);
    free(name);
    free(text);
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

void visit_host_record(void *data, const struct thread_record *thread, const struct record *record)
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
