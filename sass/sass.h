/* The instruction set: decode, encode, print, and the timing rules. All of it comes from one table.
 * Nothing here allocates, and every function may be called from any thread. docs/sass.md has the background. */
#pragma once

#include "sass/modifiers.h"
#include "target/target.h"
#include "util/macros.h"

enum {
    SASS_INSTRUCTION_BYTES = 16,
    SASS_ZERO_REGISTER = 255, /* RZ */
    SASS_ZERO_UNIFORM = 255,  /* URZ, whatever the width of its field */
    SASS_FEWEST_UNIFORMS = 63,
    SASS_MOST_UNIFORMS = 80,
    SASS_TRUE_PREDICATE = 7, /* PT and UPT */
    SASS_STACK_POINTER = 1,  /* R1, by NVIDIA's convention */
    SASS_BARRIER_COUNT = 16,
    SASS_SCOREBOARD_COUNT = 6,
    SASS_NO_SCOREBOARD = 7,
    SASS_MAX_STALL = 15,
    SASS_MAX_DESTINATIONS = 3,
    SASS_MAX_SOURCES = 8,
    SASS_TEXT_BYTES = 160, /* holds any instruction's text, or any error */
};

enum sass_opcode {
    SASS_INVALID,
#define OPCODE(name, mnemonic, pipe, properties) SASS_##name,
#include "sass/opcodes.def"
#undef OPCODE
    SASS_OPCODE_COUNT
};

enum sass_special_register {
#define SPECIAL(name, number, text) SASS_SR_##name = (number),
#include "sass/special.def"
#undef SPECIAL
};

/* ---- Instructions ---- */

enum sass_kind {
    SASS_NONE, /* encodes as the slot's neutral value: RZ, PT, no carry, offset 0 */
    SASS_REGISTER,
    SASS_UNIFORM,
    SASS_PREDICATE,
    SASS_UNIFORM_PREDICATE,
    SASS_BARRIER,   /* a convergence barrier, B0 to B15 */
    SASS_IMMEDIATE, /* value: raw bits, zero-extended; but an address's offset is signed */
    SASS_CONSTANT,  /* c[index][value] */
    SASS_SPECIAL,   /* index: enum sass_special_register */
    SASS_TARGET,    /* value: signed bytes from the next instruction */
};

/* A part of a source. Pairs of halves name the high half first; a conversion takes one half or byte. */
enum sass_swizzle {
    SASS_WHOLE,
    SASS_H0_H0,
    SASS_H1_H1,
    SASS_H0_NH1,
    SASS_AS_F32,
    SASS_H1,
    SASS_B1,
    SASS_B2,
    SASS_B3,
    SASS_HI_LO, /* a pair of floats, as it is or turned round */
    SASS_LO_HI,
};

struct sass_operand {
    uint8_t kind;    /* enum sass_kind */
    uint8_t index;   /* the register's number, or the constant's bank */
    uint8_t count;   /* consecutive registers; set by sass_decode, ignored by sass_encode */
    uint8_t swizzle; /* enum sass_swizzle */
    bool negate;     /* -x, applied after `absolute` */
    bool absolute;   /* |x| */
    bool invert;     /* ~x, or !p */
    bool reuse;      /* a hint: keep the register in the operand cache */
    int64_t value;
};

/* The sources of a memory access. The address is base + uniform + offset; what a form lacks is SASS_NONE.
 * The descriptor (desc[UR4]) holds a cache policy, and an access has either it or the uniform. */
enum sass_memory_source {
    SASS_ADDRESS_BASE,
    SASS_ADDRESS_UNIFORM,
    SASS_ADDRESS_OFFSET,
    SASS_ADDRESS_DESCRIPTOR,
    SASS_DATA,
    SASS_SECOND_DATA,
};

/* The sources of a texture or surface access whose handle is a word of a constant bank. */
enum { SASS_HANDLE_BANK = 5, SASS_HANDLE_WORD };

struct sass_control {
    uint8_t stall;            /* cycles until the next instruction may issue */
    bool keep_warp;           /* bit 109, "no yield". ptxas sets it with stall 1; it is dropped for 0 and above 11 */
    uint8_t write_scoreboard; /* released when the result is written, or SASS_NO_SCOREBOARD */
    uint8_t read_scoreboard;  /* released when the sources are read, or SASS_NO_SCOREBOARD */
    uint8_t wait_mask;        /* scoreboards to wait for before issue */
    uint8_t hint;             /* for the scheduler, where nothing is reused; NVIDIA's code has some before sm_90 */
};

struct sass_instruction {
    uint16_t opcode; /* enum sass_opcode */
    struct sass_control control;
    struct sass_modifiers modifiers;
    struct sass_operand guard; /* SASS_NONE: always. Decoding gives PT */
    struct sass_operand destinations[SASS_MAX_DESTINATIONS], sources[SASS_MAX_SOURCES]; /* ordered as in opcodes.def */
};

