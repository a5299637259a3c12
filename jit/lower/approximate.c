/* The .approx and .full forms. MUFU flushes subnormals, so without .ftz a small operand is scaled up first. */
#include "jit/lower/lowering.h"

#include <float.h>
#include <math.h>

enum { UPSCALE_EXPONENT = 24, F64_UPSCALE_EXPONENT = 54 };
#define UPSCALE 0x1p24
#define LARGEST_INVERTIBLE 0x1p126 /* its reciprocal is the smallest normal number */
#define DOWNSCALE 0.25

static datum unit(struct lowering *self, enum sass_mufu_mode mode, datum a)
{
    datum value = WORD(self, MUFU, IR_WITH(.mode = mode), a);
    self->builder.block->last->flags |= IR_MAY_FUSE;
    return value;
}

static datum is_below_normal(struct lowering *self, datum a)
{
    return float_compare(self, SASS_COMPARE_LT, ir_absolute(a), float_like(self, a, is_long(a) ? DBL_MIN : FLT_MIN));
}

static datum scaled_if(struct lowering *self, datum condition, datum a, double factor)
{
    return choose(self, condition, float_multiply(self, IR_PLAIN, a, float_like(self, a, factor)), a);
}

/* The factor that brings a divisor to where MUFU.RCP works, or IR_NOTHING if none is needed. */
static datum divisor_scale(struct lowering *self, datum b, bool minds_small, bool minds_large)
{
    datum scale = float_like(self, b, 1);
    if (minds_small)
        scale = choose(self, is_below_normal(self, b), float_like(self, b, UPSCALE), scale);
    if (minds_large)
        scale =
            choose(self, float_compare(self, SASS_COMPARE_GT, ir_absolute(b), float_like(self, b, LARGEST_INVERTIBLE)),
                   float_like(self, b, DOWNSCALE), scale);
    return minds_small || minds_large ? scale : IR_NOTHING;
}

void lower_approximate_divide(struct lowering *self)
{
    bool is_full = need_one(self, DOT_APPROX, DOT_FULL) == DOT_FULL;
    enum ptx_type type = take_type(self, TYPE_SET(F32));
    struct sass_modifiers modifiers = {take_flag(self, DOT_FTZ, SASS_FTZ)};
    datum a = source(self, 1, type), b = source(self, 2, type);
    datum scale = divisor_scale(self, b, !modifiers.flags, is_full);
    if (scale.kind != IR_NONE) {
        a = float_multiply(self, modifiers, a, scale);
        b = float_multiply(self, modifiers, b, scale);
    }
    result(self, type, float_multiply(self, modifiers, unit(self, SASS_MUFU_RCP, b), a));
}

static datum exponential(struct lowering *self, datum a)
{
    datum is_small = float_compare(self, SASS_COMPARE_LT, a, float_like(self, a, FLT_MIN_EXP - 1));
    datum power = unit(self, SASS_MUFU_EX2, scaled_if(self, is_small, a, 0.5));
    return choose(self, is_small, float_multiply(self, IR_PLAIN, power, power), power);
}

static datum with_subnormals(struct lowering *self, enum sass_mufu_mode mode, datum a)
{
    if (mode == SASS_MUFU_EX2)
        return exponential(self, a);
    if (mode == SASS_MUFU_RCP) {
        datum scale = divisor_scale(self, a, true, true);
        return float_multiply(self, IR_PLAIN, unit(self, mode, float_multiply(self, IR_PLAIN, a, scale)), scale);
    }
    datum is_small = is_below_normal(self, a), value = unit(self, mode, scaled_if(self, is_small, a, UPSCALE));
    if (mode == SASS_MUFU_LG2)
        return choose(self, is_small, float_add(self, IR_PLAIN, value, float_like(self, a, -UPSCALE_EXPONENT)), value);
    return scaled_if(self, is_small, value, ldexp(1, (mode == SASS_MUFU_RSQ ? 1 : -1) * UPSCALE_EXPONENT / 2));
}

