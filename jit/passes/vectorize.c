/* Joins accesses to neighbouring words. Shared and local addresses are numbers to the compiler, so it can work out
 * their alignment. That of a global one follows from a wide access nearby. */
#include "jit/passes/fold.h"

enum { LONGEST_RUN = 48, REACH = 160, WIDEST = 4, ALIGNED_BITS = 4 };
enum memory { SHARED, LOCAL, GLOBAL, OTHER_MEMORY };

struct access {
    struct ir_instruction *instruction;
    int32_t offset;
    unsigned width;
};

/* Loads with no store between them, or stores from one base with no load between them. */
struct run {
    struct access accesses[LONGEST_RUN];
    unsigned count;
    bool stores;
};

/* Low bits of a value that are zero wherever this block runs. */
struct proof {
    const struct ir_block *block;
    unsigned zeros;
};

struct vectorizer {
    struct compilation *compilation;
    const struct ir_block *block;
    uint8_t *loose_bits;  /* for each value: ALIGNED_BITS less its low bits that are known to be zero */
    struct proof *proofs; /* for each value, if global accesses differ in width */
    struct run runs[OTHER_MEMORY];
};

static enum memory memory_of(const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case SASS_LDS:
    case SASS_STS: return SHARED;
    case SASS_LDL:
    case SASS_STL: return instruction->flags & IR_ABOVE_FRAME ? OTHER_MEMORY : LOCAL;
    case SASS_LDG:
    case SASS_STG: return instruction->flags & IR_VOLATILE ? OTHER_MEMORY : GLOBAL;
    default: return OTHER_MEMORY;
    }
}

static unsigned words_of(const struct ir_instruction *access)
{
    return access->modifiers.type ? sass_type_bits(access->modifiers.type) / WORD_BITS : 1;
}

/* ---- Alignment ---- */

static unsigned zeros_of(const struct vectorizer *vectorizer, struct ir_operand operand)
{
    if (operand.invert)
        return 0;
    switch (operand.kind) {
    case IR_NONE: return ALIGNED_BITS;
    case IR_IMMEDIATE: return __builtin_ctz(operand.number | 1U << ALIGNED_BITS);
    case IR_VECTOR: return zeros_of(vectorizer, ir_word(operand, 0));
    case IR_VALUE: {
        struct proof proof = vectorizer->proofs ? vectorizer->proofs[operand.number] : (struct proof){0};
        unsigned known = ALIGNED_BITS - vectorizer->loose_bits[operand.number];
        return proof.block == vectorizer->block ? MAX(known, proof.zeros) : known;
    }
    case IR_PHYSICAL: return ALIGNED_BITS - !vectorizer->compilation->function->is_kernel; /* the frame */
    default: return 0;
    }
}

static unsigned zeros_made_by(const struct vectorizer *vectorizer, const struct ir_instruction *instruction)
{
    if (instruction->has_fallbacks || instruction->modifiers.flags ||
        ir_word(ir_result(instruction, 0), 0).kind != IR_VALUE)
        return 0;
    unsigned a = zeros_of(vectorizer, ir_source(instruction, 0)), b = zeros_of(vectorizer, ir_source(instruction, 1));
    unsigned c = zeros_of(vectorizer, ir_source(instruction, 2));
    switch (instruction->opcode) {
    case SASS_IADD3: return MIN(MIN(a, b), c);
    case SASS_IMAD:
    case SASS_IMAD_WIDE: return MIN(a + b, c);
    case SASS_LEA: return MIN(a + instruction->sources[LEA_SHIFT].number, b);
    case SASS_SEL: return MIN(a, b);
    case SASS_LOP3: {
        unsigned table = instruction->sources[LOGIC_INPUTS].number;
        return table == (TABLE_A & TABLE_B) ? MAX(a, b) : table & 1 ? 0 : MIN(MIN(a, b), c);
    }
    case IR_PHI:
        for (uint32_t i = 0; i < instruction->source_count; i++)
            a = MIN(a, zeros_of(vectorizer, instruction->sources[i]));
        return a;
    default: return 0;
    }
}

