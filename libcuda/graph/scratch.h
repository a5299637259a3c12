/* The physical memory that a device's graphs share.
 *
 * A graph's addresses are cut into slots, and a launch needs a frame of memory under each slot that it allocates in.
 * One frame may stay bound under slots of many graphs, so graphs that take turns in a stream share it and no launch
 * changes a page table. A launch gets only frames whose last use comes before it. A slot is held from its launch until
 * that has been submitted, and while an allocation in it is live; its frame then serves no other. */
#pragma once

#include "libcuda/device/gauge.h"
#include "libcuda/stream/stream.h"

/* The first slots are smaller and double up to this, so that a small graph holds little. */
#define SCRATCH_SLOT_BYTES (32 * MIB)

/* Reserved addresses, a multiple of the size of a slot. */
struct scratch {
    struct device *device;
    struct range range;
    ARRAY(struct slot *) slots; /* as far as any launch has needed them */
};

/* No work may still use it. Its frames stay for other graphs. */
void scratch_end(struct scratch *scratch);

/* A point, and the context whose fault would keep it from being reached. */
struct use {
    struct context *context;
    struct point point;
};

typedef ARRAY(struct use) use_list;

/* The slots that the launches of one executable graph touch. All zero is none. */
struct claim {
    ARRAY(struct slot *) slots;
    size_t allocating_count; /* these come first; in the others it only frees */
    uint64_t stamp;
    use_list waits;   /* of the launch in hand */
    uintptr_t ticket; /* of the page tables that it changes in stream order, or 0 */
};

void claim_free(struct claim *claim);

/* Guards all scratch memory, and which of it is live. Nothing waits under it, and no stream's lock is taken in it. */
extern struct lock scratch_lock;

/* ---- These want the lock held ---- */

/* Add the ranges in which it allocates first, and all under one holding of the lock. False if memory runs out. */
MUST_CHECK bool claim_add(struct claim *claim, struct scratch *scratch, struct range range, bool allocates);

/* Holds the first `count` slots, with frames for a launch in that stream. With `may_wait`, it takes frames that other
 * streams still use if there are no more. A failure holds nothing. */
MUST_CHECK CUresult claim_hold(struct claim *claim, size_t count, const struct stream *stream, bool may_wait);

/* For an allocation that becomes live in slots that are held, and one that is freed after `last_use`. */
void scratch_hold(struct scratch *scratch, struct range range);
void scratch_let_go(struct scratch *scratch, struct range range, struct use last_use);

/* ---- These take it themselves ---- */

/* Puts into the stream what must happen before the launch. Whether that fails or not, let go afterwards. */
MUST_CHECK CUresult claim_enter(struct claim *claim, struct stream *stream);
void claim_let_go(struct claim *claim, size_t count, const struct stream *stream);

/* Frees the frames that are neither held nor in use. */
void scratch_trim(struct device *device);

/* As with NVIDIA's driver, both count all that the device keeps for graphs. Their high marks are reset apart. */
enum scratch_gauge { SCRATCH_USED, SCRATCH_RESERVED, SCRATCH_GAUGE_COUNT };
struct gauge scratch_read_gauge(const struct device *device, enum scratch_gauge which);
void scratch_reset_gauge(const struct device *device, enum scratch_gauge which);
