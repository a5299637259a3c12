/* One function: its blocks, and the handler of each instruction. */
#include "jit/lower/lowering.h"

/* ---- Blocks ---- */

struct ir_block *new_block(struct lowering *self)
{
    return ir_new_block(self->builder.function);
}

static bool is_open(const struct ir_block *block)
{
    return block && (!block->last || block->last->opcode < IR_JUMP);
}

void enter_block(struct lowering *self, struct ir_block *block)
{
    if (is_open(self->builder.block))
        jump_to(self, block);
    struct ir_block **blocks = self->builder.function->blocks.items, *displaced = blocks[self->placed_blocks];
    blocks[displaced->index = block->index] = displaced;
    blocks[block->index = self->placed_blocks++] = block;
    self->builder.block = block;
}

void jump_to(struct lowering *self, struct ir_block *target)
{
    ir_jump(&self->builder, target);
}

void branch_if(struct lowering *self, datum condition, struct ir_block *target)
{
    struct ir_block *next = new_block(self);
    ir_branch(&self->builder, condition, target, next);
    enter_block(self, next);
}

struct ir_block *begin_if(struct lowering *self, datum condition)
{
    struct ir_block *end = new_block(self);
    branch_if(self, ir_inverted(condition), end);
    return end;
}

struct ir_block *begin_guard(struct lowering *self)
{
    datum guard = self->guard;
    self->guard = IR_NOTHING;
    return guard.kind == IR_NONE ? NULL : begin_if(self, guard);
}

void end_guard(struct lowering *self, struct ir_block *end)
{
    if (end)
        enter_block(self, end);
}

static struct ir_block *labelled_block(struct lowering *self, const struct ptx_symbol *label)
{
    struct ir_block **block = &self->labels[label->index];
    return *block ? *block : (*block = new_block(self));
}

struct ir_block *block_of_label(struct lowering *self, const struct ptx_operand *label)
{
    if (label->kind != OPERAND_SYMBOL || label->symbol->kind != SYMBOL_LABEL)
        reject(self, label, "a label is needed here");
    return labelled_block(self, label->symbol);
}

/* ---- Handlers ---- */

static void by_type(struct lowering *self, handler *for_integers, handler *for_floats, handler *for_halves)
{
    enum ptx_type type = peek_type(self);
    (is_among(type, HALF_TYPES) && for_halves ? for_halves
     : is_float(type) || !for_integers        ? for_floats
                                              : for_integers)(self);
}

static void lower_add(struct lowering *self)
{
    by_type(self, lower_integer_add, lower_float_arithmetic, lower_half_arithmetic);
}

static void lower_multiply(struct lowering *self)
{
    by_type(self, lower_integer_multiply, lower_float_arithmetic,
            self->opcode == PTX_MUL ? lower_half_arithmetic : NULL);
}

static void lower_fused(struct lowering *self)
{
    by_type(self, NULL, lower_float_arithmetic, lower_half_arithmetic);
}

static void lower_sign(struct lowering *self)
{
    by_type(self, lower_integer_sign, lower_float_sign, lower_half_sign);
}

static void lower_extreme(struct lowering *self)
{
    by_type(self, lower_integer_extreme, lower_float_extreme, lower_half_extreme);
}

static void lower_divide(struct lowering *self)
{
    bool is_approximate = has(self, DOT_APPROX) || has(self, DOT_FULL);
    by_type(self, lower_integer_divide, is_approximate ? lower_approximate_divide : lower_float_divide, NULL);
}

static void lower_root_or_reciprocal(struct lowering *self)
{
    (has(self, DOT_APPROX)     ? lower_approximation
     : self->opcode == PTX_RCP ? lower_float_divide
                               : lower_float_root)(self);
}

static void lower_any_store(struct lowering *self)
{
    (take(self, DOT_ASYNC) ? lower_signalling_store : self->opcode == PTX_ST ? lower_store : lower_atomic)(self);
}

static void lower_prefetch(struct lowering *self)
{
    (take(self, DOT_TENSORMAP) ? lower_prefetch_tensor_map : lower_cache_control)(self);
}

/* A guard is passed on to the instruction's effects and results, or, where it needs blocks of its own or all lanes to
 * agree, becomes a branch around it. */
