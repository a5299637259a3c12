/*
 * The hazard checker's verdict depends only on the steps that a warp issues and on their lanes, and a warp mostly
 * issues the same ones in one block as in the block before. So it keeps a history, and checks nothing while it repeats
 * that. Where it departs, the checker first catches up.
 */
#pragma once

#include "softgpu/sm/machine.h"
#include "util/array.h"

struct issue {
    uint64_t address;
    uint32_t active, lanes;
};

struct history {
    ARRAY(struct issue) issues; /* the first ones of a block, all found safe */
    size_t repeated;
    bool is_repeating, is_recording;
    struct hazard_state state; /* while it does not repeat */
};

/* Both are only for a warp that has one. */
void history_start_block(struct warp *warp);
void history_check(struct warp *warp, const struct step *step, uint32_t lanes);
