/* The life of a channel, and how a submission reaches the GPU. */
#include "kmd-interface/plain/plain.h"
#include "kmd-interface/push_print.h"
#include "kmd-interface/rm.h"
#include "util/log.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* A grid can end before the commands of its own submission have all been read, and the next submission still
     * writes to its slot. So slots rest for a while after their fences. */
    RESTING_SLOTS = 8,
    MAX_PENDING = RING_SLOTS - RUN_SLOTS - 2 * RESTING_SLOTS, /* which always leaves a run free */
    /* The most that a submission takes of the overflow area: its bank, its commands, and an end that neither fits. */
    MAX_OVERFLOW_BYTES = 128 << 10,
    GRID_ID_BITS = 48,
};

#define USUAL_SLOT_BYTES (offsetof(struct slot_contents, bank) + bank_of_sm_90.parameters + LINE_BYTES)
#define REMEMBERED_BYTES (RING_SLOTS * sizeof(struct slot_contents))

static void retire_ended(struct kmd_channel *channel)
{
    while (channel->retired < channel->submitted &&
           kmd_fence_reached(channel->states[channel->retired % RING_SLOTS].done)) {
        channel->overflow_tail = channel->states[(channel->retired - 1) % RING_SLOTS].overflow_end;
        channel->retired++;
    }
}

/* Gives the first slot of the run for the submissions from `first` on: if it can, the one that their ring entries name
 * already. A page that is first read and then written would
 * fault twice, so a new run gets its pages at once. */
__attribute__((noinline)) static unsigned take_run(struct kmd_channel *channel, uint64_t first)
{
    uint8_t *usual = &channel->usual_runs[first % RING_SLOTS / RUN_SLOTS];
    retire_ended(channel);
    if (channel->runs_free_at[*usual] > channel->retired)
        for (*usual = 0; channel->runs_free_at[*usual] > channel->retired;)
            ++*usual;
    unsigned run = *usual;
    unsigned slot = run * RUN_SLOTS;
    if (!channel->runs_free_at[run])
        madvise(&channel->remembered[slot], RUN_SLOTS * sizeof *channel->remembered, MADV_POPULATE_WRITE);
    channel->runs_free_at[run] = first + RUN_SLOTS + RESTING_SLOTS;
    return slot;
}
_Static_assert(RUN_SLOTS * sizeof(struct slot_contents) % KMD_HOST_PAGE_BYTES == 0, "a run starts on a page");

static enum kmd_status create_engine_object(struct kmd_channel *channel)
{
    struct kmd_group *group = channel->group;
    struct kmd_gpu *gpu = group->space->gpu;
    rm_handle object;
    if (group->engine != KMD_COMPUTE) {
        struct rm_copy_parameters copy = {RM_COPY_BY_ENGINE_TYPE, group->engine_type};
        return rm_alloc(gpu->driver, channel->handle, gpu->generation->copy_class, &copy, &object);
    }
    KMD_TRY(rm_alloc(gpu->driver, channel->handle, gpu->generation->compute_class, NULL, &object));
    if (group->first_channel)
        return KMD_OK;

    /* By default a switch to another process waits until the engine is idle, and linked grids never leave it idle. */
    struct rm_preemption_mode mode = {RM_PREEMPTION_SET_COMPUTE, group->handle, .compute_mode = RM_PREEMPT_AT_BLOCK};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_SET_PREEMPTION_MODE, &mode));

    /* A debugger object can read what the SMs recorded of a fault. It is to halt them for nothing. */
    struct rm_debugger_parameters debugger = {.client = gpu->driver->client, .compute_object = object};
    struct rm_exception_mask halt_for = {0};
    KMD_TRY(rm_alloc(gpu->driver, gpu->device, RM_CLASS_DEBUGGER, &debugger, &group->debugger));
    return rm_control(gpu->driver, group->debugger, RM_SET_EXCEPTION_MASK, &halt_for);
}

static enum kmd_status fill_channel(struct kmd_channel *channel)
{
    struct kmd_group *group = channel->group;
    struct kmd_gpu *gpu = group->space->gpu;
    /* Fresh pages are zero on both sides, so the host remembers them rightly without touching them. */
    channel->qmd = group->space->gpu->generation->qmd;
    channel->remembered = (struct slot_contents *)kmd_address_reserve(REMEMBERED_BYTES, KMD_HOST_PAGE_BYTES, 0, true);
    if (!channel->remembered)
        return KMD_OUT_OF_MEMORY;
    KMD_TRY(gpu->generation->is_plain
                ? plain_channel_fill(channel)
                : kmd_buffer_create(group->space, sizeof *channel->memory, sizeof *channel->memory, &channel->buffer));
    channel->memory = (struct ring_memory *)channel->buffer.window.cpu;
    channel->doorbell = group->space->usermode + USERMODE_DOORBELL / sizeof(uint32_t);
    channel->cursor = channel->commands;
    channel->slot = take_run(channel, 0);
    channel->next_slot = channel->slot + 1;

