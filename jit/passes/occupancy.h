/* How many registers a function aims for. More of them let loads start earlier, but leave room for fewer warps. */
#pragma once

#include "jit/passes/liveness.h"

/* The least goal that holds the pressure on the registers. */
uint32_t least_register_goal(const struct compilation *compilation, const struct liveness *liveness,
                             const uint32_t *pressure);

/* Makes that the compilation's register_goal, if it has none. */
void plan_registers(struct compilation *compilation, const struct liveness *liveness, const uint32_t *pressure);

/* The next larger goal that may be tried, or 0. */
uint32_t next_register_goal(const struct compilation *compilation, uint32_t goal);

/* How many values may be live. */
uint32_t room_under(uint32_t goal);
