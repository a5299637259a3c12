/* Puts findings into words, and sends them to `doorbell check`, which folds, suppresses and prints them. */
#include "softgpu/check/process.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { KNOWN_SLOTS = 1 << 16, MOST_PROBES = 64, LINE_TEXT_BYTES = 16 };

bool report_is_new(enum finding_kind kind, uint64_t first, uint64_t second)
{
    static _Atomic uint64_t known[KNOWN_SLOTS];
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t key = (((MIN(first, second) + kind) * golden_ratio + MAX(first, second)) * golden_ratio) | 1;
    for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
        _Atomic uint64_t *slot = &known[((key >> UINT32_WIDTH) + probe) % KNOWN_SLOTS];
        uint64_t seen = *slot;
        if (!seen && atomic_compare_exchange_strong(slot, &seen, key))
            return true;
        if (seen == key)
            break;
    }
    return false;
}

/* docs/checking.md says why NVIDIA's libraries are spared these. */
bool report_is_wanted(enum finding_kind kind, bool of_library)
{
    const unsigned spared =
        1U << FINDING_LEAK | 1U << FINDING_MISUSE | 1U << FINDING_WARP_RACE | 1U << FINDING_GLOBAL_RACE;
    return !of_library || check_options.checks_libraries || !(spared >> kind & 1);
}

void report_begin(struct report *report, enum finding_kind kind, const char *format, ...)
{
    check_lock();
    *report = (struct report){kind};
    va_list arguments;
    va_start(arguments, format);
    check_require_memory(vasprintf(&report->summary, format, arguments) >= 0);
    va_end(arguments);
    report->text = open_memstream(&report->text_bytes, &report->text_size);
    report->places = open_memstream(&report->places_bytes, &report->places_size);
    check_require_memory(report->text && report->places);
}

void frame_print(FILE *text, unsigned depth, const struct frame *frame)
{
    fprintf(text, "    #%u %s ", depth, *frame->function ? frame->function : "?");
    if (frame->line)
        fprintf(text, "%s:%u\n", frame->file, frame->line);
    else
        fprintf(text, "(%s)\n", frame->file);
}

void report_add_code(struct report *report, uint64_t address)
{
    struct frame frames[MOST_FRAMES];
    unsigned count = code_frames(address, frames);
    for (unsigned i = 0; i < count; i++) {
        frame_print(report->text, i, &frames[i]);
        if (frames[i].line)
            fprintf(report->places, "%s:%u ", frames[i].file, frames[i].line);
    }
    if (!frames->line) /* unrolled code would else repeat a finding many times */
        fprintf(report->places, "%s ", frames->function);
    if (!*report->place.file)
        report->place = frames[count - 1];
}

void report_add_stack(struct report *report, const struct stack *stack)
{
    stack_print(report->text, stack);
    stack_print(report->places, stack);
}

static void send(const char *const fields[FIELD_COUNT])
{
    /* Opening it for reading too keeps a process that outlives the command from waiting, or from getting SIGPIPE. */
    FILE *fifo = fopen(check_options.fifo, "r+e");
    if (!fifo) {
        fprintf(stderr, "doorbell check: %s: %s\n%s", fields[FIELD_KIND], fields[FIELD_SUMMARY], fields[FIELD_DETAILS]);
        return;
    }
    flock(fileno(fifo), LOCK_EX);
    for (unsigned field = 0; field < FIELD_COUNT; field++)
        fwrite(fields[field], 1, strlen(fields[field]) + 1, fifo);
    fclose(fifo);
}

void report_end(struct report *report)
{
    check_require_memory(!fclose(report->text) && !fclose(report->places));
    char line[LINE_TEXT_BYTES];
    snprintf(line, sizeof line, "%u", report->place.line);
    send((const char *[FIELD_COUNT]){finding_names[report->kind], report->summary, report->place.function,
                                     report->place.line ? report->place.file : "", line, report->places_bytes,
                                     report->text_bytes});
    free(report->summary);
    free(report->text_bytes);
    free(report->places_bytes);
    check_unlock();
}
