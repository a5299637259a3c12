/* Instruction to bits. The opcode's forms are tried in order; one fits if it has a place for everything given. */
#include "sass/table.h"

#include <stdio.h>
#include <string.h>

enum { NO_SLOT = SLOT_COUNT, GUARD_SLOT };

struct encoder {
    const struct sass_instruction *instruction;
    const struct target *target;
    const struct field *form;
    bits128 word;
    unsigned placed_slots;
    const char *problem; /* with `problem_slot`, why the form does not fit */
    unsigned problem_slot;
    unsigned progress; /* the form that gets furthest gives the error */
};

static void put(struct encoder *encoder, unsigned bit, unsigned width, uint64_t value)
{
    encoder->word |= (bits128)(value & low_bits(width)) << bit;
}

/* Most of these are clear, and a shift of 128 bits is dear. */
static void set_bit(struct encoder *encoder, unsigned bit, bool is_set)
{
    if (is_set)
        put(encoder, bit, 1, true);
}

static void put_field(struct encoder *encoder, const struct field *field, uint64_t value)
{
    put(encoder, field->bit, field->width, value);
    if (field->high_width)
        put(encoder, field->high_bit, field->high_width, value >> field->width);
}

static bool refuse(struct encoder *encoder, unsigned slot, const char *problem)
{
    encoder->problem = problem;
    encoder->problem_slot = slot;
    return false;
}

/* ---- Modifiers ---- */

static uint64_t flags_of_list(const struct field *field)
{
    uint64_t flags = 0;
    FOR_EACH_CHOICE(choice, field)
    flags |= choice->flags;
    return flags;
}

const struct choice *sass_choose(const struct field *field, const struct sass_modifiers *modifiers)
{
    uint64_t flags = modifiers->flags ? modifiers->flags & flags_of_list(field) : 0;
    unsigned value = field->slot == NO_MEMBER ? 0 : ((const uint8_t *)modifiers)[field->slot];
    bool is_type = field->slot >= offsetof(struct sass_modifiers, type) &&
                   field->slot <= offsetof(struct sass_modifiers, second_type);
    if (is_type && value == SASS_TYPE_DEFAULT)
        value = sass_choices[field->value + 1].value;
    FOR_EACH_CHOICE(choice, field)
    if (choice->value == value && choice->flags == flags)
        return choice;
    return NULL;
}

static bool encode_modifiers(struct encoder *encoder, const struct field *form, const struct sass_modifiers *modifiers)
{
    struct sass_modifiers rest = *modifiers;
    FOR_EACH_FIELD(field, form)
    {
        if (field->role == ROLE_FIXED) {
            put_field(encoder, field, field->value);
        } else if (field->role == ROLE_FLAG) {
            put_field(encoder, field, modifiers->flags >> field->value & 1);
            rest.flags &= ~SASS_FLAG(field->value);
        } else if (field->role == ROLE_CHOICE) {
            const struct choice *choice = sass_choose(field, modifiers);
            if (!choice)
                return false;
            put_field(encoder, field, choice->code);
            rest.flags &= ~choice->flags;
            if (field->slot != NO_MEMBER)
                ((uint8_t *)&rest)[field->slot] = 0;
        }
    }
    return memcmp(&rest, &(struct sass_modifiers){0}, sizeof rest) == 0;
}

bool sass_form_takes_modifiers(const struct field *form, const struct sass_modifiers *modifiers)
{
    return encode_modifiers(&(struct encoder){0}, form, modifiers);
}

/* ---- Operands ---- */

static bool encode_value(struct encoder *encoder, const struct field *field, unsigned slot, int64_t value)
{
    enum { WORD_BITS = 32 };
    if (value & low_bits(field->shift))
        return refuse(encoder, slot, field->shift == 2 ? "is not a multiple of 4" : "is misaligned");
    value >>= field->shift;
    unsigned width = field->width + field->high_width;
    bool fits_signed = value >> (width - 1) == 0 || value >> (width - 1) == -1, fits_unsigned = value >> width == 0;
    if (field->traits & SIGNED ? !fits_signed : !fits_unsigned && !(width == WORD_BITS && fits_signed))
        return refuse(encoder, slot, "is out of range");
    put_field(encoder, field, value);
    return true;
}

