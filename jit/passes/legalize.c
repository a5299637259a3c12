/* Gives each instruction operands that the machine can encode. It tries the cheapest form first, and moves operands to
 * registers until the encoder agrees. Constants arrive through uniform registers, as in ptxas's code: a kernel loads
 * the most used ones once at its start. */
#include "jit/passes/flow.h"
#include "jit/passes/fold.h"

#include <limits.h>
#include <stdlib.h>

enum {
    LASTING_PAIRS = 11,
    RECENT_COUNT = 8,
    RECENT_REACH = 40, /* instructions */
};

struct constant_pair {
    uint32_t key;
    float weight;
    struct ir_operand uniforms;
};

/* The last few things that were put into registers in this block. */
struct recent {
    struct {
        struct ir_operand source, value;
        uint32_t position;
    } entries[RECENT_COUNT];
    unsigned next;
};

struct legalizer {
    struct compilation *compilation;
    struct ir_builder builder;
    uint32_t position;
    struct constant_pair *lasting;
    unsigned lasting_count;
    struct recent recent_uniforms, recent_registers, recent_vectors;
};

/* ---- Constants and immediates ---- */

static uint32_t key_of(struct ir_operand constant)
{
    return (uint32_t)constant.bank << 24 | align_down(constant.number, PAIR_BYTES);
}

static struct ir_operand load_pair(struct ir_builder *builder, uint32_t key)
{
    struct ir_function *function = builder->function;
    struct ir_operand pair = ir_pair(function, ir_new_value(function, IR_UNIFORM), ir_new_value(function, IR_UNIFORM));
    pair.file = IR_UNIFORM;
    ir_emit(builder, SASS_ULDC, IR_WITH(.type = SASS_U64), IR_LIST(pair),
            IR_LIST(ir_constant(key >> 24, key << 8 >> 8)));
    return pair;
}

static bool needs_descriptor(const struct target *target, const struct ir_instruction *instruction)
{
    if (target->bank->memory_descriptor == BANK_ABSENT)
        return false;
    bool is_swap =
        instruction->modifiers.mode >= SASS_ATOMIC_CAS && instruction->modifiers.mode <= SASS_ATOMIC_CAST_SPIN;
    switch (instruction->opcode) {
    case SASS_ATOM:
    case SASS_ATOMG: return !is_swap;
    case SASS_LD:
    case SASS_LDG:
    case SASS_ST:
    case SASS_STG:
    case SASS_REDG:
    case SASS_LDGSTS: return true;
    default: return false;
    }
}

static int by_key(const void *a, const void *b)
{
    const struct constant_pair *x = a, *y = b;
    return (x->key > y->key) - (x->key < y->key);
}

static int by_weight(const void *a, const void *b)
{
    const struct constant_pair *x = a, *y = b;
    return x->weight != y->weight ? (x->weight < y->weight) - (x->weight > y->weight) : by_key(a, b);
}

static bool is_on_doubles(const struct ir_instruction *instruction)
{
    return instruction->opcode >= SASS_DADD && instruction->opcode <= SASS_DSETP;
}

/* A double comes from its bank only if it can stay in uniform registers, which one source of an instruction can. */
static void take_literal(struct compilation *compilation, struct ir_instruction *instruction)
{
    struct ir_operand *chosen = NULL, low = IR_NOTHING;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        struct ir_operand *source = &instruction->sources[i];
        uint64_t bits;
        if (source->kind != IR_VECTOR || (source->words[1].kind == IR_VALUE && source->words[1].file == IR_REGISTER))
            continue;
        if (!is_number_64(without_modifiers(*source), &bits) || (bits && !(uint32_t)bits))
            return;
        if (bits)
            chosen = source, low = ir_literal(compilation->function->module, bits);
    }
    if (low.kind != IR_NONE) {
        chosen->words[0] = low;
        chosen->words[1] = ir_constant(low.bank, low.number + WORD_BYTES);
    }
}

static void take_literals(struct compilation *compilation)
{
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (is_on_doubles(instruction))
                take_literal(compilation, instruction);
}

