/* The outline of a source: its header, its functions and their statements. */
#include "jit/ptx/parser.h"
#include "util/numbers.h"

#include <stdio.h>
#include <string.h>

static const char utf8_mark[] = "\xef\xbb\xbf";

/* The first `.version` that knows each target. */
static const struct {
    uint8_t target, version;
} target_versions[] = {{10, 10}, {11, 10}, {12, 12},  {13, 12},  {20, 20},  {21, 20},  {30, 30},  {32, 40},
                       {35, 31}, {37, 41}, {50, 40},  {52, 41},  {53, 42},  {60, 50},  {61, 50},  {62, 50},
                       {70, 51}, {72, 61}, {75, 63},  {80, 70},  {82, 62},  {86, 71},  {87, 74},  {88, 73},
                       {89, 78}, {90, 78}, {100, 86}, {101, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88}};
enum { SPECIFIC_TARGET_VERSION = 80, FAMILY_TARGET_VERSION = 88 }; /* of the endings a and f */

static void parse_version(struct parser *parser)
{
    if (!accept_directive(parser, DIRECTIVE_VERSION))
        FAIL(parser, "PTX must start with a .version directive");
    uint16_t major, minor;
    if (parser->token.kind != TOKEN_F64 ||
        sscanf(arena_copy(parser->arena, parser->token.start, parser->cursor - parser->token.start), "%3hu.%3hu",
               &major, &minor) != 2)
        ptx_fail_expected(parser, "a version such as 8.0");
    parser->source->version = short_version(major, MIN(minor, SHORT_MAJOR_UNIT - 1));
    ptx_advance(parser);
}

static void set_target(struct parser *parser, const char *text, const char *position, unsigned architecture)
{
    struct ptx_source *source = parser->source;
    uint16_t target;
    int end = 0;
    if (sscanf(text, "sm_%3hu%n", &target, &end) != 1 && sscanf(text, "compute_%3hu%n", &target, &end) != 1)
        FAIL_AT(parser, position, "unknown target '%s'", text);
    source->target = target;
    bool is_exact = target >= PTX_SM_90 && !strcmp(text + end, "a"),
         is_family = target > PTX_SM_90 && !strcmp(text + end, "f");
    source->target_is_specific = is_exact || is_family;
    if (target > architecture || (is_exact && target != architecture) ||
        (is_family && short_major(target) != short_major(architecture)))
        ptx_fail(parser->module->failure, JIT_WRONG_TARGET, source, position,
                 "PTX for %s cannot run on sm_%u; build for compute_%u or older", text, architecture, architecture);

    unsigned version = 0;
    for (unsigned index = 0; index < COUNT_OF(target_versions); index++)
        if (target_versions[index].target == target && (!text[end] || source->target_is_specific))
            version = target_versions[index].version;
    if (version && source->target_is_specific)
        version = MAX(version, is_exact ? SPECIFIC_TARGET_VERSION : FAMILY_TARGET_VERSION);
    if (!version)
        FAIL_AT(parser, position, "unknown target '%s'", text);
    if (source->version < version)
        FAIL_AT(parser, position, "target %s needs .version %u.%u or newer", text, version / 10, version % 10);
    parser->module->target = MAX(parser->module->target, source->target);
    parser->module->target_is_specific |= source->target_is_specific;
}

static void parse_target(struct parser *parser, unsigned architecture)
{
    do {
        const char *position = parser->token.start, *text = expect_identifier(parser)->text;
        if (!strcmp(text, "map_f64_to_f32"))
            parser->source->narrows_doubles = true;
        else if (strcmp(text, "debug") != 0 && strcmp(text, "texmode_unified") != 0 &&
                 strcmp(text, "texmode_independent") != 0)
            set_target(parser, text, position, architecture);
    } while (accept_token(parser, ','));
}

static void expect_string(struct parser *parser)
{
    if (!accept_token(parser, TOKEN_STRING))
        ptx_fail_expected(parser, "a string");
}

