/* Fuses instructions into the machine's richer ones: three-input sums and logic, multiply-add. What
 * is fused away stays until the dead code goes. */
#include "jit/passes/fold.h"

struct combiner {
    struct compilation *compilation;
    uint32_t *fusing_uses; /* for each value, its uses by sums that may take in a product */
};

/* The maker of a source, if it has no other use and would run no more often as part of this instruction. */
static struct ir_instruction *own_maker(const struct compilation *compilation, const struct ir_instruction *user,
                                        struct ir_operand source, unsigned opcode)
{
    struct ir_instruction *maker = made_by(compilation, source, opcode);
    bool is_own = maker && has_one_result(maker) && uses_of(compilation, ir_word(source, 0)) == 1 &&
                  maker->block->loop == user->block->loop;
    return is_own ? maker : NULL;
}

/* Only one source of an instruction can be other than a register. */
static unsigned count_non_registers(const struct ir_operand *sources, unsigned count)
{
    unsigned found = 0;
    for (unsigned i = 0; i < count; i++)
        found += sources[i].kind == IR_CONSTANT || (sources[i].kind == IR_IMMEDIATE && sources[i].number);
    return found;
}

/* ---- Integers ---- */

static unsigned gather_terms(const struct ir_instruction *sum, struct ir_operand *terms)
{
    unsigned count = 0;
    for (unsigned i = 0; i < MIN(sum->source_count, 3); i++)
        if (!is_zero(sum->sources[i]))
            terms[count++] = sum->sources[i];
    return count;
}

static bool fuse_into_pair(struct compilation *compilation, struct ir_instruction *sum, struct ir_operand term,
                           struct ir_operand other)
{
    const struct ir_instruction *product = own_maker(compilation, sum, without_modifiers(term), SASS_IMAD);
    if (term.negate && !has_modifier(other) && other.kind == IR_VALUE && is_plain_sum(product) &&
        is_number(product->sources[1]) && is_zero(ir_source(product, 2))) {
        rewrite(compilation, sum, SASS_IMAD, IR_PLAIN, 1,
                IR_LIST(product->sources[0], ir_immediate(-product->sources[1].number), other));
        return true;
    }
    if (has_modifier(term) || other.invert)
        return false;
    product = made_by(compilation, term, SASS_IMAD);
    if (is_plain_sum(product) && is_zero(ir_source(product, 2))) {
        struct ir_operand factor = product->sources[1];
        if (is_number(factor) && is_power_of_two(factor.number) && product->block->loop == sum->block->loop) {
            rewrite(compilation, sum, SASS_LEA, IR_PLAIN, 1,
                    IR_LIST(product->sources[0], other, IR_NOTHING, ir_immediate(__builtin_ctz(factor.number))));
            return true;
        }
        /* With more uses, each sum becomes a product and the bare one may go. */
        bool is_near = product->block == sum->block || own_maker(compilation, sum, term, SASS_IMAD);
        if (is_near && count_non_registers(IR_LIST(product->sources[0], factor, other)) < 2) {
            rewrite(compilation, sum, SASS_IMAD, IR_PLAIN, 1, IR_LIST(product->sources[0], factor, other));
            return true;
        }
    }
    const struct ir_instruction *shift = own_maker(compilation, sum, term, SASS_SHF);
    if (!shift || shift->modifiers.type != SASS_U32 || !is_number(shift->sources[1]) ||
        shift->sources[1].number - 1 >= WORD_BITS - 1 || other.negate)
        return false;
    /* LEA.HI adds to the high word of a pair that is shifted to the left. */
    uint64_t kind = shift->modifiers.flags & ~SASS_WRAP;
    struct ir_operand low = shift->sources[0], high = ir_source(shift, 2);
    if (kind == (SASS_RIGHT | SASS_HI))
        low = high, high = ir_immediate(0);
    if (!kind || has_modifier(low) || has_modifier(high) || count_non_registers(IR_LIST(low, high)))
        return false;
    unsigned count = kind & SASS_RIGHT ? WORD_BITS - shift->sources[1].number : shift->sources[1].number;
    rewrite(compilation, sum, SASS_LEA, IR_WITH(.flags = SASS_HI), 1, IR_LIST(low, other, high, ir_immediate(count)));
    return true;
}

