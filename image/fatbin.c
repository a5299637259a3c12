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

static void read_options(const char *start, const struct entry_header *header, struct fatbin_entry *entry)
{
    struct entry_string options;
    if (!header->options || header->options > header->header_size - sizeof options)
        return;
    memcpy(&options, start + header->options, sizeof options);
    if ((uint64_t)options.offset + options.length <= header->header_size) {
        entry->options = start + options.offset;
        entry->options_length = strnlen(entry->options, options.length);
    }
}

static struct fatbin_entry describe_entry(const char *start, const struct entry_header *header)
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
        .compression = header->flags & ENTRY_FLAG_ZSTD  ? FATBIN_ZSTD
                       : header->flags & ENTRY_FLAG_LZ4 ? FATBIN_LZ4
                                                        : FATBIN_PLAIN,
        .stored = start + header->header_size,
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
        read_options(start, header, &entry);
    }
    return entry;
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

    ARRAY(struct fatbin_entry) entries = {0};
    bool ok = true;
    for (size_t offset = header.header_size; ok && offset < end;) {
        struct entry_header entry = {0};
        size_t left = end - offset;
        memcpy(&entry, image + offset, MIN(left, sizeof entry));
        if (entry.header_size < sizeof entry || entry.header_size > left ||
            entry.padded_size > left - entry.header_size)
            ok = image_invalid(error, "entry %zu of the fatbin is damaged: its sizes do not fit", entries.count + 1);
        else if (entries.count == FATBIN_MAX_ENTRIES)
            ok = image_invalid(error, "the fatbin has more than the limit of %d entries", FATBIN_MAX_ENTRIES);
        else if (!ARRAY_PUSH(&entries, describe_entry(image + offset, &entry)))
            ok = image_out_of_memory(error);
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

static bool decompress(const struct fatbin_entry *entry, char *output)
{
    switch (entry->compression) {
    case FATBIN_ZSTD: return ZSTD_decompress(output, entry->size, entry->stored, entry->stored_size) == entry->size;
    case FATBIN_LZ4:
        return LZ4_decompress_safe(entry->stored, output, (int)entry->stored_size, (int)entry->size) ==
               (int)entry->size;
    default: memcpy(output, entry->stored, entry->size); return true;
    }
}

bool fatbin_extract(const struct fatbin_entry *entry, void **data, size_t *size, struct image_error *error)
{
    if (entry->size > IMAGE_MAX_BYTES || entry->stored_size > IMAGE_MAX_BYTES)
        return image_invalid(error, "the entry for sm_%u claims more than the limit of %d GiB",
                             entry->target.architecture, IMAGE_MAX_GIB);
    char *output = malloc(entry->size + 1);
    if (!output)
        return image_out_of_memory(error);
    if (!decompress(entry, output)) {
        free(output);
        return image_invalid(error, "the entry for sm_%u is damaged: it does not decompress to its %zu bytes",
                             entry->target.architecture, entry->size);
    }
    output[entry->size] = 0;
    *data = output;
    *size = entry->kind == IMAGE_PTX ? strlen(output) : entry->size;
    return true;
}
