/* Bits to instruction. Each form with the word's code is tried; one fits if its fields explain every set bit. */
#include "sass/table.h"

#include <inttypes.h>
#include <stdio.h>

enum { NO_BIT = 0 };

struct decoder {
    const struct target *target;
    bits128 word, explained;
    struct sass_instruction *instruction;
    const char *problem; /* with `problem_bit`, why the form does not fit */
    unsigned problem_bit;
};

static uint64_t take(struct decoder *decoder, unsigned bit, unsigned width)
{
    decoder->explained |= (bits128)low_bits(width) << bit;
    return (uint64_t)(decoder->word >> bit) & low_bits(width);
}

static uint64_t take_field(struct decoder *decoder, const struct field *field)
{
    return take(decoder, field->bit, field->width) | take(decoder, field->high_bit, field->high_width) << field->width;
}

static bool take_if_placed(struct decoder *decoder, unsigned bit)
{
    return bit && take(decoder, bit, 1);
}

static bool reject(struct decoder *decoder, const char *problem, unsigned bit)
{
    decoder->problem = problem;
    decoder->problem_bit = bit;
    return false;
}

static bool decode_choice(struct decoder *decoder, const struct field *field)
{
    struct sass_modifiers *modifiers = &decoder->instruction->modifiers;
    uint64_t code = take_field(decoder, field);
    FOR_EACH_CHOICE(choice, field)
    {
        if (choice->code != code)
            continue;
        modifiers->flags |= choice->flags;
        if (field->slot != NO_MEMBER)
            ((uint8_t *)modifiers)[field->slot] = choice->value;
        return true;
    }
    return reject(decoder, "an unknown modifier", field->bit);
}

static int64_t decode_value(const struct field *field, uint64_t stored)
{
    unsigned spare = 64 - field->width - field->high_width;
    int64_t value = field->traits & SIGNED ? (int64_t)(stored << spare) >> spare : (int64_t)stored;
    return value * (1 << field->shift);
}

static bool decode_operand(struct decoder *decoder, const struct field *field, struct sass_operand *operand)
{
    const struct sass_modifiers *modifiers = &decoder->instruction->modifiers;
    uint64_t stored = take_field(decoder, field);
    *operand = (struct sass_operand){
        .kind = field->kind,
        .negate = take_if_placed(decoder, field->negate),
        .absolute = take_if_placed(decoder, field->absolute),
        .invert = take_if_placed(decoder, field->invert),
        .reuse = take_if_placed(decoder, field->reuse),
    };
    /* One bit does for both: the upper part of a subtraction is inverted, and the carry supplies the 1. */
    if (field->negate && field->negate == field->invert)
        *(modifiers->flags & SASS_X ? &operand->negate : &operand->invert) = false;

    if (field->kind == SASS_CONSTANT)
        operand->index = take(decoder, field->bit + field->width, CONSTANT_BANK_BITS);
    if (field->kind == SASS_CONSTANT || field->kind == SASS_IMMEDIATE || field->kind == SASS_TARGET)
        operand->value = decode_value(field, stored);
    else if (field->kind == SASS_UNIFORM && stored == low_bits(field->width))
        operand->index = SASS_ZERO_UNIFORM;
    else
        operand->index = field->traits & REVERSED ? SASS_TRUE_PREDICATE - stored : stored;

    if (field->kind == SASS_CONSTANT && field->role != ROLE_OPERAND && operand->value % (int64_t)sizeof(uint32_t))
        return reject(decoder, "a misaligned constant", field->bit);
    if (field->swizzle) {
        unsigned code = take(decoder, field->swizzle, field->swizzles == SWIZZLES_HALF ? 1 : SWIZZLE_BITS);
        if (field->swizzles == SWIZZLES_FACTOR)
            code |= take(decoder, THIRD_SWIZZLE_BIT, 1) << SWIZZLE_BITS;
        int swizzle = sass_swizzle_of(field, modifiers, code);
        if (swizzle < 0)
            return reject(decoder, "an unknown swizzle", field->swizzle);
        operand->swizzle = swizzle;
    }
    if (must_be_neutral(field, modifiers) && !sass_is_neutral(field, operand))
        return reject(decoder, "an operand that this form lacks", field->bit);
    return true;
}

static bool decode_field(struct decoder *decoder, const struct field *field, const struct field *form,
                         enum layout layout)
{
    switch (field->role) {
    case ROLE_FIXED:
        return take_field(decoder, field) == field->value || reject(decoder, "an unknown value", field->bit);
    case ROLE_FLAG: decoder->instruction->modifiers.flags |= take_field(decoder, field) << field->value; return true;
    case ROLE_CHOICE: return decode_choice(decoder, field);
    case ROLE_NAME:
    case ROLE_SUFFIX:
    case ROLE_TEXT:
    case ROLE_ADDRESS: return true;
    default: {
        struct field placed = sass_place(field, form, layout);
        return decode_operand(decoder, &placed, (struct sass_operand *)operand_in(decoder->instruction, field->slot));
    }
    }
}