static void combine_sum(struct compilation *compilation, struct ir_instruction *sum)
{
    struct ir_operand terms[3], fused[4];
    if (!is_plain_sum(sum) || gather_terms(sum, terms) != 2 || fuse_into_pair(compilation, sum, terms[0], terms[1]) ||
        fuse_into_pair(compilation, sum, terms[1], terms[0]))
        return;
    for (unsigned i = 0; i < 2; i++) {
        const struct ir_instruction *inner = own_maker(compilation, sum, terms[i], SASS_IADD3);
        unsigned count = is_plain_sum(inner) && !terms[i].invert ? gather_terms(inner, fused) : 3;
        if (count > 2)
            continue;
        unsigned negated = 0, inverted = terms[!i].invert;
        for (unsigned j = 0; j < count; j++) {
            inverted |= fused[j].invert;
            fused[j].negate ^= terms[i].negate;
            negated += fused[j].negate;
        }
        fused[count++] = terms[!i];
        if (!inverted && negated + terms[!i].negate < 3 && count_non_registers(fused, count) < 2) {
            rewrite(compilation, sum, SASS_IADD3, IR_PLAIN, 1, fused, count);
            return;
        }
    }
}

static void combine_extreme(struct compilation *compilation, struct ir_instruction *extreme)
{
    if (!sass_has(compilation->target, SASS_VIMNMX3) || !sass_has(compilation->target, SASS_VIADDMNMX))
        return;
    for (unsigned i = 0; i < 2 && !extreme->modifiers.flags; i++) {
        const struct ir_instruction *inner = own_maker(compilation, extreme, extreme->sources[i], SASS_VIMNMX);
        if (inner && !memcmp(&inner->modifiers, &extreme->modifiers, sizeof inner->modifiers) &&
            same_operand(ir_source(inner, 2), ir_source(extreme, 2)) && !count_non_registers(inner->sources, 2)) {
            rewrite(compilation, extreme, SASS_VIMNMX3, extreme->modifiers, 1,
                    IR_LIST(inner->sources[0], extreme->sources[!i], inner->sources[1], ir_source(extreme, 2)));
            return;
        }
    }
    for (unsigned i = 0; i < 2 && extreme->modifiers.type <= SASS_S32 && !extreme->modifiers.flags; i++) {
        const struct ir_instruction *sum = own_maker(compilation, extreme, extreme->sources[i], SASS_IADD3);
        struct ir_operand terms[3], other = extreme->sources[!i];
        if (!is_plain_sum(sum) || gather_terms(sum, terms) != 2 || has_modifier(terms[0]) || has_modifier(terms[1]) ||
            count_non_registers(terms, 1) || count_non_registers(&other, 1))
            continue;
        rewrite(compilation, extreme, SASS_VIADDMNMX, extreme->modifiers, 1,
                IR_LIST(terms[0], terms[1], other, ir_source(extreme, 2)));
        return;
    }
}

static void narrow_product(struct compilation *compilation, struct ir_instruction *product)
{
    struct ir_operand *result = &product->results[0], added = ir_source(product, 2);
    if (!is_plain_sum(product) || is_guarded(product) || has_modifier(added) || result->words[1].kind != IR_VALUE ||
        uses_of(compilation, result->words[1]))
        return;
    *result = result->words[0];
    rewrite(compilation, product, SASS_IMAD, IR_PLAIN, 1,
            IR_LIST(product->sources[0], product->sources[1], ir_word(added, 0)));
}

static bool is_bare_product(const struct ir_instruction *product)
{
    struct ir_operand added = ir_source(product, 2);
    return (product->opcode == SASS_IMAD || product->opcode == SASS_IMAD_HI) && is_plain_sum(product) &&
           !is_guarded(product) && is_zero(ir_word(added, 0)) && is_zero(ir_word(added, ir_width(&added) - 1));
}

/* Both halves of a product cost as much as the high one. */
static void join_halves(struct compilation *compilation, struct ir_instruction *first)
{
    enum { REACH = 12 };
    struct ir_instruction *second = first->next;
    for (unsigned i = 0; i < REACH && second && is_bare_product(first); i++, second = second->next) {
        if (second->opcode == first->opcode || !is_bare_product(second))
            continue;
        bool is_crossed = !same_operand(first->sources[0], second->sources[0]);
        if (!same_operand(first->sources[0], second->sources[is_crossed]) ||
            !same_operand(first->sources[1], second->sources[!is_crossed]))
            continue;
        struct ir_instruction *high = first->opcode == SASS_IMAD_HI ? first : second;
        struct ir_builder builder = builder_before(compilation, first);
        struct ir_operand whole = ir_compute(&builder, SASS_IMAD_WIDE, high->modifiers, 2, high->sources, 2);
        become_copy(compilation, high == first ? second : first, whole.words[0]);
        become_copy(compilation, high, whole.words[1]);
    }
}

