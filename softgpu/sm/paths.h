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
void paths_split(struct warp *warp, struct path path);

/* Lets go the paths whose wait within the warp is over and, if no lane is left running, picks another path. */
void paths_settle(struct warp *warp);

/* Lets go the paths of any warp that wait in this state for this subject. */
void paths_release(struct warp *warp, enum path_state state, uint32_t subject);

/* Ends the warp's turn because it waits for memory to change. */
void paths_pause(struct warp *warp);

/* The same, and its other paths go first. */
void paths_yield(struct warp *warp);

/* Whether lanes have yielded or wait for something else, so that a BSYNC need not gather them all. */
bool paths_may_abandon_bsync(const struct warp *warp);

/* barrier.c: barriers stop waiting for lanes that have exited. */
void barriers_forget_lanes(struct warp *warp, uint32_t lanes);

/* warpgroup.c: lets go those in this warp's group whose wait is over. */
void warpgroup_release(struct warp *warp);

/* A convergence barrier serves once. ptxas lets a loop pass its BSYNC again, with no BSSY, and then nobody waits. */
void paths_pass_bsync(struct warp *warp, unsigned barrier, uint32_t lanes);
