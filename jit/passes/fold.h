/* Algebra on single instructions, for the simplifier and the combiner. */
#pragma once

#include "jit/passes/pass.h"

enum {
    OFFSET_BITS = 24,      /* of an address, signed */
    COPY_OFFSET_BITS = 12, /* of LDGSTS */
    COPY_SHARED_OFFSET_BITS = 20,
    LOGIC_INPUTS = 3, /* of LOP3 and PLOP3, whose next source is the table */
    LEA_SHIFT = 3,    /* the source that holds it */
};

/* Rewrites the instruction into something simpler or more regular, and says whether it did. It may become an IR_COPY,
 * here even of a vector. */
bool fold(struct compilation *compilation, struct ir_instruction *instruction);
bool fold_wide(struct compilation *compilation, struct ir_instruction *instruction);

/* Always true, for `return become_copy(...)`. */
bool become_copy(struct compilation *compilation, struct ir_instruction *instruction, struct ir_operand source);

/* Adding -0 is how a bare change of sign is written. This puts it on so many of the user's first sources. */
void take_in_signs(struct compilation *compilation, struct ir_instruction *user, unsigned sum_opcode, unsigned count);

/* A truth table applied to three words, or to three other tables. */
uint32_t apply_table(unsigned table, uint32_t a, uint32_t b, uint32_t c);

/* What PRMT makes of two words. */
uint32_t permuted(uint32_t low, uint32_t selector, uint32_t high);

/* The bits of a word that may be set. The answer is better for what is made of results that have been noted. */
uint32_t possible_bits(const struct compilation *compilation, struct ir_operand word);
void note_bits(struct compilation *compilation, const struct ir_instruction *instruction);

/* An IADD3 or IMAD with no carry in or out. */
bool is_plain_sum(const struct ir_instruction *instruction);

/* A comparison that joins its outcome with nothing. */
static inline bool is_bare_test(const struct ir_instruction *test)
{
    return test && test->modifiers.logic == SASS_AND && is_true(ir_source(test, 2));
}

/* The comparison that holds when the operands change places. */
unsigned mirrored(unsigned compare);

static inline bool fits_offset(int64_t offset, unsigned bits)
{
    return offset >= -(INT64_C(1) << (bits - 1)) && offset < INT64_C(1) << (bits - 1);
}

static inline void swap_operands(struct ir_operand *a, struct ir_operand *b)
{
    struct ir_operand kept = *a;
    *a = *b;
    *b = kept;
}
