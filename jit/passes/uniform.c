/* Moves integer work that is the same for a whole warp to the uniform registers, where that pays: for operands that
 * must or can be uniform, and for what would hold an ordinary register throughout a loop.
 *
 * Uniform registers are written only where the whole warp is together, and a carry goes straight to the next
 * instruction, so uniform predicates never run out. */
#include "jit/passes/flow.h"
#include "jit/passes/fold.h"

/* Where a value could be made in a uniform register. */
enum grade { NOWHERE, IN_PLACE, ANYWHERE };

enum { MOST_ROUNDS = 6, MOST_KEPT = 12 };

struct planner {
    struct compilation *compilation;
    uint8_t *grades;  /* for each value */
    bool *is_fetched; /* for each value: its grade is that of a move from the ordinary register that it is made in */
    bool *is_chosen;  /* for each value */
    ARENA_ARRAY(struct ir_instruction *) work;
    unsigned kept; /* values that were chosen to free a register */
};

bool may_become_uniform(unsigned opcode)
{
    switch (opcode) {
    case SASS_IADD3:
    case SASS_IMAD:
    case SASS_IMAD_WIDE:
    case SASS_LEA:
    case SASS_LOP3:
    case SASS_SHF:
    case SASS_SGXT:
    case SASS_SEL:
    case SASS_ISETP:
    case SASS_LDC:
    case SASS_S2R: return true;
    default: return false;
    }
}

/* ---- What can ---- */

static enum grade grade_of(const struct planner *planner, struct ir_operand word)
{
    switch (word.kind) {
    case IR_VALUE: return planner->grades[word.number];
    case IR_PHYSICAL: return NOWHERE;
    case IR_SPECIAL: return is_shared_by_block(word.number) ? ANYWHERE : NOWHERE;
    default: return ANYWHERE;
    }
}

/* As far as it and its sources go, a carry aside. */
static enum grade own_grade(const struct planner *planner, const struct ir_instruction *instruction)
{
    const struct ir_operand *sources = instruction->sources;
    unsigned opcode = instruction->opcode;
    if (!may_become_uniform(opcode) || opcode == SASS_ISETP || is_guarded(instruction) ||
        instruction->results[0].kind == IR_NONE || instruction->modifiers.mode)
        return NOWHERE;
    /* These would need help with their signs. */
    if (opcode == SASS_IADD3 ? sources[0].negate && ir_source(instruction, 1).negate
                             : sources[0].negate || (opcode != SASS_LEA && ir_source(instruction, 1).negate))
        return NOWHERE;
    enum grade grade = opcode == SASS_LDC ? IN_PLACE : ANYWHERE;
    FOR_EACH_WORD (word, instruction->sources, instruction->source_count)
        if (word->file != IR_PREDICATE)
            grade = MIN(grade, grade_of(planner, *word));
    return grade;
}

static bool reads(const struct ir_instruction *instruction, struct ir_operand value)
{
    FOR_EACH_VALUE (use, instruction->sources, instruction->source_count)
        if (use->number == value.number)
            return true;
    return false;
}

/* A choice takes a copy of its comparison along, so that other users keep the ordinary predicate. */
static enum grade grade_condition(const struct planner *planner, const struct ir_instruction *choice)
{
    const struct ir_instruction *test = made_by(planner->compilation, ir_source(choice, 2), SASS_ISETP);
    if (!test || test->modifiers.flags || !has_one_result(test) || !is_true(ir_source(test, 2)) ||
        test->modifiers.logic != SASS_AND || has_modifier(test->sources[0]) || has_modifier(test->sources[1]))
        return NOWHERE;
    return MIN(grade_of(planner, test->sources[0]), grade_of(planner, test->sources[1]));
}

/* The two halves of a sum go together or not at all. */
static enum grade grade_instruction(const struct planner *planner, const struct ir_instruction *instruction)
{
    enum grade grade = own_grade(planner, instruction);
    if (!grade)
        return NOWHERE;
    bool chooses = instruction->opcode == SASS_SEL;
    if (chooses)
        grade = MIN(grade, grade_condition(planner, instruction));
    FOR_EACH_VALUE (use, instruction->sources, chooses ? 0 : instruction->source_count) {
        if (use->file == IR_PREDICATE && !has_one_result(instruction))
            return NOWHERE;
        grade = MIN(grade, planner->grades[use->number]);
    }
    if (!has_one_result(instruction)) {
        struct ir_operand carry = instruction->results[1];
        const struct ir_instruction *next = instruction->next;
        if (instruction->result_count > 2 || uses_of(planner->compilation, carry) != 1 || !reads(next, carry) ||
            !has_one_result(next) || reads(next, ir_word(instruction->results[0], 0)))
            return NOWHERE;
        FOR_EACH_VALUE (use, next->sources, next->source_count)
            if (use->file == IR_PREDICATE && use->number != carry.number)
                return NOWHERE;
        grade = MIN(grade, own_grade(planner, next));
    }
    return grade == ANYWHERE || instruction->block->is_converged ? grade : NOWHERE;
}

