/* The products of a warpgroup, which run behind the instructions that follow them. */
#include "jit/lower/matrix.h"

enum {
    ROWS = 64,
    MOST_COLUMNS = 256,
    DEPTH_BITS = 256,
    WARPS = 4,
    FACTOR_WORDS = 4,
    MOST_PENDING_GROUPS = 7,
    FINEST_INTEGER_COLUMNS = 24, /* above this, integer products come in steps of 16 */
    FEWEST_REGISTERS = 24,
    MOST_REGISTERS = 256,
    REGISTER_STEP = 8,
};

static void need_warpgroup_products(struct lowering *self)
{
    need_specific_target(self);
    if (!sass_has(target_of(self), SASS_HGMMA))
        reject(self, NULL, "'%s' needs .target sm_90a", self->instruction->mnemonic->text);
}

static void emit_for_group(struct lowering *self, enum sass_opcode opcode, struct sass_modifiers modifiers, datum to,
                           const datum *sources, unsigned count)
{
    emit(self, opcode, modifiers, &to, to.kind != IR_NONE, sources, count)->flags |= IR_ALIGNED;
}

static bool is_group_product(const struct ir_instruction *instruction)
{
    return sass_opcodes[instruction->opcode < SASS_OPCODE_COUNT ? instruction->opcode : 0].pipe == SASS_PIPE_WARPGROUP;
}

/* A group ends with a marked product. If the block has none to mark, an empty one serves. */
static void commit(struct lowering *self)
{
    struct ir_instruction *last = self->builder.block->last;
    while (last && !is_group_product(last) && last->opcode != SASS_WARPGROUP && last->opcode != IR_CALL)
        last = last->previous;
    if (last && is_group_product(last) && !(last->modifiers.flags & SASS_COMMIT))
        last->modifiers.flags |= SASS_COMMIT;
    else
        emit_for_group(self, SASS_HGMMA, IR_WITH(SASS_COMMIT, SASS_F16, SASS_F16, .columns = 1), IR_NOTHING,
                       IR_LIST(IR_NOTHING, IR_NOTHING, IR_NOTHING, NEVER));
}

static void check_shape(struct lowering *self, const struct product *product)
{
    struct ptx_shape shape = product->shape;
    bool is_sparse = product->modifiers.flags & SASS_SPARSE;
    unsigned step = product->d == TYPE_S32 && shape.n > FINEST_INTEGER_COLUMNS ? 2 * TILE_ROWS : TILE_ROWS;
    if (shape.m != ROWS || !shape.n || shape.n > MOST_COLUMNS || shape.n % step ||
        shape.k * type_bits(product->a) != (unsigned)DEPTH_BITS << is_sparse || is_among(product->a, NIBBLE_TYPES) ||
        product->modifiers.logic == SASS_XOR || (is_sparse && product->a == TYPE_B1))
        reject(self, NULL, "there is no product of this shape and type");
}

static bool take_minus(struct lowering *self, unsigned index)
{
    int64_t scale = constant_of(self, take_operand(self, index), -1, 1);
    if (!scale)
        reject(self, take_operand(self, index), "a scale is 1 or -1");
    return scale < 0;
}

