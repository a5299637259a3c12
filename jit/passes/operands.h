/* Questions about operands, and the operands that only passes make. */
#pragma once

#include "jit/passes/conventions.h"

enum {
    WORD_BYTES = 4,
    PAIR_BYTES = 2 * WORD_BYTES,
    WORD_BITS = 32,

    ADDEND = 2,  /* the source of a product that is added to it */
    ACCUMULATES, /* of a warpgroup's product: the predicate that says whether it is */

    /* The columns of a truth table of LOP3 or PLOP3. */
    TABLE_A = 0xf0,
    TABLE_B = 0xcc,
    TABLE_C = 0xaa,
    TABLE_TRUE = 0xff,
};

#define ALL_LANES UINT32_MAX
#define SIGN_BIT (UINT32_C(1) << 31)

static inline bool has_modifier(struct ir_operand operand)
{
    return operand.negate || operand.absolute || operand.invert || operand.swizzle;
}

static inline struct ir_operand without_modifiers(struct ir_operand operand)
{
    operand.negate = operand.absolute = operand.invert = false;
    operand.swizzle = SASS_WHOLE;
    return operand;
}

/* `replacement` with the modifiers of `use`. Only a predicate's replacement has one of its own. */
static inline struct ir_operand substituted(struct ir_operand use, struct ir_operand replacement)
{
    replacement.negate = use.negate;
    replacement.absolute = use.absolute;
    replacement.swizzle = use.swizzle;
    replacement.invert ^= use.invert;
    return replacement;
}

static inline bool is_number(struct ir_operand operand)
{
    return operand.kind == IR_IMMEDIATE && !has_modifier(operand);
}

static inline bool equals_number(struct ir_operand operand, uint32_t number)
{
    return is_number(operand) && operand.number == number;
}

/* An absent register source reads as zero. */
static inline bool is_zero(struct ir_operand operand)
{
    return (operand.kind == IR_NONE && !has_modifier(operand)) || equals_number(operand, 0);
}

/* Likewise, an absent guard or condition is true. */
static inline bool is_true(struct ir_operand operand)
{
    return operand.kind == IR_NONE || (operand.kind == IR_BOOLEAN && !operand.invert);
}

static inline bool is_false(struct ir_operand operand)
{
    return operand.kind == IR_BOOLEAN && operand.invert;
}

static inline bool is_predicate_file(enum ir_file file)
{
    return file == IR_PREDICATE || file == IR_UNIFORM_PREDICATE;
}

static inline struct ir_operand physical(enum ir_file file, unsigned number)
{
    return (struct ir_operand){IR_PHYSICAL, file, 1, .number = number};
}

static inline struct ir_operand zero_register(void)
{
    return physical(IR_REGISTER, SASS_ZERO_REGISTER);
}

static inline struct ir_operand label_after(struct ir_instruction *instruction)
{
    return (struct ir_operand){IR_LABEL, .instruction = instruction};
}

static inline struct ir_operand barrier_register(unsigned number)
{
    return (struct ir_operand){IR_BARRIER, .number = number};
}

/* The register that local variables and spills are found from. */
static inline struct ir_operand frame_base(const struct ir_function *function)
{
    return physical(IR_REGISTER, function->moves_stack ? FRAME_POINTER : STACK_POINTER);
}

static inline bool same_word(const struct ir_operand *a, const struct ir_operand *b)
{
    return a->kind == b->kind && a->number == b->number && a->bank == b->bank && a->file == b->file;
}

static inline bool same_operand(struct ir_operand a, struct ir_operand b)
{
    if (a.kind != IR_VECTOR ? !same_word(&a, &b) : b.kind != IR_VECTOR || a.width != b.width)
        return false;
    for (unsigned i = 0; a.kind == IR_VECTOR && i < a.width; i++)
        if (!same_word(&a.words[i], &b.words[i]))
            return false;
    return a.negate == b.negate && a.absolute == b.absolute && a.invert == b.invert && a.swizzle == b.swizzle;
}

/* Whether the operand is a pair of plain immediates, and then their value. */
bool is_number_64(struct ir_operand operand, uint64_t *number);
