/* Joins accesses to neighbouring words of shared or local memory. Those addresses are numbers to the compiler, so it
 * can work out their alignment. */
#include "jit/passes/fold.h"

enum { LONGEST_RUN = 48, REACH = 160, WIDEST = 4, ALIGNED_BITS = 4 };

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

struct vectorizer {
    struct compilation *compilation;
    uint8_t *loose_bits; /* for each value: ALIGNED_BITS less its low bits that are known to be zero */
    struct run runs[2];  /* shared, local */
};

/* ---- Alignment ---- */

static unsigned zeros_of(const struct vectorizer *vectorizer, struct ir_operand operand)
{
    if (operand.invert)
        return 0;
    switch (operand.kind) {
    case IR_NONE: return ALIGNED_BITS;
    case IR_IMMEDIATE: return __builtin_ctz(operand.number | 1U << ALIGNED_BITS);
    case IR_VALUE: return ALIGNED_BITS - vectorizer->loose_bits[operand.number];
    case IR_PHYSICAL: return ALIGNED_BITS - !vectorizer->compilation->function->is_kernel; /* the frame */
    default: return 0;
    }
}

static unsigned zeros_made_by(const struct vectorizer *vectorizer, const struct ir_instruction *instruction)
{
    if (instruction->has_fallbacks || instruction->modifiers.flags)
        return 0;
    unsigned a = zeros_of(vectorizer, ir_source(instruction, 0)), b = zeros_of(vectorizer, ir_source(instruction, 1));
    unsigned c = zeros_of(vectorizer, ir_source(instruction, 2));
    switch (instruction->opcode) {
    case SASS_IADD3: return MIN(MIN(a, b), c);
    case SASS_IMAD: return MIN(a + b, c);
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
                }
            }
        }
        if (!changed || vectorizer->compilation->function->blocks.count == 1)
            return true;
    }
    return false;
}

/* ---- Runs ---- */

static struct ir_operand *data_of(const struct run *run, const struct access *access)
{
    return run->stores ? &access->instruction->sources[SASS_DATA] : &access->instruction->results[0];
}

static struct access *find_access(struct run *run, struct ir_operand base, int64_t offset)
{
    for (unsigned i = 0; i < run->count; i++)
        if (run->accesses[i].width && run->accesses[i].offset == offset &&
            same_operand(run->accesses[i].instruction->sources[SASS_ADDRESS_BASE], base))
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
        parts[count] = find_access(run, base, (int64_t)first->offset + filled * WORD_BYTES);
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
    unsigned type = instruction->modifiers.type;
    struct access access = {instruction, ir_source(instruction, SASS_ADDRESS_OFFSET).number,
                            type ? sass_type_bits(type) / WORD_BITS : 1};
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

void vectorize_accesses(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    if (!may_have_any(function, SASS_LDL, SASS_LDS) && !may_have_any(function, SASS_STL, SASS_STS))
        return;
    unsigned candidates = 0;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            candidates += instruction->opcode == SASS_LDS || instruction->opcode == SASS_STS ||
                          instruction->opcode == SASS_LDL || instruction->opcode == SASS_STL;
    struct vectorizer vectorizer = {compilation, SCRATCH(compilation, uint8_t, function->value_count)};
    if (candidates < 2 || !find_alignments(&vectorizer))
        return;
    uint32_t position = 0;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            unsigned opcode = instruction->opcode;
            bool is_local = opcode == SASS_LDL || opcode == SASS_STL;
            bool is_global = (opcode == SASS_LDG || opcode == SASS_STG) && !(instruction->flags & IR_VOLATILE);
            instruction->position = position++;
            if ((is_local && !(instruction->flags & IR_ABOVE_FRAME)) || opcode == SASS_LDS || opcode == SASS_STS)
                add_access(&vectorizer, &vectorizer.runs[is_local], instruction);
            else if (properties_of(instruction) & (SASS_LOADS | SASS_HAS_EFFECT) && !is_global)
                for (unsigned i = 0; i < COUNT_OF(vectorizer.runs); i++)
                    end_run(&vectorizer, &vectorizer.runs[i]);
        }
    }
}
