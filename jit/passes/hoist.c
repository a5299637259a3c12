/* Moves what a loop does not change out in front of it, as long as there are registers to keep it in. In a function
 * without loops, spare registers keep the numbers that many blocks need. */
#include "jit/passes/occupancy.h"
#include "util/array.h"

enum {
    DEEPEST = 6,
    LOOK_BACK = 16,
    REGISTERS_TO_SPARE = 6,
    PREDICATES_TO_SPARE = 3,
    MOST_NUMBERS = 16,
    FEWEST_REPEATS = 3
};

struct hoister {
    struct compilation *compilation;
    uint32_t (*pressure)[IR_FILE_COUNT]; /* for each header, the most in its loop */
    struct ir_operand *replacements;     /* for each value; NULL until there is one */
};

static bool is_invariant(const struct compilation *compilation, struct ir_instruction *instruction)
{
    const struct ir_block *header = instruction->block->loop;
    /* The whole warp can exchange values and write uniform registers in either place. */
    bool stays_together = instruction->block->is_converged && header->dominator->is_converged;
    bool exchanges =
        (instruction->opcode == SASS_SHFL || instruction->opcode == SASS_R2UR) && !(instruction->flags & IR_MEMBERS);
    if (!(is_speculable(instruction) || (exchanges && stays_together)) || is_guarded(instruction))
        return false;
    FOR_EACH_USE (use, instruction)
        if (is_in_loop(definition_of(compilation, *use)->block, header))
            return false;
    FOR_EACH_RESULT (result, instruction)
        if (result->file == IR_UNIFORM_PREDICATE || (result->file == IR_UNIFORM && !stays_together))
            return false;
    /* What only some trips do is worth a register only if it is slow. */
    return dominates(instruction->block, latch_of(header)) ||
           (properties_of(instruction) == SASS_WAITED && header->dominator->loop_depth == 0);
}

