#include "tools/json.h"

#include <inttypes.h>
#include <stdio.h>

static unsigned depth;
static bool needs_comma;

static void print_string(const char *text)
{
    putchar('"');
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++) {
        if (*letter < ' ' || *letter == '"' || *letter == '\\')
            printf("\\u%04x", *letter);
        else
            putchar(*letter);
    }
    putchar('"');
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
