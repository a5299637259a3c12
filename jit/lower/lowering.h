/* What the files that translate instructions share.
 *
 * Translating is also checking. A handler takes each modifier, type and operand that it understands, and the operands
 * are checked as they are taken. Whatever is left when it returns is an error, so nothing is ever ignored.
 *
 * A register of 8 or 16 bits lives in a word whose upper bits mean nothing. A wider one is a vector of words. */
#pragma once

#include "jit/builder.h"
#include "jit/lower/lower.h"

typedef struct ir_operand datum;

enum { WORD_BITS = 32, WORD_BYTES = 4, HALF_BITS = 16, MAX_ACCESS_BYTES = 16 };

/* A .local or .param variable: in the frame, in bank 0, or in values. */
struct storage {
    datum address;
    uint32_t bank_offset;
    datum *words;
};

struct lowering {
    struct ir_builder builder;
    struct lowered_module *module;
    struct ptx_failure *failure;
    struct arena *scratch;
    const struct ptx_function *function;
    datum *registers;        /* IR_NONE until first mentioned */
    struct storage *storage; /* by the variable's index */
    struct ir_block **labels;
    uint32_t placed_blocks;
    datum carry; /* the flag of add.cc */

    /* The instruction in hand, and what has not been taken of it yet. */
    const struct ptx_instruction *instruction;
    enum ptx_opcode opcode;
    struct ptx_modifier_set modifiers;
    uint32_t untaken_operands;
    unsigned next_type;
    bool has_shape;
    datum guard;          /* IR_NONE if it has none, or if a branch sees to it */
    uint32_t first_fresh; /* the values from here on were made for it */
    uint64_t adopted;     /* those of them that became registers */
};

static inline const struct target *target_of(const struct lowering *self)
{
    return self->module->ir->target;
}

static inline const struct bank_layout *bank_of(const struct lowering *self)
{
    return target_of(self)->bank;
}

/* ---- Errors (operand.c) ---- */

/* `operand` is where the caret goes; NULL for the mnemonic. */
PRINTF_LIKE(3, 4)
_Noreturn void reject(struct lowering *self, const struct ptx_operand *operand, const char *format, ...);
/* For valid PTX that cannot be translated. */
_Noreturn void refuse(struct lowering *self, const char *reason);
void need_target(struct lowering *self, unsigned target);
void need_specific_target(struct lowering *self);

/* ---- Modifiers and types (operand.c) ---- */

static inline bool has(const struct lowering *self, enum ptx_modifier modifier)
{
    return is_in_set(&self->modifiers, modifier);
}

static inline bool take(struct lowering *self, enum ptx_modifier modifier)
{
    bool present = has(self, modifier);
    self->modifiers.bits[modifier / 64] &= ~((uint64_t)1 << modifier % 64);
    return present;
}

static inline uint64_t take_flag(struct lowering *self, enum ptx_modifier modifier, uint64_t flag)
{
    return take(self, modifier) ? flag : 0;
}

/* The first, as written, of a group. `take_one` gives DOT_NONE if there is none. */
enum ptx_modifier take_one(struct lowering *self, enum ptx_modifier first, enum ptx_modifier last);
enum ptx_modifier need_one(struct lowering *self, enum ptx_modifier first, enum ptx_modifier last);
void need(struct lowering *self, enum ptx_modifier modifier);

#define TYPE_SET(name) ((uint64_t)1 << TYPE_##name)
#define BITS_TYPES (TYPE_SET(B16) | TYPE_SET(B32) | TYPE_SET(B64))
#define UNSIGNED_TYPES (TYPE_SET(U16) | TYPE_SET(U32) | TYPE_SET(U64))
#define SIGNED_TYPES (TYPE_SET(S16) | TYPE_SET(S32) | TYPE_SET(S64))
#define INTEGER_TYPES (UNSIGNED_TYPES | SIGNED_TYPES)
#define WORD_INTEGER_TYPES (TYPE_SET(U32) | TYPE_SET(S32))
#define LONG_INTEGER_TYPES (TYPE_SET(U64) | TYPE_SET(S64))
#define BYTE_INTEGER_TYPES (TYPE_SET(U8) | TYPE_SET(S8))
#define WIDE_BITS_TYPES (TYPE_SET(B32) | TYPE_SET(B64))
#define FLOAT_TYPES (TYPE_SET(F32) | TYPE_SET(F64))
#define HALF_TYPES (TYPE_SET(F16) | TYPE_SET(F16X2) | TYPE_SET(BF16) | TYPE_SET(BF16X2))
#define PLAIN_TYPES (BITS_TYPES | INTEGER_TYPES | FLOAT_TYPES)
#define MEMORY_TYPES (PLAIN_TYPES | BYTE_INTEGER_TYPES | TYPE_SET(B8) | TYPE_SET(B128))

