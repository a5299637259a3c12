/* Taking an instruction apart: its modifiers, types and operands, each with the checks that it needs. */
#include "jit/lower/lowering.h"

#include <stdarg.h>

void reject(struct lowering *self, const struct ptx_operand *operand, const char *format, ...)
{
    const struct ptx_source *text = self->function->declared.source;
    va_list arguments;
    va_start(arguments, format);
    ptx_fail_with(self->failure, JIT_INVALID_PTX, text,
                  text->text + (operand ? operand->offset : self->instruction->offset), format, arguments);
}

static const char *mnemonic_text(const struct lowering *self)
{
    return self->instruction->mnemonic->text;
}

void refuse(struct lowering *self, const char *reason)
{
    const struct ptx_source *text = self->function->declared.source;
    ptx_fail(self->failure, JIT_UNSUPPORTED, text, text->text + self->instruction->offset, "'%s' is not supported: %s",
             mnemonic_text(self), reason);
}

void need_target(struct lowering *self, unsigned target)
{
    unsigned own = self->function->declared.source->target;
    if (own < target)
        reject(self, NULL, "'%s' needs .target sm_%u or newer, and this is sm_%u", mnemonic_text(self), target, own);
}

void need_specific_target(struct lowering *self)
{
    if (!self->function->declared.source->target_is_specific)
        reject(self, NULL, "'%s' needs .target sm_90a, or a later one that ends in a or f", mnemonic_text(self));
}

enum ptx_modifier take_one(struct lowering *self, enum ptx_modifier first, enum ptx_modifier last)
{
    const struct ptx_mnemonic *mnemonic = self->instruction->mnemonic;
    for (unsigned index = 0; index < mnemonic->modifier_count; index++)
        if (mnemonic->order[index] >= first && mnemonic->order[index] <= last && take(self, mnemonic->order[index]))
            return mnemonic->order[index];
    return DOT_NONE;
}

enum ptx_modifier need_one(struct lowering *self, enum ptx_modifier first, enum ptx_modifier last)
{
    enum ptx_modifier modifier = take_one(self, first, last);
    if (!modifier)
        reject(self, NULL, "'%s' lacks a modifier such as .%s or .%s", mnemonic_text(self), ptx_modifiers[first].text,
               ptx_modifiers[last].text);
    return modifier;
}

void need(struct lowering *self, enum ptx_modifier modifier)
{
    if (!take(self, modifier))
        reject(self, NULL, "'%s' lacks .%s", mnemonic_text(self), ptx_modifiers[modifier].text);
}

enum ptx_type take_type(struct lowering *self, uint64_t allowed)
{
    enum ptx_type type = peek_type(self);
    if (!type)
        reject(self, NULL, "'%s' lacks a type", mnemonic_text(self));
    if (!is_among(type, allowed))
        reject(self, NULL, "the type .%s does not apply in '%s'", ptx_types[type].text, mnemonic_text(self));
    self->next_type++;
    return type;
}

struct ptx_shape take_shape(struct lowering *self)
{
    if (!self->has_shape)
        reject(self, NULL, "'%s' lacks a shape", mnemonic_text(self));
    self->has_shape = false;
    return self->instruction->mnemonic->shape;
}

enum sass_type machine_type(enum ptx_type type)
{
    static const uint8_t types[TYPE_COUNT] = {
        [TYPE_B8] = SASS_U8,       [TYPE_B16] = SASS_U16,     [TYPE_B32] = SASS_U32,     [TYPE_B64] = SASS_U64,
        [TYPE_B128] = SASS_U128,   [TYPE_U8] = SASS_U8,       [TYPE_U16] = SASS_U16,     [TYPE_U32] = SASS_U32,
        [TYPE_U64] = SASS_U64,     [TYPE_S8] = SASS_S8,       [TYPE_S16] = SASS_S16,     [TYPE_S32] = SASS_S32,
        [TYPE_S64] = SASS_S64,     [TYPE_F16] = SASS_F16,     [TYPE_F16X2] = SASS_F16X2, [TYPE_F32] = SASS_F32,
        [TYPE_F64] = SASS_F64,     [TYPE_BF16] = SASS_BF16,   [TYPE_TF32] = SASS_TF32,   [TYPE_BF16X2] = SASS_BF16X2,
        [TYPE_E4M3] = SASS_E4M3,   [TYPE_E5M2] = SASS_E5M2,   [TYPE_E4M3X2] = SASS_E4M3, [TYPE_E5M2X2] = SASS_E5M2,
        [TYPE_U16X2] = SASS_U16X2, [TYPE_S16X2] = SASS_S16X2, [TYPE_U2] = SASS_U2,       [TYPE_S2] = SASS_S2,
        [TYPE_U4] = SASS_U4,       [TYPE_S4] = SASS_S4,
    };
    return types[type];
}

