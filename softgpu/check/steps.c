/* What each instruction means to the checker. */
#include "softgpu/check/grid.h"

/* Loads and stores are known by the table's properties, so that a new form needs no row here. */
static enum role role_of(const struct step *step)
{
    const struct sass_opcode_info *info = &sass_opcodes[step->instruction->opcode];
    unsigned moves = info->properties & (SASS_LOADS | SASS_STORES);
    switch (plain_opcode(step)) {
    case SASS_LDGSTS: return ROLE_ASYNC_COPY;
    case SASS_REDAS: return ROLE_ATOMIC;
    case SASS_MOV: return step->guard == PREDICATE_TRUE ? ROLE_NONE : ROLE_MOVE;
    case SASS_IMAD: return step->guard != PREDICATE_TRUE && step->sources[0].row == ROW_ZERO ? ROLE_MOVE : ROLE_NONE;
    case SASS_NOP: return ROLE_OTHER;
    default: break;
    }
    if (moves && info->pipe == SASS_PIPE_MEMORY)
        return moves == SASS_LOADS ? ROLE_LOAD : moves == SASS_STORES ? ROLE_STORE : ROLE_ATOMIC;
    return info->properties & (SASS_ORDERS | SASS_JUMPS | SASS_COLLECTIVE) ? ROLE_OTHER : ROLE_NONE;
}

/* Lanes that wait at a WARPSYNC do nothing meanwhile, so they may meet each newcomer at once. */
static void meet_at_warpsync(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t present = lanes;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->state >= PATH_AT_WARPSYNC && path->state <= PATH_AT_COLLECTIVE)
            present |= path->lanes;
    for (uint32_t left = lanes, done; left; left &= ~done) {
        unsigned lane = first_lane(left);
        uint32_t mask = has_source(step, 0) ? value_at(input(warp, step, 0), lane) : ALL_LANES;
        struct report report;
        if (!has_lane(mask, lane) && report_in_thread(&report, warp, lane, FINDING_WARP_MASK, 0,
                                                      "lane %u is not in its own mask, %#x", lane, mask))
            report_end(&report);
        order_meet(warp, mask & present);
        done = mask | 1U << lane;
    }
}

static void shuffle(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint32_t absent = lanes == ALL_LANES ? 0 : bits_find_absent(warp, step, lanes);
    step->run(warp, step, lanes);
    if (absent)
        bits_spoil(warp, step->destinations[0].row, absent, ORIGIN_SHUFFLE);
}

static uint8_t scoreboard_bit(unsigned scoreboard)
{
    return scoreboard < SASS_SCOREBOARD_COUNT ? 1U << scoreboard : 0;
}

static void wait_for_scoreboards(struct watched_warp *watch, const struct step *step)
{
    enum { SCOREBOARD, MOST_PENDING, DRAINED };
    if (immediate(step, DRAINED) & watch->copy_scoreboards)
        flights_wait_for_copies(watch, 0);
    else if (step->modifiers.mode == SASS_DEPBAR_LE &&
             scoreboard_bit(immediate(step, SCOREBOARD)) & watch->copy_scoreboards)
        flights_wait_for_copies(watch, immediate(step, MOST_PENDING));
}

