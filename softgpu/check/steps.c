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
    case SASS_NOP: /* all that is left of __syncwarp where the lanes are together */
    case SASS_SHFL:
    case SASS_VOTE:
    case SASS_VOTEU:
    case SASS_MATCH:
    case SASS_REDUX: return ROLE_COLLECTIVE;
    default: break;
    }
    if (moves && info->pipe == SASS_PIPE_MEMORY)
        return moves == SASS_LOADS ? ROLE_LOAD : moves == SASS_STORES ? ROLE_STORE : ROLE_ATOMIC;
    return info->properties & (SASS_ORDERS | SASS_JUMPS | SASS_COLLECTIVE) ? ROLE_OTHER : ROLE_NONE;
}

static uint32_t note_for(struct warp *warp, const struct step *step)
{
    uint32_t element;
    if (array_is_indexed(warp, step, &element))
        return ROLE_MOVE << SITE_BITS | element;
    struct range kernel = watched_grid_of(warp)->code;
    const struct code *callee = step->address - kernel.start < kernel.bytes ? NULL : code_at(step->address);
    enum role role = role_of(step);
    if (heap_function_of(callee) != HEAP_NONE)
        role =
            step->address == callee->node.range.start || step->instruction->opcode == SASS_RET ? ROLE_HEAP : ROLE_NONE;
    if (role == ROLE_COLLECTIVE)
        return role << SITE_BITS | masks_find_row(step);
    bool has_site = (role > ROLE_NONE && role < ROLE_MOVE) ||
                    (role == ROLE_OTHER && sass_opcodes[step->instruction->opcode].properties & SASS_ORDERS);
    return role << SITE_BITS | (has_site ? site_of(step->address) : 0);
}

static void run_heap_step(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum heap_function function = heap_function_of(code_at(step->address));
    if (step->instruction->opcode == SASS_RET)
        heap_leave(warp, function, lanes);
    else
        heap_enter(warp, function, warp->active);
    step->run(warp, step, lanes);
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
    case SASS_BRA:
        if (step->modifiers.mode == SASS_BRA_DIV || step->modifiers.mode == SASS_BRA_CONV)
            order_meet(warp, lanes);
        break;
    case SASS_WARPSYNC: masks_synchronize(warp, step, lanes & condition(warp, step, 1)); break;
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
            watch->awaited_products = watch->products.committed - MIN(immediate(step, 0), watch->products.committed);
        else if (step->modifiers.mode == SASS_WARPGROUP_ARRIVE)
            order_release(watch, order_group_clock(warp));
        else
            watch->awaits_group = true;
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
    if (UNLIKELY(step_role(step) == ROLE_UNKNOWN))
        ((struct step *)step)->note = note_for(warp, step);
    if (watch->copy_scoreboards & step->instruction->control.wait_mask)
        flights_wait_for_copies(watch, 0);
    if (watch->awaits_group) /* it runs again, so its wait is over */
        order_acquire(watch, order_group_clock(warp));
    watch->awaits_group = false;
    if (watch->awaited_products > watch->products.completed)
        flights_wait_for_products(warp);
    if (watch->owes_sums && lanes)
        flights_check_sums(warp, step, lanes);
    if (watch->has_undefined)
        bits_follow(warp, step, lanes);
    if (step_role(step) == ROLE_MOVE)
        array_note_move(warp, step, lanes);
    if (!lanes && step->instruction->opcode == SASS_WARPSYNC && step->guard == PREDICATE_TRUE)
        masks_synchronize(warp, step, warp->active); /* see masks.c */
    if (!lanes)
        return;
    switch (step_role(step)) {
    case ROLE_LOAD: access_load(warp, step, lanes); break;
    case ROLE_STORE: access_store(warp, step, lanes); break;
    case ROLE_ATOMIC: access_atomic(warp, step, lanes); break;
    case ROLE_ASYNC_COPY: access_async_copy(warp, step, lanes); break;
    case ROLE_COLLECTIVE: masks_run_collective(warp, step, lanes); break;
    case ROLE_HEAP: run_heap_step(warp, step, lanes); break;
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
