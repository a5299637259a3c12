/* The compiler's intermediate form: SASS with unlimited registers, plus a few pseudo-operations.
 *
 * An instruction has the opcode, modifiers and operand order of sass/opcodes.def. Its maker need not mind the
 * machine's limits: a value may be assigned many times and under guards, and any source may be a value, an immediate
 * or a constant, with or without a sign. The passes choose forms, uniform registers and convergence barriers.
 * jit/builder.h makes this form, and jit/backend.h turns it into a cubin. */
#pragma once

#include "image/cubin.h"
#include "jit/jit.h"
#include "sass/sass.h"
#include "util/arena.h"

/* ---- Operands ---- */

/* A value is one 32-bit register or one predicate. The uniform files are for the passes only. */
enum ir_file { IR_REGISTER, IR_PREDICATE, IR_UNIFORM, IR_UNIFORM_PREDICATE, IR_FILE_COUNT };

enum ir_kind {
    IR_NONE,      /* a source that is absent or undefined, or a result that nobody wants */
    IR_VALUE,     /* number: the value's */
    IR_IMMEDIATE, /* number: the bits */
    IR_BOOLEAN,   /* PT, or with `invert` !PT */
    IR_CONSTANT,  /* c[bank][number], one word */
    IR_SPECIAL,   /* number: enum sass_special_register */
    IR_VECTOR,    /* `width` operands of the kinds above, which will lie in consecutive registers */
    IR_PHYSICAL,  /* number: a machine register of `file`, and the `width` - 1 after it */
    IR_BARRIER,   /* number: a convergence barrier */
    IR_LABEL,     /* the address after `instruction` */
};

struct ir_operand {
    uint8_t kind;  /* enum ir_kind */
    uint8_t file;  /* enum ir_file */
    uint8_t width; /* of a vector or a physical register */
    uint8_t bank;
    uint8_t swizzle; /* these four as in struct sass_operand. Those of a double go on its vector */
    bool negate, absolute, invert;
    union {
        uint32_t number;
        struct ir_operand *words;
        struct ir_instruction *instruction;
    };
};

#define IR_NOTHING ((struct ir_operand){IR_NONE})

static inline struct ir_operand ir_immediate(uint32_t bits)
{
    return (struct ir_operand){IR_IMMEDIATE, .number = bits};
}

static inline struct ir_operand ir_boolean(bool truth)
{
    return (struct ir_operand){IR_BOOLEAN, IR_PREDICATE, .invert = !truth};
}

static inline struct ir_operand ir_constant(unsigned bank, uint32_t offset)
{
    return (struct ir_operand){IR_CONSTANT, .bank = bank, .number = offset};
}

static inline struct ir_operand ir_special(enum sass_special_register special)
{
    return (struct ir_operand){IR_SPECIAL, .number = special};
}

static inline struct ir_operand ir_negated(struct ir_operand operand)
{
    operand.negate ^= true;
    return operand;
}

static inline struct ir_operand ir_absolute(struct ir_operand operand)
{
    operand.negate = false;
    operand.absolute = true;
    return operand;
}

/* ~x, or !p. */
static inline struct ir_operand ir_inverted(struct ir_operand operand)
{
    operand.invert ^= true;
    return operand;
}

/* A scalar counts as a vector of one word. */
static inline unsigned ir_width(const struct ir_operand *operand)
{
    return operand->kind == IR_VECTOR ? operand->width : 1;
}

static inline struct ir_operand *ir_words(struct ir_operand *operand)
{
    return operand->kind == IR_VECTOR ? operand->words : operand;
}

static inline struct ir_operand ir_word(struct ir_operand operand, unsigned index)
{
    return ir_words(&operand)[index];
}

/* ---- Instructions ---- */

