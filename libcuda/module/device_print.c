#include "libcuda/module/device_print.h"

#include "util/host_modes.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CONVERSION_BYTES = 64, NUMBER_BYTES = sizeof "-2147483648" };

/* What is left of a record. Past its end, everything reads as zero. */
struct record {
    const char *next, *end;
};

static uint64_t take(struct record *record, size_t bytes)
{
    uint64_t value = 0;
    bytes = MIN(bytes, (size_t)(record->end - record->next));
    memcpy(&value, record->next, bytes);
    record->next += bytes;
    return value;
}

/* A conversion as the host's printf is to get it: with each `*` replaced by its number. */
struct conversion {
    char text[MAX_CONVERSION_BYTES + NUMBER_BYTES];
    size_t length;
    unsigned shorts;
    bool is_long;
    bool is_malformed;
};

static void add_star(struct conversion *conversion, int value)
{
    if (value < 0 && conversion->text[conversion->length - 1] == '.') /* a negative precision is none */
        conversion->length--;
    else
        conversion->length += sprintf(conversion->text + conversion->length, "%d", value);
}

/* Reads from after the % to the conversion's letter, and gives that. */
static char read_conversion(struct record *record, struct conversion *conversion)
{
    for (;;) {
        char character = take(record, 1), lower = character | ('a' - 'A');
        bool is_letter = lower >= 'a' && lower <= 'z';
        if (!character || character == '%' || (is_letter && !strchr("hjltz", lower)))
            return character;
        conversion->is_malformed |= conversion->length + NUMBER_BYTES >= MAX_CONVERSION_BYTES;
        int star = character == '*' ? (int)take(record, sizeof star) : 0;
        if (is_letter && lower == 'h')
            conversion->shorts++;
        else if (is_letter)
            conversion->is_long = true;
        else if (conversion->is_malformed || !strchr("*+-# .0123456789", character))
            conversion->is_malformed = true;
        else if (character == '*')
            add_star(conversion, star);
        else
            conversion->text[conversion->length++] = character;
    }
}

static const char *finish(struct conversion *conversion, const char *size, char letter)
{
    memcpy(stpcpy(conversion->text + conversion->length, size), (char[]){letter, '\0'}, sizeof(char[2]));
    return conversion->text;
}

static void print_conversion(FILE *output, struct record *record)
{
    struct conversion conversion = {"%", 1};
    char letter = read_conversion(record, &conversion);
    if (!letter || letter == '%') {
        fputc('%', output);
        record->next = letter ? record->next : record->end;
        return;
    }

    const char *text = record->next;
    uint64_t value = 0;
    if (letter == 's')
        record->next += MIN(strlen(text) + 1, (size_t)(record->end - text));
    else
        value = take(record,
                     conversion.is_long || strchr("aefgnps", letter | ('a' - 'A')) ? sizeof(uint64_t) : sizeof(int));
    double real;
    memcpy(&real, &value, sizeof real);

    if (conversion.is_malformed || !strchr("diouxXcaAeEfFgGps", letter))
        fputs(finish(&conversion, "", letter), output); /* as it was written; %n is among these */
    else if (letter == 's')
        fprintf(output, finish(&conversion, "", letter), text);
    else if (letter == 'p')
        fprintf(output, finish(&conversion, "", letter), (void *)value);
    else if (strchr("aAeEfFgG", letter))
        fprintf(output, finish(&conversion, "", letter), real);
    else if (letter == 'c')
        fprintf(output, finish(&conversion, "", letter), (int)value);
    else if (conversion.is_long)
        fprintf(output, finish(&conversion, "ll", letter), (long long)value);
    else
        fprintf(output,
                finish(&conversion,
                       conversion.shorts > 1 ? "hh"
                       : conversion.shorts   ? "h"
                                             : "",
                       letter),
                (int)value);
}

static void print_record(FILE *output, struct record record)
{
    for (char character; (character = take(&record, 1)) != '\0';) {
        if (character == '%')
            print_conversion(output, &record);
        else
            fputc_unlocked(character, output);
    }
}

/* The size of the ring's next record, or 0. A kernel with a stray pointer can write anything there. */
static uint32_t next_size(const unsigned char *ring, uint32_t ring_bytes, const struct ring_status *status)
{
    uint32_t size = *(const _Atomic uint32_t *)(ring + (status->consumed & (ring_bytes - 1)));
    return size > sizeof size && size <= ring_bytes && size % sizeof size == 0 ? size : 0;
}

static bool print_next(FILE *output, unsigned char *ring, uint32_t ring_bytes, struct ring_status *status)
{
    uint32_t start = status->consumed & (ring_bytes - 1), size = next_size(ring, ring_bytes, status);
    char *copy = size ? malloc(size + 1) : NULL;
    if (!copy)
        return false;
    uint32_t before_wrap = MIN(size, ring_bytes - start);
    memcpy(copy, ring + start, before_wrap);
    memcpy(copy + before_wrap, ring, size - before_wrap);
    copy[size] = '\0';
    memset(ring + start, 0, before_wrap);
    memset(ring, 0, size - before_wrap);
    status->consumed += size;
    flockfile(output);
    print_record(output, (struct record){copy + sizeof size, copy + size});
    funlockfile(output);
    free(copy);
    return true;
}

bool print_ring(FILE *output, unsigned char *ring, uint32_t ring_bytes, struct ring_status *status)
{
    bool printed = false;
    if (!next_size(ring, ring_bytes, status))
        return false;
    /* printf rounds as the thread does. The decimal point is the program's choice. */
    struct host_modes modes = host_modes_reset();
    uselocale(modes.locale);
    while (print_next(output, ring, ring_bytes, status))
        printed = true;
    host_modes_restore(&modes);
    return printed;
}

bool print_assertions(FILE *output, struct assertion *assertions)
{
    bool printed = false;
    for (struct assertion *failed = assertions; failed < assertions + MAX_ASSERTIONS; failed++) {
        if (!failed->is_complete)
            continue;
        failed->is_complete = false;
        fprintf(output, "%.*s:%u: %.*s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%.*s` failed.\n",
                (int)sizeof failed->file, failed->file, failed->line, (int)sizeof failed->function, failed->function,
                failed->block[0], failed->block[1], failed->block[2], failed->thread[0], failed->thread[1],
                failed->thread[2], (int)sizeof failed->message, failed->message);
        printed = true;
    }
    return printed;
}
