/* 64-bit sums and products: first their algebra, while each is one IR_MULTIPLY_ADD_64, then the cheapest machine
 * form for what is known of the operands. */
#include "jit/passes/fold.h"

enum extension { FROM_UNSIGNED = 1, FROM_SIGNED = 2 };

/* The ways in which a pair is just its low word, widened. */
static unsigned extensions_of(const struct compilation *compilation, struct ir_operand pair)
{
    struct ir_operand low = pair.words[0], high = pair.words[1];
    unsigned extensions = is_zero(high) ? FROM_UNSIGNED : 0;
    if (is_number(low))
        return extensions | (equals_number(high, (int32_t)low.number >> (WORD_BITS - 1)) ? FROM_SIGNED : 0);
    const struct ir_instruction *shift = made_by(compilation, high, SASS_SHF);
    bool is_sign = shift && shift->modifiers.flags == (SASS_RIGHT | SASS_HI) && shift->modifiers.type == SASS_S32 &&
                   equals_number(shift->sources[1], WORD_BITS - 1) && same_operand(ir_source(shift, 2), low);
    return extensions | (is_sign ? FROM_SIGNED : 0);
}

static bool equals_number_64(struct ir_operand operand, uint64_t wanted)
{
    uint64_t number;
    return is_number_64(operand, &number) && number == wanted;
}

/* On Hopper, each IMAD.WIDE costs a warpgroup's running products about eight cycles. */
static bool shuns_wide_products(const struct compilation *compilation, const struct ir_block *block)
{
    return block->loop && has_warpgroup_products(compilation->function);
}

/* The bare product that an operand is, if adding to it costs no more than the addition alone. */
static const struct ir_instruction *fusable_product(const struct compilation *compilation,
                                                    const struct ir_instruction *user, struct ir_operand operand)
{
    const struct ir_instruction *product = made_by(compilation, operand, IR_MULTIPLY_ADD_64);
    if (!product || !equals_number_64(product->sources[2], 0) ||
        (shuns_wide_products(compilation, user->block) && product->block->loop != user->block->loop))
        return NULL;
    uint64_t factor;
    bool is_cheap = extensions_of(compilation, product->sources[0]) & extensions_of(compilation, product->sources[1]) ||
                    (is_number_64(product->sources[1], &factor) && (is_power_of_two(factor) || factor == UINT64_MAX));
    bool is_only_use = uses_of(compilation, operand.words[0]) == 1 && product->block->loop == user->block->loop;
    return is_cheap || is_only_use ? product : NULL;
}

static bool become_wide(struct compilation *compilation, struct ir_instruction *instruction, struct ir_operand a,
                        struct ir_operand b, struct ir_operand c)
{
    rewrite(compilation, instruction, IR_MULTIPLY_ADD_64, IR_PLAIN, 1, IR_LIST(a, b, c));
    return true;
}

static bool fold_wide_sum(struct compilation *compilation, struct ir_instruction *sum)
{
    struct ir_operand a = sum->sources[0], one = sum->sources[1], c = sum->sources[2];
    uint64_t added, inner_added;
    if (is_number_64(c, &added)) {
        if (!added)
            return become_copy(compilation, sum, a);
        const struct ir_instruction *inner = made_by(compilation, a, IR_MULTIPLY_ADD_64);
        return inner && equals_number_64(inner->sources[1], 1) && is_number_64(inner->sources[2], &inner_added) &&
               become_wide(compilation, sum, inner->sources[0], one,
                           ir_immediate_64(compilation->function, added + inner_added));
    }
    const struct ir_instruction *product = fusable_product(compilation, sum, c);
    if (product)
        return become_wide(compilation, sum, product->sources[0], product->sources[1], a);
    product = fusable_product(compilation, sum, a);
    return product && become_wide(compilation, sum, product->sources[0], product->sources[1], c);
}

bool fold_wide(struct compilation *compilation, struct ir_instruction *instruction)
{
    struct ir_function *function = compilation->function;
    struct ir_operand a = instruction->sources[0], b = instruction->sources[1], c = instruction->sources[2];
    uint64_t first = 0, factor, added, inner_factor;
    bool first_is_known = is_number_64(a, &first);
    if (!is_number_64(b, &factor))
        return first_is_known && become_wide(compilation, instruction, b, a, c);
    if (first_is_known || !factor) {
        if (is_number_64(c, &added))
            return become_copy(compilation, instruction, ir_immediate_64(function, first * factor + added));
        return become_wide(compilation, instruction, c, ir_immediate_64(function, 1),
                           ir_immediate_64(function, first * factor));
    }
    if (factor == 1)
        return fold_wide_sum(compilation, instruction);
    const struct ir_instruction *inner = made_by(compilation, a, IR_MULTIPLY_ADD_64);
    return inner && equals_number_64(inner->sources[2], 0) && is_number_64(inner->sources[1], &inner_factor) &&
           become_wide(compilation, instruction, inner->sources[0], ir_immediate_64(function, factor * inner_factor),
                       c);
}

