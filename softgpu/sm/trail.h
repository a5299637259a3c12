/*
 * A GPU hides the latency of memory behind other warps, but here a load that misses the host's cache holds up all. So
 * each access to global memory prefetches for a later run of the same step. A step mostly moves as far to the next
 * block as it did to this one, and as far to a loop's next round.
 */
#pragma once

#include "softgpu/sm/instructions.h"

/*
 * Notes where a warp's step is now, and gives the distance to what is worth fetching. Outside long loops, that is what
 * `follower` will want at its next turn. Fetching earlier than that is slower, since the rows of a matrix often share a
 * few sets of the cache, and push each other out.
 */
INLINE intptr_t trail_foresee(struct warp *warp, const struct warp *follower, const struct step *step, uint32_t now)
{
    enum { SHORT_LOOP = 8, ROUNDS_AHEAD = 3 };
    struct trail *trail = &warp->trails[step->trail];
    if (trail->block == warp->blocks_run) {
        trail->round_stride = now - trail->last;
        trail->rounds++;
    } else {
        trail->block = warp->blocks_run;
        trail->block_stride = now - trail->first;
        trail->first = now;
        trail->rounds_before = trail->rounds;
        trail->rounds = 0;
    }
    trail->last = now;
    if (MAX(trail->rounds, trail->rounds_before) < SHORT_LOOP) {
        const struct trail *next = &follower->trails[step->trail];
        return (int32_t)(next->first + next->block_stride - trail->first);
    }
    uint32_t stride = ROUNDS_AHEAD * trail->round_stride;
    if ((unsigned)(trail->rounds_before - trail->rounds) < ROUNDS_AHEAD) /* the loop will end before that */
        stride += trail->block_stride - (trail->rounds_before + 1) * trail->round_stride;
    return (int32_t)stride;
}

/* Whether the warp has run this step before in its block. It may also say so if it has not. */
INLINE bool trail_repeats(struct warp *warp, const struct step *step)
{
    struct trail *trail = &warp->trails[step->trail];
    bool repeats = trail->block == warp->blocks_run;
    trail->block = warp->blocks_run;
    return repeats;
}

INLINE void trail_fetch(const void *memory, intptr_t stride)
{
    enum { INTO_SECOND_CACHE = 2 };
    __builtin_prefetch((void *)((uintptr_t)memory + stride), false, INTO_SECOND_CACHE);
}
