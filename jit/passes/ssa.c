/* Builds SSA form, after Cytron and others: phis go on the iterated dominance frontiers of a variable's assignments,
 * and a walk of the dominator tree renames. Copies vanish on the way. Most variables of a compiler's PTX are assigned
 * once, before all their uses, and cost no search. */
#include "jit/passes/flow.h"

struct variable {
    block_list assigned_in;
    uint8_t file;
    bool is_exposed; /* a use may see an assignment from another block */
    bool needs_phis;

    /* It is assigned here before anything else, and this dominates all its uses, so no phi elsewhere is read. */
    const struct ir_block *scope;

    struct ir_block *whole_in;   /* the last block that assigned it with no guard */
    struct ir_instruction *last; /* the last assignment */
    struct ir_operand current;   /* while renaming */
    struct ir_block *current_from;
};

struct undo {
    uint32_t variable;
    struct ir_operand value;
    struct ir_block *from;
};

struct ssa {
    struct compilation *compilation;
    struct variable *variables;
    ARENA_ARRAY(struct undo) undos;
};

/* Whether a use sees only an assignment just before it under the same guard, as in a guarded expansion. */
static bool shares_guard(const struct ssa *ssa, const struct variable *variable, const struct ir_instruction *user)
{
    struct ir_operand guard = *ir_guard(user);
    if (!variable->last || variable->last->block != user->block || guard.kind != IR_VALUE ||
        !same_operand(guard, *ir_guard(variable->last)))
        return false;
    const struct ir_instruction *guard_assignment = ssa->variables[guard.number].last;
    return !guard_assignment || guard_assignment->position < variable->last->position;
}

static void survey(struct ssa *ssa, struct ir_instruction *instruction)
{
    struct ir_block *block = instruction->block;
    FOR_EACH_USE (use, instruction) {
        struct variable *variable = &ssa->variables[use->number];
        if (!variable->scope || !dominates(variable->scope, block))
            variable->scope = ssa->compilation->function->blocks.items[0];
        if (variable->whole_in == block || (use != ir_guard(instruction) && shares_guard(ssa, variable, instruction)))
            continue;
        variable->is_exposed = true;
        if (!variable->whole_in || !dominates(variable->whole_in, block))
            variable->needs_phis = true;
    }
    FOR_EACH_RESULT (result, instruction) {
        struct variable *variable = &ssa->variables[result->number];
        /* A guarded assignment reads the variable too. */
        if (!variable->scope && !is_guarded(instruction))
            variable->scope = block;
        else if (is_guarded(instruction) && !(variable->scope && dominates(variable->scope, block)))
            variable->scope = ssa->compilation->function->blocks.items[0];
        if (!variable->last || variable->last->block != block)
            ARENA_PUSH(ssa->compilation->scratch, &variable->assigned_in, block);
        variable->last = instruction;
        variable->file = result->file;
        if (!is_guarded(instruction))
            variable->whole_in = block;
    }
}

static block_list *find_frontiers(struct compilation *compilation)
{
    block_list *frontiers = SCRATCH(compilation, block_list, compilation->function->blocks.count);
    FOR_EACH_BLOCK (block, compilation->function) {
        for (uint32_t i = 0; i < block->predecessors.count; i++) {
            for (struct ir_block *up = block->predecessors.items[i]; up != block->dominator; up = up->dominator) {
                block_list *frontier = &frontiers[up->index];
                if (frontier->count && frontier->items[frontier->count - 1] == block)
                    break;
                ARENA_PUSH(compilation->scratch, frontier, block);
            }
        }
    }
    return frontiers;
}

