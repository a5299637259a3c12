#include "jit/builder.h"

#include <string.h>

enum {
    STACK_ALIGNMENT = 8, /* all that NVIDIA's callers keep */
    KERNEL_FRAME_ALIGNMENT = 16,
    TABLE_A_AND_B = 0xc0,
};

struct ir_operand ir_new_value(struct ir_function *function, enum ir_file file)
{
    return (struct ir_operand){IR_VALUE, file, .number = function->value_count++};
}

static struct ir_operand empty_vector(struct ir_function *function, unsigned width)
{
    return (struct ir_operand){IR_VECTOR, .width = width,
                               .words = ARENA_NEW_ARRAY(&function->instructions, struct ir_operand, width)};
}

struct ir_operand ir_new_vector(struct ir_function *function, unsigned width)
{
    if (width == 1)
        return ir_new_value(function, IR_REGISTER);
    struct ir_operand vector = empty_vector(function, width);
    for (unsigned i = 0; i < width; i++)
        vector.words[i] = ir_new_value(function, IR_REGISTER);
    return vector;
}

struct ir_operand ir_vector(struct ir_function *function, const struct ir_operand *words, unsigned width)
{
    if (width == 1)
        return words[0];
    struct ir_operand vector = empty_vector(function, width);
    memcpy(vector.words, words, width * sizeof *words);
    return vector;
}

struct ir_operand ir_pair(struct ir_function *function, struct ir_operand low, struct ir_operand high)
{
    return ir_vector(function, IR_LIST(low, high));
}

struct ir_operand ir_immediate_64(struct ir_function *function, uint64_t bits)
{
    return ir_pair(function, ir_immediate(bits), ir_immediate(bits >> 32));
}

struct ir_operand ir_constant_64(struct ir_function *function, unsigned bank, uint32_t offset)
{
    return ir_pair(function, ir_constant(bank, offset), ir_constant(bank, offset + sizeof(uint32_t)));
}

struct ir_block *ir_new_block(struct ir_function *function)
{
    struct ir_block *block = ARENA_NEW(&function->arena, struct ir_block);
    block->index = function->blocks.count;
    ARENA_PUSH(&function->arena, &function->blocks, block);
    return block;
}

static size_t count_vector_words(const struct ir_operand *operands, unsigned count)
{
    size_t words = 0;
    for (unsigned i = 0; i < count; i++)
        words += operands[i].kind == IR_VECTOR ? operands[i].width : 0;
    return words;
}

/* Passes change operands in place, so each instruction owns the words of its vectors. They go to `*spare`. */
static void copy_operands(struct ir_operand *to, const struct ir_operand *from, unsigned count,
                          struct ir_operand **spare)
{
    for (unsigned i = 0; i < count; i++) {
        to[i] = from[i];
        if (from[i].kind == IR_VECTOR) {
            to[i].words = memcpy(*spare, from[i].words, from[i].width * sizeof *from);
            *spare += from[i].width;
        }
    }
}

struct ir_instruction *ir_emit(struct ir_builder *builder, unsigned opcode, struct sass_modifiers modifiers,
                               const struct ir_operand *results, unsigned result_count,
                               const struct ir_operand *sources, unsigned source_count)
{
    size_t slots = result_count + source_count + 1;
    size_t words = count_vector_words(results, result_count) + count_vector_words(sources, source_count);
    struct ir_instruction *instruction =
        arena_allocate(&builder->function->instructions, 1, sizeof *instruction + (slots + words) * sizeof *results);
    struct ir_operand *operands = (struct ir_operand *)(instruction + 1), *spare = operands + slots;
    struct ir_block *block = builder->block;
    *instruction = (struct ir_instruction){
        .previous = builder->before ? builder->before->previous : block->last,
        .next = builder->before,
        .block = block,
        .opcode = opcode,
        .result_count = result_count,
        .source_count = source_count,
        .place = builder->place
                     ?: builder->before ? builder->before->place
                                        : 0,
        .modifiers = modifiers,
        .results = operands,
        .sources = operands + result_count,
    };
    builder->function->may_have[opcode] = true;
    copy_operands(instruction->results, results, result_count, &spare);
    copy_operands(instruction->sources, sources, source_count, &spare);
    if (opcode < IR_PHI)
        *ir_guard(instruction) = builder->guard;
    *(instruction->previous ? &instruction->previous->next : &block->first) = instruction;
    *(instruction->next ? &instruction->next->previous : &block->last) = instruction;
    return instruction;
}

struct ir_operand ir_compute(struct ir_builder *builder, unsigned opcode, struct sass_modifiers modifiers,
                             unsigned width, const struct ir_operand *sources, unsigned source_count)
{
    struct ir_operand result = ir_new_vector(builder->function, width);
    ir_emit(builder, opcode, modifiers, &result, 1, sources, source_count);
    return result;
}

