#include "journal/read.h"

#include <string.h>

enum {
    CHUNKS_PER_TURN = 16,          /* so that no lane keeps the others waiting */
    LEAST_BASELINE_NS = 200000000, /* over less, a GPU's rate is known worse than if it is taken for the host's */
};

struct lane_reader {
    uint32_t chunk, offset;
    struct thread_record thread;
    struct stamp last_stamp; /* the end of its last work */
    uint64_t last_end;       /* as the visitor was told it */
    bool has_unfinished;
};

enum progress { LANE_WAITS, LANE_HAS_MORE, LANE_HAS_ENDED };

/* One call of journal_read. */
struct reading {
    struct journal_reader *reader;
    struct journal *journal;
    const struct journal_visitor *visitor;
    bool writer_has_ended;
    uint32_t fresh_clocks; /* a bit for each device */
};

const char *journal_text_in(const struct journal *journal, uint32_t name)
{
    bool ends = name < JOURNAL_NAMES_BYTES && memchr(journal->names + name, 0, JOURNAL_NAMES_BYTES - name);
    return ends ? journal->names + name : "";
}

/* ---- Times ---- */

static struct clock_pair swapped(struct clock_pair pair)
{
    return (struct clock_pair){pair.to, pair.from};
}

static struct clock_line line_of_gpu(const struct journal *journal, const struct journal_device *device)
{
    struct clock_pair last;
    uint32_t count;
    do {
        count = device->sample_count;
        last = device->recent[(count - 1) % RECENT_SAMPLES];
    } while (count != device->sample_count);
    if (last.from - device->first.from >= LEAST_BASELINE_NS)
        return clock_line_through(device->first, last);
    struct clock_line line = clock_line_through(swapped(journal->born), swapped(clock_pair_now(monotonic_ns)));
    line.anchor = last;
    return line;
}

static uint64_t ticks_of(struct reading *reading, const struct work_record *record, const struct stamp *stamp)
{
    unsigned device = record->device % JOURNAL_DEVICES;
    if (stamp->is_in_ticks)
        return stamp->time;
    if (!(reading->fresh_clocks >> device & 1))
        reading->reader->gpu_clocks[device] = line_of_gpu(reading->journal, &reading->journal->devices[device]);
    reading->fresh_clocks |= 1U << device;
    return clock_convert(&reading->reader->gpu_clocks[device], stamp->time);
}

/* ---- Work ---- */

static const void *counts_behind(const struct reading *reading, const struct stamp *end, const struct work_facts *facts)
{
    bool is_counted = reading->journal->has_counts && end->serial == OBSERVED_COUNTS_SERIAL;
    return is_counted && facts->kind == FACTS_KERNEL ? end + 1 : NULL;
}

static int compare_starts(const void *a, const void *b)
{
    const struct timed_work *one = a, *other = b;
    return one->start != other->start ? (one->start > other->start) - (one->start < other->start)
                                      : (one->facts > other->facts) - (one->facts < other->facts);
}

/* The times of one record, as it is being read. */
struct timing {
    const struct work_record *record;
    struct work_layout layout;
    uint64_t earliest_ns; /* on the GPU's clock */
    uint64_t shift;       /* by which the error of that clock would put it before its call, or the work before it */
};

static const struct stamp *node_stamp(const struct reading *reading, const struct timing *timing, uint32_t node)
{
    size_t offset = timing->layout.ends + node * end_bytes(reading->journal->has_counts);
    return (const struct stamp *)((const char *)timing->record + offset);
}

/* A node that has not run, in a branch that was not taken, still has the time of an earlier launch, and gives 0. */
static uint64_t node_end(struct reading *reading, const struct timing *timing, uint32_t node)
{
    const struct work_record *record = timing->record;
    const struct stamp *end = node < record->facts.network.nodes ? node_stamp(reading, timing, node) : NULL;
    if (!end || !end->serial || end->is_in_ticks || end->time < timing->earliest_ns || end->time > record->end.time)
        return 0;
    return ticks_of(reading, record, end) + timing->shift;
}

