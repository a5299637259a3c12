/* State spaces and addresses.
 *
 * A shared address is the block's rank in its cluster, in the top byte, plus an offset; with SR_SWINHI above it, it is
 * generic. Local, constant and parameter addresses become generic by adding a base from bank 0. */
#include "jit/lower/lowering.h"

enum { RANK_SHIFT = 24, RANK_BYTE = 3 };

static const char *const place_names[] = {"generic", ".global", ".const",  ".local",
                                          ".param",  ".param",  ".shared", ".shared"};

enum place take_place(struct lowering *self)
{
    switch (take_one(self, DOT_GLOBAL, DOT_SHARED_CLUSTER)) {
    case DOT_GLOBAL: return IN_GLOBAL;
    case DOT_CONST: return IN_CONSTANT;
    case DOT_LOCAL: return IN_LOCAL;
    case DOT_PARAM:
    case DOT_PARAM_FUNC: return IN_PARAMETER;
    case DOT_PARAM_ENTRY: return IN_KERNEL_PARAMETER;
    case DOT_SHARED:
    case DOT_SHARED_CTA: return IN_SHARED;
    case DOT_SHARED_CLUSTER: return IN_CLUSTER;
    default: return IN_GENERIC;
    }
}

static bool is_long_place(enum place place)
{
    return place == IN_GENERIC || place == IN_GLOBAL;
}

static struct address displaced(struct lowering *self, struct address address, int64_t offset)
{
    offset = (uint64_t)offset + address.offset;
    address.offset = (int32_t)offset;
    if (is_long(address.base) && offset != address.offset) {
        address.base = add(self, address.base, long_immediate(self, offset));
        address.offset = 0;
    }
    return address;
}

datum flat_address(struct lowering *self, struct address address)
{
    if (address.base.kind == IR_NONE)
        return ir_immediate(address.offset);
    return address.offset ? add(self, address.base, number_like(self, address.base, address.offset)) : address.base;
}

/* A symbol that nothing defines is left only in code that no kernel reaches. */
static datum address_of_symbol(struct lowering *self, uint32_t symbol)
{
    return symbol == NO_SYMBOL ? long_immediate(self, 0) : ir_symbol_address(&self->builder, symbol);
}

static struct address address_of_variable(struct lowering *self, const struct ptx_operand *operand)
{
    const struct ptx_variable *variable = operand->symbol->variable->definition;
    uint32_t index = variable->declared.index;
    struct address address = {IN_LOCAL};
    if (is_reference(variable))
        reject(self, operand, "the reference '%s' has no address", operand->symbol->name->text);
    switch (variable->space) {
    case SPACE_GLOBAL:
        address = (struct address){IN_GLOBAL, address_of_symbol(self, self->module->variable_symbols[index])};
        break;
    case SPACE_CONST:
        address.place = IN_CONSTANT;
        if (self->module->variable_symbols[index] != NO_SYMBOL)
            address.offset = self->module->ir->symbols.items[self->module->variable_symbols[index]].bank_offset;
        break;
    case SPACE_SHARED:
        address.place = IN_SHARED;
        if (target_has(target_of(self), TARGET_HAS_CLUSTERS))
            address.base = shift_left(self, read_special(self, SASS_SR_CGACTAID), ir_immediate(RANK_SHIFT));
        break;
    default:
        if (variable->is_modules)
            address.base = subtract(self, ir_constant(0, bank_of(self)->stack_top),
                                    ir_immediate(self->module->variable_offsets[index]));
        else if (variable->is_parameter && self->function->is_kernel)
            address = (struct address){IN_KERNEL_PARAMETER, .offset = self->storage[index].bank_offset};
        else if ((address.base = self->storage[index].address).kind == IR_NONE)
            reject(self, operand, "only ld.param and st.param can reach '%s'", operand->symbol->name->text);
    }
    return displaced(self, address, operand->value);
}

