#include "util/range_tree.h"

#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15

static uint64_t rank(const struct range_node *node)
{
    uint64_t mixed = (uintptr_t)node * GOLDEN_RATIO_64;
    return (mixed ^ mixed >> UINT32_WIDTH) * GOLDEN_RATIO_64;
}

static struct range_node **child_towards(struct range_node *node, uint64_t start)
{
    return start < node->range.start ? &node->below : &node->above;
}

struct range_node *range_tree_find(struct range_node *root, struct range range)
{
    struct range_node *next = NULL;
    for (struct range_node *node = root; node; node = *child_towards(node, range.start)) {
        if (range.start - node->range.start < node->range.bytes)
            return node;
        if (range.start < node->range.start)
            next = node;
    }
    return next && next->range.start - range.start < range.bytes ? next : NULL;
}

void range_tree_insert(struct range_node **root, struct range_node *node)
{
    uint64_t start = node->range.start;
    while (*root && rank(*root) > rank(node))
        root = child_towards(*root, start);

    /* It takes this place, and what was there is split between its two sides. */
    struct range_node **below = &node->below, **above = &node->above;
    for (struct range_node *rest = *root; rest; rest = *child_towards(rest, start))
        if (rest->range.start < start) {
            *below = rest;
            below = &rest->above;
        } else {
            *above = rest;
            above = &rest->below;
        }
    *below = *above = NULL;
    *root = node;
}

struct range_node *range_tree_remove(struct range_node **root, uint64_t start)
{
    while (*root && (*root)->range.start != start)
        root = child_towards(*root, start);
    struct range_node *node = *root;
    if (!node)
        return NULL;

    /* Its two sides are zipped together in its place. */
    struct range_node *below = node->below, *above = node->above;
    while (below && above)
        if (rank(below) > rank(above)) {
            *root = below;
            root = &below->above;
            below = *root;
        } else {
            *root = above;
            root = &above->below;
            above = *root;
        }
    *root = below ? below : above;
    return node;
}