static void load_lasting_constants(struct legalizer *legalizer)
{
    struct compilation *compilation = legalizer->compilation;
    ARENA_ARRAY(struct constant_pair) uses = {0};
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (needs_descriptor(compilation->target, instruction))
                ARENA_PUSH(compilation->scratch, &uses,
                           (struct constant_pair){compilation->target->bank->memory_descriptor, frequency_of(block)});
            FOR_EACH_WORD (word, instruction->sources, instruction->opcode == SASS_LDC ? 0 : instruction->source_count)
                if (word->kind == IR_CONSTANT)
                    ARENA_PUSH(compilation->scratch, &uses, (struct constant_pair){key_of(*word), frequency_of(block)});
        }
    }
    if (!uses.count)
        return;
    qsort(uses.items, uses.count, sizeof *uses.items, by_key);
    uint32_t count = 1;
    for (uint32_t i = 1; i < uses.count; i++) {
        if (uses.items[i].key == uses.items[count - 1].key)
            uses.items[count - 1].weight += uses.items[i].weight;
        else
            uses.items[count++] = uses.items[i];
    }
    qsort(uses.items, count, sizeof *uses.items, by_weight);
    legalizer->lasting = uses.items;
    legalizer->lasting_count = MIN(count, LASTING_PAIRS);
    struct ir_builder builder = builder_before(compilation, compilation->function->blocks.items[0]->first);
    for (unsigned i = 0; i < legalizer->lasting_count; i++) {
        uses.items[i].uniforms = load_pair(&builder, uses.items[i].key);
        builder.before->previous->flags |= IR_LASTING;
    }
}

/* Finds the source among the recent ones, or else gives an entry with no value to fill in. */
static struct ir_operand *look_up(const struct legalizer *legalizer, struct recent *recent, struct ir_operand source)
{
    unsigned i = 0;
    while (i < RECENT_COUNT && !(same_operand(recent->entries[i].source, source) &&
                                 legalizer->position - recent->entries[i].position < RECENT_REACH))
        i++;
    if (i == RECENT_COUNT) {
        i = recent->next++ % RECENT_COUNT;
        recent->entries[i].source = source;
        recent->entries[i].value = IR_NOTHING;
    }
    recent->entries[i].position = legalizer->position;
    return &recent->entries[i].value;
}

static struct ir_operand uniform_of(struct legalizer *legalizer, struct ir_operand constant)
{
    uint32_t key = key_of(constant);
    struct ir_operand *pair = NULL;
    for (unsigned i = 0; i < legalizer->lasting_count && !pair; i++)
        if (legalizer->lasting[i].key == key)
            pair = &legalizer->lasting[i].uniforms;
    if (!pair)
        pair = look_up(legalizer, &legalizer->recent_uniforms, ir_immediate(key));
    if (pair->kind == IR_NONE)
        *pair = load_pair(&legalizer->builder, key);
    return substituted(constant, pair->words[constant.number / WORD_BYTES % 2]);
}

static struct ir_operand moved_to(struct legalizer *legalizer, enum ir_file file, struct ir_operand source)
{
    struct ir_operand value = ir_new_value(legalizer->compilation->function, file);
    emit_move(&legalizer->builder, value, without_modifiers(source));
    return substituted(source, value);
}

/* The allocator fills in the words of a vector that are of another file. */
static void put_in_register(struct legalizer *legalizer, struct ir_operand *operand)
{
    if (operand->kind == IR_VECTOR) {
        operand->file = IR_REGISTER;
        return;
    }
    struct ir_operand *value = look_up(legalizer, &legalizer->recent_registers, without_modifiers(*operand));
    if (value->kind == IR_NONE)
        *value = moved_to(legalizer, IR_REGISTER, without_modifiers(*operand));
    *operand = substituted(*operand, *value);
}

/* ---- Sources ---- */

static bool is_in_register(struct ir_operand operand)
{
    if (operand.kind == IR_IMMEDIATE)
        return !operand.number;
    return operand.kind == IR_NONE || (operand.kind != IR_CONSTANT && operand.file == IR_REGISTER);
}

static bool has_float_sources(unsigned opcode)
{
    return (opcode >= SASS_FADD && opcode <= SASS_FCHK) || (opcode >= SASS_DADD && opcode <= SASS_DSETP);
}

