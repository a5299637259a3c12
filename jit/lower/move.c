/* mov, and the special registers. */
#include "jit/lower/lowering.h"

enum {
    AXES = 3,
    WARP_FIELD_BYTE = 1, /* of SR_VIRTID and SR_VIRTCFG */
    WARP_ID_MASK = 0x7f,
};

datum read_special(struct lowering *self, enum sass_special_register special)
{
    return WORD(self, S2R, IR_PLAIN, ir_special(special));
}

static datum read_counter(struct lowering *self, enum sass_special_register special, unsigned words)
{
    return ir_compute(&self->builder, SASS_CS2R, IR_WITH(.type = words == 2 ? SASS_U64 : SASS_U32), words,
                      IR_LIST(ir_special(special)));
}

static enum sass_special_register performance_counter(unsigned number)
{
    return SASS_SR_PM0 + number * (SASS_SR_PM1 - SASS_SR_PM0);
}

static datum bank_word(unsigned offset, unsigned index)
{
    return ir_constant(0, offset + index * WORD_BYTES);
}

static datum unreserved_shared_bytes(struct lowering *self)
{
    datum all = read_special(self, SASS_SR_SMEMSZ);
    unsigned reserved = bank_of(self)->reserved_shared_bytes;
    return reserved == BANK_ABSENT ? all : subtract(self, all, bank_word(reserved, 0));
}

static datum reserved_shared_start(struct lowering *self)
{
    return target_has(target_of(self), TARGET_RESERVES_SHARED_FIRST) ? ZERO : unreserved_shared_bytes(self);
}

static datum cluster_of_block(struct lowering *self, unsigned axis)
{
    datum block = WORD(self, I2FP, IR_WITH(.type = SASS_F32, .source_type = SASS_U32),
                       read_special(self, SASS_SR_CTAID_X + axis));
    datum quotient = float_multiply(self, IR_PLAIN, block, bank_word(bank_of(self)->cluster_size_inverse, axis));
    return WORD(self, F2I, IR_WITH(SASS_NTZ, SASS_U32, SASS_F32, .round = SASS_RZ), quotient);
}