enum ir_opcode {
    IR_COPY = SASS_OPCODE_COUNT, /* d <- a. Two words, or two predicates (a may be inverted) */
    IR_MULTIPLY_ADD_64, /* d:2 <- a:2 * b:2 + c:2. It stands for add, sub, neg, mul.lo, mul.wide, mad and shl by a
                           constant, so that the passes can fuse them and fold addresses before carries appear */
    IR_SYMBOL_HALF,     /* d <- #symbol, #1 for the high half of its address */
    IR_FRAME_ADDRESS,   /* d (a local address) <- #offset among the function's local variables */
    IR_ALLOCA,          /* d (a local address) <- bytes, #alignment */
    IR_STACK_SAVE,      /* d <- */
    IR_STACK_RESTORE,   /* <- what IR_STACK_SAVE gave */
    IR_PHI,             /* d <- one source for each predecessor */
    IR_PARAMETERS,      /* words and pairs <- . The first instruction of a function that is no kernel */
    IR_CALL,            /* words and pairs <- #symbol or an address pair, then the arguments. One with a guard is a
                           repair: it mends the results of a quick sequence, has no other effect, and may run for any
                           lane */

    /* Each block ends with one of these, unguarded. */
    IR_JUMP,   /* to the one successor */
    IR_BRANCH, /* <- p. To the first successor if it is true, else to the second */
    IR_SWITCH, /* <- the index of a successor */
    IR_RETURN, /* <- words and pairs */
    IR_EXIT,   /* ends the thread */
    IR_OPCODE_COUNT
};

/* No access passes it, and it waits for the results of those before it. That takes only its control bits. */
#define IR_AWAIT_READS SASS_NOP

enum ir_flag {
    IR_VOLATILE = 1 << 7, /* an access that other threads may watch or change: never merged, moved or dropped */
    IR_AWAITED = 1 << 5,  /* an atomic whose answer an acquire may wait for, though nothing reads it */
    IR_MAY_FUSE = 1 << 0, /* a floating-point product, sum or approximation whose rounding the source left open */
    IR_ALIGNED = 1 << 1,  /* the whole warp executes it together: bar.sync, mma, ldmatrix, wgmma */
    IR_MEMBERS = 1 << 2,  /* source IR_MEMBER_MASK names the lanes that must meet for it: shfl.sync, barrier.sync */
    IR_AGREED = 1 << 6,   /* from the pass `converge` on: all lanes of the warp get the same result */

    /* The passes' own. */
    IR_LASTING = 1 << 4,     /* the whole warp is here, so its uniform results may take any register */
    IR_IN_VECTOR = 1 << 8,   /* a move that puts a word beside its neighbours */
    IR_AWAITS_TURN = 1 << 9, /* the test whether a lower lane has yet to run what runs once for the warp */
    IR_ABOVE_FRAME = 1 << 3, /* a stack access whose offset counts from the frame's end */
};

enum {
    IR_MEMBER_MASK = 3,
    IR_COPY_ZEROS = 8,       /* the source of LDGSTS that repeats the low bits of its address, until `legalize` */
    IR_TRAP_CODE = 1,        /* the source of BPT */
    IR_ASYNC_SCOREBOARD = 0, /* counts LDGDEPBAR and UTMACMDFLUSH, so DEPBAR names it */
};

struct ir_instruction {
    struct ir_instruction *previous, *next;
    struct ir_block *block;
    uint16_t opcode;     /* enum sass_opcode or enum ir_opcode */
    uint16_t flags : 15; /* enum ir_flag */
    bool has_fallbacks : 1;
    uint32_t result_count, source_count;
    uint32_t position; /* each pass's own */
    uint32_t place;    /* in the module's `lines`, or 0 */
    struct sass_modifiers modifiers;
    /* One array: the results, the sources, the guard, and with `has_fallbacks` what each result is if the guard is
     * false. SSA form needs those, since an instruction cannot leave a value as it was. */
    struct ir_operand *results, *sources;
};

static inline struct ir_operand *ir_guard(const struct ir_instruction *instruction)
{
    return &instruction->sources[instruction->source_count];
}