static void parse_pragma(struct parser *parser, bool *forbids_unrolling)
{
    static const char no_unroll[] = "\"nounroll\"";
    do {
        *forbids_unrolling |= !strncmp(parser->token.start, no_unroll, strlen(no_unroll));
        expect_string(parser);
    } while (accept_token(parser, ','));
    expect(parser, ';');
}

/* Pragmas and debug information may stand anywhere, and change no result. The flag is that of the scope. */
static bool accept_annotation(struct parser *parser, bool *forbids_unrolling)
{
    if (accept_directive(parser, DIRECTIVE_LOC)) {
        ptx_parse_place(parser, true);
    } else if (accept_directive(parser, DIRECTIVE_LOC_INTERMEDIATE)) {
        ptx_parse_place(parser, false);
    } else if (accept_directive(parser, DIRECTIVE_PRAGMA)) {
        parse_pragma(parser, forbids_unrolling);
    } else if (accept_directive(parser, DIRECTIVE_FILE)) {
        ptx_parse_file(parser);
    } else if (accept_directive(parser, DIRECTIVE_SECTION)) {
        ptx_parse_section(parser);
    } else if (current_directive(parser) == DIRECTIVE_INTERMEDIATE_SOURCE) {
        ptx_skip_source_text(parser);
    } else {
        return false;
    }
    return true;
}

static void parse_extents(struct parser *parser, uint32_t extents[3])
{
    extents[0] = extents[1] = extents[2] = 1;
    unsigned axis = 0;
    do {
        const char *position = parser->token.start;
        if (!(extents[axis++] = ptx_parse_count(parser)))
            FAIL_AT(parser, position, "a size must be at least 1");
    } while (axis < 3 && accept_token(parser, ','));
}

static void skip_languages(struct parser *parser)
{
    do {
        if (!accept_token(parser, TOKEN_INTEGER))
            expect_string(parser);
    } while (accept_token(parser, ','));
}

static void parse_function_directives(struct parser *parser, struct ptx_function *function)
{
    struct ptx_launch_bounds *bounds = &function->bounds;
    for (;;) {
        if (accept_directive(parser, DIRECTIVE_MAXNREG))
            bounds->max_registers = ptx_parse_count(parser);
        else if (accept_directive(parser, DIRECTIVE_MAXNTID))
            parse_extents(parser, bounds->max_threads);
        else if (accept_directive(parser, DIRECTIVE_REQNTID))
            parse_extents(parser, bounds->required_threads);
        else if (accept_directive(parser, DIRECTIVE_MINNCTAPERSM) || accept_directive(parser, DIRECTIVE_MAXNCTAPERSM))
            bounds->min_blocks = ptx_parse_count(parser);
        else if (accept_directive(parser, DIRECTIVE_REQNCTAPERCLUSTER))
            parse_extents(parser, bounds->cluster);
        else if (accept_directive(parser, DIRECTIVE_EXPLICITCLUSTER))
            bounds->is_explicit_cluster = true;
        else if (accept_directive(parser, DIRECTIVE_MAXCLUSTERRANK))
            bounds->max_cluster_rank = ptx_parse_count(parser);
        else if (accept_directive(parser, DIRECTIVE_NORETURN))
            continue;
        else if (accept_directive(parser, DIRECTIVE_ABI_PRESERVE) ||
                 accept_directive(parser, DIRECTIVE_ABI_PRESERVE_CONTROL))
            ptx_parse_count(parser); /* a matter between caller and callee, and both are compiled here */
        else if (accept_directive(parser, DIRECTIVE_MINPERCTAMEMORY))
            ptx_parse_count(parser); /* a kernel that looks for that memory is refused there */
        else if (accept_directive(parser, DIRECTIVE_LANGUAGE))
            skip_languages(parser);
        else if (accept_directive(parser, DIRECTIVE_BLOCKSARECLUSTERS))
            bounds->blocks_are_clusters = true;
        else if (!accept_annotation(parser, &parser->function->forbids_unrolling))
            return;
    }
}