/* An immediate cannot carry a sign. */
static void apply_modifiers(const struct ir_instruction *instruction, struct ir_operand *immediate)
{
    uint32_t bits = immediate->number;
    if (immediate->swizzle)
        return;
    if (has_float_sources(instruction->opcode))
        *immediate = ir_immediate((immediate->absolute ? bits & ~SIGN_BIT : bits) ^ (immediate->negate ? SIGN_BIT : 0));
    else if (instruction->opcode == SASS_IADD3 || instruction->opcode == SASS_IMAD)
        *immediate = ir_immediate(immediate->invert ? ~bits : immediate->negate ? -bits : bits);
}

/* The source of an instruction on doubles that becomes its immediate, which holds only the high word; or NULL. */
static const struct ir_operand *find_short_double(const struct ir_instruction *instruction)
{
    if (!is_on_doubles(instruction))
        return NULL;
    for (unsigned i = 1; i < instruction->source_count; i++) {
        const struct ir_operand *source = &instruction->sources[i];
        if (source->kind == IR_IMMEDIATE || (source->kind == IR_VECTOR && is_zero(source->words[0]) &&
                                             is_number(source->words[1]) && source->words[1].number))
            return source;
    }
    return NULL;
}

static void legalize_vector(const struct ir_instruction *instruction, struct ir_operand *vector, unsigned accepts)
{
    bool is_zeros = true, is_uniform = true;
    FOR_EACH_WORD (word, vector, 1) {
        is_zeros &= is_zero(*word);
        is_uniform &= word->kind == IR_IMMEDIATE || word->file == IR_UNIFORM;
    }
    /* These take no RZ for their address, on some GPUs or on all. */
    unsigned opcode = instruction->opcode;
    is_zeros &= vector != instruction->sources ||
                !(opcode == SASS_STAS || opcode == SASS_REDAS || (opcode >= SASS_ATOM && opcode <= SASS_REDG));
    const struct ir_operand *short_double = find_short_double(instruction);
    if (!(accepts & 1 << SASS_REGISTER)) {
        vector->file = IR_UNIFORM;
    } else if (is_zeros &&
               (vector->width == 2 || (vector == instruction->sources + ADDEND && instruction->opcode >= SASS_HMMA &&
                                       instruction->opcode <= SASS_DMMA))) {
        *vector = substituted(*vector, zero_register());
    } else if (vector == short_double && accepts & 1 << SASS_IMMEDIATE) {
        *vector = substituted(*vector, vector->words[1]);
        apply_modifiers(instruction, vector);
    } else if (is_uniform && !short_double && accepts & 1 << SASS_UNIFORM &&
               !(properties_of(instruction) & SASS_WAITED)) {
        vector->file = IR_UNIFORM;
    }
}

static void legalize_source(struct legalizer *legalizer, struct ir_instruction *instruction, unsigned index)
{
    struct ir_operand *source = &instruction->sources[index];
    unsigned accepts = sass_source_accepts(legalizer->compilation->target, instruction->opcode, index);
    if (runs_once_per_warp(instruction))
        accepts &= ~(1U << SASS_REGISTER);
    bool takes_register = accepts & 1 << SASS_REGISTER, takes_uniform = accepts & 1 << SASS_UNIFORM;
    if (source->kind == IR_VECTOR) {
        legalize_vector(instruction, source, accepts);
    } else if (source->file == IR_PREDICATE) {
        if (!(accepts & 1 << SASS_PREDICATE) && source->kind == IR_BOOLEAN)
            source->file = IR_UNIFORM_PREDICATE;
        else if (!(accepts & 1 << SASS_PREDICATE))
            *source = moved_to(legalizer, IR_UNIFORM_PREDICATE, *source);
    } else if (source->kind == IR_IMMEDIATE) {
        if (source->number && has_modifier(*source))
            apply_modifiers(instruction, source);
        if (!source->number && takes_register && instruction->opcode != SASS_BAR)
            *source = substituted(*source, zero_register());
        else if (takes_register && (has_modifier(*source) || !(accepts & 1 << SASS_IMMEDIATE)))
            put_in_register(legalizer, source);
        else if (takes_uniform && !(accepts & 1 << SASS_IMMEDIATE))
            *source = moved_to(legalizer, IR_UNIFORM, *source);
    } else if (source->kind == IR_VALUE || source->kind == IR_PHYSICAL) {
        if (source->file == IR_UNIFORM && !takes_uniform)
            put_in_register(legalizer, source);
        else if (source->file == IR_REGISTER && !takes_register && takes_uniform)
            *source = moved_to(legalizer, IR_UNIFORM, *source);
    }
}

