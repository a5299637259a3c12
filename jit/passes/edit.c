/* The questions that passes ask about instructions, and the changes that they make to them. */
#include "jit/passes/pass.h"

bool is_number_64(struct ir_operand operand, uint64_t *number)
{
    if (ir_width(&operand) != 2 || has_modifier(operand) || !is_number(operand.words[0]) ||
        !is_number(operand.words[1]))
        return false;
    *number = (uint64_t)operand.words[1].number << WORD_BITS | operand.words[0].number;
    return true;
}

static bool is_steady(enum sass_special_register special)
{
    switch (special) {
    case SASS_SR_LANEID:
    case SASS_SR_TID_X:
    case SASS_SR_TID_Y:
    case SASS_SR_TID_Z:
    case SASS_SR_CTAID_X:
    case SASS_SR_CTAID_Y:
    case SASS_SR_CTAID_Z:
    case SASS_SR_EQMASK:
    case SASS_SR_LTMASK:
    case SASS_SR_LEMASK:
    case SASS_SR_GTMASK:
    case SASS_SR_GEMASK:
    case SASS_SR_SWINHI:
    case SASS_SR_CGACTAID: return true;
    default: return false;
    }
}

unsigned exact_properties_of(const struct ir_instruction *instruction)
{
    if (instruction->opcode >= SASS_OPCODE_COUNT) {
        if (instruction->opcode >= IR_JUMP)
            return SASS_JUMPS;
        return instruction->opcode <= IR_FRAME_ADDRESS || instruction->opcode == IR_PHI || is_repair(instruction)
                   ? 0
                   : SASS_ORDERS;
    }
    unsigned properties = sass_opcodes[instruction->opcode].properties;
    if (instruction->flags & IR_MEMBERS || instruction->opcode == IR_AWAIT_READS)
        properties |= SASS_ORDERS;
    if (properties & SASS_VOLATILE && instruction->source_count && instruction->sources[0].kind == IR_SPECIAL &&
        is_steady(instruction->sources[0].number))
        properties &= ~SASS_VOLATILE;
    /* Others can tell that a strong load happened, and in which order. */
    unsigned order = instruction->modifiers.order;
    if (properties & SASS_LOADS &&
        (instruction->flags & IR_VOLATILE || (order >= SASS_STRONG_SM && order <= SASS_STRONG_GPU_PRIVATE)))
        properties |= SASS_STORES;
    return properties;
}

bool has_address(const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case SASS_LD:
    case SASS_LDG:
    case SASS_LDL:
    case SASS_LDS:
    case SASS_ST:
    case SASS_STG:
    case SASS_STL:
    case SASS_STS:
    case SASS_ATOM:
    case SASS_ATOMG:
    case SASS_ATOMS:
    case SASS_REDG:
    case SASS_QSPC:
    case SASS_CCTL:
    case SASS_LDGSTS:
    case SASS_ARRIVES:
    case SASS_SYNCS:
    case SASS_LDSM:
    case SASS_STSM: return instruction->source_count > 0;
    default: return false;
    }
}

unsigned spaces_of(const struct ir_instruction *instruction)
{
    unsigned properties = properties_of(instruction);
    if (properties & SASS_ORDERS || instruction->flags & IR_VOLATILE)
        return ANY_SPACE;
    if (!(properties & (SASS_LOADS | SASS_STORES)) || instruction->modifiers.order == SASS_READ_ONLY)
        return 0;
    switch (instruction->opcode) {
    case SASS_LDG:
    case SASS_STG: return instruction->modifiers.order == SASS_WEAK ? GLOBAL_SPACE : ANY_SPACE;
    case SASS_LDS:
    case SASS_STS:
    case SASS_LDSM:
    case SASS_STSM: return SHARED_SPACE;
    case SASS_LDL:
    case SASS_STL: return LOCAL_SPACE;
    default: return ANY_SPACE;
    }
}

bool is_shared_by_block(enum sass_special_register special)
{
    return (special >= SASS_SR_CTAID_X && special <= SASS_SR_CTAID_Z) || special == SASS_SR_SWINHI ||
           special == SASS_SR_CGACTAID;
}

bool runs_once_per_warp(const struct ir_instruction *instruction)
{
    unsigned opcode = instruction->opcode, mode = instruction->modifiers.mode;
    return (opcode >= SASS_UBLKCP && opcode <= SASS_UTMACMDFLUSH) || opcode == SASS_USETMAXREG ||
           opcode == SASS_UCGABAR_ARV || opcode == SASS_UCGABAR_WAIT ||
           (opcode == SASS_SYNCS && mode >= SASS_SYNCS_EXCH && mode <= SASS_SYNCS_LD);
}

bool may_switch_paths(const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case IR_CALL:
    case SASS_BSYNC:
    case SASS_WARPSYNC:
    case SASS_YIELD:
    case SASS_NANOSLEEP:
    case SASS_BAR: return true;
    default: return instruction->flags & IR_MEMBERS;
    }
}