static void emit_sum(struct ir_builder *builder, const struct ir_operand *to, const struct ir_operand *a,
                     const struct ir_operand *c, bool subtracts)
{
    if (is_zero(a[0]) || (is_zero(c[0]) && !subtracts)) {
        ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(to[0]), IR_LIST(c[0], a[0]));
        ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(to[1]), IR_LIST(c[1], subtracts ? ir_negated(a[1]) : a[1]));
        return;
    }
    struct ir_operand carry = ir_new_value(builder->function, IR_PREDICATE);
    ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(to[0], carry), IR_LIST(c[0], subtracts ? ir_negated(a[0]) : a[0]));
    ir_emit(builder, SASS_IADD3, IR_WITH(.flags = SASS_X), IR_LIST(to[1]),
            IR_LIST(c[1], subtracts ? ir_inverted(a[1]) : a[1], IR_NOTHING, carry));
}

static void emit_shifted_sum(const struct compilation *compilation, struct ir_builder *builder,
                             const struct ir_operand *to, const struct ir_operand *a, unsigned shift,
                             const struct ir_operand *c)
{
    if (shift >= WORD_BITS) {
        ir_copy(builder, to[0], c[0]);
        ir_emit(builder, SASS_IMAD, IR_PLAIN, IR_LIST(to[1]),
                IR_LIST(a[0], ir_immediate(1U << (shift - WORD_BITS)), c[1]));
    } else if (!(possible_bits(compilation, c[0]) >> shift) && is_zero(c[1])) {
        ir_emit(builder, SASS_IMAD, IR_PLAIN, IR_LIST(to[0]), IR_LIST(a[0], ir_immediate(1U << shift), c[0]));
        ir_emit(builder, SASS_SHF, IR_WITH(.flags = SASS_HI, .type = SASS_U64), IR_LIST(to[1]),
                IR_LIST(a[0], ir_immediate(shift), a[1]));
    } else {
        struct ir_operand carry = ir_new_value(builder->function, IR_PREDICATE);
        ir_emit(builder, SASS_LEA, IR_PLAIN, IR_LIST(to[0], carry),
                IR_LIST(a[0], c[0], IR_NOTHING, ir_immediate(shift)));
        ir_emit(builder, SASS_LEA, IR_WITH(.flags = SASS_HI | SASS_X), IR_LIST(to[1]),
                IR_LIST(a[0], c[1], a[1], ir_immediate(shift), carry));
    }
}

/* The high half of a product of pairs adds a[1] * b[0] to a[0] * b[1] with a carry. This notes those factors by a hash,
 * since a false match costs only time. */
struct high_products {
    bool has[UINT8_MAX + 1];
};

static uint8_t hash_factors(struct ir_operand a, struct ir_operand b)
{
    enum { ODD = 37 };
    return a.number * ODD + b.number;
}

/* The low half, from the same three products as the high one. Value numbering then shares them. */
static void emit_beside_high_half(struct ir_builder *builder, const struct ir_operand *to, const struct ir_operand *a,
                                  const struct ir_operand *b)
{
    const struct sass_modifiers plain = {.type = SASS_U32};
    struct ir_operand cross = ir_compute(builder, SASS_IMAD_WIDE, plain, 2, IR_LIST(a[0], b[1]));
    struct ir_operand middle = ir_new_vector(builder->function, 2);
    ir_emit(builder, SASS_IMAD_WIDE, plain, IR_LIST(middle, ir_new_value(builder->function, IR_PREDICATE)),
            IR_LIST(a[1], b[0], cross));
    struct ir_operand lowest = ir_compute(builder, SASS_IMAD_WIDE, plain, 2, IR_LIST(a[0], b[0]));
    ir_copy(builder, to[0], lowest.words[0]);
    ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(to[1]), IR_LIST(lowest.words[1], middle.words[0]));
}

static void emit_wide(struct compilation *compilation, struct ir_builder *builder, struct ir_operand result,
                      const struct ir_operand *sources, const struct high_products *highs)
{
    const struct ir_operand *to = result.words, *a = sources[0].words, *b = sources[1].words, *c = sources[2].words;
    unsigned extensions = extensions_of(compilation, sources[0]) & extensions_of(compilation, sources[1]);
    uint64_t factor = 0;
    is_number_64(sources[1], &factor);
    bool shuns_wide = is_power_of_two(factor) && shuns_wide_products(compilation, builder->block);
    extensions = shuns_wide ? 0 : extensions;
    if (factor == 1 && !shuns_wide && extensions_of(compilation, sources[2]) == FROM_SIGNED &&
        extensions != FROM_SIGNED) {
        ir_emit(builder, SASS_IMAD_WIDE, IR_WITH(.type = SASS_S32), IR_LIST(result), IR_LIST(c[0], b[0], sources[0]));
    } else if ((factor == 1 && extensions != FROM_SIGNED) || factor == UINT64_MAX) {
        emit_sum(builder, to, a, c, factor != 1);
    } else if (extensions) {
        ir_emit(builder, SASS_IMAD_WIDE, IR_WITH(.type = extensions & FROM_UNSIGNED ? SASS_U32 : SASS_S32),
                IR_LIST(result), IR_LIST(a[0], b[0], sources[2]));
    } else if (is_power_of_two(factor)) {
        emit_shifted_sum(compilation, builder, to, a, __builtin_ctzll(factor), c);
    } else if (highs->has[hash_factors(a[1], b[0])]) {
        struct ir_operand product = ir_new_vector(builder->function, 2);
        emit_beside_high_half(builder, product.words, a, b);
        emit_sum(builder, to, product.words, c, false);
    } else {
        struct ir_operand high = ir_new_value(builder->function, IR_REGISTER);
        ir_emit(builder, SASS_IMAD_WIDE, IR_WITH(.type = SASS_U32), IR_LIST(ir_pair(builder->function, to[0], high)),
                IR_LIST(a[0], b[0], sources[2]));
        struct ir_operand cross = ir_compute(builder, SASS_IMAD, IR_PLAIN, 1, IR_LIST(a[1], b[0]));
        cross = ir_compute(builder, SASS_IMAD, IR_PLAIN, 1, IR_LIST(a[0], b[1], cross));
        ir_emit(builder, SASS_IADD3, IR_PLAIN, IR_LIST(to[1]), IR_LIST(high, cross));
    }
}

