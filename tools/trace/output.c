#include "tools/trace/output.h"

#include "tools/command.h"
#include "util/array.h"
#include "util/file.h"
#include "util/numbers.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { BATCH_BYTES = 256 << 10, THOUSAND = 1000 };

static const char opening[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", closing[] = "\n]}\n";

static struct {
    struct report_file file;
    int error;
    bool has_events;
    off_t length; /* without the closing */
    ARRAY(char) batch;
} output;

void output_open(const char *path)
{
    output.file = report_file_open(path);
}

void output_abandon(void)
{
    report_file_abandon(&output.file);
}

static void add_text(const char *text)
{
    require_memory(ARRAY_RESERVE(&output.batch, output.batch.count + strlen(text)));
    output.batch.count =
        (char *)mempcpy(output.batch.items + output.batch.count, text, strlen(text)) - output.batch.items;
}

/* A write that fails is reported, and must not end the command's trace or this process. */
void output_start(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    output.error = report_file_empty(&output.file);
    add_text(opening);
    output_flush();
}

static int write_at_end(const char *bytes, size_t count)
{
    return output.file.is_regular && lseek(output.file.fd, output.length, SEEK_SET) < 0
               ? errno
               : file_write_exactly(output.file.fd, bytes, count);
}

void output_flush(void)
{
    size_t count = output.batch.count;
    if (count && !output.error) {
        add_text(output.file.is_regular ? closing : "");
        output.error = write_at_end(output.batch.items, output.batch.count);
        output.length += output.error ? 0 : (off_t)count;
        if (output.error && output.length && !ftruncate(output.file.fd, output.length + (off_t)strlen(closing)))
            write_at_end(closing, strlen(closing)); /* where it stood before */
    }
    output.batch.count = 0;
}

int output_close(void)
{
    add_text(output.file.is_regular ? "" : closing);
    output_flush();
    if (close(output.file.fd) && !output.error)
        output.error = errno;
    ARRAY_FREE(&output.batch);
    return output.error;
}

char *event_begin(size_t text_bytes)
{
    size_t wanted = output.batch.count + OWN_EVENT_BYTES + text_bytes;
    if (UNLIKELY(wanted > output.batch.capacity))
        require_memory(ARRAY_RESERVE(&output.batch, wanted));
    char *at = output.batch.items + output.batch.count;
    if (output.has_events)
        *at++ = ',';
    output.has_events = true;
    return PUT(at, "\n{");
}

void event_end(char *end)
{
    *end++ = '}';
    output.batch.count = end - output.batch.items;
    if (output.batch.count >= BATCH_BYTES)
        output_flush();
}

char *put_number(char *at, uint64_t number)
{
    char digits[2 * sizeof "18446744073709551615"], *end = digits + sizeof digits / 2, *first = end;
    do
        *--first = (char)('0' + number % DECIMAL);
    while (number /= DECIMAL);
    memcpy(at, first, sizeof digits / 2); /* a fixed length is quicker, and the event has room */
    return at + (end - first);
}

char *put_microseconds(char *at, uint64_t nanoseconds)
{
    at = put_number(at, nanoseconds / THOUSAND);
    char *end = put_number(at, THOUSAND + nanoseconds % THOUSAND);
    *at = '.';
    return end;
}
