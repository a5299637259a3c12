#include "libcuda/nested/family.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A key is a handle, or a block's number with this. */
#define KEY_OF_BLOCK ((uint64_t)1 << 63)

static int compare_keys(const void *one, const void *other)
{
    uint64_t first = *(const uint64_t *)one, second = *(const uint64_t *)other;
    return (first > second) - (first < second);
}

static void *find(void *const *tree, uint64_t key)
{
    void **found = tfind(&key, tree, compare_keys);
    return found ? *found : NULL;
}

static void keep(UNUSED void *member)
{
}

/* ---- Lines ---- */

static struct line *new_line(struct parent *owner, uint64_t key)
{
    struct line *line = malloc(sizeof *line);
    if (!line)
        return NULL;
    *line = (struct line){key, .owner = owner, .items = LIST_EMPTY_VALUE(line->items),
                          .turn_link = LIST_EMPTY_VALUE(line->turn_link), .waiters = LIST_EMPTY_VALUE(line->waiters)};
    list_append(&owner->lines, &line->link);
    return line;
}

static void free_line(struct line *line)
{
    LIST_FOR_EACH (item, &line->items, struct item, link)
        free(item);
    list_remove(&line->link);
    list_remove(&line->turn_link);
    list_remove(&line->waiters);
    free(line);
}

static struct line *named_line(struct parent *owner, uint64_t key)
{
    struct line *line = find(&owner->named, key);
    if (line || !(line = new_line(owner, key)))
        return line;
    return tsearch(line, &owner->named, compare_keys) ? line : NULL;
}

static struct line *line_of_stream(struct parent *parent, const struct order *order)
{
    if (order->stream != STREAM_TAIL && order->stream != STREAM_FIRE_AND_FORGET)
        return named_line(parent, order->stream < STREAM_TAIL ? KEY_OF_BLOCK | order->block : order->stream);
    if (order->stream == STREAM_TAIL && parent->tail)
        return parent->tail;
    struct line *line = new_line(parent, 0);
    if (line && order->stream == STREAM_TAIL) {
        parent->tail = line;
        line->is_held = true;
    } else if (line) {
        line->is_single = true;
    }
    return line;
}

static void offer(struct families *families, struct line *line)
{
    if (list_is_empty(&line->turn_link) && !list_is_empty(&line->items) && !line->is_held)
        list_append(&families->ready_lines, &line->turn_link);
}

/* ---- Parents ---- */

static void free_parent(struct families *families, struct parent *parent)
{
    tdestroy(parent->named, keep);
    LIST_FOR_EACH (line, &parent->lines, struct line, link)
        free_line(line);
    list_remove(&parent->link);
    families->parent_count--;
    if (!parent->home)
        families->completed(parent->family);
    free(parent);
}

/* Gives the line's owner. */
static struct parent *complete_item(struct families *families, struct line *line)
{
    struct parent *owner = line->owner;
    line->running--;
    line->completed++;
    owner->open_items -= line != owner->tail;
    list_move_all(&families->ready_lines, &line->waiters);
    offer(families, line);
    if (line->is_single)
        free_line(line);
    return owner;
}

/* A tail's tails go in front of its own successors. So a kernel that launches itself for ever takes no more memory. */
static void pass_tail_on(struct line *tail, struct line *home)
{
    list_move_all(&tail->items, &home->items);
    list_move_all(&home->items, &tail->items);
}

/* Completes the parent if it can, and then the ancestors that were waiting for it alone. */
static void settle(struct families *families, struct parent *parent)
{
    while (parent && parent->has_exited && !parent->open_items) {
        struct line *tail = parent->tail, *home = parent->home;
        if (tail && home && home == home->owner->tail)
            pass_tail_on(tail, home);
        if (tail && (tail->running || !list_is_empty(&tail->items))) {
            tail->is_held &= tail->running > 0;
            offer(families, tail);
            return;
        }
        free_parent(families, parent);
        if (home)
            home->is_held = false;
        parent = home ? complete_item(families, home) : NULL;
    }
}

