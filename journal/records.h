/* The records of a journal. Each starts with a head, and is aligned as the GPU wants a timestamp to be. */
#pragma once

#include "util/observer.h"

enum { RECORD_ALIGNMENT = 16 };

enum record_kind { RECORD_THREAD, RECORD_CALL, RECORD_NOTE, RECORD_MEMORY, RECORD_KEPT, RECORD_WORK, RECORD_KINDS };

struct record {
    uint32_t kind : 4, bytes : 28;
};

/* ---- In a thread's lane ---- */

enum { THREAD_NAME_BYTES = 16 };

/* The first of the lane. */
struct thread_record {
    struct record head;
    uint32_t system_id;
    uint64_t posix_id;
    char name[THREAD_NAME_BYTES];
};

/* A correlation is the number of a call. The work that it gives to the GPU has the same. */
struct call_record {
    struct record head;
    uint32_t correlation, name;
    uint16_t result, tag; /* see call_site */
    uint64_t start, end;
};

enum note_kind {
    NOTE_MARK, /* this and the next four are NVTX's */
    NOTE_PUSH,
    NOTE_POP,
    NOTE_RANGE_STARTS,
    NOTE_RANGE_ENDS,
    NOTE_THREAD_NAME, /* `id` is the thread's system_id */
    NOTE_COMPILATION,
    NOTE_CACHE_HIT,
    NOTE_KINDS
};

enum { MAX_NOTE_TEXT_BYTES = 4096 };

struct note_record {
    struct record head;
    uint32_t kind, domain, correlation;
    uint64_t id, start, end;
    char text[];
};

enum memory_place { PLACE_PAGEABLE, PLACE_PINNED, PLACE_DEVICE, PLACE_ARRAY, PLACE_MANAGED, PLACE_COUNT };

/* An allocation, or with a negative change a free. The total is that of the place, and of the device if it is on one.
 */
struct memory_record {
    struct record head;
    uint16_t place, device;
    uint64_t time, address;
    int64_t change;
    uint64_t total;
};

/* Bytes of the listener's own, which it wants back among the other records. */
struct kept_record {
    struct record head;
    uint64_t words[];
};

/* ---- In a stream's lane ---- */

enum facts_kind { FACTS_KERNEL, FACTS_COPY, FACTS_FILL, FACTS_HOST_FUNCTION, FACTS_WAIT, FACTS_NETWORK, FACTS_KINDS };

struct work_facts {
    uint32_t kind;
    uint32_t place;  /* among the nodes of its network, if it is in one */
    uint64_t origin; /* the graph's number, and the node's below that; or 0 */
    union {
        struct kernel_facts {
            uint32_t name, grid[3];
            uint16_t block[3], registers;
            uint8_t cluster[3], is_cooperative;
            int8_t priority, carveout_percent;
            uint32_t static_shared_bytes, dynamic_shared_bytes;
        } kernel;
        struct transfer_facts {
            uint64_t bytes;
            uint32_t value;
            struct side_facts {
                uint8_t place, device;
            } to, from;
        } transfer;
        struct network_facts {
            uint32_t nodes, known_nodes, links; /* the others are the driver's own */
        } network;
    };
};

enum { ORIGIN_NODE_BITS = 32 };

/* The GPU writes this whole, with nanoseconds of its own clock. The host writes ticks, and the serial last. */
struct stamp {
    _Alignas(RECORD_ALIGNMENT) _Atomic uint32_t serial;
    uint32_t is_in_ticks;
    uint64_t time;
};

/* `start` is when the channel came to the work, and may be missing. The work began then, or when the one before it
 * ended, whichever was later.
 *
 * Counts follow `end` if the journal has them. Then a network has such an end for each node, the facts of the known
 * nodes, and the links, in an order in which they can be followed. */
struct work_record {
    struct record head;
    _Atomic uint32_t last_serial; /* that `end` will get; 0 while the work is still being submitted */
    uint32_t correlation, stream, context;
    uint32_t caller; /* the thread that was in that call at the time `issued`, or 0 */
    uint16_t device;
    uint8_t stream_kind;
    uint64_t issued;
    struct work_facts facts;
    struct stamp start, end;
};

enum stream_kind { STREAM_OF_PROGRAM, STREAM_LEGACY, STREAM_OF_DRIVER };

struct link_facts {
    uint32_t from, to;
};

static inline size_t end_bytes(bool has_counts)
{
    return sizeof(struct stamp) + (has_counts ? OBSERVED_COUNTS_BYTES : 0);
}

/* Offsets in a record. */
struct work_layout {
    uint64_t ends, facts, links, bytes;
};

static inline struct work_layout work_layout_of(const struct work_facts *facts, bool has_counts)
{
    const struct network_facts network = facts->kind == FACTS_NETWORK ? facts->network : (struct network_facts){0};
    struct work_layout layout = {offsetof(struct work_record, end) + end_bytes(has_counts)};
    layout.facts = layout.ends + network.nodes * end_bytes(has_counts);
    layout.links = layout.facts + network.known_nodes * sizeof(struct work_facts);
    layout.bytes = layout.links + network.links * sizeof(struct link_facts);
    return layout;
}
