/* The registers of one file that are taken at each slot. */
#pragma once

#include "jit/passes/liveness.h"

enum { TIMELINE_FAN_BITS = 3, TIMELINE_LEVELS = 32 / TIMELINE_FAN_BITS + 1 };

/* A tree over the slots, for one word of a register set. */
struct timeline_tree {
    uint64_t *somewhere[TIMELINE_LEVELS], *throughout[TIMELINE_LEVELS];
};

/* Most code needs only the first word, so the trees come as they are needed. */
struct timeline {
    struct arena *arena;
    uint32_t slot_count;
    unsigned levels, trees_in_use;
    struct timeline_tree trees[IR_SET_WORDS];
};

struct timeline new_timeline(struct arena *arena, uint32_t slot_count);

/* Frees all registers, and keeps the memory. */
void timeline_clear(struct timeline *timeline);

void timeline_take(struct timeline *timeline, struct range range, const struct ir_register_set *registers);

/* Adds those that are taken anywhere in the range. */
void timeline_collect(const struct timeline *timeline, struct range range, struct ir_register_set *registers);
