#include "kmd-interface/push_print.h"

#include "kmd-interface/abi/method_names.h"
#include "util/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DATA_WORDS_SHOWN = 8 };

void qmd_print(FILE *out, const struct qmd *qmd)
{
    static const struct {
        enum qmd_field field;
        unsigned count;
        const char *name;
    } fields[] = {
#define X(name, high, low, count, stride) {QMD_##name, count, #name},
        QMD_FIELDS(X)
#undef X
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        for (unsigned element = 0; element < fields[i].count; element++) {
            uint64_t value = qmd_get(qmd, qmd_element(fields[i].field, element));
            if (value && fields[i].count > 1)
                fprintf(out, " %s[%u]=%#" PRIx64, fields[i].name, element, value);
            else if (value)
                fprintf(out, " %s=%#" PRIx64, fields[i].name, value);
        }
    }
}

static void print_name(FILE *out, enum subchannel subchannel, uint32_t method)
{
    enum subchannel owner = method_owner(subchannel, method);
    const char *name = method_name(subchannel, method);
    fprintf(out, "%-7s ", owner == SUBCHANNEL_COMPUTE ? "compute" : owner == SUBCHANNEL_COPY ? "copy" : "host");
    if (name)
        fputs(name, out);
    else
        fprintf(out, "unknown method %#x on subchannel %u", method, subchannel);
}

static void print_method(FILE *out, enum subchannel subchannel, uint32_t method, uint32_t data)
{
    print_name(out, subchannel, method);
    fprintf(out, " %#x", data);
    for (const struct field_info *field = field_infos; field < field_infos + COUNT_OF(field_infos); field++)
        if (field->method == method && field->subchannel == method_owner(subchannel, method) &&
            BITS_GET(field->bits, data))
            fprintf(out, " %s=%#" PRIx64, field->name, BITS_GET(field->bits, data));
    fputc('\n', out);
}

/* Prints what word `index` after a header begins, and gives the number of words that this took. */
static size_t print_data(FILE *out, uint32_t header, uint32_t index, const uint32_t *words, size_t count)
{
    enum subchannel subchannel = BITS_GET(HEADER_SUBCHANNEL, header);
    uint32_t method = header_method(header, index);
    bool repeats = header_method(header, index + 1) == method;
    if (subchannel == SUBCHANNEL_COMPUTE && method == COMPUTE_LOAD_INLINE_QMD_DATA && !repeats) {
        struct qmd qmd = {0};
        count = MIN(count, QMD_WORDS);
        memcpy(&qmd, words, count * sizeof *words);
        print_name(out, subchannel, method);
        qmd_print(out, &qmd);
    } else if (subchannel == SUBCHANNEL_COMPUTE && method == COMPUTE_LOAD_INLINE_DATA && repeats) {
        print_name(out, subchannel, method);
        for (size_t i = 0; i < MIN(count, DATA_WORDS_SHOWN); i++)
            fprintf(out, " %#x", words[i]);
        if (count > DATA_WORDS_SHOWN)
            fprintf(out, " ... (%zu words)", count);
    } else {
        print_method(out, subchannel, method, *words);
        return 1;
    }
    fputc('\n', out);
    return count;
}

void push_print(FILE *out, const uint32_t *words, size_t count)
{
    for (const uint32_t *end = words + count; words < end;) {
        uint32_t header = *words++, length = BITS_GET(HEADER_COUNT, header);
        switch (BITS_GET(HEADER_KIND, header)) {
        case HEADER_IMMEDIATE:
            print_method(out, BITS_GET(HEADER_SUBCHANNEL, header), header_method(header, 0), length);
            break;
        case HEADER_INCREMENT:
        case HEADER_INCREMENT_ONCE:
        case HEADER_SAME:
            length = MIN(length, end - words);
            for (uint32_t index = 0; index < length;)
                index += print_data(out, header, index, words + index, length - index);
            words += length;
            break;
        default:
            if (header)
                fprintf(out, "unknown header %#x\n", header);
        }
    }
}

/* Closes a stream of open_memstream and traces its lines. */
static void trace_text(FILE *out, char **text, const char *label, uint64_t number)
{
    if (!fclose(out))
        for (char *rest, *line = strtok_r(*text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
            trace_line(TRACE_PUSH, "%s %#" PRIx64 ": %s", label, number, line + strspn(line, " "));
    free(*text);
}

void push_trace(uint32_t token, const uint32_t *words, size_t count)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    if (!out)
        return;
    push_print(out, words, count);
    trace_text(out, &text, "channel", token);
}

void qmd_trace(uint64_t address, const struct qmd *qmd)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    if (!out)
        return;
    qmd_print(out, qmd);
    trace_text(out, &text, "QMD at", address);
}
