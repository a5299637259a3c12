/* Declarations of registers, variables and parameters, and initializers. */
#include "jit/ptx/parser.h"

#include <string.h>

enum { MAX_DIMENSIONS = 16, MAX_ALIGNMENT = 1 << 23, MAX_SPELLED_OUT_RANGE = 4096, POINTER_BYTES = 8 };
#define MAX_VARIABLE_BYTES ((uint64_t)1 << 40)
#define MAX_INITIALIZER_BYTES GIB

/* What comes before the name. */
struct specifiers {
    enum ptx_space space;
    enum ptx_type type;
    enum ptx_linkage linkage;
    uint32_t width, alignment;
    bool is_managed, is_parameter;
};

/* A vector counts as the last dimension. An unknown size is 0. */
struct dimensions {
    unsigned count;
    uint64_t sizes[MAX_DIMENSIONS + 1];
};

static enum ptx_space parse_space(struct parser *parser)
{
    enum ptx_space space;
    switch (current_directive(parser)) {
    case DIRECTIVE_REG: space = SPACE_REG; break;
    case DIRECTIVE_GLOBAL: space = SPACE_GLOBAL; break;
    case DIRECTIVE_CONST: space = SPACE_CONST; break;
    case DIRECTIVE_LOCAL: space = SPACE_LOCAL; break;
    case DIRECTIVE_PARAM: space = SPACE_PARAM; break;
    case DIRECTIVE_SHARED: space = SPACE_SHARED; break;
    case DIRECTIVE_TEX: REFUSE(parser, "the .tex state space is not supported; use texture objects");
    default: return SPACE_GENERIC;
    }
    ptx_advance(parser);
    return space;
}

static uint32_t parse_alignment(struct parser *parser)
{
    const char *position = parser->token.start;
    uint32_t alignment = ptx_parse_count(parser);
    if (!is_power_of_two(alignment) || alignment > MAX_ALIGNMENT)
        FAIL_AT(parser, position, "an alignment must be a power of two, up to %d", MAX_ALIGNMENT);
    return alignment;
}

bool ptx_parse_attribute(struct parser *parser)
{
    bool is_managed = false;
    expect(parser, '(');
    do {
        if (accept_directive(parser, DIRECTIVE_MANAGED)) {
            is_managed = true;
        } else if (accept_directive(parser, DIRECTIVE_UNIFIED)) {
            expect(parser, '(');
            ptx_parse_integer(parser);
            expect(parser, ',');
            ptx_parse_integer(parser);
            expect(parser, ')');
        } else {
            ptx_fail_expected(parser, ".managed or .unified");
        }
    } while (accept_token(parser, ','));
    expect(parser, ')');
    return is_managed;
}

static bool is_declarable(enum ptx_type type)
{
    return type <= TYPE_BF16X2 || ptx_types[type].type_class == CLASS_OPAQUE;
}

static struct specifiers parse_specifiers(struct parser *parser)
{
    struct specifiers specifiers = {.width = 1};
    if (accept_directive(parser, DIRECTIVE_ATTRIBUTE))
        specifiers.is_managed = ptx_parse_attribute(parser);
    if (accept_directive(parser, DIRECTIVE_ALIGN))
        specifiers.alignment = parse_alignment(parser);
    if (!(specifiers.space = parse_space(parser)))
        ptx_fail_expected(parser, parser->depth ? "a declaration or an instruction" : "a declaration");
    while (parser->token.kind == TOKEN_DOTTED) {
        if (accept_directive(parser, DIRECTIVE_ALIGN)) {
            specifiers.alignment = parse_alignment(parser);
        } else if (accept_directive(parser, DIRECTIVE_ATTRIBUTE)) {
            specifiers.is_managed |= ptx_parse_attribute(parser);
        } else if (accept_directive(parser, DIRECTIVE_V2)) {
            specifiers.width = 2;
        } else if (accept_directive(parser, DIRECTIVE_V4)) {
            specifiers.width = 4;
        } else if (accept_directive(parser, DIRECTIVE_PTR)) { /* what follows is about the data pointed at */
            if (!parse_space(parser) && parser->token.kind == TOKEN_DOTTED && parser->token.name->type >= TYPE_TEXREF)
                ptx_advance(parser);
            if (accept_directive(parser, DIRECTIVE_ALIGN))
                parse_alignment(parser);
        } else if (!specifiers.type && parser->token.name->type && is_declarable(parser->token.name->type)) {
            specifiers.type = parser->token.name->type;
            ptx_advance(parser);
        } else {
            break;
        }
    }
    if (!specifiers.type)
        ptx_fail_expected(parser, "a type");
    if (specifiers.type == TYPE_PRED && (specifiers.space != SPACE_REG || specifiers.width > 1))
        FAIL(parser, "a predicate can only be a single register");
    if (ptx_types[specifiers.type].type_class == CLASS_OPAQUE && specifiers.space != SPACE_GLOBAL &&
        !(specifiers.space == SPACE_PARAM && parser->depth == 1 && parser->function->is_kernel))
        FAIL(parser, "a reference is a .global variable or a kernel's parameter");
    return specifiers;
}

