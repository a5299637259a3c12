/* Moves between registers, predicates and special registers. */
#include "softgpu/sm/chain.h"

#include <time.h>

enum {
    WHOLE_QUAD = 0xf,
    PREDICATE_BITS = 7,
    CLOCK_MEGAHERTZ = 1980,
    WARP_FIELD_SHIFT = 8, /* in SR_VIRTID and SR_VIRTCFG */
    TID_Y_SHIFT = 16,     /* in SR_TID */
    TID_Z_SHIFT = 26,
};

/* Whether only some lanes of each quad move. */
static unsigned mov_form(const struct step *step)
{
    return immediate(step, 1) != WHOLE_QUAD && has_source(step, 1);
}

INLINE void mov(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    const uint32_t every_quad = 0x11111111;
    struct row d;
    FOR_EACH_PART (part)
        PARTS(&d)[part] = part_of(integer_input(warp, step, 0, false), part);
    write_result(warp, step, &d, form ? lanes & immediate(step, 1) * every_quad : lanes);
}
SPECIALISE(mov, 1)

INLINE void sel(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    struct input a = integer_input(warp, step, 0, false), b = integer_input(warp, step, 1, false);
    struct row d;
    FOR_EACH_PART (part)
        PARTS(&d)[part] = blend(condition(warp, step, 2), part, part_of(a, part), part_of(b, part));
    write_result(warp, step, &d, lanes);
}
SPECIALISE_ONCE(sel)

/* The predicates that source 1 may ask for. */
INLINE uint32_t predicate_mask(const struct step *step)
{
    return (step->sources[1].row == ROW_ZERO ? immediate(step, 1) : UINT32_MAX) % (1 << PREDICATE_BITS);
}

INLINE void p2r(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    const uint32_t *predicates = &warp->predicates[step->instruction->opcode == SASS_UP2UR ? PREDICATE_UNIFORM : 0];
    struct input a = input(warp, step, 0), masks = input(warp, step, 1);
    unsigned shift = 8 * step->modifiers.part;
    struct row d;
    FOR_EACH_PART (part) {
        word_vector bits = {0}, mask = (part_of(masks, part) & UINT8_MAX) << shift;
        FOR_EACH_UNROLLED (bit, PREDICATE_BITS)
            bits = blend(predicates[bit], part, bits | 1U << bit, bits);
        PARTS(&d)[part] = (bits << shift & mask) | (part_of(a, part) & ~mask);
    }
    write_result(warp, step, &d, lanes);
}
SPECIALISE_ONCE(p2r)

INLINE void r2p(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    bool is_uniform = step->instruction->opcode == SASS_UR2UP;
    uint32_t *predicates = &warp->predicates[is_uniform ? PREDICATE_UNIFORM : 0];
    struct input a = input(warp, step, 0), masks = input(warp, step, 1);
    enum sass_swizzle swizzle = step->instruction->sources[0].swizzle;
    unsigned shift = swizzle == SASS_WHOLE ? 0 : 8 * (swizzle - SASS_B1 + 1);
    FOR_EACH_BIT (bit, predicate_mask(step)) {
        uint32_t values = LANES_WHERE(lane, value_at(a, lane) & 1U << (shift + bit));
        uint32_t written = is_uniform ? ALL_LANES : lanes;
        if (step->sources[1].row != ROW_ZERO)
            written &= LANES_WHERE(lane, value_at(masks, lane) & 1U << bit);
        predicates[bit] = (values & written) | (predicates[bit] & ~written);
    }
}
SPECIALISE_ONCE(r2p)

/* The predicate marks the lanes whose value is not the one taken, so that a loop can serve them in turn. */
INLINE void r2ur(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    struct input a = input(warp, step, 0);
    uint32_t value = value_at(a, first_lane(lanes));
    uint32_t differ = has_flag(step, SASS_R2UR_OR) ? warp->predicates[step->destinations[1].predicate] : 0;
    differ |= LANES_WHERE(lane, value_at(a, lane) != value);
    write_same(warp, step, value, lanes);
    write_predicate(warp, step, 1, differ, lanes);
}
SPECIALISE_ONCE(r2ur)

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
INLINE uint64_t warp_special(struct warp *warp, enum sass_special_register special)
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
    case SASS_SR_VIRTUALSMID: {
        uint64_t number = block->cluster->number * grid->cluster_blocks + block->rank;
        return launch->sm_count ? launch->sms[number % launch->sm_count] : number % model_of(grid)->count;
    }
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
INLINE bool lane_special(const struct warp *warp, enum sass_special_register special, struct row *restrict d)
{
    const struct row *thread = &warp->rows[ROW_THREAD_INDEX];
    switch (special) {
    case SASS_SR_TID_X:
    case SASS_SR_TID_Y:
    case SASS_SR_TID_Z:
        FOR_EACH_PART (part)
            PARTS(d)[part] = PARTS(&thread[special - SASS_SR_TID_X])[part];
        return true;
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

/* None of these can fault. */
static const uint8_t common_specials[] = {SASS_SR_TID_X,   SASS_SR_TID_Y,  SASS_SR_CTAID_X,  SASS_SR_CTAID_Y,
                                          SASS_SR_CTAID_Z, SASS_SR_LANEID, SASS_SR_CGACTAID, SASS_SR_ZERO};

/* Its lowest bit says whether the result is a pair. */
static unsigned read_special_form(const struct step *step)
{
    const struct sass_instruction *instruction = step->instruction;
    return 2 * FORM_AMONG(common_specials, instruction->sources[0].index) + (instruction->destinations[0].count == 2);
}

/* S2R, S2UR and CS2R. */
INLINE void read_special(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    enum sass_special_register special = VALUE_OF_FORM(common_specials, form / 2, step->instruction->sources[0].index);
    struct row d[2];
    if (lane_special(warp, special, d)) {
        if (UNLIKELY(step->destinations[0].always))
            broadcast(d, d->lane[first_lane(lanes)]);
        write_result(warp, step, d, lanes);
        return;
    }
    uint64_t value = warp_special(warp, special);
    broadcast(&d[0], value);
    broadcast(&d[1], value >> 32);
    write_results(warp, step, d, 1 + form % 2, lanes);
}
SPECIALISE(read_special, 16)

const struct behaviour move_behaviours[] = {
    {SASS_MOV, SPECIALISED(mov, 0)},
    {SASS_SEL, SPECIALISED(sel, 0)},
    {SASS_P2R, SPECIALISED(p2r, 0)},
    {SASS_R2P, SPECIALISED(r2p, 0)},
    {SASS_R2UR, SPECIALISED(r2ur, SASS_R2UR_OR)},
    {SASS_S2R, SPECIALISED(read_special, 0)},
    {SASS_S2UR, SPECIALISED(read_special, 0)},
    {SASS_CS2R, SPECIALISED(read_special, 0)},
    {0},
};
