/* Loops over the blocks, instructions and operands of a function. */
#pragma once

#include "jit/ir.h"

#include <string.h>

/* Instructions lie in memory mostly in their order, so those of a later step can be fetched meanwhile. */
static inline struct ir_instruction *step_in_walk(const struct ir_instruction *instruction, bool forwards)
{
    enum { AHEAD_BYTES = 2048, LINES = 3 };
    const char *ahead = (const char *)instruction + (forwards ? AHEAD_BYTES : -AHEAD_BYTES);
    for (unsigned line = 0; line < LINES; line++)
        __builtin_prefetch(ahead + line * HOST_CACHE_LINE_BYTES);
    return forwards ? instruction->next : instruction->previous;
}

/* Many walks look only at the ends of each block. */
static inline struct ir_block *block_after(const struct ir_function *function, const struct ir_block *block)
{
    enum { AHEAD_BLOCKS = 8 };
    if (block->index + AHEAD_BLOCKS < function->blocks.count) {
        const struct ir_block *ahead = function->blocks.items[block->index + AHEAD_BLOCKS];
        __builtin_prefetch(ahead->first);
        __builtin_prefetch(ahead->last);
    }
    return block->index + 1 < function->blocks.count ? function->blocks.items[block->index + 1] : NULL;
}

/* Whether a walk may find an opcode from `first` to `last`. */
static inline bool may_have_any(const struct ir_function *function, unsigned first, unsigned last)
{
    return memchr(&function->may_have[first], true, last - first + 1);
}

static inline bool has_warpgroup_products(const struct ir_function *function)
{
    return may_have_any(function, SASS_HGMMA, SASS_BGMMA);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared here */
#define FOR_EACH_BLOCK(block, function) \
    for (struct ir_block *block = (function)->blocks.items[0]; block; block = block_after(function, block))

/* The current instruction may be removed. What is put after it is not visited. */
#define FOR_EACH_INSTRUCTION(instruction, block)                                      \
    for (struct ir_instruction *instruction = (block)->first, *instruction##_next;    \
         instruction && (instruction##_next = step_in_walk(instruction, true), true); \
         instruction = instruction##_next)

#define FOR_EACH_PHI(phi, block)                                   \
    for (struct ir_instruction *phi = (block)->first, *phi##_next; \
         phi->opcode == IR_PHI && (phi##_next = phi->next, true); phi = phi##_next)

/* Visits each scalar operand and each word of each vector. There is no breaking out. */
#define FOR_EACH_WORD(word, operands, count)                                                                     \
    for (struct ir_operand *word##_of = (operands), *word##_last = word##_of + (count); word##_of < word##_last; \
         word##_of++)                                                                                            \
        for (struct ir_operand *word = ir_words(word##_of), *word##_end = word + ir_width(word##_of);            \
             word < word##_end; word++)
#define FOR_EACH_VALUE(word, operands, count) \
    FOR_EACH_WORD (word, operands, count)     \
        for (bool word##_due = word->kind == IR_VALUE; word##_due; word##_due = false)
#define FOR_EACH_USE(use, instruction) FOR_EACH_VALUE (use, (instruction)->sources, read_count(instruction))
#define FOR_EACH_RESULT(result, instruction) \
    FOR_EACH_VALUE (result, (instruction)->results, (instruction)->result_count)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The sources, the guard and the fallbacks. */
static inline uint32_t read_count(const struct ir_instruction *instruction)
{
    return instruction->source_count + 1 + (instruction->has_fallbacks ? instruction->result_count : 0);
}
