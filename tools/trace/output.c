#include "tools/trace/output.h"

#include "tools/command.h"
#include "util/array.h"
#include "util/file.h"
#include "util/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BATCH_BYTES = 256 << 10, THOUSAND = 1000, ANYONE_READS_AND_WRITES = 0666 };

static const char opening[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", closing[] = "\n]}\n";

static struct {
    const char *path;
    int fd, error;
    bool is_new, is_file, has_events;
    off_t length; /* without the closing */
    ARRAY(char) batch;
} output;

void output_open(const char *path)
{
    struct stat facts;
    output.path = path;
    output.fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, ANYONE_READS_AND_WRITES);
    output.is_new = output.fd >= 0;
    if (!output.is_new && errno == EEXIST)
        output.fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT, ANYONE_READS_AND_WRITES);
    if (output.fd < 0 || fstat(output.fd, &facts))
        give_up("cannot write %s: %m", path);
    output.is_file = S_ISREG(facts.st_mode);
}

void output_abandon(void)
{
    if (output.is_new)
        unlink(output.path);
    close(output.fd);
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
    if (output.is_file && ftruncate(output.fd, 0))
        output.error = errno;
    add_text(opening);
    output_flush();
}

static int write_at_end(const char *bytes, size_t count)
{
    return output.is_file && lseek(output.fd, output.length, SEEK_SET) < 0
               ? errno
               : file_write_exactly(output.fd, bytes, count);
}

void output_flush(void)
{
    size_t count = output.batch.count;
    if (count && !output.error) {
        add_text(output.is_file ? closing : "");
        output.error = write_at_end(output.batch.items, output.batch.count);
        output.length += output.error ? 0 : (off_t)count;
        if (output.error && output.length && !ftruncate(output.fd, output.length + (off_t)strlen(closing)))
            write_at_end(closing, strlen(closing)); /* where it stood before */
    }
    output.batch.count = 0;
}

int output_close(void)
{
    add_text(output.is_file ? "" : closing);
    output_flush();
    if (close(output.fd) && !output.error)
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