static bool decode_control(struct decoder *decoder)
{
    struct sass_control *control = &decoder->instruction->control;
    *control = (struct sass_control){
        .stall = take(decoder, STALL_BIT, STALL_BITS),
        .keep_warp = take(decoder, KEEP_WARP_BIT, 1),
        .write_scoreboard = take(decoder, WRITE_SCOREBOARD_BIT, SCOREBOARD_BITS),
        .read_scoreboard = take(decoder, READ_SCOREBOARD_BIT, SCOREBOARD_BITS),
        .wait_mask = take(decoder, WAIT_MASK_BIT, SASS_SCOREBOARD_COUNT),
    };
    bool may_have_hint =
        sass_opcodes[decoder->instruction->opcode].pipe >= SASS_PIPE_XU && !(decoder->explained >> REUSE_A);
    unsigned hint = decoder->word >> REUSE_A;
    if (may_have_hint && (hint == BATCH_START_HINT || hint == BATCH_END_HINT || hint == EXEMPT_HINT))
        control->hint = take(decoder, REUSE_A, HINT_BITS);
    if (control->keep_warp && (control->stall == 0 || control->stall > LONGEST_KEPT_STALL))
        return reject(decoder, "a stall that must yield", STALL_BIT);
    if (control->write_scoreboard == SASS_SCOREBOARD_COUNT || control->read_scoreboard == SASS_SCOREBOARD_COUNT)
        return reject(decoder, "an unknown scoreboard", WRITE_SCOREBOARD_BIT);
    return true;
}

static bool count_registers(struct decoder *decoder, const struct field *form, enum layout layout)
{
    decoder->instruction->guard.count = 1;
    FOR_EACH_FIELD(field, form)
    {
        if (field->role < ROLE_OPERAND)
            continue;
        struct sass_operand *operand = (struct sass_operand *)operand_in(decoder->instruction, field->slot);
        operand->count = count_in(decoder->instruction, field->slot);
        if (sass_is_misplaced(form, operand, operand->count))
            return reject(decoder, "a misaligned register, or one too high,", sass_place(field, form, layout).bit);
    }
    return true;
}

static bool decode_as(struct decoder *decoder, const struct field *form, enum layout layout)
{
    *decoder->instruction = (struct sass_instruction){.opcode = form->slot};
    take(decoder, 0, CODE_BITS);
    if (layout && take(decoder, UNIFORM_BIT, 1) != needs_uniform_bit(form, layout))
        return reject(decoder, "an unknown value", UNIFORM_BIT);
    struct field guard = sass_guard_field(form);
    if (!decode_operand(decoder, &guard, &decoder->instruction->guard))
        return false;
    FOR_EACH_FIELD(field, form)
    if (!decode_field(decoder, field, form, layout))
        return false;
    if (!decode_control(decoder))
        return false;

    bits128 unknown = decoder->word & ~decoder->explained;
    if (unknown)
        return reject(decoder, "an unknown bit set",
                      (uint64_t)unknown ? __builtin_ctzll(unknown) : 64 + __builtin_ctzll(unknown >> 64));
    const char *conflict = sass_conflict(decoder->target, decoder->instruction);
    if (conflict)
        return reject(decoder, conflict, NO_BIT);
    return count_registers(decoder, form, layout);
}

static unsigned bits_explained(const struct decoder *decoder)
{
    return __builtin_popcountll(decoder->explained) + __builtin_popcountll(decoder->explained >> 64);
}

/* The table lacks these, but a reader should learn that the code is not to blame. */
static bool uses_tensor_memory(const struct target *target, unsigned code)
{
    enum { UTCATOMSWS = 0x1e3, UTCSHIFT = 0x1e6, UTCCP, UTCBAR = 0x1e9, UTCMMA, STTM = 0x1ed, LDTM };
    unsigned base = code & low_bits(BASE_CODE_BITS);
    return target_has(target, TARGET_HAS_TENSOR_MEMORY) &&
           (base == UTCATOMSWS || base == UTCSHIFT || base == UTCCP || base == UTCBAR || base == UTCMMA ||
            base == STTM || base == LDTM);
}

const struct field *sass_decode_form(const struct target *target, struct sass_word word,
                                     struct sass_instruction *instruction, struct sass_error *error)
{
    unsigned code = word.low & low_bits(CODE_BITS);
    struct decoder closest = {0};
    enum sass_opcode closest_opcode = SASS_INVALID;
    for (const struct field *form = sass_first_form_with_code(target, code); form;
         form = sass_next_form_with_code(target, form)) {
        enum layout layout = form->width ? code >> BASE_CODE_BITS : LAYOUT_NONE;
        if (form->width ? !(form->width >> layout & 1) : form->value != code)
            continue;
        struct decoder decoder = {target, .word = (bits128)word.high << 64 | word.low, .instruction = instruction};
        if (decode_as(&decoder, form, layout))
            return form;
        if (bits_explained(&decoder) > bits_explained(&closest)) {
            closest = decoder;
            closest_opcode = form->slot;
        }
    }

    *instruction = (struct sass_instruction){0};
    if (error && closest_opcode && closest.problem_bit == NO_BIT)
        snprintf(error->text, sizeof error->text, "%.15s: %s (0x%016" PRIx64 "%016" PRIx64 ")",
                 sass_opcodes[closest_opcode].name, closest.problem, word.high, word.low);
    else if (error && closest_opcode)
        snprintf(error->text, sizeof error->text, "%.15s has %s at bit %u (0x%016" PRIx64 "%016" PRIx64 ")",
                 sass_opcodes[closest_opcode].name, closest.problem, closest.problem_bit, word.high, word.low);
    else if (error && uses_tensor_memory(target, code))
        snprintf(error->text, sizeof error->text, "Doorbell does not model tensor memory (tcgen05), which it uses");
    else if (error)
        snprintf(error->text, sizeof error->text, "unknown opcode 0x%03x (0x%016" PRIx64 "%016" PRIx64 ")", code,
                 word.high, word.low);
    return NULL;
}

bool sass_decode(const struct target *target, struct sass_word word, struct sass_instruction *instruction,
                 struct sass_error *error)
{
    return sass_decode_form(target, word, instruction, error);
}
