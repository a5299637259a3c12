/* Calls and parameters. A .param variable is a row of values, unless its address is taken and it lies in the frame.
 * One of 8 bytes travels as a pair and any other as words, so both sides agree however they spell its type.
 * An array of unknown size stays in the caller's frame, and its address travels. */
#include "jit/lower/lowering.h"

typedef ARENA_ARRAY(datum) datum_list;

static bool is_unsized(const struct ptx_symbol *parameter)
{
    return !ptx_parameter_bytes(parameter);
}

static unsigned words_of(const struct ptx_symbol *parameter)
{
    return is_unsized(parameter) ? 1 : divide_up(ptx_parameter_bytes(parameter), WORD_BYTES);
}

static void append_words(struct lowering *self, datum_list *list, const datum *words, unsigned count)
{
    if (count == 2) {
        ARENA_PUSH(self->scratch, list, pair(self, words[0], words[1]));
        return;
    }
    for (unsigned index = 0; index < count; index++)
        ARENA_PUSH(self->scratch, list, words[index]);
}

static datum *new_row(struct lowering *self, unsigned count)
{
    datum *words = ARENA_NEW_ARRAY(self->scratch, datum, count);
    for (unsigned index = 0; index < count; index++)
        words[index] = new_word(self);
    return words;
}

static struct address word_in_frame(const struct storage *storage, unsigned index)
{
    return (struct address){IN_LOCAL, storage->address, index * WORD_BYTES};
}

/* A vector travels packed, as it lies in memory. */
static const datum *read_vector(struct lowering *self, const struct ptx_operand *vector)
{
    datum *packed = ARENA_NEW(self->scratch, datum);
    *packed = read_elements(self, vector, vector->elements->symbol->type, vector->count);
    return ir_words(packed);
}

static void write_vector(struct lowering *self, const struct ptx_operand *vector, const datum *words, unsigned count)
{
    write_elements(self, vector, vector->elements->symbol->type, vector->count,
                   ir_vector(self->builder.function, words, count));
}

static const struct ptx_operand *vector_of(struct lowering *self, const struct ptx_symbol *symbol)
{
    struct ptx_operand *vector = ARENA_NEW_ARRAY(self->scratch, struct ptx_operand, 1 + symbol->width);
    *vector = (struct ptx_operand){OPERAND_VECTOR, .elements = vector + 1, .count = symbol->width};
    for (unsigned index = 0; index < symbol->width; index++)
        vector->elements[index] = (struct ptx_operand){OPERAND_REGISTER, .symbol = &symbol->elements[index]};
    return vector;
}

static const datum *read_parameter(struct lowering *self, const struct ptx_symbol *symbol)
{
    if (symbol->kind == SYMBOL_VECTOR_REGISTER)
        return read_vector(self, vector_of(self, symbol));
    unsigned count = words_of(symbol);
    const struct storage *storage =
        symbol->kind == SYMBOL_VARIABLE ? &self->storage[symbol->variable->declared.index] : NULL;
    if (storage && storage->words)
        return storage->words;
    datum *words = new_row(self, count);
    for (unsigned index = 0; index < count; index++)
        if (storage && storage->address.kind == IR_NONE)
            words[index] = ir_constant(0, storage->bank_offset + index * WORD_BYTES);
        else if (storage)
            emit_load(self, word_in_frame(storage, index), IR_WITH(.type = SASS_U32), IR_NOTHING, words[index]);
        else if (symbol->type == TYPE_PRED)
            words[index] = choose(self, register_of(self, symbol), ir_immediate(1), ZERO);
        else
            words[index] = ir_word(register_of(self, symbol), index);
    return words;
}

static void write_parameter(struct lowering *self, const struct ptx_symbol *symbol, const datum *words)
{
    if (symbol->kind == SYMBOL_VECTOR_REGISTER) {
        write_vector(self, vector_of(self, symbol), words, words_of(symbol));
        return;
    }
    const struct storage *storage =
        symbol->kind == SYMBOL_VARIABLE ? &self->storage[symbol->variable->declared.index] : NULL;
    for (unsigned index = 0; index < words_of(symbol); index++)
        if (storage && storage->words)
            assign(self, storage->words[index], words[index]);
        else if (storage)
            emit_store(self, word_in_frame(storage, index), IR_WITH(.type = SASS_U32), IR_NOTHING, words[index]);
        else if (symbol->type == TYPE_PRED)
            assign(self, register_of(self, symbol), compare(self, SASS_COMPARE_NE, words[index], ZERO, false));
        else
            assign(self, ir_word(register_of(self, symbol), index), words[index]);
}