/* Leaves the scope of the parameters open, and gives the function's name. */
static struct ptx_name *parse_signature(struct parser *parser, struct ptx_function *function)
{
    parser->function = function->definition = function;
    ptx_open_scope(parser);
    if (accept_directive(parser, DIRECTIVE_ATTRIBUTE))
        ptx_parse_attribute(parser);
    if (!function->is_kernel)
        ptx_parse_parameters(parser, &function->results);
    function->declared.source = parser->source;
    function->declared.position = parser->token.start;
    struct ptx_name *name = expect_identifier(parser);
    ptx_parse_parameters(parser, &function->parameters);
    parse_function_directives(parser, function);
    const struct ptx_launch_bounds *bounds = &function->bounds;
    if (bounds->max_threads[0] && bounds->required_threads[0])
        FAIL_AT(parser, function->declared.position, "'.maxntid' and '.reqntid' exclude each other");
    if (bounds->cluster[0] && bounds->max_cluster_rank)
        FAIL_AT(parser, function->declared.position, "'.maxclusterrank' and '.reqnctapercluster' exclude each other");
    return name;
}

static struct ptx_function *parse_function_name(struct parser *parser)
{
    const char *position = parser->token.start;
    const struct ptx_name *name = expect_identifier(parser);
    if (!name->symbol || name->symbol->kind != SYMBOL_FUNCTION)
        FAIL_AT(parser, position, "'%s' is not a declared function", name->text);
    return name->symbol->function;
}

static void parse_labelled(struct parser *parser)
{
    const char *position = parser->token.start;
    struct ptx_name *name = expect_identifier(parser);
    expect(parser, ':');
    if (accept_directive(parser, DIRECTIVE_BRANCHTARGETS)) {
        ptx_parse_branch_targets(parser, ptx_declare(parser, name, SYMBOL_BRANCH_TARGETS, position));
    } else if (accept_directive(parser, DIRECTIVE_CALLTARGETS)) {
        struct ptx_symbol *symbol = ptx_declare(parser, name, SYMBOL_PROTOTYPE, position);
        do {
            symbol->function = parse_function_name(parser);
            symbol->function->declared.address_is_taken = true;
        } while (accept_token(parser, ','));
        expect(parser, ';');
    } else if (accept_directive(parser, DIRECTIVE_CALLPROTOTYPE)) {
        struct ptx_function *caller = parser->function, *prototype = ARENA_NEW(parser->arena, struct ptx_function);
        parse_signature(parser, prototype);
        ptx_close_scope(parser);
        parser->function = caller;
        ptx_declare(parser, name, SYMBOL_PROTOTYPE, position)->function = prototype;
        expect(parser, ';');
    } else {
        ptx_add_label(parser, name, position);
    }
}

static enum ptx_linkage parse_linkage(struct parser *parser)
{
    return accept_directive(parser, DIRECTIVE_VISIBLE)  ? LINKAGE_VISIBLE
           : accept_directive(parser, DIRECTIVE_WEAK)   ? LINKAGE_WEAK
           : accept_directive(parser, DIRECTIVE_COMMON) ? LINKAGE_COMMON
           : accept_directive(parser, DIRECTIVE_EXTERN) ? LINKAGE_EXTERN
                                                        : LINKAGE_PRIVATE;
}

static void parse_declaration(struct parser *parser);

/* The body has a scope of its own inside that of the parameters. */
static void parse_body(struct parser *parser)
{
    unsigned outer_depth = parser->depth;
    parser->last_instruction = &parser->function->first;
    parser->place = 0;
    do {
        switch (parser->token.kind) {
        case '{':
            ptx_open_scope(parser);
            ptx_advance(parser);
            break;
        case '}':
            ptx_close_scope(parser);
            ptx_advance(parser);
            break;
        case ';': ptx_advance(parser); break;
        case TOKEN_END: ptx_fail_expected(parser, "'}'");
        case TOKEN_DOTTED:
            if (!accept_annotation(parser, &parser->forbids_unrolling))
                parse_declaration(parser);
            break;
        default:
            if (parser->token.kind == TOKEN_IDENTIFIER && *ptx_peek(parser) == ':')
                parse_labelled(parser);
            else
                ptx_parse_instruction(parser);
        }
    } while (parser->depth > outer_depth);
}