static enum grade grade_phi(const struct planner *planner, const struct ir_instruction *phi)
{
    if (phi->results[0].file != IR_REGISTER || !phi->block->is_converged)
        return NOWHERE;
    for (uint32_t i = 0; i < phi->source_count; i++)
        if (!phi->block->predecessors.items[i]->is_converged || !grade_of(planner, phi->sources[i]))
            return NOWHERE;
    return IN_PLACE;
}

/* What only the ordinary registers can make may still be the same in all lanes, and then it can be fetched from one. */
static bool can_fetch(const struct ir_instruction *instruction)
{
    return instruction->flags & IR_AGREED && instruction->block->is_converged && instruction->opcode != IR_PHI &&
           has_one_result(instruction) && instruction->results[0].kind == IR_VALUE &&
           instruction->results[0].file == IR_REGISTER;
}

/* It starts from the hope that all can, and the last round trusts no phi. */
static void find_grades(struct planner *planner)
{
    struct ir_function *function = planner->compilation->function;
    memset(planner->grades, ANYWHERE, function->value_count);
    bool is_settled = false;
    for (unsigned round = 0; round <= MOST_ROUNDS && !is_settled; round++) {
        FOR_EACH_BLOCK (block, function) {
            FOR_EACH_INSTRUCTION (instruction, block) {
                enum grade grade = instruction->opcode != IR_PHI ? grade_instruction(planner, instruction)
                                   : round < MOST_ROUNDS         ? grade_phi(planner, instruction)
                                                                 : NOWHERE;
                FOR_EACH_RESULT (result, instruction) {
                    planner->is_fetched[result->number] = !grade && can_fetch(instruction);
                    planner->grades[result->number] = planner->is_fetched[result->number] ? IN_PLACE : grade;
                }
            }
        }
        is_settled = true;
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_PHI (phi, block)
                is_settled &= !grade_of(planner, phi->results[0]) || grade_phi(planner, phi);
    }
}

/* ---- What should ---- */

static bool is_chosen(const struct planner *planner, struct ir_operand word)
{
    return word.kind == IR_VALUE && planner->is_chosen[word.number];
}

/* The instruction gets a new result, and a move makes the old one. */
static void fetch(struct compilation *compilation, struct ir_instruction *maker)
{
    struct ir_builder builder = builder_after(compilation, maker);
    struct ir_operand value = maker->results[0];
    maker->results[0] = ir_new_value(compilation->function, IR_REGISTER);
    index_results(compilation, maker);
    index_results(compilation, ir_emit(&builder, SASS_R2UR, IR_PLAIN, IR_LIST(value), maker->results, 1));
}

static void copy_condition(struct planner *planner, struct ir_instruction *choice)
{
    struct compilation *compilation = planner->compilation;
    struct ir_builder builder = builder_before(compilation, choice);
    const struct ir_instruction *test = definition_of(compilation, choice->sources[2]);
    struct ir_operand copy = ir_test(&builder, SASS_ISETP, test->modifiers, test->sources, 2);
    index_results(compilation, choice->previous);
    planner->grades[copy.number] = planner->grades[choice->results[0].number];
    choice->sources[2].number = copy.number;
}

static void add_work(struct planner *planner, struct ir_operand word)
{
    if (word.kind != IR_VALUE || !planner->grades[word.number] || is_chosen(planner, word))
        return;
    struct ir_instruction *maker = definition_of(planner->compilation, word);
    FOR_EACH_RESULT (result, maker)
        planner->is_chosen[result->number] = true;
    if (planner->is_fetched[word.number]) {
        fetch(planner->compilation, maker);
        return;
    }
    if (maker->opcode == SASS_SEL)
        copy_condition(planner, maker);
    ARENA_PUSH(planner->compilation->scratch, &planner->work, maker);
}

/* The value, if it can be uniform, with all that it is made of. */
static void choose(struct planner *planner, struct ir_operand word)
{
    for (add_work(planner, word); planner->work.count;) {
        struct ir_instruction *maker = planner->work.items[--planner->work.count];
        FOR_EACH_USE (use, maker)
            add_work(planner, *use);
        if (!has_one_result(maker))
            add_work(planner, ir_word(maker->next->results[0], 0));
    }
}

static bool has_uniform_offset(const struct ir_instruction *access)
{
    unsigned opcode = access->opcode;
    return (opcode == SASS_LDS || opcode == SASS_STS || opcode == SASS_LDSM) &&
           ir_source(access, SASS_ADDRESS_UNIFORM).kind == IR_NONE;
}

/* An access to shared memory can add a uniform term itself. */
static void split_address(struct planner *planner, struct ir_instruction *access)
{
    struct compilation *compilation = planner->compilation;
    struct ir_operand base = access->sources[SASS_ADDRESS_BASE];
    const struct ir_instruction *sum = made_by(compilation, base, SASS_IADD3);
    if (!is_plain_sum(sum) || sum->source_count != 2 || sum->block != access->block ||
        uses_of(compilation, base) != 1 || has_modifier(sum->sources[0]) || has_modifier(sum->sources[1]) ||
        grade_of(planner, base))
        return;
    for (unsigned i = 0; i < 2; i++) {
        if (sum->sources[i].kind == IR_VALUE && grade_of(planner, sum->sources[i]) == ANYWHERE) {
            choose(planner, sum->sources[i]);
            set_source(compilation, access, SASS_ADDRESS_UNIFORM, sum->sources[i]);
            set_source(compilation, access, SASS_ADDRESS_BASE, sum->sources[!i]);
            return;
        }
    }
}