static struct ptx_symbol *declare_register(struct parser *parser, const struct specifiers *specifiers,
                                           struct ptx_name *name, const char *position)
{
    struct ptx_symbol *symbol = ptx_declare(parser, name, SYMBOL_REGISTER, position);
    ptx_number_register(parser, symbol, specifiers->type, specifiers->width);
    return symbol;
}

static void store_bytes(struct parser *parser, struct ptx_variable *variable, uint64_t offset, uint64_t bits,
                        unsigned bytes)
{
    if (offset + bytes > MAX_INITIALIZER_BYTES)
        REFUSE(parser, "an initializer may hold at most %zu bytes", MAX_INITIALIZER_BYTES);
    ARENA_RESERVE(parser->arena, &variable->initializer, offset + bytes);
    memcpy(variable->initializer.items + offset, &bits, MIN(bytes, sizeof bits));
    variable->initializer.count = offset + bytes;
}

static bool starts_address(const struct parser *parser)
{
    return parser->token.kind == TOKEN_IDENTIFIER && !ptx_is_warp_size(&parser->token);
}

/* NAME or generic(NAME), plus an offset. */
static struct ptx_relocation parse_address(struct parser *parser, uint64_t offset, unsigned bytes)
{
    struct ptx_relocation relocation = {offset, .position = parser->token.start, .bytes = bytes};
    struct ptx_name *name = expect_identifier(parser);
    relocation.is_generic = !strcmp(name->text, "generic") && accept_token(parser, '(');
    if (relocation.is_generic) {
        name = expect_identifier(parser);
        expect(parser, ')');
    }
    struct ptx_symbol *symbol = relocation.symbol = name->symbol;
    if (!symbol)
        FAIL_AT(parser, relocation.position, "'%s' is not declared", name->text);
    if (symbol->kind == SYMBOL_FUNCTION)
        symbol->function->declared.address_is_taken = true;
    else if (symbol->kind != SYMBOL_VARIABLE ||
             (symbol->variable->space != SPACE_GLOBAL && symbol->variable->space != SPACE_CONST))
        FAIL_AT(parser, relocation.position, "an initializer can name only functions and .global or .const variables");
    relocation.addend = ptx_parse_offset(parser);
    return relocation;
}

/* MASK(ADDRESS) is one byte of an address. Compilers write all eight in a row, and those make one relocation. */
static uint64_t parse_masked(struct parser *parser, struct ptx_variable *variable, uint64_t offset, uint64_t mask)
{
    unsigned byte = mask ? __builtin_ctzll(mask) / 8 : 0;
    if (mask != (uint64_t)UINT8_MAX << 8 * byte)
        FAIL(parser, "a mask must pick one whole byte");
    uint64_t value = 0;
    if (!starts_address(parser)) {
        value = (ptx_parse_integer(parser) & mask) >> 8 * byte;
    } else if (byte == 0) {
        ARENA_PUSH(parser->arena, &variable->relocations, parse_address(parser, offset, 1));
    } else {
        struct ptx_relocation piece = parse_address(parser, offset, 1);
        struct ptx_relocation *whole =
            variable->relocations.count ? &variable->relocations.items[variable->relocations.count - 1] : NULL;
        if (!whole || whole->bytes != byte || whole->offset + byte != offset || whole->symbol != piece.symbol ||
            whole->addend != piece.addend || whole->is_generic != piece.is_generic)
            REFUSE(parser, "the bytes of an address must stand together, lowest first");
        whole->bytes++;
    }
    expect(parser, ')');
    return value;
}

static void parse_initial_value(struct parser *parser, struct ptx_variable *variable, uint64_t offset)
{
    unsigned bytes = type_bytes(variable->type);
    const char *position = parser->token.start;
    uint64_t bits = 0;
    if (starts_address(parser)) {
        if (is_float(variable->type) || bytes < sizeof(uint32_t) || bytes > POINTER_BYTES)
            FAIL(parser, "an address needs an element of type .u32 or .u64");
        ARENA_PUSH(parser->arena, &variable->relocations, parse_address(parser, offset, bytes));
    } else {
        struct constant value = ptx_parse_expression(parser);
        enum ptx_operand_kind kind = value.kind == TOKEN_F32   ? OPERAND_F32
                                     : value.kind == TOKEN_F64 ? OPERAND_F64
                                                               : OPERAND_INTEGER;
        if (kind == OPERAND_INTEGER && accept_token(parser, '('))
            bits = parse_masked(parser, variable, offset, value.bits);
        else if (!ptx_convert_constant(kind, value.bits, variable->type, &bits))
            FAIL_AT(parser, position, "this constant does not have type .%s", ptx_types[variable->type].text);
    }
    store_bytes(parser, variable, offset, bits, bytes);
}

