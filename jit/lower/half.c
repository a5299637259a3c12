/* f16 and bf16. The machine always works on pairs; for a single half, the upper lane computes what nobody reads. */
#include "jit/lower/lowering.h"

enum { FIRST_HALF_TARGET = 53, BF16_ONES = 0x3f803f80 };

enum sass_type half_pair_type(enum ptx_type type)
{
    return type == TYPE_BF16 || type == TYPE_BF16X2 ? SASS_BF16X2 : SASS_F16X2;
}

static struct sass_modifiers take_half_modifiers(struct lowering *self, enum ptx_type type)
{
    need_target(self, FIRST_HALF_TARGET);
    struct sass_modifiers modifiers = {.type = half_pair_type(type)};
    if (modifiers.type == SASS_F16X2)
        modifiers.flags = take_flag(self, DOT_FTZ, SASS_FTZ);
    return modifiers;
}

void lower_half_arithmetic(struct lowering *self)
{
    enum ptx_type type = take_type(self, HALF_TYPES);
    struct sass_modifiers modifiers = take_half_modifiers(self, type);
    if (modifiers.type == SASS_F16X2)
        modifiers.flags |= take_flag(self, DOT_SAT, SASS_SAT);
    datum a = source(self, 1, type), b = source(self, 2, type), value;
    if (self->opcode == PTX_FMA) {
        need(self, DOT_RN);
        modifiers.flags |= modifiers.flags ? 0 : take_flag(self, DOT_OOB, SASS_OOB);
        modifiers.flags |= modifiers.flags & SASS_SAT ? 0 : take_flag(self, DOT_RELU, SASS_RELU);
        value = WORD(self, HFMA2, modifiers, a, b, source(self, 3, type));
    } else {
        value = self->opcode == PTX_MUL ? WORD(self, HMUL2, modifiers, a, b)
                                        : WORD(self, HADD2, modifiers, a, self->opcode == PTX_SUB ? ir_negated(b) : b);
        self->builder.block->last->flags |= take(self, DOT_RN) ? 0 : IR_MAY_FUSE;
    }
    result(self, type, value);
}

void lower_half_sign(struct lowering *self)
{
    enum ptx_type type = take_type(self, HALF_TYPES);
    datum a = source(self, 1, type);
    a = self->opcode == PTX_NEG ? ir_negated(a) : ir_absolute(a);
    struct sass_modifiers modifiers = take_half_modifiers(self, type);
    result(self, type,
           sass_takes(target_of(self), SASS_HADD2, &modifiers)
               ? WORD(self, HADD2, modifiers, a, NEGATIVE_HALF_ZEROS)
               : WORD(self, HFMA2, modifiers, a, ir_immediate(BF16_ONES), NEGATIVE_HALF_ZEROS));
}

void lower_half_extreme(struct lowering *self)
{
    enum ptx_type type = take_type(self, HALF_TYPES);
    struct sass_modifiers modifiers = take_half_modifiers(self, type);
    modifiers.flags |= take_flag(self, DOT_KEEP_NAN, SASS_KEEP_NAN);
    datum a = source(self, 1, type), b = source(self, 2, type);
    if (take(self, DOT_XORSIGN)) {
        need(self, DOT_ABS);
        modifiers.flags |= SASS_XORSIGN;
        a = ir_absolute(a);
        b = ir_absolute(b);
    }
    result(self, type, WORD(self, HMNMX2, modifiers, a, b, ir_boolean(self->opcode == PTX_MIN)));
}
