/* The order of what kernels ask for. A family is a kernel that the host has launched, with all its descendants. Nothing
 * here touches a GPU: nested.c starts what is ready, and tells of its end. */
#pragma once

#include "libcuda/base/status.h"
#include "libcuda/module/nested_abi.h"
#include "util/list.h"

struct family; /* belongs to nested.c */

/* A grid that calls the runtime, from its launch until it is complete: it has exited, and so are all its children. */
struct parent {
    uint64_t serial; /* first, as the key of a tree */
    struct list link;
    struct line *home; /* the stream that it runs in; NULL for the first of a family */
    struct family *family;
    uint32_t depth;
    bool has_exited;
    size_t open_items; /* outside its tail */
    void *named;       /* a tree of its streams and events */
    struct list lines;
    struct line *tail;
};

/* A stream or an event of a parent's. Its items complete in the order in which they were added. */
struct line {
    uint64_t key; /* first, as the key of a tree */
    struct list link;
    struct parent *owner;
    struct list items; /* that have not started */
    uint64_t added, completed;
    unsigned running;
    bool is_held;          /* by an item that is a parent, or as a tail whose turn has not come */
    bool is_single;        /* of one launch that is fired and forgotten */
    struct list turn_link; /* among those that are ready, or the waiters of another */
    struct list waiters;
    struct line *recorded; /* of an event: it has fired when that line has completed so many items */
    uint64_t recorded_count;
    struct lane *lane; /* belongs to nested.c */
};

struct item {
    struct list link;
    struct line *awaited;
    uint64_t awaited_count;
    struct order order; /* with its payload behind it */
};

struct families {
    struct list parents, ready_lines;
    void *giving_orders; /* a tree of the parents that have not exited */
    size_t item_count, parent_count;
    void (*completed)(struct family *family);
};

void families_init(struct families *families, void (*completed)(struct family *family));

/* Frees all that is left, and counts each family as complete. */
void families_end(struct families *families);

/* `parent` is the start of a block from malloc, which is freed when it is complete. It runs in `home`, which starts
 * nothing else until then. This gives it its serial. If that fails, it is still the caller's. */
MUST_CHECK CUresult families_add_parent(struct families *families, struct parent *parent, struct line *home,
                                        struct family *family);

/* Its grid has ended, and all its orders have been given. */
void families_note_exit(struct families *families, struct parent *parent);

/* `order->bytes` counts its payload, which follows it. */
MUST_CHECK CUresult families_take_order(struct families *families, const struct order *order);

/* A line whose first item can start, behind those that run in it. NULL if there is none. It stays ready until
 * line_start or line_defer. */
struct line *families_ready_line(struct families *families);

/* Takes that item, which the caller frees. */
struct item *line_start(struct families *families, struct line *line);

/* Leaves the line alone until one of its running items has ended. */
void line_defer(struct line *line);

/* The oldest running item has ended, and was no parent. This may free the line. */
void line_finish(struct families *families, struct line *line);