static bool encode_swizzle(struct encoder *encoder, const struct field *field, unsigned slot, unsigned swizzle)
{
    for (unsigned code = 0; field->swizzle && code < SWIZZLE_CODES; code++) {
        if (sass_swizzle_of(field, &encoder->instruction->modifiers, code) == (int)swizzle) {
            put(encoder, field->swizzle, SWIZZLE_BITS, code);
            put(encoder, THIRD_SWIZZLE_BIT, 1, code >> SWIZZLE_BITS);
            return true;
        }
    }
    return refuse(encoder, slot, "cannot take that swizzle");
}

static bool encode_operand_modifiers(struct encoder *encoder, const struct field *field, unsigned slot,
                                     const struct sass_operand *operand)
{
    bool shares_bit = field->negate == field->invert, is_upper_part = encoder->instruction->modifiers.flags & SASS_X;
    if (operand->negate && (!field->negate || (shares_bit && is_upper_part)))
        return refuse(encoder, slot, "cannot be negated");
    if (operand->invert && (!field->invert || (shares_bit && !is_upper_part)))
        return refuse(encoder, slot, "cannot be inverted");
    if (operand->absolute && !field->absolute)
        return refuse(encoder, slot, "cannot be made absolute");
    set_bit(encoder, field->negate, operand->negate);
    set_bit(encoder, field->invert, operand->invert);
    set_bit(encoder, field->absolute, operand->absolute);
    set_bit(encoder, field->reuse, operand->reuse && field->reuse);
    return operand->swizzle == SASS_WHOLE || encode_swizzle(encoder, field, slot, operand->swizzle);
}

static bool encode_operand(struct encoder *encoder, const struct field *field, unsigned slot,
                           const struct sass_operand *given)
{
    bool has_neutral = !(field->traits & REQUIRED) && field->kind != SASS_BARRIER && field->kind != SASS_SPECIAL &&
                       field->kind != SASS_CONSTANT && field->kind != SASS_TARGET;
    if (given->kind == SASS_NONE && !has_neutral)
        return refuse(encoder, slot, "is missing");
    struct sass_operand operand = given->kind == SASS_NONE ? sass_neutral_operand(field) : *given;
    if (operand.kind != field->kind)
        return refuse(encoder, slot, "is of a kind that does not go there");
    encoder->progress++;
    if (must_be_neutral(field, &encoder->instruction->modifiers) && !sass_is_neutral(field, &operand))
        return refuse(encoder, slot, "has no use with these modifiers");
    if (!encode_operand_modifiers(encoder, field, slot, &operand))
        return false;

    if (operand.kind == SASS_CONSTANT) {
        if (operand.index >> CONSTANT_BANK_BITS)
            return refuse(encoder, slot, "names no constant bank");
        if (field->role != ROLE_OPERAND && operand.value % (int64_t)sizeof(uint32_t))
            return refuse(encoder, slot, "is not a multiple of 4");
        put(encoder, field->bit + field->width, CONSTANT_BANK_BITS, operand.index);
    }
    if (operand.kind == SASS_CONSTANT || operand.kind == SASS_IMMEDIATE || operand.kind == SASS_TARGET)
        return encode_value(encoder, field, slot, operand.value);
    if (operand.kind != SASS_UNIFORM && operand.index >> field->width)
        return refuse(encoder, slot, "is out of range");
    if (operand.kind == SASS_REGISTER || operand.kind == SASS_UNIFORM) {
        if (sass_is_misplaced(encoder->form, &operand, count_in(encoder->instruction, slot)))
            return refuse(encoder, slot, "is a misaligned register, or one too high");
    }
    put_field(encoder, field, field->traits & REVERSED ? SASS_TRUE_PREDICATE - operand.index : operand.index);
    return true;
}

/* The first of b and c that is not a register decides. */
static enum layout layout_for(const struct sass_instruction *instruction, const struct field *form)
{
    FOR_EACH_FIELD(field, form)
    {
        if (field->role < ROLE_B)
            continue;
        bool is_b = field->role == ROLE_B;
        switch (operand_in(instruction, field->slot)->kind) {
        case SASS_IMMEDIATE: return is_b ? LAYOUT_B_IMMEDIATE : LAYOUT_C_IMMEDIATE;
        case SASS_CONSTANT: return is_b ? LAYOUT_B_CONSTANT : LAYOUT_C_CONSTANT;
        case SASS_UNIFORM:
            if (!(form->traits & UNIFORM))
                return is_b ? LAYOUT_B_UNIFORM : LAYOUT_C_UNIFORM;
        }
    }
    return LAYOUT_REGISTERS;
}

