/* A network as the scheduler can take it. A QMD names at most two others and counts at most 65,535 that it waits for,
 * so wider forks and joins become trees of empty grids. Private to this folder. */
#pragma once

#include "kmd-interface/network.h"

enum { WIRED_DEPENDENTS = 2 };
#define NO_NODE UINT32_MAX

/* One QMD. The first are the shape's own nodes, in its order. */
struct wired_node {
    const struct kmd_grid *grid; /* NULL for an empty one */
    uint32_t dependences;        /* that it counts down; 0 if one link alone starts it */
    uint32_t dependents[WIRED_DEPENDENTS], dependent_count;
    uint32_t starts_during;                        /* the node that lets it start early, or NO_NODE */
    bool lets_start_early;                         /* its dependent */
    uint32_t first_alternative, alternative_count; /* of a choosing node, whose dependent is an empty grid to patch */
    uint32_t prefetches, prefetched_by;            /* a later grid whose code it fetches, and the reverse; or NO_NODE */
    bool follows_grid;       /* directly, and not early, so that that one can fetch its parameters */
    uint64_t address, bytes; /* for whoever stores it */
};

struct wiring {
    ARRAY(struct wired_node) nodes;
    ARRAY(uint32_t) first, alternatives;
    uint32_t last;
};

/* False if memory runs out. Destroy it either way, which frees the record too. NULL is none. */
MUST_CHECK bool wiring_make(const struct kmd_network_shape *shape, struct wiring *wiring);
void wiring_destroy(struct wiring *wiring);
