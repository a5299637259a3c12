#include "jit/inline.h"
#include "jit/passes/flow.h"

static bool widths_match(const struct ir_operand *a, unsigned a_count, const struct ir_operand *b, unsigned b_count)
{
    for (unsigned i = 0; i < MIN(a_count, b_count); i++)
        if (a[i].kind != IR_NONE && b[i].kind != IR_NONE && ir_width(&a[i]) != ir_width(&b[i]))
            return false;
    return true;
}

static bool fits(const struct ir_instruction *call, const struct ir_function *callee)
{
    const struct ir_instruction *first = callee->blocks.items[0]->first;
    if (first && first->opcode == IR_PARAMETERS &&
        !widths_match(first->results, first->result_count, call->sources + 1, call->source_count - 1))
        return false;
    FOR_EACH_BLOCK (block, callee)
        if (block->last && block->last->opcode == IR_RETURN &&
            !widths_match(call->results, call->result_count, block->last->sources, block->last->source_count))
            return false;
    return true;
}

/* The two sides never share a value, so the order does not matter. */
static void copy_all(struct ir_builder *builder, const struct ir_operand *to, unsigned to_count,
                     const struct ir_operand *from, unsigned from_count)
{
    for (unsigned i = 0; i < MIN(to_count, from_count); i++)
        for (unsigned j = 0; to[i].kind != IR_NONE && from[i].kind != IR_NONE && j < ir_width(&to[i]); j++)
            ir_copy(builder, ir_word(to[i], j), ir_word(from[i], j));
}

bool inline_call(struct ir_function *caller, struct ir_instruction *call, const struct ir_function *callee)
{
    if (!fits(call, callee))
        return false;
    uint32_t first_value = caller->value_count, first_local = align_up(caller->local_bytes, sizeof(uint64_t));
    caller->value_count += callee->value_count;
    caller->local_bytes = MIN((uint64_t)first_local + callee->local_bytes, INT32_MAX);
    struct ir_builder builder = {caller, call->block};
    struct ir_block *rest = split_block(caller, call);
    remove_instruction(call);
    uint32_t first_block = caller->blocks.count;
    FOR_EACH_BLOCK (block, callee)
        ir_new_block(caller);
    ir_jump(&builder, caller->blocks.items[first_block]);

    FOR_EACH_BLOCK (block, callee) {
        builder.block = caller->blocks.items[first_block + block->index];
        builder.block->is_never_unrolled = block->is_never_unrolled;
        for (uint32_t i = 0; i < block->successors.count; i++)
            ARENA_PUSH(&caller->arena, &builder.block->successors,
                       caller->blocks.items[first_block + block->successors.items[i]->index]);
        FOR_EACH_INSTRUCTION (original, block) {
            struct ir_instruction *copy = ir_emit(&builder, original->opcode, original->modifiers, original->results,
                                                  original->result_count, original->sources, original->source_count);
            copy->flags = original->flags;
            copy->place = original->place ?: copy->place;
            *ir_guard(copy) = *ir_guard(original);
            FOR_EACH_WORD (word, copy->results, copy->result_count + read_count(copy))
                word->number += word->kind == IR_VALUE ? first_value : 0;
            if (copy->opcode == IR_FRAME_ADDRESS) {
                copy->sources[0].number += first_local;
            } else if (copy->opcode == IR_PARAMETERS) {
                remove_instruction(copy);
                copy_all(&builder, copy->results, copy->result_count, call->sources + 1, call->source_count - 1);
            } else if (copy->opcode == IR_RETURN) {
                remove_instruction(copy);
                copy_all(&builder, call->results, call->result_count, copy->sources, copy->source_count);
                ir_jump(&builder, rest);
            }
        }
    }
    return true;
}
