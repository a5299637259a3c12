/* Atomic operations on one address take turns. Where all threads of a warp name the same one, they combine their
 * operands first and one of them does the access. */
#include "jit/passes/divergence.h"
#include "jit/passes/fold.h"

static bool can_merge(const struct ir_instruction *atomic)
{
    unsigned opcode = atomic->opcode, type = atomic->modifiers.type, mode = atomic->modifiers.mode;
    /* An acquire after it relies on each thread's own access. */
    return (opcode == SASS_ATOMG || opcode == SASS_ATOMS || opcode == SASS_REDG) &&
           (!type || type == SASS_U32 || type == SASS_S32 || type == SASS_U64) && mode <= SASS_ATOMIC_XOR &&
           mode != SASS_ATOMIC_INC && mode != SASS_ATOMIC_DEC && !(atomic->flags & IR_AWAITED);
}

static struct ir_operand lanes_among(struct ir_builder *builder, struct ir_operand lanes, unsigned special)
{
    struct ir_operand mask = ir_compute(builder, SASS_S2R, IR_PLAIN, 1, IR_LIST(ir_special(special)));
    return ir_compute(builder, SASS_LOP3, IR_PLAIN, 1,
                      IR_LIST(lanes, mask, ir_immediate(0), ir_immediate(TABLE_A & TABLE_B)));
}

static struct ir_operand emit_reduction(struct ir_builder *builder, const struct ir_instruction *atomic,
                                        struct ir_operand takes_part)
{
    unsigned mode = atomic->modifiers.mode;
    bool is_signed = atomic->modifiers.type == SASS_S32 && (mode == SASS_ATOMIC_MIN || mode == SASS_ATOMIC_MAX);
    uint32_t neutral =
        (mode == SASS_ATOMIC_MIN || mode == SASS_ATOMIC_AND ? UINT32_MAX : 0) ^ (is_signed ? SIGN_BIT : 0);
    struct ir_operand operand = ir_compute(builder, SASS_SEL, IR_PLAIN, 1,
                                           IR_LIST(atomic->sources[SASS_DATA], ir_immediate(neutral), takes_part));
    return ir_compute(builder, SASS_REDUX, IR_WITH(.mode = mode, .type = is_signed ? SASS_S32 : SASS_U32), 1,
                      IR_LIST(operand));
}

/* Each thread gets what it would have if they had gone in the order of their lanes. */
static void share_answer(struct compilation *compilation, struct ir_instruction *atomic, struct ir_operand lanes,
                         struct ir_operand step)
{
    enum { WHOLE_WARP = 0x1f };
    struct ir_builder builder = builder_after(compilation, atomic);
    struct ir_operand result = atomic->results[0];
    atomic->results[0] = ir_new_value(compilation->function, IR_REGISTER);
    struct ir_operand leader = ir_compute(&builder, SASS_FLO, IR_WITH(.type = SASS_U32), 1, IR_LIST(lanes));
    struct ir_operand first = ir_compute(&builder, SASS_SHFL, IR_WITH(.mode = SASS_SHFL_IDX), 1,
                                         IR_LIST(atomic->results[0], leader, ir_immediate(WHOLE_WARP)));
    struct ir_operand rank =
        ir_compute(&builder, SASS_POPC, IR_PLAIN, 1, IR_LIST(lanes_among(&builder, lanes, SASS_SR_LTMASK)));
    ir_emit(&builder, SASS_IMAD, IR_PLAIN, IR_LIST(result), IR_LIST(rank, step, first));
}

static bool merge(struct compilation *compilation, const struct divergence *divergence, struct ir_instruction *atomic)
{
    FOR_EACH_VALUE (word, atomic->sources, SASS_DATA)
        if (!is_uniform(divergence, *word))
            return false;
    struct ir_operand data = atomic->sources[SASS_DATA], step = ir_word(data, 0);
    bool is_long = ir_width(&data) > 1, has_answer = false;
    bool counts = atomic->modifiers.mode == SASS_ATOMIC_ADD && is_uniform(divergence, step);
    FOR_EACH_RESULT (result, atomic)
        has_answer |= uses_of(compilation, *result) > 0;
    if (atomic->has_fallbacks || (!counts && (has_answer || !sass_has(compilation->target, SASS_REDUX))) ||
        (is_long && (has_answer || !counts || !is_zero(data.words[1]))))
        return false;

    struct ir_builder builder = builder_before(compilation, atomic);
    struct ir_operand takes_part = is_guarded(atomic) ? *ir_guard(atomic) : ir_boolean(true), total;
    struct ir_operand lanes = ir_compute(&builder, SASS_VOTE, IR_WITH(.mode = SASS_VOTE_ANY), 1, IR_LIST(takes_part));
    if (counts)
        total = ir_compute(&builder, is_long ? SASS_IMAD_WIDE : SASS_IMAD, IR_WITH(.type = SASS_U32), ir_width(&data),
                           IR_LIST(ir_compute(&builder, SASS_POPC, IR_PLAIN, 1, IR_LIST(lanes)), step));
    else
        total = emit_reduction(&builder, atomic, takes_part);
    set_source(compilation, atomic, SASS_DATA, total);
    *ir_guard(atomic) = ir_test(&builder, SASS_ISETP, IR_WITH(.compare = SASS_COMPARE_EQ),
                                IR_LIST(lanes_among(&builder, lanes, SASS_SR_GTMASK), ir_immediate(0), takes_part));
    if (has_answer)
        share_answer(compilation, atomic, lanes, step);
    return true;
}

void merge_atomics(struct compilation *compilation)
{
    if (!may_have_any(compilation->function, SASS_ATOM, SASS_REDG))
        return;
    ARENA_ARRAY(struct ir_instruction *) atomics = {0};
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (can_merge(instruction))
                ARENA_PUSH(compilation->scratch, &atomics, instruction);
    if (!atomics.count)
        return;
    index_values(compilation);
    const struct divergence divergence = analyze_divergence(compilation);
    bool changed = false;
    for (uint32_t i = 0; i < atomics.count; i++)
        changed |= merge(compilation, &divergence, atomics.items[i]);
    if (changed)
        share_special_registers(compilation);
}
