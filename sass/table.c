/* The table itself, the notation that it is written in, and the ways to look things up in it. */
#include "sass/table.h"

#include <pthread.h>
#include <stdatomic.h>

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
static const struct choice all_choices[] = {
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
    CONSTANT_LAYOUTS = 1 << LAYOUT_B_CONSTANT | 1 << LAYOUT_C_CONSTANT, /* Blackwell has none */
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
#define SINCE(first) BETWEEN(first, LATEST)
#define UNTIL(last) BETWEEN(0, last)
#define LATEST UINT8_MAX

/* The same for some fields of a form, and for a run of forms. */
#define ONLY(first, last, ...) {ROLE_IF, (last), .value = (first)}, __VA_ARGS__, {ROLE_END}
#define FROM(first, ...) ONLY(first, LATEST, __VA_ARGS__)
#define UP_TO(last, ...) ONLY(0, last, __VA_ARGS__)
#define FORMS_OF(first, last) {ROLE_IF, (last), .value = (first)},
#define END_OF_FORMS {ROLE_END},
#define NAMED(text_) {ROLE_NAME, .text = {text_}}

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
#define UR(slot, bit, ...) OPERAND(slot, UNIFORM, bit, 0, __VA_ARGS__)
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
#include "sass/forms_before_hopper.def"
#include "sass/forms_blackwell.def"
    ROW(INVALID, 0, 0, 0)
};
/* clang-format on */

_Static_assert(SASS_OPCODE_COUNT <= UINT8_MAX, "a form keeps its opcode in a byte");
_Static_assert(sizeof(struct sass_modifiers) == 24, "modifiers have no padding, so they can be compared as bytes");

/* What one target has of the table. Chains of forms, by opcode and by base code, hold 1 + the index in `fields`. */
static struct instruction_set {
    atomic_bool is_made;
    uint16_t by_opcode[SASS_OPCODE_COUNT], by_code[1 << BASE_CODE_BITS];
    _Atomic uint32_t accepted[SASS_OPCODE_COUNT][SASS_MAX_SOURCES]; /* the answers so far, with ANSWERED */
    struct {
        uint16_t same_opcode, same_code;
    } links[COUNT_OF(sass_table)];
    struct field fields[COUNT_OF(sass_table)];
} sets[TARGET_COUNT];
struct choice sass_choices[TARGET_COUNT * COUNT_OF(all_choices)];
_Static_assert(COUNT_OF(sass_choices) <= UINT16_MAX, "a field keeps the start of its list in 16 bits");

/* A list stays where it is, so that its name is still its index. The gap at its end starts no list that is used. */
static void copy_choices(unsigned architecture, struct choice *copies)
{
    for (size_t index = 0, next = 0; index < COUNT_OF(all_choices); index++) {
        const struct choice *choice = &all_choices[index];
        copies[index].starts_list = true;
        if (choice->starts_list)
            next = index + 1;
        else if (architecture >= choice->since && architecture <= (choice->until ?: (unsigned)LATEST))
            copies[next++] = *choice;
    }
}

static size_t copy_fields(const struct target *target, struct field *copies)
{
    unsigned uniform_bits =
        sass_uniform_count(target) >> NARROW_UNIFORM_BITS ? REGISTER_FIELD_BITS : NARROW_UNIFORM_BITS;
    size_t count = 0, form = 0;
    unsigned false_depth = 0;
    bool lacks_form = false;
    for (const struct field *field = sass_table; field < sass_table + COUNT_OF(sass_table); field++) {
        bool applies = target->architecture >= field->value && target->architecture <= field->slot;
        if (field->role == ROLE_IF || field->role == ROLE_END) {
            false_depth += field->role == ROLE_IF ? false_depth || !applies : -(false_depth > 0);
        } else if (false_depth || (lacks_form && field->role != ROLE_FORM)) {
            continue;
        } else if (field->role == ROLE_TARGETS) {
            lacks_form = !applies;
            count = lacks_form ? form : count;
        } else {
            struct field *copy = &copies[count++];
            *copy = *field;
            if (field->role == ROLE_FORM) {
                form = count - 1;
                lacks_form = false;
                copy->high_width = uniform_bits;
                copy->width &= target->architecture < BLACKWELL ? UINT8_MAX : ~CONSTANT_LAYOUTS;
            } else if (field->role == ROLE_CHOICE) {
                copy->value += target->row * COUNT_OF(all_choices);
            }
        }
    }
    return count;
}

