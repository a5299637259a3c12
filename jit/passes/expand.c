/* With the registers known, turns the pseudo-operations into machine instructions and builds the frame. */
#include "jit/passes/flow.h"

struct frame {
    struct ir_register_set saved;
    uint32_t saves_offset, bytes;
};

static struct ir_operand fixed(unsigned number, unsigned width)
{
    struct ir_operand operand = physical(IR_REGISTER, number);
    operand.width = width;
    return operand;
}

static void emit_addition(struct ir_builder *builder, struct ir_operand to, struct ir_operand from, uint32_t added)
{
    if (added || to.number != from.number)
        ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(to), IR_LIST(from, ir_immediate(added)));
}

/* Moves the sources of a call or return to their fixed registers, or the results from theirs. */
static void move_fixed(struct ir_builder *builder, const struct ir_instruction *instruction, bool results)
{
    struct move moves[ARGUMENT_REGISTERS + 2];
    unsigned count = 0;
    for (unsigned i = 0; i < (results ? instruction->result_count : instruction->source_count); i++) {
        struct ir_operand operand = results ? instruction->results[i] : instruction->sources[i];
        if (instruction->opcode == IR_CALL && !results && !i && operand.kind == IR_IMMEDIATE)
            continue;
        for (unsigned j = 0; j < ir_width(&operand); j++) {
            struct ir_operand place = fixed(fixed_register(instruction, results, i) + j, 1);
            moves[count++] = results ? (struct move){operand, place} : (struct move){place, ir_word(operand, j)};
        }
    }
    emit_parallel_moves(builder, moves, count);
}

/* A direct call keeps its symbol as the address, for the layout to relocate. */
static void expand_call(struct ir_builder *builder, const struct ir_instruction *call)
{
    move_fixed(builder, call, false);
    /* Where LEPC can give only its own address, the loader fills in the halves. */
    bool by_halves = !(sass_source_accepts(ir_target(builder->function), SASS_LEPC, 0) & 1 << SASS_TARGET);
    struct ir_operand *labels[2] = {0};
    for (unsigned half = 0; by_halves && half < COUNT_OF(labels); half++)
        labels[half] = &ir_emit(builder, IR_SYMBOL_HALF, IR_PLAIN, IR_LIST(fixed(RETURN_ADDRESS + half, 1)),
                                IR_LIST(ir_immediate(builder->function->symbol), ir_immediate(half), IR_NOTHING))
                            ->sources[2];
    if (!by_halves)
        labels[0] = labels[1] =
            ir_emit(builder, SASS_LEPC, IR_PLAIN, IR_LIST(fixed(RETURN_ADDRESS, 2)), IR_LIST(IR_NOTHING))->sources;
    bool is_direct = call->sources[0].kind == IR_IMMEDIATE;
    *labels[0] = *labels[1] = label_after(ir_emit(builder, SASS_CALL, IR_WITH(.flags = SASS_ABS), IR_EMPTY,
                                                  IR_LIST(is_direct ? call->sources[0] : IR_NOTHING, IR_NOTHING,
                                                          is_direct ? IR_NOTHING : fixed(CALL_TARGET, 2))));
    move_fixed(builder, call, true);
}

static void expand_alloca(struct compilation *compilation, struct ir_builder *builder,
                          const struct ir_instruction *alloca)
{
    struct ir_operand stack = fixed(STACK_POINTER, 1);
    uint32_t alignment = MAX(alloca->sources[1].number, FRAME_ALIGNMENT);
    /* The arguments of calls stay at the bottom, so the new memory ends where they did. */
    ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(stack),
            IR_LIST(stack, ir_immediate(compilation->outgoing_bytes), ir_negated(alloca->sources[0])));
    ir_emit(builder, SASS_LOP3, IR_PLAIN, IR_LIST(stack),
            IR_LIST(stack, ir_immediate(-alignment), zero_register(), ir_immediate(TABLE_A & TABLE_B)));
    emit_move(builder, alloca->results[0], stack);
    emit_addition(builder, stack, stack, -compilation->outgoing_bytes);
}

static void emit_collective(struct ir_builder *builder, const struct ir_instruction *original,
                            const struct ir_operand *results, const struct ir_operand *sources)
{
    struct ir_instruction *copy = ir_emit(builder, original->opcode, original->modifiers, results,
                                          original->result_count, sources, IR_MEMBER_MASK);
    if ((original->opcode == SASS_REDUX || original->opcode == SASS_ELECT) && results[0].kind != IR_NONE) {
        copy->results[0] = physical(IR_UNIFORM, FIRST_SCRATCH_UNIFORM);
        emit_move(builder, results[0], copy->results[0]);
    }
}

