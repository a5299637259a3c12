/* Instruction to text, as nvdisasm writes it. A form's fields are in the order of the text. */
#include "sass/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct printer {
    const struct target *target;
    const struct sass_instruction *instruction;
    uint64_t address;
    char *text;
    size_t length;
    unsigned operands; /* printed so far */
};

PRINTF_LIKE(2, 3) static void append(struct printer *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printer->length += vsnprintf(printer->text + printer->length, SASS_TEXT_BYTES - printer->length, format, arguments);
    printer->length = MIN(printer->length, SASS_TEXT_BYTES - 1);
    va_end(arguments);
}

static void start_operand(struct printer *printer)
{
    append(printer, printer->operands++ ? ", " : " ");
}

static void print_signed(struct printer *printer, int64_t value)
{
    append(printer, "%s0x%" PRIx64, value < 0 ? "-" : "", value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* ---- Immediates ---- */

struct float_format {
    unsigned exponent_bits, fraction_bits;
};
static const struct float_format f16 = {5, 10}, bf16 = {8, 7}, f32 = {8, 23}, f64_high_half = {11, 20};

static void print_float(struct printer *printer, uint64_t bits, struct float_format format)
{
    const double least_with_exponent = 1e9;
    uint64_t fraction = bits & low_bits(format.fraction_bits);
    int exponent = bits >> format.fraction_bits & low_bits(format.exponent_bits);
    bool negative = bits >> (format.fraction_bits + format.exponent_bits) & 1;
    if (exponent == (int)low_bits(format.exponent_bits)) {
        bool signals = format.fraction_bits == f64_high_half.fraction_bits && !(fraction >> (format.fraction_bits - 1));
        const char *name = !fraction ? "INF" : signals ? "SNAN" : "QNAN";
        append(printer, "%c%s ", negative ? '-' : '+', name);
        return;
    }
    int scale = MAX(exponent, 1) - (int)low_bits(format.exponent_bits - 1) - (int)format.fraction_bits;
    double value = ldexp(fraction | (uint64_t)(exponent != 0) << format.fraction_bits, scale);
    if (negative && value == 0)
        append(printer, "-0.0 ");
    else
        append(printer, value >= least_with_exponent ? "%.20e" : "%.20g", negative ? -value : value);
}

static void print_typed(struct printer *printer, uint64_t bits, enum sass_type type)
{
    enum { HALF_BITS = 16 };
    switch (type) {
    case SASS_F16: print_float(printer, bits, f16); break;
    case SASS_BF16: print_float(printer, bits, bf16); break;
    case SASS_F32: print_float(printer, bits, f32); break;
    case SASS_F64: print_float(printer, bits, f64_high_half); break;
    case SASS_F16X2:
    case SASS_BF16X2:
        print_float(printer, bits >> HALF_BITS, type == SASS_F16X2 ? f16 : bf16);
        append(printer, ", ");
        print_float(printer, bits, type == SASS_F16X2 ? f16 : bf16);
        break;
    case SASS_S8:
    case SASS_S16:
    case SASS_S32:
    case SASS_S64: print_signed(printer, (int32_t)bits); break;
    default: append(printer, "0x%" PRIx64, bits);
    }
}

static void print_scoreboards(struct printer *printer, unsigned mask)
{
    const char *before = "{";
    for (int scoreboard = SASS_SCOREBOARD_COUNT - 1; scoreboard >= 0; scoreboard--) {
        if (mask >> scoreboard & 1) {
            append(printer, "%s%d", before, scoreboard);
            before = ",";
        }
    }
    append(printer, "}");
}

static void print_immediate(struct printer *printer, const struct field *field, int64_t value)
{
    static const char quad_operations[][3] = {"PP", "PN", "NP", "ZP"};
    const struct sass_modifiers *modifiers = &printer->instruction->modifiers;
    enum sass_type converted = modifiers->source_type ? modifiers->source_type : modifiers->type;
    enum sass_type widened = printer->target->architecture <= AMPERE ? SASS_F16X2 : SASS_F16;
    bool is_high_half = printer->instruction->opcode == SASS_MUFU &&
                        (modifiers->mode == SASS_MUFU_RCP64H || modifiers->mode == SASS_MUFU_RSQ64H);
    switch (field->format) {
    case FORMAT_SIGNED: print_typed(printer, value, SASS_S32); break;
    case FORMAT_LOW_WORD:
        append(printer, "0x%" PRIx64, (uint64_t)printer->instruction->sources[1].value << 32 | value);
        break;
    case FORMAT_F32: print_typed(printer, value, SASS_F32); break;
    case FORMAT_F64: print_typed(printer, value, SASS_F64); break;
    case FORMAT_HALVES: print_typed(printer, value, modifiers->type == SASS_F32 ? widened : modifiers->type); break;
    case FORMAT_SOURCE_TYPE: print_typed(printer, value, is_high_half ? SASS_F64 : converted); break;
    case FORMAT_SCOREBOARD: append(printer, "SB%" PRId64, value); break;
    case FORMAT_SCOREBOARDS: print_scoreboards(printer, value); break;
    case FORMAT_QUAD:
        for (int shift = 6; shift >= 0; shift -= 2)
            append(printer, "%s", quad_operations[value >> shift & 3]);
        break;
    default: print_signed(printer, value);
    }
}

/* ---- Operands ---- */

static void print_register(struct printer *printer, const struct sass_operand *operand)
{
    static const struct {
        char prefix[3], last[4];
        uint8_t last_index;
    } files[] = {
        [SASS_REGISTER] = {"R", "RZ", SASS_ZERO_REGISTER},
        [SASS_UNIFORM] = {"UR", "URZ", SASS_ZERO_UNIFORM},
        [SASS_PREDICATE] = {"P", "PT", SASS_TRUE_PREDICATE},
        [SASS_UNIFORM_PREDICATE] = {"UP", "UPT", SASS_TRUE_PREDICATE},
        [SASS_BARRIER] = {"B", "B?", SASS_BARRIER_COUNT},
    };
    if (operand->index == files[operand->kind].last_index)
        append(printer, "%s", files[operand->kind].last);
    else
        append(printer, "%s%u", files[operand->kind].prefix, operand->index);
}

static void print_special(struct printer *printer, unsigned number)
{
    unsigned named_since = number == SASS_SR_CGASIZE                                    ? BLACKWELL
                           : number >= SASS_SR_WARPGROUP_INFO && number != SASS_SR_ZERO ? HOPPER
                                                                                        : 0;
    bool is_gone =
        (number == SASS_SR_WARPGROUP_INFO || number == SASS_SR_WARPGROUPID) && printer->target->architecture > HOPPER;
    if (printer->target->architecture < named_since || is_gone) {
        append(printer, "SR%u", number);
        return;
    }
    switch (number) {
#define SPECIAL(name, value, text) \
    case value:                    \
        append(printer, text);     \
        break;
#include "sass/special.def"
#undef SPECIAL
    default: append(printer, "SR%u", number);
    }
}

static bool is_zero(const struct sass_operand *operand)
{
    return operand->kind == SASS_NONE || (operand->kind == SASS_IMMEDIATE && operand->value == 0) ||
           (operand->kind == SASS_REGISTER && operand->index == SASS_ZERO_REGISTER);
}

static void print_constant(struct printer *printer, const struct field *field, const struct sass_operand *operand)
{
    const struct sass_operand *added = operand + 1;
    append(printer, "c[0x%x][", operand->index);
    bool is_long_zero = field->width == LONG_CONSTANT_OFFSET_BITS && added->index == SASS_ZERO_UNIFORM;
    bool is_indexed = field->format == FORMAT_INDEXED && (!(is_zero(added) || is_long_zero) || operand->value == 0);
    if (is_indexed) {
        print_register(printer, added);
        append(printer, "%s", operand->value ? "+" : "");
    }
    if (!is_indexed || operand->value)
        print_signed(printer, field->format == FORMAT_INDEXED
                                  ? sass_constant_offset(printer->target, printer->instruction)
                                  : (int16_t)operand->value);
    append(printer, "]");
}

static void print_operand(struct printer *printer, const struct field *field, const struct sass_operand *operand)
{
    static const char swizzles[][13] = {
        [SASS_H0_H0] = ".H0_H0",
        [SASS_H1_H1] = ".H1_H1",
        [SASS_H0_NH1] = ".H0_NH1",
        [SASS_AS_F32] = ".F32",
        [SASS_H1] = ".H1",
        [SASS_B1] = ".B1",
        [SASS_B2] = ".B2",
        [SASS_B3] = ".B3",
        [SASS_HI_LO] = ".F32x2.HI_LO",
        [SASS_LO_HI] = ".F32x2.LO_HI",
    };
    bool is_predicate = operand->kind == SASS_PREDICATE || operand->kind == SASS_UNIFORM_PREDICATE;
    bool negates_high = operand->invert && field->swizzles == SWIZZLES_FLOAT_PAIR;
    bool in_brackets = field->format == FORMAT_BRACKETS;
    if (in_brackets)
        append(printer, "%s[", field->text);
    append(printer, "%s%s%s", operand->negate ? "-" : "",
           !operand->invert || negates_high ? ""
           : is_predicate                   ? "!"
                                            : "~",
           operand->absolute ? "|" : "");
    switch (operand->kind) {
    case SASS_NONE: append(printer, "_"); break;
    case SASS_IMMEDIATE: print_immediate(printer, field, operand->value); break;
    case SASS_CONSTANT: print_constant(printer, field, operand); break;
    case SASS_SPECIAL: print_special(printer, operand->index); break;
    case SASS_TARGET:
        print_signed(printer,
                     operand->value + (field->format == FORMAT_OFFSET ? 0 : printer->address + SASS_INSTRUCTION_BYTES));
        break;
    default: print_register(printer, operand);
    }
    char swizzle[sizeof *swizzles + sizeof ".NP"];
    snprintf(swizzle, sizeof swizzle, "%s%s", swizzles[operand->swizzle % COUNT_OF(swizzles)],
             negates_high ? ".NP" : "");
    const char *bar = operand->absolute ? "|" : "";
    const char *reuse = operand->reuse && printer->instruction->control.keep_warp ? ".reuse" : "";
    if (operand->kind == SASS_REGISTER &&
        (field->traits & HALVES || field->swizzles == SWIZZLES_FLOAT_PAIR || !*bar || *reuse))
        append(printer, "%s%s%s", bar, reuse, swizzle);
    else
        append(printer, "%s%s", swizzle, bar);
    append(printer, "%s", in_brackets ? "]" : field->text);
}

/* An offset that stands alone is printed without a sign, except in the newer opcodes. */
static int64_t absolute_mask(const struct printer *printer)
{
    enum { USUAL_BITS = 24, LONG_BITS = 32 };
    enum sass_opcode opcode = printer->instruction->opcode;
    if ((opcode == SASS_LDSM && printer->target->architecture >= AMPERE) || opcode == SASS_STSM ||
        opcode == SASS_LDGSTS)
        return -1;
    return low_bits(opcode == SASS_LD || opcode == SASS_ST || opcode == SASS_CCTL ? LONG_BITS : USUAL_BITS);
}

static void print_sum(struct printer *printer, const struct sass_operand *base, const char *width,
                      const struct sass_operand *uniform, int64_t offset)
{
    bool has_uniform = uniform->kind != SASS_NONE;
    bool has_base = !is_zero(base) || *width || (!has_uniform && !offset);
    has_base &= base->kind != SASS_NONE;
    append(printer, "[");
    if (has_base) {
        print_register(printer, base);
        append(printer, "%s%s", width, has_uniform ? "+" : "");
    }
    if (has_uniform)
        print_register(printer, uniform);
    bool is_unsigned = !has_base && printer->instruction->opcode == SASS_LDSM;
    if (offset && (has_base || has_uniform)) {
        append(printer, "+");
        print_signed(printer, is_unsigned ? offset & absolute_mask(printer) : offset);
    } else if (offset) {
        print_signed(printer, offset & absolute_mask(printer));
    }
    append(printer, "]");
}

static void print_address(struct printer *printer, const struct field *field)
{
    const struct sass_instruction *instruction = printer->instruction;
    const struct sass_operand *sources = instruction->sources, *descriptor = &sources[SASS_ADDRESS_DESCRIPTOR];
    const struct sass_operand *uniform = &sources[SASS_ADDRESS_UNIFORM];
    if (field->slot != S0) {
        print_sum(printer, operand_in(instruction, field->slot), "", operand_in(instruction, S7),
                  operand_in(instruction, field->slot + 1)->value);
        return;
    }
    unsigned architecture = printer->target->architecture;
    if (descriptor->kind != SASS_NONE && (architecture >= HOPPER || instruction->modifiers.flags & SASS_NAMED_POLICY)) {
        append(printer, "desc[");
        print_register(printer, descriptor);
        append(printer, "]");
    }
    bool is_remote = instruction->opcode == SASS_STAS || instruction->opcode == SASS_REDAS;
    bool shows_width = descriptor->kind != SASS_NONE || instruction->opcode == SASS_LDGSTS || is_remote ||
                       (uniform->kind != SASS_NONE && instruction->modifiers.flags & SASS_E);
    const char *width = !shows_width ? "" : instruction->modifiers.flags & SASS_BASE32 ? ".U32" : ".64";
    static const char strides[][5] = {"", "", ".X4", ".X8", ".X16"};
    if (architecture < HOPPER && descriptor->kind == SASS_NONE && instruction->opcode != SASS_LDGSTS &&
        is_zero(&sources[SASS_ADDRESS_BASE]))
        width = "";
    if (sass_address_shift(instruction) && (uniform->kind != SASS_NONE || !is_zero(&sources[SASS_ADDRESS_BASE])))
        width = strides[sass_address_shift(instruction)];
    print_sum(printer, &sources[SASS_ADDRESS_BASE], width,
              (is_remote || instruction->opcode == SASS_LDGSTS) && uniform->index == SASS_ZERO_UNIFORM
                  ? &(struct sass_operand){0}
                  : uniform,
              sources[SASS_ADDRESS_OFFSET].value);
}

/* ---- Instructions ---- */

/* nvdisasm names an IMAD after the simpler thing that it does. */
static const char *imad_alias(const struct sass_instruction *instruction)
{
    enum { SHIFT_BY_HALF = 1 << 16 }; /* left as a product, as is the sign bit */
    const struct sass_operand *a = &instruction->sources[0], *b = &instruction->sources[1],
                              *c = &instruction->sources[2];
    if (instruction->opcode != SASS_IMAD || instruction->modifiers.flags & SASS_X || b->kind == SASS_UNIFORM ||
        c->kind == SASS_UNIFORM)
        return "";
    uint32_t factor = b->kind == SASS_IMMEDIATE ? b->value : 0;
    if (is_zero(a) || is_zero(b) || (factor == 1 && is_zero(c)))
        return ".MOV";
    if (factor == 1)
        return ".IADD";
    return is_power_of_two(factor) && factor != SHIFT_BY_HALF && (int32_t)factor > 0 && is_zero(c) ? ".SHL" : "";
}

/* The text of a field that is no operand. */
static const char *modifier_text(const struct field *field, const struct sass_modifiers *modifiers)
{
    switch (field->role) {
    case ROLE_FLAG: return modifiers->flags >> field->value & 1 ? field->text : "";
    case ROLE_CHOICE: return sass_choose(field, modifiers)->text;
    default: return field->text;
    }
}

static bool is_in_mnemonic(const struct field *field)
{
    return field->role <= ROLE_SUFFIX && !(field->traits & (AS_OPERAND | GLUED));
}

static void print_modifiers(struct printer *printer, const struct field *form, const struct sass_modifiers *modifiers)
{
    FOR_EACH_FIELD(field, form)
    if (is_in_mnemonic(field) && !(field->traits & SILENT) && field->role != ROLE_NAME)
        append(printer, "%s", modifier_text(field, modifiers));
}

static bool is_left_out(const struct sass_instruction *instruction, const struct field *field, const struct field *form,
                        enum layout layout)
{
    if (field->traits & SILENT || must_be_neutral(field, &instruction->modifiers))
        return true;
    struct field placed = sass_place(field, form, layout);
    return field->traits & OPTIONAL && sass_is_neutral(&placed, operand_in(instruction, field->slot));
}

static void print_operands(struct printer *printer, const struct field *form, enum layout layout)
{
    const struct sass_instruction *instruction = printer->instruction;
    FOR_EACH_FIELD(field, form)
    {
        if (field->role >= ROLE_OPERAND) {
            if (is_left_out(instruction, field, form, layout))
                continue;
            if (field->traits & GLUED)
                append(printer, " ");
            else
                start_operand(printer);
            print_operand(printer, field, operand_in(instruction, field->slot));
        } else if (field->role == ROLE_ADDRESS) {
            start_operand(printer);
            print_address(printer, field);
        } else if (!is_in_mnemonic(field) && *modifier_text(field, &instruction->modifiers)) {
            if (!(field->traits & GLUED))
                start_operand(printer);
            append(printer, "%s", modifier_text(field, &instruction->modifiers));
        }
    }
}

char *sass_print_mnemonic(const struct target *target, enum sass_opcode opcode, const struct sass_modifiers *modifiers,
                          char text[SASS_TEXT_BYTES])
{
    struct printer printer = {target, .text = text};
    const struct field *form = sass_first_form(target, opcode);
    append(&printer, "%s",
           form ? sass_form_mnemonic(form) : sass_opcodes[opcode < SASS_OPCODE_COUNT ? opcode : SASS_INVALID].mnemonic);
    while (form && !sass_form_takes_modifiers(form, modifiers))
        form = sass_next_form(target, form);
    if (form)
        print_modifiers(&printer, form, modifiers);
    else
        append(&printer, ".?");
    return text;
}

/* What cannot be encoded has no form to follow, so its operands are listed as they are stored. */
static void print_illegal(const struct target *target, struct printer *printer)
{
    char mnemonic[SASS_TEXT_BYTES];
    const struct sass_instruction *instruction = printer->instruction;
    append(printer, "%s", sass_print_mnemonic(target, instruction->opcode, &instruction->modifiers, mnemonic));
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        if (operand_in(instruction, slot)->kind != SASS_NONE) {
            start_operand(printer);
            print_operand(printer, &(struct field){0}, operand_in(instruction, slot));
        }
    }
}

char *sass_print(const struct target *target, const struct sass_instruction *instruction, uint64_t address,
                 char text[SASS_TEXT_BYTES])
{
    /* Going through the bits picks the form and fills in what the caller left to the defaults. */
    struct sass_word word;
    struct sass_instruction complete;
    const struct field *form =
        sass_encode(target, instruction, &word, NULL) ? sass_decode_form(target, word, &complete, NULL) : NULL;
    struct printer printer = {target, .instruction = form ? &complete : instruction, .address = address, .text = text};

    const struct sass_operand *guard = &instruction->guard;
    if (guard->kind != SASS_NONE && (guard->index != SASS_TRUE_PREDICATE || guard->invert)) {
        append(&printer, "@");
        print_operand(&printer, &(struct field){0}, guard);
        append(&printer, " ");
    }
    if (!form) {
        print_illegal(target, &printer);
        return text;
    }
    append(&printer, "%s%s", sass_form_mnemonic(form), imad_alias(&complete));
    print_modifiers(&printer, form, &complete.modifiers);
    print_operands(&printer, form, form->width ? (word.low & low_bits(CODE_BITS)) >> BASE_CODE_BITS : LAYOUT_NONE);
    if (text[printer.length - 1] == ' ')
        text[printer.length - 1] = '\0';
    return text;
}
