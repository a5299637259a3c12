#include "tools/json.h"

#include "tools/command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned depth;
static bool needs_comma;

/* Of the character that starts there, or 0 if that is no UTF-8. */
static size_t character_bytes(const unsigned char *text)
{
    enum { FOLLOWER_BITS = 6, FOLLOWER = 2, FIRST_SURROGATE = 0xd800, LAST_SURROGATE = 0xdfff, LAST = 0x10ffff };
    static const uint32_t least[] = {0, UINT32_MAX, 0x80, 0x800, 0x10000};
    size_t bytes = __builtin_clz(~((uint32_t)*text << (UINT32_WIDTH - UINT8_WIDTH)));
    if (!bytes || bytes >= COUNT_OF(least))
        return !bytes;
    uint32_t code = *text & UINT8_MAX >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if (text[i] >> FOLLOWER_BITS != FOLLOWER)
            return 0;
        code = code << FOLLOWER_BITS | text[i] % (1 << FOLLOWER_BITS);
    }
    return code >= least[bytes] && code <= LAST && (code < FIRST_SURROGATE || code > LAST_SURROGATE) ? bytes : 0;
}

/* Terminals obey the controls of Latin-1 too. */
static bool is_control(const unsigned char *text)
{
    enum { DELETE = 0x7f, LATIN_LEAD = 0xc2, FIRST_LATIN_SIGN = 0xa0 };
    return *text < ' ' || *text == DELETE || (*text == LATIN_LEAD && text[1] < FIRST_LATIN_SIGN);
}

char *json_escape(const char *text)
{
    char *escaped = malloc(strlen(text) * strlen("\\u0000") + 1), *end = escaped;
    require_memory(escaped);
    for (const unsigned char *letter = (const unsigned char *)text; *letter;) {
        size_t bytes = character_bytes(letter);
        if (!bytes)
            end = stpcpy(end, "\\ufffd");
        else if (is_control(letter) || *letter == '"' || *letter == '\\')
            end += sprintf(end, "\\u%04x", letter[bytes - 1]);
        else
            end = mempcpy(end, letter, bytes);
        letter += bytes ?: 1;
    }
    *end = '\0';
    return realloc(escaped, end + 1 - escaped) ?: escaped;
}

static void print_string(const char *text)
{
    char *escaped = json_escape(text);
    printf("\"%s\"", escaped);
    free(escaped);
}

static void start_value(const char *key)
{
    if (depth)
        printf("%s\n%*s", needs_comma ? "," : "", (int)depth, "");
    needs_comma = true;
    if (key) {
        print_string(key);
        fputs(": ", stdout);
    }
}

void json_open(const char *key, char bracket)
{
    start_value(key);
    putchar(bracket);
    depth++;
    needs_comma = false;
}

void json_close(char bracket)
{
    depth--;
    if (needs_comma)
        printf("\n%*s", (int)depth, "");
    printf("%c%s", bracket, depth ? "" : "\n");
    needs_comma = true;
}

void json_text(const char *key, const char *text)
{
    start_value(key);
    if (text && *text)
        print_string(text);
    else
        fputs("null", stdout);
}

void json_number(const char *key, uint64_t number)
{
    start_value(key);
    printf("%" PRIu64, number);
}

void json_bool(const char *key, bool value)
{
    start_value(key);
    fputs(value ? "true" : "false", stdout);
}
