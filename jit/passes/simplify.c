/* One walk that propagates copies and constants, folds, numbers values and decides branches. A block comes after its
 * dominators, so each source is final when it is seen; only phis of cycles need a second look. */
#include "jit/passes/flow.h"
#include "jit/passes/fold.h"

struct simplifier {
    struct compilation *compilation;
    struct ir_operand *replacements; /* IR_NONE: the value stays */
    uint32_t value_count;
    struct ir_instruction **table; /* pure instructions by hash. A newer one pushes out one that does not dominate */
    size_t table_mask;
    bool changed_flow;
    uint32_t last_change[ANY_SPACE + 1]; /* for each set of spaces, the position where it was last written */
};

static void replace_uses(struct simplifier *simplifier, struct ir_instruction *instruction)
{
    FOR_EACH_USE (use, instruction)
        while (use->kind == IR_VALUE && use->number < simplifier->value_count &&
               simplifier->replacements[use->number].kind != IR_NONE)
            *use = substituted(*use, simplifier->replacements[use->number]);
}

/* Removes the instruction, and lets `values` stand for its first results. */
static void replace_results(struct simplifier *simplifier, struct ir_instruction *instruction,
                            const struct ir_operand *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        for (unsigned j = 0; j < ir_width(&instruction->results[i]); j++) {
            struct ir_operand result = ir_word(instruction->results[i], j);
            struct ir_operand value = values && values[i].kind != IR_NONE ? ir_word(values[i], j) : IR_NOTHING;
            if (value.kind == IR_NONE)
                value = result.file == IR_PREDICATE ? ir_boolean(false) : ir_immediate(0);
            if (result.kind == IR_VALUE)
                simplifier->replacements[result.number] = value;
        }
    }
    remove_instruction(instruction);
}

/* A phi of one value, itself and nothing is that value, if it is there on every path. */
static void simplify_phi(struct simplifier *simplifier, struct ir_instruction *phi)
{
    struct ir_operand only = IR_NOTHING;
    for (uint32_t i = 0; i < phi->source_count; i++) {
        struct ir_operand source = phi->sources[i];
        if (source.kind == IR_NONE || same_operand(source, phi->results[0]))
            continue;
        if (only.kind != IR_NONE && !same_operand(source, only))
            return;
        only = source;
    }
    const struct ir_instruction *definition = definition_of(simplifier->compilation, only);
    if (!definition || (definition->block != phi->block && dominates(definition->block, phi->block)))
        replace_results(simplifier, phi, &only, 1);
}

/* Returns false if the instruction is gone. */
static bool simplify_guard(struct simplifier *simplifier, struct ir_instruction *instruction)
{
    struct ir_operand *guard = ir_guard(instruction);
    if (is_false(*guard)) {
        replace_results(simplifier, instruction, instruction->has_fallbacks ? ir_fallbacks(instruction) : NULL,
                        instruction->result_count);
        return false;
    }
    struct ir_operand condition = *guard;
    bool is_choice = instruction->opcode == IR_COPY && instruction->has_fallbacks && !is_true(condition);
    if (is_true(condition) || is_choice || (!instruction->has_fallbacks && is_speculable(instruction))) {
        struct ir_operand otherwise = is_choice ? ir_fallbacks(instruction)[0] : IR_NOTHING;
        struct ir_operand source = ir_source(instruction, 0);
        *guard = IR_NOTHING;
        instruction->has_fallbacks = false;
        if (is_choice && instruction->results[0].file == IR_PREDICATE)
            rewrite(simplifier->compilation, instruction, SASS_PLOP3, IR_PLAIN, 1,
                    IR_LIST(source, otherwise, condition, ir_immediate((TABLE_A & TABLE_C) | (TABLE_B & ~TABLE_C))));
        else if (is_choice)
            rewrite(simplifier->compilation, instruction, SASS_SEL, IR_PLAIN, 1, IR_LIST(source, otherwise, condition));
    }
    return true;
}

static size_t hash_of(const struct ir_instruction *instruction)
{
    const uint64_t GOLDEN_RATIO = UINT64_C(0x9e3779b97f4a7c15);
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    uint64_t hash = (instruction->opcode + (modifiers->flags << 16)) * GOLDEN_RATIO + modifiers->compare;
    FOR_EACH_WORD (word, instruction->sources, instruction->source_count)
        hash = (hash ^ hash >> WORD_BITS ^ (word->number + ((uint64_t)word->kind << WORD_BITS))) * GOLDEN_RATIO;
    return hash >> WORD_BITS;
}

static bool computes_the_same(const struct ir_instruction *a, const struct ir_instruction *b)
{
    if (a->opcode != b->opcode || a->source_count != b->source_count || a->result_count != b->result_count ||
        a->flags != b->flags || memcmp(&a->modifiers, &b->modifiers, sizeof a->modifiers) != 0)
        return false;
    for (unsigned i = 0; i < a->result_count; i++)
        if (a->results[i].kind != b->results[i].kind)
            return false;
    for (unsigned i = 0; i < a->source_count; i++)
        if (!same_operand(a->sources[i], b->sources[i]))
            return false;
    return true;
}

static void note_change(struct simplifier *simplifier, unsigned spaces, uint32_t position)
{
    for (unsigned set = 0; set <= ANY_SPACE; set++)
        if (set & spaces)
            simplifier->last_change[set] = position;
}

static bool is_plain_load(const struct ir_instruction *instruction)
{
    return properties_of(instruction) == (SASS_LOADS | SASS_WAITED) && has_address(instruction) &&
           (instruction->modifiers.order == SASS_WEAK || instruction->modifiers.order == SASS_READ_ONLY);
}

/* A load holds until its memory is written. There are only seven predicates, so one from far away is cheaper to
 * compute again. */
