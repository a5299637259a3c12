/* The memory of a channel on the plain path, and its doorbell. */
#include "kmd-interface/plain/plain.h"
#include "kmd-interface/rm.h"
#include "util/log.h"

#include <stdlib.h>

/* A card without a resizable BAR shows 256 MiB, to all processes together. */
#define LEAST_WINDOW_FOR_COMMANDS GIB

static bool commands_go_to_host(const struct kmd_gpu *gpu)
{
    return gpu->window_bytes < LEAST_WINDOW_FOR_COMMANDS || trace_enabled(TRACE_PLAIN);
}

enum kmd_status plain_channel_fill(struct kmd_channel *channel)
{
    struct kmd_space *space = channel->group->space;
    const size_t bytes = sizeof *channel->memory, head_bytes = align_up(sizeof(struct plain_head), KMD_HOST_PAGE_BYTES);
    struct plain_channel *plain = channel->plain = calloc(1, sizeof *plain);
    if (!plain)
        return KMD_OUT_OF_MEMORY;
    KMD_TRY(kmd_buffer_create(space, head_bytes, head_bytes, &plain->buffer));
    plain->head = (struct plain_head *)plain->buffer.window.cpu;
    return commands_go_to_host(space->gpu) ? kmd_buffer_create_on_host(space, bytes, &channel->buffer)
                                           : kmd_buffer_create(space, bytes, bytes, &channel->buffer);
}

void plain_channel_end(struct kmd_channel *channel)
{
    if (channel->plain)
        kmd_buffer_destroy(channel->group->space, &channel->plain->buffer);
    free(channel->plain);
}

/* A ring through BAR0 can pass the stores through BAR1 before it. A load through BAR1 cannot, so once `put` has been
 * read back, it is in video memory, with the commands and all data that the host has stored there. */
void plain_ring_doorbell(struct kmd_channel *channel)
{
    uint32_t *put = &channel->plain->head->userd.put;
    _mm_mfence();
    __atomic_store_n(put, ++channel->submitted % RING_SLOTS, __ATOMIC_RELEASE);
    _mm_mfence();
    (void)*(volatile uint32_t *)put;
    _mm_mfence();
    __atomic_store_n(channel->doorbell, channel->token, __ATOMIC_RELEASE);
}