static datum single_precision(struct lowering *self, enum sass_mufu_mode mode, datum a)
{
    if (mode == SASS_MUFU_TANH)
        return unit(self, mode, a);
    bool flushes = take(self, DOT_FTZ);
    bool is_periodic = mode == SASS_MUFU_SIN || mode == SASS_MUFU_COS;
    if (is_periodic && flushes && take(self, DOT_TURNS))
        return unit(self, mode, a);
    if (is_periodic) /* the unit takes turns, not radians */
        return unit(self, mode, float_multiply(self, IR_WITH(.round = SASS_RZ), a, float_like(self, a, M_1_PI / 2)));
    return flushes ? unit(self, mode, a) : with_subnormals(self, mode, a);
}

/* With e = 1 - a y^2, the series of y / sqrt(1 - e) starts y + y e (1/2 + 3/8 e). */
datum refine_inverse_root(struct lowering *self, datum a, datum seed)
{
    datum square = float_multiply(self, IR_PLAIN, seed, seed);
    datum error = float_fused(self, IR_PLAIN, a, ir_negated(square), float_like(self, a, 1));
    datum series = float_fused(self, IR_PLAIN, error, float_like(self, a, 3.0 / 8), float_like(self, a, 0.5));
    return float_fused(self, IR_PLAIN, series, float_multiply(self, IR_PLAIN, seed, error), seed);
}

static datum double_precision(struct lowering *self, enum sass_mufu_mode mode, datum a)
{
    if (mode == SASS_MUFU_RCP)
        need(self, DOT_FTZ);
    if (mode == SASS_MUFU_RCP || take(self, DOT_FTZ))
        return pair(self, ZERO, unit(self, mode == SASS_MUFU_RCP ? SASS_MUFU_RCP64H : SASS_MUFU_RSQ64H, high_word(a)));
    datum is_small = is_below_normal(self, a);
    a = scaled_if(self, is_small, float_multiply(self, IR_PLAIN, a, float_like(self, a, 1)),
                  ldexp(1, F64_UPSCALE_EXPONENT));
    datum seed = pair(self, ZERO, unit(self, SASS_MUFU_RSQ64H, high_word(a)));
    datum refined = refine_inverse_root(self, a, seed); /* NaN for zero and infinity, where the seed is exact */
    datum value = choose(self, float_compare(self, SASS_COMPARE_NUM, refined, refined), refined, seed);
    return scaled_if(self, is_small, value, ldexp(1, F64_UPSCALE_EXPONENT / 2));
}

static datum half_precision(struct lowering *self, enum sass_mufu_mode mode, enum ptx_type type, datum a)
{
    struct sass_modifiers modifiers = {.type = half_pair_type(type) == SASS_F16X2 ? SASS_F16 : SASS_BF16, .mode = mode};
    if (mode == SASS_MUFU_EX2 && modifiers.type == SASS_BF16)
        need(self, DOT_FTZ);
    datum low = WORD(self, MUFU, modifiers, a);
    if (type_bits(type) == HALF_BITS)
        return low;
    a.swizzle = SASS_H1;
    return permute(self, low, WORD(self, MUFU, modifiers, a), PICK_LOW_HALVES);
}

void lower_approximation(struct lowering *self)
{
    enum sass_mufu_mode mode;
    uint64_t types = TYPE_SET(F32);
    switch (self->opcode) {
    case PTX_SIN: mode = SASS_MUFU_SIN; break;
    case PTX_COS: mode = SASS_MUFU_COS; break;
    case PTX_LG2: mode = SASS_MUFU_LG2; break;
    case PTX_SQRT: mode = SASS_MUFU_SQRT; break;
    case PTX_EX2:
    case PTX_TANH:
        mode = self->opcode == PTX_EX2 ? SASS_MUFU_EX2 : SASS_MUFU_TANH;
        types |= HALF_TYPES;
        break;
    default: mode = self->opcode == PTX_RCP ? SASS_MUFU_RCP : SASS_MUFU_RSQ; types = FLOAT_TYPES;
    }
    need(self, DOT_APPROX);
    enum ptx_type type = take_type(self, types);
    datum a = source(self, 1, type);
    result(self, type,
           type == TYPE_F32   ? single_precision(self, mode, a)
           : type == TYPE_F64 ? double_precision(self, mode, a)
                              : half_precision(self, mode, type, a));
}
