/* NVIDIA's calling convention. Arguments and results go in R4 to R15, pairs in even registers, and the rest on the
 * stack from the caller's R1. R20:21 holds the return address.
 *
 * Afterwards the operands of a call, a return and the parameters are single words, placed by fixed_register. The
 * allocator is free to keep them elsewhere, and the expansion moves them. */
#include "jit/passes/pass.h"

enum { RETURN_ADDRESS_WORDS = 2 };

bool is_kept_by_callee(unsigned number)
{
    enum { FIRST_KEPT = 16, FIRST_ALTERNATING = 32, RUN = 4 };
    if (number < FIRST_KEPT)
        return number == STACK_POINTER || number == FRAME_POINTER;
    if (number < FIRST_ALTERNATING)
        return number != RETURN_ADDRESS && number != RETURN_ADDRESS + 1;
    return number / RUN % 2;
}

unsigned fixed_register(const struct ir_instruction *instruction, bool is_result, unsigned index)
{
    if (instruction->opcode != IR_CALL)
        return index < RETURN_ADDRESS_WORDS ? RETURN_ADDRESS + index : FIRST_ARGUMENT + index - RETURN_ADDRESS_WORDS;
    if (is_result)
        return FIRST_ARGUMENT + index;
    return index ? FIRST_ARGUMENT + index - 1 : CALL_TARGET;
}

const struct ir_function *private_leaf(const struct ir_module *module, uint32_t symbol)
{
    const struct ir_function *callee = symbol == IR_ANY_CALLEE ? NULL : module->symbols.items[symbol].function;
    return callee && callee->is_private_leaf ? callee : NULL;
}

const struct ir_function *known_callee(const struct compilation *compilation, const struct ir_instruction *call)
{
    return private_leaf(compilation->function->module,
                        call->sources[0].kind == IR_IMMEDIATE ? call->sources[0].number : IR_ANY_CALLEE);
}

/* Only a kernel's barrier is safe from an unknown callee. */
void gather_after_call(struct compilation *compilation, const struct ir_instruction *call,
                       struct ir_instruction *set_before, struct ir_instruction *wait_before)
{
    const struct ir_function *callee = known_callee(compilation, call);
    if (compilation->function->is_kernel)
        emit_barrier(compilation, CALL_BARRIER, set_before, wait_before);
    else if (callee && !(callee->code.clobbered_barriers & 1U << COLLECTIVE_BARRIER))
        emit_barrier(compilation, COLLECTIVE_BARRIER, set_before, wait_before);
}

static void clobbered_by_call(const struct compilation *compilation, const struct ir_instruction *call,
                              enum ir_file file, struct ir_register_set *set)
{
    const struct ir_function *callee = known_callee(compilation, call);
    if (callee) {
        set_unite(set, &callee->code.clobbered[file]);
        if (file == IR_REGISTER) {
            set_add(set, FIRST_ARGUMENT,
                    MAX(call->source_count - 1 - (call->sources[call->source_count - 1].file == IR_PREDICATE),
                        call->result_count));
            set_add(set, RETURN_ADDRESS, RETURN_ADDRESS_WORDS);
        }
    } else if (file == IR_REGISTER) {
        for (unsigned number = 0; number < MOST_REGISTERS; number++)
            set_add(set, number, !is_kept_by_callee(number));
        if (call->sources[0].kind != IR_IMMEDIATE)
            set_add(set, CALL_TARGET, 2);
    } else if (file == IR_PREDICATE) {
        set_add(set, 0, SASS_TRUE_PREDICATE);
    }
}

bool clobbered_by(const struct compilation *compilation, const struct ir_instruction *instruction, enum ir_file file,
                  struct ir_register_set *set)
{
    if (!may_switch_paths(instruction))
        return false;
    *set = (struct ir_register_set){0};
    bool is_call = instruction->opcode == IR_CALL, is_collective = instruction->flags & IR_MEMBERS;
    if (is_call)
        clobbered_by_call(compilation, instruction, file, set);
    if (is_collective && file <= IR_PREDICATE)
        set_add(set, file == IR_REGISTER ? FIRST_ARGUMENT : 0,
                file == IR_REGISTER ? collective_registers(compilation->target) : 1);
    if (file >= IR_UNIFORM && (is_call || is_collective || !instruction->block->is_converged))
        set_add(set, 0, file == IR_UNIFORM ? scratch_uniforms(compilation->function) : SASS_TRUE_PREDICATE);
    return set->bits[0] || is_call;
}

/* Where a list of words and pairs goes. */
struct placement {
    struct ir_operand operands[RETURN_ADDRESS_WORDS + ARGUMENT_REGISTERS];
    unsigned count;
    uint32_t stack_bytes;
};

enum transfer { TO_CALLEE, FROM_CALLEE, FROM_CALLER, TO_CALLER };

