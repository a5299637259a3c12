/* Fits texture and surface instructions to the machine. A texture access returns only the channels that are read.
 * The handle must be in a uniform register, so threads that may have different ones take turns. */
#include "jit/passes/divergence.h"

enum { COORDINATES, EXTRAS, HANDLE, CHANNEL_MASK = 4, CHANNELS = 4, CHANNELS_PER_RESULT = 2 };

static bool has_handle(const struct ir_instruction *instruction)
{
    return instruction->opcode >= SASS_TEX && instruction->opcode <= SASS_SURED;
}

static void keep_channels(struct compilation *compilation, struct ir_operand pairs[], unsigned mask)
{
    struct ir_operand kept[CHANNELS];
    unsigned count = 0;
    FOR_EACH_BIT (channel, mask)
        kept[count++] = ir_word(pairs[channel / CHANNELS_PER_RESULT], channel % CHANNELS_PER_RESULT);
    pairs[0] = ir_vector(compilation->function, kept, MIN(count, CHANNELS_PER_RESULT));
    pairs[1] = count > CHANNELS_PER_RESULT
                   ? ir_vector(compilation->function, kept + CHANNELS_PER_RESULT, count - CHANNELS_PER_RESULT)
                   : IR_NOTHING;
}

static void drop_unread_channels(struct compilation *compilation, struct ir_instruction *access)
{
    unsigned mask = 0, channel = 0;
    FOR_EACH_WORD (word, access->results, access->result_count)
        mask |= (word->kind == IR_VALUE && uses_of(compilation, *word)) << channel++;
    mask = MAX(mask, 1);
    keep_channels(compilation, access->results, mask);
    if (access->has_fallbacks)
        keep_channels(compilation, ir_fallbacks(access), mask);
    access->sources[CHANNEL_MASK] = ir_immediate(mask);
}

/* RZ as the coordinates is an illegal instruction, and as the second source it stands for none. */
static void avoid_zero_register(struct compilation *compilation, struct ir_instruction *access, unsigned source)
{
    struct ir_operand *word = ir_words(&access->sources[source]);
    if (!equals_number(*word, 0) && !(source == COORDINATES && word->kind == IR_NONE))
        return;
    struct ir_builder builder = builder_before(compilation, access);
    *word = ir_compute(&builder, IR_COPY, IR_PLAIN, 1, IR_LIST(ir_immediate(0)));
}

static void link_blocks(struct ir_function *function, struct ir_block *from, struct ir_block *to)
{
    from->edge = to->predecessors.count;
    ARENA_PUSH(&function->arena, &to->predecessors, from);
}

/* A loop: R2UR picks one thread's handle, and all who have that one do the access and leave. */
static void take_turns(struct ir_function *function, struct ir_instruction *access)
{
    struct ir_block *before = access->block, *after = split_block(function, access);
    struct ir_block *turn = ir_new_block(function), *again = ir_new_block(function);
    struct ir_builder builder = {function, turn};
    struct ir_operand is_served = ir_boolean(true);
    FOR_EACH_WORD (handle, &access->sources[HANDLE], 1) { /* the second is a separate sampler's */
        if (is_zero(*handle))
            continue;
        struct ir_operand chosen = ir_new_value(function, IR_UNIFORM);
        ir_emit(&builder, SASS_R2UR, IR_PLAIN, IR_LIST(chosen), IR_LIST(*handle));
        is_served = ir_test(&builder, SASS_ISETP, IR_WITH(.type = SASS_U32, .compare = SASS_COMPARE_EQ),
                            IR_LIST(*handle, chosen, is_served));
        *handle = chosen;
    }
    *ir_guard(access) = is_guarded(access) ? ir_test(&builder, SASS_PLOP3, IR_PLAIN,
                                                     IR_LIST(is_served, *ir_guard(access), ir_boolean(true),
                                                             ir_immediate(TABLE_A & TABLE_B), ir_immediate(0)))
                                           : is_served;
    move_instruction(access, turn, NULL);

    ir_jump(&(struct ir_builder){function, before}, turn);
    ir_branch(&builder, is_served, after, again);
    ir_jump(&(struct ir_builder){function, again}, turn);
    link_blocks(function, before, turn);
    link_blocks(function, again, turn);
    link_blocks(function, turn, again);
    link_blocks(function, turn, after);
}

void fit_textures(struct compilation *compilation)
{
    if (!may_have_any(compilation->function, SASS_TEX, SASS_SURED))
        return;
    ARENA_ARRAY(struct ir_instruction *) accesses = {0};
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (has_handle(instruction))
                ARENA_PUSH(compilation->scratch, &accesses, instruction);
    if (!accesses.count)
        return;
    index_values(compilation);
    const struct divergence divergence = analyze_divergence(compilation);
    /* From the last, so that splitting blocks moves each instruction once. */
    while (accesses.count) {
        struct ir_instruction *access = accesses.items[--accesses.count];
        if (access->opcode <= SASS_TXQ)
            drop_unread_channels(compilation, access);
        avoid_zero_register(compilation, access, COORDINATES);
        avoid_zero_register(compilation, access, EXTRAS);
        bool differs = false;
        FOR_EACH_WORD (handle, &access->sources[HANDLE], 1)
            differs |= !is_uniform(&divergence, *handle);
        if (differs && !(sass_source_accepts(compilation->target, access->opcode, HANDLE) & 1 << SASS_REGISTER))
            take_turns(compilation->function, access);
    }
    analyze_flow(compilation);
}