static uint32_t depth_of(const struct compilation *compilation, struct ir_operand pair)
{
    uint32_t depth = 0;
    FOR_EACH_VALUE (word, &pair, 1) {
        const struct ir_instruction *maker = definition_of(compilation, *word);
        depth = MAX(depth, maker ? maker->block->loop_depth : UINT32_MAX);
    }
    return depth;
}

/* An index is often a sum of widened words. In (x + y) * k + c, each of them is then one product, and y * k + c may
 * be the same throughout a loop. */
static void distribute(struct compilation *compilation, struct ir_instruction *instruction)
{
    struct ir_operand *sources = instruction->sources;
    uint64_t factor;
    if (!is_number_64(sources[1], &factor) || factor > INT32_MAX || is_guarded(instruction))
        return;
    if (factor == 1 && made_by(compilation, sources[2], IR_MULTIPLY_ADD_64) &&
        depth_of(compilation, sources[2]) > depth_of(compilation, sources[0]))
        swap_operands(&sources[0], &sources[2]);
    const struct ir_instruction *sum = made_by(compilation, sources[0], IR_MULTIPLY_ADD_64);
    if (!sum || !equals_number_64(sum->sources[1], 1) || sum->block->loop != instruction->block->loop ||
        uses_of(compilation, sources[0].words[0]) != 1)
        return;
    struct ir_operand x = sum->sources[0], y = sum->sources[2];
    if (!extensions_of(compilation, x) ||
        (extensions_of(compilation, y) && depth_of(compilation, y) > depth_of(compilation, x)))
        swap_operands(&x, &y);
    bool is_invariant =
        MAX(depth_of(compilation, y), depth_of(compilation, sources[2])) < instruction->block->loop_depth;
    if (!extensions_of(compilation, x) || !(is_invariant || (factor > 1 && extensions_of(compilation, y))))
        return;
    struct ir_builder builder = builder_before(compilation, instruction);
    struct ir_operand rest = ir_compute(&builder, IR_MULTIPLY_ADD_64, IR_PLAIN, 2, IR_LIST(y, sources[1], sources[2]));
    become_wide(compilation, instruction, x, sources[1], rest);
}

static void lower_one(struct compilation *compilation, struct ir_instruction *instruction,
                      const struct high_products *highs)
{
    struct ir_builder builder = builder_before(compilation, instruction);
    struct ir_operand result = instruction->results[0], *sources = instruction->sources;
    bool chooses = instruction->has_fallbacks;
    struct ir_operand computed = chooses ? ir_new_vector(compilation->function, 2) : result;
    if (uses_of(compilation, result.words[1])) {
        emit_wide(compilation, &builder, computed, sources, highs);
    } else {
        ir_emit(&builder, SASS_IMAD, IR_PLAIN, IR_LIST(computed.words[0]),
                IR_LIST(sources[0].words[0], sources[1].words[0], sources[2].words[0]));
        ir_copy(&builder, computed.words[1], ir_immediate(0));
    }
    for (unsigned i = 0; chooses && i < 2; i++)
        ir_emit(&builder, SASS_SEL, IR_PLAIN, IR_LIST(result.words[i]),
                IR_LIST(computed.words[i], ir_fallbacks(instruction)->words[i], *ir_guard(instruction)));
    remove_instruction(instruction);
}

void lower_wide(struct compilation *compilation)
{
    index_values(compilation);
    struct high_products highs = {0};
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode == IR_MULTIPLY_ADD_64 && compilation->optimize)
                distribute(compilation, instruction);
            if (instruction->opcode == SASS_IMAD_WIDE && !has_one_result(instruction) && compilation->optimize)
                highs.has[hash_factors(instruction->sources[0], instruction->sources[1])] = true;
        }
    }
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (instruction->opcode == IR_MULTIPLY_ADD_64)
                lower_one(compilation, instruction, &highs);
}
