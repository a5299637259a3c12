/* Constant expressions: those of C, on 64-bit integers and doubles. */
#include "jit/ptx/parser.h"

#include <string.h>

enum { SHIFT_MASK = 63 };

static bool is_integer(struct constant value)
{
    return value.kind == TOKEN_INTEGER || value.kind == TOKEN_UNSIGNED;
}

static struct constant truth(bool value)
{
    return (struct constant){TOKEN_INTEGER, value};
}

static struct constant from_double(double value)
{
    struct constant constant = {TOKEN_F64};
    memcpy(&constant.bits, &value, sizeof value);
    return constant;
}

static double to_double(struct constant constant)
{
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {constant.bits};
    switch (constant.kind) {
    case TOKEN_F32: return value.narrow;
    case TOKEN_F64: return value.wide;
    case TOKEN_INTEGER: return (double)(int64_t)constant.bits;
    default: return (double)constant.bits;
    }
}

static uint64_t integer_bits(struct parser *parser, struct constant value, const char *position)
{
    if (!is_integer(value))
        FAIL_AT(parser, position, "an integer is needed here");
    return value.bits;
}

bool ptx_is_warp_size(const struct token *token)
{
    return token->kind == TOKEN_IDENTIFIER && !strcmp(token->name->text, "WARP_SZ");
}

static void descend(struct parser *parser)
{
    if (++parser->expression_depth > PTX_MAX_NESTING)
        REFUSE(parser, "this expression nests more than %d deep", PTX_MAX_NESTING);
}

static struct constant parse_unary(struct parser *parser);

static struct constant parse_parentheses(struct parser *parser)
{
    if (parser->token.kind != TOKEN_DOTTED) {
        struct constant value = ptx_parse_expression(parser);
        expect(parser, ')');
        return value;
    }
    enum ptx_type type = parser->token.name->type;
    if (type != TYPE_S64 && type != TYPE_U64)
        FAIL(parser, "a constant can be cast only to .s64 or .u64");
    ptx_advance(parser);
    expect(parser, ')');
    const char *position = parser->token.start;
    return (struct constant){type == TYPE_S64 ? TOKEN_INTEGER : TOKEN_UNSIGNED,
                             integer_bits(parser, parse_unary(parser), position)};
}

static struct constant negate(struct constant value)
{
    if (is_integer(value))
        value.bits = -value.bits;
    else
        value.bits ^= (uint64_t)1 << (value.kind == TOKEN_F32 ? 31 : 63);
    return value;
}

static struct constant parse_unary(struct parser *parser)
{
    struct token token = parser->token;
    if (token.kind >= TOKEN_INTEGER && token.kind <= TOKEN_F64) {
        ptx_advance(parser);
        return (struct constant){token.kind, token.bits};
    }
    if (ptx_is_warp_size(&token)) {
        ptx_advance(parser);
        return (struct constant){TOKEN_INTEGER, PTX_WARP_SIZE};
    }
    if (token.kind == TOKEN_END || token.kind >= TOKEN_IDENTIFIER || !strchr("(+-!~", token.kind))
        ptx_fail_expected(parser, "a value");

    ptx_advance(parser);
    descend(parser);
    struct constant value = token.kind == '(' ? parse_parentheses(parser) : parse_unary(parser);
    parser->expression_depth--;
    switch (token.kind) {
    case '-': return negate(value);
    case '!': return truth(!integer_bits(parser, value, token.start));
    case '~': return (struct constant){TOKEN_UNSIGNED, ~integer_bits(parser, value, token.start)};
    default: return value;
    }
}

enum precedence { NOT_BINARY, OR, AND, BIT_OR, BIT_XOR, BIT_AND, EQUALITY, ORDER, SHIFT, SUM, PRODUCT };

static enum precedence precedence_of(int kind)
{
    switch (kind) {
    case TOKEN_OR: return OR;
    case TOKEN_AND: return AND;
    case '|': return BIT_OR;
    case '^': return BIT_XOR;
    case '&': return BIT_AND;
    case TOKEN_EQUAL:
    case TOKEN_NOT_EQUAL: return EQUALITY;
    case '<':
    case '>':
    case TOKEN_LESS_EQUAL:
    case TOKEN_GREATER_EQUAL: return ORDER;
    case TOKEN_SHIFT_LEFT:
    case TOKEN_SHIFT_RIGHT: return SHIFT;
    case '+':
    case '-': return SUM;
    case '*':
    case '/':
    case '%': return PRODUCT;
    default: return NOT_BINARY;
    }
}

static struct constant combine_floats(struct parser *parser, const struct token *sign, double left, double right)
{
    switch (sign->kind) {
    case '+': return from_double(left + right);
    case '-': return from_double(left - right);
    case '*': return from_double(left * right);
    case '/': return from_double(left / right);
    case '<': return truth(left < right);
    case '>': return truth(left > right);
    case TOKEN_LESS_EQUAL: return truth(left <= right);
    case TOKEN_GREATER_EQUAL: return truth(left >= right);
    case TOKEN_EQUAL: return truth(left == right);
    case TOKEN_NOT_EQUAL: return truth(left != right);
    default: FAIL_AT(parser, sign->start, "this operator takes integers");
    }
}