static inline struct ir_operand *ir_fallbacks(const struct ir_instruction *instruction)
{
    return ir_guard(instruction) + 1;
}

/* These two give IR_NOTHING past the end. */
static inline struct ir_operand ir_source(const struct ir_instruction *instruction, unsigned index)
{
    return index < instruction->source_count ? instruction->sources[index] : IR_NOTHING;
}

static inline struct ir_operand ir_result(const struct ir_instruction *instruction, unsigned index)
{
    return index < instruction->result_count ? instruction->results[index] : IR_NOTHING;
}

/* ---- Blocks and functions ---- */

struct ir_block {
    struct ir_instruction *first, *last;
    ARENA_ARRAY(struct ir_block *) successors, predecessors; /* the passes find the predecessors */
    uint32_t index;                                          /* in the function's `blocks` */
    bool is_never_unrolled;                                  /* it holds `.pragma "nounroll"` */

    /* What the passes have found; see jit/passes/flow.h. */
    struct ir_block *dominator;       /* the immediate one */
    uint32_t first_below, last_below; /* its span in a walk of the dominator tree */
    struct ir_block *loop;            /* the header of the innermost loop around it, which may be itself */
    struct ir_block *outer_loop;      /* of a header: the next header out */
    uint32_t loop_depth;
    uint32_t edge;     /* which predecessor of its one successor it is, and so which source of a phi there is its own */
    bool is_converged; /* all live threads of a warp run it together */
    bool is_cold;      /* it goes after all others */
    uint32_t register_ceiling; /* at its start, where warps share their registers; else 0. See jit/passes/pool.c */
};

enum { IR_SET_WORDS = 4 };

/* Registers of each file, a bit for each. */
struct ir_register_set {
    uint64_t bits[IR_SET_WORDS];
};

/* The slow path of a collective, as a function that the whole module shares. See jit/passes/outline.c. */
enum { IR_STUB_WORDS = 4 };
struct ir_stub {
    struct sass_word words[IR_STUB_WORDS];
};

/* In place of a relocation's symbol: with the index of one of the function's stubs added. */
#define IR_FIRST_STUB (UINT32_C(1) << 31)

/* What the passes make of a function. */
struct ir_code {
    ARENA_ARRAY(struct ir_stub) stubs;
    ARENA_ARRAY(struct sass_word) words;
    ARENA_ARRAY(struct cubin_relocation) relocations; /* their symbols are indices of the module's */
    ARENA_ARRAY(uint32_t) exits;
    ARENA_ARRAY(struct cubin_row) rows;
    uint32_t registers, frame_bytes, spill_bytes;

    /* What a call to it may change. */
    struct ir_register_set clobbered[IR_FILE_COUNT];
    uint16_t clobbered_barriers;
    bool may_yield, may_reach_frames, counts_groups;
};

struct ir_function {
    struct arena arena;
    struct arena instructions; /* with their operands; the pass `pack` replaces it */
    struct ir_module *module;
    uint32_t symbol;
    ARENA_ARRAY(struct ir_block *) blocks; /* the first is the entry, and nothing jumps to it */
    uint32_t value_count;
    uint32_t local_bytes; /* of its local variables */

    /* So that a pass for a rare opcode needs no walk. Only ir_emit and rewrite note opcodes here, so a pass must also
     * ask for those that another may have turned into its own. */
    bool may_have[IR_OPCODE_COUNT];

    /* From the source. Of `kernel`, fill in the barriers, shared memory, parameters, references, shapes and
     * register_limit
     * (.maxnreg), counting what its callees use; the rest is worked out. */
    bool is_kernel, never_inline;
    struct cubin_kernel kernel;
    uint32_t min_blocks; /* .minnctapersm */

