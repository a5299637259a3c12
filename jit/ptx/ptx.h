/* A PTX module as the parser leaves it: every name is resolved and every constant evaluated.
 * Whether an instruction's modifiers and operands fit its opcode is checked as it is lowered. */
#pragma once

#include "image/cubin.h"
#include "jit/jit.h"
#include "jit/ptx/words.h"
#include "util/arena.h"

/* The `.target` that introduced clusters, tensor copies and the like. It is a fact of PTX, whatever the GPU. */
enum { PTX_SM_90 = 90, PTX_SM_100 = 100 };

enum {
    PTX_MAX_NESTING = 256,  /* of braces and of parentheses */
    PTX_MAX_OPERANDS = 16,  /* of an instruction */
    PTX_MAX_ELEMENTS = 256, /* of a vector operand */
    PTX_MAX_TYPES = 5,
    PTX_MAX_MODIFIERS = 16,
    PTX_WARP_SIZE = 32,
};
#define PTX_MAX_SOURCE_BYTES (2 * GIB)

/* Where an error jumps to. Each thread has its own. */
struct ptx_failure {
    jmp_buf jump;
    jmp_buf *refusal_jump; /* if set, it takes the errors that need stop only one function */
    enum jit_status status;
    char *message; /* from malloc */
};

static inline bool is_refusal(enum jit_status status)
{
    return status == JIT_UNSUPPORTED || status == JIT_VERSION_TOO_NEW;
}

struct ptx_source {
    const char *name;        /* may be NULL */
    const char *text;        /* ends with a NUL */
    unsigned version;        /* 10 * major + minor */
    unsigned target;         /* such as 90 */
    bool target_is_specific; /* as sm_90a and sm_100f are */
    bool forbids_unrolling;  /* `.pragma "nounroll"` stands outside its functions */
    bool narrows_doubles;    /* map_f64_to_f32 */
};

/* Makes the failure that has just been caught a refusal, whose message lies in the arena. */
struct jit_refusal ptx_take_refusal(struct ptx_failure *failure, struct arena *arena);

/* Records the cause, with the line of `position` and a caret, and jumps. */
PRINTF_LIKE(5, 6)
_Noreturn void ptx_fail(struct ptx_failure *failure, enum jit_status status, const struct ptx_source *source,
                        const char *position, const char *format, ...);
PRINTF_LIKE(5, 0)
_Noreturn void ptx_fail_with(struct ptx_failure *failure, enum jit_status status, const struct ptx_source *source,
                             const char *position, const char *format, __builtin_va_list arguments);

/* An identifier or a dotted word. There is one of these for each spelling, so pointers can be compared. */
struct ptx_name {
    const char *text; /* ends with a NUL */
    uint32_t length;
    uint16_t opcode, type, modifier, special, directive; /* what the spelling means in each table, or 0 */
    uint32_t debug_number;         /* of a file, its index; of a label in .debug_str, its offset; both from 1 */
    struct ptx_symbol *symbol;     /* its innermost declaration */
    struct ptx_symbol *range;      /* the innermost `.reg NAME<COUNT>` */
    struct ptx_mnemonic *mnemonic; /* of a spelling such as `add.s32` */
};

enum ptx_space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_CONST, SPACE_LOCAL, SPACE_PARAM, SPACE_SHARED, SPACE_REG };
enum ptx_linkage { LINKAGE_PRIVATE, LINKAGE_VISIBLE, LINKAGE_WEAK, LINKAGE_COMMON, LINKAGE_EXTERN };

enum ptx_symbol_kind {
    SYMBOL_REGISTER,
    SYMBOL_VECTOR_REGISTER,
    SYMBOL_REGISTER_RANGE,
    SYMBOL_VARIABLE,
    SYMBOL_FUNCTION,
    SYMBOL_LABEL,
    SYMBOL_BRANCH_TARGETS,
    SYMBOL_PROTOTYPE, /* .callprototype or .calltargets */
};

