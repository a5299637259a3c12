/* What the passes share: the state of one function's compilation, the machine's conventions, and small editing tools.
 * jit/passes.c lists the passes in order. */
#pragma once

#include "jit/builder.h"
#include "jit/jit.h"

#include <string.h>

/* ---- Conventions ---- */

enum {
    WORD_BYTES = 4,
    WORD_BITS = 32,

    /* NVIDIA's calling convention. */
    STACK_POINTER = 1,
    FRAME_POINTER = 2, /* ours, in functions whose stack pointer moves */
    FIRST_ARGUMENT = 4,
    ARGUMENT_REGISTERS = 12,
    CALL_TARGET = 16, /* ours: the pair that holds the address of an indirect call */
    RETURN_ADDRESS = 20,
    FRAME_ALIGNMENT = 16,

    HARDWARE_REGISTERS = 2, /* counted in a kernel's registers, but not for it to use */
    LEAST_REGISTER_LIMIT = 24,
    MOST_REGISTERS = 255,

    /* A warp has one set of uniform registers, even while its threads are apart. Code that may be divergent writes
     * only the scratch ones, and keeps nothing there while another path may run. */
    FIRST_SCRATCH_UNIFORM = 4,
    FIRST_LASTING_UNIFORM = 36,

    /* Convergence barriers. A function uses only those below FUNCTION_BARRIERS, so the others outlive calls. */
    FUNCTION_BARRIERS = 6,
    COLLECTIVE_BARRIER = 5, /* these two go around single instructions */
    CALL_BARRIER = 15,

    /* A collective that may find the warp apart has this source too: a predicate that says so, or the uniform mask for
     * BRA.DIV to test. Its slow path has the operands in fixed registers, from FIRST_ARGUMENT. */
    COLLECTIVE_CHECK = IR_MEMBER_MASK + 1,
    COLLECTIVE_REGISTERS = 4,

    ADDEND = 2, /* the source of a product that is added to it */

    /* Bank 0. */
    INITIAL_STACK_POINTER = 0x28,
    DEFAULT_DESCRIPTOR = 0x208,

    /* The columns of a truth table of LOP3 or PLOP3. */
    TABLE_A = 0xf0,
    TABLE_B = 0xcc,
    TABLE_C = 0xaa,
    TABLE_TRUE = 0xff,
};

#define ALL_LANES UINT32_MAX
#define SIGN_BIT (UINT32_C(1) << 31)

/* ---- The state ---- */

struct value_facts {
    struct ir_instruction *definition;
    uint32_t uses;
    uint32_t zeros; /* bits that are known to be clear, once note_bits has seen the definition */
};

struct machine_instruction {
    struct sass_instruction sass;
    uint32_t target;     /* the index of the instruction that its SASS_TARGET names, or NO_TARGET */
    uint32_t table_size; /* of a BRX: how many jumps follow it */
    uint32_t relocation; /* enum cubin_relocation_type, or 0 */
    uint32_t symbol;
    uint32_t extra_stall; /* beyond what the control bits hold; NOPs make it up */
};
#define NO_TARGET UINT32_MAX

typedef ARENA_ARRAY(struct ir_instruction *) instruction_list;

struct compilation {
    struct ir_function *function;
    struct arena *scratch; /* emptied after each pass, until the layout puts `machine` there */
    bool optimize;

    ARENA_ARRAY(struct value_facts) values; /* from index_values; in `scratch` */
    uint32_t ordered_blocks;                /* those after so many were added since the last analyze_flow */
    uint32_t register_goal;                 /* using more would lower the occupancy */
    instruction_list unscheduled;           /* the order that the scheduler found */
    uint32_t outgoing_bytes;                /* the frame, from the bottom: arguments, local variables, spills, saves */
    ARENA_ARRAY(struct machine_instruction) machine; /* from the layout on, in place of the blocks */
};

#define SCRATCH(compilation, type, count) ARENA_NEW_ARRAY((compilation)->scratch, type, count)

/* Gives up on the function, with a reason for the user. */
PRINTF_LIKE(2, 3) _Noreturn void pass_fail(struct compilation *compilation, const char *format, ...);

/* ---- The passes ---- */

void shape_flow(struct compilation *compilation);
void promote_locals(struct compilation *compilation);
void build_ssa(struct compilation *compilation);
void lower_calls(struct compilation *compilation);
void share_special_registers(struct compilation *compilation);
void simplify(struct compilation *compilation);
void remove_dead_code(struct compilation *compilation);
void pack(struct compilation *compilation);
void gather_offsets(struct compilation *compilation);
void lower_wide(struct compilation *compilation);
void convert_ifs(struct compilation *compilation);
void unroll_loops(struct compilation *compilation);
void vectorize_accesses(struct compilation *compilation);
void combine(struct compilation *compilation);
void lift_loads(struct compilation *compilation);
void fit_textures(struct compilation *compilation);
void merge_atomics(struct compilation *compilation);
void converge(struct compilation *compilation);
void use_uniform_registers(struct compilation *compilation);
void legalize(struct compilation *compilation);
void hoist_invariants(struct compilation *compilation);
void balance_halves(struct compilation *compilation);
void schedule(struct compilation *compilation);
void allocate_registers(struct compilation *compilation);
void expand_pseudo_operations(struct compilation *compilation);
void guard_warpgroup_products(struct compilation *compilation);
void balance_pipes(struct compilation *compilation);
void lay_out(struct compilation *compilation);
void guard_hazards(struct compilation *compilation);
void encode(struct compilation *compilation);

