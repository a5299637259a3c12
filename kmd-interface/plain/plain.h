/* The plain path: how work reaches every generation but Hopper, and Hopper too with DOORBELL_DEBUG=plain. It sends only
 * what open drivers have run on those cards. Private to kmd-interface/.
 *
 * No grid starts another. Each releases its fence when it ends, and the channel acquires that before it goes on. This
 * stalls one channel and never idles the engine, so streams still overlap. */
#pragma once

#include "kmd-interface/ring.h"

/* ---- channel.c ---- */

/* What lies in video memory even if the commands do not. */
struct plain_head {
    struct userd userd;
    uint32_t relay; /* see semaphores.c */
    _Alignas(LINE_BYTES) struct grid_workspace workspaces[RING_SLOTS];
};

struct plain_channel {
    struct kmd_buffer buffer;
    struct plain_head *head; /* write-combined */
    uint32_t relays;
};

#define HEAD_ADDRESS(plain, member) ((plain)->buffer.address + offsetof(struct plain_head, member))

/* Makes the channel's `buffer`, `memory` and `plain`. After a failure too, plain_channel_end undoes it. */
MUST_CHECK enum kmd_status plain_channel_fill(struct kmd_channel *channel);
void plain_channel_end(struct kmd_channel *channel);
void plain_ring_doorbell(struct kmd_channel *channel);

/* ---- semaphores.c: as the functions of channel.h ---- */

void plain_push_release(struct kmd_channel *channel, uint64_t address, uint64_t value, unsigned bytes);
void plain_push_done(struct kmd_channel *channel, struct kmd_fence done);
void plain_push_time(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);
void plain_push_timestamp(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);

/* Holds the channel until the work before `done` has ended. */
void plain_await_turn(struct kmd_channel *channel, struct kmd_fence done);

/* A write of 32 bits by an engine or a grid. */
struct plain_signal {
    uint64_t address;
    uint32_t value;
};

/* The write that leads to `done`. plain_finish_signal must follow the command that makes it. */
struct plain_signal plain_signal_for(struct kmd_channel *channel, struct kmd_fence done);
void plain_finish_signal(struct kmd_channel *channel, struct kmd_fence done);

/* ---- aliases.c ---- */

MUST_CHECK enum kmd_status aliases_create(struct kmd_space *space);
void aliases_destroy(struct kmd_space *space);

/* These three hear of every mapping of a space that has `aliases`. */
MUST_CHECK enum kmd_status aliases_add_mapping(struct kmd_space *space, const struct kmd_memory *memory,
                                               uint64_t offset, struct range range, bool read_only);
void aliases_drop_mapping(struct kmd_space *space, uint64_t address);
void aliases_drop_memory(struct kmd_space *space, const struct kmd_memory *memory);

/* Where a semaphore reaches the word at `address`. If it cannot, this logs why and gives an address that faults. */
uint64_t alias_of(struct kmd_space *space, uint64_t address);
