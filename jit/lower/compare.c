/* Comparisons and selections. */
#include "jit/lower/lowering.h"

enum { F16_ONE = 0x3c00, BF16_ONE = 0x3f80, F32_ONE = 0x3f800000, HALF_MASK = 0xffff };

/* A pair of halves gives two answers. Anything else gives the answer and its opposite. */
struct answers {
    datum first, second;
};

static enum sass_compare take_relation(struct lowering *self, enum ptx_type type)
{
    static const uint8_t unsigned_relations[] = {SASS_COMPARE_LE, SASS_COMPARE_GE, SASS_COMPARE_LT, SASS_COMPARE_GT};
    enum ptx_modifier relation = is_among(type, UNSIGNED_TYPES) ? take_one(self, DOT_LS, DOT_HI) : DOT_NONE;
    if (relation)
        return unsigned_relations[relation - DOT_LS];
    if (is_among(type, BITS_TYPES)) {
        if (take(self, DOT_EQ))
            return SASS_COMPARE_EQ;
        if (!take(self, DOT_NE))
            reject(self, NULL, "untyped bits can be compared only by .eq or .ne");
        return SASS_COMPARE_NE;
    }
    return SASS_COMPARE_LT + (need_one(self, DOT_LT, is_float(type) ? DOT_GEU : DOT_GE) - DOT_LT);
}

static struct answers compare_operands(struct lowering *self, enum ptx_type type)
{
    struct sass_modifiers modifiers = {.compare = take_relation(self, type)};
    if (type == TYPE_F32 || type == TYPE_F16 || type == TYPE_F16X2)
        modifiers.flags = take_flag(self, DOT_FTZ, SASS_FTZ);
    datum a = source(self, 1, type), b = source(self, 2, type), answer;
    if (is_among(type, HALF_TYPES)) {
        modifiers.type = half_pair_type(type);
        struct answers halves = {new_predicate(self), new_predicate(self)};
        ir_emit(&self->builder, SASS_HSETP2, modifiers, IR_LIST(halves.first, halves.second), IR_LIST(a, b, ALWAYS));
        if (type_bits(type) == WORD_BITS)
            return halves;
        answer = halves.first;
    } else if (is_float(type)) {
        answer = ir_test(&self->builder, type == TYPE_F32 ? SASS_FSETP : SASS_DSETP, modifiers, IR_LIST(a, b, ALWAYS));
    } else {
        a = extended(self, a, type);
        answer = compare(self, modifiers.compare, a, extended(self, b, type), is_signed(type));
    }
    return (struct answers){answer, ir_inverted(answer)};
}

static struct answers joined_answers(struct lowering *self, enum ptx_type type)
{
    struct answers answers = compare_operands(self, type);
    enum ptx_modifier joiner = take_one(self, DOT_AND, DOT_XOR);
    if (!joiner)
        return answers;
    datum (*join)(struct lowering *, datum, datum) = joiner == DOT_AND ? both : joiner == DOT_OR ? either : differ;
    datum other = source(self, 3, TYPE_PRED);
    answers.first = join(self, answers.first, other);
    answers.second = join(self, answers.second, other);
    return answers;
}

void lower_set_predicate(struct lowering *self)
{
    struct answers answers = joined_answers(self, take_type(self, PLAIN_TYPES | HALF_TYPES));
    const struct ptx_operand *second, *first = split_pair(take_operand(self, 0), &second);
    write_operand(self, first, TYPE_PRED, answers.first);
    if (second)
        write_operand(self, second, TYPE_PRED, answers.second);
}

void lower_set(struct lowering *self)
{
    enum ptx_type type = take_type(self, (INTEGER_TYPES & ~LONG_INTEGER_TYPES) | TYPE_SET(F32) | HALF_TYPES);
    bool is_packed = type == TYPE_F16X2 || type == TYPE_BF16X2;
    enum ptx_type compared = take_type(self, is_packed ? (uint64_t)1 << type : PLAIN_TYPES | HALF_TYPES);
    struct answers answers = joined_answers(self, compared);
    if (type == TYPE_F16)
        take(self, DOT_FTZ); /* of the result, which is never subnormal */
    uint32_t truth = !is_float(type)                      ? UINT32_MAX
                     : type == TYPE_F32                   ? F32_ONE
                     : half_pair_type(type) == SASS_F16X2 ? F16_ONE
                                                          : BF16_ONE;
    if (compared != TYPE_F16X2 && compared != TYPE_BF16X2) {
        result(self, type, choose(self, answers.first, ir_immediate(truth), ZERO));
        return;
    }
    if (type == TYPE_F32 || type_bits(type) != WORD_BITS)
        reject(self, NULL, "comparing pairs of halves gives a pair");
    datum low = choose(self, answers.first, ir_immediate(truth & HALF_MASK), ZERO);
    result(self, type, either(self, low, choose(self, answers.second, ir_immediate(truth << HALF_BITS), ZERO)));
}

void lower_select(struct lowering *self)
{
    enum ptx_type type = take_type(self, PLAIN_TYPES);
    datum a = source(self, 1, type), b = source(self, 2, type);
    result(self, type, choose(self, source(self, 3, TYPE_PRED), a, b));
}

void lower_select_by_sign(struct lowering *self)
{
    enum ptx_type type = take_type(self, PLAIN_TYPES), tested = take_type(self, TYPE_SET(S32) | TYPE_SET(F32));
    datum a = source(self, 1, type), b = source(self, 2, type), c = source(self, 3, tested);
    datum is_positive = tested == TYPE_S32
                            ? compare(self, SASS_COMPARE_GE, c, ZERO, true)
                            : TEST(self, FSETP, IR_WITH(take_flag(self, DOT_FTZ, SASS_FTZ), .compare = SASS_COMPARE_GE),
                                   c, ZERO, ALWAYS);
    result(self, type, choose(self, is_positive, a, b));
}
