/* The shape of the encoding table (forms.def and choices.def). Private to this folder and its tests.
 *
 * The table is one flat array. A FORM entry starts a form of an opcode; the entries after it are the form's fields,
 * in the order in which nvdisasm prints them. It holds no pointer, so loading the library costs nothing for it.
 * At its first use, a target gets a copy with only its own forms, fields and choices. All else works on that copy. */
#pragma once

#include "sass/sass.h"

typedef unsigned __int128 bits128;

/* The bits that all instructions share. */
enum {
    CODE_BITS = 12,
    BASE_CODE_BITS = 9, /* above them, an ALU instruction has its layout */
    GUARD_BIT = 12,
    UNIFORM_BIT = 91, /* some operand is a uniform register */
    STALL_BIT = 105,
    KEEP_WARP_BIT = 109,
    WRITE_SCOREBOARD_BIT = 110,
    READ_SCOREBOARD_BIT = 113,
    WAIT_MASK_BIT = 116,
    REUSE_A = 122,
    REUSE_B = 123,
    REUSE_C = 124,
    STALL_BITS = 4,
    SCOREBOARD_BITS = 3,
    PREDICATE_BITS = 3,
    REGISTER_FIELD_BITS = 8,
    NARROW_UNIFORM_BITS = 6, /* with more uniform registers, their fields are as wide as those of the others */
    CONSTANT_OFFSET_BIT = 38,
    CONSTANT_OFFSET_BITS = 16,
    LONG_CONSTANT_OFFSET_BITS = 17, /* of LDCU */
    CONSTANT_BANK_BITS = 5,
    SWIZZLE_BITS = 2,
    THIRD_SWIZZLE_BIT = 86, /* only SWIZZLES_FACTOR has one */
    SWIZZLE_CODES = 8,
    LONGEST_KEPT_STALL = 11,
    HINT_BITS = 3, /* where an instruction has no reuse bits */
    BATCH_START_HINT = 1,
    BATCH_END_HINT = 4,
    EXEMPT_HINT = 5,
};

/* The architectures at which the text or the rules change. */
enum {
    AMPERE = 80,
    HOPPER = 90,
    BLACKWELL = 100,
    SMALL_BLACKWELL = 120,
};

/* Which of an ALU instruction's b and c has the wide slot (bits 32-63), and what it is. */
enum layout {
    LAYOUT_NONE,
    LAYOUT_REGISTERS,
    LAYOUT_C_IMMEDIATE,
    LAYOUT_C_CONSTANT,
    LAYOUT_B_IMMEDIATE,
    LAYOUT_B_CONSTANT,
    LAYOUT_B_UNIFORM,
    LAYOUT_C_UNIFORM,
    LAYOUT_COUNT,
};

enum role {
    ROLE_FORM, /* slot: the opcode, value: its code, width: a mask of its layouts, high_width: a uniform register's */
    ROLE_TARGETS, /* only the architectures from `value` to `slot` have the form; without it, all do */
    ROLE_IF,      /* the same for all entries up to the matching ROLE_END. A target's copy has none of these three */
    ROLE_END,
    ROLE_NAME,    /* text in place of the opcode's mnemonic */
    ROLE_FIXED,   /* bits that must equal `value` */
    ROLE_FLAG,    /* value: the flag's number */
    ROLE_CHOICE,  /* slot: the offset of a member of struct sass_modifiers, value: the list in sass_choices */
    ROLE_SUFFIX,  /* text that ends the mnemonic so far */
    ROLE_TEXT,    /* text in place of an operand */
    ROLE_ADDRESS, /* the place to print an address */
    ROLE_OPERAND,
    ROLE_A, /* the sources of an ALU instruction, which sass_place turns into operands */
    ROLE_B,
    ROLE_C,
    ROLE_WIDE_C, /* a c that has no b beside it, and keeps the wide slot as a register too */
};

enum trait {
    OPTIONAL = 1 << 0,         /* not printed when neutral */
    SILENT = 1 << 1,           /* printed by another field */
    NEUTRAL = 1 << 2,          /* must be neutral, and is not printed */
    WITH_X = 1 << 3,           /* NEUTRAL unless the instruction has the flag X */
    REQUIRED = 1 << 4,         /* SASS_NONE rules the form out */
    INVERTED_IF_NONE = 1 << 5, /* the neutral value is !PT, or all ones */
    REVERSED = 1 << 6,         /* the predicate's number is stored inverted */
    SIGNED = 1 << 7,           /* the value is sign-extended */
    AS_OPERAND = 1 << 8,       /* a modifier that is printed among the operands */
    GLUED = 1 << 9,            /* printed straight after the operand before */
    NEGATES = 1 << 10,         /* these four are for the sources of an ALU instruction */
    FLOAT = 1 << 11,           /* negate and absolute */
    INVERTS = 1 << 12,
    HALVES = 1 << 13,  /* the modifier bits of half precision */
    UNIFORM = 1 << 14, /* of a form: its registers and predicates are the uniform ones */
};

