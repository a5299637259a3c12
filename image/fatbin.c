#include "image/fatbin.h"

#include "image/cubin.h"
#include "image/fatbin_format.h"
#include "util/array.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>

size_t fatbin_wrapper_objects(const struct fatbin_wrapper *wrapper)
{
    size_t count = 0;
    if (wrapper->version == FATBIN_WRAPPER_LINKED && wrapper->objects)
        while (wrapper->objects[count])
            count++;
    return count;
}

/* `bytes` is how much there is of the header. Its offset is 0 if it has none. */
static struct entry_string options_of(const char *start, size_t bytes, const struct entry_header *header)
{
    struct entry_string options = {0};
    if (header->options && header->options <= bytes - sizeof options)
        memcpy(&options, start + header->options, sizeof options);
    return options;
}

static void read_options(const char *start, size_t bytes, const struct entry_header *header, struct fatbin_entry *entry)
{
    struct entry_string options = options_of(start, bytes, header);
    if ((uint64_t)options.offset + options.length <= bytes) {
        entry->options = start + options.offset;
        entry->options_length = strnlen(entry->options, options.length);
    }
}

static enum fatbin_compression compression_of(const struct entry_header *header)
{
    if (header->flags & (ENTRY_FLAG_ZSTD | ENTRY_FLAG_LZ4))
        return header->flags & ENTRY_FLAG_ZSTD ? FATBIN_ZSTD : FATBIN_LZ4;
    return header->compressed_size || header->decompressed_size ? FATBIN_UNKNOWN_COMPRESSION : FATBIN_PLAIN;
}

static struct fatbin_entry describe_entry(const char *start, size_t header_bytes, const struct entry_header *header)
{
    struct fatbin_entry entry = {
        .kind = header->kind == ENTRY_PTX      ? IMAGE_PTX
                : header->kind == ENTRY_CUBIN  ? IMAGE_CUBIN
                : header->kind == ENTRY_LTO_IR ? IMAGE_LTO_IR
                                               : IMAGE_UNKNOWN,
        .target.architecture = header->architecture,
        .target.variant = header->flags & ENTRY_FLAG_SPECIFIC ? TARGET_SPECIFIC
                          : header->flags & ENTRY_FLAG_FAMILY ? TARGET_FAMILY
                                                              : TARGET_PLAIN,
        .compression = compression_of(header),
        .stored = start + header_bytes,
        .stored_kind = header->kind,
        .stored_flags = header->flags,
        .stored_size = header->padded_size,
        .size = header->padded_size,
        .options = "",
    };
    if (entry.compression != FATBIN_PLAIN) {
        entry.stored_size = MIN(header->compressed_size, header->padded_size);
        entry.size = header->decompressed_size;
    }
    if (entry.kind == IMAGE_PTX) {
        entry.ptx_version = short_version(header->major, header->minor);
        read_options(start, header_bytes, header, &entry);
    }
    return entry;
}

typedef ARRAY(struct fatbin_entry) entry_list;

static bool add_entry(entry_list *entries, struct fatbin_entry entry, struct image_error *error)
{
    if (entries->count == FATBIN_MAX_ENTRIES)
        return image_invalid(error, "the fatbin has more than the limit of %d entries", FATBIN_MAX_ENTRIES);
    return ARRAY_PUSH(entries, entry) || image_out_of_memory(error);
}

static bool damaged_entry(const entry_list *entries, struct image_error *error)
{
    return image_invalid(error, "entry %zu of the fatbin is damaged: its sizes do not fit", entries->count + 1);
}

static uint64_t end_of(struct entry_string string)
{
    return string.offset ? align_up((uint64_t)string.offset + string.length + 1, ENTRY_ALIGNMENT) : 0;
}

static struct fatbin_entry as_member(struct fatbin_entry member, size_t offset, const struct fatbin_entry *group)
{
    member.compression = group->compression;
    member.stored_flags |= group->stored_flags;
    if (group->compression == FATBIN_PLAIN) {
        member.stored = (const char *)group->stored + offset;
        return member;
    }
    member.stored = group->stored;
    member.stored_size = group->stored_size;
    member.group_offset = offset;
    member.group_size = group->size;
    return member;
}

static bool add_members(entry_list *entries, const char *start, const struct entry_header *header,
                        struct image_error *error)
{
    const struct fatbin_entry group = describe_entry(start, header->header_size, header);
    struct group_header list;
    if (header->options > header->header_size - sizeof list)
        return damaged_entry(entries, error);
    memcpy(&list, start + header->options, sizeof list);
    size_t at = header->options + sizeof list;
    for (uint32_t index = 0; index < list.count; index++) {
        struct entry_header member;
        size_t left = header->header_size - at;
        if (left < sizeof member)
            return damaged_entry(entries, error);
        memcpy(&member, start + at, sizeof member);
        uint64_t bytes = MAX(end_of(member.source_name), end_of(options_of(start + at, left, &member)));
        bytes = MAX(bytes, sizeof member);
        if (bytes > left || member.header_size > group.size || member.padded_size > group.size - member.header_size ||
            compression_of(&member) != FATBIN_PLAIN)
            return damaged_entry(entries, error);
        if (!add_entry(entries, as_member(describe_entry(start + at, bytes, &member), member.header_size, &group),
                       error))
            return false;
        at += bytes;
    }
    return true;
}

