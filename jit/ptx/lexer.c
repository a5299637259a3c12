/* Text to tokens. The NUL at the end of the source stops every loop. */
#include "jit/ptx/parser.h"

#include <stdlib.h>
#include <string.h>

enum { SPACE = 1, LETTER = 2, DIGIT = 4, PERCENT = 8, JOINER = 16 };
enum { END_OF_DOS_FILE = 0x1a };
enum { F32_DIGITS = 8, F64_DIGITS = 16, SHOWN_TOKEN_BYTES = 40 };

static const uint8_t character_classes[256] = {
    [' '] = SPACE,
    ['\t'] = SPACE,
    ['\n'] = SPACE,
    ['\r'] = SPACE,
    ['\f'] = SPACE,
    ['\v'] = SPACE,
    [END_OF_DOS_FILE] = SPACE,
    ['a' ... 'z'] = LETTER,
    ['A' ... 'Z'] = LETTER,
    ['_'] = LETTER,
    ['$'] = LETTER,
    ['%'] = PERCENT,
    ['0' ... '9'] = DIGIT,
    ['.'] = JOINER,
    [':'] = JOINER,
};

static bool is(char character, unsigned classes)
{
    return character_classes[(unsigned char)character] & classes;
}

static const char *skip(const char *at, unsigned classes)
{
    while (is(*at, classes))
        at++;
    return at;
}

/* What a preprocessor leaves: `#line 3 "a.cu"` or `# 3 "a.cu"`. */
static bool is_line_marker(const char *at)
{
    at += 1 + strspn(at + 1, " \t");
    return is(*at, DIGIT) || !strncmp(at, "line", strlen("line"));
}

static const char *skip_blanks(struct parser *parser, const char *at)
{
    for (;;) {
        at = skip(at, SPACE);
        if (LIKELY(*at != '/' && *at != '#'))
            return at;
        if (*at == '#' ? is_line_marker(at) : at[1] == '/') {
            at += strcspn(at, "\r\n");
        } else if (*at == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            if (!end)
                FAIL_AT(parser, at, "this comment never ends");
            at = end + 2;
        } else {
            return at;
        }
    }
}

static unsigned digit_value(char character)
{
    if (is(character, DIGIT))
        return character - '0';
    return is(character, LETTER) ? (unsigned)(character | ('a' - 'A')) - 'a' + 10 : UINT8_MAX;
}

static const char *lex_digits(struct parser *parser, const char *at, unsigned base)
{
    uint64_t value = 0;
    if (digit_value(*at) >= base)
        FAIL(parser, "this number is malformed");
    for (unsigned digit; (digit = digit_value(*at)) < base; at++)
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            FAIL(parser, "this number does not fit 64 bits");
    parser->token.bits = value;
    return at;
}

static const char *lex_decimal_float(struct parser *parser, const char *at)
{
    char *end;
    double value = strtod(at, &end);
    parser->token.kind = TOKEN_F64;
    memcpy(&parser->token.bits, &value, sizeof value);
    return end;
}

static const char *lex_integer(struct parser *parser, const char *at, unsigned base)
{
    at = lex_digits(parser, at, base);
    parser->token.kind = *at == 'U' || parser->token.bits > INT64_MAX ? TOKEN_UNSIGNED : TOKEN_INTEGER;
    return at + (*at == 'U');
}

static const char *lex_float_bits(struct parser *parser, const char *at, int kind, int digits)
{
    const char *end = lex_digits(parser, at, 16);
    if (end - at != digits)
        FAIL(parser, "this constant needs exactly %d hexadecimal digits", digits);
    parser->token.kind = kind;
    return end;
}

static const char *lex_number(struct parser *parser, const char *at)
{
    const char *end = skip(at, DIGIT);
    if (*end == '.' || *end == 'e' || *end == 'E')
        end = lex_decimal_float(parser, at);
    else if (*at != '0')
        end = lex_integer(parser, at, 10);
    else if (at[1] == 'x' || at[1] == 'X')
        end = lex_integer(parser, at + 2, 16);
    else if (at[1] == 'b' || at[1] == 'B')
        end = lex_integer(parser, at + 2, 2);
    else if (at[1] == 'f' || at[1] == 'F')
        end = lex_float_bits(parser, at + 2, TOKEN_F32, F32_DIGITS);
    else if (at[1] == 'd' || at[1] == 'D')
        end = lex_float_bits(parser, at + 2, TOKEN_F64, F64_DIGITS);
    else
        end = lex_integer(parser, at, 8);
    if (is(*end, LETTER | DIGIT))
        FAIL(parser, "this number is malformed");
    return end;
}

static const char *lex_string(struct parser *parser, const char *at)
{
    for (at++; *at != '"'; at++) {
        at += at[0] == '\\' && at[1] == '"' && !is(at[2], SPACE); /* a Windows path may end with a backslash */
        if (!*at || *at == '\n')
            FAIL(parser, "this string never ends");
    }
    parser->token.kind = TOKEN_STRING;
    return at + 1;
}

