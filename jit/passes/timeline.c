#include "jit/passes/timeline.h"

enum { FAN = 1 << TIMELINE_FAN_BITS };

struct timeline new_timeline(struct arena *arena, uint32_t slot_count)
{
    struct timeline timeline = {arena, slot_count, .levels = 1};
    while (slot_count >>= TIMELINE_FAN_BITS)
        timeline.levels++;
    return timeline;
}

void timeline_clear(struct timeline *timeline)
{
    timeline->trees_in_use = 0;
}

static uint64_t *empty_row(const struct timeline *timeline, uint64_t *old, unsigned level)
{
    size_t nodes = (size_t)(timeline->slot_count >> level * TIMELINE_FAN_BITS) + 1;
    return old ? memset(old, 0, nodes * sizeof *old) : ARENA_NEW_ARRAY(timeline->arena, uint64_t, nodes);
}

static void add_tree(struct timeline *timeline)
{
    struct timeline_tree *tree = &timeline->trees[timeline->trees_in_use++];
    tree->somewhere[0] = tree->throughout[0] = empty_row(timeline, tree->somewhere[0], 0);
    for (unsigned level = 1; level < timeline->levels; level++) {
        tree->somewhere[level] = empty_row(timeline, tree->somewhere[level], level);
        tree->throughout[level] = empty_row(timeline, tree->throughout[level], level);
    }
}

/* Adds `taken` to the nodes that make up the range. With none, it gives what they hold. */
static inline uint64_t visit(const struct timeline_tree *tree, unsigned levels, struct range range, uint64_t taken)
{
    uint64_t found = 0;
    for (unsigned level = 1; level < levels; level++) {
        uint32_t ends[] = {range.from >> level * TIMELINE_FAN_BITS, (range.to - 1) >> level * TIMELINE_FAN_BITS};
        for (unsigned i = 0; i < COUNT_OF(ends); i++) {
            if (taken)
                tree->somewhere[level][ends[i]] |= taken;
            else
                found |= tree->throughout[level][ends[i]];
        }
    }
    for (unsigned level = 0; range.from < range.to; level++, range.from /= FAN, range.to /= FAN) {
        while (range.from < range.to && (range.from | range.to) % FAN) {
            uint32_t node = range.from % FAN ? range.from++ : --range.to;
            if (taken) {
                tree->somewhere[level][node] |= taken;
                tree->throughout[level][node] |= taken;
            } else {
                found |= tree->somewhere[level][node];
            }
        }
    }
    return found;
}

void timeline_take(struct timeline *timeline, struct range range, const struct ir_register_set *registers)
{
    for (unsigned word = 0; word < IR_SET_WORDS; word++) {
        if (!registers->bits[word])
            continue;
        while (timeline->trees_in_use <= word)
            add_tree(timeline);
        visit(&timeline->trees[word], timeline->levels, range, registers->bits[word]);
    }
}

void timeline_collect(const struct timeline *timeline, struct range range, struct ir_register_set *registers)
{
    for (unsigned word = 0; word < timeline->trees_in_use; word++)
        registers->bits[word] |= visit(&timeline->trees[word], timeline->levels, range, 0);
}
