/* Writes this process's journal, which is made for the first record. */
#pragma once

#include "journal/journal.h"

#include <stdatomic.h>
#include <unistd.h>

/* Whether anyone wants records, and whether `doorbell trace` reads them. Nothing else here is called without one of the
 * two. Memory and NVTX's ranges follow the second, since their beginnings and ends must pair up. */
extern _Atomic bool recording __attribute__((visibility("hidden"))), traced __attribute__((visibility("hidden")));

/* Whether the process runs under `doorbell trace`, which is then the only reader. */
bool journal_start_for_tool(void);
bool journal_is_for_tool(void);

/* NULL, with recording turned off and the reason logged, if there can be none. */
struct journal *journal_open(void);

/* Changes when names have lost their meaning, which is in the child of a fork. It is never 0. */
extern unsigned journal_epoch __attribute__((visibility("hidden")));

/* The same text gives the same name. Past JOURNAL_NAMES_BYTES, new ones are empty. */
uint32_t journal_name(const char *text);
const char *journal_text(uint32_t name);

/* One thread at a time may use a lane. All zero is a new one. */
struct journal_lane {
    char *start;
    uint32_t used_bytes, room_bytes;
    struct chunk_state *state;
};

/* Makes chunks reachable for the GPU, for good. */
typedef bool chunk_pin_fn(void *chunks, size_t bytes);

bool lane_grow(struct journal_lane *lane, size_t bytes, chunk_pin_fn *pin);

/* Room for a record, or NULL if that is dropped. The reader sees it after lane_publish. */
static inline void *lane_claim(struct journal_lane *lane, size_t bytes, chunk_pin_fn *pin)
{
    if (UNLIKELY(bytes > lane->room_bytes - lane->used_bytes) && !lane_grow(lane, bytes, pin))
        return NULL;
    return lane->start + lane->used_bytes;
}

static inline struct record record_head(enum record_kind kind, size_t bytes)
{
    return (struct record){kind, align_up(bytes, RECORD_ALIGNMENT)};
}

/* The reader's core has had these lines last, so those of the next record are fetched ahead. */
static inline void lane_publish(struct journal_lane *lane, const struct record *record)
{
    lane->used_bytes += record->bytes;
    atomic_store_explicit(&lane->state->used_bytes, lane->used_bytes, memory_order_release);
    for (size_t line = 0; line < sizeof(struct work_record); line += HOST_CACHE_LINE_BYTES)
        __asm__("prefetchw (%0)" : : "r"(lane->start + lane->used_bytes + line));
}

/* Nobody, not even the GPU, will write to its records any more. It is then a new lane. */
void lane_close(struct journal_lane *lane);

/* ---- Records of the calling thread ---- */

/* Of the call that the thread is in, or 0. */
extern _Thread_local uint32_t this_correlation __attribute__((tls_model("initial-exec")));

/* Set in a thread of the driver whose work is none of the program's. */
extern _Thread_local bool leaves_no_records __attribute__((tls_model("initial-exec")));

extern _Thread_local uint32_t known_thread_id __attribute__((tls_model("initial-exec")));

static inline uint32_t this_thread_id(void)
{
    return known_thread_id ?: (known_thread_id = gettid());
}

/* Copies a record of that many bytes, and gives it its head. */
void journal_add(enum record_kind kind, const void *record, size_t bytes);
void journal_add_call(const struct call_record *call);

/* It ends now, and with a `start` of 0 it starts now too. */
void journal_note(enum note_kind kind, uint64_t id, uint32_t domain, uint64_t start, const char *text);
void journal_note_memory(enum memory_place place, unsigned device, uint64_t address, int64_t change);