/* (high << n) with (low >> 32 - n) in its empty bits is one shift of the pair. */
static bool fuse_shifts(struct compilation *compilation, struct ir_instruction *user,
                        const struct ir_instruction *product, struct ir_operand filling)
{
    const struct ir_instruction *shift = made_by(compilation, filling, SASS_SHF);
    if (!shift || has_modifier(filling) || shift->modifiers.flags != (SASS_RIGHT | SASS_HI) ||
        shift->modifiers.type != SASS_U32 || !is_number(shift->sources[1]) ||
        shift->sources[1].number - 1 >= WORD_BITS - 1 || !is_plain_sum(product) || has_modifier(product->sources[0]))
        return false;
    unsigned count = WORD_BITS - shift->sources[1].number;
    if (!equals_number(product->sources[1], 1U << count) || (product != user && !is_zero(ir_source(product, 2))))
        return false;
    rewrite(compilation, user, SASS_SHF, IR_WITH(.flags = SASS_HI, .type = SASS_U32), 1,
            IR_LIST(shift->sources[2], ir_immediate(count), product->sources[0]));
    return true;
}

static bool combine_shifts(struct compilation *compilation, struct ir_instruction *user)
{
    if (user->opcode == SASS_IMAD)
        return fuse_shifts(compilation, user, user, ir_source(user, 2));
    unsigned table = user->opcode == SASS_LOP3 ? user->sources[LOGIC_INPUTS].number : TABLE_A | TABLE_B;
    if (!is_plain_sum(user) || !is_zero(ir_source(user, 2)) ||
        (table != (TABLE_A | TABLE_B) && table != (TABLE_A ^ TABLE_B)))
        return false;
    for (unsigned i = 0; i < 2; i++)
        if (!has_modifier(ir_source(user, i)) &&
            fuse_shifts(compilation, user, made_by(compilation, ir_source(user, i), SASS_IMAD), ir_source(user, !i)))
            return true;
    return false;
}

/* ---- Logic ---- */

struct inputs {
    struct ir_operand operands[2 * LOGIC_INPUTS];
    unsigned count;
};

/* The input's column in a truth table. */
static uint32_t column_for(struct inputs *inputs, struct ir_operand input)
{
    static const uint8_t COLUMNS[2 * LOGIC_INPUTS] = {TABLE_A, TABLE_B, TABLE_C};
    uint32_t inversion = input.invert ? TABLE_TRUE : 0;
    input = without_modifiers(input);
    if (input.kind == IR_BOOLEAN || is_zero(input))
        return (input.kind == IR_BOOLEAN ? TABLE_TRUE : 0) ^ inversion;
    unsigned slot = 0;
    while (slot < inputs->count && !same_operand(inputs->operands[slot], input))
        slot++;
    inputs->operands[slot] = input;
    inputs->count = MAX(inputs->count, slot + 1);
    return COLUMNS[slot] ^ inversion;
}

static bool fuse_logic(struct compilation *compilation, struct ir_instruction *logic, unsigned index)
{
    const struct ir_instruction *inner = made_by(compilation, logic->sources[index], logic->opcode);
    if (!inner || !has_one_result(inner))
        return false;
    struct ir_operand unused = logic->opcode == SASS_PLOP3 ? ir_boolean(true) : ir_immediate(0);
    struct inputs inputs = {{unused, unused, unused}};
    uint32_t columns[LOGIC_INPUTS];
    for (unsigned i = 0; i < LOGIC_INPUTS; i++)
        columns[i] = column_for(&inputs, inner->sources[i]);
    /* An inversion is taken in even if it has other uses. */
    if (inputs.count > 1 && !own_maker(compilation, logic, logic->sources[index], logic->opcode))
        return false;
    uint32_t inner_table = apply_table(inner->sources[LOGIC_INPUTS].number, columns[0], columns[1], columns[2]);
    for (unsigned i = 0; i < LOGIC_INPUTS; i++)
        columns[i] = i != index                 ? column_for(&inputs, logic->sources[i])
                     : logic->sources[i].invert ? ~inner_table
                                                : inner_table;
    if (inputs.count > LOGIC_INPUTS || count_non_registers(inputs.operands, inputs.count) > 1)
        return false;
    memcpy(logic->sources, inputs.operands, LOGIC_INPUTS * sizeof *inputs.operands);
    logic->sources[LOGIC_INPUTS].number =
        apply_table(logic->sources[LOGIC_INPUTS].number, columns[0], columns[1], columns[2]) & TABLE_TRUE;
    return true;
}

