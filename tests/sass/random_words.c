/* Writes random legal instructions, so many for each form and layout of the table. */
#include "sass/table.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_ATTEMPTS = 1000, QUAD = 4 };

static const struct target *target;

static uint64_t random_bits(unsigned width)
{
    return ((uint64_t)mrand48() << 32 ^ (uint32_t)mrand48()) & low_bits(width);
}

static bits128 placed_at(const struct field *field, uint64_t value)
{
    return (bits128)(value & low_bits(field->width)) << field->bit |
           (bits128)(value >> field->width & low_bits(field->high_width)) << field->high_bit;
}

static bits128 sometimes_set(unsigned bit, unsigned width)
{
    return bit && random_bits(2) == 0 ? (bits128)random_bits(width) << bit : 0;
}

static bits128 random_operand(const struct field *field, bool is_neutral)
{
    struct sass_operand neutral = sass_neutral_operand(field);
    if (is_neutral && field->kind != SASS_SPECIAL)
        return placed_at(field, field->traits & REVERSED ? 0 : neutral.index | neutral.value) | (bits128)neutral.invert
                                                                                                    << field->invert;

    static const uint8_t specials[] = {
#define SPECIAL(name, number, text) number,
#include "sass/special.def"
    };
    uint64_t value = random_bits(field->width + field->high_width);
    if (field->kind == SASS_SPECIAL)
        value = specials[value % COUNT_OF(specials)];
    else if (field->kind == SASS_CONSTANT || field->kind == SASS_TARGET)
        value &= low_bits(CONSTANT_OFFSET_BITS - 1) & -QUAD;
    else if (field->kind == SASS_UNIFORM)
        value = value % sass_uniform_count(target) & (random_bits(2) ? -QUAD : -1);
    else if (field->kind == SASS_REGISTER && random_bits(2))
        value &= -QUAD;
    return placed_at(field, value) | sometimes_set(field->negate, 1) | sometimes_set(field->absolute, 1) |
           sometimes_set(field->invert, 1) | sometimes_set(field->swizzle, SWIZZLE_BITS) |
           sometimes_set(field->reuse, 1);
}

static bits128 random_word(const struct field *form, enum layout layout)
{
    struct field guard = sass_guard_field(form);
    bits128 word = form->value | layout << BASE_CODE_BITS | random_operand(&guard, random_bits(1));
    word |= (bits128)(layout && needs_uniform_bit(form, layout)) << UNIFORM_BIT;
    word |= (bits128)2 << STALL_BIT | (bits128)1 << KEEP_WARP_BIT |
            (bits128)low_bits(2 * SCOREBOARD_BITS) << WRITE_SCOREBOARD_BIT;
    FOR_EACH_FIELD(field, form)
    {
        if (field->role == ROLE_FIXED) {
            word |= placed_at(field, field->value);
        } else if (field->role == ROLE_FLAG) {
            word |= placed_at(field, random_bits(1));
        } else if (field->role == ROLE_CHOICE) {
            unsigned seen = 0, code = 0;
            FOR_EACH_CHOICE(choice, field)
            code = lrand48() % ++seen ? code : choice->code;
            word |= placed_at(field, code);
        } else if (field->role >= ROLE_OPERAND) {
            struct field placed = sass_place(field, form, layout);
            word |= random_operand(&placed, field->traits & NEUTRAL || random_bits(3) == 0);
        }
    }
    return word;
}

static bool write_word(const struct field *form, enum layout layout)
{
    for (unsigned attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        bits128 bits = random_word(form, layout);
        struct sass_word word = {bits, bits >> 64};
        struct sass_instruction instruction;
        if (sass_decode_form(target, word, &instruction, NULL) == form)
            return fwrite(&word, sizeof word, 1, stdout) == 1;
    }
    return false;
}

/* A conflict may rule out a layout, but not a whole form. */
static bool write_words(const struct field *form, unsigned long each)
{
    bool wrote = false;
    FOR_EACH_BIT (layout, form->width ? form->width : 1 << LAYOUT_NONE)
        for (unsigned long made = 0; made < each && write_word(form, layout); made++)
            wrote = true;
    if (!wrote)
        fprintf(stderr, "no word decodes as the form %#x of %s\n", form->value, sass_opcodes[form->slot].name);
    return wrote;
}

int main(int argc, char **argv)
{
    target = argc > 2 ? target_find(strtoul(argv[1], NULL, 0)) : NULL;
    if (!target)
        return fputs("usage: random_words ARCHITECTURE COUNT\n", stderr), EXIT_FAILURE;
    unsigned long each = strtoul(argv[2], NULL, 0);
    srand48(1);
    for (unsigned opcode = SASS_INVALID + 1; opcode < SASS_OPCODE_COUNT; opcode++)
        for (const struct field *form = sass_first_form(target, opcode); form; form = sass_next_form(target, form))
            if (!write_words(form, each))
                return 1;
    return 0;
}
