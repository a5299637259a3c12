/* Instructions: the mnemonic, which is checked against the target here, and the operands. */
#include "jit/ptx/parser.h"
#include "util/array.h"

#include <stdio.h>
#include <string.h>

static const struct ptx_mnemonic label_mnemonic = {"label", PTX_LABEL};

/* m16n8k16, or m8n8 */
static bool decode_shape(const char *word, struct ptx_shape *shape)
{
    int end = 0;
    if (shape->m || sscanf(word, "m%3hun%3hu%nk%3hu%n", &shape->m, &shape->n, &end, &shape->k, &end) < 2)
        return false;
    return shape->m && !word[end];
}

static void decode_word(struct parser *parser, struct ptx_mnemonic *mnemonic, const struct ptx_name *word,
                        const char *position)
{
    if (word->type) {
        if (mnemonic->type_count == PTX_MAX_TYPES)
            FAIL_AT(parser, position, "'%s' has too many types", mnemonic->text);
        mnemonic->types[mnemonic->type_count++] = word->type;
    } else if (word->modifier) {
        uint64_t *bits = &mnemonic->modifiers.bits[word->modifier / 64], bit = (uint64_t)1 << word->modifier % 64;
        bool may_repeat =
            word->modifier == DOT_ROW || word->modifier == DOT_COL || mnemonic->opcode == PTX_CREATEPOLICY;
        if (mnemonic->modifier_count == PTX_MAX_MODIFIERS || (*bits & bit && !may_repeat))
            FAIL_AT(parser, position, "'.%s' is one modifier too many", word->text);
        mnemonic->order[mnemonic->modifier_count++] = word->modifier;
        *bits |= bit;
        parser->module->modifiers.bits[word->modifier / 64] |= bit;
    } else if (!decode_shape(word->text, &mnemonic->shape)) {
        FAIL_AT(parser, position, "unknown modifier '.%s' in '%s'", word->text, mnemonic->text);
    }
}

static struct ptx_mnemonic *decode_mnemonic(struct parser *parser, const struct ptx_name *name, enum ptx_opcode opcode,
                                            const char *position)
{
    struct ptx_mnemonic *mnemonic = ARENA_NEW(parser->arena, struct ptx_mnemonic);
    mnemonic->text = name->text;
    mnemonic->opcode = opcode;
    const char *dot = name->text + strlen(ptx_opcodes[opcode].text);
    if (*dot && *dot != '.')
        FAIL_AT(parser, position, "unknown instruction '%s'", name->text);
    for (size_t length; *dot; dot += 1 + length) {
        length = strcspn(dot + 1, ".");
        bool is_spelled_here = !strncmp(position, name->text, dot + 1 - name->text);
        decode_word(parser, mnemonic, ptx_intern(parser->module, dot + 1, length),
                    is_spelled_here ? position + (dot - name->text) : position);
    }
    parser->module->uses_mbarriers |= opcode == PTX_MBARRIER || is_in_set(&mnemonic->modifiers, DOT_MBARRIER);
    return mnemonic;
}

static void check_available(struct parser *parser, const struct ptx_word *word, const char *dot, const char *position)
{
    const struct ptx_source *source = parser->source;
    if (word->oldest_target > source->target)
        FAIL_AT(parser, position, "'%s%s' needs .target sm_%u or newer, and this is sm_%u", dot, word->text,
                word->oldest_target, source->target);
    if (word->oldest_version > source->version)
        FAIL_AT(parser, position, "'%s%s' needs .version %u.%u or newer", dot, word->text, word->oldest_version / 10,
                word->oldest_version % 10);
}