/* Schedules again from the old order, for so many registers. No instruction may have come or gone. */
void schedule_tighter(struct compilation *compilation, uint32_t registers);

/* Fails if the function is not in well-formed SSA. */
void verify_ssa(struct compilation *compilation, const char *after);

/* These add to the function's listing. */
PRINTF_LIKE(2, 3) void print_text(struct ir_function *function, const char *format, ...);
void print_instruction(struct ir_function *function, const struct ir_instruction *instruction);
void print_function(const struct compilation *compilation);

/* ---- Walks ---- */

/* Instructions lie in memory mostly in their order, so those of a later step can be fetched meanwhile. */
static inline struct ir_instruction *step_in_walk(const struct ir_instruction *instruction, bool forwards)
{
    enum { AHEAD_BYTES = 2048, LINES = 3 };
    const char *ahead = (const char *)instruction + (forwards ? AHEAD_BYTES : -AHEAD_BYTES);
    for (unsigned line = 0; line < LINES; line++)
        __builtin_prefetch(ahead + line * HOST_CACHE_LINE_BYTES);
    return forwards ? instruction->next : instruction->previous;
}

/* Many walks look only at the ends of each block. */
static inline struct ir_block *block_after(const struct ir_function *function, const struct ir_block *block)
{
    enum { AHEAD_BLOCKS = 8 };
    if (block->index + AHEAD_BLOCKS < function->blocks.count) {
        const struct ir_block *ahead = function->blocks.items[block->index + AHEAD_BLOCKS];
        __builtin_prefetch(ahead->first);
        __builtin_prefetch(ahead->last);
    }
    return block->index + 1 < function->blocks.count ? function->blocks.items[block->index + 1] : NULL;
}