static unsigned window_of(const struct lowering *self, enum place place)
{
    return place == IN_SHARED  ? bank_of(self)->shared_window
           : place == IN_LOCAL ? bank_of(self)->local_window
           : place == IN_KERNEL_PARAMETER && bank_of(self)->parameters_address == BANK_ABSENT
               ? bank_of(self)->bank_0_address
           : place == IN_CONSTANT ? bank_of(self)->constants_address
                                  : bank_of(self)->parameters_address;
}

static datum bank_pair(struct lowering *self, unsigned offset)
{
    return ir_constant_64(self->builder.function, 0, offset);
}

/* A parameter's address counts from the start of bank 0. Its window may begin at the first parameter. */
static datum parameter_shift(struct lowering *self, enum place place, datum address, int sign)
{
    return place == IN_KERNEL_PARAMETER && window_of(self, place) != bank_of(self)->bank_0_address
               ? add(self, low_word(address), ir_immediate(sign * bank_of(self)->parameters))
               : address;
}

/* With clusters, the window of shared memory is all addresses that have one high word. */
static bool is_by_high_word(struct lowering *self, enum place place)
{
    return (place == IN_SHARED || place == IN_CLUSTER) && target_has(target_of(self), TARGET_HAS_CLUSTERS);
}

datum to_generic(struct lowering *self, enum place place, datum address)
{
    if (is_long_place(place))
        return address;
    if (is_by_high_word(self, place))
        return pair(self, low_word(address), read_special(self, SASS_SR_SWINHI));
    address = parameter_shift(self, place, address, -1);
    return add(self, bank_pair(self, window_of(self, place)), ir_extend(&self->builder, low_word(address), false));
}

static datum from_generic(struct lowering *self, enum place place, datum address)
{
    if (is_by_high_word(self, place))
        return low_word(address);
    return parameter_shift(self, place, subtract(self, low_word(address), ir_constant(0, window_of(self, place))), 1);
}

struct address generic_for_cluster(struct lowering *self, struct address address)
{
    if (address.place != IN_CLUSTER)
        return address;
    return (struct address){IN_GENERIC, to_generic(self, IN_CLUSTER, flat_address(self, address))};
}

static struct address address_in(struct lowering *self, const struct ptx_operand *operand, enum place place)
{
    struct address address = address_of_variable(self, operand);
    if (place == IN_GENERIC && address.place != IN_GLOBAL) {
        /* An index may follow, so the address may lie before its window. */
        int32_t before = address.base.kind == IR_NONE ? MIN((int32_t)address.offset, 0) : 0;
        address.offset -= before;
        return (struct address){IN_GENERIC, to_generic(self, address.place, flat_address(self, address)), before};
    }
    bool names_parameter = operand->symbol->variable->space == SPACE_PARAM;
    if (place != address.place && place != IN_GENERIC && !(place == IN_CLUSTER && address.place == IN_SHARED) &&
        !(place == IN_PARAMETER && names_parameter))
        reject(self, operand, "'%s' is in %s memory, not in %s", operand->symbol->name->text,
               place_names[address.place], place_names[place]);
    return address;
}

/* In a function, the address of a parameter is that of a copy in the frame. */
static enum place resolved(const struct lowering *self, enum place place)
{
    return place != IN_PARAMETER ? place : self->function->is_kernel ? IN_KERNEL_PARAMETER : IN_LOCAL;
}

/* Moves the address of an array on by the register in `array[register]`. */
static struct address indexed(struct lowering *self, struct address array, const struct ptx_operand *operand)
{
    const struct ptx_operand *index = &operand->elements[1];
    enum ptx_type type = index->symbol->type;
    if (!is_among(type, BITS_TYPES | INTEGER_TYPES))
        reject(self, index, "an index must be an integer");
    datum count = extended(self, read_operand(self, index, type), type), base = flat_address(self, array);
    count = !is_long(base)   ? low_word(count)
            : is_long(count) ? count
                             : ir_extend(&self->builder, count, is_signed(type));
    datum size = number_like(self, base, operand->elements->symbol->variable->element_bytes);
    return (struct address){array.place, multiply_add(self, count, size, base)};
}