/* The members meet wherever each is, and one of their instructions runs for all. So all have the same operands. */
static void emit_slow_collective(struct ir_builder *builder, const struct ir_instruction *collective)
{
    struct ir_operand mask = fixed(FIRST_ARGUMENT + COLLECTIVE_REGISTERS - 1, 1), flag = physical(IR_PREDICATE, 0);
    struct ir_operand sources[IR_MEMBER_MASK], results[2] = {IR_NOTHING, IR_NOTHING};
    struct move moves[COLLECTIVE_REGISTERS + 1] = {{mask, collective->sources[IR_MEMBER_MASK]}};
    unsigned count = 1, next = FIRST_ARGUMENT;
    for (unsigned i = 0; i < IR_MEMBER_MASK; i++) {
        struct ir_operand source = sources[i] = collective->sources[i];
        if (source.kind == IR_NONE || (collective->opcode == SASS_BAR && source.kind != IR_PHYSICAL && !source.file))
            continue;
        if (source.file == IR_PREDICATE) {
            moves[count++] = (struct move){sources[i] = flag, source};
            continue;
        }
        unsigned width = source.kind == IR_PHYSICAL ? source.width : 1;
        sources[i] = i && same_operand(source, collective->sources[i - 1]) && collective->opcode == SASS_BAR
                         ? sources[i - 1]
                         : fixed(next, width);
        for (unsigned j = 0; j < width; j++, source.number += source.number != SASS_ZERO_REGISTER)
            moves[count++] = (struct move){fixed(next++, 1), source};
    }
    emit_parallel_moves(builder, moves, count);
    if (collective->opcode != SASS_BAR) {
        bool has_flag = collective->opcode != SASS_REDUX &&
                        (collective->opcode != SASS_MATCH || collective->modifiers.mode == SASS_VOTE_ALL);
        results[0] = fixed(FIRST_ARGUMENT, 1);
        results[1] = has_flag ? flag : IR_NOTHING;
    }
    struct ir_instruction whole = *collective;
    whole.result_count = COUNT_OF(results);
    struct ir_instruction *start = ir_emit(builder, SASS_WARPSYNC, IR_WITH(.mode = SASS_WARPSYNC_COLLECTIVE), IR_EMPTY,
                                           IR_LIST(mask, IR_NOTHING, IR_NOTHING));
    emit_collective(builder, &whole, results, sources);
    start->sources[2] = label_after(ir_emit(builder, SASS_ENDCOLLECTIVE, IR_PLAIN, IR_EMPTY, IR_EMPTY));
    for (unsigned i = 0; i < COUNT_OF(results); i++)
        moves[i] = (struct move){ir_result(collective, i), results[i]};
    emit_parallel_moves(builder, moves, COUNT_OF(results));
}

/* Replaces the instruction by a branch to a slow and a fast block, which have only their jumps to the rest. */
static void make_detour(struct ir_function *function, struct ir_instruction *instruction, struct ir_operand condition,
                        struct ir_builder *slow, struct ir_builder *fast)
{
    struct ir_block *block = instruction->block, *rest = split_block(function, instruction);
    remove_instruction(instruction);
    struct ir_builder *arms[] = {fast, slow};
    for (unsigned i = 0; i < COUNT_OF(arms); i++) {
        *arms[i] = (struct ir_builder){function, ir_new_block(function), .place = instruction->place};
        ir_jump(arms[i], rest);
        arms[i]->before = arms[i]->block->last;
        arms[i]->block->edge = i;
        ARENA_PUSH(&function->arena, &arms[i]->block->predecessors, block);
        ARENA_PUSH(&function->arena, &rest->predecessors, arms[i]->block);
    }
    ir_branch(&(struct ir_builder){function, block}, condition, slow->block, fast->block);
    slow->block->is_cold = true;
    block->edge = 0;
}

static void expand_repair(struct compilation *compilation, struct ir_instruction *repair)
{
    struct ir_builder some = builder_before(compilation, repair), slow, fast;
    make_detour(compilation->function, repair, *ir_guard(repair), &some, &fast);
    uint32_t own = repair->source_count - 1;
    struct ir_instruction *call =
        ir_emit(&some, IR_CALL, IR_PLAIN, repair->results, repair->result_count, repair->sources, own);
    gather_after_call(compilation, call, call, call->next);
    make_detour(compilation->function, call, repair->sources[own], &slow, &fast);
    fast.block->is_cold = fast.block->successors.items[0]->is_cold = true;
    expand_call(&slow, call);
}