static void choose_operands(struct planner *planner, struct ir_instruction *instruction)
{
    if (instruction->opcode == SASS_LDC)
        choose(planner, ir_word(instruction->results[0], 0));
    if (has_uniform_offset(instruction))
        split_address(planner, instruction);
    if (is_warpgroup_product(instruction) || runs_once_per_warp(instruction))
        for (unsigned i = 0; i < instruction->source_count; i++)
            if (runs_once_per_warp(instruction) ||
                !(sass_source_accepts(planner->compilation->target, instruction->opcode, i) & 1 << SASS_REGISTER))
                FOR_EACH_VALUE (word, &instruction->sources[i], 1)
                    choose(planner, *word);
}

/* The pass `hoist` brings it to ordinary registers before the loop only if they can be spared. */
static void choose_address(struct planner *planner, const struct ir_instruction *access)
{
    struct ir_operand base = access->sources[SASS_ADDRESS_BASE];
    if (ir_width(&base) != 2 || base.words[0].kind != IR_VALUE || is_chosen(planner, base.words[0]) ||
        grade_of(planner, base.words[0]) != ANYWHERE || grade_of(planner, base.words[1]) != ANYWHERE ||
        (planner->kept += 2) > MOST_KEPT)
        return;
    choose(planner, base.words[0]);
    choose(planner, base.words[1]);
}

/* An instruction has room for one source that is no register. */
static void choose_invariant(struct planner *planner, const struct ir_instruction *user)
{
    if (has_address(user))
        choose_address(planner, user);
    if (user->opcode >= SASS_OPCODE_COUNT || sass_opcodes[user->opcode].pipe > SASS_PIPE_F64 || !user->result_count ||
        (user->results[0].kind == IR_VALUE && grade_of(planner, user->results[0]) == ANYWHERE))
        return;
    struct ir_operand found = IR_NOTHING;
    for (unsigned i = 0; i < MIN(user->source_count, LOGIC_INPUTS); i++) {
        struct ir_operand source = user->sources[i];
        if (source.file != IR_REGISTER || source.kind == IR_VECTOR || is_zero(source))
            continue;
        if (source.kind != IR_VALUE || is_chosen(planner, source))
            return;
        found = planner->grades[source.number] == ANYWHERE ? source : found;
    }
    if (found.kind != IR_NONE && planner->kept++ < MOST_KEPT)
        choose(planner, found);
}

/* ---- The change ---- */

static void change_files(const struct planner *planner, struct ir_instruction *instruction)
{
    FOR_EACH_VALUE (word, instruction->results, instruction->result_count + read_count(instruction))
        if (is_chosen(planner, *word))
            word->file = word->file == IR_PREDICATE ? IR_UNIFORM_PREDICATE : IR_UNIFORM;
    if (has_uniform_offset(instruction) && is_chosen(planner, instruction->sources[SASS_ADDRESS_BASE])) {
        set_source(planner->compilation, instruction, SASS_ADDRESS_UNIFORM, instruction->sources[SASS_ADDRESS_BASE]);
        instruction->sources[SASS_ADDRESS_BASE] = ir_immediate(0);
    }
    struct ir_operand result = ir_word(ir_result(instruction, 0), 0);
    if (!is_chosen(planner, result))
        return;
    instruction->results[0].file = result.file;
    instruction->flags |= IR_LASTING;
}

void use_uniform_registers(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    if (!function->blocks.items[0]->is_converged)
        return;
    index_values(compilation);
    size_t values = 2 * (size_t)function->value_count; /* each that is chosen may bring a new one */
    struct planner planner = {compilation, SCRATCH(compilation, uint8_t, values), SCRATCH(compilation, bool, values),
                              SCRATCH(compilation, bool, values)};
    find_grades(&planner);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            choose_operands(&planner, instruction);
    for (unsigned is_outer = 0; is_outer < 2; is_outer++)
        FOR_EACH_BLOCK (block, function)
            if (block->loop && (block->loop_depth == 1) == is_outer)
                FOR_EACH_INSTRUCTION (instruction, block)
                    choose_invariant(&planner, instruction);
    struct ir_block **homes = SCRATCH(compilation, struct ir_block *, function->blocks.count);
    FOR_EACH_BLOCK (block, function) {
        /* Out of loops and of divergent code. */
        struct ir_block *home = homes[block->index] =
            block->is_converged && !block->loop ? block : homes[block->dominator->index];
        FOR_EACH_INSTRUCTION (instruction, block) {
            change_files(&planner, instruction);
            struct ir_operand result = ir_word(ir_result(instruction, 0), 0);
            if (block != home && is_chosen(&planner, result) && grade_of(&planner, result) == ANYWHERE)
                move_instruction(instruction, home, home->last);
        }
    }
}