static inline bool is_among(enum ptx_type type, uint64_t set)
{
    return set >> type & 1;
}

static inline unsigned type_words(enum ptx_type type)
{
    return divide_up(type_bits(type), WORD_BITS);
}

/* The next type, or TYPE_NONE. */
static inline enum ptx_type peek_type(const struct lowering *self)
{
    const struct ptx_mnemonic *mnemonic = self->instruction->mnemonic;
    return self->next_type < mnemonic->type_count ? mnemonic->types[self->next_type] : TYPE_NONE;
}

enum ptx_type take_type(struct lowering *self, uint64_t allowed);
struct ptx_shape take_shape(struct lowering *self);
enum sass_type machine_type(enum ptx_type type);

/* ---- Operands (operand.c) ---- */

static inline unsigned operand_count(const struct lowering *self)
{
    return self->instruction->operand_count;
}

const struct ptx_operand *take_operand(struct lowering *self, unsigned index);

/* The elements of `{a, b}`. With a count of 1 the braces may be left out. */
const struct ptx_operand *elements_of(struct lowering *self, const struct ptx_operand *operand, unsigned count);
/* Gives `a` of `a|b` or of `a`, and sets `second` to `b` or NULL. */
const struct ptx_operand *split_pair(const struct ptx_operand *operand, const struct ptx_operand **second);
int64_t constant_of(struct lowering *self, const struct ptx_operand *operand, int64_t least, int64_t most);

/* The values that hold a register. */
datum register_of(struct lowering *self, const struct ptx_symbol *symbol);

/* The `_loosely` forms allow a register that is wider than the type, as ld, st and cvt do. */
datum read_operand(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type);
datum read_loosely(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type);
void write_operand(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, datum value);
/* `value` is already extended to a word. */
void write_loosely(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, datum value);

/* `count` elements as consecutive words, small ones packed. */
datum read_elements(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, unsigned count);
void write_elements(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, unsigned count,
                    datum words);
/* For an instruction that can write straight to its registers. IR_NOTHING if the elements need unpacking. */
datum element_registers(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, unsigned count);

static inline datum source(struct lowering *self, unsigned index, enum ptx_type type)
{
    return read_operand(self, take_operand(self, index), type);
}

/* Writes the first operand. */
static inline void result(struct lowering *self, enum ptx_type type, datum value)
{
    write_operand(self, take_operand(self, 0), type, value);
}

/* ---- Emitting ---- */

/* These give the result of a machine instruction that has no other effect, and so needs no guard. */
#define WORD(self, name, modifiers, ...) ir_compute(&(self)->builder, SASS_##name, modifiers, 1, IR_LIST(__VA_ARGS__))
#define PAIR(self, name, modifiers, ...) ir_compute(&(self)->builder, SASS_##name, modifiers, 2, IR_LIST(__VA_ARGS__))
#define TEST(self, name, modifiers, ...) ir_test(&(self)->builder, SASS_##name, modifiers, IR_LIST(__VA_ARGS__))

#define ZERO ir_immediate(0)
#define ALL_ONES ir_immediate(UINT32_MAX)
#define ALWAYS ir_boolean(true)
#define NEVER ir_boolean(false)
#define SIGN_BIT ((uint32_t)1 << 31)
#define NEGATIVE_HALF_ZEROS ir_immediate(0x80008000)