enum guarding { PASSED_ON, BRANCHED };

static const struct {
    handler *lower;
    enum guarding guarding;
} handlers[PTX_OPCODE_COUNT] = {
    [PTX_ABS] = {lower_sign},
    [PTX_ACTIVEMASK] = {lower_active_mask, BRANCHED},
    [PTX_ADD] = {lower_add},
    [PTX_ADDC] = {lower_integer_add},
    [PTX_ALLOCA] = {lower_stack, BRANCHED},
    [PTX_AND] = {lower_logic},
    [PTX_APPLYPRIORITY] = {lower_cache_control},
    [PTX_ATOM] = {lower_atomic, BRANCHED},
    [PTX_BAR] = {lower_barrier, BRANCHED},
    [PTX_BARRIER] = {lower_barrier, BRANCHED},
    [PTX_BFE] = {lower_extract_bits},
    [PTX_BFI] = {lower_insert_bits},
    [PTX_BFIND] = {lower_find_bit},
    [PTX_BMSK] = {lower_bit_mask},
    [PTX_BRA] = {lower_branch},
    [PTX_BREV] = {lower_reverse_bits},
    [PTX_BRKPT] = {lower_signal, BRANCHED},
    [PTX_BRX] = {lower_indexed_branch, BRANCHED},
    [PTX_CALL] = {lower_call, BRANCHED},
    [PTX_CLMAD] = {lower_carryless_product},
    [PTX_CLZ] = {lower_count_bits},
    [PTX_CNOT] = {lower_logic},
    [PTX_COPYSIGN] = {lower_copy_sign},
    [PTX_COS] = {lower_approximation},
    [PTX_CP] = {lower_async_copy},
    [PTX_CREATEPOLICY] = {lower_create_policy},
    [PTX_CVT] = {lower_convert},
    [PTX_CVTA] = {lower_convert_address},
    [PTX_DISCARD] = {lower_cache_control},
    [PTX_DIV] = {lower_divide, BRANCHED},
    [PTX_DP2A] = {lower_dot_product},
    [PTX_DP4A] = {lower_dot_product},
    [PTX_ELECT] = {lower_elect, BRANCHED},
    [PTX_EX2] = {lower_approximation},
    [PTX_EXIT] = {lower_leave, BRANCHED},
    [PTX_FENCE] = {lower_fence, BRANCHED},
    [PTX_FMA] = {lower_fused},
    [PTX_FNS] = {lower_find_nth_bit},
    [PTX_GETCTARANK] = {lower_block_of_address},
    [PTX_GRIDDEPCONTROL] = {lower_signal, BRANCHED},
    [PTX_ISSPACEP] = {lower_is_in_space},
    [PTX_ISTYPEP] = {lower_is_reference},
    [PTX_LD] = {lower_load},
    [PTX_LDMATRIX] = {lower_matrix_move, BRANCHED},
    [PTX_LDU] = {lower_load},
    [PTX_LG2] = {lower_approximation},
    [PTX_LOP3] = {lower_lop3},
    [PTX_MAD] = {lower_multiply},
    [PTX_MAD24] = {lower_multiply_24},
    [PTX_MADC] = {lower_integer_multiply},
    [PTX_MAPA] = {lower_map_address},
    [PTX_MATCH] = {lower_match, BRANCHED},
    [PTX_MAX] = {lower_extreme},
    [PTX_MBARRIER] = {lower_mbarrier, BRANCHED},
    [PTX_MEMBAR] = {lower_fence, BRANCHED},
    [PTX_MIN] = {lower_extreme},
    [PTX_MMA] = {lower_matrix_product, BRANCHED},
    [PTX_MOV] = {lower_move},
    [PTX_MOVMATRIX] = {lower_matrix_move, BRANCHED},
    [PTX_MUL] = {lower_multiply},
    [PTX_MUL24] = {lower_multiply_24},
    [PTX_NANOSLEEP] = {lower_signal, BRANCHED},
    [PTX_NEG] = {lower_sign},
    [PTX_NOT] = {lower_logic},
    [PTX_OR] = {lower_logic},
    [PTX_PMEVENT] = {lower_signal, BRANCHED},
    [PTX_POPC] = {lower_count_bits},
    [PTX_PREFETCH] = {lower_prefetch},
    [PTX_PREFETCHU] = {lower_cache_control},
    [PTX_PRMT] = {lower_permute},
    [PTX_RCP] = {lower_root_or_reciprocal, BRANCHED},
    [PTX_RED] = {lower_any_store, BRANCHED},
    [PTX_REDUX] = {lower_warp_reduce, BRANCHED},
    [PTX_REM] = {lower_integer_divide, BRANCHED},
    [PTX_RET] = {lower_leave, BRANCHED},
    [PTX_RSQRT] = {lower_approximation},
    [PTX_SAD] = {lower_absolute_difference},
    [PTX_SELP] = {lower_select},
    [PTX_SET] = {lower_set},
    [PTX_SETMAXNREG] = {lower_register_request, BRANCHED},
    [PTX_SETP] = {lower_set_predicate},
    [PTX_SHF] = {lower_funnel_shift},
    [PTX_SHFL] = {lower_shuffle, BRANCHED},
    [PTX_SHL] = {lower_shift},
    [PTX_SHR] = {lower_shift},
    [PTX_SIN] = {lower_approximation},
    [PTX_SLCT] = {lower_select_by_sign},
    [PTX_SQRT] = {lower_root_or_reciprocal, BRANCHED},
    [PTX_ST] = {lower_any_store},
    [PTX_STACKRESTORE] = {lower_stack, BRANCHED},
    [PTX_STACKSAVE] = {lower_stack, BRANCHED},
    [PTX_STMATRIX] = {lower_matrix_move, BRANCHED},
    [PTX_SUB] = {lower_add},
    [PTX_SUBC] = {lower_integer_add},
    [PTX_SULD] = {lower_surface_access},
    [PTX_SUQ] = {lower_texture_query},
    [PTX_SURED] = {lower_surface_reduction},
    [PTX_SUST] = {lower_surface_access},
    [PTX_SZEXT] = {lower_extend_bits},
    [PTX_TANH] = {lower_approximation},
    [PTX_TENSORMAP] = {lower_tensor_map, BRANCHED},
    [PTX_TESTP] = {lower_test_float},
    [PTX_TEX] = {lower_texture},
    [PTX_TLD4] = {lower_gather},
    [PTX_TRAP] = {lower_leave, BRANCHED},
    [PTX_TXQ] = {lower_texture_query},
    [PTX_VABSDIFF] = {lower_video},
    [PTX_VABSDIFF2... PTX_VABSDIFF4] = {lower_video_lanes},
    [PTX_VADD] = {lower_video},
    [PTX_VADD2... PTX_VAVRG4] = {lower_video_lanes},
    [PTX_VMAD] = {lower_video_multiply},
    [PTX_VMAX] = {lower_video},
    [PTX_VMAX2... PTX_VMAX4] = {lower_video_lanes},
    [PTX_VMIN] = {lower_video},
    [PTX_VMIN2... PTX_VMIN4] = {lower_video_lanes},
    [PTX_VOTE] = {lower_vote, BRANCHED},
    [PTX_VSET] = {lower_video},
    [PTX_VSET2... PTX_VSET4] = {lower_video_lanes},
    [PTX_VSHL... PTX_VSUB] = {lower_video},
    [PTX_VSUB2... PTX_VSUB4] = {lower_video_lanes},
    [PTX_WGMMA] = {lower_group_product, BRANCHED},
    [PTX_WMMA] = {lower_fragments, BRANCHED},
    [PTX_XOR] = {lower_logic},
};

