/* The video memory of networks. Many share one buffer. */
#include "kmd-interface/rm.h"
#include "kmd-interface/wiring.h"

#include <stdlib.h>

struct network_buffer {
    struct list link;
    struct kmd_buffer buffer;
    struct ranges room;
};

static void place(struct kmd_network *network, struct network_buffer *buffer, uint64_t address, uint64_t bytes)
{
    network->buffer = buffer;
    network->address = address;
    network->bytes = bytes;
}

static void destroy_buffer(struct kmd_space *space, struct network_buffer *buffer)
{
    kmd_buffer_destroy(space, &buffer->buffer);
    ranges_destroy(&buffer->room);
    free(buffer);
}

static bool take_room(struct kmd_space *space, uint64_t bytes, struct kmd_network *network)
{
    pthread_mutex_lock(&space->lock);
    LIST_FOR_EACH (buffer, &space->network_buffers, struct network_buffer, link) {
        uint64_t address = ranges_take(&buffer->room, bytes);
        if (address) {
            place(network, buffer, address, bytes);
            break;
        }
    }
    pthread_mutex_unlock(&space->lock);
    return network->buffer;
}

static enum kmd_status take_new_buffer(struct kmd_space *space, uint64_t bytes, struct kmd_network *network)
{
    struct network_buffer *buffer = calloc(1, sizeof *buffer);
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
    place(network, buffer, address, bytes);
    pthread_mutex_lock(&space->lock);
    list_append(&space->network_buffers, &buffer->link);
    pthread_mutex_unlock(&space->lock);
    return KMD_OK;
}

/* The first buffer stays, for the next network. */
void network_memory_give(struct kmd_space *space, struct kmd_network *network)
{
    struct network_buffer *buffer = network->buffer;
    if (!buffer)
        return;
    pthread_mutex_lock(&space->lock);
    ranges_give(&buffer->room, network->address, network->bytes);
    bool unwanted = ranges_are_unused(&buffer->room) && space->network_buffers.next != &buffer->link;
    if (unwanted)
        list_remove(&buffer->link);
    pthread_mutex_unlock(&space->lock);
    if (unwanted)
        destroy_buffer(space, buffer);
    place(network, NULL, 0, 0);
}

enum kmd_status network_memory_take(struct kmd_space *space, uint64_t bytes, struct kmd_network *network)
{
    if (bytes == network->bytes)
        return KMD_OK;
    network_memory_give(space, network);
    return take_room(space, bytes, network) ? KMD_OK : take_new_buffer(space, bytes, network);
}

void *network_memory_at(const struct kmd_network *network, uint64_t address)
{
    const struct kmd_buffer *buffer = &network->buffer->buffer;
    return buffer->window.cpu + (address - buffer->address);
}
