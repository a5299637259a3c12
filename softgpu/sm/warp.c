/* The inner loop: one warp, one chain of steps after another. */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/history.h"
#include "softgpu/sm/watcher.h"

/* All that a step rarely needs hides behind one comparison of its `registers`. */
static void examine(struct warp *warp, const struct step *step)
{
    warp->worker->step = step;
    if (step->registers == STEP_UNDECODED)
        code_decode(warp, (struct step *)step);
    if (step->registers > (int)warp->registers)
        fault(warp, first_lane(warp->active), SM_FAULT_REGISTER,
              "register out of range: R%d needs a count of %d, but the launch declares %u",
              step->registers - RESERVED_REGISTERS - 1, step->registers, warp->registers);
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
    warp->worker = worker;
    warp->jumps = 0;
    worker->step = NULL;
    int registers = warp->history || worker->grid->launch.counts ? STEP_BY_STEP : (int)warp->registers;
    for (const struct step *step = code_find(warp, warp->address); step;) {
        if (UNLIKELY(step->registers > registers))
            examine(warp, step);
        step =
            watcher ? run_watched(watcher, warp, step) : step->enter(warp, step, warp->active, warp->active, registers);
    }
    worker->budget -= warp->jumps;
}

void warp_run(struct worker *worker, struct warp *warp)
{
    const struct sm_watcher *watcher = worker->grid->launch.watcher;
    if (UNLIKELY(watcher)) {
        watcher->turn(worker, warp);
        run_turn(watcher, worker, warp);
    } else {
        run_turn(NULL, worker, warp);
    }
}
