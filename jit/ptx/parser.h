/* What the files of the parser share. It reads one token ahead, and each function is named after a grammar rule. */
#pragma once

#include "jit/ptx/ptx.h"

/* A punctuation mark of one character is its own kind. */
enum token_kind {
    TOKEN_END,
    TOKEN_IDENTIFIER = 128,
    TOKEN_DOTTED, /* its name leaves out the dot */
    TOKEN_INTEGER,
    TOKEN_UNSIGNED,
    TOKEN_F32,
    TOKEN_F64,
    TOKEN_STRING,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AND,
    TOKEN_OR,
};

struct token {
    int kind;
    const char *start;
    union {
        struct ptx_name *name;
        uint64_t bits;
    };
};

struct scope {
    struct ptx_symbol *symbols;
    uint32_t first_forward;
};

struct parser {
    struct ptx_module *module;
    struct arena *arena;
    struct ptx_source *source;
    struct token token;
    const char *cursor; /* just after the token */

    struct ptx_function *function; /* the one being read */
    struct ptx_instruction **last_instruction;
    bool forbids_unrolling;
    uint32_t place;
    struct debug_notes *debug_notes;
    ARENA_ARRAY(struct ptx_operand *) forwards; /* labels used in the open scopes */
    ARENA_ARRAY(struct ptx_operand) elements;   /* of the bracket being read */
    unsigned depth, expression_depth;
    struct scope scopes[PTX_MAX_NESTING];
};

#define FAIL_AT(parser, position, ...) \
    ptx_fail((parser)->module->failure, JIT_INVALID_PTX, (parser)->source, position, __VA_ARGS__)
#define FAIL(parser, ...) FAIL_AT(parser, (parser)->token.start, __VA_ARGS__)
#define REFUSE(parser, ...) \
    ptx_fail((parser)->module->failure, JIT_UNSUPPORTED, (parser)->source, (parser)->token.start, __VA_ARGS__)

/* names.c */
void ptx_learn_words(struct ptx_module *module);
struct ptx_name *ptx_intern(struct ptx_module *module, const char *text, size_t length);
void ptx_open_scope(struct parser *parser);
void ptx_close_scope(struct parser *parser);
struct ptx_symbol *ptx_declare(struct parser *parser, struct ptx_name *name, enum ptx_symbol_kind kind,
                               const char *position);
void ptx_number_register(struct parser *parser, struct ptx_symbol *symbol, enum ptx_type type, unsigned width);
/* NULL if it is not declared. */
struct ptx_symbol *ptx_look_up(struct parser *parser, struct ptx_name *name);
/* Splits `%r12` into `%r` and 12. NULL if the name does not end with a number. */
struct ptx_name *ptx_split_number(struct parser *parser, const struct ptx_name *name, uint32_t *number);

/* lexer.c */
void ptx_advance(struct parser *parser);
/* The text of the token after this one. */
const char *ptx_peek(struct parser *parser);
/* Takes the opcode that is the current token, with all its dotted words. */
struct ptx_name *ptx_take_mnemonic(struct parser *parser);
/* Passes over a section's text, up to its closing brace. */
void ptx_skip_section(struct parser *parser);
/* Likewise for .nv_intermediate_source_section, whose blocks hold any text. */
void ptx_skip_source_text(struct parser *parser);
/* Just after the brace that closes the one at `start`, or NULL. */
const char *ptx_end_of_braces(const char *start);
_Noreturn void ptx_fail_expected(struct parser *parser, const char *what);

/* expression.c: the kind is TOKEN_INTEGER, TOKEN_UNSIGNED, TOKEN_F32 or TOKEN_F64 */
struct constant {
    int kind;
    uint64_t bits;
};
struct constant ptx_parse_expression(struct parser *parser);
int64_t ptx_parse_integer(struct parser *parser);
uint32_t ptx_parse_count(struct parser *parser);
/* The `+ 8` or `- 8` after a symbol, or 0. */
int64_t ptx_parse_offset(struct parser *parser);
bool ptx_is_warp_size(const struct token *token);

/* declaration.c */
void ptx_parse_variables(struct parser *parser, enum ptx_linkage linkage);
void ptx_parse_parameters(struct parser *parser, ptx_parameter_list *list);
/* Gives whether it says .managed. */
bool ptx_parse_attribute(struct parser *parser);

/* places.c: each of the first three follows its directive. */
void ptx_parse_place(struct parser *parser, bool is_kept);
void ptx_parse_file(struct parser *parser);
void ptx_parse_section(struct parser *parser);
void ptx_finish_places(struct parser *parser);

/* instruction.c */
void ptx_parse_instruction(struct parser *parser);
void ptx_add_label(struct parser *parser, struct ptx_name *name, const char *position);
void ptx_parse_branch_targets(struct parser *parser, struct ptx_symbol *table);

static inline bool accept_token(struct parser *parser, int kind)
{
    if (parser->token.kind != kind)
        return false;
    ptx_advance(parser);
    return true;
}

static inline void expect(struct parser *parser, char mark)
{
    if (!accept_token(parser, mark))
        ptx_fail_expected(parser, (char[]){'\'', mark, '\'', 0});
}

static inline enum ptx_directive current_directive(const struct parser *parser)
{
    return parser->token.kind == TOKEN_DOTTED ? parser->token.name->directive : DIRECTIVE_NONE;
}

static inline bool accept_directive(struct parser *parser, enum ptx_directive directive)
{
    return current_directive(parser) == directive && accept_token(parser, TOKEN_DOTTED);
}

static inline struct ptx_name *expect_identifier(struct parser *parser)
{
    struct ptx_name *name = parser->token.name;
    if (!accept_token(parser, TOKEN_IDENTIFIER))
        ptx_fail_expected(parser, "a name");
    return name;
}