static void expand_collective(struct ir_function *function, struct ir_instruction *collective)
{
    struct ir_builder slow, fast;
    struct ir_operand check = collective->sources[COLLECTIVE_CHECK];
    make_detour(function, collective, check, &slow, &fast);
    emit_collective(&fast, collective, collective->results, collective->sources);

    /* Groups with masks of their own go through one after another, and should go on together. */
    struct ir_operand barrier = barrier_register(COLLECTIVE_BARRIER);
    struct ir_instruction *start = NULL;
    if (check.file == IR_PREDICATE)
        start = ir_emit(&slow, SASS_BSSY, IR_PLAIN, IR_LIST(barrier), IR_LIST(IR_NOTHING));
    emit_slow_collective(&slow, collective);
    if (start)
        start->sources[0] = label_after(ir_emit(&slow, SASS_BSYNC, IR_PLAIN, IR_EMPTY, IR_LIST(barrier)));
}

/* ptxas puts idle loads before an asynchronous copy that may follow a use of shared memory, and before each fence of a
 * function that has such copies. The reason is not published. */
static void pad_asynchronous_copies(struct compilation *compilation)
{
    enum { BEFORE_COPY = 3, BEFORE_FENCE = 4 };
    if (!compilation->function->may_have[SASS_LDGSTS])
        return;
    FOR_EACH_BLOCK (block, compilation->function) {
        bool is_padded = false;
        FOR_EACH_INSTRUCTION (instruction, block) {
            unsigned opcode = instruction->opcode;
            unsigned count = opcode == SASS_MEMBAR                 ? BEFORE_FENCE
                             : opcode == SASS_LDGSTS && !is_padded ? BEFORE_COPY
                                                                   : 0;
            struct ir_builder builder = builder_before(compilation, instruction);
            builder.guard = ir_boolean(false);
            while (count--)
                ir_emit(&builder, SASS_LDS, IR_PLAIN, IR_LIST(IR_NOTHING), IR_LIST(zero_register()));
            if (properties_of(instruction) & (SASS_LOADS | SASS_HAS_EFFECT) && opcode != SASS_LDGDEPBAR)
                is_padded = opcode == SASS_LDGSTS;
        }
    }
}

/* ---- The frame ---- */

/* Fills in what the function changes, and how many registers it needs. */
static void find_clobbered(struct compilation *compilation)
{
    struct ir_code *code = &compilation->function->code;
    unsigned end = STACK_POINTER + 1;
    if (compilation->function->moves_stack)
        set_add(&code->clobbered[IR_REGISTER], FRAME_POINTER, 1);
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            for (unsigned i = 0; i < instruction->result_count; i++) {
                struct ir_operand result = instruction->results[i];
                if (result.kind == IR_PHYSICAL)
                    set_add(&code->clobbered[result.file], result.number, result.width);
            }
            for (enum ir_file file = IR_REGISTER; file <= IR_PREDICATE; file++) {
                struct ir_register_set set;
                if (clobbered_by(compilation, instruction, file, &set))
                    set_unite(&code->clobbered[file], &set);
            }
            if (instruction->opcode == IR_RETURN)
                set_add(&code->clobbered[IR_REGISTER], FIRST_ARGUMENT, instruction->source_count - 2);
            if (instruction->opcode == IR_CALL || instruction->opcode == IR_PARAMETERS)
                end = MAX(end, RETURN_ADDRESS + 2);
            for (unsigned i = 0; i < instruction->result_count + instruction->source_count; i++) {
                struct ir_operand operand = instruction->results[i];
                if (operand.kind == IR_PHYSICAL && operand.file == IR_REGISTER && operand.number != SASS_ZERO_REGISTER)
                    end = MAX(end, operand.number + operand.width);
            }
            if (instruction->flags & IR_MEMBERS) {
                end = MAX(end, FIRST_ARGUMENT + collective_registers(compilation->target));
                code->clobbered_barriers |= 1U << COLLECTIVE_BARRIER;
            }
        }
    }
    code->registers =
        compilation->function->blocks.items[0]->register_ceiling
            ?: MAX(end, FRAME_POINTER + (unsigned)compilation->function->moves_stack) + HARDWARE_REGISTERS;
}

