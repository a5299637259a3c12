#include "util/size_index.h"

static struct sized *member_of(struct list *link)
{
    return CONTAINER_OF(link, struct sized, equals);
}

void size_index_add(struct size_index *index, struct sized *member, uint64_t bytes)
{
    struct sized *oldest = (struct sized *)range_tree_find(index->root, (struct range){bytes, 1});
    member->node.range = (struct range){bytes, 1};
    member->is_in_tree = !oldest;
    if (oldest) {
        list_append(&oldest->equals, &member->equals);
    } else {
        list_init(&member->equals);
        range_tree_insert(&index->root, &member->node);
    }
}

void size_index_remove(struct size_index *index, struct sized *member)
{
    struct sized *heir = member_of(member->equals.next);
    list_remove(&member->equals);
    if (!member->is_in_tree)
        return;
    range_tree_remove(&index->root, member->node.range.start);
    if (heir != member) {
        heir->is_in_tree = true;
        range_tree_insert(&index->root, &heir->node);
    }
}

void size_index_resize(struct size_index *index, struct sized *member, uint64_t bytes)
{
    size_index_remove(index, member);
    size_index_add(index, member, bytes);
}

struct sized *size_index_fit(const struct size_index *index, uint64_t bytes)
{
    struct sized *oldest = (struct sized *)range_tree_find(index->root, (struct range){bytes, UINT64_MAX - bytes});
    return oldest ? member_of(oldest->equals.previous) : NULL;
}

struct sized *size_index_next(const struct size_index *index, const struct sized *member)
{
    return member->is_in_tree ? size_index_fit(index, member->node.range.start + 1)
                              : member_of(member->equals.previous);
}