/* A comparison can join its outcome with a predicate. */
static bool fuse_test(struct compilation *compilation, struct ir_instruction *logic, unsigned index)
{
    static const uint16_t TESTS[] = {SASS_ISETP, SASS_FSETP};
    static const uint8_t TABLES[] = {
        [SASS_AND] = TABLE_A & TABLE_B, [SASS_OR] = TABLE_A | TABLE_B, [SASS_XOR] = TABLE_A ^ TABLE_B};
    const struct ir_instruction *test = NULL;
    for (unsigned i = 0; i < COUNT_OF(TESTS) && !test; i++)
        test = own_maker(compilation, logic, logic->sources[index], TESTS[i]);
    if (!is_bare_test(test) || test->block != logic->block || test->modifiers.flags & SASS_X ||
        !is_true(logic->sources[2]))
        return false;
    for (unsigned variant = 0; variant < 4; variant++) {
        bool inverts_test = variant & 1, inverts_other = variant >> 1;
        uint32_t columns[2];
        columns[index] = inverts_test != logic->sources[index].invert ? ~TABLE_A : TABLE_A;
        columns[!index] = inverts_other ? ~TABLE_B : TABLE_B;
        unsigned table =
            apply_table(logic->sources[LOGIC_INPUTS].number, columns[0], columns[1], TABLE_TRUE) & TABLE_TRUE;
        for (unsigned kind = 0; kind < COUNT_OF(TABLES); kind++) {
            if (table != TABLES[kind])
                continue;
            struct sass_modifiers modifiers = test->modifiers;
            struct ir_operand other = logic->sources[!index];
            modifiers.logic = kind;
            if (inverts_test)
                modifiers.compare ^= test->opcode == SASS_ISETP ? SASS_COMPARE_NUM : SASS_COMPARE_T;
            rewrite(compilation, logic, test->opcode, modifiers, 1,
                    IR_LIST(test->sources[0], test->sources[1], inverts_other ? ir_inverted(other) : other));
            return true;
        }
    }
    return false;
}

static void combine_logic(struct compilation *compilation, struct ir_instruction *logic)
{
    if (!has_one_result(logic))
        return;
    for (unsigned i = 0, rounds = 0; i < LOGIC_INPUTS && rounds < LOGIC_INPUTS; i++)
        while (rounds < LOGIC_INPUTS && fuse_logic(compilation, logic, i))
            rounds++, i = 0;
    if (logic->opcode == SASS_PLOP3 && !fuse_test(compilation, logic, 1))
        fuse_test(compilation, logic, 0);
}

/* LOP3 can tell whether its result is zero. */
static void combine_bit_test(struct compilation *compilation, struct ir_instruction *test)
{
    const struct ir_instruction *logic = own_maker(compilation, test, test->sources[0], SASS_LOP3);
    unsigned compare = test->modifiers.compare;
    if (!logic || !is_bare_test(test) || !has_one_result(test) || is_guarded(test) || test->modifiers.flags ||
        !is_zero(test->sources[1]) || (compare != SASS_COMPARE_NE && compare != SASS_COMPARE_EQ))
        return;
    struct ir_builder builder = builder_before(compilation, test);
    struct ir_operand is_set = ir_new_value(compilation->function, IR_PREDICATE);
    struct ir_operand *inputs =
        ir_emit(&builder, SASS_LOP3, IR_PLAIN, IR_LIST(IR_NOTHING, is_set), logic->sources, LOGIC_INPUTS + 1)->sources;
    /* The mask can move instead of the word. */
    const struct ir_instruction *shift = made_by(compilation, inputs[0], SASS_SHF);
    if (shift && inputs[LOGIC_INPUTS].number == (TABLE_A & TABLE_B) && is_number(inputs[1]) &&
        !has_modifier(inputs[0]) && shift->modifiers.flags == (SASS_RIGHT | SASS_HI) && is_number(shift->sources[1]) &&
        shift->sources[1].number < WORD_BITS &&
        !((uint64_t)inputs[1].number << shift->sources[1].number >> WORD_BITS)) {
        inputs[0] = shift->sources[2];
        inputs[1].number <<= shift->sources[1].number;
    }
    become_copy(compilation, test, compare == SASS_COMPARE_NE ? is_set : ir_inverted(is_set));
}

