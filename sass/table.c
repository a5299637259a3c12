/* The table itself, the notation that it is written in, and the ways to look things up in it. */
#include "sass/table.h"

#include <pthread.h>

/* clang-format off */
enum {
    WAITED = SASS_WAITED, COMMUTES = SASS_COMMUTES, LOADS = SASS_LOADS, STORES = SASS_STORES,
    ORDERS = SASS_ORDERS, JUMPS = SASS_JUMPS, COLLECTIVE = SASS_COLLECTIVE, VOLATILE = SASS_VOLATILE,
};

const struct sass_opcode_info sass_opcodes[SASS_OPCODE_COUNT] = {
    {"INVALID", "INVALID", SASS_PIPE_CONTROL, 0},
#define OPCODE(name, mnemonic, pipe, properties) {#name, mnemonic, SASS_PIPE_##pipe, properties},
#include "sass/opcodes.def"
#undef OPCODE
};

/* The name of a list is its index in sass_choices. */
#define PASTE(a, b) a##b
#define NUMBERED(number) PASTE(CHOICE_, number)
#define LIST(name) name,
#define CHOICE(...) NUMBERED(__COUNTER__),
enum {
#include "sass/choices.def"
};
#undef LIST
#undef CHOICE

#define LIST(name) {.starts_list = true},
#define CHOICE(code_, text_, ...) {.code = (code_), .text = {text_}, .value = __VA_ARGS__},
const struct choice sass_choices[] = {
#include "sass/choices.def"
    LIST(END)
};

