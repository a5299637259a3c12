/* Moves what a loop does not change out in front of it, as long as there are registers to keep it in. */
#include "jit/passes/occupancy.h"

enum { DEEPEST = 6, LOOK_BACK = 16, REGISTERS_TO_SPARE = 6, PREDICATES_TO_SPARE = 3 };

struct hoister {
    struct compilation *compilation;
    uint32_t (*pressure)[IR_UNIFORM]; /* for each header, the most in its loop */
    uint32_t limit[IR_UNIFORM];
    struct ir_operand *replacements; /* for each value; NULL until there is one */
};

static bool is_invariant(const struct compilation *compilation, struct ir_instruction *instruction)
{
    const struct ir_block *header = instruction->block->loop;
    if (!is_speculable(instruction) || is_guarded(instruction))
        return false;
    FOR_EACH_USE (use, instruction)
        if (is_in_loop(definition_of(compilation, *use)->block, header))
            return false;
    FOR_EACH_RESULT (result, instruction)
        if (result->file >= IR_UNIFORM)
            return false;
    /* What only some trips do is not worth a register. */
    return dominates(instruction->block, latch_of(header));
}

/* The legalizer makes the same move in many places. */
static bool reuse_move(struct hoister *hoister, struct ir_instruction *move, const struct ir_block *before)
{
    struct compilation *compilation = hoister->compilation;
    struct ir_instruction *other = before->last->previous;
    for (unsigned i = 0; move->opcode == SASS_MOV && other && i < LOOK_BACK; i++, other = other->previous) {
        if (other->opcode == SASS_MOV && !is_guarded(other) && same_operand(other->sources[0], move->sources[0])) {
            if (!hoister->replacements)
                hoister->replacements = SCRATCH(compilation, struct ir_operand, compilation->function->value_count);
            hoister->replacements[move->results[0].number] = other->results[0];
            compilation->values.items[move->results[0].number].definition = other;
            remove_instruction(move);
            return true;
        }
    }
    return false;
}

static void hoist(struct hoister *hoister, struct ir_instruction *instruction)
{
    struct ir_block *header = instruction->block->loop, *before = header->dominator;
    uint32_t *pressure = hoister->pressure[header->index], added[IR_UNIFORM] = {0};
    if (reuse_move(hoister, instruction, before))
        return;
    FOR_EACH_RESULT (result, instruction)
        added[result->file]++;
    for (enum ir_file file = 0; file < IR_UNIFORM; file++)
        if (added[file] && pressure[file] + added[file] > hoister->limit[file])
            return;
    for (enum ir_file file = 0; file < IR_UNIFORM; file++)
        pressure[file] += added[file];
    struct ir_instruction *end = before->last;
    while (end->previous && end->previous->opcode == SASS_BSSY)
        end = end->previous;
    move_instruction(instruction, before, end);
}

static void find_loop_pressure(struct hoister *hoister)
{
    struct compilation *compilation = hoister->compilation;
    struct liveness liveness = analyze_liveness(compilation);
    for (enum ir_file file = 0; file < IR_UNIFORM; file++) {
        const uint32_t *pressure = find_pressure(compilation, &liveness, file);
        if (file == IR_REGISTER)
            plan_registers(compilation, &liveness, pressure);
        /* Some room is left to the scheduler. */
        uint32_t room = file == IR_REGISTER ? room_under(compilation->register_goal) : SASS_TRUE_PREDICATE;
        hoister->limit[file] = room - (file == IR_REGISTER ? MAX(room / 8, REGISTERS_TO_SPARE) : PREDICATES_TO_SPARE);
        FOR_EACH_BLOCK (block, compilation->function) {
            uint32_t *most = block->loop ? &hoister->pressure[block->loop->index][file] : NULL;
            for (uint32_t slot = liveness.block_starts[block->index];
                 most && slot < liveness.block_starts[block->index + 1]; slot++)
                *most = MAX(*most, pressure[slot]);
        }
    }
}

void hoist_invariants(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    uint32_t deepest = 0;
    FOR_EACH_BLOCK (block, function)
        deepest = MAX(deepest, block->loop_depth);
    if (!deepest)
        return;
    index_values(compilation);
    struct hoister hoister = {compilation,
                              arena_allocate(compilation->scratch, function->blocks.count, sizeof *hoister.pressure)};
    find_loop_pressure(&hoister);
    for (uint32_t depth = MIN(deepest, DEEPEST); depth; depth--) {
        FOR_EACH_BLOCK (block, function)
            if (block->loop_depth == depth)
                FOR_EACH_INSTRUCTION (instruction, block)
                    if (is_invariant(compilation, instruction))
                        hoist(&hoister, instruction);
        FOR_EACH_BLOCK (block, function)
            for (enum ir_file file = 0; block->loop_depth == depth && block->outer_loop && file < IR_UNIFORM; file++)
                hoister.pressure[block->outer_loop->index][file] =
                    MAX(hoister.pressure[block->outer_loop->index][file], hoister.pressure[block->index][file]);
        if (!hoister.replacements)
            continue;
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (instruction, block)
                FOR_EACH_USE (use, instruction)
                    if (hoister.replacements[use->number].kind != IR_NONE)
                        *use = substituted(*use, hoister.replacements[use->number]);
    }
}
