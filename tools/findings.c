#include "tools/findings.h"

#include "softgpu/check/findings.h"
#include "tools/command.h"
#include "tools/json.h"
#include "util/array.h"
#include "util/file.h"
#include "util/numbers.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define MOST_SUPPRESSION_BYTES MIB

struct finding {
    char *fields[FIELD_COUNT];
    unsigned repeats;
};

struct suppression {
    char *kind, *pattern;
};

static ARRAY(struct suppression) suppressions;
static ARRAY(struct finding) findings;
static size_t suppressed_count;

/* ---- Suppressions ---- */

static char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool names_a_kind(const char *pattern)
{
    for (size_t kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (!fnmatch(pattern, finding_names[kind], 0))
            return true;
    return false;
}

/* Only * is special, since the names of C++ are full of brackets. */
static char *as_glob(const char *text)
{
    char *glob = calloc(2, strlen(text) + sizeof "**"), *next = glob;
    require_memory(glob);
    for (*next++ = '*'; *text; *next++ = *text++)
        if (strchr("[?\\", *text))
            *next++ = '\\';
    *next = '*';
    return glob;
}

void findings_read_suppressions(const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *contents;
    size_t size;
    int error = file_read(path, MOST_SUPPRESSION_BYTES, &contents, &size);
    if (error)
        give_up("cannot read %s: %s", path, strerror(error));
    if (strlen(contents) != size)
        give_up("%s is not plain text; save it as UTF-8", path);
    for (char *end = contents; (end = strchr(end, '\r')); end++)
        *end = end[1] == '\n' ? ' ' : '\n';
    char *rest = contents + (strncmp(contents, byte_order_mark, strlen(byte_order_mark)) ? 0 : strlen(byte_order_mark));
    for (unsigned number = 1; rest; number++) {
        char *pattern = trimmed(strsep(&rest, "\n"));
        if (!*pattern || *pattern == '#')
            continue;
        char *kind = trimmed(strsep(&pattern, ":"));
        if (!pattern || !*(pattern = trimmed(pattern)))
            give_up("%s:%u: write KIND:TEXT, such as shared-race:my_kernel", path, number);
        if (!names_a_kind(kind))
            give_up("%s:%u: '%s' is no kind of finding; `doorbell check --help` lists them", path, number, kind);
        require_memory(ARRAY_PUSH(&suppressions, (struct suppression){format_text("%s", kind), as_glob(pattern)}));
    }
    free(contents);
}

static bool is_suppressed(const struct finding *finding)
{
    ARRAY_FOR_EACH (suppression, &suppressions)
        if (!fnmatch(suppression->kind, finding->fields[FIELD_KIND], 0) &&
            (!fnmatch(suppression->pattern, finding->fields[FIELD_SUMMARY], 0) ||
             !fnmatch(suppression->pattern, finding->fields[FIELD_DETAILS], 0)))
            return true;
    return false;
}

/* ---- Findings ---- */

static bool is_repeat(const struct finding *finding)
{
    ARRAY_FOR_EACH (known, &findings) {
        if (!strcmp(known->fields[FIELD_KIND], finding->fields[FIELD_KIND]) &&
            !strcmp(known->fields[FIELD_KERNEL], finding->fields[FIELD_KERNEL]) &&
            !strcmp(known->fields[FIELD_PLACES], finding->fields[FIELD_PLACES])) {
            known->repeats++;
            return true;
        }
    }
    return false;
}

static void take(struct finding finding)
{
    bool is_silenced = is_suppressed(&finding);
    suppressed_count += is_silenced;
    if (is_silenced || is_repeat(&finding)) {
        for (unsigned field = 0; field < FIELD_COUNT; field++)
            free(finding.fields[field]);
        return;
    }
    require_memory(ARRAY_PUSH(&findings, finding));
    fprintf(stderr, "doorbell check: %s: %s\n%s\n", finding.fields[FIELD_KIND], finding.fields[FIELD_SUMMARY],
            finding.fields[FIELD_DETAILS]);
}

void findings_receive(const char *bytes, size_t count)
{
    static ARRAY(char) text;
    static struct finding next;
    static unsigned field;
    for (const char *byte = bytes; byte < bytes + count; byte++) {
        /* Names come from the program's files, and must not steer a terminal. */
        require_memory(ARRAY_PUSH(&text, *byte && *byte != '\n' && iscntrl((unsigned char)*byte) ? '?' : *byte));
        if (*byte)
            continue;
        next.fields[field++] = format_text("%s", text.items);
        text.count = 0;
        if (field == FIELD_COUNT) {
            take(next);
            field = 0;
        }
    }
}

size_t findings_summarise(void)
{
    if (findings.count)
        fprintf(stderr, "doorbell check: %zu finding%s", findings.count, plural(findings.count));
    if (findings.count && suppressed_count)
        fprintf(stderr, ", and %zu suppressed", suppressed_count);
    if (findings.count)
        fputc('\n', stderr);
    return findings.count;
}

void findings_print_json(int command_status)
{
    json_open(NULL, '{');
    json_open("findings", '[');
    ARRAY_FOR_EACH (finding, &findings) {
        json_open(NULL, '{');
        json_text("kind", finding->fields[FIELD_KIND]);
        json_text("summary", finding->fields[FIELD_SUMMARY]);
        json_text("kernel", finding->fields[FIELD_KERNEL]);
        json_text("file", finding->fields[FIELD_FILE]);
        json_number("line", strtoul(finding->fields[FIELD_LINE], NULL, DECIMAL));
        json_text("details", finding->fields[FIELD_DETAILS]);
        json_number("repeats", finding->repeats);
        json_close('}');
    }
    json_close(']');
    json_number("suppressed", suppressed_count);
    json_number("command_status", command_status);
    json_close('}');
}
