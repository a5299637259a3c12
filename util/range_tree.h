/* Ranges that do not overlap, found by address. The nodes are the caller's, so nothing here allocates. NULL is empty.
 *
 * It is a treap: a search tree by start, and a heap by a hash of the node's own address, which keeps it shallow. Every
 * copy and every free looks an address up, and tsearch takes three times as long for that. A node's range may change
 * in place if it comes to overlap no other and passes none. */
#pragma once

#include "util/macros.h"

struct range {
    uint64_t start, bytes;
};

static inline uint64_t range_end(struct range range)
{
    return range.start + range.bytes;
}

struct range_node {
    struct range range;
    struct range_node *below, *above;
};

/* The lowest node that overlaps the range, or NULL. */
struct range_node *range_tree_find(struct range_node *root, struct range range);

/* The node that holds the address, or NULL. */
static inline struct range_node *range_tree_at(struct range_node *root, uint64_t address)
{
    while (root && address - root->range.start >= root->range.bytes)
        root = address < root->range.start ? root->below : root->above;
    return root;
}

/* The node must overlap none that the tree has. */
void range_tree_insert(struct range_node **root, struct range_node *node);

/* Removes and gives the node that starts exactly there, or NULL. */
struct range_node *range_tree_remove(struct range_node **root, uint64_t start);