/* Gives the number of items that it read at this level. */
static uint64_t parse_initializer(struct parser *parser, struct ptx_variable *variable,
                                  const struct dimensions *dimensions, unsigned level, uint64_t offset)
{
    if (level == dimensions->count) {
        parse_initial_value(parser, variable, offset);
        return 1;
    }
    uint64_t stride = type_bytes(variable->type), count = 0;
    for (unsigned inner = level + 1; inner < dimensions->count; inner++)
        stride *= dimensions->sizes[inner];
    expect(parser, '{');
    while (parser->token.kind != '}') {
        if (count && count == dimensions->sizes[level])
            FAIL(parser, "'%s' has more initial values than elements", variable->declared.symbol->name->text);
        parse_initializer(parser, variable, dimensions, level + 1, offset + stride * count++);
        if (!accept_token(parser, ','))
            break;
    }
    expect(parser, '}');
    return count;
}

/* Gives the bytes of the whole, taking an unknown first size as 1. */
static uint64_t parse_dimensions(struct parser *parser, const struct specifiers *specifiers,
                                 struct dimensions *dimensions)
{
    uint64_t bytes = type_bytes(specifiers->type) * specifiers->width;
    dimensions->count = 0;
    while (accept_token(parser, '[')) {
        uint64_t size = parser->token.kind == ']' ? 0 : ptx_parse_integer(parser);
        if (dimensions->count == MAX_DIMENSIONS)
            REFUSE(parser, "an array may have at most %d dimensions", MAX_DIMENSIONS);
        if (!size && dimensions->count)
            FAIL(parser, "only the first size of an array may be left out");
        if (__builtin_mul_overflow(bytes, MAX(size, 1), &bytes) || bytes > MAX_VARIABLE_BYTES)
            FAIL(parser, "this array is too large");
        dimensions->sizes[dimensions->count++] = size;
        expect(parser, ']');
    }
    if (specifiers->width > 1)
        dimensions->sizes[dimensions->count++] = specifiers->width;
    return bytes;
}

/* At the module's level, .extern declarations and one definition may share a name. */
static struct ptx_variable *find_earlier(const struct parser *parser, const struct ptx_name *name,
                                         const struct specifiers *specifiers)
{
    if (parser->depth || !name->symbol || name->symbol->kind != SYMBOL_VARIABLE)
        return NULL;
    struct ptx_variable *earlier = name->symbol->variable;
    bool one_is_extern = !earlier->declared.is_defined || specifiers->linkage == LINKAGE_EXTERN;
    return one_is_extern && earlier->space == specifiers->space ? earlier : NULL;
}

static struct ptx_variable *add_variable(struct parser *parser, const struct specifiers *specifiers,
                                         struct ptx_name *name, const char *position)
{
    struct ptx_variable *variable = ARENA_NEW(parser->arena, struct ptx_variable);
    variable->declared.symbol = ptx_declare(parser, name, SYMBOL_VARIABLE, position);
    variable->declared.symbol->variable = variable->definition = variable;
    variable->is_modules = !parser->depth || (specifiers->space != SPACE_LOCAL && specifiers->space != SPACE_PARAM);
    if (!variable->is_modules) {
        variable->declared.index = parser->function->variables.count;
        ARENA_PUSH(parser->arena, &parser->function->variables, variable);
    } else {
        variable->declared.index = parser->module->variables.count;
        ARENA_PUSH(parser->arena, &parser->module->variables, variable);
    }
    return variable;
}

/* As in {filter_mode = linear, width = 4}. The driver's calls set those of a texture, and ptxas ignores these too. */
static void skip_fields(struct parser *parser)
{
    expect(parser, '{');
    do {
        expect_identifier(parser);
        expect(parser, '=');
        if (!accept_token(parser, TOKEN_IDENTIFIER))
            ptx_parse_integer(parser);
    } while (accept_token(parser, ','));
    expect(parser, '}');
}

static struct ptx_symbol *declare_variable(struct parser *parser, const struct specifiers *specifiers,
                                           struct ptx_name *name, const char *position)
{
    struct dimensions dimensions;
    uint64_t bytes = parse_dimensions(parser, specifiers, &dimensions);
    bool is_unsized = dimensions.count && !dimensions.sizes[0], is_extern = specifiers->linkage == LINKAGE_EXTERN;
    struct ptx_variable *variable = find_earlier(parser, name, specifiers);
    if (variable && is_extern)
        return name->symbol;
    if (!variable)
        variable = add_variable(parser, specifiers, name, position);