static bool can_stand_for(const struct simplifier *simplifier, const struct ir_instruction *earlier,
                          const struct ir_instruction *later)
{
    enum { PREDICATE_REACH = 48, LOAD_REACH = 256 };
    if (is_plain_load(later) && (later->position - earlier->position > LOAD_REACH ||
                                 earlier->position < simplifier->last_change[spaces_of(later)]))
        return false;
    FOR_EACH_RESULT (result, earlier)
        if (result->file == IR_PREDICATE && later->position - earlier->position > PREDICATE_REACH)
            return false;
    return true;
}

/* The first tries go to slots beside its newest source. Unlike those of the hash, they are in the processor's cache. */
static struct ir_instruction **find_slot(const struct simplifier *simplifier, const struct ir_instruction *instruction)
{
    enum { NEAR_TRIES = 2 };
    size_t slot = 0, step = 1;
    FOR_EACH_VALUE (source, instruction->sources, instruction->source_count)
        slot = MAX(slot, NEAR_TRIES * (size_t)source->number);
    for (unsigned tries = 1;; tries++) {
        struct ir_instruction **entry = &simplifier->table[slot & simplifier->table_mask];
        if (!*entry || computes_the_same(*entry, instruction))
            return entry;
        if (tries == NEAR_TRIES)
            step = hash_of(instruction) | 1; /* an odd step reaches every slot */
        slot += step;
    }
}

static void number_value(struct simplifier *simplifier, struct ir_instruction *instruction)
{
    struct ir_instruction **slot = find_slot(simplifier, instruction), *earlier = *slot;
    if (earlier && dominates(earlier->block, instruction->block) && can_stand_for(simplifier, earlier, instruction))
        replace_results(simplifier, instruction, earlier->results, earlier->result_count);
    else
        *slot = instruction;
}

static void decide_branch(struct simplifier *simplifier, struct ir_instruction *branch)
{
    struct ir_block *block = branch->block;
    struct ir_operand condition = branch->sources[0];
    if (condition.kind != IR_BOOLEAN && !is_number(condition))
        return;
    uint32_t taken =
        MIN(condition.kind == IR_BOOLEAN ? condition.invert : condition.number, block->successors.count - 1);
    for (uint32_t i = 0; i < block->successors.count; i++)
        if (i != taken)
            remove_predecessor(block->successors.items[i], block);
    block->successors.items[0] = block->successors.items[taken];
    block->successors.count = 1;
    rewrite(simplifier->compilation, branch, IR_JUMP, IR_PLAIN, 0, IR_EMPTY);
    simplifier->changed_flow = true;
}

/* In an arm of a branch, a choice by the same condition is made already. */
static void decide_choice(struct ir_instruction *choice)
{
    const struct ir_block *block = choice->block;
    if (choice->source_count <= 2 || block->predecessors.count != 1 ||
        block->predecessors.items[0] != block->dominator || block->dominator->last->opcode != IR_BRANCH)
        return;
    struct ir_operand holds = block->dominator->last->sources[0], *condition = &choice->sources[2];
    if (block->dominator->successors.items[0] != block)
        holds = ir_inverted(holds);
    if (same_operand(without_modifiers(holds), without_modifiers(*condition)))
        *condition = ir_boolean(holds.invert == condition->invert);
}

static void simplify_instruction(struct simplifier *simplifier, struct ir_instruction *instruction)
{
    struct compilation *compilation = simplifier->compilation;
    replace_uses(simplifier, instruction);
    if (instruction->opcode == IR_PHI) {
        note_bits(compilation, instruction);
        simplify_phi(simplifier, instruction);
        return;
    }
    if (instruction->opcode == IR_BRANCH || instruction->opcode == IR_SWITCH) {
        decide_branch(simplifier, instruction);
        return;
    }
    if (instruction->opcode == SASS_SEL && compilation->optimize)
        decide_choice(instruction);
    do {
        if (is_guarded(instruction) && !simplify_guard(simplifier, instruction))
            return;
    } while (compilation->optimize && fold(compilation, instruction));
    note_bits(compilation, instruction);
    if (instruction->opcode == IR_COPY)
        replace_results(simplifier, instruction, instruction->sources, 1);
    else if (properties_of(instruction) & (SASS_STORES | SASS_ORDERS | SASS_VOLATILE))
        note_change(simplifier, spaces_of(instruction) ? spaces_of(instruction) : ANY_SPACE, instruction->position);
    else if (compilation->optimize && !is_guarded(instruction) && (is_pure(instruction) || is_plain_load(instruction)))
        number_value(simplifier, instruction);
}

static bool simplify_once(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    index_values(compilation);
    size_t table_size = 1;
    while (table_size <= 2 * (size_t)function->value_count)
        table_size *= 2;
    struct simplifier simplifier = {compilation, SCRATCH(compilation, struct ir_operand, function->value_count),
                                    function->value_count, SCRATCH(compilation, struct ir_instruction *, table_size),
                                    table_size - 1};
    uint32_t position = 0;
    FOR_EACH_BLOCK (block, function) {
        /* Only a way back can bring changes that the walk has not seen. */
        if (closes_cycle(block))
            note_change(&simplifier, ANY_SPACE, position);
        FOR_EACH_INSTRUCTION (instruction, block) {
            instruction->position = position++;
            simplify_instruction(&simplifier, instruction);
        }
    }
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_PHI (phi, block)
            replace_uses(&simplifier, phi);
    if (simplifier.changed_flow)
        analyze_flow(compilation);
    return simplifier.changed_flow;
}

void simplify(struct compilation *compilation)
{
    enum { MOST_ROUNDS = 3 };
    for (unsigned round = 0; round < MOST_ROUNDS && simplify_once(compilation); round++)
        continue;
}