/* A node starts when the last of those before it has ended. */
static void find_turns(struct reading *reading, const struct timing *timing, uint64_t start)
{
    const struct network_facts network = timing->record->facts.network;
    const struct link_facts *links = (const void *)((const char *)timing->record + timing->layout.links);
    uint64_t *turns = reading->reader->turns.items;
    for (uint32_t node = 0; node < network.nodes; node++)
        turns[node] = start;
    for (uint32_t i = 0; i < network.links; i++) {
        const struct link_facts link = links[i];
        uint64_t end = node_end(reading, timing, link.from);
        if (link.from < network.nodes && link.to < network.nodes)
            turns[link.to] = MAX(turns[link.to], MAX(turns[link.from], end));
    }
}

static void visit_network(struct reading *reading, const struct timing *timing, uint64_t start)
{
    struct journal_reader *reader = reading->reader;
    const struct network_facts network = timing->record->facts.network;
    const struct work_facts *facts = (const void *)((const char *)timing->record + timing->layout.facts);
    if (!ARRAY_RESERVE(&reader->turns, network.nodes) || !ARRAY_RESERVE(&reader->nodes, network.known_nodes + 1)) {
        reading->journal->dropped += network.known_nodes;
        return;
    }
    find_turns(reading, timing, start);
    reader->nodes.count = 0;
    for (const struct work_facts *node = facts; node < facts + network.known_nodes; node++) {
        uint32_t place = node->place;
        uint64_t end = node->kind < FACTS_NETWORK ? node_end(reading, timing, place) : 0;
        if (!end)
            continue;
        uint64_t turn = reader->turns.items[place];
        reader->nodes.items[reader->nodes.count++] =
            (struct timed_work){timing->record, node, turn, MAX(end, turn),
                                counts_behind(reading, node_stamp(reading, timing, place), node)};
    }
    qsort(reader->nodes.items, reader->nodes.count, sizeof *reader->nodes.items, compare_starts);
    ARRAY_FOR_EACH (node, &reader->nodes)
        reading->visitor->work(reading->visitor->data, node);
}

static bool has_ended(const struct work_record *record)
{
    uint32_t last_serial = record->last_serial;
    return last_serial && record->end.serial == last_serial;
}

static uint64_t nanoseconds_of(const struct stamp *stamp)
{
    return stamp->serial && !stamp->is_in_ticks ? stamp->time : 0;
}

static void visit_work(struct reading *reading, struct lane_reader *lane, const struct work_record *record)
{
    struct timing timing = {record, work_layout_of(&record->facts, reading->journal->has_counts),
                            MAX(nanoseconds_of(&record->start), nanoseconds_of(&lane->last_stamp))};
    struct timed_work work = {record, &record->facts, .is_unfinished = !has_ended(record)};
    if (timing.layout.bytes > record->head.bytes || record->facts.kind >= FACTS_KINDS) {
        reading->journal->dropped++;
        return;
    }
    if (work.is_unfinished && lane->has_unfinished) {
        reading->reader->never_started++;
        return;
    }
    uint64_t arrival = record->start.serial ? ticks_of(reading, record, &record->start) : record->issued;
    uint64_t last = lane->last_stamp.serial ? ticks_of(reading, record, &lane->last_stamp) : 0;
    uint64_t turn = MAX(arrival, last),
             end = work.is_unfinished ? ticks_now() : ticks_of(reading, record, &record->end);
    work.start = MAX(turn, MAX(record->issued, lane->last_end));
    timing.shift = work.start - turn;
    work.end = MAX(end, turn) + timing.shift;
    work.counts = counts_behind(reading, &record->end, work.facts);
    lane->last_stamp = record->end;
    lane->last_end = work.end;
    lane->has_unfinished = work.is_unfinished;
    if (record->facts.kind == FACTS_NETWORK && !work.is_unfinished)
        visit_network(reading, &timing, work.start);
    else
        reading->visitor->work(reading->visitor->data, &work);
}

/* ---- Lanes ---- */

static bool is_well_formed(const struct record *record, struct record head)
{
    static const uint32_t least_bytes[RECORD_KINDS] = {
        [RECORD_THREAD] = sizeof(struct thread_record), [RECORD_CALL] = sizeof(struct call_record),
        [RECORD_NOTE] = sizeof(struct note_record) + 1, [RECORD_MEMORY] = sizeof(struct memory_record),
        [RECORD_KEPT] = sizeof(struct kept_record),     [RECORD_WORK] = sizeof(struct work_record),
    };
    return head.kind < RECORD_KINDS && head.bytes >= least_bytes[head.kind] && head.bytes % RECORD_ALIGNMENT == 0 &&
           (head.kind != RECORD_NOTE || !((const char *)record)[head.bytes - 1]);
}

