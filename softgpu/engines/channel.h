/*
 * What the engines share. Each channel group has a thread that steps its channels in turn. A step never waits: a method
 * that cannot finish yet is tried again by the next one. Everything here runs under the group's lock.
 */
#pragma once

#include "kmd-interface/abi/qmd.h"
#include "softgpu/engines/engines.h"
#include "util/array.h"

/* What became of a method. FAILED has stopped the group. */
enum outcome { DONE, BLOCKED, FAILED };

enum { SUBCHANNELS = 8, METHOD_LIMIT = 0x2800 };

struct group {
    struct gpu *gpu;
    uint32_t engine;
    struct list channels;
    uint32_t compute[METHOD_LIMIT / sizeof(uint32_t)]; /* the channels share the compute engine's state */
    struct channel *draining;                          /* it waits for idle, and no other channel runs meanwhile */
    void *held_qmds; /* the addresses of those that stay in the scheduler's cache; a tree of search.h */
    uint64_t rings_heard;
    uint64_t steps_by_others; /* the worker that ends a grid steps the group too */

    pthread_mutex_t lock;
    _Atomic unsigned contenders; /* other threads that want the lock */
    pthread_cond_t work, grid_ended;
    pthread_t thread;
    bool has_thread, paused, stopping;

    struct group_error error;
    uint64_t notify_at; /* when the error reaches the notifiers; 0 if it has */
};

struct channel {
    struct channel_description description;
    struct group *group;
    struct list link;
    bool scheduled, closing;
    unsigned delay_state;

    /* The host: the ring, the push buffer in hand, and the header whose data comes next */
    uint32_t get, put;
    ARRAY(uint32_t) push;
    size_t position;
    uint64_t push_not_before;
    uint32_t header, words_done, words_left;
    uint32_t method; /* in hand, for errors; and its subchannel */
    enum subchannel subchannel;
    uint32_t host[HOST_METHOD_LIMIT / sizeof(uint32_t)];
    int objects[SUBCHANNELS];
    bool bound[SUBCHANNELS];

    /* The compute engine */
    uint64_t inline_done, inline_bytes; /* of the inline-to-memory copy in hand */
    struct list ready_grids, delayed_grids, running_grids;

    /* The copy engine */
    uint32_t copy[METHOD_LIMIT / sizeof(uint32_t)];
    bool copy_pending;
    uint64_t copy_not_before;
};

/* The last word that a method was given, and two of them as one number. */
#define STATE(registers, method) ((registers)[(method) / sizeof(uint32_t)])
#define STATE64(registers, name) ((uint64_t)STATE(registers, name##_HIGH) << 32 | STATE(registers, name##_LOW))

/* ---- group.c ---- */

void group_lock(struct group *group);
void group_unlock(struct group *group);

/* Steps each channel once, and says whether any got on. */
bool group_step(struct group *group);

/* As on hardware, this waits for the grids of the whole group, and stalls its other channels. */
enum outcome channel_wait_for_idle(struct channel *channel);

/* Stops the group and logs the reason, with the method in hand. Only the first error counts. */
PRINTF_LIKE(3, 4) enum outcome channel_fail(struct channel *channel, enum xid xid, const char *format, ...);
PRINTF_LIKE(3, 4)
enum outcome channel_fail_with(struct channel *channel, const struct group_error *error, const char *format, ...);

/* Raises the non-stalling interrupt of the group's engine, or of the copy engine that serves it. */
void channel_interrupt(struct channel *channel, enum subchannel subchannel);

/* ---- page_tables.c: memory as a channel sees it. An address that is not mapped is an MMU fault. ---- */

struct sm_space *page_tables_sm_space(const struct page_tables *tables);

/* Between these two, no mapping goes away. */
void memory_hold(struct channel *channel);
void memory_let_go(struct channel *channel);

/* The host address, while memory is held. `*bytes` shrinks to what is contiguous there. NULL after a fault. */
void *memory_resolve(struct channel *channel, uint64_t address, uint64_t *bytes, bool writes, const char *what);

enum outcome memory_read(struct channel *channel, uint64_t address, void *to, uint64_t bytes, const char *what);
enum outcome memory_write(struct channel *channel, uint64_t address, const void *from, uint64_t bytes,
                          const char *what);
enum outcome memory_check(struct channel *channel, uint64_t address, uint64_t bytes, bool writes, const char *what);

/* ---- delay.c ---- */

void delay_seed(struct channel *channel);

/* The time until which to hold a piece of work back, or 0 */
uint64_t delay_draw(struct channel *channel);

static inline bool delay_is_over(uint64_t not_before)
{
    return !not_before || chip_nanoseconds() >= not_before;
}

/* ---- semaphore.c ---- */

struct release {
    uint64_t address, payload;
    bool wide, timestamp, reduces, is_signed;
    enum reduction reduction;
};

enum outcome semaphore_release(struct channel *channel, const struct release *release);
enum outcome semaphore_read(struct channel *channel, uint64_t address, bool wide, uint64_t *value);

/* Sets `wide` and `timestamp` as the compute engine and QMDs mean them. */
enum outcome release_set_size(struct channel *channel, struct release *release, enum release_size size,
                              bool payload_64);

/* Translates the host's and the copy engine's numbering. Gives false for one that is not modelled. */
bool reduction_of_host(uint32_t number, enum reduction *reduction);

/* ---- host.c ---- */

/* Runs some of what the ring holds, and says whether anything happened. */
bool host_step(struct channel *channel);

/* ---- compute.c ---- */

/* The method's word is in the group's state already. */
enum outcome compute_method(struct channel *channel, uint32_t method);

/* Takes words for LOAD_INLINE_DATA. */
enum outcome compute_inline_data(struct channel *channel, const uint32_t *words, size_t count);

/* ---- scheduler.c ---- */

enum outcome scheduler_act(struct channel *channel, uint64_t qmd_address, enum pcas_action action);
void scheduler_forget(struct group *group); /* as it ends */

/* Starts some of the grids that are ready, and says whether there were any. */
bool scheduler_step(struct channel *channel);

/* Drops the grids that have not started, and tells the running ones to stop. */
void scheduler_cancel(struct channel *channel);

static inline bool scheduler_is_idle(const struct channel *channel)
{
    return list_is_empty(&channel->ready_grids) && list_is_empty(&channel->delayed_grids) &&
           list_is_empty(&channel->running_grids);
}

/* ---- launch.c ---- */

/* Checks a QMD against the limits of the hardware and the channel's state, and describes it for the SMs. */
enum outcome launch_from_qmd(struct channel *channel, const struct qmd *qmd, struct sm_launch *launch);

/* ---- copy.c ---- */

/* LAUNCH_DMA only marks the copy as pending. This carries it out, or gives BLOCKED if it is being held back. */
enum outcome copy_finish(struct channel *channel);