static bool is_all_registers(struct ir_operand operand)
{
    return is_in_register(ir_word(operand, ir_width(&operand) - 1)) && is_in_register(ir_word(operand, 0));
}

/* Only the second source can be an immediate or uniform in every form. */
static void commute(struct ir_instruction *instruction, unsigned other)
{
    struct ir_operand *sources = instruction->sources;
    unsigned opcode = instruction->opcode, compare = instruction->modifiers.compare;
    if (instruction->source_count <= MAX(other, 1) || is_all_registers(sources[other]) || !is_all_registers(sources[1]))
        return;
    if (opcode == SASS_LOP3) {
        unsigned table = sources[LOGIC_INPUTS].number;
        table = other ? apply_table(table, TABLE_A, TABLE_C, TABLE_B) : apply_table(table, TABLE_B, TABLE_A, TABLE_C);
        sources[LOGIC_INPUTS].number = table & TABLE_TRUE;
    } else if (other) {
        if (opcode != SASS_IADD3)
            return;
    } else if (opcode == SASS_SEL || opcode == SASS_FSEL) {
        sources[2] = ir_inverted(sources[2]);
    } else if ((opcode == SASS_ISETP && !(instruction->modifiers.flags & SASS_X)) || opcode == SASS_FSETP ||
               (opcode == SASS_DSETP && compare <= SASS_COMPARE_T)) {
        instruction->modifiers.compare = mirrored(compare);
    } else if (!(properties_of(instruction) & SASS_COMMUTES)) {
        return;
    }
    swap_operands(&sources[other], &sources[1]);
}

static void resolve_sign(struct legalizer *legalizer, struct ir_operand *operand)
{
    struct ir_operand term = *operand;
    if (!is_in_register(term))
        put_in_register(legalizer, &term);
    *operand = ir_compute(&legalizer->builder, SASS_IADD3, IR_PLAIN, 1, IR_LIST(term, zero_register()));
}

/* IADD3 cannot negate both of its first two sources, and IMAD only its last. */
static void legalize_signs(struct legalizer *legalizer, struct ir_instruction *instruction)
{
    if (instruction->opcode == SASS_IADD3 && instruction->sources[0].negate && ir_source(instruction, 1).negate) {
        set_source(legalizer->compilation, instruction, 2, ir_source(instruction, 2));
        if (instruction->sources[2].negate)
            resolve_sign(legalizer, &instruction->sources[0]);
        else
            swap_operands(&instruction->sources[0], &instruction->sources[2]);
    }
    for (unsigned i = 0; i < 2 && instruction->opcode == SASS_IMAD; i++)
        if (instruction->sources[i].negate && instruction->sources[i].kind != IR_IMMEDIATE)
            resolve_sign(legalizer, &instruction->sources[i]);
}

