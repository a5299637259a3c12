/* The source reads a special register wherever it needs one, and that is slow. This reads each once, at the last point
 * outside all loops that comes before every use. Value numbering then removes the other reads. */
#include "jit/passes/flow.h"

void share_special_registers(struct compilation *compilation)
{
    struct ir_instruction *first[UINT8_MAX + 1] = {0};
    struct ir_block *homes[UINT8_MAX + 1];
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode != SASS_S2R || !is_pure(instruction) || is_guarded(instruction))
                continue;
            uint8_t special = instruction->sources[0].number;
            if (!first[special])
                first[special] = instruction, homes[special] = block;
            while (homes[special]->loop || !dominates(homes[special], block))
                homes[special] = homes[special]->dominator;
        }
    }
    for (unsigned special = 0; special < COUNT_OF(first); special++)
        if (first[special] && first[special]->block != homes[special])
            move_instruction(first[special], homes[special], homes[special]->last);
}
