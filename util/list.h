/* A circular, doubly linked list whose links lie inside its members. The head is a link too. */
#pragma once

#include "util/macros.h"

struct list {
    struct list *previous, *next;
};

#define LIST_EMPTY_VALUE(head) \
    {                          \
        &(head), &(head)       \
    }

/* Visits each member. The current one may be removed or freed. */
#define LIST_FOR_EACH(item, head, type, member)                                                              \
    for (__typeof__(type) *(item) = CONTAINER_OF((head)->next, type, member), *item##_next;                  \
         &(item)->member != (head) && (item##_next = CONTAINER_OF((item)->member.next, type, member), true); \
         (item) = item##_next)

static inline void list_init(struct list *head)
{
    head->previous = head->next = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
    *link = (struct list){head->previous, head};
    head->previous->next = link;
    head->previous = link;
}

/* Appends all members of `from`, which is then empty. */
static inline void list_move_all(struct list *head, struct list *from)
{
    if (list_is_empty(from))
        return;
    from->next->previous = head->previous;
    from->previous->next = head;
    head->previous->next = from->next;
    head->previous = from->previous;
    list_init(from);
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}