static void legalize_address(struct legalizer *legalizer, struct ir_instruction *access)
{
    struct compilation *compilation = legalizer->compilation;
    struct ir_operand offset = ir_source(access, SASS_ADDRESS_OFFSET), base = access->sources[SASS_ADDRESS_BASE];
    if (!fits_offset((int32_t)offset.number, access->opcode == SASS_LDGSTS ? COPY_OFFSET_BITS : OFFSET_BITS)) {
        struct ir_builder *builder = &legalizer->builder;
        struct ir_operand sum = ir_new_vector(compilation->function, ir_width(&base));
        struct ir_operand carry = ir_new_value(compilation->function, IR_PREDICATE);
        FOR_EACH_WORD (word, &base, 1)
            if (word->kind != IR_VALUE || word->file != IR_REGISTER)
                put_in_register(legalizer, word);
        ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(ir_word(sum, 0), carry), IR_LIST(ir_word(base, 0), offset));
        if (base.kind == IR_VECTOR)
            ir_emit(builder, SASS_IADD3, IR_WITH(.flags = SASS_X), IR_LIST(sum.words[1]),
                    IR_LIST(base.words[1], ir_immediate(offset.number & SIGN_BIT ? UINT32_MAX : 0), IR_NOTHING, carry));
        access->sources[SASS_ADDRESS_BASE] = sum;
        access->sources[SASS_ADDRESS_OFFSET] = ir_immediate(0);
    }
    struct sass_modifiers named = access->modifiers;
    named.flags |= SASS_NAMED_POLICY;
    if (ir_source(access, SASS_ADDRESS_DESCRIPTOR).kind != IR_NONE &&
        sass_takes(compilation->target, access->opcode, &named))
        access->modifiers = named;
    if (needs_descriptor(compilation->target, access) && ir_source(access, SASS_ADDRESS_DESCRIPTOR).kind == IR_NONE)
        set_source(
            compilation, access, SASS_ADDRESS_DESCRIPTOR,
            ir_pair(compilation->function,
                    uniform_of(legalizer, ir_constant(0, compilation->target->bank->memory_descriptor)),
                    uniform_of(legalizer, ir_constant(0, compilation->target->bank->memory_descriptor + WORD_BYTES))));
    base = access->sources[SASS_ADDRESS_BASE];
    /* As instructions of their own, these moves can leave a loop. */
    if (base.kind == IR_VECTOR && !runs_once_per_warp(access) && base.words[0].file == IR_UNIFORM)
        FOR_EACH_VALUE (word, &base, 1)
            put_in_register(legalizer, word);
    if (runs_once_per_warp(access) && base.kind != IR_NONE) {
        set_source(compilation, access, SASS_ADDRESS_UNIFORM, base);
        access->sources[SASS_ADDRESS_BASE] = IR_NOTHING;
    }
}

/* Immediates go first, since a move of one can leave a loop or be made again. */
static bool demote_one(struct legalizer *legalizer, struct ir_instruction *instruction)
{
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned i = 0; i < MIN(instruction->source_count, SASS_MAX_SOURCES); i++) {
            struct ir_operand *source = &instruction->sources[i];
            bool is_double = is_on_doubles(instruction);
            unsigned rank = source->kind == IR_IMMEDIATE ? 2 * is_double : source->kind == IR_VECTOR ? 2 : 1;
            if (rank != round || is_in_register(*source) || is_predicate_file(source->file) ||
                !(sass_source_accepts(legalizer->compilation->target, instruction->opcode, i) & 1 << SASS_REGISTER))
                continue;
            if (is_double && source->kind == IR_IMMEDIATE)
                *source = ir_pair(legalizer->compilation->function, ir_immediate(0), *source);
            put_in_register(legalizer, source);
            return true;
        }
    }
    return false;
}

/* Whether a word is part of another vector, and has other neighbours there. */
static bool is_misplaced(const struct compilation *compilation, struct ir_operand vector, unsigned index)
{
    const struct ir_instruction *maker = definition_of(compilation, vector.words[index]);
    if (!maker || maker->results[0].kind != IR_VECTOR)
        return false;
    struct ir_operand whole = maker->results[0];
    unsigned place = 0;
    while (place < whole.width && !same_operand(whole.words[place], vector.words[index]))
        place++;
    for (unsigned i = 0; i < vector.width; i++)
        if (place + i - index < whole.width && !same_operand(whole.words[place + i - index], vector.words[i]))
            return true;
    return false;
}

/* The allocator would move these words just before each use. As instructions, the moves are shared and scheduled. */
static void gather_early(struct legalizer *legalizer, struct ir_operand *vector)
{
    uint32_t moved = 0;
    for (unsigned i = 0; i < vector->width; i++) {
        struct ir_operand word = vector->words[i];
        if (word.kind == IR_IMMEDIATE || word.file == IR_UNIFORM || is_misplaced(legalizer->compilation, *vector, i))
            moved |= 1U << i;
    }
    if (!moved)
        return;
    struct ir_function *function = legalizer->compilation->function;
    struct ir_operand *gathered =
        look_up(legalizer, &legalizer->recent_vectors, ir_vector(function, vector->words, vector->width));
    if (gathered->kind == IR_NONE) {
        *gathered = ir_vector(function, vector->words, vector->width);
        FOR_EACH_BIT (i, moved) {
            gathered->words[i] = moved_to(legalizer, IR_REGISTER, vector->words[i]);
            legalizer->builder.before->previous->flags |= IR_IN_VECTOR;
        }
    }
    memcpy(vector->words, gathered->words, vector->width * sizeof *vector->words);
}

