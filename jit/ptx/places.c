/* .loc, .file and the strings of .debug_str: from where in the program's own source each instruction came. */
#include "jit/ptx/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECENT_PLACES = 1024, FIRST_FILES = 32 };

/* A place may name a file or a string before that is given, so it keeps the names until its source ends. */
struct mention {
    struct ptx_name *file, *function;
    uint32_t column;
    int64_t function_offset;
};

struct debug_notes {
    ARENA_ARRAY(struct mention) mentions;
    uint32_t first_place;
    struct ptx_name *first_files[FIRST_FILES]; /* those that have been looked up, by number */
    uint32_t recent[RECENT_PLACES];            /* by a hash of the position, for `inlined_at` */
};

struct position {
    struct ptx_name *file;
    uint32_t line, column;
};

/* No identifier starts with a digit, so the table of names can hold the numbers of files too. */
static struct ptx_name *file_numbered(struct parser *parser, uint64_t number)
{
    char text[sizeof "18446744073709551615"];
    return ptx_intern(parser->module, text, snprintf(text, sizeof text, "%lu", number));
}

static struct position parse_position(struct parser *parser)
{
    uint64_t numbers[3];
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        numbers[index] = parser->token.bits;
        if (!accept_token(parser, TOKEN_INTEGER))
            ptx_fail_expected(parser, "a file, a line and a column");
    }
    struct ptx_name *unknown = NULL,
                    **file = numbers[0] < FIRST_FILES ? &parser->debug_notes->first_files[numbers[0]] : &unknown;
    *file = *file ?: file_numbered(parser, numbers[0]);
    return (struct position){*file, MIN(numbers[1], INT32_MAX), numbers[2]};
}

static uint32_t *recent_at(struct debug_notes *notes, struct position position)
{
    enum { COLUMNS = 61 };
    return &notes->recent[(position.line * COLUMNS + position.column) % RECENT_PLACES];
}

static uint32_t add_place(struct parser *parser, struct position position, uint32_t caller, struct mention mention)
{
    struct ptx_lines *lines = &parser->module->lines;
    mention.file = position.file;
    mention.column = position.column;
    ARENA_PUSH(parser->arena, &parser->debug_notes->mentions, mention);
    ARENA_PUSH(parser->arena, &lines->places, (struct cubin_place){.line = position.line, .caller = caller});
    return *recent_at(parser->debug_notes, position) = lines->places.count;
}

/* It is the last place at that position, which may be inlined itself. */
static uint32_t find_caller(struct parser *parser, struct position position)
{
    struct debug_notes *notes = parser->debug_notes;
    uint32_t place = *recent_at(notes, position);
    const struct mention *mention = place ? &notes->mentions.items[place - 1 - notes->first_place] : NULL;
    bool is_there = mention && mention->file == position.file && mention->column == position.column &&
                    parser->module->lines.places.items[place - 1].line == position.line;
    return is_there ? place : add_place(parser, position, 0, (struct mention){0});
}

void ptx_parse_place(struct parser *parser, bool is_kept)
{
    if (!parser->debug_notes) {
        parser->debug_notes = ARENA_NEW(parser->arena, struct debug_notes);
        parser->debug_notes->first_place = parser->module->lines.places.count;
    }
    struct position position = parse_position(parser);
    struct mention mention = {0};
    uint32_t caller = 0;
    while (accept_token(parser, ',')) {
        if (!strcmp(expect_identifier(parser)->text, "inlined_at")) {
            struct position call = parse_position(parser);
            caller = is_kept ? find_caller(parser, call) : 0;
            continue;
        }
        mention.function = parser->token.name;
        if (!accept_token(parser, TOKEN_DOTTED))
            expect_identifier(parser);
        mention.function_offset = ptx_parse_offset(parser);
    }
    if (is_kept)
        parser->place = add_place(parser, position, caller, mention);
}

/* Gives NULL if the token is no string. */
static char *accept_string(struct parser *parser)
{
    const char *start = parser->token.start + 1, *end = parser->cursor - 1;
    return accept_token(parser, TOKEN_STRING) ? arena_format(parser->arena, "%.*s", (int)(end - start), start) : NULL;
}

void ptx_parse_file(struct parser *parser)
{
    struct ptx_lines *lines = &parser->module->lines;
    struct ptx_name *number = file_numbered(parser, ptx_parse_count(parser));
    const char *path = accept_string(parser);
    if (!path)
        ptx_fail_expected(parser, "a string");
    const char *name = accept_string(parser); /* LLVM may give the folder and the name apart */
    if (name)
        path = *name == '/' ? name : arena_format(parser->arena, "%s/%s", path, name);
    while (accept_token(parser, ','))
        ptx_parse_integer(parser);
    ARENA_PUSH(parser->arena, &lines->files, *path ? path : "?");
    number->debug_number = lines->files.count;
}

/* The section is well formed, since it has been skipped. It holds labels, and bytes after .b8. */
static void read_strings(struct parser *parser, const char *at, const char *end)
{
    struct ptx_lines *lines = &parser->module->lines;
    while (at < end) {
        size_t length = strcspn(at, " \t\r\n,:{}/");
        if (*at == '/')
            length = strcspn(at, "\n");
        else if (at[length] == ':')
            ptx_intern(parser->module, at, length)->debug_number = lines->names.count + 1;
        else if (*at >= '0' && *at <= '9')
            ARENA_PUSH(parser->arena, &lines->names, (char)strtoul(at, NULL, 0));
        at += length + 1;
    }
}

void ptx_parse_section(struct parser *parser)
{
    struct ptx_name *name = parser->token.kind == TOKEN_DOTTED ? parser->token.name : NULL;
    const char *start = parser->cursor;
    ptx_skip_section(parser);
    if (!name || !strstr(name->text, "debug_str"))
        return;
    name->debug_number = parser->module->lines.names.count + 1;
    read_strings(parser, start, parser->token.start);
}

void ptx_finish_places(struct parser *parser)
{
    struct ptx_lines *lines = &parser->module->lines;
    const struct debug_notes *notes = parser->debug_notes;
    if (!notes)
        return;
    uint32_t nameless = lines->names.count;
    ARENA_PUSH(parser->arena, &lines->names, '\0');
    for (uint32_t index = 0; index < notes->mentions.count; index++) {
        const struct mention *mention = &notes->mentions.items[index];
        struct cubin_place *place = &lines->places.items[notes->first_place + index];
        uint64_t start = mention->function ? mention->function->debug_number : 0;
        uint64_t offset = start - 1 + mention->function_offset;
        place->file = mention->file->debug_number;
        place->function = start && offset < nameless ? offset : nameless;
    }
}