/* Whether a walk may find an opcode from `first` to `last`. */
static inline bool may_have_any(const struct ir_function *function, unsigned first, unsigned last)
{
    return memchr(&function->may_have[first], true, last - first + 1);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared here */
#define FOR_EACH_BLOCK(block, function) \
    for (struct ir_block *block = (function)->blocks.items[0]; block; block = block_after(function, block))

/* The current instruction may be removed. What is put after it is not visited. */
#define FOR_EACH_INSTRUCTION(instruction, block)                                      \
    for (struct ir_instruction *instruction = (block)->first, *instruction##_next;    \
         instruction && (instruction##_next = step_in_walk(instruction, true), true); \
         instruction = instruction##_next)

#define FOR_EACH_PHI(phi, block)                                   \
    for (struct ir_instruction *phi = (block)->first, *phi##_next; \
         phi->opcode == IR_PHI && (phi##_next = phi->next, true); phi = phi##_next)

/* Visits each scalar operand and each word of each vector. There is no breaking out. */
#define FOR_EACH_WORD(word, operands, count)                                                                     \
    for (struct ir_operand *word##_of = (operands), *word##_last = word##_of + (count); word##_of < word##_last; \
         word##_of++)                                                                                            \
        for (struct ir_operand *word = ir_words(word##_of), *word##_end = word + ir_width(word##_of);            \
             word < word##_end; word++)
#define FOR_EACH_VALUE(word, operands, count) \
    FOR_EACH_WORD (word, operands, count)     \
        for (bool word##_due = word->kind == IR_VALUE; word##_due; word##_due = false)
#define FOR_EACH_USE(use, instruction) FOR_EACH_VALUE(use, (instruction)->sources, read_count(instruction))
#define FOR_EACH_RESULT(result, instruction) FOR_EACH_VALUE(result, (instruction)->results, (instruction)->result_count)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The sources, the guard and the fallbacks. */
static inline uint32_t read_count(const struct ir_instruction *instruction)
{
    return instruction->source_count + 1 + (instruction->has_fallbacks ? instruction->result_count : 0);
}

/* ---- Operands ---- */

static inline bool has_modifier(struct ir_operand operand)
{
    return operand.negate || operand.absolute || operand.invert || operand.swizzle;
}

static inline struct ir_operand without_modifiers(struct ir_operand operand)
{
    operand.negate = operand.absolute = operand.invert = false;
    operand.swizzle = SASS_WHOLE;
    return operand;
}

/* `replacement` with the modifiers of `use`. Only a predicate's replacement has one of its own. */
static inline struct ir_operand substituted(struct ir_operand use, struct ir_operand replacement)
{
    replacement.negate = use.negate;
    replacement.absolute = use.absolute;
    replacement.swizzle = use.swizzle;
    replacement.invert ^= use.invert;
    return replacement;
}

static inline bool is_number(struct ir_operand operand)
{
    return operand.kind == IR_IMMEDIATE && !has_modifier(operand);
}

static inline bool equals_number(struct ir_operand operand, uint32_t number)
{
    return is_number(operand) && operand.number == number;
}

/* An absent register source reads as zero. */
static inline bool is_zero(struct ir_operand operand)
{
    return (operand.kind == IR_NONE && !has_modifier(operand)) || equals_number(operand, 0);
}

/* Likewise, an absent guard or condition is true. */
static inline bool is_true(struct ir_operand operand)
{
    return operand.kind == IR_NONE || (operand.kind == IR_BOOLEAN && !operand.invert);
}

static inline bool is_false(struct ir_operand operand)
{
    return operand.kind == IR_BOOLEAN && operand.invert;
}

static inline bool is_predicate_file(enum ir_file file)
{
    return file == IR_PREDICATE || file == IR_UNIFORM_PREDICATE;
}

static inline struct ir_operand physical(enum ir_file file, unsigned number)
{
    return (struct ir_operand){IR_PHYSICAL, file, 1, .number = number};
}

static inline struct ir_operand zero_register(void)
{
    return physical(IR_REGISTER, SASS_ZERO_REGISTER);
}

static inline struct ir_operand label_after(struct ir_instruction *instruction)
{
    return (struct ir_operand){IR_LABEL, .instruction = instruction};
}

static inline struct ir_operand barrier_register(unsigned number)
{
    return (struct ir_operand){IR_BARRIER, .number = number};
}

/* The register that local variables and spills are found from. */
static inline struct ir_operand frame_base(const struct ir_function *function)
{
    return physical(IR_REGISTER, function->moves_stack ? FRAME_POINTER : STACK_POINTER);
}

bool same_operand(struct ir_operand a, struct ir_operand b);

/* Whether the operand is a pair of plain immediates, and then their value. */
bool is_number_64(struct ir_operand operand, uint64_t *number);

/* ---- Instructions ---- */

/* enum sass_property, also for pseudo-operations, and exact for special registers and volatile accesses. */
unsigned properties_of(const struct ir_instruction *instruction);

/* Its results follow from its sources alone. */
static inline bool is_pure(const struct ir_instruction *instruction)
{
    return !(properties_of(instruction) & ~(SASS_WAITED | SASS_COMMUTES));
}

/* It may also run where the source does not ask for it. */
static inline bool is_speculable(const struct ir_instruction *instruction)
{
    return is_pure(instruction) && instruction->opcode != SASS_LDC && instruction->opcode != IR_PHI;
}

static inline bool is_guarded(const struct ir_instruction *instruction)
{
    return ir_guard(instruction)->kind != IR_NONE;
}

/* Its first sources are those of enum sass_memory_source. */
bool has_address(const struct ir_instruction *instruction);
bool is_warpgroup_product(const struct ir_instruction *instruction);

enum space { GLOBAL_SPACE = 1, SHARED_SPACE = 2, LOCAL_SPACE = 4, ANY_SPACE = 7 };

/* The memory that it may change, or in which it may see a change. */
unsigned spaces_of(const struct ir_instruction *instruction);

/* All threads of a block read the same there. */
bool is_shared_by_block(enum sass_special_register special);

/* The same operation on uniform registers, or SASS_INVALID. */
unsigned uniform_opcode(unsigned opcode);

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

/* ---- Sets of registers ---- */

static inline bool set_has(const struct ir_register_set *set, unsigned number)
{
    return set->bits[number / 64] >> number % 64 & 1;
}

static inline void set_add(struct ir_register_set *set, unsigned first, unsigned count)
{
    for (unsigned number = first; number < first + count; number++)
        set->bits[number / 64] |= UINT64_C(1) << number % 64;
}

static inline void set_unite(struct ir_register_set *set, const struct ir_register_set *other)
{
    for (unsigned i = 0; i < COUNT_OF(set->bits); i++)
        set->bits[i] |= other->bits[i];
}

/* ---- Calls ---- */

/* The callee, if it is a private leaf, whose code is then known. */
const struct ir_function *known_callee(const struct compilation *compilation, const struct ir_instruction *call);

/* The registers of a file that the instruction destroys after it has read its sources. False if there are none. */
bool clobbered_by(const struct compilation *compilation, const struct ir_instruction *instruction, enum ir_file file,
                  struct ir_register_set *set);

bool is_kept_by_callee(unsigned number);

/* After lower_calls, the operands of IR_PARAMETERS, IR_CALL and IR_RETURN stand for fixed registers. */
unsigned fixed_register(const struct ir_instruction *instruction, bool is_result, unsigned index);
