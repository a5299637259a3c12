#include "jit/passes/occupancy.h"

enum {
    OVERHEAD = HARDWARE_REGISTERS + 1,
    FRAGMENTS = 2, /* the gaps that vectors leave; more in larger kernels */
    FRAGMENT_SHARE = 32,
    ELBOW_ROOM = 1, /* without it the allocator mostly fails to meet a goal */
    FOR_1024_THREADS = 64,
    FOR_512_THREADS = 128,
};

/* The most registers for each number of warps that a multiprocessor then holds. All targets have as many registers, but
 * those that hold fewer warps gain nothing from the first steps. */
static const uint8_t STEPS[] = {32, 40, 48, 56, FOR_1024_THREADS, 72, 80, 96, FOR_512_THREADS, 168, MOST_REGISTERS};

static uint32_t step_from(const struct ir_function *function, uint32_t least)
{
    const struct target_limits *limits = &ir_target(function)->limits;
    least = MAX(least, target_registers_for(limits, limits->threads_per_sm / TARGET_WARP_THREADS));
    unsigned step = 0;
    while (step + 1 < COUNT_OF(STEPS) && STEPS[step] < least)
        step++;
    /* Warps come in whole blocks. */
    uint32_t warps = divide_up(block_threads_of(function), TARGET_WARP_THREADS), goal = STEPS[step];
    for (uint32_t blocks = 1; warps && target_registers_for(limits, blocks * warps) >= STEPS[step]; blocks++)
        goal = target_registers_for(limits, blocks * warps);
    return MIN(goal, function->register_limit);
}

/* With more, a large block that could have been launched no longer fits. */
static bool decides_block_size(uint32_t goal)
{
    return goal == FOR_1024_THREADS || goal == FOR_512_THREADS;
}

uint32_t least_register_goal(const struct compilation *compilation, const struct liveness *liveness,
                             const uint32_t *pressure)
{
    const struct ir_function *function = compilation->function;
    uint32_t most = 0;
    for (uint32_t slot = 0; slot < liveness->slot_count; slot++)
        most = MAX(most, pressure[slot]);
    /* Who says how many blocks must fit has chosen the occupancy. */
    if (function->min_blocks > 1)
        return function->register_limit;
    /* What a leaf takes, each caller must leave free. */
    if (function->is_private_leaf)
        return MIN(most + OVERHEAD + FRAGMENTS + ELBOW_ROOM, function->register_limit);
    uint32_t needed = most + HARDWARE_REGISTERS + has_stack(function), tight = step_from(function, needed);
    return decides_block_size(tight) ? tight : step_from(function, needed + ELBOW_ROOM);
}

void plan_registers(struct compilation *compilation, const struct liveness *liveness, const uint32_t *pressure)
{
    if (!compilation->register_goal)
        compilation->register_goal = least_register_goal(compilation, liveness, pressure);
}

uint32_t next_register_goal(const struct compilation *compilation, uint32_t goal)
{
    bool is_last = decides_block_size(goal) || goal >= compilation->function->register_limit;
    return is_last || !compilation->function->is_kernel ? 0 : step_from(compilation->function, goal + 1);
}

/* The first step is the dearest, since most blocks divide a full multiprocessor and leave gaps in any other. */
float cycles_to_beat(float cycles, uint32_t goal, uint32_t next)
{
    const float FIRST_STEP_SHARE = 0.85F;
    return cycles * (float)goal / (float)next * (goal == STEPS[0] ? FIRST_STEP_SHARE : 1);
}

uint32_t room_under(uint32_t goal)
{
    return goal - OVERHEAD - FRAGMENTS - goal / FRAGMENT_SHARE;
}