/* Makes the values that receive a list of parameters, and gives them row by row too. */
static datum **new_rows(struct lowering *self, const ptx_parameter_list *parameters, datum_list *list)
{
    datum **rows = ARENA_NEW_ARRAY(self->scratch, datum *, parameters->count);
    for (uint32_t index = 0; index < parameters->count; index++) {
        rows[index] = new_row(self, words_of(parameters->items[index]));
        append_words(self, list, rows[index], words_of(parameters->items[index]));
    }
    return rows;
}

/* A wide access may reach the padding that the alignment implies, as clang's do. */
static uint64_t padded_bytes(const struct ptx_variable *variable)
{
    return align_up(variable->bytes, MAX(MIN(variable->alignment, MAX_ACCESS_BYTES), WORD_BYTES));
}

static void allocate_storage(struct lowering *self)
{
    const struct ptx_function *function = self->function;
    for (uint32_t index = 0; index < function->variables.count; index++) {
        const struct ptx_variable *variable = function->variables.items[index];
        if (variable->is_parameter && (function->is_kernel || !variable->bytes))
            continue;
        if (variable->space == SPACE_PARAM && !variable->declared.address_is_taken)
            self->storage[index].words = new_row(self, padded_bytes(variable) / WORD_BYTES);
        else
            self->storage[index].address = ir_local_variable(
                &self->builder,
                variable->space == SPACE_PARAM ? padded_bytes(variable) : align_up(variable->bytes, WORD_BYTES),
                MAX(variable->alignment, WORD_BYTES));
    }
}

void receive_parameters(struct lowering *self)
{
    const ptx_parameter_list *parameters = &self->function->parameters;
    if (self->function->is_kernel) {
        for (uint32_t index = 0; index < parameters->count; index++)
            self->storage[parameters->items[index]->variable->declared.index].bank_offset =
                bank_of(self)->parameters + self->builder.function->kernel.parameters[index].offset;
        allocate_storage(self);
        return;
    }
    datum_list received = {0};
    datum **rows = new_rows(self, parameters, &received);
    emit(self, IR_PARAMETERS, IR_PLAIN, received.items, received.count, IR_EMPTY);
    allocate_storage(self);
    for (uint32_t index = 0; index < parameters->count; index++)
        if (is_unsized(parameters->items[index]))
            self->storage[parameters->items[index]->variable->declared.index].address = *rows[index];
        else
            write_parameter(self, parameters->items[index], rows[index]);
}

void emit_return(struct lowering *self)
{
    const ptx_parameter_list *results = &self->function->results;
    datum_list returned = {0};
    for (uint32_t index = 0; index < results->count; index++)
        append_words(self, &returned, read_parameter(self, results->items[index]), words_of(results->items[index]));
    emit(self, self->function->is_kernel ? IR_EXIT : IR_RETURN, IR_PLAIN, IR_EMPTY, returned.items, returned.count);
}

static datum *words_at(struct lowering *self, const struct ptx_operand *address, unsigned bytes)
{
    const struct ptx_variable *variable = address->symbol->variable;
    if (address->value < 0 || (uint64_t)address->value + bytes > padded_bytes(variable))
        reject(self, address, "this access is outside the %lu bytes of '%s'", variable->bytes,
               address->symbol->name->text);
    return self->storage[variable->declared.index].words + address->value / WORD_BYTES;
}

/* nvcc does not always split the members of a packed structure into bytes. */
static bool is_misaligned(const struct ptx_operand *address, unsigned bytes)
{
    return address->value % MIN(bytes, WORD_BYTES);
}

static const datum *realigned(struct lowering *self, const datum *words, unsigned first, unsigned bytes)
{
    unsigned count = divide_up(bytes, WORD_BYTES);
    datum *row = ARENA_NEW_ARRAY(self->scratch, datum, count);
    for (unsigned byte = 0; byte < bytes; byte++) {
        datum part = extract(self, words[(first + byte) / WORD_BYTES], (first + byte) % WORD_BYTES, 1, false);
        datum *word = &row[byte / WORD_BYTES];
        *word = byte % WORD_BYTES ? insert(self, *word, byte % WORD_BYTES, 1, part) : part;
    }
    return row;
}

