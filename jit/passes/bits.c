/* Which bits of a word may be set. The answer looks at the word's maker, and at what has been noted of its sources. */
#include "jit/passes/fold.h"

/* The bits of all numbers up to `most` that are multiples of 1 << low_zeros. */
static uint32_t bits_up_to(uint64_t most, unsigned low_zeros)
{
    return most && low_zeros < WORD_BITS ? (uint32_t)(UINT64_MAX >> __builtin_clzll(most)) & UINT32_MAX << low_zeros
                                         : 0;
}

static unsigned low_zeros_of(uint32_t bits)
{
    return __builtin_ctzll(bits | UINT64_C(1) << WORD_BITS);
}

static uint32_t noted_bits(const struct compilation *compilation, struct ir_operand word)
{
    if (word.negate && !word.invert && !word.absolute && !word.swizzle)
        return bits_up_to(UINT32_MAX, low_zeros_of(noted_bits(compilation, ir_negated(word))));
    if (has_modifier(word))
        return UINT32_MAX;
    if (word.kind == IR_IMMEDIATE)
        return word.number;
    bool is_noted = word.kind == IR_VALUE && word.number < compilation->values.count;
    return is_noted ? ~compilation->values.items[word.number].zeros : word.kind == IR_NONE ? 0 : UINT32_MAX;
}

static uint32_t bits_of_logic(unsigned table, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t bits = 0;
    FOR_EACH_BIT (row, table & TABLE_TRUE)
        bits |= (row & 4 ? a : UINT32_MAX) & (row & 2 ? b : UINT32_MAX) & (row & 1 ? c : UINT32_MAX);
    return bits;
}

/* A phi or a choice only passes on a source. Following a few of them shows what a loop can bring back to `phi`, though
 * nothing has been noted of those values yet. */
static uint32_t bits_chosen_by(const struct compilation *compilation, const struct ir_instruction *chooser,
                               const struct ir_instruction *phi, unsigned depth)
{
    enum { DEEPEST = 4 };
    uint32_t bits = 0, count = chooser->opcode == SASS_SEL ? 2 : chooser->source_count;
    for (uint32_t i = 0; i < count && bits != UINT32_MAX; i++) {
        struct ir_operand source = chooser->sources[i];
        const struct ir_instruction *maker = has_modifier(source) ? NULL : definition_of(compilation, source);
        if (maker == phi)
            continue;
        /* A source that is undefined may be anything. */
        uint32_t noted = source.kind == IR_NONE ? UINT32_MAX : noted_bits(compilation, source);
        bool chooses = maker && !is_guarded(maker) && maker->results[0].kind == IR_VALUE &&
                       maker->source_count <= ADDEND + 1 &&
                       (maker->opcode == IR_PHI || maker->opcode == SASS_SEL || maker->opcode == IR_COPY);
        bits |= noted == UINT32_MAX && chooses && depth < DEEPEST ? bits_chosen_by(compilation, maker, phi, depth + 1)
                                                                  : noted;
    }
    return bits;
}

static uint32_t bits_made_by(const struct compilation *compilation, const struct ir_instruction *maker)
{
    const struct sass_modifiers *modifiers = &maker->modifiers;
    uint32_t a = noted_bits(compilation, ir_source(maker, 0)), b = noted_bits(compilation, ir_source(maker, 1));
    uint32_t c = noted_bits(compilation, ir_source(maker, 2));
    bool b_is_known = is_number(ir_source(maker, 1));
    switch (maker->opcode) {
    case SASS_IADD3: return modifiers->flags ? UINT32_MAX : bits_up_to((uint64_t)a + b + c, low_zeros_of(a | b | c));
    case SASS_IMAD:
        return modifiers->flags
                   ? UINT32_MAX
                   : bits_up_to((uint64_t)a * b + c, MIN(low_zeros_of(a) + low_zeros_of(b), low_zeros_of(c)));
    case SASS_LOP3: return bits_of_logic(maker->sources[LOGIC_INPUTS].number, a, b, c);
    case SASS_SHF:
        if (modifiers->flags != (SASS_RIGHT | SASS_HI) || (modifiers->type != SASS_U32 && c & SIGN_BIT))
            return UINT32_MAX;
        return b_is_known && b < WORD_BITS ? c >> b : bits_up_to(c, 0);
    case SASS_PRMT: return modifiers->mode == SASS_PRMT_INDEX && b_is_known ? permuted(a, b, c) : UINT32_MAX;
    case SASS_SEL:
    case SASS_VIMNMX: return a | b;
    case SASS_POPC: return bits_up_to(WORD_BITS, 0);
    case SASS_LD:
    case SASS_LDG:
    case SASS_LDL:
    case SASS_LDS:
    case SASS_LDC:
        return modifiers->type == SASS_U8 ? UINT8_MAX : modifiers->type == SASS_U16 ? UINT16_MAX : UINT32_MAX;
    case IR_PHI: return bits_chosen_by(compilation, maker, maker, 0);
    default: return UINT32_MAX;
    }
}

uint32_t possible_bits(const struct compilation *compilation, struct ir_operand word)
{
    const struct ir_instruction *maker = definition_of(compilation, word);
    if (!maker || is_guarded(maker) || !same_operand(maker->results[0], word))
        return noted_bits(compilation, word);
    return bits_made_by(compilation, maker);
}

void note_bits(struct compilation *compilation, const struct ir_instruction *instruction)
{
    struct ir_operand result = ir_result(instruction, 0);
    if (result.kind == IR_VALUE && result.file == IR_REGISTER && !is_guarded(instruction))
        compilation->values.items[result.number].zeros = ~bits_made_by(compilation, instruction);
}