/* The legalizer makes the same move in many places. */
static bool reuse_move(struct hoister *hoister, struct ir_instruction *move, const struct ir_block *before)
{
    struct compilation *compilation = hoister->compilation;
    struct ir_instruction *other = before->last->previous;
    if (move->opcode != SASS_MOV || move->flags & IR_IN_VECTOR)
        return false;
    for (unsigned i = 0; other && i < LOOK_BACK; i++, other = other->previous) {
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

/* Some room is left to the scheduler. */
static uint32_t limit_in(const struct compilation *compilation, const struct ir_block *header, enum ir_file file)
{
    uint32_t room = room_under(goal_under(compilation->register_goal, header->register_ceiling));
    /* Warps that have given registers away need the rest for what the uniform ones cannot hold. */
    if (header->register_ceiling && header->register_ceiling < compilation->function->kernel.register_limit)
        return 0;
    if (file == IR_UNIFORM)
        return SASS_FEWEST_UNIFORMS - FIRST_LASTING_UNIFORM;
    return file == IR_REGISTER ? room - MIN(room, MAX(room / 8, REGISTERS_TO_SPARE))
                               : SASS_TRUE_PREDICATE - PREDICATES_TO_SPARE;
}

static void hoist(struct hoister *hoister, struct ir_instruction *instruction)
{
    struct ir_block *header = instruction->block->loop, *before = header->dominator;
    uint32_t *pressure = hoister->pressure[header->index], added[IR_FILE_COUNT] = {0};
    if (reuse_move(hoister, instruction, before))
        return;
    FOR_EACH_RESULT (result, instruction)
        added[result->file]++;
    for (enum ir_file file = 0; file < IR_FILE_COUNT; file++)
        if (added[file] && pressure[file] + added[file] > limit_in(hoister->compilation, header, file))
            return;
    for (enum ir_file file = 0; file < IR_FILE_COUNT; file++)
        pressure[file] += added[file];
    instruction->flags |= added[IR_UNIFORM] ? IR_LASTING : 0;
    struct ir_instruction *end = before->last;
    while (end->previous && end->previous->opcode == SASS_BSSY)
        end = end->previous;
    move_instruction(instruction, before, end);
}

static void find_loop_pressure(struct hoister *hoister)
{
    struct compilation *compilation = hoister->compilation;
    struct liveness liveness = analyze_liveness(compilation);
    for (enum ir_file file = 0; file < IR_FILE_COUNT; file++) {
        const uint32_t *pressure = find_pressure(compilation, &liveness, file);
        if (file == IR_REGISTER)
            plan_registers(compilation, &liveness, pressure);
        FOR_EACH_BLOCK (block, compilation->function) {
            uint32_t *most = block->loop ? &hoister->pressure[block->loop->index][file] : NULL;
            for (uint32_t slot = liveness.block_starts[block->index];
                 most && slot < liveness.block_starts[block->index + 1]; slot++)
                *most = MAX(*most, pressure[slot]);
        }
    }
}

static void replace_uses(const struct hoister *hoister)
{
    if (!hoister->replacements)
        return;
    FOR_EACH_BLOCK (block, hoister->compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            FOR_EACH_USE (use, instruction)
                if (hoister->replacements[use->number].kind != IR_NONE)
                    *use = substituted(*use, hoister->replacements[use->number]);
}

/* A move of a number, and the moves of the same number in the blocks that it dominates. */
struct repeated_move {
    struct ir_instruction *first;
    instruction_list repeats;
};

/* Gives the most repeats that one has. */
static uint32_t find_repeated_moves(struct compilation *compilation, struct repeated_move moves[MOST_NUMBERS])
{
    uint32_t most = 0;
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (move, block) {
            if (move->opcode != SASS_MOV || !is_number(move->sources[0]) || is_guarded(move) ||
                move->flags & IR_IN_VECTOR)
                continue;
            struct repeated_move *entry = moves;
            while (entry < moves + MOST_NUMBERS - 1 && entry->first &&
                   !same_operand(entry->first->sources[0], move->sources[0]))
                entry++;
            if (!entry->first)
                entry->first = move;
            else if (same_operand(entry->first->sources[0], move->sources[0]) && entry->first->block != block &&
                     dominates(entry->first->block, block))
                ARENA_PUSH(compilation->scratch, &entry->repeats, move);
            most = MAX(most, entry->repeats.count);
        }
    }
    return most;
}

static void keep_numbers(struct compilation *compilation)
{
    struct repeated_move moves[MOST_NUMBERS] = {0};
    if (!compilation->function->is_kernel || find_repeated_moves(compilation, moves) < FEWEST_REPEATS)
        return;
    struct liveness liveness = analyze_liveness(compilation);
    const uint32_t *pressure = find_pressure(compilation, &liveness, IR_REGISTER);
    plan_registers(compilation, &liveness, pressure);
    uint32_t most = 0, limit = limit_in(compilation, compilation->function->blocks.items[0], IR_REGISTER);
    for (uint32_t slot = 0; slot < liveness.slot_count; slot++)
        most = MAX(most, pressure[slot]);
    struct hoister hoister = {compilation, NULL,
                              SCRATCH(compilation, struct ir_operand, compilation->function->value_count)};
    for (const struct repeated_move *entry = moves; entry < moves + MOST_NUMBERS; entry++) {
        if (entry->repeats.count < FEWEST_REPEATS || ++most > limit)
            continue;
        ARRAY_FOR_EACH (move, &entry->repeats) {
            hoister.replacements[(*move)->results[0].number] = entry->first->results[0];
            remove_instruction(*move);
        }
    }
    replace_uses(&hoister);
}

void hoist_invariants(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    uint32_t deepest = 0;
    FOR_EACH_BLOCK (block, function)
        deepest = MAX(deepest, block->loop_depth);
    if (!deepest) {
        keep_numbers(compilation);
        return;
    }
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
            for (enum ir_file file = 0; block->loop_depth == depth && block->outer_loop && file < IR_FILE_COUNT; file++)
                hoister.pressure[block->outer_loop->index][file] =
                    MAX(hoister.pressure[block->outer_loop->index][file], hoister.pressure[block->index][file]);
        replace_uses(&hoister);
    }
}
