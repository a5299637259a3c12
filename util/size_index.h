/* Things found by their size. The members are the caller's, so nothing here allocates. All zero is empty. */
#pragma once

#include "util/list.h"
#include "util/range_tree.h"

/* Of all members with one size, one is in the tree and the others form a ring with it. */
struct sized {
    struct range_node node; /* first, so that a node is its member; it starts at the size */
    struct list equals;
    bool is_in_tree;
};

struct size_index {
    struct range_node *root;
};

void size_index_add(struct size_index *index, struct sized *member, uint64_t bytes);
void size_index_remove(struct size_index *index, struct sized *member);
void size_index_resize(struct size_index *index, struct sized *member, uint64_t bytes);

/* The smallest member of at least that size, or NULL. Among equals it is the newest. */
struct sized *size_index_fit(const struct size_index *index, uint64_t bytes);

/* The member that follows in that order, or NULL. */
struct sized *size_index_next(const struct size_index *index, const struct sized *member);