datum load_from_words(struct lowering *self, const struct ptx_operand *address, unsigned bytes, bool with_sign)
{
    const datum *words = words_at(self, address, bytes);
    unsigned first = address->value % WORD_BYTES;
    if (is_misaligned(address, bytes)) {
        words = realigned(self, words, first, bytes);
        first = 0;
    }
    return bytes < WORD_BYTES ? extract(self, *words, first, bytes, with_sign)
                              : ir_vector(self->builder.function, words, bytes / WORD_BYTES);
}

void store_to_words(struct lowering *self, const struct ptx_operand *address, unsigned bytes, datum value)
{
    const datum *words = words_at(self, address, bytes);
    unsigned first = address->value % WORD_BYTES;
    if (is_misaligned(address, bytes)) {
        for (unsigned byte = 0; byte < bytes; byte++) {
            datum part = extract(self, ir_word(value, byte / WORD_BYTES), byte % WORD_BYTES, 1, false);
            datum word = words[(first + byte) / WORD_BYTES];
            assign(self, word, insert(self, word, (first + byte) % WORD_BYTES, 1, part));
        }
        return;
    }
    if (bytes < WORD_BYTES && (address->value || bytes < address->symbol->variable->bytes))
        value = insert(self, *words, first, bytes, value);
    assign(self, ir_vector(self->builder.function, words, ir_width(&value)), value);
}

static const struct ptx_operand *take_list(struct lowering *self, unsigned *next)
{
    static const struct ptx_operand empty = {OPERAND_LIST};
    bool is_there = *next < operand_count(self) && self->instruction->operands[*next].kind == OPERAND_LIST;
    return is_there ? take_operand(self, (*next)++) : &empty;
}

static bool is_parameter_like(const struct ptx_operand *operand)
{
    if (operand->kind == OPERAND_SYMBOL)
        return operand->symbol->kind == SYMBOL_VARIABLE && operand->symbol->variable->space == SPACE_PARAM &&
               !operand->value;
    return operand->kind == OPERAND_REGISTER && !operand->is_negated && !operand->selector.count;
}

static void check_size(struct lowering *self, const struct ptx_operand *actual, const struct ptx_symbol *formal)
{
    if (!is_parameter_like(actual))
        reject(self, actual, "a register or a .param variable is needed here");
    if (is_unsized(actual->symbol))
        reject(self, actual, "the size of '%s' is not known", actual->symbol->name->text);
    if (words_of(actual->symbol) != words_of(formal))
        reject(self, actual, "'%s' has %lu bytes, but the function declares %lu", actual->symbol->name->text,
               ptx_parameter_bytes(actual->symbol), ptx_parameter_bytes(formal));
}

/* In a call's list, a vector can only be a whole vector register. */
static void check_vector(struct lowering *self, const struct ptx_operand *actual, const struct ptx_symbol *formal)
{
    if (actual->elements->kind != OPERAND_REGISTER)
        reject(self, actual, "a register or a .param variable is needed here");
    unsigned bytes = actual->count * type_bytes(actual->elements->symbol->type);
    if (bytes != ptx_parameter_bytes(formal))
        reject(self, actual, "this vector has %u bytes, but the function declares %lu", bytes,
               ptx_parameter_bytes(formal));
}

static datum copy_to_frame(struct lowering *self, const struct ptx_operand *actual, const struct ptx_symbol *formal)
{
    check_size(self, actual, actual->symbol);
    unsigned count = words_of(actual->symbol);
    const datum *words = read_parameter(self, actual->symbol);
    struct storage copy = {
        ir_local_variable(&self->builder, count * WORD_BYTES, MAX(formal->variable->alignment, WORD_BYTES))};
    for (unsigned index = 0; index < count; index++)
        emit_store(self, word_in_frame(&copy, index), IR_WITH(.type = SASS_U32), IR_NOTHING, words[index]);
    return copy.address;
}