/* ---- Floating point ---- */

static unsigned product_for(const struct ir_instruction *sum)
{
    if (!(sum->flags & IR_MAY_FUSE))
        return SASS_INVALID;
    return sum->opcode == SASS_FADD    ? SASS_FMUL
           : sum->opcode == SASS_DADD  ? SASS_DMUL
           : sum->opcode == SASS_HADD2 ? SASS_HMUL2
                                       : SASS_INVALID;
}

static void fuse_product(struct combiner *combiner, struct ir_instruction *sum)
{
    struct compilation *compilation = combiner->compilation;
    for (unsigned i = 0; i < 2 && product_for(sum); i++) {
        struct ir_operand term = sum->sources[i], word = ir_word(term, 0);
        const struct ir_instruction *product = made_by(compilation, term, product_for(sum));
        if (!product || !(product->flags & IR_MAY_FUSE) || term.absolute || term.swizzle || product->modifiers.mode ||
            product->modifiers.flags != (sum->modifiers.flags & SASS_FTZ) ||
            product->modifiers.type != sum->modifiers.type || product->block->loop != sum->block->loop ||
            uses_of(compilation, word) != combiner->fusing_uses[word.number])
            continue;
        unsigned opcode = sum->opcode == SASS_FADD ? SASS_FFMA : sum->opcode == SASS_DADD ? SASS_DFMA : SASS_HFMA2;
        struct ir_operand first = term.negate ? ir_negated(product->sources[0]) : product->sources[0];
        rewrite(compilation, sum, opcode, sum->modifiers, 1, IR_LIST(first, product->sources[1], sum->sources[!i]));
        return;
    }
}

/* Adding zero is how a bare clamp to [0, 1] is written. */
static bool fuse_saturation(struct compilation *compilation, struct ir_instruction *sum)
{
    unsigned index = is_zero(sum->sources[0]);
    const struct ir_instruction *product = own_maker(compilation, sum, sum->sources[index], SASS_FFMA);
    if (sum->opcode != SASS_FADD || !product || !is_zero(sum->sources[!index]) || has_modifier(sum->sources[index]) ||
        sum->modifiers.flags != (SASS_SAT | (product->modifiers.flags & SASS_FTZ)))
        return false;
    struct sass_modifiers modifiers = product->modifiers;
    modifiers.flags |= SASS_SAT;
    rewrite(compilation, sum, SASS_FFMA, modifiers, 1, product->sources, product->source_count);
    return true;
}

/* 1 / 2^x is 2^-x, and the unit has 1 / sqrt(x) too. */
static void fuse_reciprocal(struct compilation *compilation, struct ir_instruction *reciprocal)
{
    const struct ir_instruction *inner = own_maker(compilation, reciprocal, reciprocal->sources[0], SASS_MUFU);
    if (reciprocal->modifiers.mode != SASS_MUFU_RCP || !inner || has_modifier(reciprocal->sources[0]) ||
        !(reciprocal->flags & inner->flags & IR_MAY_FUSE))
        return;
    if (inner->modifiers.mode == SASS_MUFU_EX2)
        rewrite(compilation, reciprocal, SASS_MUFU, inner->modifiers, 1, IR_LIST(ir_negated(inner->sources[0])));
    else if (inner->modifiers.mode == SASS_MUFU_SQRT)
        rewrite(compilation, reciprocal, SASS_MUFU, IR_WITH(.mode = SASS_MUFU_RSQ), 1, inner->sources, 1);
}

/* An instruction on halves can pick the high one itself. */
static void select_halves(struct compilation *compilation, struct ir_instruction *user)
{
    for (unsigned i = 0; i < user->source_count; i++) {
        struct ir_operand *source = &user->sources[i];
        const struct ir_instruction *shift = made_by(compilation, *source, SASS_SHF);
        if (source->swizzle == SASS_H0_H0 && shift && shift->modifiers.flags == (SASS_RIGHT | SASS_HI) &&
            equals_number(shift->sources[1], WORD_BITS / 2) && shift->sources[2].kind == IR_VALUE) {
            *source = substituted(*source, shift->sources[2]);
            source->swizzle = SASS_H1_H1;
        }
    }
}

