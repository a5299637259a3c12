/* Chains: grids that stay in video memory and start one another. Many share one buffer. */
#include "kmd-interface/grid.h"
#include "kmd-interface/rm.h"

#include <stdlib.h>

struct chain_buffer {
    struct list link;
    struct kmd_buffer buffer;
    struct ranges room;
};

static size_t node_bytes(const struct kmd_grid *grid)
{
    return sizeof(struct chain_node) + align_up(bank_bytes(grid->kernel), QMD_ALIGNMENT);
}

static void destroy_buffer(struct kmd_space *space, struct chain_buffer *buffer)
{
    kmd_buffer_destroy(space, &buffer->buffer);
    ranges_destroy(&buffer->room);
    free(buffer);
}

static bool take_room(struct kmd_space *space, uint64_t bytes, struct kmd_chain *chain)
{
    pthread_mutex_lock(&space->lock);
    LIST_FOR_EACH (buffer, &space->chain_buffers, struct chain_buffer, link) {
        uint64_t address = ranges_take(&buffer->room, bytes);
        if (address) {
            *chain = (struct kmd_chain){buffer, address, bytes};
            break;
        }
    }
    pthread_mutex_unlock(&space->lock);
    return chain->buffer;
}

static enum kmd_status take_new_buffer(struct kmd_space *space, uint64_t bytes, struct kmd_chain *chain)
{
    struct chain_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return KMD_OUT_OF_MEMORY;
    uint64_t buffer_bytes = align_up(bytes, KMD_VIDEO_PAGE_BYTES), address = 0;
    enum kmd_status status = kmd_buffer_create(space, buffer_bytes, buffer_bytes, &buffer->buffer);
    if (status == KMD_OK && ranges_init(&buffer->room, buffer->buffer.address, buffer_bytes))
        address = ranges_take(&buffer->room, bytes);
    if (!address) {
        destroy_buffer(space, buffer);
        return status == KMD_OK ? KMD_OUT_OF_MEMORY : status;
    }
    *chain = (struct kmd_chain){buffer, address, bytes};
    pthread_mutex_lock(&space->lock);
    list_append(&space->chain_buffers, &buffer->link);
    pthread_mutex_unlock(&space->lock);
    return KMD_OK;
}

/* The first buffer stays, for the next chain. */
void kmd_chain_free(struct kmd_space *space, struct kmd_chain *chain)
{
    struct chain_buffer *buffer = chain->buffer;
    if (!buffer)
        return;
    pthread_mutex_lock(&space->lock);
    ranges_give(&buffer->room, chain->address, chain->bytes);
    bool unwanted = ranges_are_unused(&buffer->room) && space->chain_buffers.next != &buffer->link;
    if (unwanted)
        list_remove(&buffer->link);
    pthread_mutex_unlock(&space->lock);
    if (unwanted)
        destroy_buffer(space, buffer);
    *chain = (struct kmd_chain){0};
}

enum kmd_status kmd_chain_store(struct kmd_space *space, const struct kmd_grid *grids, size_t count,
                                struct kmd_chain *chain)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += node_bytes(&grids[i]);
    if (bytes != chain->bytes) {
        kmd_chain_free(space, chain);
        if (!take_room(space, bytes, chain))
            KMD_TRY(take_new_buffer(space, bytes, chain));
    }
    uint64_t address = chain->address;
    const struct kmd_buffer *buffer = &chain->buffer->buffer;
    for (size_t i = 0; i < count; i++) {
        struct chain_node *node = (struct chain_node *)(buffer->window.cpu + (address - buffer->address));
        uint64_t next = i + 1 < count ? address + node_bytes(&grids[i]) : 0;
        space->gpu->generation->qmd->store_node(space->gpu->target, &grids[i], node, address, next);
        chain->last_descriptor = address;
        address = next;
    }
    kmd_window_flush();
    return KMD_OK;
}

void kmd_push_chain(struct kmd_channel *channel, const struct kmd_chain *chain, struct kmd_fence done)
{
    channel->qmd->push_chain(channel, chain, done);
}