/* ---- Results ---- */

static void legalize_results(struct legalizer *legalizer, struct ir_instruction *instruction)
{
    struct ir_function *function = legalizer->compilation->function;
    bool is_uniform = runs_once_per_warp(instruction);
    bool first_is_uniform = instruction->opcode == SASS_REDUX || instruction->opcode == SASS_ELECT;
    struct ir_builder after = builder_after(legalizer->compilation, instruction);
    for (unsigned i = 0; i < instruction->result_count; i++) {
        struct ir_operand *result = &instruction->results[i];
        FOR_EACH_WORD (word, result, result->kind == IR_VECTOR)
            if (word->kind == IR_NONE)
                *word = ir_new_value(function, IR_REGISTER);
        if (result->kind == IR_NONE || instruction->flags & IR_MEMBERS || !(is_uniform || (first_is_uniform && !i)))
            continue;
        enum ir_file file = result->file == IR_PREDICATE ? IR_UNIFORM_PREDICATE : IR_UNIFORM;
        FOR_EACH_WORD (word, result, 1) {
            struct ir_operand uniform = ir_new_value(function, file);
            emit_move(&after, *word, uniform);
            *word = uniform;
        }
        result->file = file;
    }
}

static bool can_encode(const struct legalizer *legalizer, const struct ir_instruction *instruction)
{
    struct sass_instruction sass;
    struct sass_word word;
    to_machine_form(instruction, &sass);
    return sass_encode(legalizer->compilation->target, &sass, &word, NULL);
}

/* All its sources are uniform or known. */
static void legalize_uniform_instruction(struct legalizer *legalizer, struct ir_instruction *instruction)
{
    struct ir_operand *sources = instruction->sources, zero = physical(IR_UNIFORM, SASS_ZERO_UNIFORM);
    unsigned count = MIN(instruction->source_count, LOGIC_INPUTS);
    for (unsigned i = 0; i < instruction->source_count; i++) {
        if (sources[i].kind == IR_BOOLEAN || sources[i].kind == IR_VECTOR)
            sources[i].file = sources[i].kind == IR_BOOLEAN ? IR_UNIFORM_PREDICATE : IR_UNIFORM;
        if (i >= count || sources[i].kind != IR_IMMEDIATE)
            continue;
        if (sources[i].number)
            apply_modifiers(instruction, &sources[i]);
        else
            sources[i] = substituted(sources[i], zero);
    }
    if (instruction->opcode == SASS_IADD3 && count > 2 && sources[2].kind == IR_IMMEDIATE)
        swap_operands(&sources[1], &sources[2]);
    instruction->opcode = sass_uniform_twin(instruction->opcode);
    for (unsigned i = 0; i < count && !can_encode(legalizer, instruction); i++)
        if (sources[i].kind == IR_IMMEDIATE)
            sources[i] = moved_to(legalizer, IR_UNIFORM, sources[i]);
}

static void legalize_machine_instruction(struct legalizer *legalizer, struct ir_instruction *instruction)
{
    if (may_become_uniform(instruction->opcode) && instruction->results[0].file >= IR_UNIFORM) {
        legalize_uniform_instruction(legalizer, instruction);
        return;
    }
    if (has_address(instruction))
        legalize_address(legalizer, instruction);
    legalize_signs(legalizer, instruction);
    commute(instruction, 0);
    commute(instruction, 2);
    legalize_results(legalizer, instruction);
    unsigned count = instruction->flags & IR_MEMBERS ? IR_MEMBER_MASK : instruction->source_count;
    bool is_plain = true;
    for (unsigned i = 0; i < count; i++) {
        legalize_source(legalizer, instruction, i);
        is_plain &= is_in_register(instruction->sources[i]) || is_predicate_file(instruction->sources[i].file);
    }
    struct ir_operand *compared = &instruction->sources[SASS_DATA];
    if (instruction->opcode == SASS_ATOMG && instruction->modifiers.mode == SASS_ATOMIC_CAS &&
        compared->kind == IR_PHYSICAL && !can_encode(legalizer, instruction)) { /* not every GPU compares with RZ */
        *compared = ir_new_vector(legalizer->compilation->function,
                                  sass_type_bits(instruction->modifiers.type) / (CHAR_BIT * WORD_BYTES));
        FOR_EACH_WORD (word, compared, 1)
            emit_move(&legalizer->builder, *word, zero_register());
    }
    /* What can never be encoded is reported when that is tried in earnest. */
    while (!is_plain && !can_encode(legalizer, instruction) && demote_one(legalizer, instruction))
        continue;
    bool multiplies = instruction->opcode >= SASS_HMMA && instruction->opcode <= SASS_DMMA;
    for (unsigned i = 0; i < (multiplies ? ADDEND : is_on_doubles(instruction) ? count : 0); i++)
        if (instruction->sources[i].kind == IR_VECTOR && instruction->sources[i].file == IR_REGISTER)
            gather_early(legalizer, &instruction->sources[i]);
}