/* A conversion to halves has room for two. */
static void join_conversions(struct compilation *compilation, struct ir_instruction *permutation)
{
    enum { LOW_HALVES = 0x5410 };
    const struct ir_instruction *low = made_by(compilation, permutation->sources[0], SASS_F2FP);
    const struct ir_instruction *high = made_by(compilation, ir_source(permutation, 2), SASS_F2FP);
    if (low && high && permutation->modifiers.mode == SASS_PRMT_INDEX &&
        equals_number(permutation->sources[1], LOW_HALVES) && low->modifiers.mode == SASS_PACK_AB &&
        (low->modifiers.type == SASS_F16 || low->modifiers.type == SASS_BF16) &&
        low->block->loop == permutation->block->loop && high->block->loop == low->block->loop &&
        !memcmp(&low->modifiers, &high->modifiers, sizeof low->modifiers))
        rewrite(compilation, permutation, SASS_F2FP, low->modifiers, 1, IR_LIST(high->sources[1], low->sources[1]));
}

/* Two choices that turn a comparison of halves into a pair of numbers are what HSET2 gives. */
static bool fuse_half_test(struct compilation *compilation, struct ir_instruction *logic)
{
    enum { F16_ONE = 0x3c00, BF16_ONE = 0x3f80 };
    const struct ir_instruction *low = made_by(compilation, logic->sources[0], SASS_SEL);
    const struct ir_instruction *high = made_by(compilation, logic->sources[1], SASS_SEL);
    const struct ir_instruction *test = low && high ? made_by(compilation, low->sources[2], SASS_HSETP2) : NULL;
    if (!is_bare_test(test) || !has_one_result(logic) || logic->sources[LOGIC_INPUTS].number != (TABLE_A | TABLE_B) ||
        has_modifier(logic->sources[0]) || has_modifier(logic->sources[1]) || test->modifiers.flags & SASS_H_AND ||
        low->sources[2].invert || !same_operand(high->sources[2], ir_result(test, 1)) || !is_zero(low->sources[1]) ||
        !is_zero(high->sources[1]))
        return false;
    bool is_mask = equals_number(low->sources[0], UINT16_MAX);
    uint32_t truth = is_mask ? UINT16_MAX : test->modifiers.type == SASS_BF16X2 ? BF16_ONE : F16_ONE;
    if (!equals_number(low->sources[0], truth) || !equals_number(high->sources[0], truth << WORD_BITS / 2))
        return false;
    struct sass_modifiers modifiers = test->modifiers;
    modifiers.flags |= is_mask ? 0 : SASS_BF;
    rewrite(compilation, logic, SASS_HSET2, modifiers, 1, test->sources, test->source_count);
    return true;
}

/* ---- Choices ---- */

/* A choice between 1.0 and 0 by a comparison of floats is what FSET gives. */
static bool fuse_float_test(struct compilation *compilation, struct ir_instruction *choice)
{
    enum { F32_ONE = 0x3f800000 };
    const struct ir_instruction *test = own_maker(compilation, choice, ir_source(choice, 2), SASS_FSETP);
    bool zero_is_first = is_zero(choice->sources[0]);
    if (!is_bare_test(test) || !is_zero(choice->sources[!zero_is_first]) ||
        !equals_number(choice->sources[zero_is_first], F32_ONE))
        return false;
    struct sass_modifiers modifiers = test->modifiers;
    modifiers.compare ^= zero_is_first != choice->sources[2].invert ? SASS_COMPARE_T : 0;
    rewrite(compilation, choice, SASS_FSET, modifiers, 1, test->sources, 2);
    return true;
}

/* FSEL can change the signs of its sources. */
static void choose_with_signs(struct compilation *compilation, struct ir_instruction *choice)
{
    take_in_signs(compilation, choice, SASS_FADD, 2);
    if (has_modifier(choice->sources[0]) || has_modifier(choice->sources[1]))
        rewrite(compilation, choice, SASS_FSEL, IR_PLAIN, 1, choice->sources, choice->source_count);
}