struct ptx_symbol {
    uint8_t kind, type;
    uint8_t width;  /* of a vector register, or of each one in a range */
    uint16_t depth; /* of its scope; 0 is the module's */
    uint32_t index; /* of a register or label within its function; the size of a range or of a list of targets */
    struct ptx_name *name;
    struct ptx_symbol *shadowed, *next_in_scope;
    union {
        struct ptx_symbol *elements; /* of a vector register */
        struct ptx_variable *variable;
        struct ptx_function *function; /* also of a prototype */
        struct ptx_operand *targets;
    };
};

/* What variables and functions have in common. */
struct ptx_declaration {
    struct ptx_symbol *symbol;
    const struct ptx_source *source;
    const char *position;
    enum ptx_linkage linkage;
    bool is_defined, address_is_taken;
    /* Its place in the module's list, or, for a function's own .local and .param, in its function's list of variables.
     */
    uint32_t index;
};

/* An address in an initializer. */
struct ptx_relocation {
    uint64_t offset;
    int64_t addend;
    struct ptx_symbol *symbol;
    const char *position;
    uint8_t bytes;
    bool is_generic;
};

struct ptx_variable {
    struct ptx_declaration declared;
    struct ptx_variable *definition; /* itself, until linking finds the one that stands for it */
    enum ptx_space space;
    enum ptx_type type;
    uint32_t element_bytes, alignment;
    uint64_t bytes; /* 0 for an array of unknown size */
    bool is_managed, is_parameter;
    bool is_modules;                  /* it is in the module's list, and not in a function's */
    ARENA_ARRAY(uint8_t) initializer; /* zeros follow it */
    ARENA_ARRAY(struct ptx_relocation) relocations;
};

/* A .texref, .samplerref or .surfref. */
static inline bool is_reference(const struct ptx_variable *variable)
{
    return ptx_types[variable->type].type_class == CLASS_OPAQUE;
}

enum ptx_operand_kind {
    OPERAND_REGISTER,
    OPERAND_SPECIAL,
    OPERAND_INTEGER,
    OPERAND_F32, /* `value` holds the bits */
    OPERAND_F64,
    OPERAND_SYMBOL,      /* a variable, function or label, plus `value` */
    OPERAND_ADDRESS,     /* [symbol + value], where the symbol is a register, a variable or NULL */
    OPERAND_COORDINATES, /* [handle, {x, y}] */
    OPERAND_ELEMENT,     /* array[register + 1]; its elements are `array[1]` and the register */
    OPERAND_SUM,         /* register + 1; those are its elements */
    OPERAND_VECTOR,      /* {a, b} */
    OPERAND_LIST,        /* (a, b) */
    OPERAND_PAIR,        /* a|b */
    OPERAND_SINK,        /* _ */
    OPERAND_FORWARD,     /* a label that is not resolved yet */
};

/* The lanes that a video instruction picks, as in `a.b3210` or `a.h1`. */
struct ptx_selector {
    uint8_t lane_bits; /* 8 or 16; 0 if there is no selector */
    uint8_t count;
    uint8_t lanes[4]; /* as written */
};

struct ptx_operand {
    uint8_t kind;
    bool is_negated; /* by ! or - */
    bool is_indexed; /* a symbol written as `array[3]` */
    uint8_t special;
    uint32_t offset; /* in the source */
    union {
        struct ptx_symbol *symbol;
        struct ptx_operand *elements;
        struct ptx_name *name; /* OPERAND_FORWARD */
    };
    union {
        int64_t value;
        uint32_t count;     /* of elements */
        uint32_t component; /* of a special register, or its number */
        struct ptx_selector selector;
    };
};

struct ptx_modifier_set {
    uint64_t bits[DOT_COUNT / 64 + 1];
};

static inline bool is_in_set(const struct ptx_modifier_set *set, enum ptx_modifier modifier)
{
    return set->bits[modifier / 64] >> modifier % 64 & 1;
}

struct ptx_shape {
    uint16_t m, n, k;
};

