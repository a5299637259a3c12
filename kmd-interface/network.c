/* Lays a network's QMDs out in video memory, and starts it. */
#include "kmd-interface/grid.h"
#include "kmd-interface/rm.h"
#include "kmd-interface/wiring.h"

static size_t node_bytes(const struct wired_node *node)
{
    size_t bank = node->grid ? align_up(bank_bytes(node->grid->kernel), QMD_ALIGNMENT) : 0;
    return sizeof(struct network_node) + bank + align_up(node->alternative_count * sizeof(uint32_t), QMD_ALIGNMENT);
}

static bool list_descriptors(const struct wiring *wiring, struct kmd_network *network)
{
    const struct wired_node *last = &wiring->nodes.items[wiring->last];
    network->last = last->address;
    network->last_joins = last->dependences;
    network->first.count = network->joins.count = 0;
    ARRAY_FOR_EACH (first, &wiring->first)
        if (!ARRAY_PUSH(&network->first, wiring->nodes.items[*first].address))
            return false;
    ARRAY_FOR_EACH (node, &wiring->nodes)
        if (node->dependences && node != last && !ARRAY_PUSH(&network->joins, node->address))
            return false;
    return true;
}

static enum kmd_status store_wiring(struct kmd_space *space, struct wiring *wiring, struct kmd_network *network)
{
    uint64_t bytes = 0;
    ARRAY_FOR_EACH (node, &wiring->nodes)
        bytes += node_bytes(node);
    KMD_TRY(kmd_room_take(space, bytes, &network->room));
    uint64_t address = network->room.address;
    ARRAY_FOR_EACH (node, &wiring->nodes) {
        node->address = address;
        address += node_bytes(node);
    }
    if (!list_descriptors(wiring, network))
        return KMD_OUT_OF_MEMORY;
    ARRAY_FOR_EACH (node, &wiring->nodes)
        space->gpu->generation->qmd->store_node(space->gpu->target, wiring, node,
                                                kmd_room_at(&network->room, node->address));
    kmd_window_flush();
    return KMD_OK;
}

enum kmd_status kmd_network_store(struct kmd_space *space, const struct kmd_network_shape *shape,
                                  struct kmd_network *network)
{
    struct wiring wiring;
    enum kmd_status status = wiring_make(shape, &wiring) ? store_wiring(space, &wiring, network) : KMD_OUT_OF_MEMORY;
    wiring_free(&wiring);
    return status;
}

void kmd_network_free(struct kmd_space *space, struct kmd_network *network)
{
    kmd_room_give(space, &network->room);
    ARRAY_FREE(&network->first);
    ARRAY_FREE(&network->joins);
}

void kmd_push_joins(struct kmd_channel *channel, const struct kmd_network *network, size_t first_join)
{
    for (size_t i = first_join; i < MIN(network->joins.count, first_join + KMD_JOINS_PER_SUBMISSION); i++)
        push_scheduler_action(channel, network->joins.items[i], PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
}

void kmd_push_network(struct kmd_channel *channel, const struct kmd_network *network, struct kmd_fence done)
{
    channel->qmd->push_fence(channel, network->last, done);
    if (network->last_joins) /* the scheduler may hold it with the fence of the launch before */
        push_scheduler_action(channel, network->last, PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
    ARRAY_FOR_EACH (first, &network->first)
        push_scheduler_action(channel, *first, PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
}