/* Emits under the instruction's guard. */
struct ir_instruction *emit(struct lowering *self, unsigned opcode, struct sass_modifiers modifiers,
                            const datum *results, unsigned result_count, const datum *sources, unsigned source_count);
void assign(struct lowering *self, datum to, datum from);

static inline datum new_word(struct lowering *self)
{
    return ir_new_value(self->builder.function, IR_REGISTER);
}

static inline datum new_words(struct lowering *self, unsigned count)
{
    return ir_new_vector(self->builder.function, count);
}

static inline datum new_predicate(struct lowering *self)
{
    return ir_new_value(self->builder.function, IR_PREDICATE);
}

static inline datum pair(struct lowering *self, datum low, datum high)
{
    return ir_pair(self->builder.function, low, high);
}

static inline datum long_immediate(struct lowering *self, uint64_t bits)
{
    return ir_immediate_64(self->builder.function, bits);
}

static inline datum low_word(datum value)
{
    return ir_word(value, 0);
}

/* The word with the sign: the only one, or the upper one. */
static inline datum high_word(datum value)
{
    return ir_word(value, ir_width(&value) - 1);
}

static inline bool is_long(datum value)
{
    return value.kind == IR_VECTOR;
}

/* ---- Blocks (function.c) ---- */

/* Blocks are laid out in the order in which they are entered. Entering ends an open block with a jump. */
struct ir_block *new_block(struct lowering *self);
void enter_block(struct lowering *self, struct ir_block *block);
void jump_to(struct lowering *self, struct ir_block *target);
/* Goes on in a new block if the condition is false. */
void branch_if(struct lowering *self, datum condition, struct ir_block *target);
/* What follows runs only if the condition holds, until the block that this returns is entered. */
struct ir_block *begin_if(struct lowering *self, datum condition);
/* Turns the instruction's guard, if it has one, into a branch around what comes between these two. */
struct ir_block *begin_guard(struct lowering *self);
void end_guard(struct lowering *self, struct ir_block *end);
struct ir_block *block_of_label(struct lowering *self, const struct ptx_operand *label);

/* ---- Arithmetic on words or pairs, whichever the operands are (arithmetic.c) ---- */

/* Truth tables of LOP3 and PLOP3 are expressions in these. */
enum { TABLE_A = 0xf0, TABLE_B = 0xcc, TABLE_C = 0xaa, TABLE_ALL = 0xff };

/* Selectors of PRMT: a digit for each byte of the result, 0 to 3 from the first source and 4 to 7 from the second. */
enum { PICK_LOW_HALVES = 0x5410, PICK_SIGN = 8, PICK_SECOND = 4 };

/* An immediate as wide as `model`. */
datum number_like(struct lowering *self, datum model, int64_t number);
datum copy_of(struct lowering *self, datum value);
datum add(struct lowering *self, datum a, datum b);
datum subtract(struct lowering *self, datum a, datum b);
datum add_saturating(struct lowering *self, datum a, datum b, bool subtracts); /* signed words */
datum negative(struct lowering *self, datum a);
datum magnitude(struct lowering *self, datum a);
datum multiply_add(struct lowering *self, datum a, datum b, datum c);
datum multiply(struct lowering *self, datum a, datum b);
datum multiply_wide(struct lowering *self, datum a, datum b, bool with_sign);
datum multiply_high(struct lowering *self, datum a, datum b, bool with_sign);
datum extreme(struct lowering *self, datum a, datum b, bool with_sign, bool is_minimum);
datum logic(struct lowering *self, unsigned table, datum a, datum b, datum c); /* predicates too */
datum both(struct lowering *self, datum a, datum b);
datum either(struct lowering *self, datum a, datum b);
datum differ(struct lowering *self, datum a, datum b);
datum masked(struct lowering *self, datum word, uint32_t mask);
/* A count past the width shifts everything out. */
datum shift_left(struct lowering *self, datum a, datum count);
datum shift_right(struct lowering *self, datum a, datum count, bool with_sign);
datum permute(struct lowering *self, datum first, datum second, unsigned selector);
/* `bytes` bytes of a word, from byte `first` on, extended to a word. */
datum extract(struct lowering *self, datum word, unsigned first, unsigned bytes, bool with_sign);
/* The word with those bytes replaced by the low ones of `part`. */
datum insert(struct lowering *self, datum word, unsigned first, unsigned bytes, datum part);
/* Gives the upper bits of a small integer their meaning. */
datum extended(struct lowering *self, datum value, enum ptx_type type);
datum compare(struct lowering *self, enum sass_compare relation, datum a, datum b, bool with_sign);
datum choose(struct lowering *self, datum condition, datum if_true, datum if_false);