static const struct ptx_mnemonic *parse_mnemonic(struct parser *parser)
{
    const char *position = parser->token.start;
    if (parser->token.kind != TOKEN_IDENTIFIER)
        ptx_fail_expected(parser, "an instruction");
    enum ptx_opcode opcode = parser->token.name->opcode;
    if (!opcode)
        FAIL(parser, "unknown instruction '%s'", parser->token.name->text);
    struct ptx_name *name = ptx_take_mnemonic(parser);
    if (UNLIKELY(opcode == PTX_MULTIMEM || opcode == PTX_TCGEN05)) {
        check_available(parser, &ptx_opcodes[opcode], "", position);
        ptx_fail(parser->module->failure, JIT_UNSUPPORTED, parser->source, position, "'%s' is not supported: %s",
                 name->text,
                 opcode == PTX_MULTIMEM ? "there is no multicast memory" : "the compiler knows no tensor memory");
    }
    if (UNLIKELY(!name->mnemonic))
        name->mnemonic = decode_mnemonic(parser, name, opcode, position);

    struct ptx_mnemonic *mnemonic = name->mnemonic;
    if (UNLIKELY(mnemonic->checked_for != parser->source)) {
        check_available(parser, &ptx_opcodes[opcode], "", position);
        for (unsigned index = 0; index < mnemonic->type_count; index++) {
            check_available(parser, &ptx_types[mnemonic->types[index]], ".", position);
            if (mnemonic->types[index] == TYPE_F64 && parser->source->narrows_doubles)
                ptx_fail(parser->module->failure, JIT_UNSUPPORTED, parser->source, position,
                         "'%s' is not supported under map_f64_to_f32", mnemonic->text);
        }
        for (unsigned index = 0; index < mnemonic->modifier_count; index++)
            check_available(parser, &ptx_modifiers[mnemonic->order[index]], ".", position);
        mnemonic->checked_for = parser->source;
    }
    return mnemonic;
}

static unsigned parse_component(struct parser *parser, unsigned count)
{
    static const char letters[] = "xyzwrgba";
    const struct ptx_name *word = parser->token.name;
    const char *letter = parser->token.kind == TOKEN_DOTTED && word->length == 1 ? strchr(letters, *word->text) : NULL;
    if (!letter || (letter - letters) % 4 >= count)
        ptx_fail_expected(parser, "a component such as .x");
    ptx_advance(parser);
    return (letter - letters) % 4;
}

static void parse_selector(struct parser *parser, struct ptx_selector *selector)
{
    const struct ptx_name *word = parser->token.name;
    selector->lane_bits = *word->text == 'b' ? 8 : *word->text == 'h' ? 16 : 0;
    selector->count = strspn(word->text + 1, "01234567");
    if (!selector->lane_bits || !selector->count || selector->count > COUNT_OF(selector->lanes) ||
        selector->count != word->length - 1)
        FAIL(parser, "this register is no vector, so it has no '.%s'", word->text);
    for (unsigned index = 0; index < selector->count; index++)
        selector->lanes[index] = word->text[1 + index] - '0';
    ptx_advance(parser);
}

static void make_vector(struct parser *parser, struct ptx_operand *operand, unsigned count)
{
    struct ptx_operand *elements = ARENA_NEW_ARRAY(parser->arena, struct ptx_operand, count);
    for (unsigned index = 0; index < count; index++)
        elements[index] = *operand;
    *operand = (struct ptx_operand){OPERAND_VECTOR, .offset = operand->offset, .elements = elements, .count = count};
}

static bool parse_special(struct parser *parser, const struct ptx_name *name, struct ptx_operand *operand)
{
    const struct ptx_name *stem = name->special ? name : ptx_split_number(parser, name, &operand->component);
    if (!stem || !stem->special)
        return false;
    const struct ptx_word *special = &ptx_specials[stem->special];
    if (stem == name ? special->components < 0 : (int64_t)operand->component >= -special->components)
        return false;
    check_available(parser, special, "", parser->source->text + operand->offset);
    operand->kind = OPERAND_SPECIAL;
    operand->special = stem->special;
    if (special->components > 1 && parser->token.kind == TOKEN_DOTTED) {
        operand->component = parse_component(parser, special->components);
    } else if (special->components > 1) {
        make_vector(parser, operand, special->components);
        for (unsigned index = 0; index < operand->count; index++)
            operand->elements[index].component = index;
    }
    return true;
}

static void parse_vector_register(struct parser *parser, struct ptx_symbol *symbol, struct ptx_operand *operand)
{
    if (parser->token.kind == TOKEN_DOTTED) {
        operand->symbol = &symbol->elements[parse_component(parser, symbol->width)];
        return;
    }
    make_vector(parser, operand, symbol->width);
    for (unsigned index = 0; index < symbol->width; index++)
        operand->elements[index].symbol = &symbol->elements[index];
}

static struct ptx_operand start_operand(const struct parser *parser)
{
    return (struct ptx_operand){OPERAND_REGISTER, .offset = parser->token.start - parser->source->text};
}

static struct ptx_operand make_two(struct parser *parser, enum ptx_operand_kind kind, struct ptx_operand first,
                                   struct ptx_operand second)
{
    struct ptx_operand *both = ARENA_NEW_ARRAY(parser->arena, struct ptx_operand, 2);
    both[0] = first;
    both[1] = second;
    return (struct ptx_operand){kind, .offset = first.offset, .elements = both, .count = 2};
}