const struct ptx_operand *take_operand(struct lowering *self, unsigned index)
{
    if (index >= operand_count(self))
        reject(self, NULL, "'%s' needs more than %u operands", mnemonic_text(self), operand_count(self));
    self->untaken_operands &= ~(1U << index);
    return &self->instruction->operands[index];
}

const struct ptx_operand *elements_of(struct lowering *self, const struct ptx_operand *operand, unsigned count)
{
    bool is_vector = operand->kind == OPERAND_VECTOR;
    if ((is_vector ? operand->count : 1) != count)
        reject(self, operand, "'%s' needs %u element%s here", mnemonic_text(self), count, count == 1 ? "" : "s");
    return is_vector ? operand->elements : operand;
}

const struct ptx_operand *split_pair(const struct ptx_operand *operand, const struct ptx_operand **second)
{
    *second = operand->kind == OPERAND_PAIR ? &operand->elements[1] : NULL;
    return *second ? operand->elements : operand;
}

int64_t constant_of(struct lowering *self, const struct ptx_operand *operand, int64_t least, int64_t most)
{
    if (operand->kind != OPERAND_INTEGER || operand->value < least || operand->value > most)
        reject(self, operand, "'%s' needs a constant from %ld to %ld here", mnemonic_text(self), least, most);
    return operand->value;
}

datum register_of(struct lowering *self, const struct ptx_symbol *symbol)
{
    datum *value = &self->registers[symbol->index];
    if (value->kind == IR_NONE) {
        *value = symbol->type == TYPE_PRED ? new_predicate(self) : new_words(self, type_words(symbol->type));
        self->first_fresh = self->builder.function->value_count; /* so that no other register adopts it */
        self->adopted = 0;
    }
    return *value;
}

static void check_register(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, bool loosely)
{
    if (UNLIKELY(operand->kind != OPERAND_REGISTER))
        reject(self, operand, "'%s' needs a register of type .%s here", mnemonic_text(self), ptx_types[type].text);
    enum ptx_type own = operand->symbol->type;
    if (UNLIKELY(operand->selector.count || (operand->is_negated && own != TYPE_PRED)))
        reject(self, operand, "only a video instruction can negate a register or pick a part of it");
    if (own == type)
        return;
    bool size_fits =
        type_bits(own) == type_bits(type) ||
        (loosely && type != TYPE_PRED && type_bits(own) > type_bits(type) && !(is_float(own) && is_float(type)));
    bool kinds_clash = (is_among(own, FLOAT_TYPES) && is_among(type, INTEGER_TYPES | BYTE_INTEGER_TYPES)) ||
                       (is_among(type, FLOAT_TYPES) && is_among(own, INTEGER_TYPES));
    if (!size_fits || kinds_clash)
        reject(self, operand, "'%s' has type .%s, but '%s' needs .%s here", operand->symbol->name->text,
               ptx_types[own].text, mnemonic_text(self), ptx_types[type].text);
}

static datum first_words(struct lowering *self, datum value, unsigned count)
{
    return ir_width(&value) == count ? value : ir_vector(self->builder.function, value.words, count);
}

static datum read_constant(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type)
{
    uint64_t bits;
    if (!ptx_convert_constant(operand->kind, operand->value, type, &bits))
        reject(self, operand, "this constant does not have type .%s", ptx_types[type].text);
    if (type == TYPE_PRED)
        return ir_boolean(bits);
    if (type == TYPE_B128)
        return ir_vector(self->builder.function,
                         IR_LIST(ir_immediate(bits), ir_immediate(bits >> WORD_BITS), ZERO, ZERO));
    return type_words(type) == 2 ? long_immediate(self, bits) : ir_immediate(bits);
}

static datum read_any(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, bool loosely)
{
    switch (operand->kind) {
    case OPERAND_INTEGER:
    case OPERAND_F32:
    case OPERAND_F64: return read_constant(self, operand, type);
    case OPERAND_SYMBOL:
    case OPERAND_ELEMENT: return symbol_value(self, operand, type);
    case OPERAND_SUM:
        if (!is_among(type, BITS_TYPES | INTEGER_TYPES) || operand->elements[1].kind != OPERAND_INTEGER)
            reject(self, operand, "only an integer register can have an offset, which is an integer too");
        return add(self, read_any(self, operand->elements, type, loosely),
                   read_constant(self, &operand->elements[1], type));
    case OPERAND_SPECIAL: {
        enum ptx_type own = ptx_specials[operand->special].type; /* old PTX reads fewer bits than there are */
        if (type_bits(type) > type_bits(own) || is_float(type) || (type == TYPE_PRED) != (own == TYPE_PRED))
            reject(self, operand, "this special register has type .%s", ptx_types[own].text);
        return first_words(self, special_value(self, operand), type_words(type));
    }
    default: {
        check_register(self, operand, type, loosely);
        datum value = first_words(self, register_of(self, operand->symbol), type_words(type));
        return operand->is_negated ? ir_inverted(value) : value;
    }
    }
}

