/* The video instructions. The machine has kept only the sum of byte differences; the rest is spelled out. */
#include "jit/lower/lowering.h"

#include <string.h>

enum { SCALE_7 = 7, SCALE_15 = 15 };

/* Reads a register without its selector and its sign. */
static datum read_whole(struct lowering *self, const struct ptx_operand *operand)
{
    struct ptx_operand whole = *operand;
    if (whole.kind == OPERAND_REGISTER)
        whole.value = 0;
    whole.is_negated &= self->opcode != PTX_VMAD;
    return read_operand(self, &whole, TYPE_B32);
}

static void write_whole(struct lowering *self, datum value)
{
    struct ptx_operand whole = *take_operand(self, 0);
    whole.value = 0;
    write_operand(self, &whole, TYPE_B32, value);
}

static struct ptx_selector selector_of(const struct ptx_operand *operand)
{
    return operand->kind == OPERAND_REGISTER ? operand->selector : (struct ptx_selector){0};
}

static struct ptx_selector single_selector(struct lowering *self, const struct ptx_operand *operand)
{
    struct ptx_selector selector = selector_of(operand);
    if (selector.count > 1 || selector.lanes[0] * selector.lane_bits >= WORD_BITS)
        reject(self, operand, "this selector must pick one byte or one half");
    return selector;
}

/* The picked part of an operand, in 64 bits. */
static datum read_part(struct lowering *self, unsigned index, bool with_sign)
{
    const struct ptx_operand *operand = take_operand(self, index);
    struct ptx_selector selector = single_selector(self, operand);
    datum value = read_whole(self, operand);
    if (selector.count)
        value = extract(self, value, selector.lanes[0] * selector.lane_bits / 8, selector.lane_bits / 8, with_sign);
    return ir_extend(&self->builder, value, with_sign);
}

static bool take_sign(struct lowering *self)
{
    return is_signed(take_type(self, WORD_INTEGER_TYPES));
}

static datum clamped(struct lowering *self, datum value, unsigned bits, bool with_sign)
{
    int64_t most = ((int64_t)1 << (bits - with_sign)) - 1;
    value = extreme(self, value, number_like(self, value, most), true, true);
    return extreme(self, value, number_like(self, value, with_sign ? ~most : 0), true, false);
}

/* On signed numbers that are wide enough for the result. */
static datum operate(struct lowering *self, enum ptx_modifier relation, datum a, datum b)
{
    switch (self->opcode) {
    case PTX_VADD ... PTX_VADD4: return add(self, a, b);
    case PTX_VSUB ... PTX_VSUB4: return subtract(self, a, b);
    case PTX_VABSDIFF ... PTX_VABSDIFF4: return magnitude(self, subtract(self, a, b));
    case PTX_VMIN ... PTX_VMIN4: return extreme(self, a, b, true, true);
    case PTX_VMAX ... PTX_VMAX4: return extreme(self, a, b, true, false);
    case PTX_VSHL: return shift_left(self, a, low_word(b));
    case PTX_VSHR: return shift_right(self, a, low_word(b), true);
    case PTX_VAVRG2 ... PTX_VAVRG4: { /* a half rounds away from zero */
        datum sum = add(self, a, b), is_negative = compare(self, SASS_COMPARE_LT, sum, ZERO, true);
        return shift_right(self, choose(self, is_negative, sum, add(self, sum, ir_immediate(1))), ir_immediate(1),
                           true);
    }
    default:
        return choose(self, compare(self, SASS_COMPARE_LT + (relation - DOT_LT), a, b, true), number_like(self, a, 1),
                      number_like(self, a, 0));
    }
}

static enum ptx_modifier take_relation(struct lowering *self)
{
    return self->opcode >= PTX_VSET && self->opcode <= PTX_VSET4 ? need_one(self, DOT_LT, DOT_GE) : DOT_NONE;
}

void lower_video(struct lowering *self)
{
    enum ptx_modifier relation = take_relation(self);
    bool result_is_signed = !relation && take_sign(self);
    datum a = read_part(self, 1, take_sign(self)), b = read_part(self, 2, take_sign(self));
    if (self->opcode == PTX_VSHL || self->opcode == PTX_VSHR)
        b = need_one(self, DOT_CLAMP, DOT_WRAP) == DOT_WRAP
                ? masked(self, low_word(b), WORD_BITS - 1)
                : extreme(self, low_word(b), ir_immediate(WORD_BITS), false, true);
    datum value = operate(self, relation, a, b);
    if (self->opcode == PTX_VSHL) /* the unit has 34 bits */
        value =
            pair(self, low_word(value), WORD(self, SGXT, IR_WITH(.type = SASS_S32), high_word(value), ir_immediate(2)));

    struct ptx_selector merge = single_selector(self, take_operand(self, 0));
    if (!relation && take(self, DOT_SAT))
        value = clamped(self, value, merge.count ? merge.lane_bits : WORD_BITS, result_is_signed);
    enum ptx_modifier second = merge.count ? DOT_NONE : take_one(self, DOT_ADD, DOT_MAX);
    if (second) {
        datum c = ir_extend(&self->builder, source(self, 3, TYPE_B32), result_is_signed);
        value = second == DOT_ADD ? add(self, value, c) : extreme(self, value, c, true, second == DOT_MIN);
    } else if (merge.count) {
        value = insert(self, source(self, 3, TYPE_B32), merge.lanes[0] * merge.lane_bits / 8, merge.lane_bits / 8,
                       low_word(value));
    } else if (operand_count(self) > 3) {
        source(self, 3, TYPE_B32); /* the result replaces all of it */
    }
    write_whole(self, low_word(value));
}