/* What follows `array[`: a constant, or a register with or without one. */
static void parse_index(struct parser *parser, struct ptx_operand *operand)
{
    struct ptx_operand index = start_operand(parser);
    if (parser->token.kind == TOKEN_IDENTIFIER && !ptx_is_warp_size(&parser->token)) {
        index.symbol = ptx_look_up(parser, parser->token.name);
        if (!index.symbol || index.symbol->kind != SYMBOL_REGISTER)
            ptx_fail_expected(parser, "a register or a constant");
        ptx_advance(parser);
    }
    uint64_t elements = index.symbol ? ptx_parse_offset(parser) : ptx_parse_integer(parser);
    expect(parser, ']');
    operand->is_indexed = true;
    operand->value = elements * operand->symbol->variable->element_bytes + ptx_parse_offset(parser);
    if (index.symbol)
        *operand = make_two(parser, OPERAND_ELEMENT, *operand, index);
}

static void parse_named(struct parser *parser, struct ptx_operand *operand)
{
    const struct token token = parser->token;
    struct ptx_symbol *symbol = operand->symbol = ptx_look_up(parser, token.name);
    if (!symbol && ptx_is_warp_size(&token)) {
        operand->kind = OPERAND_INTEGER;
        operand->value = ptx_parse_integer(parser);
        return;
    }
    ptx_advance(parser);
    if (LIKELY(symbol && symbol->kind == SYMBOL_REGISTER)) {
        if (UNLIKELY(parser->token.kind == TOKEN_DOTTED))
            parse_selector(parser, &operand->selector);
    } else if (!strcmp(token.name->text, "_")) {
        operand->kind = OPERAND_SINK;
    } else if (!symbol) {
        if (!parse_special(parser, token.name, operand))
            FAIL_AT(parser, token.start, "'%s' is not declared", token.name->text);
    } else if (symbol->kind == SYMBOL_VECTOR_REGISTER) {
        parse_vector_register(parser, symbol, operand);
    } else {
        operand->kind = OPERAND_SYMBOL;
        if (symbol->kind == SYMBOL_VARIABLE && accept_token(parser, '['))
            parse_index(parser, operand);
        else
            operand->value = ptx_parse_offset(parser);
    }
}

static bool starts_register(const char *text)
{
    bool is_letter = (unsigned)((*text | ('a' - 'A')) - 'a') <= 'z' - 'a';
    return (is_letter && strncmp(text, "WARP_SZ", strlen("WARP_SZ")) != 0) || *text == '%' || *text == '_' ||
           *text == '$';
}

/* A register, a constant or a symbol. */
static struct ptx_operand parse_simple(struct parser *parser)
{
    struct ptx_operand operand = start_operand(parser);
    if (LIKELY(parser->token.kind == TOKEN_IDENTIFIER)) {
        parse_named(parser, &operand);
    } else if ((parser->token.kind == '!' || parser->token.kind == '-') && starts_register(ptx_peek(parser))) {
        bool is_minus = parser->token.kind == '-';
        ptx_advance(parser);
        if (parser->token.kind == TOKEN_IDENTIFIER)
            parse_named(parser, &operand);
        if (operand.kind != OPERAND_REGISTER || !operand.symbol || is_minus == (operand.symbol->type == TYPE_PRED))
            FAIL_AT(parser, parser->source->text + operand.offset, "this operand cannot be negated");
        operand.is_negated = true;
    } else {
        struct constant value = ptx_parse_expression(parser);
        operand.kind = value.kind == TOKEN_F32 ? OPERAND_F32 : value.kind == TOKEN_F64 ? OPERAND_F64 : OPERAND_INTEGER;
        operand.value = value.bits;
    }
    return operand;
}

static struct ptx_operand parse_operand(struct parser *parser, bool is_call);

/* Reads `, item` up to the closing mark, after the items from `first` on that are already in `parser->elements`. */
static void parse_elements(struct parser *parser, struct ptx_operand *operand, uint32_t first, char closing)
{
    while (parser->token.kind != closing) {
        if (parser->elements.count > first)
            expect(parser, ',');
        if (operand->kind != OPERAND_LIST && parser->elements.count - first == PTX_MAX_ELEMENTS)
            FAIL(parser, "a vector may have at most %d elements", PTX_MAX_ELEMENTS);
        bool is_nested = operand->kind == OPERAND_COORDINATES && parser->token.kind == '{';
        ARENA_PUSH(parser->arena, &parser->elements, is_nested ? parse_operand(parser, false) : parse_simple(parser));
    }
    ptx_advance(parser);
    operand->value = 0;
    operand->count = parser->elements.count - first;
    operand->elements = ARENA_NEW_ARRAY(parser->arena, struct ptx_operand, operand->count);
    for (uint32_t index = 0; index < operand->count; index++)
        operand->elements[index] = parser->elements.items[first + index];
    parser->elements.count = first;
}

