/* The video memory of networks and conditions. Many share one buffer. */
#include "kmd-interface/grid.h"
#include "kmd-interface/network.h"
#include "kmd-interface/rm.h"

#include <stdlib.h>

struct network_buffer {
    struct list link;
    struct kmd_buffer buffer;
    struct ranges unused;
};

static void place(struct kmd_room *room, struct network_buffer *buffer, uint64_t address, uint64_t bytes)
{
    room->buffer = buffer;
    room->address = address;
    room->bytes = bytes;
}

static void destroy_buffer(struct kmd_space *space, struct network_buffer *buffer)
{
    kmd_buffer_destroy(space, &buffer->buffer);
    ranges_destroy(&buffer->unused);
    free(buffer);
}

static bool take_room(struct kmd_space *space, uint64_t bytes, struct kmd_room *room)
{
    pthread_mutex_lock(&space->lock);
    LIST_FOR_EACH (buffer, &space->network_buffers, struct network_buffer, link) {
        uint64_t address = ranges_take(&buffer->unused, bytes);
        if (address) {
            place(room, buffer, address, bytes);
            break;
        }
    }
    pthread_mutex_unlock(&space->lock);
    return room->buffer;
}

static enum kmd_status take_new_buffer(struct kmd_space *space, uint64_t bytes, struct kmd_room *room)
{
    struct network_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return KMD_OUT_OF_MEMORY;
    uint64_t buffer_bytes = align_up(bytes, KMD_VIDEO_PAGE_BYTES), address = 0;
    enum kmd_status status = kmd_buffer_create(space, buffer_bytes, buffer_bytes, &buffer->buffer);
    if (status == KMD_OK && ranges_init(&buffer->unused, buffer->buffer.address, buffer_bytes))
        address = ranges_take(&buffer->unused, bytes);
    if (!address) {
        destroy_buffer(space, buffer);
        return status == KMD_OK ? KMD_OUT_OF_MEMORY : status;
    }
    place(room, buffer, address, bytes);
    pthread_mutex_lock(&space->lock);
    list_append(&space->network_buffers, &buffer->link);
    pthread_mutex_unlock(&space->lock);
    return KMD_OK;
}

/* The first buffer stays, for the next user. */
void kmd_room_give(struct kmd_space *space, struct kmd_room *room)
{
    struct network_buffer *buffer = room->buffer;
    if (!buffer)
        return;
    pthread_mutex_lock(&space->lock);
    ranges_give(&buffer->unused, room->address, room->bytes);
    bool unwanted = ranges_are_unused(&buffer->unused) && space->network_buffers.next != &buffer->link;
    if (unwanted)
        list_remove(&buffer->link);
    pthread_mutex_unlock(&space->lock);
    if (unwanted)
        destroy_buffer(space, buffer);
    place(room, NULL, 0, 0);
}

enum kmd_status kmd_room_take(struct kmd_space *space, uint64_t bytes, struct kmd_room *room)
{
    bytes = align_up(bytes, QMD_ALIGNMENT);
    if (bytes == room->bytes)
        return KMD_OK;
    kmd_room_give(space, room);
    return take_room(space, bytes, room) ? KMD_OK : take_new_buffer(space, bytes, room);
}

void *kmd_room_at(const struct kmd_room *room, uint64_t address)
{
    const struct kmd_buffer *buffer = &room->buffer->buffer;
    return buffer->window.cpu + (address - buffer->address);
}
