/* How many registers a function aims for. More of them let loads start earlier, but leave room for fewer warps. */
#pragma once

#include "jit/passes/liveness.h"

/* The most threads that a block of the kernel may have, or 0 if it does not say. */
static inline uint32_t block_threads_of(const struct ir_function *function)
{
    const struct cubin_kernel *kernel = &function->kernel;
    const uint32_t *shape = kernel->required_threads[0] ? kernel->required_threads : kernel->max_threads;
    return shape[0] * MAX(shape[1], 1) * MAX(shape[2], 1);
}

/* The registers that a warp has after the instruction, given those before. */
static inline uint32_t ceiling_after(const struct ir_instruction *instruction, uint32_t ceiling)
{
    return instruction->opcode == SASS_USETMAXREG ? instruction->sources[0].number : ceiling;
}

/* The least goal that holds the pressure on the registers. */
uint32_t least_register_goal(const struct compilation *compilation, const struct liveness *liveness,
                             const uint32_t *pressure);

/* Makes that the compilation's register_goal, if it has none. */
void plan_registers(struct compilation *compilation, const struct liveness *liveness, const uint32_t *pressure);

/* The next larger goal that may be tried, or 0. */
uint32_t next_register_goal(const struct compilation *compilation, uint32_t goal);

/* What a plan for the next goal must stay below, to be worth the warps that it costs. */
float cycles_to_beat(float cycles, uint32_t goal, uint32_t next);

/* The goal where the warp has so many registers, or with 0 anywhere. */
static inline uint32_t goal_under(uint32_t goal, uint32_t ceiling)
{
    return MIN(goal, ceiling ?: goal);
}

/* How many values may be live. */
uint32_t room_under(uint32_t goal);