/* ---- Floating point on words or pairs (float.c) ---- */

datum float_like(struct lowering *self, datum model, double number);
datum float_add(struct lowering *self, struct sass_modifiers modifiers, datum a, datum b);
datum float_multiply(struct lowering *self, struct sass_modifiers modifiers, datum a, datum b);
datum float_fused(struct lowering *self, struct sass_modifiers modifiers, datum a, datum b, datum c);
datum float_compare(struct lowering *self, enum sass_compare relation, datum a, datum b);
datum float_flushed(struct lowering *self, datum word);
datum double_extreme(struct lowering *self, datum a, datum b, bool is_minimum);
/* Takes .rn, .rm, .rp or .rz. Gives whether there was one. */
bool take_rounding(struct lowering *self, struct sass_modifiers *modifiers);
enum sass_type half_pair_type(enum ptx_type type);
/* From 22 good bits of 1 / sqrt(a) to all of a double. */
datum refine_inverse_root(struct lowering *self, datum a, datum seed);

/* ---- Addresses (address.c) ---- */

enum place {
    IN_GENERIC,
    IN_GLOBAL,
    IN_CONSTANT,
    IN_LOCAL,
    IN_PARAMETER,
    IN_KERNEL_PARAMETER,
    IN_SHARED,
    IN_CLUSTER, /* the shared memory of any block of the cluster */
};

struct address {
    enum place place;
    datum base; /* a pair if it is generic or global, else a word; IR_NOTHING if the offset is all */
    int32_t offset;
};

/* The four sources that start a memory access, and the same with a cache policy. */
#define AT(address) AT_WITH(address, IR_NOTHING)
#define AT_WITH(address, policy) (address).base, IR_NOTHING, ir_immediate((address).offset), (policy)

/* The first state space that is written, or IN_GENERIC. */
enum place take_place(struct lowering *self);
struct address address_of(struct lowering *self, const struct ptx_operand *operand, enum place place);
/* Base and offset in one. */
datum flat_address(struct lowering *self, struct address address);
datum to_generic(struct lowering *self, enum place place, datum address);
/* Of an operand that must point into shared memory, though it may be written as a generic address. */
struct address shared_address(struct lowering *self, unsigned index, enum place place);
/* The machine reaches other blocks' shared memory only by generic address. */
struct address generic_for_cluster(struct lowering *self, struct address address);
/* The address of a variable in its own state space, or of a function. */
datum symbol_value(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type);
/* The handle and kind of a reference as a pair, or IR_NOTHING if the operand's symbol is none. */
datum reference_value(struct lowering *self, const struct ptx_operand *operand);
datum special_value(struct lowering *self, const struct ptx_operand *operand);
datum read_special(struct lowering *self, enum sass_special_register special);

/* ---- Memory (memory.c, fence.c, copy.c, call.c) ---- */

struct ordering {
    enum ptx_modifier semantics, scope; /* DOT_NONE if absent */
};
struct ordering take_ordering(struct lowering *self);
enum sass_order strong_order(enum ptx_modifier scope);
/* The fences before a release and after an acquire. They emit nothing for other semantics. */
void emit_release(struct lowering *self, struct ordering ordering);
void emit_acquire(struct lowering *self, struct ordering ordering);
bool acquires(struct ordering ordering);
/* Whether an acquiring fence may run in the same thread as this function. */
bool may_meet_fence(const struct lowering *self);
/* Waits until the thread's earlier accesses are seen throughout the scope. */
void emit_membar(struct lowering *self, enum sass_membar_mode mode, enum ptx_modifier scope);
/* For the thread's asynchronous copies. */
void wait_for_groups(struct lowering *self, int64_t most_pending);

