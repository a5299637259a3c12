/* The forms of PTX that need a later `.target` than any of their words does. */
#include "jit/lower/lowering.h"

enum { SM_80 = 80, TILE = 8 };

static bool names_type(const struct ptx_mnemonic *mnemonic, uint64_t types)
{
    for (unsigned index = 0; index < mnemonic->type_count; index++)
        if (is_among(mnemonic->types[index], types))
            return true;
    return false;
}

static unsigned oldest_for_conversion(const struct lowering *self, const struct ptx_mnemonic *mnemonic)
{
    enum ptx_type to = mnemonic->types[0], from = mnemonic->types[mnemonic->type_count - 1];
    if (to == TYPE_TF32)
        return has(self, DOT_RNA) ? 0 : PTX_SM_90;
    if (from == TYPE_BF16)
        return to == TYPE_F32 && !has(self, DOT_FTZ) ? 0 : PTX_SM_90;
    if (to == TYPE_BF16)
        return from == TYPE_F32 ? 0 : PTX_SM_90;
    return to == TYPE_F16X2 && from == TYPE_F32 ? SM_80 : 0;
}

static unsigned oldest_for_product(const struct lowering *self, const struct ptx_mnemonic *mnemonic)
{
    struct ptx_shape shape = mnemonic->shape;
    if (names_type(mnemonic, TYPE_SET(F64)))
        return shape.m > TILE ? PTX_SM_90 : SM_80;
    if (self->opcode == PTX_WMMA)
        return shape.k == TILE || has(self, DOT_AND) ? SM_80 : 0;
    bool is_turing = shape.m == TILE ? !has(self, DOT_AND) : shape.k == TILE;
    return is_turing ? 0 : SM_80;
}

static unsigned oldest_target(const struct lowering *self, const struct ptx_mnemonic *mnemonic)
{
    switch (self->opcode) {
    case PTX_CVT: return oldest_for_conversion(self, mnemonic);
    case PTX_MMA:
    case PTX_WMMA: return oldest_for_product(self, mnemonic);
    case PTX_MIN:
    case PTX_MAX: return has(self, DOT_RELU) ? PTX_SM_90 : names_type(mnemonic, HALF_TYPES) ? SM_80 : 0;
    case PTX_ADD:
    case PTX_SUB:
    case PTX_MUL:
    case PTX_SET:
    case PTX_SETP:
    case PTX_EX2:
    case PTX_TANH:
    case PTX_ATOM:
    case PTX_RED: return names_type(mnemonic, TYPE_SET(BF16) | TYPE_SET(BF16X2)) ? PTX_SM_90 : 0;
    default: return 0;
    }
}

void check_availability(struct lowering *self)
{
    if (self->function->declared.source->target < PTX_SM_90 && self->instruction->mnemonic->type_count)
        need_target(self, oldest_target(self, self->instruction->mnemonic));
}
