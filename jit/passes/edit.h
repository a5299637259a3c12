/* The questions that passes ask about instructions and values, and the changes that they make to them. */
#pragma once

#include "jit/builder.h"
#include "jit/passes/compilation.h"

/* ---- Instructions ---- */

/* enum sass_property, also for pseudo-operations, and exact for special registers and volatile accesses. */
unsigned exact_properties_of(const struct ir_instruction *instruction);

/* The same, with a short cut for arithmetic. */
static inline unsigned properties_of(const struct ir_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    bool is_arithmetic =
        opcode < SASS_OPCODE_COUNT && !(sass_opcodes[opcode].properties & ~SASS_COMMUTES) && opcode != IR_AWAIT_READS;
    return is_arithmetic ? sass_opcodes[opcode].properties : exact_properties_of(instruction);
}

/* Its results follow from its sources alone. */
static inline bool is_pure(const struct ir_instruction *instruction)
{
    return !(properties_of(instruction) & ~(SASS_WAITED | SASS_COMMUTES));
}

/* The slow path of a division or a root. As one instruction it leaves its block whole, until the expansion. */
static inline bool is_repair(const struct ir_instruction *instruction)
{
    return instruction->opcode == IR_CALL && ir_guard(instruction)->kind != IR_NONE;
}

/* It may also run where the source does not ask for it. */
static inline bool is_speculable(const struct ir_instruction *instruction)
{
    return is_pure(instruction) && instruction->opcode != SASS_LDC && instruction->opcode != IR_PHI &&
           instruction->opcode != IR_CALL;
}

static inline bool is_guarded(const struct ir_instruction *instruction)
{
    return ir_guard(instruction)->kind != IR_NONE;
}

/* Its first sources are those of enum sass_memory_source. */
bool has_address(const struct ir_instruction *instruction);

static inline bool is_warpgroup_product(const struct ir_instruction *instruction)
{
    return instruction->opcode < SASS_OPCODE_COUNT && sass_opcodes[instruction->opcode].pipe == SASS_PIPE_WARPGROUP;
}

/* Its further sources are the factors that the products before it may still read. */
static inline bool is_warpgroup_wait(const struct ir_instruction *instruction)
{
    return instruction->opcode == SASS_WARPGROUP && instruction->modifiers.mode == SASS_WARPGROUP_DEPBAR;
}

/* It tells whether the phase of an mbarrier is over. */
static inline bool tests_phase(const struct ir_instruction *instruction)
{
    unsigned mode = instruction->modifiers.mode;
    return instruction->opcode == SASS_SYNCS && (mode == SASS_SYNCS_TRYWAIT || mode == SASS_SYNCS_PHASECHK);
}

enum space { GLOBAL_SPACE = 1, SHARED_SPACE = 2, LOCAL_SPACE = 4, ANY_SPACE = 7 };

/* The memory that it may change, or in which it may see a change. */
unsigned spaces_of(const struct ir_instruction *instruction);

/* All threads of a block read the same there. */
bool is_shared_by_block(enum sass_special_register special);

/* The passes may replace it by its sass_uniform_twin. */
bool may_become_uniform(unsigned opcode);

/* It has only uniform operands, and a uniform guard. */
bool runs_once_per_warp(const struct ir_instruction *instruction);

/* The warp may turn to another of its paths here. */
bool may_switch_paths(const struct ir_instruction *instruction);

/* Whether no result but the first is wanted. */
bool has_one_result(const struct ir_instruction *instruction);

struct ir_builder builder_before(struct compilation *compilation, struct ir_instruction *instruction);
struct ir_builder builder_after(struct compilation *compilation, struct ir_instruction *instruction);
struct ir_instruction *first_after_phis(const struct ir_block *block);

void remove_instruction(struct ir_instruction *instruction);
/* `before` may be NULL for the end of the block. */
void move_instruction(struct ir_instruction *instruction, struct ir_block *block, struct ir_instruction *before);

/* Changes an instruction in place. It keeps its guard and its first `result_count` results. */
void rewrite(struct compilation *compilation, struct ir_instruction *instruction, unsigned opcode,
             struct sass_modifiers modifiers, unsigned result_count, const struct ir_operand *sources,
             unsigned source_count);

/* Makes the slot if need be. */
void set_source(struct compilation *compilation, struct ir_instruction *instruction, unsigned index,
                struct ir_operand source);

/* Gives the instruction fallbacks, all undefined. */
void add_fallbacks(struct compilation *compilation, struct ir_instruction *instruction);

/* Emits the machine's move between any two files. `to` is one word. */
void emit_move(struct ir_builder *builder, struct ir_operand to, struct ir_operand from);

/* A new predicate that holds where both do. */
struct ir_operand emit_both(struct compilation *compilation, struct ir_instruction *before, struct ir_operand a,
                            struct ir_operand b);

/* The threads that come to the first instruction wait for each other in front of the second. */
void emit_barrier(struct compilation *compilation, unsigned barrier, struct ir_instruction *set_before,
                  struct ir_instruction *wait_before);

struct move {
    struct ir_operand to, from;
};

/* Moves to physical registers as if all at once. It reorders `moves`. */
void emit_parallel_moves(struct ir_builder *builder, struct move *moves, unsigned count);

/* As the encoder takes it. A value stands as register 0 of its file, so that a form can be tried before allocation. */
void to_machine_form(const struct ir_instruction *instruction, struct sass_instruction *sass);

/* ---- Values, in SSA form ---- */

/* Finds each value's definition and counts its uses. */
void index_values(struct compilation *compilation);

/* Keeps the definitions, though not the counts, right for an instruction made since. */
void index_results(struct compilation *compilation, struct ir_instruction *instruction);

static inline struct ir_instruction *definition_of(const struct compilation *compilation, struct ir_operand operand)
{
    bool known = operand.kind == IR_VALUE && operand.number < compilation->values.count;
    return known ? compilation->values.items[operand.number].definition : NULL;
}

static inline uint32_t uses_of(const struct compilation *compilation, struct ir_operand value)
{
    return value.number < compilation->values.count ? compilation->values.items[value.number].uses : 1;
}

/* The unguarded instruction of this opcode whose whole first result is the operand, modifiers aside; or NULL. */
struct ir_instruction *made_by(const struct compilation *compilation, struct ir_operand operand, unsigned opcode);