static struct frame plan_frame(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    struct frame frame = {.saves_offset = compilation->outgoing_bytes + align_up(function->local_bytes, WORD_BYTES) +
                                          function->code.spill_bytes};
    uint64_t bytes = (uint64_t)frame.saves_offset + (function->is_kernel ? function->module->local_bytes : 0);
    bool returns = false;
    FOR_EACH_BLOCK (block, function)
        returns |= block->last->opcode == IR_RETURN;
    for (unsigned number = 0; number < MOST_REGISTERS && returns && !function->is_private_leaf; number++) {
        if (is_kept_by_callee(number) && set_has(&function->code.clobbered[IR_REGISTER], number)) {
            set_add(&frame.saved, number, 1);
            bytes += WORD_BYTES;
        }
    }
    enum { LARGEST_FRAME = 1 << 22 }; /* so that an access can reach all of it */
    if (bytes > LARGEST_FRAME)
        pass_fail(compilation, "its %llu bytes of local memory are more than a thread can have",
                  (unsigned long long)bytes);
    function->code.frame_bytes = frame.bytes = align_up(bytes, FRAME_ALIGNMENT);
    return frame;
}

static void save_or_restore(struct ir_builder *builder, const struct frame *frame, bool saves)
{
    struct ir_operand stack = fixed(STACK_POINTER, 1), offset = ir_immediate(frame->saves_offset);
    for (unsigned number = 0; number < MOST_REGISTERS; number++) {
        if (!set_has(&frame->saved, number))
            continue;
        if (saves)
            ir_emit(builder, SASS_STL, IR_PLAIN, IR_EMPTY,
                    IR_LIST(stack, IR_NOTHING, offset, IR_NOTHING, fixed(number, 1)));
        else
            ir_emit(builder, SASS_LDL, IR_PLAIN, IR_LIST(fixed(number, 1)), IR_LIST(stack, IR_NOTHING, offset));
        offset.number += WORD_BYTES;
    }
}

static void emit_prologue(struct compilation *compilation, const struct frame *frame)
{
    struct ir_function *function = compilation->function;
    struct ir_builder builder = builder_before(compilation, function->blocks.items[0]->first);
    struct ir_operand stack = fixed(STACK_POINTER, 1);
    if (function->is_kernel && (frame->bytes || function->callees.count || function->moves_stack))
        emit_move(&builder, stack, ir_constant(0, compilation->target->bank->stack_top));
    emit_addition(&builder, stack, stack, -frame->bytes);
    save_or_restore(&builder, frame, true);
    emit_addition(&builder, frame_base(function), stack, 0);
}

static void emit_epilogue(struct ir_builder *builder, const struct frame *frame)
{
    struct ir_operand stack = fixed(STACK_POINTER, 1);
    emit_addition(builder, stack, frame_base(builder->function), 0);
    save_or_restore(builder, frame, false);
    emit_addition(builder, stack, stack, frame->bytes);
}

static void expand(struct compilation *compilation, const struct frame *frame, struct ir_instruction *instruction)
{
    struct ir_builder builder = builder_before(compilation, instruction);
    builder.guard = *ir_guard(instruction);
    if (instruction->flags & IR_ABOVE_FRAME)
        instruction->sources[SASS_ADDRESS_OFFSET].number += frame->bytes;
    switch (instruction->opcode) {
    case IR_PARAMETERS: move_fixed(&builder, instruction, true); break;
    case IR_CALL:
        if (is_repair(instruction)) {
            expand_repair(compilation, instruction);
            return;
        }
        expand_call(&builder, instruction);
        /* Such calls are mostly the slow paths of arithmetic. */
        instruction->block->is_cold = known_callee(compilation, instruction) &&
                                      instruction->block->predecessors.count == 1 &&
                                      instruction->block->last->opcode == IR_JUMP;
        break;
    case IR_ALLOCA: expand_alloca(compilation, &builder, instruction); break;
    case IR_STACK_SAVE: emit_move(&builder, instruction->results[0], fixed(STACK_POINTER, 1)); break;
    case IR_STACK_RESTORE: emit_move(&builder, fixed(STACK_POINTER, 1), instruction->sources[0]); break;
    case IR_RETURN:
        move_fixed(&builder, instruction, false);
        emit_epilogue(&builder, frame);
        return;
    default:
        if (instruction->flags & IR_MEMBERS)
            expand_collective(compilation->function, instruction);
        return;
    }
    remove_instruction(instruction);
}

void expand_pseudo_operations(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    find_clobbered(compilation);
    struct frame frame = plan_frame(compilation);
    /* Backwards, so that a block that is split moves each instruction once. */
    for (uint32_t index = function->blocks.count; index--;) {
        for (struct ir_instruction *instruction = function->blocks.items[index]->last, *previous; instruction;
             instruction = previous) {
            previous = step_in_walk(instruction, false);
            expand(compilation, &frame, instruction);
        }
    }
    emit_prologue(compilation, &frame);
    pad_asynchronous_copies(compilation);
    if (function->blocks.count != compilation->ordered_blocks)
        analyze_flow(compilation);
}
