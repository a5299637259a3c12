/* Makes instructions of the intermediate form. Functions of one module may be built on several threads. */
#pragma once

#include "jit/ir.h"

struct ir_builder {
    struct ir_function *function;
    struct ir_block *block;
    struct ir_instruction *before; /* where in the block; NULL for its end */
    struct ir_operand guard;       /* of all that is emitted, but for calls and the ends of blocks. IR_NONE: always */
    uint32_t place;                /* of all that is emitted. 0: that of `before` */
};

/* A list of operands, as two arguments: IR_LIST(a, b), or IR_EMPTY. */
#define IR_LIST(...) \
    (const struct ir_operand[]){__VA_ARGS__}, (sizeof(struct ir_operand[]){__VA_ARGS__} / sizeof(struct ir_operand))
#define IR_EMPTY NULL, 0

/* IR_WITH(.flags = SASS_FTZ, .round = SASS_RZ), or IR_PLAIN. */
#define IR_WITH(...) ((struct sass_modifiers){__VA_ARGS__})
#define IR_PLAIN IR_WITH(0)

/* ---- Values and blocks ---- */

struct ir_operand ir_new_value(struct ir_function *function, enum ir_file file);

/* These two give a scalar for a width of 1. */
struct ir_operand ir_new_vector(struct ir_function *function, unsigned width);
struct ir_operand ir_vector(struct ir_function *function, const struct ir_operand *words, unsigned width);

struct ir_operand ir_pair(struct ir_function *function, struct ir_operand low, struct ir_operand high);
struct ir_operand ir_immediate_64(struct ir_function *function, uint64_t bits);
struct ir_operand ir_constant_64(struct ir_function *function, unsigned bank, uint32_t offset);

/* The first block of a function is its entry. The order of the others is a hint for the layout. */
struct ir_block *ir_new_block(struct ir_function *function);

/* ---- Instructions ---- */

/* Operands are copied, so a vector can be passed many times. All sources are read before any result is written.
 *
 * A memory access takes the sources of enum sass_memory_source: a base (a pair with SASS_E), IR_NOTHING, any 32-bit
 * signed offset, and a cache policy (a pair) or IR_NOTHING for the default. An offset is added in the base's width.
 * LDC takes ir_constant and an index. A source or result that must be uniform is given as an ordinary value.
 * With IR_MEMBERS, WARPSYNC itself is bar.warp.sync; without, VOTE sees whichever lanes are there. */
struct ir_instruction *ir_emit(struct ir_builder *builder, unsigned opcode, struct sass_modifiers modifiers,
                               const struct ir_operand *results, unsigned result_count,
                               const struct ir_operand *sources, unsigned source_count);

/* Emit an instruction whose first result is new, and return that: `width` words, or a predicate. */
struct ir_operand ir_compute(struct ir_builder *builder, unsigned opcode, struct sass_modifiers modifiers,
                             unsigned width, const struct ir_operand *sources, unsigned source_count);
struct ir_operand ir_test(struct ir_builder *builder, unsigned opcode, struct sass_modifiers modifiers,
                          const struct ir_operand *sources, unsigned source_count);

/* Words, vectors of one width (which may overlap), or predicates. */
void ir_copy(struct ir_builder *builder, struct ir_operand to, struct ir_operand from);

/* A word as a pair, in the form that the passes know to come from 32 bits. */
struct ir_operand ir_extend(struct ir_builder *builder, struct ir_operand word, bool is_signed);

/* The generic address of a function or of a global or constant variable, as a pair. */
struct ir_operand ir_symbol_address(struct ir_builder *builder, uint32_t symbol);

/* Makes room in the frame and returns the local address. Call it where it dominates all uses, unguarded. */
struct ir_operand ir_local_variable(struct ir_builder *builder, uint32_t bytes, uint32_t alignment);

/* ---- Ends of blocks. IR_RETURN and IR_EXIT need only ir_emit ---- */

void ir_jump(struct ir_builder *builder, struct ir_block *target);
void ir_branch(struct ir_builder *builder, struct ir_operand condition, struct ir_block *if_true,
               struct ir_block *if_false);
void ir_switch(struct ir_builder *builder, struct ir_operand index, struct ir_block *const *targets, unsigned count);