datum read_operand(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type)
{
    return read_any(self, operand, type, false);
}

datum read_loosely(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type)
{
    return read_any(self, operand, type, true);
}

struct ir_instruction *emit(struct lowering *self, unsigned opcode, struct sass_modifiers modifiers,
                            const datum *results, unsigned result_count, const datum *sources, unsigned source_count)
{
    self->builder.guard = self->guard;
    struct ir_instruction *instruction =
        ir_emit(&self->builder, opcode, modifiers, results, result_count, sources, source_count);
    self->builder.guard = IR_NOTHING;
    return instruction;
}

void assign(struct lowering *self, datum to, datum from)
{
    self->builder.guard = self->guard;
    ir_copy(&self->builder, to, from);
    self->builder.guard = IR_NOTHING;
}

/* A register that is first mentioned as a result can be the very value that was computed for it, with no copy. */
static bool adopt(struct lowering *self, datum *home, datum value)
{
    if (home->kind != IR_NONE || self->guard.kind != IR_NONE)
        return false;
    uint64_t adopted = self->adopted;
    for (unsigned index = 0; index < ir_width(&value); index++) {
        datum word = ir_word(value, index);
        uint32_t age = word.number - self->first_fresh;
        if (word.kind != IR_VALUE || word.invert || age >= 64 || adopted >> age & 1)
            return false;
        adopted |= (uint64_t)1 << age;
    }
    self->adopted = adopted;
    *home = value;
    return true;
}

static void write_any(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, datum value,
                      bool loosely)
{
    if (operand->kind == OPERAND_SINK)
        return;
    check_register(self, operand, type, loosely);
    if (operand->is_negated)
        reject(self, operand, "a result cannot be negated");
    unsigned words = type_words(operand->symbol->type), given = ir_width(&value);
    if (words > given) {
        datum upper = is_signed(type) ? shift_right(self, high_word(value), ir_immediate(WORD_BITS - 1), true) : ZERO;
        datum all[] = {low_word(value), given > 1 ? high_word(value) : upper, upper, upper};
        value = words == 2 ? ir_extend(&self->builder, value, is_signed(type))
                           : ir_vector(self->builder.function, all, words);
    }
    if (!adopt(self, &self->registers[operand->symbol->index], value))
        assign(self, register_of(self, operand->symbol), value);
}

void write_operand(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, datum value)
{
    write_any(self, operand, type, value, false);
}

void write_loosely(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, datum value)
{
    write_any(self, operand, type, value, true);
}

datum read_elements(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, unsigned count)
{
    const struct ptx_operand *elements = elements_of(self, operand, count);
    datum words[PTX_MAX_ELEMENTS];
    unsigned bytes = type_bytes(type), width = 0;
    for (unsigned index = 0; index < count; index++) {
        datum element = elements[index].kind == OPERAND_SINK && count > 1 && bytes <= WORD_BYTES
                            ? ZERO
                            : read_loosely(self, &elements[index], type);
        unsigned byte = index * bytes % WORD_BYTES;
        if (byte)
            words[width - 1] = insert(self, words[width - 1], byte, bytes, element);
        for (unsigned word = 0; !byte && word < ir_width(&element); word++)
            words[width++] = ir_word(element, word);
    }
    return ir_vector(self->builder.function, words, width);
}

void write_elements(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, unsigned count,
                    datum words)
{
    const struct ptx_operand *elements = elements_of(self, operand, count);
    unsigned bytes = type_bytes(type);
    for (unsigned index = 0; index < count; index++) {
        unsigned byte = index * bytes % WORD_BYTES;
        datum element =
            ir_vector(self->builder.function, ir_words(&words) + index * bytes / WORD_BYTES, type_words(type));
        bool fills_register =
            elements[index].kind == OPERAND_REGISTER && type_bytes(elements[index].symbol->type) == bytes;
        if (bytes < WORD_BYTES && count > 1 && (byte || !fills_register))
            element = extract(self, element, byte, bytes, is_signed(type));
        write_loosely(self, &elements[index], type, element);
    }
}

datum element_registers(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type, unsigned count)
{
    const struct ptx_operand *elements = elements_of(self, operand, count);
    if (count > 1 && type_bytes(type) < WORD_BYTES)
        return IR_NOTHING;
    datum words[PTX_MAX_ELEMENTS];
    unsigned width = 0;
    for (unsigned index = 0; index < count; index++) {
        if (elements[index].kind != OPERAND_REGISTER || type_words(elements[index].symbol->type) != type_words(type))
            return IR_NOTHING;
        for (unsigned earlier = 0; earlier < index; earlier++)
            if (elements[earlier].symbol == elements[index].symbol)
                return IR_NOTHING;
        check_register(self, &elements[index], type, true);
        datum element = register_of(self, elements[index].symbol);
        for (unsigned word = 0; word < ir_width(&element); word++)
            words[width++] = ir_word(element, word);
    }
    return ir_vector(self->builder.function, words, width);
}
