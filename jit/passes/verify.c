/* Checks what the passes rely on, so that a fault shows where it is made. The debug modes run it after each pass. */
#include "jit/passes/flow.h"

static void check(struct compilation *compilation, bool holds, const struct ir_instruction *instruction,
                  const char *after, const char *fault)
{
    if (holds)
        return;
    struct ir_function *function = compilation->function;
    uint32_t start = function->listing.count;
    print_instruction(function, instruction);
    pass_fail(compilation, "internal error after the pass %s, in block %u at `%s`: %s", after,
              instruction->block->index, function->listing.items + start, fault);
}

static void verify_uses(struct compilation *compilation, struct ir_instruction *instruction, const char *after)
{
    const struct ir_block *block = instruction->block;
    bool is_phi = instruction->opcode == IR_PHI;
    check(compilation, !is_phi || instruction->source_count == block->predecessors.count, instruction, after,
          "it lacks a source for each predecessor");
    FOR_EACH_USE (use, instruction) {
        const struct ir_instruction *definition = definition_of(compilation, *use);
        const struct ir_block *where = is_phi ? block->predecessors.items[use - instruction->sources] : block;
        check(compilation,
              definition && dominates(definition->block, where) &&
                  (is_phi || definition->block != where || definition->position < instruction->position),
              instruction, after, "a source is not defined on every path");
    }
}

void verify_ssa(struct compilation *compilation, const char *after)
{
    index_values(compilation);
    uint32_t position = 0;
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            instruction->position = position++;
            check(compilation,
                  instruction->block == block && (instruction->opcode >= IR_JUMP) == (instruction == block->last),
                  instruction, after, "it is out of place");
            FOR_EACH_RESULT (result, instruction)
                check(compilation, definition_of(compilation, *result) == instruction, instruction, after,
                      "a result is defined twice");
        }
        for (uint32_t i = 0; i < block->successors.count; i++) {
            const struct ir_block *successor = block->successors.items[i];
            check(compilation,
                  successor->predecessors.items[block->edge] == block &&
                      (block->successors.count == 1 || successor->predecessors.count == 1),
                  block->last, after, "an edge is critical or unknown at its end");
        }
    }
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            verify_uses(compilation, instruction, after);
}
