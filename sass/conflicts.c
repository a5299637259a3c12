/* Combinations that the bits can express and the hardware lacks. An instruction may leave its types to the defaults. */
#include "sass/table.h"

enum { HALF_BITS = 16, WORD_BITS = 32, DOUBLE_WORD_BITS = 64 };

static bool is_zero_register(const struct sass_operand *operand)
{
    return operand->kind == SASS_NONE || (operand->kind == SASS_REGISTER && operand->index == SASS_ZERO_REGISTER);
}

static const char *atomic_conflict(const struct target *target, const struct sass_instruction *instruction)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    bool swaps = modifiers->mode >= SASS_ATOMIC_EXCH;
    if (target->architecture < AMPERE &&
        (modifiers->order == SASS_MMIO_GPU || modifiers->order == SASS_MMIO_SYS || modifiers->order == SASS_WEAK ||
         modifiers->order == SASS_WEAK_CTA || modifiers->order == SASS_WEAK_GPU) &&
        instruction->opcode != SASS_ATOMS)
        return "an atomic must be strong";
    if (target->architecture < HOPPER && instruction->sources[SASS_ADDRESS_DESCRIPTOR].kind != SASS_NONE &&
        is_zero_register(&instruction->sources[SASS_ADDRESS_BASE]))
        return "RZ is no base beside a descriptor";
    if (target->architecture < AMPERE && instruction->opcode == SASS_ATOMG && modifiers->mode == SASS_ATOMIC_CAS &&
        is_zero_register(&instruction->sources[SASS_DATA]))
        return "the value to compare with cannot be RZ";
    if (modifiers->type == SASS_U128 && !swaps)
        return "128 bits can only be exchanged or swapped";
    if (modifiers->type == SASS_S64 && swaps)
        return "a swap has no sign";
    if (instruction->opcode == SASS_ATOMS && sass_type_bits(modifiers->type) == DOUBLE_WORD_BITS && !swaps)
        return "64 bits of shared memory can only be exchanged or swapped";
    if (instruction->opcode == SASS_REDAS && modifiers->type == SASS_S64)
        return "there is no signed 64-bit type";
    return NULL;
}

static const char *conversion_conflict(const struct target *target, const struct sass_instruction *instruction)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    enum sass_type type = modifiers->type, source_type = modifiers->source_type;
    switch (instruction->opcode) {
    case SASS_MUFU:
        if ((modifiers->mode == SASS_MUFU_RCP64H || modifiers->mode == SASS_MUFU_RSQ64H) &&
            sass_type_bits(type) == HALF_BITS)
            return "the 64H functions take no type";
        break;
    case SASS_F2F:
        if (type == source_type)
            return "the two types are the same";
        break;
    case SASS_F2FP:
    case SASS_UF2FP:
        if (modifiers->round != SASS_RN && (source_type > SASS_F32 || source_type == SASS_F16 || type > SASS_F32))
            return "8-bit floats round to nearest only";
        if (modifiers->flags & SASS_SATFINITE &&
            ((type == SASS_TF32 && target->architecture < BLACKWELL) || modifiers->mode == SASS_UNPACK_B))
            return "this conversion does not saturate";
        return NULL;
    default: break;
    }
    const struct sass_operand *source = &instruction->sources[0];
    enum sass_type from = source_type ? source_type : type;
    if (source->kind != SASS_IMMEDIATE || sass_type_bits(from) >= WORD_BITS)
        return NULL;
    if (from != SASS_F16 && from != SASS_BF16)
        return "a narrow source cannot be an immediate";
    if (source->value > UINT16_MAX)
        return "the immediate is wider than a half";
    return NULL;
}

static const char *matrix_conflict(const struct sass_instruction *instruction)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    bool is_tf32 = modifiers->source_type == SASS_TF32;
    enum sass_shape tf32_only = modifiers->flags & SASS_SPARSE ? SASS_M16N8K8 : SASS_M16N8K4;
    enum sass_shape halves_only = modifiers->flags & SASS_SPARSE ? SASS_M16N8K32 : SASS_M16N8K16;
    if (modifiers->shape == (is_tf32 ? halves_only : tf32_only))
        return "the shape does not suit the factors' type";
    if (modifiers->type == SASS_F16 && (is_tf32 || modifiers->source_type == SASS_BF16))
        return "these factors need an F32 sum";
    return NULL;
}

