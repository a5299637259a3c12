/* Which registers an instruction touches. A form says where an operand starts; its length follows from the modifiers.
 */
#include "sass/table.h"

enum { REGISTER_BITS = 32, WARP_LANES = 32, PAIR = 2, QUAD = 4 };

unsigned sass_type_bits(enum sass_type type)
{
    static const uint8_t bits[SASS_TYPE_COUNT] = {
        [SASS_U2] = 2,       [SASS_S2] = 2,      [SASS_U4] = 4,     [SASS_S4] = 4,     [SASS_U8] = 8,
        [SASS_S8] = 8,       [SASS_E4M3] = 8,    [SASS_E5M2] = 8,   [SASS_U16] = 16,   [SASS_S16] = 16,
        [SASS_F16] = 16,     [SASS_BF16] = 16,   [SASS_U64] = 64,   [SASS_S64] = 64,   [SASS_F64] = 64,
        [SASS_F16X4] = 64,   [SASS_BF16X4] = 64, [SASS_F32X2] = 64, [SASS_U128] = 128, [SASS_F16X8] = 128,
        [SASS_BF16X8] = 128, [SASS_F32X4] = 128,
    };
    return type < SASS_TYPE_COUNT && bits[type] ? bits[type] : REGISTER_BITS;
}

static unsigned registers_for(enum sass_type type)
{
    return (sass_type_bits(type) + REGISTER_BITS - 1) / REGISTER_BITS;
}

/* ---- Matrices: a warp's lanes share the elements evenly ---- */

struct sass_shape_size sass_shape_size(enum sass_shape shape)
{
    static const struct sass_shape_size shapes[] = {
        [SASS_M8N8K4] = {8, 4},     [SASS_M8N8K16] = {8, 16},     [SASS_M8N8K32] = {8, 32},
        [SASS_M8N8K64] = {8, 64},   [SASS_M8N8K128] = {8, 128},   [SASS_M16N8K4] = {16, 4},
        [SASS_M16N8K8] = {16, 8},   [SASS_M16N8K16] = {16, 16},   [SASS_M16N8K32] = {16, 32},
        [SASS_M16N8K64] = {16, 64}, [SASS_M16N8K128] = {16, 128}, [SASS_M16N8K256] = {16, 256},
    };
    return shapes[shape % COUNT_OF(shapes)];
}

enum matrix { MATRIX_A, MATRIX_B, MATRIX_C };

static unsigned matrix_registers(const struct sass_instruction *instruction, enum matrix matrix)
{
    enum { COLUMNS = 8 };
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    unsigned rows = sass_shape_size(modifiers->shape).rows;
    unsigned depth = sass_shape_size(modifiers->shape).depth;
    unsigned factor_bits = 1, sum_bits = sass_type_bits(modifiers->type);
    if (instruction->opcode == SASS_DMMA)
        factor_bits = sum_bits = sass_type_bits(SASS_F64);
    else if (instruction->opcode == SASS_HMMA)
        factor_bits = sass_type_bits(modifiers->source_type ? modifiers->source_type : SASS_F16);
    else if (instruction->opcode == SASS_IMMA || instruction->opcode == SASS_QMMA)
        factor_bits = sass_type_bits(modifiers->source_type ? modifiers->source_type : SASS_U8);
    else if (instruction->opcode == SASS_HMMA_STEP)
        return PAIR;

    unsigned bits = matrix == MATRIX_C   ? rows * COLUMNS * sum_bits
                    : matrix == MATRIX_B ? depth * COLUMNS * factor_bits
                                         : rows * depth * factor_bits / (modifiers->flags & SASS_SPARSE ? 2 : 1);
    return bits / (WARP_LANES * REGISTER_BITS);
}

static unsigned warpgroup_sum_registers(const struct sass_modifiers *modifiers)
{
    return modifiers->columns * (modifiers->type == SASS_F16 ? PAIR : QUAD);
}

/* ---- Textures and surfaces ---- */

static unsigned coordinates_of(enum sass_dimension dimension)
{
    switch (dimension) {
    case SASS_1D:
    case SASS_1D_BUFFER: return 1;
    case SASS_2D:
    case SASS_1D_ARRAY: return 2;
    case SASS_4D:
    case SASS_CUBE_ARRAY: return 4;
    case SASS_5D: return 5;
    default: return 3;
    }
}

