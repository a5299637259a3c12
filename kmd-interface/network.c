/* Lays a network's QMDs out in video memory, and starts it. */
#include "kmd-interface/grid.h"
#include "kmd-interface/rm.h"
#include "kmd-interface/wiring.h"

#include <stdlib.h>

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
    network->first_count = network->joins.count = 0;
    ARRAY_FOR_EACH (first, &wiring->first)
        network->first[network->first_count++] = wiring->nodes.items[*first].address;
    ARRAY_FOR_EACH (node, &wiring->nodes)
        if (node->dependences && node != last && !ARRAY_PUSH(&network->joins, node->address))
            return false;
    return true;
}

static void store_node(const struct kmd_space *space, const struct kmd_network *network, const struct wired_node *node)
{
    space->gpu->generation->qmd->store_node(space->gpu->target, network->wiring, node,
                                            kmd_room_at(&network->room, node->address));
}

static enum kmd_status make_wiring(const struct kmd_network_shape *shape, struct kmd_network *network)
{
    struct wiring *wiring = malloc(sizeof *wiring);
    if (wiring && wiring_make(shape, wiring)) {
        network->wiring = wiring;
        return KMD_OK;
    }
    wiring_destroy(wiring);
    return KMD_OUT_OF_MEMORY;
}

enum kmd_status kmd_network_store(struct kmd_space *space, const struct kmd_network_shape *shape,
                                  struct kmd_network *network)
{
    if (!network->wiring)
        KMD_TRY(make_wiring(shape, network));
    struct wiring *wiring = network->wiring;
    uint64_t bytes = 0;
    ARRAY_FOR_EACH (node, &wiring->nodes)
        bytes += node->bytes = node_bytes(node);
    KMD_TRY(kmd_room_take(space, bytes, &network->room));
    uint64_t address = network->room.address;
    ARRAY_FOR_EACH (node, &wiring->nodes) {
        node->address = address;
        address += node->bytes;
    }
    if (!list_descriptors(wiring, network))
        return KMD_OUT_OF_MEMORY;
    ARRAY_FOR_EACH (node, &wiring->nodes)
        store_node(space, network, node);
    return KMD_OK;
}

static bool store_again(const struct kmd_space *space, const struct kmd_network *network, uint32_t index)
{
    const struct wired_node *node = &network->wiring->nodes.items[index];
    if (node_bytes(node) > node->bytes || (node->dependences && index != network->wiring->last))
        return false;
    store_node(space, network, node);
    return true;
}

/* The node that prefetches it names its old code, which may be unloaded. */
bool kmd_network_store_node(const struct kmd_space *space, const struct kmd_network *network, uint32_t index)
{
    uint32_t earlier = network->wiring->nodes.items[index].prefetched_by;
    return store_again(space, network, index) && (earlier == NO_NODE || store_again(space, network, earlier));
}

void kmd_network_store_parameters(const struct kmd_network *network, uint32_t index)
{
    const struct wired_node *node = &network->wiring->nodes.items[index];
    store_node_parameters(node->grid, kmd_room_at(&network->room, node->address));
}

void kmd_network_free(struct kmd_space *space, struct kmd_network *network)
{
    kmd_room_give(space, &network->room);
    wiring_destroy(network->wiring);
    ARRAY_FREE(&network->joins);
}

void kmd_push_joins(struct kmd_channel *channel, const struct kmd_network *network, size_t first_join,
                    enum kmd_join_action action)
{
    for (size_t i = first_join; i < MIN(network->joins.count, first_join + KMD_JOINS_PER_SUBMISSION); i++)
        push_scheduler_action(channel, network->joins.items[i],
                              action == KMD_LOAD_JOINS ? PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE : PCAS_INVALIDATE);
}

void kmd_push_network(struct kmd_channel *channel, const struct kmd_network *network, struct kmd_fence done,
                      bool follows)
{
    channel->qmd->push_network(channel, network, done, follows);
}