/* A choice between a value and what one instruction makes of it is that instruction, guarded. */
static void combine_choice(struct compilation *compilation, struct ir_instruction *choice)
{
    for (unsigned i = 0; i < 2 && !is_guarded(choice); i++) {
        struct ir_operand made = choice->sources[i], other = choice->sources[!i];
        const struct ir_instruction *maker = definition_of(compilation, made);
        if (!maker || other.kind != IR_VALUE || has_modifier(other) || maker->block != choice->block ||
            maker->opcode >= SASS_OPCODE_COUNT || properties_of(maker) & ~SASS_COMMUTES ||
            !same_operand(maker->results[0], made) || !own_maker(compilation, choice, made, maker->opcode) ||
            !(same_operand(ir_source(maker, 0), other) || same_operand(ir_source(maker, 1), other) ||
              same_operand(ir_source(maker, 2), other)))
            continue;
        *ir_guard(choice) = i ? ir_inverted(choice->sources[2]) : choice->sources[2];
        rewrite(compilation, choice, maker->opcode, maker->modifiers, 1, maker->sources, maker->source_count);
        add_fallbacks(compilation, choice);
        ir_fallbacks(choice)[0] = other;
    }
}

/* ---- Memory ---- */

static void drop_atomic_result(struct compilation *compilation, struct ir_instruction *atomic)
{
    FOR_EACH_RESULT (result, atomic)
        if (uses_of(compilation, *result))
            return;
    unsigned mode = atomic->modifiers.mode;
    if (mode >= SASS_ATOMIC_EXCH || atomic->flags & IR_AWAITED || atomic->has_fallbacks)
        return;
    atomic->results[0] = IR_NOTHING;
    if (atomic->opcode == SASS_ATOMG) {
        atomic->opcode = SASS_REDG;
    } else if (mode == SASS_ATOMIC_ADD && equals_number(atomic->sources[SASS_DATA], 1) &&
               sass_takes(compilation->target, SASS_ATOMS, &(struct sass_modifiers){.mode = SASS_ATOMIC_POPC_INC})) {
        /* Lanes with the same address then cost one access. */
        atomic->modifiers = IR_WITH(.mode = SASS_ATOMIC_POPC_INC, .type = SASS_U32);
        atomic->sources[SASS_ADDRESS_UNIFORM] = physical(IR_UNIFORM, SASS_ZERO_UNIFORM);
        atomic->sources[SASS_DATA] = IR_NOTHING;
    }
}

static void combine_instruction(struct combiner *combiner, struct ir_instruction *instruction)
{
    struct compilation *compilation = combiner->compilation;
    unsigned opcode = instruction->opcode;
    if ((opcode == SASS_IADD3 || opcode == SASS_IMAD || opcode == SASS_LOP3) &&
        combine_shifts(compilation, instruction))
        return;
    if (opcode == SASS_HADD2)
        select_halves(compilation, instruction);
    switch (opcode) {
    case SASS_IMAD:
    case SASS_IMAD_HI: join_halves(compilation, instruction); break;
    case SASS_MUFU: fuse_reciprocal(compilation, instruction); break;
    case SASS_PRMT: join_conversions(compilation, instruction); break;
    case SASS_IADD3: combine_sum(compilation, instruction); break;
    case SASS_IMAD_WIDE: narrow_product(compilation, instruction); break;
    case SASS_VIMNMX: combine_extreme(compilation, instruction); break;
    case SASS_LOP3:
        if (!fuse_half_test(compilation, instruction))
            combine_logic(compilation, instruction);
        break;
    case SASS_PLOP3: combine_logic(compilation, instruction); break;
    case SASS_ISETP: combine_bit_test(compilation, instruction); break;
    case SASS_FADD:
    case SASS_DADD:
    case SASS_HADD2:
        if (!fuse_saturation(compilation, instruction))
            fuse_product(combiner, instruction);
        break;
    case SASS_SEL:
    case SASS_FSEL:
        if (!instruction->modifiers.flags && !fuse_float_test(compilation, instruction))
            combine_choice(compilation, instruction);
        if (instruction->opcode == SASS_SEL && !has_modifier(instruction->sources[0]) &&
            !has_modifier(instruction->sources[1]))
            choose_with_signs(compilation, instruction);
        break;
    case SASS_ATOMG:
    case SASS_ATOMS: drop_atomic_result(compilation, instruction); break;
    default: break;
    }
}

void combine(struct compilation *compilation)
{
    index_values(compilation);
    struct combiner combiner = {compilation, SCRATCH(compilation, uint32_t, compilation->function->value_count)};
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (product_for(instruction))
                FOR_EACH_VALUE (term, instruction->sources, 2)
                    combiner.fusing_uses[term->number]++;
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            combine_instruction(&combiner, instruction);
}
