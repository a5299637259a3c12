#include "util/log.h"

#include "util/file.h"
#include "util/repeats.h"
#include "util/variable.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_PRIORITY 101

static const char log_variable[] = "CUDA_LOG_FILE";
static const char *const topic_names[] = {
    [TRACE_API] = "api",     [TRACE_IOCTL] = "ioctl",   [TRACE_PUSH] = "push",   [TRACE_JIT] = "jit",
    [TRACE_CACHE] = "cache", [TRACE_VERIFY] = "verify", [TRACE_PLAIN] = "plain",
};

unsigned trace_topics;
_Thread_local bool log_muted;
void (*log_listener)(bool is_error, char *line);

static unsigned parse_topics(bool note_unknown)
{
    static const char separators[] = ", ";
    unsigned topics = 0;
    for (const char *word = GUARDED_VARIABLE("DOORBELL_DEBUG"); word && *word; word += strspn(word, separators)) {
        size_t length = strcspn(word, separators);
        unsigned topic = 0;
        while (topic < COUNT_OF(topic_names) &&
               (strlen(topic_names[topic]) != length || strncmp(word, topic_names[topic], length) != 0))
            topic++;
        if (topic < COUNT_OF(topic_names))
            topics |= 1U << topic;
        else if (length && note_unknown)
            dprintf(STDERR_FILENO,
                    "doorbell: note: DOORBELL_DEBUG has no topic `%.*s`; use api, ioctl, push, jit, cache, verify or "
                    "plain\n",
                    (int)length, word);
        word += length;
    }
    return topics;
}

/* Other constructors look at them. */
__attribute__((constructor(FIRST_PRIORITY))) static void read_topics(void)
{
    trace_topics = parse_topics(false);
}

void trace_note_unknown_topics(void)
{
    parse_topics(true);
}

/* Gives NULL if memory runs out. */
static char *format_line(const char *label, const char *format, va_list arguments)
{
    char *text, *line;
    if (vasprintf(&text, format, arguments) < 0)
        return NULL;
    if (asprintf(&line, "doorbell: %s: %s", label, text) < 0)
        line = NULL;
    free(text);
    return line;
}

/* The line goes out in one piece, so that those of other threads and processes do not cut into it. */
static void write_line(int fd, const char *line)
{
    if (line)
        dprintf(fd, "%s\n", line);
}

/* A file is opened for each line: failures are rare, and the program may close descriptors that it does not know. */
static void write_to_path(const char *path, const char *line)
{
    if (!strcmp(path, "stdout")) {
        write_line(STDOUT_FILENO, line);
    } else if (!strcmp(path, "stderr")) {
        write_line(STDERR_FILENO, line);
    } else {
        char *ended;
        int length = asprintf(&ended, "%s\n", line);
        if (length < 0)
            return;
        UNUSED int failure = file_append(path, ended, length); /* there is nowhere to report it */
        free(ended);
    }
}

static void write_to_log(bool is_error, const char *format, va_list arguments)
{
    int saved_errno = errno;
    const char *path = GUARDED_VARIABLE(log_variable);
    char *line = log_enabled() ? format_line(is_error ? "error" : "note", format, arguments) : NULL;
    if (line && path && !(variable_is_on("DOORBELL_FOLD_LOG") && repeats_note(line)))
        write_to_path(path, line);
    if (line && log_listener)
        log_listener(is_error, line);
    free(line);
    errno = saved_errno;
}

static void report_repeats(const char *line, size_t count)
{
    const char *path = GUARDED_VARIABLE(log_variable);
    char *report;
    if (path && asprintf(&report, "%s (and %zu more like it)", line, count) >= 0) {
        write_to_path(path, report);
        free(report);
    }
}

__attribute__((destructor)) static void end_log(void)
{
    repeats_end(report_repeats);
}

bool log_enabled(void)
{
    return !log_muted && (log_listener || GUARDED_VARIABLE(log_variable));
}

void log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_to_log(true, format, arguments);
    va_end(arguments);
}

void log_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_to_log(false, format, arguments);
    va_end(arguments);
}

void trace_line(enum trace_topic topic, const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    char *line = format_line(topic_names[topic], format, arguments);
    va_end(arguments);
    write_line(STDERR_FILENO, line);
    free(line);
    errno = saved_errno;
}