void lower_video_multiply(struct lowering *self)
{
    take_sign(self);
    bool a_is_signed = take_sign(self), b_is_signed = take_sign(self);
    bool negates_product = take_operand(self, 1)->is_negated != take_operand(self, 2)->is_negated;
    bool negates_addend = take_operand(self, 3)->is_negated;
    bool with_sign = a_is_signed || b_is_signed || negates_product || negates_addend;
    if (has(self, DOT_SAT) && !selector_of(take_operand(self, 1)).count && !selector_of(take_operand(self, 2)).count &&
        !a_is_signed && !b_is_signed && with_sign)
        refuse(self, "a negated product of two whole unsigned words needs more than 64 bits");
    datum a = read_part(self, 1, a_is_signed), value = multiply(self, a, read_part(self, 2, b_is_signed));
    datum c = read_whole(self, take_operand(self, 3));
    c = ir_extend(&self->builder, c, with_sign);
    value = negates_product ? subtract(self, c, value) : (negates_addend ? subtract : add)(self, value, c);
    if (take(self, DOT_PO))
        value = add(self, value, long_immediate(self, 1));
    enum ptx_modifier scale = take_one(self, DOT_SHR7, DOT_SHR15);
    if (scale)
        value = shift_right(self, value, ir_immediate(scale == DOT_SHR7 ? SCALE_7 : SCALE_15), with_sign);
    if (take(self, DOT_SAT))
        value = with_sign ? clamped(self, value, WORD_BITS, true)
                          : extreme(self, value, long_immediate(self, UINT32_MAX), false, true);
    result(self, TYPE_B32, low_word(value));
}

/* Which of the lanes of a and then b feeds `lane` of operand `index`. */
static unsigned picked_lane(struct lowering *self, unsigned index, unsigned lanes, unsigned lane)
{
    const struct ptx_operand *operand = take_operand(self, index);
    struct ptx_selector selector = selector_of(operand);
    if (!selector.count)
        return (index - 1) * lanes + lane;
    if (selector.count != lanes || selector.lane_bits * lanes != WORD_BITS ||
        selector.lanes[lanes - 1 - lane] >= 2 * lanes)
        reject(self, operand, "this selector must name one lane of the operands for each of the %u", lanes);
    return selector.lanes[lanes - 1 - lane];
}

static unsigned written_lanes(struct lowering *self, unsigned lanes)
{
    struct ptx_selector selector = selector_of(take_operand(self, 0));
    unsigned mask = selector.count ? 0 : (1U << lanes) - 1;
    for (unsigned index = 0; index < selector.count; index++)
        mask |= 1U << selector.lanes[index];
    if (mask >> lanes || (selector.count && selector.lane_bits * lanes != WORD_BITS))
        reject(self, take_operand(self, 0), "this mask names a lane that the result lacks");
    return mask;
}

void lower_video_lanes(struct lowering *self)
{
    const char *name = ptx_opcodes[self->opcode].text;
    unsigned lanes = name[strlen(name) - 1] - '0', bytes = WORD_BYTES / lanes, mask = written_lanes(self, lanes);
    enum ptx_modifier relation = take_relation(self);
    bool result_is_signed = !relation && take_sign(self), is_signed_operand[2];
    is_signed_operand[0] = take_sign(self);
    is_signed_operand[1] = take_sign(self);
    bool sums = take(self, DOT_ADD), saturates = !sums && !relation && take(self, DOT_SAT);
    datum words[] = {read_whole(self, take_operand(self, 1)), read_whole(self, take_operand(self, 2))};
    datum value = source(self, 3, TYPE_B32);

    bool is_plain = mask == (1U << lanes) - 1 && !selector_of(take_operand(self, 1)).count &&
                    !selector_of(take_operand(self, 2)).count;
    if (self->opcode == PTX_VABSDIFF4 && sass_has(target_of(self), SASS_VABSDIFF4) && is_plain && !saturates &&
        !is_signed_operand[0] && !is_signed_operand[1]) {
        write_whole(self, WORD(self, VABSDIFF4, IR_WITH(sums ? SASS_ACC : 0, SASS_U8), words[0], words[1],
                               sums ? value : ZERO));
        return;
    }
    FOR_EACH_BIT (lane, mask) {
        datum parts[2];
        for (unsigned index = 0; index < COUNT_OF(parts); index++) {
            unsigned picked = picked_lane(self, 1 + index, lanes, lane);
            parts[index] =
                extract(self, words[picked / lanes], picked % lanes * bytes, bytes, is_signed_operand[index]);
        }
        datum part = operate(self, relation, parts[0], parts[1]);
        if (saturates)
            part = clamped(self, part, 8 * bytes, result_is_signed);
        value = sums ? add(self, value, part) : insert(self, value, lane * bytes, bytes, part);
    }
    write_whole(self, value);
}
