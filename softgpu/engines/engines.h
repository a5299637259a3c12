/* What the software kernel module sees of the hardware: GPUs, page tables, channel groups and channels. */
#pragma once

#include "kmd-interface/abi/channel.h"
#include "softgpu/chip.h"
#include "util/list.h"

#include <pthread.h>
#include <stdlib.h>

/* ---- gpu.c ---- */

/* What the doorbell register holds when the last ring has been heard */
#define DOORBELL_SILENT UINT32_MAX

struct gpu {
    unsigned index;

    /* Under the module's lock */
    bool attached;
    uint64_t video_bytes, bar1_bytes; /* in use */

    _Atomic uint32_t *_Atomic usermode;
    _Atomic bool channel_ids[CHIP_CHANNELS];
    _Atomic uint64_t rings, faults;

    pthread_mutex_t listeners_lock;
    struct list listeners;
};

/* A descriptor that an interrupt makes readable */
struct listener {
    struct list link;
    const void *owner;
    int fd;
    uint32_t source, action; /* RM_NOTIFIER_* and RM_NOTIFY_* */
};

void gpu_init(struct gpu *gpu, unsigned index);
void gpu_add_listener(struct gpu *gpu, struct listener *listener);
void gpu_remove_listener(struct gpu *gpu, struct listener *listener);
void gpu_forget_descriptor(struct gpu *gpu, int fd);

/* Gives false if the owner has no listener for the source. */
bool gpu_arm_listeners(struct gpu *gpu, const void *owner, uint32_t source, uint32_t action);
void gpu_interrupt(struct gpu *gpu, uint32_t source);

/* Listens at the doorbell, and gives a number that has changed if anyone has rung since the last call. */
uint64_t gpu_count_rings(struct gpu *gpu);

/* It differs from the channel's id, so that a driver cannot take one for the other. */
uint32_t channel_token(uint32_t id);

/* ---- page_tables.c ---- */

struct page_tables;

MUST_CHECK struct page_tables *page_tables_create(void);
void page_tables_destroy(struct page_tables *tables);
MUST_CHECK bool page_tables_add(struct page_tables *tables, const struct sm_mapping *mapping);

/* When this returns, no engine and no SM touches the host memory through that mapping any more. */
void page_tables_remove(struct page_tables *tables, uint64_t address);

/* The lowest aligned address from `start` on with that many bytes unmapped */
uint64_t page_tables_find_room(struct page_tables *tables, uint64_t start, uint64_t bytes, uint64_t alignment);

/* ---- group.c ---- */

struct group;
struct channel;

struct channel_description {
    struct page_tables *tables;
    uint64_t ring_address;
    uint32_t ring_entries, token;
    struct userd *userd;
    uintptr_t process_userd; /* where the process sees it */
    struct rm_notifier *notifier;
};

/* Why a group has stopped. All zero while it runs. */
struct group_error {
    enum xid xid;
    uint64_t address; /* of an MMU fault */
    uint32_t mmu_fault_type;
    uint32_t token; /* of the channel at fault */
    unsigned sm;
    struct rm_sm_error sm_error;
};

MUST_CHECK struct group *group_create(struct gpu *gpu, uint32_t engine);

/* Its channels are gone by now. */
void group_destroy(struct group *group);

/* Starts or stops the channels that it has now. Gives false if there is no thread to be had. */
MUST_CHECK bool group_schedule(struct group *group, bool enable);
struct group_error group_read_error(struct group *group);

MUST_CHECK struct channel *channel_create(struct group *group, const struct channel_description *description);

/* Stops the channel's grids and waits for them. */
void channel_destroy(struct channel *channel);

/* A subchannel takes methods only while the channel has an object of its class. */
void channel_count_object(struct channel *channel, enum subchannel subchannel, int change);
