/* A journal is the memory in which a process leaves its records. It is shared, so that its reader may be another
 * process, and what a crash leaves behind can still be read. The GPU writes its times straight into it.
 *
 * Each thread and each stream writes to a lane of its own, which is a list of chunks. The reader gives back each chunk
 * that it has read. When none is free, records are dropped and counted. */
#pragma once

#include "journal/records.h"
#include "journal/ticks.h"

/* `doorbell trace` sets it to the name of its socket, which takes each process's journal. */
#define JOURNAL_VARIABLE "DOORBELL_TRACE"
#define MARKS_VARIABLE "DOORBELL_TRACE_MARKED" /* and this for --marked */

enum {
    JOURNAL_CHUNKS = 4096,
    CHUNK_BYTES = 64 << 10,
    CHUNK_ALIGNMENT = 4096, /* pages are what can be pinned */
    JOURNAL_NAMES_BYTES = 64 << 20,
    JOURNAL_DEVICES = 32,
    JOURNAL_TEXT_BYTES = 64,
    RECENT_SAMPLES = 4,
};

enum chunk_role { CHUNK_FREE, CHUNK_STARTS_LANE, CHUNK_IN_USE };
enum { LANE_IS_OPEN = -1, LANE_IS_CLOSED = -2 };

/* A record that is larger than a chunk takes a run of them, of which the first has the state. */
struct chunk_state {
    _Alignas(HOST_CACHE_LINE_BYTES) _Atomic uint32_t used_bytes;
    _Atomic int32_t next;
    uint32_t run;
};

/* Its clock is sampled against the ticks now and then. */
struct journal_device {
    char name[JOURNAL_TEXT_BYTES];
    uint32_t minor; /* the same in every process, as the ordinal is not */
    _Atomic uint32_t sample_count;
    struct clock_pair first, recent[RECENT_SAMPLES];
};

struct journal {
    char program[JOURNAL_TEXT_BYTES];
    struct clock_pair born; /* ticks and monotonic_ns */
    _Atomic bool is_simulated, has_counts;
    _Atomic bool reader_has_left;
    _Atomic uint64_t dropped;
    struct journal_device devices[JOURNAL_DEVICES];
    uint8_t roles[JOURNAL_CHUNKS];
    struct chunk_state states[JOURNAL_CHUNKS];
    char names[JOURNAL_NAMES_BYTES]; /* a name is an offset here. It only grows, and 0 is the empty name */
    _Alignas(CHUNK_ALIGNMENT) char chunks[JOURNAL_CHUNKS][CHUNK_BYTES];
};
