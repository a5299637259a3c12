/* Keeps a kernel's local variables in registers if they are only a few words. An indexed access then chooses among
 * them, which is far cheaper than local memory where the lanes' indices differ.
 *
 * In a kernel that has no other way into local memory, every LDL and STL is to its own frame. So the frame can have
 * any address, and no pointer needs to be followed. */
#include "jit/passes/pass.h"

enum { MOST_WORDS = 6, FRAME_START = 0x100 };

static bool is_local_access(const struct ir_instruction *instruction)
{
    return instruction->opcode == SASS_LDL || instruction->opcode == SASS_STL;
}

static unsigned width_of(const struct ir_instruction *access)
{
    return access->modifiers.type ? sass_type_bits(access->modifiers.type) / WORD_BITS : 1;
}

/* Whether it may get at a frame otherwise than as whole words of the function's own. */
static bool needs_memory(const struct compilation *compilation, const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case SASS_LD:
    case SASS_ST:
    case SASS_ATOM:
    case SASS_CCTLL: return true;
    case SASS_LDL:
    case SASS_STL: return !compilation->function->is_kernel || !width_of(instruction);
    case IR_CALL: {
        const struct ir_function *callee = known_callee(compilation, instruction);
        return !callee || callee->code.may_reach_frames;
    }
    default: return false;
    }
}

static void replace_access(struct compilation *compilation, struct ir_instruction *access,
                           const struct ir_operand *words, unsigned count)
{
    struct ir_builder builder = builder_before(compilation, access);
    unsigned width = width_of(access);
    bool loads = access->opcode == SASS_LDL;
    struct ir_operand loaded[MOST_WORDS];
    memcpy(loaded, words, sizeof loaded);
    for (unsigned first = loads ? width : 0; first + width <= count; first += width) {
        uint32_t base = FRAME_START + first * WORD_BYTES - ir_source(access, SASS_ADDRESS_OFFSET).number;
        struct ir_operand is_here = ir_test(&builder, SASS_ISETP, IR_WITH(.compare = SASS_COMPARE_EQ),
                                            IR_LIST(access->sources[SASS_ADDRESS_BASE], ir_immediate(base)));
        for (unsigned i = 0; i < width; i++) {
            struct ir_operand word = words[first + i];
            if (loads)
                loaded[i] = ir_compute(&builder, SASS_SEL, IR_PLAIN, 1, IR_LIST(word, loaded[i], is_here));
            else
                *ir_guard(ir_emit(&builder, SASS_SEL, IR_PLAIN, IR_LIST(word),
                                  IR_LIST(ir_word(access->sources[SASS_DATA], i), word, is_here))) = *ir_guard(access);
        }
    }
    builder.guard = *ir_guard(access);
    for (unsigned i = 0; loads && i < ir_width(access->results); i++)
        if (ir_word(access->results[0], i).kind == IR_VALUE)
            ir_copy(&builder, ir_word(access->results[0], i), loaded[i]);
    remove_instruction(access);
}

void promote_locals(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    unsigned count = divide_up(function->local_bytes, WORD_BYTES);
    if (function->is_kernel && (!count || count > MOST_WORDS || function->moves_stack || function->module->local_bytes))
        return;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            function->code.may_reach_frames |= needs_memory(compilation, instruction);
    if (!function->is_kernel || function->code.may_reach_frames)
        return;

    struct ir_operand words[MOST_WORDS];
    struct ir_builder builder = builder_before(compilation, function->blocks.items[0]->first);
    for (unsigned i = 0; i < MOST_WORDS; i++)
        ir_copy(&builder, words[i] = ir_new_value(function, IR_REGISTER), ir_immediate(0));
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (is_local_access(instruction))
                replace_access(compilation, instruction, words, count);
            else if (instruction->opcode == IR_FRAME_ADDRESS)
                rewrite(compilation, instruction, IR_COPY, IR_PLAIN, 1,
                        IR_LIST(ir_immediate(FRAME_START + instruction->sources[0].number)));
        }
    }
    function->local_bytes = 0;
}
