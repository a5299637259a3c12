/* A channel: one queue of commands into an engine.
 *
 * A submission is made in three steps: wait until kmd_channel_has_room, push commands, and kmd_channel_submit. One
 * thread at a time may use a channel.
 *
 * No command here waits for running grids, because the hardware's WAIT_FOR_IDLE stalls every channel of the group.
 * Work that must follow a grid either acquires that grid's fence, which stalls this channel alone, or is a grid itself
 * and depends on it. */
#pragma once

#include "kmd-interface/abi/texture.h"
#include "kmd-interface/group.h"
#include "kmd-interface/kernel.h"

enum {
    KMD_MAX_TRANSFERS = 64,         /* in one submission */
    KMD_MAX_STORE_BYTES = 16 << 10, /* likewise */
    KMD_PRIORITIES = 6,
};

/* A value of a counter that only grows, in pinned memory. With no counter it has been reached. */
struct kmd_fence {
    const _Atomic uint64_t *timeline;
    uint64_t value;
};

static inline bool kmd_fence_reached(struct kmd_fence fence)
{
    return !fence.timeline || *fence.timeline >= fence.value;
}

struct kmd_channel;

MUST_CHECK enum kmd_status kmd_channel_create(struct kmd_group *group, struct kmd_channel **channel);
void kmd_channel_destroy(struct kmd_channel *channel);

bool kmd_channel_has_room(struct kmd_channel *channel);

/* The code's address, if the first submission that has not ended is a single grid, else 0. Any thread may ask, and
 * may get a stale answer while another submits. */
uint64_t kmd_channel_unfinished_code(const struct kmd_channel *channel);

/* Stores the commands and rings the doorbell. Their memory is used again once `done` is reached. */
void kmd_channel_submit(struct kmd_channel *channel, struct kmd_fence done);

/* ---- For any engine ---- */

enum kmd_condition { KMD_AT_LEAST, KMD_AT_LEAST_CIRCULAR, KMD_EQUAL, KMD_ANY_BIT_SET, KMD_ANY_BIT_CLEAR_IN_BOTH };

/* Holds the channel until the 4 or 8 bytes at `address` meet the condition. */
void kmd_push_acquire(struct kmd_channel *channel, uint64_t address, uint64_t value, unsigned bytes,
                      enum kmd_condition condition);

/* Writes 4 or 8 bytes once the stores and transfers before it can be seen. */
void kmd_push_release(struct kmd_channel *channel, uint64_t address, uint64_t value, unsigned bytes);

/* The same for the submission's own fence, which is one more than the timeline's value before. */
void kmd_push_done(struct kmd_channel *channel, struct kmd_fence done);

/* The fence of a submission that only waits. It has written nothing, so it needs no flush. */
void kmd_push_wait_done(struct kmd_channel *channel, struct kmd_fence done);

/* Writes the time at which the engine gets here, which waits for no grid. `done` is the submission's own fence. */
void kmd_push_time(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);

/* ---- For the compute engine ---- */

/* Writes the time and then `done`. On an idle timeline no flush parts them, so the reader must check the serial. */
void kmd_push_timestamp(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);
void kmd_push_store(struct kmd_channel *channel, uint64_t address, const void *data, size_t bytes);
void kmd_push_code_invalidation(struct kmd_channel *channel);
void kmd_push_local_memory(struct kmd_channel *channel);

/* The grid writes `done` when it ends, so this is the last command of its submission. With `follows`, it starts only
 * after the grid of the submission before. */
void kmd_push_grid(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done, bool follows);

/* The same as kmd_push_timestamp, by an empty grid that follows. */
void kmd_push_timed_grid(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done);

/* ---- For a copy engine ---- */

struct kmd_rows {
    uint64_t address;
    uint32_t pitch;
    struct tiling tiling; /* if it has rows, `address` is a block-linear image, and the copy starts at `origin` in it */
    uint32_t origin[3];   /* x counts bytes */
};

void kmd_push_copy(struct kmd_channel *channel, struct kmd_rows to, struct kmd_rows from, uint32_t row_bytes,
                   uint32_t rows);