bool has_one_result(const struct ir_instruction *instruction)
{
    for (unsigned i = 1; i < instruction->result_count; i++)
        if (instruction->results[i].kind != IR_NONE)
            return false;
    return instruction->result_count && instruction->results[0].kind != IR_NONE;
}

struct ir_builder builder_before(struct compilation *compilation, struct ir_instruction *instruction)
{
    return (struct ir_builder){compilation->function, instruction->block, instruction};
}

struct ir_builder builder_after(struct compilation *compilation, struct ir_instruction *instruction)
{
    return (struct ir_builder){compilation->function, instruction->block, instruction->next};
}

struct ir_instruction *first_after_phis(const struct ir_block *block)
{
    struct ir_instruction *instruction = block->first;
    while (instruction->opcode == IR_PHI)
        instruction = instruction->next;
    return instruction;
}

void remove_instruction(struct ir_instruction *instruction)
{
    struct ir_block *block = instruction->block;
    *(instruction->previous ? &instruction->previous->next : &block->first) = instruction->next;
    *(instruction->next ? &instruction->next->previous : &block->last) = instruction->previous;
}

void move_instruction(struct ir_instruction *instruction, struct ir_block *block, struct ir_instruction *before)
{
    remove_instruction(instruction);
    instruction->block = block;
    instruction->previous = before ? before->previous : block->last;
    instruction->next = before;
    *(instruction->previous ? &instruction->previous->next : &block->first) = instruction;
    *(before ? &before->previous : &block->last) = instruction;
}

/* Moves the operands to a new array with room for so many results and sources. */
static void resize(struct compilation *compilation, struct ir_instruction *instruction, unsigned result_count,
                   unsigned source_count, bool has_fallbacks)
{
    struct ir_instruction old = *instruction;
    size_t slots = result_count + source_count + 1 + (has_fallbacks ? result_count : 0);
    instruction->results = ARENA_NEW_ARRAY(&compilation->function->instructions, struct ir_operand, slots);
    instruction->sources = instruction->results + result_count;
    instruction->result_count = result_count;
    instruction->source_count = source_count;
    instruction->has_fallbacks = has_fallbacks;
    size_t result_bytes = MIN(result_count, old.result_count) * sizeof *old.results;
    memcpy(instruction->results, old.results, result_bytes);
    memcpy(instruction->sources, old.sources, MIN(source_count, old.source_count) * sizeof *old.sources);
    *ir_guard(instruction) = *ir_guard(&old);
    if (old.has_fallbacks)
        memcpy(ir_fallbacks(instruction), ir_fallbacks(&old), result_bytes);
}

static struct ir_operand owned(struct compilation *compilation, struct ir_operand operand)
{
    if (operand.kind == IR_VECTOR)
        operand.words = ir_vector(compilation->function, operand.words, operand.width).words;
    return operand;
}

void rewrite(struct compilation *compilation, struct ir_instruction *instruction, unsigned opcode,
             struct sass_modifiers modifiers, unsigned result_count, const struct ir_operand *sources,
             unsigned source_count)
{
    if (result_count != instruction->result_count || source_count != instruction->source_count)
        resize(compilation, instruction, result_count, source_count, instruction->has_fallbacks);
    compilation->function->may_have[opcode] = true;
    instruction->opcode = opcode;
    instruction->modifiers = modifiers;
    for (unsigned i = 0; i < source_count; i++)
        instruction->sources[i] = owned(compilation, sources[i]);
}

void set_source(struct compilation *compilation, struct ir_instruction *instruction, unsigned index,
                struct ir_operand source)
{
    if (index >= instruction->source_count)
        resize(compilation, instruction, instruction->result_count, index + 1, instruction->has_fallbacks);
    instruction->sources[index] = owned(compilation, source);
}

void add_fallbacks(struct compilation *compilation, struct ir_instruction *instruction)
{
    if (instruction->has_fallbacks)
        return;
    resize(compilation, instruction, instruction->result_count, instruction->source_count, true);
    for (unsigned i = 0; i < instruction->result_count; i++) {
        if (instruction->results[i].kind != IR_VECTOR)
            continue;
        struct ir_operand *fallback = &ir_fallbacks(instruction)[i];
        *fallback = instruction->results[i];
        fallback->words = ARENA_NEW_ARRAY(&compilation->function->instructions, struct ir_operand, fallback->width);
    }
}

struct ir_operand emit_both(struct compilation *compilation, struct ir_instruction *before, struct ir_operand a,
                            struct ir_operand b)
{
    struct ir_builder builder = builder_before(compilation, before);
    return ir_test(&builder, SASS_PLOP3, IR_PLAIN, IR_LIST(a, b, ir_boolean(true), ir_immediate(TABLE_A & TABLE_B)));
}

