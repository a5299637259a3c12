/* Barriers that only a part of a block reaches.
 *
 * A thread may return before a barrier: the hardware stops waiting for it, and much code counts on that. What is wrong
 * is to go around one. That shows when threads meet at two different barriers, or when those that have waited come to
 * the very store after which the others exited. */
#include "softgpu/check/grid.h"

void barriers_note_arrival(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct watched_block *block = warp->watched->block;
    warp->watched->last_store_lanes &= ~lanes;
    bool is_plain = step->instruction->sources[0].kind == SASS_IMMEDIATE && !immediate(step, 0) &&
                    !value_at(input(warp, step, 1), first_lane(lanes)) && step->modifiers.mode != SASS_BAR_ARV;
    struct footprint here = {step->address, warp->index, first_lane(lanes)};
    if (is_plain && !block->first_arrival.address)
        block->first_arrival = here;
    else if (is_plain && block->first_arrival.address != step->address && !block->other_arrival.address)
        block->other_arrival = here;
}

void barriers_note_exit(struct warp *warp, uint32_t lanes)
{
    const struct watched_warp *watch = warp->watched;
    if (lanes & watch->last_store_lanes)
        watch->block->exited_after =
            (struct footprint){watch->last_store, warp->index, first_lane(lanes & watch->last_store_lanes)};
}

static void report_divergence(struct block *block, struct footprint waiter, struct footprint other, const char *what)
{
    const struct watched_cluster *cluster = block->cluster->watched;
    const struct footprint sides[] = {waiter, other};
    struct report report;
    if (!report_is_wanted(FINDING_DIVERGENT_BARRIER, cluster->grid->is_of_library))
        return;
    report_begin(&report, FINDING_DIVERGENT_BARRIER, "some threads of a block wait at a barrier that others %s", what);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        fputs(i ? "  that other place is reached " : "  the barrier is reached ", report.text);
        report_add_thread(&report, cluster->grid->standing.operation, cluster->first_block + block->rank, sides[i].warp,
                          sides[i].lane);
        report_add_code(&report, sides[i].address);
    }
    report_end(&report);
}

void barriers_note_store(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct watched_warp *watch = warp->watched;
    struct watched_block *block = watch->block;
    watch->last_store_lanes = lanes | (watch->last_store == step->address ? watch->last_store_lanes : 0);
    watch->last_store = step->address;
    if (UNLIKELY(block->bypassed_store.address == step->address) &&
        report_is_new(FINDING_DIVERGENT_BARRIER, block->bypassed_barrier.address, 0))
        report_divergence(warp->block, block->bypassed_barrier, block->bypassed_store,
                          "go around, to a store behind it");
}

/* A compiler may copy a barrier into several branches, and only the line table tells. */
static bool are_two_in_source(uint64_t one, uint64_t other)
{
    struct frame frames[2][MOST_FRAMES];
    unsigned count = code_frames(one, frames[0]), other_count = code_frames(other, frames[1]);
    bool differ = count != other_count;
    for (unsigned i = 0; !differ && i < count; i++)
        differ = frames[0][i].line != frames[1][i].line;
    return differ && frames[0]->line && frames[1]->line;
}

/* Before Hopper, ptxas sends a divergent warp to a subroutine that ends with the barrier and has no line of its own.
 * The call then stands for the barrier. The thread still waits, so it holds its return address. */
static struct footprint in_source(const struct block *block, struct footprint arrival)
{
    const struct code *code = code_at(arrival.address);
    uint64_t start = code ? code->node.range.start : 0;
    struct sass_instruction next, call;
    if (!code_instruction_at(code, arrival.address - start + SASS_INSTRUCTION_BYTES, &next) || next.opcode != SASS_RET)
        return arrival;
    for (const struct sass_operand *source = next.sources; source < next.sources + SASS_MAX_SOURCES; source++) {
        if (source->kind != SASS_REGISTER || source->index >= block->cluster->grid->launch.registers)
            continue;
        uint32_t offset =
            block->warps[arrival.warp]->rows[ROW_REGISTER + source->index].lane[arrival.lane] - SASS_INSTRUCTION_BYTES;
        if (code_instruction_at(code, offset, &call) && call.opcode == SASS_CALL)
            arrival.address = start + offset;
    }
    return arrival;
}

void barriers_judge(struct block *block, unsigned number)
{
    struct watched_block *watch = block->warps[0]->watched->block;
    struct footprint first = watch->first_arrival, other = watch->other_arrival;
    if (number || !first.address)
        return;
    if (other.address) {
        struct footprint one = in_source(block, first), two = in_source(block, other);
        if (report_is_new(FINDING_DIVERGENT_BARRIER, one.address, two.address) &&
            are_two_in_source(one.address, two.address))
            report_divergence(block, one, two, "do not reach, since they wait at another");
    }
    watch->bypassed_barrier = first;
    watch->bypassed_store = watch->exited_after.address > first.address ? watch->exited_after : (struct footprint){0};
    watch->first_arrival = watch->other_arrival = watch->exited_after = (struct footprint){0};
}
