/* A network is grids in video memory that start one another: lines, forks, joins, branches and loops. The GPU runs all
 * of it from one submission. */
#pragma once

#include "kmd-interface/channel.h"
#include "util/array.h"

enum kmd_node_kind {
    KMD_NODE_JOINS,   /* starts when all the nodes before it have ended */
    KMD_NODE_MERGES,  /* starts each time that one of them ends; it runs nothing */
    KMD_NODE_CHOOSES, /* starts as the first kind does, and its kernel picks one of the nodes after it */
};

struct kmd_node {
    struct kmd_grid grid; /* with no kernel it runs nothing */
    enum kmd_node_kind kind;
};

/* A choosing kernel's parameters begin with this, which is filled in for it. It must copy one 32-bit word of
 * `alternatives`, which follow the order of its links, to `choice`. Each alternative has no other link to it, or
 * merges.
 */
struct kmd_choice {
    uint64_t choice, alternatives;
};

struct kmd_link {
    uint32_t from, to;
    bool is_early; /* `to` may start once `from` lets it, as with programmatic dependent launch */
};

/* The nodes with no link to them start it, and it ends when those with no link from them have. */
struct kmd_network_shape {
    ARRAY(struct kmd_node) nodes;
    ARRAY(struct kmd_link) links;
};

typedef ARRAY(uint64_t) descriptor_list;

/* Video memory that the host can reach too, for a network or for a condition. All zero is none. */
struct kmd_room {
    struct network_buffer *buffer;
    uint64_t address, bytes;
};

/* Gives the room that many bytes, unless it has them. */
MUST_CHECK enum kmd_status kmd_room_take(struct kmd_space *space, uint64_t bytes, struct kmd_room *room);
void kmd_room_give(struct kmd_space *space, struct kmd_room *room);
void *kmd_room_at(const struct kmd_room *room, uint64_t address);

enum { KMD_FIRST_NODES = 2 };

/* As it lies in video memory. All zero is none. */
struct kmd_network {
    struct kmd_room room;
    struct wiring *wiring;
    descriptor_list joins; /* the last node is not among them */
    uint64_t first[KMD_FIRST_NODES], last;
    unsigned first_count;
    bool last_joins;
};

/* Stores a shape with at least one node, in new memory if it needs another amount. From then on only the shape's grids
 * may change, and they must stay where they are. No launch may be pending. The thread that stores flushes the window.
 */
MUST_CHECK enum kmd_status kmd_network_store(struct kmd_space *space, const struct kmd_network_shape *shape,
                                             struct kmd_network *network);
void kmd_network_free(struct kmd_space *space, struct kmd_network *network);

/* These store one node again, whose grid has changed in the shape, or only its parameters. The first may also store
 * a node before it, so all grids must be current. It refuses a join, and a grid that has outgrown its place. No launch
 * may be pending. */
MUST_CHECK bool kmd_network_store_node(const struct kmd_space *space, const struct kmd_network *network,
                                       uint32_t index);
void kmd_network_store_parameters(const struct kmd_network *network, uint32_t index);

enum { KMD_JOINS_PER_SUBMISSION = 2048 };

/* The scheduler must load the counters of all joins before the first launch. From then on it keeps their QMDs in its
 * cache, so it must drop them before anything else is stored in their place. */
enum kmd_join_action { KMD_LOAD_JOINS, KMD_DROP_JOINS };

/* Does that for so many joins, from the given one on. */
void kmd_push_joins(struct kmd_channel *channel, const struct kmd_network *network, size_t first_join,
                    enum kmd_join_action action);

/* The same as kmd_push_grid, for a whole network. Its launch before must have ended when the channel gets here. */
void kmd_push_network(struct kmd_channel *channel, const struct kmd_network *network, struct kmd_fence done,
                      bool follows);