static bool is_chunk(int32_t index)
{
    return index >= 0 && index < JOURNAL_CHUNKS;
}

static bool is_closed(const struct reading *reading, int32_t chunk)
{
    for (unsigned steps = 0; is_chunk(chunk) && steps < JOURNAL_CHUNKS; steps++)
        chunk = reading->journal->states[chunk].next;
    return chunk != LANE_IS_OPEN || reading->writer_has_ended;
}

/* False if it has to wait for the GPU. */
static bool read_chunk(struct reading *reading, struct lane_reader *lane, uint32_t used_bytes)
{
    const char *chunk = (const char *)reading->journal->chunks + (size_t)lane->chunk * CHUNK_BYTES;
    while (lane->offset + sizeof(struct record) <= used_bytes) {
        const struct record *record = (const void *)(chunk + lane->offset);
        const struct record head = *record;
        if (head.bytes > used_bytes - lane->offset || !is_well_formed(record, head)) {
            reading->journal->dropped++;
            lane->offset = used_bytes;
            break;
        }
        if (head.kind == RECORD_WORK) {
            if (!has_ended((const struct work_record *)record) && !is_closed(reading, (int32_t)lane->chunk))
                return false;
            visit_work(reading, lane, (const struct work_record *)record);
        } else {
            if (head.kind == RECORD_THREAD)
                memcpy(&lane->thread, record, sizeof lane->thread - 1);
            reading->visitor->host_record(reading->visitor->data, &lane->thread, record);
        }
        lane->offset += head.bytes;
    }
    return true;
}

static enum progress read_lane(struct reading *reading, struct lane_reader *lane)
{
    struct journal *journal = reading->journal;
    for (unsigned turn = 0; turn < CHUNKS_PER_TURN; turn++) {
        const struct chunk_state *state = &journal->states[lane->chunk];
        int32_t next = state->next; /* before the rest, which is then final */
        uint32_t run = MAX(MIN(state->run, JOURNAL_CHUNKS - lane->chunk), 1), used_bytes = state->used_bytes;
        if (!read_chunk(reading, lane, MIN(used_bytes, run * CHUNK_BYTES)) ||
            (next == LANE_IS_OPEN && !reading->writer_has_ended))
            return LANE_WAITS;
        for (uint32_t i = 0; i < run; i++)
            __atomic_store_n(&journal->roles[lane->chunk + i], CHUNK_FREE, __ATOMIC_RELEASE);
        if (!is_chunk(next) || journal->roles[next] != CHUNK_IN_USE)
            return LANE_HAS_ENDED;
        lane->chunk = next;
        lane->offset = 0;
    }
    return LANE_HAS_MORE;
}

static void find_new_lanes(struct journal_reader *reader)
{
    uint8_t *roles = reader->journal->roles;
    for (uint8_t *role; (role = memchr(roles, CHUNK_STARTS_LANE, JOURNAL_CHUNKS)) &&
                        ARRAY_PUSH(&reader->lanes, (struct lane_reader){role - roles});)
        __atomic_store_n(role, CHUNK_IN_USE, __ATOMIC_SEQ_CST);
}

bool journal_read(struct journal_reader *reader, const struct journal_visitor *visitor, bool writer_has_ended)
{
    struct reading reading = {reader, reader->journal, visitor, writer_has_ended};
    bool has_more = false;
    find_new_lanes(reader);
    for (size_t i = reader->lanes.count; i-- > 0;) {
        enum progress progress = read_lane(&reading, &reader->lanes.items[i]);
        has_more |= progress == LANE_HAS_MORE;
        if (progress == LANE_HAS_ENDED)
            ARRAY_SWAP_REMOVE(&reader->lanes, i);
    }
    return has_more;
}

void journal_reader_free(struct journal_reader *reader)
{
    ARRAY_FREE(&reader->lanes);
    ARRAY_FREE(&reader->turns);
    ARRAY_FREE(&reader->nodes);
}