static void check_nothing_is_left(struct lowering *self)
{
    const struct ptx_mnemonic *mnemonic = self->instruction->mnemonic;
    for (unsigned index = 0; index < mnemonic->modifier_count; index++)
        if (has(self, mnemonic->order[index]))
            reject(self, NULL, "'.%s' does not apply in '%s'", ptx_modifiers[mnemonic->order[index]].text,
                   mnemonic->text);
    if (peek_type(self))
        reject(self, NULL, "the type .%s does not apply in '%s'", ptx_types[peek_type(self)].text, mnemonic->text);
    if (self->has_shape)
        reject(self, NULL, "'%s' takes no shape", mnemonic->text);
    if (self->untaken_operands)
        reject(self, &self->instruction->operands[__builtin_ctz(self->untaken_operands)],
               "this operand is one too many for '%s'", mnemonic->text);
}

/* Before sm_20, single precision had no subnormal numbers. */
static void imply_flushing(struct lowering *self)
{
    enum { FIRST_TARGET_WITH_SUBNORMALS = 20 };
    const struct ptx_mnemonic *mnemonic = self->instruction->mnemonic;
    if (LIKELY(self->function->declared.source->target >= FIRST_TARGET_WITH_SUBNORMALS) || !mnemonic->type_count)
        return;
    enum ptx_type to = mnemonic->types[0], from = mnemonic->types[mnemonic->type_count - 1];
    if (self->opcode == PTX_CVT ? (to == TYPE_F32 || from == TYPE_F32) && to != TYPE_F64 && from != TYPE_F64
                                : from == TYPE_F32)
        self->modifiers.bits[DOT_FTZ / 64] |= (uint64_t)1 << DOT_FTZ % 64;
}