datum special_value(struct lowering *self, const struct ptx_operand *operand)
{
    unsigned index = operand->component;
    if (ptx_specials[operand->special].components > 1 && index == AXES)
        return ZERO;
    switch (operand->special) {
    case SPECIAL_TID: return read_special(self, SASS_SR_TID_X + index);
    case SPECIAL_CTAID: return read_special(self, SASS_SR_CTAID_X + index);
    case SPECIAL_NTID: return bank_word(bank_of(self)->block_size, index);
    case SPECIAL_NCTAID: return bank_word(bank_of(self)->grid_size, index);
    case SPECIAL_LANEID: return read_special(self, SASS_SR_LANEID);
    case SPECIAL_WARPID:
        return masked(self, extract(self, read_special(self, SASS_SR_VIRTID), WARP_FIELD_BYTE, 1, false), WARP_ID_MASK);
    case SPECIAL_NWARPID: return extract(self, read_special(self, SASS_SR_VIRTCFG), WARP_FIELD_BYTE, 1, false);
    case SPECIAL_SMID: return read_special(self, SASS_SR_VIRTUALSMID);
    case SPECIAL_NSMID: return bank_word(bank_of(self)->sm_count, 0);
    case SPECIAL_GRIDID: return ir_constant_64(self->builder.function, 0, bank_of(self)->grid_id);
    case SPECIAL_LANEMASK_EQ ... SPECIAL_LANEMASK_GE:
        return read_special(self, SASS_SR_EQMASK + (operand->special - SPECIAL_LANEMASK_EQ));
    case SPECIAL_CLOCK: return read_counter(self, SASS_SR_CLOCKLO, 1);
    case SPECIAL_CLOCK_HI: return read_counter(self, SASS_SR_CLOCKHI, 1);
    case SPECIAL_CLOCK64: return read_counter(self, SASS_SR_CLOCKLO, 2);
    case SPECIAL_GLOBALTIMER: return read_counter(self, SASS_SR_GLOBALTIMERLO, 2);
    case SPECIAL_GLOBALTIMER_LO: return read_counter(self, SASS_SR_GLOBALTIMERLO, 1);
    case SPECIAL_GLOBALTIMER_HI: return read_counter(self, SASS_SR_GLOBALTIMERHI, 1);
    case SPECIAL_BLOCK_MEMORY_OFFSET:
    case SPECIAL_BLOCK_MEMORY_SIZE: refuse(self, "the driver reserves no memory for each block");
    case SPECIAL_ENVREG:
        return bank_word(index < BANK_ENVIRONMENT_WORDS ? bank_of(self)->environment : bank_of(self)->upper_environment,
                         index % BANK_ENVIRONMENT_WORDS);
    case SPECIAL_TOTAL_SMEM_SIZE: return unreserved_shared_bytes(self);
    case SPECIAL_AGGR_SMEM_SIZE:
        return extreme(self, read_special(self, SASS_SR_SMEMSZ), bank_word(bank_of(self)->all_shared_bytes, 0), false,
                       true);
    case SPECIAL_DYNAMIC_SMEM_SIZE: return bank_word(bank_of(self)->dynamic_shared_bytes, 0);
    case SPECIAL_CURRENT_GRAPH_EXEC: return ir_constant_64(self->builder.function, 0, bank_of(self)->graph);
    case SPECIAL_RESERVED_SMEM_BEGIN: return reserved_shared_start(self);
    case SPECIAL_RESERVED_SMEM_END: return bank_word(bank_of(self)->reserved_shared_end, 0);
    case SPECIAL_RESERVED_SMEM_CAP:
        return add(self, reserved_shared_start(self), ir_immediate(target_of(self)->limits.reserved_shared_bytes));
    case SPECIAL_RESERVED_SMEM:
        return index ? bank_word(bank_of(self)->reserved_shared_1, 0) : reserved_shared_start(self);
    case SPECIAL_IS_EXPLICIT_CLUSTER:
        return compare(self, SASS_COMPARE_EQ, bank_word(bank_of(self)->is_explicit_cluster, 0), ir_immediate(1), false);
    case SPECIAL_CLUSTERID: return cluster_of_block(self, index);
    case SPECIAL_NCLUSTERID: return bank_word(bank_of(self)->cluster_count, index);
    case SPECIAL_CLUSTER_CTAID: {
        datum first = multiply(self, cluster_of_block(self, index), bank_word(bank_of(self)->cluster_size, index));
        return subtract(self, read_special(self, SASS_SR_CTAID_X + index), first);
    }
    case SPECIAL_CLUSTER_NCTAID: return bank_word(bank_of(self)->cluster_size, index);
    case SPECIAL_CLUSTER_CTARANK: return read_special(self, SASS_SR_CGACTAID);
    case SPECIAL_CLUSTER_NCTARANK: return bank_word(bank_of(self)->cluster_blocks, 0);
    case SPECIAL_PM: return read_counter(self, performance_counter(index), 1);
    default: return read_counter(self, performance_counter(operand->special - SPECIAL_PM0_64), 2);
    }
}

/* The type of each of `vector`'s elements, when together they have `type`. */
static enum ptx_type part_type(struct lowering *self, const struct ptx_operand *vector, enum ptx_type type)
{
    for (enum ptx_type part = TYPE_B8; part <= type && type <= TYPE_B128; part++)
        if (type_bits(part) * vector->count == type_bits(type) && vector->count <= 4) {
            for (unsigned index = 0; index < vector->count; index++)
                if (vector->elements[index].kind == OPERAND_REGISTER && part != TYPE_B8)
                    read_operand(self, &vector->elements[index], part);
            return part;
        }
    reject(self, vector, "%u elements cannot make up type .%s", vector->count, ptx_types[type].text);
}

void lower_move(struct lowering *self)
{
    unsigned count = take_vector(self);
    enum ptx_type type = take_type(self, PLAIN_TYPES | TYPE_SET(PRED) | TYPE_SET(B128));
    const struct ptx_operand *to = take_operand(self, 0), *from = take_operand(self, 1);
    if (count > 1) {
        write_elements(self, to, type, count, copy_of(self, read_elements(self, from, type, count)));
        return;
    }
    datum value = from->kind == OPERAND_VECTOR ? read_elements(self, from, part_type(self, from, type), from->count)
                                               : read_operand(self, from, type);
    if (to->kind == OPERAND_VECTOR)
        write_elements(self, to, part_type(self, to, type), to->count,
                       from->kind == OPERAND_VECTOR ? copy_of(self, value) : value);
    else
        write_operand(self, to, type, value);
}