struct ir_operand ir_test(struct ir_builder *builder, unsigned opcode, struct sass_modifiers modifiers,
                          const struct ir_operand *sources, unsigned source_count)
{
    struct ir_operand result = ir_new_value(builder->function, IR_PREDICATE);
    ir_emit(builder, opcode, modifiers, &result, 1, sources, source_count);
    return result;
}

void ir_copy(struct ir_builder *builder, struct ir_operand to, struct ir_operand from)
{
    if (to.kind != IR_VECTOR) {
        ir_emit(builder, IR_COPY, IR_PLAIN, &to, 1, &from, 1);
        return;
    }
    /* Through new values, in case the two overlap. */
    struct ir_builder unguarded = *builder;
    unguarded.guard = IR_NOTHING;
    struct ir_operand between = ir_new_vector(builder->function, to.width);
    for (unsigned i = 0; i < to.width; i++)
        ir_emit(&unguarded, IR_COPY, IR_PLAIN, &between.words[i], 1, &from.words[i], 1);
    for (unsigned i = 0; i < to.width; i++)
        ir_emit(builder, IR_COPY, IR_PLAIN, &to.words[i], 1, &between.words[i], 1);
}

struct ir_operand ir_extend(struct ir_builder *builder, struct ir_operand word, bool is_signed)
{
    struct ir_operand high = ir_immediate(0);
    if (is_signed)
        high = ir_compute(builder, SASS_SHF, IR_WITH(.flags = SASS_RIGHT | SASS_HI, .type = SASS_S32), 1,
                          IR_LIST(ir_immediate(0), ir_immediate(31), word));
    return ir_pair(builder->function, word, high);
}

struct ir_operand ir_symbol_address(struct ir_builder *builder, uint32_t symbol)
{
    struct ir_function *function = builder->function;
    const struct ir_symbol *entry = &function->module->symbols.items[symbol];
    if (entry->address_slot != CUBIN_NONE)
        return ir_constant_64(function, CUBIN_BANK_ADDRESSES, entry->address_slot);
    if (entry->kind == IR_CONSTANT_SYMBOL)
        return ir_compute(builder, IR_MULTIPLY_ADD_64, IR_PLAIN, 2,
                          IR_LIST(ir_constant_64(function, 0, ir_target(function)->bank->constants_address),
                                  ir_immediate_64(function, 1), ir_immediate_64(function, entry->bank_offset)));
    struct ir_operand low =
        ir_compute(builder, IR_SYMBOL_HALF, IR_PLAIN, 1, IR_LIST(ir_immediate(symbol), ir_immediate(0)));
    struct ir_operand high =
        ir_compute(builder, IR_SYMBOL_HALF, IR_PLAIN, 1, IR_LIST(ir_immediate(symbol), ir_immediate(1)));
    return ir_pair(function, low, high);
}

struct ir_operand ir_local_variable(struct ir_builder *builder, uint32_t bytes, uint32_t alignment)
{
    struct ir_function *function = builder->function;
    alignment = MAX(alignment, 1);
    uint32_t assured = MIN(alignment, function->is_kernel ? KERNEL_FRAME_ALIGNMENT : STACK_ALIGNMENT);
    uint64_t offset = align_up(function->local_bytes, assured), slack = alignment - assured;
    function->local_bytes = MIN(offset + slack + bytes, INT32_MAX);
    struct ir_operand address =
        ir_compute(builder, IR_FRAME_ADDRESS, IR_PLAIN, 1, IR_LIST(ir_immediate(offset + slack)));
    if (!slack)
        return address;
    return ir_compute(builder, SASS_LOP3, IR_PLAIN, 1,
                      IR_LIST(address, ir_immediate(-alignment), ir_immediate(0), ir_immediate(TABLE_A_AND_B)));
}

static void end_block(struct ir_builder *builder, unsigned opcode, struct ir_operand source,
                      struct ir_block *const *targets, unsigned count)
{
    ir_emit(builder, opcode, IR_PLAIN, IR_EMPTY, &source, opcode != IR_JUMP);
    builder->block->successors.count = 0;
    for (unsigned i = 0; i < count; i++)
        ARENA_PUSH(&builder->function->arena, &builder->block->successors, targets[i]);
}

void ir_jump(struct ir_builder *builder, struct ir_block *target)
{
    end_block(builder, IR_JUMP, IR_NOTHING, &target, 1);
}

void ir_branch(struct ir_builder *builder, struct ir_operand condition, struct ir_block *if_true,
               struct ir_block *if_false)
{
    end_block(builder, IR_BRANCH, condition, (struct ir_block *[]){if_true, if_false}, 2);
}

void ir_switch(struct ir_builder *builder, struct ir_operand index, struct ir_block *const *targets, unsigned count)
{
    end_block(builder, IR_SWITCH, index, targets, count);
}