/* Forms. A code has 12 bits; an ALU form gives the low 9 and its layouts. Further arguments are the fields. */
enum {
    ONLY_REGISTERS = 1 << LAYOUT_REGISTERS,
    ANY_B = ONLY_REGISTERS | 1 << LAYOUT_B_IMMEDIATE | 1 << LAYOUT_B_CONSTANT | 1 << LAYOUT_B_UNIFORM,
    ANY_C = ONLY_REGISTERS | 1 << LAYOUT_C_IMMEDIATE | 1 << LAYOUT_C_CONSTANT | 1 << LAYOUT_C_UNIFORM,
    ANY_B_OR_C = ANY_B | ANY_C,
    WIDE_SOURCES = ANY_B_OR_C & ~(1 << LAYOUT_B_IMMEDIATE | 1 << LAYOUT_C_IMMEDIATE),
    IMMEDIATE_B = ONLY_REGISTERS | 1 << LAYOUT_B_IMMEDIATE,
    IMMEDIATE_C = ONLY_REGISTERS | 1 << LAYOUT_C_IMMEDIATE,
    WIDE_FACTOR = ANY_B_OR_C & ~(1 << LAYOUT_C_IMMEDIATE),
};
#define ROW(opcode, code, layouts, traits_, ...) \
    {ROLE_FORM, SASS_##opcode, .value = (code), .width = (layouts), .traits = (traits_)}, __VA_ARGS__ __VA_OPT__(,)
#define FORM(opcode, code, ...) ROW(opcode, code, 0, 0, __VA_ARGS__)
#define UNIFORM_FORM(opcode, code, ...) ROW(opcode, code, 0, UNIFORM, __VA_ARGS__)
#define ALU(opcode, code, layouts, ...) ROW(opcode, code, layouts, 0, __VA_ARGS__)
#define UNIFORM_ALU(opcode, code, layouts, ...) ROW(opcode, code, layouts, UNIFORM, __VA_ARGS__)

/* Among the fields of a form that only some targets have. Both architectures are included. */
#define BETWEEN(first, last) {ROLE_TARGETS, (last), .value = (first)}
#define SINCE(first) BETWEEN(first, UINT8_MAX)

/* Modifiers. */
#define FIXED(bit_, width_, value_) {ROLE_FIXED, .bit = (bit_), .width = (width_), .value = (value_)}
#define SET(bit_) FIXED(bit_, 1, 1)
#define FLAG(name, bit_, text_, ...) \
    {ROLE_FLAG, .bit = (bit_), .width = 1, .value = __builtin_ctzll(SASS_##name), .text = {text_}, __VA_ARGS__}
#define PICK(member, list, bit_, width_, ...) \
    {ROLE_CHOICE, offsetof(struct sass_modifiers, member), .bit = (bit_), .width = (width_), .value = (list), __VA_ARGS__}
#define PICK_FLAGS(list, bit_, width_, ...) \
    {ROLE_CHOICE, NO_MEMBER, .bit = (bit_), .width = (width_), .value = (list), __VA_ARGS__}
#define IMPLIED(member, list) PICK(member, list, 0, 0)
#define IMPLIED_FLAGS(list) PICK_FLAGS(list, 0, 0)
#define AND_BITS(bit_, width_) .high_bit = (bit_), .high_width = (width_)
#define SUFFIX(text_) {ROLE_SUFFIX, .text = {text_}}

/* Operands. Further arguments set other members of struct field. */
#define IS(traits_) .traits = (traits_)
#define TEXT(text_) {ROLE_TEXT, .text = {text_}}
#define ADDRESS(base) {ROLE_ADDRESS, base}
#define OPERAND(slot_, kind_, bit_, width_, ...) {ROLE_OPERAND, slot_, SASS_##kind_, bit_, width_, __VA_ARGS__}
#define R(slot, bit, ...) OPERAND(slot, REGISTER, bit, 8, __VA_ARGS__)
#define UR(slot, bit, ...) OPERAND(slot, UNIFORM, bit, 6, __VA_ARGS__)
#define P_OUT(slot, bit, ...) OPERAND(slot, PREDICATE, bit, 3, __VA_ARGS__)
#define UP_OUT(slot, bit, ...) OPERAND(slot, UNIFORM_PREDICATE, bit, 3, __VA_ARGS__)
#define P(slot, bit, ...) OPERAND(slot, PREDICATE, bit, 3, .invert = (bit) + 3, __VA_ARGS__)
#define UP(slot, bit, ...) OPERAND(slot, UNIFORM_PREDICATE, bit, 3, .invert = (bit) + 3, __VA_ARGS__)
#define IMMEDIATE(slot, bit, width, ...) OPERAND(slot, IMMEDIATE, bit, width, __VA_ARGS__)
#define A(slot_, ...) {ROLE_A, slot_, __VA_ARGS__}
#define B(slot_, ...) {ROLE_B, slot_, __VA_ARGS__}
#define C(slot_, ...) {ROLE_C, slot_, __VA_ARGS__}
#define WIDE_C(slot_, ...) {ROLE_WIDE_C, slot_, __VA_ARGS__}

const struct field sass_table[] = {
#include "sass/forms.def"
    ROW(INVALID, 0, 0, 0)
};
/* clang-format on */

_Static_assert(SASS_OPCODE_COUNT <= UINT8_MAX, "a form keeps its opcode in a byte");
_Static_assert(sizeof(struct sass_modifiers) == 24, "modifiers have no padding, so they can be compared as bytes");

/* Chains of forms, by opcode and by base code, as 1 + the index in the table. */
static struct {
    uint16_t by_opcode[SASS_OPCODE_COUNT], by_code[1 << BASE_CODE_BITS];
    struct {
        uint16_t same_opcode, same_code;
        uint8_t first_architecture, last_architecture;
    } forms[COUNT_OF(sass_table)];
} chains;
static pthread_once_t chains_once = PTHREAD_ONCE_INIT;

static void link_chains(void)
{
    for (unsigned index = COUNT_OF(sass_table) - 1; index-- > 0;) {
        const struct field *form = &sass_table[index];
        if (form->role != ROLE_FORM)
            continue;
        uint16_t *by_code = &chains.by_code[form->value & low_bits(BASE_CODE_BITS)];
        chains.forms[index].same_opcode = chains.by_opcode[form->slot];
        chains.forms[index].same_code = *by_code;
        chains.by_opcode[form->slot] = *by_code = index + 1;
        chains.forms[index].last_architecture = UINT8_MAX;
        FOR_EACH_FIELD(field, form)
        {
            if (field->role != ROLE_TARGETS)
                continue;
            chains.forms[index].first_architecture = field->value;
            chains.forms[index].last_architecture = field->slot;
        }
    }
}

enum chain { SAME_OPCODE, SAME_CODE };

/* The first form from this link on that the target has. */
static const struct field *linked(const struct target *target, unsigned link, enum chain chain)
{
    while (link && (target->architecture < chains.forms[link - 1].first_architecture ||
                    target->architecture > chains.forms[link - 1].last_architecture))
        link = chain == SAME_OPCODE ? chains.forms[link - 1].same_opcode : chains.forms[link - 1].same_code;
    return link ? &sass_table[link - 1] : NULL;
}

const struct field *sass_first_form(const struct target *target, enum sass_opcode opcode)
{
    pthread_once(&chains_once, link_chains);
    return opcode < SASS_OPCODE_COUNT ? linked(target, chains.by_opcode[opcode], SAME_OPCODE) : NULL;
}

const struct field *sass_next_form(const struct target *target, const struct field *form)
{
    return linked(target, chains.forms[form - sass_table].same_opcode, SAME_OPCODE);
}

const struct field *sass_first_form_with_code(const struct target *target, unsigned code)
{
    pthread_once(&chains_once, link_chains);
    return linked(target, chains.by_code[code & low_bits(BASE_CODE_BITS)], SAME_CODE);
}

const struct field *sass_next_form_with_code(const struct target *target, const struct field *form)
{
    return linked(target, chains.forms[form - sass_table].same_code, SAME_CODE);
}

bool sass_has(const struct target *target, enum sass_opcode opcode)
{
    return sass_first_form(target, opcode);
}

/* The three places of an ALU source, with the bits of its modifiers. */
struct place {
    uint8_t bit, negate, absolute, swizzle;
};
static const struct place first_place = {24, 72, 73, 74}, wide_place = {32, 63, 62, 60}, third_place = {64, 75, 74},
                          third_place_of_halves = {64, 84, 83, 81};
enum { CONSTANT_BIT = 38, IMMEDIATE_BITS = 32, REGISTER_BITS = 8, UNIFORM_BITS = 6 };

static void place_alu_source(struct field *field, enum layout layout)
{
    static const uint8_t wide_kinds[LAYOUT_COUNT] = {
        [LAYOUT_REGISTERS] = SASS_REGISTER,  [LAYOUT_C_IMMEDIATE] = SASS_IMMEDIATE,
        [LAYOUT_C_CONSTANT] = SASS_CONSTANT, [LAYOUT_B_IMMEDIATE] = SASS_IMMEDIATE,
        [LAYOUT_B_CONSTANT] = SASS_CONSTANT, [LAYOUT_B_UNIFORM] = SASS_UNIFORM,
        [LAYOUT_C_UNIFORM] = SASS_UNIFORM,
    };
    bool c_is_wide = ANY_C >> layout & 1 && layout != LAYOUT_REGISTERS;
    bool is_wide = field->role == ROLE_WIDE_C || field->role == (c_is_wide ? ROLE_C : ROLE_B);
    struct place place = field->role == ROLE_A    ? first_place
                         : is_wide                ? wide_place
                         : field->traits & HALVES ? third_place_of_halves
                                                  : third_place;

    field->kind = is_wide ? wide_kinds[layout] : SASS_REGISTER;
    field->bit = field->kind == SASS_CONSTANT ? CONSTANT_BIT : place.bit;
    switch (field->kind) {
    case SASS_IMMEDIATE: field->width = IMMEDIATE_BITS; return;
    case SASS_CONSTANT: field->width = CONSTANT_OFFSET_BITS; break;
    case SASS_UNIFORM: field->width = UNIFORM_BITS; break;
    default:
        field->width = REGISTER_BITS;
        field->reuse = field->role == ROLE_A ? REUSE_A : field->role == ROLE_B ? REUSE_B : REUSE_C;
    }
    field->negate = field->traits & (NEGATES | FLOAT) ? place.negate : 0;
    field->absolute = field->traits & FLOAT ? place.absolute : 0;
    field->invert = field->traits & INVERTS ? place.negate : 0;
    if (field->swizzles && !field->swizzle)
        field->swizzle = place.swizzle;
}

struct field sass_place(const struct field *field, const struct field *form, enum layout layout)
{
    struct field placed = *field;
    if (field->role != ROLE_OPERAND)
        place_alu_source(&placed, layout);
    if (placed.kind == SASS_IMMEDIATE)
        placed.swizzle = 0;
    if (sass_opcodes[form->slot].pipe >= SASS_PIPE_XU && field->role != ROLE_OPERAND)
        placed.reuse = 0;
    if (form->traits & UNIFORM && placed.kind == SASS_REGISTER) {
        placed.kind = SASS_UNIFORM;
        placed.width = UNIFORM_BITS;
        placed.reuse = 0;
    } else if (form->traits & UNIFORM && placed.kind == SASS_PREDICATE) {
        placed.kind = SASS_UNIFORM_PREDICATE;
    }
    return placed;
}

struct field sass_guard_field(const struct field *form)
{
    return (struct field){ROLE_OPERAND, .kind = form->traits & UNIFORM ? SASS_UNIFORM_PREDICATE : SASS_PREDICATE,
                          .bit = GUARD_BIT, .width = PREDICATE_BITS, .invert = GUARD_BIT + PREDICATE_BITS};
}

int sass_swizzle_of(const struct field *field, const struct sass_modifiers *modifiers, unsigned code)
{
    static const int meanings[][SWIZZLE_CODES] = {
        [SWIZZLES_NONE] = {SASS_WHOLE, -1, -1, -1},
        [SWIZZLES_PAIR] = {SASS_WHOLE, -1, SASS_H0_H0, SASS_H1_H1},
        [SWIZZLES_FACTOR] = {SASS_WHOLE, SASS_AS_F32, SASS_H0_H0, SASS_H1_H1, SASS_H0_NH1, -1, -1, -1},
        [SWIZZLES_HALF] = {SASS_WHOLE, SASS_H1, -1, -1},
        [SWIZZLES_BYTE] = {SASS_WHOLE, SASS_B1, SASS_B2, SASS_B3},
    };
    enum swizzles swizzles = field->swizzles;
    if (swizzles == SWIZZLES_CONVERTED) {
        unsigned bits = sass_type_bits(modifiers->source_type ? modifiers->source_type : modifiers->type);
        swizzles = bits == 8 ? SWIZZLES_BYTE : bits == 16 ? SWIZZLES_HALF : SWIZZLES_NONE;
    }
    return code >> SWIZZLE_BITS && swizzles != SWIZZLES_FACTOR ? -1 : meanings[swizzles][code];
}

struct sass_operand sass_neutral_operand(const struct field *field)
{
    struct sass_operand operand = {.kind = field->kind};
    switch (field->kind) {
    case SASS_REGISTER: operand.index = SASS_ZERO_REGISTER; break;
    case SASS_UNIFORM: operand.index = SASS_ZERO_UNIFORM; break;
    case SASS_PREDICATE:
    case SASS_UNIFORM_PREDICATE:
        operand.index = SASS_TRUE_PREDICATE;
        operand.invert = field->traits & FALSE_IF_NONE;
        break;
    default: operand.value = field->value;
    }
    return operand;
}

bool sass_is_neutral(const struct field *field, const struct sass_operand *operand)
{
    struct sass_operand neutral = sass_neutral_operand(field);
    if (field->kind != SASS_IMMEDIATE && field->value)
        return false;
    bool has_value = field->kind == SASS_IMMEDIATE || field->kind == SASS_TARGET;
    return has_value ? operand->value == neutral.value
                     : operand->index == neutral.index && operand->invert == neutral.invert;
}

static const struct {
    uint8_t vector, uniform;
} twins[] = {
#define TWIN(name)                \
    {                             \
        SASS_##name, SASS_U##name \
    }
    TWIN(IADD3),
    TWIN(IMAD),
    TWIN(IMAD_WIDE),
    TWIN(LEA),
    TWIN(ISETP),
    TWIN(LOP3),
    TWIN(SHF),
    TWIN(SGXT),
    TWIN(BMSK),
    TWIN(PRMT),
    TWIN(POPC),
    TWIN(FLO),
    TWIN(BREV),
    TWIN(MOV),
    TWIN(SEL),
    TWIN(PLOP3),
    TWIN(LDC),
    {SASS_P2R, SASS_UP2UR},
    {SASS_R2P, SASS_UR2UP},
    {SASS_S2R, SASS_S2UR},
};

enum sass_opcode sass_vector_twin(enum sass_opcode uniform)
{
    for (size_t index = 0; index < COUNT_OF(twins); index++)
        if (twins[index].uniform == uniform)
            return twins[index].vector;
    return SASS_INVALID;
}

enum sass_opcode sass_uniform_twin(enum sass_opcode vector)
{
    for (size_t index = 0; index < COUNT_OF(twins); index++)
        if (twins[index].vector == vector)
            return twins[index].uniform;
    return SASS_INVALID;
}

/* Worked out once for all opcodes, because a compiler asks for every operand. */
static uint16_t accepted[TARGET_COUNT][SASS_OPCODE_COUNT][SASS_MAX_SOURCES];
static pthread_once_t accepted_once = PTHREAD_ONCE_INIT;

static void note_accepted(const struct target *target, const struct field *form, enum layout layout)
{
    FOR_EACH_FIELD(field, form)
    {
        if (field->role < ROLE_OPERAND || field->slot < S0 || field->traits & NEUTRAL)
            continue;
        struct field placed = sass_place(field, form, layout);
        accepted[target->row][form->slot][field->slot - S0] |=
            1 << placed.kind | (placed.negate ? SASS_TAKES_NEGATE : 0) | (placed.absolute ? SASS_TAKES_ABSOLUTE : 0) |
            (placed.invert ? SASS_TAKES_INVERT : 0) | (placed.swizzle ? SASS_TAKES_SWIZZLE : 0);
    }
}

static void find_accepted(void)
{
    for (const struct target *target = target_table; target < target_table + TARGET_COUNT; target++)
        for (unsigned opcode = 0; opcode < SASS_OPCODE_COUNT; opcode++)
            for (const struct field *form = sass_first_form(target, opcode); form; form = sass_next_form(target, form))
                FOR_EACH_BIT (layout, form->width ? form->width : 1 << LAYOUT_NONE)
                    note_accepted(target, form, layout);
}

unsigned sass_source_accepts(const struct target *target, enum sass_opcode opcode, unsigned source)
{
    pthread_once(&accepted_once, find_accepted);
    return accepted[target->row][opcode][source];
}
