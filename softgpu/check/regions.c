/* The program's allocations, live and freed. */
#include "softgpu/check/shadow.h"

#include <stdlib.h>
#include <string.h>

#define FARTHEST_NAMED_BYTES (4 * GIB)

enum { MOST_BLOCKS = 16384 };

static struct range_node *regions;
static unsigned block_count; /* of those that have a shadow */

static size_t page_count(const struct region *region)
{
    return divide_up(range_end(region->node.range) - region->origin, SHADOW_PAGE_BYTES);
}

struct page_detail *page_add_detail(const struct region *region, struct page *page)
{
    struct page_detail *detail = malloc(sizeof *detail), *other = NULL;
    check_require_memory(detail);
    for (size_t i = 0; i < COUNT_OF(detail->touches); i++)
        detail->touches[i] = (touch){{page->operations[i % GLOBAL_TOUCHES], .bytes = WORD_MASK}};
    memset(detail->undefined, page->is_defined || region->is_shared ? 0 : UINT8_MAX, sizeof detail->undefined);
    if (atomic_compare_exchange_strong(&page->detail, &other, detail))
        return detail;
    free(detail);
    return other;
}

/* Gives back what nothing needs any more. */
static void tidy(struct region *region)
{
    if (!region->is_freed || region->holders)
        return;
    for (size_t i = 0; region->pages && i < page_count(region); i++)
        free(region->pages[i].detail);
    block_count -= region->pages && region->kind == OBSERVED_HEAP;
    free(region->pages);
    region->pages = NULL;
    if (!region->is_listed) {
        free(region->name);
        free(region);
    }
}

void region_release(struct region *region)
{
    check_lock();
    region->holders--;
    tidy(region);
    check_unlock();
}

static void unlist(struct region *region)
{
    range_tree_remove(&regions, region->node.range.start);
    region->is_listed = false;
    region->is_freed = true;
    tidy(region);
}

static void find_neighbours(uint64_t address, struct region **below, struct region **above)
{
    *below = *above = NULL;
    for (struct range_node *node = regions; node; node = address < node->range.start ? node->below : node->above)
        *(address < node->range.start ? above : below) = (struct region *)node;
}

static bool holds(struct range range, uint64_t address)
{
    return address - range.start < range.bytes;
}

static uint64_t distance(const struct region *region, uint64_t address)
{
    struct range range = region->node.range;
    return holds(range, address) ? 0 : address < range.start ? range.start - address : address - range_end(range);
}

static struct region *nearer(struct region *one, struct region *other, uint64_t address)
{
    return !one || (other && distance(other, address) < distance(one, address)) ? other : one;
}

struct region *region_around(uint64_t address)
{
    struct region *below, *above;
    check_lock();
    find_neighbours(address, &below, &above);
    struct region *found = nearer(below && holds(below->extent, address) ? below : NULL,
                                  above && holds(above->extent, address) ? above : NULL, address);
    check_unlock();
    return found;
}

static void forget_overlapping(struct range range)
{
    for (struct range_node *node; (node = range_tree_find(regions, range));)
        unlist((struct region *)node);
}

static void addresses_reused(struct range range)
{
    check_lock();
    streams_catch_up();
    forget_overlapping(range);
    struct region *sides[2];
    find_neighbours(range.start, &sides[0], &sides[1]);
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i] && sides[i]->is_freed && sides[i]->extent.start < range_end(range) &&
            range.start < range_end(sides[i]->extent))
            unlist(sides[i]);
    check_unlock();
}

struct region *region_add(const struct observed_memory *memory, const struct stack *stack, uint32_t birth)
{
    struct region *region = check_allocate(sizeof *region);
    bool is_private = memory->kind <= OBSERVED_VARIABLE;
    *region = (struct region){{memory->range},
                              memory->extent,
                              memory->kind,
                              memory->context,
                              memory->name ? strdup(memory->name) : NULL,
                              stack,
                              .is_shared = !is_private,
                              .is_listed = true,
                              .birth = birth,
                              .origin = align_down(memory->range.start, SHADOW_PAGE_BYTES)};
    region->pages = check_allocate(page_count(region) * sizeof *region->pages);
    for (size_t i = 0; memory->kind == OBSERVED_VARIABLE && i < page_count(region); i++)
        region->pages[i].is_defined = true;
    forget_overlapping(memory->range);
    range_tree_insert(&regions, &region->node);
    return region;
}

void region_add_block(const struct observed_memory *memory, uint64_t call)
{
    check_lock();
    addresses_reused(memory->range);
    if (block_count < MOST_BLOCKS) {
        block_count++;
        region_add(memory, NULL, 0)->made_at = call;
    }
    check_unlock();
}

static void report_unordered(const struct region *region, const struct operation *later, uint32_t earlier_number,
                             const char *what)
{
    const struct operation *earlier = operation_at(earlier_number);
    if (!report_is_new(FINDING_USE_AFTER_FREE, (uintptr_t)later->stack, (uintptr_t)earlier->stack))
        return;
    struct report report;
    report_begin(&report, FINDING_USE_AFTER_FREE, "%s, since nothing orders their streams", what);
    const struct operation *sides[] = {later, earlier};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        fputs(i ? "  and " : "  between ", report.text);
        operation_print(report.text, sides[i]);
        report_add_stack(&report, sides[i]->stack);
    }
    region_print(report.text, region->node.range.start);
    report_end(&report);
}