/* It starts from the hope that all is aligned. False if that takes too long to settle. */
static bool find_alignments(struct vectorizer *vectorizer)
{
    enum { MOST_ROUNDS = 6 };
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        bool changed = false;
        FOR_EACH_BLOCK (block, vectorizer->compilation->function) {
            FOR_EACH_INSTRUCTION (instruction, block) {
                unsigned loose = ALIGNED_BITS - zeros_made_by(vectorizer, instruction);
                FOR_EACH_RESULT (result, instruction) {
                    changed |= vectorizer->loose_bits[result->number] != loose;
                    vectorizer->loose_bits[result->number] = loose;
                    loose = ALIGNED_BITS;
                }
            }
        }
        if (!changed || vectorizer->compilation->function->blocks.count == 1)
            return true;
    }
    return false;
}

static void add_proof(struct vectorizer *vectorizer, struct ir_operand word, unsigned zeros)
{
    if (word.kind == IR_VALUE && zeros > zeros_of(vectorizer, word))
        vectorizer->proofs[word.number] = (struct proof){vectorizer->block, zeros};
}

/* An access faults unless its address is a multiple of its width. It counts if nothing before it ends the thread. */
static void prove_alignments(struct vectorizer *vectorizer)
{
    FOR_EACH_INSTRUCTION (instruction, vectorizer->block) {
        if (instruction->opcode == IR_CALL || properties_of(instruction) & (SASS_JUMPS | SASS_ORDERS))
            break;
        if (memory_of(instruction) == GLOBAL && !is_guarded(instruction) && words_of(instruction) > 1)
            add_proof(vectorizer, ir_word(instruction->sources[SASS_ADDRESS_BASE], 0),
                      zeros_of(vectorizer, ir_immediate(ir_source(instruction, SASS_ADDRESS_OFFSET).number |
                                                        words_of(instruction) * WORD_BYTES)));
    }
    FOR_EACH_INSTRUCTION (instruction, vectorizer->block)
        if (instruction->opcode != IR_PHI)
            add_proof(vectorizer, ir_word(ir_result(instruction, 0), 0), zeros_made_by(vectorizer, instruction));
}

/* ---- Runs ---- */

static struct ir_operand *data_of(const struct run *run, const struct access *access)
{
    return run->stores ? &access->instruction->sources[SASS_DATA] : &access->instruction->results[0];
}

static bool have_one_base(const struct ir_instruction *a, const struct ir_instruction *b)
{
    struct sass_modifiers modifiers = a->modifiers;
    modifiers.type = b->modifiers.type;
    return same_operand(a->sources[SASS_ADDRESS_BASE], b->sources[SASS_ADDRESS_BASE]) &&
           same_operand(ir_source(a, SASS_ADDRESS_DESCRIPTOR), ir_source(b, SASS_ADDRESS_DESCRIPTOR)) &&
           a->flags == b->flags && !memcmp(&modifiers, &b->modifiers, sizeof modifiers);
}

static struct access *find_access(struct run *run, const struct ir_instruction *like, int64_t offset)
{
    for (unsigned i = 0; i < run->count; i++)
        if (run->accesses[i].width && run->accesses[i].offset == offset &&
            have_one_base(run->accesses[i].instruction, like))
            return &run->accesses[i];
    return NULL;
}

/* A wide load takes the place of the first of its parts, and a wide store that of the last. */
static void join_from(struct vectorizer *vectorizer, struct run *run, struct access *first, unsigned width)
{
    struct ir_operand base = first->instruction->sources[SASS_ADDRESS_BASE], words[WIDEST];
    if (!first->width || first->width >= width || first->offset % (int)(width * WORD_BYTES) ||
        1U << zeros_of(vectorizer, base) < width * WORD_BYTES)
        return;
    struct access *parts[WIDEST], *kept = first;
    unsigned count = 0;
    for (unsigned filled = 0; filled < width; filled += parts[count++]->width) {
        parts[count] = find_access(run, first->instruction, (int64_t)first->offset + filled * WORD_BYTES);
        if (!parts[count] || filled + parts[count]->width > width)
            return;
        memcpy(&words[filled], ir_words(data_of(run, parts[count])), parts[count]->width * sizeof *words);
        kept = (parts[count] > kept) == run->stores ? parts[count] : kept;
    }
    *data_of(run, kept) = ir_vector(vectorizer->compilation->function, words, width);
    set_source(vectorizer->compilation, kept->instruction, SASS_ADDRESS_OFFSET, ir_immediate(first->offset));
    kept->instruction->modifiers.type = width == WIDEST ? SASS_U128 : SASS_U64;
    for (unsigned i = 0; i < count; i++) {
        parts[i]->width = 0;
        if (parts[i] != kept)
            remove_instruction(parts[i]->instruction);
    }
}

