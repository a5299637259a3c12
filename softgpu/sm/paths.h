/*
 * Independent thread scheduling. One path of a warp runs. It gives way to another only when it waits, exits or yields,
 * as on hardware: compiled code keeps uniform registers live in divergent paths and relies on that.
 * Paths join only at BSYNC, WARPSYNC and barriers, never because they happen to reach the same address.
 */
#pragma once

#include "softgpu/sm/instructions.h"

INLINE uint64_t address_after(const struct step *step)
{
    return step->address + SASS_INSTRUCTION_BYTES;
}

/* Moves lanes from the running path to a new one. The handler must end with paths_settle. */
INLINE void paths_split(struct warp *warp, struct path path)
{
    warp->active &= ~path.lanes;
    warp->paths[warp->path_count++] = path;
}

void paths_wait_at_bsync(struct warp *warp, struct path path) PER_LEVEL(paths_wait_at_bsync);

/* Lets go the paths whose wait within the warp is over and, if no lane is left running, picks another path. */
void paths_settle(struct warp *warp) PER_LEVEL(paths_settle);

/* The lanes that wait in this state for this subject. */
INLINE uint32_t paths_wait_for(const struct warp *warp, enum path_state state, uint32_t subject)
{
    uint32_t lanes = 0;
    for (unsigned index = 0; index < warp->path_count; index++)
        if (warp->paths[index].state == state && warp->paths[index].subject == subject)
            lanes |= warp->paths[index].lanes;
    return lanes;
}

/* Lets go the paths of any warp that wait in this state for this subject. */
void paths_release(struct warp *warp, enum path_state state, uint32_t subject) PER_LEVEL(paths_release);

/* Ends the warp's turn because it waits for memory to change. */
void paths_pause(struct warp *warp) PER_LEVEL(paths_pause);

/* The same, and its other paths go first. */
void paths_yield(struct warp *warp) PER_LEVEL(paths_yield);

/* Whether lanes have yielded or wait for something else, so that a BSYNC need not gather them all. */
bool paths_may_abandon_bsync(const struct warp *warp) PER_LEVEL(paths_may_abandon_bsync);

/* barrier.c: barriers stop waiting for lanes that have exited. */
void barriers_forget_lanes(struct warp *warp, uint32_t lanes) PER_LEVEL(barriers_forget_lanes);

/* warpgroup.c: lets go those in this warp's group whose wait is over. */
void warpgroup_release(struct warp *warp) PER_LEVEL(warpgroup_release);

/* A convergence barrier serves once. ptxas lets a loop pass its BSYNC again, with no BSSY, and then nobody waits. */
INLINE void paths_pass_bsync(struct warp *warp, unsigned barrier, uint32_t lanes)
{
    write_row(&warp->rows[ROW_CONVERGENCE + barrier], &warp->rows[ROW_ZERO], lanes);
}
