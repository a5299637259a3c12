/* It takes no lock, since a line may be logged in a forked child, whose other threads are gone. */
#include "util/repeats.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINES = 512 };

static struct line {
    _Atomic size_t repeats;
    pid_t process; /* a forked child has a log of its own */
    char text[];
} * _Atomic lines[MOST_LINES];
static _Atomic bool has_ended;

static const char *past_address(const char *text)
{
    static const char prefix[] = "0x";
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return text;
    return text + strlen(prefix) + strspn(text + strlen(prefix), "0123456789abcdef");
}

static bool are_alike(const char *one, const char *other)
{
    for (;; one++, other++) {
        one = past_address(one);
        other = past_address(other);
        if (*one != *other || !*one)
            return *one == *other;
    }
}

bool repeats_note(const char *line)
{
    size_t bytes = strlen(line) + 1;
    struct line *fresh = has_ended ? NULL : calloc(1, sizeof *fresh + bytes);
    if (!fresh)
        return false;
    fresh->process = getpid();
    memcpy(fresh->text, line, bytes);
    bool is_repeat = false;
    for (size_t i = 0; i < MOST_LINES && !is_repeat; i++) {
        struct line *known = NULL;
        if (atomic_compare_exchange_strong(&lines[i], &known, fresh))
            return false;
        is_repeat = known->process == fresh->process && are_alike(known->text, line);
        known->repeats += is_repeat;
    }
    free(fresh);
    return is_repeat;
}

void repeats_end(void (*report)(const char *line, size_t count))
{
    has_ended = true;
    for (size_t i = 0; i < MOST_LINES && lines[i]; i++)
        if (lines[i]->repeats && lines[i]->process == getpid())
            report(lines[i]->text, lines[i]->repeats);
}