static void parse_address(struct parser *parser, struct ptx_operand *operand)
{
    struct ptx_operand base = parse_simple(parser);
    if (base.kind == OPERAND_REGISTER && !base.is_negated && !base.selector.count)
        base.value = ptx_parse_offset(parser);
    else if (base.kind != OPERAND_INTEGER && (base.kind != OPERAND_SYMBOL || base.symbol->kind != SYMBOL_VARIABLE))
        FAIL_AT(parser, parser->source->text + base.offset, "an address starts with a register, variable or integer");
    base.kind = OPERAND_ADDRESS;
    if (parser->token.kind == ',') {
        operand->kind = OPERAND_COORDINATES;
        ARENA_PUSH(parser->arena, &parser->elements, base);
        parse_elements(parser, operand, parser->elements.count - 1, ']');
        return;
    }
    *operand = base;
    expect(parser, ']');
    accept_directive(parser, DIRECTIVE_UNIFIED);
}

static struct ptx_operand parse_operand(struct parser *parser, bool is_call)
{
    struct ptx_operand operand = start_operand(parser);
    if (accept_token(parser, '[')) {
        parse_address(parser, &operand);
    } else if (accept_token(parser, '{')) {
        operand.kind = OPERAND_VECTOR;
        parse_elements(parser, &operand, parser->elements.count, '}');
    } else if (is_call && accept_token(parser, '(')) {
        operand.kind = OPERAND_LIST;
        parse_elements(parser, &operand, parser->elements.count, ')');
    } else {
        operand = parse_simple(parser);
    }
    if (UNLIKELY(parser->token.kind == '+') && operand.kind == OPERAND_REGISTER)
        operand = make_two(parser, OPERAND_SUM, operand, parse_simple(parser));
    if (UNLIKELY(accept_token(parser, '|')))
        operand = make_two(parser, OPERAND_PAIR, operand, parse_simple(parser));
    return operand;
}

static struct ptx_operand parse_label(struct parser *parser)
{
    struct ptx_operand operand = start_operand(parser);
    operand.kind = OPERAND_FORWARD;
    operand.name = expect_identifier(parser);
    return operand;
}

/* Notes what the lowering and the linker must know before they read the instruction. */
static void note_use(struct parser *parser, struct ptx_operand *operand, bool is_call)
{
    struct ptx_declaration *declared;
    switch (operand->kind) {
    case OPERAND_FORWARD: ARENA_PUSH(parser->arena, &parser->forwards, operand); return;
    case OPERAND_COORDINATES:
    case OPERAND_ELEMENT:
    case OPERAND_VECTOR:
    case OPERAND_LIST:
        for (uint32_t index = 0; index < operand->count; index++)
            note_use(parser, &operand->elements[index],
                     is_call && (operand->elements[index].kind != OPERAND_SYMBOL ||
                                 operand->elements[index].symbol->kind != SYMBOL_FUNCTION));
        return;
    case OPERAND_SYMBOL:
    case OPERAND_ADDRESS:
        if (!operand->symbol || (operand->symbol->kind != SYMBOL_VARIABLE && operand->symbol->kind != SYMBOL_FUNCTION))
            return;
        bool is_function = operand->symbol->kind == SYMBOL_FUNCTION;
        declared = is_function ? &operand->symbol->function->declared : &operand->symbol->variable->declared;
        if (operand->kind == OPERAND_SYMBOL && !is_call)
            declared->address_is_taken = true;
        if (is_function ||
            (operand->symbol->variable->space != SPACE_LOCAL && operand->symbol->variable->space != SPACE_PARAM))
            ARENA_PUSH(parser->arena, &parser->function->references, operand);
        return;
    default: return;
    }
}

static struct ptx_instruction *append(struct parser *parser, const struct ptx_instruction *head)
{
    struct ptx_instruction *instruction =
        arena_allocate(parser->module->instructions, 1, sizeof *head + head->operand_count * sizeof *head->operands);
    *instruction = *head;
    *parser->last_instruction = instruction;
    parser->last_instruction = &instruction->next;
    parser->function->instruction_count++;
    return instruction;
}