static bool read_container(const char *image, size_t size, struct fatbin *fatbin, struct image_error *error)
{
    struct fatbin_header header;
    if (size < sizeof header)
        return image_invalid(error, "the fatbin is cut short within its header");
    memcpy(&header, image, sizeof header);
    if (header.version != FATBIN_VERSION || header.header_size < sizeof header)
        return image_invalid(error, "the fatbin has a header of unknown version %u", header.version);
    if (header.entries_size > FATBIN_MAX_BYTES)
        return image_invalid(error, "the fatbin claims more than the limit of %zu GiB", FATBIN_MAX_BYTES / GIB);
    size_t end = header.header_size + header.entries_size;
    if (end > size)
        return image_invalid(error, "the fatbin is cut short: it has %zu of its %zu bytes", size, end);

    entry_list entries = {0};
    bool ok = true;
    for (size_t offset = header.header_size; ok && offset < end;) {
        struct entry_header entry = {0};
        size_t left = end - offset;
        memcpy(&entry, image + offset, MIN(left, sizeof entry));
        if (entry.header_size < sizeof entry || entry.header_size > left ||
            entry.padded_size > left - entry.header_size)
            ok = damaged_entry(&entries, error);
        else if (entry.kind == ENTRY_GROUP)
            ok = add_members(&entries, image + offset, &entry, error);
        else
            ok = add_entry(&entries, describe_entry(image + offset, entry.header_size, &entry), error);
        offset += entry.header_size + entry.padded_size;
    }
    if (ok)
        *fatbin = (struct fatbin){entries.items, entries.count, end};
    else
        ARRAY_FREE(&entries);
    return ok;
}

static bool read_bare(const void *image, size_t size, enum image_kind kind, struct fatbin *fatbin,
                      struct image_error *error)
{
    if (size == IMAGE_SIZE_UNKNOWN)
        size = image_measure(image);
    if (!size || size > IMAGE_MAX_BYTES)
        return image_invalid(error, "the image is damaged, or larger than the limit of %d GiB", IMAGE_MAX_GIB);
    struct fatbin_entry entry = {.kind = kind, .stored = image, .stored_size = size, .size = size, .options = ""};

    /* PTX with a bad header gets a target that fits every GPU, and so reaches the compiler, which names the line. */
    if (kind == IMAGE_PTX && !image_read_ptx_header(image, size, &entry.ptx_version, &entry.target))
        entry.target = (struct image_target){0};
    if (kind == IMAGE_CUBIN && !cubin_read_target(image, size, &entry.target, error))
        return false;
    struct fatbin_entry *entries = malloc(sizeof entry);
    if (!entries)
        return image_out_of_memory(error);
    *entries = entry;
    *fatbin = (struct fatbin){entries, 1, size};
    return true;
}

bool fatbin_read(const void *image, size_t size, struct fatbin *fatbin, struct image_error *error)
{
    *fatbin = (struct fatbin){0};
    enum image_kind kind = image_identify(image, size);
    if (kind == IMAGE_FATBIN)
        return read_container(image, size, fatbin, error);
    if (kind == IMAGE_CUBIN || kind == IMAGE_PTX)
        return read_bare(image, size, kind, fatbin, error);
    return image_invalid(error, "the image is %s", image_describe(image, size));
}

void fatbin_free(struct fatbin *fatbin)
{
    free(fatbin->entries);
    *fatbin = (struct fatbin){0};
}

static bool decompress(const struct fatbin_entry *entry, char *output, size_t size)
{
    switch (entry->compression) {
    case FATBIN_ZSTD: return ZSTD_decompress(output, size, entry->stored, entry->stored_size) == size;
    case FATBIN_LZ4: return LZ4_decompress_safe(entry->stored, output, (int)entry->stored_size, (int)size) == (int)size;
    default: memcpy(output, entry->stored, size); return true;
    }
}

bool fatbin_extract(const struct fatbin_entry *entry, void **data, size_t *size, struct image_error *error)
{
    size_t whole = entry->group_size ?: entry->size;
    if (entry->compression == FATBIN_UNKNOWN_COMPRESSION)
        return image_invalid(error, "the entry for sm_%u has an unknown compression, with flags %#lx",
                             entry->target.architecture, entry->stored_flags);
    if (whole > IMAGE_MAX_BYTES || entry->stored_size > IMAGE_MAX_BYTES)
        return image_invalid(error, "the entry for sm_%u claims more than the limit of %d GiB",
                             entry->target.architecture, IMAGE_MAX_GIB);
    char *output = malloc(whole + 1);
    if (!output)
        return image_out_of_memory(error);
    if (!decompress(entry, output, whole)) {
        free(output);
        return image_invalid(error, "the entry for sm_%u is damaged: it does not decompress to its %zu bytes",
                             entry->target.architecture, whole);
    }
    if (entry->group_size) {
        memmove(output, output + entry->group_offset, entry->size);
        char *smaller = realloc(output, entry->size + 1);
        output = smaller ? smaller : output;
    }
    output[entry->size] = 0;
    *data = output;
    *size = entry->kind == IMAGE_PTX ? strlen(output) : entry->size;
    return true;
}