    /* From ir_prepare_module. */
    uint32_t size;           /* in instructions */
    bool is_needed;          /* it is to be compiled */
    bool is_private_leaf;    /* it calls nothing and only we call it, so it saves no register and tells which it uses */
    uint32_t register_limit; /* the least of the kernels that may reach it */
    bool has_exact_limit;    /* it is a kernel whose own bounds give that limit */
    bool moves_stack;        /* it has an alloca */
    bool is_address_taken;   /* or exported */
    ARENA_ARRAY(uint32_t) callees; /* symbols, or IR_ANY_CALLEE */

    struct ir_code code;
    ARENA_ARRAY(char) listing;
    const char *error; /* after a jump with IR_FAILED */

    /* A function with one only traps. ir_write_cubin passes it on to each kernel that may call the function. */
    struct jit_refusal refusal;
    struct arena refusal_texts; /* which outlive the other two */
};

enum { IR_FAILED = -2 }; /* what setjmp gives when a function cannot be compiled */
#define IR_ANY_CALLEE UINT32_MAX

/* ---- Modules ---- */

enum ir_symbol_kind {
    IR_FUNCTION_SYMBOL,
    IR_EXTERNAL_SYMBOL,
    IR_GLOBAL_SYMBOL,
    IR_CONSTANT_SYMBOL,
    IR_TEXTURE_SYMBOL, /* these three are in the order of their PTX types */
    IR_SAMPLER_SYMBOL,
    IR_SURFACE_SYMBOL,
};

/* Shared and local variables are no symbols: their addresses are numbers. */
struct ir_symbol {
    const char *name;
    enum ir_symbol_kind kind;
    bool is_local, is_managed;
    struct ir_function *function;

    /* A variable. */
    uint64_t size;
    uint32_t alignment;
    const void *data; /* its first `data_bytes`; the rest is zeros */
    uint64_t data_bytes;
    ARENA_ARRAY(struct cubin_relocation) relocations; /* offsets in `data`; symbols are indices of the module's */

    /* From ir_add_symbol. */
    uint32_t bank_offset;  /* of a constant variable in CUBIN_BANK_VARIABLES */
    uint32_t address_slot; /* the offset of its address in CUBIN_BANK_ADDRESSES, or CUBIN_NONE */
};

/* Start from all zero, with `arena`, `options` and `target` set. */
struct ir_module {
    struct arena *arena;
    const struct jit_options *options;
    const struct target *target;
    bool is_specific; /* for exactly that GPU, as sm_90a is */
    unsigned ptx_architecture;
    struct cubin_lines lines;
    ARENA_ARRAY(struct ir_symbol) symbols;
    uint64_t constant_bytes; /* the caller checks that they fit a bank */
    uint32_t address_bytes;
    ARENA_ARRAY(uint64_t) literals; /* doubles that follow the addresses in their bank */
    uint16_t *literal_table;        /* by hash: an index of those plus one, or 0 */
    uint32_t local_bytes;           /* that each kernel leaves free at the top of its frame */
};

static inline const struct target *ir_target(const struct ir_function *function)
{
    return function->module->target;
}

/* Returns the symbol's index. A function symbol gets an empty function. Add all symbols before threads start; a
 * variable's data and relocations may be filled in later. */
uint32_t ir_add_symbol(struct ir_module *module, struct ir_symbol symbol);

/* One instruction loads a double from a bank, where two would make it. Add these before threads start too. The bank
 * may decline one, and then ir_literal gives IR_NOTHING in place of its low word. */
void ir_add_literal(struct ir_module *module, uint64_t bits);
struct ir_operand ir_literal(const struct ir_module *module, uint64_t bits);

/* Whoever works on a function names their own jump buffer, for when memory runs out or compiling fails. */
void ir_claim_function(struct ir_function *function, jmp_buf *on_failure);

/* Replaces all of a function's code by a trap. The message must last as long as the module. */
void ir_refuse_function(struct ir_function *function, struct jit_refusal refusal);

/* Frees the functions' arenas. */
void ir_free_module(struct ir_module *module);
