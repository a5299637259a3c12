/* A thread that spins until another has done something must let that one run, which may be in its own warp. A YIELD
 * does so, even past a BSYNC. That scatters the warp, so it goes only into loops that could be such a wait. */
#pragma once

#include "jit/passes/divergence.h"

/* The callee is known, and never lets other paths run. */
bool calls_quietly(const struct compilation *compilation, const struct ir_instruction *call);

/* Marks the blocks that need one in `yields`. */
void find_yields(struct compilation *compilation, const struct divergence *divergence, bool *yields);