/* An encoded instruction, as it lies in memory. */
struct sass_word {
    uint64_t low, high;
};

struct sass_error {
    char text[SASS_TEXT_BYTES];
};

/* Fails, saying why, on an unknown opcode, modifier or set bit. `error` may be NULL, here and below. */
MUST_CHECK bool sass_decode(const struct target *target, struct sass_word word, struct sass_instruction *instruction,
                            struct sass_error *error);

/* Picks the form that takes the operands. Fails, saying why, rather than drop an operand, modifier or bit of a value.
 * So it also answers whether an instruction is legal. */
MUST_CHECK bool sass_encode(const struct target *target, const struct sass_instruction *instruction,
                            struct sass_word *word, struct sass_error *error);

/* Writes nvdisasm's text, without the semicolon, for an instruction at `address`. Returns `text`. */
char *sass_print(const struct target *target, const struct sass_instruction *instruction, uint64_t address,
                 char text[SASS_TEXT_BYTES]);

/* The mnemonic with its modifiers alone. */
char *sass_print_mnemonic(const struct target *target, enum sass_opcode opcode, const struct sass_modifiers *modifiers,
                          char text[SASS_TEXT_BYTES]);

/* ---- Opcodes ---- */

enum sass_pipe {
    SASS_PIPE_ALU,
    SASS_PIPE_FMA,
    SASS_PIPE_F16,
    SASS_PIPE_F64,
    SASS_PIPE_UNIFORM,
    SASS_PIPE_TENSOR,
    SASS_PIPE_WARPGROUP,
    SASS_PIPE_XU,
    SASS_PIPE_MEMORY,
    SASS_PIPE_TEXTURE,
    SASS_PIPE_MISC,
    SASS_PIPE_CONTROL,
    SASS_PIPE_COUNT
};

enum sass_property {
    SASS_WAITED = 1 << 0,     /* variable latency: its results, and its late reads of registers, need scoreboards */
    SASS_COMMUTES = 1 << 1,   /* sources 0 and 1 may change places */
    SASS_LOADS = 1 << 2,      /* reads memory that may change */
    SASS_STORES = 1 << 3,     /* writes memory */
    SASS_ORDERS = 1 << 4,     /* a barrier, fence or other effect: never removed, and no access moves across it */
    SASS_JUMPS = 1 << 5,      /* may go on elsewhere than at the next instruction */
    SASS_COLLECTIVE = 1 << 6, /* the result depends on which lanes are active */
    SASS_VOLATILE = 1 << 7,   /* may give another result each time, as a clock does */
    SASS_HAS_EFFECT = SASS_STORES | SASS_ORDERS | SASS_JUMPS,
};

struct sass_opcode_info {
    char name[16]; /* as in enum sass_opcode, without the prefix */
    char mnemonic[16];
    uint8_t pipe;       /* enum sass_pipe */
    uint8_t properties; /* enum sass_property */
};

extern const struct sass_opcode_info sass_opcodes[SASS_OPCODE_COUNT];

/* Whether the target has some form of the opcode. */
bool sass_has(const struct target *target, enum sass_opcode opcode);

/* Whether it has one with these modifiers. */
bool sass_takes(const struct target *target, enum sass_opcode opcode, const struct sass_modifiers *modifiers);

/* Whether the opcode has a variable latency there. Some that lack SASS_WAITED do on some targets. */
bool sass_is_waited(const struct target *target, enum sass_opcode opcode);

static inline unsigned sass_uniform_count(const struct target *target)
{
    return target_has(target, TARGET_HAS_MORE_UNIFORMS) ? SASS_MOST_UNIFORMS : SASS_FEWEST_UNIFORMS;
}

/* IADD3 for UIADD3 and back, and so on. SASS_INVALID if there is no twin. */
enum sass_opcode sass_vector_twin(enum sass_opcode uniform);
enum sass_opcode sass_uniform_twin(enum sass_opcode vector);

/* What some form of an opcode takes as a source: a bit for each enum sass_kind, and the bits below.
 * At most one of an ALU opcode's a, b and c is other than a register, and an immediate takes no modifier. */
enum {
    SASS_TAKES_NEGATE = 1 << 12,
    SASS_TAKES_ABSOLUTE = 1 << 13,
    SASS_TAKES_INVERT = 1 << 14,
    SASS_TAKES_SWIZZLE = 1 << 15
};
unsigned sass_source_accepts(const struct target *target, enum sass_opcode opcode, unsigned source);

/* How many consecutive registers an operand covers. It follows from the opcode and the modifiers (and a texture's
 * channels). */
unsigned sass_destination_count(const struct sass_instruction *instruction, unsigned destination);
unsigned sass_source_count(const struct sass_instruction *instruction, unsigned source);