struct address address_of(struct lowering *self, const struct ptx_operand *operand, enum place place)
{
    if (operand->kind == OPERAND_ELEMENT)
        return indexed(self, address_in(self, operand->elements, place), operand);
    if (operand->kind != OPERAND_ADDRESS && !operand->is_indexed)
        reject(self, operand, "an address in brackets is needed here");
    if (operand->symbol && operand->symbol->kind == SYMBOL_VARIABLE)
        return address_in(self, operand, place);

    struct address address = {resolved(self, place)};
    if (!operand->symbol) {
        if (is_long_place(place))
            address.base = long_immediate(self, 0);
        return displaced(self, address, operand->value);
    }
    enum ptx_type type = operand->symbol->type;
    if (!is_among(type, is_long_place(place) ? TYPE_SET(B64) | LONG_INTEGER_TYPES : BITS_TYPES | INTEGER_TYPES))
        reject(self, operand, "'%s' has type .%s, which cannot hold a %s address", operand->symbol->name->text,
               ptx_types[type].text, place_names[place]);
    address.base = register_of(self, operand->symbol);
    if (!is_long_place(place))
        address.base = extended(self, low_word(address.base), type);
    return displaced(self, address, operand->value);
}

struct address shared_address(struct lowering *self, unsigned index, enum place place)
{
    if (place != IN_GENERIC && place != IN_SHARED && place != IN_CLUSTER)
        reject(self, NULL, "'%s' works only on shared memory", self->instruction->mnemonic->text);
    struct address address = address_of(self, take_operand(self, index), place);
    if (address.place == IN_GLOBAL)
        reject(self, take_operand(self, index), "this variable is not in shared memory");
    return (struct address){
        IN_SHARED, address.place == IN_GENERIC ? from_generic(self, IN_SHARED, address.base) : low_word(address.base),
        address.offset};
}

static datum function_value(struct lowering *self, const struct ptx_operand *operand)
{
    const struct ptx_function *function = operand->symbol->function->definition;
    return address_of_symbol(self, self->module->functions[function->declared.index].symbol);
}

datum symbol_value(struct lowering *self, const struct ptx_operand *operand, enum ptx_type type)
{
    const struct ptx_operand *element = operand->kind == OPERAND_ELEMENT ? operand : NULL;
    operand = element ? element->elements : operand;
    enum ptx_symbol_kind kind = operand->symbol->kind;
    if ((kind != SYMBOL_VARIABLE && kind != SYMBOL_FUNCTION) || !is_among(type, BITS_TYPES | INTEGER_TYPES))
        reject(self, operand, "'%s' is no value of type .%s", operand->symbol->name->text, ptx_types[type].text);
    datum value = reference_value(self, operand);
    if (value.kind == IR_NONE)
        value = kind == SYMBOL_FUNCTION ? function_value(self, operand)
                : element               ? indexed(self, address_of_variable(self, operand), element).base
                                        : flat_address(self, address_of_variable(self, operand));
    if (type_words(type) == 1)
        return low_word(value);
    return is_long(value) ? value : ir_extend(&self->builder, value, false);
}

static enum place need_place(struct lowering *self)
{
    enum place place = take_place(self);
    if (place == IN_GENERIC)
        reject(self, NULL, "'%s' lacks a state space", self->instruction->mnemonic->text);
    return place == IN_PARAMETER ? IN_KERNEL_PARAMETER : place;
}

void lower_convert_address(struct lowering *self)
{
    bool leaves_generic = take(self, DOT_TO);
    enum place place = need_place(self);
    if (peek_type(self) == TYPE_U32)
        refuse(self, "generic addresses have 64 bits");
    enum ptx_type type = take_type(self, TYPE_SET(U64));
    const struct ptx_operand *operand = take_operand(self, 1);
    if (!leaves_generic && operand->kind == OPERAND_SYMBOL && operand->symbol->kind == SYMBOL_VARIABLE) {
        struct address address = address_in(self, operand, place == IN_KERNEL_PARAMETER ? IN_PARAMETER : place);
        result(self, type, to_generic(self, address.place, flat_address(self, address)));
        return;
    }
    datum address = read_operand(self, operand, type);
    if (!leaves_generic) {
        result(self, type, to_generic(self, place, address));
    } else if (place == IN_GLOBAL) {
        result(self, type, address);
    } else {
        result(self, type, ir_extend(&self->builder, from_generic(self, place, address), false));
    }
}

