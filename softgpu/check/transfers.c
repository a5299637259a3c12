/* What copies and fills do to the shadow: they carry uninitialised bits along, and may race with other streams. */
#include "softgpu/check/shadow.h"

#include <string.h>

/* The bytes from an address to the end of its page or its region. `region` is NULL for memory that has no shadow. */
struct piece {
    struct region *region;
    uint64_t address, bytes;
};

static void report_freed(const struct standing *standing, uint64_t address)
{
    if (!report_is_new(FINDING_USE_AFTER_FREE, (uintptr_t)standing->operation->stack, 0))
        return;
    struct report report;
    report_begin(&report, FINDING_USE_AFTER_FREE, "a transfer touches %#lx, which has been freed", address);
    fputs("  it is ", report.text);
    operation_print(report.text, standing->operation);
    report_add_stack(&report, standing->operation->stack);
    region_print(report.text, address);
    report_end(&report);
}

static struct piece piece_at(uint64_t address, uint64_t bytes, const struct standing *standing)
{
    struct region *region = address ? region_around(address) : NULL;
    if (!region || address - region->node.range.start >= region->node.range.bytes)
        return (struct piece){NULL, address, bytes};
    if (region->is_freed) {
        /* Addresses that have gone back to the system may be the host's by now. */
        if ((region->kind == OBSERVED_POOL || region->kind == OBSERVED_GRAPH) && !standing->operation->is_late)
            report_freed(standing, address);
        return (struct piece){NULL, address, bytes};
    }
    region_note_user(region, standing);
    uint64_t end = MIN(range_end(region->node.range), align_up(address + 1, SHADOW_PAGE_BYTES));
    return (struct piece){region, address, MIN(bytes, end - address)};
}

static void check_touch(const struct standing *standing, touch earlier, bool wrote, uint64_t address, bool writes)
{
    const struct operation *operation = standing->operation;
    /* A copy is how the host polls a flag that a kernel sets, and sets one that a kernel polls. */
    if (!earlier.operation || standing_follows(standing, earlier.operation) || earlier.manner >= MANNER_DEVICE ||
        operation_at(earlier.operation)->has_fenced ||
        !report_is_new(FINDING_STREAM_RACE, (uintptr_t)operation->stack,
                       (uintptr_t)operation_at(earlier.operation)->stack))
        return;
    struct report report;
    report_begin(&report, FINDING_STREAM_RACE, "a transfer %s %#lx, and nothing orders it after another stream's %s",
                 writes ? "writes" : "reads", address, wrote ? "write" : "read");
    fputs("  it is ", report.text);
    operation_print(report.text, operation);
    report_add_stack(&report, operation->stack);
    report_add_touch(&report, earlier, wrote);
    region_print(report.text, address);
    report_end(&report);
}

static bool is_whole_page(struct piece piece)
{
    return piece.bytes == SHADOW_PAGE_BYTES && !page_at(piece.region, piece.address)->detail;
}

static void note_access(struct piece piece, const struct standing *standing, bool writes)
{
    unsigned own = writes ? TOUCH_WRITE : TOUCH_READ, rivals = writes ? GLOBAL_TOUCHES : TOUCH_WRITE + 1;
    uint32_t number = standing->operation->number;
    if (is_whole_page(piece)) {
        uint32_t *operations = page_at(piece.region, piece.address)->operations;
        for (unsigned i = 0; i < rivals; i++)
            check_touch(standing, (touch){{operations[i]}}, i == TOUCH_WRITE, piece.address, writes);
        operations[own] = number;
        return;
    }
    struct page_detail *detail = detail_at(piece.region, piece.address);
    for (uint64_t address = piece.address, end = address + piece.bytes, next; address < end; address = next) {
        next = MIN(end, align_up(address + 1, WORD_BYTES));
        unsigned bytes = ((1U << (next - address)) - 1) << address % WORD_BYTES;
        touch *touches = &detail->touches[address % SHADOW_PAGE_BYTES / WORD_BYTES * GLOBAL_TOUCHES];
        for (unsigned i = 0; i < rivals; i++)
            if (touches[i].bytes & bytes)
                check_touch(standing, touch_load(&touches[i]), i == TOUCH_WRITE, address, writes);
        touch_store(&touches[own], (touch){{number, .bytes = bytes}});
    }
}

static void carry_bits(struct piece to, struct piece from)
{
    const struct page *source = from.region && !from.region->is_shared ? page_at(from.region, from.address) : NULL;
    const struct page_detail *bits = source ? source->detail : NULL;
    bool is_defined = !source || source->is_defined;
    if (!bits && is_whole_page(to)) {
        page_at(to.region, to.address)->is_defined = is_defined;
        return;
    }
    uint8_t *undefined = &detail_at(to.region, to.address)->undefined[to.address % SHADOW_PAGE_BYTES];
    if (bits)
        memmove(undefined, &bits->undefined[from.address % SHADOW_PAGE_BYTES], to.bytes);
    else
        memset(undefined, is_defined ? 0 : UINT8_MAX, to.bytes);
}

static void apply_row(uint64_t to_address, uint64_t from_address, uint64_t bytes, const struct standing *standing)
{
    for (uint64_t done = 0; done < bytes;) {
        struct piece to = piece_at(to_address ? to_address + done : 0, bytes - done, standing);
        struct piece from = piece_at(from_address ? from_address + done : 0, to.bytes, standing);
        to.bytes = from.bytes;
        if (from.region)
            note_access(from, standing, false);
        if (to.region) {
            note_access(to, standing, true);
            carry_bits(to, from);
        }
        done += to.bytes;
    }
}

static uint64_t row_address(const struct observed_rows *rows, size_t row, size_t slice)
{
    return rows->address ? rows->address + row * rows->pitch + slice * rows->slice_pitch : 0;
}

void transfer_apply(const struct observed_transfer *transfer, const struct standing *standing)
{
    for (size_t slice = 0; transfer->row_bytes && slice < transfer->slices; slice++)
        for (size_t row = 0; row < transfer->rows; row++)
            apply_row(row_address(&transfer->to, row, slice), row_address(&transfer->from, row, slice),
                      transfer->row_bytes, standing);
}