static void multiply_as_group(struct lowering *self)
{
    bool is_sparse = take(self, DOT_SP);
    struct product product = {take_shape(self), take_type(self, ACCUMULATOR_TYPES & ~TYPE_SET(F64)),
                              .modifiers.flags = is_sparse ? SASS_SPARSE : 0};
    take_factors(self, &product);
    check_shape(self, &product);
    enum sass_opcode opcode = product.a == TYPE_B1             ? SASS_BGMMA
                              : !is_float(product.a)           ? SASS_IGMMA
                              : is_among(product.a, FP8_TYPES) ? SASS_QGMMA
                                                               : SASS_HGMMA;
    struct sass_modifiers modifiers = product.modifiers;
    modifiers.columns = product.shape.n / TILE_ROWS;
    modifiers.type = opcode == SASS_BGMMA ? 0 : machine_type(product.d);
    modifiers.source_type = machine_type(product.a);
    modifiers.second_type = opcode == SASS_HGMMA ? 0 : machine_type(product.b);

    unsigned words = fragment_words(ROWS / WARPS, product.shape.n, product.d), next = 3;
    datum d = element_registers(self, take_operand(self, 0), TYPE_B32, words);
    if (d.kind == IR_NONE)
        reject(self, take_operand(self, 0), "the accumulator must be %u different 32-bit registers", words);
    bool has_registers = take_operand(self, 1)->kind == OPERAND_VECTOR;
    datum a = has_registers ? read_fragment(self, 1, product.a, FACTOR_WORDS) : IR_NOTHING;
    datum a_descriptor = has_registers ? IR_NOTHING : source(self, 1, TYPE_B64),
          b_descriptor = source(self, 2, TYPE_B64);
    datum descriptors[] = {low_word(a_descriptor), high_word(a_descriptor), low_word(b_descriptor),
                           high_word(b_descriptor)};
    if (is_sparse) {
        product.metadata = source(self, next++, TYPE_B32);
        bool has_choice = type_bits(product.a) >= HALF_BITS; /* else every lane holds metadata */
        product.selector = ir_immediate(constant_of(self, take_operand(self, next++), 0, has_choice));
    }
    datum accumulates = source(self, next++, TYPE_PRED);
    if (is_float(product.a)) {
        bool negates_a = take_minus(self, next++);
        a.negate = has_registers && negates_a;
        modifiers.flags |=
            (negates_a && !has_registers ? SASS_NEGATE_A : 0) | (take_minus(self, next++) ? SASS_NEGATE_B : 0);
    }
    if (type_bits(product.a) == HALF_BITS) {
        modifiers.flags |= !has_registers && constant_of(self, take_operand(self, next++), 0, 1) ? SASS_TRANSPOSE : 0;
        modifiers.flags |= constant_of(self, take_operand(self, next), 0, 1) ? SASS_TRANSPOSE_B : 0;
    }
    bool starts_afresh = accumulates.kind == IR_BOOLEAN && accumulates.invert;
    emit_for_group(self, opcode, modifiers, d,
                   IR_LIST(a, ir_vector(self->builder.function, descriptors, COUNT_OF(descriptors)),
                           starts_afresh ? IR_NOTHING : d, accumulates, product.metadata, product.selector));
}

void lower_group_product(struct lowering *self)
{
    need_warpgroup_products(self);
    need_whole_warp(self);
    if (take(self, DOT_FENCE)) {
        emit_for_group(self, SASS_WARPGROUP, IR_WITH(.mode = SASS_WARPGROUP_ARRIVE), IR_NOTHING, IR_EMPTY);
    } else if (take(self, DOT_COMMIT_GROUP)) {
        commit(self);
    } else if (take(self, DOT_WAIT_GROUP)) {
        int64_t most_pending = constant_of(self, take_operand(self, 0), 0, INT32_MAX);
        emit_for_group(self, SASS_WARPGROUP, IR_WITH(.mode = SASS_WARPGROUP_DEPBAR), IR_NOTHING,
                       IR_LIST(ir_immediate(MIN(most_pending, MOST_PENDING_GROUPS))));
    } else {
        need(self, DOT_MMA_ASYNC);
        multiply_as_group(self);
    }
}

/* The pool may be short until other warps have given registers back. The pass `pool` drops what is not needed. */
void lower_register_request(struct lowering *self)
{
    need_warpgroup_products(self);
    need_whole_warp(self);
    bool wants_more = need_one(self, DOT_INC, DOT_DEC) == DOT_INC;
    take_type(self, TYPE_SET(U32));
    int64_t count = constant_of(self, take_operand(self, 0), FEWEST_REGISTERS, MOST_REGISTERS);
    if (count % REGISTER_STEP)
        reject(self, take_operand(self, 0), "registers come in eights");
    struct ir_block *start = new_block(self);
    enter_block(self, start);
    datum is_granted = wants_more ? new_predicate(self) : IR_NOTHING;
    emit_for_group(self, SASS_USETMAXREG,
                   IR_WITH(.mode = wants_more ? SASS_SETMAXREG_TRY_ALLOC : SASS_SETMAXREG_DEALLOC), is_granted,
                   IR_LIST(ir_immediate(count)));
    if (wants_more)
        branch_if(self, ir_inverted(is_granted), start);
}