static void pass(struct lowering *self, const struct ptx_operand *actual, const struct ptx_symbol *formal,
                 datum_list *list)
{
    if (is_unsized(formal)) {
        ARENA_PUSH(self->scratch, list, copy_to_frame(self, actual, formal));
    } else if (actual->kind == OPERAND_VECTOR) {
        check_vector(self, actual, formal);
        append_words(self, list, read_vector(self, actual), words_of(formal));
    } else if (actual->kind == OPERAND_REGISTER || is_parameter_like(actual) || words_of(formal) > 2) {
        check_size(self, actual, formal);
        append_words(self, list, read_parameter(self, actual->symbol), words_of(formal));
    } else {
        ARENA_PUSH(self->scratch, list, read_operand(self, actual, words_of(formal) == 2 ? TYPE_B64 : TYPE_B32));
    }
}

/* What follows the arguments of an indirect call: a prototype, a list of targets, or a table of functions. */
static const struct ptx_function *prototype_of(struct lowering *self, const struct ptx_operand *operand)
{
    const struct ptx_symbol *symbol = operand->kind == OPERAND_SYMBOL ? operand->symbol : NULL;
    if (symbol && symbol->kind == SYMBOL_VARIABLE && symbol->variable->relocations.count)
        symbol = symbol->variable->relocations.items->symbol;
    if (!symbol || (symbol->kind != SYMBOL_PROTOTYPE && symbol->kind != SYMBOL_FUNCTION))
        reject(self, operand, "an indirect call needs a .callprototype, a .calltargets list or a table of functions");
    return symbol->function;
}

void lower_call(struct lowering *self)
{
    take(self, DOT_UNI);
    unsigned next = 0;
    const struct ptx_operand *results = take_list(self, &next), *target = take_operand(self, next++);
    const struct ptx_operand *arguments = take_list(self, &next);
    bool is_direct = target->kind == OPERAND_SYMBOL && target->symbol->kind == SYMBOL_FUNCTION;
    const struct ptx_function *callee =
        is_direct ? target->symbol->function : prototype_of(self, take_operand(self, next));
    if (callee->is_kernel)
        reject(self, target, "a kernel cannot be called");
    bool omits_array =
        arguments->count + 1 == callee->parameters.count && is_unsized(callee->parameters.items[arguments->count]);
    if (arguments->count + omits_array != callee->parameters.count || results->count != callee->results.count)
        reject(self, target, "this function takes %u and gives %u values, but the call has %u and %u",
               callee->parameters.count, callee->results.count, arguments->count, results->count);

    datum_list sources = {0}, received = {0};
    uint32_t symbol = is_direct ? self->module->functions[callee->definition->declared.index].symbol : 0;
    ARENA_PUSH(self->scratch, &sources, is_direct ? ir_immediate(symbol) : read_operand(self, target, TYPE_U64));
    for (uint32_t index = 0; index < arguments->count; index++)
        pass(self, &arguments->elements[index], callee->parameters.items[index], &sources);
    if (omits_array)
        ARENA_PUSH(self->scratch, &sources, ZERO);
    datum **rows = new_rows(self, &callee->results, &received);
    if (symbol != NO_SYMBOL) /* else no kernel reaches this call */
        emit(self, IR_CALL, IR_PLAIN, received.items, received.count, sources.items, sources.count);
    for (uint32_t index = 0; index < results->count; index++) {
        const struct ptx_operand *actual = &results->elements[index];
        if (actual->kind == OPERAND_SINK)
            continue;
        if (actual->kind == OPERAND_VECTOR) {
            check_vector(self, actual, callee->results.items[index]);
            write_vector(self, actual, rows[index], words_of(callee->results.items[index]));
            continue;
        }
        check_size(self, actual, callee->results.items[index]);
        if (actual->kind == OPERAND_SYMBOL && actual->symbol->variable->is_parameter && self->function->is_kernel)
            reject(self, actual, "a kernel's parameter cannot be written");
        write_parameter(self, actual->symbol, rows[index]);
    }
}

struct ir_instruction *call_routine(struct lowering *self, unsigned routine, const datum *results,
                                    unsigned result_count, const datum *arguments, unsigned argument_count)
{
    enum { MOST_ARGUMENTS = 2 };
    datum sources[1 + MOST_ARGUMENTS] = {ir_immediate(self->module->first_routine + routine)};
    for (unsigned index = 0; index < argument_count; index++)
        sources[1 + index] = arguments[index];
    atomic_fetch_or(&self->module->wanted_routines, 1U << routine);
    return ir_emit(&self->builder, IR_CALL, IR_PLAIN, results, result_count, sources, 1 + argument_count);
}