static struct constant combine(struct parser *parser, const struct token *sign, struct constant left,
                               struct constant right)
{
    if (!is_integer(left) || !is_integer(right))
        return combine_floats(parser, sign, to_double(left), to_double(right));

    int kind = left.kind == TOKEN_UNSIGNED ? left.kind : right.kind;
    uint64_t a = left.bits, b = right.bits;
    __int128 wide_a = kind == TOKEN_UNSIGNED ? (__int128)a : (int64_t)a;
    __int128 wide_b = kind == TOKEN_UNSIGNED ? (__int128)b : (int64_t)b;
    if (!b && (sign->kind == '/' || sign->kind == '%'))
        FAIL_AT(parser, sign->start, "this constant divides by zero");
    switch (sign->kind) {
    case '+': return (struct constant){kind, a + b};
    case '-': return (struct constant){kind, a - b};
    case '*': return (struct constant){kind, a * b};
    case '/': return (struct constant){kind, wide_a / wide_b};
    case '%': return (struct constant){TOKEN_INTEGER, a % b}; /* PTX defines it on unsigned operands */
    case '&': return (struct constant){TOKEN_UNSIGNED, a & b};
    case '|': return (struct constant){TOKEN_UNSIGNED, a | b};
    case '^': return (struct constant){TOKEN_UNSIGNED, a ^ b};
    case TOKEN_SHIFT_LEFT: return (struct constant){left.kind, a << (b & SHIFT_MASK)};
    case TOKEN_SHIFT_RIGHT:
        b &= SHIFT_MASK;
        return (struct constant){left.kind, left.kind == TOKEN_UNSIGNED ? a >> b : (uint64_t)((int64_t)a >> b)};
    case '<': return truth(wide_a < wide_b);
    case '>': return truth(wide_a > wide_b);
    case TOKEN_LESS_EQUAL: return truth(wide_a <= wide_b);
    case TOKEN_GREATER_EQUAL: return truth(wide_a >= wide_b);
    case TOKEN_EQUAL: return truth(a == b);
    case TOKEN_NOT_EQUAL: return truth(a != b);
    case TOKEN_AND: return truth(a && b);
    default: return truth(a || b);
    }
}

static struct constant parse_binary(struct parser *parser, enum precedence above)
{
    struct constant left = parse_unary(parser);
    for (enum precedence level; (level = precedence_of(parser->token.kind)) > above;) {
        struct token sign = parser->token;
        ptx_advance(parser);
        left = combine(parser, &sign, left, parse_binary(parser, level));
    }
    return left;
}

struct constant ptx_parse_expression(struct parser *parser)
{
    const char *position = parser->token.start;
    struct constant value = parse_binary(parser, NOT_BINARY);
    if (!accept_token(parser, '?'))
        return value;
    descend(parser);
    struct constant if_true = ptx_parse_expression(parser);
    expect(parser, ':');
    struct constant if_false = ptx_parse_expression(parser);
    parser->expression_depth--;
    return integer_bits(parser, value, position) ? if_true : if_false;
}

int64_t ptx_parse_integer(struct parser *parser)
{
    const char *position = parser->token.start;
    return integer_bits(parser, ptx_parse_expression(parser), position);
}

uint32_t ptx_parse_count(struct parser *parser)
{
    const char *position = parser->token.start;
    uint64_t count = integer_bits(parser, parse_binary(parser, ORDER), position); /* `>` may close a range */
    if (count > UINT32_MAX)
        FAIL_AT(parser, position, "this count is out of range");
    return count;
}

int64_t ptx_parse_offset(struct parser *parser)
{
    return parser->token.kind == '+' || parser->token.kind == '-' ? ptx_parse_integer(parser) : 0;
}

bool ptx_convert_constant(enum ptx_operand_kind kind, uint64_t bits, enum ptx_type type, uint64_t *converted)
{
    *converted = bits;
    if (kind == OPERAND_INTEGER)
        return !is_float(type);
    bool is_untyped = ptx_types[type].type_class == CLASS_BITS;
    if (type == TYPE_F64 || (is_untyped && type_bits(type) == 64)) {
        *converted = kind == OPERAND_F64 ? bits : from_double(to_double((struct constant){TOKEN_F32, bits})).bits;
        return true;
    }
    if (kind == OPERAND_F64) {
        float narrow = (float)to_double((struct constant){TOKEN_F64, bits});
        *converted = 0;
        memcpy(converted, &narrow, sizeof narrow);
    }
    return type == TYPE_F32 || (is_untyped && type_bits(type) == 32);
}
