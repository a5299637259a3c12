/* Names and scopes. Each name points at its innermost declaration, which points at the one that it hides. */
#include "jit/ptx/parser.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_NAME_CAPACITY = 2048, MAX_NUMBER_DIGITS = 9 };

struct ptx_name_slot {
    uint32_t hash;
    struct ptx_name *name;
};

static void grow_names(struct ptx_module *module)
{
    uint32_t capacity = module->name_capacity ? 4 * module->name_capacity : FIRST_NAME_CAPACITY;
    struct ptx_name_slot *slots = ARENA_NEW_ARRAY(module->arena, struct ptx_name_slot, capacity);
    for (uint32_t old = 0; old < module->name_capacity; old++) {
        if (!module->names[old].name)
            continue;
        uint32_t index = module->names[old].hash;
        while (slots[index &= capacity - 1].name)
            index++;
        slots[index] = module->names[old];
    }
    module->names = slots;
    module->name_capacity = capacity;
}

struct ptx_name *ptx_intern(struct ptx_module *module, const char *text, size_t length)
{
    if (UNLIKELY(module->name_count >= module->name_capacity / 2))
        grow_names(module);
    uint32_t hash = XXH3_64bits(text, length);
    struct ptx_name_slot *slot;
    for (uint32_t index = hash; (slot = &module->names[index & (module->name_capacity - 1)])->name; index++)
        if (slot->hash == hash && slot->name->length == length && !memcmp(slot->name->text, text, length))
            return slot->name;

    struct ptx_name *name = arena_allocate(module->arena, 1, sizeof *name + length + 1);
    name->text = memcpy(name + 1, text, length);
    name->length = length;
    *slot = (struct ptx_name_slot){hash, name};
    module->name_count++;
    return name;
}

static void learn_table(struct ptx_module *module, const struct ptx_word *words, unsigned count, size_t field_offset)
{
    for (unsigned index = 1; index < count; index++)
        if (words[index].text)
            *(uint16_t *)((char *)ptx_intern(module, words[index].text, strlen(words[index].text)) + field_offset) =
                index;
}

void ptx_learn_words(struct ptx_module *module)
{
    learn_table(module, ptx_opcodes, PTX_OPCODE_COUNT, offsetof(struct ptx_name, opcode));
    learn_table(module, ptx_types, TYPE_COUNT, offsetof(struct ptx_name, type));
    learn_table(module, ptx_modifiers, DOT_COUNT, offsetof(struct ptx_name, modifier));
    learn_table(module, ptx_specials, SPECIAL_COUNT, offsetof(struct ptx_name, special));
    learn_table(module, ptx_directives, DIRECTIVE_COUNT, offsetof(struct ptx_name, directive));
}

void ptx_open_scope(struct parser *parser)
{
    if (parser->depth + 1 == PTX_MAX_NESTING)
        REFUSE(parser, "braces nest more than %d deep", PTX_MAX_NESTING - 1);
    parser->scopes[++parser->depth] = (struct scope){.first_forward = parser->forwards.count};
}

/* A label can be used before it is declared, and so can hide an outer one, so labels wait for the end of the scope. */
static void resolve_forwards(struct parser *parser)
{
    uint32_t kept = parser->scopes[parser->depth].first_forward;
    for (uint32_t index = kept; index < parser->forwards.count; index++) {
        struct ptx_operand *operand = parser->forwards.items[index];
        struct ptx_symbol *symbol = operand->name->symbol;
        if (symbol && symbol->depth == parser->depth && symbol->kind >= SYMBOL_LABEL) {
            operand->kind = OPERAND_SYMBOL;
            operand->symbol = symbol;
        } else if (parser->depth > 1) {
            parser->forwards.items[kept++] = operand;
        } else {
            FAIL_AT(parser, parser->source->text + operand->offset, "there is no label '%s' in scope",
                    operand->name->text);
        }
    }
    parser->forwards.count = kept;
}

static struct ptx_symbol **binding_of(struct ptx_name *name, enum ptx_symbol_kind kind)
{
    return kind == SYMBOL_REGISTER_RANGE ? &name->range : &name->symbol;
}

void ptx_close_scope(struct parser *parser)
{
    resolve_forwards(parser);
    for (struct ptx_symbol *symbol = parser->scopes[parser->depth].symbols; symbol; symbol = symbol->next_in_scope)
        *binding_of(symbol->name, symbol->kind) = symbol->shadowed;
    if (parser->depth)
        parser->depth--;
}

static struct ptx_symbol *bind(struct parser *parser, struct ptx_name *name, enum ptx_symbol_kind kind, unsigned depth)
{
    struct ptx_symbol **binding = binding_of(name, kind), *symbol = ARENA_NEW(parser->arena, struct ptx_symbol);
    *symbol = (struct ptx_symbol){.kind = kind,
                                  .depth = depth,
                                  .name = name,
                                  .shadowed = *binding,
                                  .next_in_scope = parser->scopes[depth].symbols};
    return parser->scopes[depth].symbols = *binding = symbol;
}

struct ptx_symbol *ptx_declare(struct parser *parser, struct ptx_name *name, enum ptx_symbol_kind kind,
                               const char *position)
{
    const struct ptx_symbol *earlier = *binding_of(name, kind);
    if (earlier && earlier->depth == parser->depth && strcmp(name->text, "_") != 0)
        FAIL_AT(parser, position, "'%s' is already declared in this scope", name->text);
    return bind(parser, name, kind, parser->depth);
}

void ptx_number_register(struct parser *parser, struct ptx_symbol *symbol, enum ptx_type type, unsigned width)
{
    symbol->type = type;
    symbol->width = width;
    if (width == 1) {
        symbol->index = parser->function->register_count++;
        return;
    }
    symbol->kind = SYMBOL_VECTOR_REGISTER;
    symbol->elements = ARENA_NEW_ARRAY(parser->arena, struct ptx_symbol, width);
    for (unsigned index = 0; index < width; index++)
        symbol->elements[index] = (struct ptx_symbol){
            SYMBOL_REGISTER, type, 1, .index = parser->function->register_count++, .name = symbol->name};
}

struct ptx_name *ptx_split_number(struct parser *parser, const struct ptx_name *name, uint32_t *number)
{
    uint32_t length = name->length, scale = 1;
    *number = 0;
    for (; name->text[length - 1] >= '0' && name->text[length - 1] <= '9'; length--, scale *= 10) {
        if (name->length - length == MAX_NUMBER_DIGITS)
            return NULL;
        *number += scale * (name->text[length - 1] - '0');
    }
    if (length == name->length || (name->text[length] == '0' && length + 1 < name->length))
        return NULL;
    return ptx_intern(parser->module, name->text, length);
}

/* A register of a range gets its symbol when it is first used, so a wide range costs nothing. */
struct ptx_symbol *ptx_look_up(struct parser *parser, struct ptx_name *name)
{
    struct ptx_symbol *symbol = name->symbol;
    if (LIKELY(symbol && symbol->depth == parser->depth))
        return symbol;
    uint32_t number;
    const struct ptx_name *stem = ptx_split_number(parser, name, &number);
    const struct ptx_symbol *range = stem ? stem->range : NULL;
    while (range && number >= range->index)
        range = range->shadowed;
    if (!range || (symbol && symbol->depth >= range->depth))
        return symbol;
    symbol = bind(parser, name, SYMBOL_REGISTER, range->depth);
    ptx_number_register(parser, symbol, range->type, range->width);
    return symbol;
}