/* An opcode with all that follows it, such as `ld.global.v2.f32`. Each spelling is decoded once. */
struct ptx_mnemonic {
    const char *text;
    uint8_t opcode, type_count, modifier_count;
    uint8_t types[PTX_MAX_TYPES];
    uint16_t order[PTX_MAX_MODIFIERS]; /* the modifiers as written */
    struct ptx_modifier_set modifiers;
    struct ptx_shape shape;
    const struct ptx_source *checked_for; /* whose target and version are known to allow it */
};

struct ptx_instruction {
    struct ptx_instruction *next;
    const struct ptx_mnemonic *mnemonic;
    struct ptx_symbol *guard; /* or, for PTX_LABEL, the label */
    uint32_t offset;          /* in the source */
    uint32_t place;           /* by the last .loc; see struct cubin_place */
    bool guard_is_negated;
    bool forbids_unrolling; /* it follows `.pragma "nounroll"` */
    uint8_t operand_count;
    struct ptx_operand operands[];
};

/* 0 stands for a directive that is absent. */
struct ptx_launch_bounds {
    uint32_t max_threads[3], required_threads[3], cluster[3];
    uint32_t max_registers, min_blocks, max_cluster_rank;
    bool is_explicit_cluster, blocks_are_clusters;
};

/* Each symbol is a register or a .param variable. */
typedef ARENA_ARRAY(struct ptx_symbol *) ptx_parameter_list;

struct ptx_function {
    struct ptx_declaration declared;
    struct ptx_function *definition; /* itself, until linking or .alias finds the one that stands for it */
    bool is_kernel, calls_indirectly;
    bool makes_calls, has_acquiring_fence;
    bool forbids_unrolling; /* `.pragma "nounroll"` follows its parameters */
    ptx_parameter_list results, parameters;
    struct ptx_launch_bounds bounds;
    struct jit_refusal refusal; /* with one, it is not lowered */

    struct ptx_instruction *first;
    uint32_t instruction_count, register_count, label_count;
    ARENA_ARRAY(struct ptx_variable *) variables; /* .local and .param, its own parameters included */
    ARENA_ARRAY(struct ptx_operand *) references; /* each mention of a function or of one of the module's variables */
};

/* As in struct cubin_lines. */
struct ptx_lines {
    ARENA_ARRAY(struct cubin_place) places;
    ARENA_ARRAY(const char *) files;
    ARENA_ARRAY(char) names;
};

struct ptx_module {
    struct arena *arena;
    struct arena *instructions; /* apart, so that they can go once they are lowered */
    struct ptx_failure *failure;
    ARENA_ARRAY(struct ptx_function *) functions;
    ARENA_ARRAY(struct ptx_variable *) variables; /* all that are not a function's own .local or .param */
    unsigned target;                              /* the newest among its sources */
    bool target_is_specific;                      /* of any source */
    bool uses_mbarriers, has_references;
    struct ptx_modifier_set modifiers;     /* of all its instructions */
    bool kernels_acquire, callees_acquire; /* one of them has an acquiring fence */

    ARENA_ARRAY(uint64_t) doubles; /* each that an instruction has as an operand, with repeats */
    struct ptx_lines lines;

    struct ptx_name_slot *names; /* a hash table */
    uint32_t name_count, name_capacity;
};

static inline bool module_uses(const struct ptx_module *module, enum ptx_modifier modifier)
{
    return is_in_set(&module->modifiers, modifier);
}

/* Adds one source to the module. `architecture` is that of the GPU. */
void ptx_parse(struct ptx_module *module, const struct jit_source *source, unsigned architecture);

/* Points each declaration at its definition. One that no source defines keeps pointing at an undefined one. */
void ptx_link(struct ptx_module *module);

uint64_t ptx_parameter_bytes(const struct ptx_symbol *parameter);

/* The bits of a constant operand as a value of `type`. False if it cannot have that type. */
bool ptx_convert_constant(enum ptx_operand_kind kind, uint64_t bits, enum ptx_type type, uint64_t *converted);

/* Whether both take and give the same number of bytes in each place. */
bool ptx_signatures_match(const struct ptx_function *one, const struct ptx_function *other);