static unsigned texel_registers(const struct sass_instruction *instruction, unsigned destination)
{
    const struct sass_operand *mask = &instruction->sources[4];
    unsigned count = mask->kind == SASS_NONE ? QUAD : __builtin_popcount(mask->value & low_bits(QUAD));
    if (instruction->modifiers.type == SASS_F16X2)
        return 1;
    return destination == 0 ? MIN(count, PAIR) : count > PAIR ? count - PAIR : 1;
}

/* Source a has the layer and the coordinates, b the level, offsets and reference. With SCALAR they share the list. */
static unsigned texture_arguments(const struct sass_instruction *instruction, unsigned source)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    unsigned coordinates = coordinates_of(modifiers->dimension);
    unsigned offsets = (modifiers->flags & SASS_AOFFI) != 0;
    if (instruction->opcode == SASS_TXQ)
        return 1;
    if (instruction->opcode == SASS_TXD) {
        bool layered = modifiers->dimension == SASS_1D_ARRAY || modifiers->dimension == SASS_2D_ARRAY;
        return source == 0 ? coordinates + (offsets && !layered) : 2 * (coordinates - layered);
    }
    bool has_level = instruction->opcode != SASS_TLD4 && modifiers->mode >= SASS_LOD_BIAS;
    unsigned extras = has_level + offsets + ((modifiers->flags & (SASS_DEPTH_COMPARE | SASS_MULTISAMPLE)) != 0);
    if (modifiers->flags & SASS_SCALAR) {
        unsigned all = coordinates + extras;
        coordinates = (all + 1) / 2;
        extras = all / 2;
    }
    return source == 0 ? coordinates : MAX(extras, 1);
}

static unsigned surface_source_count(const struct sass_instruction *instruction, unsigned source)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    if (source == 0)
        return coordinates_of(modifiers->dimension);
    if (source == 1)
        return modifiers->flags & SASS_FORMATTED ? modifiers->part + 1U : registers_for(modifiers->type);
    return 1;
}

/* ---- Memory ---- */

/* Each half of an access of 32 bytes has registers only for the words that its part of the mask picks. */
static unsigned picked_words(const struct sass_operand *mask, unsigned half)
{
    return mask->kind == SASS_NONE ? QUAD : MAX(__builtin_popcount(mask->value >> half * QUAD & low_bits(QUAD)), 1);
}

static unsigned memory_source_count(const struct sass_instruction *instruction, unsigned source)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    bool is_wide = modifiers->flags & SASS_E;
    switch (source) {
    case SASS_ADDRESS_BASE:
        if (instruction->opcode == SASS_STAS || instruction->opcode == SASS_REDAS)
            return PAIR;
        return is_wide && !(modifiers->flags & SASS_BASE32) ? PAIR : 1;
    case SASS_ADDRESS_UNIFORM: return is_wide ? PAIR : 1;
    case SASS_ADDRESS_DESCRIPTOR: return PAIR;
    case SASS_DATA:
    case SASS_SECOND_DATA:
        if (instruction->opcode == SASS_STG_256)
            return picked_words(&instruction->sources[SASS_SECOND_DATA + 1], source - SASS_DATA);
        if (instruction->opcode == SASS_SYNCS)
            return modifiers->mode == SASS_SYNCS_EXCH ? PAIR : 1;
        if (instruction->opcode == SASS_LDGSTS || !(sass_opcodes[instruction->opcode].properties & SASS_STORES))
            return 1;
        return registers_for(modifiers->type);
    default: return 1;
    }
}

int32_t sass_constant_offset(const struct target *target, const struct sass_instruction *instruction)
{
    bool is_long = instruction->opcode == SASS_ULDC && target->architecture >= BLACKWELL;
    unsigned spare = REGISTER_BITS - (is_long ? LONG_CONSTANT_OFFSET_BITS : CONSTANT_OFFSET_BITS);
    return (int32_t)((uint32_t)instruction->sources[0].value << spare) >> spare;
}

unsigned sass_address_shift(const struct sass_instruction *instruction)
{
    bool may_scale =
        instruction->opcode == SASS_LDS || instruction->opcode == SASS_STS || instruction->opcode == SASS_ATOMS;
    return may_scale ? instruction->modifiers.submode : 0;
}