static datum is_in_window(struct lowering *self, enum sass_qspc_mode window, datum address)
{
    datum answer = new_predicate(self);
    ir_emit(&self->builder, SASS_QSPC, IR_WITH(SASS_E, .mode = window), IR_LIST(IR_NOTHING, answer),
            IR_LIST(address, IR_NOTHING, ZERO));
    return answer;
}

static datum is_within(struct lowering *self, datum address, datum start, datum bytes)
{
    return compare(self, SASS_COMPARE_LT, subtract(self, address, start), bytes, false);
}

static datum is_constant(struct lowering *self, datum address)
{
    uint64_t bytes = self->module->ir->constant_bytes;
    return bytes ? is_within(self, address, bank_pair(self, bank_of(self)->constants_address),
                             long_immediate(self, bytes))
                 : NEVER;
}

static datum is_parameter(struct lowering *self, datum address)
{
    const struct bank_layout *bank = bank_of(self);
    bool has_addresses = bank->parameters_address != BANK_ABSENT;
    datum start = has_addresses ? bank_pair(self, bank->parameters_address)
                                : to_generic(self, IN_KERNEL_PARAMETER, ir_immediate(bank->parameters));
    datum follows_start = compare(self, SASS_COMPARE_GE, address, start, false);
    datum end = has_addresses ? bank_pair(self, bank->parameters_end_address)
                              : to_generic(self, IN_KERNEL_PARAMETER, ir_constant(0, bank->parameters_end));
    return both(self, follows_start, compare(self, SASS_COMPARE_LE, address, end, false));
}

void lower_is_in_space(struct lowering *self)
{
    enum place place = need_place(self);
    const struct ptx_operand *operand = take_operand(self, 1);
    bool is_short = operand->kind == OPERAND_REGISTER && type_bits(operand->symbol->type) == WORD_BITS;
    datum address = is_short ? ir_extend(&self->builder, read_operand(self, operand, TYPE_U32), false)
                             : read_operand(self, operand, TYPE_U64),
          answer;
    switch (place) {
    case IN_GLOBAL:
        answer = is_in_window(self, SASS_SPACE_GLOBAL, address);
        answer = both(self, answer, ir_inverted(is_constant(self, address)));
        break;
    case IN_LOCAL: answer = is_in_window(self, SASS_SPACE_LOCAL, address); break;
    case IN_SHARED: answer = is_in_window(self, SASS_SPACE_SHARED, address); break;
    case IN_CLUSTER: answer = is_in_window(self, SASS_SPACE_CLUSTER, address); break;
    case IN_CONSTANT: answer = is_constant(self, address); break;
    default: answer = is_parameter(self, address);
    }
    result(self, TYPE_PRED, answer);
}

static enum ptx_type take_cluster_address_type(struct lowering *self)
{
    take(self, DOT_SHARED_CLUSTER);
    return take_type(self, TYPE_SET(U32) | TYPE_SET(U64));
}

void lower_map_address(struct lowering *self)
{
    enum ptx_type type = take_cluster_address_type(self);
    datum address = source(self, 1, type);
    datum mapped = insert(self, low_word(address), RANK_BYTE, 1, source(self, 2, TYPE_U32));
    result(self, type, is_long(address) ? pair(self, mapped, high_word(address)) : mapped);
}

void lower_block_of_address(struct lowering *self)
{
    datum address = source(self, 1, take_cluster_address_type(self));
    result(self, TYPE_U32, extract(self, low_word(address), RANK_BYTE, 1, false));
}