    variable->declared.source = parser->source;
    variable->declared.position = position;
    variable->declared.linkage = specifiers->linkage;
    variable->declared.is_defined = !is_extern;
    variable->space = specifiers->space;
    variable->type = specifiers->type;
    variable->element_bytes = type_bytes(specifiers->type) * specifiers->width;
    variable->alignment = MAX(specifiers->alignment, variable->element_bytes);
    variable->is_managed = specifiers->is_managed;
    variable->is_parameter = specifiers->is_parameter;
    variable->bytes = is_unsized ? 0 : bytes;

    if (is_reference(variable)) {
        parser->module->has_references = true;
        if (accept_token(parser, '='))
            skip_fields(parser);
    } else if (accept_token(parser, '=')) {
        if (variable->type == TYPE_F64 && parser->source->narrows_doubles)
            REFUSE(parser, "an .f64 initializer is not supported under map_f64_to_f32");
        if (is_extern || (variable->space != SPACE_GLOBAL && variable->space != SPACE_CONST))
            FAIL_AT(parser, position, "only the definition of a .global or .const variable can have an initializer");
        uint64_t count = parse_initializer(parser, variable, &dimensions, 0, 0);
        if (is_unsized)
            variable->bytes = count * bytes;
    } else if (is_unsized && !is_extern && !specifiers->is_parameter) {
        FAIL_AT(parser, position, "'%s' needs a size, an initializer or .extern", name->text);
    }
    return variable->declared.symbol;
}

static struct ptx_symbol *declare_one(struct parser *parser, const struct specifiers *specifiers, struct ptx_name *name,
                                      const char *position)
{
    return (specifiers->space == SPACE_REG ? declare_register : declare_variable)(parser, specifiers, name, position);
}

/* NAME<COUNT> stands for NAME0, NAME1 and so on. */
static void declare_range(struct parser *parser, const struct specifiers *specifiers, struct ptx_name *name,
                          const char *position)
{
    uint32_t count = ptx_parse_count(parser);
    expect(parser, '>');
    char last = name->text[name->length - 1];
    if (specifiers->space == SPACE_REG && (last < '0' || last > '9')) {
        struct ptx_symbol *range = ptx_declare(parser, name, SYMBOL_REGISTER_RANGE, position);
        range->type = specifiers->type;
        range->width = specifiers->width;
        range->index = count;
        return;
    }
    if (count > MAX_SPELLED_OUT_RANGE)
        REFUSE(parser, "a range of this kind may have at most %d names", MAX_SPELLED_OUT_RANGE);
    for (uint32_t number = 0; number < count; number++) {
        const char *text = arena_format(parser->arena, "%s%u", name->text, number);
        declare_one(parser, specifiers, ptx_intern(parser->module, text, strlen(text)), position);
    }
}

void ptx_parse_variables(struct parser *parser, enum ptx_linkage linkage)
{
    const char *start = parser->token.start;
    struct specifiers specifiers = parse_specifiers(parser);
    specifiers.linkage = linkage;
    if (!parser->depth && (specifiers.space == SPACE_REG || specifiers.space == SPACE_PARAM))
        FAIL_AT(parser, start, "this state space can be declared only inside a function");
    do {
        const char *position = parser->token.start;
        struct ptx_name *name = expect_identifier(parser);
        if (accept_token(parser, '<'))
            declare_range(parser, &specifiers, name, position);
        else
            declare_one(parser, &specifiers, name, position);
    } while (accept_token(parser, ','));
    expect(parser, ';');
}

void ptx_parse_parameters(struct parser *parser, ptx_parameter_list *list)
{
    if (!accept_token(parser, '(') || accept_token(parser, ')'))
        return;
    do {
        const char *position = parser->token.start;
        if (current_directive(parser) != DIRECTIVE_PARAM &&
            (current_directive(parser) != DIRECTIVE_REG || parser->function->is_kernel))
            ptx_fail_expected(parser, ".param");
        struct specifiers specifiers = parse_specifiers(parser);
        specifiers.is_parameter = true;
        ARENA_PUSH(parser->arena, list, declare_one(parser, &specifiers, expect_identifier(parser), position));
    } while (accept_token(parser, ','));
    expect(parser, ')');
}

uint64_t ptx_parameter_bytes(const struct ptx_symbol *parameter)
{
    if (parameter->kind == SYMBOL_VARIABLE)
        return parameter->variable->bytes;
    return MAX(type_bytes(parameter->type), 1) * parameter->width;
}