static void lower_instruction(struct lowering *self, const struct ptx_instruction *instruction)
{
    const struct ptx_mnemonic *mnemonic = instruction->mnemonic;
    self->instruction = instruction;
    self->builder.place = instruction->place;
    self->opcode = mnemonic->opcode;
    self->modifiers = mnemonic->modifiers;
    self->untaken_operands = (1U << instruction->operand_count) - 1;
    self->next_type = 0;
    self->has_shape = mnemonic->shape.m;
    imply_flushing(self);
    check_availability(self);
    if (!is_open(self->builder.block))
        enter_block(self, new_block(self));

    self->builder.block->is_never_unrolled |= instruction->forbids_unrolling || self->function->forbids_unrolling ||
                                              self->function->declared.source->forbids_unrolling;
    if (instruction->guard) {
        self->guard = register_of(self, instruction->guard);
        self->guard.invert = instruction->guard_is_negated;
        if (instruction->operand_count && instruction->operands->kind == OPERAND_PAIR)
            self->guard = copy_of(self, self->guard); /* the first of the two results may be the guard itself */
    }
    struct ir_block *end = handlers[self->opcode].guarding == BRANCHED ? begin_guard(self) : NULL;
    self->first_fresh = self->builder.function->value_count;
    self->adopted = 0;
    handlers[self->opcode].lower(self);
    check_nothing_is_left(self);
    self->guard = IR_NOTHING;
    end_guard(self, end);
}

void lower_function(struct lowered_module *module, const struct ptx_function *function, struct ptx_failure *failure,
                    struct arena *scratch)
{
    struct lowering lowering =
                        {
                            .builder = {lowered(module, function)},
                            .module = module,
                            .failure = failure,
                            .scratch = scratch,
                            .function = function,
                            .registers = ARENA_NEW_ARRAY(scratch, datum, function->register_count),
                            .storage = ARENA_NEW_ARRAY(scratch, struct storage, function->variables.count),
                            .labels = ARENA_NEW_ARRAY(scratch, struct ir_block *, function->label_count),
                        },
                    *self = &lowering;
    enter_block(self, new_block(self));
    self->carry = new_predicate(self);
    receive_parameters(self);
    for (const struct ptx_instruction *instruction = function->first; instruction; instruction = instruction->next)
        if (instruction->mnemonic->opcode == PTX_LABEL)
            enter_block(self, labelled_block(self, instruction->guard));
        else
            lower_instruction(self, instruction);
    if (is_open(self->builder.block))
        emit_return(self);
}

void build_routine(struct lowered_module *module, unsigned routine)
{
    struct lowering lowering = {{module->ir->symbols.items[module->first_routine + routine].function}, module};
    enter_block(&lowering, new_block(&lowering));
    unsigned family = routine - routine % ROUNDING_MODES;
    unsigned words = family == ROUTINE_DIVIDE_F64 || family == ROUTINE_ROOT_F64 ? 2 : 1;
    if (routine == ROUTINE_DIVIDE_U64)
        build_long_divide(&lowering);
    else
        (family < ROUTINE_ROOT_F32 ? build_float_divide : build_float_root)(&lowering, words, routine % ROUNDING_MODES);
}
