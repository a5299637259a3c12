/* Constant folding and identities for 32-bit operations. Each rule leads to one regular form, so that value numbering
 * finds equals: an immediate is the second source, and a shift to the left by a constant is a product. */
#include "jit/passes/fold.h"

enum { NIBBLE = 4, BYTE = 8 };

bool become_copy(struct compilation *compilation, struct ir_instruction *instruction, struct ir_operand source)
{
    rewrite(compilation, instruction, IR_COPY, IR_PLAIN, 1, &source, 1);
    return true;
}

static bool become(struct compilation *compilation, struct ir_instruction *instruction, unsigned opcode,
                   const struct ir_operand *sources, unsigned count)
{
    rewrite(compilation, instruction, opcode, IR_PLAIN, 1, sources, count);
    return true;
}

uint32_t apply_table(unsigned table, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t result = 0;
    FOR_EACH_BIT (row, table & TABLE_TRUE)
        result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

bool is_plain_sum(const struct ir_instruction *instruction)
{
    return instruction && !(instruction->modifiers.flags & SASS_X) && has_one_result(instruction);
}

unsigned mirrored(unsigned compare)
{
    unsigned less = compare & SASS_COMPARE_LT, greater = compare & SASS_COMPARE_GT;
    return compare - less - greater + (less ? SASS_COMPARE_GT : 0) + (greater ? SASS_COMPARE_LT : 0);
}

/* The value of an integer source that is known, with its sign applied. */
static bool known_integer(struct ir_operand operand, uint32_t *number)
{
    if ((operand.kind != IR_IMMEDIATE && operand.kind != IR_NONE) || operand.absolute || operand.swizzle)
        return false;
    *number = operand.invert ? ~operand.number : operand.negate ? -operand.number : operand.number;
    return true;
}

/* Splits a sum into its unknown terms, which it counts, and a number. */
static unsigned terms_of(const struct ir_instruction *sum, struct ir_operand terms[3], uint32_t *total)
{
    unsigned count = 0;
    *total = 0;
    for (unsigned i = 0; i < 3; i++) {
        uint32_t number;
        if (known_integer(ir_source(sum, i), &number))
            *total += number;
        else
            terms[count++] = sum->sources[i];
    }
    return count;
}

/* Sees through ±x + number. */
static bool strip_number(const struct compilation *compilation, struct ir_operand *operand, uint32_t *total)
{
    const struct ir_instruction *inner = made_by(compilation, *operand, SASS_IADD3);
    struct ir_operand terms[3];
    uint32_t number;
    if (!is_plain_sum(inner) || operand->invert || terms_of(inner, terms, &number) != 1 || terms[0].invert)
        return false;
    *total += operand->negate ? -number : number;
    terms[0].negate ^= operand->negate;
    *operand = terms[0];
    return true;
}

static bool fold_sum(struct compilation *compilation, struct ir_instruction *sum)
{
    struct ir_operand terms[4];
    uint32_t total;
    unsigned count = terms_of(sum, terms, &total);
    if (count == 1 && !terms[0].invert)
        strip_number(compilation, &terms[0], &total);
    if (count == 2 && same_operand(terms[0], ir_negated(terms[1])))
        count = 0;
    if (count == 0)
        return become_copy(compilation, sum, ir_immediate(total));
    if (count == 1 && !total && !has_modifier(terms[0]) && terms[0].kind != IR_PHYSICAL)
        return become_copy(compilation, sum, terms[0]);
    if (count == 2 && terms[0].number > terms[1].number)
        swap_operands(&terms[0], &terms[1]);
    if (total || count == 1)
        terms[count++] = ir_immediate(total);
    rewrite(compilation, sum, SASS_IADD3, IR_PLAIN, 1, terms, count);
    return false;
}

static bool fold_product(struct compilation *compilation, struct ir_instruction *product)
{
    struct ir_operand a = product->sources[0], b = product->sources[1], c = ir_source(product, 2);
    if (is_number(a))
        swap_operands(&a, &b);
    if (is_zero(c))
        c = ir_immediate(0);
    if (is_number(b) && !has_modifier(a)) {
        if (is_number(a) || b.number == 0)
            return become(compilation, product, SASS_IADD3, IR_LIST(c, ir_immediate(a.number * b.number)));
        if (b.number == 1 || b.number == UINT32_MAX)
            return become(compilation, product, SASS_IADD3, IR_LIST(b.number == 1 ? a : ir_negated(a), c));
        const struct ir_instruction *inner = made_by(compilation, a, SASS_IMAD);
        if (is_plain_sum(inner) && is_number(inner->sources[1]) && is_zero(ir_source(inner, 2)))
            return become(compilation, product, SASS_IMAD,
                          IR_LIST(inner->sources[0], ir_immediate(inner->sources[1].number * b.number), c));
    }
    rewrite(compilation, product, SASS_IMAD, IR_PLAIN, 1, IR_LIST(a, b, c));
    return false;
}

static bool fold_shift(struct compilation *compilation, struct ir_instruction *shift)
{
    struct ir_operand low = ir_source(shift, 0), amount = ir_source(shift, 1), high = ir_source(shift, 2);
    uint64_t flags = shift->modifiers.flags;
    if (!is_number(amount) || amount.number >= WORD_BITS || has_modifier(low) || has_modifier(high))
        return false;
    if (!(flags & (SASS_RIGHT | SASS_HI)))
        return become(compilation, shift, SASS_IMAD, IR_LIST(low, ir_immediate(1U << amount.number)));
    if (!amount.number)
        return become_copy(compilation, shift, flags & SASS_HI ? high : low);
    uint32_t low_number = 0, high_number;
    bool needs_low = !(flags & SASS_RIGHT && flags & SASS_HI);
    if (!known_integer(high, &high_number) || (needs_low && !known_integer(low, &low_number)))
        return false;
    uint64_t whole = (uint64_t)high_number << WORD_BITS | low_number;
    if (!(flags & SASS_RIGHT))
        whole <<= amount.number;
    else if (shift->modifiers.type == SASS_U32 || shift->modifiers.type == SASS_U64)
        whole >>= amount.number;
    else
        whole = (int64_t)whole >> amount.number;
    return become_copy(compilation, shift, ir_immediate(flags & SASS_HI ? whole >> WORD_BITS : whole));
}

/* Takes inversions, all-zero and all-one inputs and repeats into the table, and drops the inputs that do not matter.
 * Returns how many are left. */
static unsigned reduce_logic(const struct ir_instruction *logic, struct ir_operand inputs[LOGIC_INPUTS],
                             unsigned *table)
{
    static const uint8_t COLUMNS[] = {TABLE_A, TABLE_B, TABLE_C};
    uint32_t columns[LOGIC_INPUTS];
    unsigned count = 0, whole = logic->sources[LOGIC_INPUTS].number;
    for (unsigned i = 0; i < LOGIC_INPUTS; i++) {
        struct ir_operand input = without_modifiers(logic->sources[i]);
        uint32_t varied[] = {TABLE_A, TABLE_B, TABLE_C};
        varied[i] = ~varied[i];
        bool matters = (apply_table(whole, varied[0], varied[1], varied[2]) ^ whole) & TABLE_TRUE;
        if (logic->opcode == SASS_PLOP3 ? is_true(input) : equals_number(input, UINT32_MAX)) {
            columns[i] = TABLE_TRUE;
        } else if (is_zero(input) || !matters) {
            columns[i] = 0;
        } else {
            unsigned slot = 0;
            while (slot < count && !same_operand(inputs[slot], input))
                slot++;
            inputs[slot] = input;
            count = MAX(count, slot + 1);
            columns[i] = COLUMNS[slot];
        }
        columns[i] ^= logic->sources[i].invert ? TABLE_TRUE : 0;
    }
    *table = apply_table(whole, columns[0], columns[1], columns[2]) & TABLE_TRUE;
    return count;
}

static bool fold_logic(struct compilation *compilation, struct ir_instruction *logic)
{
    bool on_predicates = logic->opcode == SASS_PLOP3;
    struct ir_operand unused = on_predicates ? ir_boolean(true) : ir_immediate(0);
    struct ir_operand inputs[LOGIC_INPUTS] = {unused, unused, unused};
    unsigned table, count = reduce_logic(logic, inputs, &table);
    if (table == 0 || table == TABLE_TRUE)
        return become_copy(compilation, logic,
                           on_predicates ? ir_boolean(table) : ir_immediate(table ? UINT32_MAX : 0));
    if (is_number(inputs[0]) && is_number(inputs[1]) && is_number(inputs[2]))
        return become_copy(compilation, logic,
                           ir_immediate(apply_table(table, inputs[0].number, inputs[1].number, inputs[2].number)));
    if (table == (TABLE_A & TABLE_B) && is_number(inputs[1]) &&
        !(possible_bits(compilation, inputs[0]) & ~inputs[1].number))
        return become_copy(compilation, logic, inputs[0]);
    if (table == (TABLE_A & TABLE_B) && !on_predicates &&
        !(possible_bits(compilation, inputs[0]) & possible_bits(compilation, inputs[1])))
        return become_copy(compilation, logic, ir_immediate(0));
    if (count == 1 && (table == TABLE_A || on_predicates) && inputs[0].file == logic->results[0].file)
        return become_copy(compilation, logic, table == TABLE_A ? inputs[0] : ir_inverted(inputs[0]));
    rewrite(compilation, logic, logic->opcode, IR_PLAIN, 1,
            IR_LIST(inputs[0], inputs[1], inputs[2], ir_immediate(table)));
    return false;
}

static bool compare_numbers(const struct sass_modifiers *modifiers, uint32_t a, uint32_t b)
{
    bool less = modifiers->type == SASS_U32 ? a < b : (int32_t)a < (int32_t)b;
    return modifiers->compare & (a == b ? SASS_COMPARE_EQ : less ? SASS_COMPARE_LT : SASS_COMPARE_GT);
}

static bool fold_comparison(struct compilation *compilation, struct ir_instruction *test)
{
    struct ir_operand *sources = test->sources;
    if (test->modifiers.logic != SASS_AND || !is_true(ir_source(test, 2)))
        return false;
    /* If the high halves are equal, the low ones decide. */
    if (test->modifiers.flags & SASS_X)
        return same_operand(sources[0], sources[1]) && ir_source(test, 3).kind != IR_NONE &&
               become_copy(compilation, test, sources[3]);
    if (is_number(sources[0]) && !is_number(sources[1])) {
        swap_operands(&sources[0], &sources[1]);
        test->modifiers.compare = mirrored(test->modifiers.compare);
    }
    if (!is_number(sources[1]))
        return false;
    if (is_number(sources[0]))
        return become_copy(compilation, test,
                           ir_boolean(compare_numbers(&test->modifiers, sources[0].number, sources[1].number)));

    /* A lone bit is set if it is not zero, which logic can tell by itself. */
    unsigned compare = test->modifiers.compare;
    if ((compare == SASS_COMPARE_EQ || compare == SASS_COMPARE_NE) && is_power_of_two(sources[1].number) &&
        possible_bits(compilation, sources[0]) == sources[1].number) {
        sources[1] = ir_immediate(0);
        test->modifiers.compare ^= SASS_COMPARE_NUM;
    }

    /* A predicate that went through a register. */
    const struct ir_instruction *choice = made_by(compilation, sources[0], SASS_SEL);
    if (!choice || !is_number(choice->sources[0]) || !is_number(choice->sources[1]) || has_modifier(sources[0]))
        return false;
    bool if_true = compare_numbers(&test->modifiers, choice->sources[0].number, sources[1].number);
    bool if_false = compare_numbers(&test->modifiers, choice->sources[1].number, sources[1].number);
    if (if_true == if_false)
        return become_copy(compilation, test, ir_boolean(if_true));
    return become_copy(compilation, test, if_true ? choice->sources[2] : ir_inverted(choice->sources[2]));
}

/* The `!x` of a word that is 0 or 1 needs no comparison. */
static bool fold_flip(struct compilation *compilation, struct ir_instruction *choice)
{
    const struct ir_instruction *test = made_by(compilation, choice->sources[2], SASS_ISETP);
    if (!is_bare_test(test) || test->modifiers.flags || !is_zero(test->sources[1]) || has_modifier(test->sources[0]) ||
        (test->modifiers.compare != SASS_COMPARE_EQ && test->modifiers.compare != SASS_COMPARE_NE))
        return false;
    unsigned if_zero = (test->modifiers.compare == SASS_COMPARE_NE) != choice->sources[2].invert;
    return equals_number(choice->sources[if_zero], 1) && is_zero(choice->sources[!if_zero]) &&
           possible_bits(compilation, test->sources[0]) == 1 &&
           become(compilation, choice, SASS_IADD3, IR_LIST(ir_negated(test->sources[0]), ir_immediate(1)));
}

/* q ? (p ? a : b) : b is one choice. That pays for numbers, since a comparison with the outcome then folds too. */
static bool fold_inner_choice(struct compilation *compilation, struct ir_instruction *choice)
{
    for (unsigned way = 0; way < 4; way++) {
        unsigned side = way / 2, inner_side = way % 2;
        const struct ir_instruction *inner = made_by(compilation, choice->sources[side], SASS_SEL);
        struct ir_operand otherwise = choice->sources[!side];
        if (!inner || !is_number(otherwise) || !is_number(inner->sources[inner_side]) ||
            !same_operand(inner->sources[!inner_side], otherwise) || uses_of(compilation, choice->sources[side]) != 1)
            continue;
        struct ir_operand p = inner->sources[2], q = choice->sources[2];
        struct ir_operand both =
            emit_both(compilation, choice, inner_side ? ir_inverted(p) : p, side ? ir_inverted(q) : q);
        index_results(compilation, choice->previous);
        return become(compilation, choice, SASS_SEL, IR_LIST(inner->sources[inner_side], otherwise, both));
    }
    return false;
}

static bool fold_choice(struct compilation *compilation, struct ir_instruction *choice)
{
    struct ir_operand a = choice->sources[0], b = choice->sources[1], condition = ir_source(choice, 2);
    if (has_modifier(a) || has_modifier(b))
        return false;
    if (is_true(condition) || same_operand(a, b))
        return become_copy(compilation, choice, a);
    if (is_false(condition))
        return become_copy(compilation, choice, b);
    return fold_flip(compilation, choice) || fold_inner_choice(compilation, choice);
}

uint32_t permuted(uint32_t low, uint32_t selector, uint32_t high)
{
    enum { INDEX_MASK = 7, SIGN_FLAG = 8 };
    uint32_t result = 0;
    for (unsigned i = 0; i < WORD_BYTES; i++) {
        unsigned choice = selector >> NIBBLE * i;
        uint8_t byte = ((uint64_t)high << WORD_BITS | low) >> BYTE * (choice & INDEX_MASK);
        result |= (uint32_t)(uint8_t)(choice & SIGN_FLAG ? -(byte >> (BYTE - 1)) : byte) << BYTE * i;
    }
    return result;
}

/* Whether each byte of the first source stays in its place, or is zero and replaced by zero. */
static bool changes_nothing(const struct compilation *compilation, const struct ir_instruction *permutation)
{
    uint32_t selector = permutation->sources[1].number, bits = possible_bits(compilation, permutation->sources[0]);
    bits |= permuted(bits, selector, possible_bits(compilation, ir_source(permutation, 2)));
    for (unsigned i = 0; i < WORD_BYTES; i++)
        if ((selector >> NIBBLE * i) % (1 << NIBBLE) != i && (uint8_t)(bits >> BYTE * i))
            return false;
    return true;
}

static bool fold_permutation(struct compilation *compilation, struct ir_instruction *permutation)
{
    enum { KEEP_HIGH = 0x7654 };
    struct ir_operand selector = permutation->sources[1];
    if (permutation->modifiers.mode != SASS_PRMT_INDEX || !is_number(selector))
        return false;
    if (selector.number == KEEP_HIGH || changes_nothing(compilation, permutation))
        return become_copy(compilation, permutation, ir_source(permutation, selector.number == KEEP_HIGH ? 2 : 0));
    uint32_t low, high;
    return known_integer(permutation->sources[0], &low) && known_integer(ir_source(permutation, 2), &high) &&
           become_copy(compilation, permutation, ir_immediate(permuted(low, selector.number, high)));
}

static bool fold_mask(struct compilation *compilation, struct ir_instruction *mask)
{
    uint32_t position, count;
    return known_integer(mask->sources[0], &position) && known_integer(mask->sources[1], &count) &&
           position < WORD_BITS && count < WORD_BITS &&
           become_copy(compilation, mask, ir_immediate(((1U << count) - 1) << position));
}

static bool is_negative_zero(struct ir_operand operand)
{
    struct ir_operand high = ir_word(operand, ir_width(&operand) - 1);
    return high.kind == IR_IMMEDIATE && !operand.absolute && high.number == (operand.negate ? 0 : SIGN_BIT) &&
           (operand.kind != IR_VECTOR || is_zero(operand.words[0]));
}

void take_in_signs(struct compilation *compilation, struct ir_instruction *user, unsigned sum_opcode, unsigned count)
{
    for (unsigned i = 0; i < MIN(count, user->source_count); i++) {
        struct ir_operand source = user->sources[i];
        const struct ir_instruction *sum = made_by(compilation, source, sum_opcode);
        if (!sum || sum->modifiers.round != SASS_RN || sum->modifiers.flags & ~(user->modifiers.flags & SASS_FTZ))
            continue;
        for (unsigned j = 0; j < 2; j++) {
            if (!is_negative_zero(sum->sources[j]))
                continue;
            struct ir_operand inner = source.absolute ? ir_absolute(sum->sources[!j]) : sum->sources[!j];
            set_source(compilation, user, i, source.negate ? ir_negated(inner) : inner);
            break;
        }
    }
}

/* Moves a number that is added to an address into the access. */
static void fold_offset(struct compilation *compilation, struct ir_instruction *access, unsigned base_slot,
                        unsigned offset_slot, unsigned bits)
{
    struct ir_operand base = ir_source(access, base_slot);
    int64_t offset = (int32_t)ir_source(access, offset_slot).number;
    if (base.kind == IR_VECTOR) {
        const struct ir_instruction *sum = made_by(compilation, base, IR_MULTIPLY_ADD_64);
        uint64_t factor, added;
        if (!sum || !is_number_64(sum->sources[1], &factor) || factor != 1 || !is_number_64(sum->sources[2], &added) ||
            !fits_offset(added, bits))
            return;
        base = sum->sources[0];
        offset += (int64_t)added;
    } else {
        uint32_t added = 0;
        if (is_number(base))
            added = base.number, base.number = 0;
        else if (!strip_number(compilation, &base, &added) || has_modifier(base))
            return;
        offset += (int32_t)added;
    }
    if (!fits_offset(offset, bits))
        return;
    set_source(compilation, access, base_slot, base);
    set_source(compilation, access, offset_slot, ir_immediate(offset));
}

static bool fold_constant_load(struct compilation *compilation, struct ir_instruction *load)
{
    struct ir_operand index = ir_source(load, 1), *constant = &load->sources[0];
    uint32_t added = 0;
    if (is_number(index))
        added = index.number, index = IR_NOTHING;
    else if (!is_zero(index) && (!strip_number(compilation, &index, &added) || has_modifier(index)))
        return false;
    if ((int32_t)added < 0 || constant->number + added > INT16_MAX)
        return false;
    constant->number += added;
    set_source(compilation, load, 1, index);
    unsigned type = load->modifiers.type, width = ir_width(load->results);
    if (!is_zero(index) || (type && sass_type_bits(type) < WORD_BITS) || width > 2 || constant->number % WORD_BYTES)
        return false;
    return become_copy(compilation, load,
                       width == 1 ? *constant
                                  : ir_constant_64(compilation->function, constant->bank, constant->number));
}

bool fold(struct compilation *compilation, struct ir_instruction *instruction)
{
    if (instruction->opcode == SASS_LDGSTS) {
        if (equals_number(ir_source(instruction, IR_COPY_ZEROS), 0))
            instruction->modifiers.flags &= ~SASS_ZFILL;
        if (!(instruction->modifiers.flags & SASS_ZFILL))
            fold_offset(compilation, instruction, SASS_ADDRESS_BASE, SASS_ADDRESS_OFFSET, COPY_OFFSET_BITS);
        fold_offset(compilation, instruction, SASS_DATA, SASS_SECOND_DATA, COPY_SHARED_OFFSET_BITS);
    } else if (has_address(instruction) && instruction->opcode != SASS_QSPC && instruction->opcode != SASS_CCTL) {
        fold_offset(compilation, instruction, SASS_ADDRESS_BASE, SASS_ADDRESS_OFFSET, OFFSET_BITS);
    }
    if (is_warpgroup_product(instruction) && is_false(ir_source(instruction, ACCUMULATES)))
        instruction->sources[ADDEND] = IR_NOTHING;
    if (!has_one_result(instruction))
        return false;
    switch (instruction->opcode) {
    case SASS_MOV: return become_copy(compilation, instruction, instruction->sources[0]);
    case SASS_IADD3: return is_plain_sum(instruction) && fold_sum(compilation, instruction);
    case SASS_IMAD: return is_plain_sum(instruction) && fold_product(compilation, instruction);
    case SASS_SHF: return fold_shift(compilation, instruction);
    case SASS_LOP3:
    case SASS_PLOP3: return fold_logic(compilation, instruction);
    case SASS_ISETP: return fold_comparison(compilation, instruction);
    case SASS_SEL: return fold_choice(compilation, instruction);
    case SASS_BMSK: return fold_mask(compilation, instruction);
    case SASS_PRMT: return fold_permutation(compilation, instruction);
    case SASS_FADD:
    case SASS_FMUL:
    case SASS_FSETP:
    case SASS_FMNMX: take_in_signs(compilation, instruction, SASS_FADD, 2); return false;
    case SASS_FFMA: take_in_signs(compilation, instruction, SASS_FADD, 3); return false;
    case SASS_MUFU:
        if (instruction->modifiers.mode < SASS_MUFU_RCP64H &&
            (!instruction->modifiers.type || instruction->modifiers.type == SASS_F32))
            take_in_signs(compilation, instruction, SASS_FADD, 1);
        return false;
    case SASS_DADD:
    case SASS_DMUL:
    case SASS_DSETP:
    case SASS_DFMA: take_in_signs(compilation, instruction, SASS_DADD, 3); return false;
    case SASS_LDC: return !is_guarded(instruction) && fold_constant_load(compilation, instruction);
    case IR_MULTIPLY_ADD_64: return !is_guarded(instruction) && fold_wide(compilation, instruction);
    default: return false;
    }
}