static void transfer_on_stack(struct ir_builder *builder, enum transfer transfer, struct ir_operand word,
                              uint32_t offset)
{
    bool is_callee = transfer == FROM_CALLER || transfer == TO_CALLER;
    struct ir_operand base = is_callee ? frame_base(builder->function) : physical(IR_REGISTER, STACK_POINTER);
    struct ir_instruction *access;
    if (transfer == TO_CALLEE || transfer == TO_CALLER)
        access = ir_emit(builder, SASS_STL, IR_PLAIN, IR_EMPTY,
                         IR_LIST(base, IR_NOTHING, ir_immediate(offset), IR_NOTHING, word));
    else
        access = ir_emit(builder, SASS_LDL, IR_PLAIN, IR_LIST(word), IR_LIST(base, IR_NOTHING, ir_immediate(offset)));
    access->flags = is_callee ? IR_ABOVE_FRAME : 0;
}

/* Appends those that fit registers to `placement`, and emits the accesses for the others. */
static void place(struct ir_builder *builder, enum transfer transfer, struct ir_operand *operands, unsigned count,
                  struct placement *placement)
{
    unsigned first = placement->count, slot = 0;
    for (unsigned i = 0; i < count; i++) {
        unsigned width = ir_width(&operands[i]);
        slot = align_up(slot, width == 2 ? 2 : 1);
        for (unsigned j = 0; j < width; j++, slot++) {
            if (slot < ARGUMENT_REGISTERS) {
                placement->operands[first + slot] = ir_word(operands[i], j);
                placement->count = first + slot + 1;
            } else {
                transfer_on_stack(builder, transfer, ir_word(operands[i], j), (slot - ARGUMENT_REGISTERS) * WORD_BYTES);
                placement->stack_bytes = (slot + 1 - ARGUMENT_REGISTERS) * WORD_BYTES;
            }
        }
    }
}

static void replace(struct compilation *compilation, struct ir_instruction *instruction,
                    const struct placement *results, const struct placement *sources)
{
    struct ir_builder builder = builder_before(compilation, instruction);
    struct ir_instruction *placed = ir_emit(&builder, instruction->opcode, IR_PLAIN, results->operands, results->count,
                                            sources->operands, sources->count);
    if (is_repair(instruction)) {
        *ir_guard(placed) = *ir_guard(instruction);
        add_fallbacks(compilation, placed);
        for (unsigned i = 0; i < results->count; i++)
            ir_fallbacks(placed)[i] = ir_word(ir_fallbacks(instruction)[0], i);
    }
    remove_instruction(instruction);
}

static void lower_call(struct compilation *compilation, struct ir_instruction *call)
{
    struct ir_builder before = builder_before(compilation, call), after = builder_after(compilation, call);
    struct placement results = {0}, sources = {{call->sources[0]}, 1};
    if (call->sources[0].kind == IR_IMMEDIATE &&
        compilation->function->module->symbols.items[call->sources[0].number].kind == IR_EXTERNAL_SYMBOL)
        sources.operands[0] = ir_symbol_address(&before, call->sources[0].number);
    place(&before, TO_CALLEE, call->sources + 1, call->source_count - 1, &sources);
    place(&after, FROM_CALLEE, call->results, call->result_count, &results);
    uint32_t bytes = align_up(MAX(results.stack_bytes, sources.stack_bytes), FRAME_ALIGNMENT);
    compilation->outgoing_bytes = MAX(compilation->outgoing_bytes, bytes);
    replace(compilation, call, &results, &sources);
}

static void lower_parameters(struct compilation *compilation, const struct placement *return_address)
{
    struct ir_instruction *parameters = compilation->function->blocks.items[0]->first;
    if (parameters->opcode != IR_PARAMETERS) {
        struct ir_builder builder = builder_before(compilation, parameters);
        parameters = ir_emit(&builder, IR_PARAMETERS, IR_PLAIN, IR_EMPTY, IR_EMPTY);
    }
    struct ir_builder after = builder_after(compilation, parameters);
    struct placement results = *return_address;
    place(&after, FROM_CALLER, parameters->results, parameters->result_count, &results);
    replace(compilation, parameters, &results, &(struct placement){0});
}

static void lower_return(struct compilation *compilation, struct ir_instruction *instruction,
                         const struct placement *return_address)
{
    struct ir_builder before = builder_before(compilation, instruction);
    struct placement sources = *return_address;
    place(&before, TO_CALLER, instruction->sources, instruction->source_count, &sources);
    replace(compilation, instruction, &(struct placement){0}, &sources);
}

void lower_calls(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    struct placement return_address = {{ir_new_value(function, IR_REGISTER), ir_new_value(function, IR_REGISTER)},
                                       RETURN_ADDRESS_WORDS};
    if (!function->is_kernel)
        lower_parameters(compilation, &return_address);
    else if (!function->may_have[IR_CALL] && !function->may_have[IR_FRAME_ADDRESS])
        return;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode == IR_CALL)
                lower_call(compilation, instruction);
            else if (instruction->opcode == IR_RETURN)
                lower_return(compilation, instruction, &return_address);
        }
    }
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (instruction->opcode == IR_FRAME_ADDRESS)
                rewrite(compilation, instruction, SASS_IADD3, IR_PLAIN, 1,
                        IR_LIST(frame_base(function),
                                ir_immediate(compilation->outgoing_bytes + instruction->sources[0].number)));
}
