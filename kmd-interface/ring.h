/* The inside of a channel. Private to this folder.
 *
 * All that the GPU reads for a submission lies in video memory, which gives the shortest round trip. Submission N has
 * ring entry N modulo RING_SLOTS, and a slot. Slots are taken by runs, the lowest free run first: a channel that is
 * seldom far ahead of the GPU thus keeps to a few, which spares it page faults and cache misses. What does not fit its
 * slot goes to the overflow area, which is used in a circle too. Stores across the bus are the main cost of a launch,
 * so the host remembers what a slot holds and stores only the lines that differ. */
#pragma once

#include "kmd-interface/abi/methods.h"
#include "kmd-interface/generations.h"
#include "kmd-interface/qmd.h"

#include <emmintrin.h>
#include <string.h>

enum {
    LINE_BYTES = HOST_CACHE_LINE_BYTES, /* what the processor sends over the bus at once */
    RING_SLOTS = 1024,
    RUN_SLOTS = 32,
    SLOT_COMMAND_WORDS = 32,
    SLOT_BANK_BYTES = 1024,
    MAX_COMMAND_WORDS = 2 * KMD_MAX_STORE_BYTES / sizeof(uint32_t),
    RING_HEAD_BYTES = 16 * KIB, /* the entries and USERD */
    RING_JUNCTIONS = 512,
    JUNCTION_BYTES = KIB,
    OVERFLOW_BYTES = 2 * MIB - RING_HEAD_BYTES - RING_JUNCTIONS * JUNCTION_BYTES,
};

/* Room for a QMD. Only the generation's qmd_operations know what is in it. */
struct descriptor {
    uint32_t words[KMD_DESCRIPTOR_WORDS];
};

/* The part of a slot that the host remembers. */
struct slot_contents {
    _Alignas(QMD_ALIGNMENT) struct descriptor grid;
    uint32_t commands[SLOT_COMMAND_WORDS];
    uint8_t bank[SLOT_BANK_BYTES];
};

/* What cooperative_groups::grid_group::sync works on. */
struct grid_workspace {
    uint32_t bytes, arrivals, grid_count, grid_rank;
};

struct slot {
    struct slot_contents contents;
    struct descriptor gate; /* see qmd4/chain.h */
    struct grid_workspace workspace;
};

/* See qmd4/junction.c. */
struct junction {
    _Alignas(QMD_ALIGNMENT) struct descriptor gate, exit;
};

struct ring_memory {
    uint64_t entries[RING_SLOTS];
    struct userd userd;
    _Alignas(RING_HEAD_BYTES) uint8_t overflow[OVERFLOW_BYTES];
    struct junction junctions[RING_JUNCTIONS];
    struct slot slots[RING_SLOTS];
};
_Static_assert(sizeof(struct ring_memory) == 2 * KMD_VIDEO_PAGE_BYTES, "a channel fills its pages");

/* What the host knows of the submission in a ring entry. */
struct entry_state {
    struct kmd_fence done;
    uint64_t entry, overflow_end;
    uint64_t code; /* of its grid, if it has one */
};

struct kmd_channel {
    struct kmd_group *group;
    const struct qmd_operations *qmd;
    struct plain_channel *plain; /* NULL on Hopper's own path */
    struct kmd_buffer buffer;
    struct ring_memory *memory; /* write-combined */
    volatile uint32_t *doorbell;
    uint32_t handle, token;
    uint64_t first_grid_id;                        /* keeps %gridid apart from that of other channels */
    uint64_t submitted, retired;                   /* submissions */
    uint64_t overflow_head, overflow_tail;         /* bytes */
    uint64_t pushed_code;                          /* of the grid of the submission that is being made */
    uint32_t *cursor;                              /* in `commands` */
    struct slot_contents *remembered;              /* RING_SLOTS of them */
    uint32_t links, ticket;                        /* see links_alone */
    uint64_t last_grid;                            /* the QMD that ends the last submission with grids */
    uint32_t bypass_word;                          /* that would make that one start its follower with no gate, or 0 */
    uint32_t pre_exit_word;                        /* that would let the last grid's follower start early, or 0 */
    bool alone, release_flushes;                   /* the second is of the last grid */
    unsigned slot, next_slot;                      /* of the submission that is being made, and of the one after it */
    uint64_t runs_free_at[RING_SLOTS / RUN_SLOTS]; /* when `retired` gets there; 0 if it was never used */
    uint8_t usual_runs[RING_SLOTS / RUN_SLOTS];    /* by ring entry */
    bool has_gate[RING_SLOTS];
    struct entry_state states[RING_SLOTS];
    uint32_t commands[MAX_COMMAND_WORDS];