/* A shared destination comes with its barrier's address; a box starts with those two, or with one for a store. */
static unsigned bulk_source_count(const struct sass_instruction *instruction, unsigned source)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    bool is_tensor = instruction->opcode >= SASS_UTMALDG;
    if (source == 0 && is_tensor)
        return coordinates_of(modifiers->dimension) + (instruction->opcode == SASS_UTMALDG ? PAIR : 1);
    if (source == 1 && !is_tensor)
        return modifiers->mode == SASS_BULK_SHARED_FROM_GLOBAL ? PAIR : 1;
    return source == 2 ? 1 : PAIR;
}

unsigned sass_destination_count(const struct sass_instruction *instruction, unsigned destination)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    if (instruction->opcode >= SASS_TEX && instruction->opcode <= SASS_TXQ && destination < PAIR)
        return texel_registers(instruction, destination);
    if (instruction->opcode == SASS_LDG_256)
        return picked_words(&instruction->sources[SASS_SECOND_DATA], destination);
    if (destination > 0)
        return 1;
    switch (instruction->opcode) {
    case SASS_IMAD_WIDE:
    case SASS_UIMAD_WIDE:
    case SASS_UIADD3_64:
    case SASS_LEPC:
    case SASS_DADD:
    case SASS_DMUL:
    case SASS_DFMA:
    case SASS_CLMAD:
    case SASS_MOV_64:
    case SASS_UMOV_64:
    case SASS_SEL_64:
    case SASS_USEL_64:
    case SASS_FADD2 ... SASS_FFMA2:
    case SASS_SYNCS: return PAIR;
    case SASS_MOVM: return modifiers->type == SASS_U4 ? PAIR : 1;
    case SASS_CS2UR:
    case SASS_CS2R: return modifiers->type == SASS_U32 ? 1 : PAIR;
    case SASS_I2F:
    case SASS_F2I:
    case SASS_F2F:
    case SASS_FRND:
    case SASS_IADD:
    case SASS_IMNMX:
    case SASS_UIMNMX:
    case SASS_ULDC:
    case SASS_ULDC_GLOBAL:
    case SASS_LDC ... SASS_LDS:
    case SASS_ATOM ... SASS_ATOMS:
    case SASS_LDSM:
    case SASS_SULD: return registers_for(modifiers->type);
    case SASS_HMMA ... SASS_DMMA: return matrix_registers(instruction, MATRIX_C);
    case SASS_HGMMA ... SASS_BGMMA: return warpgroup_sum_registers(modifiers);
    default: return 1;
    }
}

unsigned sass_source_count(const struct sass_instruction *instruction, unsigned source)
{
    const struct sass_modifiers *modifiers = &instruction->modifiers;
    switch (instruction->opcode) {
    case SASS_IMAD_WIDE:
    case SASS_IMAD_HI:
    case SASS_UIMAD_WIDE:
    case SASS_UIMAD_HI:
    case SASS_BRX ... SASS_RET: return source == 2 ? PAIR : 1;
    case SASS_UIADD3_64:
    case SASS_CLMAD:
    case SASS_DFMA: return source <= 2 ? PAIR : 1;
    case SASS_DADD:
    case SASS_DMUL:
    case SASS_MOV_64:
    case SASS_UMOV_64:
    case SASS_SEL_64:
    case SASS_USEL_64:
    case SASS_DSETP: return source <= 1 ? PAIR : 1;
    case SASS_IADD:
    case SASS_IMNMX:
    case SASS_UIMNMX:
    case SASS_ISETP:
    case SASS_UISETP: return source <= 1 ? registers_for(modifiers->type) : 1;
    case SASS_FADD2 ... SASS_FFMA2: return instruction->sources[source].swizzle == SASS_AS_F32 ? 1 : PAIR;
    case SASS_I2F:
    case SASS_F2I:
    case SASS_F2F: return registers_for(modifiers->source_type);
    case SASS_FRND:
    case SASS_MATCH: return registers_for(modifiers->type);
    case SASS_LD ... SASS_REDAS:
    case SASS_LDSM:
    case SASS_STSM: return memory_source_count(instruction, source);
    case SASS_UBLKCP ... SASS_UTMAPF: return bulk_source_count(instruction, source);
    case SASS_ULDC_GLOBAL: return source == SASS_ADDRESS_UNIFORM ? PAIR : 1;
    case SASS_UTMACCTL: return PAIR;
    case SASS_HMMA ... SASS_DMMA: return source <= MATRIX_C ? matrix_registers(instruction, source) : 1;
    case SASS_HGMMA ... SASS_BGMMA:
        return source == MATRIX_C ? warpgroup_sum_registers(modifiers) : source < MATRIX_C ? QUAD : 1;
    case SASS_TEX ... SASS_TXQ: return source <= 1 ? texture_arguments(instruction, source) : source == 2 ? PAIR : 1;
    case SASS_SULD ... SASS_SURED: return surface_source_count(instruction, source);
    default: return 1;
    }
}