/* The offset of an indexed constant, with its sign. */
int32_t sass_constant_offset(const struct target *target, const struct sass_instruction *instruction);

/* How far the base register of a shared address is shifted left. */
unsigned sass_address_shift(const struct sass_instruction *instruction);

unsigned sass_type_bits(enum sass_type type);

/* Of the left factor of a warp's matrix product. */
struct sass_shape_size {
    uint16_t rows, depth;
};
struct sass_shape_size sass_shape_size(enum sass_shape shape);

/* Whether any of these instructions, which need not be aligned or known, computes the stack pointer or stores to local
 * memory. A kernel has a stack pointer only if it loads one from bank 0. */
bool sass_uses_stack(const struct target *target, const void *code, size_t count, bool is_kernel);

/* Whether any of them is a load or an atomic of system scope, as a volatile load is. */
bool sass_listens(const struct target *target, const void *code, size_t count);

/* Whether any of them loads global memory as it would a constant, and so through the constant cache. */
bool sass_loads_global_constants(const struct target *target, const void *code, size_t count);

/* ---- Dependences ---- */

enum { SASS_SLOT_GUARD = SASS_MAX_SOURCES, SASS_MAX_ACCESSES = 16 };

/* Consecutive registers, uniform registers, predicates or barriers that an instruction reads or writes. */
struct sass_access {
    uint8_t kind, index, count;
    uint8_t slot; /* the index of the source or destination, or SASS_SLOT_GUARD */
};

/* These fill `accesses` and return how many there are. The guard and the predicates of P2R and R2P count; RZ and PT
 * don't. */
unsigned sass_reads(const struct sass_instruction *instruction, struct sass_access accesses[SASS_MAX_ACCESSES]);
unsigned sass_writes(const struct sass_instruction *instruction, struct sass_access accesses[SASS_MAX_ACCESSES]);

enum sass_dependence { SASS_READ_AFTER_WRITE, SASS_WRITE_AFTER_WRITE, SASS_WRITE_AFTER_READ };

/* SAFE is for making code. LEAST is for checking it: ptxas comes that close. */
enum sass_margin { SASS_SAFE, SASS_LEAST };

/* One side of a dependence on a register. */
struct sass_use {
    uint16_t opcode;
    uint8_t slot;    /* as in struct sass_access */
    uint8_t variant; /* what else the timing depends on */
};

enum { SASS_ODD_REGISTER = 1 }; /* the bit of `variant` that differs between the registers of an access */

/* The use that `access` makes of its register number `offset`, from 0. */
struct sass_use sass_use_of(const struct sass_instruction *instruction, struct sass_access access, unsigned offset);

/* The cycles needed between two uses of a register of this kind: the sum of the stalls from the first instruction up
 * to, but without, the second. If the first is SASS_WAITED, a scoreboard does that job for all that it writes and for
 * what it reads late. */
unsigned sass_distance(const struct target *target, enum sass_dependence dependence, enum sass_kind kind,
                       struct sass_use first, struct sass_use second, enum sass_margin margin);

/* A bit for each kind of source that is read some time after issue. Predicates never are, and uniform registers only by
 * the copy engine and by SYNCS.EXCH. */
unsigned sass_late_kinds(const struct target *target, const struct sass_instruction *instruction);

/* It sets up an mbarrier, by a way of its own: no other access keeps its order with it. */
static inline bool sass_exchanges_barrier(const struct sass_instruction *instruction)
{
    return instruction->opcode == SASS_SYNCS && instruction->modifiers.mode == SASS_SYNCS_EXCH;
}

/* It hands the warp's registers to the warpgroup's next products, which another warp may start from then on. A product
 * waits for the arrival of all warps only if it comes SASS_ARRIVAL_DISTANCE cycles after its own warp's. */
static inline bool sass_is_arrival(const struct sass_instruction *instruction)
{
    return instruction->opcode == SASS_WARPGROUP && instruction->modifiers.mode == SASS_WARPGROUP_ARRIVE;
}

/* Whether it waits until earlier loads and stores have read their registers, as BAR without .DEFER_BLOCKING does. */
bool sass_ends_reads(const struct sass_instruction *instruction);

enum {
    SASS_SCOREBOARD_DISTANCE = 2, /* from setting a scoreboard to waiting for it */
    SASS_ARRIVAL_DISTANCE = 6,
    SASS_MAX_DISTANCE = 40, /* no distance is greater */
};

/* The least stall that the instruction itself must carry. */
unsigned sass_least_stall(const struct target *target, const struct sass_instruction *instruction,
                          enum sass_margin margin);

/* For scheduling only: the usual cycles until the result is there, and between two issues to its pipe. */
unsigned sass_typical_latency(const struct target *target, const struct sass_instruction *instruction);
unsigned sass_issue_interval(const struct target *target, const struct sass_instruction *instruction);