CUresult families_add_parent(struct families *families, struct parent *parent, struct line *home, struct family *family)
{
    static _Atomic uint32_t last_serial; /* of all contexts, since a thread's notes may outlive one */
    *parent = (struct parent){.home = home, .family = family, .lines = LIST_EMPTY_VALUE(parent->lines)};
    while (!parent->serial || find(&families->giving_orders, parent->serial))
        parent->serial = ++last_serial;
    if (!tsearch(parent, &families->giving_orders, compare_keys))
        return CUDA_ERROR_OUT_OF_MEMORY;
    list_append(&families->parents, &parent->link);
    families->parent_count++;
    if (home) {
        parent->depth = home->owner->depth + (home != home->owner->tail);
        home->is_held = true;
        list_remove(&home->turn_link);
    }
    return CUDA_SUCCESS;
}

void families_note_exit(struct families *families, struct parent *parent)
{
    tdelete(parent, &families->giving_orders, compare_keys);
    parent->has_exited = true;
    settle(families, parent);
}

void families_init(struct families *families, void (*completed)(struct family *family))
{
    *families = (struct families){LIST_EMPTY_VALUE(families->parents), LIST_EMPTY_VALUE(families->ready_lines),
                                  .completed = completed};
}

void families_end(struct families *families)
{
    tdestroy(families->giving_orders, keep);
    LIST_FOR_EACH (parent, &families->parents, struct parent, link)
        free_parent(families, parent);
}

/* ---- Orders ---- */

static bool is_well_formed(const struct order *order)
{
    switch (order->kind) {
    case ORDER_LAUNCH: return true;
    case ORDER_COPY:
    case ORDER_FILL: return order->bytes >= sizeof *order + sizeof(struct order_box);
    case ORDER_RECORD:
    case ORDER_WAIT: return order->stream != STREAM_TAIL && order->stream != STREAM_FIRE_AND_FORGET;
    default: return false;
    }
}

CUresult families_take_order(struct families *families, const struct order *order)
{
    struct parent *parent = find(&families->giving_orders, order->serial);
    if (!parent || !is_well_formed(order))
        return fail(CUDA_ERROR_LAUNCH_FAILED,
                    "a kernel has launched with a buffer that is not its own, or overrun one");
    struct line *line = line_of_stream(parent, order), *event = NULL;
    bool has_event = order->kind == ORDER_RECORD || order->kind == ORDER_WAIT;
    if (!line || (has_event && !(event = named_line(parent, order->subject))))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (order->kind == ORDER_RECORD) {
        event->recorded = line;
        event->recorded_count = line->added;
        return CUDA_SUCCESS;
    }
    if (event && (!event->recorded || event->recorded == line))
        return CUDA_SUCCESS;

    struct item *item = malloc(offsetof(struct item, order) + order->bytes);
    if (!item)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *item =
        (struct item){.awaited = event ? event->recorded : NULL, .awaited_count = event ? event->recorded_count : 0};
    memcpy((char *)item + offsetof(struct item, order), order, order->bytes);
    list_append(&line->items, &item->link);
    line->added++;
    parent->open_items += line != parent->tail;
    families->item_count++;
    offer(families, line);
    return CUDA_SUCCESS;
}

/* ---- Starting and finishing ---- */

struct item *line_start(struct families *families, struct line *line)
{
    struct item *item = CONTAINER_OF(line->items.next, struct item, link);
    list_remove(&item->link);
    if (list_is_empty(&line->items))
        list_remove(&line->turn_link);
    line->running++;
    families->item_count--;
    return item;
}

void line_defer(struct line *line)
{
    list_remove(&line->turn_link);
}

void line_finish(struct families *families, struct line *line)
{
    settle(families, complete_item(families, line));
}

/* A wait is an item like any other, so that an event recorded behind it covers it. */
struct line *families_ready_line(struct families *families)
{
    while (!list_is_empty(&families->ready_lines)) {
        struct line *line = CONTAINER_OF(families->ready_lines.next, struct line, turn_link);
        const struct item *first = CONTAINER_OF(line->items.next, struct item, link);
        if (!first->awaited)
            return line;
        line_defer(line);
        if (line->running)
            continue;
        if (first->awaited->completed < first->awaited_count) {
            list_append(&first->awaited->waiters, &line->turn_link);
        } else {
            free(line_start(families, line));
            line_finish(families, line);
        }
    }
    return NULL;
}