static unsigned alignment_of_run(enum sass_opcode opcode, unsigned count)
{
    return count <= PAIR || opcode == SASS_DMMA ? count : QUAD;
}

bool sass_is_misplaced(const struct field *form, const struct sass_operand *operand, unsigned count)
{
    if ((operand->kind != SASS_REGISTER && operand->kind != SASS_UNIFORM) || operand->index == SASS_ZERO_REGISTER)
        return false;
    unsigned end = operand->kind == SASS_REGISTER            ? SASS_ZERO_REGISTER
                   : form->high_width == NARROW_UNIFORM_BITS ? SASS_FEWEST_UNIFORMS
                                                             : SASS_MOST_UNIFORMS;
    count = MAX(count, 1);
    return operand->index % alignment_of_run(form->slot, count) || operand->index + count > end;
}

/* ---- Lists of accesses ---- */

static bool is_storage(const struct sass_operand *operand)
{
    switch (operand->kind) {
    case SASS_REGISTER: return operand->index != SASS_ZERO_REGISTER;
    case SASS_UNIFORM: return operand->index != SASS_ZERO_UNIFORM;
    case SASS_PREDICATE:
    case SASS_UNIFORM_PREDICATE: return operand->index != SASS_TRUE_PREDICATE;
    default: return operand->kind == SASS_BARRIER;
    }
}

/* The predicates that P2R and R2P name by a mask. A mask in a register may name any. */
static unsigned list_masked(const struct sass_instruction *instruction, struct sass_access *accesses)
{
    const struct sass_operand *mask = &instruction->sources[1];
    bool is_uniform = sass_opcodes[instruction->opcode].pipe == SASS_PIPE_UNIFORM;
    unsigned count = 0;
    FOR_EACH_BIT (index,
                  (mask->kind == SASS_IMMEDIATE ? (uint64_t)mask->value : UINT64_MAX) & low_bits(SASS_TRUE_PREDICATE))
        accesses[count++] = (struct sass_access){is_uniform ? SASS_UNIFORM_PREDICATE : SASS_PREDICATE, index, 1, 1};
    return count;
}

unsigned sass_reads(const struct sass_instruction *instruction, struct sass_access accesses[SASS_MAX_ACCESSES])
{
    unsigned count = 0;
    if (is_storage(&instruction->guard))
        accesses[count++] = (struct sass_access){instruction->guard.kind, instruction->guard.index, 1, SASS_SLOT_GUARD};
    for (unsigned slot = 0; slot < SASS_MAX_SOURCES; slot++) {
        const struct sass_operand *source = &instruction->sources[slot];
        if (is_storage(source))
            accesses[count++] =
                (struct sass_access){source->kind, source->index, sass_source_count(instruction, slot), slot};
    }
    if (instruction->opcode == SASS_P2R || instruction->opcode == SASS_UP2UR)
        count += list_masked(instruction, accesses + count);
    return count;
}

unsigned sass_writes(const struct sass_instruction *instruction, struct sass_access accesses[SASS_MAX_ACCESSES])
{
    if (instruction->opcode == SASS_R2P || instruction->opcode == SASS_UR2UP)
        return list_masked(instruction, accesses);
    unsigned count = 0;
    for (unsigned slot = 0; slot < SASS_MAX_DESTINATIONS; slot++) {
        const struct sass_operand *result = &instruction->destinations[slot];
        if (is_storage(result))
            accesses[count++] =
                (struct sass_access){result->kind, result->index, sass_destination_count(instruction, slot), slot};
    }
    return count;
}
