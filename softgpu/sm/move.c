/* Moves between registers, predicates and special registers. */
#include "softgpu/sm/instructions.h"

#include <time.h>

enum {
    WHOLE_QUAD = 0xf,
    PREDICATE_BITS = 7,
    CLOCK_MEGAHERTZ = 1980,
    WARP_FIELD_SHIFT = 8, /* in SR_VIRTID and SR_VIRTCFG */
    TID_Y_SHIFT = 16,     /* in SR_TID */
    TID_Z_SHIFT = 26,
};

static void mov(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const uint32_t every_quad = 0x11111111;
    struct input a = input(warp, step, 0);
    struct row d;
    FOR_EACH_LANE (lane)
        d.lane[lane] = value_at(a, lane);
    if (UNLIKELY(immediate(step, 1) != WHOLE_QUAD) && has_source(step, 1))
        lanes &= immediate(step, 1) * every_quad;
    write_result(warp, step, &d, lanes);
}

static void sel(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0), b = input(warp, step, 1);
    uint32_t takes_a = condition(warp, step, 2);
    struct row d;
    FOR_EACH_LANE (lane) {
        uint32_t x = value_at(a, lane), y = value_at(b, lane);
        d.lane[lane] = has_lane(takes_a, lane) ? x : y;
    }
    write_result(warp, step, &d, lanes);
}

static void p2r(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const uint32_t *predicates = &warp->predicates[step->instruction->opcode == SASS_UP2UR ? PREDICATE_UNIFORM : 0];
    struct input a = input(warp, step, 0), masks = input(warp, step, 1);
    unsigned shift = 8 * step->modifiers.part;
    struct row d = {0};
    for (unsigned bit = 0; bit < PREDICATE_BITS; bit++)
        FOR_EACH_LANE (lane)
            d.lane[lane] |= (uint32_t)has_lane(predicates[bit], lane) << bit;
    FOR_EACH_LANE (lane) {
        uint32_t mask = (value_at(masks, lane) & UINT8_MAX) << shift;
        d.lane[lane] = (d.lane[lane] << shift & mask) | (value_at(a, lane) & ~mask);
    }
    write_result(warp, step, &d, lanes);
}

static void r2p(struct warp *warp, const struct step *step, uint32_t lanes)
{
    bool is_uniform = step->instruction->opcode == SASS_UR2UP;
    uint32_t *predicates = &warp->predicates[is_uniform ? PREDICATE_UNIFORM : 0];
    struct input a = input(warp, step, 0), masks = input(warp, step, 1);
    enum sass_swizzle swizzle = step->instruction->sources[0].swizzle;
    unsigned shift = swizzle == SASS_WHOLE ? 0 : 8 * (swizzle - SASS_B1 + 1);
    for (unsigned bit = 0; bit < PREDICATE_BITS; bit++) {
        uint32_t values = 0, written = 0;
        FOR_EACH_LANE (lane) {
            values |= lane_if(value_at(a, lane) >> (shift + bit) & 1, lane);
            written |= lane_if(value_at(masks, lane) >> bit & 1, lane);
        }
        written &= is_uniform ? ALL_LANES : lanes;
        predicates[bit] = (values & written) | (predicates[bit] & ~written);
    }
}

/* The predicate marks the lanes whose value is not the one taken, so that a loop can serve them in turn. */
static void r2ur(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input a = input(warp, step, 0);
    uint32_t value = value_at(a, first_lane(lanes));
    uint32_t differ = has_flag(step, SASS_R2UR_OR) ? warp->predicates[step->destinations[1].predicate] : 0;
    FOR_EACH_LANE (lane)
        differ |= lane_if(value_at(a, lane) != value, lane);
    write_same(warp, step, value, lanes);
    write_predicate(warp, step, 1, differ, lanes);
}

/* ---- Special registers ---- */