static unsigned accepted_by(const struct field *field, const struct field *form)
{
    unsigned accepted = 0;
    FOR_EACH_BIT (layout, form->width ? form->width : 1 << LAYOUT_NONE) {
        struct field placed = sass_place(field, form, layout);
        accepted |= 1 << placed.kind | (placed.negate ? SASS_TAKES_NEGATE : 0) |
                    (placed.absolute ? SASS_TAKES_ABSOLUTE : 0) | (placed.invert ? SASS_TAKES_INVERT : 0) |
                    (placed.swizzle ? SASS_TAKES_SWIZZLE : 0);
    }
    return accepted;
}

/* A form with an empty list is one that the target lacks. */
static bool has_all_lists(const struct field *form)
{
    FOR_EACH_FIELD(field, form)
    if (field->role == ROLE_CHOICE && sass_choices[field->value + 1].starts_list)
        return false;
    return true;
}

static void make_set(const struct target *target, struct instruction_set *set)
{
    copy_choices(target->architecture, &sass_choices[target->row * COUNT_OF(all_choices)]);
    for (size_t index = copy_fields(target, set->fields) - 1; index-- > 0;) {
        const struct field *form = &set->fields[index];
        if (form->role != ROLE_FORM || !has_all_lists(form))
            continue;
        uint16_t *by_code = &set->by_code[form->value & low_bits(BASE_CODE_BITS)];
        set->links[index].same_opcode = set->by_opcode[form->slot];
        set->links[index].same_code = *by_code;
        set->by_opcode[form->slot] = *by_code = index + 1;
    }
}

/* pthread_once takes no argument, and unlike a lock it survives a fork. */
static _Thread_local const struct target *wanted;

static void make_wanted_set(void)
{
    make_set(wanted, &sets[wanted->row]);
    atomic_store_explicit(&sets[wanted->row].is_made, true, memory_order_release);
}

static const struct instruction_set *set_of(const struct target *target)
{
    static pthread_once_t once[TARGET_COUNT];
    if (UNLIKELY(!atomic_load_explicit(&sets[target->row].is_made, memory_order_acquire))) {
        wanted = target;
        pthread_once(&once[target->row], make_wanted_set);
    }
    return &sets[target->row];
}

static const struct field *linked(const struct instruction_set *set, unsigned link)
{
    return link ? &set->fields[link - 1] : NULL;
}

const struct field *sass_first_form(const struct target *target, enum sass_opcode opcode)
{
    const struct instruction_set *set = set_of(target);
    return opcode < SASS_OPCODE_COUNT ? linked(set, set->by_opcode[opcode]) : NULL;
}

const struct field *sass_next_form(const struct target *target, const struct field *form)
{
    const struct instruction_set *set = &sets[target->row];
    return linked(set, set->links[form - set->fields].same_opcode);
}

const struct field *sass_first_form_with_code(const struct target *target, unsigned code)
{
    const struct instruction_set *set = set_of(target);
    return linked(set, set->by_code[code & low_bits(BASE_CODE_BITS)]);
}

const struct field *sass_next_form_with_code(const struct target *target, const struct field *form)
{
    const struct instruction_set *set = &sets[target->row];
    return linked(set, set->links[form - set->fields].same_code);
}