/* How an operand is printed. */
enum format {
    FORMAT_HEX,
    FORMAT_SIGNED,
    FORMAT_LOW_WORD, /* of 64 bits; the next source has the rest */
    FORMAT_F32,
    FORMAT_F64,
    FORMAT_HALVES,
    FORMAT_SOURCE_TYPE, /* an immediate of the type that is converted */
    FORMAT_BRACKETS,    /* `text`[operand] */
    FORMAT_INDEXED,     /* a constant with the register of the next source */
    FORMAT_OFFSET,      /* a target as it is stored */
    FORMAT_SCOREBOARD,
    FORMAT_SCOREBOARDS,
    FORMAT_QUAD, /* FSWZADD's four operations */
};

/* What the codes of a swizzle mean. */
enum swizzles {
    SWIZZLES_NONE,
    SWIZZLES_PAIR,
    SWIZZLES_PAIR_OR_FLOAT,
    SWIZZLES_FLOAT_PAIR,
    SWIZZLES_FACTOR,
    SWIZZLES_HALF,
    SWIZZLES_BYTE,
    SWIZZLES_CONVERTED
};

enum { D0, D1, D2, S0, S1, S2, S3, S4, S5, S6, S7, SLOT_COUNT, NO_MEMBER = 0xff };

struct field {
    uint8_t role, slot, kind;
    uint8_t bit, width, high_bit, high_width;         /* a field may lie in two parts */
    uint8_t negate, absolute, invert, swizzle, reuse; /* the places of these bits; 0 if there is none */
    uint8_t swizzles, format;
    uint8_t shift; /* the value is stored without so many low bits */
    uint16_t traits;
    uint16_t value; /* of an immediate operand: its neutral value */
    char text[14];  /* of an operand: its suffix */
};

/* A value of a modifier. A list starts after an entry with `starts_list`; its first type is the default. */
struct choice {
    uint64_t flags;
    uint8_t code, value;
    uint8_t since, until; /* the first and last architecture that have it, or 0 */
    bool starts_list;
    char text[27];
};

extern const struct field sass_table[]; /* of all targets. It ends with a form of SASS_INVALID */
extern struct choice sass_choices[];    /* each target's, one after another */

/* The forms that a target has. These give NULL when there is no further one. */
const struct field *sass_first_form(const struct target *target, enum sass_opcode opcode);
const struct field *sass_next_form(const struct target *target, const struct field *form);
const struct field *sass_first_form_with_code(const struct target *target, unsigned code);
const struct field *sass_next_form_with_code(const struct target *target, const struct field *form);

#define FOR_EACH_FIELD(each, form) for (const struct field *(each) = (form) + 1; (each)->role != ROLE_FORM; (each)++)
#define FOR_EACH_CHOICE(each, owner) \
    for (const struct choice *(each) = &sass_choices[(owner)->value + 1]; !(each)->starts_list; (each)++)

const char *sass_form_mnemonic(const struct field *form);

/* An operand's field as it lies in this form and layout. */
struct field sass_place(const struct field *field, const struct field *form, enum layout layout);
struct field sass_guard_field(const struct field *form);

/* The swizzle that a code stands for, or -1. */
int sass_swizzle_of(const struct field *field, const struct sass_modifiers *modifiers, unsigned code);

struct sass_operand sass_neutral_operand(const struct field *field);
bool sass_is_neutral(const struct field *field, const struct sass_operand *operand);

/* The choice that stands for these modifiers, or NULL. */
const struct choice *sass_choose(const struct field *field, const struct sass_modifiers *modifiers);
bool sass_form_takes_modifiers(const struct field *form, const struct sass_modifiers *modifiers);

/* sass_decode, which also tells the form. */
const struct field *sass_decode_form(const struct target *target, struct sass_word word,
                                     struct sass_instruction *instruction, struct sass_error *error);

/* What is wrong with an instruction whose fields are each legal, or NULL. */
const char *sass_conflict(const struct target *target, const struct sass_instruction *instruction);

/* Whether `count` registers from this operand are misaligned or pass the end of their file. */
bool sass_is_misplaced(const struct field *form, const struct sass_operand *operand, unsigned count);

static inline const struct sass_operand *operand_in(const struct sass_instruction *instruction, unsigned slot)
{
    return slot < S0 ? &instruction->destinations[slot] : &instruction->sources[slot - S0];
}

static inline unsigned count_in(const struct sass_instruction *instruction, unsigned slot)
{
    return slot < S0 ? sass_destination_count(instruction, slot) : sass_source_count(instruction, slot - S0);
}

static inline bool must_be_neutral(const struct field *field, const struct sass_modifiers *modifiers)
{
    return field->traits & NEUTRAL || (field->traits & WITH_X && !(modifiers->flags & SASS_X));
}

static inline bool needs_uniform_bit(const struct field *form, enum layout layout)
{
    return form->traits & UNIFORM || layout == LAYOUT_B_UNIFORM || layout == LAYOUT_C_UNIFORM;
}

static inline uint64_t low_bits(unsigned width)
{
    return ((uint64_t)1 << width) - 1;
}