    struct rm_channel_parameters parameters = {
        .error_notifier = group->notifier->memory.handle,
        .ring_memory = channel->buffer.memory.handle,
        .ring_address = ring_address(channel, channel->memory->entries),
        .ring_entries = RING_SLOTS,
        .context_share = group->context_share,
        .userd_memory = {(channel->plain ? &channel->plain->buffer : &channel->buffer)->memory.handle},
        .userd_offset = {channel->plain ? offsetof(struct plain_head, userd) : offsetof(struct ring_memory, userd)},
    };
    struct rm_channel_parameters_610 room;
    KMD_TRY(rm_alloc(gpu->driver, group->handle, gpu->generation->channel_class,
                     rm_channel_for(gpu->driver->release, &parameters, &room), &channel->handle));
    KMD_TRY(create_engine_object(channel));
    struct rm_work_submit_token token = {0};
    KMD_TRY(rm_control(gpu->driver, channel->handle, RM_GET_WORK_SUBMIT_TOKEN, &token));
    channel->token = token.token;
    channel->first_grid_id = (uint64_t)group->channel_count++ << GRID_ID_BITS | 1;
    return rm_control(gpu->driver, group->handle, RM_SCHEDULE, &(struct rm_schedule){.enable = true});
}

enum kmd_status kmd_channel_create(struct kmd_group *group, struct kmd_channel **created)
{
    struct kmd_channel *channel = calloc(1, sizeof *channel);
    if (!channel)
        return KMD_OUT_OF_MEMORY;
    channel->group = group;
    enum kmd_status status = fill_channel(channel);
    if (status != KMD_OK) {
        kmd_channel_destroy(channel);
        return status;
    }
    push_engine_setup(channel, !group->first_channel); /* it goes out with the first submission */
    if (!group->first_channel)
        group->first_channel = channel->handle;
    *created = channel;
    return KMD_OK;
}

void kmd_channel_destroy(struct kmd_channel *channel)
{
    struct kmd_group *group = channel->group;
    struct kmd_gpu *gpu = group->space->gpu;
    if (!group->first_channel || group->first_channel == channel->handle) {
        rm_free(gpu->driver, gpu->device, &group->debugger);
        group->first_channel = 0;
    }
    rm_free(gpu->driver, group->handle, &channel->handle);
    kmd_buffer_destroy(group->space, &channel->buffer);
    plain_channel_end(channel);
    kmd_address_release((uint64_t)channel->remembered, REMEMBERED_BYTES);
    free(channel);
}

static bool is_full(const struct kmd_channel *channel)
{
    return channel->submitted - channel->retired >= MAX_PENDING ||
           channel->overflow_head - channel->overflow_tail > OVERFLOW_BYTES - MAX_OVERFLOW_BYTES;
}

bool kmd_channel_has_room(struct kmd_channel *channel)
{
    if (LIKELY(!is_full(channel)))
        return true;
    retire_ended(channel);
    return !is_full(channel);
}

uint64_t kmd_channel_unfinished_code(const struct kmd_channel *channel)
{
    for (uint64_t next = channel->retired, end = channel->submitted; next < end; next++)
        if (!kmd_fence_reached(channel->states[next % RING_SLOTS].done))
            return channel->states[next % RING_SLOTS].code;
    return 0;
}

void *ring_take_overflow(struct kmd_channel *channel, size_t bytes)
{
    bytes = align_up(bytes, KMD_BANK_ALIGNMENT);
    uint64_t left = OVERFLOW_BYTES - channel->overflow_head % OVERFLOW_BYTES;
    if (bytes > left)
        channel->overflow_head += left;
    void *room = channel->memory->overflow + channel->overflow_head % OVERFLOW_BYTES;
    channel->overflow_head += bytes;
    return room;
}

static void ring_doorbell(struct kmd_channel *channel)
{
    /* The waits below are time to fetch what the next launch will compare with. */
    const char *next = (const char *)&channel->remembered[channel->next_slot];
    for (size_t line = 0; line < USUAL_SLOT_BYTES; line += LINE_BYTES)
        __builtin_prefetch(next + line);

    /* Write-combined stores may pass one another, so each step is flushed before the next makes the GPU look. */
    kmd_window_flush();
    __atomic_store_n(&channel->memory->userd.put, ++channel->submitted % RING_SLOTS, __ATOMIC_RELEASE);
    kmd_window_flush();
    __atomic_store_n(channel->doorbell, channel->token, __ATOMIC_RELEASE);
}

void kmd_channel_submit(struct kmd_channel *channel, struct kmd_fence done)
{
    unsigned index = channel->submitted % RING_SLOTS;
    size_t words = channel->cursor - channel->commands, bytes = words * sizeof(uint32_t);
    if (trace_enabled(TRACE_PUSH))
        push_trace(channel->token, channel->commands, words);

    void *commands = channel->memory->slots[channel->slot].contents.commands;
    if (LIKELY(words <= SLOT_COMMAND_WORDS)) {
        store_changed_lines(commands, channel->remembered[channel->slot].commands, channel->commands, bytes);
    } else {
        commands = ring_take_overflow(channel, bytes);
        memcpy(commands, channel->commands, bytes);
    }
    channel->cursor = channel->commands;

    struct entry_state *state = &channel->states[index];
    uint64_t entry = ring_entry(ring_address(channel, commands), words);
    if (entry != state->entry)
        channel->memory->entries[index] = state->entry = entry;
    state->done = done;
    state->code = channel->pushed_code;
    channel->pushed_code = 0;
    state->overflow_end = channel->overflow_head;

    if (UNLIKELY(channel->plain))
        plain_ring_doorbell(channel);
    else
        ring_doorbell(channel);
    channel->slot = channel->next_slot++;
    if (UNLIKELY(channel->next_slot % RUN_SLOTS == 0))
        channel->next_slot = take_run(channel, channel->submitted + 1);
}
