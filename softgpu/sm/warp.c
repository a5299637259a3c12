/* The inner loop: one warp or one gang, one chain of steps after another. */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/history.h"
#include "softgpu/sm/watcher.h"

static void make_ready(struct warp *warp, const struct step *step)
{
    warp->worker->step = step;
    if (step->registers == STEP_UNDECODED)
        code_decode(warp, (struct step *)step);
    if (step->registers > (int)warp->registers)
        fault(warp, first_lane(warp->active), SM_FAULT_REGISTER,
              "register out of range: R%d needs a count of %d, but the launch declares %u",
              step->registers - RESERVED_REGISTERS - 1, step->registers, warp->registers);
}

/* All that a step rarely needs hides behind one comparison of its `registers`. */
static void examine(struct warp *warp, const struct step *step)
{
    make_ready(warp, step);
    if (warp->repeats_step) {
        warp->repeats_step = false;
        return;
    }
    if (!step->instruction)
        return;
    uint32_t lanes = guard_of(warp, step) & warp->active;
    if (warp->worker->grid->launch.counts)
        counts_note_step(warp, step, lanes);
    if (warp->history)
        history_check(warp, step, lanes);
}

static const struct step *run_watched(const struct sm_watcher *watcher, struct warp *warp, const struct step *step)
{
    uint32_t lanes = guard_of(warp, step) & warp->active;
    warp->worker->step = step;
    if (LIKELY(!step->steers || !lanes)) {
        watcher->step(warp, step, lanes);
        return step + 1;
    }
    warp->next = step + 1;
    watcher->step(warp, step, lanes);
    return chain_count_jump(warp, warp->next);
}

/* `watcher` is the constant NULL in the copy of the loop that runs without one. */
INLINE void run_turn(const struct sm_watcher *watcher, struct worker *worker, struct warp *warp)
{
    worker->step = NULL;
    int registers = warp->history || worker->grid->launch.counts ? STEP_BY_STEP : (int)warp->registers;
    for (const struct step *step = code_find(warp, warp->address); step;) {
        if (UNLIKELY(step->registers > registers))
            examine(warp, step);
        step =
            watcher ? run_watched(watcher, warp, step) : step->enter(warp, step, warp->active, warp->active, registers);
    }
}

static void run_gang(struct worker *worker, struct warp *first, struct warp *end)
{
    worker->step = NULL;
    int registers = (int)first->registers;
    for (const struct step *step = code_find(first, first->address); step;) {
        if (UNLIKELY(step->registers > registers))
            make_ready(first, step);
        step = step->gang_enter(first, step, end, registers, step->main_rows);
    }
}

void warps_run(struct worker *worker, struct warp *first, unsigned count)
{
    struct warp *end = first + count;
    FOR_EACH_MEMBER (warp) {
        warp->worker = worker;
        warp->has_had_turn = false;
    }
    first->jumps = 0;
    const struct sm_watcher *watcher = worker->grid->launch.watcher;
    if (UNLIKELY(watcher)) {
        watcher->turn(worker, first);
        run_turn(watcher, worker, first);
        worker->budget -= first->jumps;
        return;
    }
    if (count > 1)
        run_gang(worker, first, end);
    FOR_EACH_MEMBER (warp) {
        if (!warp->has_had_turn && warp->jumps < TURN_JUMPS)
            run_turn(NULL, worker, warp);
        worker->budget -= warp->jumps;
    }
}