static bool encode_as(struct encoder *encoder, const struct field *form)
{
    const struct sass_instruction *instruction = encoder->instruction;
    if (!encode_modifiers(encoder, form, &instruction->modifiers))
        return refuse(encoder, NO_SLOT, "these modifiers do not go together");
    encoder->progress++;

    enum layout layout = form->width ? layout_for(instruction, form) : LAYOUT_NONE;
    if (layout && !(form->width >> layout & 1))
        layout = __builtin_ctz(form->width); /* so that the error names the operand */
    put(encoder, 0, CODE_BITS, form->value | layout << BASE_CODE_BITS);
    put(encoder, UNIFORM_BIT, 1, layout && needs_uniform_bit(form, layout));
    FOR_EACH_FIELD(field, form)
    {
        if (field->role < ROLE_OPERAND)
            continue;
        struct field placed = sass_place(field, form, layout);
        if (!encode_operand(encoder, &placed, field->slot, operand_in(instruction, field->slot)))
            return false;
        encoder->placed_slots |= 1 << field->slot;
    }
    FOR_EACH_BIT (slot, low_bits(SLOT_COUNT) & ~encoder->placed_slots)
        if (operand_in(instruction, slot)->kind != SASS_NONE)
            return refuse(encoder, slot, "has no place");
    const char *conflict = sass_conflict(encoder->target, instruction);
    if (conflict)
        return refuse(encoder, NO_SLOT, conflict);
    struct field guard = sass_guard_field(form);
    return encode_operand(encoder, &guard, GUARD_SLOT, &instruction->guard);
}

static bool is_scoreboard(unsigned scoreboard)
{
    return scoreboard < SASS_SCOREBOARD_COUNT || scoreboard == SASS_NO_SCOREBOARD;
}

static bool encode_control(struct encoder *encoder)
{
    const struct sass_control *control = &encoder->instruction->control;
    if (control->stall > SASS_MAX_STALL)
        return refuse(encoder, NO_SLOT, "the stall is above 15");
    if (!is_scoreboard(control->write_scoreboard) || !is_scoreboard(control->read_scoreboard) ||
        control->wait_mask >> SASS_SCOREBOARD_COUNT)
        return refuse(encoder, NO_SLOT, "there are only 6 scoreboards");
    put(encoder, STALL_BIT, STALL_BITS, control->stall);
    put(encoder, KEEP_WARP_BIT, 1, control->keep_warp && control->stall && control->stall <= LONGEST_KEPT_STALL);
    put(encoder, WRITE_SCOREBOARD_BIT, SCOREBOARD_BITS, control->write_scoreboard);
    put(encoder, READ_SCOREBOARD_BIT, SCOREBOARD_BITS, control->read_scoreboard);
    put(encoder, REUSE_A, HINT_BITS, control->hint);
    put(encoder, WAIT_MASK_BIT, SASS_SCOREBOARD_COUNT, control->wait_mask);
    return true;
}

static void explain(const struct encoder *encoder, struct sass_error *error)
{
    unsigned opcode = encoder->instruction->opcode, slot = encoder->problem_slot;
    const char *name = sass_opcodes[opcode < SASS_OPCODE_COUNT ? opcode : SASS_INVALID].name;
    if (slot == NO_SLOT || slot == GUARD_SLOT)
        snprintf(error->text, sizeof error->text, "%.15s: %s%s", name, slot == NO_SLOT ? "" : "the guard ",
                 encoder->problem);
    else
        snprintf(error->text, sizeof error->text, "%.15s: %s %u %s", name, slot < S0 ? "destination" : "source",
                 slot < S0 ? slot : slot - S0, encoder->problem);
}

bool sass_encode(const struct target *target, const struct sass_instruction *instruction, struct sass_word *word,
                 struct sass_error *error)
{
    struct encoder closest = {instruction, .problem = "there is no such opcode", .problem_slot = NO_SLOT};
    for (const struct field *form = sass_first_form(target, instruction->opcode); form;
         form = sass_next_form(target, form)) {
        struct encoder encoder = {instruction, target, form, .progress = 1};
        if (encode_as(&encoder, form) && encode_control(&encoder)) {
            *word = (struct sass_word){encoder.word, encoder.word >> 64};
            return true;
        }
        if (encoder.progress > closest.progress)
            closest = encoder;
    }
    if (error)
        explain(&closest, error);
    return false;
}
