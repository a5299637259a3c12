#include "image/neighbours.h"

#include "image/fatbin_format.h"

#include <link.h>
#include <string.h>

struct segment {
    const char *image, *library, *start, *end;
};

static int find_segment(struct dl_phdr_info *object, UNUSED size_t size, void *argument)
{
    struct segment *found = argument;
    for (const Elf64_Phdr *header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        const char *start = (const char *)(object->dlpi_addr + header->p_vaddr), *end = start + header->p_filesz;
        if (header->p_type == PT_LOAD && found->image >= start && found->image < end) {
            *found = (struct segment){found->image, object->dlpi_name, start, end};
            return true;
        }
    }
    return false;
}

static bool has_usable_module(const struct segment *segment, const struct selection_rules *rules)
{
    static const struct fatbin_header signature = {FATBIN_MAGIC, FATBIN_VERSION, sizeof signature};
    const size_t signature_bytes = offsetof(struct fatbin_header, entries_size);
    bool found = false;
    for (const char *next = segment->start;
         !found && (next = memmem(next, segment->end - next, &signature, signature_bytes));) {
        struct fatbin fatbin;
        struct image_error error;
        if (!fatbin_read(next, segment->end - next, &fatbin, &error)) {
            next += signature_bytes;
            continue;
        }
        found = select_image(&fatbin, rules).entry;
        next += fatbin.size;
        fatbin_free(&fatbin);
    }
    return found;
}

const char *library_with_usable_module(const void *image, const struct selection_rules *rules)
{
    static const char *_Atomic last_usable; /* a library's refusals come in rows of hundreds */
    struct segment segment = {image};
    if (!dl_iterate_phdr(find_segment, &segment) || !*segment.library)
        return NULL;
    if (segment.start != last_usable && !has_usable_module(&segment, rules))
        return NULL;
    last_usable = segment.start;
    return segment.library;
}