static void parse_guard(struct parser *parser, struct ptx_instruction *head)
{
    head->guard_is_negated = accept_token(parser, '!');
    const char *position = parser->token.start;
    struct ptx_name *name = expect_identifier(parser);
    head->guard = ptx_look_up(parser, name);
    if (!head->guard)
        FAIL_AT(parser, position, "'%s' is not declared", name->text);
    if (head->guard->kind != SYMBOL_REGISTER || head->guard->type != TYPE_PRED)
        FAIL_AT(parser, position, "the guard '%s' is not a predicate", name->text);
}

static void note_fence(struct parser *parser, const struct ptx_mnemonic *fence)
{
    if (is_in_set(&fence->modifiers, DOT_RELEASE) ||
        (is_in_set(&fence->modifiers, DOT_PROXY) && !is_in_set(&fence->modifiers, DOT_ACQUIRE)))
        return;
    parser->function->has_acquiring_fence = true;
    *(parser->function->is_kernel ? &parser->module->kernels_acquire : &parser->module->callees_acquire) = true;
}

void ptx_parse_instruction(struct parser *parser)
{
    struct ptx_instruction head = {.place = parser->place, .forbids_unrolling = parser->forbids_unrolling};
    parser->forbids_unrolling = false;
    if (accept_token(parser, '@'))
        parse_guard(parser, &head);
    head.offset = parser->token.start - parser->source->text;
    head.mnemonic = parse_mnemonic(parser);

    enum ptx_opcode opcode = head.mnemonic->opcode;
    parser->function->makes_calls |= opcode == PTX_CALL;
    if (opcode == PTX_FENCE || opcode == PTX_MEMBAR)
        note_fence(parser, head.mnemonic);
    struct ptx_operand operands[PTX_MAX_OPERANDS];
    if (parser->token.kind != ';') {
        do {
            if (head.operand_count == PTX_MAX_OPERANDS)
                FAIL(parser, "no instruction has so many operands");
            bool is_label = opcode == PTX_BRA || (opcode == PTX_BRX && head.operand_count == 1);
            operands[head.operand_count++] = is_label ? parse_label(parser) : parse_operand(parser, opcode == PTX_CALL);
        } while (accept_token(parser, ','));
    }
    if (!accept_token(parser, ';'))
        ptx_fail_expected(parser, "',' or ';'");

    struct ptx_instruction *instruction = append(parser, &head);
    for (unsigned index = 0; index < head.operand_count; index++) {
        instruction->operands[index] = operands[index];
        if (operands[index].kind == OPERAND_F64)
            ARENA_PUSH(parser->arena, &parser->module->doubles, operands[index].value);
        if (operands[index].kind >= OPERAND_SYMBOL)
            note_use(parser, &instruction->operands[index], opcode == PTX_CALL);
        else if (opcode == PTX_CALL)
            parser->function->calls_indirectly = true;
    }
}

void ptx_add_label(struct parser *parser, struct ptx_name *name, const char *position)
{
    struct ptx_symbol *label = ptx_declare(parser, name, SYMBOL_LABEL, position);
    label->index = parser->function->label_count++;
    append(parser, &(struct ptx_instruction){
                       .mnemonic = &label_mnemonic, .guard = label, .offset = position - parser->source->text});
}

void ptx_parse_branch_targets(struct parser *parser, struct ptx_symbol *table)
{
    ARENA_ARRAY(struct ptx_operand) targets = {0};
    do {
        struct ptx_operand label = parse_label(parser);
        if (!accept_token(parser, '<')) {
            ARENA_PUSH(parser->arena, &targets, label);
            continue;
        }
        const char *stem = label.name->text;
        uint32_t count = ptx_parse_count(parser);
        if (count > strnlen(parser->source->text, count))
            FAIL(parser, "the text has no room for so many labels");
        for (uint32_t number = 0; number < count; number++) {
            const char *text = arena_format(parser->arena, "%s%u", stem, number);
            label.name = ptx_intern(parser->module, text, strlen(text));
            ARENA_PUSH(parser->arena, &targets, label);
        }
        expect(parser, '>');
    } while (accept_token(parser, ','));
    expect(parser, ';');
    table->targets = targets.items;
    table->index = targets.count;
    ARRAY_FOR_EACH (target, &targets)
        ARENA_PUSH(parser->arena, &parser->forwards, target);
}
