/* The text of an error: where, why, and the line with a caret. Lines are counted only when one is needed. */
#include "jit/ptx/ptx.h"
#include "util/numbers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT_BYTES = 100 }; /* the most that is shown on each side of the caret */

/* A line ends with LF, CRLF or CR. */
static unsigned find_line(const char *text, const char *position, const char **start)
{
    unsigned line = 1;
    *start = text;
    for (const char *at = text; at < position; at++)
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            line++;
            *start = at + 1;
        }
    return line;
}

static void print_caret(FILE *stream, const char *start, const char *position)
{
    if (position - start > CONTEXT_BYTES)
        start = position - CONTEXT_BYTES;
    size_t rest = 0;
    while (rest < CONTEXT_BYTES && position[rest] && position[rest] != '\r' && position[rest] != '\n')
        rest++;
    for (const char *at = start; at < position + rest; at++)
        fputc(*at == '\t' || (*at >= ' ' && *at <= '~') ? *at : '?', stream);
    fputc('\n', stream);
    for (const char *at = start; at < position; at++)
        fputc(*at == '\t' ? '\t' : ' ', stream);
    fputs("^\n", stream);
}

void ptx_fail_with(struct ptx_failure *failure, enum jit_status status, const struct ptx_source *source,
                   const char *position, const char *format, va_list arguments)
{
    bool may_be_new = status == JIT_INVALID_PTX && source->version > JIT_NEWEST_PTX_VERSION;
    /* The words of tensor memory, block scaling and the narrowest floats are not known here, so an error may be ours.
     */
    bool may_be_unknown = status == JIT_INVALID_PTX && !may_be_new && source->target > PTX_SM_90;
    size_t bytes;
    FILE *stream = open_memstream(&failure->message, &bytes);
    if (stream) {
        const char *start;
        unsigned line = find_line(source->text, position, &start);
        fprintf(stream, "%s, line %u: error: ", source->name ? source->name : "PTX", line);
        vfprintf(stream, format, arguments);
        if (may_be_new)
            fprintf(stream, " (this is PTX %u.%u, and the compiler knows the language up to %u.%u)",
                    short_major(source->version), short_minor(source->version), short_major(JIT_NEWEST_PTX_VERSION),
                    short_minor(JIT_NEWEST_PTX_VERSION));
        if (may_be_unknown)
            fputs(" (the compiler lacks some forms that came with sm_100)", stream);
        fputc('\n', stream);
        print_caret(stream, start, position);
        fclose(stream);
    }
    failure->status = may_be_new ? JIT_VERSION_TOO_NEW : may_be_unknown ? JIT_UNSUPPORTED : status;
    longjmp(failure->refusal_jump && is_refusal(failure->status) ? *failure->refusal_jump : failure->jump, 1);
}

struct jit_refusal ptx_take_refusal(struct ptx_failure *failure, struct arena *arena)
{
    struct jit_refusal refusal = {failure->status, arena_format(arena, "%s", failure->message ?: "out of memory\n")};
    free(failure->message);
    failure->message = NULL;
    failure->status = JIT_SUCCESS;
    return refusal;
}

void ptx_fail(struct ptx_failure *failure, enum jit_status status, const struct ptx_source *source,
              const char *position, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ptx_fail_with(failure, status, source, position, format, arguments);
}
