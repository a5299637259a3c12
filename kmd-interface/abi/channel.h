/* The memory through which a process and a channel talk. The process writes methods into a push buffer, points a ring
 * entry (GPFIFO) at them, advances `put` in USERD, and writes the channel's token to the doorbell. */
#pragma once

#include "kmd-interface/abi/layout.h"

/* Rings, push buffers and QMDs lie below this GPU address. Before Hopper, so do all semaphores but a copy engine's. */
#define CHANNEL_ADDRESS_LIMIT (UINT64_C(1) << 40)

/* The registers of the usermode object (NVC361_*) */
enum { USERMODE_BYTES = 0x10000, USERMODE_TIME_LOW = 0x80, USERMODE_TIME_HIGH = 0x84, USERMODE_DOORBELL = 0x90 };

/* USERD, aligned to its size (Nvc86fControl). A ring is empty when `get` equals `put`. Hopper does not promise to
 * write `get` back, so progress is read from semaphores. */
struct userd {
    uint32_t unused[34];
    uint32_t get, put;
    uint32_t unused_too[92];
};
ASSERT_SIZE(userd, 512);
ASSERT_OFFSET(userd, put, 0x8c);

/* A ring entry, of 64 bits (NVC86F_GP_ENTRY*) */
enum {
    RING_ADDRESS = BITS(39, 0), /* a multiple of 4 */
    RING_SUBROUTINE = BITS(41, 41),
    RING_WORDS = BITS(62, 42),
    RING_WAIT = BITS(63, 63), /* fetch only when the entry before has been processed */
};

static inline uint64_t ring_entry(uint64_t address, uint32_t words)
{
    return address | BITS_PUT(RING_SUBROUTINE, 1) | BITS_PUT(RING_WORDS, words);
}

/* The word before the data of one or more methods (NVC86F_DMA_*) */
enum {
    HEADER_METHOD = BITS(11, 0), /* the method's offset in words */
    HEADER_SUBCHANNEL = BITS(15, 13),
    HEADER_COUNT = BITS(28, 16),
    HEADER_KIND = BITS(31, 29),
};
enum header_kind {
    HEADER_INCREMENT = 1,      /* each word goes to the next method */
    HEADER_SAME = 3,           /* all go to one */
    HEADER_IMMEDIATE = 4,      /* the count is the data */
    HEADER_INCREMENT_ONCE = 5, /* the first goes to this one, the others to the next */
};
enum { HEADER_MAX_COUNT = BITS_MAX(HEADER_COUNT) };

/* The hardware fixes which engine a subchannel reaches. Host methods may be sent on any. */
enum subchannel { SUBCHANNEL_HOST = 0, SUBCHANNEL_COMPUTE = 1, SUBCHANNEL_COPY = 4 };

static inline uint32_t method_header(enum header_kind kind, enum subchannel subchannel, uint32_t method, uint32_t count)
{
    return BITS_PUT(HEADER_KIND, kind) | BITS_PUT(HEADER_COUNT, count) | BITS_PUT(HEADER_SUBCHANNEL, subchannel) |
           BITS_PUT(HEADER_METHOD, method / sizeof(uint32_t));
}

/* What a release with a timestamp writes, aligned to its size */
struct semaphore_report {
    uint64_t payload, nanoseconds;
};

/* The error notifier (NvNotification). The module sets `status` last, some time after the channel has stopped. */
enum { RM_NOTIFIER_FAILED = 0xffff };
struct rm_notifier {
    uint64_t nanoseconds;
    uint32_t xid;
    uint16_t engine, status;
};
ASSERT_SIZE(rm_notifier, 16);

/* ROBUST_CHANNEL_* */
enum xid {
    XID_GRAPHICS_EXCEPTION = 13, /* an SM or the scheduler met an error */
    XID_MMU_FAULT = 31,
    XID_BAD_PUSH_BUFFER = 32,
    XID_COPY_ENGINE_ERROR = 39,
    XID_CHANNEL_RESET = 43,
    XID_PREEMPTIVE_REMOVAL = 45,
    XID_BAD_METHOD = 69,
    XID_CONTEXT_SWITCH_TIMEOUT = 109,
};
