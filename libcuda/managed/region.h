/* A region is a managed allocation that may move. It moves in chunks, and each chunk is in one of these states:
 *
 *   State      The GPU sees    The CPU sees                     Leaves it
 *   at home    the host pages  the host pages                   in a pause, for video memory
 *   away       video memory    a trap                           in a pause, for home; or by a touch or a fork without
 * one stranded   video memory    windows onto that, else a trap   in the next pause, for home
 *
 * So both always see the same bytes, or one of them cannot look. The host pages stay pinned throughout. While they are
 * trapped, the driver and the ferry reach them at a second address, `home`.
 *
 * Everything here needs the lock of moves. Its holder never touches the program's memory and waits for no stream, so a
 * touch is served whatever the stopped thread holds. */
#pragma once

#include "libcuda/memory/allocation.h"

struct chunk {
    struct region *region;
    struct range range;
    _Atomic bool is_away; /* stranded too */
    bool is_stranded;
    bool has_no_mapping; /* on the GPU; only within a move */
    struct kmd_memory video;
    char *twin; /* see twin.h */

    /* The rest is policy.c's. Its clock is the region's count of uses. */
    uint64_t due, wait;
    uint64_t left_at, left_at_ns;
    bool is_asked_for, is_contended;
};

struct region {
    struct range_node node; /* first, so that a node is its region */
    struct device *device;
    uint64_t home; /* 0 until the first move */
    struct kmd_memory pages;
    bool is_split; /* the GPU has a mapping for each chunk, in place of the heap's */
    bool is_shared_with_child, stays_for_good;

    /* policy.c's, and touch.c's */
    _Atomic uint64_t uses, due, tries, last_launch;
    _Atomic bool was_named, is_only_moved_by_name;
    size_t streak_end, streak;

    uint64_t chunk_bytes;
    size_t chunk_count;
    struct chunk chunks[];
};

/* It changes under the lock of moves and managed.c's own, so either will do for reading. */
extern struct range_node *regions;
extern _Atomic size_t away_count, stranded_count;

static inline struct region *region_from(uint64_t address)
{
    return (struct region *)range_tree_find(regions, (struct range){address, UINT64_MAX - address});
}

#define FOR_EACH_REGION(each) \
    for (struct region * (each) = region_from(0); (each); (each) = region_from(range_end((each)->node.range)))

#define FOR_EACH_CHUNK(each, region) \
    for (struct chunk * (each) = (region)->chunks; (each) < (region)->chunks + (region)->chunk_count; (each)++)

/* NULL if no region is there. */
struct chunk *chunk_at(uint64_t address);

/* The second address of one in a region that has moved. */
static inline uint64_t home_of(const struct region *region, uint64_t address)
{
    return region->home + (address - region->node.range.start);
}

/* The lock of moves. It blocks signals, since a handler may touch managed memory. */
void moves_lock(void);
MUST_CHECK bool moves_try_lock(void);
void moves_unlock(void);

/* All at home, and not yet among `regions`. It needs no lock. NULL without memory. */
struct region *region_create(struct device *device, struct range range);

/* No work may still use it. If it was split, its block of the heap can serve no one else. */
void region_destroy(struct region *region);

/* Moves those chunks at home that `wanted` names into video memory, as far as it can. In a pause. */
void region_send(struct region *region, bool (*wanted)(const struct chunk *chunk));

/* In a pause. After a failure the chunk is stranded. */
bool chunk_bring_home(struct chunk *chunk);

void chunk_strand(struct chunk *chunk);