unsigned sass_source_accepts(const struct target *target, enum sass_opcode opcode, unsigned source)
{
    enum { ANSWERED = 1 << 16 };
    _Atomic uint32_t *known = &sets[target->row].accepted[opcode][source];
    uint32_t accepted = atomic_load_explicit(known, memory_order_relaxed);
    if (UNLIKELY(!accepted)) {
        for (const struct field *form = sass_first_form(target, opcode); form; form = sass_next_form(target, form))
            FOR_EACH_FIELD(field, form)
        if (field->role >= ROLE_OPERAND && field->slot == S0 + source && !(field->traits & NEUTRAL))
            accepted |= accepted_by(field, form);
        atomic_store_explicit(known, accepted | ANSWERED, memory_order_relaxed);
    }
    return accepted & ~ANSWERED;
}

const char *sass_form_mnemonic(const struct field *form)
{
    FOR_EACH_FIELD(field, form)
    if (field->role == ROLE_NAME)
        return field->text;
    return sass_opcodes[form->slot].mnemonic;
}

bool sass_takes(const struct target *target, enum sass_opcode opcode, const struct sass_modifiers *modifiers)
{
    const struct field *form = sass_first_form(target, opcode);
    while (form && !sass_form_takes_modifiers(form, modifiers))
        form = sass_next_form(target, form);
    return form;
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
enum { IMMEDIATE_BITS = 32 };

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
    field->bit = field->kind == SASS_CONSTANT ? CONSTANT_OFFSET_BIT : place.bit;
    switch (field->kind) {
    case SASS_IMMEDIATE:
        field->width = IMMEDIATE_BITS;
        field->invert = 0;
        return;
    case SASS_CONSTANT: field->width = CONSTANT_OFFSET_BITS; break;
    case SASS_UNIFORM: break;
    default:
        field->width = REGISTER_FIELD_BITS;
        field->reuse = field->role == ROLE_A ? REUSE_A : field->role == ROLE_B ? REUSE_B : REUSE_C;
    }
    field->negate = field->traits & (NEGATES | FLOAT) ? place.negate : 0;
    field->absolute = field->traits & FLOAT ? place.absolute : 0;
    field->invert = field->traits & INVERTS ? place.negate : field->invert;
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
        placed.reuse = 0;
    } else if (form->traits & UNIFORM && placed.kind == SASS_PREDICATE) {
        placed.kind = SASS_UNIFORM_PREDICATE;
    }
    if (placed.kind == SASS_UNIFORM)
        placed.width = form->high_width;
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
        [SWIZZLES_PAIR_OR_FLOAT] = {SASS_WHOLE, SASS_AS_F32, SASS_H0_H0, SASS_H1_H1},
        [SWIZZLES_FACTOR] = {SASS_WHOLE, SASS_AS_F32, SASS_H0_H0, SASS_H1_H1, SASS_H0_NH1, -1, -1, -1},
        [SWIZZLES_FLOAT_PAIR] = {SASS_HI_LO, SASS_LO_HI, SASS_AS_F32, -1},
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
        operand.invert = field->traits & INVERTED_IF_NONE;
        break;
    default: operand.value = field->traits & INVERTED_IF_NONE ? (int64_t)low_bits(field->width) : field->value;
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
    TWIN(IMAD_HI),
    TWIN(IABS),
    TWIN(IMNMX),
    TWIN(VIADD),
    TWIN(VIMNMX),
    TWIN(MOV_64),
    TWIN(SEL_64),
    TWIN(FADD),
    TWIN(FMUL),
    TWIN(FFMA),
    TWIN(FMNMX),
    TWIN(FSEL),
    TWIN(FSET),
    TWIN(FSETP),
    TWIN(I2F),
    TWIN(I2FP),
    TWIN(F2F),
    TWIN(F2I),
    TWIN(FRND),
    TWIN(F2FP),
    TWIN(I2I),
    TWIN(I2IP),
    TWIN(F2IP),
    {SASS_CS2R, SASS_CS2UR},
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