void emit_barrier(struct compilation *compilation, unsigned barrier, struct ir_instruction *set_before,
                  struct ir_instruction *wait_before)
{
    struct ir_builder at_join = builder_before(compilation, wait_before),
                      at_start = builder_before(compilation, set_before);
    struct ir_instruction *wait = ir_emit(&at_join, SASS_BSYNC, IR_PLAIN, IR_EMPTY, IR_LIST(barrier_register(barrier)));
    ir_emit(&at_start, SASS_BSSY, IR_PLAIN, IR_LIST(barrier_register(barrier)), IR_LIST(label_after(wait)));
    compilation->function->code.clobbered_barriers |= 1U << barrier;
}

static struct sass_operand machine_operand(struct ir_operand operand)
{
    static const uint8_t KINDS[] = {[IR_REGISTER] = SASS_REGISTER,
                                    [IR_PREDICATE] = SASS_PREDICATE,
                                    [IR_UNIFORM] = SASS_UNIFORM,
                                    [IR_UNIFORM_PREDICATE] = SASS_UNIFORM_PREDICATE};
    struct sass_operand sass = {.count = operand.kind == IR_PHYSICAL ? operand.width : ir_width(&operand),
                                .swizzle = operand.swizzle,
                                .negate = operand.negate,
                                .absolute = operand.absolute,
                                .invert = operand.invert};
    switch ((enum ir_kind)operand.kind) {
    case IR_NONE: return (struct sass_operand){SASS_NONE};
    case IR_VALUE:
    case IR_VECTOR: sass.kind = KINDS[operand.file]; break;
    case IR_PHYSICAL: sass.kind = KINDS[operand.file], sass.index = operand.number; break;
    case IR_BOOLEAN: sass.kind = KINDS[operand.file], sass.index = SASS_TRUE_PREDICATE; break;
    case IR_IMMEDIATE: sass.kind = SASS_IMMEDIATE, sass.value = operand.number; break;
    case IR_CONSTANT: sass.kind = SASS_CONSTANT, sass.index = operand.bank, sass.value = (int32_t)operand.number; break;
    case IR_SPECIAL: sass.kind = SASS_SPECIAL, sass.index = operand.number; break;
    case IR_BARRIER: sass.kind = SASS_BARRIER, sass.index = operand.number; break;
    case IR_LABEL: sass.kind = SASS_TARGET; break;
    }
    return sass;
}

void to_machine_form(const struct ir_instruction *instruction, struct sass_instruction *sass)
{
    *sass = (struct sass_instruction){
        .opcode = instruction->opcode,
        .control = {1, true, SASS_NO_SCOREBOARD, SASS_NO_SCOREBOARD},
        .modifiers = instruction->modifiers,
        .guard = machine_operand(*ir_guard(instruction)),
    };
    unsigned source_count = instruction->flags & IR_MEMBERS ? IR_MEMBER_MASK : SASS_MAX_SOURCES;
    for (unsigned i = 0; i < MIN(instruction->result_count, SASS_MAX_DESTINATIONS); i++)
        sass->destinations[i] = machine_operand(instruction->results[i]);
    for (unsigned i = 0; i < MIN(instruction->source_count, source_count); i++)
        sass->sources[i] = machine_operand(instruction->sources[i]);
    if (has_address(instruction))
        sass->sources[SASS_ADDRESS_OFFSET].value = (int32_t)sass->sources[SASS_ADDRESS_OFFSET].value;
    if (instruction->opcode == SASS_LDGSTS)
        sass->sources[SASS_SECOND_DATA].value = (int32_t)sass->sources[SASS_SECOND_DATA].value;
}

void index_results(struct compilation *compilation, struct ir_instruction *instruction)
{
    ARENA_RESERVE(compilation->scratch, &compilation->values, compilation->function->value_count);
    while (compilation->values.count < compilation->function->value_count)
        compilation->values.items[compilation->values.count++].uses = 1;
    FOR_EACH_RESULT (result, instruction)
        compilation->values.items[result->number].definition = instruction;
}

void index_values(struct compilation *compilation)
{
    uint32_t count = compilation->function->value_count;
    compilation->values.capacity = count + count / 4;
    compilation->values.count = count;
    struct value_facts *values = SCRATCH(compilation, struct value_facts, compilation->values.capacity);
    compilation->values.items = values;
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            FOR_EACH_RESULT (result, instruction)
                values[result->number].definition = instruction;
            FOR_EACH_USE (use, instruction)
                values[use->number].uses++;
        }
    }
}

struct ir_instruction *made_by(const struct compilation *compilation, struct ir_operand operand, unsigned opcode)
{
    struct ir_instruction *definition = definition_of(compilation, ir_word(operand, 0));
    if (!definition || definition->opcode != opcode || is_guarded(definition))
        return NULL;
    return same_operand(definition->results[0], without_modifiers(operand)) ? definition : NULL;
}