static void legalize_instruction(struct legalizer *legalizer, struct ir_instruction *instruction)
{
    struct compilation *compilation = legalizer->compilation;
    legalizer->builder = builder_before(compilation, instruction);
    if (instruction->opcode == SASS_LDGSTS && instruction->source_count > IR_COPY_ZEROS)
        rewrite(compilation, instruction, SASS_LDGSTS, instruction->modifiers, 0, instruction->sources, IR_COPY_ZEROS);
    unsigned skipped = instruction->opcode == SASS_LDC || instruction->opcode == SASS_ULDC;
    FOR_EACH_WORD (word, instruction->sources + skipped, read_count(instruction) - skipped)
        if (word->kind == IR_CONSTANT)
            *word = uniform_of(legalizer, *word);
    if (instruction->opcode == IR_COPY && instruction->results[0].file == IR_PREDICATE)
        rewrite(compilation, instruction, SASS_PLOP3, IR_PLAIN, 1,
                IR_LIST(instruction->sources[0], ir_boolean(true), ir_boolean(true), ir_immediate(TABLE_A)));
    else if (instruction->opcode == IR_COPY)
        instruction->opcode = SASS_MOV;
    if (instruction->opcode == IR_SWITCH || instruction->opcode == IR_ALLOCA || instruction->opcode == IR_STACK_RESTORE)
        if (instruction->sources[0].kind != IR_VALUE || instruction->sources[0].file != IR_REGISTER)
            put_in_register(legalizer, &instruction->sources[0]);
    if (instruction->opcode == IR_SWITCH) {
        /* It jumps into a row of jumps. */
        struct ir_operand offset = ir_compute(&legalizer->builder, SASS_IMAD, IR_PLAIN, 1,
                                              IR_LIST(instruction->sources[0], ir_immediate(SASS_INSTRUCTION_BYTES)));
        instruction->sources[0] = ir_pair(compilation->function, offset, ir_immediate(0));
    }
    if (instruction->opcode < SASS_OPCODE_COUNT)
        legalize_machine_instruction(legalizer, instruction);
    if (may_switch_paths(instruction))
        legalizer->recent_uniforms = (struct recent){0};
}

void legalize(struct compilation *compilation)
{
    struct legalizer legalizer = {compilation};
    if (compilation->function->module->literals.count)
        take_literals(compilation);
    if (compilation->function->is_kernel)
        load_lasting_constants(&legalizer);
    if (may_have_any(compilation->function, SASS_HMMA, SASS_DMMA))
        index_values(compilation);
    FOR_EACH_BLOCK (block, compilation->function) {
        legalizer.recent_uniforms = legalizer.recent_registers = legalizer.recent_vectors = (struct recent){0};
        FOR_EACH_INSTRUCTION (instruction, block) {
            legalizer.position++;
            if (instruction->opcode != IR_PHI && !is_warpgroup_wait(instruction))
                legalize_instruction(&legalizer, instruction);
        }
        if (block->last->opcode != IR_JUMP || block->successors.items[0]->first->opcode != IR_PHI)
            continue;
        uint32_t edge = block->edge;
        FOR_EACH_PHI (phi, block->successors.items[0])
            if (phi->sources[edge].kind == IR_CONSTANT)
                phi->sources[edge] = uniform_of(&legalizer, phi->sources[edge]);
    }
}