/* Until it is renamed, a phi's `position` is its variable. */
static void place_phis(struct ssa *ssa)
{
    struct compilation *compilation = ssa->compilation;
    struct ir_function *function = compilation->function;
    const block_list *frontiers = find_frontiers(compilation);
    uint32_t *has_phi_for = SCRATCH(compilation, uint32_t, function->blocks.count);
    const struct ir_operand *undefined = SCRATCH(compilation, struct ir_operand, function->blocks.count);
    for (uint32_t number = 0; number < function->value_count; number++) {
        struct variable *variable = &ssa->variables[number];
        block_list *work = &variable->assigned_in;
        if (!variable->needs_phis && !(variable->is_exposed && work->count > 1))
            continue;
        struct ir_operand result = {IR_VALUE, variable->file, .number = number};
        while (work->count) {
            const block_list *frontier = &frontiers[work->items[--work->count]->index];
            for (uint32_t i = 0; i < frontier->count; i++) {
                struct ir_block *block = frontier->items[i];
                if (has_phi_for[block->index] == number + 1 || block == variable->scope ||
                    !dominates(variable->scope, block))
                    continue;
                has_phi_for[block->index] = number + 1;
                struct ir_builder builder = {function, block, block->first};
                ir_emit(&builder, IR_PHI, IR_PLAIN, &result, 1, undefined, block->predecessors.count)->position =
                    number;
                ARENA_PUSH(compilation->scratch, work, block);
            }
        }
    }
}

static void assign(struct ssa *ssa, struct ir_block *block, uint32_t number, struct ir_operand value)
{
    struct variable *variable = &ssa->variables[number];
    if (variable->is_exposed && variable->current_from != block)
        ARENA_PUSH(ssa->compilation->scratch, &ssa->undos, (struct undo){number, variable->current, block});
    variable->current = value;
    variable->current_from = block;
}

static struct ir_operand current_value(const struct ssa *ssa, const struct ir_block *block, uint32_t number)
{
    const struct variable *variable = &ssa->variables[number];
    return variable->is_exposed || variable->current_from == block ? variable->current : IR_NOTHING;
}

static void rename_instruction(struct ssa *ssa, struct ir_instruction *instruction)
{
    struct ir_block *block = instruction->block;
    if (instruction->opcode != IR_PHI) {
        FOR_EACH_USE (use, instruction) {
            struct ir_operand value = current_value(ssa, block, use->number);
            if (value.kind == IR_NONE)
                value = use->file == IR_PREDICATE ? ir_boolean(false) : ir_immediate(0);
            *use = substituted(*use, value);
        }
    }
    if (instruction->opcode == IR_COPY && !is_guarded(instruction)) {
        FOR_EACH_RESULT (result, instruction)
            assign(ssa, block, result->number, instruction->sources[0]);
        remove_instruction(instruction);
        return;
    }
    for (unsigned i = 0; is_guarded(instruction) && i < instruction->result_count; i++) {
        for (unsigned j = 0; j < ir_width(&instruction->results[i]); j++) {
            struct ir_operand result = ir_word(instruction->results[i], j);
            if (result.kind == IR_VALUE && current_value(ssa, block, result.number).kind != IR_NONE) {
                add_fallbacks(ssa->compilation, instruction);
                ir_words(&ir_fallbacks(instruction)[i])[j] = current_value(ssa, block, result.number);
            }
        }
    }
    FOR_EACH_RESULT (result, instruction) {
        uint32_t number = result->number;
        *result = ir_new_value(ssa->compilation->function, result->file);
        assign(ssa, block, number, *result);
    }
}

static void rename_variables(struct ssa *ssa)
{
    struct compilation *compilation = ssa->compilation;
    struct ir_function *function = compilation->function;
    struct ir_block **preorder = SCRATCH(compilation, struct ir_block *, function->blocks.count);
    FOR_EACH_BLOCK (block, function)
        preorder[block->first_below] = block;
    function->value_count = 0;
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        struct ir_block *block = preorder[i];
        while (ssa->undos.count && !dominates(ssa->undos.items[ssa->undos.count - 1].from, block)) {
            const struct undo *undo = &ssa->undos.items[--ssa->undos.count];
            ssa->variables[undo->variable].current = undo->value;
        }
        FOR_EACH_INSTRUCTION (instruction, block)
            rename_instruction(ssa, instruction);
        if (block->last->opcode == IR_JUMP)
            FOR_EACH_PHI (phi, block->successors.items[0])
                phi->sources[block->edge] = ssa->variables[phi->position].current;
    }
}

void build_ssa(struct compilation *compilation)
{
    struct ssa ssa = {compilation, SCRATCH(compilation, struct variable, compilation->function->value_count)};
    uint32_t position = 0;
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            instruction->position = position++;
            survey(&ssa, instruction);
        }
    }
    place_phis(&ssa);
    rename_variables(&ssa);
}