/* Both clocks follow the host's, so a kernel that waits for some time does so. */
static uint64_t read_clock(struct warp *warp, bool in_cycles)
{
    struct timespec now;
    clock_gettime(in_cycles ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
    warp->worker->polled = true;
    if (in_cycles)
        return now.tv_sec * UINT64_C(1000000) * CLOCK_MEGAHERTZ + now.tv_nsec * CLOCK_MEGAHERTZ / 1000;
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* A register that is the same in all lanes. The clocks have 64 bits. */
static uint64_t warp_special(struct warp *warp, enum sass_special_register special)
{
    const struct block *block = warp->block;
    const struct grid *grid = block->cluster->grid;
    const struct sm_launch *launch = &grid->launch;
    switch (special) {
    case SASS_SR_ZERO:
    case SASS_SR_CGASIZE:                       /* a grid has one shape of cluster */
    case SASS_SR_PM0 ... SASS_SR_PM7: return 0; /* no profiler has set these counters to count anything */
    case SASS_SR_CTAID_X: return block->index[0];
    case SASS_SR_CTAID_Y: return block->index[1];
    case SASS_SR_CTAID_Z: return block->index[2];
    case SASS_SR_CGACTAID: return block->rank;
    case SASS_SR_NTID: return grid->block_threads;
    case SASS_SR_VIRTCFG: return model_of(grid)->warps << WARP_FIELD_SHIFT | WARP_LANES;
    case SASS_SR_VIRTUALSMID:
        return (block->cluster->number * grid->cluster_blocks + block->rank) % model_of(grid)->count;
    case SASS_SR_SWINHI: return launch->shared_window >> 32;
    case SASS_SR_SWINLO: return (uint32_t)launch->shared_window;
    case SASS_SR_LWINHI: return launch->local_window >> 32;
    case SASS_SR_LWINLO: return (uint32_t)launch->local_window;
    case SASS_SR_SWINSZ:
    case SASS_SR_LWINSZ: return WINDOW_BYTES;
    case SASS_SR_SMEMSZ: return launch->shared_bytes;
    case SASS_SR_LMEMLOSZ: return launch->local_low_bytes;
    case SASS_SR_LMEMHIOFF: return WINDOW_BYTES - launch->local_high_bytes;
    case SASS_SR_CLOCK:
    case SASS_SR_CLOCKLO: return read_clock(warp, true);
    case SASS_SR_CLOCKHI: return read_clock(warp, true) >> 32;
    case SASS_SR_GLOBALTIMERLO: return read_clock(warp, false);
    case SASS_SR_GLOBALTIMERHI: return read_clock(warp, false) >> 32;
    default: fault_unsupported(warp, "this special register");
    }
}

/* Gives false for a register that is the same in all lanes. */
static bool lane_special(const struct warp *warp, enum sass_special_register special, struct row *restrict d)
{
    const struct row *thread = &warp->rows[ROW_THREAD_INDEX];
    switch (special) {
    case SASS_SR_TID_X:
    case SASS_SR_TID_Y:
    case SASS_SR_TID_Z: *d = thread[special - SASS_SR_TID_X]; return true;
    case SASS_SR_TID:
        FOR_EACH_LANE (lane)
            d->lane[lane] =
                thread[0].lane[lane] | thread[1].lane[lane] << TID_Y_SHIFT | thread[2].lane[lane] << TID_Z_SHIFT;
        return true;
    case SASS_SR_LANEID:
    case SASS_SR_VIRTID:
        FOR_EACH_LANE (lane)
            d->lane[lane] = lane | (special == SASS_SR_VIRTID ? warp->index << WARP_FIELD_SHIFT : 0);
        return true;
    case SASS_SR_EQMASK:
    case SASS_SR_LTMASK:
    case SASS_SR_LEMASK:
    case SASS_SR_GTMASK:
    case SASS_SR_GEMASK:
        FOR_EACH_LANE (lane) {
            uint32_t own = lane_bits.lane[lane], below = own - 1;
            d->lane[lane] = special == SASS_SR_EQMASK   ? own
                            : special == SASS_SR_LTMASK ? below
                            : special == SASS_SR_LEMASK ? below | own
                            : special == SASS_SR_GTMASK ? ~(below | own)
                                                        : ~below;
        }
        return true;
    default: return false;
    }
}

/* S2R, S2UR and CS2R. */
static void read_special(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct sass_instruction *instruction = step->instruction;
    struct row d[2];
    if (lane_special(warp, instruction->sources[0].index, d)) {
        if (instruction->opcode == SASS_S2UR)
            broadcast(d, d->lane[first_lane(lanes)]);
        write_result(warp, step, d, lanes);
        return;
    }
    uint64_t value = warp_special(warp, instruction->sources[0].index);
    broadcast(&d[0], value);
    broadcast(&d[1], value >> 32);
    write_results(warp, step, d, instruction->destinations[0].count == 2 ? 2 : 1, lanes);
}

const struct behaviour move_behaviours[] = {
    {SASS_MOV, mov},
    {SASS_SEL, sel},
    {SASS_P2R, p2r},
    {SASS_R2P, r2p},
    {SASS_R2UR, r2ur, SASS_R2UR_OR},
    {SASS_S2R, read_special},
    {SASS_S2UR, read_special},
    {SASS_CS2R, read_special},
    {0},
};