unsigned take_vector(struct lowering *self);
/* The operand that follows .L2::cache_hint, or IR_NOTHING. */
datum take_policy(struct lowering *self, unsigned index);
enum sass_prefetch take_prefetch(struct lowering *self);
unsigned access_bytes(struct lowering *self, enum ptx_type type, unsigned count);
enum sass_type access_type(unsigned bytes, bool with_sign);
void emit_load(struct lowering *self, struct address address, struct sass_modifiers modifiers, datum policy, datum to);
void emit_store(struct lowering *self, struct address address, struct sass_modifiers modifiers, datum policy,
                datum from);

void receive_parameters(struct lowering *self);
void emit_return(struct lowering *self);
/* Accesses to a .param variable that is kept in values. */
datum load_from_words(struct lowering *self, const struct ptx_operand *address, unsigned bytes, bool with_sign);
void store_to_words(struct lowering *self, const struct ptx_operand *address, unsigned bytes, datum value);

/* ---- Routines (module.c, and the files of the divisions) ---- */

struct ir_instruction *call_routine(struct lowering *self, unsigned routine, const datum *results,
                                    unsigned result_count, const datum *arguments, unsigned argument_count);
void build_routine(struct lowered_module *module, unsigned routine);
void build_float_divide(struct lowering *self, unsigned words, enum sass_round round);
void build_float_root(struct lowering *self, unsigned words, enum sass_round round);
void build_long_divide(struct lowering *self);

/* ---- Handlers; function.c says which opcode goes where ---- */

typedef void handler(struct lowering *self);

/* integer.c, divide_integer.c, bits.c, carryless.c, video.c */
handler lower_integer_add, lower_integer_multiply, lower_multiply_24, lower_absolute_difference, lower_integer_sign,
    lower_integer_extreme, lower_dot_product, lower_integer_divide, lower_logic, lower_lop3, lower_shift,
    lower_funnel_shift, lower_count_bits, lower_find_bit, lower_find_nth_bit, lower_reverse_bits, lower_extract_bits,
    lower_insert_bits, lower_bit_mask, lower_extend_bits, lower_permute, lower_video, lower_video_multiply,
    lower_video_lanes, lower_carryless_product;
/* float.c, half.c, approximate.c, divide_float.c, compare.c, convert.c */
handler lower_float_arithmetic, lower_float_sign, lower_float_extreme, lower_copy_sign, lower_test_float,
    lower_half_arithmetic, lower_half_sign, lower_half_extreme, lower_approximation, lower_approximate_divide,
    lower_float_divide, lower_float_root, lower_set, lower_set_predicate, lower_select, lower_select_by_sign,
    lower_convert;
/* move.c, address.c, memory.c, atomic.c, fence.c */
handler lower_move, lower_convert_address, lower_is_in_space, lower_map_address, lower_block_of_address, lower_load,
    lower_store, lower_cache_control, lower_create_policy, lower_atomic, lower_fence;
/* control.c, call.c, collective.c */
handler lower_branch, lower_indexed_branch, lower_leave, lower_signal, lower_call, lower_stack, lower_barrier,
    lower_shuffle, lower_vote, lower_match, lower_warp_reduce, lower_active_mask, lower_elect;
/* texture.c, references.c */
handler lower_is_reference, lower_texture, lower_gather, lower_texture_query, lower_surface_access,
    lower_surface_reduction;
/* mbarrier.c, copy.c, tensor_map.c, mma.c, wmma.c, wgmma.c */
handler lower_mbarrier, lower_arrive_after_copies, lower_signalling_store, lower_async_copy, lower_tensor_map,
    lower_prefetch_tensor_map, lower_matrix_product, lower_matrix_move, lower_fragments, lower_group_product,
    lower_register_request;

/* ---- mbarrier_by_atomics.c ---- */

void lower_mbarrier_by_atomics(struct lowering *self, enum ptx_modifier operation, enum place place);
void arrive_after_copies_by_atomics(struct lowering *self, struct address barrier, bool is_arrival);

/* ---- availability.c ---- */

void check_availability(struct lowering *self);
