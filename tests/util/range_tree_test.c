/* Random insertions, removals and searches, against a plain array of who owns each address. */
#include "tests/support/check.h"
#include "util/range_tree.h"

#include <stdlib.h>

enum { ADDRESSES = 2000, LONGEST = 9, STEPS = 100000, IN_ORDER = 100000, PAGE = 4096, DEEPEST = 60 };

static struct range_node nodes[IN_ORDER], *owners[ADDRESSES + LONGEST];

static void set_owner(struct range range, struct range_node *owner)
{
    for (uint64_t i = 0; i < range.bytes; i++)
        owners[range.start + i] = owner;
}

static struct range_node *lowest_owner(struct range range)
{
    for (uint64_t i = 0; i < range.bytes; i++)
        if (owners[range.start + i])
            return owners[range.start + i];
    return NULL;
}

static void agrees_with_an_array(void)
{
    struct range_node *root = NULL;
    for (unsigned step = 0; step < STEPS; step++) {
        struct range range = {random() % ADDRESSES, 1 + random() % LONGEST};
        struct range_node *owner = lowest_owner(range), *node = &nodes[range.start];
        CHECK(range_tree_find(root, range) == owner);
        if (!owner) {
            node->range = range;
            range_tree_insert(&root, node);
            set_owner(range, node);
            continue;
        }
        CHECK(range_tree_remove(&root, range.start) == (owner == node ? node : NULL));
        if (owner == node)
            set_owner(node->range, NULL);
    }
}

static unsigned depth(const struct range_node *node)
{
    if (!node)
        return 0;
    unsigned below = depth(node->below), above = depth(node->above);
    return 1 + MAX(below, above);
}

static void stays_shallow(void)
{
    struct range_node *root = NULL;
    for (uint64_t i = 0; i < IN_ORDER; i++) {
        nodes[i].range = (struct range){i * PAGE, PAGE};
        range_tree_insert(&root, &nodes[i]);
    }
    CHECK(depth(root) <= DEEPEST);
    CHECK(range_tree_find(root, (struct range){PAGE, UINT64_MAX - PAGE}) == &nodes[1]);
}

int main(void)
{
    agrees_with_an_array();
    stays_shallow();
    return check_summary();
}