void region_note_user(struct region *region, const struct standing *standing)
{
    region->users[standing->operation->slot] = standing->operation->number;
    if (region->birth && !standing_follows(standing, region->birth))
        report_unordered(region, standing->operation, region->birth, "memory may be used before it is allocated");
}

void regions_free(struct range range, const struct stack *stack, const struct standing *standing)
{
    for (struct region *region; range.bytes && (region = (struct region *)range_tree_find(regions, range));) {
        uint64_t next = MIN(range_end(region->node.range), range_end(range));
        range = (struct range){next, range_end(range) - next};
        if (region->is_freed)
            continue;
        for (unsigned slot = 0; standing && slot < STREAM_SLOTS; slot++)
            if (region->users[slot] && !standing_follows(standing, region->users[slot]))
                report_unordered(region, standing->operation, region->users[slot], "memory may be freed while in use");
        region->freed_by = stack;
        region->is_freed = true;
        tidy(region);
    }
}

static void exported(uint64_t address)
{
    check_lock();
    streams_catch_up();
    struct region *region = region_around(address);
    if (region)
        region->is_shared = true;
    check_unlock();
}

/* ---- In words ---- */

static const char *const kind_names[] = {
    [OBSERVED_DEVICE] = "device memory",   [OBSERVED_POOL] = "pool memory",
    [OBSERVED_GRAPH] = "graph memory",     [OBSERVED_VARIABLE] = "the variable ",
    [OBSERVED_MAPPING] = "mapped memory",  [OBSERVED_IMPORTED] = "another process's memory",
    [OBSERVED_PINNED] = "pinned memory",   [OBSERVED_REGISTERED] = "registered memory",
    [OBSERVED_MANAGED] = "managed memory", [OBSERVED_HEAP] = "a kernel's heap memory",
};

static void print_caller(FILE *text, const struct stack *stack, uint64_t call)
{
    struct frame frames[MOST_FRAMES];
    if (stack)
        stack_print(text, stack);
    for (unsigned i = 0, count = stack ? 0 : code_frames(call, frames); i < count; i++)
        frame_print(text, i, &frames[i]);
}

void region_print(FILE *text, uint64_t address)
{
    struct region *below, *above;
    find_neighbours(address, &below, &above);
    const struct region *region = nearer(below, above, address);
    if (!region || distance(region, address) > FARTHEST_NAMED_BYTES) {
        fprintf(text, "  %#lx is near no allocation of CUDA's; it may be a pointer of the host, or none at all\n",
                address);
        return;
    }
    struct range range = region->node.range;
    char name[FRAME_TEXT_BYTES];
    symbols->demangle(region->name ?: "", name);
    bool is_inside = holds(range, address);
    fprintf(text, "  %#lx is %lu bytes %s %lu bytes of %s%s at %#lx\n", address,
            is_inside ? address - range.start : distance(region, address),
            is_inside               ? "inside"
            : address < range.start ? "before"
                                    : "after",
            range.bytes, kind_names[region->kind], name, range.start);
    if (region->is_freed) {
        fputs("  freed by\n", text);
        print_caller(text, region->freed_by, region->freed_at);
    }
    if (!region->name) {
        fputs("  allocated by\n", text);
        print_caller(text, region->made_by, region->made_at);
    }
}

/* ---- Leaks ---- */

static struct region *region_from(uint64_t address)
{
    return (struct region *)range_tree_find(regions, (struct range){address, UINT64_MAX - address});
}

#define FOR_EACH_REGION(each, start) \
    for (struct region * (each) = region_from(start); (each); (each) = region_from(range_end((each)->node.range)))

static bool is_leaked(const struct region *region, const void *context)
{
    return !region->is_freed && region->context && (!context || region->context == context);
}

void regions_report_leaks(const void *context, const char *when)
{
    check_lock();
    streams_catch_up();
    FOR_EACH_REGION (region, 0) {
        const struct stack *stack = region->made_by;
        if (!is_leaked(region, context) || !report_is_new(FINDING_LEAK, (uintptr_t)stack, 0) ||
            !report_is_wanted(FINDING_LEAK, stack_is_of_library(stack)))
            continue;
        uint64_t bytes = 0, count = 0;
        FOR_EACH_REGION (other, region->node.range.start) {
            if (other->made_by == stack && is_leaked(other, context)) {
                bytes += other->node.range.bytes;
                count++;
            }
        }
        struct report report;
        report_begin(&report, FINDING_LEAK, "%lu bytes of %s in %lu allocation%s are not freed %s", bytes,
                     kind_names[region->kind], count, count == 1 ? "" : "s", when);
        fputs("  allocated by\n", report.text);
        report_add_stack(&report, stack);
        report_end(&report);
    }
    check_unlock();
}

static void context_ends(const void *context, bool is_reset)
{
    if (is_reset || check_options.finds_leaks)
        regions_report_leaks(context, is_reset ? "at the reset of their device" : "at the end of their context");
}

void regions_observe(struct observer *observer)
{
    observer->addresses_reused = addresses_reused;
    observer->exported = exported;
    observer->context_ends = context_ends;
}