static void end_run(struct vectorizer *vectorizer, struct run *run)
{
    for (unsigned width = WIDEST; width > 1 && run->count > 1; width /= 2)
        for (unsigned i = 0; i < run->count; i++)
            join_from(vectorizer, run, &run->accesses[i], width);
    run->count = 0;
}

static bool overlaps_run(const struct run *run, const struct access *access)
{
    for (unsigned i = 0; i < run->count; i++) {
        const struct access *other = &run->accesses[i];
        if (!same_operand(other->instruction->sources[SASS_ADDRESS_BASE],
                          access->instruction->sources[SASS_ADDRESS_BASE]) ||
            ((int64_t)other->offset < (int64_t)access->offset + access->width * WORD_BYTES &&
             (int64_t)access->offset < (int64_t)other->offset + other->width * WORD_BYTES))
            return true;
    }
    return false;
}

static void add_access(struct vectorizer *vectorizer, struct run *run, struct ir_instruction *instruction)
{
    bool stores = properties_of(instruction) & SASS_STORES;
    struct access access = {instruction, ir_source(instruction, SASS_ADDRESS_OFFSET).number, words_of(instruction)};
    bool is_plain = access.width && !is_guarded(instruction) && !(instruction->flags & IR_VOLATILE) &&
                    (stores || instruction->results[0].kind != IR_NONE);
    if (run->count && (stores != run->stores || run->count == LONGEST_RUN ||
                       instruction->position - run->accesses[0].instruction->position > REACH ||
                       (stores && (!is_plain || overlaps_run(run, &access)))))
        end_run(vectorizer, run);
    run->stores = stores;
    if (is_plain)
        run->accesses[run->count++] = access;
}

static void end_runs(struct vectorizer *vectorizer)
{
    for (unsigned i = 0; i < COUNT_OF(vectorizer->runs); i++)
        end_run(vectorizer, &vectorizer->runs[i]);
}

void vectorize_accesses(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    unsigned candidates = 0, global_widths = 0, position = 0;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            enum memory memory = memory_of(instruction);
            instruction->position = position++;
            candidates += memory < GLOBAL;
            global_widths |= memory == GLOBAL ? words_of(instruction) : 0;
        }
    }
    bool joins_globals = __builtin_popcount(global_widths) > 1;
    if (candidates < 2 && !joins_globals)
        return;
    struct vectorizer vectorizer = {compilation, NULL, SCRATCH(compilation, uint8_t, function->value_count),
                                    joins_globals ? SCRATCH(compilation, struct proof, function->value_count) : NULL};
    if (!find_alignments(&vectorizer))
        return;
    FOR_EACH_BLOCK (block, function) {
        vectorizer.block = block;
        if (joins_globals)
            prove_alignments(&vectorizer);
        FOR_EACH_INSTRUCTION (instruction, block) {
            enum memory memory = memory_of(instruction);
            if (instruction->flags & IR_VOLATILE)
                end_run(&vectorizer, &vectorizer.runs[GLOBAL]);
            if (memory < GLOBAL || (memory == GLOBAL && joins_globals))
                add_access(&vectorizer, &vectorizer.runs[memory], instruction);
            else if (memory == OTHER_MEMORY && properties_of(instruction) & (SASS_LOADS | SASS_HAS_EFFECT))
                end_runs(&vectorizer);
        }
        end_runs(&vectorizer);
    }
}
