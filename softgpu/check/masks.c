/* The masks of shuffles, votes and __syncwarp.
 *
 * Where ptxas knows that the lanes are together, no instruction takes the mask. It then keeps the mask in a register
 * all the same, and lists that in the cubin. Our JIT leaves a constant one in a WARPSYNC that never runs. */
#include "softgpu/check/grid.h"

enum { FILE_SHIFT = 24, FILE_OF_REGISTERS = 0x05, FILE_OF_UNIFORMS = 0x0b };

unsigned masks_find_row(const struct step *step)
{
    const struct code *code = code_at(step->address);
    for (size_t i = 0; code && i < code->collective_count; i++) {
        uint32_t offset, place;
        memcpy(&offset, code->collective_offsets + i * sizeof offset, sizeof offset);
        memcpy(&place, code->collective_masks + i * sizeof place, sizeof place);
        uint32_t file = place >> FILE_SHIFT, number = place % (1U << FILE_SHIFT);
        if (offset != step->address - code->node.range.start)
            continue;
        if (file == FILE_OF_REGISTERS && number < MAX_REGISTERS)
            return ROW_REGISTER + number;
        if (file == FILE_OF_UNIFORMS && number < ROW_REGISTER - ROW_UNIFORM - 1)
            return ROW_UNIFORM + number;
    }
    return ROW_ZERO;
}

static void meet(struct warp *warp, struct input masks, uint32_t lanes, uint32_t present)
{
    for (uint32_t left = lanes, done; left; left &= ~done) {
        unsigned lane = first_lane(left);
        uint32_t mask = value_at(masks, lane);
        struct report report;
        if (!has_lane(mask, lane) && report_in_thread(&report, warp, lane, FINDING_WARP_MASK, 0,
                                                      "lane %u is not in its own mask, %#x", lane, mask))
            report_end(&report);
        order_meet(warp, mask & present);
        done = mask | 1U << lane;
    }
}

/* Lanes that wait at a WARPSYNC do nothing meanwhile, so they may meet each newcomer at once. */
void masks_synchronize(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t present = lanes;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->state >= PATH_AT_WARPSYNC && path->state <= PATH_AT_COLLECTIVE)
            present |= path->lanes;
    struct row masks;
    read_values(warp, step, 0, &masks);
    meet(warp, (struct input){&masks, UINT32_MAX, has_source(step, 0) ? 0 : ALL_LANES}, lanes, present);
}

void masks_run_collective(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input masks = {&warp->rows[step_site(step)], UINT32_MAX, step_site(step) ? 0 : ALL_LANES};
    meet(warp, masks, lanes, lanes);

    /* A shuffle of each lane's own bit tells which lane each one reads. */
    uint32_t absent = 0;
    if (step->instruction->opcode == SASS_SHFL && (lanes != ALL_LANES || step_site(step))) {
        struct row read;
        propagate_by_handler(warp, step, lanes, 1U << 1 | 1U << 2, &lane_bits, &read);
        FOR_EACH_LANE (lane)
            absent |= lane_if(!(read.lane[lane] & value_at(masks, lane)), lane);
    }
    step->run(warp, step, lanes);
    if (absent & lanes)
        bits_spoil(warp, step->destinations[0].row, absent & lanes, ORIGIN_SHUFFLE);
}