    unsigned next_junction;
    bool signal_needs_flush; /* the grid that the next junction waits for leaves its flush to its release */
    struct kmd_fence junctions_free_at[RING_JUNCTIONS];
};

/* The GPU's address of something in the channel's memory. */
static inline uint64_t ring_address(const struct kmd_channel *channel, const void *cpu)
{
    return channel->buffer.address + ((const char *)cpu - (const char *)channel->memory);
}

/* Room in the overflow area, for the submission that is being made. */
void *ring_take_overflow(struct kmd_channel *channel, size_t bytes);

/* Stores the lines that differ from those remembered. `from` can be read up to a whole line. */
static inline void store_changed_lines(void *to, void *remembered, const void *from, size_t bytes)
{
    enum { PARTS = LINE_BYTES / sizeof(__m128i), ALL_EQUAL = 0xffff };
    for (size_t line = 0; line < bytes; line += LINE_BYTES) {
        __m128i *gpu = (__m128i *)((char *)to + line), *old = (__m128i *)((char *)remembered + line);
        __m128i parts[PARTS], equal = _mm_set1_epi8(-1);
#pragma GCC unroll 4
        for (unsigned i = 0; i < PARTS; i++) {
            parts[i] = _mm_loadu_si128((const __m128i *)((const char *)from + line) + i);
            equal = _mm_and_si128(equal, _mm_cmpeq_epi8(parts[i], old[i]));
        }
        if (_mm_movemask_epi8(equal) == ALL_EQUAL)
            continue;
#pragma GCC unroll 4
        for (unsigned i = 0; i < PARTS; i++)
            gpu[i] = old[i] = parts[i];
    }
}

/* ---- The builder of commands ---- */

static inline void push_words(struct kmd_channel *channel, enum header_kind kind, enum subchannel subchannel,
                              uint32_t method, const void *data, size_t bytes)
{
    uint32_t count = divide_up(bytes, sizeof(uint32_t));
    channel->cursor[0] = method_header(kind, subchannel, method, count);
    channel->cursor[count] = 0;
    memcpy(channel->cursor + 1, data, bytes);
    channel->cursor += 1 + count;
}

/* Writes consecutive methods, from the one named: PUSH(channel, COMPUTE, OFFSET_OUT_HIGH, HIGH_LOW(address)). */
#define PUSH(channel, class, method, ...)                                                                        \
    push_words(channel, HEADER_INCREMENT, SUBCHANNEL_##class, class##_##method, (const uint32_t[]){__VA_ARGS__}, \
               sizeof((const uint32_t[]){__VA_ARGS__}))

/* The same for one small value, which the header itself holds. */
#define PUSH_SMALL(channel, class, method, value) \
    (*(channel)->cursor++ = method_header(HEADER_IMMEDIATE, SUBCHANNEL_##class, class##_##method, value))

#define HIGH_LOW(value) (uint32_t)((uint64_t)(value) >> UINT32_WIDTH), (uint32_t)(value)
#define LOW_HIGH(value) (uint32_t)(value), (uint32_t)((uint64_t)(value) >> UINT32_WIDTH)

/* Tells the compute scheduler to act on the QMD at `address`. */
static inline void push_scheduler_action(struct kmd_channel *channel, uint64_t address, enum pcas_action action)
{
    PUSH(channel, COMPUTE, SEND_PCAS_A, address >> QMD_ADDRESS_SHIFT);
    PUSH_SMALL(channel, COMPUTE, SEND_SIGNALING_PCAS2_B, action);
}

static inline void push_store(struct kmd_channel *channel, uint64_t address, const void *data, size_t bytes)
{
    PUSH(channel, COMPUTE, LINE_LENGTH_IN, bytes, 1, HIGH_LOW(address));
    PUSH_SMALL(channel, COMPUTE, LAUNCH_DMA,
               BITS_PUT(COMPUTE_LAUNCH_DMA_PITCH, true) | BITS_PUT(COMPUTE_LAUNCH_DMA_NO_SYSMEMBAR, true));
    push_words(channel, HEADER_SAME, SUBCHANNEL_COMPUTE, COMPUTE_LOAD_INLINE_DATA, data, bytes);
}

/* The commands that make a new channel ready for its engine. */
void push_engine_setup(struct kmd_channel *channel, bool first_of_group);