static const char *address_conflict(const struct target *target, const struct sass_instruction *instruction)
{
    const struct sass_operand *sources = instruction->sources;
    bool adds_uniform = sources[SASS_ADDRESS_UNIFORM].kind != SASS_NONE;
    bool is_remote = instruction->opcode == SASS_STAS || instruction->opcode == SASS_REDAS;
    bool is_wide = instruction->modifiers.flags & SASS_E && !(instruction->modifiers.flags & SASS_BASE32);
    if (is_zero_register(&sources[SASS_ADDRESS_BASE]) &&
        (is_remote || (adds_uniform && is_wide && target->architecture >= HOPPER)))
        return "RZ is no 64-bit base beside a uniform address";
    return NULL;
}

const char *sass_conflict(const struct target *target, const struct sass_instruction *instruction)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    const struct sass_operand *sources = instruction->sources;
    switch (instruction->opcode) {
    case SASS_MUFU:
    case SASS_I2F:
    case SASS_F2I:
    case SASS_F2F:
    case SASS_F2FP:
    case SASS_UF2FP:
    case SASS_UI2F:
    case SASS_UF2F:
    case SASS_UF2I:
    case SASS_UFRND:
    case SASS_FRND: return conversion_conflict(target, instruction);
    case SASS_HADD2:
        return modifiers->type == SASS_F32 && (!is_zero_register(&sources[0]) || sources[0].reuse) &&
                       target->architecture >= AMPERE
                   ? "with F32, source 0 is RZ"
                   : NULL;
    case SASS_LD ... SASS_STS:
    case SASS_QSPC:
    case SASS_LDGSTS:
    case SASS_STAS: return address_conflict(target, instruction);
    case SASS_ATOM ... SASS_REDG:
    case SASS_REDAS: return atomic_conflict(target, instruction) ?: address_conflict(target, instruction);
    case SASS_SYNCS:
        return modifiers->mode == SASS_SYNCS_ARRIVE_RED && modifiers->flags & SASS_NO_COMPLETE ? "RED gives no count"
                                                                                               : NULL;
    case SASS_ULDC_GLOBAL:
        return sources[SASS_ADDRESS_UNIFORM].index == SASS_ZERO_UNIFORM ? "the address cannot be URZ" : NULL;
    case SASS_CREDUX:
        return modifiers->flags && modifiers->type != SASS_F32 ? "only floats take these modifiers" : NULL;
    case SASS_DADD ... SASS_CLMAD:
    case SASS_DMMA:
        return target->architecture >= SMALL_BLACKWELL && (sources[0].reuse || sources[1].reuse || sources[2].reuse)
                   ? "doubles have no operand cache here"
                   : NULL;
    case SASS_LDG_256:
    case SASS_STG_256: return is_zero_register(&sources[SASS_ADDRESS_BASE]) ? "the address cannot be RZ" : NULL;
    case SASS_FADD2 ... SASS_FFMA2:
        for (unsigned index = 0; index < SASS_MAX_SOURCES; index++)
            if (sources[index].invert && sources[index].swizzle == SASS_AS_F32)
                return "one float has no high half to negate";
        return NULL;
    case SASS_HMMA: return matrix_conflict(instruction);
    case SASS_TEX ... SASS_SURED:
        if (sources[2].kind == SASS_NONE ? sources[SASS_HANDLE_WORD].kind == SASS_NONE
                                         : sources[2].index == SASS_ZERO_UNIFORM)
            return "the handle needs a register";
        if (sources[0].kind == SASS_NONE ||
            (sources[0].kind == SASS_REGISTER && sources[0].index == SASS_ZERO_REGISTER))
            return "the coordinates cannot be RZ";
        return NULL;
    case SASS_BAR:
        if (sources[0].kind == SASS_REGISTER && sources[1].kind == SASS_REGISTER &&
            sources[0].index != sources[1].index)
            return "the number and the count must share a register";
        return NULL;
    case SASS_DEPBAR: return sources[0].value >= SASS_SCOREBOARD_COUNT ? "there are only 6 scoreboards" : NULL;
    default: return NULL;
    }
}
