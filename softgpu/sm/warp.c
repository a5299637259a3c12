/* The inner loop: one warp, one instruction after another. */
#include "softgpu/sm/hazard.h"
#include "softgpu/sm/instructions.h"
#include "softgpu/sm/watcher.h"

enum { TURN_JUMPS = 256 };

INLINE uint32_t guarded_lanes(const struct warp *warp, const struct step *step)
{
    return (warp->predicates[step->guard] ^ step->guard_flip) & warp->active;
}

/* All that a step rarely needs hides behind one comparison in the loop. */
static void examine(struct warp *warp, const struct step *step)
{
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
    if (warp->worker->grid->launch.counts && step->instruction)
        counts_note_step(warp, step, guarded_lanes(warp, step));
    char why[2 * SASS_TEXT_BYTES];
    if (warp->hazards && step->instruction &&
        !hazard_check(warp->hazards, step->prepared, warp->active, guarded_lanes(warp, step), why, sizeof why))
        fault(warp, first_lane(warp->active), SM_FAULT_HAZARD, "hazard: %s", why);
}

/* `watcher` is the constant NULL in the copy of the loop that runs without one. */
INLINE void run_step(const struct sm_watcher *watcher, struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (watcher)
        watcher->step(warp, step, lanes);
    else if (lanes)
        step->run(warp, step, lanes);
}

INLINE void run_turn(const struct sm_watcher *watcher, struct worker *worker, struct warp *warp)
{
    warp->worker = worker;
    worker->step = NULL;
    const struct step *step = code_find(warp, warp->address);
    int unexamined_registers = warp->hazards || worker->grid->launch.counts ? -1 : (int)warp->registers;
    int jumps = 0;
    for (;;) {
        worker->step = step;
        if (UNLIKELY(step->registers > unexamined_registers))
            examine(warp, step);
        uint32_t lanes = guarded_lanes(warp, step);
        if (!lanes) {
            run_step(watcher, warp, step, lanes);
            step++;
        } else if (LIKELY(!step->steers)) {
            run_step(watcher, warp, step, lanes);
            step++;
        } else {
            warp->next = step + 1;
            run_step(watcher, warp, step, lanes);
            step = warp->next;
            if (!step)
                break;
            if (++jumps == TURN_JUMPS) {
                warp->address = step->address;
                break;
            }
        }
    }
    worker->budget -= jumps;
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