/* Forgets a body that cannot be translated, and goes on after it. */
static void abandon_body(struct parser *parser, struct ptx_function *function, const char *start,
                         uint32_t variable_count)
{
    struct ptx_failure *failure = parser->module->failure;
    failure->refusal_jump = NULL;
    const char *end = ptx_end_of_braces(start);
    if (!end)
        longjmp(failure->jump, 1);
    parser->function = function;
    function->refusal = ptx_take_refusal(failure, parser->arena);
    function->first = NULL;
    function->instruction_count = function->references.count = 0;
    function->variables.count = variable_count;
    parser->forwards.count = parser->elements.count = parser->expression_depth = 0;
    while (parser->depth > 1) {
        parser->scopes[parser->depth].first_forward = 0;
        ptx_close_scope(parser);
    }
    parser->cursor = end;
    ptx_advance(parser);
}

static void parse_or_abandon_body(struct parser *parser)
{
    struct ptx_function *const function = parser->function;
    const char *const start = parser->token.start;
    const uint32_t variable_count = function->variables.count;
    jmp_buf refused;
    if (setjmp(refused)) {
        abandon_body(parser, function, start, variable_count);
        return;
    }
    parser->module->failure->refusal_jump = &refused;
    parse_body(parser);
    parser->module->failure->refusal_jump = NULL;
}

/* All declarations of a function in one source share one `struct ptx_function`. */
static struct ptx_function *declare_function(struct parser *parser, struct ptx_name *name, struct ptx_function *latest)
{
    struct ptx_symbol **outermost = &name->symbol; /* a parameter may hide the name */
    while (*outermost && (*outermost)->depth)
        outermost = &(*outermost)->shadowed;
    if (!*outermost) {
        struct ptx_symbol *symbol = *outermost = ARENA_NEW(parser->arena, struct ptx_symbol);
        *symbol = (struct ptx_symbol){SYMBOL_FUNCTION, .name = name, .next_in_scope = parser->scopes[0].symbols,
                                      .function = latest};
        parser->scopes[0].symbols = latest->declared.symbol = symbol;
        latest->declared.index = parser->module->functions.count;
        ARENA_PUSH(parser->arena, &parser->module->functions, latest);
        return latest;
    }

    const char *position = latest->declared.position;
    struct ptx_function *earlier = (*outermost)->function;
    if ((*outermost)->kind != SYMBOL_FUNCTION || (earlier->declared.is_defined && latest->declared.is_defined))
        FAIL_AT(parser, position, "'%s' is already defined", name->text);
    if (!ptx_signatures_match(earlier, latest))
        FAIL_AT(parser, position, "'%s' does not match its earlier declaration", name->text);
    if (latest->declared.is_defined) {
        latest->declared.symbol = earlier->declared.symbol;
        latest->declared.index = earlier->declared.index;
        latest->declared.address_is_taken = earlier->declared.address_is_taken;
        *earlier = *latest;
        earlier->definition = earlier;
    }
    return earlier;
}

static void parse_function(struct parser *parser, enum ptx_linkage linkage, bool is_kernel)
{
    struct ptx_function *outer = parser->function, *function = ARENA_NEW(parser->arena, struct ptx_function);
    function->is_kernel = is_kernel;
    function->declared.linkage = linkage;
    struct ptx_name *name = parse_signature(parser, function);
    bool has_body = function->declared.is_defined = parser->token.kind == '{';
    if (has_body && linkage == LINKAGE_EXTERN)
        FAIL(parser, "an .extern function cannot have a body");
    if (has_body && outer)
        FAIL(parser, "a function cannot be defined inside another");
    parser->function = declare_function(parser, name, function);
    if (has_body)
        parse_or_abandon_body(parser);
    else if (!accept_token(parser, ';') && parser->token.kind != TOKEN_DOTTED && parser->token.kind != TOKEN_END)
        ptx_fail_expected(parser, "'{' or ';'");
    ptx_close_scope(parser);
    parser->function = outer;
}