static const char *lex_punctuation(struct parser *parser, const char *at)
{
    static const char pairs[][2] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"}; /* from TOKEN_SHIFT_LEFT on */
    for (unsigned index = 0; index < COUNT_OF(pairs); index++)
        if (at[0] == pairs[index][0] && at[1] == pairs[index][1]) {
            parser->token.kind = TOKEN_SHIFT_LEFT + index;
            return at + 2;
        }
    if (*at == '#')
        FAIL(parser, "this line is for the C preprocessor, which must run first");
    if ((unsigned char)*at > '~')
        FAIL(parser, "byte 0x%02x is not ASCII, which only comments and strings may leave", (unsigned char)*at);
    if (!strchr("<>=!&|+-*/%^~?:", *at))
        FAIL(parser, "character 0x%02x has no meaning in PTX", *at);
    parser->token.kind = (unsigned char)*at;
    return at + 1;
}

static const char *lex_word(struct parser *parser, const char *at, int kind)
{
    const char *end = skip(at + 1, LETTER | DIGIT);
    parser->token.kind = kind;
    parser->token.name = ptx_intern(parser->module, at, end - at);
    return end;
}

void ptx_advance(struct parser *parser)
{
    const char *at = parser->token.start = skip_blanks(parser, parser->cursor);
    if (is(*at, LETTER) || (*at == '%' && is(at[1], LETTER | DIGIT))) {
        parser->cursor = lex_word(parser, at, TOKEN_IDENTIFIER);
        return;
    }
    switch (*at) {
    case ',':
    case ';':
    case '[':
    case ']':
    case '{':
    case '}':
    case '(':
    case ')':
    case '@': parser->token.kind = (unsigned char)*at++; break;
    case '0' ... '9': at = lex_number(parser, at); break;
    case '.':
        if (!is(at[1], LETTER | DIGIT))
            FAIL(parser, "a word must follow the dot");
        at = is(at[1], DIGIT) ? lex_number(parser, at) : lex_word(parser, at + 1, TOKEN_DOTTED);
        break;
    case '"': at = lex_string(parser, at); break;
    case '\0': parser->token.kind = TOKEN_END; break;
    default: at = lex_punctuation(parser, at);
    }
    parser->cursor = at;
}

const char *ptx_peek(struct parser *parser)
{
    return skip_blanks(parser, parser->cursor);
}

struct ptx_name *ptx_take_mnemonic(struct parser *parser)
{
    const char *text = parser->token.start, *end = skip(parser->cursor, LETTER | DIGIT | JOINER);
    size_t length = end - text;
    const char *next = skip_blanks(parser, end);
    for (unsigned pieces = 1; *next == '.' && is(next[1], LETTER) && pieces < PTX_MAX_MODIFIERS; pieces++) {
        /* Blanks may stand between the words. */
        end = skip(next, LETTER | DIGIT | JOINER);
        text = arena_format(parser->arena, "%.*s%.*s", (int)length, text, (int)(end - next), next);
        length += end - next;
        next = skip_blanks(parser, end);
    }
    parser->cursor = next;
    struct ptx_name *name = ptx_intern(parser->module, text, length);
    ptx_advance(parser);
    return name;
}

void ptx_skip_section(struct parser *parser)
{
    const char *at = parser->cursor;
    while (*(at += strcspn(at, "}/\"")) != '}') {
        if (!*at)
            FAIL(parser, "this section never ends");
        at = *at == '"' ? lex_string(parser, at) : MAX(skip_blanks(parser, at), at + 1);
    }
    parser->cursor = at + 1;
    ptx_advance(parser);
}

void ptx_skip_source_text(struct parser *parser)
{
    static const char begin[] = ".source_begin", end[] = ".source_end";
    const char *at = parser->cursor;
    for (size_t depth = 0; (at = strpbrk(at, "{}.\""));) {
        if (*at == '}' && depth <= 1)
            break;
        depth += (*at == '{') - (*at == '}');
        at = *at == '"' ? lex_string(parser, at) : strncmp(at, begin, strlen(begin)) ? at + 1 : strstr(at, end) ?: "";
    }
    if (!at)
        FAIL(parser, "this section never ends");
    parser->cursor = at + 1;
    ptx_advance(parser);
}

const char *ptx_end_of_braces(const char *start)
{
    size_t depth = 0;
    for (const char *at = start; at && *(at += strcspn(at, "{}/\""));) {
        char mark = *at++;
        if (mark == '{' || mark == '}') {
            depth += mark == '{' ? 1 : -1;
            if (!depth)
                return at;
        } else if (mark == '"') {
            at += strcspn(at, "\"\r\n");
            at += *at == '"';
        } else if (*at == '/') {
            at += strcspn(at, "\r\n");
        } else if (*at == '*' && (at = strstr(at + 1, "*/"))) {
            at += strlen("*/");
        }
    }
    return NULL;
}

void ptx_fail_expected(struct parser *parser, const char *what)
{
    if (parser->token.kind == TOKEN_END)
        FAIL(parser, "expected %s, but the text ends here", what);
    FAIL(parser, "expected %s, not '%.*s'", what, (int)MIN(parser->cursor - parser->token.start, SHOWN_TOKEN_BYTES),
         parser->token.start);
}