static void run_other(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct watched_warp *watch = warp->watched;
    const struct sass_instruction *instruction = step->instruction;
    switch (instruction->opcode) {
    case SASS_SYNCS:
    case SASS_ARRIVES: flights_use_barrier(warp, step, lanes); return;
    case SASS_SHFL:
        order_meet(warp, lanes);
        shuffle(warp, step, lanes);
        return;

    /* Where ptxas knows that the lanes are together, a NOP is all that is left of __syncwarp. */
    case SASS_NOP:
    case SASS_VOTE:
    case SASS_VOTEU:
    case SASS_MATCH:
    case SASS_REDUX: order_meet(warp, lanes); break;
    case SASS_BRA:
        if (step->modifiers.mode == SASS_BRA_DIV || step->modifiers.mode == SASS_BRA_CONV)
            order_meet(warp, lanes);
        break;
    case SASS_WARPSYNC: meet_at_warpsync(warp, step, lanes & condition(warp, step, 1)); break;
    case SASS_BAR:
        barriers_note_arrival(warp, step, lanes);
        order_arrive(warp, step, lanes);
        break;
    case SASS_UCGABAR_ARV:
        order_release(watch, watch->cluster->arrived);
        watch->follows_fence = false;
        break;
    case SASS_UCGABAR_WAIT:
        watch->awaits_cluster = lanes & warp->cluster_arrived;
        order_acquire(watch, watch->cluster->passed);
        break;
    case SASS_EXIT:
        if (lanes & condition(warp, step, 1)) {
            barriers_note_exit(warp, lanes & condition(warp, step, 1));
            order_exit(warp);
        }
        break;
    case SASS_CALL:
        if (has_flag(step, SASS_ABS) &&
            step->address - watch->cluster->grid->code.start < watch->cluster->grid->code.bytes)
            watch->last_call = step->address;
        break;
    case SASS_MEMBAR: order_fence(warp, step->modifiers.scope); break;
    case SASS_LDGDEPBAR:
    case SASS_UTMACMDFLUSH:
        watch->copies.committed++;
        watch->copy_scoreboards |= scoreboard_bit(instruction->control.write_scoreboard) |
                                   scoreboard_bit(instruction->control.read_scoreboard);
        break;
    case SASS_DEPBAR: wait_for_scoreboards(watch, step); break;
    case SASS_WARPGROUP:
        if (step->modifiers.mode == SASS_WARPGROUP_DEPBAR)
            flights_wait_for_products(warp, immediate(step, 0));
        break;
    default: break;
    }
    step->run(warp, step, lanes);
    if (sass_opcodes[instruction->opcode].pipe == SASS_PIPE_WARPGROUP && !warp->repeats_step)
        flights_note_product(warp, step);
}

static void run_unusual(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct watched_warp *watch = warp->watched;
    if (UNLIKELY(!step->instruction)) { /* the end of a page */
        step->run(warp, step, lanes);
        return;
    }
    if (UNLIKELY(step_role(step) == ROLE_UNKNOWN)) {
        enum role role = role_of(step);
        bool has_site = (role > ROLE_NONE && role < ROLE_MOVE) ||
                        (role == ROLE_OTHER && sass_opcodes[step->instruction->opcode].properties & SASS_ORDERS);
        ((struct step *)step)->note = role << SITE_BITS | (has_site ? site_of(step->address) : 0);
    }
    if (watch->copy_scoreboards & step->instruction->control.wait_mask)
        flights_wait_for_copies(watch, 0);
    if (watch->owes_sums && lanes)
        flights_check_sums(warp, step, lanes);
    if (watch->has_undefined)
        bits_follow(warp, step, lanes);
    if (step_role(step) == ROLE_MOVE)
        bits_note_skipped_move(warp, step, lanes);
    if (!lanes)
        return;
    switch (step_role(step)) {
    case ROLE_LOAD: access_load(warp, step, lanes); break;
    case ROLE_STORE: access_store(warp, step, lanes); break;
    case ROLE_ATOMIC: access_atomic(warp, step, lanes); break;
    case ROLE_ASYNC_COPY: access_async_copy(warp, step, lanes); break;
    case ROLE_OTHER: run_other(warp, step, lanes); break;
    default: step->run(warp, step, lanes);
    }
}

void watch_step(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct watched_warp *watch = warp->watched;
    if (step->note != ROLE_NONE << SITE_BITS || watch->has_undefined || watch->owes_sums ||
        watch->copy_scoreboards & step->instruction->control.wait_mask)
        run_unusual(warp, step, lanes);
    else if (lanes)
        step->run(warp, step, lanes);
}