static void parse_declaration(struct parser *parser)
{
    enum ptx_linkage linkage = parse_linkage(parser);
    bool is_kernel = accept_directive(parser, DIRECTIVE_ENTRY);
    if (is_kernel || accept_directive(parser, DIRECTIVE_FUNC))
        parse_function(parser, linkage, is_kernel);
    else
        ptx_parse_variables(parser, linkage);
}

static void parse_alias(struct parser *parser)
{
    const char *position = parser->token.start;
    struct ptx_function *alias = parse_function_name(parser);
    expect(parser, ',');
    struct ptx_function *function = parse_function_name(parser);
    if (alias->declared.is_defined || !function->declared.is_defined || !ptx_signatures_match(alias, function))
        FAIL_AT(parser, position, "an alias must have no body, and name a defined function with the same signature");
    alias->declared.is_defined = true;
    alias->definition = function->definition;
    expect(parser, ';');
}

static void parse_top_level(struct parser *parser, unsigned architecture)
{
    if (accept_annotation(parser, &parser->source->forbids_unrolling) || accept_token(parser, ';'))
        return;
    if (accept_directive(parser, DIRECTIVE_TARGET)) {
        parse_target(parser, architecture);
    } else if (accept_directive(parser, DIRECTIVE_ADDRESS_SIZE)) {
        if (parser->token.kind == TOKEN_INTEGER && parser->token.bits == 32)
            REFUSE(parser, "32-bit addresses are not supported");
        if (parser->token.kind != TOKEN_INTEGER || parser->token.bits != 64)
            ptx_fail_expected(parser, "64");
        ptx_advance(parser);
    } else if (accept_directive(parser, DIRECTIVE_ALIAS)) {
        parse_alias(parser);
    } else {
        parse_declaration(parser);
    }
}

static void open_source(struct parser *parser, const struct jit_source *input)
{
    const char *text = input->text ? input->text : "";
    size_t bytes = strnlen(text, input->bytes);
    struct ptx_source *source = parser->source = ARENA_NEW(parser->arena, struct ptx_source);
    source->name = input->name;
    parser->token.start = source->text = "";
    if (bytes > PTX_MAX_SOURCE_BYTES)
        REFUSE(parser, "a source may hold at most %zu bytes", PTX_MAX_SOURCE_BYTES);
    bool has_wide_mark = bytes >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2));
    if (has_wide_mark || (bytes < 2 && input->text && input->bytes > 3 && input->bytes != SIZE_MAX && text[bytes + 1]))
        FAIL(parser, "the text is UTF-16; save it as ASCII or UTF-8");
    source->text = bytes < input->bytes ? text : arena_copy(parser->arena, text, bytes);
    if (!strncmp(source->text, utf8_mark, strlen(utf8_mark)))
        source->text += strlen(utf8_mark);
    parser->cursor = source->text;
    ptx_advance(parser);
}

void ptx_parse(struct ptx_module *module, const struct jit_source *source, unsigned architecture)
{
    if (!module->names)
        ptx_learn_words(module);
    struct parser parser = {.module = module, .arena = module->arena};
    open_source(&parser, source);
    parse_version(&parser);
    if (accept_directive(&parser, DIRECTIVE_TARGET))
        parse_target(&parser, architecture);
    if (!parser.source->target)
        FAIL(&parser, "a .target such as sm_90 must follow .version");
    while (parser.token.kind != TOKEN_END)
        parse_top_level(&parser, architecture);
    ptx_finish_places(&parser);
    ptx_close_scope(&parser);
}
