/* With `setmaxnreg`, warps give registers to a pool of their block and take them from it. Each stretch of the code
 * then has a ceiling of its own. The requests stay only where they spare spills and are sure to be granted. */
#include "jit/passes/fold.h"
#include "jit/passes/list.h"
#include "jit/passes/occupancy.h"

enum { REGISTER_STEP = 8, REGISTERS_TO_SPARE = 16 /* for what later passes add */ };

/* Where paths with different ceilings meet, the lowest holds. */
static void spread_ceilings(struct ir_function *function)
{
    function->blocks.items[0]->register_ceiling = function->register_limit;
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_BLOCK (block, function) {
            uint32_t ceiling = block->register_ceiling;
            FOR_EACH_INSTRUCTION (instruction, block)
                ceiling = ceiling_after(instruction, ceiling);
            for (uint32_t i = 0; i < block->successors.count; i++) {
                uint32_t *next = &block->successors.items[i]->register_ceiling;
                changed |= !*next || ceiling < *next;
                *next = MIN(*next ?: ceiling, ceiling);
            }
        }
    }
}

static bool fits_under(const struct compilation *compilation, const struct ir_instruction *instruction,
                       uint32_t ceiling)
{
    uint32_t launched = compilation->function->register_limit;
    if (instruction->opcode == SASS_USETMAXREG)
        return instruction->modifiers.mode == SASS_SETMAXREG_TRY_ALLOC ? instruction->sources[0].number >= launched
                                                                       : instruction->sources[0].number <= launched;
    if (instruction->opcode != IR_CALL)
        return ceiling >= launched || !is_warpgroup_product(instruction);
    const struct ir_function *callee = known_callee(compilation, instruction);
    return ceiling >= launched || (callee && callee->code.registers <= ceiling);
}

/* The most that any stretch may use, or 0 if the ceilings are no help. */
static uint32_t highest_useful_ceiling(struct compilation *compilation)
{
    struct liveness liveness = analyze_liveness(compilation);
    const uint32_t *pressure = find_pressure(compilation, &liveness, IR_REGISTER);
    int launched = (int)compilation->function->register_limit, lacking = -launched, lacking_without = -launched;
    uint32_t highest = 0;
    FOR_EACH_BLOCK (block, compilation->function) {
        uint32_t ceiling = block->register_ceiling;
        FOR_EACH_INSTRUCTION (instruction, block) {
            ceiling = ceiling_after(instruction, ceiling);
            if (!fits_under(compilation, instruction, ceiling))
                return 0;
            int live = (int)pressure[instruction->position + WRITE_SLOT];
            lacking = MAX(lacking, live - (int)ceiling);
            lacking_without = MAX(lacking_without, live - launched);
            highest = MAX(highest, ceiling);
        }
    }
    return lacking_without + REGISTERS_TO_SPARE > 0 && lacking < lacking_without + REGISTERS_TO_SPARE ? highest : 0;
}

static void drop_requests(struct compilation *compilation)
{
    FOR_EACH_BLOCK (block, compilation->function) {
        block->register_ceiling = 0;
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode != SASS_USETMAXREG)
                continue;
            instruction->flags = 0;
            if (has_one_result(instruction))
                become_copy(compilation, instruction, ir_boolean(true));
            else
                remove_instruction(instruction);
        }
    }
    simplify(compilation);
    remove_dead_code(compilation);
}

void share_register_pool(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    if (!function->may_have[SASS_USETMAXREG])
        return;
    /* The requests add up only if the kernel starts with the count that its author reckoned with. */
    uint32_t highest = 0;
    if (function->is_kernel && function->has_exact_limit && function->register_limit % REGISTER_STEP == 0) {
        spread_ceilings(function);
        highest = highest_useful_ceiling(compilation);
    }
    if (highest <= function->register_limit) {
        drop_requests(compilation);
        return;
    }
    function->kernel.shares_registers = true;
    function->kernel.register_limit = function->register_limit;
    function->register_limit = compilation->register_goal = MIN(highest, MOST_REGISTERS);
}
