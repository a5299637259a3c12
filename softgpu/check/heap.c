/* malloc and free within a kernel. The driver's functions are watched from outside: their arguments and results make
 * regions, and their own accesses to the heap are not checked. */
#include "softgpu/check/grid.h"

enum {
    ARGUMENT_REGISTER = 4, /* the first pair, and the result too */
    HEADER_BYTES = 16,     /* in front of each block, which is a multiple of this */
};

enum heap_function heap_function_of(const struct code *code)
{
    static const char *const names[] = {
        [HEAP_MALLOC] = "malloc", [HEAP_ALIGNED_MALLOC] = "__cuda_syscall_aligned_malloc", [HEAP_FREE] = "free"};
    for (enum heap_function function = 0; code && function < HEAP_NONE; function++)
        if (!strcmp(code->name, names[function]))
            return function;
    return HEAP_NONE;
}

static uint64_t argument_of(const struct warp *warp, unsigned lane)
{
    return pair_at(&warp->rows[ROW_REGISTER + ARGUMENT_REGISTER], lane);
}

static void free_block(struct warp *warp, unsigned lane, uint64_t address)
{
    struct region *region = region_around(address);
    struct report report;
    if (!region)
        return;
    if (region->kind == OBSERVED_HEAP && region->node.range.start == address && !region->is_freed) {
        region->freed_at = warp->watched->last_call;
        regions_free(region->node.range, NULL, NULL);
    } else if (report_in_thread(&report, warp, lane, FINDING_MISUSE, warp->watched->last_call,
                                "a kernel frees %#lx, which is no live result of malloc", address)) {
        region_print(report.text, address);
        report_end(&report);
    }
}

void heap_enter(struct warp *warp, enum heap_function function, uint32_t lanes)
{
    check_lock();
    FOR_EACH_BIT (lane, lanes) {
        if (function == HEAP_FREE)
            free_block(warp, lane, argument_of(warp, lane));
        else
            warp->watched->asked_bytes[function][lane] = argument_of(warp, lane);
    }
    check_unlock();
}

void heap_leave(struct warp *warp, enum heap_function function, uint32_t lanes)
{
    FOR_EACH_BIT (lane, function == HEAP_FREE ? 0 : lanes) {
        struct range range = {argument_of(warp, lane), warp->watched->asked_bytes[function][lane]};
        struct range extent = {range.start - HEADER_BYTES, align_up(range.bytes, HEADER_BYTES) + 2 * HEADER_BYTES};
        if (range.start && range.bytes)
            region_add_block(&(struct observed_memory){range, extent, OBSERVED_HEAP}, warp->watched->last_call);
    }
}
